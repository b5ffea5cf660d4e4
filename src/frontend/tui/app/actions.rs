//! What each button and tap target does.

use super::{App, DiffUse, Overlay, Purpose, commit_message};
use crate::agent::task::Task;
use crate::app::protocol::{Item, Op, Query};
use crate::frontend::tui::action::Action;
use crate::frontend::tui::panes::picker::Picker;
use crate::tools::review::{self, DiffScope};
use crate::types::command::{self, COMMANDS};
use crate::types::event::Decision;
use std::time::Duration;

const KEYBOARD_WAIT: Duration = Duration::from_secs(4);

impl App {
    pub(super) fn act(&mut self, action: Action) {
        match action {
            Action::Say(words) => self.say(&words),
            Action::Submit => self.submit(),
            Action::Approve => self.decide(Decision::Approve),
            Action::AllowAlways => self.decide(Decision::Always),
            Action::AllowBriefly => self.decide(Decision::Briefly),
            Action::Silence => self.fall_silent(),
            Action::Deny => self.decide(Decision::Deny(String::new())),
            Action::Answer(answer) => self.decide(Decision::Answer(answer)),
            Action::Always => self.card.iter_mut().for_each(|card| card.explain_always(true)),
            Action::Unfold(file) => self.card.iter_mut().for_each(|card| card.unfold(file)),
            Action::Peek if self.card.take_if(|card| card.is_foreign).is_some() => {}
            Action::Peek => self.show(Overlay::Peek),
            Action::Back => self.go_back(),
            Action::More => {
                let items = COMMANDS.iter().filter(|command| !matches!(command.verb, command::Verb::Stop));
                let items = items
                    .map(|command| Item::new(command.name, command.about, format!("/{}", command.name)))
                    .collect();
                self.show(Overlay::Picker(Picker::new("More", items, None)));
            }
            Action::DraftCommit => self.ask_for_diff(Some(DiffScope::Uncommitted), DiffUse::DraftCommit),
            Action::Toggle(entry) => self.transcript.toggle(Some(entry)),
            Action::Pick(row) => {
                if let Overlay::Picker(picker) = &self.overlay
                    && let Some(command) = picker.command(Some(row))
                {
                    self.pick(&command);
                }
            }
            Action::Complete(word) => self.composer.replace_word(&format!("{word} "), self.now),
            Action::PageDown => self.scroller().page(1),
            Action::Newest => self.transcript.scroller.go_to_end(),
            Action::Compose(_) => self.keyboard_until = Some(self.now + KEYBOARD_WAIT),
            Action::DropAttachments => self.attachments.clear(),
            Action::SendComments => self.send_comments(),
            Action::JumpToFile(file) if matches!(self.overlay, Overlay::None) => {
                self.card.iter_mut().for_each(|card| card.jump_to(file))
            }
            Action::Skill(name) => self.say(&format!("/skill {name}")),
            in_memory if matches!(self.overlay, Overlay::Memory(_)) => self.act_in_memory(in_memory),
            in_review => self.act_in_review(&in_review),
        }
    }

    fn go_back(&mut self) {
        match (&self.purpose, self.card.as_mut()) {
            (Purpose::Comment(_) | Purpose::Commit(_), _) => self.compose_for(Purpose::Prompt),
            (_, Some(card)) if card.explains_always => card.explain_always(false),
            _ => self.show(Overlay::None),
        }
    }

    pub(super) fn ask_for_diff(&mut self, scope: Option<DiffScope>, purpose: DiffUse) {
        self.diff_use = purpose;
        self.send(Op::Query(Query::Diff(scope)));
    }

    fn act_in_review(&mut self, action: &Action) {
        let Overlay::Review(review) = &mut self.overlay else { return };
        match *action {
            Action::Step(by) => review.step(by),
            Action::Select(item) => review.select(item),
            Action::JumpToFile(file) => review.jump_to(file),
            Action::Keep | Action::Revert | Action::Comment if review.bring_into_sight() => {}
            Action::Keep => {
                review.toggle_keep(&mut self.verdicts);
                self.flash = review.is_all_kept(&self.verdicts).then(|| "All kept.".to_owned());
            }
            Action::NextScope => {
                let next =
                    DiffScope::ALL.into_iter().cycle().skip_while(|scope| *scope != review.scope).nth(1);
                self.ask_for_diff(next, DiffUse::Open);
            }
            Action::Revert => {
                if let Some(selection) = review.selected() {
                    self.last_revert = Some(self.now);
                    self.send(Op::Start(Task::act("", review::revert_call(&selection))));
                }
            }
            Action::Comment => {
                let Some(place) = review.place() else { return };
                let earlier = self
                    .verdicts
                    .comments
                    .iter()
                    .find(|earlier| earlier.place() == place.place())
                    .map(|earlier| earlier.body.clone());
                self.compose_for(Purpose::Comment(place));
                self.composer.set(&earlier.unwrap_or_default(), self.now);
            }
            Action::DropComments => {
                self.verdicts.comments.clear();
                review.scroller.forget(0);
            }
            Action::DraftKeptCommit => {
                let Some(kept) = review.kept(&self.verdicts) else { return };
                let message = commit_message::draft(
                    review
                        .doc
                        .files
                        .iter()
                        .filter(|file| kept.picks.iter().any(|pick| pick.path == file.path)),
                );
                self.compose_for(Purpose::Commit(Some(kept)));
                self.composer.set(&message, self.now);
            }
            _ => {}
        }
    }

    fn send_comments(&mut self) {
        if self.lacks_key {
            return self.say("/provider");
        }
        let listed: Vec<String> = self
            .verdicts
            .comments
            .drain(..)
            .map(|comment| format!("- {}: {}", comment.place(), comment.body))
            .collect();
        self.start(Task::prompt(format!("My comments on the diff:\n{}", listed.join("\n"))));
    }
}
