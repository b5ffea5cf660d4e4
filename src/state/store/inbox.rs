//! Reaching a session from another process: decisions, Stop, and the buttons that stand for them.

use super::{Store, encode};
use crate::base::error::Result;
use crate::base::secrets;
use crate::types::event::{Ask, Decision, Event};
use serde::{Deserialize, Serialize};

/// What a notification's button does.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum ButtonAction {
    Decide {
        ask: String,
        decision: Decision,
        /// The run had its GitHub token from a variable, which a button's process lacks.
        had_token: bool,
    },
    Stop {
        turn: String,
    },
}

impl Store {
    /// Leaves a decision for whichever process has, or next takes, the card's session.
    /// False if the card is gone or already has one.
    pub(crate) fn post(&self, ask: &str, decision: &Decision) -> Result<bool> {
        let sql = "UPDATE asks SET decision = ? WHERE id = ? AND decision IS NULL";
        let json = secrets::redact(&encode(decision)?).into_owned();
        let is_first = self.durably(|| self.execute(sql, [&json, ask]))? == 1;
        self.wake_listeners();
        Ok(is_first)
    }

    pub(crate) fn posted(&self, ask: &str) -> Result<Option<Decision>> {
        Ok(self.records("SELECT decision FROM asks WHERE id = ? AND decision NOT NULL", [ask])?.pop())
    }

    /// A session of this repo in which a decision has been recorded and has yet to run.
    pub(crate) fn decided_session(&self, repo: &str) -> Result<Option<String>> {
        self.first(
            "SELECT session FROM asks JOIN sessions s ON s.id = session WHERE repo = ? AND decision NOT NULL",
            [repo],
        )
    }

    /// A card that waits, with its session.
    pub(crate) fn ask(&self, id: &str) -> Result<Option<(String, Ask)>> {
        let Some(session) = self.first::<String>("SELECT session FROM asks WHERE id = ?", [id])? else {
            return Ok(None);
        };
        Ok(match self.last_event(&session, "asked")? {
            Some(Event::Asked(ask)) if ask.id == id => Some((session, ask)),
            _ => None,
        })
    }

    /// The cards that wait in other sessions than this one.
    pub(crate) fn inbox_size(&self, besides: &str) -> Result<usize> {
        Ok(self.first::<u32>("SELECT count(*) FROM asks WHERE session != ?", [besides])?.unwrap_or(0)
            as usize)
    }

    pub(crate) fn post_stop(&self, session: &str, turn: &str) -> Result<()> {
        self.execute("UPDATE sessions SET stop = ? WHERE id = ?", [turn, session])?;
        self.wake_listeners();
        Ok(())
    }

    pub(crate) fn is_stop_posted(&self, session: &str, turn: &str) -> Result<bool> {
        Ok(self.first::<bool>("SELECT 1 FROM sessions WHERE id = ? AND stop = ?", [session, turn])?.is_some())
    }

    /// Replaces the session's buttons, and returns a token for each.
    pub(crate) fn replace_buttons(&self, session: &str, presses: &[&ButtonAction]) -> Result<Vec<String>> {
        self.batch(|| {
            self.execute("DELETE FROM buttons WHERE session = ?", [session])?;
            let insert = |press: &&ButtonAction| {
                let token = secrets::token()?;
                self.execute("INSERT INTO buttons VALUES (?, ?, ?)", [&token, session, &encode(press)?])?;
                Ok(token)
            };
            presses.iter().map(insert).collect()
        })
    }

    /// The session and the meaning of a button that is still good.
    pub(crate) fn button(&self, token: &str) -> Result<Option<(String, ButtonAction)>> {
        let read = |row: &rusqlite::Row<'_>| Ok((row.get(0)?, row.get::<_, String>(1)?));
        let found = self.rows("SELECT session, action FROM buttons WHERE token = ?", [token], read)?.pop();
        found.map(|(session, action)| Ok((session, self.decode(&action)?))).transpose()
    }

    /// Spends a button and those beside it. False if another tap was first.
    pub(crate) fn spend_button(&self, token: &str) -> Result<bool> {
        let sql = "DELETE FROM buttons WHERE session = (SELECT session FROM buttons WHERE token = ?)";
        self.execute(sql, [token]).map(|deleted| deleted > 0)
    }
}
