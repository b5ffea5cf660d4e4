//! What Enter does with the composer's text. The rule for when it may answer a card is here.

use super::action::UiAction;
use super::app::App;
use super::composer::{ComposerMode, completion};
use super::panes::Pane;
use super::{commands, next_steps};
use crate::app::protocol::Op;
use crate::base::secrets::scan;
use crate::state::memory::skills;
use crate::types::command::{self, Intent, Parsed, QueryCommand, UiCommand};
use crate::types::event::CardKind;

pub(super) fn submit(app: &mut App) {
    let text = app.composer.trimmed().to_owned();
    match &app.composer.mode {
        ComposerMode::Field(field) if field.may_be_empty || !text.is_empty() => {
            field.on_submit.clone()(app, &text)
        }
        ComposerMode::Filter | ComposerMode::Secret(_) => match app.front().submit(&text, app) {
            Some(action) => action.run(app),
            None => {
                app.close();
                commands::say(app, &text);
            }
        },
        ComposerMode::Prompt if !text.is_empty() => submit_prompt(app, &text),
        ComposerMode::Prompt | ComposerMode::Field(_) => {}
    }
}

/// What can be said while a card waits, and is no answer to it.
fn is_aside(said: &Parsed) -> bool {
    matches!(
        said,
        Parsed::Phrase(
            Intent::Query(QueryCommand::Diff | QueryCommand::Status | QueryCommand::Log)
                | Intent::Ui(UiCommand::Listen | UiCommand::HandsFree(_))
                | Intent::Help
                | Intent::Stop
        )
    )
}

fn submit_prompt(app: &mut App, text: &str) {
    if !text.contains(char::is_whitespace) && scan::holds_secret(text) {
        app.composer.take();
        return app.complain("That looks like a key, so it was not sent or saved. Say /login to store one.");
    }
    let said = command::parse(text);
    let began = app.composer.buffer.began;
    let meaning = match &app.session.card {
        None => {
            let is_unfinished =
                matches!(said, Parsed::Mistake(_)) && skills::find(app.repo.skills(), text).is_none();
            if is_unfinished && let Some((whole, _)) = completion::offered(app).into_iter().next() {
                return UiAction::Complete(whole).run(app);
            }
            let means_resume = matches!(command::bare(text).as_str(), "resume" | "continue");
            app.front().submit(text, app).or_else(|| next_steps::resume(app).filter(|_| means_resume))
        }
        Some(_) if is_aside(&said) => None,
        Some(card) if card.card.kind == CardKind::Plan && said == Parsed::Phrase(Intent::PlanOff) => {
            commands::run(app, Intent::Stop);
            None
        }
        Some(card) if began.is_some_and(|began| card.was_shown_before(began)) => card.submit(text, app),
        // From here on, it was meant for what was on screen before the card.
        Some(_) if said != Parsed::Prompt => return app.flash("That stays a draft. Answer the card first."),
        Some(_) if command::is_yes(text) => {
            app.composer.take();
            return app.flash("That was begun before this card, so it does not answer it. Type it again.");
        }
        Some(_) => {
            app.flash("Sent as a message. The card still waits.");
            None
        }
    };
    app.composer.take();
    app.composer.is_typing = false;
    app.composer.last_edit = None;
    app.composer.end_recall();
    if let Some(action) = meaning {
        return action.run(app);
    }
    app.composer.history.retain(|earlier| earlier != text);
    app.composer.history.push(text.to_owned());
    app.outbox.send(Op::SavePrompt(text.to_owned()));
    commands::say(app, text);
}
