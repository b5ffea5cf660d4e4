//! Noticing a file that is saved just as git reads it, so that the commit would hold what no card showed.

use super::plan::CommitPlan;
use crate::base::error::{Error, Result};
use crate::clients::git::changes::FileChange;
use crate::clients::git::object::ObjectId;
use crate::clients::git::{Repo, read};
use crate::types::content::{Content, SUBMODULE};
use std::time::SystemTime;

/// A file's size, and when it was written. A filter may change its other times.
type Stamp = (u64, SystemTime);

/// The files that git is about to take from the worktree, each with what was shown and its stamp.
pub(super) struct Reading<'a> {
    repo: &'a Repo,
    files: Vec<(&'a FileChange, &'a Content, Option<Stamp>)>,
}

impl<'a> Reading<'a> {
    pub(super) fn begin(plan: &'a CommitPlan, repo: &'a Repo) -> Self {
        let files = plan.files.iter().filter(|file| plan.whole.contains(&file.path)).filter_map(|file| {
            let shown = file.new.as_ref().filter(|new| new.version.mode != SUBMODULE)?;
            Some((file, shown, stamp(repo, &file.path)))
        });
        Self { repo, files: files.collect() }
    }

    /// From what was shown to what git took into `tree`, for each file in which they differ.
    pub(super) fn unseen_in(&self, tree: ObjectId) -> Result<Vec<FileChange>> {
        let git = self.repo.require_git()?;
        let mut unseen = Vec::new();
        for (file, shown, stamp_before) in &self.files {
            let taken = read::version_in(&git, Some(tree), &file.path)?;
            if taken.as_ref().is_some_and(|taken| taken.id == shown.version.id) {
                continue;
            }
            // A filter gives it another id too. Then it must have been as shown all the while.
            let now =
                FileChange::new(&file.path, file.old.clone(), read::in_worktree(self.repo, &file.path)?);
            let is_as_shown =
                now.normalized(Some(&git)).new.is_some_and(|now| now.version.id == shown.version.id);
            if !is_as_shown || stamp(self.repo, &file.path) != *stamp_before {
                let taken = taken.map(|version| read::in_git(&git, &file.path, version));
                unseen.push(FileChange::new(&file.path, Some((*shown).clone()), taken));
            }
        }
        Ok(unseen)
    }
}

fn stamp(repo: &Repo, path: &str) -> Option<Stamp> {
    let meta = repo.root.join(path).symlink_metadata().ok()?;
    Some((meta.len(), meta.modified().ok()?))
}

pub(super) fn changed_meanwhile(file: &FileChange) -> Error {
    Error::failed(format!("{} changed while it was being committed, so no commit was made.", file.path))
        .hint("Nothing is lost. Commit again.")
}
