//! The UI's state. It does no I/O: what it wants done goes into its `Outbox`.

use super::action::{Button, UiAction, button};
use super::background::Background;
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
use crate::agent::task::Task;
use crate::app::protocol::{Answer, Op, Query, RepoStatus};
use crate::state::memory::skills::Skill;
use crate::tools::jobs::JobInfo;
use crate::types::command::Intent;
use crate::types::effort::Effort;
use crate::types::permission::Mode;
use crate::types::settings::ModelChoice;
use std::any::Any;
use std::path::PathBuf;
use std::time::{Duration, Instant};

/// A finger that was already coming down lands within this.
pub(super) const REACTION_TIME: Duration = Duration::from_millis(400);
/// Back leads through this many panes.
const MAX_BENEATH: usize = 20;

pub(super) struct App {
    /// When the input or update that is being handled arrived.
    pub(super) now: Instant,
    pub(super) theme: Theme,
    pub(super) keymap: Keymap,
    pub(super) setup: Setup,
    pub(super) repo: RepoView,
    pub(super) session: SessionView,
    pub(super) background: Background,
    pub(super) overlay: Overlay,
    /// The panes that Back returns to, each with what was typed to filter it.
    beneath: Vec<(Box<dyn Pane>, String)>,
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
    pub(super) flags: ModelChoice,
    pub(super) model: String,
    /// As the model gets it.
    pub(super) effort: Option<Effort>,
    pub(super) mode: Mode,
    pub(super) lacks_key: bool,
    /// The provider to use once its key is stored.
    pub(super) wanted_provider: Option<String>,
    pub(super) is_provider_unsaved: bool,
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
    pub(super) root: PathBuf,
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
    /// The programs that Ctrl-Z has paused.
    pub(super) paused: Vec<String>,
    pub(super) jobs: Vec<JobInfo>,
}

impl RepoView {
    pub(super) fn running_jobs(&self) -> impl Iterator<Item = &JobInfo> {
        self.jobs.iter().filter(|job| job.is_running)
    }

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
            background: Background::default(),
            overlay: Overlay::None,
            beneath: Vec::new(),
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

    /// In place of whatever is open.
    pub(super) fn show(&mut self, pane: impl Pane) {
        self.close();
        self.bring_up(Box::new(pane));
    }

    /// Over whatever is open, to which Back then returns.
    pub(super) fn push(&mut self, pane: impl Pane) {
        self.set_aside();
        self.bring_up(Box::new(pane));
    }

    fn bring_up(&mut self, pane: Box<dyn Pane>) {
        let mode = pane.composer_mode();
        self.cover(Overlay::Pane(pane));
        self.composer.set_mode(mode);
    }

    fn set_aside(&mut self) {
        let is_filtered = matches!(self.composer.mode, ComposerMode::Filter);
        let filter = if is_filtered { self.composer.buffer.text().to_owned() } else { String::new() };
        if let Overlay::Pane(pane) = std::mem::replace(&mut self.overlay, Overlay::None) {
            self.beneath.push((pane, filter));
            self.beneath.drain(..self.beneath.len().saturating_sub(MAX_BENEATH));
        }
    }

    pub(super) fn back(&mut self) {
        self.controls.went_back = Some(self.now);
        self.uncover();
    }

    /// Returns to the pane beneath, or else to the card or the transcript.
    pub(super) fn uncover(&mut self) {
        let Some((pane, filter)) = self.beneath.pop() else { return self.close() };
        let refresh = pane.files_changed();
        self.bring_up(pane);
        if !filter.is_empty() {
            self.composer.buffer.set(&filter, self.now);
            // So that `back`, or another name, is not added to it.
            self.composer.buffer.is_suggestion = true;
        }
        if let Some(refresh) = refresh {
            refresh.run(self);
        }
    }

    /// For a card. A file that is being read comes back once that is answered.
    pub(super) fn make_way(&mut self) {
        match &self.overlay {
            Overlay::Pane(pane) if pane.outlasts_cards() => self.set_aside(),
            Overlay::Pane(_) => self.beneath.clear(),
            Overlay::None | Overlay::Transcript => {}
        }
        self.cover(Overlay::None);
    }

    pub(super) fn close(&mut self) {
        self.beneath.clear();
        self.cover(Overlay::None);
    }

    /// Asks for what a pane will show. If a card or a question has come up meanwhile, the answer is dropped.
    pub(super) fn look_up(&mut self, query: Query, show: impl FnOnce(&mut Self, Answer) + 'static) {
        let card = self.session.card.as_ref().map(|card| card.ask.clone());
        self.flash("Looking…");
        self.outbox.ask(Op::Query(query), move |app, answer| {
            app.flash = None;
            let has_new_card = app.session.card.as_ref().is_some_and(|now| Some(&now.ask) != card.as_ref());
            if !has_new_card && !matches!(app.composer.mode, ComposerMode::Field(_) | ComposerMode::Secret(_))
            {
                show(app, answer);
            }
        });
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
            self.make_way();
        }
    }

    /// Sends an op that starts a run, and shows the place where it will appear.
    pub(super) fn start(&mut self, op: Op) {
        self.close();
        self.controls.is_quit_warned = false;
        self.session.transcript.scroller().go_to_end();
        match op {
            Op::Start(task) if self.session.wants_worktree => {
                if let Task::Prompt { text, .. } = &task {
                    self.session.title.clone_from(text);
                }
                self.outbox.send(Op::StartApart(task));
            }
            op => self.outbox.send(op),
        }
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
            (ComposerMode::Field(field), _) => {
                let mut buttons = vec![button("OK", UiAction::Submit).next()];
                buttons.extend(field.has_lines.then(|| button("↵ Line", UiAction::NewLine).at(1)));
                buttons.extend(self.voice.mic_button().map(|mic| mic.at(2)));
                buttons.push(button("Cancel", UiAction::Back));
                buttons
            }
            (ComposerMode::Prompt, Some(card)) if !self.front().outlasts_cards() => card.buttons(self),
            _ => self.front().buttons(self),
        }
    }

    /// `buttons`, which have slots, and during a run Stop in one that is free.
    pub(super) fn with_stop(&self, mut buttons: Vec<Button>) -> Vec<Button> {
        let free = [2, 1, 0].into_iter().find(|slot| buttons.iter().all(|button| button.slot != Some(*slot)));
        if let Some(slot) = free.filter(|_| !self.session.is_idle()) {
            buttons.push(button("Stop", Intent::Stop).at(slot));
        }
        buttons.sort_by_key(|button| button.slot);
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
