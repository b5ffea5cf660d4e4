//! Everything that a run works with, opened once.

use crate::base::dirs::{Dirs, var};
use crate::base::error::{Error, Result};
use crate::base::{secrets, text};
use crate::clients::git::Repo;
use crate::clients::git::program::Git;
use crate::clients::github::{self, GitHub};
use crate::clients::provider::{Model, table};
use crate::state::store::Store;
use crate::system::config::Config;
use crate::system::process::{self, Launcher};
use crate::system::vault::Vault;
use crate::types::settings::ModelChoice;
use std::ffi::OsString;
use std::path::Path;

/// This user's install of thumb, apart from any repo.
#[derive(Debug, Clone)]
pub(crate) struct Installation {
    pub(crate) dirs: Dirs,
    pub(crate) config: Config,
    pub(crate) vault: Vault,
    pub(crate) github: GitHub,
    /// The variables that no child may see.
    pub(crate) hidden: Vec<OsString>,
}

impl Installation {
    /// Also learns every secret within reach, so that each is hidden before anything is recorded.
    pub(crate) fn load(dirs: Dirs, choice: &ModelChoice) -> Result<Self> {
        let config = Config::load(&dirs)?;
        let vault = Vault::new(&dirs);
        vault.names()?;
        let mut own = table::key_variables(&config, choice);
        own.extend(github::TOKEN_VARIABLES.map(str::to_owned));
        for value in own.iter().filter_map(|name| var(name)) {
            secrets::guard(&value);
        }
        let hidden = process::secret_variables(&own, &config.pass_env);
        Ok(Self { github: GitHub::from_env(&dirs)?, dirs, config, vault, hidden })
    }

    /// Whether a key can be stored under `name`.
    pub(crate) fn check_key_name(&self, name: &str) -> Result<()> {
        let names = [table::names(&self.config), vec![github::NAME]].concat();
        if names.contains(&name) {
            return Ok(());
        }
        Err(Error::usage("There is no provider of that name.").hint(text::choose_from(name, &names)))
    }

    /// Which key `name` needs, and where to get it.
    pub(crate) fn key_advice(&self, name: &str) -> String {
        if name == github::NAME {
            return "Make a fine-grained token at github.com/settings/personal-access-tokens, with write access \
                    to Contents and Pull requests, and read access to Issues, Actions and Commit statuses."
                .to_owned();
        }
        match table::row(name).and_then(|row| row.key_page) {
            Some(page) => format!("Get an API key at {page}. A chat subscription is not an API key."),
            None => format!("Give the API key for {name}."),
        }
    }

    pub(crate) fn model(&self, flags: &ModelChoice) -> Result<Model> {
        Model::new(flags, &self.config, &self.dirs, &self.vault)
    }

    pub(crate) fn repo(&self, folder: &Path) -> Result<Repo> {
        Ok(Repo::open(folder, &self.dirs, &self.config.exclude)?.hiding(&self.hidden))
    }

    pub(crate) fn git<'a>(&'a self, folder: &'a Path, launcher: Launcher<'a>) -> Git<'a> {
        Git { folder, launcher, dirs: &self.dirs, github: &self.github, index: None, reflog_action: None }
    }
}

pub(crate) struct Workspace {
    pub(crate) install: Installation,
    pub(crate) repo: Repo,
    pub(crate) store: Store,
}
