//! One file beside its accepted text. Each change is taken into that text, or is held back and marked.

use super::classify::{ComparedLine, Comparison, Written};
use super::folder::{Folder, OnDisk};
use super::lines::{self, Line, Side};
use super::marks::{AllMarks, Mark, Marks, TrustedLines};
use super::provenance::{self, FileHistory};
use super::watch::Watches;
use crate::base::error::Result;
use crate::state::store::{MemoryFile, Store};
use std::cell::LazyCell;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reach {
    /// It is read before and after every effect.
    Listed,
    /// It lies in a subfolder or is imported, so effects may have come and gone while nobody read it.
    Found,
}

pub(super) struct TrackedFile<'a> {
    pub(super) folder: &'a Folder,
    pub(super) name: String,
    pub(super) now: OnDisk,
    pub(super) stored: MemoryFile,
    /// Every line of both texts. Empty if they are the same.
    pub(super) rows: Vec<ComparedLine>,
    pub(super) written: Written,
}

impl<'a> TrackedFile<'a> {
    /// Reads the file, and puts what has changed down to whoever could have changed it.
    pub(super) fn read(
        store: &Store,
        folder: &'a Folder,
        name: String,
        reach: Reach,
        watches: &Watches,
        all_marks: &LazyCell<Result<AllMarks>, impl FnOnce() -> Result<AllMarks>>,
    ) -> Result<Self> {
        let now = folder.read(&name);
        let record = store.memory_file(&folder.root, &name)?;
        let is_news = record.as_ref().is_none_or(|record| record.seen != now.text);
        let changed = (reach == Reach::Found && is_news).then(|| folder.changed_at(&name)).flatten();
        let changed_earlier = changed.filter(|time| !watches.reach_back_to(*time));
        let start = match changed_earlier {
            Some(time) => store.past_watch(&folder.root, time)?,
            None => watches.start().cloned(),
        };
        let history = FileHistory { folder, name: &name, now: &now, start: start.as_ref() };
        let committed = history.changed_by(&watches.commits);
        let mut stored = record.clone().unwrap_or_default();
        let mut rows = Vec::new();
        let mut written = Written::default();
        if record.is_none() || !committed.is_empty() || stored.trusted != now.text || stored.seen != now.text
        {
            let all_marks = all_marks.as_ref().map_err(Clone::clone)?;
            let mut marks = Marks::load(store, folder, &name)?;
            if record.is_none() {
                let in_main_worktree = store.memory_file(&folder.repo, &name)?;
                stored = in_main_worktree.unwrap_or_else(|| first_record(&history, &marks, all_marks));
            }
            let comparison = Comparison {
                history: &history,
                stored: &stored,
                marks: &marks,
                all_marks,
                committed: lines::keys(&committed),
                may_be_redo: record.is_none() || watches.is_undoing(),
            };
            (rows, written) = comparison.classify();
            if changed_earlier.is_some() {
                // `auto` accepts only what it writes itself.
                written.older.clone_from(&written.all);
            }
            mark_held(&mut marks, &history, &stored, &rows, &committed)?;
            if record.is_some() {
                mark_withdrawn(&mut marks, &history, &stored)?;
            }
        }
        let mut file = Self { folder, name, now, stored, rows, written };
        file.take(|_, row| row.held.is_none());
        if record.as_ref() != Some(&file.stored) {
            file.save(store)?;
        }
        Ok(file)
    }

    /// Makes the chosen changes count.
    pub(super) fn take(&mut self, is_chosen: impl Fn(usize, &ComparedLine) -> bool) {
        if !self.rows.is_empty() {
            for (index, row) in std::mem::take(&mut self.rows).into_iter().enumerate() {
                if !is_chosen(index, &row) {
                    self.rows.push(row);
                } else if row.line.side != Side::Removed {
                    self.rows.push(ComparedLine { line: Line { side: Side::Both, ..row.line }, held: None });
                }
            }
            let counted = self.rows.iter().filter(|row| row.line.side != Side::Added);
            self.stored.trusted = lines::join(counted.map(|row| row.line.text.as_str()));
        }
        self.stored.seen.clone_from(&self.now.text);
        self.stored.head = self.folder.commit().map(|commit| commit.to_string());
        if self.stored.trusted == self.now.text {
            self.stored.target.clone_from(&self.now.target);
        }
    }

    pub(super) fn save(&self, store: &Store) -> Result<()> {
        store.save_memory_file(&self.folder.root, &self.name, &self.stored)
    }

    pub(super) fn mark(&self, store: &Store, change: &[Line], mark: Mark) -> Result<()> {
        self.mark_each(store, change.iter().map(|line| (line, mark)))
    }

    pub(super) fn mark_each<'l>(
        &self,
        store: &Store,
        mut lines: impl Iterator<Item = (&'l Line, Mark)>,
    ) -> Result<()> {
        let mut marks = Marks::load(store, self.folder, &self.name)?;
        let trusted = TrustedLines::new(self.stored.trusted.lines());
        lines.try_for_each(|(line, mark)| marks.put(line, mark, &trusted))
    }

    pub(super) fn write(&self, wanted: &str) -> Result<()> {
        self.folder.write(&self.name, &self.now, &self.stored.target, wanted)
    }
}

/// With no record of a file, the default branch's text counts, and the rest is compared with that.
fn first_record(history: &FileHistory<'_>, marks: &Marks<'_>, all_marks: &AllMarks) -> MemoryFile {
    let text = history.base();
    let mut base = lines::align("", &text);
    let unmarked = base.iter().filter(|line| marks.of(line).is_none());
    let copied = all_marks.of(unmarked, &history.folder.repo, &text);
    base.retain(|line| marks.of(line) != Some(Mark::Agent) && copied.get(&line.key()) != Some(&Mark::Agent));
    let trusted = lines::text_of(&base, Side::Added);
    MemoryFile { seen: trusted.clone(), trusted, head: None, target: history.now.target.clone() }
}

fn mark_held(
    marks: &mut Marks<'_>,
    history: &FileHistory<'_>,
    stored: &MemoryFile,
    rows: &[ComparedLine],
    committed: &[Line],
) -> Result<()> {
    // On an older branch, the agent may repeat a line that the user has only on the default one.
    let default = if history.start.is_some() { history.default_text() } else { String::new() };
    let default = default.lines().filter(|text| marks.holds(&Line::new(Side::Added, text)).is_none());
    let trusted = TrustedLines::new(stored.trusted.lines().chain(default));
    // A script can commit or stash a change and leave it again, so that the file never shows it.
    let shown = TrustedLines::new(history.now.text.lines());
    for line in committed {
        let is_unseen = if line.side == Side::Added { !shown.has_like(line) } else { trusted.has_like(line) };
        if is_unseen && marks.of(line).is_none_or(|mark| mark == Mark::Withdrawn) {
            marks.put(line, Mark::Agent, &trusted)?;
        }
    }
    let fresh = lines::changes(&stored.seen, &history.now.text);
    for ComparedLine { line, held } in rows {
        let Some(mark) = *held else { continue };
        if fresh.contains(&line.key()) || marks.holds(line).is_some_and(|old| old != mark) {
            marks.put(line, mark, &trusted)?;
        }
    }
    Ok(())
}

/// Anyone might delete a line or add a heading. Once the agent's doing so is undone, and git cannot bring
/// it back, the same change is no longer put down to the agent.
fn mark_withdrawn(marks: &mut Marks<'_>, history: &FileHistory<'_>, stored: &MemoryFile) -> Result<()> {
    let head = history.folder.commit();
    let has_moved = stored.head != head.map(|head| head.to_string());
    if stored.seen == history.now.text || has_moved {
        return Ok(());
    }
    let mut remaining = lines::changes(&stored.trusted, &history.now.text);
    remaining.extend(lines::keys(&history.changed_by(&provenance::stashed(history.folder, |_| true))));
    let in_head = history.text_at(head);
    if !in_head.is_empty() {
        remaining.extend(lines::changes(&stored.trusted, &in_head));
    }
    let trusted = TrustedLines::new(stored.trusted.lines());
    for line in lines::changed(&stored.trusted, &stored.seen) {
        if line.is_commonplace() && !remaining.contains(&line.key()) && marks.of(&line) == Some(Mark::Agent) {
            marks.put(&line, Mark::Withdrawn, &trusted)?;
        }
    }
    Ok(())
}
