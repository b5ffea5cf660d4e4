//! A diff as a list of items: its files with counts, then each file's hunks. Cards and the review share it.

use super::diff_lines;
use crate::frontend::tui::theme::Theme;
use crate::frontend::tui::wrap::{self, Break};
use crate::tools::git::github::LineComment;
use crate::types::diff::{self, FileDiff, LineKind};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use std::collections::HashSet;
use std::ops::Range;

/// A long hunk is laid out this many lines at a time.
pub(super) const LINES_PER_ITEM: usize = 60;
const LOCK_FILES: [&str; 6] =
    [".lock", ".lockb", "-lock.json", "-lock.yaml", "go.sum", "npm-shrinkwrap.json"];

#[derive(Debug, Clone, PartialEq)]
pub(super) enum DiffItem {
    Listed(usize),
    File(usize),
    Hunk(usize, usize),
    Lines(usize, usize, Range<usize>),
}

impl DiffItem {
    pub(super) fn file(&self) -> usize {
        let (Self::Listed(file) | Self::File(file) | Self::Hunk(file, _) | Self::Lines(file, ..)) = self;
        *file
    }
}

#[derive(Default)]
pub(super) struct DiffDoc {
    pub(super) files: Vec<FileDiff>,
    pub(super) items: Vec<DiffItem>,
    folded: HashSet<usize>,
}

/// How the review has marked a file or a hunk.
#[derive(Clone, Copy, Default)]
pub(super) struct DiffMarks {
    pub(super) is_selected: bool,
    pub(super) is_kept: bool,
}

impl DiffDoc {
    pub(super) fn new(files: Vec<FileDiff>) -> Self {
        let is_lock = |file: &FileDiff| {
            !file.hunks.is_empty() && LOCK_FILES.iter().any(|ending| file.path.ends_with(ending))
        };
        let mut doc = Self {
            folded: (0..files.len()).filter(|file| is_lock(&files[*file])).collect(),
            files,
            items: Vec::new(),
        };
        doc.list_items();
        doc
    }

    fn list_items(&mut self) {
        // A list of one would only repeat the file's own heading.
        self.items = (0..self.files.len()).filter(|_| self.files.len() > 1).map(DiffItem::Listed).collect();
        for (file, diff) in self.files.iter().enumerate() {
            self.items.push(DiffItem::File(file));
            let hunks = if self.folded.contains(&file) { &[] } else { &diff.hunks[..] };
            for (hunk, lines) in hunks.iter().map(|hunk| hunk.lines.len()).enumerate() {
                self.items.push(DiffItem::Hunk(file, hunk));
                for start in (0..lines).step_by(LINES_PER_ITEM) {
                    self.items.push(DiffItem::Lines(file, hunk, start..lines.min(start + LINES_PER_ITEM)));
                }
            }
        }
    }

    pub(super) fn is_folded(&self, file: usize) -> bool {
        self.folded.contains(&file)
    }

    pub(super) fn toggle(&mut self, file: usize) {
        if !self.folded.remove(&file) && self.files.get(file).is_some_and(|file| !file.hunks.is_empty()) {
            self.folded.insert(file);
        }
        self.list_items();
    }

    pub(super) fn position(&self, item: &DiffItem) -> usize {
        self.items.iter().position(|candidate| candidate == item).unwrap_or(0)
    }

    pub(super) fn render(
        &self,
        item: &DiffItem,
        marks: DiffMarks,
        comments: &[LineComment],
        columns: usize,
        theme: &Theme,
    ) -> Vec<Line<'static>> {
        let index = item.file();
        let file = &self.files[index];
        let style = |normal: Style| if marks.is_selected { theme.selected } else { normal };
        let kept = if marks.is_kept { "✓ " } else { "" };
        let lead = |normal: &str| format!("{}{kept}", if marks.is_selected { "▶ " } else { normal });
        let counts =
            Span::styled(if file.hunks.is_empty() { String::new() } else { diff::counts([file]) }, theme.dim);
        match item {
            DiffItem::Listed(_) => {
                let name = wrap::span(&file.path, Style::new());
                let room = columns.saturating_sub(wrap::width(&counts.content) + wrap::width(&lead("")) + 1);
                let short = file.path.rsplit_once('/').filter(|_| wrap::width(&name.content) > room);
                let name = short.map_or(name, |(_, name)| wrap::span(&format!("…/{name}"), Style::new()));
                let remarks = wrap::span(&format!(" {}", file.remarks()), theme.dim);
                vec![wrap::spread(vec![Span::styled(lead(""), theme.ok), name, remarks], counts, columns)]
            }
            DiffItem::File(_) => {
                let name = wrap::span(&format!("{}{}", lead("─ "), file.path), style(theme.accent));
                let mut remarks = file.remarks();
                if self.is_folded(index) {
                    remarks += if remarks.is_empty() { "" } else { ", " };
                    remarks += "folded: tap to open";
                }
                let one_line = vec![name.clone(), wrap::span(&format!(" {remarks}"), theme.dim)];
                let mut lines = vec![wrap::spread(one_line.clone(), counts.clone(), columns)];
                if wrap::spans_width(&one_line) + wrap::width(&counts.content) >= columns {
                    lines = wrap::wrap(&[name], columns, &[], &[Span::styled("↪", theme.dim)], Break::Tokens);
                    let below = format!("{} {remarks}", counts.content);
                    lines.extend(wrap::paragraph(below.trim(), theme.dim, Span::raw("  "), columns));
                }
                let is_shown = |line: usize| {
                    !self.is_folded(index)
                        && file.hunks.iter().any(|hunk| line > hunk.new.start && line <= hunk.new.end)
                };
                lines
                    .into_iter()
                    .chain(comment_lines(comments, file, |line| !is_shown(line), columns, theme))
                    .collect()
            }
            DiffItem::Hunk(_, hunk) => {
                let title =
                    format!("{}{}/{} {}", lead("@ "), hunk + 1, file.hunks.len(), file.hunks[*hunk].heading);
                vec![wrap::line(vec![wrap::span(title.trim_end(), style(theme.dim))], columns)]
            }
            DiffItem::Lines(..) => self.render_lines(item, &(0..0), comments, columns, theme).concat(),
        }
    }

    /// The rows of each line of a `Lines` item. `selected` counts from the hunk's first line.
    pub(super) fn render_lines(
        &self,
        item: &DiffItem,
        selected: &Range<usize>,
        comments: &[LineComment],
        columns: usize,
        theme: &Theme,
    ) -> Vec<Vec<Line<'static>>> {
        let DiffItem::Lines(file, hunk, range) = item else { return Vec::new() };
        let file = &self.files[*file];
        let hunk = &file.hunks[*hunk];
        let mut rendered = diff_lines::render(&file.path, hunk, range.clone(), selected, columns, theme);
        for (rows, line) in rendered.iter_mut().zip(&hunk.lines[range.clone()]) {
            let is_here = |number| number == line.number && line.kind != LineKind::Removed;
            rows.extend(comment_lines(comments, file, is_here, columns, theme));
        }
        rendered
    }
}

fn comment_lines(
    comments: &[LineComment],
    file: &FileDiff,
    is_here: impl Fn(usize) -> bool,
    columns: usize,
    theme: &Theme,
) -> Vec<Line<'static>> {
    let here = comments.iter().filter(|comment| comment.path == file.path && is_here(comment.line));
    here.flat_map(|comment| {
        wrap::paragraph(&comment.body, theme.warning, Span::styled("» ", theme.warning), columns)
    })
    .collect()
}
