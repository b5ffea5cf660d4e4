//! Removing the lock files of a git that was ended during one of thumb's effects.
//!
//! git removes its own on SIGTERM, but not one that it is just making, and Android sends SIGKILL. A lock that
//! is left fails every later commit.

use super::Repo;
use crate::system::process;
use git2::Repository;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

/// File times come from a coarser clock than ours.
const TICK: Duration = Duration::from_millis(20);
/// For a killed git to be gone, and for any other program to let go of a lock.
const PATIENCE: Duration = Duration::from_millis(200);

/// Removes the locks made after `began`, unless they may be in use. Says so if it removed any.
pub(crate) fn clear_abandoned(repo: &Repo, began: SystemTime) -> Option<String> {
    let git = repo.git().ok()??;
    let made = |lock: &Path| lock.metadata().and_then(|meta| meta.modified()).ok();
    let mut found: Vec<(PathBuf, SystemTime)> = locks_of(&git)
        .into_iter()
        .filter_map(|lock| made(&lock).filter(|made| *made + TICK >= began).map(|made| (lock, made)))
        .collect();
    if found.is_empty() {
        return None;
    }
    std::thread::sleep(PATIENCE);
    if process::is_git_running_in(&folders_of(&git)) {
        return None;
    }
    // git closes a lock that it holds, but libgit2, JGit and flock keep theirs open.
    found.retain(|(lock, time)| {
        !process::is_held_open(lock) && made(lock) == Some(*time) && std::fs::remove_file(lock).is_ok()
    });
    let mut names: Vec<_> = found.iter().filter_map(|(lock, _)| lock.file_name()?.to_str()).collect();
    names.sort_unstable();
    (!names.is_empty()).then(|| format!("Removed {}, which a killed git had left.", names.join(", ")))
}

/// Where a git that works on this repo may be. All of its worktrees share their refs.
fn folders_of(git: &Repository) -> Vec<PathBuf> {
    let main = Repository::open(git.commondir()).ok().and_then(|main| main.workdir().map(Path::to_owned));
    let linked = git.commondir().join("worktrees").read_dir().into_iter().flatten().flatten();
    let linked = linked
        .filter_map(|entry| Some(git.find_worktree(entry.file_name().to_str()?).ok()?.path().to_owned()));
    let own = [git.commondir()].into_iter().chain(git.workdir()).map(Path::to_owned);
    own.chain(main).chain(linked).filter_map(|folder| folder.canonicalize().ok()).collect()
}

fn locks_of(git: &Repository) -> Vec<PathBuf> {
    let refs = git.commondir().join("refs");
    let mut folders = vec![git.path().to_owned(), git.commondir().join("objects"), refs.clone()];
    if git.is_worktree() {
        folders.push(git.commondir().to_owned());
    }
    let mut locks = Vec::new();
    while let Some(folder) = folders.pop() {
        for entry in folder.read_dir().into_iter().flatten().flatten() {
            if folder.starts_with(&refs) && entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                folders.push(entry.path());
            } else if entry.file_name().as_encoded_bytes().ends_with(b".lock") {
                locks.push(entry.path());
            }
        }
    }
    locks
}
