//! Noticing a run that goes in circles: the same calls with the same results, and nothing new between them.

use crate::base::error::{Error, ErrorKind};
use crate::tools::registry::{self, Registry};
use crate::types::event::{CallResult, Event, NotRun, Output, Source};
use crate::types::log::Log;
use crate::types::message::Call;
use regex::Regex;
use std::collections::HashMap;
use std::sync::LazyLock;

const WARN_AT: usize = 3;
const STOP_AT: usize = 8;
/// Only so many of the latest results are compared, which bounds the length of a circle.
const WINDOW: usize = 200;
const WARNING: &str = "[You are in a loop:";

pub(super) enum Loop {
    /// What the model is told, and what the user is.
    Warn {
        text: String,
        note: String,
    },
    Stop(Error),
}

/// How long a test took is no news, nor is the name under which its output was saved.
fn is_same_but_for_times(a: &Output, b: &Output) -> bool {
    static TIME: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"[0-9][0-9.]* ?(?:ms|s|seconds)(?-u:\b)|duration_ms:? [0-9.]+")
            .expect("the pattern is valid")
    });
    let mut others = b.text.lines();
    let names_file = |line: &str| a.saved.as_ref().is_some_and(|saved| line.contains(saved));
    let is_same = |line: &str| {
        others.next().is_some_and(|other| {
            line == other || names_file(line) || TIME.replace_all(line, "") == TIME.replace_all(other, "")
        })
    };
    a.text.lines().all(is_same) && others.next().is_none()
}

/// What is due before the next step, if anything.
pub(super) fn check(log: Log<'_>, tools: &Registry) -> Option<Loop> {
    // The screen has limits of its own on trying again, and its looks rightly repeat.
    let is_fresh_start = |event: &Event| match event {
        Event::Result(result) => result.output.is_waiting || result.output.drive.is_some(),
        other => matches!(other, Event::Prompt { .. }),
    };
    let recent = log.open_turn().since(is_fresh_start);
    let calls: HashMap<&str, &Call> =
        log.open_turn().iter().flat_map(Event::calls).map(|call| (call.id.as_str(), call)).collect();
    let mut results: Vec<(usize, &Call, &CallResult)> = Vec::new();
    for (position, event) in recent.0.iter().enumerate().rev() {
        if let Event::Result(result) = &**event
            && result.not_run != Some(NotRun::Skipped)
            && results.len() < WINDOW
        {
            results.extend(calls.get(result.call.as_str()).map(|call| (position, *call, result)));
        }
    }
    let is_same = |(_, a, of_a): &(usize, &Call, &CallResult), (_, b, of_b): &(usize, &Call, &CallResult)| {
        let is_same_call =
            || (a.name == b.name && a.arguments == b.arguments) || tools.meaning(a) == tools.meaning(b);
        of_a.outcome == of_b.outcome
            && of_a.output.changes == of_b.output.changes
            && (of_a.output.text == of_b.output.text
                || (a.arguments == b.arguments && is_same_but_for_times(&of_a.output, &of_b.output)))
            && is_same_call()
    };
    // Newest first, as far back as the last result that was news.
    let is_repeat = |index: &usize| results[index + 1..].iter().any(|older| is_same(&results[*index], older));
    let repeats = (0..results.len()).take_while(is_repeat).count();
    let circle = &results[..repeats];
    let count =
        |one: &(usize, &Call, &CallResult)| 1 + circle.iter().filter(|other| is_same(one, other)).count();
    let (times, call) = circle.iter().map(|one| (count(one), one.1)).max_by_key(|(times, _)| *times)?;
    let since = Log(&recent.0[circle.last()?.0..]);
    let is_warning = |event: &Event| matches!(event, Event::Context { source: Source::Note, text, .. } if text.starts_with(WARNING));
    let title = registry::title(call);
    if !since.iter().any(is_warning) {
        let text = format!(
            "{WARNING} \"{title}\" has given the same result {times} times. Do something else, or tell the user what \
             is in the way. To wait for something, use sleep. If you repeat it, the run is stopped.]"
        );
        let note = format!("The agent keeps repeating: {title}");
        return (times >= WARN_AT).then_some(Loop::Warn { text, note });
    }
    let has_gone_on = since.since(is_warning).results().next().is_some();
    let message =
        format!("The run was stopped in a loop: it repeated \"{title}\" {times} times with the same result.");
    let stop =
        Error::new(ErrorKind::Limit, message).hint("Nothing is lost. Tell the agent what to try instead.");
    (times >= STOP_AT && has_gone_on).then_some(Loop::Stop(stop))
}
