//! Keys that were typed before the first frame, when that frame is not the empty prompt they were meant for.

use super::app::App;
use super::input::typed;
use super::keymap::KeyBinding;
use super::submit;
use crate::types::command::{self, Parsed};
use crossterm::event::Event;
use std::time::Instant;

pub(super) struct TypeAhead {
    /// Keys read before this could not have seen the frame.
    pub(super) until: Instant,
    /// The saved draft, which the user has not seen yet.
    pub(super) unseen: String,
}

/// Adds the key to the draft, whatever picker is open, and sends no prompt. False if it is not such a key.
pub(super) fn take(app: &mut App, event: &Event) -> bool {
    let Some(TypeAhead { unseen, .. }) = app.type_ahead.as_ref().filter(|ahead| app.now < ahead.until) else {
        return false;
    };
    let draft = app.composer.prompt_mut();
    let text = match (event, typed(event)) {
        (Event::Paste(text), _) => text.clone(),
        (_, Some('\r')) => {
            // Set-up never stands between the user and `status`.
            if unseen.is_empty() && matches!(command::parse(draft.text()), Parsed::Phrase(_)) {
                app.close();
                submit::submit(app);
            }
            return true;
        }
        (_, Some(letter)) => letter.to_string(),
        (Event::Key(key), None) if app.keymap.find(*key, false) == Some(KeyBinding::Backspace) => {
            if draft.text() != unseen {
                draft.backspace(app.now);
            }
            return true;
        }
        _ => return false,
    };
    if draft.text() == unseen && unseen.ends_with(|last: char| !last.is_whitespace()) {
        draft.insert(" ", app.now);
    }
    draft.insert(&text, app.now)
}
