//! The diff pane: keep, revert or comment on each hunk or file.

use super::diff::{DiffDoc, Item, Marks};
use crate::base::text;
use crate::frontend::tui::action::Action;
use crate::frontend::tui::scroll::{self, Row, Scroller, Window};
use crate::frontend::tui::theme::Theme;
use crate::frontend::tui::wrap;
use crate::tools::git::github::LineComment;
use crate::tools::review::{DiffScope, Pick, Selection};
use crate::types::diff::{self, FileDiff};
use ratatui::text::Span;
use std::collections::HashSet;

/// What the user has said of the diff. It outlives the pane, which is rebuilt whenever the files change.
#[derive(Clone, Default, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(default)]
pub(crate) struct Verdicts {
    /// A path and a hunk's id.
    pub(crate) kept: HashSet<(String, String)>,
    pub(crate) comments: Vec<LineComment>,
}

pub(crate) struct Review {
    pub(crate) scope: DiffScope,
    pub(crate) doc: DiffDoc,
    /// Each file's hunk ids.
    ids: Vec<Vec<String>>,
    /// A `File` or `Hunk` item.
    selected: usize,
    /// The items that could be selected in the last frame.
    in_sight: Vec<usize>,
    /// What others have said on the pull request.
    pub(crate) discussion: crate::tools::git::github::looks::Discussion,
    /// Its item 0 is the discussion; the diff's items follow.
    pub(crate) scroller: Scroller,
}

impl Review {
    pub(crate) fn new(scope: DiffScope, files: Vec<FileDiff>) -> Self {
        let (doc, ids, discussion, scroller) = Default::default();
        let mut review = Self { scope, doc, ids, selected: 0, in_sight: Vec::new(), discussion, scroller };
        review.refresh(files);
        review
    }

    /// Takes the same diff after a change, keeping the place.
    pub(crate) fn refresh(&mut self, files: Vec<FileDiff>) {
        let stop = self.stops().iter().filter(|stop| **stop < self.selected).count();
        (self.ids, self.doc) = (files.iter().map(Pick::ids).collect(), DiffDoc::new(files));
        let stops = self.stops();
        self.selected = stops.get(stop).or(stops.last()).copied().unwrap_or(0);
        self.scroller.forget(0);
    }

    /// Where ‹ and › stop: each hunk, and each file that shows none.
    fn stops(&self) -> Vec<usize> {
        let items = &self.doc.items;
        let is_stop = |index: &usize| match items[*index] {
            Item::File(_) => !matches!(items.get(index + 1), Some(Item::Hunk(..))),
            ref other => matches!(other, Item::Hunk(..)),
        };
        (0..items.len()).filter(is_stop).collect()
    }

    pub(crate) fn step(&mut self, by: isize) {
        let stops = self.stops();
        let next = if by > 0 {
            stops.iter().find(|stop| **stop > self.selected)
        } else {
            stops.iter().rfind(|stop| **stop < self.selected)
        };
        if let Some(next) = next {
            (self.selected, self.in_sight) = (*next, vec![*next]);
            let is_first_hunk = matches!(self.doc.items[*next], Item::Hunk(_, 0));
            self.scroller.go_to(next + 1 - usize::from(is_first_hunk));
        }
        self.scroller.forget(0);
    }

    /// A file's heading opens it if it is folded, and folds it at a second tap.
    pub(crate) fn select(&mut self, item: usize) {
        if let Some(&Item::File(file)) = self.doc.items.get(item)
            && (self.selected == item || self.doc.is_folded(file))
        {
            self.doc.toggle(file);
        }
        self.selected = item;
        self.bring_into_sight();
        self.scroller.forget(0);
    }

    /// Scrolls to the selection if it is not on screen, and says whether it had to.
    pub(crate) fn bring_into_sight(&mut self) -> bool {
        let is_hidden = !self.in_sight.contains(&self.selected);
        if is_hidden {
            self.scroller.go_to(self.selected + 1);
            self.in_sight = vec![self.selected];
        }
        is_hidden
    }

    pub(crate) fn is_all_kept(&self, verdicts: &Verdicts) -> bool {
        (0..self.doc.files.len())
            .all(|file| self.keys(&Item::File(file)).all(|key| verdicts.kept.contains(&key)))
    }

    /// Selects the whole of the file that holds the selection.
    pub(crate) fn widen(&mut self) {
        if let Some(&Item::Hunk(file, _)) = self.doc.items.get(self.selected) {
            self.jump_to(file);
        }
    }

    pub(crate) fn jump_to(&mut self, file: usize) {
        self.selected = self.doc.position(&Item::File(file));
        self.scroller.go_to(self.selected + 1);
        self.in_sight = vec![self.selected];
        self.scroller.forget(0);
    }

    fn keys(&self, item: &Item) -> impl Iterator<Item = (String, String)> {
        let (file, ids) = match *item {
            Item::Listed(file) | Item::File(file) => (file, &self.ids[file][..]),
            Item::Hunk(file, hunk) | Item::Lines(file, hunk, _) => (file, &self.ids[file][hunk..=hunk]),
        };
        ids.iter().map(move |id| (self.doc.files[file].path.clone(), id.clone()))
    }

    /// Keeps the selection and moves on, or takes back an earlier keep.
    pub(crate) fn toggle_keep(&mut self, verdicts: &mut Verdicts) {
        let Some(item) = self.doc.items.get(self.selected).cloned() else { return };
        if self.keys(&item).all(|key| verdicts.kept.contains(&key)) {
            self.keys(&item).for_each(|key| _ = verdicts.kept.remove(&key));
            return self.scroller.forget(0);
        }
        verdicts.kept.extend(self.keys(&item));
        if let Item::File(file) = item {
            self.selected = self
                .doc
                .items
                .iter()
                .rposition(|item| matches!(item, Item::File(own) | Item::Hunk(own, _) if *own == file))
                .unwrap_or(0);
        }
        self.step(1);
    }

    fn selection_of(&self, is_picked: impl Fn(&(String, String)) -> bool) -> Option<Selection> {
        let pick = |file: usize| Pick {
            path: self.doc.files[file].path.clone(),
            hunks: self.keys(&Item::File(file)).filter(&is_picked).map(|(_, id)| id).collect(),
        };
        let picks: Vec<Pick> =
            (0..self.doc.files.len()).map(pick).filter(|pick| !pick.hunks.is_empty()).collect();
        (!picks.is_empty()).then_some(Selection { scope: self.scope, picks })
    }

    pub(crate) fn selected(&self) -> Option<Selection> {
        let keys: HashSet<_> = self.keys(self.doc.items.get(self.selected)?).collect();
        self.selection_of(|key| keys.contains(key))
    }

    pub(crate) fn kept(&self, verdicts: &Verdicts) -> Option<Selection> {
        (!verdicts.kept.is_empty()).then(|| self.selection_of(|key| verdicts.kept.contains(key)))?
    }

    /// A comment on the selection, with no words yet.
    pub(crate) fn place(&self) -> Option<LineComment> {
        let (file, line) = match *self.doc.items.get(self.selected)? {
            Item::Hunk(file, hunk) => {
                let hunk = &self.doc.files[file].hunks[hunk];
                (file, hunk.first_changed_line().min(hunk.new.end))
            }
            Item::Listed(file) | Item::File(file) | Item::Lines(file, ..) => (file, 0),
        };
        Some(LineComment { path: self.doc.files[file].path.clone(), line, body: String::new() })
    }

    pub(crate) fn window(
        &mut self,
        verdicts: &Verdicts,
        columns: usize,
        height: usize,
        theme: &Theme,
    ) -> Window {
        let mut window = self.body(verdicts, columns, height.saturating_sub(1), theme);
        // The buttons must never act on something that is out of sight. The selection is a heading
        // that is on screen, or else the hunk that fills it.
        let rows = &window.rows[..window.rows.len().saturating_sub(usize::from(window.has_more))];
        let targets = rows.iter().filter_map(|(position, row)| {
            if let Some(Action::Select(item)) = row.tap { Some((item, item + 1 == *position)) } else { None }
        });
        let (headings, bodies): (Vec<_>, Vec<_>) = targets.partition(|(_, is_heading)| *is_heading);
        self.in_sight =
            if headings.is_empty() { bodies } else { headings }.into_iter().map(|(item, _)| item).collect();
        let is_hunk = |item: &&usize| matches!(self.doc.items[**item], Item::Hunk(..));
        if let Some(first) = self
            .in_sight
            .iter()
            .find(is_hunk)
            .or(self.in_sight.first())
            .filter(|_| !self.in_sight.contains(&self.selected))
        {
            self.selected = *first;
            self.scroller.forget(0);
            window = self.body(verdicts, columns, height.saturating_sub(1), theme);
        }
        let place = match self.doc.items.get(self.selected) {
            Some(&Item::Hunk(file, hunk)) => {
                let file = &self.doc.files[file];
                format!(
                    "{} {}/{}",
                    file.path.rsplit('/').next().unwrap_or_default(),
                    hunk + 1,
                    file.hunks.len()
                )
            }
            _ => text::count(self.doc.files.len(), "file"),
        };
        let title = vec![
            Span::styled(format!("[{} ▾]", self.scope.name()), theme.button),
            wrap::span(&format!(" {place}"), theme.dim),
        ];
        let line = wrap::spread(title, Span::styled(diff::counts(&self.doc.files), theme.dim), columns);
        window.rows.insert(0, (0, Row { line, tap: Some(Action::NextScope) }));
        window
    }

    fn body(&mut self, verdicts: &Verdicts, columns: usize, height: usize, theme: &Theme) -> Window {
        let comments = [self.discussion.on_lines.as_slice(), &verdicts.comments].concat();
        let mut scroller = std::mem::take(&mut self.scroller);
        let window = scroller.window(self.doc.items.len() + 1, columns, height, |position| {
            let Some(index) = position.checked_sub(1) else {
                let empty = self
                    .doc
                    .files
                    .is_empty()
                    .then(|| "No changes here. Tap the top row for another view.".to_owned());
                let said = self.discussion.general.iter().chain(&empty);
                return scroll::rows(
                    said.flat_map(|said| wrap::prose(said, Default::default(), columns)),
                    None,
                );
            };
            let item = &self.doc.items[index];
            let tap = match *item {
                Item::Listed(file) => Action::JumpToFile(file),
                Item::Lines(_, _, ref range) => {
                    Action::Select(index - 1 - range.start / super::diff::LINES_PER_ITEM)
                }
                Item::File(_) | Item::Hunk(..) => Action::Select(index),
            };
            let marks = Marks {
                is_selected: index == self.selected,
                is_kept: self.keys(item).all(|key| verdicts.kept.contains(&key)),
            };
            scroll::rows(self.doc.render(item, marks, &comments, columns, theme), Some(&tap))
        });
        self.scroller = scroller;
        window
    }
}
