//! Reading from GitHub. Whatever comes back is other people's text: data, never instructions.

use super::failures::{self, FailureReader};
use super::fork::{RemoteRepo, UPSTREAM};
use super::{LineComment, repo_name};
use crate::base::error::{Error, Result};
use crate::base::text;
use crate::clients::git::history::current_branch;
use crate::clients::git::history::{self, RemoteBranch};
use crate::clients::github::replies::{Comment, PullRequest};
use crate::clients::github::{Api, ApiError, Reason};
use crate::tools::scope::Scope;
use crate::types::event::Output;

/// The open pull request of the branch that is checked out, and the repo that holds it.
pub(super) async fn current_pull(api: &Api<'_>, scope: Scope<'_>) -> Result<Option<(String, PullRequest)>> {
    let git = scope.repo.require_git()?;
    let (branch, _) = current_branch(&git)?;
    let setting = |key: &str| git.setting(&format!("branch.{branch}.{key}"));
    if let Some(number) = setting("thumbPullRequest").and_then(|number| number.parse().ok()) {
        // A number means something only in the repo that it was checked out from.
        let is_upstreams =
            setting("thumbBase").is_some_and(|base| base.starts_with(&format!("refs/remotes/{UPSTREAM}/")));
        let name = repo_name(&git, is_upstreams.then_some(UPSTREAM), scope)?;
        let pull = api.pull(&name, number).await?;
        return Ok(Some((name, pull)));
    }
    let head = RemoteBranch::push_target(&git, &branch)?;
    let from = RemoteRepo::of(&head.remote, scope)?.renamed(api).await?;
    for repo in RemoteRepo::project_and_fork(api, scope).await? {
        let pulls = api.open_pulls_from(&repo.name, from.owner(), &head.branch).await?;
        if let Some(pull) = pulls.into_iter().find(|pull| pull.head.name == head.branch) {
            return Ok(Some((repo.name, pull)));
        }
    }
    Ok(None)
}

fn attributed(comment: &Comment) -> String {
    // GitHub's own name for a deleted account.
    let author = comment.user.as_ref().map_or("ghost", |user| &user.login);
    format!("{author}: {}", comment.body.as_deref().unwrap_or_default().trim())
}

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Discussion {
    /// The title, the description, and the comments that are on no line.
    pub(crate) general: Vec<String>,
    pub(crate) on_lines: Vec<LineComment>,
}

/// What has been said on this branch's pull request, if it is on GitHub and has one.
pub(crate) async fn discussion(scope: Scope<'_>) -> Result<Option<Discussion>> {
    if repo_name(&*scope.repo.require_git()?, None, scope).is_err() {
        return Ok(None);
    }
    let api = scope.install.github.api(scope.launcher).await?;
    let Some((name, pull)) = current_pull(&api, scope).await? else { return Ok(None) };
    let mut general = vec![format!("#{} {}", pull.number, pull.title), attributed(&pull.description)];
    general.extend(api.comments(&name, pull.number).await?.iter().map(attributed));
    let mut on_lines = Vec::new();
    for review in api.review_comments(&name, pull.number).await? {
        // A comment on a removed or since-changed line is shown with its file.
        let is_removed = review.side.as_deref() == Some("LEFT");
        let line = if is_removed { 0 } else { review.line.unwrap_or(0) };
        on_lines.push(LineComment { path: review.path, line, body: attributed(&review.comment) });
    }
    Ok(Some(Discussion { general, on_lines }))
}

/// The open pull requests, as number and title.
pub(crate) async fn open_pulls(scope: Scope<'_>) -> Result<Vec<(u64, String)>> {
    let api = scope.install.github.api(scope.launcher).await?;
    let pulls = api.open_pulls(&RemoteRepo::project(&api, scope).await?.name).await?;
    Ok(pulls.into_iter().map(|pull| (pull.number, pull.title)).collect())
}

/// The numbers that a prompt names as `#12`.
pub(crate) fn issue_numbers(prompt: &str) -> Vec<u64> {
    let is_trimmed = |c: char| c.is_ascii_punctuation() && c != '#';
    let number = |word: &str| {
        let digits = word.trim_matches(is_trimmed).strip_prefix('#')?;
        if digits.len() < 6 && !digits.starts_with('0') { digits.parse().ok() } else { None }
    };
    prompt.split_whitespace().filter_map(number).take(3).collect()
}

/// An issue or pull request with its comments, or `None` if the repo is not on GitHub.
pub(crate) async fn issue(number: u64, scope: Scope<'_>) -> Result<Option<String>> {
    if scope.repo.git()?.is_none_or(|git| repo_name(&git, None, scope).is_err()) {
        return Ok(None);
    }
    let api = scope.install.github.api(scope.launcher).await?;
    let name = RemoteRepo::project(&api, scope).await?.name;
    let issue = api.issue(&name, number).await?;
    let mut parts = vec![format!("{} ({})", issue.title, issue.state), attributed(&issue.description)];
    parts.extend(api.comments(&name, number).await?.iter().map(attributed));
    Ok(Some(parts.join("\n\n")))
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Check {
    pub(crate) name: String,
    /// GitHub's own word: its conclusion, or its status while it runs.
    pub(crate) state: String,
    pub(crate) details: String,
}

impl Check {
    pub(crate) fn has_failed(&self) -> bool {
        failures::is_failure(&self.state)
    }

    pub(crate) fn report(checks: &[Self]) -> String {
        if checks.is_empty() {
            return "The last push has no checks yet.".to_owned();
        }
        let line = |check: &Self| {
            let mark = match check.state.as_str() {
                "success" => '✓',
                _ if check.has_failed() => '✗',
                _ => '·',
            };
            format!("{mark} {}: {}", check.name, check.state.replace('_', " "))
        };
        checks.iter().map(line).collect::<Vec<_>>().join("\n")
    }
}

/// For the model: the report, then the details of each failure.
pub(crate) async fn checks_in_detail(scope: Scope<'_>) -> Result<Output> {
    let checks = checks_with_details(scope).await?;
    let mut text = Check::report(&checks);
    for check in checks.iter().filter(|check| check.has_failed()) {
        text += &format!("\n\n{}:\n{}", check.name, check.details);
    }
    let is_running = |check: &Check| ["queued", "in_progress", "pending", "waiting"].contains(&&*check.state);
    Ok(Output { is_waiting: checks.iter().any(is_running), ..Output::new("", text) })
}

/// The checks of the commit that was last pushed from this branch.
pub(crate) async fn checks(scope: Scope<'_>) -> Result<Vec<Check>> {
    read_checks(None, scope).await
}

/// Like `checks`, with why each failed. That takes more requests, and downloads logs.
pub(crate) async fn checks_with_details(scope: Scope<'_>) -> Result<Vec<Check>> {
    read_checks(Some(FailureReader::default()), scope).await
}

async fn read_checks(mut reader: Option<FailureReader>, scope: Scope<'_>) -> Result<Vec<Check>> {
    let git = scope.repo.require_git()?;
    let own = RemoteRepo::own(scope)?;
    let (branch, _) = current_branch(&git)?;
    let mut pushed = RemoteBranch::push_target(&git, &branch)?;
    // A scheduled run's branch is new, and it is the default branch that it was asked about.
    let follows_default = pushed.tip(&git).is_none() && scope.repo.is_scheduled();
    if follows_default {
        pushed = history::default_branch(&git, &pushed.remote).unwrap_or(pushed);
    }
    let tip = pushed.tip(&git).ok_or_else(|| {
        Error::failed(format!("{branch} has not been pushed, so it has no checks.")).hint("Say `push`.")
    })?;
    let mut sha = tip.to_string();
    if follows_default {
        sha = scope.git().remote_tip(&pushed.url(&git)?, &pushed.branch).await?.unwrap_or(sha);
    }
    let api = scope.install.github.api(scope.launcher).await?;
    let mut checks = Vec::new();
    // A pull request's checks run in the project, and those of a push in the fork.
    for repo in RemoteRepo::project_and_fork(&api, scope).await? {
        let suffix = if checks.is_empty() { "" } else { " (fork)" };
        let found = match checks_in(&repo.name, &sha, &api, &mut reader).await {
            // The project need not know the commit yet.
            Err(failed) if repo != own && matches!(failed.status, Some(404 | 422)) => continue,
            // Nor need the token cover the fork, once the project's checks are there.
            Err(failed)
                if !checks.is_empty()
                    && (failed.reason == Reason::Forbidden || failed.status == Some(404)) =>
            {
                continue;
            }
            found => found?,
        };
        checks.extend(found.into_iter().map(|check| Check { name: check.name + suffix, ..check }));
    }
    scope.check_cancelled()?;
    let failed: Vec<&str> =
        checks.iter().filter(|check| check.has_failed()).map(|check| check.name.as_str()).collect();
    let failed = text::some_of(&failed, 3);
    scope.store.note_checks(&scope.repo.home(), &pushed.tracking_ref(), &tip.to_string(), &failed)?;
    Ok(checks)
}

async fn checks_in(
    repo: &str,
    sha: &str,
    api: &Api<'_>,
    reader: &mut Option<FailureReader>,
) -> Result<Vec<Check>, ApiError> {
    let mut checks = Vec::new();
    for run in api.runs(repo, sha).await? {
        let mut check = Check {
            name: run.name.clone().unwrap_or_else(|| format!("run {}", run.id)),
            state: run.conclusion.as_deref().or(run.status.as_deref()).unwrap_or("unknown").to_owned(),
            details: String::new(),
        };
        if check.has_failed()
            && let Some(reader) = reader
        {
            check.details = reader.details(api, repo, run).await;
        }
        checks.push(check);
    }
    let statuses = match api.statuses(repo, sha).await {
        Err(failed) if failed.status == Some(403) && !checks.is_empty() => Vec::new(),
        listing => listing?,
    };
    for status in statuses {
        let details = [status.description, status.target_url].map(Option::unwrap_or_default).join(" ");
        checks.push(Check { name: status.context, state: status.state, details });
    }
    Ok(checks)
}
