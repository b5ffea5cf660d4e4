//! A task's own branch and worktree, from making them to a merge, a pull request or a discard.
//! It lies among thumb's data like a scheduled run's, and so has its repo's grants and memory.

mod end;
mod prepare;

pub(crate) use end::{Losing, commit_task, discard, merge, pull_request_task, work_at_risk};

use crate::base::error::{Error, Result};
use crate::base::{files, secrets, text};
use crate::clients::git::Repo;
use crate::clients::git::object::ObjectId;
use crate::clients::git::program::Git;
use crate::state::store::{Store, Worktree};
use crate::state::workspace::Context;
use std::path::Path;

/// By its own id or branch, or by the id of a session in it.
pub(crate) fn find(store: &Store, name: &str) -> Result<Worktree> {
    let folder = store.session(name)?.map(|session| session.repo);
    let is_it = |own: &Worktree| own.id == name || own.branch == name || Some(&own.folder) == folder.as_ref();
    store.worktrees()?.into_iter().find(is_it).ok_or_else(|| {
        Error::usage(format!("No task `{name}` has a worktree."))
            .hint("`thumb worktree list` lists those that do.")
    })
}

/// The commit that a new worktree starts from.
pub(crate) fn start_of(repo: &Repo) -> Result<ObjectId> {
    repo.git()?.map(|git| git.head()).transpose()?.and_then(|head| head.commit).ok_or_else(|| {
        Error::usage("A worktree starts from a commit, and this folder has none.").hint("Commit first.")
    })
}

/// Makes one from the commit that `repo` has checked out, with the files and the set-up that the settings ask for.
/// `id` is that of the session to come, and `title` names the branch. If anything fails, nothing is left.
pub(crate) async fn create(id: &str, title: &str, repo: &Repo, context: Context<'_>) -> Result<Worktree> {
    let git = context.install.git(&repo.root, context.launcher);
    let mut worktree = add(id, title, start_of(repo)?, repo, git, context).await?;
    if let Err(error) = prepare::prepare(&worktree, context).await {
        abandon(&worktree, git, context).await?;
        return Err(error);
    }
    // Rounded up, since a file may have been copied within this millisecond.
    worktree.ready = jiff::Timestamp::now().as_millisecond() + 1;
    context.store.save_worktree(&worktree)?;
    Ok(worktree)
}

/// Only the branch and the checkout.
pub(super) async fn add(
    id: &str,
    title: &str,
    start: ObjectId,
    repo: &Repo,
    git: Git<'_>,
    context: Context<'_>,
) -> Result<Worktree> {
    let home = repo.moved_to(repo.home());
    let parent = context.install.dirs.worktrees().join(id);
    files::create_private_dir(&parent)?;
    let started_in = context.store.worktrees()?.into_iter().find(|other| other.folder == repo.key());
    let worktree = Worktree {
        id: id.to_owned(),
        repo: home.key(),
        // It has the repo's name, which is what the status row and the model are told.
        folder: files::resolve(&parent)?.join(home.name()).to_string_lossy().into_owned(),
        branch: branch_name(title, id),
        base: match started_in {
            Some(other) => other.base,
            None => repo.require_git()?.head()?.branch,
        },
        ready: jiff::Timestamp::now().as_millisecond(),
    };
    // First, so that a kill leaves nothing that is not listed.
    context.store.save_worktree(&worktree)?;
    let Worktree { branch, folder, .. } = &worktree;
    let added = git
        .run(&["worktree", "add", "--quiet", "--no-track", "-b", branch, folder, &start.to_string()])
        .await;
    if let Err(error) = added {
        abandon(&worktree, git, context).await?;
        return Err(error.into());
    }
    Ok(worktree)
}

/// Removes one that nobody has worked in.
pub(super) async fn abandon(worktree: &Worktree, git: Git<'_>, context: Context<'_>) -> Result<()> {
    let git = git.unstoppable();
    remove_folder(worktree, git).await?;
    // git may not have got as far as the branch.
    let _ = git.run(&["branch", "-D", &worktree.branch]).await;
    context.store.forget_worktree(worktree)
}

async fn remove_folder(worktree: &Worktree, git: Git<'_>) -> Result<()> {
    let folder = Path::new(&worktree.folder);
    // git refuses one that a kill left half made, and has nothing to say once the repo itself is gone.
    let remove = ["worktree", "remove", "--force", "--force", &worktree.folder];
    if git.run(&remove).await.is_err() && folder.exists() {
        std::fs::remove_dir_all(folder).map_err(|error| Error::io("delete", folder, &error))?;
        let _ = git.run(&remove).await;
    }
    if let Some(parent) = folder.parent() {
        let _ = std::fs::remove_dir(parent);
    }
    Ok(())
}

fn branch_name(title: &str, id: &str) -> String {
    let title = text::headline(&secrets::scan::mask(title), 32);
    let words = title.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let words: Vec<&str> = words.take(4).chain([id]).collect();
    format!("thumb/{}", words.join("-").to_lowercase())
}
