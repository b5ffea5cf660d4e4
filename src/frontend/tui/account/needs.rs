//! Asking for what a call turns out to need: a name for git, a token for GitHub.

use crate::app::protocol::{AccountOp, Op};
use crate::clients::github;
use crate::frontend::tui::action::{Button, PaneAction, UiAction, button};
use crate::frontend::tui::app::App;
use crate::frontend::tui::composer::Field;
use crate::frontend::tui::outbox::UiEffect;
use crate::frontend::tui::panes::Pane;
use crate::frontend::tui::panes::pager::{Pager, Paragraph};
use crate::frontend::tui::scroll::{Scroller, Window};
use crate::types::command::{self, Parsed};
use crate::types::need::{Need, NeedRequest};

pub(super) fn ask(app: &mut App, request: NeedRequest) {
    // The rest of what is being typed must not become the answer.
    if app.composer.buffer.is_empty() { AskFor(request).run(app) } else { app.show(NeedPane::new(request)) }
}

#[derive(Debug, PartialEq)]
struct AskFor(NeedRequest);

impl PaneAction for AskFor {
    fn run(&self, app: &mut App) {
        let request = self.0.clone();
        match request.need {
            Need::GitIdentity => ask_for_name(app, request),
            Need::GitHubToken => app.outbox.push(UiEffect::AskForKey(github::NAME.to_owned(), Some(request))),
        }
    }
}

/// Leaves the composer to the prompt, until the user turns to the question.
struct NeedPane {
    request: NeedRequest,
    page: Pager,
}

impl NeedPane {
    fn new(request: NeedRequest) -> Self {
        let title = match request.need {
            Need::GitIdentity => "A commit needs your name",
            Need::GitHubToken => "This needs a GitHub token",
        };
        let kept = Paragraph::Text("What you were typing is kept.".into());
        Self { request, page: Pager::new(vec![Paragraph::Heading(title.into()), kept]) }
    }
}

impl Pane for NeedPane {
    fn draw(&self, app: &App, columns: usize, height: usize) -> Window {
        self.page.draw(app, columns, height)
    }

    fn scroller(&mut self) -> &mut Scroller {
        self.page.scroller()
    }

    fn buttons(&self, _app: &App) -> Vec<Button> {
        vec![button("Give it", AskFor(self.request.clone())), button("Not now", UiAction::Back)]
    }

    /// Sending a message would close this pane, and so decline.
    fn submit(&self, text: &str, _app: &App) -> Option<UiAction> {
        Some(Postpone(self.request.clone(), text.to_owned()).into())
    }
}

/// Keeps the text as the draft, and asks.
#[derive(Debug, PartialEq)]
struct Postpone(NeedRequest, String);

impl PaneAction for Postpone {
    fn run(&self, app: &mut App) {
        app.composer.buffer.set(&self.1, app.now);
        AskFor(self.0.clone()).run(app);
    }
}

fn ask_for_name(app: &mut App, need: NeedRequest) {
    app.close();
    let field =
        Field::new("git needs a name for your commits, in all repos. What is yours?", move |app, name| {
            if command::is_yes(name) || command::parse(name) != Parsed::Prompt {
                return app.flash("Type your name, or tap Cancel.");
            }
            ask_for_email(app, name.to_owned(), need.clone());
        });
    app.composer.open_field(field, "", app.now);
}

fn ask_for_email(app: &mut App, name: String, need: NeedRequest) {
    let field = Field::new(format!("And an email for {name}? Others will see it."), move |app, email| {
        if email.contains(char::is_whitespace) || !email.trim_matches('@').contains('@') {
            return app.flash("That is not an email address.");
        }
        UiAction::Back.run(app);
        let op =
            AccountOp::SetGitIdentity { name: name.clone(), email: email.to_owned(), need: need.clone() };
        app.outbox.send(Op::Account(op));
    });
    app.composer.open_field(field, "", app.now);
}
