//! The button row, which offers the next step for the state that the app is in.

use super::{App, Overlay, Purpose, Run, memory};
use crate::frontend::tui::action::Action;
use crate::frontend::tui::wrap;
use crate::tools::review::DiffScope;
use crate::types::event::{CardKind, Status};
use crate::types::permission::GrantTerm;

/// Choices that are longer in all go on the buttons by number; the card has them in full.
const MAX_CHOICE_CELLS: usize = 44;

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Button {
    pub(crate) label: String,
    pub(crate) action: Action,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Shipped {
    Pushed,
    PullRequest,
    ChecksFailed,
}

pub(super) fn button(label: impl Into<String>, action: Action) -> Button {
    Button { label: label.into(), action }
}

fn those_offered(buttons: impl IntoIterator<Item = (bool, Button)>) -> impl Iterator<Item = Button> {
    buttons.into_iter().filter_map(|(is_offered, button)| is_offered.then_some(button))
}

impl App {
    pub(crate) fn buttons(&self) -> Vec<Button> {
        let back = button("Back", Action::Back);
        match (&self.purpose, &self.overlay, &self.card) {
            (Purpose::Key(_), ..) => vec![button("OK", Action::Submit), button("Cancel", Action::Back)],
            (Purpose::Comment(_) | Purpose::Commit(_) | Purpose::Note(..), ..) => {
                [button("OK", Action::Submit), button("Cancel", Action::Back)]
                    .into_iter()
                    .chain(self.mic())
                    .collect()
            }
            (_, Overlay::Picker(_), _) | (_, Overlay::Pager(_), None) => {
                [back].into_iter().chain(self.stop()).collect()
            }
            (_, _, Some(pane)) if pane.explains_always => {
                let allow = |term: GrantTerm, action| button(format!("Allow {}", term.span), action);
                vec![
                    back,
                    allow(GrantTerm::BRIEF, Action::AllowBriefly),
                    allow(GrantTerm::LONG, Action::AllowAlways),
                ]
            }
            (_, overlay, Some(pane)) => {
                let is_on_card = matches!(overlay, Overlay::None);
                let leave = if is_on_card {
                    button(if pane.is_foreign { "Later" } else { "Chat" }, Action::Peek)
                } else {
                    back
                };
                let mut buttons = match &pane.card.kind {
                    CardKind::Question(choices) => {
                        let fit = choices.iter().map(|choice| wrap::width(choice) + 3).sum::<usize>()
                            <= MAX_CHOICE_CELLS;
                        let label = |index: usize| {
                            if fit && wrap::width(&choices[index]) <= 20 {
                                choices[index].clone()
                            } else {
                                (index + 1).to_string()
                            }
                        };
                        let choices = (0..choices.len())
                            .map(|index| button(label(index), Action::Answer(choices[index].clone())));
                        choices.chain([button("Skip", Action::Deny)]).collect()
                    }
                    CardKind::Override => {
                        // Neither where Approve nor where Deny is on other cards, so no habit can reach it.
                        return vec![
                            leave,
                            button("Deny", Action::Deny),
                            button("Override", Action::Approve),
                        ];
                    }
                    CardKind::Approval | CardKind::Plan => {
                        vec![button("Approve", Action::Approve), button("Deny", Action::Deny)]
                    }
                };
                buttons.extend(
                    (is_on_card && pane.card.grantable().is_some()).then(|| button("Always", Action::Always)),
                );
                buttons.push(leave);
                buttons
            }
            (_, Overlay::Review(review), None) => {
                let (has_changes, comments) = (!review.doc.files.is_empty(), self.verdicts.comments.len());
                let can_change = has_changes && review.scope.is_live() && self.is_idle();
                let offered = [
                    (can_change, button("Keep", Action::Keep)),
                    (can_change, button("Revert", Action::Revert)),
                    (has_changes, button("Comment", Action::Comment)),
                    (has_changes, button("‹", Action::Step(-1))),
                    (has_changes, button("›", Action::Step(1))),
                    (true, button("×", Action::Back)),
                    (
                        can_change && review.kept(&self.verdicts).is_some(),
                        button("Commit kept", Action::DraftKeptCommit),
                    ),
                    (comments > 0, button(format!("Send {comments}"), Action::SendComments)),
                    (comments > 0, button("Drop", Action::DropComments)),
                    (
                        review.scope == DiffScope::Branch && !review.discussion.general.is_empty(),
                        button("Review", Action::say("/review")),
                    ),
                ];
                those_offered(offered).chain(self.stop()).collect()
            }
            (_, Overlay::Memory(pane), None) => {
                memory::buttons(pane).into_iter().chain(self.stop()).collect()
            }
            _ => self.run_buttons(),
        }
    }

    fn stop(&self) -> Option<Button> {
        (!self.is_idle()).then(|| button("Stop", Action::say("stop")))
    }

    fn mic(&self) -> Option<Button> {
        self.voice.can_listen.then(|| button("Mic", Action::say("/mic")))
    }

    fn run_buttons(&self) -> Vec<Button> {
        let say = |label: &str, words: &str| button(label, Action::say(words));
        let situation = self.situation.clone().unwrap_or_default();
        let standing = &situation.standing;
        let last = match self.run {
            Run::Working(_) => return vec![say("Diff", "diff"), say("Stop", "stop")],
            Run::Offline { .. } => return vec![say("Retry", "/retry"), say("Stop", "stop")],
            Run::Idle(_) if self.voice.listening.is_some() || self.voice.is_speaking() => {
                return vec![say("Stop", "stop")];
            }
            // Dictation needs no keyboard, and so no Enter.
            Run::Idle(_) if self.voice.can_listen && !self.composer.text().trim().is_empty() => {
                return [button("Send", Action::Submit)]
                    .into_iter()
                    .chain(self.mic())
                    .chain([button("More", Action::More)])
                    .collect();
            }
            Run::Idle(last) => last,
        };
        let has_changes = standing.changed_files > 0 || (standing.branch.is_none() && situation.can_undo);
        let diff = if standing.changed_files > 0 {
            format!("Diff {}", standing.changed_files)
        } else {
            "Diff".to_owned()
        };
        let resume = self.resume_command();
        let has_brief = self.is_fresh && self.brief.len() > self.inbox;
        let shipped = self.shipped.filter(|_| situation.is_on_github && standing.ahead == 0);
        let offered = [
            (self.lacks_key, say("Set up", "/provider")),
            (resume.is_some(), say("Resume", resume.as_deref().unwrap_or_default())),
            (situation.unknown_effects > 0, say("Recover", "/recover")),
            (
                matches!(last, Some(Status::Failed | Status::Limit | Status::Cancelled)),
                say("Retry", "/retry"),
            ),
            (has_changes || standing.ahead > 0, say(&diff, "diff")),
            (standing.operation.is_some(), say("Commit", "commit:")),
            (has_changes && standing.operation.is_none(), button("Commit", Action::DraftCommit)),
            (standing.behind > 0, say("Pull", "pull")),
            (standing.ahead > 0 && standing.behind == 0, say("Push", "push")),
            (has_changes && situation.can_undo, say("Undo", "undo")),
            (situation.can_redo && !self.is_fresh, say("Redo", "redo")),
            (shipped == Some(Shipped::ChecksFailed), say("Fix", "/fix")),
            (shipped.is_some(), say("Checks", "/checks")),
            (
                (shipped == Some(Shipped::Pushed) && !situation.is_on_default_branch)
                    || (situation.is_on_github && standing.ahead > 0),
                say("PR", "/pr"),
            ),
            (
                standing.branch.is_some() && !situation.has_remote && !has_changes && !self.is_fresh,
                say("Publish", "/publish"),
            ),
            (has_brief, say("Brief", "/brief")),
            (self.inbox > 0 && !has_brief, say("Inbox", "/inbox")),
        ];
        // Nothing else on the screen says that memory waits, so its button never gives way.
        let memory = (situation.candidates > 0).then(|| say("Memory", "/memory"));
        let steps = those_offered(offered).take(5 - usize::from(self.voice.can_listen));
        let chosen = steps.chain(memory).chain(self.mic());
        self.with_skills(chosen.chain([button("More", Action::More)]).collect())
    }
}
