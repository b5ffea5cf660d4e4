//! The worktrees of tasks.

use super::Store;
use crate::base::error::Result;
use rusqlite::params;
use serde::Serialize;

#[derive(Debug, Clone, PartialEq, Serialize)]
pub(crate) struct Worktree {
    /// Also that of its first session.
    pub(crate) id: String,
    /// The repo that it was made from.
    pub(crate) repo: String,
    pub(crate) folder: String,
    pub(crate) branch: String,
    /// The branch that it merges into. `None` if it started from a detached HEAD.
    pub(crate) base: Option<String>,
    /// When it was ready for work, in milliseconds since 1970.
    #[serde(skip)]
    pub(crate) ready: i64,
}

impl Store {
    pub(crate) fn save_worktree(&self, worktree: &Worktree) -> Result<()> {
        let Worktree { id, repo, folder, branch, base, ready } = worktree;
        let sql =
            "INSERT INTO worktrees VALUES (?, ?, ?, ?, ?, ?6) ON CONFLICT (id) DO UPDATE SET ready = ?6";
        self.execute(sql, params![id, repo, folder, branch, base, ready]).map(drop)
    }

    /// Oldest first.
    pub(crate) fn worktrees(&self) -> Result<Vec<Worktree>> {
        self.rows("SELECT * FROM worktrees ORDER BY rowid", [], |row| {
            let (id, repo, folder, branch, base, ready) = row.try_into()?;
            Ok(Worktree { id, repo, folder, branch, base, ready })
        })
    }

    pub(crate) fn worktree_at(&self, folder: &str) -> Result<Option<Worktree>> {
        Ok(self.worktrees()?.into_iter().find(|worktree| worktree.folder == folder))
    }

    /// Its sessions move to the repo that it was made from, where they can go on.
    pub(crate) fn forget_worktree(&self, worktree: &Worktree) -> Result<()> {
        self.batch(|| {
            self.execute("UPDATE sessions SET repo = ? WHERE repo = ?", [&worktree.repo, &worktree.folder])?;
            self.execute("DELETE FROM worktrees WHERE id = ?", [&worktree.id]).map(drop)
        })
    }
}
