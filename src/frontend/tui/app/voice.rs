//! The Mic button, answers read aloud, and the hands-free round: listen, run, speak, listen.

use super::{App, Overlay, Purpose, Run};
use crate::app::pocket::{Errand, Report, spoken};
use crate::app::protocol::{Answer, Op, Update};
use crate::base::error::{ErrorKind, Result};
use crate::base::text;
use crate::frontend::tui::action::Effect;
use crate::system::phone::speech;
use crate::types::event::Event;
use std::time::Instant;

/// Hands-free ends after this many in a row, so that a forgotten phone stops listening.
const MAX_SILENCES: u8 = 3;

#[derive(Debug, Default)]
pub(crate) struct Voice {
    pub(crate) can_listen: bool,
    pub(crate) reads_aloud: bool,
    pub(crate) is_hands_free: bool,
    /// Since when the microphone has been open.
    pub(crate) listening: Option<Instant>,
    /// Speeches that were sent and have not ended.
    speeches: usize,
    /// Those that are left are only finishing a sentence.
    is_hushed: bool,
    /// What was heard has gone to the agent, which has not yet answered.
    awaits_agent: bool,
    silences: u8,
}

impl Voice {
    pub(crate) fn is_speaking(&self) -> bool {
        self.speeches > 0 && !self.is_hushed
    }
}

impl App {
    pub(super) fn errand(&mut self, errand: Errand) {
        self.effects.push(Effect::Errand(errand));
    }

    pub(super) fn listen(&mut self) {
        self.hush();
        self.voice.listening = Some(self.now);
        self.errand(Errand::Listen(self.now));
    }

    fn speak(&mut self, sentences: Vec<String>) {
        if (self.voice.reads_aloud || self.voice.is_hands_free) && !sentences.is_empty() {
            (self.voice.speeches, self.voice.is_hushed) = (self.voice.speeches + 1, false);
            self.errand(Errand::Speak(sentences));
        }
    }

    /// Ends the speech and the listening that are under way.
    pub(super) fn hush(&mut self) {
        (self.voice.listening, self.voice.is_hushed) = (None, true);
        self.effects.push(Effect::Hush);
    }

    pub(super) fn fall_silent(&mut self) {
        self.voice.is_hands_free = false;
        self.hush();
    }

    pub(super) fn set_hands_free(&mut self, is_on: bool) {
        self.fall_silent();
        (self.voice.is_hands_free, self.voice.silences, self.voice.awaits_agent) = (is_on, 0, false);
        self.show(Overlay::None);
        if let Some(said) = self.card.as_ref().filter(|_| is_on).map(|pane| pane.spoken()) {
            self.speak(said);
        }
    }

    /// Reads out what `update` has for the user.
    pub(super) fn voice_update(&mut self, update: &Update) {
        let is_wanted = self.voice.reads_aloud || self.voice.is_hands_free;
        let said = match update {
            Update::Logged(event) => match &**event {
                Event::Asked(ask) if is_wanted => spoken::card(&ask.card),
                // The last answer or card is old news now.
                Event::Prompt { .. } | Event::Decided { .. } if self.voice.is_speaking() => {
                    return self.hush();
                }
                _ => return,
            },
            Update::Ended(ending) if is_wanted => spoken::ending(ending.status, &ending.text),
            _ if !self.voice.awaits_agent => return,
            Update::Problem(error) | Update::Refused(_, error) => speech::sentences(&error.message),
            Update::Answer(Answer::Text(text)) => {
                speech::sentences(&text.lines().take(5).collect::<Vec<_>>().join("\n\n"))
            }
            Update::Answer(Answer::Diff(_, files)) => {
                vec![format!("The diff of {} is on the screen.", text::count(files.len(), "file"))]
            }
            Update::Answer(Answer::Standing(_) | Answer::InboxSize(_) | Answer::Brief(_)) => return,
            Update::Answer(_) => Vec::new(),
            _ => return,
        };
        self.voice.awaits_agent = false;
        if self.voice.is_hands_free && self.voice.listening.is_some() {
            self.hush();
        }
        self.speak(said);
    }

    /// In hands-free, opens the microphone when it is the user's turn, and closes it when that has passed.
    pub(crate) fn tend_voice(&mut self) {
        let is_users_turn = self.card.as_ref().map_or(matches!(self.run, Run::Idle(_)), |card| {
            card.shown.is_some_and(|shown| shown < self.now)
        }) && self.purpose == Purpose::Prompt
            && self.composer.text().trim().is_empty();
        match (self.voice.is_hands_free, self.voice.listening) {
            (true, None) if is_users_turn && self.voice.speeches == 0 && !self.voice.awaits_agent => {
                self.listen()
            }
            (true, Some(_)) if !is_users_turn => self.hush(),
            _ => {}
        }
    }

    pub(crate) fn report(&mut self, report: Report) {
        match report {
            Report::Problem(line) => self.transcript.problem(&line),
            Report::Terminal(codes) => self.effects.push(Effect::Write(codes)),
            Report::Spoken { has_failed } => {
                self.voice.speeches = self.voice.speeches.saturating_sub(1);
                // A yes must not answer a card that was never heard.
                if has_failed && std::mem::take(&mut self.voice.is_hands_free) {
                    self.flash = Some("thumb could not speak, so hands-free is off.".to_owned());
                }
            }
            Report::Heard { began, said } if self.voice.listening == Some(began) => self.hear(began, said),
            Report::Heard { .. } => {}
            Report::Picked(attachment) => {
                self.flash = None;
                self.attachments.push(*attachment);
            }
            Report::Done(Ok(word)) => self.flash = Some(word.to_owned()),
            Report::Done(Err(error)) => {
                self.flash = None;
                if error.kind != ErrorKind::Cancelled {
                    self.complain(&error.to_string());
                }
            }
        }
    }

    /// Speech is input like any other, and began when the microphone opened.
    fn hear(&mut self, began: Instant, said: Result<String>) {
        self.voice.listening = None;
        let said = match said {
            Ok(said) => text::clean(&said),
            Err(error) => {
                self.voice.is_hands_free = false;
                return self.report(Report::Done(Err(error)));
            }
        };
        self.voice.silences = if said.is_empty() { self.voice.silences.saturating_add(1) } else { 0 };
        if said.is_empty() {
            if self.voice.is_hands_free && self.voice.silences >= MAX_SILENCES {
                self.speak(vec!["Hands-free is off.".to_owned()]);
                self.voice.is_hands_free = false;
            }
            self.flash = (!self.voice.is_hands_free).then(|| "Nothing was heard.".to_owned());
            return;
        }
        let is_alone = self.composer.text().trim().is_empty();
        if is_alone {
            self.composer.set(&said, began);
        } else {
            self.composer
                .insert(&format!("{}{said}", if self.composer.word().is_empty() { "" } else { " " }), began);
        }
        if self.voice.is_hands_free && is_alone {
            let before = self.effects.len();
            self.submit();
            let is_answered = |effect: &Effect| {
                matches!(effect, Effect::Agent(Op::Start(_) | Op::Decide { .. } | Op::Query(_)))
            };
            self.voice.awaits_agent = self.effects[before..].iter().any(is_answered);
        }
    }
}
