//! Going back to an earlier prompt: with the files, or in a fork that leaves them.

use super::action::PaneAction;
use super::app::App;
use super::background;
use super::panes::picker::{Picker, choice};
use super::tasks::TaskAction;
use crate::app::protocol::Opening;
use crate::base::text;
use crate::types::command;

const AT_WORK: &str = "The run is not over. Say stop first, or /fork, which changes no file.";

/// A tap on the prompt with this number.
#[derive(Debug, PartialEq)]
pub(super) struct GoBack(pub(super) usize);

impl PaneAction for GoBack {
    fn run(&self, app: &mut App) {
        let Some(prompt) = app.session.transcript.prompts().nth(self.0 - 1) else { return };
        let title = format!("Go back to before: {}", text::headline(prompt, 50));
        let fork = choice("Fork", "", TaskAction::Open(Opening::Fork(Some(self.0))));
        let choices = [
            choice("Rewind", "", Rewind(self.0)).above("The chat and the files go back"),
            fork.above("Only the chat goes back"),
        ];
        let mut picker = Picker::new(&title, choices);
        picker.intro = "Either way this session is kept.";
        app.show(picker);
    }
}

#[derive(Debug, PartialEq)]
struct Rewind(usize);

impl PaneAction for Rewind {
    fn run(&self, app: &mut App) {
        if app.session.is_idle() {
            background::open(app, Opening::Rewind(self.0));
        } else {
            app.complain(AT_WORK);
        }
    }
}

/// With no number, the user picks the prompt.
pub(super) fn rewind(app: &mut App, words: &str) {
    if !words.is_empty() {
        return number(app, words).into_iter().for_each(|number| Rewind(number).run(app));
    }
    let row = |(prompt, number)| choice(text::headline(prompt, 100), format!("{number}"), Rewind(number));
    let mut choices: Vec<_> = app.session.transcript.prompts().zip(1..).map(row).collect();
    choices.reverse();
    let mut picker = Picker::new("Rewind to before", choices);
    picker.intro = "The chat and the files go back. This session is kept.";
    app.show(picker.if_empty("There is no prompt yet."));
}

/// With no number, the whole conversation.
pub(super) fn fork(app: &mut App, words: &str) {
    if !app.session.has_begun() {
        app.complain("There is nothing to fork yet.");
    } else if words.is_empty() {
        background::open(app, Opening::Fork(None));
    } else if let Some(number) = number(app, words) {
        background::open(app, Opening::Fork(Some(number)));
    }
}

/// Complains unless `words` are the number of a prompt.
fn number(app: &mut App, words: &str) -> Option<usize> {
    let count = app.session.transcript.prompts().count();
    let number = command::bare(words).parse().ok().filter(|number| (1..=count).contains(number));
    if number.is_none() {
        let has = text::count(count, "prompt");
        app.complain(&format!(
            "That is not a prompt's number: this session has {has}. Tap one, or say /rewind."
        ));
    }
    number
}
