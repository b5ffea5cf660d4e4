//! Who added or removed a line. A mark outlives its line, so a stash or a checkout does not clear it.

use super::folder::Folder;
use super::lines::{Line, Side};
use crate::base::error::Result;
use crate::state::store::Store;
use serde::{Deserialize, Serialize};
use std::collections::{HashMap, HashSet};
use std::path::Path;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Mark {
    #[serde(alias = "hidden")]
    Agent,
    /// The agent's, undone and in no commit, so only redo can bring it back.
    Withdrawn,
    /// From someone else's branch.
    Branch,
    /// From someone else's branch, and rejected.
    Dismissed,
    Accepted,
}

/// Lines that the user stands behind. They stay the user's when the agent repeats them.
pub(super) struct TrustedLines(HashSet<String>);

impl TrustedLines {
    pub(super) fn new<'t>(texts: impl Iterator<Item = &'t str>) -> Self {
        let lines = texts.map(|text| Line::new(Side::Added, text));
        Self(lines.flat_map(|line| [line.key(), line.exact_key()]).collect())
    }

    pub(super) fn has(&self, line: &Line) -> bool {
        self.0.contains(&Line::new(Side::Added, &line.text).exact_key())
    }

    /// But for blanks, case and punctuation.
    pub(super) fn has_like(&self, line: &Line) -> bool {
        self.0.contains(&Line::new(Side::Added, &line.text).key())
    }
}

/// What the agent has added to any file of any repo. With it, text that is renamed or copied stays a candidate.
pub(super) struct AgentLines {
    /// The repo of each key, and this one if there are several.
    repos: HashMap<String, String>,
    accepted: HashMap<String, String>,
}

impl AgentLines {
    pub(super) fn load(store: &Store, repo: &str) -> Result<Self> {
        Ok(Self {
            repos: store.lines_marked(&Mark::Agent, repo)?,
            accepted: store.lines_marked(&Mark::Accepted, repo)?,
        })
    }

    /// The keys of those `lines` that came from another file. A line that `repo` has `committed` is not held
    /// for another repo's sake, unless that one is gone, as this one's old path is after a move.
    pub(super) fn among<'l>(
        &self,
        lines: impl Iterator<Item = &'l Line>,
        repo: &str,
        committed: &str,
    ) -> HashSet<String> {
        let committed = TrustedLines::new(committed.lines());
        let is_copied = |line: &&Line| {
            let Some(origin) = self.repos.get(&line.key()) else { return false };
            let is_near = origin == repo || !committed.has(line) || !Path::new(origin).exists();
            is_near && !self.accepted.contains_key(&line.exact_key())
        };
        let copied: Vec<&Line> = lines.filter(is_copied).collect();
        // Headings and rules alone are no sign of a copy.
        if copied.iter().all(|line| line.is_commonplace()) {
            return HashSet::new();
        }
        copied.into_iter().map(Line::key).collect()
    }
}

/// Those of one file.
pub(super) struct Marks<'a> {
    store: &'a Store,
    repo: &'a str,
    name: String,
    by_key: HashMap<String, Mark>,
}

impl<'a> Marks<'a> {
    pub(super) fn load(store: &'a Store, folder: &'a Folder, name: &str) -> Result<Self> {
        let by_key = store.memory_marks(&folder.repo, name)?.into_iter().collect();
        Ok(Self { store, repo: &folder.repo, name: name.to_owned(), by_key })
    }

    /// A line is held back in any spelling, and accepted in only one.
    pub(super) fn of(&self, line: &Line) -> Option<Mark> {
        let like = || self.by_key.get(&line.key()).filter(|mark| **mark != Mark::Accepted);
        self.by_key.get(&line.exact_key()).or_else(like).copied()
    }

    pub(super) fn holds(&self, line: &Line) -> Option<Mark> {
        self.of(line).filter(|mark| *mark != Mark::Accepted)
    }

    pub(super) fn put(&mut self, line: &Line, mark: Mark, trusted: &TrustedLines) -> Result<()> {
        let may_repeat = matches!(mark, Mark::Agent | Mark::Withdrawn) && line.side == Side::Added;
        if line.is_blank() || (may_repeat && trusted.has(line)) {
            return Ok(());
        }
        let mut keys = vec![line.exact_key()];
        if !(may_repeat && trusted.has_like(line)) {
            keys.push(line.key());
        }
        for key in keys {
            if self.by_key.insert(key.clone(), mark) != Some(mark) {
                self.store.mark_line(self.repo, &self.name, &key, &mark)?;
            }
        }
        Ok(())
    }
}
