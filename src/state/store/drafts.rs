//! What a repo remembers of its user: the draft and past prompts.

use super::Store;
use crate::base::error::Result;
use crate::base::secrets;

const MAX_PROMPTS: u32 = 500;

impl Store {
    fn draft(&self, repo: &str) -> Result<String> {
        Ok(self.first("SELECT text FROM drafts WHERE repo = ?", [repo])?.unwrap_or_default())
    }

    pub(crate) fn save_draft(&self, repo: &str, draft: &str) -> Result<()> {
        let draft =
            if secrets::scan::holds_secret(draft) { "" } else { secrets::scan::without_half_a_secret(draft) };
        let sql = "INSERT INTO drafts (repo, text) VALUES (?1, ?2) ON CONFLICT DO UPDATE SET text = ?2";
        self.execute(sql, [repo, draft]).map(drop)
    }

    /// Empties the repo's draft, and returns it.
    pub(crate) fn take_draft(&self, repo: &str) -> Result<String> {
        let draft = self.draft(repo)?;
        if !draft.is_empty() {
            self.save_draft(repo, "")?;
        }
        Ok(draft)
    }

    /// Keeps the repo's draft for when the user comes back to `session`.
    pub(crate) fn park_draft(&self, session: &str, repo: &str) -> Result<()> {
        self.batch(|| {
            let draft = self.take_draft(repo)?;
            if self.execute("UPDATE sessions SET draft = ? WHERE id = ?", [&draft, session])? == 0 {
                self.execute("UPDATE drafts SET parked = ? WHERE repo = ?", [&draft, repo])?;
            }
            Ok(())
        })
    }

    /// The draft to show with `session`, which is the repo's from now on.
    pub(crate) fn resume_draft(&self, session: &str, repo: &str) -> Result<String> {
        let own: Option<String> = self.first("SELECT draft FROM sessions WHERE id = ?", [session])?;
        let (parked, clear, key) = match own {
            Some(own) => (own, "UPDATE sessions SET draft = '' WHERE id = ?", session),
            None => {
                let parked = self.first("SELECT parked FROM drafts WHERE repo = ?", [repo])?;
                (parked.unwrap_or_default(), "UPDATE drafts SET parked = '' WHERE repo = ?", repo)
            }
        };
        let shown = self.draft(repo)?;
        if parked.is_empty() {
            return Ok(shown);
        }
        let draft = if shown.is_empty() { parked } else { format!("{parked}\n{shown}") };
        self.batch(|| {
            self.execute(clear, [key])?;
            self.save_draft(repo, &draft)
        })?;
        Ok(draft)
    }

    pub(crate) fn review<T: serde::de::DeserializeOwned>(&self, repo: &str) -> Result<Option<T>> {
        Ok(self.records("SELECT review FROM drafts WHERE repo = ? AND review NOT NULL", [repo])?.pop())
    }

    pub(crate) fn save_review(&self, repo: &str, json: &str) -> Result<()> {
        let sql = "INSERT INTO drafts (repo, review) VALUES (?1, ?2) ON CONFLICT DO UPDATE SET review = ?2";
        self.execute(sql, [repo, &secrets::redact(json)]).map(drop)
    }

    /// Oldest first.
    pub(crate) fn prompts(&self, repo: &str) -> Result<Vec<String>> {
        self.rows("SELECT text FROM prompts WHERE repo = ? ORDER BY seq", [repo], |row| row.get(0))
    }

    pub(crate) fn save_prompt(&self, repo: &str, prompt: &str) -> Result<()> {
        self.batch(|| {
            if !secrets::scan::holds_secret(prompt) {
                self.execute("DELETE FROM prompts WHERE repo = ? AND text = ?", [repo, prompt])?;
                self.execute("INSERT INTO prompts (repo, text) VALUES (?, ?)", [repo, prompt])?;
            }
            self.execute("DELETE FROM prompts WHERE seq IN (SELECT seq FROM prompts ORDER BY seq DESC LIMIT -1 OFFSET ?)", [MAX_PROMPTS]).map(drop)
        })
    }
}
