//! A run from start to end: answer the open calls, then ask the model, until neither is left.

use super::authorize::Authorizer;
use super::budget::{self, Budget};
use super::call::{MAX_OVERLAPPING, Pipeline};
use super::hooks::{EndedRun, Hook, commands};
use super::mailbox::Mailbox;
use super::protocol::{Activity, RunPolicy, RunSettings};
use super::repeats::{self, Loop};
use super::session::Session;
use super::step::Step;
use super::task::Task;
use super::{environment, no_answer, recovery, untested};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::text;
use crate::state::schedule;
use crate::state::setup::Setup;
use crate::state::store::RunRequest;
use crate::state::workspace::Workspace;
use crate::system::programs;
use crate::tools::{plan, trust};
use crate::types::ending::{self, Conclusion, Ending};
use crate::types::event::{Event, Source, Status};
use crate::types::log::Log;
use crate::types::open_calls::Unanswered;
use crate::types::settings::Limits;
use crate::types::snapshot::Snapshot;
use std::rc::Rc;
use std::time::{Duration, Instant};
use tokio_util::sync::CancellationToken;

/// Android gives a job ten minutes.
const BURST: Duration = Duration::from_secs(8 * 60);

pub(super) struct Run {
    pub(super) session: Rc<Session>,
    pub(super) settings: RunSettings,
    pub(super) hooks: Rc<[Box<dyn Hook>]>,
    pub(super) mailbox: Rc<Mailbox>,
    pub(super) budget: Budget,
    pub(super) cancel: CancellationToken,
}

impl Run {
    pub(super) async fn run(self, task: Task, request: Option<RunRequest>) {
        let outcome = match self.open(&task, request).await {
            Ok(()) => self.work_until_deadline(&task).await,
            Err(error) => Err(error),
        };
        let is_scheduled = self.session.policy.is_scheduled();
        let mut ending = match outcome {
            Ok(ending) => ending,
            Err(error)
                if error.kind == ErrorKind::Cancelled && is_scheduled && self.mailbox.is_closing.get() =>
            {
                budget::paused().into()
            }
            Err(error) => error.into(),
        };
        if is_scheduled && ending.status == Status::Limit && !ending.is_paused() {
            // The limit that it names is only what the earlier bursts had left.
            ending.text = "The run reached a limit of its schedule's budget. Nothing is lost: open it from the brief to go on.".to_owned();
        }
        ending.seconds = self.budget.seconds_worked();
        self.mailbox.decision.take();
        if let Err(error) = self.close(&ending)
            && ending.status != Status::Failed
        {
            ending = error.into();
        }
        self.session.emit(Activity::Ended(ending));
    }

    async fn work_until_deadline(&self, task: &Task) -> Result<Ending> {
        let mut work = std::pin::pin!(self.work(task));
        let Some((left, too_late)) = self.session.with_log(budget::deadline) else { return work.await };
        if let Ok(outcome) = tokio::time::timeout(left, &mut work).await {
            return outcome;
        }
        self.cancel.cancel();
        work.await.map_err(|error| if error.kind == ErrorKind::Cancelled { too_late } else { error })
    }

    async fn work(&self, task: &Task) -> Result<Ending> {
        let Self { session, hooks, mailbox, budget, cancel, .. } = self;
        if let Task::Compact { focus } = task {
            let step = Step { session, model: &self.settings.model, mailbox, budget, cancel };
            let told = step.compact_on_request(focus).await?;
            // A prompt may have come meanwhile.
            if mailbox.prompts.borrow().is_empty() && !session.with_log(|log| log.owes_reply()) {
                return Ok(Ending::new(Status::Done, told));
            }
        } else if self.offers_trust(task)? {
            session.log(Event::Phrase { said: String::new(), call: trust::call("").to_call() })?;
            mailbox.prompts.borrow_mut().push_back(task.clone());
        } else {
            self.submit(task).await?;
        }
        let mut stops_blocked = 0;
        let mut worktree = self.snapshot(cancel)?;
        let began = Instant::now();
        let mut is_asked_again = false;
        let mut knows_versions = false;
        loop {
            let model = &*mailbox.model.borrow().clone().unwrap_or_else(|| self.settings.model.clone());
            if cancel.is_cancelled() {
                return Err(Error::cancelled());
            } else if let open @ [next, ..] = &self.next_calls()[..] {
                if !next.by_user {
                    budget.check_call(session)?;
                }
                let authorizer = Authorizer { session, mailbox, budget };
                let pipeline = Pipeline { session, model, hooks, authorizer, cancel };
                if !pipeline.perform_looks(open).await?
                    && let Some(waiting) = pipeline.perform(next).await?
                {
                    return Ok(waiting);
                }
            } else if !mailbox.prompts.borrow().is_empty() {
                self.submit_held().await?;
            } else if std::mem::take(&mut is_asked_again) || session.with_log(|log| log.owes_reply()) {
                self.break_loop()?;
                self.pause_if_due(began)?;
                if !std::mem::replace(&mut knows_versions, true) {
                    let Workspace { install, repo, .. } = &*session.workspace;
                    let folder = environment::start_folder(repo);
                    let launcher = session.launcher(cancel, &drop);
                    programs::learn_versions(&repo.root, &folder, &install.dirs, launcher).await;
                }
                Step { session, model, mailbox, budget, cancel }.take(&mut worktree).await?;
            } else if let Some(note) = session.with_log(|log| no_answer::ask_again(log, &session.tools))? {
                session.log(note)?;
                is_asked_again = true;
            } else {
                match session.with_log(ending::conclusion) {
                    Conclusion::Ending(ending) => {
                        let is_answer = ending.status == Status::Done
                            && session.with_log(|log| log.open_turn().last_reply().is_some());
                        is_asked_again = is_answer
                            && commands::before_stop(session, &ending.text, stops_blocked, cancel).await?;
                        stops_blocked += usize::from(is_asked_again);
                        // A prompt may have come while the hooks ran.
                        if is_asked_again
                            || !mailbox.prompts.borrow().is_empty()
                            || session.with_log(|log| log.owes_reply())
                        {
                            continue;
                        }
                        let untested = session.with_log(|log| untested::notice(log, &session.workspace.repo));
                        session.log_all(untested.map(|text| Event::Notice { text }))?;
                        return Ok(ending);
                    }
                    Conclusion::Plan(text) => session
                        .log(Event::Phrase { said: String::new(), call: plan::call(&text).to_call() })?,
                }
            }
        }
    }

    fn next_calls(&self) -> Vec<Unanswered> {
        self.session.with_index(|index| index.open_calls().iter().take(MAX_OVERLAPPING).cloned().collect())
    }

    /// The card comes before a prompt, so that the hooks see that prompt and the model is offered the servers.
    fn offers_trust(&self, task: &Task) -> Result<bool> {
        Ok(self.session.policy == RunPolicy::Interactive
            && matches!(task, Task::Prompt { .. })
            && Setup::of(&self.session.workspace)?.take_offer()?)
    }

    async fn submit(&self, task: &Task) -> Result<()> {
        if let Task::Prompt { text, .. } = task {
            let is_first = !self.mailbox.has_started.replace(true);
            commands::before_prompt(&self.session, text, is_first, &self.cancel).await?;
        }
        task.log(&self.session, &self.cancel).await
    }

    /// A prompt that is blocked does not end the work on an earlier one.
    async fn submit_held(&self) -> Result<()> {
        let Some(task) = self.mailbox.prompts.borrow_mut().pop_front() else { return Ok(()) };
        match self.submit(&task).await {
            Err(error)
                if error.kind == ErrorKind::Failed && self.session.with_log(|log| log.owes_reply()) =>
            {
                self.session.log(Event::Notice { text: error.to_string() })
            }
            other => other,
        }
    }

    fn break_loop(&self) -> Result<()> {
        let session = &self.session;
        match session.with_log(|log| repeats::check(log, &session.tools)) {
            None => Ok(()),
            Some(Loop::Warn { text, note }) => {
                session.log(Event::Context { source: Source::Note, text, note })
            }
            // A limit that has a flag says more about how to go on.
            Some(Loop::Stop(error)) => session.with_log(|log| self.budget.check_step(log)).and(Err(error)),
        }
    }

    /// Between steps, where the log holds all that the next burst needs.
    fn pause_if_due(&self, began: Instant) -> Result<()> {
        if !self.session.policy.is_scheduled() {
            return Ok(());
        }
        let is_step = |event: &&Event| **event == Event::Step;
        let steps = self.session.with_log(|log| log.open_turn().iter().filter(is_step).count());
        let most = self.session.workspace.install.config.schedule.burst_steps.get();
        if steps >= most || began.elapsed() >= BURST { Err(budget::paused()) } else { Ok(()) }
    }

    async fn open(&self, task: &Task, request: Option<RunRequest>) -> Result<()> {
        let session = &self.session;
        // An earlier run may have been cut short by a full disk.
        recovery::settle_own(session, &self.cancel).await?;
        let is_resuming = *task == Task::Resume;
        let takes_up_card = is_resuming && session.with_index(|index| index.waiting().is_some());
        let turn = if takes_up_card {
            session.with_index(|index| index.turn().map(str::to_owned))
        } else {
            request.as_ref().map(|request| request.turn.clone())
        };
        if let Some(request) = request {
            self.claim(&request)?;
        }
        if !is_resuming {
            // The card's own run ends here, so that nothing it owed is carried into this one.
            let why = "The waiting call was dropped for a new request.";
            session.log_all(session.with_log(|log| ending::dropping_events(log, why)))?;
        }
        session.log(Event::RunStarted {
            turn: turn.unwrap_or_else(text::new_id),
            mode: self.settings.mode,
            flags: self.settings.model.flags().clone(),
            wants_reply: is_resuming && !takes_up_card,
            limits: self.new_limits(takes_up_card)?,
        })
    }

    fn claim(&self, request: &RunRequest) -> Result<()> {
        let store = &self.session.workspace.store;
        // Locked first, so that a second process never takes a run that is starting for a dead one.
        self.session.journal.borrow_mut().own(store)?;
        if store.claim(request)? {
            return Ok(());
        }
        Err(Error::failed(format!("Another thumb has just started the request {}.", request.id))
            .hint("Ask again for its result."))
    }

    /// A run that takes up a card goes on with the budget of the run that asked, unless flags give it a new one.
    fn new_limits(&self, takes_up_card: bool) -> Result<Option<Limits>> {
        let mut limits = self.settings.limits;
        if takes_up_card
            && let Some(earlier) = self.session.with_log(|log| log.budget().map(|(limits, _)| limits))
        {
            return Ok((limits != Limits::default()).then(|| limits.or(earlier)));
        }
        let workspace = &self.session.workspace;
        if let Some(occurrence) = workspace.store.occurrence(&self.session.id())?
            && occurrence.status.is_none()
        {
            limits = limits.or(schedule::limits_left(&occurrence, &workspace.store)?);
        }
        Ok(Some(limits.or(workspace.install.config.limits)))
    }

    /// `None`, with a notice, if the repo cannot be read: the model may still be able to mend it.
    fn snapshot(&self, cancel: &CancellationToken) -> Result<Option<Snapshot>> {
        match self.session.checkpoint(cancel) {
            Ok((id, snapshot)) => {
                self.session.log(Event::Snapshot { id })?;
                Ok(Some(snapshot))
            }
            Err(error) if error.kind == ErrorKind::Failed => {
                self.session.log(Event::Notice { text: error.to_string() })?;
                Ok(None)
            }
            Err(error) => Err(error),
        }
    }

    fn close(&self, ending: &Ending) -> Result<()> {
        for task in self.mailbox.prompts.take() {
            if let Task::Prompt { text, .. } = task {
                self.session.log(Event::Notice { text: format!("Not sent: {text}") })?;
            }
        }
        let events = self.session.events();
        let log = Log(&events);
        if !log.is_running() || log.open_receipt().is_some() {
            return Ok(());
        }
        self.session.log_all(ending::closing_events(log, ending))?;
        let turn = log.open_turn();
        let had_effect = turn.receipts().next().is_some();
        // Each effect has recorded its own changes, so Stop need not wait for this.
        let worktree = match had_effect.then(|| self.snapshot(&self.cancel)) {
            Some(Err(error)) if error.kind == ErrorKind::Cancelled => None,
            taken => taken.transpose()?.flatten(),
        };
        let finished = EndedRun { turn, worktree: worktree.as_ref() };
        self.hooks.iter().try_for_each(|hook| hook.after_run(&self.session, &finished))
    }
}
