//! `schedule tick`: for each schedule, one burst of what is unfinished, or else of what is due.

use super::args::Format;
use super::headless::{self, Front};
use super::schedule::Outcome;
use super::{data, jobs};
use crate::agent::recovery;
use crate::agent::task::Task;
use crate::app::commands;
use crate::app::launch::LaunchOptions;
use crate::app::pocket::notice;
use crate::app::protocol::Op;
use crate::base::clock;
use crate::base::error::{Error, ErrorKind, Result};
use crate::frontend::output;
use crate::state::journal::Journal;
use crate::state::schedule::{self, Progress, conditions, timer, worktree};
use crate::state::workspace::Workspace;
use crate::system::phone::{Capability, Notification};
use crate::types::ending::Ending;
use crate::types::event::Status;
use crate::types::log::Log;
use crate::types::schedule::{Missed, Occurrence, Schedule};
use std::time::Duration;

/// Worktrees with uncommitted work that one schedule may pile up.
const MAX_KEPT: usize = 10;

pub(super) fn run(format: Format) -> Result<u8> {
    // Nobody sees a job's output, and no schedule can run until this is mended.
    let (workspace, _) = data::open(None).inspect_err(|error| {
        let _ = notice::post(&notice::about("tick", "thumb: schedules cannot run", &error.to_string()));
    })?;
    let (mut outcomes, mut code) = (Vec::new(), 0);
    let schedules = workspace.store.schedules()?;
    for schedule in &schedules {
        match tick(&schedule.id, &workspace) {
            Ok(outcome) => outcomes.extend(outcome),
            // One schedule's trouble is not the others'.
            Err(error) => {
                output::err(&format!("thumb: schedule {}: {error}", schedule.id));
                code = 1;
            }
        }
        if headless::was_signalled() {
            break;
        }
    }
    workspace.store.prune_occurrences()?;
    data::with_scope(&workspace, async |scope| {
        if Capability::Jobs.is_present() && timer::is_set(scope.for_schedules())? == schedules.is_empty() {
            timer::keep_in_step(scope.for_schedules()).await.as_deref().map(output::err);
        }
        Ok(())
    })?;
    // cron mails whatever is printed.
    if format.json || !outcomes.is_empty() || std::io::IsTerminal::is_terminal(&std::io::stdout()) {
        output::list(&outcomes, format.json, "Nothing is due.", |outcome| {
            format!("{}  {}", outcome.schedule, outcome.describe())
        });
    }
    Ok(code)
}

fn tick(id: &str, workspace: &Workspace) -> Result<Option<Outcome>> {
    let store = &workspace.store;
    let Some(_alone) = store.lock(&format!("schedule-{id}"))? else { return Ok(None) };
    let Some(schedule) = store.schedule(id)? else { return Ok(None) };
    let (timing, now) = (schedule.plan.timing()?, clock::now());
    if schedule.cursor > now + 86_400 {
        // The clock was wrong, and the schedule must not sleep until it catches up.
        return store.set_cursor(id, now).map(|()| None);
    }
    let due = timing.due(schedule.cursor, now);
    let deferred = |due, why: Error| Ok(Some(Outcome::waiting(&schedule, due, why.message)));
    let conditions = || {
        data::with_scope(workspace, async |scope| {
            conditions::check(&schedule.plan, scope.for_schedules()).await
        })
    };
    if let Some(open) =
        store.occurrences(Some(id))?.into_iter().find(|occurrence| occurrence.status.is_none())
    {
        match settle(&open, workspace)? {
            Progress::Running => return Ok(None),
            Progress::Paused => {
                return conditions()
                    .map_or_else(|why| deferred(open.due, why), |()| work(&open, false, workspace));
            }
            Progress::Waiting if due.is_some() && has_expired(&open, workspace)? => {
                let why = "Its card expired, and the next run took its place.";
                data::with_scope(workspace, async |scope| {
                    schedule::stop(id, why, scope.for_schedules()).await
                })?;
            }
            Progress::Waiting => {
                return due.map_or(Ok(None), |due| {
                    deferred(due, Error::failed("Its last run waits in the inbox."))
                });
            }
            Progress::Over(status, text) => {
                store.end_occurrence(&open.id, status, &text)?;
                if due.is_none() {
                    return Outcome::of(&open.id, workspace);
                }
            }
        }
    }
    let Some(due) = due else { return Ok(None) };
    let is_missed = now - due > schedule.plan.window_seconds && schedule.plan.missed == Missed::Skip;
    if !is_missed && let Err(why) = jobs::check_welcome(&schedule, workspace).and_then(|()| conditions()) {
        return deferred(due, why);
    }
    let Some(occurrence) = store.claim_occurrence(&schedule, due)? else { return Ok(None) };
    match schedule.plan.job {
        _ if is_missed => {
            store.end_occurrence(&occurrence.id, Status::Cancelled, "It was missed, and skipped.")?
        }
        Some(job) => finish_job(&occurrence, jobs::run(job, &schedule, workspace), &schedule, workspace)?,
        None => return work(&occurrence, true, workspace),
    }
    Outcome::of(&occurrence.id, workspace)
}

fn has_expired(open: &Occurrence, workspace: &Workspace) -> Result<bool> {
    let last = workspace.store.last_event(&open.id, "asked")?;
    Ok(
        matches!(last, Some(crate::types::event::Event::Asked(ask)) if ask.expires.is_some_and(|expires| expires <= clock::now())),
    )
}

/// Where it stands, once whatever a kill left open has been closed from evidence.
fn settle(open: &Occurrence, workspace: &Workspace) -> Result<Progress> {
    let store = &workspace.store;
    let unstarted = || Progress::Over(Status::Failed, "thumb was cut off before this run began.".to_owned());
    let Some(session) = store.session(&open.id)? else { return Ok(unstarted()) };
    let Some(mut journal) = Journal::try_open(store, &open.id, &session.repo)? else {
        return Ok(Progress::Running);
    };
    data::with_scope(workspace, async |scope| recovery::settle(&mut journal, &session.repo, scope).await)?;
    if Log(&journal.events).turn().is_none() { Ok(unstarted()) } else { schedule::progress(&open, store) }
}

fn work(occurrence: &Occurrence, is_new: bool, workspace: &Workspace) -> Result<Option<Outcome>> {
    let store = &workspace.store;
    match burst(occurrence, is_new, workspace) {
        Err(error) if error.kind == ErrorKind::Storage => return Err(error),
        Err(error) => {
            store.end_occurrence(&occurrence.id, Status::Failed, &error.to_string())?;
            tell(occurrence, "a scheduled run could not start", &error.to_string(), workspace);
        }
        Ok(ending) => match schedule::progress(&occurrence, store)? {
            Progress::Paused if ending.status == Status::Limit => {}
            Progress::Waiting => {}
            _ => store.end_occurrence(&occurrence.id, ending.status, &ending.text)?,
        },
    }
    if store.schedule(&occurrence.schedule)?.is_none() {
        data::with_scope(workspace, async |scope| {
            worktree::clear(&occurrence.schedule, scope.for_schedules()).await
        })?;
    }
    Outcome::of(&occurrence.id, workspace)
}

/// The grants need no check here: each is looked up, and spent, at the call that it covers.
fn burst(occurrence: &Occurrence, is_new: bool, workspace: &Workspace) -> Result<Ending> {
    let plan = &occurrence.plan;
    let (install, store) = super::open(&plan.flags)?;
    let op = if is_new {
        commands::op(&plan.prompt, Vec::new()).map_err(|ending| Error::failed(ending.text))?
    } else {
        Op::Start(Task::Resume)
    };
    if !matches!(op, Op::Start(Task::Act { .. })) {
        install.model(&plan.flags)?.check()?;
    }
    let folder = data::with_scope(workspace, async |scope| {
        if !is_new {
            return Ok(worktree::folder(occurrence, &install.dirs));
        }
        match &worktree::clear(&occurrence.schedule, scope.for_schedules()).await?[..] {
            kept @ [oldest, ..] if kept.len() >= MAX_KEPT => {
                Err(Error::failed(format!("{MAX_KEPT} earlier runs have left uncommitted work."))
                    .hint(format!("Commit it or delete its folder, starting with {oldest}.")))
            }
            _ => worktree::create(occurrence, scope.for_schedules()).await,
        }
    })?;
    let journal = Journal::try_open(&store, &occurrence.id, &install.repo(&folder)?.key())?
        .ok_or_else(|| crate::state::journal::in_use(&occurrence.id))?;
    // Making the worktree took time, and from here on a stop can find the session.
    store.create_session(&occurrence.id, &journal.repo)?;
    if let Progress::Over(status, text) = schedule::progress(&occurrence, &store)? {
        return Ok(Ending::new(status, text));
    }
    let launch =
        LaunchOptions { flags: plan.flags.clone(), mode: Some(plan.mode), ..LaunchOptions::default() };
    let opened = launch.open_with(install, store, journal)?;
    let mut front = Front::new(Format { json: false });
    (front.printer.is_silent, front.may_speak, front.may_alert) =
        (true, false, !is_quiet(occurrence, workspace));
    let ending = headless::drive(opened, op, Duration::ZERO, &mut front);
    front.close();
    ending
}

fn is_quiet(occurrence: &Occurrence, workspace: &Workspace) -> bool {
    let hours = workspace.install.config.schedule.quiet_hours;
    occurrence.plan.timing().is_ok_and(|timing| timing.is_quiet(hours, clock::now()))
}

fn finish_job(
    occurrence: &Occurrence,
    found: Result<String>,
    schedule: &Schedule,
    workspace: &Workspace,
) -> Result<()> {
    let ending = found.map_or_else(Ending::from, |news| Ending::new(Status::Done, news));
    if !ending.text.is_empty() {
        tell(occurrence, &schedule.plan.title(), &ending.text, workspace);
    }
    workspace.store.end_occurrence(&occurrence.id, ending.status, &ending.text)
}

/// The tick's own output says the same, for where there is no phone.
fn tell(occurrence: &Occurrence, title: &str, text: &str, workspace: &Workspace) {
    let notification = Notification {
        alerts: !is_quiet(occurrence, workspace),
        ..notice::about(&occurrence.schedule, &format!("thumb: {title}"), text)
    };
    if workspace.install.config.notify.enabled
        && Capability::Notify.is_present()
        && let Err(error) = notice::post(&notification)
    {
        output::err(&format!("thumb: {error}"));
    }
}
