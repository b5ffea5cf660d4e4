//! What each phrase and `/` command does in the UI.

use super::{App, DiffUse, Overlay, Purpose, Run};
use crate::agent::task::Task;
use crate::app::commands;
use crate::app::pocket::Errand;
use crate::app::protocol::{Item, Listing, Op, Query};
use crate::base::text;
use crate::frontend::tui::action::{Action, Effect};
use crate::frontend::tui::panes::pager::{Block, Pager};
use crate::frontend::tui::panes::picker::Picker;
use crate::frontend::tui::{Exit, markdown};
use crate::state::journal::SessionChoice;
use crate::tools::schedule;
use crate::tools::todo::TodoState;
use crate::types::command::{self, Said, Verb};
use crate::types::event::Outcome;
use crate::types::permission::Mode;

pub(super) const STOPPING: &str = "Stopping";

impl App {
    pub(crate) fn say(&mut self, said: &str) {
        match command::parse(said) {
            Said::Prompt => self.prompt(said, said, Op::Start),
            Said::Mistake(_) if self.is_skill(said) => self.prompt(said, said, Op::Start),
            Said::Mistake(mistake) => self.complain(&mistake),
            Said::Phrase(verb, "") if self.offer_choices(verb) => {}
            Said::Phrase(verb, words) => self.command(said, verb, words),
        }
    }

    fn prompt(&mut self, said: &str, text: &str, op: fn(Task) -> Op) {
        if self.lacks_key {
            self.composer.set(said, self.now);
            return self.say("/provider");
        }
        let task = Task::Prompt { text: text.to_owned(), attachments: std::mem::take(&mut self.attachments) };
        self.launch(op(task));
    }

    pub(super) fn start(&mut self, task: Task) {
        self.launch(Op::Start(task));
    }

    fn launch(&mut self, op: Op) {
        self.show(Overlay::None);
        self.transcript.scroller.go_to_end();
        self.send(op);
    }

    pub(super) fn is_stopping(&self) -> bool {
        self.run == Run::Working(STOPPING.to_owned())
    }

    fn command(&mut self, said: &str, verb: Verb, words: &str) {
        match verb {
            Verb::Status => self.send(Op::Query(Query::Status)),
            Verb::Log => self.send(Op::Query(Query::Log)),
            Verb::Context => self.send(Op::Query(Query::Context)),
            Verb::Memory => self.send(Op::Query(Query::Memory)),
            Verb::Skill if words.is_empty() => self.send(Op::Query(Query::Skills)),
            Verb::Skill => self.prompt(said, said, Op::Start),
            Verb::Checks => self.send(Op::Query(Query::Checks)),
            Verb::Diff => self.ask_for_diff(None, DiffUse::Open),
            Verb::Commit
                if words.is_empty()
                    && self
                        .situation
                        .as_ref()
                        .is_none_or(|situation| situation.standing.operation.is_none()) =>
            {
                self.act(Action::DraftCommit)
            }
            Verb::Help => self.show_help(),
            Verb::Todo => self.show_todo(),
            Verb::Open => self.transcript.toggle(None),
            Verb::Quit => self.effects.push(Effect::Exit(Exit::Quit(0))),
            Verb::Stop => {
                self.fall_silent();
                self.card.take_if(|card| card.is_foreign);
                if !self.is_idle() {
                    self.run = Run::Working(STOPPING.to_owned());
                }
                self.send(Op::Stop);
            }
            Verb::Plan if words.is_empty() || words == "off" => self.send(Op::Plan(words.is_empty())),
            Verb::Plan => self.prompt(said, words, Op::Planned),
            Verb::New => self.send(Op::Open { choice: SessionChoice::New, replaces: true }),
            Verb::Session => {
                self.send(Op::Open { choice: SessionChoice::Named(words.to_owned()), replaces: true })
            }
            Verb::Repo if words == "github" => self.list(Listing::GitHubRepos),
            Verb::Repo | Verb::Model | Verb::Provider | Verb::Inbox if !self.is_idle() => {
                self.complain("The agent is working. Say `stop` first.")
            }
            Verb::Repo => self.effects.push(Effect::OpenRepo(words.to_owned(), None)),
            Verb::Model => self.effects.push(Effect::UseModel(words.to_owned())),
            Verb::Provider => self.effects.push(Effect::UseProvider(words.to_owned())),
            Verb::Login => self.effects.push(Effect::AskForKey(words.to_owned())),
            Verb::Theme => self.effects.push(Effect::UseTheme(words.to_owned())),
            Verb::Inbox => self.send(Op::Query(Query::Card(words.to_owned()))),
            Verb::Schedule if schedule::lacks_prompt(words) => {
                let draft = format!("{said} {}", self.composer.text());
                self.composer.set(&draft, self.now);
                self.flash = Some("Add what to do each time, and send it.".to_owned());
            }
            Verb::Mic => self.listen(),
            Verb::HandsFree => self.set_hands_free(command::bare(words) != "off"),
            Verb::Speak => {
                let said = command::bare(words);
                self.voice.reads_aloud = said == "on" || (said != "off" && !self.voice.reads_aloud);
                self.hush();
                self.transcript.note(if self.voice.reads_aloud {
                    "Answers are read aloud."
                } else {
                    "Answers are not read aloud."
                });
            }
            Verb::Share if self.last_answer.is_empty() => self.complain("There is no answer to share yet."),
            Verb::Share => self.errand(Errand::Share(self.last_answer.trim().to_owned())),
            Verb::Attach if words == ":photo" || words == ":pick" => {
                self.flash = Some("Waiting for the phone. Say stop to give up.".to_owned());
                self.errand(if words == ":photo" { Errand::TakePhoto } else { Errand::PickFile });
            }
            Verb::Attach => self.effects.push(Effect::Attach(words.trim_start_matches('@').into())),
            Verb::Copy => self.copy(words),
            Verb::Mode => self.set_mode(words),
            Verb::Grants => {
                self.send(Op::Revoke(words.to_owned()));
                self.list(Listing::Grants);
            }
            Verb::Recover => self.recover(words),
            _ => commands::task(said, verb, words, &self.verdicts.comments)
                .into_iter()
                .for_each(|task| self.start(task)),
        }
    }

    pub(super) fn list(&mut self, listing: Listing) {
        self.flash = Some("Looking…".to_owned());
        self.send(Op::Query(Query::List(listing)));
    }

    fn set_mode(&mut self, name: &str) {
        let Some(mode) = Mode::ALL.into_iter().find(|mode| mode.name() == command::bare(name)) else {
            return self.complain(&text::choose_from(name, &Mode::ALL.map(Mode::name)));
        };
        self.mode = mode;
        self.send(Op::SetMode(mode));
        self.transcript.note(&format!(
            "Mode: {}{}",
            mode.name(),
            if self.is_idle() { "" } else { ", from the next run on" }
        ));
    }

    fn copy(&mut self, which: &str) {
        let copied = match which.parse::<usize>().unwrap_or(usize::from(which == "code")) {
            0 => Some(self.last_answer.trim().to_owned()),
            number => markdown::code_blocks(&self.last_answer).into_iter().nth(number - 1),
        };
        match copied.filter(|text| !text.is_empty()) {
            Some(text) => self.errand(Errand::Copy(text)),
            None => self.complain("There is nothing like that to copy."),
        }
    }

    /// `/recover ID`, then `/recover ID succeeded`, then a note.
    fn recover(&mut self, words: &str) {
        let (receipt, outcome) = words.split_once(' ').unwrap_or((words, ""));
        match [Outcome::Succeeded, Outcome::Failed].into_iter().find(|known| known.name() == outcome) {
            Some(outcome) => self.compose_for(Purpose::Note(receipt.to_owned(), outcome)),
            None => {
                let item = |(label, outcome): (&str, Outcome)| {
                    Item::new(label, "", format!("/recover {receipt} {}", outcome.name()))
                };
                let items =
                    [("It happened", Outcome::Succeeded), ("It did not happen", Outcome::Failed)].map(item);
                self.show(Overlay::Picker(Picker::new("What did you find?", items.into(), None)));
            }
        }
    }

    fn show_todo(&mut self) {
        let items = self.todo.iter().map(|item| {
            Block::GrantTerm(
                if item.state == TodoState::Done { "✓" } else { "○" }.to_owned(),
                item.text.clone(),
            )
        });
        let title = Block::Heading(if self.todo.is_empty() { "Nothing to do" } else { "To do" }.to_owned());
        self.show(Overlay::Pager(Pager::new([title].into_iter().chain(items).collect())));
    }

    fn show_help(&mut self) {
        let heading = |title: &str| [Block::Heading(title.to_owned())];
        let keys = |is_browsing| {
            self.keymap.help(is_browsing).into_iter().map(|(action, keys)| Block::GrantTerm(action, keys))
        };
        let said = command::help().into_iter().map(|(name, about)| Block::GrantTerm(name, about.to_owned()));
        let rules = [
            "On a card, yes approves, and other words deny and tell the agent why.",
            "In the diff, say keep, revert, comment, next, previous, file, view, send, commit or back.",
            "Tab reaches the buttons. End a line with \\ for a new one. @ names a file.",
        ];
        let rules = rules.map(|rule| Block::Text(rule.to_owned()));
        let blocks = heading("Say a task, or").into_iter().chain(said).chain(heading("Also")).chain(rules);
        let blocks = blocks
            .chain(heading("Keys"))
            .chain(keys(false))
            .chain(heading("Keys in the diff"))
            .chain(keys(true));
        self.show(Overlay::Pager(Pager::new(blocks.collect())));
    }
}
