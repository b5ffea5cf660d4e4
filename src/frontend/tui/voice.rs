//! The Mic button, answers read aloud, and the hands-free round: listen, run, speak, listen.

use super::action::{Button, button};
use super::app::App;
use super::outbox::UiEffect;
use super::session::RunState;
use super::submit;
use crate::app::pocket::{PhoneRequest, Report, spoken};
use crate::app::protocol::{Answer, Op, Update};
use crate::base::error::{Error, ErrorKind};
use crate::base::text;
use crate::system::phone::speech;
use crate::types::command::UiCommand;
use crate::types::event::Event;
use std::time::Instant;

/// Hands-free ends after this many in a row, so that a forgotten phone stops listening.
const MAX_SILENCES: u8 = 3;

#[derive(Debug, Default)]
pub(super) struct Voice {
    pub(super) can_listen: bool,
    pub(super) reads_aloud: bool,
    pub(super) is_hands_free: bool,
    /// Since when the microphone has been open.
    pub(super) listening: Option<Instant>,
    /// Speeches that were sent and have not ended.
    speeches: usize,
    /// Those that are left are only finishing a sentence.
    is_interrupted: bool,
    /// What was heard has gone to the agent, which has not yet answered.
    awaits_agent: bool,
    silences: u8,
}

impl Voice {
    pub(super) fn is_speaking(&self) -> bool {
        self.speeches > 0 && !self.is_interrupted
    }

    pub(super) fn mic_button(&self) -> Option<Button> {
        self.can_listen.then(|| button("Mic", UiCommand::Listen))
    }

    fn speaks(&self) -> bool {
        self.reads_aloud || self.is_hands_free
    }
}

pub(super) fn listen(app: &mut App) {
    interrupt(app);
    app.voice.listening = Some(app.now);
    app.outbox.push(UiEffect::Phone(PhoneRequest::Listen(app.now)));
}

fn speak(app: &mut App, sentences: Vec<String>) {
    if app.voice.speaks() && !sentences.is_empty() {
        app.voice.speeches += 1;
        app.voice.is_interrupted = false;
        app.outbox.push(UiEffect::Phone(PhoneRequest::Speak(sentences)));
    }
}

/// Ends the speech and the listening that are under way.
fn interrupt(app: &mut App) {
    app.voice.listening = None;
    app.voice.is_interrupted = true;
    app.outbox.push(UiEffect::StopSpeech);
}

/// Ends hands-free too, and leaves the run alone.
pub(super) fn silence(app: &mut App) {
    app.voice.is_hands_free = false;
    interrupt(app);
}

pub(super) fn set_hands_free(app: &mut App, is_on: bool) {
    interrupt(app);
    app.voice = Voice { is_hands_free: is_on, silences: 0, awaits_agent: false, ..app.voice };
    app.close();
    if is_on && let Some(card) = &app.session.card {
        speak(app, card.spoken());
    }
}

/// Nothing that was being said or heard is for the session that has come on screen.
pub(super) fn turn_to_session(app: &mut App) {
    interrupt(app);
    app.voice.awaits_agent = false;
    if let Some(card) = &app.session.card {
        speak(app, card.spoken());
    }
}

/// `None` toggles it.
pub(super) fn set_read_aloud(app: &mut App, is_on: Option<bool>) {
    app.voice.reads_aloud = is_on.unwrap_or(!app.voice.reads_aloud);
    interrupt(app);
    let note = if app.voice.reads_aloud { "Answers are read aloud." } else { "Answers are not read aloud." };
    app.session.transcript.note(note);
}

pub(super) fn read_out(app: &mut App, update: &Update) {
    let said = match update {
        Update::Logged(event) => match &**event {
            Event::Asked(ask) if app.voice.speaks() => spoken::card(&ask.card),
            // The last answer or card is old news now.
            Event::Prompt { .. } | Event::Decided { .. } if app.voice.is_speaking() => return interrupt(app),
            _ => return,
        },
        Update::Ended(ending) if app.voice.speaks() => spoken::ending(ending.status, &ending.text),
        _ if !app.voice.awaits_agent => return,
        Update::Problem(error) | Update::Refused(_, error) => speech::sentences(&error.message),
        Update::Answer(Answer::Text(text)) => {
            speech::sentences(&text.lines().take(5).collect::<Vec<_>>().join("\n\n"))
        }
        Update::Answer(Answer::Diff(_, files)) => {
            vec![format!("The diff of {} is on the screen.", text::count(files.len(), "file"))]
        }
        Update::Answer(_) => Vec::new(),
        _ => return,
    };
    app.voice.awaits_agent = false;
    if app.voice.is_hands_free && app.voice.listening.is_some() {
        interrupt(app);
    }
    speak(app, said);
}

/// In hands-free, opens the microphone when it is the user's turn, and closes it when that has passed.
pub(super) fn take_turns(app: &mut App) {
    if !app.voice.is_hands_free {
        return;
    }
    let awaits_user = match &app.session.card {
        Some(card) => card.was_shown_before(app.now),
        None => matches!(app.session.run, RunState::Idle(_)),
    };
    let is_users_turn = awaits_user && app.composer.is_prompt() && app.composer.trimmed().is_empty();
    match app.voice.listening {
        None if is_users_turn && app.voice.speeches == 0 && !app.voice.awaits_agent => listen(app),
        Some(_) if !is_users_turn => interrupt(app),
        _ => {}
    }
}

pub(super) fn report(app: &mut App, report: Report) {
    match report {
        Report::Problem(line) => app.session.transcript.problem(&line),
        Report::Terminal(codes) => app.outbox.push(UiEffect::WriteControlCodes(codes)),
        Report::Spoken { has_failed } => {
            app.voice.speeches = app.voice.speeches.saturating_sub(1);
            // A yes must not answer a card that was never heard.
            if has_failed && app.voice.is_hands_free {
                app.voice.is_hands_free = false;
                app.flash("thumb could not speak, so hands-free is off.");
            }
        }
        Report::Heard { began, .. } if app.voice.listening != Some(began) => {}
        Report::Heard { began, said: Ok(said) } => hear(app, began, &text::clean(&said)),
        Report::Heard { said: Err(error), .. } => {
            app.voice.listening = None;
            app.voice.is_hands_free = false;
            phone_failed(app, &error);
        }
        Report::Picked(attachment) => {
            app.flash = None;
            app.composer.attachments.push(*attachment);
        }
        Report::Done(Ok(word)) => app.flash(word),
        Report::Done(Err(error)) => phone_failed(app, &error),
    }
}

fn phone_failed(app: &mut App, error: &Error) {
    app.flash = None;
    if error.kind != ErrorKind::Cancelled {
        app.complain(&error.to_string());
    }
}

/// Speech is input like any other, and began when the microphone opened.
fn hear(app: &mut App, began: Instant, said: &str) {
    app.voice.listening = None;
    if said.is_empty() {
        app.voice.silences = app.voice.silences.saturating_add(1);
        if app.voice.is_hands_free && app.voice.silences >= MAX_SILENCES {
            speak(app, vec!["Hands-free is off.".to_owned()]);
            app.voice.is_hands_free = false;
        }
        app.flash = (!app.voice.is_hands_free).then(|| "Nothing was heard.".to_owned());
        return;
    }
    app.voice.silences = 0;
    if !app.composer.trimmed().is_empty() {
        let gap = if app.composer.buffer.word().is_empty() { "" } else { " " };
        app.composer.buffer.insert(&format!("{gap}{said}"), began);
        return;
    }
    app.composer.buffer.set(said, began);
    if app.voice.is_hands_free {
        let earlier = app.outbox.effects.len();
        submit::submit(app);
        app.voice.awaits_agent = app.outbox.effects.range(earlier..).any(|effect| {
            matches!(effect, UiEffect::Send(Op::Start(_) | Op::Decide { .. } | Op::Query(_), _))
        });
    }
}
