//! The hunks under review: which one is selected, which are kept, and how they are laid out.

use super::{ReviewAction, ReviewMarks};
use crate::clients::git::log::LogEntry;
use crate::frontend::tui::panes::diff::{DiffDoc, DiffItem, DiffMarks, LINES_PER_ITEM};
use crate::frontend::tui::reflow;
use crate::frontend::tui::scroll::{self, Row, Scroller, Window};
use crate::frontend::tui::theme::Theme;
use crate::frontend::tui::wrap;
use crate::tools::git::github::LineComment;
use crate::tools::git::github::queries::Discussion;
use crate::tools::review::{DiffScope, Pick, Selection};
use crate::types::diff::{DiffLine, FileDiff, LineKind};
use ratatui::style::Style;
use std::collections::HashSet;
use std::ops::Range;
use std::time::Instant;

/// Lines of the selected hunk, counted from its first: where the user tapped first, and last.
#[derive(Clone, Copy)]
struct TappedLines {
    first: usize,
    last: usize,
}

impl TappedLines {
    fn range(self) -> Range<usize> {
        self.first.min(self.last)..self.first.max(self.last) + 1
    }
}

pub(super) struct Review {
    pub(super) scope: DiffScope,
    /// A past commit and its message, which it shows in place of the scope.
    pub(super) commit: Option<(LogEntry, String)>,
    pub(super) doc: DiffDoc,
    /// Each file's hunk ids.
    ids: Vec<Vec<String>>,
    /// A `File` or `Hunk` item.
    pub(super) selected: usize,
    tapped: Option<TappedLines>,
    /// The items that could be selected in the last frame.
    in_sight: Vec<usize>,
    pub(super) last_revert: Option<Instant>,
    /// What others have said on the pull request.
    pub(super) discussion: Discussion,
    /// Its item 0 is the discussion; the diff's items follow.
    pub(super) scroller: Scroller,
}

impl Review {
    pub(super) fn new(scope: DiffScope, files: Vec<FileDiff>) -> Self {
        let mut review = Self {
            scope,
            commit: None,
            tapped: None,
            doc: DiffDoc::default(),
            ids: Vec::new(),
            selected: 0,
            in_sight: Vec::new(),
            last_revert: None,
            discussion: Discussion::default(),
            scroller: Scroller::default(),
        };
        review.refresh(files);
        review
    }

    /// Takes the same diff after a change, keeping the place.
    pub(super) fn refresh(&mut self, files: Vec<FileDiff>) {
        let stop = self.stops().iter().filter(|stop| **stop < self.selected).count();
        if files == self.doc.files {
            return;
        }
        self.tapped = None;
        self.ids = files.iter().map(Pick::ids).collect();
        self.doc = DiffDoc::new(files);
        let stops = self.stops();
        self.selected = stops.get(stop).or(stops.last()).copied().unwrap_or(0);
        self.scroller.forget(0);
    }

    /// Where ‹ and › stop: each hunk, and each file that shows none.
    fn stops(&self) -> Vec<usize> {
        let items = &self.doc.items;
        let is_stop = |index: &usize| match items[*index] {
            DiffItem::File(_) => !matches!(items.get(index + 1), Some(DiffItem::Hunk(..))),
            ref other => matches!(other, DiffItem::Hunk(..)),
        };
        (0..items.len()).filter(is_stop).collect()
    }

    pub(super) fn step(&mut self, by: isize) {
        let stops = self.stops();
        let next = if by > 0 {
            stops.iter().find(|stop| **stop > self.selected)
        } else {
            stops.iter().rfind(|stop| **stop < self.selected)
        };
        self.tapped = None;
        if let Some(next) = next {
            self.selected = *next;
            self.in_sight = vec![*next];
            let is_first_hunk = matches!(self.doc.items[*next], DiffItem::Hunk(_, 0));
            self.scroller.go_to(next + 1 - usize::from(is_first_hunk));
        }
        self.scroller.forget(0);
    }

    /// A file's heading opens it if it is folded, and folds it at a second tap.
    pub(super) fn select(&mut self, item: usize) {
        if let Some(&DiffItem::File(file)) = self.doc.items.get(item)
            && (self.selected == item || self.doc.is_folded(file))
        {
            self.doc.toggle(file);
        }
        self.selected = item;
        self.tapped = None;
        self.bring_into_sight();
        self.scroller.forget(0);
    }

    /// A second tap in the hunk takes in the lines between, and one on the same line lets go of it.
    pub(super) fn select_line(&mut self, hunk: usize, line: usize) {
        self.tapped = match self.tapped.filter(|tapped| self.selected == hunk && tapped.first == tapped.last)
        {
            Some(tapped) if tapped.first == line => None,
            Some(tapped) => Some(TappedLines { last: line, ..tapped }),
            None => Some(TappedLines { first: line, last: line }),
        };
        self.selected = hunk;
        self.in_sight.push(hunk);
        self.scroller.forget(0);
    }

    pub(super) fn release_lines(&mut self) {
        self.tapped = None;
    }

    pub(super) fn has_tapped_lines(&self) -> bool {
        self.tapped.is_some()
    }

    /// The selection's file, and those of its new lines that were tapped, or else that the hunk changes.
    pub(super) fn new_lines(&self) -> Option<(&FileDiff, Vec<&DiffLine>)> {
        let item = self.doc.items.get(self.selected)?;
        let file = &self.doc.files[item.file()];
        let DiffItem::Hunk(_, hunk) = *item else { return Some((file, Vec::new())) };
        let lines = &file.hunks[hunk].lines;
        let is_changed = |line: &DiffLine| line.kind != LineKind::Context;
        let changed = lines.iter().position(is_changed)?..lines.iter().rposition(is_changed)? + 1;
        let range = self.tapped.map_or(changed, TappedLines::range);
        let mut new: Vec<&DiffLine> = lines[range.clone()].iter().filter(is_new).collect();
        if new.is_empty() {
            new.extend(nearest_new(lines, range.start));
        }
        Some((file, new))
    }

    /// Scrolls to the selection if it is not on screen, and says whether it had to.
    pub(super) fn bring_into_sight(&mut self) -> bool {
        let is_hidden = !self.in_sight.contains(&self.selected);
        if is_hidden {
            self.scroller.go_to(self.selected + 1);
            self.in_sight = vec![self.selected];
        }
        is_hidden
    }

    pub(super) fn is_kept(&self, item: &DiffItem, marks: &ReviewMarks) -> bool {
        self.keys(item).all(|key| marks.kept.contains(&key))
    }

    pub(super) fn jump_to(&mut self, file: usize) {
        self.tapped = None;
        self.selected = self.doc.position(&DiffItem::File(file));
        self.scroller.go_to(self.selected + 1);
        self.in_sight = vec![self.selected];
        self.scroller.forget(0);
    }

    /// To the hunk that has it, or else its file.
    pub(super) fn go_to_line(&mut self, path: &str, line: usize) {
        let Some(file) = self.doc.files.iter().position(|file| file.path == path) else { return };
        self.jump_to(file);
        let hunk =
            self.doc.files[file].hunks.iter().position(|hunk| hunk.new.contains(&line.saturating_sub(1)));
        if let Some(hunk) = hunk.filter(|_| !self.doc.is_folded(file)) {
            self.select(self.doc.position(&DiffItem::Hunk(file, hunk)));
        }
    }

    fn keys(&self, item: &DiffItem) -> impl Iterator<Item = (String, String)> {
        let (file, ids) = match *item {
            DiffItem::Listed(file) | DiffItem::File(file) => (file, &self.ids[file][..]),
            DiffItem::Hunk(file, hunk) | DiffItem::Lines(file, hunk, _) => {
                (file, &self.ids[file][hunk..=hunk])
            }
        };
        ids.iter().map(move |id| (self.doc.files[file].path.clone(), id.clone()))
    }

    pub(super) fn unkeep(&mut self, marks: &mut ReviewMarks) {
        for key in self.doc.items.get(self.selected).into_iter().flat_map(|item| self.keys(item)) {
            marks.kept.remove(&key);
        }
        self.scroller.forget(0);
    }

    /// Keeps the selection and moves on.
    pub(super) fn keep(&mut self, marks: &mut ReviewMarks) {
        let Some(item) = self.doc.items.get(self.selected).cloned() else { return };
        marks.kept.extend(self.keys(&item));
        if let DiffItem::File(file) = item {
            let is_in_file = |item: &DiffItem| matches!(item, DiffItem::File(own) | DiffItem::Hunk(own, _) if *own == file);
            self.selected = self.doc.items.iter().rposition(is_in_file).unwrap_or(0);
        }
        self.step(1);
    }

    fn selection_of(&self, is_picked: impl Fn(&(String, String)) -> bool) -> Option<Selection> {
        let pick = |file: usize| Pick {
            path: self.doc.files[file].path.clone(),
            hunks: self.keys(&DiffItem::File(file)).filter(&is_picked).map(|(_, id)| id).collect(),
        };
        let picks: Vec<Pick> =
            (0..self.doc.files.len()).map(pick).filter(|pick| !pick.hunks.is_empty()).collect();
        (!picks.is_empty()).then_some(Selection { scope: self.scope, picks })
    }

    pub(super) fn selected(&self) -> Option<Selection> {
        let keys: HashSet<_> = self.keys(self.doc.items.get(self.selected)?).collect();
        self.selection_of(|key| keys.contains(key))
    }

    pub(super) fn kept(&self, marks: &ReviewMarks) -> Option<Selection> {
        (!marks.kept.is_empty()).then(|| self.selection_of(|key| marks.kept.contains(key)))?
    }

    /// A comment on the selection, with no words yet.
    pub(super) fn place(&self) -> Option<LineComment> {
        let (file, line) = match *self.doc.items.get(self.selected)? {
            DiffItem::Hunk(file, hunk) => {
                let hunk = &self.doc.files[file].hunks[hunk];
                let tapped = self.tapped.and_then(|tapped| nearest_new(&hunk.lines, tapped.last));
                (file, tapped.map_or(hunk.first_changed_line().min(hunk.new.end), |line| line.number))
            }
            DiffItem::Listed(file) | DiffItem::File(file) | DiffItem::Lines(file, ..) => (file, 0),
        };
        Some(LineComment { path: self.doc.files[file].path.clone(), line, body: String::new() })
    }

    /// The heading that an item is, or lies under.
    fn heading_of(&self, index: usize) -> Option<usize> {
        match &self.doc.items[index] {
            DiffItem::Listed(_) => None,
            DiffItem::File(_) | DiffItem::Hunk(..) => Some(index),
            DiffItem::Lines(_, _, range) => Some(index - 1 - range.start / LINES_PER_ITEM),
        }
    }

    /// What can be selected in this window: the headings in it, or else the hunk that fills it.
    fn selectable(&self, window: &Window) -> Vec<usize> {
        let rows = &window.rows[..window.rows.len().saturating_sub(usize::from(window.has_more))];
        let items = rows.iter().filter_map(|(position, _)| position.checked_sub(1));
        let mut headings: Vec<usize> =
            items.clone().filter(|item| self.heading_of(*item) == Some(*item)).collect();
        if let Some(tapped) = self.tapped {
            let tap = Some(ReviewAction::SelectLine(self.selected, tapped.last).into());
            // A field or the footer may have just taken the row below the last.
            let shows_it = |(_, row): &(usize, Row)| row.tap == tap;
            if window.rows.iter().any(shows_it)
                || items.clone().next_back().and_then(|item| self.heading_of(item)) == Some(self.selected)
            {
                headings.push(self.selected);
            }
        }
        if headings.is_empty() { items.filter_map(|item| self.heading_of(item)).collect() } else { headings }
    }

    /// The buttons must never act on something that is out of sight, so the selection follows a scroll.
    pub(super) fn selection_in(&self, window: &Window) -> usize {
        let in_sight = self.selectable(window);
        if in_sight.contains(&self.selected) {
            return self.selected;
        }
        let first_hunk = in_sight.iter().find(|item| matches!(self.doc.items[**item], DiffItem::Hunk(..)));
        *first_hunk.or(in_sight.first()).unwrap_or(&self.selected)
    }

    pub(super) fn follow(&mut self, window: &Window) {
        let selected = self.selection_in(window);
        if std::mem::replace(&mut self.selected, selected) != selected {
            self.tapped = None;
        }
        self.in_sight = self.selectable(window);
    }

    pub(super) fn window(
        &self,
        selected: usize,
        marks: &ReviewMarks,
        (columns, height): (usize, usize),
        theme: &Theme,
    ) -> Window {
        let comments = [self.discussion.on_lines.as_slice(), &marks.comments].concat();
        self.scroller.window(self.doc.items.len() + 1, columns, height, |position| {
            let Some(index) = position.checked_sub(1) else {
                if let Some((commit, body)) = &self.commit {
                    let mut lines = wrap::prose(&commit.subject, Style::new().bold(), columns);
                    lines.extend(wrap::prose(&commit.byline(), theme.dim, columns));
                    lines.extend(reflow::message(&format!("\n{body}"), columns).into_iter().skip(1));
                    return scroll::rows(lines, None);
                }
                let empty =
                    self.doc.files.is_empty().then_some("No changes here. Tap the top row for another view.");
                let said = self.discussion.general.iter().map(String::as_str).chain(empty);
                return scroll::rows(said.flat_map(|said| wrap::prose(said, Style::new(), columns)), None);
            };
            let item = &self.doc.items[index];
            let tap = match self.heading_of(index) {
                Some(heading) if let DiffItem::Lines(.., range) = item => {
                    let is_selected = heading == selected && selected == self.selected;
                    let tapped = self.tapped.filter(|_| is_selected).map_or(0..0, TappedLines::range);
                    let lines = self.doc.render_lines(item, &tapped, &comments, columns, theme).into_iter();
                    let rows_of = |(rows, line)| {
                        scroll::rows(rows, Some(&ReviewAction::SelectLine(heading, line).into()))
                    };
                    return lines.zip(range.clone()).flat_map(rows_of).collect();
                }
                Some(heading) => ReviewAction::Select(heading),
                None => ReviewAction::JumpToFile(item.file()),
            };
            let marks = DiffMarks { is_selected: index == selected, is_kept: self.is_kept(item, marks) };
            scroll::rows(self.doc.render(item, marks, &comments, columns, theme), Some(&tap.into()))
        })
    }
}

fn is_new(line: &&DiffLine) -> bool {
    line.kind != LineKind::Removed
}

/// A removed line is in no file, so the line that took its place stands for it.
fn nearest_new(lines: &[DiffLine], index: usize) -> Option<&DiffLine> {
    lines[index..].iter().find(is_new).or_else(|| lines.iter().rfind(is_new))
}
