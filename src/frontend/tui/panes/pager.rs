//! A page of text: help, the to-do list, a look taken while a card waits.

use super::heading;
use crate::frontend::tui::scroll::{self, Scroller, Window};
use crate::frontend::tui::theme::Theme;
use crate::frontend::tui::wrap;
use ratatui::style::Style;

pub(crate) enum Block {
    Heading(String),
    Text(String),
    /// A name, and what it means.
    GrantTerm(String, String),
}

pub(crate) struct Pager {
    blocks: Vec<Block>,
    pub(crate) scroller: Scroller,
}

impl Pager {
    pub(crate) fn new(blocks: Vec<Block>) -> Self {
        Self { blocks, scroller: Scroller::default() }
    }

    pub(crate) fn window(&mut self, columns: usize, height: usize, theme: &Theme) -> Window {
        let name_width = self
            .blocks
            .iter()
            .map(|block| if let Block::GrantTerm(name, _) = block { wrap::width(name) } else { 0 })
            .max()
            .unwrap_or(0);
        self.scroller.window(self.blocks.len(), columns, height, |index| {
            let lines = match &self.blocks[index] {
                Block::Heading(title) => heading(title, columns, theme),
                Block::Text(text) => wrap::prose(text, Style::new(), columns),
                Block::GrantTerm(name, meaning) => wrap::paragraph(
                    meaning,
                    Style::new(),
                    wrap::span(&format!("{name:<name_width$} "), theme.code),
                    columns,
                ),
            };
            scroll::rows(lines, None)
        })
    }
}
