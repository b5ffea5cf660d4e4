//! Knowing when the agent may have been the writer. A watch is stored before an effect starts, and ends
//! only once the files have been read with none of its processes left, so a kill loses nothing.

use super::folder::Folder;
use super::provenance::{GitStart, Step};
use crate::base::error::Result;
use crate::state::store::{SessionLock, Store};
use crate::system::process;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Writer {
    Agent,
    /// The agent in `auto`.
    Auto,
    /// Undo and redo: the user's own act, which may put back what the agent did.
    #[serde(rename = "replay")]
    Undo,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Watch {
    writer: Writer,
    #[serde(rename = "anchor")]
    start: GitStart,
    /// It is a command, whose processes may outlive it.
    lingers: bool,
    /// The id of the thumb process that started it.
    #[serde(default)]
    owner: u32,
    /// In milliseconds.
    #[serde(default)]
    began: i64,
}

fn milliseconds() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}

/// Held for as long as the effect runs.
pub(super) fn lock(store: &Store, receipt: &str) -> Result<Option<SessionLock>> {
    store.lock(&lock_name(receipt))
}

fn lock_name(receipt: &str) -> String {
    format!("watch-{receipt}")
}

pub(super) fn add(
    store: &Store,
    folder: &Folder,
    receipt: &str,
    writer: Writer,
    lingers: bool,
) -> Result<()> {
    // The clock that stamps files runs up to a tick behind.
    let began = milliseconds() - 10;
    let watch = Watch { writer, start: GitStart::of(folder), lingers, owner: std::process::id(), began };
    store.add_watch(&folder.root, receipt, &watch)
}

/// What may have been writing in one folder.
pub(super) struct Watches {
    /// Oldest first.
    all: Vec<Watch>,
    /// The commits and stashes made since the oldest of them began.
    pub(super) commits: Vec<Step>,
}

impl Watches {
    /// A watch whose effect is over is returned for the last time.
    pub(super) fn take(store: &Store, folder: &Folder) -> Result<Self> {
        let mut watches = Self { all: Vec::new(), commits: Vec::new() };
        for (receipt, mut watch) in store.watches::<Watch>(&folder.root)? {
            let has_returned = !store.is_locked(&lock_name(&receipt))?;
            if has_returned && !(watch.lingers && process::has_orphans(&receipt)) {
                store.end_watch(&folder.root, &receipt)?;
                if watch.writer != Writer::Undo && watch.began > 0 && !folder.is_config() {
                    store.add_past_watch(&folder.root, watch.began, milliseconds(), &watch.start)?;
                }
            }
            // A run that was killed accepts nothing more.
            if watch.writer == Writer::Auto && has_returned && watch.owner != std::process::id() {
                watch.writer = Writer::Agent;
            }
            watches.all.push(watch);
        }
        if let Some(start) = watches.start() {
            watches.commits = start.commits_since(folder);
        }
        Ok(watches)
    }

    /// Where git stood before the agent's oldest effect, if any may have been writing.
    pub(super) fn start(&self) -> Option<&GitStart> {
        self.all.iter().find(|watch| watch.writer != Writer::Undo).map(|watch| &watch.start)
    }

    /// Whether one of the agent's effects had begun by `time`.
    pub(super) fn reach_back_to(&self, time: i64) -> bool {
        self.all.iter().any(|watch| watch.writer != Writer::Undo && watch.began <= time)
    }

    pub(super) fn is_undoing(&self) -> bool {
        self.all.iter().any(|watch| watch.writer == Writer::Undo)
    }

    pub(super) fn is_all_auto(&self) -> bool {
        self.all.iter().all(|watch| watch.writer == Writer::Auto)
    }
}
