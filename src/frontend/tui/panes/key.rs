//! Asking for a provider's or GitHub's key.

use super::Pane;
use super::pager::{Pager, Paragraph};
use crate::app::account;
use crate::app::protocol::{AccountOp, Op};
use crate::frontend::tui::action::{Button, PaneAction, UiAction, button, offered};
use crate::frontend::tui::app::App;
use crate::frontend::tui::composer::ComposerMode;
use crate::frontend::tui::scroll::{Scroller, Window};
use crate::types::command::{self, Parsed, UiCommand};
use crate::types::need::NeedRequest;
use reqwest::Url;

pub(crate) struct KeyPane {
    name: String,
    /// Where a key is made.
    source: Option<Url>,
    /// The call that waits for it. Closing the pane lets that fail.
    need: Option<NeedRequest>,
    page: Pager,
}

/// The key is the composer's text.
#[derive(Debug, PartialEq)]
struct StoreKey;

impl KeyPane {
    pub(crate) fn new(
        name: String,
        (advice, source): (String, Option<Url>),
        need: Option<NeedRequest>,
    ) -> Self {
        let title =
            if need.is_some() { "This needs a GitHub token".to_owned() } else { format!("Key for {name}") };
        let mut page = vec![Paragraph::Heading(title), Paragraph::Text(advice)];
        page.extend(source.as_ref().map(|url| Paragraph::Text(url.to_string())));
        Self { name, source, need, page: Pager::new(page) }
    }
}

impl Pane for KeyPane {
    fn draw(&self, app: &App, columns: usize, height: usize) -> Window {
        self.page.draw(app, columns, height)
    }

    fn scroller(&mut self) -> &mut Scroller {
        self.page.scroller()
    }

    fn buttons(&self, app: &App) -> Vec<Button> {
        let mut buttons = vec![button("OK", UiAction::Submit)];
        buttons.extend(
            self.source
                .clone()
                .filter(|_| app.setup.has_browser)
                .map(|url| button("Open", UiAction::Open(url))),
        );
        buttons.extend(offered([
            (account::has_sign_in(&self.name), button("Sign in", UiCommand::SignIn(self.name.clone()))),
            (true, button("Cancel", UiAction::Back)),
        ]));
        buttons
    }

    fn submit(&self, text: &str, _app: &App) -> Option<UiAction> {
        (!matches!(command::parse(text), Parsed::Phrase(_))).then(|| StoreKey.into())
    }

    fn composer_mode(&self) -> ComposerMode {
        ComposerMode::Secret("paste the key")
    }
}

impl PaneAction for StoreKey {
    fn run(&self, app: &mut App) {
        let key = app.composer.take();
        let Some(pane) = app.overlay.pane::<KeyPane>().filter(|_| !key.is_empty()) else { return };
        let op = AccountOp::StoreKey { name: pane.name.clone(), key, need: pane.need.clone() };
        app.outbox.send(Op::Account(op));
        app.flash("Checking it…");
    }
}
