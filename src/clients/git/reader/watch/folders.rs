//! Keeping a watch on every folder whose files git would list.

use super::super::{Reader, Staged, library};
use super::inotify::{Allowance, Inotify, joined};
use super::verdict::Judge;
use crate::types::content::SUBMODULE;
use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Plain,
    /// It is ignored, but some files in it are tracked all the same.
    Ignored,
    /// A submodule, or a folder in one.
    Submodule,
}

pub(super) struct Folders {
    pub(super) inotify: Inotify,
    for_every_file: usize,
    /// Those whose entries are all accounted for.
    pub(super) kinds: BTreeMap<String, Kind>,
}

/// What lies at or under a path.
#[derive(Default)]
pub(super) struct Found {
    pub(super) files: BTreeSet<String>,
    /// The folders that are ignored as a whole.
    pub(super) ignored: Vec<String>,
    /// The repositories that are no submodules.
    pub(super) strangers: Vec<String>,
    pub(super) submodules: Vec<String>,
    /// A file has gained a name, and its others may have no watch.
    pub(super) has_new_link: bool,
}

impl Folders {
    pub(super) fn new(git: &Reader, allowance: Allowance, tracked: usize) -> io::Result<Self> {
        Ok(Self {
            inotify: Inotify::new(git.root(), allowance.in_all)?,
            for_every_file: if tracked < allowance.for_every_file { allowance.for_every_file } else { 0 },
            kinds: BTreeMap::new(),
        })
    }

    /// Looks afresh at `path` and all under it, and fails past `most` files. Each is watched before it is read,
    /// so that no change falls between the two.
    pub(super) fn scan(
        &mut self,
        path: &str,
        judge: &Judge<'_>,
        most: usize,
        found: &mut Found,
    ) -> io::Result<()> {
        self.kinds.extract_if(under(path), |_, _| true).for_each(drop);
        self.kinds.remove(path);
        let mut folders = Vec::new();
        match if_there(judge.git.root().join(path).symlink_metadata())? {
            Some(meta) if meta.is_dir() => folders.push(path.to_owned()),
            Some(_) => self.note_file(path.to_owned(), judge.git, found)?,
            None => {}
        }
        while let Some(folder) = folders.pop() {
            for (path, is_folder) in self.enter(folder, judge, found)? {
                if is_folder {
                    folders.push(path);
                } else {
                    self.note_file(path, judge.git, found)?;
                }
            }
            if found.files.len() > most {
                return Err(ErrorKind::FileTooLarge.into());
            }
        }
        Ok(())
    }

    /// The entries that git would look at, and whether each is a folder.
    fn enter(
        &mut self,
        folder: String,
        judge: &Judge<'_>,
        found: &mut Found,
    ) -> io::Result<Vec<(String, bool)>> {
        let git = judge.git;
        let mut kind = self.kinds.get(parent(&folder)).copied().unwrap_or(Kind::Plain);
        let is_root = folder.is_empty();
        let is_tracked = is_root || git.with_owner(&format!("{folder}/"), tracks_under)?;
        let is_submodule = !is_tracked && git.with_owner(&folder, points_to)?;
        if is_submodule {
            kind = Kind::Submodule;
            found.submodules.push(folder.clone());
        } else if kind == Kind::Ignored || (!is_root && judge.is_ignored(&format!("{folder}/")) == Some(true))
        {
            if !is_tracked {
                found.ignored.push(folder);
                return Ok(Vec::new());
            } else if kind == Kind::Plain {
                kind = Kind::Ignored;
            }
        }
        let opened = self.inotify.watch_folder(&folder).and_then(|()| git.root().join(&folder).read_dir());
        let listing = match opened {
            // git passes over it too, and its parent tells when it can be read.
            Err(error) if error.kind() == ErrorKind::PermissionDenied && !is_tracked && !is_submodule => None,
            opened => if_there(opened)?,
        };
        let Some(listing) = listing else { return Ok(Vec::new()) };
        let mut entries = Vec::new();
        for entry in listing {
            let entry = entry?;
            let (name, is_folder) = (entry.file_name(), entry.file_type()?.is_dir());
            match name.to_str() {
                Some(".git") if is_tracked || is_submodule => {}
                // Whether git lists what is in there, only git can say.
                Some(".git") if !library::is_repository(&git.root().join(&folder)) => {
                    return Err(ErrorKind::Unsupported.into());
                }
                Some(".git") => {
                    found.strangers.push(folder);
                    return Ok(Vec::new());
                }
                Some(name) => entries.push((joined(&folder, name), is_folder)),
                None => return Err(ErrorKind::InvalidFilename.into()),
            }
        }
        self.kinds.insert(folder, kind);
        Ok(entries)
    }

    fn note_file(&mut self, path: String, git: &Reader, found: &mut Found) -> io::Result<()> {
        if self.inotify.len() >= self.for_every_file {
            // From now on, some files have none.
            self.for_every_file = 0;
        }
        let is_linked = || git.root().join(&path).symlink_metadata().is_ok_and(|meta| meta.nlink() > 1);
        if self.for_every_file > 0 || is_linked() {
            match self.inotify.watch_file(&path) {
                Err(error) if error.kind() == ErrorKind::PermissionDenied => {}
                is_new => found.has_new_link |= if_there(is_new)? == Some(true) && self.for_every_file == 0,
            }
        }
        found.files.insert(path);
        Ok(())
    }
}

/// `folder` ends with a slash, or is a submodule's root.
fn tracks_under(git: &Reader, folder: &str) -> io::Result<bool> {
    let index = git.library.as_ref().and_then(|library| library.0.index().ok());
    Ok(!folder.is_empty() && index.ok_or(ErrorKind::Unsupported)?.find_prefix(folder).is_ok())
}

fn points_to(git: &Reader, folder: &str) -> io::Result<bool> {
    Ok(match git.staged(folder).map_err(|_| ErrorKind::Unsupported)? {
        Staged::File(version) => version.mode == SUBMODULE,
        Staged::Conflict => git.submodule(folder).is_some(),
        Staged::Nothing => false,
    })
}

/// What has gone meanwhile is reported by its folder's watch.
fn if_there<T>(outcome: io::Result<T>) -> io::Result<Option<T>> {
    match outcome {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        outcome => outcome.map(Some),
    }
}

pub(super) fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

/// Every path that starts with `folder/`. In ASCII, a zero follows the slash.
pub(super) fn under(folder: &str) -> std::ops::Range<String> {
    format!("{folder}/")..format!("{folder}0")
}
