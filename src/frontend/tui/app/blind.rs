//! Keys that were typed before the app's first frame, when that frame is not the empty prompt they were meant for.

use super::{App, Overlay, Purpose};
use crate::frontend::tui::input::typed;
use crate::frontend::tui::keymap::Key;
use crate::types::command::{self, Said};
use crossterm::event::Event;
use std::time::Instant;

pub(crate) struct Blind {
    /// Keys read before this could not have seen the frame.
    until: Instant,
    /// The saved draft, which the user has not seen yet.
    unseen: String,
}

impl App {
    pub(crate) fn distrust_keys_until(&mut self, until: Instant) {
        self.blind = Some(Blind { until, unseen: self.draft().to_owned() });
    }

    /// Adds the key to the draft, whatever picker is open, and sends no prompt. False if it is not such a key.
    pub(super) fn take_blind(&mut self, event: &Event) -> bool {
        let Some(Blind { unseen, .. }) = self.blind.as_ref().filter(|blind| self.now < blind.until) else {
            return false;
        };
        let draft = if self.purpose == Purpose::Prompt { &mut self.composer } else { &mut self.parked };
        let text = match (event, typed(event)) {
            (Event::Paste(text), _) => text.clone(),
            (_, Some('\r')) => {
                // Set-up never stands between the user and `status`.
                if unseen.is_empty() && matches!(command::parse(draft.text()), Said::Phrase(..)) {
                    self.show(Overlay::None);
                    self.submit();
                }
                return true;
            }
            (_, Some(letter)) => letter.to_string(),
            (Event::Key(key), None) if self.keymap.find(*key, false) == Some(Key::Backspace) => {
                return draft.text() == unseen || draft.edit(Key::Backspace);
            }
            _ => return false,
        };
        if draft.text() == unseen && unseen.ends_with(|last: char| !last.is_whitespace()) {
            draft.insert(" ", self.now);
        }
        draft.insert(&text, self.now)
    }
}
