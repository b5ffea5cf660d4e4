//! A page of text: help, the to-do list, a look taken while a card waits.

use super::{Pane, heading};
use crate::frontend::tui::action::{Button, UiAction, back};
use crate::frontend::tui::app::App;
use crate::frontend::tui::scroll::{self, Scroller, Window};
use crate::frontend::tui::wrap;
use ratatui::style::Style;

pub(crate) enum Paragraph {
    Heading(String),
    Text(String),
    /// A name, and what it means.
    Term(String, String),
}

pub(crate) struct Pager {
    paragraphs: Vec<Paragraph>,
    scroller: Scroller,
}

impl Pager {
    pub(crate) fn new(paragraphs: Vec<Paragraph>) -> Self {
        Self { paragraphs, scroller: Scroller::default() }
    }
}

impl Pane for Pager {
    fn draw(&self, app: &App, columns: usize, height: usize) -> Window {
        let name_widths = self.paragraphs.iter().map(|paragraph| match paragraph {
            Paragraph::Term(name, _) => wrap::width(name),
            _ => 0,
        });
        let name_width = name_widths.max().unwrap_or(0);
        self.scroller.window(self.paragraphs.len(), columns, height, |index| {
            let lines = match &self.paragraphs[index] {
                Paragraph::Heading(title) => heading(title, columns, &app.theme),
                Paragraph::Text(text) => wrap::prose(text, Style::new(), columns),
                Paragraph::Term(name, meaning) => {
                    let padding = " ".repeat(name_width + 1 - wrap::width(name));
                    let name = wrap::span(&format!("{name}{padding}"), app.theme.code);
                    wrap::paragraph(meaning, Style::new(), name, columns)
                }
            };
            scroll::rows(lines, None)
        })
    }

    fn scroller(&mut self) -> &mut Scroller {
        &mut self.scroller
    }

    fn buttons(&self, app: &App) -> Vec<Button> {
        app.with_stop(vec![back()])
    }

    fn submit(&self, _text: &str, _app: &App) -> Option<UiAction> {
        None
    }

    fn is_browsed(&self) -> bool {
        true
    }
}
