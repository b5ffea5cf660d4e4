//! A run from start to end: answer the open calls, then ask the model, until neither is left.

use super::budget::{self, Budget};
use super::{Agent, Options, Task, Update, context};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::text;
use crate::state::checkpoints;
use crate::state::store::Request;
use crate::types::ending::Ending;
use crate::types::event::{Event, Outcome, Status};
use crate::types::snapshot::Snapshot;
use serde_json::json;
use std::rc::Rc;
use std::time::{Duration, Instant};
use tokio_util::sync::CancellationToken;

/// Android gives a job ten minutes.
const BURST: Duration = Duration::from_secs(8 * 60);

pub(super) fn paused() -> Error {
    Error::new(ErrorKind::Paused, crate::state::schedule::PAUSED)
}

pub(super) struct Run {
    pub(super) cancel: CancellationToken,
    pub(super) budget: Budget,
    /// The worktree at the start, until it has been described to the model.
    pub(super) opening: Option<Snapshot>,
}

impl Agent {
    pub(super) async fn run(self: Rc<Self>, task: Task, request: Option<Request>, cancel: CancellationToken) {
        let limits = self.options.borrow().limits;
        let mut run =
            Run { cancel: cancel.clone(), budget: Budget::new(limits, self.is_watched()), opening: None };
        let mut is_late = false;
        let outcome = {
            let mut work = std::pin::pin!(self.drive(&task, request, &mut run));
            // A time limit that the user set is wall time, and reaches into a stream or a command.
            tokio::select! {
                outcome = &mut work => outcome,
                () = tokio::time::sleep(Duration::from_secs(limits.max_seconds.unwrap_or(0))), if limits.max_seconds.is_some() => {
                    is_late = true;
                    cancel.cancel();
                    work.await
                }
            }
        };
        let is_burst = self.options.borrow().is_burst;
        let mut ending = outcome.unwrap_or_else(|error| match error.kind {
            ErrorKind::Cancelled if is_burst && self.is_leaving.get() => paused().into(),
            ErrorKind::Cancelled if is_late => {
                budget::reached_count(limits.max_seconds.unwrap_or(0), "second", "max-seconds").into()
            }
            _ => error.into(),
        });
        if is_burst && ending.status == Status::Limit && !ending.is_paused {
            // The limit that it names is only what the earlier bursts had left.
            ending.text = "The run reached a limit of its schedule's budget. Nothing is lost: open it from the brief to go on.".to_owned();
        }
        self.decision.take();
        if let Err(error) = self.close(&ending)
            && ending.status != Status::Failed
        {
            ending = error.into();
        }
        self.emit(Update::Ended(ending));
        if self.is_watched() {
            // The UI now waits for its user, which is when Android kills it.
            self.workspace.store.empty_the_log();
        }
    }

    async fn drive(&self, task: &Task, request: Option<Request>, run: &mut Run) -> Result<Ending> {
        // An earlier run may have been cut short by a full disk.
        self.recover_own(&run.cancel).await?;
        self.open_run(task, request)?;
        self.log_task(task, run).await?;
        run.opening = self.snapshot(&run.cancel)?;
        let began = Instant::now();
        loop {
            if run.cancel.is_cancelled() {
                return Err(Error::cancelled());
            } else if let Some(next) = self.with_log(|log| log.unanswered().into_iter().next()) {
                if let Some(waiting) = self.perform(&next, run).await? {
                    return Ok(waiting);
                }
            } else if self.with_log(|log| log.owes_reply()) {
                self.pause_if_due(began)?;
                self.step(run).await?;
            } else if let Some(ending) = self.conclude()? {
                return Ok(ending);
            }
        }
    }

    /// Between steps, where the log holds all that the next burst needs.
    fn pause_if_due(&self, began: Instant) -> Result<()> {
        let steps =
            self.with_log(|log| log.open_turn().iter().filter(|event| **event == Event::Step).count());
        let is_long =
            steps >= self.workspace.install.config.schedule.burst_steps.get() || began.elapsed() >= BURST;
        if is_long && self.options.borrow().is_burst { Err(paused()) } else { Ok(()) }
    }

    fn open_run(&self, task: &Task, request: Option<Request>) -> Result<()> {
        let is_waiting = self.with_log(|log| log.waiting().is_some());
        let resumed = self
            .with_log(|log| log.turn().map(str::to_owned))
            .filter(|_| is_waiting && *task == Task::Resume);
        let turn =
            resumed.or(request.as_ref().map(|request| request.turn.clone())).unwrap_or_else(text::new_id);
        if let Some(request) = request {
            // Locked first, so that a second process never takes a run that is starting for a dead one.
            self.journal.borrow_mut().own(&self.workspace.store)?;
            if !self.workspace.store.claim(&request)? {
                return Err(Error::failed(format!(
                    "Another thumb has just started the request {}.",
                    request.id
                ))
                .hint("Ask again for its result."));
            }
        }
        if *task != Task::Resume {
            // The card's own run ends here, so that nothing it owed is carried into this one.
            let dropping = self.with_log(|log| {
                crate::types::ending::dropping_events(log, "The waiting call was dropped for a new request.")
            });
            dropping.into_iter().try_for_each(|event| self.log(event))?;
        }
        let Options { mode, flags, .. } = self.options.borrow().clone();
        self.log(Event::RunStarted { turn, mode, flags, wants_reply: *task == Task::Resume && !is_waiting })
    }

    /// `None`, with a notice, if the repo cannot be read: the model may still be able to mend it.
    fn snapshot(&self, cancel: &CancellationToken) -> Result<Option<Snapshot>> {
        let (repo, store) = (&self.workspace.repo, &self.workspace.store);
        match checkpoints::take(repo, store, cancel) {
            Ok(snapshot) => self
                .log(Event::Snapshot { id: store.save_snapshot(&repo.key(), &snapshot)? })
                .map(|()| Some(snapshot)),
            Err(error) if error.kind == ErrorKind::Failed => {
                self.log(Event::Notice { text: error.to_string() }).map(|()| None)
            }
            Err(error) => Err(error),
        }
    }

    pub(super) fn refresh_context(&self, snapshot: Option<&Snapshot>, window: u64) -> Result<()> {
        let changed = self.with_log(|log| context::refresh(log, &self.workspace, snapshot, window))?;
        changed.into_iter().try_for_each(|event| self.log(event))
    }

    /// How the run ends, unless a plan has first to be put to the user.
    fn conclude(&self) -> Result<Option<Ending>> {
        let events = self.events();
        let log = super::Log(&events);
        let last = log.open_turn().iter().rev().find(|event| match event {
            Event::Result(result) => result.output.summary != crate::types::ending::NOT_RUN,
            other => matches!(other, Event::Reply(_)),
        });
        Ok(Some(match last {
            Some(Event::Reply(reply)) if reply.was_refused() => Ending::new(
                Status::Failed,
                "The model declined to go on.\nPut it another way, or start a new session.",
            ),
            Some(Event::Reply(reply)) if reply.ran_out_of_tokens() => Ending::new(
                Status::Limit,
                "The answer was cut off at the model's limit on tokens.\nSay \"continue\" for the rest.",
            ),
            Some(Event::Reply(reply))
                if reply.text().trim().is_empty()
                    && !log.open_turn().iter().any(|event| matches!(event, Event::Result(_))) =>
            {
                Ending::new(
                    Status::Failed,
                    "The model sent an empty answer.\nTry again, or use another model.",
                )
            }
            Some(Event::Reply(reply)) if log.is_planning() && !reply.text().trim_end().ends_with('?') => {
                self.log_phrase("", "plan", &json!({"plan": reply.text()}))?;
                return Ok(None);
            }
            Some(Event::Reply(reply)) => Ending::new(Status::Done, reply.text()),
            Some(Event::Result(result))
                if result.outcome != Outcome::Succeeded && result.output.summary != super::calls::DENIED =>
            {
                Ending::new(Status::Failed, &result.output.text)
            }
            Some(Event::Result(result)) => Ending::new(Status::Done, &result.output.text),
            _ => Ending::new(Status::Done, ""),
        }))
    }

    fn close(&self, ending: &Ending) -> Result<()> {
        if !self.with_log(|log| log.is_running() && log.open_receipt().is_none()) {
            return Ok(());
        }
        self.learn()?;
        let had_effect =
            self.with_log(|log| log.open_turn().iter().any(|event| matches!(event, Event::Receipt(_))));
        self.with_log(|log| crate::types::ending::closing_events(log, ending))
            .into_iter()
            .try_for_each(|event| self.log(event))?;
        let closing = if had_effect { self.snapshot(&CancellationToken::new())? } else { None };
        crate::clients::automation::captures::expire(&self.workspace.install.dirs);
        self.workspace.store.prune(&self.workspace.repo.key())?;
        self.report_situation(closing.map(|snapshot| snapshot.paths().len())).or_else(|error| {
            match error.kind {
                ErrorKind::Storage => Err(error),
                _ => Ok(()),
            }
        })
    }
}
