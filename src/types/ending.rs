//! How a run ends, and the events that close it.

use crate::base::error::{Error, ErrorKind};
use crate::types::event::{CallResult, Event, Outcome, Output, Status};
use crate::types::log::Log;

pub(crate) const NOT_RUN: &str = "not run";

pub(crate) const INTERRUPTED: &str =
    "This run was cut off, by a kill or a full disk. Everything up to here is kept.";

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Ending {
    pub(crate) status: Status,
    pub(crate) text: String,
    /// It failed for a setting, not in the work.
    pub(crate) is_usage: bool,
    /// A scheduled run goes on from here at the next tick.
    pub(crate) is_paused: bool,
}

impl Ending {
    pub(crate) fn new(status: Status, text: impl Into<String>) -> Self {
        Self { status, text: text.into(), is_usage: false, is_paused: false }
    }

    pub(crate) fn exit_code(&self) -> u8 {
        if self.is_usage { 2 } else { self.status.exit_code() }
    }
}

impl From<Error> for Ending {
    fn from(error: Error) -> Self {
        let status = match error.kind {
            ErrorKind::Usage | ErrorKind::Failed | ErrorKind::Storage => Status::Failed,
            ErrorKind::Unknown => Status::Unknown,
            ErrorKind::Limit | ErrorKind::Paused => Status::Limit,
            ErrorKind::Cancelled => Status::Cancelled,
        };
        Self {
            status,
            text: crate::base::secrets::redact(&error.to_string()).into_owned(),
            is_usage: error.kind == ErrorKind::Usage,
            is_paused: error.kind == ErrorKind::Paused,
        }
    }
}

/// A result for every call that has none.
pub(crate) fn not_run(log: Log<'_>, why: &str) -> Vec<Event> {
    let output = Output::new(NOT_RUN, format!("Not run: {why}."));
    let result = |call: String| {
        Event::Result(CallResult { call, receipt: None, outcome: Outcome::Failed, output: output.clone() })
    };
    log.unanswered().into_iter().map(|open| result(open.call.id)).collect()
}

/// What ends the open run. Only a run that waits for a decision leaves calls unanswered.
pub(crate) fn closing_events(log: Log<'_>, ending: &Ending) -> Vec<Event> {
    let why =
        if ending.status == Status::Cancelled { "the user stopped the run" } else { "the run ended first" };
    let mut events = Vec::new();
    if ending.status != Status::NeedsApproval {
        events.extend(log.withdrawal().into_iter().chain(not_run(log, why)));
    }
    events.push(Event::RunEnded {
        status: ending.status,
        text: ending.text.clone(),
        is_paused: ending.is_paused,
    });
    events
}

/// What ends the run of a waiting card without deciding it; nothing if none waits.
pub(crate) fn dropping_events(log: Log<'_>, why: &str) -> Vec<Event> {
    let (Some(_), Some(turn)) = (log.waiting(), log.turn()) else { return Vec::new() };
    let flags = log.flags().cloned().unwrap_or_default();
    let started = Event::RunStarted { turn: turn.to_owned(), mode: log.mode(), flags, wants_reply: false };
    (!log.is_running())
        .then_some(started)
        .into_iter()
        .chain(closing_events(log, &Ending::new(Status::Cancelled, why)))
        .collect()
}
