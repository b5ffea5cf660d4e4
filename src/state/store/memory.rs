//! The rows behind `crate::state::memory`. `memory.sql` and `evals.sql` say what each table holds.

use super::{Store, encode};
use crate::base::error::Result;
use rusqlite::params;
use serde::Serialize;
use serde::de::DeserializeOwned;

const DECISIONS_PER_ROOT: u32 = 1000;
const PAST_WATCHES_KEPT: u32 = 5000;
const EVALS_KEPT: u32 = 1000;

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct MemoryFile {
    pub(crate) trusted: String,
    pub(crate) seen: String,
    pub(crate) head: Option<String>,
    /// Where its name led, through symlinks, when all of it last counted.
    pub(crate) target: String,
}

pub(crate) struct Lesson {
    pub(crate) id: String,
    pub(crate) text: String,
    pub(crate) runs: u32,
}

impl Store {
    pub(crate) fn memory_names(&self, root: &str) -> Result<Vec<String>> {
        self.rows("SELECT name FROM memory_files WHERE root = ?", [root], |row| row.get(0))
    }

    pub(crate) fn memory_file(&self, root: &str, name: &str) -> Result<Option<MemoryFile>> {
        let sql = "SELECT trusted, seen, head, target FROM memory_files WHERE root = ? AND name = ?";
        let mut files = self.rows(sql, [root, name], |row| {
            Ok(MemoryFile { trusted: row.get(0)?, seen: row.get(1)?, head: row.get(2)?, target: row.get(3)? })
        })?;
        Ok(files.pop())
    }

    pub(crate) fn save_memory_file(&self, root: &str, name: &str, file: &MemoryFile) -> Result<()> {
        let values = params![root, name, file.trusted, file.seen, file.head, file.target];
        self.execute("REPLACE INTO memory_files VALUES (?, ?, ?, ?, ?, ?)", values).map(drop)
    }

    /// Drops what was kept for linked worktrees that are gone. Their marks belong to the repo, and stay.
    pub(crate) fn forget_removed_worktrees(&self) -> Result<()> {
        let sql = "SELECT DISTINCT root FROM memory_files WHERE head NOT NULL AND root NOT IN (SELECT repo FROM memory_marks)";
        let roots = self.rows(sql, [], |row| row.get::<_, String>(0))?;
        for root in roots.iter().filter(|root| !std::path::Path::new(root).exists()) {
            self.execute("DELETE FROM memory_files WHERE root = ?", [root])?;
        }
        Ok(())
    }

    pub(crate) fn memory_marks<T: DeserializeOwned>(
        &self,
        repo: &str,
        name: &str,
    ) -> Result<Vec<(String, T)>> {
        self.keyed("SELECT line, mark FROM memory_marks WHERE repo = ? AND name = ?", [repo, name])
    }

    /// The line, mark and repo of each. Those of `repo` come last.
    pub(crate) fn all_memory_marks<T: DeserializeOwned>(
        &self,
        repo: &str,
    ) -> Result<Vec<(String, T, String)>> {
        let sql = "SELECT line, mark, repo FROM memory_marks ORDER BY repo = ?";
        let rows = self.rows(sql, [repo], |row| Ok((row.get(0)?, row.get::<_, String>(1)?, row.get(2)?)))?;
        rows.into_iter().map(|(line, mark, repo)| Ok((line, self.decode(&mark)?, repo))).collect()
    }

    pub(crate) fn trusted_memory(&self, root: &str) -> Result<Vec<String>> {
        self.rows("SELECT trusted FROM memory_files WHERE root = ?", [root], |row| row.get(0))
    }

    pub(crate) fn mark_line(&self, repo: &str, name: &str, line: &str, mark: &impl Serialize) -> Result<()> {
        self.execute("REPLACE INTO memory_marks VALUES (?, ?, ?, ?)", [repo, name, line, &encode(mark)?])
            .map(drop)
    }

    /// By receipt, oldest first.
    pub(crate) fn watches<T: DeserializeOwned>(&self, root: &str) -> Result<Vec<(String, T)>> {
        self.keyed("SELECT receipt, body FROM memory_watches WHERE root = ? ORDER BY rowid", [root])
    }

    pub(crate) fn add_watch(&self, root: &str, receipt: &str, watch: &impl Serialize) -> Result<()> {
        self.execute("REPLACE INTO memory_watches VALUES (?, ?, ?)", [root, receipt, &encode(watch)?])
            .map(drop)
    }

    pub(crate) fn end_watch(&self, root: &str, receipt: &str) -> Result<()> {
        self.execute("DELETE FROM memory_watches WHERE root = ? AND receipt = ?", [root, receipt]).map(drop)
    }

    pub(crate) fn add_past_watch(
        &self,
        root: &str,
        began: i64,
        ended: i64,
        body: &impl Serialize,
    ) -> Result<()> {
        self.execute(
            "INSERT INTO memory_past_watches VALUES (?, ?, ?, ?)",
            params![root, began, ended, encode(body)?],
        )?;
        self.execute(
            "DELETE FROM memory_past_watches WHERE rowid <= last_insert_rowid() - ?",
            [PAST_WATCHES_KEPT],
        )
        .map(drop)
    }

    /// The oldest that was on at `time`.
    pub(crate) fn past_watch<T: DeserializeOwned>(&self, root: &str, time: i64) -> Result<Option<T>> {
        let sql = "SELECT body FROM memory_past_watches WHERE ? BETWEEN began AND ended AND root = ? ORDER BY began LIMIT 1";
        Ok(self.records(sql, params![time, root])?.pop())
    }

    /// By id, newest first.
    pub(crate) fn memory_decisions<T: DeserializeOwned>(&self, root: &str) -> Result<Vec<(String, T)>> {
        self.keyed("SELECT id, body FROM memory_decisions WHERE root = ? ORDER BY rowid DESC", [root])
    }

    pub(crate) fn add_memory_decision(&self, id: &str, root: &str, decision: &impl Serialize) -> Result<()> {
        self.execute("INSERT INTO memory_decisions VALUES (?, ?, ?)", [id, root, &encode(decision)?])?;
        let sql = "DELETE FROM memory_decisions WHERE id IN \
                   (SELECT id FROM memory_decisions WHERE root = ? ORDER BY rowid DESC LIMIT -1 OFFSET ?)";
        self.execute(sql, params![root, DECISIONS_PER_ROOT]).map(drop)
    }

    pub(crate) fn drop_memory_decision(&self, id: &str) -> Result<()> {
        self.execute("DELETE FROM memory_decisions WHERE id = ?", [id]).map(drop)
    }

    pub(crate) fn add_trace(
        &self,
        repo: &str,
        lesson: &str,
        turn: &str,
        session: &str,
        text: &str,
    ) -> Result<()> {
        let values = [repo, lesson, turn, session, text];
        self.execute("INSERT OR IGNORE INTO memory_traces VALUES (?, ?, ?, ?, ?)", values).map(drop)
    }

    /// Each undecided trace that `least` runs or more have had.
    pub(crate) fn recurring_traces(&self, repo: &str, least: u32) -> Result<Vec<Lesson>> {
        let sql = "SELECT lesson, text, count(*), min(rowid) first FROM memory_traces WHERE repo = ?1 \
                   AND lesson NOT IN (SELECT lesson FROM memory_lessons WHERE repo = ?1) \
                   GROUP BY lesson HAVING count(*) >= ?2 ORDER BY first";
        self.rows(sql, params![repo, least], |row| {
            Ok(Lesson { id: row.get(0)?, text: row.get(1)?, runs: row.get(2)? })
        })
    }

    pub(crate) fn close_lesson(&self, repo: &str, lesson: &str) -> Result<()> {
        self.execute("INSERT OR IGNORE INTO memory_lessons VALUES (?, ?)", [repo, lesson]).map(drop)
    }

    pub(crate) fn reopen_lesson(&self, repo: &str, lesson: &str) -> Result<()> {
        self.execute("DELETE FROM memory_lessons WHERE repo = ? AND lesson = ?", [repo, lesson]).map(drop)
    }

    pub(crate) fn memory_eval<T: DeserializeOwned>(&self, repo: &str, candidate: &str) -> Result<Option<T>> {
        let sql = "SELECT body FROM memory_evals WHERE repo = ? AND candidate = ?";
        Ok(self.records(sql, [repo, candidate])?.pop())
    }

    pub(crate) fn save_memory_eval(&self, repo: &str, candidate: &str, eval: &impl Serialize) -> Result<()> {
        self.execute("REPLACE INTO memory_evals VALUES (?, ?, ?)", [repo, candidate, &encode(eval)?])?;
        let sql = "DELETE FROM memory_evals WHERE rowid IN \
                   (SELECT rowid FROM memory_evals ORDER BY rowid DESC LIMIT -1 OFFSET ?)";
        self.execute(sql, [EVALS_KEPT]).map(drop)
    }

    fn keyed<T: DeserializeOwned>(
        &self,
        sql: &str,
        params: impl rusqlite::Params,
    ) -> Result<Vec<(String, T)>> {
        let rows = self.rows(sql, params, |row| Ok((row.get(0)?, row.get::<_, String>(1)?)))?;
        rows.into_iter().map(|(key, json)| Ok((key, self.decode(&json)?))).collect()
    }
}
