//! An open session: its log, what it works with, and who hears of it.

use super::protocol::{Activity, RunPolicy};
use crate::base::error::Result;
use crate::state::checkpoints;
use crate::state::journal::Journal;
use crate::state::memory::Memory;
use crate::state::workspace::Workspace;
use crate::system::process::Launcher;
use crate::tools::jobs::Jobs;
use crate::tools::registry::Registry;
use crate::tools::scope::Scope;
use crate::types::event::Event;
use crate::types::log::Log;
use crate::types::log_index::LogIndex;
use crate::types::snapshot::Snapshot;
use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;
use tokio_util::sync::CancellationToken;

/// No borrow of the journal is held across an `await`.
pub(crate) struct Session {
    pub(crate) workspace: Rc<Workspace>,
    pub(crate) tools: Registry,
    pub(crate) jobs: Rc<Jobs>,
    pub(crate) policy: RunPolicy,
    pub(crate) journal: RefCell<Journal>,
    /// The id of a call up to which no open one commits or pushes. Finding that out means parsing them all.
    pub(crate) nothing_ships_up_to: RefCell<Option<String>>,
    pub(crate) report: Box<dyn Fn(Activity)>,
}

impl Session {
    pub(crate) fn id(&self) -> String {
        self.journal.borrow().session.clone()
    }

    pub(crate) fn events(&self) -> Arc<Vec<Arc<Event>>> {
        self.journal.borrow().events()
    }

    pub(crate) fn with_log<T>(&self, read: impl FnOnce(Log<'_>) -> T) -> T {
        read(self.journal.borrow().log())
    }

    /// For what is asked at every call.
    pub(super) fn with_index<T>(&self, read: impl FnOnce(&LogIndex) -> T) -> T {
        read(self.journal.borrow().index())
    }

    pub(crate) fn memory(&self) -> Memory<'_> {
        let Workspace { install, repo, store } = &*self.workspace;
        Memory::new(install, repo, store)
    }

    pub(super) fn emit(&self, activity: Activity) {
        (self.report)(activity);
    }

    pub(super) fn log(&self, event: Event) -> Result<()> {
        let stored = self.journal.borrow_mut().append(&self.workspace.store, event)?;
        self.emit(Activity::Logged(stored));
        Ok(())
    }

    pub(super) fn log_all(&self, events: impl IntoIterator<Item = Event>) -> Result<()> {
        events.into_iter().try_for_each(|event| self.log(event))
    }

    pub(super) fn log_prompt(&self, text: &str, attachments: &[Event]) -> Result<()> {
        self.log(Event::Prompt { text: text.trim().to_owned() })?;
        self.log_all(attachments.iter().cloned())
    }

    /// Takes a snapshot of the worktree and stores it. Returns it with its id.
    pub(super) fn checkpoint(&self, cancel: &CancellationToken) -> Result<(i64, Snapshot)> {
        let Workspace { repo, store, .. } = &*self.workspace;
        checkpoints::save(repo, store, cancel)
    }

    pub(crate) fn launcher<'a>(
        &'a self,
        cancel: &'a CancellationToken,
        progress: &'a dyn Fn(String),
    ) -> Launcher<'a> {
        Launcher { hidden: &self.workspace.install.hidden, receipt: None, cancel, progress }
    }

    /// For work of the user's own that shows no progress.
    pub(crate) fn scope<'a>(&'a self, cancel: &'a CancellationToken) -> Scope<'a> {
        Scope::new(&self.workspace, self.launcher(cancel, &drop), &self.jobs)
    }
}
