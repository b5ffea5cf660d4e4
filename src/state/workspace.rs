//! Everything that a run works with, opened once.

use crate::base::dirs::{Dirs, var};
use crate::base::error::{Error, Result};
use crate::base::{secrets, text};
use crate::clients::git::Repo;
use crate::clients::git::program::Git;
use crate::clients::github::{self, GitHub};
use crate::clients::mcp;
use crate::clients::provider::{Model, table};
use crate::state::store::Store;
use crate::system::config::{Config, foreign};
use crate::system::process::{self, Launcher};
use crate::system::vault::Vault;
use crate::types::need::Prompter;
use crate::types::settings::ModelChoice;
use reqwest::Url;
use std::ffi::OsString;
use std::path::Path;

/// Holds the passphrase of handoffs.
pub(crate) const HANDOFF_VARIABLE: &str = "THUMB_HANDOFF_KEY";

/// This user's install of thumb, apart from any repo.
#[derive(Debug, Clone)]
pub(crate) struct Installation {
    pub(crate) dirs: Dirs,
    pub(crate) config: Config,
    pub(crate) vault: Vault,
    pub(crate) github: GitHub,
    pub(crate) mcp: mcp::Pool,
    /// The variables that no child may see.
    pub(crate) hidden: Vec<OsString>,
    pub(crate) prompter: Prompter,
}

impl Installation {
    /// Also learns every secret within reach, so that each is hidden before anything is recorded.
    pub(crate) fn load(dirs: Dirs, choice: &ModelChoice) -> Result<Self> {
        let config = Config::load(&dirs)?;
        let vault = Vault::new(&dirs);
        vault.names()?;
        let mut own = table::key_variables(&config, choice);
        own.extend(github::TOKEN_VARIABLES.map(str::to_owned));
        own.push(HANDOFF_VARIABLE.to_owned());
        for value in own.iter().filter_map(|name| var(name)) {
            secrets::guard(&value);
        }
        for (name, value) in config.providers.values().flat_map(|row| &row.headers) {
            if ["key", "token", "auth", "secret"].iter().any(|sign| name.to_lowercase().contains(sign)) {
                secrets::guard(value.trim().trim_start_matches("Bearer "));
            }
        }
        let hidden = process::secret_variables(&own, &config.pass_env);
        // `pass_env` is for commands. A server's definition names what it needs.
        let hidden_from_servers = process::secret_variables(&own, &[]);
        let host = mcp::Host {
            dirs: dirs.clone(),
            vault: vault.clone(),
            hidden: hidden_from_servers,
            own_keys: own,
        };
        Ok(Self {
            github: GitHub::from_env(&dirs)?,
            mcp: mcp::Pool::new(host, config.mcp.values()),
            dirs,
            config,
            vault,
            hidden,
            prompter: Prompter::default(),
        })
    }

    /// From now on, a user is there to ask for what is missing.
    pub(crate) fn attend(&mut self, prompter: Prompter) {
        self.github.prompter = prompter.clone();
        self.prompter = prompter;
    }

    /// Whether a key can be stored under `name`.
    pub(crate) fn check_key_name(&self, name: &str) -> Result<()> {
        let names = [table::names(&self.config), vec![github::NAME]].concat();
        if names.contains(&name) {
            return Ok(());
        }
        Err(Error::usage("There is no provider of that name.").hint(text::choose_from(name, &names)))
    }

    /// Which key `name` needs, and the page that makes one.
    pub(crate) fn key_advice(&self, name: &str) -> (String, Option<Url>) {
        if name == github::NAME {
            let advice =
                "Make a token on this page. Its permissions are filled in, so choose only its repos.";
            return (advice.to_owned(), Some(self.github.token_form()));
        }
        match table::row(name).and_then(|row| row.key_page) {
            Some(page) => (
                "Get an API key on this page. A chat subscription is not an API key.".to_owned(),
                Url::parse(&format!("https://{page}")).ok(),
            ),
            None => (format!("Give the API key for {name}."), None),
        }
    }

    /// The flags that pick `provider`: `flags` themselves if they do, so that their address and model stay.
    pub(crate) fn flags_for(&self, provider: &str, flags: &ModelChoice) -> ModelChoice {
        if self.config.model_choice(flags).provider() == provider {
            return flags.clone();
        }
        ModelChoice { provider: Some(provider.to_owned()), effort: flags.effort, ..ModelChoice::default() }
    }

    pub(crate) fn model(&self, flags: &ModelChoice) -> Result<Model> {
        Model::new(flags, &self.config, &self.dirs, &self.vault)
    }

    pub(crate) fn repo(&self, folder: &Path) -> Result<Repo> {
        let repo = Repo::open(folder, &self.dirs, &self.config.exclude)?.hiding(&self.hidden);
        let settings = foreign::read_all(&self.dirs, &repo.root, &repo.root);
        repo.deny_reading(
            settings.iter().flat_map(|file| &file.rules).filter_map(foreign::Rule::excluded).collect(),
        );
        Ok(repo)
    }

    pub(crate) fn git<'a>(&'a self, folder: &'a Path, launcher: Launcher<'a>) -> Git<'a> {
        Git {
            folder,
            launcher,
            dirs: &self.dirs,
            github: &self.github,
            index: None,
            reflog_action: None,
            runs_hooks: true,
        }
    }
}

pub(crate) struct Workspace {
    pub(crate) install: Installation,
    pub(crate) repo: Repo,
    pub(crate) store: Store,
}

/// For work that belongs to no one repo or session, such as schedules, worktrees and handoffs.
#[derive(Clone, Copy)]
pub(crate) struct Context<'a> {
    pub(crate) install: &'a Installation,
    pub(crate) store: &'a Store,
    pub(crate) launcher: Launcher<'a>,
}

impl<'a> Context<'a> {
    /// For work outside any run.
    pub(crate) fn new(workspace: &'a Workspace) -> Self {
        let Workspace { install, store, .. } = workspace;
        Self { install, store, launcher: Launcher::new(&install.hidden) }
    }
}
