//! Submodules that are not at the commit which their repo points to.

use super::checkout;
use crate::base::error::Result;
use crate::base::text;
use crate::clients::git::object::ObjectId;
use crate::clients::git::program::literal;
use crate::clients::git::{Reader, read};
use crate::tools::scope::Scope;
use crate::types::content::SUBMODULE;

/// Whether the submodule at `folder` has yet to follow HEAD's pointer. To commit its own would take that back.
pub(super) fn is_behind(git: &Reader, folder: &str) -> bool {
    let is_behind = |git: &Reader, folder: &str| -> Option<bool> {
        let submodule = git.submodule(folder)?;
        let pointer = read::version_in(git, git.head().ok()?.commit, folder).ok()??.id;
        let (wanted, own) = (pointer.parse().ok()?, submodule.head().ok()?.commit?);
        Some(own != wanted && (!submodule.has(&pointer) || submodule.reaches(wanted, own)))
    };
    git.with_owner(folder, is_behind) == Some(true)
}

/// After HEAD has moved from `before`: updates the submodules if git is set to, and says which are left.
pub(super) async fn follow(before: Option<ObjectId>, scope: Scope<'_>) -> Result<String> {
    let git = scope.repo.require_git()?;
    let Some(head) = git.head()?.commit.filter(|_| git.has_submodules()) else { return Ok(String::new()) };
    let mut stale = Vec::new();
    for file in git.differences(before, head)? {
        let own = read::of_submodule(&git, &file.path).map(|content| content.version);
        if own.is_some() && own == file.old && file.new.is_some_and(|new| new.mode == SUBMODULE) {
            stale.push(file.path);
        }
    }
    if stale.is_empty() {
        return Ok(String::new());
    }
    let names = text::some_of(&stale, 10);
    if git.flag("submodule.recurse") != Some(true) {
        return Ok(format!(
            "\nThe submodule {names} is still at its old commit. `git submodule update` moves it."
        ));
    }
    let paths: Vec<String> = stale.iter().map(literal).collect();
    let mut args = vec!["submodule", "update", "--recursive", "--"];
    args.extend(paths.iter().map(String::as_str));
    match checkout::run_git(scope.git(), &args, scope).await {
        Ok(_) => Ok(format!("\nUpdated the submodule {names}.")),
        Err(failed) => Ok(format!("\nThe submodule {names} was not updated. {}", failed.error)),
    }
}
