//! Reading snapshots: what a file was in one, and what changed between two.

use super::capture::CLOCK_SLACK;
use crate::base::error::Result;
use crate::base::files;
use crate::clients::git::changes::{self, FileChange};
use crate::clients::git::{Reader, Repo, read, walk};
use crate::state::store::Store;
use crate::types::content::{Change, Content, SUBMODULE, Version};
use crate::types::snapshot::Snapshot;
use std::cell::LazyCell;
use std::collections::BTreeSet;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

/// The content id that `path` had, if it was there and not ignored.
pub(crate) fn id_in(snapshot: &Snapshot, repo: &Repo, path: &str) -> Option<String> {
    let git = repo.git().ok()?;
    let version = comparable(snapshot, git.as_deref(), path)?;
    if version.is_stamp() && is_untouched(snapshot, path, &read::metadata(repo, path).ok()?) {
        return Some(read::in_worktree(repo, path).ok()??.version.id);
    }
    Some(version.id)
}

fn is_untouched(since: &Snapshot, path: &str, meta: &Metadata) -> bool {
    since.files.get(path).and_then(Option::as_ref).is_some_and(|entry| entry.stamp == files::stamp(meta))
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
    let lost_ignored = LazyCell::new(|| has_lost_an_ignored_file(earlier, later, repo));
    let mut changes = Vec::new();
    for path in earlier.files.differences(&later.files) {
        let before = version_in(earlier, git, path);
        let after = version_in(later, git, path);
        if before == after
            || [&before, &after].into_iter().flatten().any(|version| version.mode == SUBMODULE)
            || comparable(earlier, git, path) == comparable(later, git, path)
        {
            continue;
        }
        let meta = read::metadata(repo, path).ok().filter(|meta| !meta.is_dir());
        // A file has another id, but no other content, once there is room for it or no longer is.
        if [&before, &after].into_iter().flatten().any(Version::is_stamp)
            && meta.as_ref().is_some_and(|meta| is_untouched(earlier, path, meta))
        {
            continue;
        }
        // A file that only left or entered the listing, say through .gitignore, was not deleted or made.
        let is_unlisted = after.is_none() && meta.is_some();
        let is_old = before.is_none()
            && (earlier.is_partial
                || earlier.ignored.iter().any(|ignored| Path::new(path).starts_with(ignored)));
        let is_moved_in =
            before.is_none() && meta.is_some_and(|meta| *lost_ignored || predates(earlier, &meta));
        if !is_unlisted && !is_old {
            changes.push(Change { path: path.clone(), before, after, is_moved_in, ..Change::default() });
        }
    }
    note_renames(&mut changes, later);
    Ok(changes)
}

/// No checkpoint has such a file, and any new one may be what has become of it.
fn has_lost_an_ignored_file(earlier: &Snapshot, later: &Snapshot, repo: &Repo) -> bool {
    let still_ignored: BTreeSet<&String> = later.ignored.iter().collect();
    let mut others = earlier.ignored.iter().filter(|path| !still_ignored.contains(path));
    others.any(|path| !walk::is_rebuildable(path) && repo.root.join(path).symlink_metadata().is_err())
}

/// A file that was only renamed is safe under its old name, unless it was not kept there.
fn note_renames(changes: &mut [Change], later: &Snapshot) {
    // A rename alters only the last part of a stamp.
    let lasting = |stamp: &str| stamp.rsplit_once(':').map(|(start, _)| start.to_owned());
    let displaced: BTreeSet<String> =
        changes.iter().filter_map(|change| Some(change.before.as_ref()?.id.clone())).collect();
    let unkept: BTreeSet<String> = displaced.iter().filter_map(|id| lasting(id)).collect();
    for change in changes.iter_mut().filter(|change| change.before.is_none()) {
        change.is_moved_in &= change.after.as_ref().is_some_and(|after| !displaced.contains(&after.id));
        let stamp = later.files.get(&change.path).and_then(|entry| lasting(&entry.as_ref()?.stamp));
        change.is_moved_in |= stamp.is_some_and(|stamp| unkept.contains(&stamp));
    }
}

/// Whether this file existed, somewhere, before the snapshot. Android gives no time of birth.
fn predates(earlier: &Snapshot, meta: &Metadata) -> bool {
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
    if version.is_stamp() {
        return Ok(Content { version: version.clone(), bytes: None });
    }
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
