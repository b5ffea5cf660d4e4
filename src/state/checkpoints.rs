//! The worktree at one moment, kept in thumb's database and never in `.git`.
//!
//! A snapshot is HEAD's tree plus the files that differ from it, so it costs one `git status`.
//! In a folder with no git, every file differs.

use crate::base::error::{Error, Result};
use crate::clients::git::Reader;
use crate::clients::git::Repo;
use crate::clients::git::changes::{self, FileChange};
use crate::clients::git::read;
use crate::clients::git::status::FileState;
use crate::clients::git::walk::{MAX_FILES, is_rebuildable, plain_files};
use crate::state::store::Store;
use crate::types::content::{self, Change, Content, SUBMODULE, Version};
use crate::types::snapshot::{Snapshot, SnapshotFile};
use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use tokio_util::sync::CancellationToken;

/// Past either of these, a file's changes are noticed but cannot be undone.
const MAX_KEPT_FILES: usize = 5_000;
const MAX_KEPT_BYTES: u64 = 64 << 20;
const BATCH_BYTES: u64 = 2 << 20;
/// Some file systems keep times only to this many seconds.
const CLOCK_SLACK: i64 = 2;

pub(crate) fn take(repo: &Repo, store: &Store, cancel: &CancellationToken) -> Result<Snapshot> {
    let taken = jiff::Timestamp::now();
    let mut files = BTreeMap::new();
    let (base, paths, ignored) = match repo.git()? {
        Some(git) => {
            let base = git.head()?.commit.map(|commit| git.commit(commit)).transpose()?;
            let (ignored, mut dirty): (Vec<_>, Vec<_>) =
                git.status(true)?.into_iter().partition(|file| file.state == FileState::Ignored);
            // What cannot be made again gets the room first.
            dirty.sort_by_cached_key(|file| (file.state == FileState::Untracked, is_rebuildable(&file.path)));
            let mut paths = Vec::new();
            for file in dirty {
                let is_tracked = file.state != FileState::Untracked;
                match is_tracked.then(|| read::of_submodule(&git, &file.path)).flatten() {
                    Some(Content { version, .. }) => {
                        files.insert(file.path, Some(SnapshotFile { version, stamp: String::new() }));
                    }
                    None => paths.push(file.path),
                }
            }
            let ignored = ignored.into_iter().map(|file| file.path).take(MAX_FILES).collect();
            (base.map(|commit| commit.tree.to_string()), paths, ignored)
        }
        None => (None, plain_files(repo, cancel), Vec::new()),
    };
    let previous = store.latest_snapshot(&repo.key())?.unwrap_or_default();
    let mut snapshot = Snapshot {
        base,
        files,
        is_partial: !repo.has_git() && paths.len() == MAX_FILES,
        ignored,
        taken: taken.as_millisecond(),
    };
    let mut kept_files = 0;
    let mut kept_bytes = 0;
    // Files are read outside any transaction, so that a slow or frozen thumb holds up no other.
    let mut unsaved = Vec::new();
    let mut saved_bytes = 0;
    for path in paths {
        if cancel.is_cancelled() {
            return Err(Error::cancelled());
        }
        let meta = repo.root.join(&path).symlink_metadata().ok();
        let Some(meta) = meta.filter(|meta| meta.is_file() || meta.is_symlink()) else {
            snapshot.files.insert(path, None);
            continue;
        };
        let stamp = read::stamp(&meta);
        let has_room = kept_files < MAX_KEPT_FILES && kept_bytes < MAX_KEPT_BYTES;
        if meta.len() <= content::MAX_FILE_BYTES {
            kept_files += 1;
            kept_bytes += meta.len();
        }
        let known = previous.files.get(&path).and_then(Option::as_ref).filter(|entry| entry.stamp == stamp);
        let version = if let Some(entry) = known {
            entry.version.clone()
        } else if has_room && let Ok(Some(content)) = read::in_worktree(repo, &path) {
            let version = content.version.clone();
            unsaved.push(content);
            version
        } else {
            Version { id: stamp.clone(), mode: read::mode_of(&meta) }
        };
        let is_settled = meta.ctime() < taken.as_second() - CLOCK_SLACK;
        let stamp = if is_settled { stamp } else { String::new() };
        snapshot.files.insert(path, Some(SnapshotFile { version, stamp }));
        if kept_bytes - saved_bytes > BATCH_BYTES {
            save(store, &mut unsaved)?;
            saved_bytes = kept_bytes;
        }
    }
    save(store, &mut unsaved)?;
    Ok(snapshot)
}

fn save(store: &Store, contents: &mut Vec<Content>) -> Result<()> {
    if contents.is_empty() {
        return Ok(());
    }
    store.batch(|| contents.drain(..).try_for_each(|content| store.save_blob(&content)))
}

/// The content id that `path` had, if it was there and not ignored.
pub(crate) fn id_in(snapshot: &Snapshot, repo: &Repo, path: &str) -> Option<String> {
    let git = repo.git().ok()?;
    Some(comparable(snapshot, git.as_deref(), path)?.id)
}

/// As the snapshot has it, else as the commit that was checked out has it: the repo's, or a submodule's.
fn version_in(snapshot: &Snapshot, git: Option<&Reader>, path: &str) -> Option<Version> {
    if let Some(entry) = snapshot.files.get(path) {
        return Some(entry.as_ref()?.version.clone());
    }
    git?.with_owner(path, |owner, rest| {
        let root = match path.strip_suffix(rest)?.strip_suffix('/') {
            Some(submodule) => version_in(snapshot, git, submodule)?.id,
            None => snapshot.base.clone()?,
        };
        read::version_in(owner, root.parse().ok(), rest).ok()?
    })
}

/// With the id that it had in the worktree.
fn comparable(snapshot: &Snapshot, git: Option<&Reader>, path: &str) -> Option<Version> {
    let version = version_in(snapshot, git, path)?;
    match git.filter(|_| !snapshot.files.contains_key(path)) {
        Some(git) => Some(read::comparable(git, path, version)),
        None => Some(version),
    }
}

/// What changed in the worktree. A file that only followed HEAD, as in a checkout, is git's to restore.
pub(crate) fn changes_between(earlier: &Snapshot, later: &Snapshot, repo: &Repo) -> Result<Vec<Change>> {
    let git = repo.git()?;
    let git = git.as_deref();
    let paths: BTreeSet<&String> = earlier.files.keys().chain(later.files.keys()).collect();
    let mut changes = Vec::new();
    for path in paths {
        let before = version_in(earlier, git, path);
        let after = version_in(later, git, path);
        if before == after
            || [&before, &after].into_iter().flatten().any(|version| version.mode == SUBMODULE)
            || comparable(earlier, git, path) == comparable(later, git, path)
        {
            continue;
        }
        // A file that only left or entered the listing, say through .gitignore, was not deleted or made.
        let meta = repo.root.join(path).symlink_metadata().ok().filter(|meta| !meta.is_dir());
        let is_unlisted = after.is_none() && meta.is_some();
        let is_old = before.is_none()
            && (earlier.is_partial
                || earlier.ignored.iter().any(|ignored| Path::new(path).starts_with(ignored)));
        let is_moved_in = before.is_none() && meta.is_some_and(|meta| predates(earlier, &meta));
        if !is_unlisted && !is_old {
            changes.push(Change { path: path.clone(), before, after, is_moved_in });
        }
    }
    // A file that was only renamed is safe under its old name.
    let displaced: BTreeSet<String> =
        changes.iter().filter_map(|change| Some(change.before.as_ref()?.id.clone())).collect();
    for change in &mut changes {
        change.is_moved_in &= change.after.as_ref().is_some_and(|after| !displaced.contains(&after.id));
    }
    Ok(changes)
}

/// Whether this file existed, somewhere, before the snapshot. Android gives no time of birth.
fn predates(earlier: &Snapshot, meta: &std::fs::Metadata) -> bool {
    // File times come from a coarser clock than ours.
    const TICK_MS: i64 = 20;
    let born = meta.created().ok().and_then(|born| jiff::Timestamp::try_from(born).ok());
    born.map_or((meta.mtime() + CLOCK_SLACK) * 1000, |born| born.as_millisecond() + TICK_MS) < earlier.taken
}

/// From thumb's checkpoints, else from git.
pub(crate) fn recorded(
    store: &Store,
    git: Option<&Reader>,
    path: &str,
    version: &Version,
) -> Result<Content> {
    Ok(match (store.blob(&version.id)?, git) {
        (None, Some(git)) => read::like_worktree(git, path, version.clone()),
        (bytes, _) => Content { version: version.clone(), bytes },
    })
}

/// From how the files were before these changes to how they are now.
pub(crate) fn pairs_since(repo: &Repo, store: &Store, changes: &[Change]) -> Result<Vec<FileChange>> {
    let git = repo.git()?;
    changes::collect(changes.iter().map(|change| {
        let old = change
            .before
            .as_ref()
            .map(|version| recorded(store, git.as_deref(), &change.path, version))
            .transpose()?;
        Ok(FileChange::new(&change.path, old, read::in_worktree(repo, &change.path)?)
            .normalized(git.as_deref()))
    }))
}
