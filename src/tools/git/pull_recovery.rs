//! Taking back a pull that was cut short, so that uncommitted work returns to the worktree.
//!
//! The user may have used git since. So nothing is touched unless every move of HEAD was the pull's own.

use super::checkout;
use super::later_edits::{self, LaterEdits};
use crate::base::error::{Error, Result};
use crate::base::files;
use crate::clients::git::Reader;
use crate::clients::git::history;
use crate::clients::git::history::RemoteBranch;
use crate::clients::git::object::ObjectId;
use crate::tools::scope::Scope;
use crate::types::event::{Outcome, Output};
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

/// Kept in a file for as long as a pull may be rebasing.
#[derive(Serialize, Deserialize)]
pub(super) struct PullStart {
    branch: Option<String>,
    reflog_length: usize,
    /// The index, if anything was staged. Autostash gives that back unstaged.
    staged_tree: Option<String>,
}

/// Names the pull's file, and its entries in the reflog.
pub(super) fn name(scope: Scope<'_>) -> String {
    format!("pull-{}", scope.launcher.receipt.unwrap_or_default())
}

fn path(scope: Scope<'_>) -> PathBuf {
    scope.install.dirs.data.join(name(scope))
}

pub(super) fn forget(scope: Scope<'_>) {
    let _ = std::fs::remove_file(path(scope));
    checkout::forget(scope);
}

impl PullStart {
    pub(super) fn record(git: &Reader, staged_tree: Option<String>, scope: Scope<'_>) -> Result<Self> {
        let reflog_length = git.reflog("HEAD")?.len();
        let start = Self { branch: git.head()?.branch, reflog_length, staged_tree };
        files::write_atomic(&path(scope), serde_json::json!(start).to_string().as_bytes(), None)?;
        Ok(start)
    }

    /// Whether HEAD is where the pull left it. With no reflog, that is known only if it has not moved.
    fn is_undisturbed(&self, git: &Reader, before: Option<ObjectId>, scope: Scope<'_>) -> Result<bool> {
        let head = git.head()?;
        let reflog = git.reflog("HEAD")?;
        let Some(moves) = reflog.len().checked_sub(self.reflog_length) else { return Ok(false) };
        if moves == 0 {
            return Ok(head.branch == self.branch && head.commit == before);
        }
        let own = name(scope);
        Ok(reflog.iter().take(moves).all(|entry| entry.message.starts_with(&own)))
    }

    /// Stages again what was staged, but for the paths in `except`. `before` was HEAD.
    pub(super) async fn restage(
        &self,
        before: Option<ObjectId>,
        except: &[String],
        scope: Scope<'_>,
    ) -> Result<()> {
        let Some(tree) = &self.staged_tree else { return Ok(()) };
        let mut paths = history::changed_paths(&*scope.repo.require_git()?, before, tree.parse()?)?;
        paths.retain(|path| !except.contains(path));
        Ok(scope.git().unstoppable().on_paths(&["reset", "-q", tree], &paths).await?)
    }
}

fn state_folder(git: &Reader) -> PathBuf {
    git.own_dir.join("rebase-merge")
}

/// The commit in which git put the uncommitted work, before it took that out of the worktree.
fn autostash(git: &Reader) -> Option<ObjectId> {
    let id = std::fs::read_to_string(state_folder(git).join("autostash")).ok()?;
    git.commit(id.trim().parse().ok()?).ok().map(|stash| stash.id)
}

/// Ends a half-done rebase, with what the user wrote meanwhile set aside. If cut short, it can be run again.
async fn end_rebase(repository: &Reader, scope: Scope<'_>) -> Result<Option<LaterEdits>> {
    let action = name(scope);
    let mut git = scope.git().unstoppable();
    git.reflog_action = Some(&action);
    let stash = autostash(repository);
    let mut known = checkout::ends(scope);
    known
        .extend(stash.map(|stash| later_edits::parts_of(repository, stash)).transpose()?.unwrap_or_default());
    if repository.head()?.branch.is_none() {
        let later = LaterEdits::save(&known, scope).await?;
        git.run(&["rebase", "--abort"]).await?;
        return Ok(later);
    }
    // It had not left the branch yet, or was back on it. `--abort` would fail, or discard the work.
    let mut later = None;
    if let Some(stash) = stash {
        later = LaterEdits::save(&known, scope).await?;
        git.run(&["reset", "-q", "--hard", "--no-recurse-submodules"]).await?;
        git.run(&["stash", "apply", "-q", &stash.to_string()]).await?;
        let file = state_folder(repository).join("autostash");
        std::fs::remove_file(&file).map_err(|error| Error::io("delete", &file, &error))?;
    }
    git.run(&["rebase", "--quit"]).await?;
    Ok(later)
}

/// Puts the repo back in order if it can, and says how the pull ended. `before` was HEAD when it began.
pub(crate) async fn settle(before: Option<ObjectId>, scope: Scope<'_>) -> Result<(Outcome, Output)> {
    let found = |outcome, text: &str| Ok((outcome, Output::new("", text)));
    let git = scope.repo.require_git()?;
    let start =
        std::fs::read(path(scope)).ok().and_then(|json| serde_json::from_slice::<PullStart>(&json).ok());
    let dirty = git.dirty()?;
    let has_conflicts = dirty.iter().any(|file| file.is_conflicted());
    let operation = git.unfinished();
    if has_conflicts {
        // The rebase is the user's from here on, or a later look would abort what they have resolved.
        forget(scope);
    }
    let start = match start {
        Some(start) if !has_conflicts && start.is_undisturbed(&git, before, scope)? => start,
        None if operation.is_none() => {
            if git.head()?.commit != before && has_upstreams_commits(&git)? {
                forget(scope);
                return found(Outcome::Succeeded, "The branch has the new commits.");
            }
            let left = checkout::settle(scope).await?;
            return found(Outcome::Failed, &format!("The pull has not moved the branch.{left}"));
        }
        _ => return found(Outcome::Unknown, &advice(&git, operation)),
    };
    let mut staged_since = Vec::new();
    let mut later = None;
    if state_folder(&git).exists() {
        later = end_rebase(&git, scope).await?;
    } else {
        staged_since.extend(dirty.into_iter().filter(|file| file.is_staged).map(|file| file.path));
    }
    checkout::return_saved(scope).await?;
    let mut note = checkout::settle(scope).await?;
    if let Some(later) = later {
        note += &later.bring_back(scope).await?;
    }
    start.restage(before, &staged_since, scope).await?;
    forget(scope);
    if git.head()?.commit == before {
        found(Outcome::Failed, &format!("The pull was taken back, and uncommitted work is in place.{note}"))
    } else {
        found(Outcome::Succeeded, &format!("The branch has the new commits.{note}"))
    }
}

fn has_upstreams_commits(git: &Reader) -> Result<bool> {
    let (branch, tip) = history::current_branch(git)?;
    Ok(RemoteBranch::pull_source(git, &branch)?.tip(git).is_some_and(|theirs| git.reaches(tip, theirs)))
}

fn advice(git: &Reader, operation: Option<&str>) -> String {
    let Some(operation) = operation else {
        return "The branch or its files may have changed; check git status.".to_owned();
    };
    let mut text = format!("A {operation} is half done. `git {operation} --abort` takes it back.");
    if let Some(stash) = autostash(git) {
        text +=
            &format!(" If uncommitted work is then missing, `git stash apply {}` returns it.", stash.short());
    }
    text
}
