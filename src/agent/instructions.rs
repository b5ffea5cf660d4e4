//! Sending `memory.md`, the files of instructions and the list of skills: each once, and again when it changes.

use super::session::Session;
use super::{size, touched};
use crate::base::error::Result;
use crate::base::{secrets, text};
use crate::state::memory::catalogue::{self, Catalogue};
use crate::state::memory::instructions::{self, Instructions};
use crate::state::memory::relevance::{self, Fitted};
use crate::state::memory::{self, TrustedFile};
use crate::types::event::{Event, Source};
use crate::types::log::Log;
use std::collections::{BTreeMap, HashSet};

const LISTED_TITLES: usize = 15;
const LISTED_SECTIONS: usize = 200;
/// More than one, since the last may be only "go on".
const TASK_PROMPTS: usize = 2;
const TASK_BYTES: usize = 4000;
/// A file that would get less room is only named.
const SMALLEST_SHARE: usize = 400;
const OPENING_TAG: &str = "<file name=\"";
const CLOSING_TAG: &str = "\n</file>";
const LEFT_OUT: &str = " was left out: ";
const REMOVED: &str = "the notes or instructions sent earlier have been removed.";
/// What the list of skills goes by, among the names of files.
pub(super) const SKILLS: &str = "skills";

/// The events whose text from `source` is still in the request.
pub(super) fn still_sent(log: Log<'_>, source: Source) -> Log<'_> {
    let is_memory = matches!(source, Source::Instructions | Source::Memory);
    log.since_compaction().since(|event| is_memory && matches!(event, Event::MemoryDropped))
}

/// Reads back what `Sender::send` wrote.
pub(super) fn name_in(text: &str) -> Option<&str> {
    if text.starts_with(catalogue::TAG) {
        return Some(SKILLS);
    }
    let tagged = || text.strip_prefix(OPENING_TAG)?.split_once("\">\n");
    let left_out = || text.strip_prefix('[')?.split_once(LEFT_OUT);
    tagged().or_else(left_out).map(|(name, _)| name)
}

/// By a file's name, the latest text that the request has for it, and what that leaves out.
pub(super) fn latest(log: Log<'_>) -> BTreeMap<&str, (&str, &str)> {
    let sent = still_sent(log, Source::Memory).iter().filter_map(|event| match event {
        Event::Context { source: Source::Instructions | Source::Memory, text, note } => {
            Some((name_in(text)?, (text.as_str(), note.as_str())))
        }
        _ => None,
    });
    sent.collect()
}

struct Sender<'a> {
    sent: BTreeMap<&'a str, (&'a str, &'a str)>,
    /// What the user last asked for, which decides the sections of a file that is over its share.
    task: String,
    /// The bytes that one file may take.
    limit: usize,
    in_force: HashSet<String>,
    events: Vec<Event>,
}

impl<'a> Sender<'a> {
    fn new(log: Log<'a>, window: u64) -> Self {
        let prompts = log.latest_prompts().take(TASK_PROMPTS).map(|prompt| text::clip(prompt, TASK_BYTES));
        Self {
            sent: latest(log),
            task: prompts.collect::<Vec<_>>().join("\n"),
            limit: size::share(window, memory::SIZE_BUDGET),
            in_force: HashSet::new(),
            events: Vec::new(),
        }
    }

    /// False if the model has it already.
    fn send(&mut self, name: &str, text: String, note: String) -> bool {
        self.in_force.insert(name.to_owned());
        let is_new = self.sent.get(name).is_none_or(|(sent, _)| *sent != secrets::redact(&text));
        let source = if name == memory::NOTES { Source::Memory } else { Source::Instructions };
        self.events.extend(is_new.then_some(Event::Context { source, text, note }));
        is_new
    }

    /// Together they get `room` bytes. What the short ones do not need goes to the long ones. Returns the rest.
    fn send_files(&mut self, files: &[TrustedFile], room: usize) -> usize {
        let (files, rest) = files.split_at(files.len().min(room / SMALLEST_SHARE));
        let mut sizes: Vec<usize> = files.iter().map(|file| file.text.len()).collect();
        sizes.sort_unstable();
        let (mut left, mut share) = (room, self.limit);
        for (index, size) in sizes.iter().enumerate() {
            share = self.limit.min(left / (sizes.len() - index));
            left -= share.min(*size);
        }
        for file in files {
            self.send_file(file, share);
        }
        for file in rest {
            self.leave_out(&label(file), "there is no room for it");
        }
        left
    }

    fn send_file(&mut self, file: &TrustedFile, share: usize) {
        let name = label(file);
        let whole = file.text.trim();
        let is_new = if !whole.is_empty() {
            let sent = self.sent.get(name.as_str()).map_or("", |(sent, _)| sent);
            let Fitted { text: kept, left_out, bytes_left_out } =
                relevance::fit(whole, share, &self.task, sent);
            let mut body = kept.trim_end().to_owned();
            let mut note = String::new();
            if !left_out.is_empty() {
                body += &format!(
                    "\n[Left out for room, and in the file: {}]",
                    text::some_of(&left_out, LISTED_TITLES)
                );
                let sections = text::some_of(&left_out, LISTED_SECTIONS);
                note = format!("{bytes_left_out} bytes of {name} left out, over its share: {sections}");
            }
            self.send(&name, format!("{OPENING_TAG}{name}\">\n{body}{CLOSING_TAG}"), note)
        } else {
            file.problem.as_ref().is_some_and(|why| self.leave_out(&name, why))
        };
        let problem = file.problem.as_ref().filter(|_| whole.is_empty());
        let told = problem.map(|why| format!("{name}{LEFT_OUT}{}.", why.trim_end_matches('.')));
        let told = told.or_else(|| file.flaw.as_ref().map(|flaw| format!("Part of {name}{LEFT_OUT}{flaw}.")));
        self.events.extend(told.filter(|_| is_new).map(|text| Event::Notice { text }));
    }

    fn leave_out(&mut self, name: &str, why: &str) -> bool {
        self.send(name, format!("[{name}{LEFT_OUT}{why}]"), format!("{name} left out: {why}"))
    }
}

/// A folder's name must not be able to end the tag.
fn label(file: &TrustedFile) -> String {
    file.name.replace(|c| c == '"' || text::is_deceptive(c), "?")
}

/// Those of `found` that the model has not seen as they are now.
pub(super) fn refresh(
    found: &Instructions,
    log: Log<'_>,
    session: &Session,
    window: u64,
) -> Result<Vec<Event>> {
    let mut sender = Sender::new(log, window);
    if were_rolled_back(found, log, session)? {
        sender.sent.clear();
        sender.events.push(Event::MemoryDropped);
    }
    // Dozens of rules must not crowd out the main file.
    let spare = sender.send_files(&found.standing, sender.limit * 3 / 2);
    sender.send_files(&found.rules, spare + sender.limit / 2);
    sender.send_files(&found.touched, 2 * sender.limit);
    if found.has_skills
        && let Some(Catalogue { text, note }) =
            catalogue::of(&session.memory().skills()?, size::share(window, catalogue::SIZE_BUDGET))
    {
        sender.send(SKILLS, text, note);
    }
    sender.send_file(&found.notes, sender.limit);
    for name in sender.sent.clone().into_keys() {
        if !sender.in_force.contains(name) {
            sender.send(name, format!("[{name}{LEFT_OUT}{REMOVED}]"), format!("{name}: it was removed"));
        }
    }
    Ok(sender.events)
}

/// In the middle of a run: only those that the last step's calls bring in.
pub(super) fn for_last_step(log: Log<'_>, session: &Session, window: u64) -> Result<Vec<Event>> {
    let paths = touched::in_events(log.since(|event| *event == Event::Step), session);
    if !instructions::may_apply_to(&paths, &session.workspace.repo, &session.workspace.install.dirs.home) {
        return Ok(Vec::new());
    }
    let mut sender = Sender::new(log, window);
    let mut files = session.memory().instructions(&paths)?.touched;
    files.retain(|file| !sender.sent.contains_key(label(file).as_str()));
    sender.send_files(&files, 2 * sender.limit);
    Ok(sender.events)
}

/// Whether the request holds an earlier form of a file, with a line that was since rolled back.
fn were_rolled_back(found: &Instructions, log: Log<'_>, session: &Session) -> Result<bool> {
    let sent = still_sent(log, Source::Memory).iter().filter_map(|event| match event {
        Event::Context { source: Source::Instructions | Source::Memory, text, .. } => {
            Some(text.strip_suffix(CLOSING_TAG)?.lines().skip(1))
        }
        _ => None,
    });
    let counted: HashSet<&str> = found.all.iter().flat_map(|file| file.text.lines()).map(str::trim).collect();
    let gone: Vec<&str> = sent.flatten().filter(|line| !counted.contains(line.trim())).collect();
    Ok(!gone.is_empty() && session.memory().is_any_rolled_back(&gone)?)
}
