//! Accepting, rejecting and rolling back.

use super::ledger::Tracked;
use super::lines::{self, Line, Side};
use super::marks::Mark;
use super::place::NOTES;
use super::{Memory, Verdict};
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
pub(crate) enum How {
    Accepted,
    AcceptedByCommit,
    AcceptedByAuto,
    Promoted,
    Rejected,
    /// Rejected with the file left as it is, since it is someone else's.
    Dismissed,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Decision {
    pub(super) name: String,
    pub(super) how: How,
    pub(super) time: i64,
    pub(super) change: Vec<Line>,
    /// The line above it.
    after: Option<String>,
    /// The id of the lesson that it promoted.
    lesson: Option<String>,
}

impl Tracked<'_> {
    fn decision(&self, how: How, change: Vec<Line>, after: Option<&str>) -> Decision {
        let (name, time) = (self.name.clone(), jiff::Timestamp::now().as_second());
        Decision { name, how, time, change, after: after.map(str::to_owned), lesson: None }
    }

    fn record(&self, store: &Store, decision: &Decision) -> Result<()> {
        store.add_memory_decision(&text::new_id(), &self.place.root, decision)
    }

    /// The line above `row`, in the text that lacks the lines of side `without`.
    fn above(&self, row: usize, without: Side) -> Option<&str> {
        self.rows[..row].iter().rev().find(|row| row.line.side != without).map(|row| row.line.text.as_str())
    }

    fn accept(&mut self, store: &Store, rows: &[usize], how: How) -> Result<()> {
        let change = self.lines(rows);
        self.mark(store, &change, Mark::Accepted)?;
        self.record(store, &self.decision(how, change.clone(), self.above(rows[0], Side::Added)))?;
        self.take(|index, _| rows.binary_search(&index).is_ok());
        // The same line may also be held somewhere else in the file.
        let accepted = lines::keys(&change);
        for row in self.rows.iter().filter(|row| row.held.is_some() && accepted.contains(&row.line.key())) {
            row.held.map(|mark| self.mark(store, std::slice::from_ref(&row.line), mark)).transpose()?;
        }
        self.save(store)
    }

    /// Of each candidate, the rows whose lines are wanted, with the blank ones among them.
    pub(super) fn parts(&self, is_wanted: impl Fn(&Line) -> bool) -> Vec<Vec<usize>> {
        let line = |index: &usize| &self.rows[*index].line;
        let parts = self.candidates().into_iter().map(|candidate| {
            candidate
                .rows
                .into_iter()
                .filter(|index| line(index).is_blank() || is_wanted(line(index)))
                .collect::<Vec<_>>()
        });
        parts.filter(|rows| rows.iter().any(|index| !line(index).is_blank())).collect()
    }

    /// Accepts every wanted change that passes the checks. Removals go first, to make room.
    pub(super) fn accept_where(
        &mut self,
        store: &Store,
        how: How,
        is_wanted: impl Fn(&Line) -> bool,
    ) -> Result<()> {
        loop {
            let mut parts = self.parts(&is_wanted);
            parts.sort_by_key(|rows| self.rows[rows[0]].line.side == Side::Added);
            let Some(rows) = parts.into_iter().find(|rows| self.check(&self.lines(rows)).is_none()) else {
                return Ok(());
            };
            self.accept(store, &rows, how)?;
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
            self.record(store, &self.decision(How::Dismissed, change, None))?;
            return Ok(format!("Rejected, and left in {}.", self.name));
        }
        let is_kept = |index: &usize, side| {
            side != if rows.binary_search(index).is_ok() { Side::Added } else { Side::Removed }
        };
        let kept = self.rows.iter().enumerate().filter(|(index, row)| is_kept(index, row.line.side));
        // Kept so that it can be put back, but a secret is better gone.
        if !change.iter().any(|line| scan::holds_secret(&line.text)) {
            self.record(store, &self.decision(How::Rejected, change, self.above(rows[0], Side::Removed)))?;
        }
        let wanted = lines::join(kept.map(|(_, row)| row.line.text.as_str()));
        if self.now.problem.is_some()
            && let Some(aside) = self.place.set_aside(&self.name)?
        {
            self.place.write(&self.name, &self.place.read(&self.name), &self.stored.target, &wanted)?;
            return Ok(format!("Rejected, and undone in {}. The unreadable file is now {aside}.", self.name));
        }
        self.write(&wanted)?;
        Ok(format!("Rejected, and undone in {}.", self.name))
    }

    fn promote(&mut self, store: &Store, id: &str, lesson: &str) -> Result<()> {
        let (trusted, change, after) = with_lesson(&self.stored.trusted, lesson);
        self.check(&change).map_or(Ok(()), |problem| Err(refusal(&problem)))?;
        self.mark(store, &change, Mark::Accepted)?;
        let decision = self.decision(How::Promoted, change, after.as_deref());
        self.record(store, &Decision { lesson: Some(id.to_owned()), ..decision })?;
        self.replace(store, trusted, with_lesson(&self.now.text, lesson).0)
    }

    /// The file comes last, so that a failure to write it takes the rest back.
    fn replace(&mut self, store: &Store, trusted: String, on_disk: String) -> Result<()> {
        (self.stored.trusted, self.stored.seen) = (trusted, on_disk);
        self.save(store)?;
        if self.stored.seen == self.now.text { Ok(()) } else { self.write(&self.stored.seen) }
    }

    fn roll_back(&mut self, store: &Store, decision: &Decision) -> Result<String> {
        let Decision { change, after, name, lesson, .. } = decision;
        lesson.iter().try_for_each(|lesson| store.reopen_lesson(&self.place.repo, lesson))?;
        let edited = || {
            Error::failed(format!("Those lines of {name} have changed since.")).hint("Edit the file itself.")
        };
        let without = |text: &str, change: &[Line]| lines::take_back(text, change, after.as_deref());
        match decision.how {
            How::Dismissed => self.mark(store, change, Mark::Branch)?,
            How::Rejected => {
                let reversed: Vec<Line> = change.iter().map(Line::reversed).collect();
                let on_disk = without(&self.now.text, &reversed).ok_or_else(edited)?;
                self.mark(store, change, Mark::Agent)?;
                self.replace(store, self.stored.trusted.clone(), on_disk)?;
            }
            How::Accepted | How::AcceptedByCommit | How::AcceptedByAuto | How::Promoted => {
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
                // It is now a candidate, which the next look finds undone. If git brings it back, it is one again.
                self.mark(store, change, Mark::Agent)?;
                self.save(store)?;
                let on_disk = without(&self.now.text, change).filter(|_| !is_undone(&self.now.text));
                on_disk.map(|text| self.write(&text)).transpose()?;
                return Ok(format!("Rolled back, in {name} too."));
            }
        }
        Ok("It is a candidate again.".to_owned())
    }
}

/// `text` with the lesson first in its section, the lines that this adds, and the line above them.
fn with_lesson(text: &str, lesson: &str) -> (String, Vec<Line>, Option<String>) {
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

fn refusal(problem: &str) -> Error {
    Error::failed(format!("Not accepted. {problem}")).hint("Edit the file, or reject it.")
}

impl Memory<'_> {
    /// Returns a line that says what was done.
    pub(crate) fn decide(&self, id: &str, verdict: Verdict) -> Result<String> {
        let store = self.store;
        let done = store.batch(|| {
            let mut files = self.observe()?;
            if verdict == Verdict::RollBack {
                return self.roll_back(id, &mut files);
            }
            for file in &mut files {
                let Some(found) = file.candidates().into_iter().find(|candidate| candidate.id == id) else {
                    continue;
                };
                if verdict == Verdict::Reject {
                    return file.reject(store, &found.rows, found.mark);
                }
                file.check(&file.lines(&found.rows)).map_or(Ok(()), |problem| Err(refusal(&problem)))?;
                file.accept(store, &found.rows, How::Accepted)?;
                return Ok(format!("Accepted into {}.", file.name));
            }
            let lesson = self.lessons()?.into_iter().find(|lesson| lesson.id == id).ok_or_else(|| {
                Error::failed(format!(
                    "No candidate `{id}` is waiting. Its text may have changed since you saw it."
                ))
                .hint("Look again, with `/memory` or `thumb memory`.")
            })?;
            store.close_lesson(&self.here().repo, id)?;
            match files.iter_mut().find(|file| file.name == NOTES).filter(|_| verdict == Verdict::Accept) {
                Some(notes) => {
                    notes.promote(store, id, &lesson.text).map(|()| format!("Promoted into {NOTES}."))
                }
                None => Ok("Rejected that lesson for good.".to_owned()),
            }
        })?;
        // What was rejected is then no longer on record as waiting.
        self.observe().map(|_| done)
    }

    fn roll_back(&self, id: &str, files: &mut [Tracked<'_>]) -> Result<String> {
        for place in self.own_places() {
            let found =
                self.store.memory_decisions::<Decision>(&place.root)?.into_iter().find(|(own, _)| own == id);
            let Some((_, decision)) = found else { continue };
            if let Some(file) =
                files.iter_mut().find(|file| file.place.root == place.root && file.name == decision.name)
            {
                self.store.drop_memory_decision(id)?;
                return file.roll_back(self.store, &decision);
            }
        }
        Err(Error::failed(format!("There is no decision `{id}` to roll back."))
            .hint("`thumb memory log` lists them."))
    }
}
