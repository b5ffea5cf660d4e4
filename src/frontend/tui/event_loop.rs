//! The UI's loop: run its effects, draw a frame if one is due, and wait for what comes next.

use super::app::App;
use super::display::Display;
use super::effects::EffectRunner;
use super::input::{self, EventQueue, UiEvent};
use super::outbox::UiEffect;
use super::session::RunState;
use super::{background, keys, shell, terminal, view, voice, watch};
use crate::app::pocket::Report;
use crate::app::protocol::{Op, Update};
use crate::types::event::Event as Logged;
use crossterm::event::Event;
use signal_hook::consts::SIGHUP;
use std::time::{Duration, Instant};

/// A stream, or a row of results, is drawn at most this often; a key or a tap at once.
const STREAM_FRAME: Duration = Duration::from_millis(50);
const OUTPUT_FRAME: Duration = Duration::from_millis(200);
const COUNTDOWN_FRAME: Duration = Duration::from_millis(500);

/// Returns the exit code.
pub(super) fn run(
    app: &mut App,
    effects: &mut EffectRunner,
    display: &mut Display,
    queue: &mut EventQueue,
) -> u8 {
    let mut saved_draft = app.composer.draft().to_owned();
    let mut saved_marks = app.repo.marks.clone();
    let mut takes_taps = false;
    let mut last_frame = Instant::now();
    let mut next_frame = Some(last_frame);
    let mut signal = None;
    let sender = queue.sender.clone();
    let wake = move || drop(sender.send(UiEvent::Printed));
    loop {
        app.now = Instant::now();
        voice::take_turns(app);
        // Before the effects, one of which may be to leave.
        if app.composer.draft() != saved_draft {
            saved_draft = app.composer.draft().to_owned();
            effects.link.send(Op::SaveDraft(saved_draft.clone()), None);
        }
        if app.repo.marks != saved_marks {
            saved_marks = app.repo.marks.clone();
            effects.link.send(Op::SaveReview(serde_json::json!(saved_marks).to_string()), None);
        }
        while let Some(effect) = app.outbox.effects.pop_front() {
            if matches!(effect, UiEffect::HandOver(_)) {
                // The screen and the taps go with the terminal.
                display.forget();
                takes_taps = false;
            }
            if matches!(effect, UiEffect::Quit) && signal.is_none() {
                return 0;
            } else if let Err(error) = effects.run(effect, app) {
                app.complain(&error.to_string());
            }
        }
        // Only now, so that the keys which came with it are saved or sent.
        if let Some(signal) = signal {
            return input::exit_code(signal);
        }
        app.now = Instant::now();
        // What the start-up screen showed as typed must not vanish for a frame.
        if effects.handover.is_away() {
            next_frame = None;
        } else if next_frame.is_some_and(|due| due <= app.now) && !queue.has_backlog() {
            app.controls.keyboard_until.take_if(|until| *until <= app.now);
            if takes_taps != app.controls.keyboard_until.is_none() {
                takes_taps = !takes_taps;
                terminal::write(if takes_taps { terminal::TAPS_ON } else { terminal::TAPS_OFF });
            }
            watch::refresh(app, &wake);
            if present(app, display).is_err() {
                return input::exit_code(SIGHUP);
            }
            let next_second = |since: Instant| since + Duration::from_secs((app.now - since).as_secs() + 1);
            let tick = match app.session.run {
                RunState::Offline { until, .. } if until > app.now => Some(app.now + COUNTDOWN_FRAME),
                RunState::Asking { since, .. } => Some(next_second(since)),
                _ => None,
            };
            let command_tick = app.session.transcript.running_since().map(next_second);
            last_frame = app.now;
            next_frame = [tick, command_tick, app.controls.keyboard_until].into_iter().flatten().min();
        }
        for event in queue.take(next_frame) {
            if let UiEvent::Signal(received) = event {
                signal = Some(received);
                break;
            }
            let due = handle(event, app, effects, display).map(|wait| last_frame + wait);
            next_frame = next_frame.into_iter().chain(due).min();
        }
    }
}

pub(super) fn present(app: &mut App, display: &mut Display) -> std::io::Result<()> {
    let mut frame = view::Frame::default();
    display.show(|buffer| {
        frame = view::draw(app, buffer);
        frame.cursor
    })?;
    frame.shown(app, Instant::now());
    Ok(())
}

/// Returns how long after the last frame the next one may wait, if one is needed.
fn handle(
    event: UiEvent,
    app: &mut App,
    effects: &mut EffectRunner,
    display: &mut Display,
) -> Option<Duration> {
    match event {
        UiEvent::Opened | UiEvent::Signal(_) => {}
        UiEvent::Terminal(..) if effects.handover.is_away() => {}
        UiEvent::Printed => return Some(OUTPUT_FRAME),
        UiEvent::Returned(how) => {
            effects.pocket.touch();
            app.controls.changed_at = None;
            app.controls.buttons.clear();
            match effects.handover.take_back(how) {
                Ok(name) => shell::returned(app, &name, how),
                Err(error) => app.complain(&error.to_string()),
            }
            app.repo.paused = effects.handover.paused();
        }
        UiEvent::Terminal(event, at) => {
            // The keyboard comes and goes with the screen, so a resize is no sign of the user.
            if matches!(event, Event::Resize(..)) {
                display.forget();
            } else {
                effects.pocket.touch();
            }
            app.now = at;
            keys::handle(app, event);
        }
        UiEvent::Pocket(report) => {
            if matches!(&report, Report::Heard { said: Ok(said), .. } if !said.is_empty()) {
                effects.pocket.touch();
            }
            app.now = Instant::now();
            voice::report(app, report);
        }
        UiEvent::Session(update) => {
            let front = effects.link.session.clone();
            let answers_opening = effects.link.answers_opening(&update);
            let on_answer = effects.link.receive(&update);
            let is_stream = matches!(update.body, Update::Delta(_) | Update::Progress(_));
            let is_result = matches!(&update.body, Update::Logged(event) if matches!(**event, Logged::Receipt(_) | Logged::Result(_)));
            let is_unseen = is_stream && update.session != front;
            app.now = Instant::now();
            effects.pocket.observe(&update);
            background::route(app, &front, update, on_answer);
            if answers_opening {
                background::release_keys(app);
            }
            if is_unseen {
                return None;
            }
            if is_stream || is_result {
                return Some(STREAM_FRAME);
            }
        }
    }
    Some(Duration::ZERO)
}
