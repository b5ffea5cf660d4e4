//! The built-in scheduled jobs. None uses a model or the network, and none changes a file of the user's.

use super::doctor;
use crate::app::brief;
use crate::base::error::{Error, Result};
use crate::base::{clock, text};
use crate::state::memory::Memory;
use crate::state::workspace::Workspace;
use crate::types::schedule::{Job, Schedule};

/// The error says why a job should keep still for now.
pub(super) fn check_welcome(schedule: &Schedule, workspace: &Workspace) -> Result<()> {
    if schedule.plan.job.is_none() {
        return Ok(());
    }
    let (config, timing, now) = (workspace.install.config.schedule, schedule.plan.timing()?, clock::now());
    let day = |time| timing.format(time, "%F");
    let told = workspace.store.occurrences(None)?.into_iter();
    let told_today = told.filter(|told| {
        told.plan.job.is_some()
            && told.status != Some(crate::types::event::Status::Cancelled)
            && !told.text.is_empty()
            && day(told.time) == day(now)
    });
    if timing.is_quiet(config.quiet_hours, now) {
        Err(Error::failed("These are quiet hours."))
    } else if told_today.count() >= config.daily_cap {
        Err(Error::failed("The built-in jobs have reached their daily cap."))
    } else {
        Ok(())
    }
}

/// What is new since the job last ran, if anything.
pub(super) fn run(job: Job, schedule: &Schedule, workspace: &Workspace) -> Result<String> {
    let found: Vec<(String, String)> = match job {
        Job::Heartbeat => {
            brief::gather(workspace)?.into_iter().map(|item| (item.id.clone(), item.line())).collect()
        }
        Job::SelfCheck => {
            doctor::faults()?.into_iter().map(|fault| (text::digest(&[fault.as_bytes()]), fault)).collect()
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
        let new = crate::agent::lessons::reflect(&Memory::new(&workspace.install, &repo, &workspace.store))?;
        lines.extend((new > 0).then(|| {
            format!("{}: {} to review with `thumb memory`", repo.name(), text::count(new, "new lesson"))
        }));
    }
    Ok(lines.join("\n"))
}
