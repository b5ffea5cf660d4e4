//! Looking after a run while the phone is in a pocket: its notification, the wake lock, and speech.
//!
//! All of it runs on a thread of its own, so no call to the phone can hold up the UI or the loop.

mod errands;
pub(crate) mod notice;
mod notifier;
pub(crate) mod shown;
pub(crate) mod spoken;
mod wake;

pub(crate) use errands::Errand;
pub(crate) use wake::tidy;

use crate::app::launch::Opened;
use crate::app::protocol::Envelope;
use crate::app::protocol::Update;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::runtime;
use crate::base::stop::StopSignal;
use crate::state::workspace::Install;
use crate::types::event::{Ask, Event, Status};
use crate::types::log::Log;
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
    /// A speech has ended or was hushed. If it failed, there has been a `Problem`.
    Spoken {
        has_failed: bool,
    },
    /// What was said since `began`.
    Heard {
        began: Instant,
        said: Result<String>,
    },
    Picked(Box<Event>),
    /// How an errand that the user asked for went.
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
struct Standing {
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

/// What the thread's tasks share.
struct Desk {
    install: Install,
    repo: String,
    may_alert: bool,
    cancel: CancellationToken,
    report: Box<dyn Fn(Report) + Send>,
    complaints: RefCell<Vec<String>>,
}

impl Desk {
    fn complain(&self, outcome: Result<()>) {
        let Some(error) = outcome.err().filter(|error| error.kind != ErrorKind::Cancelled) else { return };
        let line = error.to_string().replace('\n', " ");
        if !self.complaints.borrow().contains(&line) {
            self.complaints.borrow_mut().push(line.clone());
            (self.report)(Report::Problem(line));
        }
    }
}

pub(crate) struct Pocket {
    standing: watch::Sender<Standing>,
    errands: tokio::sync::mpsc::UnboundedSender<(Errand, CancellationToken)>,
    /// Drops the errands that were sent so far.
    pub(crate) hush: StopSignal,
    cancel: CancellationToken,
    /// Closes when the thread has ended.
    ended: mpsc::Receiver<()>,
    turn: String,
    task: String,
    /// The run is more than a phrase, which is over before the phone is put away.
    is_worth_telling: bool,
    /// When the screen showed the run as over, which is before its clearing up is.
    shown_over: Option<Instant>,
}

impl Pocket {
    pub(crate) fn start(
        opened: &Opened,
        may_alert: bool,
        report: impl Fn(Report) + Send + 'static,
    ) -> Result<Self> {
        let (session, since) = (String::new(), Instant::now());
        let standing = Standing {
            session,
            phase: Phase::Idle,
            since,
            is_inherited: false,
            touched: None,
            is_closing: false,
        };
        let ((standing, watched), (errands, queue)) =
            (watch::channel(standing), tokio::sync::mpsc::unbounded_channel());
        let (cancel, (alive, ended)) = (CancellationToken::new(), mpsc::channel());
        let repo = opened.workspace.repo.moved_to(&opened.workspace.repo.home()).name();
        let desk = Desk {
            install: opened.workspace.install.clone(),
            repo,
            may_alert,
            cancel: cancel.clone(),
            report: Box::new(report),
            complaints: RefCell::default(),
        };
        let runtime = runtime::new()?;
        let thread = std::thread::Builder::new().name("pocket".into()).spawn(move || {
            runtime.block_on(async {
                tokio::join!(
                    notifier::serve(&desk, watched.clone()),
                    wake::serve(&desk, watched),
                    errands::serve(&desk, queue),
                    async { desk.complain(desk.install.vault.seal(&desk.cancel).await) },
                )
            });
            drop(alive);
        });
        thread.map_err(|error| Error::failed(format!("Cannot start a thread: {error}.")))?;
        let (turn, task) = Default::default();
        let mut pocket = Self {
            standing,
            errands,
            hush: StopSignal::default(),
            cancel,
            ended,
            turn,
            task,
            is_worth_telling: false,
            shown_over: None,
        };
        pocket.open(&opened.journal.session, Log(&opened.journal.events));
        Ok(pocket)
    }

    fn open(&mut self, session: &str, log: Log<'_>) {
        let waiting = log.waiting().map(|ask| Phase::Asking(Arc::new(ask.clone())));
        let prompt = log
            .iter()
            .rev()
            .find_map(|event| if let Event::Prompt { text } = event { Some(text) } else { None });
        self.task = prompt.cloned().unwrap_or_default();
        self.standing.send_modify(|standing| {
            (standing.session, standing.since, standing.is_inherited) =
                (session.to_owned(), Instant::now(), waiting.is_some());
            standing.phase = waiting.unwrap_or(Phase::Idle);
        });
    }

    pub(crate) fn observe(&mut self, update: &Envelope<Update>) {
        let is_asking = matches!(self.standing.borrow().phase, Phase::Asking(_));
        match &update.body {
            Update::Opened(events) => self.open(&update.session, Log(events)),
            Update::Logged(event) => match &**event {
                Event::RunStarted { turn, .. } => {
                    (self.turn, self.is_worth_telling, self.shown_over) = (turn.clone(), is_asking, None);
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
                Event::Step => self.is_worth_telling = true,
                Event::Asked(ask) => self.enter(Phase::Asking(Arc::new(ask.clone()))),
                Event::Decided { .. } => {
                    self.is_worth_telling = true;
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
                if self.is_worth_telling || self.standing.borrow().since.elapsed() > notifier::SETTLE =>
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
        self.standing.send_modify(|standing| {
            (standing.phase, standing.since, standing.is_inherited) = (phase, since, false)
        });
    }

    /// The user is here.
    pub(crate) fn touch(&self) {
        self.standing.send_modify(|standing| standing.touched = Some(Instant::now()));
    }

    pub(crate) fn send(&self, errand: Errand) {
        // The thread ends only once `close` has taken this sender.
        let _ = self.errands.send((errand, self.hush.token()));
    }

    /// Lets what is due go out. After `patience`, the calls that are left are ended.
    pub(crate) fn close(self, patience: Duration) {
        self.standing.send_modify(|standing| standing.is_closing = true);
        drop(self.errands);
        let _ = self.ended.recv_timeout(patience);
        self.cancel.cancel();
        let _ = self.ended.recv_timeout(Duration::from_millis(200));
    }
}
