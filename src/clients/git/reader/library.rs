//! Reading through git2, which starts no process.

use super::attributes;
use super::source::{Attributes, Difference, Move, Source, Staged};
use crate::base::dirs::{absolute_var, var};
use crate::base::error::{Error, Result};
use crate::base::files;
use crate::clients::git::object::ObjectId;
use crate::clients::git::status::{DirtyFile, FileState};
use crate::types::content::{MAX_FILE_BYTES, SUBMODULE, Version};
use git2::{Config, ConfigLevel, ErrorCode, ObjectType, Oid, Repository, RepositoryState, Status, Tree};
use std::cell::LazyCell;
use std::collections::HashMap;
use std::fs::{DirEntry, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Once;

/// One file is looked at for every so many bytes, to tell whether the index has gone stale.
const SAMPLE_BYTES: u64 = 4 << 20;
const MAX_KEPT_TREE_BYTES: usize = 8 << 20;

pub(super) struct Library(pub(super) Repository);

fn oid(id: ObjectId) -> Result<Oid> {
    Ok(Oid::from_bytes(id.as_bytes())?)
}

fn object_id(oid: Oid) -> ObjectId {
    ObjectId::from_bytes(oid.as_bytes())
}

fn string(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

fn if_found<T>(outcome: Result<T, git2::Error>) -> Result<Option<T>> {
    match outcome {
        Err(error) if matches!(error.code(), ErrorCode::NotFound | ErrorCode::InvalidSpec) => Ok(None),
        outcome => Ok(Some(outcome?)),
    }
}

fn version_of(entry: &git2::TreeEntry<'_>) -> Version {
    Version { id: entry.id().to_string(), mode: entry.filemode().unsigned_abs() }
}

/// False for one that only git can open, too.
pub(super) fn is_repository(folder: &Path) -> bool {
    Repository::open(folder).is_ok()
}

/// git2 may misread a submodule, and an entry that is assumed unchanged, skipped or only intended.
pub(super) fn is_plain(entry: &git2::IndexEntry) -> bool {
    entry.flags_extended == 0 && entry.mode != SUBMODULE && !is_assumed_unchanged(entry)
}

fn is_assumed_unchanged(entry: &git2::IndexEntry) -> bool {
    git2::IndexEntryFlag::from_bits_truncate(entry.flags).is_valid()
}

/// Whether the file is as the index saw it, so that it need not be read. `index_written` is in seconds: a file
/// that is as new as that may have been written again without its times showing it.
pub(super) fn has_times_of(entry: &git2::IndexEntry, meta: &Metadata, index_written: i64) -> bool {
    let time = |time: git2::IndexTime| (i64::from(time.seconds()), i64::from(time.nanoseconds()));
    time(entry.mtime) == (meta.mtime(), meta.mtime_nsec())
        && time(entry.ctime) == (meta.ctime(), meta.ctime_nsec())
        && (entry.ino, entry.file_size) == (meta.ino() as u32, meta.size() as u32)
        && meta.mtime() < index_written
}

/// The names that the `!` lines without a wildcard in each folder's `.gitignore` end with.
#[derive(Default)]
pub(super) struct Negations(HashMap<PathBuf, Vec<String>>);

impl Negations {
    /// git2 drops a `!NAME` line that lifts no rule of its own file, and so may wrongly ignore `path`.
    pub(super) fn may_lift(&mut self, root: &Path, path: &str) -> bool {
        let path = Path::new(path);
        path.ancestors().skip(1).any(|folder| {
            let names = self.0.entry(folder.to_owned()).or_insert_with(|| {
                let rules = files::read_optional(&root.join(folder).join(".gitignore"), MAX_FILE_BYTES);
                let rules = string(&rules.ok().flatten().unwrap_or_default());
                let lifted = rules.lines().filter_map(|line| line.trim_end().strip_prefix('!'));
                let literal = lifted.filter(|rule| !rule.contains('*') || rule.contains('\\'));
                literal.filter_map(|rule| Some(Path::new(rule).file_name()?.to_str()?.to_owned())).collect()
            });
            names.iter().any(|name| path.ends_with(name))
        })
    }
}

/// git2 does not know `hasconfig:`, and does not match `gitdir:` through a symlink as git does.
fn has_include_for_git_alone(config: &Config) -> Result<bool> {
    let (mut by_remote, mut by_folder) = (false, false);
    config.entries(None)?.for_each(|entry| {
        by_remote |= entry.name_bytes().starts_with(b"includeif.hasconfig:");
        by_folder |= entry.name_bytes().starts_with(b"includeif.gitdir");
    })?;
    let has_symlink =
        |name| absolute_var(name).is_some_and(|path| path.canonicalize().is_ok_and(|real| real != path));
    Ok(by_remote || (by_folder && ["HOME", "PWD"].into_iter().any(has_symlink)))
}

/// libgit2 keeps no tree over 4 KB, and so would unpack a large folder's again for every file in it.
fn keep_large_trees() {
    static ONCE: Once = Once::new();
    // SAFETY: it sets one number, and no `Library` reads that before this has returned.
    ONCE.call_once(|| {
        drop(unsafe { git2::opts::set_cache_object_limit(ObjectType::Tree, MAX_KEPT_TREE_BYTES) })
    });
}

impl Library {
    pub(super) fn open(root: &Path) -> Result<Self> {
        keep_large_trees();
        let git = Repository::open(root)?;
        let mut config = git.config()?;
        if var("GIT_CONFIG_PARAMETERS").is_some() || var("GIT_CONFIG_COUNT").is_some_and(|count| count != "0")
        {
            return Err(Error::failed("Only git reads settings from variables."));
        }
        // Termux's git keeps the system's settings here.
        if let Some(file) = absolute_var("PREFIX").map(|prefix| prefix.join("etc/gitconfig"))
            && file.exists()
        {
            config.add_file(&file, ConfigLevel::System, true)?;
        }
        for (name, level) in [
            ("GIT_CONFIG_SYSTEM", ConfigLevel::System),
            ("GIT_CONFIG_GLOBAL", ConfigLevel::XDG),
            ("GIT_CONFIG_GLOBAL", ConfigLevel::Global),
        ] {
            if let Some(file) = var(name) {
                config.add_file(file.as_ref(), level, true)?;
            }
        }
        if var("GIT_CONFIG_NOSYSTEM").is_some_and(|value| Config::parse_bool(value).unwrap_or(false)) {
            config.add_file("/dev/null".as_ref(), ConfigLevel::System, true)?;
        }
        // Otherwise libgit2 looks at every config file again for each setting that it reads.
        let config = config.snapshot()?;
        if has_include_for_git_alone(&config)? {
            return Err(Error::failed("Only git follows this `includeIf`."));
        }
        git.set_config(&config)?;
        Ok(Self(git))
    }

    fn tree(&self, root: ObjectId) -> Result<Tree<'_>> {
        Ok(self.0.find_object(oid(root)?, None)?.peel_to_tree()?)
    }

    /// Whether git would fetch an object that is missing here.
    fn is_partial(&self) -> Result<bool> {
        Ok(self.0.config()?.entries(Some(r"^remote\..*\.promisor$"))?.next().is_some())
    }

    /// Settings can name hooks, or a folder of them.
    pub(super) fn has_hooks(&self) -> Result<bool> {
        let is_sample = |file: io::Result<DirEntry>| {
            file.is_ok_and(|file| file.path().extension() == Some("sample".as_ref()))
        };
        let has_files = match self.0.commondir().join("hooks").read_dir() {
            Ok(mut files) => !files.all(is_sample),
            Err(error) => error.kind() != io::ErrorKind::NotFound,
        };
        Ok(has_files || self.0.config()?.entries(Some(r"^(hook\.|core\.hookspath$)"))?.next().is_some())
    }

    /// Whether nothing is staged in `index`, as is usual.
    pub(super) fn matches(&self, commit: ObjectId, index: &Path) -> Result<bool> {
        let index = git2::Index::open(index)?;
        Ok(index.iter().all(|entry| is_plain(&entry))
            && self.0.diff_tree_to_index(Some(&self.tree(commit)?), Some(&index), None)?.deltas().len() == 0)
    }

    /// Whether a status would have to read megabytes of files that may only have been touched.
    pub(super) fn has_stale_index(&self) -> bool {
        let (Ok(index), Some(root)) = (self.0.index(), self.0.workdir()) else { return false };
        let written = LazyCell::new(|| self.0.path().join("index").metadata().map_or(0, |meta| meta.mtime()));
        let (mut bytes, mut stale_samples) = (0, 0);
        for entry in index.iter() {
            bytes += u64::from(entry.file_size);
            if bytes >= SAMPLE_BYTES
                && let Ok(meta) = root.join(string(&entry.path)).symlink_metadata()
                && entry.file_size == meta.size() as u32
                && !has_times_of(&entry, &meta, *written)
            {
                stale_samples += bytes / SAMPLE_BYTES;
            }
            bytes %= SAMPLE_BYTES;
        }
        stale_samples >= 2
    }

    /// Whether git2's word that `path` has changed is git's too. It runs no filters.
    fn is_sure_of(&self, path: &str, index: &git2::Index) -> Result<bool> {
        let Some(entry) = index.get_path(path.as_ref(), 0) else { return Ok(true) };
        Ok(is_plain(&entry) && !self.attributes(path)?.rewrites())
    }
}

impl Source for Library {
    fn settings(&self, key: &str) -> Result<Vec<String>> {
        let config = self.0.config()?;
        let mut values = Vec::new();
        if let Some(entries) = if_found(config.multivar(key, None))? {
            entries.for_each(|entry| {
                values.push(if entry.has_value() { string(entry.value_bytes()) } else { "true".to_owned() });
            })?;
        }
        Ok(values)
    }

    fn remotes(&self) -> Result<Vec<String>> {
        Ok(self.0.remotes()?.iter_bytes().map(string).collect())
    }

    fn remote_url(&self, remote: &str, is_for_push: bool) -> Result<Option<String>> {
        let Some(remote) = if_found(self.0.find_remote(remote))? else { return Ok(None) };
        Ok(Some(string(remote.pushurl_bytes().filter(|_| is_for_push).unwrap_or(remote.url_bytes()))))
    }

    fn reference(&self, name: &str) -> Result<Option<ObjectId>> {
        Ok(if_found(self.0.refname_to_id(name))?.map(object_id))
    }

    fn symbolic_target(&self, name: &str) -> Result<Option<String>> {
        let reference = if_found(self.0.find_reference(name))?;
        Ok(reference.and_then(|reference| reference.symbolic_target_bytes().map(string)))
    }

    fn references(&self, folder: &str) -> Result<Vec<(String, ObjectId)>> {
        let mut found = Vec::new();
        for reference in self.0.references_glob(&format!("{folder}*"))? {
            let reference = reference?;
            found.extend(reference.target().map(|id| (string(reference.name_bytes()), object_id(id))));
        }
        found.sort_by(|a, b| a.0.cmp(&b.0));
        Ok(found)
    }

    fn reflog(&self, name: &str) -> Result<Vec<Move>> {
        // Reading a reflog that is not there would create it.
        if !self.0.reference_has_log(name)? {
            return Ok(Vec::new());
        }
        let as_move = |entry: git2::ReflogEntry<'_>| Move {
            from: Some(entry.id_old()).filter(|id| !id.is_zero()).map(object_id),
            to: object_id(entry.id_new()),
            message: string(entry.message_bytes().unwrap_or_default()),
        };
        Ok(self.0.reflog(name)?.iter().map(as_move).collect())
    }

    fn resolve(&self, revision: &str) -> Result<Option<ObjectId>> {
        Ok(Some(object_id(self.0.revparse_single(revision)?.peel_to_commit()?.id())))
    }

    fn unfinished(&self) -> Result<Option<&'static str>> {
        use RepositoryState::*;
        Ok(match self.0.state() {
            Merge => Some("merge"),
            Rebase | RebaseInteractive | RebaseMerge => Some("rebase"),
            CherryPick | CherryPickSequence => Some("cherry-pick"),
            Revert | RevertSequence => Some("revert"),
            _ => None,
        })
    }

    fn has(&self, id: ObjectId) -> Result<bool> {
        Ok(self.0.odb()?.exists(oid(id)?))
    }

    fn object(&self, id: ObjectId) -> Result<Option<Vec<u8>>> {
        let objects = self.0.odb()?;
        match objects.read_header(oid(id)?) {
            Ok((size, _)) if size as u64 > MAX_FILE_BYTES => Ok(None),
            Ok(_) => Ok(Some(objects.read(oid(id)?)?.data().to_vec())),
            Err(error) if error.code() == ErrorCode::NotFound && !self.is_partial()? => Ok(None),
            Err(error) => Err(error.into()),
        }
    }

    fn entry(&self, root: ObjectId, path: &str) -> Result<Option<Version>> {
        match self.tree(root)?.get_path(path.as_ref()) {
            Ok(entry) => Ok(Some(version_of(&entry))),
            // A tree that a partial clone lacks is not found either.
            Err(error) if error.class() == git2::ErrorClass::Odb => Err(error.into()),
            Err(_) => Ok(None),
        }
    }

    fn differences(&self, old: Option<ObjectId>, new: ObjectId) -> Result<Vec<Difference>> {
        let old = old.map(|old| self.tree(old)).transpose()?;
        let mut options = git2::DiffOptions::new();
        options.include_typechange(true);
        let diff = self.0.diff_tree_to_tree(old.as_ref(), Some(&self.tree(new)?), Some(&mut options))?;
        let version = |file: git2::DiffFile<'_>| {
            file.exists().then(|| Version { id: file.id().to_string(), mode: file.mode().into() })
        };
        let difference = |delta: git2::DiffDelta<'_>| Difference {
            path: string(delta.new_file().path_bytes().unwrap_or_default()),
            old: version(delta.old_file()),
            new: version(delta.new_file()),
        };
        Ok(diff.deltas().map(difference).collect())
    }

    fn walk(&self, tip: ObjectId, hidden: &[ObjectId], most: usize) -> Result<Vec<ObjectId>> {
        let mut walk = self.0.revwalk()?;
        walk.push(oid(tip)?)?;
        for commit in hidden {
            walk.hide(oid(*commit)?)?;
        }
        walk.take(most).map(|id| Ok(object_id(id?))).collect()
    }

    fn merge_base(&self, commits: &[ObjectId]) -> Result<Option<ObjectId>> {
        let commits = commits.iter().copied().map(oid).collect::<Result<Vec<_>>>()?;
        Ok(if_found(self.0.merge_base_many(&commits))?.map(object_id))
    }

    fn ahead_behind(&self, ours: ObjectId, theirs: ObjectId) -> Result<(usize, usize)> {
        Ok(self.0.graph_ahead_behind(oid(ours)?, oid(theirs)?)?)
    }

    fn status(&self, lists_ignored: bool) -> Result<Vec<DirtyFile>> {
        let mut options = git2::StatusOptions::new();
        options.include_ignored(true).include_untracked(true).recurse_untracked_dirs(true);
        let statuses = self.0.statuses(Some(&mut options))?;
        let index = self.0.index()?;
        let staged =
            Status::INDEX_NEW | Status::INDEX_MODIFIED | Status::INDEX_DELETED | Status::INDEX_TYPECHANGE;
        let root = self.0.workdir().unwrap_or(self.0.path());
        let unsure = |path: &str| Error::failed(format!("Only git can tell the status of {path}."));
        let mut negations = Negations::default();
        let mut files = Vec::new();
        for entry in statuses.iter() {
            let path = string(entry.path_bytes());
            let status = entry.status();
            let state = match status {
                Status::IGNORED if negations.may_lift(root, &path) => return Err(unsure(&path)),
                Status::IGNORED if !lists_ignored => continue,
                Status::IGNORED => FileState::Ignored,
                // git2 takes any folder with a `.git` for a repository, and git only a sound one.
                Status::WT_NEW if path.ends_with('/') && !is_repository(&root.join(&path)) => {
                    return Err(unsure(&path));
                }
                Status::WT_NEW => FileState::Untracked,
                _ if status.is_conflicted() => FileState::Conflict,
                _ if !self.is_sure_of(&path, &index)? => return Err(unsure(&path)),
                _ if status.is_wt_deleted() || status.is_index_deleted() => FileState::Deleted,
                _ => FileState::Changed,
            };
            files.push(DirtyFile { path, state, is_staged: status.intersects(staged) });
        }
        Ok(files)
    }

    fn staged(&self, path: &str) -> Result<Staged> {
        let index = self.0.index()?;
        let at = |stage| index.get_path(path.as_ref(), stage);
        Ok(match at(0) {
            Some(entry) => Staged::File(Version { id: entry.id.to_string(), mode: entry.mode }),
            None if (1..=3).any(|stage| at(stage).is_some()) => Staged::Conflict,
            None => Staged::Nothing,
        })
    }

    fn is_unwatched(&self, path: &str) -> Result<bool> {
        Ok(self.0.index()?.get_path(path.as_ref(), 0).is_some_and(|entry| {
            is_assumed_unchanged(&entry)
                || git2::IndexEntryExtendedFlag::from_bits_truncate(entry.flags_extended).is_skip_worktree()
        }))
    }

    fn attributes(&self, path: &str) -> Result<Attributes> {
        attributes::of(&self.0, path)
    }

    fn is_ignored(&self, path: &str) -> Result<bool> {
        Ok(self.0.is_path_ignored(path)?)
    }
}
