//! The worktree at one moment, kept in thumb's database and never in `.git`.
//!
//! A snapshot is HEAD's tree plus the files that differ from it, so it costs one `git status`.
//! In a folder with no git, every file differs.

use super::Repo;
use super::content::{self, Change, Content, Version, version_in_tree};
use super::status::{self, Head};
use crate::error::{Error, Result};
use crate::store::Store;
use git2::Oid;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use tokio_util::sync::CancellationToken;

/// Where there is no git, files past this many are not tracked.
const MAX_FILES: usize = 20_000;
/// Past either of these, a file's changes are noticed but cannot be undone.
const MAX_KEPT_FILES: usize = 5_000;
const MAX_KEPT_BYTES: u64 = 64 << 20;
/// Some file systems keep times only to this many seconds.
const CLOCK_SLACK: i64 = 2;
/// With no `.gitignore` to say so, these would use up the limits.
const REBUILDABLE: [&str; 5] = [".git", "node_modules", "__pycache__", ".venv", ".cache"];

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Entry {
    #[serde(flatten)]
    version: Version,
    /// Lets the next snapshot skip the read. Empty if the file was too fresh for its times to be trusted.
    stamp: String,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Snapshot {
    /// HEAD's tree.
    base: Option<String>,
    /// `None` is a deleted file.
    files: BTreeMap<String, Option<Entry>>,
    /// The listing stopped at `MAX_FILES`.
    is_partial: bool,
    /// Ignored files and folders, which are not new if they turn up later.
    ignored: Vec<String>,
    /// In milliseconds since 1970.
    taken: i64,
}

impl Snapshot {
    pub(crate) fn take(repo: &Repo, store: &Store, cancel: &CancellationToken) -> Result<Self> {
        let taken = jiff::Timestamp::now();
        let (base, paths, ignored) = match repo.git()? {
            Some(git) => {
                let base = Head::read(&git)?.tree(&git)?.map(|tree| tree.id().to_string());
                let (ignored, dirty): (Vec<_>, Vec<_>) = status::scan(&git, true)?
                    .into_iter()
                    .partition(|file| file.status == git2::Status::IGNORED);
                let paths = dirty
                    .into_iter()
                    .map(|file| file.path)
                    .filter(|path| !repo.root.join(path).join(".git").exists());
                (base, paths.collect(), ignored.into_iter().map(|file| file.path).take(MAX_FILES).collect())
            }
            None => (None, plain_files(repo, cancel), Vec::new()),
        };
        let previous = store.latest_snapshot(&repo.key())?.unwrap_or_default();
        let mut snapshot = Self {
            base,
            files: BTreeMap::new(),
            is_partial: !repo.has_git() && paths.len() == MAX_FILES,
            ignored,
            taken: taken.as_millisecond(),
        };
        let (mut kept_files, mut kept_bytes) = (0, 0);
        store.batch(|| {
            for path in paths {
                if cancel.is_cancelled() {
                    return Err(Error::cancelled());
                }
                let meta = repo
                    .root
                    .join(&path)
                    .symlink_metadata()
                    .ok()
                    .filter(|meta| meta.is_file() || meta.is_symlink());
                let Some(meta) = meta else {
                    snapshot.files.insert(path, None);
                    continue;
                };
                let stamp = content::stamp(&meta);
                let has_room = kept_files < MAX_KEPT_FILES && kept_bytes < MAX_KEPT_BYTES;
                if meta.len() <= content::MAX_FILE_BYTES {
                    (kept_files, kept_bytes) = (kept_files + 1, kept_bytes + meta.len());
                }
                let known =
                    previous.files.get(&path).and_then(Option::as_ref).filter(|entry| entry.stamp == stamp);
                let version = match known {
                    Some(entry) => entry.version.clone(),
                    None => match has_room.then(|| Content::in_worktree(repo, &path)) {
                        Some(Ok(Some(content))) => store.keep(&content).map(|()| content.version)?,
                        _ => Version { id: stamp.clone(), mode: content::mode_of(&meta) },
                    },
                };
                let is_settled = meta.ctime() < taken.as_second() - CLOCK_SLACK;
                snapshot.files.insert(
                    path,
                    Some(Entry { version, stamp: if is_settled { stamp } else { String::new() } }),
                );
            }
            Ok(())
        })?;
        Ok(snapshot)
    }

    /// The files that differ from HEAD.
    pub(crate) fn paths(&self) -> Vec<&str> {
        self.files.keys().map(String::as_str).collect()
    }

    /// The content id that `path` had, if it was there and not ignored.
    pub(crate) fn id_of(&self, repo: &Repo, path: &str) -> Option<String> {
        let in_base = || {
            let git = repo.git().ok()??;
            let tree = git.find_tree(Oid::from_str(self.base.as_ref()?).ok()?).ok();
            version_in_tree(tree.as_ref(), path).map(|version| version.id)
        };
        self.files
            .get(path)
            .map_or_else(in_base, |entry| entry.as_ref().map(|entry| entry.version.id.clone()))
    }

    pub(crate) fn blob_ids(&self) -> impl Iterator<Item = &str> {
        self.files.values().flatten().map(|entry| entry.version.id.as_str())
    }

    /// What changed in the worktree. A file that only followed HEAD, as in a checkout, is git's to restore.
    pub(crate) fn changes_until(&self, later: &Self, repo: &Repo) -> Result<Vec<Change>> {
        let git = repo.git()?;
        let tree =
            |snapshot: &Self| git.as_ref()?.find_tree(Oid::from_str(snapshot.base.as_ref()?).ok()?).ok();
        let (old_tree, new_tree) = (tree(self), tree(later));
        let version = |snapshot: &Self, tree, path: &str| match snapshot.files.get(path) {
            Some(entry) => entry.as_ref().map(|entry| entry.version.clone()),
            None => version_in_tree(tree, path),
        };
        let paths: BTreeSet<&String> = self.files.keys().chain(later.files.keys()).collect();
        let changes = paths.into_iter().filter_map(|path| {
            let (before, after) =
                (version(self, old_tree.as_ref(), path), version(later, new_tree.as_ref(), path));
            // A file that only left or entered the listing, say through .gitignore, was not deleted or made.
            let meta = repo.root.join(path).symlink_metadata().ok().filter(|meta| !meta.is_dir());
            let is_unlisted = after.is_none() && meta.is_some();
            let is_old = before.is_none()
                && (self.is_partial
                    || self.ignored.iter().any(|ignored| Path::new(path).starts_with(ignored)));
            let is_moved_in = before.is_none() && meta.is_some_and(|meta| self.postdates(&meta));
            (before != after && !is_unlisted && !is_old).then(|| Change {
                path: path.clone(),
                before,
                after,
                is_moved_in,
            })
        });
        let mut changes: Vec<Change> = changes.collect();
        // A file that was only renamed is safe under its old name.
        let displaced: BTreeSet<String> =
            changes.iter().filter_map(|change| Some(change.before.as_ref()?.id.clone())).collect();
        for change in &mut changes {
            change.is_moved_in &= change.after.as_ref().is_some_and(|after| !displaced.contains(&after.id));
        }
        Ok(changes)
    }

    /// Whether this file existed, somewhere, before the snapshot. Android gives no time of birth.
    fn postdates(&self, meta: &std::fs::Metadata) -> bool {
        // File times come from a coarser clock than ours.
        const TICK_MS: i64 = 20;
        let born = meta.created().ok().and_then(|born| jiff::Timestamp::try_from(born).ok());
        born.map_or((meta.mtime() + CLOCK_SLACK) * 1000, |born| born.as_millisecond() + TICK_MS) < self.taken
    }
}

fn plain_files(repo: &Repo, cancel: &CancellationToken) -> Vec<String> {
    let mut walk = ignore::WalkBuilder::new(&repo.root);
    walk.hidden(false).require_git(false).parents(false).sort_by_file_name(Ord::cmp);
    let own_data = repo.places.data.clone();
    walk.filter_entry(move |entry| {
        !REBUILDABLE.iter().any(|name| entry.file_name() == *name) && entry.path() != own_data
    });
    let entries = walk.build().flatten().take_while(|_| !cancel.is_cancelled());
    let files = entries.filter(|entry| entry.file_type().is_some_and(|kind| !kind.is_dir()));
    files
        .filter_map(|entry| Some(entry.path().strip_prefix(&repo.root).ok()?.to_str()?.to_owned()))
        .take(MAX_FILES)
        .collect()
}

/// The files that are not ignored, up to the limit.
pub(crate) fn all_files(repo: &Repo) -> Vec<String> {
    plain_files(repo, &CancellationToken::new())
}
