//! Lessons: a command that failed and was then made to pass, the same way, in more than one run.

use super::Memory;
use crate::base::error::Result;
use crate::base::secrets::scan;
use crate::base::text;
use crate::types::event::{CallResult, Event, Outcome};
use crate::types::message::Call;
use std::collections::HashMap;

const LEAST_RUNS: u32 = 2;
const RECENT_SESSIONS: usize = 50;
/// After more steps than this, nobody can say which one was the fix.
const MAX_FIX_STEPS: usize = 3;
const ERROR_WORDS: [&str; 9] =
    ["error", "not found", "no such", "cannot", "denied", "missing", "fail", "panic", "exception"];

pub(super) struct Lesson {
    pub(super) id: String,
    pub(super) text: String,
    pub(super) runs: u32,
}

struct Failure {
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
    let mut lines =
        output.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with("[exit code"));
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

impl Failure {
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

/// Follows one result, and returns the failures that it ends.
fn follow(open: &mut Vec<Failure>, call: &Call, result: &CallResult) -> Vec<Failure> {
    let arguments = call.sendable_arguments();
    let argument = |name: &str| arguments[name].as_str().unwrap_or_default().trim();
    let command = argument("command");
    let is_command = call.name == "bash" && !command.is_empty();
    if result.outcome != Outcome::Succeeded {
        // A denial, a timeout or a stop says nothing about the project.
        if is_command && result.output.summary.starts_with("exit ") {
            open.retain(|failure| failure.command != command);
            let error = error_line(&result.output.text).to_owned();
            open.push(Failure { command: command.to_owned(), error, steps: Vec::new() });
        }
        return Vec::new();
    }
    let is_ended = |failure: &mut Failure| {
        is_command && (failure.command == command || is_variant(&failure.command, command))
    };
    let mut ended: Vec<Failure> = open.extract_if(.., is_ended).collect();
    for failure in ended.iter_mut().filter(|failure| failure.command != command) {
        failure.steps.push((command.to_owned(), format!("run {} instead", quoted(command))));
    }
    let (path, old, new) = (argument("path"), argument("old_string"), argument("new_string"));
    let step = match call.name.as_str() {
        _ if result.receipt.is_none() => None,
        "bash" => Some((command.to_owned(), format!("run {}", quoted(command)))),
        "edit" => Some((
            format!("{path}\0{old}\0{new}"),
            format!("in {} change {} to {}", quoted(path), quoted(old), quoted(new)),
        )),
        "write" => Some((
            format!("{path}\0{}", argument("content")),
            format!("write {} to {}", quoted(argument("content")), quoted(path)),
        )),
        _ => None,
    };
    open.iter_mut().for_each(|failure| failure.steps.extend(step.clone()));
    // With no step between, it was only flaky.
    ended.retain(|failure| (1..=MAX_FIX_STEPS).contains(&failure.steps.len()));
    ended
}

fn traces<'e>(events: impl Iterator<Item = &'e Event>) -> Vec<Trace> {
    let (mut found, mut open, mut calls, mut current) = (Vec::new(), Vec::new(), HashMap::new(), "");
    for event in events {
        calls.extend(event.calls().map(|call| (call.id.as_str(), call)));
        match event {
            Event::RunStarted { turn, .. } if turn != current => (current, open) = (turn, Vec::new()),
            Event::Result(result) => {
                let ended = calls.get(result.call.as_str()).map(|call| follow(&mut open, call, result));
                found.extend(ended.iter().flatten().map(|failure| failure.trace(current)));
            }
            _ => {}
        }
    }
    found
}

impl Memory<'_> {
    pub(super) fn lessons(&self) -> Result<Vec<Lesson>> {
        let recurring = self.store.recurring_traces(&self.here().repo, LEAST_RUNS)?;
        Ok(recurring.into_iter().map(|(id, text, runs)| Lesson { id, text, runs }).collect())
    }

    /// Records the failures that were fixed in these events of `session`.
    pub(crate) fn learn<'e>(&self, session: &str, events: impl Iterator<Item = &'e Event>) -> Result<()> {
        let repo = &self.here().repo;
        traces(events)
            .iter()
            .try_for_each(|trace| self.store.add_trace(repo, &trace.id, &trace.turn, session, &trace.text))
    }

    /// Goes over the repo's recent sessions, and returns how many lessons are new. It touches no file.
    pub(crate) fn reflect(&self) -> Result<usize> {
        let before = self.lessons()?.len();
        for session in self.store.sessions(Some(&self.here().repo))?.iter().take(RECENT_SESSIONS).rev() {
            self.learn(&session.id, self.store.events(&session.id)?.iter().map(|(_, event)| event))?;
        }
        Ok(self.lessons()?.len().saturating_sub(before))
    }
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
