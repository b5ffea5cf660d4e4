//! A question before something that cannot be taken back, and is no call with a card.

use super::Pane;
use super::pager::{Pager, Paragraph};
use crate::frontend::tui::action::{Button, PaneAction, UiAction, back, button};
use crate::frontend::tui::app::App;
use crate::frontend::tui::scroll::{Scroller, Window};
use crate::types::command;

pub(crate) struct Confirm {
    page: Pager,
    /// The button's label, which is also the only word that agrees.
    verb: &'static str,
    action: UiAction,
}

#[derive(Debug, PartialEq)]
struct Agree(UiAction);

impl PaneAction for Agree {
    fn run(&self, app: &mut App) {
        self.0.clone().run(app);
    }

    fn is_too_soon(&self, app: &App) -> bool {
        app.has_just_changed()
    }
}

impl Confirm {
    pub(crate) fn new(title: &str, text: String, verb: &'static str, action: UiAction) -> Self {
        Self {
            page: Pager::new(vec![Paragraph::Heading(title.to_owned()), Paragraph::Text(text)]),
            verb,
            action,
        }
    }
}

impl Pane for Confirm {
    fn draw(&self, app: &App, columns: usize, height: usize) -> Window {
        self.page.draw(app, columns, height)
    }

    fn scroller(&mut self) -> &mut Scroller {
        self.page.scroller()
    }

    fn buttons(&self, _app: &App) -> Vec<Button> {
        vec![button(self.verb, Agree(self.action.clone())).at(1), back()]
    }

    fn submit(&self, text: &str, _app: &App) -> Option<UiAction> {
        let word = self.verb.to_lowercase();
        Some(match command::bare(text).as_str() {
            said if said == word => self.action.clone(),
            "no" | "cancel" => UiAction::Back,
            _ => UiAction::Flash(format!("Say {word}, or back.")),
        })
    }
}
