//! Reading a file's content from the worktree or from git.

use super::object::{ObjectId, TREE};
use super::{Reader, Repo};
use crate::base::error::{Error, Result};
use crate::base::files;
use crate::types::content::{
    Content, EXECUTABLE, MAX_FILE_BYTES, PLAIN, SUBMODULE, SYMLINK, Version, is_binary,
};
use crate::types::diff;
use std::fs::Metadata;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

pub(crate) fn mode_of(meta: &Metadata) -> u32 {
    if meta.is_symlink() {
        return SYMLINK;
    }
    if meta.mode() & 0o100 == 0 { PLAIN } else { EXECUTABLE }
}

/// `root` is a commit or a tree.
pub(crate) fn version_in(git: &Reader, root: Option<ObjectId>, path: &str) -> Result<Option<Version>> {
    let Some(root) = root else { return Ok(None) };
    Ok(git.entry(root, path)?.filter(|version| version.mode != TREE))
}

/// In `head`, or in the HEAD of the submodule that holds `path`.
pub(crate) fn version_in_head(git: &Reader, head: Option<ObjectId>, path: &str) -> Result<Option<Version>> {
    match git.submodule_of(path) {
        Some((_, submodule, rest)) => version_in_head(&submodule, submodule.head()?.commit, rest),
        None => version_in(git, head, path),
    }
}

pub(crate) fn in_head(git: &Reader, head: Option<ObjectId>, path: &str) -> Result<Option<Content>> {
    Ok(version_in_head(git, head, path)?.map(|version| like_worktree(git, path, version)))
}

/// What lies at `path` itself. As for git, nothing does if a folder on the way is a symlink.
pub(crate) fn metadata(repo: &Repo, path: &str) -> io::Result<Metadata> {
    let meta = repo.root.join(path).symlink_metadata()?;
    let mut folders =
        path.match_indices('/').filter(|(end, _)| *end > 0).map(|(end, _)| repo.root.join(&path[..end]));
    if folders.any(|folder| folder.is_symlink()) { Err(io::ErrorKind::NotFound.into()) } else { Ok(meta) }
}

/// The file as it is now. A symlink's content is its target; a folder or a FIFO is no file.
pub(crate) fn in_worktree(repo: &Repo, path: &str) -> Result<Option<Content>> {
    let absolute = repo.root.join(path);
    let meta = match metadata(repo, path) {
        Ok(meta) if meta.is_file() || meta.is_symlink() => meta,
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
            return Err(Error::io("read", &absolute, &error));
        }
        _ => return Ok(None),
    };
    let bytes = if meta.is_symlink() {
        let target = absolute.read_link().map_err(|error| Error::io("read", &absolute, &error))?;
        Some(target.into_os_string().into_encoded_bytes())
    } else if meta.len() > MAX_FILE_BYTES {
        let version = Version { id: files::stamp(&meta), mode: mode_of(&meta) };
        return Ok(Some(Content { version, bytes: None }));
    } else {
        files::read_optional(&absolute, MAX_FILE_BYTES)?
    };
    Ok(bytes.map(|bytes| Content::new(bytes, mode_of(&meta))))
}

/// The commit that the submodule at `path` has checked out.
pub(crate) fn of_submodule(git: &Reader, path: &str) -> Option<Content> {
    let commit = git.with_owner(path, |git, path| git.submodule(path))?.head().ok()?.commit?;
    Some(in_git(git, path, Version { id: commit.to_string(), mode: SUBMODULE }))
}

/// What git holds for `path`, as a person would read it: through its filter, if it has one. The id stays git's.
pub(crate) fn in_git(git: &Reader, path: &str, version: Version) -> Content {
    let bytes = git.with_owner(path, |git, path| match version.mode {
        SUBMODULE => Some(format!("Subproject commit {}\n", version.id).into_bytes()),
        _ if !is_rewritten(git, path, &version) => git.blob(&version.id),
        _ => match lfs_object(git, &version.id) {
            Some(object) => files::read_optional(&object, MAX_FILE_BYTES).ok().flatten(),
            // Without its key or its program, a filter leaves the worktree with the blob too.
            None => smudged(git, path, &version.id).unwrap_or_else(|_| git.blob(&version.id)),
        },
    });
    Content { bytes, version }
}

/// Its line ends are those of a blob, as for any other file.
fn smudged(git: &Reader, path: &str, id: &str) -> Result<Option<Vec<u8>>> {
    let bytes = git.smudged(id, path)?;
    let is_converted = |bytes: &[u8]| !is_binary(bytes) && converts_line_ends(git, path);
    Ok(bytes.map(|bytes| if is_converted(&bytes) { diff::without_cr(&bytes).0 } else { bytes }))
}

/// Like `in_git`, with the id that the same content has in the worktree, so that the two can be compared.
pub(crate) fn like_worktree(git: &Reader, path: &str, version: Version) -> Content {
    let has_other_id = has_other_id(git, path, &version);
    match in_git(git, path, version) {
        Content { version, bytes: Some(bytes) } if has_other_id => Content::new(bytes, version.mode),
        content => content,
    }
}

/// The version that `like_worktree` would give. In most repos, nothing has to be read for it.
pub(crate) fn comparable(git: &Reader, path: &str, version: Version) -> Version {
    if has_other_id(git, path, &version) { like_worktree(git, path, version).version } else { version }
}

/// In the worktree, an id is the SHA-1 of the bytes as they are there.
fn has_other_id(git: &Reader, path: &str, version: &Version) -> bool {
    const SHA256_DIGITS: usize = 64;
    version.mode != SUBMODULE && (version.id.len() == SHA256_DIGITS || is_rewritten(git, path, version))
}

fn is_rewritten(git: &Reader, path: &str, version: &Version) -> bool {
    version.is_file() && git.attributes(path).is_ok_and(|found| found.rewrites())
}

pub(crate) fn converts_line_ends(git: &Reader, path: &str) -> bool {
    let attributes = git.attributes(path).unwrap_or_default();
    let is_automatic = |git: &Reader, _: &str| {
        git.flag("core.autocrlf").unwrap_or_else(|| git.setting("core.autocrlf").is_some())
    };
    match attributes.text {
        Some(text) => text != "unset",
        None => attributes.eol.is_some() || git.with_owner(path, is_automatic),
    }
}

/// The file that holds the content, if the blob is an LFS pointer and that has been fetched.
pub(crate) fn lfs_object(git: &Reader, id: &str) -> Option<PathBuf> {
    let pointer = String::from_utf8(git.blob(id)?).ok()?;
    let mut lines = pointer.strip_prefix("version https://git-lfs")?.lines();
    let hash = lines.find_map(|line| line.strip_prefix("oid sha256:"))?.parse::<ObjectId>().ok()?.to_string();
    let storage = git.common_dir.join(git.setting("lfs.storage").unwrap_or_else(|| "lfs".to_owned()));
    let object = storage.join("objects").join(&hash[..2]).join(&hash[2..4]).join(&hash);
    object.is_file().then_some(object)
}
