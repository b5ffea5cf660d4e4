//! Sessions that begin with a history: forks, and those from another machine or another agent.

use super::{Store, encode};
use crate::base::error::Result;
use crate::base::{secrets, text};
use crate::types::event::Event;
use rusqlite::params;

#[derive(Default)]
pub(crate) struct NewSession<'a> {
    pub(crate) repo: &'a str,
    pub(crate) title: &'a str,
    pub(crate) parent: Option<&'a str>,
    /// The commit with the uncommitted work that it arrived with.
    pub(crate) arrived_with: Option<&'a str>,
}

impl Store {
    /// Stores all of it or none, and returns its id. The events are not indexed, so a card, a receipt or an edit
    /// among them stays its original's.
    pub(crate) fn insert_session(&self, new: &NewSession<'_>, events: &[(i64, Event)]) -> Result<String> {
        let id = text::new_id();
        self.batch(|| {
            self.execute(
                "INSERT INTO sessions (id, repo, title, talked, updated, parent, arrived_with) \
                 VALUES (?, ?, ?, 1, unixepoch(), ?, ?)",
                params![id, new.repo, text::headline(new.title, 100), new.parent, new.arrived_with],
            )?;
            for (time, event) in events {
                self.execute(
                    "INSERT INTO events (session, time, body) VALUES (?, ?, ?)",
                    params![id, time, secrets::redact(&encode(event)?)],
                )?;
                if let Event::RunStarted { turn, .. } = event {
                    self.execute("INSERT OR IGNORE INTO inherited_turns VALUES (?, ?)", [&id, turn])?;
                }
            }
            let sql = "UPDATE sessions SET (latest, inherited) = \
                       (SELECT coalesce(max(seq), 0), coalesce(max(seq), 0) FROM events WHERE session = ?1) WHERE id = ?1";
            self.execute(sql, [&id])
        })?;
        Ok(id)
    }

    pub(crate) fn arrived_with(&self, session: &str) -> Result<Option<String>> {
        self.first("SELECT arrived_with FROM sessions WHERE id = ? AND arrived_with NOT NULL", [session])
    }
}
