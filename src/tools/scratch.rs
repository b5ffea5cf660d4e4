//! Files outside the repo that the model reaches with no card: its scratch files, and its commands' saved output.
//!
//! Both are kept among the captures, so they expire with those, and `thumb delete sessions` removes them.

use super::scope::Scope;
use crate::base::error::{Error, Result};
use crate::base::{files, text};
use crate::clients::git::{Located, Repo};
use crate::state::workspace::Installation;
use crate::types::log::Log;
use std::fs::File;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

const OUTPUT_KEPT_FOR: Duration = Duration::from_secs(3 * 86_400);
const MOST_OUTPUT_BYTES: u64 = 32 << 20;

/// With no symlink in it, unless a command has put one in the place of `name`.
fn among_captures(install: &Installation, name: &str) -> PathBuf {
    let captures = &install.dirs.captures;
    let resolved = captures.parent().and_then(|parent| files::resolve(parent).ok());
    resolved.map_or_else(|| captures.clone(), |parent| parent.join("captures")).join(name)
}

/// The repo's own folder for scratch files.
pub(crate) fn folder(install: &Installation, repo: &Repo) -> PathBuf {
    among_captures(install, &format!("tmp-{}", &text::digest(&[repo.key().as_bytes()])[..8]))
}

/// Makes the folder, or marks it as still in use.
pub(super) fn create(scope: Scope<'_>) -> Result<PathBuf> {
    let folder = folder(scope.install, scope.repo);
    if File::open(&folder).and_then(|folder| folder.set_modified(SystemTime::now())).is_err() {
        files::create_private_dir(&folder)?;
    }
    Ok(folder)
}

pub(super) fn holds(path: &Located, scope: Scope<'_>) -> bool {
    // Most paths are in the repo, and cost no system call here.
    path.name.contains("captures/tmp-") && path.absolute.starts_with(folder(scope.install, scope.repo))
}

/// Whether `path` holds the output of a command of this session. Other sessions' may be of other repos.
pub(super) fn is_saved_output(path: &Located, scope: Scope<'_>) -> bool {
    let mut saved = Log(scope.events).results().filter_map(|result| result.output.saved.as_deref());
    // A session may have come from another machine, with any path in it.
    saved.any(|saved| path.absolute == Path::new(saved))
        && path.absolute.starts_with(among_captures(scope.install, "output"))
}

/// `output` must hold nothing that the model may not be sent. The same output gets the same path.
pub(super) fn save_output(output: &str, install: &Installation) -> Result<String> {
    let folder = among_captures(install, "output");
    files::create_private_dir(&folder)?;
    let path = folder.join(&text::digest(&[output.as_bytes()])[..12]);
    // Not synced: on a phone's flash that would cost more than the loss of a log in a power cut.
    let _ = std::fs::remove_file(&path);
    let file = File::options().write(true).create_new(true).mode(0o600).open(&path);
    if let Err(error) = file.and_then(|mut file| file.write_all(output.as_bytes())) {
        let _ = std::fs::remove_file(&path);
        return Err(Error::io("write", &path, &error));
    }
    expire_in(&folder);
    Ok(path.to_string_lossy().into_owned())
}

pub(crate) fn expire_outputs(install: &Installation) {
    expire_in(&install.dirs.captures.join("output"));
}

fn expire_in(folder: &Path) {
    let described = |entry: std::fs::DirEntry| {
        let meta = entry.metadata().ok()?;
        Some((meta.modified().ok()?.elapsed().unwrap_or_default(), meta.len(), entry.path()))
    };
    let mut by_age: Vec<_> =
        folder.read_dir().into_iter().flatten().flatten().filter_map(described).collect();
    by_age.sort();
    let mut total = 0;
    for (age, bytes, path) in by_age {
        total += bytes;
        if age > OUTPUT_KEPT_FOR || total > MOST_OUTPUT_BYTES {
            let _ = std::fs::remove_file(path);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn old_output_goes_and_so_does_the_oldest_past_the_budget() {
        let folder = tempfile::tempdir().unwrap();
        let put = |name: &str, hours: u64, megabytes: u64| {
            let file = File::create(folder.path().join(name)).unwrap();
            file.set_len(megabytes << 20).unwrap();
            file.set_modified(SystemTime::now() - Duration::from_secs(hours * 3600)).unwrap();
        };
        let left = || {
            expire_in(folder.path());
            ["new", "older", "stale"].map(|name| folder.path().join(name).exists())
        };
        put("older", 2, 20);
        put("stale", 73, 0);
        assert_eq!(left(), [false, true, false]);
        put("new", 1, 20);
        assert_eq!(left(), [true, false, false]);
    }
}
