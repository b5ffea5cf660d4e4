//! A list to pick from by tap, by arrows, or by typing a part of a name.

use super::heading;
use crate::app::protocol::Item;
use crate::frontend::tui::action::Action;
use crate::frontend::tui::scroll::{self, Scroller, Window};
use crate::frontend::tui::theme::Theme;
use crate::frontend::tui::wrap;
use nucleo_matcher::pattern::{AtomKind, CaseMatching, Normalization, Pattern};
use nucleo_matcher::{Config, Matcher, Utf32Str};
use ratatui::style::Style;
use ratatui::text::Span;

/// The positions of the `names` that `typed` matches, best first.
pub(crate) fn fuzzy<'a>(typed: &str, names: impl Iterator<Item = &'a str>) -> Vec<usize> {
    let pattern = Pattern::new(typed, CaseMatching::Ignore, Normalization::Smart, AtomKind::Fuzzy);
    let (mut matcher, mut buffer) = (Matcher::new(Config::DEFAULT.match_paths()), Vec::new());
    let score = |(index, name): (usize, &str)| {
        Some((
            name != typed,
            u32::MAX - pattern.score(Utf32Str::new(name, &mut buffer), &mut matcher)?,
            index,
        ))
    };
    let mut scored: Vec<(bool, u32, usize)> = names.enumerate().filter_map(score).collect();
    scored.sort_unstable();
    scored.into_iter().map(|(.., index)| index).collect()
}

#[derive(Default)]
pub(crate) struct Picker {
    title: String,
    pub(crate) intro: String,
    items: Vec<Item>,
    /// A label and a command for text that is in no item: "Create", "/branch".
    other: Option<(&'static str, &'static str)>,
    shown: Vec<Item>,
    selected: usize,
    /// The rows that were on screen, so that arrows scroll only when they must.
    visible: std::ops::Range<usize>,
    /// Its item 0 is the heading; the choices follow.
    pub(crate) scroller: Scroller,
}

impl Picker {
    pub(crate) fn new(title: &str, items: Vec<Item>, other: Option<(&'static str, &'static str)>) -> Self {
        Self { title: title.to_owned(), shown: items.clone(), items, other, ..Self::default() }
    }

    pub(crate) fn filter(&mut self, typed: &str) {
        let typed = typed.trim();
        self.shown = fuzzy(typed, self.items.iter().map(|item| item.label.as_str()))
            .into_iter()
            .map(|index| self.items[index].clone())
            .collect();
        if let Some((label, command)) =
            self.other.filter(|_| !typed.is_empty() && self.items.iter().all(|item| item.label != typed))
        {
            self.shown.push(Item::new(format!("{label} {typed}"), "", format!("{command} {typed}")));
        }
        (self.selected, self.scroller) = (0, Scroller::default());
    }

    /// Whether any word, `log` too, may be the name that is being typed.
    pub(crate) fn takes_any_word(&self) -> bool {
        self.other.is_some_and(|(_, command)| command != "/repos")
    }

    pub(crate) fn step(&mut self, by: isize) {
        self.selected = self.selected.saturating_add_signed(by).min(self.shown.len().saturating_sub(1));
        if self.selected == 0 {
            self.scroller.go_to(0);
        } else if !self.visible.contains(&self.selected) {
            self.scroller.go_to(self.selected);
        }
        self.scroller.forget(0);
    }

    /// The command of a row, by default the selected one.
    pub(crate) fn command(&self, row: Option<usize>) -> Option<String> {
        self.shown.get(row.unwrap_or(self.selected)).map(|item| item.command.clone())
    }

    pub(crate) fn window(&mut self, columns: usize, height: usize, theme: &Theme) -> Window {
        let window = self.scroller.window(self.shown.len() + 1, columns, height, |position| {
            let Some(index) = position.checked_sub(1) else {
                let intro = if self.shown.is_empty() && !self.items.is_empty() {
                    "Nothing matches."
                } else {
                    &self.intro
                };
                return scroll::rows(
                    [heading(&self.title, columns, theme), wrap::prose(intro, theme.dim, columns)].concat(),
                    None,
                );
            };
            let (item, is_selected) = (&self.shown[index], index == self.selected);
            let label = wrap::span(
                &format!("{} {}", if is_selected { '▶' } else { ' ' }, item.label),
                if is_selected { theme.selected } else { Style::new() },
            );
            let room = columns.saturating_sub(wrap::width(&label.content) + 1).max(8);
            let detail = wrap::span(&item.detail, theme.dim);
            let (label_width, detail) =
                (wrap::width(&label.content), Span::styled(wrap::truncate(&detail.content, room), theme.dim));
            let line = match columns.checked_sub(label_width + wrap::width(&detail.content)) {
                Some(gap @ 1..) => ratatui::text::Line::from(vec![label, Span::raw(" ".repeat(gap)), detail]),
                _ => wrap::spread(vec![label], detail, columns),
            };
            scroll::rows([line], Some(&Action::Pick(index)))
        });
        let position = |row: Option<&(usize, scroll::Row)>| row.map_or(0, |(position, _)| *position);
        self.visible = position(window.rows.first()).saturating_sub(1)
            ..position(window.rows.last()).saturating_sub(usize::from(window.has_more));
        window
    }
}
