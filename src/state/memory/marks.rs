//! Who added or removed a line. A mark outlives the line, and so its stashes and checkouts.

use super::lines::{self, Line, Side};
use super::place::Place;
use crate::base::error::Result;
use crate::state::store::Store;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeSet, HashMap, HashSet};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Mark {
    Agent,
    /// The agent's, and in a stash or another worktree, from which it may come at any time.
    Hidden,
    /// The agent's, undone and in no commit, so only redo can bring it back.
    Withdrawn,
    /// From someone else's branch.
    Branch,
    /// From someone else's branch, and rejected.
    Dismissed,
    Accepted,
}

impl Mark {
    pub(super) fn is_agents(self) -> bool {
        matches!(self, Self::Agent | Self::Hidden | Self::Withdrawn)
    }
}

/// Lines that the user stands behind. They stay the user's when the agent repeats them.
pub(super) struct Known(HashSet<String>);

impl Known {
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

/// Those of one file.
pub(super) struct Marks<'a> {
    store: &'a Store,
    repo: &'a str,
    name: String,
    by_key: HashMap<String, Mark>,
}

impl<'a> Marks<'a> {
    pub(super) fn load(store: &'a Store, place: &'a Place, name: &str) -> Result<Self> {
        let by_key = store.memory_marks(&place.repo, name)?.into_iter().collect();
        Ok(Self { store, repo: &place.repo, name: name.to_owned(), by_key })
    }

    /// A line is held back in any spelling, and accepted in only one.
    pub(super) fn of(&self, line: &Line) -> Option<Mark> {
        if self.by_key.is_empty() {
            return None;
        }
        let like = || self.by_key.get(&line.key()).filter(|mark| **mark != Mark::Accepted);
        self.by_key.get(&line.exact_key()).or_else(like).copied()
    }

    pub(super) fn holds(&self, line: &Line) -> Option<Mark> {
        self.of(line).filter(|mark| *mark != Mark::Accepted)
    }

    /// Whether the agent added a line of this essence.
    pub(super) fn is_proposed(&self, essence: &str) -> bool {
        self.by_key.get(&lines::key(Side::Added, essence)).is_some_and(|mark| mark.is_agents())
    }

    /// The lengths that such an essence can have.
    pub(super) fn proposed_lengths(&self) -> BTreeSet<usize> {
        let keys = self.by_key.iter().filter(|(_, mark)| mark.is_agents());
        keys.filter_map(|(key, _)| lines::added_length(key)).collect()
    }

    pub(super) fn put(&mut self, line: &Line, mark: Mark, known: &Known) -> Result<()> {
        let may_repeat = mark.is_agents() && line.side == Side::Added;
        if line.is_blank() || (may_repeat && known.has(line)) {
            return Ok(());
        }
        let like = (!may_repeat || !known.has_like(line)).then(|| line.key());
        for key in like.into_iter().chain([line.exact_key()]) {
            if self.by_key.insert(key.clone(), mark) != Some(mark) {
                self.store.mark_line(self.repo, &self.name, &key, &mark)?;
            }
        }
        Ok(())
    }
}
