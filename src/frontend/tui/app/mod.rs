//! The UI's state, and how input and the agent's updates change it. It does no I/O: see `Effect`.

mod actions;
mod blind;
pub(super) mod buttons;
mod choices;
mod commands;
mod commit_message;
mod completion;
mod keys;
mod memory;
mod skills;
mod submit;
mod updates;
mod voice;

use super::action::{Action, Effect};
use super::composer::Composer;
use super::keymap::Keymap;
use super::panes::card::CardPane;
use super::panes::memory::MemoryPane;
use super::panes::pager::Pager;
use super::panes::picker::Picker;
use super::panes::review::{Review, Verdicts};
use super::panes::transcript::Transcript;
use super::scroll::Scroller;
use super::theme::Theme;
use crate::app::protocol::{Op, Situation};
use crate::tools::git::github::LineComment;
use crate::tools::review::Selection;
use crate::tools::todo::TodoItem;
use crate::types::event::{Event, Status};
use crate::types::permission::Mode;
use ratatui::layout::Rect;
use std::time::Instant;

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Run {
    /// With how the last run ended.
    Idle(Option<Status>),
    /// With what it is doing, if that is not plain from the transcript.
    Working(String),
    Offline {
        until: Instant,
        reason: String,
    },
}

/// What lies over the transcript and the card.
pub(super) enum Overlay {
    None,
    /// The transcript, although a card waits.
    Peek,
    Review(Box<Review>),
    Picker(Picker),
    Pager(Pager),
    Memory(MemoryPane),
}

/// What the composer's text is for. Only a prompt is saved as the draft.
#[derive(Debug, Clone, PartialEq)]
pub(super) enum Purpose {
    Prompt,
    Filter,
    Key(String),
    Comment(LineComment),
    /// A message for the kept hunks, or for everything.
    Commit(Option<Selection>),
    /// How the user knows that this receipt's effect had this outcome.
    Note(String, crate::types::event::Outcome),
}

/// What the next diff that arrives was asked for.
#[derive(Debug, Clone, Copy, PartialEq)]
enum DiffUse {
    Open,
    Refresh,
    DraftCommit,
}

pub(super) struct App {
    pub(super) now: Instant,
    pub(super) theme: Theme,
    pub(super) keymap: Keymap,
    pub(super) repo: String,
    pub(super) model: String,
    pub(super) mode: Mode,
    pub(super) lacks_key: bool,
    /// The provider to use once its key is stored.
    pub(super) wants_provider: Option<String>,
    /// The names that the pickers offer.
    pub(super) providers: Vec<String>,
    pub(super) themes: Vec<String>,

    pub(super) run: Run,
    /// `None` until the repo has been looked at, which the first frame does not wait for.
    pub(super) situation: Option<Situation>,
    /// How many cards wait in other sessions.
    pub(super) inbox: usize,
    /// What needed attention when the session was opened.
    pub(super) brief: Vec<String>,
    pub(super) voice: voice::Voice,
    model_was_asked: bool,
    pub(super) is_planning: bool,
    pub(super) tokens: u64,
    pub(super) window: u64,
    pub(super) cost: Option<f64>,
    pub(super) todo: Vec<TodoItem>,
    last_answer: String,
    /// The last thing that was done on the remote, which decides the next step to offer.
    shipped: Option<buttons::Shipped>,
    open_calls: Vec<crate::types::message::Call>,

    pub(super) transcript: Transcript,
    pub(super) is_fresh: bool,
    pub(super) card: Option<CardPane>,
    pub(super) overlay: Overlay,
    pub(super) verdicts: Verdicts,
    diff_use: DiffUse,
    /// One line of feedback, until the next input.
    pub(super) flash: Option<String>,

    pub(super) composer: Composer,
    pub(super) purpose: Purpose,
    /// The prompt, while the composer serves another purpose.
    parked: Composer,
    blind: Option<blind::Blind>,
    pub(super) history: Vec<String>,
    recalled: Option<usize>,
    /// The draft, while the composer shows an earlier prompt.
    before_recall: Option<Composer>,
    last_edit: Option<Instant>,
    last_revert: Option<Instant>,
    pub(super) attachments: Vec<Event>,
    files: Option<Vec<String>>,
    /// Letters are text even in a pane whose keymap gives them a meaning.
    is_typing: bool,
    /// The button that Tab has reached.
    pub(super) focus: Option<usize>,
    /// Until then taps go to the terminal, which is the only way to raise Termux's keyboard.
    pub(super) keyboard_until: Option<Instant>,

    /// From the last frame: the tap targets, the buttons and since when they have been the same.
    pub(super) taps: Vec<(Rect, Action)>,
    pub(super) transcript_area: Rect,
    pub(super) drawn_buttons: (Vec<buttons::Button>, Instant),
    pub(super) effects: Vec<Effect>,
}

impl App {
    pub(super) fn new(theme: Theme, keymap: Keymap, repo: String, mode: Mode, now: Instant) -> Self {
        Self {
            now,
            theme,
            keymap,
            repo,
            mode,
            model: String::new(),
            lacks_key: false,
            providers: Vec::new(),
            themes: Vec::new(),
            run: Run::Idle(None),
            situation: None,
            inbox: 0,
            brief: Vec::new(),
            voice: voice::Voice::default(),
            model_was_asked: false,
            wants_provider: None,
            last_edit: None,
            last_revert: None,
            is_planning: false,
            tokens: 0,
            window: 0,
            cost: None,
            todo: Vec::new(),
            last_answer: String::new(),
            shipped: None,
            open_calls: Vec::new(),
            transcript: Transcript::new(),
            is_fresh: true,
            card: None,
            overlay: Overlay::None,
            verdicts: Verdicts::default(),
            diff_use: DiffUse::Open,
            flash: None,
            composer: Composer::default(),
            purpose: Purpose::Prompt,
            parked: Composer::default(),
            blind: None,
            history: Vec::new(),
            recalled: None,
            before_recall: None,
            attachments: Vec::new(),
            files: None,
            is_typing: false,
            focus: None,
            keyboard_until: None,
            taps: Vec::new(),
            transcript_area: Rect::default(),
            drawn_buttons: (Vec::new(), now),
            effects: Vec::new(),
        }
    }

    pub(super) fn send(&mut self, op: Op) {
        self.effects.push(Effect::Agent(op));
    }

    pub(super) fn is_idle(&self) -> bool {
        matches!(self.run, Run::Idle(_)) && self.card.is_none()
    }

    /// Whether the transcript is the pane that has the user's attention.
    pub(super) fn shows_transcript(&self) -> bool {
        matches!((&self.overlay, &self.card), (Overlay::Peek, _) | (Overlay::None, None))
    }

    /// The text to save, so that it survives a kill.
    pub(super) fn draft(&self) -> &str {
        let current = if self.purpose == Purpose::Prompt { &self.composer } else { &self.parked };
        self.before_recall.as_ref().filter(|draft| !draft.is_empty()).unwrap_or(current).text()
    }

    fn end_recall(&mut self) {
        self.recalled = None;
        if let Some(draft) = self.before_recall.take() {
            self.composer = draft;
        }
    }

    /// Lends the composer to `purpose`, or with `Prompt` gives the draft back.
    pub(super) fn compose_for(&mut self, purpose: Purpose) {
        let current = std::mem::take(&mut self.composer);
        match (&self.purpose, &purpose) {
            (Purpose::Prompt, Purpose::Prompt) => self.composer = current,
            (Purpose::Prompt, _) => self.parked = current,
            (_, Purpose::Prompt) => self.composer = std::mem::take(&mut self.parked),
            _ => {}
        }
        // A card that arrived during a comment has yet to be seen.
        if purpose == Purpose::Prompt && self.card.as_ref().is_some_and(|card| card.shown.is_none()) {
            self.overlay = Overlay::None;
        }
        (self.purpose, self.is_typing) = (purpose, false);
    }

    pub(super) fn show(&mut self, overlay: Overlay) {
        self.compose_for(if matches!(overlay, Overlay::Picker(_)) {
            Purpose::Filter
        } else {
            Purpose::Prompt
        });
        (self.overlay, self.focus) = (overlay, None);
        self.card.iter_mut().filter(|card| card.explains_always).for_each(|card| card.explain_always(false));
    }

    /// In the transcript if that is on screen, else in a line above the buttons.
    pub(super) fn complain(&mut self, problem: &str) {
        if self.shows_transcript() {
            self.transcript.problem(problem);
            self.transcript.scroller.go_to_end();
        } else {
            self.flash = Some(problem.to_owned());
        }
    }

    fn scroller(&mut self) -> &mut Scroller {
        match (&mut self.overlay, &mut self.card) {
            (Overlay::Review(review), _) => &mut review.scroller,
            (Overlay::Picker(picker), _) => &mut picker.scroller,
            (Overlay::Memory(pane), _) => &mut pane.scroller,
            (Overlay::Pager(pager), _) => &mut pager.scroller,
            (Overlay::None, Some(card)) => &mut card.scroller,
            (Overlay::None | Overlay::Peek, _) => &mut self.transcript.scroller,
        }
    }

    /// Has every pane laid out afresh, as after a change of theme.
    pub(super) fn restyle(&mut self) {
        self.transcript.scroller.forget(0);
        self.scroller().forget(0);
    }
}
