//! The wake lock, and what a killed run leaves on the phone. Each working run keeps a locked file, so a
//! free one is a killed run's. Termux has one wake lock for all, and the last to leave lets go.

use super::{Phase, PocketState, Shared, notice};
use crate::base::dirs::Dirs;
use crate::base::error::{Error, Result};
use crate::base::files;
use crate::system::phone::{self, Capability};
use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::Duration;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

/// A marker is named for its session and for these, which say what there is to clear up.
const WAKES: &str = "wakes";
const NOTIFIES: &str = "notifies";

fn parts(marker: &Path) -> std::str::Split<'_, char> {
    marker.file_name().and_then(|name| name.to_str()).unwrap_or_default().split('.')
}

fn has_flag(marker: &Path, flag: &str) -> bool {
    parts(marker).any(|part| part == flag)
}

fn folder(dirs: &Dirs) -> PathBuf {
    dirs.data.join("awake")
}

fn markers(folder: &Path) -> impl Iterator<Item = PathBuf> {
    folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path())
}

fn is_dead(marker: &Path) -> bool {
    File::open(marker).is_ok_and(|file| files::try_lock(&file, marker).unwrap_or(false))
}

pub(super) fn has_dead(dirs: &Dirs) -> bool {
    markers(&folder(dirs)).any(|marker| is_dead(&marker))
}

/// Returns as soon as thumb is closing, and leaves the release to an errand.
pub(super) async fn serve(shared: &Shared, mut watched: watch::Receiver<PocketState>) {
    let dirs = &shared.install.dirs;
    shared.warn(clear_dead(dirs, &shared.closing).await);
    let mut held: Option<(File, PathBuf)> = None;
    let config = shared.install.config.notify;
    while !shared.closing.is_cancelled() {
        let PocketState { phase, session, .. } = watched.borrow_and_update().clone();
        let is_wanted = matches!(phase, Phase::Working { .. });
        if let Some(own) = held.take_if(|_| !is_wanted) {
            shared.warn(retire(own));
            shared.warn(clear_dead(dirs, &shared.closing).await);
        } else if is_wanted && held.is_none() {
            let wakes = config.wake_lock && Capability::WakeLock.is_present();
            let notifies = config.enabled && Capability::Notify.is_present();
            if wakes || notifies {
                let mut name = session;
                for (flag, is_set) in [(WAKES, wakes), (NOTIFIES, notifies)] {
                    if is_set {
                        name = format!("{name}.{flag}");
                    }
                }
                shared.warn(take(&folder(dirs).join(name), &mut held, &shared.closing).await);
            }
        }
        if !matches!(shared.closing.run_until_cancelled(watched.changed()).await, Some(Ok(()))) {
            break;
        }
    }
    shared.warn(held.map_or(Ok(()), retire));
}

/// As a run would, so that a kill meanwhile is cleared up after, and another run's lock stays.
pub(crate) async fn hold_wake_lock(dirs: &Dirs, time: Duration, cancel: &CancellationToken) -> Result<()> {
    let mut held = None;
    let taken = take(&folder(dirs).join(format!("check.{WAKES}")), &mut held, cancel).await;
    if taken.is_ok() {
        cancel.run_until_cancelled(tokio::time::sleep(time)).await;
    }
    drop(held);
    taken.and(clear_dead(dirs, &CancellationToken::new()).await)
}

/// The marker comes first, so that no kill can leave a lock that nobody knows of.
async fn take(marker: &Path, held: &mut Option<(File, PathBuf)>, cancel: &CancellationToken) -> Result<()> {
    let folder = marker.parent().unwrap_or(marker);
    files::create_private_dir(folder)?;
    let _turn = phone::take_turn(folder, cancel).await?;
    let file = File::create(marker).map_err(|error| Error::io("create", marker, &error))?;
    *held = files::try_lock(&file, marker)?.then(|| (file, marker.to_owned()));
    if has_flag(marker, WAKES) { phone::set_wake_lock(true, cancel).await } else { Ok(()) }
}

/// Frees the marker of a run that has ended, under a name that does not make it a killed run's.
fn retire((_file, marker): (File, PathBuf)) -> Result<()> {
    let retired = if has_flag(&marker, WAKES) {
        let session = parts(&marker).next().unwrap_or_default();
        std::fs::rename(&marker, marker.with_file_name(format!("{session}.{WAKES}")))
    } else {
        std::fs::remove_file(&marker)
    };
    retired.map_err(|error| Error::io("remove", &marker, &error))
}

/// Removes the markers that no process holds, and with the last of all, the lock.
pub(super) async fn clear_dead(dirs: &Dirs, cancel: &CancellationToken) -> Result<()> {
    let folder = folder(dirs);
    if markers(&folder).next().is_none() {
        return Ok(());
    }
    let turn = phone::take_turn(&folder, cancel).await?;
    let (dead, live): (Vec<PathBuf>, Vec<PathBuf>) = markers(&folder).partition(|marker| is_dead(marker));
    let wakes = |markers: &[PathBuf]| markers.iter().any(|marker| has_flag(marker, WAKES));
    if wakes(&dead) && !wakes(&live) && Capability::WakeLock.is_present() {
        phone::set_wake_lock(false, cancel).await?;
    }
    let (killed, ended): (Vec<PathBuf>, Vec<PathBuf>) =
        dead.into_iter().partition(|marker| has_flag(marker, NOTIFIES));
    ended.iter().for_each(|marker| drop(std::fs::remove_file(marker)));
    drop(turn);
    // A killed run's notification still says that it is working.
    let mut outcome = Ok(());
    for marker in killed {
        let session = parts(&marker).next().unwrap_or_default();
        let text = "A run was killed. Nothing is lost: open thumb in its repo and tap Resume.";
        outcome = outcome.and(phone::notify(&notice::about(session, "thumb: failed", text), cancel).await);
        if !cancel.is_cancelled() {
            let _ = std::fs::remove_file(marker);
        }
    }
    outcome
}
