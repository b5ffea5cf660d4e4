//! File operations that cannot hang, overflow or leave half a file.

use crate::base::error::{Error, ErrorKind, Result};
use crate::base::text;
use std::fs::{self, File, OpenOptions, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, FileTypeExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Component, Path, PathBuf};
use std::time::{Duration, Instant};

const LOCK_DEADLINE: Duration = Duration::from_secs(20);
const MAX_SYMLINK_DEPTH: u8 = 40;

/// Opens a regular file. Anything else is refused by name, since a FIFO or a device could block for ever.
pub(crate) fn open_regular(path: &Path) -> Result<File> {
    open_known(path, fs::metadata(path).map_err(|error| Error::io("read", path, &error))?.file_type())
}

fn open_known(path: &Path, kind: fs::FileType) -> Result<File> {
    if kind.is_file() {
        let opened = OpenOptions::new().read(true).custom_flags(libc::O_NONBLOCK).open(path);
        return opened.map_err(|error| Error::io("read", path, &error));
    }
    let name = if kind.is_dir() {
        "a folder"
    } else if kind.is_fifo() {
        "a FIFO (named pipe)"
    } else if kind.is_socket() {
        "a socket"
    } else {
        "a device"
    };
    Err(Error::failed(format!("{} is {name}, not a regular file.", path.display())))
}

/// The whole file, or `None` if there is none.
pub(crate) fn read_optional(path: &Path, limit: u64) -> Result<Option<Vec<u8>>> {
    let meta = match fs::metadata(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        found => found.map_err(|error| Error::io("read", path, &error))?,
    };
    let mut file = open_known(path, meta.file_type())?.take(limit + 1);
    let mut bytes = Vec::with_capacity(meta.len().min(limit) as usize + 1);
    file.read_to_end(&mut bytes).map_err(|error| Error::io("read", path, &error))?;
    if bytes.len() as u64 > limit {
        return Err(Error::failed(format!("{} is over the limit of {} KB.", path.display(), limit / 1024)));
    }
    Ok(Some(bytes))
}

/// All of a stream such as stdin, or `None` if it is longer than `limit`. `name` says what it holds.
pub(crate) fn read_text(stream: impl Read, name: &str, limit: u64) -> Result<Option<String>> {
    let mut bytes = Vec::new();
    let read = stream.take(limit + 1).read_to_end(&mut bytes);
    read.map_err(|error| Error::io("read", name.as_ref(), &error).with_kind(ErrorKind::Usage))?;
    if bytes.len() as u64 > limit {
        return Ok(None);
    }
    text::decode(&bytes).exact(name).map(Some)
}

/// Where `write_atomic` stages `path`. The name is fixed, so recovery can remove what a kill left.
pub(crate) fn staging_path(path: &Path) -> PathBuf {
    let name = text::digest(&[path.as_os_str().as_encoded_bytes()]);
    path.with_file_name(format!(".thumb-{}.tmp", &name[..12]))
}

/// Replaces `path` whole or not at all. Without `mode`, an existing file keeps its own.
pub(crate) fn write_atomic(path: &Path, bytes: &[u8], mode: Option<u32>) -> Result<()> {
    write_atomic_if(path, bytes, mode, || true).map(drop)
}

/// Like `write_atomic`, asking `may_replace` once the slow part is done. Returns its answer.
pub(crate) fn write_atomic_if(
    path: &Path,
    bytes: &[u8],
    mode: Option<u32>,
    may_replace: impl FnOnce() -> bool,
) -> Result<bool> {
    let mode = mode.or_else(|| Some(fs::metadata(path).ok()?.permissions().mode() & 0o7777));
    let staging = staging_path(path);
    let attempt = || -> io::Result<bool> {
        fs::create_dir_all(path.parent().unwrap_or(path))?;
        let _ = fs::remove_file(&staging);
        let mut options = OpenOptions::new();
        let mut file = options.write(true).create_new(true).mode(mode.unwrap_or(0o666)).open(&staging)?;
        if let Some(mode) = mode {
            // Undoes the umask. Android's shared storage has no modes and refuses this.
            let _ = file.set_permissions(Permissions::from_mode(mode));
        }
        file.write_all(bytes)?;
        file.sync_all()?;
        if may_replace() {
            fs::rename(&staging, path).map(|()| true)
        } else {
            fs::remove_file(&staging).map(|()| false)
        }
    };
    attempt().map_err(|error| {
        let _ = fs::remove_file(&staging);
        Error::io("write", path, &error)
    })
}

/// Changes whenever the file does, and costs no read.
pub(crate) fn stamp(meta: &fs::Metadata) -> String {
    let modified = format!("{}.{}", meta.mtime(), meta.mtime_nsec());
    format!("stat:{}:{modified}:{}.{}", meta.len(), meta.ctime(), meta.ctime_nsec())
}

pub(crate) fn create_private_dir(path: &Path) -> Result<()> {
    let created = fs::DirBuilder::new().recursive(true).mode(0o700).create(path);
    created.map_err(|error| Error::io("create", path, &error))
}

/// False if another process has the lock. `File::lock` is unsupported on Android.
pub(crate) fn try_lock(file: &File, path: &Path) -> Result<bool> {
    match rustix::fs::flock(file, rustix::fs::FlockOperation::NonBlockingLockExclusive) {
        Ok(()) => Ok(true),
        Err(rustix::io::Errno::WOULDBLOCK) => Ok(false),
        Err(errno) => Err(Error::io("lock", path, &errno.into())
            .hint("Keep XDG_DATA_HOME under $HOME, not on shared storage.")),
    }
}

/// Keeps other thumbs out of `folder` until the file is dropped.
pub(crate) fn lock(folder: &Path) -> Result<File> {
    let file = File::open(folder).map_err(|error| Error::io("open", folder, &error))?;
    let started = Instant::now();
    while !try_lock(&file, folder)? {
        if started.elapsed() > LOCK_DEADLINE {
            return Err(Error::failed(format!("Another thumb keeps {} locked.", folder.display()))
                .hint("End it, then try again."));
        }
        std::thread::sleep(Duration::from_millis(5));
    }
    Ok(file)
}

/// Follows every symlink and `..` in an absolute path, whether or not its end exists.
pub(crate) fn resolve(path: &Path) -> Result<PathBuf> {
    resolve_from(Path::new(""), path)
}

/// Like `resolve` for `folder.join(path)`, where `folder` is known to have no symlinks.
pub(crate) fn resolve_from(folder: &Path, path: &Path) -> Result<PathBuf> {
    fn walk(mut resolved: PathBuf, rest: &Path, links_left: &mut u8) -> Option<PathBuf> {
        for component in rest.components() {
            match component {
                Component::CurDir => {}
                Component::ParentDir => drop(resolved.pop()),
                Component::RootDir | Component::Prefix(_) => resolved.push(component),
                Component::Normal(name) => match fs::read_link(resolved.join(name)) {
                    Ok(target) => {
                        *links_left = links_left.checked_sub(1)?;
                        resolved = walk(resolved, &target, links_left)?;
                    }
                    Err(_) => resolved.push(name),
                },
            }
        }
        Some(resolved)
    }
    let mut links_left = MAX_SYMLINK_DEPTH;
    walk(folder.to_owned(), path, &mut links_left)
        .ok_or_else(|| Error::failed(format!("{} is a loop of symlinks.", folder.join(path).display())))
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::os::unix::fs::symlink;

    #[test]
    fn resolve_follows_dangling_links_and_dots() {
        let dir = tempfile::tempdir().unwrap();
        let root = dir.path().canonicalize().unwrap();
        symlink("../elsewhere/new", root.join("link")).unwrap();
        symlink("loop", root.join("loop")).unwrap();
        let expected = root.parent().unwrap().join("elsewhere/b");
        assert_eq!(resolve(&root.join("missing/../link/../b")).unwrap(), expected);
        assert!(resolve(&root.join("loop")).unwrap_err().message.contains("loop of symlinks"));
    }
}
