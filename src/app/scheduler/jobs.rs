//! The built-in scheduled jobs. None uses a model or the network, and none changes a file of the user's.

use crate::agent::lessons;
use crate::app::brief;
use crate::base::error::{Error, Result};
use crate::base::{clock, text};
use crate::state::memory::Memory;
use crate::state::workspace::Workspace;
use crate::types::event::Status;
use crate::types::schedule::{Job, Plan, Schedule};

/// The error says why a built-in job may not run now.
pub(super) fn check_allowed(plan: &Plan, workspace: &Workspace) -> Result<()> {
    if plan.job.is_none() {
        return Ok(());
    }
    let config = workspace.install.config.schedule;
    let timing = plan.timing()?;
    let now = clock::now();
    let day = |time| timing.format(time, "%F");
    let notified_today = workspace.store.occurrences(None)?.into_iter().filter(|run| {
        let has_notified = run.status != Some(Status::Cancelled) && !run.text.is_empty();
        run.plan.job.is_some() && has_notified && day(run.time) == day(now)
    });
    if timing.is_quiet(config.quiet_hours, now) {
        Err(Error::failed("These are quiet hours."))
    } else if notified_today.count() >= config.daily_cap {
        Err(Error::failed("The built-in jobs have reached their daily cap."))
    } else {
        Ok(())
    }
}

/// What is new since the job last ran, if anything.
pub(super) fn run(
    job: Job,
    schedule: &Schedule,
    workspace: &Workspace,
    faults: fn() -> Result<Vec<String>>,
) -> Result<String> {
    let found: Vec<(String, String)> = match job {
        Job::Heartbeat => {
            brief::gather(workspace)?.into_iter().map(|item| (item.id.clone(), item.line())).collect()
        }
        Job::SelfCheck => {
            faults()?.into_iter().map(|fault| (text::digest(&[fault.as_bytes()]), fault)).collect()
        }
        Job::Reflection => return reflect(workspace),
    };
    let ids: Vec<&str> = found.iter().map(|(id, _)| id.as_str()).collect();
    workspace.store.set_memo(&schedule.id, &ids.join("\n"))?;
    let news = found.iter().filter(|(id, _)| schedule.memo.lines().all(|known| known != id));
    Ok(news.map(|(_, line)| line.as_str()).collect::<Vec<_>>().join("\n"))
}

fn reflect(workspace: &Workspace) -> Result<String> {
    let mut lines = Vec::new();
    for repo in brief::recent_repos(workspace)? {
        let new = lessons::reflect(&Memory::new(&workspace.install, &repo, &workspace.store))?;
        if new > 0 {
            let lessons = text::count(new, "new lesson");
            lines.push(format!("{}: {lessons} to review with `thumb memory`", repo.name()));
        }
    }
    Ok(lines.join("\n"))
}
