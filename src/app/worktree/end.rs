//! Ending a task's worktree, without losing work unasked.

use crate::agent::task::Task;
use crate::base::error::{Error, Result};
use crate::base::{files, text};
use crate::clients::git::object::ObjectId;
use crate::clients::git::status::FileState;
use crate::clients::git::{Reader, history, submodules, walk};
use crate::state::journal::{self, Journal};
use crate::state::store::Worktree;
use crate::state::workspace::Context;
use crate::tools::git::calls;
use crate::types::content::MAX_FILE_BYTES;
use crate::types::event::{Event, Status};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};

const NAMES_SHOWN: usize = 5;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Losing {
    Nothing,
    /// The user has been shown `work_at_risk`, and agreed.
    Anything,
}

/// What a session in the worktree must run before a merge or a pull request, if files are uncommitted.
pub(crate) fn commit_task(worktree: &Worktree, message: &str, context: Context<'_>) -> Result<Option<Task>> {
    let dirty = context.install.repo(worktree.folder.as_ref())?.require_git()?.dirty()?;
    let (copies, own): (Vec<_>, Vec<_>) =
        dirty.into_iter().map(|file| file.path).partition(|path| is_copy(path, worktree));
    let call =
        if copies.is_empty() { calls::commit(message, None) } else { calls::commit_paths(message, &own) };
    Ok((!own.is_empty()).then(|| Task::act("commit", call)))
}

/// Once a session in the worktree has run this, `discard` loses nothing.
pub(crate) fn pull_request_task(title: &str, is_draft: bool) -> Task {
    Task::PullRequest { title: title.to_owned(), is_draft }
}

/// A line for each kind of work that only this worktree or its branch holds.
pub(crate) fn work_at_risk(worktree: &Worktree, context: Context<'_>) -> Result<Vec<String>> {
    let folder = Path::new(&worktree.folder);
    let home = context.install.repo(worktree.repo.as_ref()).and_then(|repo| repo.require_git());
    let mut lines = Vec::new();
    let mut tips = Vec::from_iter(home.as_ref().ok().and_then(|home| home.branch_tip(&worktree.branch)));
    if folder.exists() {
        let own = context.install.repo("/".as_ref())?.moved_to(folder).require_git();
        match own.and_then(|own| Ok((own.head()?, files_at_risk(&own, worktree)?))) {
            Ok((head, files)) => {
                tips.extend(head.commit.filter(|commit| !tips.contains(commit)));
                lines.extend(files);
            }
            Err(_) => lines.push(format!("whatever is in {}, which git cannot read", worktree.folder)),
        }
    }
    let Ok(home) = home else { return Ok(lines) };
    let own_ref = format!("refs/heads/{}", worktree.branch);
    let mut elsewhere = history::tips(&home, "refs/remotes/")?;
    elsewhere.extend(home.head()?.commit);
    elsewhere.extend(
        home.references("refs/heads/")?.iter().filter(|(name, _)| *name != own_ref).map(|(_, tip)| *tip),
    );
    let mut subjects = Vec::new();
    for tip in tips {
        subjects.extend(
            history::commits(&home, tip, &elsewhere, history::MAX_COMMITS)?.iter().map(|it| it.subject()),
        );
        elsewhere.push(tip);
    }
    if !subjects.is_empty() {
        lines.push(format!(
            "commits that are neither merged nor pushed: {}",
            text::some_of(&subjects, NAMES_SHOWN)
        ));
    }
    Ok(lines)
}

fn files_at_risk(own: &Reader, worktree: &Worktree) -> Result<Vec<String>> {
    let mut uncommitted = Vec::new();
    let mut ignored = Vec::new();
    for file in own.status(true)?.into_iter().filter(|file| !is_copy(&file.path, worktree)) {
        if file.state != FileState::Ignored {
            uncommitted.push(file.path);
        } else if was_written_since_set_up(&file.path, worktree) {
            ignored.push(file.path);
        }
    }
    let kinds = [
        ("uncommitted changes", uncommitted),
        ("ignored files that were written there", ignored),
        ("unpushed commits in a submodule", submodules_with_own_commits(own)?),
    ];
    let found = kinds.into_iter().filter(|(_, paths)| !paths.is_empty());
    Ok(found.map(|(kind, paths)| format!("{kind}: {}", text::some_of(&paths, NAMES_SHOWN))).collect())
}

/// A worktree has its own copy of each submodule's objects, which goes with it.
fn submodules_with_own_commits(git: &Reader) -> Result<Vec<String>> {
    let mut found = Vec::new();
    for (folder, submodule) in submodules::checked_out(git) {
        let pushed = history::tips(&submodule, "refs/remotes/")?;
        let mut tips = history::tips(&submodule, "refs/heads/")?;
        tips.extend(submodule.head()?.commit);
        let is_unpushed = |tip: &ObjectId| !submodule.walk(*tip, &pushed, 1).is_ok_and(|own| own.is_empty());
        if tips.iter().any(is_unpushed) || !submodules_with_own_commits(&submodule)?.is_empty() {
            found.push(folder);
        }
    }
    Ok(found)
}

/// Whether it is a file that the worktree was given, as it was given.
fn is_copy(path: &str, worktree: &Worktree) -> bool {
    let modified = Path::new(&worktree.folder).join(path).symlink_metadata().and_then(|meta| meta.modified());
    let ready = UNIX_EPOCH + Duration::from_millis(worktree.ready.unsigned_abs());
    let read = |root: &str| files::read_optional(&Path::new(root).join(path), MAX_FILE_BYTES).ok()?;
    modified.is_ok_and(|modified| modified <= ready)
        && read(&worktree.folder).is_some_and(|own| Some(own) == read(&worktree.repo))
}

/// Builds, dependencies and tools' caches do not count.
fn was_written_since_set_up(path: &str, worktree: &Worktree) -> bool {
    let ready = UNIX_EPOCH + Duration::from_millis(worktree.ready.unsigned_abs());
    let is_cache = |folder: &Path| folder.join("CACHEDIR.TAG").exists();
    let start = Path::new(&worktree.folder).join(path);
    if walk::is_rebuildable(path) || is_cache(&start) {
        return false;
    }
    let mut files = ignore::WalkBuilder::new(start);
    files.standard_filters(false).filter_entry(move |entry| {
        !walk::is_dependency(&format!("{}/", entry.file_name().to_string_lossy())) && !is_cache(entry.path())
    });
    files.build().any(|entry| match entry.and_then(|entry| entry.metadata()) {
        Ok(meta) => {
            // What was moved in keeps its time of writing, but not its ctime.
            let is_changed = meta.ctime() * 1000 + meta.ctime_nsec() / 1_000_000 > worktree.ready;
            is_changed && (!meta.is_dir() || meta.modified().is_ok_and(|modified| modified <= ready))
        }
        Err(_) => true,
    })
}

/// The sessions in the worktree, so that none starts while it is merged or removed.
fn hold_sessions(worktree: &Worktree, context: Context<'_>) -> Result<Vec<Journal>> {
    let store = context.store;
    let hold = |id: &str| Journal::try_open(store, id, &worktree.folder)?.ok_or_else(|| journal::in_use(id));
    // The first is held from before its first event, during the set-up.
    let mut held = vec![hold(&worktree.id)?];
    for session in store.sessions(Some(&worktree.folder))?.iter().filter(|session| session.id != worktree.id)
    {
        held.push(hold(&session.id)?);
    }
    Ok(held)
}

/// Merges its commits into the branch that it started from, then removes it. Returns what to tell the user.
/// None of its sessions may be open.
pub(crate) async fn merge(worktree: &Worktree, context: Context<'_>) -> Result<String> {
    let Worktree { id, branch, .. } = worktree;
    let held = hold_sessions(worktree, context)?;
    let home = context.install.repo(worktree.repo.as_ref())?;
    let reader = home.require_git()?;
    let into = reader.head()?.label();
    if let Some(operation) = reader.unfinished() {
        return Err(Error::failed(format!("A {operation} is unfinished in {}.", worktree.repo))
            .hint("Finish it first."));
    } else if let Some(base) =
        worktree.base.as_ref().filter(|base| **base != into && reader.branch_tip(base).is_some())
    {
        return Err(Error::failed(format!(
            "The task started from {base}, and {} is on {into}.",
            worktree.repo
        ))
        .hint(format!("Switch to {base} there first, or run `git merge {branch}` yourself.")));
    } else if Path::new(&worktree.folder).exists() && commit_task(worktree, "", context)?.is_some() {
        return Err(Error::failed("The task has uncommitted changes.").hint("Commit them first."));
    }
    let git = context.install.git(&home.root, context.launcher);
    let merged = git
        .run(&[
            "merge",
            "--no-edit",
            "--commit",
            "--no-squash",
            "--no-autostash",
            "--no-overwrite-ignore",
            branch,
        ])
        .await;
    if let Err(failed) = merged {
        let reader = home.require_git()?;
        if reader.unfinished().is_none() {
            return Err(failed.into());
        }
        let conflicts: Vec<String> =
            reader.dirty()?.into_iter().filter(|file| file.is_conflicted()).map(|file| file.path).collect();
        git.unstoppable().run(&["merge", "--abort"]).await?;
        if conflicts.is_empty() {
            return Err(failed.into());
        }
        let session = context.store.last_session(&worktree.folder)?.map_or(id.clone(), |session| session.id);
        return Err(Error::failed(format!(
            "{branch} conflicts with {into} in {}.",
            text::some_of(&conflicts, NAMES_SHOWN)
        ))
        .hint(format!(
            "Nothing was changed. Tell the task (session {session}): merge {into} and settle the conflicts."
        )));
    }
    let done = format!("Merged {branch} into {into}.");
    let at_risk = work_at_risk(worktree, context)?;
    if !at_risk.is_empty() {
        let kept = at_risk.join("; ");
        return Ok(format!(
            "{done} Its worktree is kept for {kept}. Finish, or `thumb worktree discard {id}`, removes it."
        ));
    }
    remove(worktree, held, &done, context).await?;
    Ok(format!("{done} Its worktree is removed."))
}

/// Removes it and its branch. Returns what to tell the user. None of its sessions may be open.
pub(crate) async fn discard(worktree: &Worktree, losing: Losing, context: Context<'_>) -> Result<String> {
    let held = hold_sessions(worktree, context)?;
    let at_risk = work_at_risk(worktree, context)?;
    if losing == Losing::Nothing && !at_risk.is_empty() {
        return Err(Error::failed(format!("The worktree is kept for {}.", at_risk.join("; ")))
            .hint(format!("Finish, or `thumb worktree discard {}`, removes it all the same.", worktree.id)));
    }
    let tip = || context.install.repo(worktree.repo.as_ref()).ok()?.git().ok()??.branch_tip(&worktree.branch);
    let was = tip().map(|tip| format!(", which was at {}", tip.short())).unwrap_or_default();
    let done = format!("Removed the worktree and {}{was}.", worktree.branch);
    remove(worktree, held, &done, context).await?;
    Ok(done)
}

async fn remove(worktree: &Worktree, held: Vec<Journal>, why: &str, context: Context<'_>) -> Result<()> {
    let store = context.store;
    let git = context.install.git(worktree.repo.as_ref(), context.launcher).unstoppable();
    let has_events = |journal: &Journal| !journal.log().0.is_empty();
    let mut held: Vec<Journal> = held.into_iter().filter(has_events).collect();
    for journal in &mut held {
        // Approved later, a card would act on the user's own folder.
        journal.drop_card(store, why)?;
        store.end_occurrence(&journal.session, Status::Cancelled, why)?;
    }
    super::abandon(worktree, git, context).await?;
    for journal in &mut held {
        journal.append(
            store,
            Event::Notice { text: format!("{why} This session goes on in {}.", worktree.repo) },
        )?;
    }
    Ok(())
}
