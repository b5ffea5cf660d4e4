//! GitHub: which addresses are its, the token, and its REST API.

use crate::base::dirs::{Dirs, var};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::http::{self, Unreachable};
use crate::base::secrets;
use crate::system::process::{self, Deadline, End, Launcher};
use crate::system::vault::Vault;
use reqwest::{Method, Url};
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;
use std::time::Duration;

/// The token's name in the vault.
pub(crate) const NAME: &str = "github";
pub(crate) const TOKEN_VARIABLES: [&str; 2] = ["GITHUB_TOKEN", "GH_TOKEN"];
const DEADLINE: Duration = Duration::from_secs(30);
const MAX_BODY_BYTES: usize = 16 << 20;
const PAGE_SIZE: usize = 100;
const MAX_PAGES: usize = 5;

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
        let (web, api) =
            (http::parse_url(web, "THUMB_GITHUB_URL")?, http::parse_url(api, "THUMB_GITHUB_API")?);
        Ok(Self { web, api, vault: Vault::new(dirs) })
    }

    /// Whether `url` is a web address on this server.
    pub(crate) fn serves(&self, url: &str) -> bool {
        Url::parse(url).is_ok_and(|url| url.origin() == self.web.origin())
    }

    pub(crate) fn clone_url(&self, name: &str) -> String {
        format!("{}/{name}.git", self.web.as_str().trim_end_matches('/'))
    }

    /// `owner/name`, if `url` is a web or SSH address on this server.
    pub(crate) fn repo_name(&self, url: &str) -> Option<String> {
        let as_ssh = || Url::parse(&format!("ssh://{}", url.replacen(':', "/", 1))).ok();
        let parsed = Url::parse(url).ok().filter(Url::has_host).or_else(as_ssh)?;
        let is_ours =
            self.serves(url) || (parsed.scheme() == "ssh" && parsed.host_str() == self.web.host_str());
        let path = parsed.path().strip_prefix(self.web.path()).unwrap_or(parsed.path());
        let mut parts = path.split('/').filter(|part| !part.is_empty());
        let (owner, name) = (parts.next()?, parts.next()?.trim_end_matches(".git"));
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

    /// The token in the environment, else the stored one.
    pub(crate) fn own_token(&self) -> Result<Option<SecretString>> {
        let from_variable = |index: usize| var(TOKEN_VARIABLES[index]).as_deref().map(secrets::guard);
        from_variable(0)
            .map_or_else(|| Ok(self.vault.get(NAME)?.or_else(|| from_variable(1))), |token| Ok(Some(token)))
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
        Ok(Api { base: &self.api, client: http::client(&self.api)?, token, launcher })
    }
}

pub(crate) struct Api<'a> {
    base: &'a Url,
    client: reqwest::Client,
    token: Option<SecretString>,
    launcher: Launcher<'a>,
}

/// A refusal, with its status for the callers that have another way to try.
#[derive(Debug)]
pub(crate) struct ApiError {
    pub(crate) status: Option<u16>,
    pub(crate) error: Error,
}

impl From<ApiError> for Error {
    fn from(failed: ApiError) -> Self {
        failed.error
    }
}

impl Api<'_> {
    pub(crate) async fn get(&self, path: &str) -> Result<Value, ApiError> {
        self.send(Method::GET, path, None).await
    }

    /// The first 500 items of a listing.
    pub(crate) async fn list(&self, path: &str) -> Result<Vec<Value>, ApiError> {
        let mut items = Vec::new();
        let joint = if path.contains('?') { '&' } else { '?' };
        for page in 1..=MAX_PAGES {
            let Value::Array(more) =
                self.get(&format!("{path}{joint}per_page={PAGE_SIZE}&page={page}")).await?
            else {
                break;
            };
            let is_last = more.len() < PAGE_SIZE;
            items.extend(more);
            if is_last {
                break;
            }
        }
        Ok(items)
    }

    /// A request that was sent and got no answer has an unknown outcome.
    pub(crate) async fn post(&self, path: &str, body: &Value) -> Result<Value, ApiError> {
        self.send(Method::POST, path, Some(body)).await
    }

    async fn send(&self, method: Method, path: &str, body: Option<&Value>) -> Result<Value, ApiError> {
        let url = format!("{}{path}", self.base.as_str().trim_end_matches('/'));
        let mut request = self.client.request(method, url).timeout(DEADLINE);
        request = request
            .header("accept", "application/vnd.github+json")
            .header("x-github-api-version", "2022-11-28");
        if let Some(token) = &self.token {
            request = request.bearer_auth(token.expose_secret());
        }
        if let Some(body) = body {
            request = request.header("content-type", "application/json").body(body.to_string());
        }
        let unanswered = |error: Error, was_sent: bool| {
            let error = match was_sent && body.is_some() {
                true => error
                    .with_kind(ErrorKind::Unknown)
                    .hint("GitHub may have done it. Look there before trying again."),
                false => error,
            };
            ApiError { status: None, error }
        };
        let exchange = async {
            let response = request.send().await.map_err(|error| {
                let has_connected = !error.is_connect();
                let (why, explained) = http::diagnose(error, self.base);
                unanswered(explained, why == Unreachable::Other && has_connected)
            })?;
            let (status, headers) = (response.status().as_u16(), response.headers().clone());
            let answer = serde_json::from_slice(&http::read_body(response, MAX_BODY_BYTES, DEADLINE).await);
            match (status, answer) {
                (200..300, Ok(answer)) => Ok(answer),
                (200..300, Err(_)) => Err(unanswered(
                    Error::failed("GitHub's answer was not JSON.")
                        .hint("A Wi-Fi login page may be in the way."),
                    true,
                )),
                (_, answer) => Err(ApiError {
                    status: Some(status),
                    error: refusal(status, &headers, &answer.unwrap_or_default()),
                }),
            }
        };
        self.launcher
            .cancel
            .run_until_cancelled(exchange)
            .await
            .unwrap_or_else(|| Err(unanswered(Error::cancelled(), true)))
    }
}

fn refusal(status: u16, headers: &reqwest::header::HeaderMap, answer: &Value) -> Error {
    let header = |name: &str| headers.get(name).and_then(|value| value.to_str().ok());
    let details = answer["errors"]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(|error| error["message"].as_str().or(error.as_str()));
    let said = answer["message"].as_str().into_iter().chain(details).collect::<Vec<_>>().join(": ");
    let until_reset = || Some(header("x-ratelimit-reset")?.parse::<i64>().ok()? - crate::base::clock::now());
    let wait = header("retry-after").and_then(|seconds| seconds.parse().ok());
    let wait = wait.or_else(|| until_reset().filter(|_| header("x-ratelimit-remaining") == Some("0")));
    let hint = match (status, wait, header("x-accepted-github-permissions")) {
        (403 | 429, Some(seconds), _) => {
            format!("That is its rate limit. Try again in {} s.", seconds.max(1))
        }
        (403, _, Some(needed)) => format!("The token needs: {needed}."),
        (401 | 403, ..) => {
            "Store a token that may do this: say `/login github`, or run `thumb login github`.".to_owned()
        }
        (404, ..) => "Check the name. A private repo needs a token that covers it.".to_owned(),
        (301 | 307, ..) => "The repo has moved. Point the remote at its new address.".to_owned(),
        _ => "Nothing was changed.".to_owned(),
    };
    Error::failed(format!("GitHub answered {status}: {}", crate::base::text::headline(&said, 400))).hint(hint)
}
