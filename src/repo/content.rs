//! A file's content at one moment, and its name in checkpoints.

use super::Repo;
use crate::error::{Error, Result};
use crate::files;
use crate::store::Store;
use git2::{ObjectType, Oid, Repository, Tree};
use serde::{Deserialize, Serialize};
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;

/// Larger files are neither edited, diffed nor checkpointed.
pub(crate) const MAX_FILE_BYTES: u64 = 8 << 20;
pub(crate) const PLAIN: u32 = 0o100_644;
pub(crate) const EXECUTABLE: u32 = 0o100_755;
pub(crate) const SYMLINK: u32 = 0o120_000;
pub(crate) const SUBMODULE: u32 = 0o160_000;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Version {
    /// The content's git blob id or, for a file that was not read, its `stamp`.
    pub(crate) id: String,
    /// As git has it: plain, executable or a symlink.
    pub(crate) mode: u32,
}

/// What one effect did to one file. `None` is no file.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Change {
    pub(crate) path: String,
    pub(crate) before: Option<Version>,
    pub(crate) after: Option<Version>,
    /// The file is older than the effect, which brought it from where no checkpoint reaches.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_moved_in: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Content {
    pub(crate) version: Version,
    /// `None` if the file is too large, or was not kept.
    pub(crate) bytes: Option<Vec<u8>>,
}

pub(crate) fn blob_id(bytes: &[u8]) -> String {
    Oid::hash_object(ObjectType::Blob, bytes)
        .map_or_else(|_| crate::text::digest(&[bytes]), |id| id.to_string())
}

/// Changes whenever the file does, and costs no read.
pub(super) fn stamp(meta: &Metadata) -> String {
    format!(
        "stat:{}:{}.{}:{}.{}",
        meta.len(),
        meta.mtime(),
        meta.mtime_nsec(),
        meta.ctime(),
        meta.ctime_nsec()
    )
}

pub(super) fn mode_of(meta: &Metadata) -> u32 {
    match meta.mode() & 0o100 {
        _ if meta.is_symlink() => SYMLINK,
        0 => PLAIN,
        _ => EXECUTABLE,
    }
}

impl Content {
    pub(crate) fn new(bytes: Vec<u8>, mode: u32) -> Self {
        Self { version: Version { id: blob_id(&bytes), mode }, bytes: Some(bytes) }
    }

    /// The file as it is now. A symlink's content is its target; a folder or a FIFO is no file.
    pub(crate) fn in_worktree(repo: &Repo, path: &str) -> Result<Option<Self>> {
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
            return Ok(Some(Self {
                version: Version { id: stamp(&meta), mode: mode_of(&meta) },
                bytes: None,
            }));
        } else {
            files::read_optional(&absolute, MAX_FILE_BYTES)?
        };
        Ok(bytes.map(|bytes| Self::new(bytes, mode_of(&meta))))
    }

    /// The commit that the repository at `path` has checked out.
    pub(super) fn of_submodule(repo: &Repo, path: &str) -> Option<Self> {
        let folder = Some(repo.root.join(path)).filter(|folder| folder.join(".git").exists())?;
        let git = Repository::open(folder).ok()?;
        let id = git.head().ok()?.target()?.to_string();
        Some(Self::in_git(&git, Version { id, mode: SUBMODULE }))
    }

    pub(crate) fn in_git(git: &Repository, version: Version) -> Self {
        if version.mode == SUBMODULE {
            return Self { bytes: Some(format!("Subproject commit {}\n", version.id).into_bytes()), version };
        }
        let read = || {
            let id = Oid::from_str(&version.id).ok()?;
            let (size, _) = git.odb().ok()?.read_header(id).ok()?;
            (size as u64 <= MAX_FILE_BYTES)
                .then(|| git.find_blob(id).ok())?
                .map(|blob| blob.content().to_vec())
        };
        Self { bytes: read(), version }
    }

    /// From thumb's checkpoints, else from git.
    pub(crate) fn recorded(store: &Store, git: Option<&Repository>, version: &Version) -> Result<Self> {
        Ok(match (store.blob(&version.id)?, git) {
            (None, Some(git)) => Self::in_git(git, version.clone()),
            (bytes, _) => Self { version: version.clone(), bytes },
        })
    }

    pub(crate) fn is_binary(&self) -> bool {
        self.bytes.as_deref().is_some_and(is_binary)
    }
}

/// Text in any 8-bit encoding has no NULs and few control characters.
pub(crate) fn is_binary(bytes: &[u8]) -> bool {
    let sample = &bytes[..bytes.len().min(8192)];
    let controls =
        sample.iter().filter(|byte| **byte < 0x20 && !b"\t\n\r\x0c\x1b\x08".contains(byte)).count();
    sample.contains(&0) || (controls > 2 && controls * 20 > sample.len())
}

pub(crate) fn version_in_tree(tree: Option<&Tree<'_>>, path: &str) -> Option<Version> {
    let entry = tree?.get_path(path.as_ref()).ok().filter(|entry| entry.kind() != Some(ObjectType::Tree))?;
    Some(Version { id: entry.id().to_string(), mode: entry.filemode().unsigned_abs() })
}

/// One change for each file: from its first state to its last.
pub(crate) fn net_changes<'a>(changes: impl IntoIterator<Item = &'a Change>) -> Vec<Change> {
    let mut by_path: std::collections::BTreeMap<&str, Change> = Default::default();
    for change in changes {
        by_path.entry(&change.path).or_insert_with(|| change.clone()).after.clone_from(&change.after);
    }
    by_path.into_values().filter(|change| change.before != change.after).collect()
}
