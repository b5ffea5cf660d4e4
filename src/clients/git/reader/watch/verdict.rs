//! The status of a single file, at a cost that does not grow with the repo.

use super::super::Reader;
use super::super::library::{self, Negations};
use crate::clients::git::object::ObjectId;
use crate::clients::git::read;
use crate::clients::git::status::FileState;
use crate::types::content::{SUBMODULE, SYMLINK, Version};
use git2::{Index, IndexEntry, ObjectType, Oid};
use std::cell::RefCell;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;

pub(super) enum Verdict {
    /// As HEAD has it, or nowhere at all.
    Clean,
    Listed {
        state: FileState,
        is_staged: bool,
    },
    /// It depends on a filter, on line ends, or on something else that only git gets right.
    Unsure,
}

pub(super) struct Judge<'a> {
    pub(super) git: &'a Reader,
    pub(super) index: &'a Index,
    /// In seconds.
    pub(super) index_written: i64,
    pub(super) head: Option<ObjectId>,
    pub(super) negations: RefCell<Negations>,
}

impl Judge<'_> {
    /// `None` if only git can tell. A folder's path ends with a slash.
    pub(super) fn is_ignored(&self, path: &str) -> Option<bool> {
        let is_ignored = self.git.is_ignored(path).ok()?;
        let mut own_and_outer = path.match_indices('/').map(|(end, _)| &path[..end]).chain([path]);
        let may_lift = |path| self.negations.borrow_mut().may_lift(self.git.root(), path);
        (!is_ignored || !own_and_outer.any(may_lift)).then_some(is_ignored)
    }

    /// `meta` is that of the file or symlink at `path`, if there is one.
    pub(super) fn verdict(
        &self,
        path: &str,
        meta: Option<&Metadata>,
        is_in_ignored: bool,
    ) -> Option<Verdict> {
        let committed = read::version_in(self.git, self.head, path).ok()?;
        let at = |stage| self.index.get_path(path.as_ref(), stage);
        let entry = at(0);
        let staged = entry.as_ref().map(|entry| Version { id: entry.id.to_string(), mode: entry.mode });
        if committed.iter().chain(&staged).any(|version| version.mode == SUBMODULE) {
            return None;
        }
        let is_staged = committed != staged;
        let state = match (entry, meta) {
            (None, _) if (1..=3).any(|stage| at(stage).is_some()) => return Some(Verdict::Unsure),
            (None, _) if is_staged => FileState::Deleted,
            (None, None) => return Some(Verdict::Clean),
            (None, Some(_)) if is_in_ignored => FileState::Ignored,
            (None, Some(meta)) => match self.is_ignored(path) {
                // git2 takes a symlink to a folder for a folder here, which `name/` would match.
                Some(true) if meta.is_symlink() => return Some(Verdict::Unsure),
                Some(true) => FileState::Ignored,
                Some(false) => FileState::Untracked,
                None => return Some(Verdict::Unsure),
            },
            (Some(entry), _) if !library::is_plain(&entry) => return Some(Verdict::Unsure),
            (Some(_), None) => FileState::Deleted,
            (Some(_), Some(_)) if is_staged => FileState::Changed,
            (Some(entry), Some(meta)) => match self.differs(path, &entry, meta) {
                Some(true) => FileState::Changed,
                Some(false) => return Some(Verdict::Clean),
                None => return Some(Verdict::Unsure),
            },
        };
        Some(Verdict::Listed { state, is_staged })
    }

    fn differs(&self, path: &str, entry: &IndexEntry, meta: &Metadata) -> Option<bool> {
        if meta.is_symlink() != (entry.mode == SYMLINK) {
            return None;
        } else if read::mode_of(meta) != entry.mode && self.git.flag("core.filemode") != Some(false) {
            return Some(true);
        } else if library::has_times_of(entry, meta, self.index_written) {
            return Some(false);
        } else if entry.file_size != 0 && entry.file_size != meta.size() as u32 {
            // A size of zero is git's mark for an entry that it does not trust.
            return Some(true);
        }
        let absolute = self.git.root().join(path);
        let id = if meta.is_symlink() {
            Oid::hash_object(ObjectType::Blob, absolute.read_link().ok()?.as_os_str().as_encoded_bytes())
        } else {
            Oid::hash_file(ObjectType::Blob, &absolute)
        };
        if id.ok()? == entry.id {
            return Some(false);
        }
        let is_converted =
            self.git.attributes(path).ok()?.rewrites() || read::converts_line_ends(self.git, path);
        (!is_converted).then_some(true)
    }
}
