//! Removing the lock files of a git that was ended during one of thumb's effects.
//!
//! git removes its own on SIGTERM, but not one that it is just making, and Android sends SIGKILL. A lock that
//! is left fails every later commit.

use super::{Reader, Repo};
use crate::system::process;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

/// File times come from a coarser clock than ours.
const TICK: Duration = Duration::from_millis(20);
/// For a killed git to be gone, and for any other program to let go of a lock.
const PATIENCE: Duration = Duration::from_millis(200);
/// The parts of a git folder in which git takes locks. `modules` holds the git folders of submodules.
const LOCKED_FOLDERS: [&str; 4] = ["refs", "reftable", "objects", "modules"];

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
fn folders_of(git: &Reader) -> Vec<PathBuf> {
    let main = git.common_dir.parent().filter(|_| git.common_dir.ends_with(".git")).map(Path::to_owned);
    let linked = git.common_dir.join("worktrees").read_dir().into_iter().flatten().flatten();
    let linked = linked.filter_map(|entry| {
        let pointer = std::fs::read_to_string(entry.path().join("gitdir")).ok()?;
        Some(entry.path().join(pointer.trim_end()).parent()?.to_owned())
    });
    let own = [git.common_dir.clone(), git.root().to_owned()];
    own.into_iter().chain(main).chain(linked).filter_map(|folder| folder.canonicalize().ok()).collect()
}

fn locks_of(git: &Reader) -> Vec<PathBuf> {
    let mut folders = vec![git.own_dir.clone()];
    if git.is_linked_worktree() {
        folders.push(git.common_dir.clone());
    }
    let mut locks = Vec::new();
    while let Some(folder) = folders.pop() {
        let is_git_dir = folder.join("HEAD").is_file() && folder.join("refs").exists();
        let is_top = is_git_dir || folder == git.own_dir;
        for entry in folder.read_dir().into_iter().flatten().flatten() {
            let name = entry.file_name();
            if !entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                locks.extend(name.as_encoded_bytes().ends_with(b".lock").then(|| entry.path()));
            } else if is_top {
                folders.extend(LOCKED_FOLDERS.iter().any(|locked| name == *locked).then(|| entry.path()));
            } else if !folder.ends_with("objects") {
                folders.push(entry.path());
            }
        }
    }
    locks
}
