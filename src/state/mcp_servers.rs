//! Which MCP servers a repo has: the user's own, and those in its `.mcp.json` once it is trusted.

use super::setup::Setup;
use super::store::Store;
use super::workspace::{Installation, Workspace};
use crate::base::error::{Error, Result};
use crate::base::{files, text};
use crate::clients::git::Repo;
use crate::clients::mcp::{Server, Source};
use crate::system::config::mcp::{self, REPO_FILE as FILE, ServerConfig};
use std::collections::BTreeMap;

const MAX_BYTES: u64 = 1 << 20;

#[derive(Default)]
pub(crate) struct Servers {
    pub(crate) usable: Vec<Server>,
    /// What the repo defines and thumb does not use, by name, with the reason.
    pub(crate) unused: Vec<(String, Error)>,
}

/// What the repo's file defines, trusted or not.
pub(crate) fn defined_in(repo: &Repo) -> Result<BTreeMap<String, Result<ServerConfig>>> {
    let Some(bytes) = files::read_optional(&repo.root.join(FILE), MAX_BYTES)? else {
        return Ok(BTreeMap::new());
    };
    mcp::parse_mcp_json(&text::decode(&bytes).exact(FILE)?)
}

/// The one gate between a repo's servers and the user's. `None` if the repo is not trusted.
fn trusted_source(setup: &Setup<'_>) -> Option<Source> {
    let digest = setup.standing().ok()?.digest();
    setup.is_trusted().ok()?.then_some(Source::Repo(digest))
}

impl Servers {
    pub(crate) fn of(workspace: &Workspace) -> Self {
        Self::find(&workspace.install, &workspace.repo, &workspace.store)
    }

    /// Read afresh each time, since a pull or an edit can take a repo's trust away.
    pub(crate) fn find(install: &Installation, repo: &Repo, store: &Store) -> Self {
        let server = |name, config, source| Server { name, config, folder: repo.root.clone(), source };
        let own = install.config.mcp.clone();
        let mut servers = Self {
            usable: own.into_iter().map(|(name, config)| server(name, config, Source::User)).collect(),
            unused: Vec::new(),
        };
        let defined = defined_in(repo).unwrap_or_else(|error| [(FILE.to_owned(), Err(error))].into());
        let setup = if defined.is_empty() { None } else { Setup::read(install, repo, store).ok() };
        let trusted = setup.as_ref().and_then(trusted_source);
        for (name, config) in defined {
            let unused = |why: &str| Error::usage(format!("The MCP server {name} in {FILE} {why}."));
            let reason = match config {
                Ok(config) if install.config.mcp.get(&name) == Some(&config) => continue,
                Ok(_) if install.config.mcp.contains_key(&name) => {
                    unused("gives way to your own of that name")
                }
                Ok(_) if let Some(file) = setup.as_ref().and_then(|setup| setup.file_disabling(&name)) => {
                    unused(&format!("is switched off by `disabledMcpjsonServers` in {file}"))
                }
                Ok(config) if let Some(source) = &trusted => {
                    servers.usable.push(server(name, config, source.clone()));
                    continue;
                }
                Ok(_) => unused("is not trusted").hint("Run `thumb trust` to see it and accept it."),
                Err(error) => error,
            };
            servers.unused.push((name, reason));
        }
        servers
    }

    pub(crate) fn names(&self) -> Vec<&str> {
        self.usable.iter().map(|server| server.name.as_str()).collect()
    }

    pub(crate) fn named(&self, name: &str) -> Result<Server> {
        if let Some(server) = self.usable.iter().find(|server| server.name == name) {
            return Ok(server.clone());
        } else if let Some((_, reason)) = self.unused.iter().find(|(unused, _)| unused == name) {
            return Err(reason.clone());
        }
        let hint = match &self.names()[..] {
            [] => "Add one with `thumb mcp add`.".to_owned(),
            names => text::choose_from(name, names),
        };
        Err(Error::usage(format!("There is no MCP server `{}`.", text::headline(name, 80))).hint(hint))
    }
}
