//! Work that runs at set times. There is no daemon: Android's job scheduler or cron runs `schedule tick`.

pub(crate) mod conditions;
mod occurrence;
pub(crate) mod plan;
pub(crate) mod queue;
pub(crate) mod timer;
pub(crate) mod worktree;

pub(crate) use occurrence::{Progress, limits_left, progress};
pub(crate) use plan::ScheduleOptions;

use crate::base::error::{Error, Result};
use crate::state::journal::Journal;
use crate::state::store::Store;
use crate::state::workspace::Context;
use crate::system::phone;
use crate::types::event::Status;
use crate::types::schedule::{Occurrence, Plan, Schedule};

pub(crate) const PAUSED: &str = "Paused. It goes on at the next tick.";
pub(crate) const STOPPED: &str = "Stopped for good.";

pub(crate) fn find(store: &Store, id: &str) -> Result<Schedule> {
    store.schedule(id)?.ok_or_else(|| {
        Error::usage(format!("There is no schedule `{id}`.")).hint("`thumb schedule list` lists them.")
    })
}

/// Stores a new schedule, or a new revision of one, and says what the user should know.
pub(crate) async fn save(
    id: Option<&str>,
    plan: &Plan,
    context: Context<'_>,
) -> Result<(String, Vec<String>)> {
    let is_twin =
        |other: &Schedule| plan.job.is_some() && other.plan.job == plan.job && Some(other.id.as_str()) != id;
    if let Some(twin) = context.store.schedules()?.into_iter().find(is_twin) {
        return Err(
            Error::usage(format!("That job is already on, as {}.", twin.id)).hint("Remove that one first.")
        );
    }
    if let Some(id) = id {
        stop(id, "Its schedule was changed.", context).await?;
    }
    let id = context.store.save_schedule(id, plan)?;
    let mut notes = Vec::from_iter(timer::sync(context).await);
    notes.extend(plan::key_warning(plan, context.install));
    Ok((id, notes))
}

pub(crate) async fn remove(ids: &[String], context: Context<'_>) -> Result<Vec<String>> {
    let mut notes = Vec::new();
    for id in ids {
        context.store.remove_schedule(id)?;
        stop(id, "Its schedule was removed.", context).await?;
        for folder in worktree::clear(id, context).await? {
            notes.push(format!("{folder} is kept, as it is in use or holds work."));
        }
    }
    if !ids.is_empty() && context.store.schedules()?.is_empty() {
        notes.extend(timer::sync(context).await);
    }
    Ok(notes)
}

/// Whether this is a scheduled run's session, between two of its bursts.
pub(crate) fn is_paused(store: &Store, session: &str) -> Result<bool> {
    Ok(store.occurrence(session)?.map(|own| progress(&own, store)).transpose()? == Some(Progress::Paused))
}

/// What `stop` means in such a session. False in any other.
pub(crate) fn stop_paused(store: &Store, session: &str) -> Result<bool> {
    let is_paused = is_paused(store, session)?;
    if is_paused {
        store.end_occurrence(session, Status::Cancelled, STOPPED)?;
    }
    Ok(is_paused)
}

/// Ends the schedule's unfinished run for good, wherever it is. False if there is none.
pub(crate) async fn stop(id: &str, why: &str, context: Context<'_>) -> Result<bool> {
    let mut has_stopped = false;
    for occurrence in context.store.occurrences(Some(id))?.iter().filter(|run| run.status.is_none()) {
        has_stopped |= stop_occurrence(occurrence, why, context).await?;
    }
    Ok(has_stopped)
}

/// False if it was over already.
async fn stop_occurrence(occurrence: &Occurrence, why: &str, context: Context<'_>) -> Result<bool> {
    let store = context.store;
    if let Progress::Over(status, text) = progress(occurrence, store)? {
        store.end_occurrence(&occurrence.id, status, &text)?;
        return Ok(false);
    }
    store.end_occurrence(&occurrence.id, Status::Cancelled, why)?;
    let Some(session) = store.session(&occurrence.id)? else { return Ok(true) };
    match Journal::try_open(store, &session.id, &session.repo)? {
        Some(mut journal) => {
            journal.drop_card(store, why)?;
            // If this fails, the notification stays until it is swiped away, and its buttons do nothing.
            let _ = phone::dismiss(&session.id, context.launcher.cancel).await;
        }
        None => store.post_stop(&session.id, &store.last_turn(&session.id)?)?,
    }
    Ok(true)
}
