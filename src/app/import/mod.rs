//! Making a session of another agent's session file. Its calls become history, and none of them runs.

mod claude;
mod codex;
mod events;
mod pi;
mod transcript;

use crate::base::error::{Error, Result};
use crate::base::secrets::scan;
use crate::base::{clock, files, text};
use crate::state::store::NewSession;
use crate::state::workspace::Workspace;
use crate::types::event::Event;
use serde_json::Value;
use std::path::Path;
use transcript::Item;

const MAX_BYTES: u64 = 256 << 20;
const WHERE: &str =
    "They are the .jsonl files under ~/.claude/projects, ~/.codex/sessions and ~/.pi/agent/sessions.";

pub(crate) struct Imported {
    pub(crate) session: String,
    /// What to tell the user.
    pub(crate) notes: Vec<String>,
}

/// The session belongs to `workspace`'s repo, wherever it began. `-` is stdin.
pub(crate) fn import(file: &Path, workspace: &Workspace) -> Result<Imported> {
    let Workspace { install, repo, store } = workspace;
    let name = file.display().to_string();
    let source = match file.to_str() {
        Some("-") => files::read_text(std::io::stdin(), "the session on stdin", MAX_BYTES),
        _ => files::read_text(files::open_regular(&install.dirs.expand(file))?, &name, MAX_BYTES),
    };
    let source = source?.ok_or_else(|| {
        Error::usage(format!("{name} is over 256 MB.")).hint("Check that it is the right file.")
    })?;
    let mut notes = Vec::new();
    let rows = rows(&source, &name, &mut notes)?;
    drop(source);
    let found = [pi::read, codex::read, claude::read].into_iter().find_map(|read| read(&rows));
    let transcript = found.ok_or_else(|| not_a_session(&name))?;
    let prompts: Vec<&String> = transcript
        .items
        .iter()
        .filter_map(|item| if let Item::Prompt(text) = item { Some(text) } else { None })
        .collect();
    let Some(first) = prompts.first() else {
        return Err(Error::usage(format!("{name} has no prompt in it.")).hint("Choose another session file."));
    };
    let title = scan::mask(transcript.title.as_ref().unwrap_or(first));
    let done = format!("Imported {} from {}.", text::count(prompts.len(), "prompt"), transcript.agent);
    let (mut events, withheld) = events::of(transcript, repo);
    events.push(Event::Notice { text: done.clone() });
    notes.insert(0, done);
    if withheld > 0 {
        notes.push(format!("Withheld {} that named an excluded file.", text::count(withheld, "call")));
    }
    let events: Vec<(i64, Event)> = events.into_iter().map(|event| (clock::now(), event)).collect();
    let new = NewSession { repo: &repo.key(), title: &title, ..NewSession::default() };
    Ok(Imported { session: store.insert_session(&new, &events)?, notes })
}

fn not_a_session(name: &str) -> Error {
    Error::usage(format!("{name} is not a session file of Claude Code, Codex or pi.")).hint(WHERE)
}

fn rows(source: &str, name: &str, notes: &mut Vec<String>) -> Result<Vec<Value>> {
    let mut rows = Vec::new();
    let mut lines = source.lines().zip(1..).filter(|(line, _)| !line.trim().is_empty()).peekable();
    while let Some((line, number)) = lines.next() {
        match serde_json::from_str(line).or_else(|_| serde_json::from_str(&without_lone_surrogates(line))) {
            Ok(row) => rows.push(row),
            Err(_) if rows.is_empty() => return Err(not_a_session(name)),
            // The agent was killed, or is still writing.
            Err(_) if lines.peek().is_none() => {
                notes.push(format!("Line {number} is cut short, and was left out."))
            }
            Err(_) => {
                return Err(Error::usage(format!("Line {number} of {name} is damaged: it is not JSON."))
                    .hint("Copy the file again, or delete that line."));
            }
        }
    }
    Ok(rows)
}

/// JavaScript writes half an emoji where it has cut a long output, which is not valid Unicode.
fn without_lone_surrogates(line: &str) -> String {
    static ESCAPE: std::sync::LazyLock<regex::Regex> = std::sync::LazyLock::new(|| {
        regex::Regex::new(r"(\\\\|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2})|\\ud[89a-f][0-9a-f]{2}")
            .expect("it is a valid pattern")
    });
    ESCAPE.replace_all(line, "$1").into_owned()
}
