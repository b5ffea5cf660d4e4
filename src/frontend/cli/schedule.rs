//! `schedule add`, `list`, `stop`, `remove` and `tick`.

use super::args::{Format, RunArgs, ScheduleSubcommand};
use super::{doctor, headless, open_all};
use crate::app::queue;
use crate::app::scheduler::{self, RunSummary, Runner};
use crate::base::error::Result;
use crate::base::{clock, runtime, text};
use crate::frontend::output;
use crate::state::journal::SessionChoice;
use crate::state::schedule::{self, ScheduleOptions, plan};
use crate::state::workspace::{Context, Workspace};
use crate::types::schedule::{Plan, Schedule};
use std::io::IsTerminal;
use std::path::Path;
use std::time::{Duration, Instant};

/// Android gives a job ten minutes, and a burst may take eight.
const QUEUE_TIME: Duration = Duration::from_secs(90);

pub(super) const RUNNER: Runner = Runner {
    run: headless::run_silently,
    faults: doctor::faults,
    warn: output::err,
    is_exiting: headless::was_signalled,
};

#[derive(serde::Serialize)]
struct ListedSchedule {
    id: String,
    #[serde(flatten)]
    plan: Plan,
    next: Option<i64>,
    overdue: bool,
    last: Option<RunSummary>,
}

pub(super) fn run(command: ScheduleSubcommand, folder: Option<&Path>) -> Result<u8> {
    if !matches!(command, ScheduleSubcommand::List(_)) {
        super::refuse_inside_a_run("schedule")?;
    }
    match command {
        ScheduleSubcommand::Tick(format) => return tick(format),
        ScheduleSubcommand::Add { options, format, run } => add(options, &run, folder, format)?,
        ScheduleSubcommand::List(format) => {
            let (workspace, key) = open_all(folder)?;
            let mut all = Vec::new();
            for found in workspace.store.schedules()? {
                if key.as_ref().is_none_or(|key| *key == found.plan.repo) {
                    all.push(listed(found, &workspace)?);
                }
            }
            output::list(&all, format.json, "No schedules.", |found| describe(found, &workspace));
        }
        ScheduleSubcommand::Stop { id } => {
            let (workspace, _) = open_all(None)?;
            schedule::find(&workspace.store, &id)?;
            if runtime::new()?.block_on(schedule::stop(&id, schedule::STOPPED, Context::new(&workspace)))? {
                output::out("Stopped for good. Its next time still stands.");
            } else {
                output::out("It has no unfinished run.");
            }
        }
        ScheduleSubcommand::Remove { id } => {
            let (workspace, _) = open_all(None)?;
            schedule::find(&workspace.store, &id)?;
            let notes = runtime::new()?.block_on(schedule::remove(&[id], Context::new(&workspace)))?;
            output::out(&format!("Removed.\n{}", notes.join("\n")));
        }
    }
    Ok(0)
}

fn tick(format: Format) -> Result<u8> {
    let began = Instant::now();
    let mut tick = scheduler::tick(RUNNER)?;
    tick.runs.extend(queue::run(RUNNER, Some(began + QUEUE_TIME))?.into_iter().map(RunSummary::from));
    // cron mails whatever is printed.
    if format.json || !tick.runs.is_empty() || std::io::stdout().is_terminal() {
        output::list(&tick.runs, format.json, "Nothing is due.", |run| {
            format!("{}  {}", run.schedule, describe_run(run))
        });
    }
    Ok(u8::from(tick.had_errors))
}

fn add(options: ScheduleOptions, run: &RunArgs, folder: Option<&Path>, format: Format) -> Result<()> {
    let workspace = super::open_repo(folder.unwrap_or(".".as_ref()), &run.choice)?;
    let config = &workspace.install.config;
    let launch = run.launch(None, SessionChoice::New);
    let limits = launch.limits.or(config.limits).checked()?;
    let blank = plan::blank(&workspace.repo, launch.mode.unwrap_or(config.mode), launch.flags, limits);
    let plan = plan::revise(blank, options, &workspace.install)?;
    let (id, notes) = runtime::new()?.block_on(schedule::save(None, &plan, Context::new(&workspace)))?;
    let added = listed(schedule::find(&workspace.store, &id)?, &workspace)?;
    if format.json {
        output::json(&added);
        notes.iter().for_each(|note| output::err(note));
    } else {
        output::out(&format!("{}\n{}", describe(&added, &workspace), notes.join("\n")));
    }
    Ok(())
}

fn listed(schedule: Schedule, workspace: &Workspace) -> Result<ListedSchedule> {
    let last = workspace.store.occurrences(Some(&schedule.id))?.pop();
    Ok(ListedSchedule {
        next: schedule.plan.timing().ok().and_then(|timing| timing.next(clock::now())),
        overdue: schedule.overdue().is_some(),
        last: last.map(|last| RunSummary::new(last, workspace)).transpose()?,
        id: schedule.id,
        plan: schedule.plan,
    })
}

fn describe(listed: &ListedSchedule, workspace: &Workspace) -> String {
    let mut lines = plan::describe(&listed.plan, &workspace.install);
    if let (Ok(timing), Some(next)) = (listed.plan.timing(), listed.next) {
        lines += &format!("\nNext: {}", timing.format(next, "%a %d %b %H:%M"));
    }
    if listed.overdue {
        lines += "\nOverdue: its conditions do not hold, or nothing runs the tick.";
    }
    if let Some(last) = &listed.last {
        lines += &format!("\nLast: {}", describe_run(last));
    }
    format!("{}  {}", listed.id, lines.replace('\n', "\n  "))
}

fn describe_run(run: &RunSummary) -> String {
    let branch = run.branch.as_ref().map(|branch| format!(" on {branch}")).unwrap_or_default();
    let text = text::one_line(&run.text, 400);
    let colon = if text.is_empty() { "" } else { ": " };
    format!("{}{branch}{colon}{text}", run.status.replace('_', " "))
}
