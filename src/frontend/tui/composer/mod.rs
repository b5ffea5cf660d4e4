//! The one place where the user types. A pane or a question can borrow it from the prompt.

mod buffer;
pub(super) mod completion;

use super::app::App;
use crate::types::event::Event;
pub(super) use buffer::{MAX_BYTES, TextBuffer};
use std::rc::Rc;
use std::time::Instant;

type OnSubmit = Rc<dyn Fn(&mut App, &str)>;

/// A question that the composer's text answers.
pub(super) struct Field {
    pub(super) label: String,
    pub(super) on_submit: OnSubmit,
    pub(super) may_be_empty: bool,
    /// It may have several lines, and its blanks are kept.
    pub(super) has_lines: bool,
}

impl Field {
    pub(super) fn new(label: impl Into<String>, on_submit: impl Fn(&mut App, &str) + 'static) -> Self {
        Self { label: label.into(), on_submit: Rc::new(on_submit), may_be_empty: false, has_lines: false }
    }
}

/// What the text is for. Only a prompt is saved as the draft.
#[derive(Default)]
pub(super) enum ComposerMode {
    #[default]
    Prompt,
    Filter,
    /// With what to ask for.
    Secret(&'static str),
    Field(Field),
}

#[derive(Default)]
pub(super) struct Composer {
    pub(super) buffer: TextBuffer,
    pub(super) mode: ComposerMode,
    /// The prompt, in every other mode.
    parked: TextBuffer,
    pub(super) history: Vec<String>,
    /// Which earlier prompt is shown, and the draft that it stands in for.
    recalled: Option<(usize, TextBuffer)>,
    pub(super) attachments: Vec<Event>,
    pub(super) last_edit: Option<Instant>,
    /// Letters are text even in a pane whose keymap gives them a meaning.
    pub(super) is_typing: bool,
}

impl Composer {
    pub(super) fn is_prompt(&self) -> bool {
        matches!(self.mode, ComposerMode::Prompt)
    }

    pub(super) fn is_secret(&self) -> bool {
        matches!(self.mode, ComposerMode::Secret(_))
    }

    pub(super) fn trimmed(&self) -> &str {
        self.buffer.text().trim()
    }

    /// Empties it, and returns what it held.
    pub(super) fn take(&mut self) -> String {
        std::mem::take(&mut self.buffer).text().trim().to_owned()
    }

    pub(super) fn prompt_mut(&mut self) -> &mut TextBuffer {
        if self.is_prompt() { &mut self.buffer } else { &mut self.parked }
    }

    /// The text to save, so that it survives a kill.
    pub(super) fn draft(&self) -> &str {
        match &self.recalled {
            Some((_, draft)) if !draft.is_empty() => draft.text(),
            _ if self.is_prompt() => self.buffer.text(),
            _ => self.parked.text(),
        }
    }

    pub(super) fn set_mode(&mut self, mode: ComposerMode) {
        let prompt = std::mem::take(self.prompt_mut());
        self.buffer = TextBuffer::default();
        self.mode = mode;
        *self.prompt_mut() = prompt;
        self.is_typing = false;
    }

    pub(super) fn open_field(&mut self, field: Field, text: &str, now: Instant) {
        self.set_mode(ComposerMode::Field(field));
        self.buffer.set(text, now);
    }

    /// Shows an earlier prompt, or a later one. After the last comes the draft again.
    pub(super) fn recall(&mut self, by: isize, now: Instant) {
        let current = self.recalled.as_ref().map_or(self.history.len(), |(index, _)| *index);
        let Some(next) = current.checked_add_signed(by) else { return };
        let Some(prompt) = self.history.get(next) else { return self.end_recall() };
        let draft = self.recalled.take().map_or_else(|| std::mem::take(&mut self.buffer), |(_, draft)| draft);
        self.recalled = Some((next, draft));
        self.buffer.set(prompt, now);
    }

    pub(super) fn end_recall(&mut self) {
        if let Some((_, draft)) = self.recalled.take() {
            self.buffer = draft;
        }
    }
}
