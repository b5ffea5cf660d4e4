//! The phone around thumb, under neutral names. Only this module knows termux-api.
//!
//! Every call has a deadline and a checked reply, and its process ends with thumb. None runs on the
//! UI's thread.

pub(crate) mod build_jobs;
mod call;
mod lane;
mod notification;
pub(crate) mod packages;
mod proot;
pub(crate) mod relaunch;
pub(crate) mod saver;
pub(crate) mod speech;
pub(crate) mod terminal;
mod termux;
mod ticket;
pub(crate) mod wording;

pub(crate) use lane::take_turn;
pub(crate) use notification::{Notification, dismiss, dismiss_with, notify, notify_with};
pub(crate) use proot::{end_with_proot, is_proots_command};
pub(crate) use termux::*;
pub(crate) use ticket::Ticket;

use crate::base::dirs::{Dirs, var};
use crate::base::error::{Error, Result};
use crate::system::process;
use clap::ValueEnum;
use std::path::{Path, PathBuf};
use tokio_util::sync::CancellationToken;

const TERMUX_PREFIX: &str = "/data/data/com.termux/files/usr";
/// Where Android forbids running an app's own files, Termux has this load them.
const LINKER: &str =
    if cfg!(target_pointer_width = "64") { "/system/bin/linker64" } else { "/system/bin/linker" };

fn is_linker(program: &Path) -> bool {
    program.ends_with("linker64") || program.ends_with("linker")
}

/// In the order that `doctor` lists them.
#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(crate) enum Capability {
    Notify,
    Vibrate,
    Speak,
    Listen,
    Clipboard,
    Share,
    OpenUrl,
    PickFile,
    TakePhoto,
    Battery,
    Network,
    WakeLock,
    Keystore,
    Fingerprint,
    Jobs,
}

impl Capability {
    pub(crate) fn all() -> impl Iterator<Item = Self> {
        Self::value_variants().iter().copied()
    }

    pub(crate) fn name(self) -> &'static str {
        self.row().0
    }

    /// Its name, and the programs that can provide it, best first.
    fn row(self) -> (&'static str, &'static [&'static str]) {
        match self {
            Self::Speak => ("speech.speak", &["termux-tts-speak"]),
            Self::Listen => ("speech.listen", &["termux-dialog", "termux-speech-to-text"]),
            Self::Notify => ("notify.show", &["termux-notification"]),
            Self::Vibrate => ("notify.vibrate", &["termux-vibrate"]),
            Self::Clipboard => ("clipboard", &["termux-clipboard-set", "termux-clipboard-get"]),
            Self::Share => ("share", &["termux-share"]),
            Self::OpenUrl => ("open.url", &["termux-open-url"]),
            Self::PickFile => ("pick.file", &["termux-storage-get"]),
            Self::TakePhoto => ("pick.photo", &["termux-camera-photo"]),
            Self::Battery => ("battery", &["termux-battery-status"]),
            Self::Network => ("network", &["termux-wifi-connectioninfo"]),
            Self::WakeLock => ("wake_lock", &["termux-wake-lock"]),
            Self::Keystore => ("keystore", &["termux-keystore"]),
            Self::Fingerprint => ("fingerprint", &["termux-fingerprint"]),
            Self::Jobs => ("jobs", &["termux-job-scheduler"]),
        }
    }

    fn program(self) -> Option<PathBuf> {
        self.row().1.iter().find_map(|program| process::find(program))
    }

    /// Whether its program is installed. The app behind it may still be missing.
    pub(crate) fn is_present(self) -> bool {
        self.program().is_some()
    }
}

/// Whether this is a phone, in Termux or in a proot inside it.
pub(crate) fn is_phone() -> bool {
    cfg!(target_os = "android")
        || var("TERMUX_VERSION").is_some()
        || rustix::system::uname().release().to_string_lossy().to_lowercase().contains("proot-distro")
        || Capability::Notify.is_present()
}

/// Termux's prefix, which has the same path inside a proot and outside it.
fn prefix() -> PathBuf {
    let program = Capability::all().find_map(Capability::program);
    program.and_then(|program| Some(program.parent()?.parent()?.to_owned())).unwrap_or(TERMUX_PREFIX.into())
}

/// A folder whose path means the same to Android, which knows nothing of a proot.
pub(crate) fn shared_folder(dirs: &Dirs) -> Result<PathBuf> {
    let folder = if proot::tracer().is_some() { prefix().join("var/thumb") } else { dirs.data.join("host") };
    crate::base::files::create_private_dir(&folder).map(|()| folder)
}

/// The script that Termux runs when a link is shared to it.
pub(crate) fn link_hook(dirs: &Dirs) -> PathBuf {
    let home = if proot::tracer().is_some() { prefix().with_file_name("home") } else { dirs.home.clone() };
    home.join("bin/termux-url-opener")
}

/// Waits for host calls from code that is not async, even inside a runtime.
pub(crate) fn wait<T: Send>(work: impl AsyncFnOnce(&CancellationToken) -> Result<T> + Send) -> Result<T> {
    let run = || crate::base::runtime::new()?.block_on(work(&CancellationToken::new()));
    std::thread::scope(|scope| scope.spawn(run).join())
        .unwrap_or_else(|_| Err(Error::failed("thumb hit a bug in a call to the phone.")))
}
