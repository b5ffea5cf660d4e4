//! What can be tapped on the screen that the user has before them.

use super::action::{Button, UiAction};
use ratatui::layout::Rect;
use std::time::{Duration, Instant};

/// Termux raises its keyboard if taps are its own once it knows that a tap was single, after 300 ms.
const KEYBOARD_WAIT: Duration = Duration::from_millis(500);
/// For the terminal to learn that thumb takes taps again.
const ROUND_TRIP: Duration = Duration::from_millis(150);

#[derive(Default)]
pub(super) struct Controls {
    pub(super) taps: Vec<(Rect, UiAction)>,
    pub(super) transcript_area: Rect,
    pub(super) buttons: Vec<Button>,
    /// When those buttons reached the terminal.
    pub(super) changed_at: Option<Instant>,
    /// When Back last closed a pane.
    pub(super) went_back: Option<Instant>,
    /// The user has been told what would end with thumb.
    pub(super) is_quit_warned: bool,
    /// The button that Tab has reached.
    pub(super) focus: Option<usize>,
    /// Until then taps go to the terminal, which is the only way to raise Termux's keyboard.
    pub(super) keyboard_until: Option<Instant>,
    /// Until then Up and Down are a swipe, which is how Termux sends one while taps are its own.
    pub(super) swipes_until: Option<Instant>,
}

impl Controls {
    pub(super) fn ask_for_keyboard(&mut self, now: Instant) {
        self.keyboard_until = Some(now + KEYBOARD_WAIT);
        self.swipes_until = Some(now + KEYBOARD_WAIT + ROUND_TRIP);
    }

    /// Nothing that was on screen can be tapped any more, and what comes next counts as new.
    pub(super) fn forget_screen(&mut self) {
        *self = Self::default();
    }

    pub(super) fn offers(&self, action: &UiAction) -> bool {
        self.buttons.iter().any(|button| button.action == *action)
    }

    pub(super) fn offered_before(&self, action: &UiAction, time: Instant) -> bool {
        self.offers(action) && self.changed_at.is_some_and(|since| since < time)
    }
}
