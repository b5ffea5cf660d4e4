//! All that the UI knows of one session. It is built from the session's events.

use super::panes::card::CardPane;
use super::panes::transcript::Transcript;
use crate::tools::todo::{TodoItem, todo_list};
use crate::types::event::{Event, Interruption, Status};
use crate::types::log::Log;
use crate::types::message::{Call, Usage};
use std::sync::Arc;
use std::time::Instant;

/// More than the rows that show it can hold.
const THOUGHT_BYTES: usize = 1000;

#[derive(Debug, Clone, PartialEq)]
pub(super) enum RunState {
    /// With how the last run ended, if that can be retried.
    Idle(Option<Status>),
    /// With what it is doing, if that is not plain from the transcript.
    Working(String),
    /// The model has yet to say anything. `thought` is the end of its summary, once it thinks.
    Asking {
        since: Instant,
        thought: Option<String>,
    },
    /// The model drafts a pull request. No run has begun.
    Drafting,
    Stopping,
    Offline {
        until: Instant,
        reason: String,
    },
}

/// The last thing that was done on the remote, which decides the next step to offer.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Shipped {
    Pushed,
    PullRequest,
    ChecksFailed,
}

#[derive(Default)]
pub(super) struct Meter {
    pub(super) tokens: u64,
    pub(super) window: u64,
    pub(super) cost: Option<f64>,
    pub(super) bytes_sent: u64,
}

pub(super) struct SessionView {
    pub(super) run: RunState,
    pub(super) transcript: Transcript,
    pub(super) card: Option<CardPane>,
    pub(super) meter: Meter,
    pub(super) todo: Vec<TodoItem>,
    pub(super) last_answer: String,
    pub(super) shipped: Option<Shipped>,
    /// Nothing has happened in it yet.
    pub(super) is_fresh: bool,
    pub(super) is_planning: bool,
    /// The last thing that changed anything was a step with git, such as a commit or a pull.
    pub(super) is_shipping: bool,
    /// Where it stood when it was opened, until anything more happens.
    pub(super) recap: Option<String>,
    was_killed: bool,
    model_was_asked: bool,
    open_calls: Vec<Call>,
}

impl SessionView {
    pub(super) fn open(events: &[Arc<Event>]) -> Self {
        let mut view = Self {
            run: RunState::Idle(None),
            transcript: Transcript::new(),
            card: Log(events).waiting().map(CardPane::new),
            meter: Meter::default(),
            todo: Vec::new(),
            last_answer: String::new(),
            shipped: None,
            is_fresh: true,
            is_planning: false,
            is_shipping: false,
            recap: None,
            was_killed: false,
            model_was_asked: false,
            open_calls: Vec::new(),
        };
        for event in events {
            view.record(event);
        }
        view.recap = crate::app::brief::recap(Log(events)).filter(|_| !view.was_killed);
        view
    }

    pub(super) fn is_idle(&self) -> bool {
        matches!(self.run, RunState::Idle(_)) && self.card.is_none()
    }

    /// Whether a kill cut off the model's work, and nothing has happened since.
    pub(super) fn can_continue(&self) -> bool {
        self.was_killed && matches!(self.run, RunState::Idle(Some(_)))
    }

    pub(super) fn work_on(&mut self, what: &str) {
        if self.run != RunState::Stopping {
            self.run = RunState::Working(what.to_owned());
        }
    }

    pub(super) fn wait_for_model(&mut self, now: Instant) {
        if self.run != RunState::Stopping {
            self.run = RunState::Asking { since: now, thought: None };
        }
    }

    pub(super) fn think(&mut self, piece: &str, now: Instant) {
        if !matches!(self.run, RunState::Asking { .. }) {
            self.wait_for_model(now);
        }
        let RunState::Asking { thought, .. } = &mut self.run else { return };
        let thought = thought.get_or_insert_default();
        thought.push_str(piece);
        // Cut at a line's start where there is one, so that the rows that stay do not move.
        if thought.len() > 4 * THOUGHT_BYTES {
            let earliest = thought.ceil_char_boundary(thought.len() - THOUGHT_BYTES);
            thought.drain(
                ..thought[..earliest].rfind('\n').filter(|start| *start > THOUGHT_BYTES).unwrap_or(earliest),
            );
        }
    }

    /// Retry asks the model again, so a command that failed does not offer it.
    pub(super) fn end_run(&mut self, status: Status) {
        self.run = RunState::Idle(self.model_was_asked.then_some(status));
    }

    /// Takes in an event, whether it is new or read back. For a result, returns its call.
    pub(super) fn record(&mut self, event: &Event) -> Option<Call> {
        self.transcript.apply(event);
        self.open_calls.extend(event.calls().cloned());
        self.is_fresh = false;
        self.recap = None;
        if let Some(usage) = event.usage() {
            self.spend(usage);
        }
        match event {
            Event::Reply(reply) => {
                self.meter.tokens = reply.usage.total();
                let text = reply.text();
                if !text.trim().is_empty() {
                    self.last_answer = text;
                }
                if let Some(list) = reply.calls().filter_map(todo_list).last() {
                    self.todo = list;
                }
            }
            Event::Planning { on } => self.is_planning = *on,
            Event::RunStarted { .. } => {
                // The model has called that task finished, whatever its list still says.
                if self.run == RunState::Idle(Some(Status::Done)) {
                    self.todo.clear();
                }
                self.model_was_asked = false;
                self.was_killed = false;
            }
            Event::Prompt { .. } | Event::Step => self.model_was_asked = true,
            Event::RunEnded { status, interruption, .. } => {
                self.was_killed = *interruption == Some(Interruption::Killed);
                self.end_run(*status);
            }
            Event::Result(result) => {
                self.is_shipping &= result.output.changes.is_empty();
                let position = self.open_calls.iter().rposition(|call| call.id == result.call)?;
                return Some(self.open_calls.remove(position));
            }
            _ => {}
        }
        None
    }

    fn spend(&mut self, usage: &Usage) {
        self.meter.bytes_sent += usage.bytes_sent;
        if let Some(cost) = usage.cost {
            *self.meter.cost.get_or_insert(0.0) += cost;
        }
    }
}
