//! The sessions that go on out of sight, and changing which one is on screen.

use super::app::{App, RepoView};
use super::composer::TextBuffer;
use super::outbox::{OnAnswer, UiEffect};
use super::panes::card::CardPane;
use super::panes::review;
use super::session::SessionView;
use super::{keys, tasks, updates, voice};
use crate::agent::task::Task;
use crate::app::protocol::{Envelope, Op, Opening, SessionState, Update};
use crate::types::event::{Event, Status};
use crate::types::log::Log;
use crate::types::settings::ModelChoice;
use crossterm::event::Event as TerminalEvent;
use std::sync::Arc;
use std::time::Instant;

const MOST_HELD_KEYS: usize = 1 << 16;

type Then = Box<dyn FnOnce(&mut App)>;

/// A session that was left at work, with all that is its own.
pub(super) struct Parked {
    pub(super) id: Arc<str>,
    pub(super) view: SessionView,
    flags: ModelChoice,
    draft: TextBuffer,
    attachments: Vec<Event>,
}

#[derive(Default)]
pub(super) struct Background {
    /// One stays here after its run has ended, until the user has looked at it.
    pub(super) parked: Vec<Parked>,
    /// While another session is being opened, what is typed waits for that one.
    held_keys: Option<Vec<(TerminalEvent, Instant)>>,
    /// What to do in that session.
    then: Option<Then>,
    is_front_closed: bool,
}

impl Background {
    pub(super) fn waiting(&self) -> impl Iterator<Item = &Parked> {
        self.parked.iter().filter(|parked| parked.view.card.is_some())
    }

    pub(super) fn working(&self) -> impl Iterator<Item = &Parked> {
        self.parked.iter().filter(|parked| parked.view.card.is_none() && !parked.view.is_idle())
    }

    /// The session that has this id, or a card with it.
    pub(super) fn find(&self, id: &str) -> Option<&Parked> {
        let has_card = |parked: &Parked| parked.view.card.as_ref().is_some_and(|card| card.ask == id);
        self.parked.iter().find(|parked| *parked.id == *id || has_card(parked))
    }

    /// Returns the event, unless it has to wait. A tap was aimed at a screen that is going, and is dropped.
    pub(super) fn hold(&mut self, event: TerminalEvent, at: Instant) -> Option<TerminalEvent> {
        let Some(held) = &mut self.held_keys else { return Some(event) };
        if !matches!(event, TerminalEvent::Mouse(_)) && held.len() < MOST_HELD_KEYS {
            held.push((event, at));
        }
        None
    }
}

/// The session on screen goes on if it is at work.
pub(super) fn open(app: &mut App, opening: Opening) {
    app.close();
    app.background.held_keys = Some(Vec::new());
    app.outbox.send(Op::Open(opening));
}

pub(super) fn open_then(app: &mut App, opening: Opening, then: impl FnOnce(&mut App) + 'static) {
    open(app, opening);
    app.background.then = Some(Box::new(then));
}

/// Once the opening has been answered, either way.
pub(super) fn release_keys(app: &mut App) {
    app.background.then = None;
    for (event, at) in app.background.held_keys.take().unwrap_or_default() {
        app.now = at;
        keys::handle(app, event);
    }
}

/// `front` is the session that was on screen when the update came.
pub(super) fn route(app: &mut App, front: &Arc<str>, update: Envelope<Update>, on_answer: Option<OnAnswer>) {
    let Envelope { session, body, .. } = update;
    let position = app.background.parked.iter().position(|parked| parked.id == session);
    match (body, position) {
        (Update::Switched { state, mode, draft }, _) => {
            if session != *front {
                switch(app, front, position, &state.events, &draft);
            }
            app.setup.mode = mode;
            enter_folder(app, *state);
            if let Some(then) = app.background.then.take() {
                then(app);
            }
        }
        (Update::Moved(state), None) if session == *front => {
            app.session.reopen(&state.events);
            // It could not move, and the reason must not be pushed off the screen by a greeting.
            app.session.is_fresh &= state.root != app.repo.root;
            enter_folder(app, *state);
        }
        (Update::Closed, None) => app.background.is_front_closed = session == *front,
        (Update::Closed, Some(position)) => drop(app.background.parked.remove(position)),
        // These are about no one session.
        (body @ (Update::Opened(_) | Update::Account(_) | Update::QueuedTaskEnded(_)), _) => {
            updates::handle(app, body, None)
        }
        (body, _) if session == *front => updates::handle(app, body, on_answer),
        (body, Some(position)) => update_parked(app, position, body),
        (Update::Problem(error), None) => app.complain(&error.to_string()),
        (_, None) => {}
    }
}

fn switch(app: &mut App, left: &Arc<str>, returning: Option<usize>, events: &[Arc<Event>], draft: &str) {
    app.close();
    app.flash = None;
    app.composer.end_recall();
    let returning = returning.map(|position| app.background.parked.remove(position));
    let is_new = returning.is_none();
    let view = std::mem::replace(&mut app.session, SessionView::open(if is_new { events } else { &[] }));
    app.session.meter.window = view.meter.window;
    let left_draft = std::mem::take(&mut app.composer.buffer);
    // The draft of one that was closed is in the database. Its attachments are not, and so come along.
    if !std::mem::take(&mut app.background.is_front_closed) {
        app.background.parked.push(Parked {
            id: left.clone(),
            view,
            flags: app.setup.flags.clone(),
            draft: left_draft,
            attachments: std::mem::take(&mut app.composer.attachments),
        });
    }
    match returning {
        Some(parked) => {
            app.session = parked.view;
            // A card of its own, which has yet to be seen: nothing that was begun before can answer it.
            app.session.card = Log(events).waiting().map(CardPane::new);
            app.composer.buffer = parked.draft;
            app.composer.attachments.extend(parked.attachments);
            app.setup.flags = parked.flags;
            app.outbox.push(UiEffect::DescribeModel);
        }
        None => app.composer.buffer.set(draft, app.now),
    }
    app.controls.forget_screen();
    voice::turn_to_session(app);
}

fn enter_folder(app: &mut App, state: SessionState) {
    app.repo.brief.clear();
    if app.repo.root != state.root {
        app.close();
        let RepoView { inbox, paused, jobs, .. } = std::mem::take(&mut app.repo);
        let marks = state.review.and_then(|json| serde_json::from_value(json).ok()).unwrap_or_default();
        let (root, name) = (state.root, state.repo_name);
        app.repo = RepoView { root, name, marks, inbox, paused, jobs, ..RepoView::default() };
        app.composer.history = state.prompts;
    }
    review::show_findings(app);
}

fn update_parked(app: &mut App, position: usize, update: Update) {
    let parked = &mut app.background.parked[position];
    let was = (parked.view.is_idle(), parked.view.card.is_some());
    match parked.view.take_in(update, app.now) {
        Some(Update::Logged(event)) => drop(parked.view.follow(&event, app.now)),
        Some(Update::Moved(state)) => parked.view.reopen(&state.events),
        Some(Update::Problem(error)) => {
            parked.view.transcript.problem(&error.to_string());
            app.flash = Some(format!("Needs a look: {}", parked.view.name()));
        }
        Some(Update::Refused(task, error)) => {
            parked.view.transcript.problem(&error.to_string());
            if let Task::Prompt { text, attachments } = task {
                add_line(&mut parked.draft, &text, app.now);
                parked.attachments.extend(attachments);
            }
            app.flash = Some(format!("Did not start: {}", parked.view.name()));
        }
        Some(Update::Ended(ending)) => {
            parked.view.finish(&ending);
            let how = if ending.status == Status::Done { "Done" } else { "Not finished" };
            app.flash = Some(format!("{how}: {}", parked.view.name()));
        }
        _ => {}
    }
    if was != (parked.view.is_idle(), parked.view.card.is_some()) {
        tasks::refresh_list(app);
    }
}

/// After all that `buffer` holds.
pub(super) fn add_line(buffer: &mut TextBuffer, line: &str, now: Instant) {
    let joined = if buffer.is_empty() { line.to_owned() } else { format!("{}\n{line}", buffer.text()) };
    buffer.set(&joined, now);
}
