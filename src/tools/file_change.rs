//! Putting prepared contents on disk: the second step of write, edit, undo and revert.

use super::scope::Scope;
use crate::base::error::{Error, Result};
use crate::base::files;
use crate::clients::git::changes::FileChange;
use crate::clients::git::program::Git;
use crate::clients::git::{Reader, read};
use crate::types::content::{Change, Content, EXECUTABLE, SYMLINK, Version};
use std::fs::{File, Metadata};
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

pub(super) fn change_of(pair: &FileChange) -> Change {
    let version = |side: &Option<Content>| side.as_ref().map(|content| content.version.clone());
    Change {
        path: pair.path.clone(),
        before: version(&pair.old),
        after: version(&pair.new),
        ..Change::default()
    }
}

pub(crate) fn changed_meanwhile(path: &str) -> Error {
    Error::failed(format!("{path} has changed since it was read, so it was not overwritten."))
        .hint("Read it again, then redo the change.")
}

/// Takes the file from `pair.old` to `pair.new`, unless it no longer is `pair.old`.
pub(super) fn apply(pair: &FileChange, scope: Scope<'_>) -> Result<()> {
    if !scope.repo.is_excluded(&pair.path) {
        scope.store.batch(|| {
            [&pair.old, &pair.new]
                .into_iter()
                .flatten()
                .try_for_each(|content| scope.store.save_blob(content))
        })?;
    }
    let path = scope.repo.root.join(&pair.path);
    let folder = path.parent().unwrap_or(&path);
    let _lock = scope.store.lock_file(&path)?;
    let found = path.symlink_metadata().ok();
    let current = read::in_worktree(scope.repo, &pair.path)?.map(|content| content.version);
    // A folder on the way may have become a symlink.
    if current != change_of(pair).before || files::resolve(folder)? != folder {
        return Err(changed_meanwhile(&pair.path));
    }
    // An editor takes no lock. Held open, the old file still has what is written to it at the last moment.
    let old =
        found.as_ref().filter(|meta| meta.is_file()).and_then(|meta| Some((File::open(&path).ok()?, meta)));
    if !replace(&path, pair, found.as_ref(), scope)? {
        return Err(changed_meanwhile(&pair.path));
    }
    let Some((mut old, meta)) = old else { return Ok(()) };
    if old.metadata().is_ok_and(|now| now.len() == meta.len() && now.modified().ok() == meta.modified().ok())
    {
        return Ok(());
    }
    let mut bytes = Vec::new();
    old.read_to_end(&mut bytes).map_err(|error| Error::io("read", &path, &error))?;
    files::write_atomic(&path, &bytes, Some(meta.permissions().mode() & 0o7777))?;
    Err(changed_meanwhile(&pair.path))
}

/// False if the file is no longer as it was `found`.
fn replace(path: &Path, pair: &FileChange, found: Option<&Metadata>, scope: Scope<'_>) -> Result<bool> {
    let Some(new) = &pair.new else {
        remove(path, scope)?;
        return Ok(true);
    };
    let Some(bytes) = &new.bytes else {
        return Err(Error::failed(format!("The content of {} was not kept.", pair.path)));
    };
    if new.version.mode == SYMLINK {
        link(path, bytes).map_err(|error| Error::io("write", path, &error))?;
        return Ok(true);
    }
    let keeps_mode = pair.old.as_ref().is_some_and(|old| old.version.mode == new.version.mode);
    let own = found.filter(|meta| meta.is_file()).map(|meta| meta.permissions().mode() & 0o666);
    let mode = match (new.version.mode, own) {
        _ if keeps_mode => None,
        (EXECUTABLE, own) => Some(own.map_or(0o755, |own| own | (own & 0o444) >> 2)),
        (_, own) => own.or(pair.old.as_ref().map(|_| 0o644)),
    };
    let is_untouched = || path.symlink_metadata().ok().as_ref().map(files::stamp) == found.map(files::stamp);
    files::write_atomic_if(path, bytes, mode, is_untouched)
}

/// With the folders that it leaves empty.
pub(super) fn remove(path: &Path, scope: Scope<'_>) -> Result<()> {
    std::fs::remove_file(path).map_err(|error| Error::io("delete", path, &error))?;
    let mut folders = path.ancestors().skip(1).take_while(|folder| *folder != scope.repo.root);
    let _ = folders.try_for_each(std::fs::remove_dir);
    Ok(())
}

fn link(path: &Path, target: &[u8]) -> std::io::Result<()> {
    let staging = files::staging_path(path);
    std::fs::create_dir_all(path.parent().unwrap_or(path))?;
    let _ = std::fs::remove_file(&staging);
    std::os::unix::fs::symlink(std::ffi::OsStr::from_bytes(target), &staging)?;
    std::fs::rename(staging, path)
}

/// A version that git holds, as a checkout would write it: with its line ends converted, or fetched from LFS.
pub(super) async fn as_checked_out(content: Content, path: &str, scope: Scope<'_>) -> Result<Content> {
    let Some(git) = scope.repo.git()? else { return Ok(content) };
    let is_filtered = git.attributes(path)?.rewrites() || read::converts_line_ends(&git, path);
    if !is_filtered
        || content.bytes.is_none()
        || content.version.mode == SYMLINK
        || scope.store.blob(&content.version.id)?.is_some()
    {
        return Ok(content);
    }
    let in_head = read::version_in_head(&git, git.head()?.commit, path)?;
    let is_same = |version: &Version| read::comparable(&git, path, version.clone()).id == content.version.id;
    let id = in_head.filter(is_same).unwrap_or_else(|| content.version.clone()).id;
    let owner =
        |git: &Reader, path: &str| git.has(&id).then(|| (git.root().to_owned(), format!("--path={path}")));
    let Some((folder, path_flag)) = git.with_owner(path, owner) else { return Ok(content) };
    let program = Git { folder: &folder, ..scope.git() };
    let bytes = program.feed(&["cat-file", "--filters", &path_flag, &id], b"").await?;
    Ok(Content::new(bytes, content.version.mode))
}
