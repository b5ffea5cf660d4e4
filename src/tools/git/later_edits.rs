//! What the user wrote while a pull's rebase stood half done. Ending the rebase would discard it.

use super::checkout::{content, is_part_of};
use crate::base::error::Result;
use crate::base::text;
use crate::clients::git::changes::FileChange;
use crate::clients::git::object::ObjectId;
use crate::clients::git::reader::Difference;
use crate::clients::git::{Reader, read};
use crate::tools::file_change;
use crate::tools::review::bytes;
use crate::tools::scope::Scope;
use crate::types::content::{Content, PLAIN, SUBMODULE};
use crate::types::diff;

pub(super) struct LaterEdits {
    /// Keeps them until they are back in the worktree.
    stash: ObjectId,
    in_worktree: Vec<Difference>,
    /// Files with content that only the index has.
    only_staged: Vec<String>,
}

/// Of a stash, the files are in its own tree and the index in its second parent's.
pub(super) fn parts_of(git: &Reader, stash: ObjectId) -> Result<Vec<ObjectId>> {
    Ok([stash].into_iter().chain(git.commit(stash)?.parents.get(1).copied()).collect())
}

impl LaterEdits {
    /// Stashes any content that none of the `known` commits has.
    pub(super) async fn save(known: &[ObjectId], scope: Scope<'_>) -> Result<Option<Self>> {
        let program = scope.git().unstoppable();
        let Ok(stash) = program.run(&["stash", "create"]).await?.parse() else { return Ok(None) };
        let git = scope.repo.require_git()?;
        let head = git.head()?.commit;
        let is_new = |file: &Difference| {
            let now = content(&git, &file.path, &file.new);
            let holds_it = |commit: &ObjectId| {
                let version = read::version_in(&git, Some(*commit), &file.path).ok().flatten();
                version == file.new || is_part_of(&now, bytes(&content(&git, &file.path, &version)))
            };
            file.new.as_ref().is_some_and(|new| new.mode != SUBMODULE) && !known.iter().any(holds_it)
        };
        let mut parts = Vec::new();
        for part in parts_of(&git, stash)? {
            parts.push(git.differences(head, part)?.into_iter().filter(is_new).collect::<Vec<_>>());
        }
        let in_worktree = parts.remove(0);
        let only_staged = parts.concat().into_iter().filter(|file| !in_worktree.contains(file));
        let only_staged: Vec<String> = only_staged.map(|file| file.path).collect();
        if in_worktree.is_empty() && only_staged.is_empty() {
            return Ok(None);
        }
        let message = "thumb: edits made during an interrupted pull";
        program.run(&["stash", "store", "-m", message, &stash.to_string()]).await?;
        Ok(Some(Self { stash, in_worktree, only_staged }))
    }

    /// Merges them into the files as they are now. Returns a sentence on any that stay in the stash.
    pub(super) async fn bring_back(self, scope: Scope<'_>) -> Result<String> {
        let git = scope.repo.require_git()?;
        let mut left = self.only_staged;
        for file in self.in_worktree {
            let [base, edited] = [&file.old, &file.new].map(|version| content(&git, &file.path, version));
            let now = read::in_worktree(scope.repo, &file.path)?;
            let is_readable = [&base, &edited, &now].into_iter().flatten().all(|side| side.bytes.is_some());
            let mode = file.new.map_or(PLAIN, |version| version.mode);
            let merged = diff::merge(bytes(&base), bytes(&edited), bytes(&now)).filter(|_| is_readable);
            let change =
                merged.map(|merged| FileChange::new(&file.path, now, Some(Content::new(merged, mode))));
            if change.is_none_or(|change| file_change::apply(&change, scope).is_err()) {
                left.push(file.path);
            }
        }
        if !left.is_empty() {
            return Ok(format!(
                " What you wrote meanwhile in {} is in the stash: `git show {}:FILE`.",
                text::some_of(&left, 10),
                self.stash.short()
            ));
        }
        if git.reference("refs/stash") == Some(self.stash) {
            scope.git().unstoppable().run(&["stash", "drop", "-q"]).await?;
        }
        Ok(String::new())
    }
}
