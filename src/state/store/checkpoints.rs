//! What undo is made from: each turn's file changes, worktree snapshots, and their contents.

use super::{Store, encode};
use crate::base::error::Result;
use crate::base::secrets;
use crate::types::content::{Change, Content};
use crate::types::event::Output;
use crate::types::snapshot::Snapshot;
use rusqlite::params;

impl Store {
    /// A file that holds one of thumb's own keys is not kept, and so cannot be restored.
    pub(crate) fn save_blob(&self, content: &Content) -> Result<()> {
        let Some(bytes) = content.bytes.as_ref().filter(|bytes| !secrets::appear_in(bytes)) else {
            return Ok(());
        };
        let sql = "INSERT INTO blobs VALUES (?, unixepoch(), ?) ON CONFLICT DO UPDATE SET time = unixepoch() WHERE time < unixepoch() - 600";
        self.execute(sql, params![content.version.id, bytes]).map(drop)
    }

    pub(crate) fn blob(&self, id: &str) -> Result<Option<Vec<u8>>> {
        self.first("SELECT bytes FROM blobs WHERE id = ?", [id])
    }

    pub(crate) fn save_snapshot(&self, repo: &str, snapshot: &Snapshot) -> Result<i64> {
        self.execute(
            "INSERT INTO snapshots (repo, body, time) VALUES (?, ?, unixepoch())",
            [repo, &encode(snapshot)?],
        )?;
        Ok(self.db.last_insert_rowid())
    }

    pub(crate) fn snapshot(&self, id: i64) -> Result<Option<Snapshot>> {
        Ok(self.records("SELECT body FROM snapshots WHERE id = ?", [id])?.pop())
    }

    pub(crate) fn latest_snapshot(&self, repo: &str) -> Result<Option<Snapshot>> {
        let sql = "SELECT body FROM snapshots WHERE id = (SELECT max(id) FROM snapshots WHERE repo = ?)";
        Ok(self.records(sql, [repo])?.pop())
    }

    pub(super) fn record_edits(&self, repo: &str, turn: &str, output: &Output) -> Result<()> {
        if let Some(mark) = &output.undo {
            let sql = "UPDATE edits SET undone = ?, head_at_undo = ? WHERE repo = ? AND turn = ?";
            return self.execute(sql, params![mark.is_undone, mark.head, repo, mark.turn]).map(drop);
        }
        for change in &output.changes {
            self.execute(
                "INSERT INTO edits (repo, turn, change, revert, time) VALUES (?, ?, ?, ?, unixepoch())",
                params![repo, turn, encode(change)?, output.is_revert],
            )?;
        }
        Ok(())
    }

    /// The repo's last turn that changed files and has not been undone.
    pub(crate) fn undoable_turn(&self, repo: &str) -> Result<Option<String>> {
        self.first("SELECT turn FROM edits WHERE repo = ? AND NOT undone ORDER BY seq DESC LIMIT 1", [repo])
    }

    /// Like `undoable_turn`, passing over the user's reverts.
    pub(crate) fn last_working_turn(&self, repo: &str) -> Result<Option<String>> {
        self.first(
            "SELECT turn FROM edits WHERE repo = ? AND NOT undone AND NOT revert ORDER BY seq DESC LIMIT 1",
            [repo],
        )
    }

    /// The turn that was undone last, unless files have been changed since.
    pub(crate) fn redoable_turn(&self, repo: &str) -> Result<Option<String>> {
        let sql = "SELECT turn FROM edits WHERE repo = ?1 \
                   AND seq > (SELECT coalesce(max(seq), 0) FROM edits WHERE repo = ?1 AND NOT undone) ORDER BY seq LIMIT 1";
        self.first(sql, [repo])
    }

    pub(crate) fn head_at_undo(&self, repo: &str, turn: &str) -> Result<Option<String>> {
        self.first(
            "SELECT head_at_undo FROM edits WHERE repo = ? AND turn = ? AND head_at_undo NOT NULL LIMIT 1",
            [repo, turn],
        )
    }

    /// Across sessions, newest first.
    pub(crate) fn latest_edits(&self, repo: &str, most: u32) -> Result<Vec<Change>> {
        let sql = "SELECT change FROM edits WHERE repo = ? ORDER BY seq DESC LIMIT ?";
        self.records(sql, params![repo, most])
    }

    pub(crate) fn edits(&self, repo: &str, turn: &str) -> Result<Vec<Change>> {
        self.records("SELECT change FROM edits WHERE repo = ? AND turn = ? ORDER BY seq", [repo, turn])
    }
}
