//! Opening a pull request.

use super::fork::RemoteRepo;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::text;
use crate::clients::git::changes;
use crate::clients::git::history::current_branch;
use crate::clients::git::history::{self, RemoteBranch};
use crate::clients::github::replies::PullRequest;
use crate::clients::github::{Api, ApiError, Reason};
use crate::tools::effect::Effect;
use crate::tools::git::{branch, calls};
use crate::tools::scope::Scope;
use crate::types::event::{Card, Editable, Output};
use crate::types::permission::Risk;
use serde_json::json;
use std::time::Duration;

/// After a lost reply, GitHub may still be at work on the request. These are the pauses before each look.
const PAUSES: [Duration; 3] = [Duration::ZERO, Duration::from_secs(1), Duration::from_secs(3)];

pub(crate) async fn prepare<'a>(
    title: &str,
    body: &str,
    is_draft: bool,
    scope: Scope<'a>,
) -> Result<Effect<'a>> {
    let git = scope.repo.require_git()?;
    let (branch, tip) = current_branch(&git)?;
    let api = scope.install.github.api_to_write(scope.launcher).await?;
    let route = Route::find(RemoteBranch::push_target(&git, &branch)?, &api, scope).await?;
    let Route { head, base, into, .. } = &route;
    if base == head {
        let message = format!("{branch} is the default branch, so there is nothing to merge it into.");
        return Err(Error::failed(message).hint("Create a branch for the work and push that first."));
    }
    if head.tip(&git) != Some(tip) {
        let message = format!("{head} does not have all of this branch yet.");
        return Err(Error::failed(message).hint("Push first."));
    }
    let kind = if is_draft { "draft pull request" } else { "pull request" };
    let mut card = Card::titled(format!("Open a {kind} into {}", base.branch));
    let mut merge_base = None;
    let mut compared = base.clone();
    if route.is_across_repos() {
        card.title = format!("Open a {kind} into {} of {}", base.branch, into.name);
        card.notes.push(format!("From {}.", route.head_label()));
        // A fork's `upstream` is seldom fetched, and its own commits must not pass for the branch's.
        let base_label = format!("{}:{}", into.owner(), base.branch);
        match api.merge_base(&into.name, &base_label, &route.head_label()).await {
            Ok(commit) => merge_base = Some(commit.parse()?),
            Err(failed) => {
                scope.check_cancelled()?;
                if base.tip(&git).is_none() {
                    compared = history::default_branch(&git, &head.remote).unwrap_or(compared);
                }
                let why = failed.error.message;
                card.notes.push(format!("Compared with {compared} as last fetched. {why}"));
            }
        }
    }
    let start = merge_base.or_else(|| compared.tip(&git));
    let commits = history::commits(&git, tip, start.as_slice(), history::MAX_COMMITS)?;
    let oldest = commits.last().ok_or_else(|| {
        Error::failed(format!("{branch} has no commits that {base} lacks.")).hint("Commit and push first.")
    })?;
    let mut body =
        if title.is_empty() && body.is_empty() && commits.len() == 1 { oldest.body() } else { body }
            .to_owned();
    let title = if title.is_empty() { oldest.subject() } else { title.to_owned() };
    if body.is_empty() && commits.len() > 1 {
        let items = commits.iter().rev().take(50).map(|commit| format!("- {}", commit.subject()));
        body = items.collect::<Vec<_>>().join("\n");
    }
    card.body = format!("{title}\n\n{body}").trim().to_owned();
    card.editable = Some(Editable::PullRequest);
    let shared = merge_base.or_else(|| history::outgoing_base(&git, &commits, &compared));
    card.diff = changes::diffs(&changes::between(&git, shared, tip)?);
    crate::state::policy::secret_scan::mask(&mut card.diff);
    let exact = format!("{} {} {tip}", into.name, route.head_label());
    Ok(Effect::new(
        Risk::Act,
        card,
        &exact,
        async move { route.open(&title, &body, is_draft, &api, scope).await },
    ))
}

/// From which branch of which repo, into which.
struct Route {
    from: RemoteRepo,
    head: RemoteBranch,
    into: RemoteRepo,
    base: RemoteBranch,
}

impl Route {
    async fn find(head: RemoteBranch, api: &Api<'_>, scope: Scope<'_>) -> Result<Self> {
        let mut into = RemoteRepo::project(api, scope).await?;
        let mut from =
            if head.remote == into.remote { into.clone() } else { RemoteRepo::of(&head.remote, scope)? };
        let mut base = history::default_branch(&*scope.repo.require_git()?, &into.remote);
        if !from.is(&into.name) {
            from = from.renamed(api).await?;
            // Only a clone's first remote is sure to record its default branch.
            if let Some(repo) = into.look_up(api).await? {
                into.name = repo.full_name;
                base = repo
                    .default_branch
                    .map(|branch| RemoteBranch { remote: into.remote.clone(), branch })
                    .or(base);
            }
        }
        let base = base.ok_or_else(|| {
            let error = Error::failed(format!(
                "{} has no default branch to merge into, as far as thumb can see.",
                into.name
            ));
            error.hint(if from == into {
                "Push main first."
            } else {
                "Check its name, and that the token covers it."
            })
        })?;
        Ok(Self { from, head, into, base })
    }

    fn is_across_repos(&self) -> bool {
        !self.from.is(&self.into.name)
    }

    /// How a pull request names its head.
    fn head_label(&self) -> String {
        let branch = &self.head.branch;
        if self.is_across_repos() { format!("{}:{branch}", self.from.owner()) } else { branch.clone() }
    }

    async fn open(
        &self,
        title: &str,
        body: &str,
        is_draft: bool,
        api: &Api<'_>,
        scope: Scope<'_>,
    ) -> Result<Output> {
        let mut request =
            json!({"title": title, "body": body, "head": self.head_label(), "base": self.base.branch});
        if is_draft {
            request["draft"] = true.into();
        }
        // Within one organization, the owner does not tell the two repos apart.
        if self.is_across_repos() && self.from.owner().eq_ignore_ascii_case(self.into.owner()) {
            request["head_repo"] = self.from.name.as_str().into();
        }
        let (pull, verb) = match api.create_pull(&self.into.name, &request).await {
            Ok(pull) => (pull, "Opened"),
            Err(failed) if failed.reason == Reason::Duplicate => {
                (self.existing(api).await?.ok_or(failed.error)?, "Already open")
            }
            Err(failed) if failed.error.kind == ErrorKind::Unknown => {
                (self.look_again(failed.error, api, scope).await?, "Opened")
            }
            Err(failed) => return Err(self.explain(failed, scope)),
        };
        let state = match (pull.draft == Some(true), is_draft) {
            (true, _) => " as a draft",
            (false, true) => ", but not as a draft",
            (false, false) => "",
        };
        let mut output =
            Output::new(format!("#{}", pull.number), format!("{verb}{state}: {}", pull.html_url));
        let default = &self.base.branch;
        if let Some((target, commits)) =
            scope.repo.git().ok().flatten().and_then(|git| branch::left_behind(&git, default))
        {
            output.text += &format!(
                "\nYour own {default} is still {} ahead of {target}.",
                text::count(commits.len(), "commit")
            );
            output.offer = Some(Box::new(calls::reset_branch(default).to_call()));
        }
        Ok(output)
    }

    async fn existing(&self, api: &Api<'_>) -> Result<Option<PullRequest>> {
        let from = self.from.clone().renamed(api).await?;
        let pulls = api.open_pulls_from(&self.into.name, from.owner(), &self.head.branch).await?;
        Ok(pulls
            .into_iter()
            .find(|pull| pull.head.name == self.head.branch && pull.base.name == self.base.branch))
    }

    /// Finds out whether a request that got no clear answer opened it. `unclear` stands if that fails.
    async fn look_again(&self, unclear: Error, api: &Api<'_>, scope: Scope<'_>) -> Result<PullRequest> {
        let mut is_absent = false;
        for pause in PAUSES {
            if scope.launcher.cancel.run_until_cancelled(tokio::time::sleep(pause)).await.is_none() {
                return Err(unclear);
            }
            match self.existing(api).await {
                Ok(Some(pull)) => return Ok(pull),
                looked => is_absent = looked.is_ok(),
            }
        }
        if !is_absent {
            return Err(unclear);
        }
        let hint =
            "GitHub lists no such pull request so far. Trying again is safe: it never opens a second one.";
        Err(unclear.with_kind(ErrorKind::Failed).hint(hint))
    }

    fn explain(&self, failed: ApiError, scope: Scope<'_>) -> Error {
        let name = &self.into.name;
        match failed.reason {
            Reason::NoDrafts => {
                Error::failed(format!("{name} does not allow draft pull requests, so none was opened."))
                    .hint("Say `/pr` without `--draft` to open one that is ready for review.")
            }
            Reason::Forbidden if self.is_across_repos() => {
                let web = scope.install.github.web.as_str().trim_end_matches('/');
                failed.error.hint(format!(
                    "A fine-grained token cannot write to another owner's repo. Give `thumb login github` a classic \
                     one with the repo scope, or open it at {web}/{name}/compare/{}...{}",
                    self.base.branch,
                    self.head_label()
                ))
            }
            Reason::Forbidden | Reason::Duplicate | Reason::Other => failed.error,
        }
    }
}
