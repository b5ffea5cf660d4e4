//! What goes into a request besides the conversation: instructions, memory, the environment and the repo's state.
//! Also the answer to `/context`, which reports on that.

use super::session::Session;
use super::{environment, size};
use crate::base::error::Result;
use crate::base::{secrets, text};
use crate::clients::git::Repo;
use crate::clients::provider::Endpoint;
use crate::state::memory::relevance::{self, Fitted};
use crate::state::memory::{self, TrustedFile};
use crate::types::event::{Event, Source};
use crate::types::log::Log;
use crate::types::message::Message;
use crate::types::snapshot::Snapshot;
use std::collections::HashSet;

const SYSTEM_PROMPT: &str = include_str!("system_prompt.md");
const LISTED_FILES: usize = 15;
const LISTED_SECTIONS: usize = 200;
/// More than one, since the last may be only "go on".
const TASK_PROMPTS: usize = 2;
const TASK_BYTES: usize = 4000;
const CLOSING_TAG: &str = "\n</file>";
const REMOVED: &str = "[The notes or instructions sent earlier have been removed.]";

pub(super) fn preamble(session: &Session) -> Event {
    let tools = session.tools.specs(&session.workspace.install.config);
    let system = format!("{}\n\n{}", SYSTEM_PROMPT.trim(), environment::describe(&session.workspace));
    Event::Preamble { system, tools }
}

/// The events whose text from `source` is still in the request.
fn still_sent(log: Log<'_>, source: Source) -> Log<'_> {
    let is_memory = matches!(source, Source::Instructions | Source::Memory);
    log.since_compaction().since(|event| is_memory && matches!(event, Event::MemoryDropped))
}

fn last_sent(log: Log<'_>, wanted: Source) -> Option<(&str, &str)> {
    still_sent(log, wanted).iter().rev().find_map(|event| match event {
        Event::Context { source, text, note } if *source == wanted => Some((text.as_str(), note.as_str())),
        _ => None,
    })
}

/// `memory.md`, and the file of instructions that is in force: the first with any text that counts.
struct Files {
    instructions: TrustedFile,
    notes: TrustedFile,
    /// A file of instructions that is not read.
    other: TrustedFile,
}

impl Files {
    fn read(session: &Session) -> Result<Self> {
        let all = session.memory().trusted()?;
        let named = |name: &str| all.iter().find(|file| file.name == name).cloned().unwrap_or_default();
        let [mut instructions, mut other] = memory::INSTRUCTIONS.map(named);
        if instructions.text.trim().is_empty()
            && (!other.text.trim().is_empty() || instructions.problem.is_none())
        {
            std::mem::swap(&mut instructions, &mut other);
        }
        Ok(Self { instructions, notes: named(memory::NOTES), other })
    }

    fn all(&self) -> [&TrustedFile; 3] {
        [&self.instructions, &self.other, &self.notes]
    }

    /// Whether the request holds an earlier form of one of them, with a line that was since rolled back.
    fn were_rolled_back(&self, log: Log<'_>, session: &Session) -> Result<bool> {
        let counted: HashSet<&str> =
            self.all().into_iter().flat_map(|file| file.text.lines()).map(str::trim).collect();
        let sent = still_sent(log, Source::Memory).iter().filter_map(|event| match event {
            Event::Context { source: Source::Instructions | Source::Memory, text, .. } => {
                Some(text.strip_suffix(CLOSING_TAG)?.lines().skip(1))
            }
            _ => None,
        });
        let gone: Vec<&str> = sent.flatten().filter(|line| !counted.contains(line.trim())).collect();
        Ok(!gone.is_empty() && session.memory().is_any_rolled_back(&gone)?)
    }
}

/// Reads each source afresh, and returns those that the model has not seen as they are now.
pub(super) fn refresh(
    log: Log<'_>,
    session: &Session,
    snapshot: Option<&Snapshot>,
    window: u64,
) -> Result<Vec<Event>> {
    let files = Files::read(session)?;
    let limit = size::share(window, memory::SIZE_BUDGET);
    let task = task(log);
    let is_dropped = files.were_rolled_back(log, session)?;
    let mut events = if is_dropped { vec![Event::MemoryDropped] } else { Vec::new() };
    for (source, trusted) in [(Source::Instructions, &files.instructions), (Source::Memory, &files.notes)] {
        let sent = if is_dropped { None } else { last_sent(log, source).map(|(text, _)| text) };
        let (text, note) = match file(trusted, limit, &task, sent.unwrap_or_default()) {
            Some(now) => now,
            None if sent.is_some() => (REMOVED.to_owned(), "the file was removed".to_owned()),
            None => continue,
        };
        if sent != Some(&secrets::redact(&text)) {
            events.push(Event::Context { source, text, note });
        }
    }
    if let Some(snapshot) = snapshot {
        let state = secrets::redact(&repo_state(&session.workspace.repo, snapshot, &files)?).into_owned();
        let environment = changed_environment(log, session);
        if environment.is_some()
            || last_sent(log, Source::RepoState).is_none_or(|(sent, _)| !sent.ends_with(&state))
        {
            let text = environment.map(|now| now + "\n").unwrap_or_default() + &state;
            events.push(Event::Context { source: Source::RepoState, text, note: String::new() });
        }
    }
    Ok(events)
}

/// The system prompt has the environment as the session found it, unless an older thumb began the session.
/// Returns it as it is now, if the model has been told something else.
fn changed_environment(log: Log<'_>, session: &Session) -> Option<String> {
    let now = secrets::redact(&environment::describe(&session.workspace)).into_owned();
    let updates = still_sent(log, Source::RepoState).iter().rev().filter_map(|event| match event {
        Event::Context { source: Source::RepoState, text, .. } => Some(text.as_str()),
        _ => None,
    });
    let told =
        updates.chain(log.preamble().map(|(system, _)| system)).find(|text| text.contains(environment::TAG));
    told.is_none_or(|told| !told.contains(&now)).then_some(now)
}

/// What the user last asked for, which decides the sections of a file that is over its share.
fn task(log: Log<'_>) -> String {
    let prompts = log.latest_prompts().take(TASK_PROMPTS).map(|prompt| text::clip(prompt, TASK_BYTES));
    prompts.collect::<Vec<_>>().join("\n")
}

/// The text of a file that counts, in a tag, and what was left out of it.
fn file(trusted: &TrustedFile, limit: usize, task: &str, sent: &str) -> Option<(String, String)> {
    let name = &trusted.name;
    let whole = trusted.text.trim();
    if whole.is_empty() {
        let why = trusted.problem.as_ref()?;
        return Some((format!("[{name} was left out: {why}]"), format!("{name} left out: {why}")));
    }
    let Fitted { text: kept, left_out, bytes_left_out } = relevance::fit(whole, limit, task, sent);
    let mut body = kept.trim_end().to_owned();
    let mut note = String::new();
    if !left_out.is_empty() {
        body +=
            &format!("\n[Left out for room, and in the file: {}]", text::some_of(&left_out, LISTED_FILES));
        let sections = text::some_of(&left_out, LISTED_SECTIONS);
        note = format!("{bytes_left_out} bytes of {name} left out, over its share: {sections}");
    }
    Some((format!("<file name=\"{name}\">\n{body}{CLOSING_TAG}"), note))
}

fn repo_state(repo: &Repo, snapshot: &Snapshot, steering: &Files) -> Result<String> {
    let files = text::some_of(&snapshot.paths(), LISTED_FILES);
    let mut state = match repo.git()? {
        None => format!("No git yet. Files: {files}"),
        Some(git) => {
            let operation = git
                .unfinished()
                .map(|operation| format!(" A {operation} is unfinished."))
                .unwrap_or_default();
            let dirty = if files.is_empty() {
                "No uncommitted changes.".to_owned()
            } else {
                format!("Uncommitted: {files}")
            };
            format!("On {}.{operation} {dirty}", git.head()?.label())
        }
    };
    // The model will meet that text if it reads the file in order to edit it.
    let held: Vec<&str> =
        steering.all().into_iter().filter(|file| file.holds_more).map(|file| file.name.as_str()).collect();
    if !held.is_empty() {
        let held = held.join(", ");
        state +=
            &format!("\nThe user has not accepted some changes to {held}. Follow only what thumb sent you.");
    }
    let date = jiff::ZonedDateTime::now().strftime("%F");
    Ok(format!("<repo name={:?} date=\"{date}\">{state}</repo>", repo.name()))
}

/// What the next request holds, and what it leaves out.
pub(crate) fn report(session: &Session, endpoint: &Endpoint) -> Result<String> {
    // What the next prompt would send, so that this is true before the first one too.
    let mut events = session.events();
    let unsent = refresh(Log(&events), session, None, endpoint.context)?;
    events.extend(unsent.into_iter().map(Into::into));
    if Log(&events).preamble().is_none() {
        events.insert(0, preamble(session).into());
    }
    let log = Log(&events);
    let of = |wanted: Source| -> u64 {
        let sizes = still_sent(log, wanted).iter().map(|event| match event {
            Event::Context { source, text, .. } if *source == wanted => {
                size::of_message(&Message::User(text.into()))
            }
            Event::Image { image, .. } if wanted == Source::Attachment => {
                size::of_message(&Message::Image(image))
            }
            _ => 0,
        });
        sizes.sum()
    };
    let mut rows = vec![
        ("system and tools", size::of_preamble(log)),
        ("instructions", of(Source::Instructions)),
        ("memory", of(Source::Memory)),
        ("repo state", of(Source::RepoState)),
        ("attachments", of(Source::Attachment)),
    ];
    let total = size::estimate(log);
    rows.push(("history", total.saturating_sub(rows.iter().map(|(_, tokens)| tokens).sum())));
    rows.extend([
        ("in all", total),
        ("kept for answer", endpoint.max_tokens()),
        ("window", endpoint.context),
    ]);
    let mut lines = vec!["Context, in estimated tokens".to_owned()];
    lines.extend(rows.iter().map(|(name, tokens)| format!("{name:<17}{tokens:>8}")));
    let left_out = left_out(log, session)?;
    lines.push(if left_out.is_empty() {
        "Nothing is left out.".to_owned()
    } else {
        format!("Left out:\n- {}", left_out.join("\n- "))
    });
    Ok(lines.join("\n"))
}

/// What the request lacks of each source, and why.
fn left_out(log: Log<'_>, session: &Session) -> Result<Vec<String>> {
    let sent = [Source::Instructions, Source::Memory].into_iter().filter_map(|source| last_sent(log, source));
    let mut left_out: Vec<String> =
        sent.map(|(_, note)| note.to_owned()).filter(|note| !note.is_empty()).collect();
    let files = Files::read(session)?;
    if !files.other.text.trim().is_empty() {
        left_out.push(format!("{}: {} is read instead", files.other.name, files.instructions.name));
    }
    for file in files.all().into_iter().filter(|file| file.holds_more) {
        left_out.push(match file.candidates {
            0 => format!("{}: changes that you rejected", file.name),
            count => format!("{}: {} (see /memory)", file.name, text::count(count, "candidate")),
        });
    }
    if log.since_compaction().0.len() < log.0.len() {
        left_out.push("older history: summarized to fit the window".to_owned());
    }
    Ok(left_out)
}
