//! One open session, and the ops that go to it.

use super::account;
use super::updates::UpdateSender;
use crate::agent::aside;
use crate::agent::control::{self, SessionAgent};
use crate::agent::protocol::RunPolicy;
use crate::agent::recovery;
use crate::agent::task::Task;
use crate::app::protocol::{Op, RequestId, Update};
use crate::app::{brief, commands, queries};
use crate::base::error::Result;
use crate::state::memory::skills;
use crate::state::schedule;
use crate::state::store::RunRequest;
use crate::state::workspace::Workspace;
use crate::tools::tool::{ToolKind, UserCall};
use crate::types::command;
use std::cell::Cell;
use std::rc::Rc;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

pub(super) struct OpenSession {
    pub(super) agent: SessionAgent,
    pub(super) sender: UpdateSender,
    /// The op that started the latest run.
    pub(super) run_request: Rc<Cell<Option<RequestId>>>,
    /// The user's commands that run beside a run, and what stops each.
    pub(super) asides: Vec<(JoinHandle<()>, CancellationToken)>,
}

impl OpenSession {
    /// Settles what a killed process left, and puts a waiting card back on screen.
    pub(super) async fn restore(&mut self) {
        let session = self.agent.session.clone();
        let recovered = self.agent.recover().await;
        if let Err(error) = recovered.and_then(|()| self.sender.send_status(&session, None)) {
            self.sender.send(None, Update::Problem(error));
        }
        if session.policy != RunPolicy::Interactive {
            return;
        }
        if self.agent.has_waiting_card() {
            self.start(Task::Resume, None, None);
        } else if session.with_log(|log| log.0.is_empty()) {
            let lines =
                brief::gather(&session.workspace).map(|all| all.iter().map(brief::Concern::line).collect());
            self.sender.send(None, lines.map_or_else(Update::Problem, Update::Brief));
        }
    }

    pub(super) fn check_posted(&self) {
        let checked =
            self.agent.check_posted().and_then(|()| self.sender.send_inbox_size(&self.agent.session));
        if let Err(error) = checked {
            self.sender.send(None, Update::Problem(error));
        }
    }

    fn start(&mut self, task: Task, once: Option<RunRequest>, request: Option<RequestId>) {
        if !self.agent.is_running() {
            self.run_request.set(request);
        }
        if let Err(error) = self.agent.start(task.clone(), once) {
            self.sender.send(request, Update::Refused(task, error));
        }
    }

    fn start_aside(&mut self, said: String, call: &UserCall, request: Option<RequestId>) {
        let session = self.agent.session.clone();
        let sender = self.sender.clone();
        let call = call.to_call();
        let cancel = CancellationToken::new();
        let own_cancel = cancel.clone();
        let task = tokio::task::spawn_local(async move {
            let ran = aside::run(&session, said, call, &own_cancel).await;
            if let Err(error) = ran.and_then(|()| sender.send_status(&session, None)) {
                sender.send(request, Update::Problem(error));
            }
        });
        self.asides.retain(|(task, _)| !task.is_finished());
        self.asides.push((task, cancel));
    }

    pub(super) async fn close(self) {
        for (task, cancel) in self.asides {
            cancel.cancel();
            let _ = task.await;
        }
        self.agent.close().await;
    }

    pub(super) fn handle(&mut self, op: Op, request: Option<RequestId>) -> Result<()> {
        let session = self.agent.session.clone();
        let Workspace { install, store, repo } = &*session.workspace;
        match op {
            Op::Start(Task::Prompt { text, attachments })
            | Op::Once(Task::Prompt { text, attachments }, _)
                if command::gives_way(&text)
                    && skills::find(&session.memory().skills()?, &text).is_none() =>
            {
                match commands::own_op(&text, attachments) {
                    Ok(op) => self.handle(op, request)?,
                    Err(ending) => self.sender.send(request, Update::Ended(ending)),
                }
            }
            Op::Start(Task::Act { said, call })
                if self.agent.is_running() && session.tools.kind(&call.to_call()) == ToolKind::Command =>
            {
                self.start_aside(said, &call, request)
            }
            Op::Start(task) => self.start(task, None, request),
            Op::Once(task, once) => self.start(task, Some(once), request),
            Op::Planned(task) => {
                self.agent.set_planning(true)?;
                self.start(task, None, request);
            }
            Op::Decide { ask, decision } => {
                self.agent.decide(ask, decision)?;
                self.start(Task::Resume, None, request);
            }
            Op::Post { ask, decision } => {
                if !store.post(&ask, &decision)? {
                    return Err(control::card_gone());
                }
            }
            Op::Stop => {
                self.agent.stop();
                self.asides.iter().for_each(|(_, cancel)| cancel.cancel());
                if !self.agent.is_running() && schedule::stop_paused(store, &session.id())? {
                    self.sender.send(request, Update::Notice(schedule::STOPPED.to_owned()));
                }
            }
            Op::Query(query) => {
                let model = self.agent.settings.model.clone();
                let sender = self.sender.clone();
                tokio::task::spawn_local(async move {
                    let answer = queries::answer(query, &session, &model).await;
                    sender.send(request, answer.map_or_else(Update::Problem, Update::Answer));
                });
            }
            Op::Plan(on) => self.agent.set_planning(on)?,
            Op::SetMode(mode) => self.agent.set_mode(mode)?,
            Op::StopJob(number) => _ = session.jobs.stop(number)?,
            Op::SetModel(flags) => {
                self.agent.check_at_rest()?;
                self.agent.set_model(install.model(&flags)?);
            }
            // `Sessions` takes this one itself.
            Op::Open { .. } => {}
            Op::Reconcile { receipt, outcome, note } => {
                recovery::reconcile_from(&session, &receipt, outcome, &note)?;
                self.sender.send_status(&session, None)?;
            }
            Op::Refresh => self.sender.send_status(&session, None)?,
            Op::Revoke(grant) => _ = store.revoke(&grant)?,
            Op::Memory { id, choice } => {
                let done = session.memory().decide(&id, choice).unwrap_or_else(|error| error.message);
                self.sender.send(request, Update::Answer(queries::memory(&session, Some(done))?));
                self.sender.send_status(&session, None)?;
            }
            Op::Account(op) => {
                let (flags, sender) = (self.agent.settings.model.flags().clone(), self.sender.clone());
                let workspace = session.workspace.clone();
                tokio::task::spawn_local(async move {
                    account::perform(op, &workspace.install, &flags, &sender).await
                });
            }
            Op::SaveDraft(draft) => store.save_draft(&repo.key(), &draft)?,
            Op::SaveReview(json) => store.save_review(&repo.key(), &json)?,
            Op::SavePrompt(prompt) => store.save_prompt(&repo.key(), &prompt)?,
        }
        Ok(())
    }
}
