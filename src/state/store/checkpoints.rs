//! What undo is made from: each turn's file changes, and their contents.

use super::{Store, encode};
use crate::base::error::Result;
use crate::base::secrets;
use crate::types::content::{Change, Content};
use crate::types::event::Output;
use rusqlite::params;
use std::collections::HashMap;

impl Store {
    /// A file that holds one of thumb's own keys is not kept, and so cannot be restored.
    pub(crate) fn save_blob(&self, content: &Content) -> Result<()> {
        let Some(bytes) = content.bytes.as_ref().filter(|bytes| !secrets::appear_in(bytes)) else {
            return Ok(());
        };
        let sql = "INSERT INTO blobs VALUES (?, unixepoch(), ?) ON CONFLICT DO UPDATE SET time = unixepoch() WHERE time < unixepoch() - 60";
        self.execute(sql, params![content.version.id, bytes]).map(drop)
    }

    pub(crate) fn blob(&self, id: &str) -> Result<Option<Vec<u8>>> {
        self.first("SELECT bytes FROM blobs WHERE id = ?", [id])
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

    /// The last turn that changed files and has not been undone: of `preferred` if there is one, else the repo's.
    pub(crate) fn undoable_turn(&self, repo: &str, preferred: &[&str]) -> Result<Option<String>> {
        self.last_turn_where("NOT undone", repo, preferred)
    }

    /// Like `undoable_turn`, passing over the user's reverts.
    pub(crate) fn last_working_turn(&self, repo: &str, preferred: &[&str]) -> Result<Option<String>> {
        self.last_turn_where("NOT undone AND NOT revert", repo, preferred)
    }

    fn last_turn_where(&self, condition: &str, repo: &str, preferred: &[&str]) -> Result<Option<String>> {
        let sql = format!(
            "SELECT turn FROM edits WHERE seq = coalesce( \
             (SELECT max(seq) FROM edits INDEXED BY edits_by_turn \
              WHERE turn IN (SELECT value FROM json_each(?2)) AND repo = ?1 AND {condition}), \
             (SELECT max(seq) FROM edits WHERE repo = ?1 AND {condition}))"
        );
        self.first(&sql, [repo, &encode(&preferred)?])
    }

    /// Whether its file changes were made in another folder, such as a worktree that is gone.
    pub(crate) fn was_elsewhere(&self, turn: &str, repo: &str) -> Result<bool> {
        let sql = "SELECT 1 FROM edits WHERE turn = ? AND repo != ? LIMIT 1";
        Ok(self.first::<bool>(sql, [turn, repo])?.is_some())
    }

    pub(crate) fn is_undone(&self, turn: &str) -> Result<bool> {
        Ok(self.first("SELECT undone FROM edits WHERE turn = ? LIMIT 1", [turn])?.unwrap_or(false))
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

    /// Gives a turn's files their content ids in place of stamps, which do not outlast an undo.
    /// `ids` goes by path and stamp.
    pub(crate) fn identify(&self, turn: &str, ids: &HashMap<(String, String), String>) -> Result<()> {
        if ids.is_empty() {
            return Ok(());
        }
        self.batch(|| {
            let read = |row: &rusqlite::Row<'_>| Ok((row.get::<_, i64>(0)?, row.get::<_, String>(1)?));
            for (seq, json) in self.rows("SELECT seq, change FROM edits WHERE turn = ?", [turn], read)? {
                let mut change: Change = self.decode(&json)?;
                if let Some(after) = &mut change.after
                    && let Some(id) = ids.get(&(change.path.clone(), after.id.clone()))
                {
                    after.id.clone_from(id);
                    self.execute(
                        "UPDATE edits SET change = ? WHERE seq = ?",
                        params![encode(&change)?, seq],
                    )?;
                }
            }
            Ok(())
        })
    }
}
