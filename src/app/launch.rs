//! Opening a repo and a session for a front end.

use crate::agent::recovery;
use crate::base::dirs::Dirs;
use crate::base::error::{Error, Result};
use crate::base::runtime;
use crate::clients::git::Repo;
use crate::clients::provider::Model;
use crate::state::journal::{self, Journal, SessionChoice};
use crate::state::store::Store;
use crate::state::workspace::{Installation, Workspace};
use crate::system::process::Launcher;
use crate::tools::jobs::Jobs;
use crate::tools::registry::Registry;
use crate::tools::scope::Scope;
use crate::types::permission::Mode;
use crate::types::schedule::QUEUE;
use crate::types::settings::{Limits, ModelChoice};
use std::path::PathBuf;

/// The settings and the database. `warn` is told if a damaged database was moved aside.
pub(crate) fn load(flags: &ModelChoice, warn: impl FnOnce(&str)) -> Result<(Installation, Store)> {
    let install = Installation::load(Dirs::from_env()?, flags)?;
    let (store, notice) = Store::open(&install.dirs)?;
    if let Some(notice) = notice {
        warn(&notice);
    }
    Ok((install, store))
}

/// Waits for `work`, which belongs to no session.
pub(crate) fn with_scope<T>(
    workspace: &Workspace,
    work: impl AsyncFnOnce(Scope<'_>) -> Result<T>,
) -> Result<T> {
    let launcher = Launcher::new(&workspace.install.hidden);
    runtime::new()?.block_on(work(Scope::new(workspace, launcher, &Jobs::default())))
}

/// Closes whatever a kill left open in `journal`.
pub(crate) fn settle(workspace: &Workspace, journal: &mut Journal) -> Result<()> {
    let repo = journal.repo.clone();
    with_scope(workspace, async |scope| recovery::settle(journal, &repo, scope).await)
}

/// What the caller asked for. What is unset comes from the session, then the config.
#[derive(Clone, Default)]
pub(crate) struct LaunchOptions {
    pub(crate) folder: Option<PathBuf>,
    pub(crate) session: SessionChoice,
    pub(crate) flags: ModelChoice,
    pub(crate) mode: Option<Mode>,
    pub(crate) limits: Limits,
    pub(crate) tools: Registry,
}

pub(crate) struct Opened {
    pub(crate) workspace: Workspace,
    pub(crate) journal: Journal,
    pub(crate) model: Model,
    pub(crate) mode: Mode,
    /// Those that flags set.
    pub(crate) limits: Limits,
    pub(crate) tools: Registry,
}

impl LaunchOptions {
    pub(crate) fn open(self, install: Installation, store: Store) -> Result<Opened> {
        self.open_by(Journal::choose, install, store)
    }

    pub(crate) fn open_by(
        self,
        read: fn(&Store, &str, &SessionChoice) -> Result<Journal>,
        install: Installation,
        store: Store,
    ) -> Result<Opened> {
        let folder = match (&self.folder, &self.session) {
            (Some(folder), _) => folder.clone(),
            (None, SessionChoice::Named(id))
                if store.occurrence(id)?.is_some_and(|own| own.schedule != QUEUE && own.branch.is_none()) =>
            {
                return Err(Error::usage("That scheduled run's worktree has been cleared.").hint(format!(
                    "`thumb export {id}` has its record, and any commits are on its thumb/ branch."
                )));
            }
            (None, SessionChoice::Named(id)) => {
                store.session(id)?.ok_or_else(|| journal::no_session(id))?.repo.into()
            }
            (None, _) => ".".into(),
        };
        let repo = install.repo(&folder)?;
        let journal = read(&store, &repo.key(), &self.session)?;
        self.open_in(repo, install, store, journal)
    }

    /// Like `open_with`, but in the session's own mode unless another was asked for.
    pub(crate) fn resume(self, install: Installation, store: Store, journal: Journal) -> Result<Opened> {
        let mode = self.mode.or(Some(journal.log().mode()));
        Self { mode, ..self }.open_with(install, store, journal)
    }

    /// For a caller that already holds the session.
    pub(crate) fn open_with(self, install: Installation, store: Store, journal: Journal) -> Result<Opened> {
        let repo = install.repo(journal.repo.as_ref())?;
        if repo.key() != journal.repo {
            return Err(Error::usage(format!("{} is no longer a repo of its own.", journal.repo)));
        }
        self.open_in(repo, install, store, journal)
    }

    fn open_in(self, repo: Repo, install: Installation, store: Store, journal: Journal) -> Result<Opened> {
        let remembered = journal.log().flags().filter(|_| !self.flags.names_a_model());
        let flags = match remembered {
            Some(remembered) => {
                ModelChoice { effort: self.flags.effort.or(remembered.effort), ..remembered.clone() }
            }
            None => self.flags,
        };
        // The session may name a variable whose key must be hidden too.
        let install = if remembered.is_some() { Installation::load(install.dirs, &flags)? } else { install };
        let model = install.model(&flags)?;
        self.limits.or(install.config.limits).checked()?;
        let mode = self.mode.unwrap_or(install.config.mode);
        let workspace = Workspace { install, repo, store };
        Ok(Opened { workspace, journal, model, mode, limits: self.limits, tools: self.tools })
    }
}
