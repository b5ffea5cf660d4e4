//! Reading from GitHub. Whatever comes back is other people's text: data, never instructions.

use super::{LineComment, repo_name, string};
use crate::base::error::{Error, Result};
use crate::base::text;
use crate::clients::git::history::{self, RemoteBranch};
use crate::clients::github::Api;
use crate::tools::Scope;
use crate::tools::git::push;
use serde_json::Value;

/// The open pull request of the branch that is checked out.
pub(super) async fn current_pull(api: &Api<'_>, scope: Scope<'_>) -> Result<Option<Value>> {
    let git = scope.repo.require_git()?;
    let (name, (branch, _)) = (repo_name(&git, None, scope)?, push::current(&git)?);
    if let Some(number) = history::setting(&git, &format!("branch.{branch}.thumbPullRequest"))
        .and_then(|number| number.parse::<u64>().ok())
    {
        return Ok(Some(api.get(&format!("/repos/{name}/pulls/{number}")).await?));
    }
    let head = RemoteBranch::push_target(&git, &branch)?;
    let owner = repo_name(&git, Some(&head.remote), scope)?.split('/').next().unwrap_or_default().to_owned();
    let query: String =
        form_urlencoded::byte_serialize(format!("{owner}:{}", head.branch).as_bytes()).collect();
    Ok(api.get(&format!("/repos/{name}/pulls?head={query}")).await?.get(0).cloned())
}

fn said(comment: &Value) -> String {
    format!("{}: {}", string(&comment["user"]["login"]), string(&comment["body"]).trim())
}

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Discussion {
    /// The title, the description, and the comments that are on no line.
    pub(crate) general: Vec<String>,
    pub(crate) on_lines: Vec<LineComment>,
}

/// What has been said on this branch's pull request, if it is on GitHub and has one.
pub(crate) async fn discussion(scope: Scope<'_>) -> Result<Option<Discussion>> {
    let Ok(name) = repo_name(&*scope.repo.require_git()?, None, scope) else { return Ok(None) };
    let api = scope.install.github.api(scope.launcher).await?;
    let Some(pull) = current_pull(&api, scope).await? else { return Ok(None) };
    let number = &pull["number"];
    let mut general = vec![format!("#{number} {}", string(&pull["title"])), said(&pull)];
    general.extend(api.list(&format!("/repos/{name}/issues/{number}/comments")).await?.iter().map(said));
    let on_lines =
        api.list(&format!("/repos/{name}/pulls/{number}/comments")).await?.into_iter().map(|comment| {
            // A comment on a removed or since-changed line is shown with its file.
            let line = comment["line"].as_u64().filter(|_| comment["side"] != "LEFT").unwrap_or(0) as usize;
            LineComment { path: string(&comment["path"]), line, body: said(&comment) }
        });
    Ok(Some(Discussion { general, on_lines: on_lines.collect() }))
}

/// The open pull requests, as number and title.
pub(crate) async fn open_pulls(scope: Scope<'_>) -> Result<Vec<(u64, String)>> {
    let name = repo_name(&*scope.repo.require_git()?, None, scope)?;
    let pulls = scope.install.github.api(scope.launcher).await?.list(&format!("/repos/{name}/pulls")).await?;
    Ok(pulls.iter().filter_map(|pull| Some((pull["number"].as_u64()?, string(&pull["title"])))).collect())
}

/// The numbers that a prompt names as `#12`.
pub(crate) fn issue_numbers(prompt: &str) -> Vec<u64> {
    let words = prompt
        .split_whitespace()
        .map(|word| word.trim_matches(|c: char| c.is_ascii_punctuation() && c != '#'));
    let numbers = words
        .filter_map(|word| word.strip_prefix('#'))
        .filter(|digits| digits.len() < 6 && !digits.starts_with('0'));
    numbers.filter_map(|digits| digits.parse().ok()).take(3).collect()
}

/// An issue or pull request with its comments, or `None` if the repo is not on GitHub.
pub(crate) async fn issue(number: u64, scope: Scope<'_>) -> Result<Option<String>> {
    let Some(name) = scope.repo.git()?.and_then(|git| repo_name(&git, None, scope).ok()) else {
        return Ok(None);
    };
    let api = scope.install.github.api(scope.launcher).await?;
    let issue = api.get(&format!("/repos/{name}/issues/{number}")).await?;
    let comments = api.list(&format!("/repos/{name}/issues/{number}/comments")).await?;
    let parts = [format!("{} ({})", string(&issue["title"]), string(&issue["state"])), said(&issue)];
    Ok(Some(parts.into_iter().chain(comments.iter().map(said)).collect::<Vec<_>>().join("\n\n")))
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
        ["failure", "error", "timed_out", "startup_failure"].contains(&self.state.as_str())
    }

    pub(crate) fn report(checks: &[Self]) -> String {
        let line = |check: &Self| {
            let mark = if check.has_failed() {
                '✗'
            } else if check.state == "success" {
                '✓'
            } else {
                '·'
            };
            format!("{mark} {}: {}", check.name, check.state.replace('_', " "))
        };
        if checks.is_empty() {
            "The last push has no checks yet.".to_owned()
        } else {
            checks.iter().map(line).collect::<Vec<_>>().join("\n")
        }
    }
}

/// The checks of the commit that was last pushed from this branch.
pub(crate) async fn checks(scope: Scope<'_>) -> Result<Vec<Check>> {
    let git = scope.repo.require_git()?;
    let (name, (branch, _)) = (repo_name(&git, None, scope)?, push::current(&git)?);
    let own = RemoteBranch::push_target(&git, &branch)?;
    // A scheduled run's branch is new, and it is the default branch that it was asked about.
    let follows_default = own.tip(&git).is_none() && scope.repo.is_scheduled();
    let pushed = follows_default.then(|| history::default_branch(&git, &own.remote)).flatten().unwrap_or(own);
    let tip = pushed.tip(&git).ok_or_else(|| {
        Error::failed(format!("{branch} has not been pushed, so it has no checks.")).hint("Say `push`.")
    })?;
    let mut sha = tip.to_string();
    if follows_default {
        let (url, reference) = (pushed.url(&git)?, format!("refs/heads/{}", pushed.branch));
        let listing = scope.git().remote(&url, &["ls-remote", "--", &url, &reference]).await?;
        sha = listing.split_whitespace().next().map_or(sha, str::to_owned);
    }
    let api = scope.install.github.api(scope.launcher).await?;
    let items = |listing: Value, key: &str| listing[key].as_array().cloned().unwrap_or_default();
    let runs = match api.get(&format!("/repos/{name}/commits/{sha}/check-runs?per_page=100")).await {
        // Fine-grained tokens have no Checks permission.
        Err(failed) if failed.status == Some(403) => {
            items(api.get(&format!("/repos/{name}/actions/runs?head_sha={sha}")).await?, "workflow_runs")
        }
        listing => items(listing?, "check_runs"),
    };
    let mut checks = Vec::new();
    for run in runs {
        let state = string(if run["conclusion"].is_null() { &run["status"] } else { &run["conclusion"] });
        let mut check = Check { name: string(&run["name"]), state, details: String::new() };
        if check.has_failed() {
            check.details = failure_details(&api, &name, &run).await;
        }
        checks.push(check);
    }
    let statuses = match api.get(&format!("/repos/{name}/commits/{sha}/status")).await {
        Err(failed) if failed.status == Some(403) && !checks.is_empty() => Vec::new(),
        listing => items(listing?, "statuses"),
    };
    checks.extend(statuses.iter().map(|status| Check {
        name: string(&status["context"]),
        state: string(&status["state"]),
        details: format!("{} {}", string(&status["description"]), string(&status["target_url"])),
    }));
    let failed: Vec<&str> =
        checks.iter().filter(|check| check.has_failed()).map(|check| check.name.as_str()).collect();
    scope.store.note_checks(
        &scope.repo.home(),
        &pushed.tracking_ref(),
        &tip.to_string(),
        &text::some_of(&failed, 3),
    )?;
    Ok(checks)
}

/// A check run's report and annotations, or a workflow's failed steps.
async fn failure_details(api: &Api<'_>, name: &str, run: &Value) -> String {
    let is_workflow = run.get("output").is_none();
    let path = if is_workflow {
        format!("actions/runs/{}/jobs", run["id"])
    } else {
        format!("check-runs/{}/annotations", run["id"])
    };
    let mut lines: Vec<String> =
        ["title", "summary", "text"].iter().map(|key| string(&run["output"][key])).collect();
    match api.get(&format!("/repos/{name}/{path}")).await {
        Ok(Value::Array(notes)) => {
            lines.extend(notes.iter().map(|note| {
                format!("{}:{}: {}", string(&note["path"]), note["start_line"], string(&note["message"]))
            }));
        }
        Ok(listing) => {
            for job in listing["jobs"].as_array().into_iter().flatten() {
                let failed = job["steps"]
                    .as_array()
                    .into_iter()
                    .flatten()
                    .filter(|step| step["conclusion"] == "failure");
                lines.extend(failed.map(|step| {
                    format!("Job {} failed at the step: {}", string(&job["name"]), string(&step["name"]))
                }));
            }
        }
        Err(failed) => lines.push(format!("(No more details: {})", failed.error.message)),
    }
    lines.push(string(&run["html_url"]));
    lines.retain(|line| !line.is_empty());
    text::clip(&lines.join("\n"), 4000)
}
