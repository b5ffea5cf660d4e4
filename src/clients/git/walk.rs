//! Listing a folder's files.

use super::Repo;
use tokio_util::sync::CancellationToken;

/// Where there is no git, files past this many are not tracked.
pub(crate) const MAX_FILES: usize = 20_000;
/// With no `.gitignore` to say so, these would use up the limits.
const REBUILDABLE: [&str; 5] = [".git", "node_modules", "__pycache__", ".venv", ".cache"];

/// Builds are often put in these, but so is source, so they are only kept last.
const BUILD_FOLDERS: [&str; 5] = ["target", "build", "dist", "vendor", "venv"];

/// Whether `path` lies in a folder of dependencies or build output.
pub(crate) fn is_rebuildable(path: &str) -> bool {
    rebuildable_folder(path).is_some()
}

/// The outermost such folder, with its closing slash.
pub(crate) fn rebuildable_folder(path: &str) -> Option<&str> {
    path.match_indices('/').map(|(end, _)| &path[..=end]).find(|folder| {
        let name = folder.rsplit('/').nth(1).unwrap_or_default();
        REBUILDABLE.contains(&name) || BUILD_FOLDERS.contains(&name)
    })
}

/// Whether `path` lies in a folder that never holds the user's own source.
pub(crate) fn is_dependency(path: &str) -> bool {
    path.split('/').rev().skip(1).any(|name| REBUILDABLE.contains(&name))
}

/// The files that are not ignored, up to the limit, found without git.
pub(crate) fn plain_files(repo: &Repo, cancel: &CancellationToken) -> Vec<String> {
    each_file(repo, cancel).take(MAX_FILES).collect()
}

pub(crate) fn each_file(repo: &Repo, cancel: &CancellationToken) -> impl Iterator<Item = String> {
    let mut walk = ignore::WalkBuilder::new(&repo.root);
    walk.hidden(false).require_git(false).parents(false).sort_by_file_name(Ord::cmp);
    let own_data = repo.dirs.data.clone();
    walk.filter_entry(move |entry| {
        !REBUILDABLE.iter().any(|name| entry.file_name() == *name) && entry.path() != own_data
    });
    let entries = walk.build().flatten().take_while(|_| !cancel.is_cancelled());
    let files = entries.filter(|entry| entry.file_type().is_some_and(|kind| !kind.is_dir()));
    files.filter_map(|entry| Some(entry.path().strip_prefix(&repo.root).ok()?.to_str()?.to_owned()))
}

/// The files that are not ignored, up to the limit.
pub(crate) fn all_files(repo: &Repo) -> Vec<String> {
    plain_files(repo, &CancellationToken::new())
}
