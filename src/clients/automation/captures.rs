//! Screenshots, dumps and reports on disk: private, and deleted as they age.

use crate::base::dirs::Dirs;
use crate::base::error::{Error, Result};
use crate::base::{files, text};
use std::path::{Path, PathBuf};
use std::time::Duration;

const KEPT_FOR: Duration = Duration::from_secs(3 * 86_400);
const MOST_KEPT: usize = 100;

/// A new folder, made once those that have expired are gone.
pub(super) fn new_folder(dirs: &Dirs) -> Result<PathBuf> {
    expire(dirs);
    let folder = dirs.captures.join(text::new_id());
    files::create_private_dir(&folder)?;
    Ok(folder)
}

/// Returns the path, to be shown.
pub(super) fn save(folder: &Path, name: &str, bytes: &[u8]) -> Result<String> {
    let path = folder.join(name);
    std::fs::write(&path, bytes).map_err(|error| Error::io("write", &path, &error))?;
    Ok(path.display().to_string())
}

pub(crate) fn delete_all(dirs: &Dirs) -> Result<()> {
    let root = &dirs.captures;
    if root.exists() {
        std::fs::remove_dir_all(root).map_err(|error| Error::io("delete", root, &error))?;
    }
    Ok(())
}

pub(crate) fn expire(dirs: &Dirs) {
    let entries = dirs.captures.read_dir().into_iter().flatten().flatten();
    let mut by_age: Vec<(Duration, PathBuf)> = entries
        .filter_map(|entry| {
            Some((entry.metadata().ok()?.modified().ok()?.elapsed().unwrap_or_default(), entry.path()))
        })
        .collect();
    by_age.sort();
    for (index, (age, folder)) in by_age.into_iter().enumerate() {
        if index >= MOST_KEPT || age > KEPT_FOR {
            let _ = std::fs::remove_dir_all(folder);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::time::SystemTime;

    #[test]
    fn old_and_surplus_captures_go() {
        let home = tempfile::tempdir().unwrap();
        let dirs = crate::base::testing::dirs(home.path());
        let old = new_folder(&dirs).unwrap();
        std::fs::File::open(&old).unwrap().set_modified(SystemTime::now() - KEPT_FOR * 2).unwrap();
        let young = new_folder(&dirs).unwrap();
        assert_eq!((old.exists(), young.exists()), (false, true));
        for _ in 0..MOST_KEPT + 5 {
            new_folder(&dirs).unwrap();
        }
        assert_eq!(dirs.captures.read_dir().unwrap().count(), MOST_KEPT + 1);
    }
}
