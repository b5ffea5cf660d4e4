//! Which files a snapshot names, and which of them it has room to keep. No file is read.

use crate::base::error::{Error, Result};
use crate::clients::git::status::FileState;
use crate::clients::git::walk::{self, MAX_FILES};
use crate::clients::git::{Repo, read};
use crate::types::content::MAX_FILE_BYTES;
use crate::types::snapshot::{Snapshot, SnapshotFile};
use std::fs::Metadata;
use tokio_util::sync::CancellationToken;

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

pub(super) struct ListedFile {
    pub(super) path: String,
    pub(super) meta: Metadata,
    pub(super) is_kept: bool,
    rank: Rank,
}

/// A snapshot that lacks the files which exist, and those files, the most precious first.
pub(super) fn list(repo: &Repo, cancel: &CancellationToken) -> Result<(Snapshot, Vec<ListedFile>)> {
    let mut snapshot = Snapshot { taken: jiff::Timestamp::now().as_millisecond(), ..Snapshot::default() };
    let mut files = Vec::new();
    for (rank, path) in paths(repo, &mut snapshot, cancel)? {
        if cancel.is_cancelled() {
            return Err(Error::cancelled());
        }
        match repo.root.join(&path).symlink_metadata() {
            Ok(meta) if meta.is_file() || meta.is_symlink() => {
                files.push(ListedFile { path, meta, is_kept: false, rank });
            }
            _ => {
                snapshot.files.insert(path, None);
            }
        }
    }
    // In a build folder, the small files are the likeliest to be someone's source.
    files.sort_by_key(|file| (file.rank, file.rank.is_rebuildable().then_some(file.meta.len())));
    let mut files_left = MAX_KEPT_FILES;
    let mut bytes_left = MAX_KEPT_BYTES;
    for file in &mut files {
        if file.rank.is_rebuildable() {
            bytes_left = bytes_left.min(MAX_REBUILDABLE_BYTES);
        }
        let fits = files_left > 0 && file.meta.len() <= bytes_left.min(MAX_FILE_BYTES);
        file.is_kept = fits && !repo.is_excluded(&file.path);
        if file.is_kept {
            files_left -= 1;
            bytes_left -= file.meta.len();
        }
    }
    Ok((snapshot, files))
}

/// The paths that differ from HEAD. Whatever else git says goes into `snapshot`.
fn paths(repo: &Repo, snapshot: &mut Snapshot, cancel: &CancellationToken) -> Result<Vec<(Rank, String)>> {
    let Some(git) = repo.git()? else {
        let paths = walk::plain_files(repo, cancel);
        snapshot.is_partial = paths.len() == MAX_FILES;
        return Ok(paths.into_iter().map(|path| (Rank::of_untracked(&path), path)).collect());
    };
    let head = git.head()?.commit.map(|commit| git.commit(commit)).transpose()?;
    snapshot.base = head.map(|commit| commit.tree.to_string());
    let mut paths = Vec::new();
    for file in git.status(true)? {
        match file.state {
            FileState::Ignored => snapshot.ignored.push(file.path),
            FileState::Untracked => paths.push((Rank::of_untracked(&file.path), file.path)),
            _ => match read::of_submodule(&git, &file.path) {
                Some(submodule) => {
                    let entry = SnapshotFile { version: submodule.version, stamp: String::new() };
                    snapshot.files.insert(file.path, Some(entry));
                }
                None => paths.push((Rank::Tracked, file.path)),
            },
        }
    }
    snapshot.ignored.truncate(MAX_FILES);
    Ok(paths)
}
