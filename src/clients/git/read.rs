//! Reading a file's content from the worktree or from git.

use super::Repo;
use crate::base::error::{Error, Result};
use crate::base::files;
use crate::types::content::{Content, EXECUTABLE, MAX_FILE_BYTES, PLAIN, SUBMODULE, SYMLINK, Version};
use git2::{ObjectType, Oid, Repository, Tree};
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;

/// Changes whenever the file does, and costs no read.
pub(crate) fn stamp(meta: &Metadata) -> String {
    let modified = format!("{}.{}", meta.mtime(), meta.mtime_nsec());
    format!("stat:{}:{modified}:{}.{}", meta.len(), meta.ctime(), meta.ctime_nsec())
}

pub(crate) fn mode_of(meta: &Metadata) -> u32 {
    if meta.is_symlink() {
        return SYMLINK;
    }
    if meta.mode() & 0o100 == 0 { PLAIN } else { EXECUTABLE }
}

pub(crate) fn version_in_tree(tree: Option<&Tree<'_>>, path: &str) -> Option<Version> {
    let entry = tree?.get_path(path.as_ref()).ok().filter(|entry| entry.kind() != Some(ObjectType::Tree))?;
    Some(Version { id: entry.id().to_string(), mode: entry.filemode().unsigned_abs() })
}

pub(crate) fn in_tree(git: &Repository, tree: Option<&Tree<'_>>, path: &str) -> Option<Content> {
    Some(in_git(git, version_in_tree(tree, path)?))
}

/// The file as it is now. A symlink's content is its target; a folder or a FIFO is no file.
pub(crate) fn in_worktree(repo: &Repo, path: &str) -> Result<Option<Content>> {
    let absolute = repo.root.join(path);
    let meta = match absolute.symlink_metadata() {
        Ok(meta) if meta.is_file() || meta.is_symlink() => meta,
        Err(error) if error.kind() == std::io::ErrorKind::PermissionDenied => {
            return Err(Error::io("read", &absolute, &error));
        }
        _ => return Ok(None),
    };
    let bytes = if meta.is_symlink() {
        let target = absolute.read_link().map_err(|error| Error::io("read", &absolute, &error))?;
        Some(target.into_os_string().into_encoded_bytes())
    } else if meta.len() > MAX_FILE_BYTES {
        let version = Version { id: stamp(&meta), mode: mode_of(&meta) };
        return Ok(Some(Content { version, bytes: None }));
    } else {
        files::read_optional(&absolute, MAX_FILE_BYTES)?
    };
    Ok(bytes.map(|bytes| Content::new(bytes, mode_of(&meta))))
}

/// The commit that the repository at `path` has checked out.
pub(super) fn of_submodule(repo: &Repo, path: &str) -> Option<Content> {
    let folder = repo.root.join(path);
    if !folder.join(".git").exists() {
        return None;
    }
    let git = Repository::open(folder).ok()?;
    let id = git.head().ok()?.target()?.to_string();
    Some(in_git(&git, Version { id, mode: SUBMODULE }))
}

pub(crate) fn in_git(git: &Repository, version: Version) -> Content {
    if version.mode == SUBMODULE {
        return Content { bytes: Some(format!("Subproject commit {}\n", version.id).into_bytes()), version };
    }
    let read = || {
        let id = Oid::from_str(&version.id).ok()?;
        let (size, _) = git.odb().ok()?.read_header(id).ok()?;
        if size as u64 > MAX_FILE_BYTES {
            return None;
        }
        Some(git.find_blob(id).ok()?.content().to_vec())
    };
    Content { bytes: read(), version }
}
