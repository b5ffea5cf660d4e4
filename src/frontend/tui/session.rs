//! All that the UI knows of one session. It is built from the session's events.

use super::panes::card::CardPane;
use super::panes::transcript::Transcript;
use crate::app::protocol::Update;
use crate::base::text;
use crate::clients::provider::Delta;
use crate::tools::git::github::LineComment;
use crate::tools::review::DiffScope;
use crate::tools::todo::{TodoItem, todo_list};
use crate::tools::tool::ToolKind;
use crate::tools::{critique, registry};
use crate::types::ending::Ending;
use crate::types::event::{CallResult, Event, Interruption, Outcome, Status};
use crate::types::log::Log;
use crate::types::message::{Call, Usage};
use crate::types::open_calls::OpenCalls;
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
    /// Its first prompt, or the name that the user gave it here.
    pub(super) title: String,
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
    /// Its first task is to get a worktree of its own.
    pub(super) wants_worktree: bool,
    /// The diff that a helper was last asked to review.
    pub(super) critiqued: Option<DiffScope>,
    /// What a helper has found in the diff, until it is shown there.
    pub(super) findings: Vec<LineComment>,
    has_events: bool,
    was_killed: bool,
    model_was_asked: bool,
    open_calls: OpenCalls,
}

impl SessionView {
    pub(super) fn open(events: &[Arc<Event>]) -> Self {
        let mut view = Self {
            title: String::new(),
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
            wants_worktree: false,
            critiqued: None,
            findings: Vec::new(),
            has_events: false,
            was_killed: false,
            model_was_asked: false,
            open_calls: OpenCalls::default(),
        };
        for event in events {
            view.record(event);
        }
        view.recap = crate::app::brief::recap(Log(events)).filter(|_| !view.was_killed);
        view
    }

    /// Builds it anew, with what is known besides its events.
    pub(super) fn reopen(&mut self, events: &[Arc<Event>]) {
        let earlier = std::mem::replace(self, Self::open(events));
        self.meter.window = earlier.meter.window;
        self.wants_worktree = earlier.wants_worktree && !self.has_events;
        if !earlier.title.is_empty() {
            self.title = earlier.title;
        }
    }

    pub(super) fn name(&self) -> String {
        if self.title.is_empty() { "a new task".to_owned() } else { text::headline(&self.title, 60) }
    }

    /// Its folder is being made ready.
    pub(super) fn is_setting_up(&self) -> bool {
        !self.has_events && !self.is_idle()
    }

    pub(super) fn has_begun(&self) -> bool {
        self.has_events || !self.is_idle()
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

    /// Takes in an update that concerns nothing but this view. Any other is returned.
    pub(super) fn take_in(&mut self, update: Update, now: Instant) -> Option<Update> {
        match update {
            Update::Delta(Delta::Text(piece)) => {
                self.transcript.stream(&piece);
                self.work_on("");
            }
            Update::Delta(Delta::Thinking(piece)) => self.think(&piece, now),
            Update::Delta(Delta::Searching) => self.work_on("Searching the web"),
            Update::Delta(Delta::Call(name)) => self.work_on(&format!("Preparing {name}")),
            Update::Progress(line) => self.work_on(&line),
            Update::Running { call, output } => self.transcript.follow(&call, output, now),
            Update::Offline { until, reason } => {
                self.transcript.discard_stream();
                self.run = RunState::Offline { until, reason };
            }
            Update::Window(tokens) => self.meter.window = tokens,
            Update::Notice(line) => self.transcript.note(&line),
            Update::Aside(event) => {
                self.transcript.apply(&event);
                return Some(Update::Aside(event));
            }
            other => return Some(other),
        }
        None
    }

    /// Like `record`, for an event that has just happened.
    pub(super) fn follow(&mut self, event: &Event, now: Instant) -> Option<Call> {
        let finished = self.record(event);
        match event {
            Event::RunStarted { .. } | Event::Reply(_) => self.work_on(""),
            Event::Step => self.wait_for_model(now),
            Event::Asked(ask) => self.card = Some(CardPane::new(ask)),
            Event::Decided { ask, .. } => _ = self.card.take_if(|card| card.ask == *ask),
            Event::Result(result) => {
                self.work_on("");
                if let Some(call) = finished.as_ref().filter(|_| result.outcome == Outcome::Succeeded) {
                    self.note_success(call, result);
                }
            }
            _ => {}
        }
        finished
    }

    fn note_success(&mut self, call: &Call, result: &CallResult) {
        let kind = registry::kind(&call.name, &call.sendable_arguments());
        self.is_shipping |= kind.is_some_and(|kind| kind.ships() || kind == ToolKind::Checkout);
        match kind {
            Some(ToolKind::Push) => self.shipped = Some(Shipped::Pushed),
            Some(ToolKind::PullRequest) => self.shipped = Some(Shipped::PullRequest),
            _ if critique::is_one(call) => self.findings = critique::findings(&result.output.text),
            _ => {}
        }
    }

    pub(super) fn finish(&mut self, ending: &Ending) {
        // With the database failing, no event has said so.
        if !matches!(self.run, RunState::Idle(_)) || ending.status == Status::Failed {
            self.transcript.end(ending.status, &ending.text);
            self.end_run(ending.status);
        }
        if ending.status != Status::NeedsApproval {
            self.card = None;
        }
    }

    /// Takes in an event, whether it is new or read back. For a result, returns its call.
    fn record(&mut self, event: &Event) -> Option<Call> {
        self.transcript.apply(event);
        self.is_fresh = false;
        self.has_events = true;
        self.wants_worktree = false;
        if let Event::Prompt { text } | Event::Phrase { said: text, .. } = event
            && self.title.is_empty()
        {
            self.title = text::headline(text, 100);
        }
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
            Event::Result(result) => self.is_shipping &= result.output.changes.is_empty(),
            _ => {}
        }
        self.open_calls.note(event)
    }

    fn spend(&mut self, usage: &Usage) {
        self.meter.bytes_sent += usage.bytes_sent;
        if let Some(cost) = usage.cost {
            *self.meter.cost.get_or_insert(0.0) += cost;
        }
    }
}
