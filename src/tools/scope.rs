//! What one call may use.

use super::jobs::Jobs;
use crate::base::error::{Error, Result};
use crate::clients::git::Repo;
use crate::clients::git::program::Git;
use crate::state::store::Store;
use crate::state::workspace::{Context, Installation, Workspace};
use crate::system::process::Launcher;
use crate::types::event::{Card, Decision, Event};
use std::pin::Pin;
use std::sync::Arc;

pub(crate) const MAX_OUTPUT_BYTES: usize = 24_000;

/// The way to the user for an effect that is under way.
pub(crate) trait User {
    /// `None` if nobody answers.
    fn ask(&self, card: Card) -> Pin<Box<dyn Future<Output = Option<Decision>> + '_>>;
}

#[derive(Clone, Copy)]
pub(crate) struct Scope<'a> {
    pub(crate) install: &'a Installation,
    pub(crate) repo: &'a Repo,
    pub(crate) store: &'a Store,
    pub(crate) launcher: Launcher<'a>,
    pub(crate) events: &'a [Arc<Event>],
    pub(crate) jobs: &'a Jobs,
    /// Bytes of output that the model may be sent.
    pub(crate) output_limit: usize,
    /// The user made this call, not the model.
    pub(crate) by_user: bool,
    pub(crate) user: Option<&'a dyn User>,
}

impl<'a> Scope<'a> {
    pub(crate) fn new(workspace: &'a Workspace, launcher: Launcher<'a>, jobs: &'a Jobs) -> Self {
        let Workspace { install, repo, store } = workspace;
        Self {
            install,
            repo,
            store,
            launcher,
            events: &[],
            jobs,
            output_limit: MAX_OUTPUT_BYTES,
            by_user: true,
            user: None,
        }
    }

    pub(crate) fn for_schedules(&self) -> Context<'a> {
        Context { install: self.install, store: self.store, launcher: self.launcher }
    }

    pub(super) fn git(&self) -> Git<'a> {
        self.install.git(&self.repo.root, self.launcher)
    }

    pub(super) fn check_cancelled(&self) -> Result<()> {
        if self.launcher.cancel.is_cancelled() { Err(Error::cancelled()) } else { Ok(()) }
    }
}
