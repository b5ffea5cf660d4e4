//! What Enter does with the composer's text. The rule for when it may answer a card is here.

use super::action::UiAction;
use super::app::{App, Overlay};
use super::composer::{ComposerMode, completion};
use super::panes::{Pane, card};
use super::{commands, next_steps};
use crate::app::protocol::Op;
use crate::base::secrets::scan;
use crate::state::memory::skills;
use crate::types::command::{self, Intent, Parsed, TaskCommand};
use crate::types::event::CardKind;

pub(super) fn submit(app: &mut App) {
    let text = app.composer.trimmed().to_owned();
    match &app.composer.mode {
        ComposerMode::Field(field) if field.may_be_empty || !text.is_empty() => {
            let text = if field.has_lines { app.composer.buffer.text().to_owned() } else { text };
            field.on_submit.clone()(app, &text)
        }
        ComposerMode::Filter | ComposerMode::Secret(_) if is_back(&text) => {
            app.composer.take();
            UiAction::Back.run(app)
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

fn is_back(text: &str) -> bool {
    matches!(command::bare(text).as_str(), "back" | "go back" | "close")
}

/// What can be said while a card waits, and is no answer to it. A task has to wait its turn.
fn is_aside(said: &Parsed) -> bool {
    matches!(
        said,
        Parsed::Phrase(
            Intent::Query(_)
                | Intent::Ui(_)
                | Intent::Help
                | Intent::Stop
                | Intent::Quit
                | Intent::Task(TaskCommand::Shell(_))
        )
    )
}

fn submit_prompt(app: &mut App, text: &str) {
    if !text.contains(char::is_whitespace) && scan::holds_secret(text) {
        app.composer.take();
        return app.complain("That looks like a key, so it was not sent or saved. Say /login to store one.");
    }
    let said = skills::parse(app.repo.skills(), text);
    let began = app.composer.buffer.began;
    let has_pane = !matches!(app.overlay, Overlay::None);
    let is_skill = skills::find(app.repo.skills(), text).is_some();
    if matches!(said, Parsed::Mistake(_))
        && let Some((whole, _)) = completion::offered(app).into_iter().next()
    {
        return UiAction::Complete(whole).run(app);
    }
    let is_command = text.starts_with(['/', '!']) && (said != Parsed::Prompt || is_skill);
    let meaning = match &app.session.card {
        _ if has_pane && is_back(text) => Some(UiAction::Back),
        None if command::bare(text) == "back" && !is_skill => {
            Some(UiAction::Flash("This is the first screen.".into()))
        }
        None if is_command && said != Parsed::Phrase(Intent::Task(TaskCommand::Commit(String::new()))) => {
            None
        }
        None => app.front().submit(text, app).or_else(|| go_on(app, text).filter(|_| !is_skill)),
        Some(_) if is_aside(&said) || matches!(said, Parsed::Mistake(_)) => None,
        Some(_) if has_pane && let Some(action) = app.front().submit(text, app) => Some(action),
        Some(card) if card.card.kind == CardKind::Plan && said == Parsed::Phrase(Intent::PlanOff) => {
            commands::run(app, Intent::Stop);
            None
        }
        Some(_) if is_command => return app.flash("That stays a draft. Answer the card first."),
        Some(_) if is_back(text) => Some(card::still_waits()),
        // The file has the screen and the buttons, so the words are about it.
        Some(_) if app.front().outlasts_cards() && command::is_any_yes(text) => Some(UiAction::ShowCard),
        Some(card)
            if !app.front().outlasts_cards() && began.is_some_and(|began| card.was_shown_before(began)) =>
        {
            card.submit(text, app)
        }
        // From here on, it was meant for what was on screen before the card.
        Some(_) if said != Parsed::Prompt => return app.flash("That stays a draft. Answer the card first."),
        Some(_) if command::is_any_yes(text) => {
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

/// "continue" takes up what was cut off.
fn go_on(app: &App, text: &str) -> Option<UiAction> {
    let retry = || app.session.can_continue().then(|| TaskCommand::Retry.into());
    let is_meant = matches!(command::bare(text).as_str(), "resume" | "continue" | "go on");
    next_steps::resume(app).or_else(retry).filter(|_| is_meant)
}
