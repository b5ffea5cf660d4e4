//! The one run loop. Every front end sends it `Op`s and receives `Update`s.
//!
//! It lives on a thread of its own, where a run and any queries take turns.

pub(crate) mod agenda;
pub(crate) mod authorize;
mod budget;
mod calls;
mod compact;
mod context;
mod handle;
mod history;
mod inbox;
mod memory;
mod model;
mod protocol;
mod queries;
pub(crate) mod recovery;
mod retry;
mod run;
mod serve;
mod size;
mod step;
mod tasks;
pub(crate) mod unattended;

pub(crate) use handle::{Handle, Remote};
pub(crate) use protocol::{Answer, Item, Listing, Op, Query, Situation, Task, Update};

use crate::base::error::{Error, Result};
use crate::base::stop::StopSignal;
use crate::clients::git::opened;
use crate::state::journal::Journal;
use crate::state::workspace::Workspace;
use crate::system::config::Config;
use crate::system::process::Launcher;
use crate::tools;
use crate::tools::custom::Custom;
use crate::tools::{Jobs, Scope};
use crate::types::event::{Decision, Event};
use crate::types::log::Log;
use crate::types::permission::Mode;
use crate::types::settings::{Limits, ModelChoice};
use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;
use tokio::sync::{Notify, mpsc};
use tokio_util::sync::CancellationToken;

#[derive(Clone, Default)]
pub(crate) struct Options {
    pub(crate) flags: ModelChoice,
    pub(crate) mode: Mode,
    pub(crate) limits: Limits,
    /// Someone is there to answer a card. If not, a card ends the run.
    pub(crate) is_watched: bool,
    /// With nobody watching, how long a card waits for a decision from elsewhere.
    pub(crate) approval_wait: std::time::Duration,
    /// Other processes can decide its cards and stop its runs.
    pub(crate) is_reachable: bool,
    /// A scheduled run, which pauses before it has worked or waited for long.
    pub(crate) is_burst: bool,
    pub(crate) custom: Vec<Custom>,
}

pub(crate) fn spawn(
    workspace: Workspace,
    journal: Journal,
    options: Options,
    sink: impl Fn(Update) + Send + 'static,
) -> Result<Handle> {
    let (ops, receiver) = mpsc::unbounded_channel();
    let (stop, runtime) = (StopSignal::default(), crate::base::runtime::with_idle_hook(opened::forget)?);
    let remote_stop = stop.clone();
    let thread = std::thread::Builder::new().name("agent".into()).stack_size(8 << 20).spawn(move || {
        opened::share_on_this_thread();
        let agent = Rc::new(Agent {
            workspace,
            journal: RefCell::new(journal),
            options: RefCell::new(options),
            model: RefCell::default(),
            jobs: Jobs::default(),
            decision: RefCell::default(),
            wake: Notify::new(),
            run: RefCell::default(),
            is_leaving: Cell::new(false),
            stop,
            sink: Box::new(sink),
        });
        tokio::task::LocalSet::new().block_on(&runtime, agent.serve(receiver));
        // A DNS lookup that hangs must not hold up the exit.
        runtime.shutdown_background();
    });
    let thread = thread.map_err(|error| Error::failed(format!("Cannot start the agent: {error}.")))?;
    let remote = Remote { ops, stop: remote_stop, thread: thread.thread().clone() };
    Ok(Handle { remote, thread: Some(thread) })
}

fn preamble(custom: &[Custom], config: &Config) -> Event {
    Event::Preamble { system: context::SYSTEM_PROMPT.trim().to_owned(), tools: tools::specs(custom, config) }
}

/// No borrow of a cell is held across an `await`.
struct Agent {
    workspace: Workspace,
    journal: RefCell<Journal>,
    options: RefCell<Options>,
    model: RefCell<Option<model::Model>>,
    jobs: Jobs,
    /// A card's id and the user's answer, until the run takes it.
    decision: RefCell<Option<(String, Decision)>>,
    /// Rouses a run that waits for a decision or for the network.
    wake: Notify,
    run: RefCell<Option<tokio::task::JoinHandle<()>>>,
    is_leaving: Cell<bool>,
    stop: StopSignal,
    sink: Box<dyn Fn(Update)>,
}

impl Agent {
    fn is_running(&self) -> bool {
        self.run.borrow().as_ref().is_some_and(|run| !run.is_finished())
    }

    fn choice(&self) -> ModelChoice {
        self.workspace.install.config.model_choice(&self.options.borrow().flags)
    }

    fn is_watched(&self) -> bool {
        self.options.borrow().is_watched
    }

    fn emit(&self, update: Update) {
        (self.sink)(update);
    }

    fn log(&self, event: Event) -> Result<()> {
        let stored = self.journal.borrow_mut().append(&self.workspace.store, event)?;
        self.emit(Update::Logged(stored));
        Ok(())
    }

    fn session(&self) -> String {
        self.journal.borrow().session.clone()
    }

    fn events(&self) -> Vec<Arc<Event>> {
        self.journal.borrow().events.clone()
    }

    fn with_log<T>(&self, read: impl FnOnce(Log<'_>) -> T) -> T {
        read(Log(&self.journal.borrow().events))
    }

    fn launcher<'a>(&'a self, cancel: &'a CancellationToken, progress: &'a dyn Fn(String)) -> Launcher<'a> {
        Launcher { hidden: &self.workspace.install.hidden, receipt: None, cancel, progress }
    }

    /// For work of the user's own that shows no progress.
    fn scope<'a>(&'a self, cancel: &'a CancellationToken) -> Scope<'a> {
        Scope::new(&self.workspace, self.launcher(cancel, &drop), &self.jobs)
    }
}
