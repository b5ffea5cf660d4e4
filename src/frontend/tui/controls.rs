//! What can be tapped on the screen that the user has before them.

use super::action::{Button, UiAction};
use ratatui::layout::Rect;
use std::time::Instant;

#[derive(Default)]
pub(super) struct Controls {
    pub(super) taps: Vec<(Rect, UiAction)>,
    pub(super) transcript_area: Rect,
    pub(super) buttons: Vec<Button>,
    /// When those buttons reached the terminal.
    pub(super) changed_at: Option<Instant>,
    /// The button that Tab has reached.
    pub(super) focus: Option<usize>,
    /// Until then taps go to the terminal, which is the only way to raise Termux's keyboard.
    pub(super) keyboard_until: Option<Instant>,
}

impl Controls {
    pub(super) fn offers(&self, action: &UiAction) -> bool {
        self.buttons.iter().any(|button| button.action == *action)
    }

    pub(super) fn offered_before(&self, action: &UiAction, time: Instant) -> bool {
        self.offers(action) && self.changed_at.is_some_and(|since| since < time)
    }
}
