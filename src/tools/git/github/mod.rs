//! Work on GitHub itself: publishing, pull requests, reviews, checks and issues.

pub(crate) mod looks;
mod publish;
mod pull_request;

pub(crate) use pull_request::LineComment;
pub(super) use pull_request::prepare_open as prepare_pull_request;

use crate::base::error::{Error, Result};
use crate::clients::git::history;
use crate::system::config::Config;
use crate::tools::effect::Effect;
use crate::tools::scope::Scope;
use crate::tools::tool::{Offer, Preparing, Tool, ToolKind, UserCall, first_text, parse};
use crate::types::command::ReviewVerdict;
use crate::types::message::Call;
use git2::Repository;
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

pub(crate) struct GitHub;

impl Tool for GitHub {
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
        Box::pin(async move { prepare(parse(NAME, arguments)?, scope).await })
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

async fn prepare(action: GitHubAction, scope: Scope<'_>) -> Result<Effect<'_>> {
    match action {
        GitHubAction::Publish { target } => publish::prepare(&target, scope),
        GitHubAction::Checkout { number } => pull_request::prepare_checkout(number, scope),
        GitHubAction::Review { verdict, text, comments } => {
            pull_request::prepare_review(verdict, text, comments, scope).await
        }
    }
}

/// `owner/name` of a remote, by default the main one.
fn repo_name(git: &Repository, remote: Option<&str>, scope: Scope<'_>) -> Result<String> {
    let remote = remote.map_or_else(|| history::default_remote(git), |remote| Ok(remote.to_owned()))?;
    let url = history::setting(git, &format!("remote.{remote}.url")).unwrap_or_default();
    scope.install.github.repo_name(&url).ok_or_else(|| {
        Error::failed(format!("The remote {remote} is not on GitHub."))
            .hint("For GitHub Enterprise, set THUMB_GITHUB_URL.")
    })
}
