//! Waiting while the user signs in with the browser.

use super::Pane;
use super::pager::{Pager, Paragraph};
use crate::app::pocket::PhoneRequest;
use crate::frontend::tui::action::{Button, PaneAction, UiAction, button, offered};
use crate::frontend::tui::app::App;
use crate::frontend::tui::composer::ComposerMode;
use crate::frontend::tui::outbox::UiEffect;
use crate::frontend::tui::scroll::{Scroller, Window};
use crate::types::command::{self, Parsed};
use reqwest::Url;
use tokio::sync::mpsc::UnboundedSender;

/// Closing it gives the sign-in up.
pub(crate) struct SignInPane {
    address: Url,
    paste: UnboundedSender<String>,
    page: Pager,
}

#[derive(Debug, PartialEq)]
enum SignInAction {
    CopyLink,
    /// The address is the composer's text.
    Paste,
}

impl SignInPane {
    pub(crate) fn new(name: &str, address: Url, paste: UnboundedSender<String>, has_browser: bool) -> Self {
        let first = if has_browser {
            "Finish in the browser, then come back."
        } else {
            "Open this link in a browser."
        };
        let mut page = vec![
            Paragraph::Heading(format!("Sign in to {name}")),
            Paragraph::Text(first.to_owned()),
            Paragraph::Text(
                "If its last page does not load, copy that page's address and paste it here.".to_owned(),
            ),
        ];
        page.extend((!has_browser).then(|| Paragraph::Text(address.to_string())));
        Self { address, paste, page: Pager::new(page) }
    }
}

impl Pane for SignInPane {
    fn draw(&self, app: &App, columns: usize, height: usize) -> Window {
        self.page.draw(app, columns, height)
    }

    fn scroller(&mut self) -> &mut Scroller {
        self.page.scroller()
    }

    fn buttons(&self, app: &App) -> Vec<Button> {
        let has_pasted = !app.composer.buffer.is_empty();
        offered([
            (has_pasted, button("OK", UiAction::Submit)),
            (!has_pasted && app.setup.has_browser, button("Open", UiAction::Open(self.address.clone()))),
            (true, button("Copy link", SignInAction::CopyLink)),
            (true, button("Cancel", UiAction::Back)),
        ])
    }

    fn submit(&self, text: &str, _app: &App) -> Option<UiAction> {
        (!matches!(command::parse(text), Parsed::Phrase(_))).then(|| SignInAction::Paste.into())
    }

    fn composer_mode(&self) -> ComposerMode {
        ComposerMode::Secret("or paste the address")
    }
}

impl PaneAction for SignInAction {
    fn run(&self, app: &mut App) {
        let Some(pane) = app.overlay.pane::<SignInPane>() else { return };
        match self {
            Self::CopyLink => app.outbox.push(UiEffect::Phone(PhoneRequest::Copy(pane.address.to_string()))),
            // If the browser came back first, the sign-in is over and needs no address.
            Self::Paste if !app.composer.buffer.is_empty() => drop(pane.paste.send(app.composer.take())),
            Self::Paste => {}
        }
    }
}
