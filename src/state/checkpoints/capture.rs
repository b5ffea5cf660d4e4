//! Taking a snapshot: reading the files that are new to it, and storing their contents.

use super::listing::{self, Listing};
use super::room::ListedFile;
use crate::base::error::{Error, Result};
use crate::base::secrets;
use crate::clients::git::{Repo, read};
use crate::state::store::Store;
use crate::types::content::{Content, Version};
use crate::types::snapshot::{Snapshot, SnapshotFile};
use tokio_util::sync::CancellationToken;

/// Stop waits for one batch to be stored.
const BATCH_BYTES: u64 = 2 << 20;
const BATCH_FILES: usize = 500;
/// Some file systems keep times only to this many seconds.
pub(super) const CLOCK_SLACK: i64 = 2;

/// Stores the files' contents, but not the snapshot.
pub(crate) fn take(repo: &Repo, store: &Store, cancel: &CancellationToken) -> Result<Snapshot> {
    listing::with_current(repo, cancel, |listing| {
        read_unread(listing, repo, store, cancel)?;
        Ok(listing.snapshot.clone())
    })
}

/// Takes a snapshot and stores it, with every content that it names. Returns it with its id.
pub(crate) fn save(repo: &Repo, store: &Store, cancel: &CancellationToken) -> Result<(i64, Snapshot)> {
    listing::with_current(repo, cancel, |listing| {
        for _ in 0..2 {
            read_unread(listing, repo, store, cancel)?;
            let last = listing.saved.as_ref();
            if let Some(saved) = store.save_snapshot(&repo.key(), &listing.snapshot, last, cancel)? {
                return Ok((listing.saved.insert(saved).id, listing.snapshot.clone()));
            }
            // A content that an earlier snapshot named has been evicted since.
            listing.unread = listing.room.files().keys().cloned().collect();
        }
        Err(Error::failed("Another thumb deleted checkpoints while this one was being taken.")
            .hint("Try again."))
    })
}

fn read_unread(listing: &mut Listing, repo: &Repo, store: &Store, cancel: &CancellationToken) -> Result<()> {
    let previous =
        if listing.is_new { store.latest_snapshot(&repo.key())? } else { None }.unwrap_or_default();
    // Files are read outside any transaction, so that a slow or frozen thumb holds up no other.
    let mut unsaved = Vec::new();
    let mut unsaved_bytes = 0;
    for place in &listing.unread {
        if cancel.is_cancelled() {
            return Err(Error::cancelled());
        }
        let file = &listing.room.files()[place];
        let mut version = file.unread.clone();
        if file.is_kept {
            if let Some(known) = known_version(&previous, &place.path, file) {
                version = known;
            } else if let Ok(Some(content)) = read::in_worktree(repo, &place.path)
                && content.bytes.as_ref().is_some_and(|bytes| !secrets::appear_in(bytes))
            {
                version = content.version.clone();
                unsaved.push(content);
                unsaved_bytes += file.size;
            }
        }
        let entry = SnapshotFile { version, stamp: file.unread.id.clone() };
        listing.snapshot.files.insert(place.path.to_string(), Some(entry));
        if unsaved_bytes > BATCH_BYTES || unsaved.len() == BATCH_FILES {
            save_contents(store, &mut unsaved)?;
            unsaved_bytes = 0;
        }
    }
    save_contents(store, &mut unsaved)?;
    listing.unread.clear();
    listing.is_new = false;
    Ok(())
}

/// The file as `previous` read it, if it cannot have changed since.
fn known_version(previous: &Snapshot, path: &str, file: &ListedFile) -> Option<Version> {
    let entry = previous.files.get(path)?.as_ref()?;
    // A file that was fresh then could have been written again within the same tick.
    let was_settled = file.ctime < previous.taken / 1000 - CLOCK_SLACK;
    (was_settled && entry.stamp == file.unread.id && !entry.version.is_stamp()).then(|| entry.version.clone())
}

fn save_contents(store: &Store, contents: &mut Vec<Content>) -> Result<()> {
    if contents.is_empty() {
        return Ok(());
    }
    store.batch(|| contents.drain(..).try_for_each(|content| store.save_blob(&content)))
}
