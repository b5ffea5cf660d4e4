//! From a transcript to a log in which every run is over and every call has its result.

use super::transcript::{Item, Transcript};
use crate::base::secrets::scan;
use crate::base::text;
use crate::clients::git::Repo;
use crate::tools::scope::MAX_OUTPUT_BYTES;
use crate::tools::withhold;
use crate::types::carried;
use crate::types::event::{CallResult, Event, NotRun, Outcome, Output, Source, Status};
use crate::types::message::{Call, Part, Reply, Usage};
use serde_json::Value;
use std::collections::HashMap;

/// The arguments, in any of the three agents, that name files.
const NAMING_KEYS: [&str; 7] = ["file_path", "notebook_path", "path", "glob", "command", "cmd", "input"];

struct LogBuilder<'a> {
    repo: &'a Repo,
    agent: &'static str,
    folder: String,
    results: HashMap<String, (String, bool)>,
    events: Vec<Event>,
    reply: Vec<Part>,
    is_running: bool,
    withheld: usize,
}

/// Also returns how many calls were withheld.
pub(super) fn of(transcript: Transcript, repo: &Repo) -> (Vec<Event>, usize) {
    let Transcript { agent, folder, items, results, .. } = transcript;
    let folder = folder.unwrap_or_default();
    let mut log = LogBuilder {
        repo,
        agent,
        folder,
        results,
        events: Vec::new(),
        reply: Vec::new(),
        is_running: false,
        withheld: 0,
    };
    for item in items {
        if !matches!(item, Item::Said(_)) {
            log.end_reply();
        }
        match item {
            Item::Said(part) => log.reply.push(part),
            Item::ReplyEnd => {}
            Item::Prompt(text) => {
                log.end_run();
                log.push(Event::Prompt { text: scan::mask(&text) });
            }
            Item::Summary(text) => {
                log.push(Event::Compacted { summary: scan::mask(&text), usage: Usage::default() })
            }
            Item::Note(text) => log.note(&text),
        }
    }
    log.end_reply();
    let place = if log.folder.is_empty() {
        String::new()
    } else {
        format!(", in {}", text::headline(&log.folder, 200))
    };
    log.note(&format!(
        "[The conversation so far took place in {agent}{place}. Use only the tools that you have now, with paths in \
         this repo. Its file changes may not be here: look before you rely on them.]"
    ));
    log.end_run();
    (log.events, log.withheld)
}

impl LogBuilder<'_> {
    fn push(&mut self, event: Event) {
        if !std::mem::replace(&mut self.is_running, true) {
            self.events.push(Event::RunStarted {
                turn: carried::new_turn(),
                mode: Default::default(),
                flags: Default::default(),
                wants_reply: false,
                limits: None,
            });
        }
        self.events.push(event);
    }

    fn note(&mut self, text: &str) {
        self.push(Event::Context { source: Source::Note, text: scan::mask(text), note: String::new() });
    }

    fn end_run(&mut self) {
        if std::mem::take(&mut self.is_running) {
            self.events.push(Event::RunEnded {
                status: Status::Done,
                text: String::new(),
                interruption: None,
                seconds: 0,
            });
        }
    }

    fn end_reply(&mut self) {
        let mut parts = std::mem::take(&mut self.reply);
        if parts.is_empty() {
            return;
        }
        let mut results = Vec::new();
        let mut has_text = false;
        for part in &mut parts {
            match part {
                Part::Text(text) => {
                    let gap = if std::mem::replace(&mut has_text, true) { "\n\n" } else { "" };
                    *text = format!("{gap}{}", scan::mask(text));
                }
                Part::Call(call) => results.push(Event::Result(self.settle(call))),
                _ => {}
            }
        }
        if !self.is_running {
            // Providers refuse a conversation that the model begins.
            self.note("[The start of this conversation is missing.]");
        }
        self.push(Event::Step);
        self.push(Event::Reply(Reply {
            author: format!("imported/{}", self.agent),
            parts,
            ..Reply::default()
        }));
        self.events.extend(results);
    }

    /// Makes the call fit to be sent, under an id that no other has, and returns its result.
    fn settle(&mut self, call: &mut Call) -> CallResult {
        let recorded = self.results.remove(&call.id);
        call.id = format!("call_{}", text::new_id());
        let mut arguments = call.sendable_arguments();
        let excluded = self.excluded_name(&arguments);
        let (outcome, not_run) = match recorded {
            Some((_, false)) => (Outcome::Succeeded, None),
            Some((_, true)) => (Outcome::Failed, None),
            None => (Outcome::Failed, Some(NotRun::Skipped)),
        };
        let output = match (excluded, recorded) {
            (Some(name), _) => {
                self.withheld += 1;
                arguments = serde_json::json!({});
                Output::new(
                    "withheld",
                    format!("[This call named {name}: withheld by the `exclude` setting.]"),
                )
            }
            (None, Some((text, _))) if text.trim().is_empty() => Output::new("", "(no output)"),
            (None, Some((text, _))) => Output::new(
                "",
                text::clip(&scan::mask(&withhold::excluded_files(&text, self.repo)), MAX_OUTPUT_BYTES),
            ),
            (None, None) => {
                Output::new("no result", "The file has no result for this call. Check before you repeat it.")
            }
        };
        scan::mask_json(&mut arguments);
        call.arguments = arguments.to_string();
        CallResult { call: call.id.clone(), receipt: None, outcome, not_run, output }
    }

    fn excluded_name(&self, arguments: &Value) -> Option<String> {
        let values = NAMING_KEYS.iter().filter_map(|key| arguments.get(key));
        let texts =
            values.flat_map(|value| value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice));
        let mut names = Vec::new();
        for text in texts.filter_map(Value::as_str) {
            // Of a patch only the headers name files. Its code may well say `row.key`.
            let is_patch = text.contains("*** Begin Patch");
            for line in text.lines().filter(|line| !is_patch || line.starts_with("*** ")) {
                names.push(line);
                names.extend(line.split(|c: char| c.is_whitespace() || "\"'`;|&<>()=".contains(c)));
            }
        }
        let own_folder = format!("{}/", self.folder);
        let names = names
            .into_iter()
            .map(|name| name.strip_prefix(&own_folder).unwrap_or(name).trim_start_matches("./"));
        let found = names
            .filter(|name| !name.is_empty() && self.repo.is_excluded(name))
            .min_by_key(|name| name.len())?;
        Some(text::headline(found.rsplit('/').next().unwrap_or(found), 60))
    }
}
