//! Deciding which lines of a file count. Each look compares the file with the text that counted so far:
//! a change is taken into that text, or is held back under a mark that outlives stashes and checkouts.

use super::descent::Vanished;
use super::judge::{Case, Written, judge};
use super::lines::{self, Line, Side};
use super::marks::{Known, Mark, Marks};
use super::place::{OnDisk, Place};
use super::provenance::{Anchor, History, Step};
use super::watch::{Watch, Writer};
use crate::base::error::Result;
use crate::state::store::{MemoryFile, Store};
use std::collections::HashSet;

/// A file that has been read, and not yet judged.
pub(super) struct Found<'a> {
    pub(super) place: &'a Place,
    pub(super) name: String,
    pub(super) now: OnDisk,
    pub(super) own: Option<MemoryFile>,
}

impl Found<'_> {
    pub(super) fn start_from(&mut self, store: &Store, record: MemoryFile) -> Result<()> {
        store.save_memory_file(&self.place.root, &self.name, self.own.insert(record))
    }
}

/// What may have been writing in one place.
pub(super) struct Setting {
    pub(super) watches: Vec<Watch>,
    /// Those made there since the anchor.
    pub(super) commits: Vec<Step>,
}

impl Setting {
    pub(super) fn anchor(&self) -> Option<&Anchor> {
        self.watches.iter().find(|watch| watch.writer != Writer::Replay).map(|watch| &watch.anchor)
    }
}

#[derive(Debug, Clone)]
pub(super) struct Row {
    pub(super) line: Line,
    /// Why this change does not count yet. `None` for a line that is in both texts.
    pub(super) held: Option<Mark>,
}

/// A file, line by line beside the text that counts.
pub(super) struct Tracked<'a> {
    pub(super) place: &'a Place,
    pub(super) name: String,
    pub(super) now: OnDisk,
    pub(super) stored: MemoryFile,
    pub(super) rows: Vec<Row>,
    pub(super) written: Written,
}

impl<'a> Tracked<'a> {
    pub(super) fn look(
        store: &Store,
        found: Found<'a>,
        setting: &Setting,
        vanished: &Vanished,
    ) -> Result<Self> {
        let Found { place, name, now, own } = found;
        let history = History { place, name: &name, now: &now, anchor: setting.anchor() };
        let committed = history.changed_by(&setting.commits);
        let is_settled =
            |own: &MemoryFile| committed.is_empty() && own.trusted == now.text && own.seen == now.text;
        let (stored, rows, written) = if let Some(own) = own.clone().filter(is_settled) {
            (own, Vec::new(), Written::default())
        } else {
            let mut marks = Marks::load(store, place, &name)?;
            let stored =
                own.clone().map_or_else(|| store.memory_file(&place.repo, &name), |own| Ok(Some(own)))?;
            let stored = stored.unwrap_or_else(|| first_sight(&history, &marks));
            let fresh = lines::changes(&stored.seen, &now.text);
            let (rows, written) = judge(&Case {
                history: &history,
                stored: &stored,
                marks: &marks,
                vanished,
                fresh: &fresh,
                committed: &lines::keys(&committed),
                is_replay: own.is_none()
                    || setting.watches.iter().any(|watch| watch.writer == Writer::Replay),
            });
            mark_held(&mut marks, &history, &stored, &rows, &fresh, &committed)?;
            if own.is_some() && !fresh.is_empty() {
                mark_undone(&mut marks, &history, &stored)?;
            }
            (stored, rows, written)
        };
        let mut tracked = Self { place, name, now, stored, rows, written };
        tracked.take(|_, row| row.held.is_none());
        if own.as_ref() != Some(&tracked.stored) {
            tracked.save(store)?;
        }
        Ok(tracked)
    }

    /// Makes the chosen changes count.
    pub(super) fn take(&mut self, is_chosen: impl Fn(usize, &Row) -> bool) {
        if !self.rows.is_empty() {
            let rows = std::mem::take(&mut self.rows).into_iter().enumerate();
            let rows = rows.filter_map(|(index, row)| match row.line.side {
                _ if !is_chosen(index, &row) => Some(row),
                Side::Removed => None,
                _ => Some(Row { line: Line { side: Side::Both, ..row.line }, held: None }),
            });
            self.rows = rows.collect();
            let counted = self.rows.iter().filter(|row| row.line.side != Side::Added);
            self.stored.trusted = lines::join(counted.map(|row| row.line.text.as_str()));
        }
        self.stored.seen.clone_from(&self.now.text);
        self.stored.head = self.place.commit().map(|commit| commit.to_string());
        if self.stored.trusted == self.now.text {
            self.stored.target.clone_from(&self.now.target);
        }
    }

    pub(super) fn save(&self, store: &Store) -> Result<()> {
        store.save_memory_file(&self.place.root, &self.name, &self.stored)
    }

    pub(super) fn mark(&self, store: &Store, change: &[Line], mark: Mark) -> Result<()> {
        let (mut marks, known) =
            (Marks::load(store, self.place, &self.name)?, Known::new(self.stored.trusted.lines()));
        change.iter().try_for_each(|line| marks.put(line, mark, &known))
    }

    pub(super) fn write(&self, wanted: &str) -> Result<()> {
        self.place.write(&self.name, &self.now, &self.stored.target, wanted)
    }
}

/// With no record of a file, the default branch's text counts, and the rest is judged against that.
fn first_sight(history: &History<'_>, marks: &Marks<'_>) -> MemoryFile {
    let is_agents =
        |text: &str| matches!(marks.of(&Line::new(Side::Added, text)), Some(Mark::Agent | Mark::Hidden));
    let trusted = lines::join(history.base().lines().filter(|text| !is_agents(text)));
    MemoryFile { seen: trusted.clone(), trusted, head: None, target: history.now.target.clone() }
}

fn mark_held(
    marks: &mut Marks<'_>,
    history: &History<'_>,
    stored: &MemoryFile,
    rows: &[Row],
    fresh: &HashSet<String>,
    committed: &[Line],
) -> Result<()> {
    let is_news =
        |line: &Line, mark| fresh.contains(&line.key()) || marks.holds(line).is_some_and(|old| old != mark);
    let held = rows.iter().filter_map(|row| Some((&row.line, row.held?)));
    let held: Vec<(&Line, Mark)> = held.filter(|(line, mark)| is_news(line, *mark)).collect();
    if held.is_empty() && committed.is_empty() {
        return Ok(());
    }
    // On an older branch, the agent may repeat a line that the user has only on the default one.
    let default = if history.anchor.is_some() { history.default_text() } else { String::new() };
    let default = default.lines().filter(|text| marks.holds(&Line::new(Side::Added, text)).is_none());
    let known = Known::new(stored.trusted.lines().chain(default));
    // A script can commit to a branch and leave it again, so that the file never shows the change.
    let shown = Known::new(history.now.text.lines());
    for line in committed {
        let is_unseen = if line.side == Side::Added { !shown.has_like(line) } else { known.has_like(line) };
        if is_unseen && marks.of(line).is_none_or(|mark| mark == Mark::Withdrawn) {
            marks.put(line, Mark::Agent, &known)?;
        }
    }
    held.into_iter().try_for_each(|(line, mark)| marks.put(line, mark, &known))
}

/// Anyone might delete a line or add a heading. So once the agent's doing of that has left the file, whether
/// it is the agent's when it comes again depends on where it went.
fn mark_undone(marks: &mut Marks<'_>, history: &History<'_>, stored: &MemoryFile) -> Result<()> {
    let (mut undone, left) =
        (lines::changed(&stored.trusted, &stored.seen), lines::changes(&stored.trusted, &history.now.text));
    undone.retain(|line| {
        line.is_commonplace() && !left.contains(&line.key()) && marks.of(line) == Some(Mark::Agent)
    });
    if undone.is_empty() {
        return Ok(());
    }
    let (head, known) = (history.place.commit(), Known::new(stored.trusted.lines()));
    let (stashed, mut committed) = (history.stashed(), history.lately_committed());
    if let Some(in_head) = Some(history.text_at(head)).filter(|text| !text.is_empty()) {
        committed.extend(lines::changes(&stored.trusted, &in_head));
    }
    for line in undone {
        if stashed.contains(&line.key()) {
            marks.put(&line, Mark::Hidden, &known)?;
        } else if stored.head == head.map(|head| head.to_string()) && !committed.contains(&line.key()) {
            marks.put(&line, Mark::Withdrawn, &known)?;
        }
    }
    Ok(())
}
