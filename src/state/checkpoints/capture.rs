//! Taking a snapshot: reading the files that are new to it, and storing their contents.

use super::listing::{self, ListedFile};
use crate::base::error::{Error, Result};
use crate::base::secrets;
use crate::clients::git::{Repo, read};
use crate::state::store::Store;
use crate::types::content::{Content, Version};
use crate::types::snapshot::{Snapshot, SnapshotFile};
use std::os::unix::fs::MetadataExt;
use tokio_util::sync::CancellationToken;

const BATCH_BYTES: u64 = 2 << 20;
/// Some file systems keep times only to this many seconds.
pub(super) const CLOCK_SLACK: i64 = 2;

/// Stores the files' contents, but not the snapshot.
pub(crate) fn take(repo: &Repo, store: &Store, cancel: &CancellationToken) -> Result<Snapshot> {
    let previous = store.latest_snapshot(&repo.key())?.unwrap_or_default();
    take_after(&previous, repo, store, cancel)
}

/// Takes a snapshot and stores it, with every content that it names. Returns it with its id.
pub(crate) fn save(repo: &Repo, store: &Store, cancel: &CancellationToken) -> Result<(i64, Snapshot)> {
    let snapshot = take(repo, store, cancel)?;
    if let Some(id) = store.save_snapshot(&repo.key(), &snapshot)? {
        return Ok((id, snapshot));
    }
    // A content that the last snapshot named has been evicted since.
    let snapshot = take_after(&Snapshot::default(), repo, store, cancel)?;
    let id = store.save_snapshot(&repo.key(), &snapshot)?.ok_or_else(|| {
        Error::failed("Another thumb deleted checkpoints while this one was being taken.").hint("Try again.")
    })?;
    Ok((id, snapshot))
}

fn take_after(
    previous: &Snapshot,
    repo: &Repo,
    store: &Store,
    cancel: &CancellationToken,
) -> Result<Snapshot> {
    let (mut snapshot, files) = listing::list(repo, cancel)?;
    // Files are read outside any transaction, so that a slow or frozen thumb holds up no other.
    let mut unsaved = Vec::new();
    let mut unsaved_bytes = 0;
    for file in files {
        if cancel.is_cancelled() {
            return Err(Error::cancelled());
        }
        let stamp = read::stamp(&file.meta);
        let mut version = Version { id: stamp.clone(), mode: read::mode_of(&file.meta) };
        if file.is_kept {
            if let Some(known) = known_version(previous, &file, &stamp) {
                version = known;
            } else if let Ok(Some(content)) = read::in_worktree(repo, &file.path)
                && content.bytes.as_ref().is_some_and(|bytes| !secrets::appear_in(bytes))
            {
                version = content.version.clone();
                unsaved.push(content);
                unsaved_bytes += file.meta.len();
            }
        }
        snapshot.files.insert(file.path, Some(SnapshotFile { version, stamp }));
        if unsaved_bytes > BATCH_BYTES {
            save_contents(store, &mut unsaved)?;
            unsaved_bytes = 0;
        }
    }
    save_contents(store, &mut unsaved)?;
    Ok(snapshot)
}

/// The file as `previous` read it, if it cannot have changed since.
fn known_version(previous: &Snapshot, file: &ListedFile, stamp: &str) -> Option<Version> {
    let entry = previous.files.get(&file.path)?.as_ref()?;
    // A file that was fresh then could have been written again within the same tick.
    let was_settled = file.meta.ctime() < previous.taken / 1000 - CLOCK_SLACK;
    (was_settled && entry.stamp == stamp && !entry.version.is_stamp()).then(|| entry.version.clone())
}

fn save_contents(store: &Store, contents: &mut Vec<Content>) -> Result<()> {
    if contents.is_empty() {
        return Ok(());
    }
    store.batch(|| contents.drain(..).try_for_each(|content| store.save_blob(&content)))
}
