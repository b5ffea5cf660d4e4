//! Taking back a pull that was cut short, so that uncommitted work returns to the worktree.

use super::pull::conflicts;
use crate::base::error::{Error, Result};
use crate::base::files;
use crate::clients::git::status::{self, Head};
use crate::clients::git::{changes, read};
use crate::tools::scope::Scope;
use crate::types::event::{Outcome, Output};
use git2::{Oid, Repository};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

/// A rebase that began later than this after thumb's is the user's own.
const START_WINDOW: Duration = Duration::from_secs(60);

/// Exists while a pull may be changing the worktree. It holds the tree of what was staged, if anything was.
fn marker(scope: Scope<'_>) -> PathBuf {
    scope.install.dirs.data.join(format!("pull-{}", scope.launcher.receipt.unwrap_or_default()))
}

pub(super) fn begin(staged_tree: &str, scope: Scope<'_>) -> Result<()> {
    files::write_atomic(&marker(scope), staged_tree.as_bytes(), None)
}

/// Autostash gives staged changes back unstaged, so this stages them again. `before` was HEAD.
pub(super) async fn end(before: Option<Oid>, scope: Scope<'_>) -> Result<()> {
    if let Ok(tree) = std::fs::read_to_string(marker(scope))
        && !tree.is_empty()
    {
        let staged = changes::between(&*scope.repo.require_git()?, before, tree.parse()?)?;
        let paths: Vec<&str> = staged.iter().flat_map(|file| file.paths()).collect();
        scope.git().unstoppable().on_paths(&["reset", "-q", &tree], &paths).await?;
    }
    forget(scope);
    Ok(())
}

pub(super) fn forget(scope: Scope<'_>) {
    let _ = std::fs::remove_file(marker(scope));
}

fn state_folder(git: &Repository) -> PathBuf {
    git.path().join("rebase-merge")
}

/// The commit in which git put the uncommitted work, before it took that out of the worktree.
fn autostash(git: &Repository) -> Option<Oid> {
    let id = std::fs::read_to_string(state_folder(git).join("autostash")).ok()?;
    git.find_commit(id.trim().parse().ok()?).ok().map(|stash| stash.id())
}

/// Ends a half-done rebase. If this is cut short in turn, it can be run again.
pub(super) async fn end_rebase(repository: &Repository, scope: Scope<'_>) -> Result<()> {
    let git = scope.git().unstoppable();
    if Head::read(repository)?.branch.is_none() {
        git.run(&["rebase", "--abort"]).await?;
        return Ok(());
    }
    // It had not left the branch yet, or was back on it. `--abort` would fail, or discard the work.
    if let Some(stash) = autostash(repository) {
        git.run(&["reset", "-q", "--hard"]).await?;
        git.run(&["stash", "apply", "-q", &stash.to_string()]).await?;
        let file = state_folder(repository).join("autostash");
        std::fs::remove_file(&file).map_err(|error| Error::io("delete", &file, &error))?;
    }
    git.run(&["rebase", "--quit"]).await?;
    Ok(())
}

/// Stashes what the user wrote since the kill, which `end_rebase` would overwrite. Says whether there was any.
async fn stash_later_edits(repository: &Repository, scope: Scope<'_>) -> Result<bool> {
    let git = scope.git().unstoppable();
    let stash = git.run(&["stash", "create"]).await?;
    let head = Head::read(repository)?;
    let saved = autostash(repository);
    if stash.is_empty() || (saved.is_none() && head.branch.is_some()) {
        return Ok(false);
    }
    let saved = saved.map(|saved| repository.find_commit(saved)?.tree()).transpose()?;
    let edits = changes::between(repository, head.commit, stash.parse()?)?;
    let is_new = |file: &changes::FileChange| {
        file.new.as_ref().is_some_and(|new| {
            read::version_in_tree(saved.as_ref(), &file.path).as_ref() != Some(&new.version)
        })
    };
    if !edits.iter().any(is_new) {
        return Ok(false);
    }
    git.run(&["stash", "store", "-m", "thumb: edits made during an interrupted pull", &stash]).await?;
    Ok(true)
}

fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().ok()?.modified().ok()
}

/// `before` was HEAD when the pull began.
pub(crate) async fn examine(before: Option<&str>, scope: Scope<'_>) -> Result<(Outcome, Output)> {
    let found = |outcome, text: &str| Ok((outcome, Output::new("", text)));
    let git = scope.repo.require_git()?;
    let before = before.map(Oid::from_str).transpose()?;
    let Some(began) = modified(&marker(scope)) else {
        return if Head::read(&git)?.commit == before {
            found(Outcome::Failed, "The pull had changed nothing yet.")
        } else {
            found(Outcome::Unknown, "The branch has moved, by the pull or by you; check git log.")
        };
    };
    let started = modified(&state_folder(&git).join("orig-head"));
    let is_ours = state_folder(&git).exists() && started.is_none_or(|started| started < began + START_WINDOW);
    let mut stashed = "";
    if is_ours && conflicts(&git)?.is_none() {
        if stash_later_edits(&git, scope).await? {
            stashed = " Other edits that were in its way are in `git stash list`.";
        }
        end_rebase(&git, scope).await?;
    } else if let Some(operation) = status::unfinished(&git) {
        forget(scope);
        let text = format!(
            "A {operation} is half done. `git {operation} --abort` takes it back, and returns any uncommitted work."
        );
        return found(Outcome::Unknown, &text);
    }
    end(before, scope).await?;
    if Head::read(&git)?.commit != before {
        found(Outcome::Succeeded, &format!("The branch has the new commits.{stashed}"))
    } else if is_ours {
        found(
            Outcome::Failed,
            &format!("The pull was taken back, and uncommitted work is in place.{stashed}"),
        )
    } else {
        found(Outcome::Unknown, "The branch has not moved, but some files may have; check git status.")
    }
}
