//! Reading a repository. git is the authority: git2 answers where it gives git's answer, since it starts no
//! process, and the `git` program wherever git2 cannot.

mod attributes;
mod library;
mod plumbing;
mod queries;
mod source;
pub(crate) mod watch;

pub(crate) use source::{Attributes, Difference, Move, Staged};

use super::object::{Commit, ObjectId};
use super::status::{DirtyFile, FileState, Head};
use crate::base::error::{Error, Result};
use crate::types::content::{MAX_FILE_BYTES, Version};
use library::Library;
use plumbing::Plumbing;
use queries::{Checked, Queries};
use source::Source;
use std::cell::{Cell, OnceCell, RefCell};
use std::collections::HashMap;
use std::ffi::OsString;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

/// Its methods that have no comment are those of `Source`.
pub(crate) struct Reader {
    /// `None` for a repository that git2 cannot open, such as one with reftable or SHA-256.
    library: Option<Library>,
    plumbing: Plumbing,
    /// This worktree's git folder.
    pub(crate) own_dir: PathBuf,
    /// The one that all of a repo's worktrees share.
    pub(crate) common_dir: PathBuf,
    has_submodules: OnceCell<bool>,
    /// By folder, whether it turned out to be one or not.
    submodules: RefCell<HashMap<String, Option<Rc<Reader>>>>,
    /// The commits whose parents a shallow clone lacks.
    shallow: OnceCell<String>,
    /// Those of the path that was last asked about, as one file is many times in a row.
    last_attributes: RefCell<Option<(String, Attributes)>>,
    /// Its index belongs to a watch, and must stay as it is.
    has_borrowed_index: Cell<bool>,
}

impl Reader {
    /// No git that it starts sees the `hidden` variables.
    pub(super) fn open(root: &Path, hidden: Arc<[OsString]>) -> Result<Self> {
        let library = Library::open(root).ok();
        let plumbing = Plumbing(Queries::new(root.to_owned(), hidden));
        let (own_dir, common_dir) = match &library {
            Some(Library(git)) => (git.path().to_owned(), git.commondir().to_owned()),
            None => plumbing.folders()?,
        };
        Ok(Self {
            library,
            plumbing,
            own_dir,
            common_dir,
            has_submodules: OnceCell::new(),
            submodules: RefCell::default(),
            shallow: OnceCell::new(),
            last_attributes: RefCell::default(),
            has_borrowed_index: Cell::new(false),
        })
    }

    fn borrow_index(&self, index: &mut git2::Index) {
        if let Some(Library(git)) = &self.library
            && git.set_index(index).is_ok()
        {
            self.has_borrowed_index.set(true);
        }
    }

    fn ask<T>(&self, question: impl Fn(&dyn Source) -> Result<T>) -> Result<T> {
        match self.library.as_ref().map(|library| question(library)) {
            Some(Ok(answer)) => Ok(answer),
            _ => question(&self.plumbing),
        }
    }

    pub(crate) fn root(&self) -> &Path {
        &self.plumbing.0.root
    }

    pub(crate) fn is_linked_worktree(&self) -> bool {
        self.own_dir != self.common_dir
    }

    pub(crate) fn settings(&self, key: &str) -> Vec<String> {
        self.ask(|source| source.settings(key)).unwrap_or_default()
    }

    pub(crate) fn setting(&self, key: &str) -> Option<String> {
        self.settings(key).pop()
    }

    /// A setting that is true or false, in any of git's spellings.
    pub(crate) fn flag(&self, key: &str) -> Option<bool> {
        match self.setting(key)?.to_ascii_lowercase().as_str() {
            "true" | "yes" | "on" | "1" => Some(true),
            "false" | "no" | "off" | "0" | "" => Some(false),
            _ => None,
        }
    }

    pub(crate) fn remotes(&self) -> Result<Vec<String>> {
        self.ask(|source| source.remotes())
    }

    pub(crate) fn remote_url(&self, remote: &str, is_for_push: bool) -> Result<Option<String>> {
        self.ask(|source| source.remote_url(remote, is_for_push))
    }

    pub(crate) fn head(&self) -> Result<Head> {
        let branch = self.symbolic_target("HEAD")?;
        let commit = self.ask(|source| source.reference(branch.as_deref().unwrap_or("HEAD")))?;
        Ok(Head { branch: branch.map(|name| name.trim_start_matches("refs/heads/").to_owned()), commit })
    }

    pub(crate) fn reference(&self, name: &str) -> Option<ObjectId> {
        self.ask(|source| source.reference(name)).ok().flatten()
    }

    pub(crate) fn branch_tip(&self, name: &str) -> Option<ObjectId> {
        self.reference(&format!("refs/heads/{name}"))
    }

    pub(crate) fn symbolic_target(&self, name: &str) -> Result<Option<String>> {
        self.ask(|source| source.symbolic_target(name))
    }

    pub(crate) fn references(&self, folder: &str) -> Result<Vec<(String, ObjectId)>> {
        self.ask(|source| source.references(folder))
    }

    pub(crate) fn reflog(&self, name: &str) -> Result<Vec<Move>> {
        self.ask(|source| source.reflog(name))
    }

    pub(crate) fn resolve(&self, revision: &str) -> Option<ObjectId> {
        self.ask(|source| source.resolve(revision)).ok().flatten()
    }

    /// The operation that waits to be finished by a commit, named as its git command is.
    pub(crate) fn unfinished(&self) -> Option<&'static str> {
        self.ask(|source| source.unfinished()).ok().flatten()
    }

    pub(crate) fn has(&self, id: &str) -> bool {
        id.parse().is_ok_and(|id| self.ask(|source| source.has(id)).unwrap_or(false))
    }

    /// `None` if it is too large, or not to be had.
    pub(crate) fn blob(&self, id: &str) -> Option<Vec<u8>> {
        let id = id.parse().ok()?;
        self.ask(|source| source.object(id)).ok().flatten()
    }

    /// For a blob of any size. Reading fails if git does, so a part never passes for the whole.
    pub(crate) fn stream(&self, id: &str) -> Result<impl Read + use<>> {
        Ok(Checked(self.plumbing.0.start(&["cat-file", "blob", id], true)?))
    }

    /// The blob as a checkout would write it at `path`, unless that is too large.
    pub(super) fn smudged(&self, id: &str, path: &str) -> Result<Option<Vec<u8>>> {
        let args = ["cat-file", "--filters", &format!("--path={path}"), id];
        Ok(self.plumbing.0.bytes(&args, MAX_FILE_BYTES)?.filter(|bytes| bytes.len() as u64 <= MAX_FILE_BYTES))
    }

    pub(crate) fn commit(&self, id: ObjectId) -> Result<Commit> {
        let raw = self.ask(|source| source.object(id))?;
        let mut commit = raw.and_then(|raw| Commit::parse(id, &raw)).ok_or_else(|| {
            Error::failed(format!("Cannot read the commit {}.", id.short()))
                .hint("Check the repo with `git fsck`.")
        })?;
        if self.lacks_parents_of(id) {
            commit.parents.clear();
        }
        Ok(commit)
    }

    /// Whether a shallow clone's history ends at `commit`.
    pub(crate) fn lacks_parents_of(&self, commit: ObjectId) -> bool {
        let read = || std::fs::read_to_string(self.common_dir.join("shallow")).unwrap_or_default();
        self.shallow.get_or_init(read).contains(&commit.to_string())
    }

    pub(crate) fn entry(&self, root: ObjectId, path: &str) -> Result<Option<Version>> {
        self.ask(|source| source.entry(root, path))
    }

    pub(crate) fn differences(&self, old: Option<ObjectId>, new: ObjectId) -> Result<Vec<Difference>> {
        self.ask(|source| source.differences(old, new))
    }

    pub(crate) fn walk(&self, tip: ObjectId, hidden: &[ObjectId], most: usize) -> Result<Vec<ObjectId>> {
        self.ask(|source| source.walk(tip, hidden, most))
    }

    pub(crate) fn merge_base(&self, commits: &[ObjectId]) -> Option<ObjectId> {
        if commits.len() < 2 {
            return None;
        }
        self.ask(|source| source.merge_base(commits)).ok().flatten()
    }

    /// Whether `commit` is `tip` or one of its ancestors.
    pub(crate) fn reaches(&self, tip: ObjectId, commit: ObjectId) -> bool {
        tip == commit || self.merge_base(&[tip, commit]) == Some(commit)
    }

    pub(crate) fn ahead_behind(&self, ours: ObjectId, theirs: ObjectId) -> Result<(usize, usize)> {
        if ours == theirs { Ok((0, 0)) } else { self.ask(|source| source.ahead_behind(ours, theirs)) }
    }

    /// Whether it is sure that the index in the file `index` holds just `commit`.
    pub(crate) fn index_matches(&self, commit: ObjectId, index: &Path) -> bool {
        self.library.as_ref().is_some_and(|library| library.matches(commit, index).unwrap_or(false))
    }

    /// False only if git surely has none to run.
    pub(crate) fn may_have_hooks(&self) -> bool {
        self.library.as_ref().is_none_or(|library| library.has_hooks().unwrap_or(true))
    }

    /// Every file that is staged, changed or untracked, here or in a submodule, sorted.
    pub(crate) fn dirty(&self) -> Result<Vec<DirtyFile>> {
        watch::dirty(self).unwrap_or_else(|| self.status(false))
    }

    /// Always walks. With `lists_ignored`, also each ignored file, and each ignored folder without its contents.
    pub(crate) fn status(&self, lists_ignored: bool) -> Result<Vec<DirtyFile>> {
        if self.has_borrowed_index.get() {
            return Self::open(self.root(), self.plumbing.0.hidden.clone())?.status(lists_ignored);
        }
        let listed = if self.library.as_ref().is_some_and(Library::has_stale_index) {
            self.plumbing.refreshing_status(lists_ignored)?
        } else if self.has_submodules() {
            // git2 would miss a submodule that it cannot open.
            self.plumbing.status(lists_ignored)?
        } else {
            self.ask(|source| source.status(lists_ignored))?
        };
        let mut files = Vec::new();
        for file in listed {
            match file.state {
                FileState::ChangedInside => {
                    let Some(submodule) = self.submodule(&file.path) else { continue };
                    let inside = submodule.status(lists_ignored)?.into_iter();
                    files.extend(
                        inside.map(|own| DirtyFile { path: format!("{}/{}", file.path, own.path), ..own }),
                    );
                }
                // Any other repository inside this one is as good as ignored.
                FileState::Untracked if file.path.ends_with('/') => {
                    files.extend(lists_ignored.then_some(DirtyFile { state: FileState::Ignored, ..file }));
                }
                _ => files.push(file),
            }
        }
        // After `git rm --cached`, git lists a file twice: first as deleted.
        files.sort_by(|a, b| a.path.cmp(&b.path));
        files.dedup_by(|a, b| a.path == b.path);
        Ok(files)
    }

    pub(crate) fn staged(&self, path: &str) -> Result<Staged> {
        self.with_owner(path, |git, path| git.ask(|source| source.staged(path)))
    }

    pub(crate) fn attributes(&self, path: &str) -> Result<Attributes> {
        if let Some((last, attributes)) = &*self.last_attributes.borrow()
            && last == path
        {
            return Ok(attributes.clone());
        }
        let attributes = self.with_owner(path, |git, path| git.ask(|source| source.attributes(path)))?;
        self.last_attributes.replace(Some((path.to_owned(), attributes.clone())));
        Ok(attributes)
    }

    pub(crate) fn is_ignored(&self, path: &str) -> Result<bool> {
        self.with_owner(path, |git, path| git.ask(|source| source.is_ignored(path)))
    }

    pub(crate) fn is_unwatched(&self, path: &str) -> Result<bool> {
        self.with_owner(path, |git, path| git.ask(|source| source.is_unwatched(path)))
    }

    pub(crate) fn has_submodules(&self) -> bool {
        *self.has_submodules.get_or_init(|| self.root().join(".gitmodules").exists())
    }

    /// The repository that is checked out at `folder`, if the index points to it.
    pub(crate) fn submodule(&self, folder: &str) -> Option<Rc<Self>> {
        let open = || {
            let root = self.root().join(folder);
            let is_pointed_to = || {
                let staged = self.ask(|source| source.staged(folder));
                matches!(staged, Ok(Staged::File(_) | Staged::Conflict))
            };
            if !root.join(".git").exists() || root.is_symlink() || !is_pointed_to() {
                return None;
            }
            Self::open(&root, self.plumbing.0.hidden.clone()).ok().map(Rc::new)
        };
        self.submodules.borrow_mut().entry(folder.to_owned()).or_insert_with(open).clone()
    }

    /// The outermost submodule that holds `path`: its folder, itself, and the path from there.
    pub(crate) fn submodule_of<'p>(&self, path: &'p str) -> Option<(&'p str, Rc<Self>, &'p str)> {
        let mut slashes = path.match_indices('/').take_while(|_| self.has_submodules());
        slashes.find_map(|(at, _)| Some((&path[..at], self.submodule(&path[..at])?, &path[at + 1..])))
    }

    /// Calls `read` with the innermost repository that holds `path`, and the path from there.
    pub(crate) fn with_owner<T>(&self, path: &str, read: impl FnOnce(&Self, &str) -> T) -> T {
        match self.submodule_of(path) {
            Some((_, submodule, rest)) => submodule.with_owner(rest, read),
            None => read(self, path),
        }
    }
}
