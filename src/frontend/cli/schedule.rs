//! `schedule add`, `list`, `stop` and `remove`.

use super::args::{Format, RunArgs, ScheduleCommand};
use super::{data, tick};
use crate::base::error::Result;
use crate::base::{clock, text};
use crate::frontend::output;
use crate::state::journal::SessionChoice;
use crate::state::schedule::{self, Progress, Terms, worktree};
use crate::state::workspace::Workspace;
use crate::types::schedule::{Plan, Schedule};
use serde::Serialize;
use std::path::Path;

#[derive(Serialize)]
struct Listed {
    id: String,
    #[serde(flatten)]
    plan: Plan,
    next: Option<i64>,
    overdue: bool,
    last: Option<Outcome>,
}

/// An occurrence as users see it.
#[derive(Serialize)]
pub(super) struct Outcome {
    /// Also its session's.
    pub(super) id: String,
    pub(super) schedule: String,
    due: i64,
    pub(super) status: &'static str,
    pub(super) text: String,
    branch: Option<String>,
    worktree: Option<String>,
}

impl Outcome {
    pub(super) fn of(id: &str, workspace: &Workspace) -> Result<Option<Self>> {
        let Some(occurrence) = workspace.store.occurrence(id)? else { return Ok(None) };
        let progress = schedule::progress(&occurrence, &workspace.store)?;
        let folder = worktree::folder(&occurrence, &workspace.install.dirs);
        Ok(Some(Self {
            status: progress.name(),
            text: if let Progress::Over(_, text) = progress { text } else { String::new() },
            worktree: occurrence.branch.as_ref().map(|_| folder.display().to_string()),
            id: occurrence.id,
            schedule: occurrence.schedule,
            due: occurrence.due,
            branch: occurrence.branch,
        }))
    }

    pub(super) fn waiting(schedule: &Schedule, due: i64, text: String) -> Self {
        let id = schedule.id.clone();
        Self { schedule: id.clone(), id, due, status: "deferred", text, branch: None, worktree: None }
    }

    pub(super) fn describe(&self) -> String {
        let branch = self.branch.as_ref().map(|branch| format!(" on {branch}")).unwrap_or_default();
        let text = Some(text::one_line(&self.text, 400))
            .filter(|text| !text.is_empty())
            .map(|text| format!(": {text}"));
        format!("{}{branch}{}", self.status.replace('_', " "), text.unwrap_or_default())
    }
}

pub(super) fn run(command: ScheduleCommand, folder: Option<&Path>) -> Result<u8> {
    if !matches!(command, ScheduleCommand::List(_)) {
        super::refuse_inside_a_run("schedule")?;
    }
    match command {
        ScheduleCommand::Tick(format) => return tick::run(format),
        ScheduleCommand::Add { terms, format, run } => add(terms, &run, folder, format)?,
        ScheduleCommand::List(format) => {
            let (workspace, key) = data::open(folder)?;
            let here = workspace
                .store
                .schedules()?
                .into_iter()
                .filter(|found| key.as_ref().is_none_or(|key| *key == found.plan.repo));
            let all: Vec<Listed> = here.map(|found| listed(found, &workspace)).collect::<Result<_>>()?;
            output::list(&all, format.json, "No schedules.", |found| describe(found, &workspace));
        }
        ScheduleCommand::Stop { id } => {
            let (workspace, _) = data::open(None)?;
            schedule::find(&workspace.store, &id)?;
            let has_stopped = data::with_scope(&workspace, async |scope| {
                schedule::stop(&id, schedule::STOPPED, scope.for_schedules()).await
            })?;
            output::out(if has_stopped {
                "Stopped for good. Its next time still stands."
            } else {
                "It has no unfinished run."
            });
        }
        ScheduleCommand::Remove { id } => {
            let (workspace, _) = data::open(None)?;
            schedule::find(&workspace.store, &id)?;
            let notes = data::with_scope(&workspace, async |scope| {
                schedule::remove(&[id], scope.for_schedules()).await
            })?;
            output::out(&[vec!["Removed.".to_owned()], notes].concat().join("\n"));
        }
    }
    Ok(0)
}

fn add(terms: Terms, run: &RunArgs, folder: Option<&Path>, format: Format) -> Result<()> {
    let (install, store) = super::open(&run.choice)?;
    let workspace = Workspace { repo: install.repo(folder.unwrap_or(".".as_ref()))?, install, store };
    let (launch, config) = (run.launch(None, SessionChoice::New), &workspace.install.config);
    let blank = schedule::plan::blank(
        &workspace.repo,
        launch.mode.unwrap_or(config.mode),
        launch.flags,
        launch.limits.or(config.limits).checked()?,
    );
    let plan = schedule::plan::revise(blank, terms, &workspace.install)?;
    let (id, notes) =
        data::with_scope(&workspace, async |scope| schedule::save(None, &plan, scope.for_schedules()).await)?;
    let added = listed(schedule::find(&workspace.store, &id)?, &workspace)?;
    if format.json {
        output::json(&added);
        notes.iter().for_each(|note| output::err(note));
    } else {
        output::out(&[vec![describe(&added, &workspace)], notes].concat().join("\n"));
    }
    Ok(())
}

fn listed(schedule: Schedule, workspace: &Workspace) -> Result<Listed> {
    let last = workspace.store.occurrences(Some(&schedule.id))?.pop();
    Ok(Listed {
        next: schedule.plan.timing().ok().and_then(|timing| timing.next(clock::now())),
        overdue: schedule.overdue().is_some(),
        last: last.map(|last| Outcome::of(&last.id, workspace)).transpose()?.flatten(),
        id: schedule.id,
        plan: schedule.plan,
    })
}

fn describe(listed: &Listed, workspace: &Workspace) -> String {
    let next = listed
        .plan
        .timing()
        .ok()
        .zip(listed.next)
        .map(|(timing, next)| format!("Next: {}", timing.format(next, "%a %d %b %H:%M")));
    let overdue =
        listed.overdue.then(|| "Overdue: its conditions do not hold, or nothing runs the tick.".to_owned());
    let last = listed.last.as_ref().map(|last| format!("Last: {}", last.describe()));
    let lines: Vec<String> = [schedule::plan::describe(&listed.plan, &workspace.install)]
        .into_iter()
        .chain(next)
        .chain(overdue)
        .chain(last)
        .collect();
    format!("{}  {}", listed.id, lines.join("\n").replace('\n', "\n  "))
}
