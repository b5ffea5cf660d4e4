//! The panes. One at a time is in front, and has the buttons, the keys and the composer's text.

pub(super) mod card;
pub(super) mod confirm;
mod diff;
mod diff_lines;
pub(super) mod key;
mod lines;
pub(super) mod memory;
pub(super) mod output;
pub(super) mod pager;
pub(super) mod picker;
pub(super) mod review;
pub(super) mod sign_in;
pub(super) mod transcript;
pub(super) mod viewer;

use super::action::{Button, UiAction};
use super::app::App;
use super::composer::ComposerMode;
use super::keymap::KeyBinding;
use super::scroll::{Scroller, Window};
use super::theme::Theme;
use super::wrap;
use ratatui::text::{Line, Span};
use std::any::Any;
use std::time::Instant;

/// Open one with `App::show`, or with `App::push` if Back should return to the one that is open.
/// What its buttons and rows do is its own `PaneAction`.
pub(super) trait Pane: Any {
    /// Reads no clock, disk or terminal, and changes nothing: see `shown`.
    fn draw(&self, app: &App, columns: usize, height: usize) -> Window;

    fn scroller(&mut self) -> &mut Scroller;

    fn buttons(&self, app: &App) -> Vec<Button>;

    /// What submitted text means here. `None` leaves it to be a command or a prompt.
    fn submit(&self, text: &str, app: &App) -> Option<UiAction>;

    /// What a key means here, if neither the app nor the composer has a use for it.
    fn key(&self, _key: KeyBinding, _app: &App) -> Option<UiAction> {
        None
    }

    fn composer_mode(&self) -> ComposerMode {
        ComposerMode::Prompt
    }

    /// Whether letters are keys here, as they are in a pager, until the user begins a text.
    fn is_browsed(&self) -> bool {
        false
    }

    /// Whether the composer's text is a key, though none was asked for.
    fn holds_key(&self, _text: &str) -> bool {
        false
    }

    fn text_changed(&mut self, _text: &str) {}

    /// The terminal has been sent this window.
    fn shown(&mut self, _window: &Window, _at: Instant) {}

    /// What brings it up to date, after a run or anything else that may have changed files.
    fn files_changed(&self) -> Option<UiAction> {
        None
    }

    /// Whether it keeps its own buttons while a card waits, and comes back once that is answered.
    fn outlasts_cards(&self) -> bool {
        false
    }

    /// What `/find` does here. `None` leaves it to search the transcript.
    fn find(&self, _wanted: &str) -> Option<UiAction> {
        None
    }
}

/// "─ Title ─────", on as many lines as the title needs.
fn heading(title: &str, columns: usize, theme: &Theme) -> Vec<Line<'static>> {
    let mut lines = wrap::paragraph(title, theme.accent, Span::styled("─ ", theme.dim), columns);
    if let Some(last) = lines.last_mut() {
        let room = columns.saturating_sub(wrap::spans_width(&last.spans));
        last.push_span(Span::styled(
            " ".chars().chain(std::iter::repeat('─')).take(room).collect::<String>(),
            theme.dim,
        ));
    }
    lines
}
