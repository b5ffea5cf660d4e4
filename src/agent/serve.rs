//! Taking ops from a front end, from the start of the agent's thread to its end.

use super::{Agent, Answer, Op, Task, Update, inbox};
use crate::base::error::{Error, Result};
use crate::clients::git::opened;
use crate::state::journal::{Journal, SessionChoice};
use crate::state::schedule;
use crate::state::store::Request;
use crate::state::workspace::Workspace;
use crate::types::event::Event;
use std::rc::Rc;
use tokio::sync::mpsc;

impl Agent {
    pub(super) async fn serve(self: Rc<Self>, mut ops: mpsc::UnboundedReceiver<Option<Op>>) {
        if let Err(error) = self.read_history() {
            self.emit(Update::Problem(error));
        }
        let mut bell = self.hang_bell();
        self.take_up().await;
        loop {
            let handled = tokio::select! {
                op = ops.recv() => match op.flatten() {
                    Some(op) => self.handle(op).await,
                    None => break,
                },
                () = inbox::rung(&mut bell) => self.answer_bell(),
            };
            if let Err(error) = handled {
                self.emit(Update::Problem(error));
            }
        }
        self.is_leaving.set(true);
        self.stop.token().cancel();
        if let Some(run) = self.run.take() {
            let _ = run.await;
        }
        self.end_last_watches();
    }

    async fn handle(self: &Rc<Self>, op: Op) -> Result<()> {
        let Workspace { store, repo, .. } = &self.workspace;
        // It may have been sent, after a change to the repo, before this thread got to wait.
        opened::forget();
        match op {
            Op::Start(task) => self.start(task, None),
            Op::Once(task, request) => self.start(task, Some(request)),
            Op::Planned(task) => {
                self.set_planning(true)?;
                self.start(task, None);
            }
            Op::Decide { ask, decision } => {
                if self.with_log(|log| log.waiting().is_none_or(|waiting| waiting.id != ask))
                    || self.decision.borrow().is_some()
                {
                    return Err(Error::failed("That card is no longer waiting."));
                }
                self.decision.replace(Some((ask, decision)));
                self.start(Task::Resume, None);
            }
            Op::Post { ask, decision } => self.post(&ask, &decision)?,
            Op::Stop => {
                self.stop.token().cancel();
                if !self.is_running() && schedule::stop_paused(store, &self.session())? {
                    self.emit(Update::Notice(schedule::STOPPED.to_owned()));
                }
            }
            Op::Query(query) => drop(tokio::task::spawn_local(self.clone().answer(query))),
            Op::Plan(on) => self.set_planning(on)?,
            // A run keeps the mode that its first event records.
            Op::SetMode(mode) => self.options.borrow_mut().mode = mode,
            Op::SetModel(_) | Op::Open(_)
                if self.is_running() && self.with_log(|log| log.waiting().is_none()) =>
            {
                return Err(busy());
            }
            Op::SetModel(choice) => {
                self.options.borrow_mut().flags = choice;
                self.model.take();
            }
            Op::Open(choice) => self.open(&choice).await?,
            Op::Reconcile { receipt, outcome, note } => {
                self.reconcile(&receipt, outcome, &note)?;
                self.report_situation(None)?;
            }
            Op::Revoke(grant) => drop(store.revoke(&grant)?),
            Op::Memory { id, verdict } => self.decide_memory(&id, verdict)?,
            Op::SaveDraft(draft) => store.save_draft(&repo.key(), &draft)?,
            Op::SaveReview(json) => store.save_review(&repo.key(), &json)?,
            Op::SavePrompt(prompt) => store.save_prompt(&repo.key(), &prompt)?,
        }
        Ok(())
    }

    fn set_planning(&self, on: bool) -> Result<()> {
        if on == self.with_log(|log| log.is_planning()) { Ok(()) } else { self.log(Event::Planning { on }) }
    }

    fn start(self: &Rc<Self>, task: Task, request: Option<Request>) {
        let taken = match (&task, self.is_running()) {
            (Task::Resume, true) => {
                self.wake.notify_waiters();
                Ok(())
            }
            (Task::Prompt { text, attachments }, true) => {
                self.expand(text).and_then(|text| self.log_prompt(&text, attachments))
            }
            (_, true) => Err(busy()),
            (_, false) => self.check_ready(&task).map(|()| {
                let run = self.clone().run(task.clone(), request, self.stop.renew());
                self.run.replace(Some(tokio::task::spawn_local(run)));
            }),
        };
        if let Err(error) = taken {
            self.emit(Update::Refused(task, error));
        }
    }

    async fn open(self: &Rc<Self>, choice: &SessionChoice) -> Result<()> {
        if *choice == SessionChoice::Named(self.session()) {
            return Ok(());
        }
        let journal = Journal::choose(&self.workspace.store, &self.workspace.repo.key(), choice)?;
        if let Some(waiting) = self.run.take() {
            self.is_leaving.set(true);
            self.stop.token().cancel();
            let _ = waiting.await;
            self.is_leaving.set(false);
        }
        self.journal.replace(journal);
        self.emit(Update::Opened(self.session(), self.events()));
        self.take_up().await;
        Ok(())
    }

    /// Nothing may run on a part of a session, so one that cannot be read gives way to a new one.
    fn read_history(&self) -> Result<()> {
        let Workspace { store, repo, .. } = &self.workspace;
        let had_more = self.journal.borrow_mut().read_all(store);
        if had_more.is_err() {
            self.journal.replace(Journal::choose(store, &repo.key(), &SessionChoice::New)?);
        }
        if !matches!(had_more, Ok(false)) {
            self.emit(Update::Opened(self.session(), self.events()));
        }
        had_more.map(drop)
    }

    /// Settles what a killed process left, and puts a waiting card back on screen.
    async fn take_up(self: &Rc<Self>) {
        let recovered = self.recover(&self.stop.renew()).await;
        if let Err(error) = recovered.and_then(|()| self.report_situation(None)) {
            self.emit(Update::Problem(error));
        }
        if self.is_watched() && self.with_log(|log| log.waiting().is_some()) {
            self.start(Task::Resume, None);
        } else if self.is_watched() && self.with_log(|log| log.0.is_empty()) {
            self.emit(
                self.brief().map_or_else(Update::Problem, |items| Update::Answer(Answer::Brief(items))),
            );
        }
    }
}

fn busy() -> Error {
    Error::failed("The agent is working.").hint("Wait for it, or say `stop` first.")
}
