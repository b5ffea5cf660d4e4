//! The memory pane: one candidate, lesson or past decision at a time, with all of its text.

use super::heading;
use crate::frontend::tui::scroll::{self, Scroller, Window};
use crate::frontend::tui::theme::Theme;
use crate::frontend::tui::wrap;
use crate::state::memory::Entry;
use ratatui::style::Style;
use ratatui::text::Span;

#[derive(Default)]
pub(crate) struct MemoryPane {
    /// Those that wait, then those that were decided.
    entries: Vec<Entry>,
    pub(crate) shows_log: bool,
    position: usize,
    /// The last line of this entry has been on screen.
    pub(crate) was_read: bool,
    /// Its item 0 is the heading; the entry's lines follow.
    pub(crate) scroller: Scroller,
}

impl MemoryPane {
    /// Keeps the place, so that the next entry takes that of one that was decided. But one that a
    /// roll back has made wait again is shown, since the message is about it.
    pub(crate) fn load(&mut self, entries: Vec<Entry>) {
        let is_back = |entry: &Entry| self.shows_log && !self.entries.iter().any(|old| old.id == entry.id);
        let back = entries.iter().filter(|entry| entry.is_waiting()).position(is_back);
        (self.entries, self.shows_log) = (entries, self.shows_log && back.is_none());
        self.go_to(back.unwrap_or(self.position).min(self.count(self.shows_log).saturating_sub(1)));
    }

    fn go_to(&mut self, position: usize) {
        (self.position, self.was_read, self.scroller) = (position, false, Scroller::default());
    }

    pub(crate) fn count(&self, in_log: bool) -> usize {
        self.entries.iter().filter(|entry| entry.is_waiting() != in_log).count()
    }

    pub(crate) fn current(&self) -> Option<&Entry> {
        self.entries.iter().filter(|entry| entry.is_waiting() != self.shows_log).nth(self.position)
    }

    pub(crate) fn step(&mut self, by: isize) {
        let count = self.count(self.shows_log).max(1).cast_signed();
        self.go_to((self.position.cast_signed() + by).rem_euclid(count).cast_unsigned());
    }

    pub(crate) fn switch(&mut self) {
        self.shows_log = !self.shows_log;
        self.go_to(0);
    }

    pub(crate) fn window(&mut self, columns: usize, height: usize, theme: &Theme) -> Window {
        let prose = |text: &str, style| wrap::prose(text, style, columns);
        let (entry, mut top) = (self.current().cloned(), Vec::new());
        let mut body: Vec<(&str, &str, Style)> = Vec::new();
        if let Some(entry) = &entry {
            let title = format!("{}  {}/{}", entry.file, self.position + 1, self.count(self.shows_log));
            top.extend(heading(&title, columns, theme).into_iter().chain(prose(&entry.about, theme.dim)));
            top.extend(entry.problem.iter().flat_map(|problem| {
                wrap::paragraph(problem, theme.warning, Span::styled("! ", theme.warning), columns)
            }));
            body.extend(entry.section.iter().map(|section| ("  ", section.as_str(), theme.dim)));
            body.extend(entry.removed.lines().map(|line| ("− ", line, theme.removed)));
            body.extend(entry.text.lines().map(|line| ("+ ", line, theme.added)));
        } else {
            top.extend(heading("Memory", columns, theme));
            top.extend(prose(
                if self.shows_log { "Nothing has been decided yet." } else { "Nothing is waiting." },
                Style::new(),
            ));
            top.extend(prose("What the agent writes to memory.md, AGENTS.md or a skill steers later runs once you accept it here.", theme.dim));
        }
        let window = self.scroller.window(body.len() + 1, columns, height, |position| {
            let Some((sign, text, style)) = position.checked_sub(1).map(|index| body[index]) else {
                return scroll::rows(top.clone(), None);
            };
            let (lead, hanging) = ([Span::styled(sign, style)], [Span::raw("  ")]);
            scroll::rows(
                wrap::wrap(&[wrap::span(text, style)], columns, &lead, &hanging, wrap::Break::Words),
                None,
            )
        });
        self.was_read |= !window.has_more;
        window
    }
}
