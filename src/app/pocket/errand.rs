//! Calls to the phone that thumb does not wait for, above all its last ones.
//!
//! A second thumb, `thumb errand`, makes them and outlives this one. What goes wrong there is kept in a
//! file, for this thumb to tell if it is still running, or else the next.

use super::wake_lock;
use crate::app::launch;
use crate::base::dirs::Dirs;
use crate::base::error::{Error, Result};
use crate::base::{files, runtime};
use crate::state::schedule::timer;
use crate::state::workspace::Context;
use crate::system::phone::{self, Notification, Ticket, relaunch, wording};
use crate::system::process::{self, Launcher};
use crate::system::vault::Vault;
use crate::types::settings::ModelChoice;
use serde::{Deserialize, Serialize};
use std::io::Write;
use std::path::PathBuf;
use std::process::{Child, Stdio};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};
use tokio_util::sync::CancellationToken;

/// How long leaving waits, so that a quick phone's failure is told at once.
pub(super) const GRACE: Duration = Duration::from_secs(1);
/// For a whole errand. Each of its calls has a shorter one.
const DEADLINE: Duration = Duration::from_secs(60);
const MAX_BYTES: u64 = 1 << 20;

static UNDER_WAY: Mutex<Vec<Child>> = Mutex::new(Vec::new());

#[derive(Serialize, Deserialize)]
pub(super) enum Errand {
    Notify(Notification, Ticket),
    Dismiss(String, Ticket),
    /// Releases the wake lock if no run needs it, and tells of killed runs.
    CleanUp,
    SetTimer,
    SealKeys,
}

impl Errand {
    pub(super) fn notify(notification: Notification) -> Result<Self> {
        let ticket = Ticket::draw(&notification.id)?;
        Ok(Self::Notify(notification, ticket))
    }

    pub(super) fn dismiss(subject: String) -> Result<Self> {
        let ticket = Ticket::draw(&wording::notification_id(&subject))?;
        Ok(Self::Dismiss(subject, ticket))
    }
}

pub(super) fn start(errands: &[Errand]) -> Result<()> {
    if errands.is_empty() {
        return Ok(());
    }
    let program = relaunch::own_program()?;
    let hidden = process::secret_variables(&[], &[]);
    let mut command = Launcher::new(&hidden).command(&program, "/".as_ref()).into_std();
    // It holds none of our pipes, so whoever reads our output does not wait for it either.
    command.arg("errand").stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
    let mut spawn = || {
        let mut child = command.spawn()?;
        let input = child.stdin.take().ok_or(std::io::ErrorKind::BrokenPipe);
        UNDER_WAY.lock().unwrap_or_else(PoisonError::into_inner).push(child);
        input?.write_all(&serde_json::to_vec(errands)?)
    };
    spawn().map_err(|error| Error::io("start", &program, &error))
}

/// Waits at most `patience` for the errands that this process started.
pub(super) async fn wait(patience: Duration) {
    let started = Instant::now();
    let are_over = || {
        let mut children = UNDER_WAY.lock().unwrap_or_else(PoisonError::into_inner);
        children.retain_mut(|child| matches!(child.try_wait(), Ok(None)));
        children.is_empty()
    };
    while !are_over() && started.elapsed() < patience {
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}

/// For a thumb that errands may not outlive: proot ends with its command, and Termux with its last job.
pub(crate) fn finish_errands() -> Result<()> {
    runtime::new().map(|runtime| runtime.block_on(wait(DEADLINE + GRACE)))
}

/// Clears up after killed runs.
pub(crate) fn clean_up(dirs: &Dirs) -> Result<()> {
    if !wake_lock::has_dead(dirs) {
        return Ok(());
    }
    start(&[Errand::CleanUp])?;
    runtime::new()?.block_on(wait(GRACE));
    take_failure(dirs)
}

fn failure_file(dirs: &Dirs) -> PathBuf {
    dirs.data.join("host/failed-errand")
}

/// The last errand's failure, once.
pub(super) fn take_failure(dirs: &Dirs) -> Result<()> {
    let path = failure_file(dirs);
    let Some(failure) = files::read_optional(&path, MAX_BYTES)? else { return Ok(()) };
    let _ = std::fs::remove_file(path);
    Err(Error::failed(String::from_utf8_lossy(&failure)))
}

/// `thumb errand`: makes the calls that are on standard input.
pub(crate) fn run_errands() -> Result<()> {
    let dirs = Dirs::from_env()?;
    let input = files::read_text(std::io::stdin(), "the errands", MAX_BYTES)?.unwrap_or_default();
    let errands: Vec<Errand> = serde_json::from_str(&input).map_err(|error| {
        Error::usage("`thumb errand` is for thumb's own use.").hint("See `thumb --help`.").caused_by(error)
    })?;
    let cancel = CancellationToken::new();
    let each = async |wanted: bool| {
        let mut outcome = Ok(());
        for errand in errands.iter().filter(|errand| matches!(errand, Errand::CleanUp) == wanted) {
            outcome = outcome.and(perform(errand, &dirs, &cancel).await);
        }
        outcome
    };
    // Side by side, since the wake lock needs no app and must not wait for one.
    let all = async { tokio::time::timeout(DEADLINE, async { tokio::join!(each(false), each(true)) }).await };
    let outcome = match runtime::new()?.block_on(all) {
        Ok((calls, clean_up)) => calls.and(clean_up),
        Err(_) => Err(Error::failed("The phone took over a minute to answer.").hint("Run `thumb doctor`.")),
    };
    let Err(error) = outcome else { return Ok(()) };
    files::create_private_dir(&dirs.data.join("host"))?;
    files::write_atomic(&failure_file(&dirs), error.to_string().as_bytes(), Some(0o600))
}

async fn perform(errand: &Errand, dirs: &Dirs, cancel: &CancellationToken) -> Result<()> {
    match errand {
        Errand::Notify(notification, ticket) => phone::notify_with(notification, ticket, cancel).await,
        Errand::Dismiss(subject, ticket) => phone::dismiss_with(subject, ticket, cancel).await,
        Errand::SealKeys => Vault::new(dirs).seal(cancel).await,
        Errand::CleanUp => wake_lock::clear_dead(dirs, cancel).await,
        Errand::SetTimer => {
            let (install, store) = launch::load(&ModelChoice::default(), |_| {})?;
            let launcher = Launcher::new(&install.hidden);
            timer::set(Context { install: &install, store: &store, launcher }).await.map(drop)
        }
    }
}
