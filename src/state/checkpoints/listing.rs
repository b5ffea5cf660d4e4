//! Which files a snapshot names, and which of them it has room to keep. No file is read.
//!
//! The listing of a watched worktree lasts from one snapshot to the next, and is told only what changed. Work
//! that Stop cuts short stays in it, for the next to finish.

use crate::base::error::{Error, Result};
use crate::base::files;
use crate::clients::git::reader::watch;
use crate::clients::git::status::FileState;
use crate::clients::git::walk::{self, MAX_FILES};
use crate::clients::git::{Reader, Repo, read};
use crate::state::store::SavedSnapshot;
use crate::types::content::{MAX_FILE_BYTES, Version};
use crate::types::snapshot::{Snapshot, SnapshotFile};
use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::sync::Arc;
use tokio_util::sync::CancellationToken;

thread_local! {
    /// Those of the watched worktrees, the one used last at the end.
    static LISTINGS: RefCell<Vec<(PathBuf, Listing)>> = const { RefCell::new(Vec::new()) };
}

/// Past any of these, a file's changes are noticed but cannot be undone.
const MAX_KEPT_FILES: usize = 5_000;
pub(crate) const MAX_KEPT_BYTES: u64 = 64 << 20;
const MAX_REBUILDABLE_BYTES: u64 = 4 << 20;

/// What cannot be made again gets the room first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Tracked,
    Untracked,
    Build,
    Dependency,
}

impl Rank {
    fn of_untracked(path: &str) -> Self {
        if walk::is_dependency(path) {
            Self::Dependency
        } else if walk::is_rebuildable(path) {
            Self::Build
        } else {
            Self::Untracked
        }
    }

    fn is_rebuildable(self) -> bool {
        self >= Self::Build
    }
}

/// A file's place in the queue for room.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Place {
    rank: Rank,
    /// Only in a build folder, where the small files are the likeliest to be someone's source.
    size: u64,
    pub(super) path: Arc<str>,
}

pub(super) struct ListedFile {
    /// Its stamp and its mode.
    pub(super) unread: Version,
    pub(super) size: u64,
    pub(super) ctime: i64,
    pub(super) is_kept: bool,
}

#[derive(Default)]
pub(super) struct Listing {
    /// Its entries for the `unread` files are missing or outdated.
    pub(super) snapshot: Snapshot,
    /// Those that exist, the most precious first.
    pub(super) files: BTreeMap<Place, ListedFile>,
    pub(super) unread: BTreeSet<Place>,
    /// It has been made anew, so a file that is `unread` need not have changed.
    pub(super) is_new: bool,
    pub(super) saved: Option<SavedSnapshot>,
    places: HashMap<Arc<str>, Place>,
    ignored: BTreeSet<String>,
    /// What git has said, and is not in the rest yet.
    news: VecDeque<(String, Option<FileState>)>,
    is_shared_out: bool,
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
                self.share_out_room(repo);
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
            self.files.remove(&place);
            self.unread.remove(&place);
            self.is_shared_out = false;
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
        let place =
            Place { rank, size: if rank.is_rebuildable() { meta.len() } else { 0 }, path: path.into() };
        let unread = Version { id: files::stamp(&meta), mode: read::mode_of(&meta) };
        self.files.insert(
            place.clone(),
            ListedFile { unread, size: meta.len(), ctime: meta.ctime(), is_kept: false },
        );
        self.places.insert(place.path.clone(), place.clone());
        self.unread.insert(place);
        self.is_shared_out = false;
    }

    fn share_out_room(&mut self, repo: &Repo) {
        if std::mem::replace(&mut self.is_shared_out, true) {
            return;
        }
        let mut files_left = MAX_KEPT_FILES;
        let mut bytes_left = MAX_KEPT_BYTES;
        for (place, file) in &mut self.files {
            if place.rank.is_rebuildable() {
                bytes_left = bytes_left.min(MAX_REBUILDABLE_BYTES);
            }
            let fits = files_left > 0 && file.size <= bytes_left.min(MAX_FILE_BYTES);
            let is_kept = fits && (file.is_kept || !repo.is_excluded(&place.path));
            if is_kept != file.is_kept {
                file.is_kept = is_kept;
                self.unread.insert(place.clone());
            }
            if is_kept {
                files_left -= 1;
                bytes_left -= file.size;
            }
        }
    }
}
