//! Getting `schedule tick` run: by Android's job scheduler, or else by a cron line that the user adds.

use crate::base::error::Result;
use crate::base::text;
use crate::state::store::Store;
use crate::state::workspace::Context;
use crate::system::phone::{self, Capability, relaunch};
use crate::types::schedule::QUEUE;
use std::path::{Path, PathBuf};
use tokio_util::sync::CancellationToken;

const TICK: [&str; 2] = ["schedule", "tick"];

/// Whether there is a schedule, or a queued task that is not over.
pub(crate) fn is_wanted(store: &Store) -> Result<bool> {
    Ok(!store.schedules()?.is_empty()
        || store.occurrences(Some(QUEUE))?.iter().any(|task| task.status.is_none()))
}

/// Registers the job while there is work for it, and removes it with the last. Returns what to tell the user.
pub(crate) async fn sync(context: Context<'_>) -> Option<String> {
    set(context).await.unwrap_or_else(|error| {
        Some(format!(
            "Android's job for schedules could not be set. {error} `thumb schedule tick` tries again."
        ))
    })
}

/// Whether there is work for a tick, but no job whose script starts this thumb.
pub(crate) fn is_missing(context: Context<'_>) -> Result<bool> {
    if !Capability::Jobs.is_present() || !is_wanted(context.store)? {
        return Ok(false);
    }
    let script = std::fs::read_to_string(job(context)?.1).unwrap_or_default();
    Ok(!script.contains(&*relaunch::own_program()?.to_string_lossy()))
}

/// Its id and its script. Each install has its own, so one in a proot does not replace Termux's.
fn job(context: Context<'_>) -> Result<(String, PathBuf)> {
    let digest = text::digest(&[context.install.dirs.data.as_os_str().as_encoded_bytes()]);
    let id = (u32::from_str_radix(&digest[..6], 16).unwrap_or_default() + 1).to_string();
    let script = phone::shared_folder(&context.install.dirs)?.join(format!("tick-{id}"));
    Ok((id, script))
}

/// Like `sync`, with a failure as an error.
pub(crate) async fn set(context: Context<'_>) -> Result<Option<String>> {
    let is_wanted = is_wanted(context.store)?;
    let cancel = context.launcher.cancel;
    if !Capability::Jobs.is_present() {
        if !is_wanted {
            return Ok(Some("No schedule is left, so its line can go from your crontab.".to_owned()));
        }
        let line = format!("*/5 * * * * {}", relaunch::command(&TICK)?.replace('%', r"\%"));
        return Ok(Some(format!("Nothing runs until this line is in your crontab (`crontab -e`):\n{line}")));
    }
    let (id, script) = job(context)?;
    if is_wanted {
        register(&id, &script, cancel).await?;
        return Ok(Some("Android checks every 15 minutes at best, so a run can start late.".to_owned()));
    }
    if phone::cancel_job(&id, cancel).await.is_err() {
        // The job that 0.1.0 made cannot be cancelled, only replaced.
        register(&id, &script, cancel).await?;
        phone::cancel_job(&id, cancel).await?;
    }
    let _ = std::fs::remove_file(script);
    Ok(None)
}

async fn register(id: &str, script: &Path, cancel: &CancellationToken) -> Result<()> {
    let was_registered = script.exists();
    let mark = "Written by thumb, and removed with its last schedule.";
    relaunch::write_script(script, mark, &relaunch::working_command(&TICK)?)?;
    let registered = phone::register_job(id, script, cancel).await;
    // With no script, the next start or tick tries again. But a job that Android already has must keep its own.
    if registered.is_err() && !was_registered {
        let _ = std::fs::remove_file(script);
    }
    registered
}
