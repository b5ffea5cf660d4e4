//! Taking in what the agent reports.

use super::buttons::Shipped;
use super::{App, DiffUse, Overlay, Purpose, Run, commit_message};
use crate::agent::task::Task;
use crate::app::protocol::{Answer, Item, Listing, Op, Query, Update};
use crate::clients::provider::Delta;
use crate::frontend::tui::action::Effect;
use crate::frontend::tui::panes::card::CardPane;
use crate::frontend::tui::panes::pager::{Block, Pager};
use crate::frontend::tui::panes::picker::Picker;
use crate::frontend::tui::panes::review::Review;
use crate::frontend::tui::panes::transcript::Transcript;
use crate::state::journal::SessionChoice;
use crate::tools::git::github::GitHubAction;
use crate::tools::git::github::looks::Check;
use crate::tools::review::DiffScope;
use crate::tools::todo::todo_list;
use crate::tools::tool::ToolKind;
use crate::tools::{registry, review};
use crate::types::diff::FileDiff;
use crate::types::ending::Ending;
use crate::types::event::{CallResult, Event, Outcome, Status};
use crate::types::log::Log;
use crate::types::message::Usage;
use std::sync::Arc;

impl App {
    pub(crate) fn update(&mut self, update: Update) {
        self.voice_update(&update);
        match update {
            Update::Notice(line) => self.transcript.note(&line),
            Update::Opened(events) => self.open(&events),
            Update::Logged(event) => {
                self.record(&event);
                self.react(&event);
            }
            Update::Delta(Delta::Text(piece)) => {
                self.transcript.stream(&piece);
                self.work_on("");
            }
            Update::Delta(Delta::Thinking) => self.work_on("Thinking"),
            Update::Delta(Delta::Call(name)) => self.work_on(&format!("Preparing {name}")),
            Update::Progress(line) => self.work_on(&line),
            Update::Offline { until, reason } => {
                self.transcript.discard_stream();
                self.run = Run::Offline { until, reason };
            }
            Update::Window(window) => self.window = window,
            Update::Answer(answer) => self.answer(answer),
            Update::Problem(error) => {
                self.flash = None;
                self.complain(&error.to_string());
            }
            Update::Refused(task, error) => {
                self.complain(&error.to_string());
                if let Task::Prompt { text, attachments } = task {
                    self.composer.insert(&text, self.now);
                    self.attachments.extend(attachments);
                }
            }
            Update::Ended(ending) => self.end(&ending),
        }
    }

    fn work_on(&mut self, what: &str) {
        if !self.is_stopping() {
            self.run = Run::Working(what.to_owned());
        }
    }

    pub(crate) fn open(&mut self, events: &[Arc<Event>]) {
        (self.transcript, self.run, self.is_fresh) = (Transcript::new(), Run::Idle(None), events.is_empty());
        (self.tokens, self.cost, self.is_planning, self.shipped) = (0, None, false, None);
        (self.todo, self.last_answer, self.open_calls) = Default::default();
        events.iter().for_each(|event| self.record(event));
        if let Some(recap) = crate::app::brief::recap(Log(events)) {
            self.transcript.note(&recap);
        }
        self.card = Log(events).waiting().map(CardPane::new);
    }

    /// What an event adds to the session, whether it is new or read back.
    fn record(&mut self, event: &Event) {
        self.transcript.apply(event);
        self.open_calls.extend(event.calls().cloned());
        self.is_fresh = false;
        match event {
            Event::Reply(reply) => {
                self.tokens = reply.usage.total();
                self.spend(&reply.usage);
                let text = reply.text();
                if !text.trim().is_empty() {
                    self.last_answer = text;
                }
                if let Some(list) = reply.calls().filter_map(todo_list).last() {
                    self.todo = list;
                }
            }
            Event::Compacted { usage, .. } => self.spend(usage),
            Event::Planning { on } => self.is_planning = *on,
            Event::RunStarted { .. } => {
                // The model has called that task finished, whatever its list still says.
                if self.run == Run::Idle(Some(Status::Done)) {
                    self.todo.clear();
                }
                self.model_was_asked = false;
            }
            Event::Prompt { .. } | Event::Step => self.model_was_asked = true,
            // Retry asks the model again, so a phrase that failed does not offer it.
            Event::RunEnded { status, .. } => self.run = Run::Idle(self.model_was_asked.then_some(*status)),
            _ => {}
        }
    }

    fn spend(&mut self, usage: &Usage) {
        self.cost = usage.cost.map(|cost| cost + self.cost.unwrap_or_default()).or(self.cost);
    }

    /// What an event does to the screen as it happens.
    fn react(&mut self, event: &Event) {
        match event {
            Event::RunStarted { .. } => self.work_on(""),
            Event::Step => self.work_on("Waiting for the model"),
            Event::Reply(_) => self.work_on(""),
            Event::Asked(ask) => {
                // A comment, a key or a name that is being typed is not interrupted: its rest could read as a yes.
                if self.purpose == Purpose::Prompt
                    || (self.purpose == Purpose::Filter && self.composer.is_empty())
                {
                    self.show(Overlay::None);
                }
                (self.card, self.focus, self.keyboard_until) = (Some(CardPane::new(ask)), None, None);
            }
            Event::Decided { ask, .. } => drop(self.card.take_if(|card| card.ask == *ask)),
            Event::Result(result) => self.finish_call(result),
            _ => {}
        }
    }

    fn finish_call(&mut self, result: &CallResult) {
        self.work_on("");
        let Some(position) = self.open_calls.iter().rposition(|call| call.id == result.call) else { return };
        let call = self.open_calls.remove(position);
        match (registry::kind(&call.name, &call.sendable_arguments()), GitHubAction::of(&call)) {
            _ if review::is_revert(&call) => self.flash = Some(result.output.text.clone()),
            _ if result.outcome != Outcome::Succeeded => {}
            (Some(ToolKind::Push), _) => self.shipped = Some(Shipped::Pushed),
            (Some(ToolKind::PullRequest), _) => self.shipped = Some(Shipped::PullRequest),
            (Some(ToolKind::Commit), _) => self.verdicts.kept.clear(),
            (_, Some(GitHubAction::Review { .. })) => self.verdicts.comments.clear(),
            (_, Some(GitHubAction::Checkout { .. })) => {
                self.ask_for_diff(Some(DiffScope::Branch), DiffUse::Open)
            }
            _ => {}
        }
    }

    fn end(&mut self, ending: &Ending) {
        // With the database failing, no event has said so.
        if !matches!(self.run, Run::Idle(_)) || ending.status == Status::Failed {
            self.transcript.end(ending.status, &ending.text);
            self.run = Run::Idle(self.model_was_asked.then_some(ending.status));
        }
        self.card.take_if(|_| ending.status != Status::NeedsApproval);
        self.files = None;
        match &self.overlay {
            Overlay::Review(review) if review.scope.is_live() => {
                self.ask_for_diff(Some(review.scope), DiffUse::Refresh)
            }
            Overlay::Peek => self.show(Overlay::None),
            _ => {}
        }
    }

    fn answer(&mut self, answer: Answer) {
        match answer {
            Answer::Standing(situation) => self.situation = Some(situation),
            Answer::Brief(items) => self.brief = items.into_iter().map(|item| item.label).collect(),
            Answer::InboxSize(size) => self.inbox = size,
            Answer::Session { id, repo: None } => {
                self.send(Op::Open { choice: SessionChoice::Named(id), replaces: true })
            }
            Answer::Session { id, repo: Some(repo) } => self.effects.push(Effect::OpenRepo(repo, Some(id))),
            Answer::Card(ask) if self.is_idle() => {
                self.show(Overlay::None);
                self.card.insert(CardPane::new(&ask)).is_foreign = true;
            }
            Answer::Card(_) => self.complain("The agent is working. Say `stop` first."),
            Answer::Files(files) => self.files = Some(files),
            Answer::Memory { entries, done } => self.show_memory(entries, done),
            Answer::Skills(skills) => self.show_skills(skills),
            Answer::Text(text) => self.tell(&text),
            Answer::Checks(checks) => {
                if checks.iter().any(Check::has_failed) {
                    self.shipped = Some(Shipped::ChecksFailed);
                }
                self.tell(&Check::report(&checks));
            }
            Answer::Diff(scope, files) => self.use_diff(scope, files),
            Answer::Discussion(discussion) => {
                if let (Overlay::Review(review), Some(discussion)) = (&mut self.overlay, discussion) {
                    review.discussion = discussion;
                    review.scroller.forget(0);
                }
            }
            Answer::List(listing, items) => self.show_list(listing, items),
        }
    }

    fn tell(&mut self, text: &str) {
        if self.card.is_some() {
            return self.show(Overlay::Pager(Pager::new(vec![Block::Text(text.to_owned())])));
        }
        self.show(Overlay::None);
        self.is_fresh = false;
        self.transcript.plain(text);
        self.transcript.scroller.go_to_end();
    }

    fn use_diff(&mut self, scope: DiffScope, files: Vec<FileDiff>) {
        match (self.diff_use, &mut self.overlay) {
            (DiffUse::DraftCommit, _) if files.is_empty() => {
                self.complain("There is nothing to commit: no file has changed.")
            }
            (DiffUse::DraftCommit, _) => {
                self.show(Overlay::None);
                self.compose_for(Purpose::Commit(None));
                self.composer.set(&commit_message::draft(&files), self.now);
            }
            (DiffUse::Refresh, Overlay::Review(review)) => review.refresh(files),
            (DiffUse::Refresh, _) => {}
            (DiffUse::Open, _) => {
                if scope == DiffScope::Branch
                    && self.situation.as_ref().is_some_and(|situation| situation.is_on_github)
                    && !files.is_empty()
                {
                    self.send(Op::Query(Query::Discussion));
                }
                self.show(Overlay::Review(Box::new(Review::new(scope, files))));
            }
        }
    }

    fn show_list(&mut self, listing: Listing, items: Vec<Item>) {
        let (title, if_empty, other) = match listing {
            Listing::Sessions => ("Sessions", "This repo has none yet.", None),
            Listing::Branches => ("Branches", "Type a name.", Some(("Create", "/branch"))),
            Listing::Models => ("Models", "Type a model's id.", Some(("Use", "/model"))),
            Listing::Pulls => ("Pull requests", "None is open.", None),
            Listing::Grants => ("Allowed here. Tap to revoke", "Nothing is.", None),
            Listing::Brief => ("Brief", "Nothing needs attention.", None),
            Listing::Schedules => ("Tap a schedule to see or remove it", "", Some(("Schedule", "/schedule"))),
            Listing::Inbox => ("Inbox", "Nothing is waiting.", None),
            Listing::Unknowns => ("Unknown outcomes", "There are none.", None),
            Listing::Repos | Listing::GitHubRepos => {
                ("Open a repo, or type owner/name", "", Some(("Open", "/repos")))
            }
            Listing::Attachable => ("Attach", "Type a path.", Some(("Attach", "/attach"))),
        };
        let intro = if items.is_empty() { if_empty } else { "" };
        let mut picker = Picker::new(title, items, other);
        intro.clone_into(&mut picker.intro);
        self.flash = None;
        if self.card.is_none() {
            self.show(Overlay::Picker(picker));
        }
    }
}
