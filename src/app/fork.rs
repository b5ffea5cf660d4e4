//! Going back: a new session with the conversation of another, up to one of its prompts.

use super::tasks::{self, TaskState};
use crate::agent::task::Task;
use crate::base::error::{Error, Result};
use crate::base::{clock, text};
use crate::state::store::{NewSession, Store};
use crate::tools::rewind;
use crate::types::ending::{self, Ending};
use crate::types::event::{CallResult, Event, Outcome, Output, Status};
use crate::types::log::Log;
use serde::Serialize;
use std::sync::Arc;

#[derive(Debug, Clone, Serialize)]
pub(crate) struct Prompt {
    /// Counted from 1.
    #[serde(rename = "id")]
    pub(crate) number: usize,
    pub(crate) text: String,
    pub(crate) time: i64,
}

pub(crate) struct Fork {
    pub(crate) session: String,
    /// The prompt that it stops before, to be said again or otherwise.
    pub(crate) prompt: Option<String>,
}

pub(crate) fn prompts(store: &Store, session: &str) -> Result<Vec<Prompt>> {
    tasks::find(store, session)?;
    let said = store.events(session)?.into_iter().filter_map(|(time, event)| match event {
        Event::Prompt { text } => Some((time, text)),
        _ => None,
    });
    Ok(said.zip(1..).map(|((time, text), number)| Prompt { number, text, time }).collect())
}

/// Changes no file, and nothing of `session`, which may be open or running.
pub(crate) fn fork(store: &Store, session: &str, before: Option<usize>) -> Result<Fork> {
    let source = tasks::find(store, session)?;
    let mut events = store.events(session)?;
    let prompt = before.map(|number| cut_before(&mut events, number)).transpose()?;
    close(&mut events, "The session was forked here.");
    let place = before.map(|number| format!(", before prompt {number}")).unwrap_or_default();
    events.push((clock::now(), Event::Notice { text: format!("Forked from {session}{place}.") }));
    let arrived_with = store.arrived_with(session)?;
    let new = NewSession {
        repo: &source.repo,
        title: &source.title,
        parent: Some(session),
        arrived_with: arrived_with.as_deref(),
    };
    Ok(Fork { session: store.insert_session(&new, &events)?, prompt })
}

/// A fork, and what must run in it to take back the file changes of prompt `before` and later.
pub(crate) fn rewind(store: &Store, session: &str, before: usize) -> Result<(Fork, Task)> {
    if tasks::state(store, &tasks::find(store, session)?)? == TaskState::Running {
        return Err(Error::failed(format!("The session {session} is at work.")).hint("Stop it first."));
    }
    Ok((fork(store, session, Some(before))?, Task::act("", rewind::call(session, before))))
}

/// Returns the prompt.
fn cut_before(events: &mut Vec<(i64, Event)>, number: usize) -> Result<String> {
    let all: Vec<(usize, &String)> = events
        .iter()
        .enumerate()
        .filter_map(
            |(at, (_, event))| if let Event::Prompt { text } = event { Some((at, text)) } else { None },
        )
        .collect();
    let Some(&(at, prompt)) = number.checked_sub(1).and_then(|index| all.get(index)) else {
        let message =
            format!("There is no prompt {number}: that session has {}.", text::count(all.len(), "prompt"));
        return Err(Error::usage(message).hint("`thumb prompts SESSION` lists them, counted from 1."));
    };
    let prompt = prompt.clone();
    events.truncate(at);
    // A prompt that was said during a run has work before it, which stays.
    if matches!(events.last(), Some((_, Event::RunStarted { .. }))) {
        events.pop();
    }
    Ok(prompt)
}

/// Ends whatever is open in a copy of a log, so that no call or card is taken up a second time.
pub(super) fn close(events: &mut Vec<(i64, Event)>, why: &str) {
    let mut shared: Vec<Arc<Event>> = events.iter().map(|(_, event)| Arc::new(event.clone())).collect();
    let mut closing = Vec::new();
    if let Some(receipt) = Log(&shared).open_receipt() {
        let text =
            "This call had not ended when the session was copied. Check what happened before you repeat it.";
        let result = Event::Result(CallResult {
            call: receipt.call.clone(),
            receipt: Some(receipt.id.clone()),
            outcome: Outcome::Unknown,
            not_run: None,
            output: Output::new("unknown", text),
        });
        shared.push(Arc::new(result.clone()));
        closing.push(result);
    }
    let log = Log(&shared);
    closing.extend(if log.is_running() {
        ending::closing_events(log, &Ending::new(Status::Cancelled, why))
    } else {
        ending::dropping_events(log, why)
    });
    events.extend(closing.into_iter().map(|event| (clock::now(), event)));
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::app::trace;
    use crate::types::random_log::any_log;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::base::testing::seeded(100))]

        #[test]
        fn a_fork_at_any_prompt_is_sound_and_owes_nothing(log in any_log(), number in 0..4_usize) {
            let mut events: Vec<_> = log.iter().map(|event| (0, Event::clone(event))).collect();
            let is_cut = cut_before(&mut events, number).is_ok();
            close(&mut events, "");
            let export: String = trace::export("id", "repo", &events).map(|line| format!("{line}\n")).collect();
            prop_assert_eq!(trace::replay::check(export.as_bytes()).err().map(|error| error.message), None);
            let events: Vec<_> = events.into_iter().map(|(_, event)| Arc::new(event)).collect();
            let log = Log(&events);
            prop_assert!(log.unanswered().is_empty() && log.waiting().is_none() && !log.owes_reply());
            prop_assert!(!is_cut || log.latest_prompts().count() == number - 1);
        }
    }
}
