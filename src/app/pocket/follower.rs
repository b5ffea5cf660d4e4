//! Where one session's run stands, for its notification and its wake lock.

use crate::app::protocol::Update;
use crate::types::event::{Ask, Event, Status};
use crate::types::log::Log;
use std::sync::Arc;
use std::time::{Duration, Instant};
use tokio::sync::watch;

/// Work that is over sooner than this gets no "working".
pub(super) const SETTLE: Duration = Duration::from_secs(1);

#[derive(Debug, Clone)]
pub(super) enum Phase {
    Idle,
    Working {
        turn: String,
        task: String,
    },
    Asking(Arc<Ask>),
    /// Between two bursts of a scheduled run.
    Paused {
        turn: String,
    },
    Ended {
        status: Status,
        text: String,
    },
}

#[derive(Debug, Clone)]
pub(super) struct PocketState {
    pub(super) session: String,
    pub(super) repo: String,
    pub(super) phase: Phase,
    /// When the phase began, which also tells one from the next.
    pub(super) since: Instant,
    /// An earlier process has notified of this card.
    pub(super) is_inherited: bool,
    /// The last key or tap.
    pub(super) touched: Option<Instant>,
    /// The last one while this session was on screen.
    pub(super) seen: Option<Instant>,
    pub(super) is_closing: bool,
}

impl PocketState {
    pub(super) fn new(phase: Phase, since: Instant) -> Self {
        Self {
            session: String::new(),
            repo: String::new(),
            phase,
            since,
            is_inherited: false,
            touched: None,
            seen: None,
            is_closing: false,
        }
    }
}

pub(super) struct Follower {
    state: watch::Sender<PocketState>,
    turn: String,
    task: String,
    /// The run is more than a phrase, which is over before the phone is put away.
    should_notify: bool,
    /// When the screen showed the run as over, which is before its clearing up is.
    shown_over: Option<Instant>,
}

impl Follower {
    pub(super) fn new(session: &str, repo: String, log: Log<'_>) -> (Self, watch::Receiver<PocketState>) {
        let waiting = log.waiting().map(|ask| Phase::Asking(Arc::new(ask.clone())));
        let (state, watched) = watch::channel(PocketState {
            session: session.to_owned(),
            repo,
            is_inherited: waiting.is_some(),
            ..PocketState::new(waiting.unwrap_or(Phase::Idle), Instant::now())
        });
        let task = log.latest_prompts().next().unwrap_or_default().to_owned();
        (Self { state, turn: String::new(), task, should_notify: false, shown_over: None }, watched)
    }

    pub(super) fn repo(&self) -> String {
        self.state.borrow().repo.clone()
    }

    pub(super) fn observe(&mut self, update: &Update) {
        let is_asking = matches!(self.state.borrow().phase, Phase::Asking(_));
        match update {
            Update::Moved(moved) => self.state.send_modify(|state| state.repo.clone_from(&moved.repo_name)),
            Update::Logged(event) => match &**event {
                Event::RunStarted { turn, .. } => {
                    self.turn.clone_from(turn);
                    self.should_notify = is_asking;
                    self.shown_over = None;
                    if !is_asking {
                        self.work();
                    }
                }
                Event::Prompt { text } | Event::Phrase { said: text, .. } if !text.is_empty() => {
                    self.task.clone_from(text);
                    if !is_asking {
                        self.work();
                    }
                }
                Event::RunEnded { .. } => self.shown_over = Some(Instant::now()),
                Event::Step => self.should_notify = true,
                Event::Asked(ask) => self.enter(Phase::Asking(Arc::new(ask.clone()))),
                Event::Decided { .. } => {
                    self.should_notify = true;
                    self.work();
                }
                _ => {}
            },
            // The card's own notification stands for as long as it waits.
            Update::Ended(_) if is_asking => {}
            Update::Ended(ending) if ending.is_paused() => {
                self.enter(Phase::Paused { turn: self.turn.clone() })
            }
            Update::Ended(ending) if self.should_notify || self.state.borrow().since.elapsed() > SETTLE => {
                let since = self.shown_over.take().unwrap_or_else(Instant::now);
                self.enter_at(Phase::Ended { status: ending.status, text: ending.text.clone() }, since)
            }
            Update::Ended(_) => self.enter(Phase::Idle),
            _ => {}
        }
    }

    fn work(&self) {
        self.enter(Phase::Working { turn: self.turn.clone(), task: self.task.clone() });
    }

    fn enter(&self, phase: Phase) {
        self.enter_at(phase, Instant::now());
    }

    fn enter_at(&self, phase: Phase, since: Instant) {
        self.state.send_modify(|state| {
            state.phase = phase;
            state.since = since;
            state.is_inherited = false;
        });
    }

    pub(super) fn touch(&self, is_on_screen: bool) {
        self.state.send_modify(|state| {
            state.touched = Some(Instant::now());
            if is_on_screen {
                state.seen = state.touched;
            }
        });
    }

    /// The user has left the session at rest, so its notification goes.
    pub(super) fn end(self) {
        self.enter(Phase::Idle);
    }

    /// thumb is closing.
    pub(super) fn close(&self) {
        self.state.send_modify(|state| state.is_closing = true);
    }
}
