//! Looking after a run while the phone is in a pocket: its notification, the wake lock, and speech.
//!
//! All of it runs on a thread of its own, so no call to the phone can hold up the UI or the loop.

mod content;
mod errand;
mod follower;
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
use crate::state::schedule::timer;
use crate::state::workspace::{Context, Installation};
use crate::types::event::Event;
use crate::types::log::Log;
use errand::Errand;
use follower::{Follower, Phase, PocketState};
use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::sync::watch;
use tokio::task::{JoinSet, LocalSet};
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

/// What the thread's tasks share.
struct Shared {
    install: Installation,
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

/// Keeps each session's notification and wake lock in step until thumb closes, then hands over what is left.
async fn follow_the_runs(shared: &Rc<Shared>, mut sessions: UnboundedReceiver<watch::Receiver<PocketState>>) {
    let mut following = JoinSet::new();
    while let Some(watched) = sessions.recv().await {
        let shared = shared.clone();
        following.spawn_local(async move {
            tokio::join!(notifier::serve(&shared, watched.clone()), wake_lock::serve(&shared, watched)).0
        });
    }
    let dirs = &shared.install.dirs;
    let mut errands: Vec<Errand> = following.join_all().await.into_iter().flatten().collect();
    errands.extend(wake_lock::has_dead(dirs).then_some(Errand::CleanUp));
    shared.warn(errand::start(&errands));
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
    followers: HashMap<Arc<str>, Follower>,
    new_sessions: UnboundedSender<watch::Receiver<PocketState>>,
    /// The session on screen.
    front: Arc<str>,
    requests: UnboundedSender<(PhoneRequest, CancellationToken)>,
    /// Drops the requests that were sent so far.
    pub(crate) stop: StopSignal,
    closing: CancellationToken,
    cancel: CancellationToken,
    /// Closes when the thread has ended.
    ended: mpsc::Receiver<()>,
}

impl Pocket {
    pub(crate) fn start(
        opened: &Opened,
        may_alert: bool,
        report: impl Fn(Report) + Send + 'static,
    ) -> Result<Self> {
        let (new_sessions, sessions) = unbounded_channel();
        let (requests, queue) = unbounded_channel();
        let (alive, ended) = mpsc::channel();
        let cancel = CancellationToken::new();
        let closing = CancellationToken::new();
        let lacks_timer = timer::is_missing(Context::new(&opened.workspace));
        let repo = opened.workspace.repo.moved_to(opened.workspace.repo.home()).name();
        let shared = Shared {
            install: opened.workspace.install.clone(),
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
            let shared = Rc::new(shared);
            LocalSet::new().block_on(&runtime, async {
                tokio::join!(
                    follow_the_runs(&shared, sessions),
                    requests::serve(&shared, queue),
                    seal_keys(&shared)
                )
            });
            drop(alive);
        });
        thread.map_err(|error| Error::cannot("start a thread", error))?;
        let front: Arc<str> = opened.journal.session.as_str().into();
        let stop = StopSignal::default();
        let mut pocket = Self {
            followers: HashMap::new(),
            new_sessions,
            front: front.clone(),
            requests,
            stop,
            closing,
            cancel,
            ended,
        };
        pocket.follow(&front, repo, opened.journal.log());
        Ok(pocket)
    }

    fn follow(&mut self, session: &Arc<str>, repo: String, log: Log<'_>) {
        let (follower, watched) = Follower::new(session, repo, log);
        // The thread ends only once `close` has taken this sender.
        let _ = self.new_sessions.send(watched);
        self.followers.insert(session.clone(), follower);
    }

    pub(crate) fn observe(&mut self, update: &Envelope<Update>) {
        let session = &update.session;
        match (&update.body, self.followers.get_mut(session)) {
            (Update::Closed, _) => self.followers.remove(session).into_iter().for_each(Follower::end),
            (Update::Switched { state, .. }, known) => {
                if known.is_none() {
                    self.follow(session, state.repo_name.clone(), Log(&state.events));
                }
                self.front = session.clone();
                self.touch();
            }
            // The first session could not be read, and a new one takes its place.
            (Update::Opened(events), None) => {
                let repo = self.followers.remove(&self.front).map(|first| first.repo()).unwrap_or_default();
                self.follow(session, repo, Log(events));
                self.front = session.clone();
            }
            (update, Some(follower)) => follower.observe(update),
            (_, None) => {}
        }
    }

    /// The user is here, and sees the session that is on screen.
    pub(crate) fn touch(&self) {
        for (session, follower) in &self.followers {
            follower.touch(*session == self.front);
        }
    }

    pub(crate) fn send(&self, request: PhoneRequest) {
        // The thread ends only once `close` has taken this sender.
        let _ = self.requests.send((request, self.stop.token()));
    }

    /// Leaves the notification and the wake lock to an errand, and waits up to `timeout` for speech.
    pub(crate) fn close(self, timeout: Duration) {
        self.followers.values().for_each(Follower::close);
        self.closing.cancel();
        drop((self.requests, self.new_sessions));
        let _ = self.ended.recv_timeout(timeout);
        self.cancel.cancel();
        let _ = self.ended.recv_timeout(Duration::from_millis(200));
    }
}
