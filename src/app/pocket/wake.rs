//! The wake lock, and what a killed run leaves on the phone. Each working run keeps a locked file, so a
//! free one is a killed run's. Termux has one wake lock for all, and the last to leave lets go.

use super::{Desk, Phase, Standing, notice};
use crate::base::dirs::Dirs;
use crate::base::error::{Error, Result};
use crate::base::files;
use crate::system::phone::{self, Capability};
use std::fs::File;
use std::path::{Path, PathBuf};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

/// A claim is named for its session and for these, which say what there is to clear up.
const WAKES: &str = "wakes";
const NOTIFIES: &str = "notifies";

fn parts(claim: &Path) -> std::str::Split<'_, char> {
    claim.file_name().and_then(|name| name.to_str()).unwrap_or_default().split('.')
}

fn says(claim: &Path, what: &str) -> bool {
    parts(claim).any(|part| part == what)
}

fn folder(dirs: &Dirs) -> PathBuf {
    dirs.data.join("awake")
}

fn claims(folder: &Path) -> impl Iterator<Item = PathBuf> {
    folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path())
}

pub(super) async fn serve(desk: &Desk, mut watched: watch::Receiver<Standing>) {
    let folder = folder(&desk.install.dirs);
    desk.complain(clear_dead(&folder, None, &desk.cancel).await);
    let mut held: Option<(File, PathBuf)> = None;
    let config = desk.install.config.notify;
    loop {
        let Standing { phase, session, is_closing, .. } = watched.borrow_and_update().clone();
        let is_wanted = matches!(phase, Phase::Working { .. }) && !is_closing;
        if let Some((file, own)) = held.take_if(|_| !is_wanted) {
            drop(file);
            desk.complain(clear_dead(&folder, Some(&own), &desk.cancel).await);
        } else if is_wanted && held.is_none() {
            let wakes = config.wake_lock && Capability::WakeLock.is_present();
            let notifies = config.enabled && Capability::Notify.is_present();
            let name = [Some(session.as_str()), wakes.then_some(WAKES), notifies.then_some(NOTIFIES)];
            if wakes || notifies {
                let claim = folder.join(name.into_iter().flatten().collect::<Vec<_>>().join("."));
                desk.complain(take(&claim, &mut held, &desk.cancel).await);
            }
        }
        if is_closing || watched.changed().await.is_err() {
            return;
        }
    }
}

/// The claim comes first, so that no kill can leave a lock that nobody knows of.
async fn take(claim: &Path, held: &mut Option<(File, PathBuf)>, cancel: &CancellationToken) -> Result<()> {
    let folder = claim.parent().unwrap_or(claim);
    files::create_private_dir(folder)?;
    let _alone = files::lock(folder)?;
    let file = File::create(claim).map_err(|error| Error::io("create", claim, &error))?;
    *held = files::try_lock(&file, claim)?.then(|| (file, claim.to_owned()));
    if says(claim, WAKES) { phone::set_wake_lock(true, cancel).await } else { Ok(()) }
}

/// Removes the claims that no process holds, and with the last of all, the lock.
async fn clear_dead(folder: &Path, own: Option<&Path>, cancel: &CancellationToken) -> Result<()> {
    if claims(folder).next().is_none() {
        return Ok(());
    }
    let alone = files::lock(folder)?;
    let is_dead =
        |claim: &PathBuf| File::open(claim).is_ok_and(|file| files::try_lock(&file, claim).unwrap_or(false));
    let (dead, live): (Vec<PathBuf>, Vec<PathBuf>) = claims(folder).partition(is_dead);
    let wakes = |claims: &[PathBuf]| claims.iter().any(|claim| says(claim, WAKES));
    if wakes(&dead) && !wakes(&live) && Capability::WakeLock.is_present() {
        phone::set_wake_lock(false, cancel).await?;
    }
    dead.iter().for_each(|claim| drop(std::fs::remove_file(claim)));
    drop(alone);
    // A killed run's notification still says that it is working.
    for killed in dead.iter().filter(|claim| Some(claim.as_path()) != own && says(claim, NOTIFIES)) {
        let session = parts(killed).next().unwrap_or_default();
        let text = "A run was killed. Nothing is lost: open thumb in its repo and tap Resume.";
        phone::notify(&notice::about(session, "thumb: failed", text), cancel).await?;
    }
    Ok(())
}

/// Clears up after killed runs.
pub(crate) fn tidy(dirs: &Dirs) -> Result<()> {
    let folder = folder(dirs);
    if claims(&folder).next().is_none() {
        Ok(())
    } else {
        phone::wait(async |cancel| clear_dead(&folder, None, cancel).await)
    }
}
