//! Looking after a run while the phone is in a pocket: its notification, the wake lock, and speech.
//!
//! All of it runs on a thread of its own, so no call to the phone can hold up the UI or the loop.

mod content;
mod errand;
pub(crate) mod notice;
mod notifier;
mod requests;
pub(crate) mod spoken;
mod wake_lock;

pub(crate) use errand::{clean_up, finish_errands, run_errands};
pub(crate) use requests::PhoneRequest;
pub(crate) use wake_lock::hold_wake_lock;

use crate::app::launch::Opened;
use crate::app::protocol::{Envelope, Update};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::runtime;
use crate::base::stop::StopSignal;
use crate::state::schedule::{Context, timer};
use crate::state::workspace::Installation;
use crate::types::event::{Ask, Event, Status};
use crate::types::log::Log;
use errand::Errand;
use std::cell::RefCell;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

/// What the front end is told.
pub(crate) enum Report {
    /// One line about a capability that does not work. Each is said once.
    Problem(String),
    /// Control codes for the terminal.
    Terminal(String),
    /// A speech has ended or was stopped. If it failed, there has been a `Problem`.
    Spoken {
        has_failed: bool,
    },
    /// What was said since `began`.
    Heard {
        began: Instant,
        said: Result<String>,
    },
    Picked(Box<Event>),
    /// How one of the user's requests went.
    Done(Result<&'static str>),
}

#[derive(Debug, Clone)]
enum Phase {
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
struct PocketState {
    session: String,
    phase: Phase,
    /// When the phase began, which also tells one from the next.
    since: Instant,
    /// An earlier process has notified of this card.
    is_inherited: bool,
    /// The last key or tap.
    touched: Option<Instant>,
    is_closing: bool,
}

impl PocketState {
    fn new(phase: Phase, since: Instant) -> Self {
        Self { session: String::new(), phase, since, is_inherited: false, touched: None, is_closing: false }
    }
}

/// What the thread's tasks share.
struct Shared {
    install: Installation,
    repo: String,
    may_alert: bool,
    /// Ends the calls that an errand will make instead.
    closing: CancellationToken,
    cancel: CancellationToken,
    report: Box<dyn Fn(Report) + Send>,
    warnings: RefCell<Vec<String>>,
}

impl Shared {
    fn warn(&self, outcome: Result<()>) {
        let Some(error) = outcome.err().filter(|error| error.kind != ErrorKind::Cancelled) else { return };
        let line = error.to_string().replace('\n', " ");
        if !self.warnings.borrow().contains(&line) {
            self.warnings.borrow_mut().push(line.clone());
            (self.report)(Report::Problem(line));
        }
    }
}

/// Keeps the notification and the wake lock in step until thumb closes, then hands over what is left.
async fn follow_the_run(shared: &Shared, watched: watch::Receiver<PocketState>) {
    let dirs = &shared.install.dirs;
    let (notice, ()) =
        tokio::join!(notifier::serve(shared, watched.clone()), wake_lock::serve(shared, watched));
    let release = wake_lock::has_dead(dirs).then_some(Errand::CleanUp);
    shared.warn(errand::start(&Vec::from_iter(notice.into_iter().chain(release))));
    errand::wait(errand::GRACE).await;
    shared.warn(errand::take_failure(dirs));
}

/// If a slow phone is not done when thumb closes, an errand takes over.
async fn seal_keys(shared: &Shared) {
    let too_late = async {
        shared.closing.cancelled().await;
        tokio::time::sleep(errand::GRACE).await;
    };
    tokio::select! {
        sealed = shared.install.vault.seal(&shared.cancel) => shared.warn(sealed),
        () = too_late => shared.warn(errand::start(&[Errand::SealKeys])),
    }
}

pub(crate) struct Pocket {
    state: watch::Sender<PocketState>,
    requests: tokio::sync::mpsc::UnboundedSender<(PhoneRequest, CancellationToken)>,
    /// Drops the requests that were sent so far.
    pub(crate) stop: StopSignal,
    closing: CancellationToken,
    cancel: CancellationToken,
    /// Closes when the thread has ended.
    ended: mpsc::Receiver<()>,
    turn: String,
    task: String,
    /// The run is more than a phrase, which is over before the phone is put away.
    should_notify: bool,
    /// When the screen showed the run as over, which is before its clearing up is.
    shown_over: Option<Instant>,
}

impl Pocket {
    pub(crate) fn start(
        opened: &Opened,
        may_alert: bool,
        report: impl Fn(Report) + Send + 'static,
    ) -> Result<Self> {
        let (state, watched) = watch::channel(PocketState::new(Phase::Idle, Instant::now()));
        let (requests, queue) = tokio::sync::mpsc::unbounded_channel();
        let (alive, ended) = mpsc::channel();
        let cancel = CancellationToken::new();
        let closing = CancellationToken::new();
        let lacks_timer = timer::is_missing(Context::new(&opened.workspace));
        let repo = opened.workspace.repo.moved_to(opened.workspace.repo.home()).name();
        let shared = Shared {
            install: opened.workspace.install.clone(),
            repo,
            may_alert,
            closing: closing.clone(),
            cancel: cancel.clone(),
            report: Box::new(report),
            warnings: RefCell::default(),
        };
        let runtime = runtime::new()?;
        let thread = std::thread::Builder::new().name("pocket".into()).spawn(move || {
            let earlier = errand::take_failure(&shared.install.dirs);
            shared.warn(earlier.map_err(|error| Error::failed(format!("After the last run: {error}"))));
            shared.warn(
                lacks_timer.and_then(|lacks| if lacks { errand::start(&[Errand::SetTimer]) } else { Ok(()) }),
            );
            runtime.block_on(async {
                tokio::join!(
                    follow_the_run(&shared, watched),
                    requests::serve(&shared, queue),
                    seal_keys(&shared)
                )
            });
            drop(alive);
        });
        thread.map_err(|error| Error::cannot("start a thread", error))?;
        let mut pocket = Self {
            state,
            requests,
            stop: StopSignal::default(),
            closing,
            cancel,
            ended,
            turn: String::new(),
            task: String::new(),
            should_notify: false,
            shown_over: None,
        };
        pocket.open(&opened.journal.session, Log(&opened.journal.events));
        Ok(pocket)
    }

    fn open(&mut self, session: &str, log: Log<'_>) {
        self.task = log.latest_prompts().next().unwrap_or_default().to_owned();
        let waiting = log.waiting().map(|ask| Phase::Asking(Arc::new(ask.clone())));
        self.state.send_modify(|state| {
            state.session = session.to_owned();
            state.since = Instant::now();
            state.is_inherited = waiting.is_some();
            state.phase = waiting.unwrap_or(Phase::Idle);
        });
    }

    pub(crate) fn observe(&mut self, update: &Envelope<Update>) {
        let is_asking = matches!(self.state.borrow().phase, Phase::Asking(_));
        match &update.body {
            Update::Opened(events) => self.open(&update.session, Log(events)),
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
            Update::Ended(ending)
                if self.should_notify || self.state.borrow().since.elapsed() > notifier::SETTLE =>
            {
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

    /// The user is here.
    pub(crate) fn touch(&self) {
        self.state.send_modify(|state| state.touched = Some(Instant::now()));
    }

    pub(crate) fn send(&self, request: PhoneRequest) {
        // The thread ends only once `close` has taken this sender.
        let _ = self.requests.send((request, self.stop.token()));
    }

    /// Leaves the notification and the wake lock to an errand, and waits up to `timeout` for speech.
    pub(crate) fn close(self, timeout: Duration) {
        self.state.send_modify(|state| state.is_closing = true);
        self.closing.cancel();
        drop(self.requests);
        let _ = self.ended.recv_timeout(timeout);
        self.cancel.cancel();
        let _ = self.ended.recv_timeout(Duration::from_millis(200));
    }
}
