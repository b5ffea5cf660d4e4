//! Which repo holds the pull requests and issues: a fork's are in the repo of its `upstream` remote.

use super::repo_name;
use crate::base::error::Result;
use crate::clients::git::history;
use crate::clients::github::Api;
use crate::clients::github::replies::GitHubRepo;
use crate::tools::scope::Scope;

pub(super) const UPSTREAM: &str = "upstream";

/// A remote, and its repo on GitHub.
#[derive(Clone, PartialEq)]
pub(super) struct RemoteRepo {
    pub(super) remote: String,
    /// `owner/name`.
    pub(super) name: String,
}

impl RemoteRepo {
    pub(super) fn of(remote: &str, scope: Scope<'_>) -> Result<Self> {
        let name = repo_name(&*scope.repo.require_git()?, Some(remote), scope)?;
        Ok(Self { remote: remote.to_owned(), name })
    }

    /// That of the main remote.
    pub(super) fn own(scope: Scope<'_>) -> Result<Self> {
        Self::of(&history::default_remote(&*scope.repo.require_git()?)?, scope)
    }

    /// Where pull requests go.
    pub(super) async fn project(api: &Api<'_>, scope: Scope<'_>) -> Result<Self> {
        let own = Self::own(scope)?;
        let Some(upstream) = Self::of(UPSTREAM, scope).ok().filter(|upstream| !upstream.is(&own.name)) else {
            return Ok(own);
        };
        // A private copy, or a repo made from a template, can have such a remote without being a fork.
        let is_no_fork = own.look_up(api).await?.is_some_and(|repo| repo.fork == Some(false));
        Ok(if is_no_fork { own } else { upstream })
    }

    /// Where a branch's pull request and checks can be: the project, and then the fork if this is one.
    pub(super) async fn project_and_fork(api: &Api<'_>, scope: Scope<'_>) -> Result<Vec<Self>> {
        let mut repos = vec![Self::project(api, scope).await?, Self::own(scope)?];
        repos.dedup();
        Ok(repos)
    }

    /// Under its present name. Only an address is redirected after a move, not the owner in `owner:branch`.
    pub(super) async fn renamed(self, api: &Api<'_>) -> Result<Self> {
        let name = self.look_up(api).await?.map_or(self.name, |repo| repo.full_name);
        Ok(Self { name, ..self })
    }

    /// `None` if the token does not cover it, which need not stop work in another repo.
    pub(super) async fn look_up(&self, api: &Api<'_>) -> Result<Option<GitHubRepo>> {
        match api.repo(&self.name).await {
            Err(failed) if failed.status == Some(404) => Ok(None),
            found => Ok(Some(found?)),
        }
    }

    pub(super) fn is(&self, name: &str) -> bool {
        self.name.eq_ignore_ascii_case(name)
    }

    pub(super) fn owner(&self) -> &str {
        self.name.split('/').next().unwrap_or_default()
    }
}
