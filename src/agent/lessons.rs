//! Lessons: a command that failed and was then made to pass, the same way, in more than one run.

use crate::base::error::Result;
use crate::base::secrets::scan;
use crate::base::text;
use crate::state::memory::Memory;
use crate::state::store::Store;
use crate::tools::registry;
use crate::tools::tool::CallDetail;
use crate::types::event::{CallResult, Event, Outcome};
use std::collections::HashMap;

const RECENT_SESSIONS: usize = 50;
/// After more steps than this, nobody can say which one was the fix.
const MAX_FIX_STEPS: usize = 3;
const ERROR_WORDS: [&str; 9] =
    ["error", "not found", "no such", "cannot", "denied", "missing", "fail", "panic", "exception"];

struct FailedCommand {
    command: String,
    error: String,
    /// What has been done since: its exact form, and its words.
    steps: Vec<(String, String)>,
}

#[derive(Debug, PartialEq)]
struct Trace {
    turn: String,
    id: String,
    text: String,
}

fn quoted(text: &str) -> String {
    format!("`{}`", text::headline(&scan::mask(text), 120).replace('`', "'"))
}

/// The line that says what went wrong.
fn error_line(output: &str) -> &str {
    // The last line is thumb's own, with the exit code.
    let (printed, _) = output.rsplit_once('\n').unwrap_or_default();
    let mut lines = printed.lines().map(str::trim).filter(|line| !line.is_empty());
    let telling =
        lines.clone().find(|line| ERROR_WORDS.iter().any(|word| line.to_lowercase().contains(word)));
    telling.or(lines.next_back()).unwrap_or_default()
}

/// Whether `other` is `failed` put another way: `python3 t.py` for `python t.py`, or with a flag or a variable.
fn is_variant(failed: &str, other: &str) -> bool {
    let [failed, other] = [failed, other].map(|command| command.split_whitespace().collect::<Vec<_>>());
    let same_but_program = failed[1..] == other[1..] && other[0].contains(failed[0].trim_start_matches("./"));
    let is_lookup = ["which", "type", "command", "man", "echo", "cat", "chmod"].contains(&other[0]);
    let is_extended = other.ends_with(&failed) && (failed.len() > 1 || other[0].contains('='));
    let has_more_flags = other.starts_with(&failed)
        && other[failed.len()..]
            .iter()
            .all(|word| word.starts_with('-') && !["-h", "--help", "--version"].contains(word));
    !is_lookup && (same_but_program || is_extended || has_more_flags)
}

impl FailedCommand {
    fn trace(&self, turn: &str) -> Trace {
        // Line numbers, ports and times differ from run to run.
        let kind: String = self.error.chars().filter(|c| !c.is_ascii_digit()).collect();
        let parts = [&self.command, &kind].into_iter().chain(self.steps.iter().map(|(exact, _)| exact));
        let id = text::digest(&parts.map(String::as_bytes).collect::<Vec<_>>())[..10].to_owned();
        let fix = self.steps.iter().map(|(_, words)| words.as_str()).collect::<Vec<_>>().join(", then ");
        let error =
            if self.error.is_empty() { String::new() } else { format!(" with {}", quoted(&self.error)) };
        Trace {
            turn: turn.to_owned(),
            id,
            text: format!("- If {} fails{error}: {fix}.", quoted(&self.command)),
        }
    }
}

/// What a call did, exactly and in words.
fn step(detail: &CallDetail) -> (String, String) {
    match detail {
        CallDetail::Command(command) => {
            (command.trim().to_owned(), format!("run {}", quoted(command.trim())))
        }
        CallDetail::Edit { path, old, new } => {
            let parts = [path, old, new].map(|part| part.trim());
            let [path, old, new] = parts.map(quoted);
            (parts.join("\0"), format!("in {path} change {old} to {new}"))
        }
        CallDetail::Write { path, content } => {
            let parts = [path, content].map(|part| part.trim());
            let [path, content] = parts.map(quoted);
            (parts.join("\0"), format!("write {content} to {path}"))
        }
    }
}

/// Follows one result, and returns the failures that it ends.
fn follow(open: &mut Vec<FailedCommand>, detail: &CallDetail, result: &CallResult) -> Vec<FailedCommand> {
    let mut ended = Vec::new();
    if let CallDetail::Command(command) = detail
        && !command.trim().is_empty()
    {
        let command = command.trim();
        // A denial, a timeout or a stop has no exit code, and says nothing about the project.
        if result.output.exit_code.is_some() {
            open.retain(|failure| failure.command != command);
            let error = error_line(&result.output.text).to_owned();
            open.push(FailedCommand { command: command.to_owned(), error, steps: Vec::new() });
        } else if result.outcome == Outcome::Succeeded {
            ended.extend(open.extract_if(.., |failure| {
                failure.command == command || is_variant(&failure.command, command)
            }));
            for failure in ended.iter_mut().filter(|failure| failure.command != command) {
                failure.steps.push((command.to_owned(), format!("run {} instead", quoted(command))));
            }
        }
    }
    if result.outcome == Outcome::Succeeded && result.receipt.is_some() {
        for failure in open {
            failure.steps.push(step(detail));
        }
    }
    // With no step between, it was only flaky.
    ended.retain(|failure| (1..=MAX_FIX_STEPS).contains(&failure.steps.len()));
    ended
}

fn traces<'e>(events: impl Iterator<Item = &'e Event>) -> Vec<Trace> {
    let mut found = Vec::new();
    let mut open = Vec::new();
    let mut calls = HashMap::new();
    let mut current_turn = "";
    for event in events {
        calls.extend(event.calls().map(|call| (call.id.as_str(), call)));
        match event {
            Event::RunStarted { turn, .. } if turn != current_turn => {
                current_turn = turn;
                open.clear();
            }
            Event::Result(result) => {
                if let Some(detail) = calls.get(result.call.as_str()).and_then(|call| registry::detail(call))
                {
                    found.extend(
                        follow(&mut open, &detail, result).iter().map(|failure| failure.trace(current_turn)),
                    );
                }
            }
            _ => {}
        }
    }
    found
}

/// Records the failures that were fixed in these events of `session`.
pub(super) fn record<'e>(
    store: &Store,
    repo: &str,
    session: &str,
    events: impl Iterator<Item = &'e Event>,
) -> Result<()> {
    for trace in traces(events) {
        store.add_trace(repo, &trace.id, &trace.turn, session, &trace.text)?;
    }
    Ok(())
}

/// Goes over the repo's recent sessions, and returns how many lessons are new. It touches no file.
pub(crate) fn reflect(memory: &Memory<'_>) -> Result<usize> {
    let store = memory.store;
    let before = memory.lessons()?.len();
    for session in store.sessions(Some(memory.repo()))?.iter().take(RECENT_SESSIONS).rev() {
        record(store, memory.repo(), &session.id, store.events(&session.id)?.iter().map(|(_, event)| event))?;
    }
    Ok(memory.lessons()?.len().saturating_sub(before))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_variant_is_the_same_job_put_another_way() {
        for other in ["python3 t.py", "uv run python t.py", "CI=1 python t.py", "python t.py --offline"] {
            assert!(is_variant("python t.py", other), "{other}");
        }
        for other in ["cat t.py", "python u.py", "python t.py --help", "python t.py || true", "ls"] {
            assert!(!is_variant("python t.py", other), "{other}");
        }
        assert!(!is_variant("./test", "chmod +x ./test") && !is_variant("pytest", "pip install pytest"));
    }

    #[test]
    fn the_error_is_the_first_line_that_tells() {
        assert_eq!(error_line("building\nError: no cc\nError 2\n[exit code 2]"), "Error: no cc");
        assert_eq!(error_line("one\ntwo\n[exit code 1]"), "two");
    }
}
