//! Appending to the event log, and finding things in it.

use super::{Store, encode};
use crate::base::error::Result;
use crate::base::{secrets, text};
use crate::types::event::{Event, Outcome, Receipt};
use rusqlite::params;
use serde::Serialize;

#[derive(Debug, Clone, PartialEq, Serialize)]
pub(crate) struct SessionInfo {
    pub(crate) id: String,
    pub(crate) repo: String,
    pub(crate) title: String,
    pub(crate) updated: i64,
    /// A card in it waits for a decision.
    pub(crate) waiting: bool,
    /// The session that it was forked from, here or on another machine.
    pub(crate) parent: Option<String>,
}

/// A waiting card, or an effect with no known outcome.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub(crate) struct Pending {
    pub(crate) id: String,
    pub(crate) session: String,
    pub(crate) repo: String,
    pub(crate) title: String,
    pub(crate) time: i64,
}

/// A `--request-id` and the run that it started.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct RunRequest {
    pub(crate) id: String,
    /// A digest of the prompt and its attachments.
    pub(crate) prompt: String,
    pub(crate) session: String,
    pub(crate) turn: String,
}

impl Store {
    pub(crate) fn create_session(&self, session: &str, repo: &str) -> Result<()> {
        let sql = "INSERT OR IGNORE INTO sessions (id, repo, updated) VALUES (?, ?, unixepoch())";
        self.execute(sql, [session, repo]).map(drop)
    }

    /// Stores `event`, and returns it as stored: with thumb's secrets hidden.
    pub(crate) fn append(&self, session: &str, repo: &str, turn: &str, event: Event) -> Result<Event> {
        let plain = encode(&event)?;
        let body = secrets::redact(&plain);
        let event = if *body == *plain { event } else { self.decode_event(&body)? };
        let write = || {
            self.create_session(session, repo)?;
            self.execute(
                "INSERT INTO events (session, time, body) VALUES (?, unixepoch(), ?)",
                [session, &body],
            )?;
            self.execute(
                "UPDATE sessions SET updated = unixepoch(), latest = last_insert_rowid() WHERE id = ?",
                [session],
            )?;
            self.index(session, repo, turn, &event)
        };
        if matches!(event, Event::Receipt(_)) { self.durably(write) } else { self.batch(write) }?;
        if matches!(event, Event::Asked(_) | Event::Decided { .. }) {
            self.wake_listeners();
        }
        Ok(event)
    }

    fn index(&self, session: &str, repo: &str, turn: &str, event: &Event) -> Result<()> {
        let set_title = |title: &str, talked: bool| {
            let sql = "UPDATE sessions SET title = ?2, talked = ?3 WHERE id = ?1 AND talked = 0";
            self.execute(sql, params![session, text::headline(title, 100), talked])
        };
        let close = |receipt: &str| self.execute("DELETE FROM receipts WHERE id = ?", [receipt]);
        match event {
            Event::Prompt { text } => set_title(text, true)?,
            Event::Phrase { said, .. } if !said.is_empty() => set_title(said, false)?,
            Event::Asked(ask) => self.execute(
                "INSERT INTO asks VALUES (?, ?, ?, unixepoch(), NULL)",
                [&ask.id, session, &ask.card.title],
            )?,
            Event::Decided { ask, .. } => self.execute("DELETE FROM asks WHERE id = ?", [ask])?,
            Event::Receipt(receipt) => self.execute(
                "INSERT INTO receipts VALUES (?, ?, ?, unixepoch(), NULL)",
                [&receipt.id, session, &receipt.title],
            )?,
            Event::Reconciled { receipt, .. } => close(receipt)?,
            Event::Result(result) => {
                self.record_edits(repo, turn, &result.output)?;
                match (&result.receipt, result.outcome) {
                    (Some(receipt), Outcome::Unknown) => {
                        self.execute("UPDATE receipts SET outcome = 'unknown' WHERE id = ?", [receipt])?
                    }
                    (Some(receipt), _) => close(receipt)?,
                    (None, _) => 0,
                }
            }
            _ => 0,
        };
        Ok(())
    }

    /// The session's events, each with its time.
    pub(crate) fn events(&self, session: &str) -> Result<Vec<(i64, Event)>> {
        self.events_from(session, 0)
    }

    /// Where a run starts that has a few screens of events after it. `None` in a short session.
    pub(crate) fn last_runs_start(&self, session: &str) -> Result<Option<i64>> {
        let sql = r#"SELECT seq FROM events WHERE session = ?1 AND body GLOB '{"type":"run_started"*'
            AND seq < (SELECT seq FROM events WHERE session = ?1 ORDER BY seq DESC LIMIT 1 OFFSET 100)
            ORDER BY seq DESC LIMIT 1"#;
        self.first(sql, [session])
    }

    pub(crate) fn events_from(&self, session: &str, first: i64) -> Result<Vec<(i64, Event)>> {
        let sql = "SELECT time, body FROM events WHERE session = ? AND seq >= ? ORDER BY seq";
        let rows = self.rows(sql, params![session, first], |row| {
            Ok((row.get::<_, i64>(0)?, self.decode_event(row.get_ref(1)?.as_str()?)))
        })?;
        rows.into_iter().map(|(time, event)| Ok((time, event?))).collect()
    }

    /// The session's newest event whose type starts with `kind`.
    pub(crate) fn last_event(&self, session: &str, kind: &str) -> Result<Option<Event>> {
        let sql = "SELECT body FROM events WHERE session = ? AND body GLOB ? ORDER BY seq DESC LIMIT 1";
        self.first::<String>(sql, [session, &format!(r#"{{"type":"{kind}*"#)])?
            .map(|body| self.decode_event(&body))
            .transpose()
    }

    pub(crate) fn last_turn(&self, session: &str) -> Result<String> {
        match self.last_event(session, "run_started")? {
            Some(Event::RunStarted { turn, .. }) => Ok(turn),
            _ => Ok(String::new()),
        }
    }

    fn sessions_where(&self, rest: &str, params: impl rusqlite::Params) -> Result<Vec<SessionInfo>> {
        let sql = format!(
            "SELECT id, repo, title, updated, id IN (SELECT session FROM asks), parent FROM sessions WHERE {rest}"
        );
        self.rows(&sql, params, |row| {
            Ok(SessionInfo {
                id: row.get(0)?,
                repo: row.get(1)?,
                title: row.get(2)?,
                updated: row.get(3)?,
                waiting: row.get(4)?,
                parent: row.get(5)?,
            })
        })
    }

    /// Newest first: those of one repo, or all.
    pub(crate) fn sessions(&self, repo: Option<&str>) -> Result<Vec<SessionInfo>> {
        self.sessions_where("latest > 0 AND (?1 IS NULL OR repo = ?1) ORDER BY latest DESC", [repo])
    }

    /// Like `sessions`, with only the newest.
    pub(crate) fn recent_sessions(&self, repo: Option<&str>, most: u32) -> Result<Vec<SessionInfo>> {
        let rest = "latest > 0 AND (?1 IS NULL OR repo = ?1) ORDER BY latest DESC LIMIT ?2";
        self.sessions_where(rest, params![repo, most])
    }

    pub(crate) fn session(&self, id: &str) -> Result<Option<SessionInfo>> {
        Ok(self.sessions_where("id = ?", [id])?.pop())
    }

    /// No later prompt changes it.
    pub(crate) fn set_title(&self, session: &str, title: &str) -> Result<()> {
        self.execute("UPDATE sessions SET title = ?, talked = 1 WHERE id = ?", [title, session]).map(drop)
    }

    /// The text of each prompt and answer.
    pub(crate) fn said_in(&self, session: &str) -> Result<Vec<String>> {
        let sql = r#"SELECT body FROM events WHERE session = ?
            AND (body GLOB '{"type":"prompt"*' OR body GLOB '{"type":"reply"*') ORDER BY seq"#;
        let said = self.rows(sql, [session], |row| {
            // One row that cannot be read must not end a search of every session.
            Ok(match Event::decode(row.get_ref(0)?.as_str()?) {
                Ok(Event::Prompt { text }) => text,
                Ok(Event::Reply(reply)) => reply.text(),
                _ => String::new(),
            })
        })?;
        Ok(said)
    }

    pub(crate) fn last_session(&self, repo: &str) -> Result<Option<SessionInfo>> {
        self.last_session_where("repo = ?1", repo)
    }

    pub(crate) fn last_session_with_worktrees(&self, repo: &str) -> Result<Option<SessionInfo>> {
        self.last_session_where("repo = ?1 OR repo IN (SELECT folder FROM worktrees WHERE repo = ?1)", repo)
    }

    /// A lone `undo` or `push` does not displace the conversation before it, except while its card waits.
    fn last_session_where(&self, condition: &str, repo: &str) -> Result<Option<SessionInfo>> {
        let order = "(talked OR id IN (SELECT session FROM asks)) DESC, latest DESC";
        Ok(self.sessions_where(&format!("{condition} ORDER BY {order} LIMIT 1"), [repo])?.pop())
    }

    pub(crate) fn recent_repos(&self) -> Result<Vec<String>> {
        self.rows("SELECT repo FROM sessions GROUP BY repo ORDER BY max(latest) DESC LIMIT 50", [], |row| {
            row.get(0)
        })
    }

    fn pending(&self, table: &str, condition: &str) -> Result<Vec<Pending>> {
        let sql = format!(
            "SELECT p.id, session, repo, p.title, time FROM {table} p JOIN sessions s ON s.id = session WHERE {condition} ORDER BY p.rowid"
        );
        self.rows(&sql, [], |row| {
            Ok(Pending {
                id: row.get(0)?,
                session: row.get(1)?,
                repo: row.get(2)?,
                title: row.get(3)?,
                time: row.get(4)?,
            })
        })
    }

    pub(crate) fn waiting_asks(&self) -> Result<Vec<Pending>> {
        self.pending("asks", "true")
    }

    /// Effects with a receipt and no result: running now, or cut off by a kill.
    pub(crate) fn open_receipts(&self) -> Result<Vec<Pending>> {
        self.pending("receipts", "outcome IS NULL")
    }

    /// The open receipts whose process is alive.
    pub(crate) fn running_effects(&self) -> Result<Vec<(Pending, Receipt)>> {
        let mut running = Vec::new();
        for open in self.open_receipts()? {
            if self.is_locked(&open.session)?
                && let Some(Event::Receipt(receipt)) = self.last_event(&open.session, "receipt")?
            {
                running.push((open, receipt));
            }
        }
        Ok(running)
    }

    /// The receipts and results of the repo's other sessions, since `session` set out on its latest effect.
    pub(crate) fn effects_beside(&self, session: &str, repo: &str) -> Result<Vec<Event>> {
        // An effect's checkpoint precedes its receipt, so the span starts an event earlier.
        let sql = r#"SELECT body FROM events CROSS JOIN sessions ON sessions.id = session
            WHERE seq > (SELECT max(seq) FROM events WHERE session = ?1 AND seq <
                (SELECT max(seq) FROM events WHERE session = ?1 AND body GLOB '{"type":"receipt"*'))
            AND session != ?1 AND repo = ?2 AND seq > inherited
            AND (body GLOB '{"type":"receipt"*' OR body GLOB '{"type":"result"*') ORDER BY seq"#;
        let events =
            self.rows(sql, [session, repo], |row| Ok(self.decode_event(row.get_ref(0)?.as_str()?)))?;
        events.into_iter().collect()
    }

    pub(crate) fn unknown_receipts(&self) -> Result<Vec<Pending>> {
        self.pending("receipts", "outcome IS NOT NULL")
    }

    pub(crate) fn request(&self, id: &str) -> Result<Option<RunRequest>> {
        let read = |row: &rusqlite::Row<'_>| {
            Ok(RunRequest { id: id.to_owned(), prompt: row.get(0)?, session: row.get(1)?, turn: row.get(2)? })
        };
        Ok(self.rows("SELECT prompt, session, turn FROM requests WHERE id = ?", [id], read)?.pop())
    }

    /// False if the id is taken.
    pub(crate) fn claim(&self, request: &RunRequest) -> Result<bool> {
        let values = [&request.id, &request.prompt, &request.session, &request.turn];
        self.execute("INSERT OR IGNORE INTO requests VALUES (?, ?, ?, ?)", values)
            .map(|inserted| inserted == 1)
    }
}
