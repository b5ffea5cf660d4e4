//! Asking for a provider's or GitHub's key.

use super::Pane;
use super::pager::{Pager, Paragraph};
use crate::frontend::tui::action::{Button, PaneAction, UiAction, button};
use crate::frontend::tui::app::App;
use crate::frontend::tui::composer::ComposerMode;
use crate::frontend::tui::outbox::UiEffect;
use crate::frontend::tui::scroll::{Scroller, Window};
use crate::types::command::{self, Parsed};

pub(crate) struct KeyPane {
    name: String,
    page: Pager,
}

/// With the name that the key is for. The key is the composer's text.
#[derive(Debug, PartialEq)]
struct StoreKey(String);

impl KeyPane {
    pub(crate) fn new(name: String, advice: String) -> Self {
        let page = Pager::new(vec![Paragraph::Heading(format!("Key for {name}")), Paragraph::Text(advice)]);
        Self { name, page }
    }
}

impl Pane for KeyPane {
    fn draw(&self, app: &App, columns: usize, height: usize) -> Window {
        self.page.draw(app, columns, height)
    }

    fn scroller(&mut self) -> &mut Scroller {
        self.page.scroller()
    }

    fn buttons(&self, _app: &App) -> Vec<Button> {
        vec![button("OK", UiAction::Submit), button("Cancel", UiAction::Back)]
    }

    fn submit(&self, text: &str, _app: &App) -> Option<UiAction> {
        (!matches!(command::parse(text), Parsed::Phrase(_))).then(|| StoreKey(self.name.clone()).into())
    }

    fn composer_mode(&self) -> ComposerMode {
        ComposerMode::Secret
    }
}

impl PaneAction for StoreKey {
    fn run(&self, app: &mut App) {
        let key = app.composer.take();
        if !key.is_empty() {
            app.outbox.push(UiEffect::StoreKey { name: self.0.clone(), key });
        }
    }
}
