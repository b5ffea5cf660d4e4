//! One open session, and the ops that go to it.

use super::account;
use super::queue::QueueRunner;
use super::relocation::{self, Arrival, Destination};
use super::remote::StopSignals;
use super::updates::UpdateSender;
use super::worktree_end::WorktreeEnding;
use crate::agent::control::{self, SessionAgent};
use crate::agent::protocol::{Activity, RunPolicy, RunSettings};
use crate::agent::session::Session;
use crate::agent::task::Task;
use crate::agent::{aside, recovery};
use crate::app::protocol::{Envelope, Op, Query, RequestId, Update};
use crate::app::{commands, handoff, queries, tasks, worktree};
use crate::base::error::{Error, Result};
use crate::state::journal::Journal;
use crate::state::memory::skills;
use crate::state::schedule;
use crate::state::store::RunRequest;
use crate::state::workspace::{Context, Workspace};
use crate::tools::jobs::Jobs;
use crate::tools::registry::Registry;
use crate::tools::tool::{ToolKind, UserCall};
use crate::types::command;
use crate::types::event::{Event, Outcome, Status};
use std::cell::Cell;
use std::rc::Rc;
use std::sync::Arc;
use tokio::sync::mpsc::UnboundedSender;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

/// What all of a process's sessions share.
#[derive(Clone)]
pub(super) struct Commons {
    pub(super) tools: Registry,
    /// Shared, so that a dev server outlives its session.
    pub(super) jobs: Rc<Jobs>,
    pub(super) queue: Rc<QueueRunner>,
    pub(super) policy: RunPolicy,
    pub(super) stops: StopSignals,
    pub(super) sink: Rc<dyn Fn(Envelope<Update>)>,
    pub(super) followups: UnboundedSender<(Arc<str>, Followup)>,
}

impl Commons {
    pub(super) fn sender(&self, session: &str) -> UpdateSender {
        UpdateSender { session: session.into(), sink: self.sink.clone() }
    }
}

/// What a session cannot act on itself, since it may have to be closed for it.
pub(super) enum Followup {
    /// The folder that it is to move to.
    Prepared(Result<Arrival>),
    RunEnded,
}

pub(super) struct OpenSession {
    pub(super) agent: SessionAgent,
    pub(super) sender: UpdateSender,
    commons: Commons,
    /// The op that started the latest run.
    run_request: Rc<Cell<Option<RequestId>>>,
    /// The user's own work beside a run, and what stops each piece.
    asides: Vec<(JoinHandle<()>, CancellationToken)>,
    /// While its folder is being made ready, the tasks that wait for that.
    held: Option<Vec<Task>>,
    /// What goes on if the run that is under way succeeds.
    pub(super) worktree_ending: Option<WorktreeEnding>,
}

impl OpenSession {
    pub(super) fn new(
        workspace: Rc<Workspace>,
        journal: Journal,
        settings: RunSettings,
        commons: &Commons,
    ) -> Self {
        let sender = commons.sender(&journal.session);
        let run_request = Rc::new(Cell::new(None));
        let report = {
            let sender = sender.clone();
            let run_request = run_request.clone();
            let workspace = workspace.clone();
            let commons = commons.clone();
            move |activity: Activity| {
                let has_ended = matches!(activity, Activity::Ended(_));
                sender.send(run_request.get(), activity.into());
                if has_ended && commons.policy == RunPolicy::Interactive {
                    // The UI now waits for its user, which is when Android kills it.
                    workspace.store.truncate_wal();
                    let _ = commons.followups.send((sender.session.clone(), Followup::RunEnded));
                }
            }
        };
        let session = Session {
            nothing_ships_up_to: Default::default(),
            workspace,
            tools: commons.tools.clone(),
            jobs: commons.jobs.clone(),
            policy: commons.policy,
            journal: journal.into(),
            report: Box::new(report),
        };
        let stop = commons.stops.of(&sender.session);
        Self {
            agent: SessionAgent::new(session, settings, vec![Box::new(sender.clone())], stop),
            sender,
            commons: commons.clone(),
            run_request,
            asides: Vec::new(),
            held: None,
            worktree_ending: None,
        }
    }

    /// A run that waits at a card counts.
    pub(super) fn is_at_work(&self) -> bool {
        self.agent.is_running()
            || self.held.is_some()
            || self.worktree_ending.is_some()
            || self.asides.iter().any(|(task, _)| !task.is_finished())
    }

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
            self.sender.send_brief(&session);
        }
    }

    /// For the first screen. Nothing waits for it.
    pub(super) fn look_for_handoffs(&self) {
        let session = &self.agent.session;
        if session.policy != RunPolicy::Interactive
            || !handoff::passphrase::is_set(&session.workspace.install)
        {
            return;
        }
        let (weak, workspace) = (Rc::downgrade(session), session.workspace.clone());
        let sender = self.sender.clone();
        tokio::task::spawn_local(async move {
            handoff::glance(std::slice::from_ref(&workspace.repo), Context::new(&workspace)).await;
            if let Some(session) = weak.upgrade() {
                sender.send_brief(&session);
            }
        });
    }

    pub(super) fn check_posted(&self) {
        let checked =
            self.agent.check_posted().and_then(|()| self.sender.send_inbox_size(&self.agent.session));
        if let Err(error) = checked {
            self.sender.send(None, Update::Problem(error));
        }
    }

    pub(super) fn start(&mut self, task: Task, once: Option<RunRequest>, request: Option<RequestId>) {
        if !self.agent.is_running() {
            self.run_request.set(request);
        }
        if let Err(error) = self.agent.start(task.clone(), once) {
            self.worktree_ending = None;
            self.sender.send(request, Update::Refused(task, error));
        }
    }

    /// Stop cancels `work`, and closing waits for it.
    fn spawn_aside(
        &mut self,
        request: Option<RequestId>,
        work: impl AsyncFnOnce(&Session, &UpdateSender, &CancellationToken) -> Result<()> + 'static,
    ) {
        let session = self.agent.session.clone();
        let sender = self.sender.clone();
        let cancel = CancellationToken::new();
        let own_cancel = cancel.clone();
        let task = tokio::task::spawn_local(async move {
            if let Err(error) = work(&session, &sender, &own_cancel).await {
                sender.send(request, Update::Problem(error));
            }
        });
        self.asides.retain(|(task, _)| !task.is_finished());
        self.asides.push((task, cancel));
    }

    fn run_beside(&mut self, said: String, call: &UserCall, request: Option<RequestId>) {
        let call = call.to_call();
        self.spawn_aside(request, async move |session, sender, cancel| {
            aside::run(session, said, call, cancel).await?;
            sender.send_status(session, None)
        });
    }

    /// `Followup::Prepared` follows.
    pub(super) fn begin_move(&mut self, destination: Destination) {
        self.held = Some(Vec::new());
        let followups = self.commons.followups.clone();
        self.spawn_aside(None, async move |session, sender, cancel| {
            let arrival = relocation::prepare(destination, session, sender, cancel).await;
            let _ = followups.send((sender.session.clone(), Followup::Prepared(arrival)));
            Ok(())
        });
    }

    /// Returns the tasks that waited for it.
    pub(super) fn end_move(&mut self) -> Vec<Task> {
        self.held.take().unwrap_or_default()
    }

    fn start_apart(&mut self, task: Task) -> Result<()> {
        let session = &self.agent.session;
        if self.is_at_work() || session.with_log(|log| !log.0.is_empty()) {
            return Err(
                Error::failed("Only a new session can have a worktree of its own.").hint("Say /new first.")
            );
        }
        worktree::start_of(&session.workspace.repo)?;
        let title = if let Task::Prompt { text, .. } = &task { text.clone() } else { String::new() };
        self.begin_move(Destination::Worktree { title });
        self.held = Some(vec![task]);
        Ok(())
    }

    /// The rest of a worktree's ending, if the run that has just ended did all that it was for.
    pub(super) fn take_worktree_ending(&mut self) -> Option<WorktreeEnding> {
        let ending = self.worktree_ending.take()?;
        let has_succeeded = self.agent.session.with_log(|log| {
            log.since(|event| matches!(event, Event::RunStarted { .. })).iter().all(|event| match event {
                Event::Result(result) => result.outcome == Outcome::Succeeded,
                Event::RunEnded { status, .. } => *status == Status::Done,
                // The user has asked for more.
                Event::Prompt { .. } => false,
                _ => true,
            })
        });
        if !has_succeeded {
            self.sender.send(None, Update::Notice("The worktree is kept.".to_owned()));
        }
        has_succeeded.then_some(ending)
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
            Op::Start(task) | Op::StartApart(task) if let Some(held) = &mut self.held => held.push(task),
            Op::Planned(task) if self.held.is_some() => {
                let error = Error::failed("Its folder is not ready yet.").hint("Send it again in a moment.");
                self.sender.send(request, Update::Refused(task, error));
            }
            // It has got its worktree, and its first task was then refused.
            Op::StartApart(task)
                if store.worktree_at(&repo.key())?.is_some_and(|own| own.id == session.id()) =>
            {
                self.start(task, None, request)
            }
            Op::StartApart(task) => {
                if let Err(error) = self.start_apart(task.clone()) {
                    self.sender.send(request, Update::Refused(task, error));
                }
            }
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
                self.run_beside(said, &call, request)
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
                // The count of changed files must agree with what these show.
                let shows_changes = matches!(query, Query::Status | Query::Diff(None));
                tokio::task::spawn_local(async move {
                    let answer = queries::answer(query, &session, &model).await;
                    let refreshes = shows_changes && answer.is_ok();
                    sender.send(request, answer.map_or_else(Update::Problem, Update::Answer));
                    if refreshes && let Err(error) = sender.send_status(&session, None) {
                        sender.send(None, Update::Problem(error));
                    }
                });
            }
            Op::Plan(on) => self.agent.set_planning(on)?,
            Op::SetMode(mode) => self.agent.set_mode(mode)?,
            Op::StopJob(number) => _ = session.jobs.stop(number, None)?,
            Op::SetModel(flags) => {
                self.agent.check_at_rest()?;
                self.agent.set_model(install.model(&flags)?);
            }
            // The switchboard takes these itself.
            Op::Open(_) | Op::EndWorktree(_) => {}
            Op::Rename(title) => {
                let title = tasks::rename(store, &session.id(), &title)?;
                self.sender.send(request, Update::Notice(format!("Named: {title}")));
            }
            Op::Queue(op) => {
                let queue = self.commons.queue.clone();
                let settings = self.agent.settings.clone();
                let workspace = session.workspace.clone();
                let sender = self.sender.clone();
                tokio::task::spawn_local(async move {
                    if let Err(error) = queue.perform(op, &workspace, settings, &sender).await {
                        sender.send(request, Update::Problem(error));
                    }
                });
            }
            Op::SendHandoff => self.spawn_aside(request, async |session, sender, cancel| {
                let workspace = &session.workspace;
                let context =
                    Context { launcher: session.launcher(cancel, &drop), ..Context::new(workspace) };
                let sent = handoff::send(Some(&session.id()), &workspace.repo, context).await?;
                sender.send(None, Update::Notice(sent));
                Ok(())
            }),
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
