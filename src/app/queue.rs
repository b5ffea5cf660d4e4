//! Running what is queued. `state/schedule/queue.rs` adds, lists and removes.

use super::launch::{self, LaunchOptions};
use super::protocol::Op;
use super::scheduler::{Runner, Scheduler};
use super::{commands, tasks, worktree};
use crate::agent::task::Task;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::runtime;
use crate::state::journal::{self, Journal};
use crate::state::schedule::queue::{self, QueuedTask};
use crate::state::schedule::{self, Progress, timer};
use crate::system::phone::Capability;
use crate::types::ending::Ending;
use crate::types::event::{Event, Status};
use crate::types::schedule::{Occurrence, QUEUE};
use std::time::Instant;

/// Gives each task its turn, oldest first, and returns those that moved or had to wait. It does not wait for the
/// network, and starts no burst after `until`.
pub(crate) fn run(runner: Runner, until: Option<Instant>) -> Result<Vec<QueuedTask>> {
    let scheduler = Scheduler::open(runner)?;
    let store = &scheduler.workspace.store;
    let is_open = |task: &Occurrence| task.status.is_none();
    if !store.occurrences(Some(QUEUE))?.iter().any(is_open) {
        return Ok(Vec::new());
    }
    let Some(_lock) = store.lock(&format!("schedule-{QUEUE}"))? else {
        (runner.warn)("Another thumb is running the queue.");
        return Ok(Vec::new());
    };
    let mut queue =
        Queue { scheduler: &scheduler, runner, until, waiting_repos: Vec::new(), is_stopped: false };
    let mut seen = Vec::new();
    let mut moved = Vec::new();
    // Read afresh each time, since tasks are added and removed meanwhile.
    while queue.may_go_on()
        && let Some(task) =
            store.occurrences(Some(QUEUE))?.into_iter().find(|it| is_open(it) && !seen.contains(&it.id))
    {
        seen.push(task.id.clone());
        moved.extend(queue.advance(&task)?);
    }
    if !timer::is_wanted(store)?
        && Capability::Jobs.is_present()
        && let Some(note) = runtime::new()?.block_on(timer::sync(scheduler.context()))
    {
        (runner.warn)(&note);
    }
    Ok(moved)
}

struct Queue<'a> {
    scheduler: &'a Scheduler,
    runner: Runner,
    until: Option<Instant>,
    /// A task of each had to wait, and the later ones may build on it.
    waiting_repos: Vec<String>,
    is_stopped: bool,
}

impl Queue<'_> {
    fn may_go_on(&self) -> bool {
        !self.is_stopped
            && !(self.runner.is_exiting)()
            && self.until.is_none_or(|until| Instant::now() < until)
    }

    fn advance(&mut self, task: &Occurrence) -> Result<Option<QueuedTask>> {
        let store = &self.scheduler.workspace.store;
        if queue::has_begun(task, store)? {
            match self.scheduler.settle(task)? {
                Progress::Running | Progress::Waiting => return Ok(None),
                Progress::Over(status, text) => {
                    store.end_occurrence(&task.id, status, &text)?;
                    return self.summary(task);
                }
                Progress::Paused => {}
            }
        }
        loop {
            if let Err(why) = self.check_ready(task) {
                return self.defer(task, why.message);
            }
            let replies = self.replies(task)?;
            let ending = match self.burst(task) {
                Err(error) if error.kind == ErrorKind::Storage => return Err(error),
                Err(error) => {
                    store.end_occurrence(&task.id, Status::Failed, &error.to_string())?;
                    self.scheduler.notify(task, "a queued task could not start", &error.to_string());
                    return self.summary(task);
                }
                Ok(ending) => ending,
            };
            let was_answered = self.replies(task)? > replies;
            match schedule::progress(task, store)? {
                Progress::Paused if was_answered && self.may_go_on() => continue,
                Progress::Paused => return self.defer(task, schedule::PAUSED.to_owned()),
                Progress::Waiting => {}
                _ => store.end_occurrence(&task.id, ending.status, &ending.text)?,
            }
            // A key that is refused, or an account with no credit, would use up the rest as well.
            self.is_stopped = ending.status == Status::Failed && !was_answered && needs_model(task);
            return self.summary(task);
        }
    }

    /// The error says what the task waits for.
    fn check_ready(&self, task: &Occurrence) -> Result<()> {
        let workspace = &self.scheduler.workspace;
        let plan = &task.plan;
        if self.waiting_repos.contains(&plan.repo) {
            return Err(Error::failed("It comes after a task that has to wait."));
        } else if !plan.worktree
            && let Some(other) = tasks::running_in(&workspace.store, &plan.repo)?
        {
            return Err(Error::failed(format!("The session {} is at work in its folder.", other.id)));
        } else if needs_model(task) {
            launch::load(&plan.flags, self.runner.warn)?.0.model(&plan.flags)?.check()?;
        }
        self.scheduler.check_conditions(plan)
    }

    fn burst(&self, task: &Occurrence) -> Result<Ending> {
        let plan = &task.plan;
        let (install, store) = launch::load(&plan.flags, self.runner.warn)?;
        let folder = store.session(&task.id)?.map(|session| session.repo);
        let mut journal = Journal::try_open(&store, &task.id, folder.as_ref().unwrap_or(&plan.repo))?
            .ok_or_else(|| journal::in_use(&task.id))?;
        let op = if journal.log().turn().is_some() {
            Op::Start(Task::Resume)
        } else {
            commands::op(&plan.prompt, Vec::new()).map_err(|ending| Error::failed(ending.text))?
        };
        if plan.worktree && folder.is_none() {
            journal.repo = runtime::new()?.block_on(self.create_worktree(task))?;
        }
        // From here on, a removal can find the session and stop it.
        store.create_session(&task.id, &journal.repo)?;
        if !store.is_occurrence_open(&task.id)? {
            return Ok(Ending::new(Status::Cancelled, ""));
        }
        let launch =
            LaunchOptions { flags: plan.flags.clone(), mode: Some(plan.mode), ..LaunchOptions::default() };
        (self.runner.run)(launch.open_with(install, store, journal)?, op, self.scheduler.may_alert(plan))
    }

    async fn create_worktree(&self, task: &Occurrence) -> Result<String> {
        let context = self.scheduler.context();
        let repo = context.install.repo(task.plan.repo.as_ref())?;
        // A kill may have left one half set up.
        if let Some(unused) = context.store.worktrees()?.iter().find(|worktree| worktree.id == task.id) {
            worktree::abandon(unused, context.install.git(&repo.root, context.launcher), context).await?;
        }
        Ok(worktree::create(&task.id, &task.plan.prompt, &repo, context).await?.folder)
    }

    fn replies(&self, task: &Occurrence) -> Result<usize> {
        let events = self.scheduler.workspace.store.events(&task.id)?;
        Ok(events.iter().filter(|(_, event)| matches!(event, Event::Reply(_))).count())
    }

    fn defer(&mut self, task: &Occurrence, why: String) -> Result<Option<QueuedTask>> {
        self.waiting_repos.push(task.plan.repo.clone());
        Ok(self.summary(task)?.map(|summary| QueuedTask { text: why, has_trouble: true, ..summary }))
    }

    fn summary(&self, task: &Occurrence) -> Result<Option<QueuedTask>> {
        let store = &self.scheduler.workspace.store;
        store.occurrence(&task.id)?.map(|now| QueuedTask::new(now, store)).transpose()
    }
}

fn needs_model(task: &Occurrence) -> bool {
    !matches!(commands::op(&task.plan.prompt, Vec::new()), Ok(Op::Start(Task::Act { .. })))
}
