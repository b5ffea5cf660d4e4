//! The memory pane's buttons and words.

use super::buttons::{Button, button};
use super::{App, Overlay};
use crate::app::protocol::Op;
use crate::frontend::tui::action::Action;
use crate::frontend::tui::panes::memory::MemoryPane;
use crate::state::memory::{Entry, Kind, Verdict};
use crate::types::command;
use std::time::Instant;

/// Each verdict names its entry, so a tap that was meant for the one before does nothing.
pub(super) fn buttons(pane: &MemoryPane) -> Vec<Button> {
    let mut buttons = Vec::new();
    if let Some(entry) = pane.current() {
        let verdict = |label, verdict| button(label, Action::Memory(entry.id.clone(), verdict));
        buttons.extend(match entry.kind {
            Kind::Decided(_) => vec![verdict("Roll back", Verdict::RollBack)],
            Kind::Lesson => vec![verdict("Promote", Verdict::Accept), verdict("Reject", Verdict::Reject)],
            Kind::Agent | Kind::Branch => {
                vec![verdict("Accept", Verdict::Accept), verdict("Reject", Verdict::Reject)]
            }
        });
    }
    if pane.count(pane.shows_log) > 1 {
        buttons.extend([button("‹", Action::Step(-1)), button("›", Action::Step(1))]);
    }
    if pane.count(!pane.shows_log) > 0 {
        buttons.push(button(if pane.shows_log { "Waiting" } else { "Past" }, Action::NextScope));
    }
    buttons.push(button("×", Action::Back));
    buttons
}

impl App {
    /// With `done`, these are the entries after a decision.
    pub(super) fn show_memory(&mut self, entries: Vec<Entry>, done: Option<String>) {
        if let Overlay::Memory(pane) = &mut self.overlay {
            pane.load(entries);
        } else if done.is_none() && self.card.is_none() {
            let mut pane = MemoryPane::default();
            pane.load(entries);
            self.show(Overlay::Memory(pane));
        }
        self.flash = done;
    }

    pub(super) fn act_in_memory(&mut self, action: Action) {
        let Overlay::Memory(pane) = &mut self.overlay else { return };
        match action {
            Action::Step(by) => pane.step(by),
            Action::NextScope => pane.switch(),
            Action::Memory(_, Verdict::Accept) if !pane.was_read => {
                pane.scroller.page(1);
                self.flash = Some("Read to the end first.".to_owned());
            }
            Action::Memory(id, verdict) => self.send(Op::Memory { id, verdict }),
            _ => {}
        }
    }

    /// In the pane, each button can be said.
    pub(super) fn memory_word(&mut self, said: &str, began: Option<Instant>) -> bool {
        let Overlay::Memory(pane) = &self.overlay else { return false };
        let word = command::bare(said);
        let labels: &[&str] = match word.as_str() {
            "accept" | "accept it" | "promote" | "promote it" => &["Accept", "Promote"],
            "reject" | "reject it" => &["Reject"],
            "roll back" | "rollback" | "roll it back" => &["Roll back"],
            "next" => &["›"],
            "previous" => &["‹"],
            "past" | "waiting" => &["Past", "Waiting"],
            "back" | "close" => &["×"],
            _ if command::is_yes(said) => &[],
            _ => return false,
        };
        let (drawn, since) = &self.drawn_buttons;
        let was_on_screen =
            |button: &Button| drawn.contains(button) && began.is_some_and(|began| began > *since);
        match buttons(pane).into_iter().find(|button| labels.contains(&button.label.as_str())) {
            Some(button) if button.action.needs_a_look() && !was_on_screen(&button) => {
                self.flash = Some("That was begun before this was shown. Say it again.".to_owned())
            }
            Some(button) => self.act(button.action),
            None => self.flash = Some("Say the word on one of the buttons.".to_owned()),
        }
        true
    }
}
