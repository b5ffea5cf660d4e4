//! Checking a pull request out, and reviewing it.

use super::fork::RemoteRepo;
use super::queries;
use crate::base::error::{Error, ErrorKind, Result};
use crate::clients::git::history::RemoteBranch;
use crate::clients::git::history::current_branch;
use crate::tools::effect::Effect;
use crate::tools::git::branch::switch;
use crate::tools::git::pull::{fast_forward, fetch};
use crate::tools::scope::Scope;
use crate::types::command::ReviewVerdict;
use crate::types::event::{Card, Output};
use crate::types::permission::Risk;
use serde::{Deserialize, Serialize};
use serde_json::json;

pub(super) fn prepare_checkout(number: u64, scope: Scope<'_>) -> Result<Effect<'_>> {
    let git = scope.repo.require_git()?;
    let own = RemoteRepo::own(scope)?;
    let action = async move {
        let api = scope.install.github.api(scope.launcher).await?;
        let RemoteRepo { remote, name } = RemoteRepo::project(&api, scope).await?;
        let pull = api.pull(&name, number).await?;
        // The remote's address may have a name that the repo has lost.
        let name = pull.base.repo.map_or(name, |repo| repo.full_name);
        let gone = || Error::failed(format!("The branch of #{number} no longer exists."));
        let from_repo = pull.head.repo.ok_or_else(gone)?.full_name;
        if !git2::Branch::name_is_valid(&pull.head.name).unwrap_or(false) {
            return Err(gone());
        }
        let mut local = pull.head.name.clone();
        let mut source = RemoteBranch { remote: remote.clone(), branch: pull.head.name };
        fetch(&source, scope).await?;
        if own.remote != remote && own.clone().renamed(&api).await?.is(&from_repo) {
            source.remote = own.remote;
            fetch(&source, scope).await?;
        } else if !from_repo.eq_ignore_ascii_case(&name) {
            local = format!("pr-{number}");
            source.remote = format!("fork-{}", from_repo.split('/').next().unwrap_or_default());
            if !git.remotes()?.contains(&source.remote) {
                let url = scope.install.github.clone_url(&from_repo);
                scope.git().run(&["remote", "add", "--", &source.remote, &url]).await?;
            }
            fetch(&source, scope).await?;
        }
        let tip = source.tip(&git).ok_or_else(gone)?;
        switch(&local, Some(&source), scope).await?;
        let is_current = match fast_forward(tip, scope).await {
            Err(error) if error.kind != ErrorKind::Failed => return Err(error),
            moved => moved.is_ok(),
        };
        let base = RemoteBranch { remote, branch: pull.base.name };
        for (key, value) in [("thumbPullRequest", number.to_string()), ("thumbBase", base.tracking_ref())] {
            scope.git().run(&["config", &format!("branch.{local}.{key}"), &value]).await?;
        }
        let behind = if is_current { "" } else { " Your copy differs from it: say `pull`." };
        Ok(Output::new(format!("#{number}"), format!("On {local}, for #{number}: {}.{behind}", pull.title)))
    };
    Ok(Effect::new(Risk::Act, Card::titled(format!("Check out #{number}")), "", action).commanded_if(true))
}

/// A comment on a line of the new side; line 0 is the file as a whole.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct LineComment {
    pub(crate) path: String,
    pub(crate) line: usize,
    pub(crate) body: String,
}

impl LineComment {
    pub(crate) fn place(&self) -> String {
        if self.line == 0 { self.path.clone() } else { format!("{}:{}", self.path, self.line) }
    }
}

pub(super) async fn prepare_review(
    verdict: ReviewVerdict,
    text: String,
    comments: Vec<LineComment>,
    scope: Scope<'_>,
) -> Result<Effect<'_>> {
    let git = scope.repo.require_git()?;
    let (branch, tip) = current_branch(&git)?;
    if text.is_empty() && comments.is_empty() && verdict != ReviewVerdict::Approve {
        return Err(Error::failed("This review has no words.")
            .hint("Add some, as in `/review changes needs a test`, or comment on the diff."));
    }
    let api = scope.install.github.api_to_write(scope.launcher).await?;
    let pull = queries::current_pull(&api, scope).await?;
    let (name, pull) = pull.ok_or_else(|| {
        Error::failed(format!("{branch} has no open pull request.")).hint("Check one out with `/pr NUMBER`.")
    })?;
    if pull.head.sha != tip.to_string() {
        return Err(Error::failed("What you read is not what the pull request holds now.")
            .hint("Pull or push first, then read it again."));
    }
    let number = pull.number;
    let said = |comment: &LineComment| format!("{}: {}", comment.place(), comment.body);
    let join = |comments: &[LineComment]| {
        let mut lines = vec![text.clone()];
        lines.extend(comments.iter().map(said));
        lines.join("\n").trim().to_owned()
    };
    let verb = match verdict {
        ReviewVerdict::Approve => "approve",
        ReviewVerdict::RequestChanges => "request changes on",
        ReviewVerdict::Comment => "comment on",
    };
    let card = Card { body: join(&comments), ..Card::titled(format!("Post a review: {verb} #{number}")) };
    // A review's own comments must sit on a line, so those on a whole file go in its body.
    let (on_lines, on_files): (Vec<_>, Vec<_>) = comments.into_iter().partition(|comment| comment.line > 0);
    let mut body = join(&on_files);
    if body.is_empty() && verdict != ReviewVerdict::Approve {
        body = "See the comments.".to_owned();
    }
    let review = json!({"commit_id": tip.to_string(), "event": verdict, "body": body, "comments": on_lines});
    Ok(Effect::new(Risk::Act, card, &tip.to_string(), async move {
        let posted = api.create_review(&name, number, &review).await?;
        Ok(Output::new(format!("#{number}"), format!("Posted the review: {}", posted.html_url)))
    }))
}
