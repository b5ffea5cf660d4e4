//! Which files a snapshot names. No file is read.
//!
//! The listing of a watched worktree lasts from one snapshot to the next, and is told only what changed. Work
//! that Stop cuts short stays in it, for the next to finish.

use super::room::{Place, Rank, Room};
use crate::base::error::{Error, Result};
use crate::base::files;
use crate::clients::git::reader::watch;
use crate::clients::git::status::FileState;
use crate::clients::git::walk::{self, MAX_FILES};
use crate::clients::git::{Reader, Repo, read};
use crate::state::store::SavedSnapshot;
use crate::types::content::Version;
use crate::types::snapshot::{Snapshot, SnapshotFile};
use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap, VecDeque};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::sync::Arc;
use tokio_util::sync::CancellationToken;

thread_local! {
    /// Those of the watched worktrees, the one used last at the end.
    static LISTINGS: RefCell<Vec<(PathBuf, Listing)>> = const { RefCell::new(Vec::new()) };
}

#[derive(Default)]
pub(super) struct Listing {
    /// Its entries for the `unread` files are missing or outdated.
    pub(super) snapshot: Snapshot,
    /// Has the files that exist.
    pub(super) room: Room,
    pub(super) unread: BTreeSet<Place>,
    /// It has been made anew, so a file that is `unread` need not have changed.
    pub(super) is_new: bool,
    pub(super) saved: Option<SavedSnapshot>,
    places: HashMap<Arc<str>, Place>,
    ignored: BTreeSet<String>,
    /// What git has said, and is not in the rest yet.
    news: VecDeque<(String, Option<FileState>)>,
    is_watched: bool,
}

/// Calls `work` with the listing of the worktree as it is now.
pub(super) fn with_current<T>(
    repo: &Repo,
    cancel: &CancellationToken,
    work: impl FnOnce(&mut Listing) -> Result<T>,
) -> Result<T> {
    let known = LISTINGS.with_borrow_mut(|all| all.extract_if(.., |(root, _)| *root == repo.root).last());
    let mut listing = known.map(|(_, listing)| listing).unwrap_or_default();
    let outcome = listing.update(repo, cancel).and_then(|()| work(&mut listing));
    if listing.is_watched {
        LISTINGS.with_borrow_mut(|all| {
            all.push((repo.root.clone(), listing));
            all.drain(..all.len().saturating_sub(watch::MOST_WORKTREES));
        });
    }
    outcome
}

impl Listing {
    fn update(&mut self, repo: &Repo, cancel: &CancellationToken) -> Result<()> {
        let taken = jiff::Timestamp::now().as_millisecond();
        let git = repo.git()?;
        match &git {
            Some(git) => self.ask_git(git, cancel)?,
            None => {
                *self = Self { is_new: true, ..Self::default() };
                let paths = walk::plain_files(repo, cancel);
                self.snapshot.is_partial = paths.len() == MAX_FILES;
                self.news.extend(paths.into_iter().map(|path| (path, Some(FileState::Untracked))));
            }
        }
        self.snapshot.taken = taken;
        while !cancel.is_cancelled() {
            let Some((path, state)) = self.news.pop_front() else {
                self.unread.extend(self.room.share_out(|path| repo.is_excluded(path)));
                return Ok(());
            };
            self.note(path, state, repo, git.as_deref());
        }
        Err(Error::cancelled())
    }

    fn ask_git(&mut self, git: &Reader, cancel: &CancellationToken) -> Result<()> {
        let news = watch::news(git, self.is_watched, cancel)?;
        if news.is_whole {
            *self = Self { is_new: true, is_watched: news.is_watched, ..Self::default() };
        }
        let mut has_other_ignored = false;
        for (path, state) in news.paths {
            let is_ignored = state == Some(FileState::Ignored);
            has_other_ignored |=
                if is_ignored { self.ignored.insert(path.clone()) } else { self.ignored.remove(&path) };
            self.news.push_back((path, state));
        }
        if has_other_ignored {
            self.snapshot.ignored = self.ignored.iter().take(MAX_FILES).cloned().collect();
        }
        let head = news.head.map(|commit| git.commit(commit)).transpose()?;
        self.snapshot.base = head.map(|commit| commit.tree.to_string());
        Ok(())
    }

    fn note(&mut self, path: String, state: Option<FileState>, repo: &Repo, git: Option<&Reader>) {
        if let Some(place) = self.places.remove(path.as_str()) {
            self.room.remove(&place);
            self.unread.remove(&place);
        }
        let rank = match state {
            None | Some(FileState::Ignored) => return self.snapshot.files.remove(&path),
            Some(FileState::Untracked) => Rank::of_untracked(&path),
            Some(_) => Rank::Tracked,
        };
        let submodule = git.filter(|_| rank == Rank::Tracked).and_then(|git| read::of_submodule(git, &path));
        if let Some(submodule) = submodule {
            let entry = SnapshotFile { version: submodule.version, stamp: String::new() };
            return self.snapshot.files.insert(path, Some(entry));
        }
        // An untracked file was found by a walk, which follows no symlink.
        let meta = match rank {
            Rank::Tracked => read::metadata(repo, &path),
            _ => repo.root.join(&path).symlink_metadata(),
        };
        let Some(meta) = meta.ok().filter(|meta| meta.is_file() || meta.is_symlink()) else {
            return self.snapshot.files.insert(path, None);
        };
        let place = Place::new(rank, meta.len(), &path);
        let unread = Version { id: files::stamp(&meta), mode: read::mode_of(&meta) };
        self.room.add(place.clone(), unread, meta.len(), meta.ctime());
        self.places.insert(place.path.clone(), place.clone());
        self.unread.insert(place);
    }
}
