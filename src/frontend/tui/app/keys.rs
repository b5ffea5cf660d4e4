//! Keys, pastes, taps and swipes.

use super::{App, Overlay, Purpose};
use crate::frontend::tui::action::Action;
use crate::frontend::tui::chrome::LEAD_CELLS;
use crate::frontend::tui::keymap::Key;
use crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};
use ratatui::layout::Position;
use std::time::Duration;

/// A finger that was already coming down lands within this.
const LOOK: Duration = Duration::from_millis(400);

impl App {
    /// `self.now` is when the event was read.
    pub(crate) fn input(&mut self, event: Event) {
        if self.take_blind(&event) {
            return;
        }
        let before = self.composer.text().len();
        match event {
            Event::Key(key) => self.key(key),
            Event::Paste(text) => self.type_text(&text),
            Event::Mouse(mouse) => return self.mouse(mouse),
            Event::Resize(..) | Event::FocusGained | Event::FocusLost => {}
        }
        self.keyboard_until = None;
        if before != self.composer.text().len() {
            self.prepare_completions();
            if let Overlay::Picker(picker) = &mut self.overlay {
                picker.filter(self.composer.text());
            }
        }
    }

    fn type_text(&mut self, text: &str) {
        (self.flash, self.focus) = (None, None);
        // Dictation corrects itself by deleting all and typing again, so only a pause starts a new text.
        if self.composer.is_empty()
            && self.last_edit.is_none_or(|last| self.now.saturating_duration_since(last) > LOOK)
        {
            self.composer.began = None;
        }
        self.last_edit = Some(self.now);
        if !self.composer.insert(text, self.now) {
            self.flash = Some("That is over 1 MB. Save it as a file, and name its path.".to_owned());
        }
    }

    fn key(&mut self, event: KeyEvent) {
        let is_full_pane = matches!(self.overlay, Overlay::Review(_) | Overlay::Pager(_));
        let is_browsing =
            is_full_pane && self.composer.is_empty() && self.purpose == Purpose::Prompt && !self.is_typing;
        let Some(key) = self.keymap.find(event, is_browsing) else {
            if let (KeyCode::Char(c), false) =
                (event.code, event.modifiers.intersects(KeyModifiers::CONTROL | KeyModifiers::ALT))
            {
                self.type_text(c.encode_utf8(&mut [0; 4]));
            }
            return;
        };
        self.flash = None;
        let (focus, buttons) = (self.focus.take(), self.drawn_buttons.0.clone());
        let mut press =
            |action: Action| buttons.iter().any(|button| button.action == action).then(|| self.act(action));
        match key {
            Key::Keep => drop(press(Action::Keep)),
            Key::Revert => drop(press(Action::Revert)),
            Key::Comment => drop(press(Action::Comment)),
            Key::Send => {
                match focus.and_then(|focus| buttons.get(focus)).filter(|_| buttons == self.buttons()) {
                    Some(button) => self.press(button.action.clone()),
                    None if self.composer.word().ends_with('\\') && self.purpose == Purpose::Prompt => {
                        self.composer.edit(Key::Backspace);
                        self.type_text("\n");
                    }
                    None => self.submit(),
                }
            }
            Key::Newline => self.type_text("\n"),
            Key::Complete => match self.completions().into_iter().next() {
                Some((first, _)) => self.act(Action::Complete(first)),
                None => {
                    self.focus = Some(focus.map_or(0, |focus| focus + 1)).filter(|next| *next < buttons.len())
                }
            },
            Key::Back if focus.is_some() => {}
            Key::Back | Key::Interrupt
                if self.voice.listening.is_some() || (self.is_idle() && self.voice.is_speaking()) =>
            {
                self.fall_silent()
            }
            Key::Back if self.is_covered() => self.act(Action::Back),
            Key::Back if self.card.is_none() && !self.is_idle() => self.say("stop"),
            Key::Interrupt if !self.is_idle() && !self.is_stopping() => self.say("stop"),
            Key::Interrupt if !self.composer.is_empty() => self.composer.set("", self.now),
            Key::Interrupt => self.say("quit"),
            Key::Quit if self.composer.is_empty() => self.say("quit"),
            Key::Type => self.is_typing = true,
            Key::Next => self.act(Action::Step(1)),
            Key::Previous => self.act(Action::Step(-1)),
            Key::PageUp => self.scroller().page(-1),
            Key::PageDown => self.scroller().page(1),
            Key::Top => self.scroller().go_to(0),
            Key::Bottom => self.scroller().go_to_end(),
            _ if self.composer.edit(key) => self.last_edit = Some(self.now),
            Key::Up => self.arrow(-1),
            Key::Down => self.arrow(1),
            _ => {}
        }
    }

    fn is_covered(&self) -> bool {
        !matches!(self.overlay, Overlay::None)
            || self.purpose != Purpose::Prompt
            || self.card.as_ref().is_some_and(|card| card.explains_always)
    }

    fn arrow(&mut self, by: isize) {
        if let Overlay::Picker(picker) = &mut self.overlay {
            return picker.step(by);
        } else if !self.shows_transcript() || self.purpose != Purpose::Prompt || self.card.is_some() {
            return self.scroller().scroll(by);
        }
        let next = self.recalled.unwrap_or(self.history.len()).checked_add_signed(by);
        match next.map(|next| (next, self.history.get(next))) {
            Some((next, Some(prompt))) => {
                if self.recalled.replace(next).is_none() {
                    self.before_recall = Some(std::mem::take(&mut self.composer));
                }
                self.composer.set(prompt, self.now);
            }
            Some(_) => self.end_recall(),
            _ => {}
        }
    }

    fn mouse(&mut self, mouse: MouseEvent) {
        let at = Position::new(mouse.column, mouse.row);
        let rows = match mouse.kind {
            MouseEventKind::ScrollUp => -1,
            MouseEventKind::ScrollDown => 1,
            MouseEventKind::Down(MouseButton::Left) => {
                return self.tap(at);
            }
            _ => return,
        };
        if self.transcript_area.contains(at) { &mut self.transcript.scroller } else { self.scroller() }
            .scroll(rows);
    }

    fn tap(&mut self, at: Position) {
        (self.flash, self.focus) = (None, None);
        let Some((area, action)) = self.taps.iter().rfind(|(area, _)| area.contains(at)).cloned() else {
            return;
        };
        // A tap on the lead only asks for the keyboard, and a masked key has no place worth aiming at.
        if let Action::Compose(row) = action
            && let Some(column) = usize::from(at.x - area.x).checked_sub(LEAD_CELLS)
            && !matches!(self.purpose, Purpose::Key(_))
        {
            self.composer.move_to(usize::from(area.width) - LEAD_CELLS, (column, row));
        }
        self.press(action);
    }

    fn press(&mut self, action: Action) {
        let is_new = |since: Option<std::time::Instant>| {
            since.is_none_or(|since| self.now.saturating_duration_since(since) < LOOK)
        };
        let is_too_soon = match (&self.card, &action) {
            (Some(card), _) => is_new(card.shown) || is_new(Some(self.drawn_buttons.1)),
            (None, Action::Revert) => self.last_revert.is_some() && is_new(self.last_revert),
            (None, _) => is_new(Some(self.drawn_buttons.1)),
        };
        if !(action.needs_a_look() && is_too_soon) {
            self.act(action);
        }
    }
}
