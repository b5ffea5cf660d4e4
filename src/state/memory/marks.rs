//! Who added or removed a line. A mark outlives its line, so a stash or a checkout does not clear it.

use super::folder::Folder;
use super::lines::{Line, Side};
use crate::base::error::Result;
use crate::state::store::Store;
use serde::{Deserialize, Serialize};
use std::collections::{HashMap, HashSet};

const MOST_WRAPPED_LINES: usize = 12;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Mark {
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

/// The marks of every file in every repo. With them, a candidate stays one when it is renamed or copied.
pub(super) struct AllMarks {
    /// By key, with the repo that has it. Where several have, this one wins.
    held: HashMap<String, (Mark, String)>,
    /// What counts in any file here, and so is the user's to copy.
    trusted: TrustedLines,
}

impl AllMarks {
    pub(super) fn load(store: &Store, folders: &[Folder]) -> Result<Self> {
        let mut held = HashMap::new();
        for (key, mark, repo) in store.all_memory_marks(&folders[0].repo)? {
            if matches!(mark, Mark::Agent | Mark::Branch | Mark::Dismissed) {
                held.insert(key, (mark, repo));
            }
        }
        let mut trusted = String::new();
        for folder in folders {
            trusted += &store.trusted_memory(&folder.root)?.concat();
        }
        Ok(Self { held, trusted: TrustedLines::new(trusted.lines()) })
    }

    /// By key, the marks of those `lines` that were held in another file or form. What `repo` has `committed` is never
    /// held for another repo's sake.
    pub(super) fn of<'l>(
        &self,
        lines: impl Iterator<Item = &'l Line>,
        repo: &str,
        committed: &str,
    ) -> HashMap<String, Mark> {
        if self.held.is_empty() {
            return HashMap::new();
        }
        let committed = TrustedLines::new(committed.lines());
        let mut copied = HashMap::new();
        let mut is_telling = false;
        let lines: Vec<&Line> = lines.filter(|line| !line.is_blank() && !self.trusted.has(line)).collect();
        for start in 0..lines.len() {
            // One line may have been wrapped into several since, which leaves its key as it was.
            let mut whole = Line::new(Side::Added, "");
            for (end, line) in lines.iter().enumerate().skip(start).take(MOST_WRAPPED_LINES) {
                whole.text += &line.text;
                if let Some((mark, origin)) = self.held.get(&whole.key())
                    && (origin == repo || (*mark == Mark::Agent && !committed.has(line)))
                {
                    copied.extend(lines[start..=end].iter().map(|part| (part.key(), *mark)));
                    is_telling |= !whole.is_commonplace();
                }
            }
        }
        // Headings and rules alone are no sign of a copy.
        if is_telling { copied } else { HashMap::new() }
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
