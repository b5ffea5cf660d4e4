//! Work on GitHub itself: publishing, pull requests, reviews, checks and issues.

mod failures;
mod fork;
mod open;
mod pull_request;
pub(crate) mod queries;

pub(super) use open::prepare as prepare_pull_request;
pub(crate) use pull_request::LineComment;

use crate::base::error::{Error, Result};
use crate::clients::git::Reader;
use crate::clients::git::clone::RepoSource;
use crate::clients::git::history;
use crate::system::config::Config;
use crate::tools::effect::Effect;
use crate::tools::scope::Scope;
use crate::tools::tool::{Offer, Preparing, Tool, ToolKind, UserCall, first_text, parse};
use crate::types::command::ReviewVerdict;
use crate::types::event::{Card, Output};
use crate::types::message::Call;
use crate::types::permission::Risk;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// What the user can ask of GitHub. The model has only `git pr`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "action", rename_all = "snake_case")]
pub(crate) enum GitHubAction {
    /// `target` is a URL to add as the remote, or a name to create, or empty for the folder's own.
    Publish {
        target: String,
    },
    Checkout {
        number: u64,
    },
    Review {
        verdict: ReviewVerdict,
        text: String,
        comments: Vec<LineComment>,
    },
}

pub(super) const NAME: &str = "github";

pub(crate) struct GitHubTool;

impl Tool for GitHubTool {
    fn name(&self) -> &str {
        NAME
    }

    fn offer(&self, _: &Config) -> Offer {
        Offer::User
    }

    fn title(&self, arguments: &Value) -> String {
        format!("github {}", first_text(arguments, &["action"]))
    }

    fn kind(&self, arguments: &Value) -> ToolKind {
        if arguments["action"] == "checkout" { ToolKind::Checkout } else { ToolKind::External }
    }

    fn prepare<'a>(&self, arguments: Value, scope: Scope<'a>) -> Preparing<'a> {
        Box::pin(async move {
            match parse(NAME, arguments)? {
                GitHubAction::Publish { target } => prepare_publish(&target, scope),
                GitHubAction::Checkout { number } => pull_request::prepare_checkout(number, scope),
                GitHubAction::Review { verdict, text, comments } => {
                    pull_request::prepare_review(verdict, text, comments, scope).await
                }
            }
        })
    }
}

impl GitHubAction {
    pub(crate) fn call(&self) -> UserCall {
        UserCall::new(NAME, json!(self))
    }

    pub(crate) fn of(call: &Call) -> Option<Self> {
        serde_json::from_str(&call.arguments).ok().filter(|_| call.name == NAME)
    }
}

/// `owner/name` of a remote, by default the main one.
fn repo_name(git: &Reader, remote: Option<&str>, scope: Scope<'_>) -> Result<String> {
    let remote = remote.map_or_else(|| history::default_remote(git), |remote| Ok(remote.to_owned()))?;
    let url = git.setting(&format!("remote.{remote}.url")).unwrap_or_default();
    scope.install.github.repo_name(&url).ok_or_else(|| {
        Error::failed(format!("The remote {remote} is not on GitHub."))
            .hint("For GitHub Enterprise, set THUMB_GITHUB_URL.")
    })
}

/// Gives a new project a remote.
fn prepare_publish<'a>(target: &str, scope: Scope<'a>) -> Result<Effect<'a>> {
    let install = scope.install;
    if let Ok(remote) = history::default_remote(&*scope.repo.require_git()?) {
        return Err(Error::failed(format!("This repo already has the remote {remote}.")).hint("Say `push`."));
    }
    if target.contains(['/', ':']) {
        let url = match RepoSource::parse(target, &install.dirs.home, &install.dirs, &install.github)? {
            RepoSource::Remote { url, .. } => url,
            RepoSource::Folder(folder) => folder.to_string_lossy().into_owned(),
        };
        let card = Card { body: url.clone(), ..Card::titled("Add the remote origin") };
        let action = async move { add_origin(&url, scope).await };
        return Ok(Effect::new(Risk::Act, card, "", action).commanded_if(true));
    }
    let words: Vec<&str> = target.split_whitespace().collect();
    let is_public = words.contains(&"public");
    let named = words.iter().find(|word| !["public", "private"].contains(word));
    let name = named.map_or_else(|| scope.repo.name(), |name| (*name).to_owned());
    let visibility = if is_public { "public" } else { "private" };
    let mut card = Card { body: name.clone(), ..Card::titled(format!("Create a {visibility} GitHub repo")) };
    card.notes.push("It becomes the remote origin. Nothing is pushed yet.".to_owned());
    Ok(Effect::new(Risk::Act, card, "", async move {
        let api = install.github.api_to_write(scope.launcher).await?;
        let created = api.create_repo(&name, !is_public).await.map_err(|failed| match failed.status {
            Some(403 | 422) => failed.error.hint("Pick another name (`/publish NAME`), or create the repo on GitHub and say `/publish owner/name`."),
            _ => failed.error,
        })?;
        add_origin(&install.github.clone_url(&created.full_name), scope).await
    }))
}

async fn add_origin(url: &str, scope: Scope<'_>) -> Result<Output> {
    scope.git().run(&["remote", "add", "--", "origin", url]).await?;
    Ok(Output::new("origin", format!("The remote origin is {url}. Say `push` to send your commits.")))
}
