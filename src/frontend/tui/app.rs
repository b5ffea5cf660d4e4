//! The UI's state. It does no I/O: what it wants done goes into its `Outbox`.

use super::action::{Button, UiAction, button};
use super::composer::{Composer, ComposerMode};
use super::controls::Controls;
use super::keymap::Keymap;
use super::outbox::Outbox;
use super::panes::Pane;
use super::panes::review::ReviewMarks;
use super::session::SessionView;
use super::theme::Theme;
use super::type_ahead::TypeAhead;
use super::voice::Voice;
use crate::app::protocol::{Op, RepoStatus};
use crate::state::memory::skills::Skill;
use crate::types::command::Intent;
use crate::types::effort::Effort;
use crate::types::permission::Mode;
use std::any::Any;
use std::time::{Duration, Instant};

/// A finger that was already coming down lands within this.
pub(super) const REACTION_TIME: Duration = Duration::from_millis(400);

pub(super) struct App {
    /// When the input or update that is being handled arrived.
    pub(super) now: Instant,
    pub(super) theme: Theme,
    pub(super) keymap: Keymap,
    pub(super) setup: Setup,
    pub(super) repo: RepoView,
    pub(super) session: SessionView,
    pub(super) overlay: Overlay,
    /// One line of feedback, until the next input.
    pub(super) flash: Option<String>,
    pub(super) composer: Composer,
    pub(super) controls: Controls,
    pub(super) voice: Voice,
    pub(super) type_ahead: Option<TypeAhead>,
    pub(super) outbox: Outbox,
}

/// What runs are started with, and what else could be picked.
#[derive(Default)]
pub(super) struct Setup {
    pub(super) model: String,
    /// As the model gets it.
    pub(super) effort: Option<Effort>,
    pub(super) mode: Mode,
    pub(super) lacks_key: bool,
    /// The provider to use once its key is stored.
    pub(super) wanted_provider: Option<String>,
    pub(super) has_browser: bool,
    pub(super) providers: Vec<String>,
    pub(super) themes: Vec<String>,
}

impl Setup {
    pub(super) fn effort_name(&self) -> &'static str {
        self.effort.map_or("the model's own", Effort::name)
    }
}

/// What stays the same from one session of the repo to the next.
#[derive(Default)]
pub(super) struct RepoView {
    pub(super) name: String,
    /// `None` until the repo has been looked at, which the first frame does not wait for.
    pub(super) status: Option<RepoStatus>,
    /// How many cards wait in other sessions.
    pub(super) inbox: usize,
    /// What needed attention when the session was opened.
    pub(super) brief: Vec<String>,
    pub(super) marks: ReviewMarks,
    /// Listed only once the user reaches for one with `@`.
    pub(super) files: Option<Vec<String>>,
}

impl RepoView {
    pub(super) fn skills(&self) -> &[Skill] {
        self.status.as_ref().map_or(&[], |status| &status.skills)
    }
}

/// What lies over the transcript and the card.
pub(super) enum Overlay {
    None,
    /// The transcript, although a card waits.
    Transcript,
    Pane(Box<dyn Pane>),
}

impl Overlay {
    /// The open pane, if it is a `P`.
    pub(super) fn pane<P: Pane>(&mut self) -> Option<&mut P> {
        let Self::Pane(pane) = self else { return None };
        (&mut **pane as &mut dyn Any).downcast_mut()
    }
}

impl App {
    pub(super) fn new(theme: Theme, keymap: Keymap, repo: String, mode: Mode, now: Instant) -> Self {
        Self {
            now,
            theme,
            keymap,
            setup: Setup { mode, ..Setup::default() },
            repo: RepoView { name: repo, ..RepoView::default() },
            session: SessionView::open(&[]),
            overlay: Overlay::None,
            flash: None,
            composer: Composer::default(),
            controls: Controls::default(),
            voice: Voice::default(),
            type_ahead: None,
            outbox: Outbox::default(),
        }
    }

    /// The pane that has the user's attention.
    pub(super) fn front(&self) -> &dyn Pane {
        match (&self.overlay, &self.session.card) {
            (Overlay::Pane(pane), _) => &**pane,
            (Overlay::None, Some(card)) => card,
            _ => &self.session.transcript,
        }
    }

    pub(super) fn front_mut(&mut self) -> &mut dyn Pane {
        match (&mut self.overlay, &mut self.session.card) {
            (Overlay::Pane(pane), _) => &mut **pane,
            (Overlay::None, Some(card)) => card,
            _ => &mut self.session.transcript,
        }
    }

    pub(super) fn shows_transcript(&self) -> bool {
        matches!((&self.overlay, &self.session.card), (Overlay::Transcript, _) | (Overlay::None, None))
    }

    pub(super) fn show(&mut self, pane: impl Pane) {
        let mode = pane.composer_mode();
        self.cover(Overlay::Pane(Box::new(pane)));
        self.composer.set_mode(mode);
    }

    pub(super) fn close(&mut self) {
        self.cover(Overlay::None);
    }

    pub(super) fn cover(&mut self, overlay: Overlay) {
        self.overlay = overlay;
        self.controls.focus = None;
        self.composer.set_mode(ComposerMode::Prompt);
        if let Some(card) = self.session.card.as_mut().filter(|card| card.explains_always) {
            card.explain_always(false);
        }
    }

    pub(super) fn close_field(&mut self) {
        self.composer.set_mode(ComposerMode::Prompt);
        // A card that arrived meanwhile has yet to be seen.
        if self.session.card.as_ref().is_some_and(|card| card.shown_at.is_none()) {
            self.overlay = Overlay::None;
        }
    }

    /// Sends an op that starts a run, and shows the place where it will appear.
    pub(super) fn start(&mut self, op: Op) {
        self.close();
        self.session.transcript.scroller().go_to_end();
        self.outbox.send(op);
    }

    pub(super) fn flash(&mut self, line: &str) {
        self.flash = Some(line.to_owned());
    }

    /// In the transcript if that is on screen, else in a line above the buttons.
    pub(super) fn complain(&mut self, problem: &str) {
        if self.shows_transcript() {
            self.session.transcript.problem(problem);
            self.session.transcript.scroller().go_to_end();
        } else {
            self.flash(problem);
        }
    }

    pub(super) fn buttons(&self) -> Vec<Button> {
        match (&self.composer.mode, &self.session.card) {
            (ComposerMode::Field(_), _) => {
                let mut buttons = vec![button("OK", UiAction::Submit), button("Cancel", UiAction::Back)];
                buttons.extend(self.voice.mic_button());
                buttons
            }
            (ComposerMode::Prompt, Some(card)) => card.buttons(self),
            _ => self.front().buttons(self),
        }
    }

    /// `buttons`, and Stop during a run.
    pub(super) fn with_stop(&self, mut buttons: Vec<Button>) -> Vec<Button> {
        if !self.session.is_idle() {
            buttons.push(button("Stop", Intent::Stop));
        }
        buttons
    }

    pub(super) fn is_recent(&self, time: Instant) -> bool {
        self.now.saturating_duration_since(time) < REACTION_TIME
    }

    /// Whether the buttons or the card are too new for a tap to have been aimed at them.
    pub(super) fn has_just_changed(&self) -> bool {
        let is_new = |since: Option<Instant>| since.is_none_or(|since| self.is_recent(since));
        is_new(self.controls.changed_at)
            || self.session.card.as_ref().is_some_and(|card| is_new(card.shown_at))
    }
}
