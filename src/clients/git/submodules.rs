//! Listing a repo's submodules.

use super::Reader;
use std::rc::Rc;

/// Those that are checked out, each with its folder.
pub(crate) fn checked_out(git: &Reader) -> Vec<(String, Rc<Reader>)> {
    let mut found = Vec::new();
    if git.has_submodules()
        && let Ok(listed) = git2::Config::open(&git.root().join(".gitmodules"))
        && let Ok(paths) = listed.entries(Some(r"^submodule\..*\.path$"))
    {
        let _ = paths.for_each(|entry| {
            let folder = String::from_utf8_lossy(entry.value_bytes()).into_owned();
            found.extend(git.submodule(&folder).map(|submodule| (folder, submodule)));
        });
    }
    found
}
