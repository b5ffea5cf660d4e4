//! GitHub: which addresses are its, and the token for it.

mod api;
mod failure;
mod job_log;
mod log_excerpt;
pub(crate) mod replies;
mod transport;

pub(crate) use failure::{ApiError, Reason};
pub(crate) use transport::Api;

use crate::base::dirs::{Dirs, var};
use crate::base::error::{Error, Result};
use crate::base::{http, secrets};
use crate::system::process::{self, Deadline, End, Launcher};
use crate::system::vault::Vault;
use crate::types::need::{Need, Prompter};
use reqwest::Url;
use secrecy::SecretString;
use std::time::Duration;
use tokio_util::sync::CancellationToken;

/// The token's name in the vault.
pub(crate) const NAME: &str = "github";
pub(crate) const TOKEN_VARIABLES: [&str; 2] = ["GITHUB_TOKEN", "GH_TOKEN"];

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Link {
    Issue(u64),
    PullRequest(u64),
}

#[derive(Debug, Clone)]
pub(crate) struct GitHub {
    pub(crate) web: Url,
    api: Url,
    vault: Vault,
    pub(crate) prompter: Prompter,
}

impl GitHub {
    pub(crate) fn from_env(dirs: &Dirs) -> Result<Self> {
        let web = var("THUMB_GITHUB_URL");
        // A token for another server must never go to github.com, so its API defaults to its own.
        let own_api = web.as_ref().map(|web| format!("{}/api/v3", web.trim_end_matches('/')));
        let api = var("THUMB_GITHUB_API").or(own_api);
        Self::at(
            web.as_deref().unwrap_or("https://github.com"),
            api.as_deref().unwrap_or("https://api.github.com"),
            dirs,
        )
    }

    pub(crate) fn at(web: &str, api: &str, dirs: &Dirs) -> Result<Self> {
        let web = http::parse_url(web, "THUMB_GITHUB_URL")?;
        let api = http::parse_url(api, "THUMB_GITHUB_API")?;
        Ok(Self { web, api, vault: Vault::new(dirs), prompter: Prompter::default() })
    }

    /// Whether `url` is a web address on this server.
    pub(crate) fn serves(&self, url: &str) -> bool {
        Url::parse(url).is_ok_and(|url| url.origin() == self.web.origin())
    }

    pub(crate) fn clone_url(&self, name: &str) -> String {
        format!("{}/{name}.git", self.web.as_str().trim_end_matches('/'))
    }

    /// The form for a new fine-grained token, with the permissions that thumb uses filled in.
    pub(crate) fn token_form(&self) -> Url {
        let mut form = self.web.clone();
        form.set_path(&format!(
            "{}/settings/personal-access-tokens/new",
            self.web.path().trim_end_matches('/')
        ));
        form.set_query(Some(
            "name=thumb&contents=write&pull_requests=write&issues=read&actions=read&statuses=read",
        ));
        form
    }

    /// `owner/name`, if `url` is a web or SSH address on this server.
    pub(crate) fn repo_name(&self, url: &str) -> Option<String> {
        let as_ssh = || Url::parse(&format!("ssh://{}", url.replacen(':', "/", 1))).ok();
        let parsed = Url::parse(url).ok().filter(Url::has_host).or_else(as_ssh)?;
        let is_ours =
            self.serves(url) || (parsed.scheme() == "ssh" && parsed.host_str() == self.web.host_str());
        let path = parsed.path().strip_prefix(self.web.path()).unwrap_or(parsed.path());
        let mut parts = path.split('/').filter(|part| !part.is_empty());
        let owner = parts.next()?;
        let name = parts.next()?.trim_end_matches(".git");
        is_ours.then(|| format!("{owner}/{name}"))
    }

    /// The issue or pull request that `url` shows.
    pub(crate) fn link(&self, url: &str) -> Option<Link> {
        let url = Url::parse(url).ok().filter(|url| self.serves(url.as_str()))?;
        let mut parts =
            url.path().strip_prefix(self.web.path())?.split('/').filter(|part| !part.is_empty()).skip(2);
        match (parts.next()?, parts.next()?.parse().ok()?) {
            ("issues", number) => Some(Link::Issue(number)),
            ("pull", number) => Some(Link::PullRequest(number)),
            _ => None,
        }
    }

    /// `GITHUB_TOKEN`, else the stored token, else `GH_TOKEN`.
    pub(crate) fn own_token(&self) -> Result<Option<SecretString>> {
        let [preferred, last_resort] = TOKEN_VARIABLES;
        if let Some(token) = var(preferred) {
            return Ok(Some(secrets::guard(&token)));
        }
        Ok(self.vault.get(NAME)?.or_else(|| var(last_resort).as_deref().map(secrets::guard)))
    }

    /// Like `own_token`, without holding the thread up while the keystore answers.
    pub(crate) async fn token(&self, launcher: Launcher<'_>) -> Result<Option<SecretString>> {
        if var(TOKEN_VARIABLES[0]).is_none() {
            self.vault.unlock(NAME, launcher.cancel).await?;
        }
        self.own_token()
    }

    pub(crate) async fn gh_token(&self, launcher: Launcher<'_>) -> Option<SecretString> {
        let launcher = Launcher { progress: &drop, ..launcher };
        let mut command = launcher.command(&process::find("gh")?, "/".as_ref());
        command.args(["auth", "token", "--hostname", &http::authority(&self.web)]);
        let (finished, token) =
            launcher.run_split(command, Deadline::Total(Duration::from_secs(10)), 4096).await.ok()?;
        let token = token.text();
        (finished.end == End::Exited(0) && !token.trim().is_empty()).then(|| secrets::guard(token.trim()))
    }

    /// Public data needs no token, so having none is no error yet.
    pub(crate) async fn api<'a>(&'a self, launcher: Launcher<'a>) -> Result<Api<'a>> {
        let token = match self.token(launcher).await? {
            Some(token) => Some(token),
            None => self.gh_token(launcher).await,
        };
        self.api_with(token, launcher.cancel)
    }

    /// Like `api`, for a call that cannot do without a token.
    pub(crate) async fn api_to_write<'a>(&'a self, launcher: Launcher<'a>) -> Result<Api<'a>> {
        let mut api = self.api(launcher).await?;
        if api.token.is_none() {
            api.token = self.ask_for_token(launcher).await?;
        }
        Ok(api)
    }

    /// Only during a call, which has a receipt: work in the background must not stop the user.
    pub(crate) async fn ask_for_token(&self, launcher: Launcher<'_>) -> Result<Option<SecretString>> {
        if launcher.receipt.is_some() && self.prompter.ask(Need::GitHubToken, launcher.cancel).await {
            return self.token(launcher).await;
        }
        if launcher.cancel.is_cancelled() { Err(Error::cancelled()) } else { Ok(None) }
    }

    pub(crate) fn api_with<'a>(
        &'a self,
        token: Option<SecretString>,
        cancel: &'a CancellationToken,
    ) -> Result<Api<'a>> {
        Ok(Api { base: &self.api, client: http::client(&self.api)?, token, cancel })
    }
}
