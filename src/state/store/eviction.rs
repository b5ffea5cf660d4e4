//! Keeping the contents of all checkpoints within a budget.

use super::Store;
use super::snapshots::IN_FLIGHT_SECONDS;
use crate::base::clock;
use crate::base::error::Result;
use crate::types::content::{self, Change};
use crate::types::event::Evidence;
use std::collections::{HashMap, HashSet};

pub(super) const BUDGET_BYTES: i64 = 200 << 20;
/// Well under the budget, so that the next effect need not evict again.
const BYTES_AFTER_EVICTION: i64 = BUDGET_BYTES / 4 * 3;

impl Store {
    /// Over the budget, deletes the contents that were used longest ago. `repo` is the one being worked in.
    pub(crate) fn keep_to_budget(&self, repo: &str) -> Result<()> {
        if self.blob_bytes()? <= BUDGET_BYTES {
            return Ok(());
        }
        self.batch(|| {
            let needed = self.needed_blobs(repo)?;
            let named = self.named_blobs()?;
            let in_flight_since = clock::now() - IN_FLIGHT_SECONDS;
            let mut blobs =
                self.rows("SELECT id, time, length(bytes) FROM blobs ORDER BY rowid", [], |row| {
                    Ok((row.get::<_, String>(0)?, row.get::<_, i64>(1)?, row.get::<_, i64>(2)?))
                })?;
            blobs.retain(|(id, time, _)| {
                !needed.contains(id) && (named.contains_key(id) || *time < in_flight_since)
            });
            blobs.sort_by_cached_key(|(id, time, _)| named.get(id).map_or(*time, |used| *time.max(used)));
            let mut excess = self.blob_bytes()? - BYTES_AFTER_EVICTION;
            for (id, _, size) in blobs {
                if excess <= 0 {
                    break;
                }
                self.execute("DELETE FROM blobs WHERE id = ?", [id])?;
                excess -= size;
            }
            Ok(())
        })?;
        self.give_space_back()
    }

    fn blob_bytes(&self) -> Result<i64> {
        Ok(self.first("SELECT bytes FROM blob_total", [])?.unwrap_or(0))
    }

    /// Each content that a snapshot or an edit names, with the last time that one did.
    pub(super) fn named_blobs(&self) -> Result<HashMap<String, i64>> {
        let mut named: HashMap<String, i64> = HashMap::new();
        let mut note = |id: &str, time: i64| {
            let latest = named.entry(id.to_owned()).or_insert(time);
            *latest = time.max(*latest);
        };
        self.visit_snapshot_blobs(&mut note)?;
        let noted = self.rows("SELECT change, time FROM edits", [], |row| {
            let time = row.get(1)?;
            let change = self.decode::<Change>(row.get_ref(0)?.as_str()?);
            Ok(change.map(|change| change.blob_ids().for_each(|id| note(id, time))))
        })?;
        noted.into_iter().collect::<Result<()>>()?;
        Ok(named)
    }

    /// What it takes to undo or redo the newest turns, and the effects that are running in any process.
    fn needed_blobs(&self, repo: &str) -> Result<HashSet<String>> {
        let newest_turns = "SELECT repo, turn FROM edits WHERE seq IN ((SELECT max(seq) FROM edits), \
            (SELECT max(seq) FROM edits WHERE repo = ?1), (SELECT max(seq) FROM edits WHERE repo = ?1 AND NOT undone))";
        let mut turns: Vec<(String, String)> =
            self.rows(newest_turns, [repo], |row| Ok((row.get(0)?, row.get(1)?)))?;
        let newest_snapshots =
            "SELECT max(id) FROM snapshots GROUP BY repo HAVING repo = ? OR max(time) > unixepoch() - ?";
        let mut snapshots: Vec<i64> =
            self.rows(newest_snapshots, rusqlite::params![repo, IN_FLIGHT_SECONDS], |row| row.get(0))?;
        let mut changes = Vec::new();
        for (open, receipt) in self.running_effects()? {
            turns.push((open.repo, self.last_turn(&open.session)?));
            match receipt.evidence {
                Evidence::Command { snapshot } => snapshots.push(snapshot),
                Evidence::Files { changes: planned, .. } => changes.extend(planned),
                _ => {}
            }
        }
        for (repo, turn) in turns {
            changes.extend(content::steps_by_path(self.edits(&repo, &turn)?).into_values().flatten());
        }
        let mut needed: HashSet<String> =
            changes.iter().flat_map(Change::blob_ids).map(str::to_owned).collect();
        for id in snapshots {
            needed.extend(self.snapshot(id)?.unwrap_or_default().blob_ids().map(str::to_owned));
        }
        Ok(needed)
    }

    /// The file shrinks only once the write-ahead log has been written back.
    pub(super) fn give_space_back(&self) -> Result<()> {
        self.rows("PRAGMA incremental_vacuum", [], |_| Ok(()))?;
        self.truncate_wal();
        Ok(())
    }
}
