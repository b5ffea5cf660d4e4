//! The tick: for each schedule, one burst of what is unfinished, or else of what is due.

mod jobs;

use super::commands;
use super::launch::{self, LaunchOptions, Opened};
use super::pocket::notice;
use super::protocol::Op;
use crate::agent::task::Task;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::{clock, runtime};
use crate::state::journal::{self, Journal};
use crate::state::schedule::queue::QueuedTask;
use crate::state::schedule::{self, Progress, conditions, timer, worktree};
use crate::state::workspace::{Context, Workspace};
use crate::system::phone::{Capability, Notification};
use crate::types::ending::Ending;
use crate::types::event::{Event, Status};
use crate::types::schedule::{Missed, Occurrence, Plan, QUEUE};
use crate::types::settings::ModelChoice;

/// Worktrees with uncommitted work that one schedule may pile up.
const MAX_KEPT: usize = 10;

/// What a tick needs from the process that runs it.
#[derive(Clone, Copy)]
pub(crate) struct Runner {
    /// Runs the op to its end and prints nothing of it.
    pub(crate) run: fn(Opened, Op, may_alert: bool) -> Result<Ending>,
    /// What would stop a run, for the self check.
    pub(crate) faults: fn() -> Result<Vec<String>>,
    pub(crate) warn: fn(&str),
    /// The process has been asked to end, so no further schedule gets its turn.
    pub(crate) is_exiting: fn() -> bool,
}

/// An occurrence as users see it.
#[derive(serde::Serialize)]
pub(crate) struct RunSummary {
    /// Also its session's.
    id: String,
    pub(crate) schedule: String,
    due: i64,
    pub(crate) status: &'static str,
    pub(crate) text: String,
    pub(crate) branch: Option<String>,
    worktree: Option<String>,
}

impl RunSummary {
    pub(crate) fn new(occurrence: Occurrence, workspace: &Workspace) -> Result<Self> {
        let progress = schedule::progress(&occurrence, &workspace.store)?;
        let folder = worktree::folder(&occurrence, &workspace.install.dirs);
        Ok(Self {
            status: progress.name(),
            text: if let Progress::Over(_, text) = progress { text } else { String::new() },
            worktree: occurrence.branch.is_some().then(|| folder.display().to_string()),
            id: occurrence.id,
            schedule: occurrence.schedule,
            due: occurrence.due,
            branch: occurrence.branch,
        })
    }

    fn deferred(schedule: &str, due: i64, text: String) -> Self {
        let id = schedule.to_owned();
        Self { schedule: id.clone(), id, due, status: "deferred", text, branch: None, worktree: None }
    }
}

impl From<QueuedTask> for RunSummary {
    fn from(QueuedTask { id, state, text, time, .. }: QueuedTask) -> Self {
        Self { id, schedule: QUEUE.to_owned(), due: time, status: state, text, branch: None, worktree: None }
    }
}

#[derive(Default)]
pub(crate) struct Tick {
    pub(crate) runs: Vec<RunSummary>,
    /// The runner has been warned of each.
    pub(crate) had_errors: bool,
}

pub(crate) fn tick(runner: Runner) -> Result<Tick> {
    let scheduler = Scheduler::open(runner).inspect_err(|error| {
        // Nobody sees a job's output, and no schedule can run until this is mended.
        let _ = notice::post(&notice::about("tick", "thumb: schedules cannot run", &error.to_string()));
    })?;
    let store = &scheduler.workspace.store;
    let mut tick = Tick::default();
    let schedules = store.schedules()?;
    for schedule in &schedules {
        match scheduler.advance(&schedule.id) {
            Ok(run) => tick.runs.extend(run),
            // One schedule's trouble is not the others'.
            Err(error) => {
                (runner.warn)(&format!("thumb: schedule {}: {error}", schedule.id));
                tick.had_errors = true;
            }
        }
        if (runner.is_exiting)() {
            break;
        }
    }
    store.prune_occurrences()?;
    // With nothing to run, what started this tick may be a job that was left behind.
    let is_left_over = !timer::is_wanted(store)? && Capability::Jobs.is_present();
    if (is_left_over || timer::is_missing(scheduler.context())?)
        && let Some(note) = runtime::new()?.block_on(timer::sync(scheduler.context()))
    {
        (runner.warn)(&note);
    }
    Ok(tick)
}

pub(super) struct Scheduler {
    pub(super) workspace: Workspace,
    runner: Runner,
}

impl Scheduler {
    pub(super) fn open(runner: Runner) -> Result<Self> {
        let (install, store) = launch::load(&ModelChoice::default(), runner.warn)?;
        Ok(Self { workspace: Workspace { repo: install.repo("/".as_ref())?, install, store }, runner })
    }

    pub(super) fn context(&self) -> Context<'_> {
        Context::new(&self.workspace)
    }

    /// Gives one schedule its turn.
    fn advance(&self, id: &str) -> Result<Option<RunSummary>> {
        let store = &self.workspace.store;
        let Some(_lock) = store.lock(&format!("schedule-{id}"))? else { return Ok(None) };
        let Some(schedule) = store.schedule(id)? else { return Ok(None) };
        let plan = &schedule.plan;
        let timing = plan.timing()?;
        let now = clock::now();
        if schedule.cursor > now + 86_400 {
            // The clock was wrong, and the schedule must not sleep until it catches up.
            store.set_cursor(id, now)?;
            return Ok(None);
        }
        let due = timing.due(schedule.cursor, now);
        if let Some(open) = store.occurrences(Some(id))?.into_iter().find(|run| run.status.is_none()) {
            match self.settle(&open)? {
                Progress::Running => return Ok(None),
                Progress::Paused => {
                    return match self.check_conditions(plan) {
                        Ok(()) => self.run(&open, false),
                        Err(why) => Ok(Some(RunSummary::deferred(id, open.due, why.message))),
                    };
                }
                Progress::Waiting if due.is_some() && self.has_card_expired(&open)? => {
                    let why = "Its card expired, and the next run took its place.";
                    runtime::new()?.block_on(schedule::stop(id, why, self.context()))?;
                }
                Progress::Waiting => {
                    let why = "Its last run waits in the inbox.".to_owned();
                    return Ok(due.map(|due| RunSummary::deferred(id, due, why)));
                }
                Progress::Over(status, text) => {
                    store.end_occurrence(&open.id, status, &text)?;
                    if store.session(&open.id)?.is_none() {
                        runtime::new()?.block_on(worktree::clear(id, self.context()))?;
                    }
                    if due.is_none() {
                        return self.summary(&open.id);
                    }
                }
            }
        }
        let Some(due) = due else { return Ok(None) };
        let is_missed = now - due > plan.window_seconds && plan.missed == Missed::Skip;
        if !is_missed
            && let Err(why) =
                jobs::check_allowed(plan, &self.workspace).and_then(|()| self.check_conditions(plan))
        {
            return Ok(Some(RunSummary::deferred(id, due, why.message)));
        }
        let Some(occurrence) = store.claim_occurrence(&schedule, due)? else { return Ok(None) };
        if is_missed {
            store.end_occurrence(&occurrence.id, Status::Cancelled, "It was missed, and skipped.")?;
        } else if let Some(job) = plan.job {
            let news = jobs::run(job, &schedule, &self.workspace, self.runner.faults);
            let ending = news.map_or_else(Ending::from, |news| Ending::new(Status::Done, news));
            if !ending.text.is_empty() {
                self.notify(&occurrence, &plan.title(), &ending.text);
            }
            store.end_occurrence(&occurrence.id, ending.status, &ending.text)?;
        } else {
            return self.run(&occurrence, true);
        }
        self.summary(&occurrence.id)
    }

    fn summary(&self, id: &str) -> Result<Option<RunSummary>> {
        self.workspace.store.occurrence(id)?.map(|run| RunSummary::new(run, &self.workspace)).transpose()
    }

    pub(super) fn check_conditions(&self, plan: &Plan) -> Result<()> {
        runtime::new()?.block_on(conditions::check(plan, self.context()))
    }

    fn has_card_expired(&self, open: &Occurrence) -> Result<bool> {
        let Some(Event::Asked(ask)) = self.workspace.store.last_event(&open.id, "asked")? else {
            return Ok(false);
        };
        Ok(ask.expires.is_some_and(|expires| expires <= clock::now()))
    }

    /// Where it stands, once whatever a kill left open has been closed from evidence.
    pub(super) fn settle(&self, open: &Occurrence) -> Result<Progress> {
        let store = &self.workspace.store;
        let unstarted = Progress::Over(Status::Failed, "thumb was cut off before this run began.".to_owned());
        let Some(session) = store.session(&open.id)? else { return Ok(unstarted) };
        let Some(mut journal) = Journal::try_open(store, &open.id, &session.repo)? else {
            return Ok(Progress::Running);
        };
        launch::settle(&self.workspace, &mut journal)?;
        if journal.log().turn().is_none() { Ok(unstarted) } else { schedule::progress(open, store) }
    }

    /// Runs one burst, and records the occurrence's end if that was its last.
    fn run(&self, occurrence: &Occurrence, is_new: bool) -> Result<Option<RunSummary>> {
        let store = &self.workspace.store;
        match self.burst(occurrence, is_new) {
            Err(error) if error.kind == ErrorKind::Storage => return Err(error),
            Err(error) => {
                store.end_occurrence(&occurrence.id, Status::Failed, &error.to_string())?;
                self.notify(occurrence, "a scheduled run could not start", &error.to_string());
            }
            Ok(ending) => match schedule::progress(occurrence, store)? {
                Progress::Paused if ending.status == Status::Limit => {}
                Progress::Waiting => {}
                _ => store.end_occurrence(&occurrence.id, ending.status, &ending.text)?,
            },
        }
        if store.schedule(&occurrence.schedule)?.is_none() {
            runtime::new()?.block_on(worktree::clear(&occurrence.schedule, self.context()))?;
        }
        self.summary(&occurrence.id)
    }

    /// The grants need no check here: each is looked up, and spent, at the call that it covers.
    fn burst(&self, occurrence: &Occurrence, is_new: bool) -> Result<Ending> {
        let plan = &occurrence.plan;
        let (install, store) = launch::load(&plan.flags, self.runner.warn)?;
        let op = if is_new {
            commands::op(&plan.prompt, Vec::new()).map_err(|ending| Error::failed(ending.text))?
        } else {
            Op::Start(Task::Resume)
        };
        if !matches!(op, Op::Start(Task::Act { .. })) {
            install.model(&plan.flags)?.check()?;
        }
        if is_new {
            runtime::new()?.block_on(self.create_worktree(occurrence))?;
        }
        let repo = install.repo(&worktree::folder(occurrence, &install.dirs))?.key();
        let journal = Journal::try_open(&store, &occurrence.id, &repo)?
            .ok_or_else(|| journal::in_use(&occurrence.id))?;
        // Making the worktree took time, and from here on a stop can find the session.
        store.create_session(&occurrence.id, &repo)?;
        if let Progress::Over(status, text) = schedule::progress(occurrence, &store)? {
            return Ok(Ending::new(status, text));
        }
        let launch =
            LaunchOptions { flags: plan.flags.clone(), mode: Some(plan.mode), ..LaunchOptions::default() };
        (self.runner.run)(launch.open_with(install, store, journal)?, op, self.may_alert(plan))
    }

    async fn create_worktree(&self, occurrence: &Occurrence) -> Result<()> {
        let kept = worktree::clear(&occurrence.schedule, self.context()).await?;
        if kept.len() >= MAX_KEPT {
            return Err(Error::failed(format!("{MAX_KEPT} earlier runs have left uncommitted work."))
                .hint(format!("Commit it or delete its folder, starting with {}.", kept[0])));
        }
        worktree::create(occurrence, self.context()).await
    }

    pub(super) fn may_alert(&self, plan: &Plan) -> bool {
        let hours = self.workspace.install.config.schedule.quiet_hours;
        !plan.timing().is_ok_and(|timing| timing.is_quiet(hours, clock::now()))
    }

    /// The tick's own output says the same, for where there is no phone.
    pub(super) fn notify(&self, occurrence: &Occurrence, title: &str, text: &str) {
        let silent = notice::about(&occurrence.schedule, &format!("thumb: {title}"), text);
        if self.workspace.install.config.notify.enabled
            && Capability::Notify.is_present()
            && let Err(error) =
                notice::post(&Notification { alerts: self.may_alert(&occurrence.plan), ..silent })
        {
            (self.runner.warn)(&format!("thumb: {error}"));
        }
    }
}
