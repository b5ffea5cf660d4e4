//! Accepting, rejecting and rolling back.

use super::candidates::Candidate;
use super::folder::NOTES;
use super::lines::{self, Line, Side};
use super::marks::Mark;
use super::tracked::TrackedFile;
use super::{Memory, MemoryChoice};
use crate::base::error::{Error, Result};
use crate::base::secrets::scan;
use crate::base::text;
use crate::state::store::Store;
use crate::types::diff::{FileDiff, LineKind};
use serde::{Deserialize, Serialize};
use std::collections::HashSet;

const LESSONS_HEADING: &str = "## Lessons";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum DecisionKind {
    Accepted,
    AcceptedByCommit,
    AcceptedByAuto,
    Promoted,
    Rejected,
    /// Rejected with the file left as it is, since it is someone else's.
    Dismissed,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct PastDecision {
    pub(super) name: String,
    pub(super) how: DecisionKind,
    pub(super) time: i64,
    pub(super) change: Vec<Line>,
    /// The line above it.
    after: Option<String>,
    /// The id of the lesson that it promoted.
    lesson: Option<String>,
}

impl TrackedFile<'_> {
    fn decision(&self, how: DecisionKind, change: Vec<Line>, after: Option<&str>) -> PastDecision {
        let time = jiff::Timestamp::now().as_second();
        PastDecision {
            name: self.name.clone(),
            how,
            time,
            change,
            after: after.map(str::to_owned),
            lesson: None,
        }
    }

    fn record(&self, store: &Store, decision: &PastDecision) -> Result<()> {
        store.add_memory_decision(&text::new_id(), &self.folder.root, decision)
    }

    /// The line above `row`, as the file is now.
    fn above(&self, row: usize) -> Option<&str> {
        self.rows[..row]
            .iter()
            .rev()
            .find(|row| row.line.side != Side::Removed)
            .map(|row| row.line.text.as_str())
    }

    fn require_passing(&self, change: &[Line]) -> Result<()> {
        let Some(problem) = self.checker().check(change) else { return Ok(()) };
        Err(Error::failed(format!("Not accepted. {problem}")).hint("Edit the file, or reject it."))
    }

    /// Each part is a decision of its own, which follows on those before it.
    fn accept(&mut self, store: &Store, parts: &[Vec<usize>], how: DecisionKind) -> Result<()> {
        let mut is_taken = vec![false; self.rows.len()];
        for rows in parts {
            let counts = |index: &usize| (self.rows[*index].line.side == Side::Added) == is_taken[*index];
            let above = (0..rows[0]).rfind(counts).map(|index| self.rows[index].line.text.as_str());
            self.record(store, &self.decision(how, self.lines(rows), above))?;
            rows.iter().for_each(|index| is_taken[*index] = true);
        }
        let change = self.lines(&parts.concat());
        self.mark(store, &change, Mark::Accepted)?;
        self.take(|index, _| is_taken[index]);
        // The same line may also be held somewhere else in the file.
        let accepted = lines::keys(&change);
        let twins = self.rows.iter().filter(|row| row.held.is_some() && accepted.contains(&row.line.key()));
        self.mark_each(store, twins.filter_map(|row| Some((&row.line, row.held?))))?;
        self.save(store)
    }

    /// Of each candidate, the rows whose lines are wanted, with the blank ones among them.
    pub(super) fn parts(&self, is_wanted: impl Fn(&Line) -> bool) -> Vec<Vec<usize>> {
        let line = |index: &usize| &self.rows[*index].line;
        let mut parts = Vec::new();
        for Candidate { mut rows, .. } in self.candidates() {
            rows.retain(|index| line(index).is_blank() || is_wanted(line(index)));
            if rows.iter().any(|index| !line(index).is_blank()) {
                parts.push(rows);
            }
        }
        parts
    }

    /// Accepts every wanted change that passes the checks. Removals go first, to make room.
    pub(super) fn accept_where(
        &mut self,
        store: &Store,
        how: DecisionKind,
        is_wanted: impl Fn(&Line) -> bool,
    ) -> Result<()> {
        loop {
            let mut parts = self.parts(&is_wanted);
            parts.sort_by_key(|rows| self.rows[rows[0]].line.side == Side::Added);
            let mut checker = self.checker();
            parts.retain(|rows| {
                let change = self.lines(rows);
                let passes = checker.check(&change).is_none();
                if passes {
                    checker.include(&change);
                }
                passes
            });
            if parts.is_empty() {
                return Ok(());
            }
            self.accept(store, &parts, how)?;
        }
    }

    /// Whether a card's diff showed this very change to a line.
    pub(super) fn shown_in(&self, diff: &[FileDiff]) -> impl Fn(&Line) -> bool + use<> {
        let files = diff.iter().filter(|file| file.path == self.name || file.path == self.now.target);
        let shown: HashSet<(bool, String)> = files
            .flat_map(|file| &file.hunks)
            .flat_map(|hunk| &hunk.lines)
            .filter(|line| matches!(line.kind, LineKind::Added | LineKind::Removed))
            .map(|line| (line.kind == LineKind::Added, lines::normal(line.text.as_bytes())))
            .collect();
        move |line| shown.contains(&(line.side == Side::Added, format!("{}\n", line.text)))
    }

    fn reject(&self, store: &Store, rows: &[usize], mark: Mark) -> Result<String> {
        let change = self.lines(rows);
        if mark == Mark::Branch {
            self.mark(store, &change, Mark::Dismissed)?;
            self.record(store, &self.decision(DecisionKind::Dismissed, change, None))?;
            return Ok(format!("Rejected, and left in {}.", self.name));
        }
        let is_kept = |index: &usize, side| {
            side != if rows.binary_search(index).is_ok() { Side::Added } else { Side::Removed }
        };
        let kept = self.rows.iter().enumerate().filter(|(index, row)| is_kept(index, row.line.side));
        // Kept so that it can be put back, but a secret is better gone.
        if !change.iter().any(|line| scan::holds_secret(&line.text)) {
            self.record(store, &self.decision(DecisionKind::Rejected, change, self.above(rows[0])))?;
        }
        let wanted = lines::join(kept.map(|(_, row)| row.line.text.as_str()));
        if self.now.problem.is_some()
            && let Some(aside) = self.folder.set_aside(&self.name)?
        {
            self.folder.write(&self.name, &self.folder.read(&self.name), &self.stored.target, &wanted)?;
            return Ok(format!("Rejected, and undone in {}. The unreadable file is now {aside}.", self.name));
        }
        self.write(&wanted)?;
        Ok(format!("Rejected, and undone in {}.", self.name))
    }

    fn promote(&mut self, store: &Store, id: &str, lesson: &str) -> Result<()> {
        let (trusted, change, after) = with_lesson(&self.stored.trusted, lesson);
        self.require_passing(&change)?;
        self.mark(store, &change, Mark::Accepted)?;
        let decision = self.decision(DecisionKind::Promoted, change, after.as_deref());
        self.record(store, &PastDecision { lesson: Some(id.to_owned()), ..decision })?;
        self.replace(store, trusted, with_lesson(&self.now.text, lesson).0)
    }

    /// The file comes last, so that a failure to write it takes the rest back.
    fn replace(&mut self, store: &Store, trusted: String, on_disk: String) -> Result<()> {
        self.stored.trusted = trusted;
        self.stored.seen = on_disk;
        self.save(store)?;
        if self.stored.seen == self.now.text { Ok(()) } else { self.write(&self.stored.seen) }
    }

    fn roll_back(&mut self, store: &Store, decision: &PastDecision) -> Result<String> {
        let PastDecision { change, after, name, lesson, .. } = decision;
        if let Some(lesson) = lesson {
            store.reopen_lesson(&self.folder.repo, lesson)?;
        }
        let edited = || {
            Error::failed(format!("Those lines of {name} have changed since.")).hint("Edit the file itself.")
        };
        let without = |text: &str, change: &[Line]| lines::take_back(text, change, after.as_deref());
        match decision.how {
            DecisionKind::Dismissed => self.mark(store, change, Mark::Branch)?,
            DecisionKind::Rejected => {
                let reversed: Vec<Line> = change.iter().map(Line::reversed).collect();
                let on_disk = without(&self.now.text, &reversed).ok_or_else(edited)?;
                self.mark(store, change, Mark::Agent)?;
                self.replace(store, self.stored.trusted.clone(), on_disk)?;
            }
            DecisionKind::Accepted
            | DecisionKind::AcceptedByCommit
            | DecisionKind::AcceptedByAuto
            | DecisionKind::Promoted => {
                let has =
                    |text: &str, line: &Line| line.is_blank() || text.lines().any(|own| own == line.text);
                let is_undone = |text: &str| {
                    change
                        .iter()
                        .all(|line| line.is_blank() || has(text, line) == (line.side == Side::Removed))
                };
                if is_undone(&self.stored.trusted) {
                    return Ok(format!("That change is no longer in {name}."));
                }
                self.stored.trusted = without(&self.stored.trusted, change).ok_or_else(edited)?;
                // It is now a candidate, which the next reading finds undone. If git brings it back, it is one again.
                self.mark(store, change, Mark::Agent)?;
                self.save(store)?;
                if !is_undone(&self.now.text)
                    && let Some(text) = without(&self.now.text, change)
                {
                    self.write(&text)?;
                }
                return Ok(format!("Rolled back, in {name} too."));
            }
        }
        Ok("It is a candidate again.".to_owned())
    }
}

/// `text` with the lesson first in its section, the lines that this adds, and the line above them.
pub(super) fn with_lesson(text: &str, lesson: &str) -> (String, Vec<Line>, Option<String>) {
    let mut all: Vec<&str> = text.lines().collect();
    let (at, added) = match all.iter().position(|line| line.trim_end() == LESSONS_HEADING) {
        Some(heading) => (heading + 1, vec![lesson]),
        None if all.last().is_none_or(|last| last.is_empty()) => (all.len(), vec![LESSONS_HEADING, lesson]),
        None => (all.len(), vec!["", LESSONS_HEADING, lesson]),
    };
    let after = at.checked_sub(1).map(|above| all[above].to_owned());
    all.splice(at..at, added.iter().copied());
    (lines::join(all), added.iter().map(|text| Line::new(Side::Added, text)).collect(), after)
}

impl Memory<'_> {
    /// Returns a line that says what was done.
    pub(crate) fn decide(&self, id: &str, choice: MemoryChoice) -> Result<String> {
        let store = self.store;
        let done = store.batch(|| {
            let mut files = self.observe()?;
            if choice == MemoryChoice::RollBack {
                return self.roll_back(id, &mut files);
            }
            for file in &mut files {
                let Some(found) = file.candidates().into_iter().find(|candidate| candidate.id == id) else {
                    continue;
                };
                if choice == MemoryChoice::Reject {
                    return file.reject(store, &found.rows, found.mark);
                }
                file.require_passing(&file.lines(&found.rows))?;
                file.accept(store, std::slice::from_ref(&found.rows), DecisionKind::Accepted)?;
                return Ok(format!("Accepted into {}.", file.name));
            }
            let lesson = self.lessons()?.into_iter().find(|lesson| lesson.id == id).ok_or_else(|| {
                Error::failed(format!(
                    "No candidate `{id}` is waiting. Its text may have changed since you saw it."
                ))
                .hint("Look again, with `/memory` or `thumb memory`.")
            })?;
            store.close_lesson(&self.here().repo, id)?;
            match files.iter_mut().find(|file| file.name == NOTES).filter(|_| choice == MemoryChoice::Accept)
            {
                Some(notes) => {
                    notes.promote(store, id, &lesson.text).map(|()| format!("Promoted into {NOTES}."))
                }
                None => Ok("Rejected that lesson for good.".to_owned()),
            }
        })?;
        // What was rejected is then no longer on record as waiting.
        self.observe().map(|_| done)
    }

    fn roll_back(&self, id: &str, files: &mut [TrackedFile<'_>]) -> Result<String> {
        for folder in self.own_folders() {
            let found = self
                .store
                .memory_decisions::<PastDecision>(&folder.root)?
                .into_iter()
                .find(|(own, _)| own == id);
            let Some((_, decision)) = found else { continue };
            if let Some(file) =
                files.iter_mut().find(|file| file.folder.root == folder.root && file.name == decision.name)
            {
                self.store.drop_memory_decision(id)?;
                return file.roll_back(self.store, &decision);
            }
        }
        Err(Error::failed(format!("There is no decision `{id}` to roll back."))
            .hint("`thumb memory log` lists them."))
    }
}
