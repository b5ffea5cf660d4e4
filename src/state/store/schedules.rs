//! Schedules and their occurrences.

use super::{Store, encode};
use crate::base::error::Result;
use crate::base::{secrets, text};
use crate::types::event::Status;
use crate::types::schedule::{Occurrence, Plan, QUEUE, Schedule};
use rusqlite::params;

type OccurrenceRow = (String, String, i64, String, Option<String>, Option<String>, String, i64);

impl Store {
    pub(crate) fn schedules(&self) -> Result<Vec<Schedule>> {
        let read =
            |row: &rusqlite::Row<'_>| Ok((row.get(0)?, row.get::<_, String>(1)?, row.get(2)?, row.get(3)?));
        let rows = self.rows("SELECT * FROM schedules ORDER BY rowid", [], read)?.into_iter();
        rows.map(|(id, plan, cursor, memo)| Ok(Schedule { id, plan: self.decode(&plan)?, cursor, memo }))
            .collect()
    }

    pub(crate) fn schedule(&self, id: &str) -> Result<Option<Schedule>> {
        Ok(self.schedules()?.into_iter().find(|schedule| schedule.id == id))
    }

    /// Adds one, or replaces the one with this id. Either way only times after now count.
    pub(crate) fn save_schedule(&self, id: Option<&str>, plan: &Plan) -> Result<String> {
        let id = id.map_or_else(text::new_id, str::to_owned);
        let sql = "INSERT INTO schedules (id, plan, cursor) VALUES (?1, ?2, unixepoch()) \
                   ON CONFLICT DO UPDATE SET plan = ?2, cursor = max(cursor, unixepoch())";
        self.execute(sql, [&id, &encode(plan)?])?;
        Ok(id)
    }

    pub(crate) fn remove_schedule(&self, id: &str) -> Result<()> {
        self.execute("DELETE FROM schedules WHERE id = ?", [id]).map(drop)
    }

    pub(crate) fn set_cursor(&self, id: &str, cursor: i64) -> Result<()> {
        self.execute("UPDATE schedules SET cursor = ? WHERE id = ?", params![cursor, id]).map(drop)
    }

    pub(crate) fn set_memo(&self, id: &str, memo: &str) -> Result<()> {
        self.execute("UPDATE schedules SET memo = ? WHERE id = ?", [memo, id]).map(drop)
    }

    /// Takes the one turn that this time has, on the disk before it returns. `None` if it has had it, or
    /// if the schedule is no longer as it was read.
    pub(crate) fn claim_occurrence(&self, schedule: &Schedule, due: i64) -> Result<Option<Occurrence>> {
        let id = text::new_id();
        let is_ours = self.durably(|| {
            if self.schedule(&schedule.id)?.is_none_or(|now| now.plan != schedule.plan || now.cursor >= due) {
                return Ok(false);
            }
            self.set_cursor(&schedule.id, due)?;
            let sql = "INSERT OR IGNORE INTO occurrences (id, schedule, due, plan, time) VALUES (?, ?, ?, ?, unixepoch())";
            Ok(self.execute(sql, params![id, schedule.id, due, encode(&schedule.plan)?])? == 1)
        })?;
        if is_ours { self.occurrence(&id) } else { Ok(None) }
    }

    /// Puts a task at the end of the queue, on the disk before it returns.
    pub(crate) fn enqueue(&self, plan: &Plan) -> Result<Occurrence> {
        let id = text::new_id();
        let sql = "INSERT INTO occurrences (id, schedule, due, plan, time) \
                   SELECT ?1, ?2, max(unixepoch(), coalesce(max(due), 0) + 1), ?3, unixepoch() FROM occurrences WHERE schedule = ?2";
        self.durably(|| {
            self.execute(sql, [&id, QUEUE, &encode(plan)?])?;
            Ok(self.occurrences_where("id = ?", [&id])?.remove(0))
        })
    }

    pub(crate) fn remove_occurrence(&self, id: &str) -> Result<()> {
        self.execute("DELETE FROM occurrences WHERE id = ?", [id]).map(drop)
    }

    /// Whether there is such an occurrence, and its end has not been recorded.
    pub(crate) fn is_occurrence_open(&self, id: &str) -> Result<bool> {
        Ok(self.first::<bool>("SELECT 1 FROM occurrences WHERE id = ? AND status IS NULL", [id])?.is_some())
    }

    pub(crate) fn occurrence(&self, id: &str) -> Result<Option<Occurrence>> {
        Ok(self.occurrences_where("id = ?", [id])?.pop())
    }

    /// Oldest first: those of one schedule, or all.
    pub(crate) fn occurrences(&self, schedule: Option<&str>) -> Result<Vec<Occurrence>> {
        self.occurrences_where("?1 IS NULL OR schedule = ?1", [schedule])
    }

    fn occurrences_where(&self, condition: &str, params: impl rusqlite::Params) -> Result<Vec<Occurrence>> {
        let sql = format!("SELECT * FROM occurrences WHERE {condition} ORDER BY rowid");
        let mut occurrences = Vec::new();
        for columns in self.rows(&sql, params, |row| row.try_into())? {
            let (id, schedule, due, plan, branch, status, text, time): OccurrenceRow = columns;
            let plan = self.decode(&plan)?;
            let status = status.map(|status| self.decode(&status)).transpose()?;
            occurrences.push(Occurrence { id, schedule, due, plan, branch, status, text, time });
        }
        Ok(occurrences)
    }

    /// With `None`, its worktree is gone.
    pub(crate) fn set_branch(&self, occurrence: &str, branch: Option<&str>) -> Result<()> {
        self.execute("UPDATE occurrences SET branch = ? WHERE id = ?", params![branch, occurrence]).map(drop)
    }

    /// The first ending stands.
    pub(crate) fn end_occurrence(&self, id: &str, status: Status, text: &str) -> Result<()> {
        let sql =
            "UPDATE occurrences SET status = ?, text = ?, time = unixepoch() WHERE id = ? AND status IS NULL";
        self.execute(sql, [&encode(&status)?, &text::clip(&secrets::redact(text), 4000), id]).map(drop)
    }

    /// Forgets those that are over and left nothing: at once if they had nothing to say, else after 30 days.
    pub(crate) fn prune_occurrences(&self) -> Result<()> {
        let sql = "DELETE FROM occurrences WHERE status NOT NULL AND branch IS NULL \
                   AND (text = '' OR time < unixepoch() - 30 * 86400)";
        self.execute(sql, []).map(drop)
    }

    /// `tip` is where the remote's branch stood. With no names, its checks have passed.
    pub(crate) fn note_checks(&self, repo: &str, reference: &str, tip: &str, names: &str) -> Result<()> {
        if names.is_empty() {
            self.execute("DELETE FROM failed_checks WHERE repo = ? AND ref = ?", [repo, reference])?;
        } else {
            self.execute(
                "INSERT OR REPLACE INTO failed_checks VALUES (?, ?, ?, ?)",
                [repo, reference, tip, names],
            )?;
        }
        Ok(())
    }

    /// Each as its ref, its tip and the names.
    pub(crate) fn failed_checks(&self, repo: &str) -> Result<Vec<[String; 3]>> {
        let sql = "SELECT ref, tip, names FROM failed_checks WHERE repo = ?";
        self.rows(sql, [repo], |row| Ok([row.get(0)?, row.get(1)?, row.get(2)?]))
    }
}
