//! The memory pane: one candidate, lesson or past decision at a time, with all of its text.

use super::{Pane, heading};
use crate::app::protocol::{Answer, Op, Query};
use crate::frontend::tui::action::{Button, PaneAction, UiAction, back, button};
use crate::frontend::tui::app::App;
use crate::frontend::tui::keymap::KeyBinding;
use crate::frontend::tui::links;
use crate::frontend::tui::scroll::{self, Scroller, Window};
use crate::frontend::tui::wrap;
use crate::state::memory::{EntryKind, MemoryChoice, MemoryEntry};
use crate::types::command;
use ratatui::style::Style;
use ratatui::text::Span;
use std::time::Instant;

#[derive(Default)]
struct MemoryPane {
    /// Those that wait, then those that were decided.
    entries: Vec<MemoryEntry>,
    shows_log: bool,
    position: usize,
    /// The last line of this entry has been on screen.
    was_read: bool,
    /// Its item 0 is the heading; the entry's lines follow.
    scroller: Scroller,
}

#[derive(Debug, Clone, PartialEq)]
enum MemoryAction {
    /// It names its entry, so that a tap that was meant for the one before does nothing.
    Decide(String, MemoryChoice),
    Step(isize),
    SwitchList,
}

pub(crate) fn open(app: &mut App) {
    app.outbox.ask(Op::Query(Query::Memory), show);
}

fn show(app: &mut App, answer: Answer) {
    let Answer::Memory { entries, done } = answer else { return };
    if done.is_none() && app.session.card.is_none() && app.overlay.pane::<MemoryPane>().is_none() {
        app.show(MemoryPane::default());
    }
    if let Some(pane) = app.overlay.pane::<MemoryPane>() {
        pane.load(entries);
    }
    app.flash = done;
}

impl MemoryPane {
    /// Keeps the place, so that the next entry takes that of one that was decided. But one that a
    /// roll back has made wait again is shown, since the message is about it.
    fn load(&mut self, entries: Vec<MemoryEntry>) {
        let is_back =
            |entry: &MemoryEntry| self.shows_log && !self.entries.iter().any(|old| old.id == entry.id);
        let back = entries.iter().filter(|entry| entry.is_waiting()).position(is_back);
        self.entries = entries;
        self.shows_log &= back.is_none();
        self.go_to(back.unwrap_or(self.position).min(self.count(self.shows_log).saturating_sub(1)));
    }

    fn go_to(&mut self, position: usize) {
        self.position = position;
        self.was_read = false;
        self.scroller = Scroller::default();
    }

    fn count(&self, in_log: bool) -> usize {
        self.entries.iter().filter(|entry| entry.is_waiting() != in_log).count()
    }

    fn current(&self) -> Option<&MemoryEntry> {
        self.entries.iter().filter(|entry| entry.is_waiting() != self.shows_log).nth(self.position)
    }
}

impl Pane for MemoryPane {
    fn draw(&self, app: &App, columns: usize, height: usize) -> Window {
        let theme = &app.theme;
        let prose = |text: &str, style| wrap::prose(text, style, columns);
        let mut top = Vec::new();
        let mut body: Vec<(&str, &str, Style)> = Vec::new();
        if let Some(entry) = self.current() {
            top.extend(
                heading(
                    &format!("{}  {}/{}", entry.file, self.position + 1, self.count(self.shows_log)),
                    columns,
                    theme,
                )
                .into_iter()
                .chain(prose(&entry.about, theme.dim)),
            );
            top.extend(entry.comparison.iter().flat_map(|last| prose(&last.summary, Style::new())));
            top.extend(entry.problem.iter().flat_map(|problem| {
                wrap::paragraph(problem, theme.warning, Span::styled("! ", theme.warning), columns)
            }));
            body.extend(entry.section.iter().map(|section| ("  ", section.as_str(), theme.dim)));
            body.extend(entry.removed.lines().map(|line| ("− ", line, theme.removed)));
            body.extend(entry.text.lines().map(|line| ("+ ", line, theme.added)));
        } else {
            top.extend(heading("Memory", columns, theme));
            top.extend(prose(
                if self.shows_log { "Nothing has been decided yet." } else { "Nothing is waiting." },
                Style::new(),
            ));
            top.extend(prose("What the agent writes to memory.md, AGENTS.md or a skill steers later runs once you accept it here.", theme.dim));
        }
        let count = self.count(self.shows_log);
        let footer = (count > 1).then(|| {
            let steps = vec![button("‹", MemoryAction::Step(-1)), button("›", MemoryAction::Step(1))];
            links::bar(Vec::new(), steps, theme.accent, columns)
        });
        let height = height.saturating_sub(usize::from(footer.is_some()));
        let mut window = self.scroller.window(body.len() + 1, columns, height, |position| {
            let Some((sign, text, style)) = position.checked_sub(1).map(|index| body[index]) else {
                return scroll::rows(top.clone(), None);
            };
            let lead = [Span::styled(sign, style)];
            let lines = wrap::wrap(
                &[wrap::span(text, style)],
                columns,
                &lead,
                &[Span::raw("  ")],
                wrap::Break::Words,
            );
            scroll::rows(lines, None)
        });
        window.footer = footer;
        window
    }

    fn scroller(&mut self) -> &mut Scroller {
        &mut self.scroller
    }

    fn buttons(&self, app: &App) -> Vec<Button> {
        let mut buttons = Vec::new();
        if let Some(entry) = self.current() {
            let decide = |label, choice| button(label, MemoryAction::Decide(entry.id.clone(), choice));
            buttons = match entry.kind {
                EntryKind::Decided(_) => vec![decide("Roll back", MemoryChoice::RollBack)],
                EntryKind::Lesson => {
                    vec![decide("Promote", MemoryChoice::Accept), decide("Reject", MemoryChoice::Reject)]
                }
                EntryKind::Agent | EntryKind::Branch => {
                    vec![decide("Accept", MemoryChoice::Accept), decide("Reject", MemoryChoice::Reject)]
                }
            };
        }
        let mut buttons: Vec<Button> =
            buttons.into_iter().zip(0..).map(|(button, slot)| button.at(slot)).collect();
        if self.count(!self.shows_log) > 0 {
            buttons.push(
                button(if self.shows_log { "Waiting" } else { "Past" }, MemoryAction::SwitchList).at(2),
            );
        }
        buttons.push(back());
        app.with_stop(buttons)
    }

    fn submit(&self, text: &str, app: &App) -> Option<UiAction> {
        let id = self.current().map(|entry| entry.id.clone()).unwrap_or_default();
        let no_such_button = UiAction::Flash("Say the word on one of the buttons.".to_owned());
        let wanted = match command::bare(text).as_str() {
            "accept" | "accept it" | "promote" | "promote it" => {
                MemoryAction::Decide(id, MemoryChoice::Accept)
            }
            "reject" | "reject it" => MemoryAction::Decide(id, MemoryChoice::Reject),
            "roll back" | "rollback" | "roll it back" => MemoryAction::Decide(id, MemoryChoice::RollBack),
            "next" => return Some(MemoryAction::Step(1).into()),
            "previous" => return Some(MemoryAction::Step(-1).into()),
            "past" | "waiting" => MemoryAction::SwitchList,
            _ => return command::is_any_yes(text).then_some(no_such_button),
        };
        let decides = matches!(wanted, MemoryAction::Decide(..));
        let wanted = wanted.into();
        let was_seen =
            app.composer.buffer.began.is_some_and(|began| app.controls.offered_before(&wanted, began));
        Some(if self.buttons(app).iter().all(|button| button.action != wanted) {
            no_such_button
        } else if decides && !was_seen {
            UiAction::Flash("That was begun before this was shown. Say it again.".to_owned())
        } else {
            wanted
        })
    }

    fn key(&self, key: KeyBinding, _app: &App) -> Option<UiAction> {
        match key {
            KeyBinding::Next => Some(MemoryAction::Step(1).into()),
            KeyBinding::Previous => Some(MemoryAction::Step(-1).into()),
            _ => None,
        }
    }

    fn shown(&mut self, window: &Window, _at: Instant) {
        self.was_read |= !window.has_more;
    }
}

impl PaneAction for MemoryAction {
    fn run(&self, app: &mut App) {
        let Some(pane) = app.overlay.pane::<MemoryPane>() else { return };
        match self.clone() {
            Self::Step(by) => {
                let count = pane.count(pane.shows_log).max(1).cast_signed();
                pane.go_to((pane.position.cast_signed() + by).rem_euclid(count).cast_unsigned());
            }
            Self::SwitchList => {
                pane.shows_log = !pane.shows_log;
                pane.go_to(0);
            }
            Self::Decide(_, MemoryChoice::Accept) if !pane.was_read => {
                pane.scroller.page(1);
                app.flash("Read to the end first.");
            }
            Self::Decide(id, choice) => app.outbox.ask(Op::Memory { id, choice }, show),
        }
    }

    fn is_too_soon(&self, app: &App) -> bool {
        matches!(self, Self::Decide(..)) && app.has_just_changed()
    }
}
