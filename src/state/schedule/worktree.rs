//! A branch and a worktree for each occurrence, apart from the user's files.

use crate::base::dirs::Dirs;
use crate::base::error::{Error, Result};
use crate::base::files;
use crate::clients::git::locks;
use crate::state::workspace::Context;
use crate::types::content::Change;
use crate::types::event::Event;
use crate::types::schedule::Occurrence;
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

/// It has the repo's name, which is what the status row and the model are told.
pub(crate) fn folder(occurrence: &Occurrence, dirs: &Dirs) -> PathBuf {
    dirs.worktrees()
        .join(&occurrence.id)
        .join(Path::new(&occurrence.plan.repo).file_name().unwrap_or("repo".as_ref()))
}

/// Starts from the commit that the user has checked out.
pub(crate) async fn create(occurrence: &Occurrence, context: Context<'_>) -> Result<()> {
    let repo = context.install.repo(occurrence.plan.repo.as_ref())?;
    if repo.key() != occurrence.plan.repo || !repo.has_git() {
        return Err(Error::failed(format!("{} is no longer a git repo.", occurrence.plan.repo))
            .hint("Remove the schedule."));
    }
    let folder = folder(occurrence, &context.install.dirs);
    let due = occurrence.plan.timing()?.format(occurrence.due, "%Y%m%d-%H%M");
    let branch = format!("thumb/{due}-{}", &occurrence.id[..4]);
    files::create_private_dir(folder.parent().unwrap_or(&folder))?;
    // First, so that a kill leaves nothing that `clear` does not know of.
    context.store.set_branch(&occurrence.id, Some(&branch))?;
    let add = ["worktree", "add", "--quiet", "--no-track", "-b", &branch, &folder.to_string_lossy(), "HEAD"];
    context.install.git(&repo.root, context.launcher).run(&add).await?;
    Ok(())
}

/// Removes the worktree if git was killed while making it, when nobody had worked in it yet. git keeps it
/// locked until then, and refuses to remove a locked one. Also clears the lock files that a killed git left.
fn remove_if_unfinished(occurrence: &Occurrence, folder: &Path, context: Context<'_>) -> Result<()> {
    let repo = context.install.repo(occurrence.plan.repo.as_ref())?;
    // Making or removing a worktree has no receipt by which recovery would find these.
    locks::clear_abandoned(&repo, UNIX_EPOCH + Duration::from_secs(occurrence.time.unsigned_abs()));
    let git = repo.require_git()?;
    let own = files::resolve(folder)?.join(".git");
    for entry in git.common_dir.join("worktrees").read_dir().into_iter().flatten().flatten() {
        let read = |name| std::fs::read_to_string(entry.path().join(name)).unwrap_or_default();
        let is_own =
            files::resolve(&entry.path().join(read("gitdir").trim_end())).is_ok_and(|named| named == own);
        if is_own && read("locked").trim_end() == "initializing" {
            for made in [folder, &entry.path()].into_iter().filter(|made| made.exists()) {
                std::fs::remove_dir_all(made).map_err(|error| Error::io("delete", made, &error))?;
            }
        }
    }
    // If git got no further than the folder, that is empty.
    let _ = std::fs::remove_dir(folder);
    Ok(())
}

/// Whether removing it loses only what a command left among ignored files, which is mostly a build.
fn holds_nothing(occurrence: &Occurrence, folder: &Path, context: Context<'_>) -> Result<bool> {
    let own = context.install.repo(folder)?.require_git()?;
    let is_ignored =
        |change: &Change| own.is_ignored(&change.path).unwrap_or(true) && folder.join(&change.path).exists();
    let wrote_ignored = |(_, event): &(i64, Event)| match event {
        Event::Result(result) => result.output.changes.iter().any(is_ignored),
        _ => false,
    };
    Ok(own.head()?.branch == occurrence.branch
        && own.dirty()?.is_empty()
        && !context.store.events(&occurrence.id)?.iter().any(wrote_ignored))
}

/// Removes the worktrees of a schedule's finished runs, and returns those that it keeps for their
/// uncommitted work. A branch goes only if its commits are on another.
pub(crate) async fn clear(schedule: &str, context: Context<'_>) -> Result<Vec<String>> {
    let Context { store, install, .. } = context;
    let unknowns = store.unknown_receipts()?;
    let mut kept = Vec::new();
    for occurrence in store.occurrences(Some(schedule))?.iter().filter(|run| run.status.is_some()) {
        let Some(branch) = &occurrence.branch else { continue };
        let folder = folder(occurrence, &install.dirs);
        let git = install.git(occurrence.plan.repo.as_ref(), context.launcher);
        let is_in_use = store.is_locked(&occurrence.id)?
            || store.session(&occurrence.id)?.is_some_and(|session| session.waiting)
            || unknowns.iter().any(|unknown| unknown.session == occurrence.id);
        if !is_in_use {
            // If this fails, the folder is listed as kept.
            let _ = remove_if_unfinished(occurrence, &folder, context);
        }
        let remove = ["worktree", "remove", &folder.to_string_lossy()];
        // If the user has deleted the folder, this only has git forget it.
        let is_removed = !is_in_use
            && (!folder.exists() || holds_nothing(occurrence, &folder, context).unwrap_or(false))
            && git.run(&remove).await.is_ok();
        if folder.exists() && !is_removed {
            kept.push(install.dirs.abbreviate(&folder));
            continue;
        }
        // git refuses this for a branch with commits of its own.
        let _ = git.run(&["branch", "-d", branch]).await;
        if let Some(parent) = folder.parent() {
            let _ = std::fs::remove_dir(parent);
        }
        store.set_branch(&occurrence.id, None)?;
    }
    Ok(kept)
}
