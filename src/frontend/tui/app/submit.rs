//! What Enter does with the composer's text. The rule for answering a card is here.

use super::{App, Overlay, Purpose, Run};
use crate::agent::task::Task;
use crate::app::protocol::Op;
use crate::base::secrets::scan;
use crate::frontend::tui::action::{Action, Effect};
use crate::tools::git::calls;
use crate::tools::git::github::LineComment;
use crate::types::command::{self, Said, Verb};
use crate::types::event::{CardKind, Decision};

impl App {
    pub(super) fn submit(&mut self) {
        let text = self.composer.text().trim().to_owned();
        match self.purpose.clone() {
            Purpose::Filter => self.submit_filter(&text),
            Purpose::Comment(place) => self.set_comment(LineComment { body: text, ..place }),
            _ if text.is_empty() => {}
            Purpose::Prompt => match self.completions().into_iter().next() {
                Some((command, _))
                    if self.card.is_none()
                        && !self.is_skill(&text)
                        && matches!(command::parse(&text), Said::Mistake(_)) =>
                {
                    self.act(Action::Complete(command))
                }
                _ => self.submit_prompt(&text),
            },
            Purpose::Key(_) if matches!(command::parse(&text), Said::Phrase(..)) => {
                self.show(Overlay::None);
                self.say(&text);
            }
            Purpose::Key(name) => self.effects.push(Effect::StoreKey { name, key: text }),
            Purpose::Commit(None) => self.pick(&format!("commit: {text}")),
            Purpose::Commit(Some(kept)) => {
                self.show(Overlay::None);
                self.start(Task::act("commit what was kept", calls::commit(&text, Some(&kept))));
            }
            Purpose::Note(receipt, outcome) => {
                self.show(Overlay::None);
                self.send(Op::Reconcile { receipt, outcome, note: text });
            }
        }
    }

    fn submit_filter(&mut self, text: &str) {
        let Overlay::Picker(picker) = &self.overlay else { return };
        // A phrase works here too, so that set-up never stands between the user and `status`.
        let is_phrase = matches!(command::parse(text), Said::Phrase(verb, _) if verb == Verb::Stop || !picker.takes_any_word());
        match if is_phrase { Some(text.to_owned()) } else { picker.command(None) } {
            Some(command) => self.pick(&command),
            None if scan::holds_secret(text) => {
                self.composer.set("", self.now);
                self.flash = Some("Pick the provider first, then paste its key.".to_owned());
            }
            None => self.flash = Some("Pick from the list, or go Back.".to_owned()),
        }
    }

    pub(super) fn pick(&mut self, command: &str) {
        self.show(Overlay::None);
        if !command.is_empty() {
            self.say(command);
        } else if self.lacks_key {
            self.say("/provider");
        }
    }

    fn submit_prompt(&mut self, text: &str) {
        if !text.contains(char::is_whitespace) && scan::holds_secret(text) {
            self.composer.set("", self.now);
            return self
                .complain("That looks like a key, so it was not sent or saved. Say /login to store one.");
        }
        let began = self.composer.began;
        let is_look = matches!(
            command::parse(text),
            Said::Phrase(
                Verb::Diff | Verb::Status | Verb::Log | Verb::Help | Verb::Stop | Verb::Mic | Verb::HandsFree,
                _
            )
        );
        let is_answer = self
            .card
            .as_ref()
            .is_some_and(|card| card.shown.zip(began).is_some_and(|(shown, began)| began > shown));
        if self.card.is_some() && !is_answer && !is_look {
            // It was meant for what was on screen before. It goes on as a message, or stays a draft.
            if command::parse(text) != Said::Prompt {
                self.flash = Some("That stays a draft. Answer the card first.".to_owned());
                return;
            } else if command::is_yes(text) {
                self.flash = Some(
                    "That was begun before this card, so it does not answer it. Type it again.".to_owned(),
                );
                return self.composer.set("", self.now);
            }
            self.flash = Some("Sent as a message. The card still waits.".to_owned());
        }
        self.composer.set("", self.now);
        (self.is_typing, self.last_edit) = (false, None);
        self.end_recall();
        if is_answer && !is_look {
            return self.answer_card(text);
        } else if self.card.is_none() && (self.review_word(text) || self.memory_word(text, began)) {
            return;
        }
        if let Some(resume) =
            self.resume_command().filter(|_| ["resume", "continue"].contains(&&*command::bare(text)))
        {
            return self.say(&resume);
        }
        self.history.retain(|earlier| earlier != text);
        self.history.push(text.to_owned());
        self.send(Op::SavePrompt(text.to_owned()));
        self.say(text);
    }

    /// What opens the unfinished session, while this one is still empty.
    pub(super) fn resume_command(&self) -> Option<String> {
        let session = self.situation.as_ref()?.unfinished_session.as_ref().filter(|_| self.is_fresh)?;
        Some(format!("/sessions {session}"))
    }

    fn answer_card(&mut self, text: &str) {
        let Some(pane) = &self.card else { return };
        let decision = match &pane.card.kind {
            // Leaving is no answer: the card is still there at the next start.
            _ if command::parse(text) == Said::Phrase(Verb::Quit, "") => return self.say(text),
            CardKind::Question(choices) => {
                let numbered = command::bare(text)
                    .parse::<usize>()
                    .ok()
                    .and_then(|number| choices.get(number.checked_sub(1)?));
                let named = choices.iter().find(|choice| command::bare(choice) == command::bare(text));
                Decision::Answer(named.or(numbered).map_or(text, String::as_str).to_owned())
            }
            CardKind::Override if command::bare(text) == "override" => Decision::Approve,
            CardKind::Override if command::is_yes(text) => {
                self.flash =
                    Some("This holds a secret. To go ahead all the same, say \"override\".".to_owned());
                return;
            }
            _ if command::is_yes(text) => Decision::Approve,
            _ => Decision::Deny(text.to_owned()),
        };
        self.decide(decision);
    }

    pub(super) fn decide(&mut self, decision: Decision) {
        if let Some(pane) = self.card.take() {
            self.show(Overlay::None);
            if pane.is_foreign {
                self.flash = Some("Sent to the thumb that was waiting.".to_owned());
                return self.send(Op::Post { ask: pane.ask, decision });
            }
            self.run = Run::Working(String::new());
            self.transcript.scroller.go_to_end();
            self.send(Op::Decide { ask: pane.ask, decision });
        }
    }

    /// In a full pane, each button can be said.
    fn review_word(&mut self, text: &str) -> bool {
        let action = match (&mut self.overlay, command::bare(text).as_str()) {
            (Overlay::Review(_) | Overlay::Pager(_), "back" | "close") => Action::Back,
            (Overlay::Review(_), "view") => Action::NextScope,
            (Overlay::Review(review), "file") => {
                review.widen();
                return true;
            }
            (Overlay::Review(_), word) => {
                let wanted = match word {
                    "keep" | "keep it" => Action::Keep,
                    "revert" | "revert it" => Action::Revert,
                    "comment" => Action::Comment,
                    "next" => Action::Step(1),
                    "previous" => Action::Step(-1),
                    "send" => Action::SendComments,
                    "commit" | "commit kept" => Action::DraftKeptCommit,
                    _ => return false,
                };
                if self.buttons().iter().all(|button| button.action != wanted) {
                    self.flash = Some(format!("There is nothing to {word} here."));
                    return true;
                }
                wanted
            }
            _ => return false,
        };
        self.act(action);
        true
    }

    /// A place has one comment. An empty one removes it.
    fn set_comment(&mut self, comment: LineComment) {
        self.verdicts.comments.retain(|earlier| earlier.place() != comment.place());
        self.verdicts.comments.extend(Some(comment).filter(|comment| !comment.body.is_empty()));
        self.compose_for(Purpose::Prompt);
        self.scroller().forget(0);
    }
}
