//! The rows behind `crate::state::setup`. `trust.sql` says what each table holds.

use super::{Store, encode};
use crate::base::error::Result;
use crate::system::config::foreign::Rule;
use std::collections::BTreeMap;

/// By a file's name.
pub(crate) type Digests = BTreeMap<String, String>;

impl Store {
    pub(crate) fn trusted_files(&self, repo: &str) -> Result<Option<Digests>> {
        Ok(self.records("SELECT accepted FROM trust WHERE repo = ? AND accepted NOT NULL", [repo])?.pop())
    }

    /// `rules` take the place of all that were remembered.
    pub(crate) fn trust(&self, repo: &str, files: &Digests, rules: &[&Rule]) -> Result<()> {
        self.batch(|| {
            self.execute("REPLACE INTO trust VALUES (?, ?, NULL)", [repo, &encode(files)?])?;
            self.execute("DELETE FROM repo_rules WHERE repo = ?", [repo])?;
            self.remember_rules(repo, rules)
        })
    }

    /// False if it was not trusted.
    pub(crate) fn revoke_trust(&self, repo: &str) -> Result<bool> {
        let sql = "UPDATE trust SET accepted = NULL WHERE repo = ? AND accepted NOT NULL";
        self.execute(sql, [repo]).map(|changed| changed == 1)
    }

    /// False if the last card showed the same.
    pub(crate) fn note_trust_offer(&self, repo: &str, digest: &str) -> Result<bool> {
        let sql = "INSERT INTO trust VALUES (?1, NULL, ?2) \
                   ON CONFLICT DO UPDATE SET offered = ?2 WHERE offered IS NOT ?2";
        self.execute(sql, [repo, digest]).map(|changed| changed == 1)
    }

    pub(crate) fn remembered_rules(&self, repo: &str) -> Result<Vec<Rule>> {
        self.records("SELECT rule FROM repo_rules WHERE repo = ?", [repo])
    }

    pub(crate) fn remember_rules(&self, repo: &str, rules: &[&Rule]) -> Result<()> {
        for rule in rules {
            self.execute("REPLACE INTO repo_rules VALUES (?, ?)", [repo, &encode(rule)?])?;
        }
        Ok(())
    }
}
