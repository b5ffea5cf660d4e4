//! Keeping calls few. One call is up to five processes, and Android kills past 32 for all apps together.
//!
//! There are three lanes, each with one call at a time, shared by all of the user's thumbs.

use crate::base::dirs::Dirs;
use crate::base::error::{Error, Result};
use crate::base::files;
use std::fs::File;
use std::path::Path;
use std::time::{Duration, Instant};
use tokio_util::sync::CancellationToken;

/// Longer than a call that hangs.
const PATIENCE: Duration = Duration::from_secs(20);

#[derive(Clone, Copy)]
pub(super) enum Lane {
    /// Termux's own programs, which must never wait for the Termux:API app.
    WithoutApp,
    /// Calls that wait for a person, for speech or for a new key.
    Slow,
    Quick,
}

/// Waits for the lane, which is taken until the file is dropped. It is no queue: a later call may get in first.
pub(super) async fn enter(lane: Lane, cancel: &CancellationToken) -> Result<File> {
    let lane = match lane {
        Lane::WithoutApp => "termux",
        Lane::Slow => "slow",
        Lane::Quick => "quick",
    };
    let folder = Dirs::from_env()?.data.join("host/lanes").join(lane);
    files::create_private_dir(&folder)?;
    take_turn(&folder, cancel).await
}

/// Locks a folder that other thumbs hold during their calls to the phone, without holding the thread up.
pub(crate) async fn take_turn(folder: &Path, cancel: &CancellationToken) -> Result<File> {
    let file = File::open(folder).map_err(|error| Error::io("open", folder, &error))?;
    let started = Instant::now();
    while !files::try_lock(&file, folder)? {
        if started.elapsed() > PATIENCE {
            return Err(Error::failed("The phone is still busy with an earlier call.")
                .hint("Try again. If it stays so, run `thumb doctor`."));
        }
        let pause = tokio::time::sleep(Duration::from_millis(20));
        cancel.run_until_cancelled(pause).await.ok_or_else(Error::cancelled)?;
    }
    Ok(file)
}
