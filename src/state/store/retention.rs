//! Deleting: what has grown old, and what the user asks to be rid of.

use super::eviction::BUDGET_BYTES;
use super::{Store, encode, explain};
use crate::base::error::Result;
use crate::types::event::Evidence;

const SNAPSHOTS_PER_REPO: u32 = 20;
const TURNS_PER_REPO: u32 = 100;
const CHECKPOINT_SECONDS: u32 = 30 * 86_400;
const SESSIONS_ALWAYS_KEPT: u32 = 1000;
const SESSION_SECONDS: u32 = 180 * 86_400;
/// Another process may have stored a content that no row names yet.
const BLOB_GRACE_SECONDS: u32 = 3600;

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Domain {
    /// Transcripts, receipts, waiting cards, drafts and past prompts
    Sessions,
    /// The file contents that undo restores
    Checkpoints,
    /// Standing permissions, and trust in repos
    Grants,
    /// Scheduled runs
    Schedules,
    /// Lessons, past decisions, eval results, and thumb's copies of memory.md, AGENTS.md and skills
    Memory,
    /// Stored keys and tokens
    Credentials,
}

impl Store {
    /// Does nothing until the repo has twice its share of snapshots or the budget is spent, so most runs pay
    /// one query.
    pub(crate) fn prune(&self, repo: &str) -> Result<()> {
        let sql = "SELECT (SELECT count(*) FROM snapshots WHERE repo = ?), bytes FROM blob_total";
        let counts = self.rows(sql, [repo], |row| Ok((row.get::<_, u32>(0)?, row.get::<_, i64>(1)?)))?;
        let (snapshots, bytes) = counts.first().copied().unwrap_or_default();
        if snapshots >= 2 * SNAPSHOTS_PER_REPO {
            self.drop_the_old()?;
        }
        if bytes > BUDGET_BYTES {
            self.keep_to_budget(repo)?;
        }
        Ok(())
    }

    fn drop_the_old(&self) -> Result<()> {
        self.batch(|| {
            let mut in_use = Vec::new();
            for (_, receipt) in self.running_effects()? {
                if let Evidence::Command { snapshot } = receipt.evidence {
                    in_use.push(snapshot);
                }
            }
            let old_snapshots = "DELETE FROM snapshots WHERE id NOT IN (SELECT value FROM json_each(?3)) \
                AND (time < unixepoch() - ?2 OR id IN \
                (SELECT id FROM (SELECT id, row_number() OVER (PARTITION BY repo ORDER BY id DESC) n FROM snapshots) WHERE n > ?1))";
            self.execute(old_snapshots, rusqlite::params![SNAPSHOTS_PER_REPO, CHECKPOINT_SECONDS, encode(&in_use)?])?;
            self.drop_unnamed_chunks()?;
            let old_turns = "DELETE FROM edits WHERE turn IN (SELECT turn FROM (SELECT turn, max(time) newest, \
                row_number() OVER (PARTITION BY repo ORDER BY max(seq) DESC) n FROM edits GROUP BY repo, turn) \
                WHERE n > ?1 OR newest < unixepoch() - ?2) \
                AND turn NOT IN (SELECT turn FROM inherited_turns JOIN sessions ON id = session WHERE updated >= unixepoch() - ?2)";
            self.execute(old_turns, [TURNS_PER_REPO, CHECKPOINT_SECONDS])?;
            let old_sessions = "DELETE FROM sessions WHERE updated < unixepoch() - ?2 \
                AND id IN (SELECT id FROM sessions ORDER BY latest DESC LIMIT -1 OFFSET ?1) \
                AND id NOT IN (SELECT session FROM asks UNION SELECT session FROM receipts \
                    UNION SELECT parent FROM sessions WHERE parent NOT NULL) \
                AND repo NOT IN (SELECT folder FROM worktrees)";
            self.execute(old_sessions, [SESSIONS_ALWAYS_KEPT, SESSION_SECONDS])?;
            self.drop_unnamed_blobs()
        })?;
        self.give_space_back()
    }

    fn drop_unnamed_blobs(&self) -> Result<()> {
        let named = self.named_blobs()?;
        let old = "SELECT id FROM blobs WHERE time < unixepoch() - ?";
        for id in self.rows(old, [BLOB_GRACE_SECONDS], |row| row.get::<_, String>(0))? {
            if !named.contains_key(&id) {
                self.execute("DELETE FROM blobs WHERE id = ?", [id])?;
            }
        }
        Ok(())
    }

    /// Deletes one domain's rows and overwrites the space that they took. Credentials are not in the database.
    pub(crate) fn delete(&self, domain: Domain) -> Result<()> {
        let tables: &[&str] = match domain {
            // Request ids stay, with only a digest of their prompt, so that none can ever run twice.
            Domain::Sessions => &["sessions", "drafts", "prompts", "failed_checks"],
            Domain::Checkpoints => &["edits", "snapshots", "chunks", "blobs"],
            Domain::Grants => &["grants", "trust"],
            // Marks stay, as digests, so that no candidate comes to count.
            Domain::Memory => {
                &["memory_files", "memory_decisions", "memory_traces", "memory_lessons", "memory_evals"]
            }
            Domain::Schedules => &["schedules", "occurrences"],
            Domain::Credentials => &[],
        };
        self.batch(|| {
            if domain == Domain::Sessions {
                // A scheduled run's last words are its session's, and it cannot go on without that.
                self.execute(
                    r#"UPDATE occurrences SET text = '', status = coalesce(status, '"cancelled"')"#,
                    [],
                )?;
            }
            for table in tables {
                self.execute(&format!("DELETE FROM {table}"), [])?;
            }
            Ok(())
        })?;
        self.db
            .execute_batch("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)")
            .map_err(|error| explain(&self.path, error))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::types::content::{Change, Content, PLAIN};
    use crate::types::event::{Event, Output};
    use crate::types::snapshot::Snapshot;

    #[test]
    fn pruning_keeps_the_newest_turns_and_their_contents() {
        let home = tempfile::tempdir().unwrap();
        let (store, _) = Store::open(&crate::base::testing::dirs(home.path())).unwrap();
        let content = |turn: u32| Content::new(turn.to_string().into(), PLAIN);
        for turn in 0..TURNS_PER_REPO + 5 {
            store.save_blob(&content(turn)).unwrap();
            let changes = vec![Change {
                path: "a".into(),
                before: Some(content(turn).version),
                after: None,
                ..Change::default()
            }];
            store.record_edits("r", &turn.to_string(), &Output { changes, ..Output::default() }).unwrap();
            let ignored = vec![turn.to_string(); 33];
            store
                .save_snapshot("r", &Snapshot { ignored, ..Snapshot::default() }, None, &Default::default())
                .unwrap();
        }
        for session in 0..SESSIONS_ALWAYS_KEPT + 2 {
            store.append(&session.to_string(), "r", "", Event::Step).unwrap();
        }
        store
            .db
            .execute_batch("UPDATE blobs SET time = 0; UPDATE sessions SET updated = 0 WHERE id != '0'")
            .unwrap();
        store.prune("r").unwrap();

        assert_eq!((store.edits("r", "4").unwrap().len(), store.edits("r", "5").unwrap().len()), (0, 1));
        assert_eq!(store.blob(&content(4).version.id).unwrap(), None);
        assert_eq!(store.blob(&content(5).version.id).unwrap(), Some(b"5".to_vec()));
        assert_eq!(store.first("SELECT count(*) FROM snapshots", []).unwrap(), Some(SNAPSHOTS_PER_REPO));
        assert_eq!(store.first("SELECT count(*) FROM chunks", []).unwrap(), Some(SNAPSHOTS_PER_REPO));
        assert_eq!(store.latest_snapshot("r").unwrap().unwrap().ignored, ["104"; 33]);
        let is_counted = "SELECT bytes = (SELECT sum(length(bytes)) FROM blobs) FROM blob_total";
        assert_eq!(store.first(is_counted, []).unwrap(), Some(true));
        assert_eq!(["0", "1", "2"].map(|session| store.events(session).unwrap().len()), [1, 0, 1]);
    }

    #[test]
    fn pruning_keeps_the_turns_of_a_fork_while_that_is_in_use() {
        let home = tempfile::tempdir().unwrap();
        let (store, _) = Store::open(&crate::base::testing::dirs(home.path())).unwrap();
        let content = Content::new(b"before".to_vec(), PLAIN);
        store.save_blob(&content).unwrap();
        let change = Change { path: "a".into(), before: Some(content.version.clone()), ..Change::default() };
        store.record_edits("r", "t", &Output { changes: vec![change], ..Output::default() }).unwrap();
        let started =
            r#"{"type": "run_started", "turn": "t", "mode": "auto", "flags": {}, "wants_reply": false}"#;
        let new = super::super::NewSession { repo: "r", ..Default::default() };
        store.insert_session(&new, &[(0, Event::decode(started).unwrap())]).unwrap();
        let is_kept_after = |aging: &str| {
            store.db.execute_batch(aging).unwrap();
            store.drop_the_old().unwrap();
            (store.edits("r", "t").unwrap().len(), store.blob(&content.version.id).unwrap().is_some())
        };
        assert_eq!(is_kept_after("UPDATE edits SET time = 0; UPDATE blobs SET time = 0"), (1, true));
        assert_eq!(is_kept_after("UPDATE sessions SET updated = 0"), (0, false));
    }
}
