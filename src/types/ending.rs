//! How a run ends, and the events that close it.

use crate::base::error::{Error, ErrorKind};
use crate::types::event::{CallResult, Event, Interruption, NotRun, Outcome, Output, Status};
use crate::types::log::Log;
use crate::types::open_calls::Unanswered;

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Ending {
    pub(crate) status: Status,
    pub(crate) text: String,
    /// It failed for a setting, not in the work.
    pub(crate) is_usage: bool,
    pub(crate) interruption: Option<Interruption>,
    /// How long the run worked, without its waits.
    pub(crate) seconds: u64,
}

impl Ending {
    pub(crate) fn new(status: Status, text: impl Into<String>) -> Self {
        Self { status, text: text.into(), is_usage: false, interruption: None, seconds: 0 }
    }

    pub(crate) fn is_paused(&self) -> bool {
        self.interruption == Some(Interruption::Paused)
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
            interruption: (error.kind == ErrorKind::Paused).then_some(Interruption::Paused),
            seconds: 0,
        }
    }
}

/// What follows once no call is open and the model owes nothing.
#[derive(Debug, PartialEq)]
pub(crate) enum Conclusion {
    Ending(Ending),
    /// In plan mode, an answer is first put to the user.
    Plan(String),
}

pub(crate) fn conclusion(log: Log<'_>) -> Conclusion {
    let last = log.open_turn().iter().rev().find(|event| match event {
        Event::Result(result) => result.not_run != Some(NotRun::Skipped),
        other => matches!(other, Event::Reply(_)),
    });
    Conclusion::Ending(match last {
        Some(Event::Reply(reply)) if reply.was_refused() => Ending::new(
            Status::Failed,
            "The model declined to go on.\nPut it another way, or start a new session.",
        ),
        Some(Event::Reply(reply)) if reply.ran_out_of_tokens() => Ending::new(
            Status::Limit,
            "The answer was cut off at the model's limit on tokens.\nSay \"continue\" for the rest.",
        ),
        Some(Event::Reply(reply)) if log.is_planning() && !reply.text().trim_end().ends_with('?') => {
            return Conclusion::Plan(reply.text());
        }
        Some(Event::Reply(reply)) => Ending::new(Status::Done, reply.text()),
        Some(Event::Result(result))
            if result.outcome == Outcome::Succeeded || result.not_run == Some(NotRun::Denied) =>
        {
            Ending::new(Status::Done, &result.output.text)
        }
        Some(Event::Result(result)) => Ending::new(Status::Failed, &result.output.text),
        _ => Ending::new(Status::Done, ""),
    })
}

/// A result for every call that has none.
pub(crate) fn skipped_results(log: Log<'_>, why: &str) -> Vec<Event> {
    let result = |open: Unanswered| CallResult {
        call: open.call.id,
        receipt: None,
        outcome: Outcome::Failed,
        not_run: Some(NotRun::Skipped),
        output: Output::new("not run", format!("Not run: {why}.")),
    };
    log.unanswered().into_iter().map(result).map(Event::Result).collect()
}

/// What ends the open run. Only a run that waits for a decision leaves calls unanswered.
pub(crate) fn closing_events(log: Log<'_>, ending: &Ending) -> Vec<Event> {
    let why =
        if ending.status == Status::Cancelled { "the user stopped the run" } else { "the run ended first" };
    let mut events = Vec::new();
    if ending.status != Status::NeedsApproval {
        events.extend(log.withdrawal().into_iter().chain(skipped_results(log, why)));
    }
    events.push(Event::RunEnded {
        status: ending.status,
        text: ending.text.clone(),
        interruption: ending.interruption,
        seconds: ending.seconds,
    });
    events
}

/// What ends the run of a waiting card without deciding it; nothing if none waits.
pub(crate) fn dropping_events(log: Log<'_>, why: &str) -> Vec<Event> {
    let (Some(_), Some(turn)) = (log.waiting(), log.turn()) else { return Vec::new() };
    let mut events = Vec::new();
    if !log.is_running() {
        let flags = log.flags().cloned().unwrap_or_default();
        events.push(Event::RunStarted {
            turn: turn.to_owned(),
            mode: log.mode(),
            flags,
            wants_reply: false,
            limits: None,
        });
    }
    events.extend(closing_events(log, &Ending::new(Status::Cancelled, why)));
    events
}
