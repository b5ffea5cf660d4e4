//! Standing permissions.

use super::Store;
use crate::base::error::Result;
use crate::base::{clock, text};
use crate::types::permission::{Grant, GrantScope, GrantTerm};
use rusqlite::params;

const IS_LIVE: &str = "(uses IS NULL OR uses > 0) AND (expires IS NULL OR expires > unixepoch())";

impl Store {
    pub(crate) fn add_grant(&self, repo: &str, scope: &GrantScope, term: GrantTerm) -> Result<Grant> {
        let (bash, push) = match scope.clone() {
            GrantScope::Bash(prefix) => (Some(prefix), None),
            GrantScope::Mcp { server, tool } => (Some(format!("mcp__{server}__{tool}")), None),
            GrantScope::Push(branches) => (None, Some(branches)),
        };
        let expires = Some(clock::now() + term.span.0);
        let grant =
            Grant { id: text::new_id(), repo: repo.to_owned(), bash, push, uses: Some(term.uses), expires };
        self.execute(&format!("DELETE FROM grants WHERE NOT ({IS_LIVE})"), [])?;
        let values = params![grant.id, grant.repo, grant.bash, grant.push, grant.uses, grant.expires];
        self.execute("INSERT INTO grants VALUES (?, ?, ?, ?, ?, ?)", values)?;
        Ok(grant)
    }

    /// Those that still stand: of one repo, or all.
    pub(crate) fn grants(&self, repo: Option<&str>) -> Result<Vec<Grant>> {
        let sql =
            format!("SELECT * FROM grants WHERE (?1 IS NULL OR repo = ?1) AND {IS_LIVE} ORDER BY rowid");
        self.rows(&sql, [repo], |row| {
            Ok(Grant {
                id: row.get(0)?,
                repo: row.get(1)?,
                bash: row.get(2)?,
                push: row.get(3)?,
                uses: row.get(4)?,
                expires: row.get(5)?,
            })
        })
    }

    /// Takes one use. False if another run has just taken the last.
    pub(crate) fn spend_grant(&self, id: &str) -> Result<bool> {
        let sql = format!("UPDATE grants SET uses = uses - 1 WHERE id = ? AND {IS_LIVE}");
        self.execute(&sql, [id]).map(|changed| changed == 1)
    }

    /// False if there is no such grant.
    pub(crate) fn revoke(&self, id: &str) -> Result<bool> {
        self.execute("DELETE FROM grants WHERE id = ?", [id]).map(|deleted| deleted == 1)
    }
}
