//! The wake lock, and what a killed run leaves on the phone. Each working run keeps a locked file, so a
//! free one is a killed run's. Termux has one wake lock for all, and the last to leave lets go.

use super::{Phase, PocketState, Shared, notice};
use crate::base::dirs::Dirs;
use crate::base::error::{Error, Result};
use crate::base::files;
use crate::system::phone::{self, Capability};
use std::fs::File;
use std::path::{Path, PathBuf};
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

pub(super) async fn serve(shared: &Shared, mut watched: watch::Receiver<PocketState>) {
    let folder = folder(&shared.install.dirs);
    shared.warn(clear_dead(&folder, None, &shared.cancel).await);
    let mut held: Option<(File, PathBuf)> = None;
    let config = shared.install.config.notify;
    loop {
        let PocketState { phase, session, is_closing, .. } = watched.borrow_and_update().clone();
        let is_wanted = matches!(phase, Phase::Working { .. }) && !is_closing;
        if let Some((file, own)) = held.take_if(|_| !is_wanted) {
            drop(file);
            shared.warn(clear_dead(&folder, Some(&own), &shared.cancel).await);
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
                shared.warn(take(&folder.join(name), &mut held, &shared.cancel).await);
            }
        }
        if is_closing || watched.changed().await.is_err() {
            return;
        }
    }
}

/// The marker comes first, so that no kill can leave a lock that nobody knows of.
async fn take(marker: &Path, held: &mut Option<(File, PathBuf)>, cancel: &CancellationToken) -> Result<()> {
    let folder = marker.parent().unwrap_or(marker);
    files::create_private_dir(folder)?;
    let _lock = files::lock(folder)?;
    let file = File::create(marker).map_err(|error| Error::io("create", marker, &error))?;
    *held = files::try_lock(&file, marker)?.then(|| (file, marker.to_owned()));
    if has_flag(marker, WAKES) { phone::set_wake_lock(true, cancel).await } else { Ok(()) }
}

/// Removes the markers that no process holds, and with the last of all, the lock.
async fn clear_dead(folder: &Path, own: Option<&Path>, cancel: &CancellationToken) -> Result<()> {
    if markers(folder).next().is_none() {
        return Ok(());
    }
    let lock = files::lock(folder)?;
    let is_dead = |marker: &PathBuf| {
        File::open(marker).is_ok_and(|file| files::try_lock(&file, marker).unwrap_or(false))
    };
    let (dead, live): (Vec<PathBuf>, Vec<PathBuf>) = markers(folder).partition(is_dead);
    let wakes = |markers: &[PathBuf]| markers.iter().any(|marker| has_flag(marker, WAKES));
    if wakes(&dead) && !wakes(&live) && Capability::WakeLock.is_present() {
        phone::set_wake_lock(false, cancel).await?;
    }
    dead.iter().for_each(|marker| drop(std::fs::remove_file(marker)));
    drop(lock);
    // A killed run's notification still says that it is working.
    for killed in dead.iter().filter(|marker| Some(marker.as_path()) != own && has_flag(marker, NOTIFIES)) {
        let session = parts(killed).next().unwrap_or_default();
        let text = "A run was killed. Nothing is lost: open thumb in its repo and tap Resume.";
        phone::notify(&notice::about(session, "thumb: failed", text), cancel).await?;
    }
    Ok(())
}

/// Clears up after killed runs.
pub(crate) fn clean_up(dirs: &Dirs) -> Result<()> {
    let folder = folder(dirs);
    if markers(&folder).next().is_none() {
        return Ok(());
    }
    phone::wait(async |cancel| clear_dead(&folder, None, cancel).await)
}
