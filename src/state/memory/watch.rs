//! Knowing when the agent may have been the writer. A watch is stored before an effect starts, and ends
//! only once the files have been read with none of its processes left, so a kill loses nothing.

use super::Memory;
use super::hidden::Hideouts;
use super::place::Place;
use super::provenance::Anchor;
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
    Replay,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Watch {
    pub(super) writer: Writer,
    pub(super) anchor: Anchor,
    /// It is a command, whose processes may outlive it.
    lingers: bool,
    /// The id of the thumb process that started it.
    #[serde(default)]
    owner: u32,
    /// Kept with the main worktree's watch, which every look sees.
    hideouts: Option<Hideouts>,
}

/// The effect is running for as long as this is held.
pub(crate) struct Running {
    _lock: Option<SessionLock>,
}

fn lock(store: &Store, receipt: &str) -> Result<Option<SessionLock>> {
    store.lock(&format!("watch-{receipt}"))
}

/// The watches on a place, oldest first. One whose effect is over is returned for the last time.
pub(super) fn take_stock(store: &Store, place: &Place) -> Result<Vec<Watch>> {
    let mut watches = Vec::new();
    for (receipt, mut watch) in store.watches::<Watch>(&place.root)? {
        let has_returned = lock(store, &receipt)?.is_some();
        if has_returned && !(watch.lingers && process::has_strays(&receipt)) {
            store.end_watch(&place.root, &receipt)?;
        }
        if let Some(now) =
            watch.hideouts.as_ref().map(|before| before.sweep(store, place)).transpose()?.flatten()
        {
            watch.hideouts = Some(now);
            store.update_watch(&place.root, &receipt, &watch)?;
        }
        // A run that was killed accepts nothing more.
        if watch.writer == Writer::Auto && has_returned && watch.owner != std::process::id() {
            watch.writer = Writer::Agent;
        }
        watches.push(watch);
    }
    Ok(watches)
}

impl Memory<'_> {
    /// Settles what has been written so far, and puts what comes next down to `writer`.
    pub(crate) fn watch(&self, receipt: &str, writer: Writer, lingers: bool) -> Result<Running> {
        let running = Running { _lock: lock(self.store, receipt)? };
        self.store.batch(|| {
            self.observe()?;
            let main = self.places.iter().rposition(|place| place.git.is_some());
            for (index, place) in self.places.iter().enumerate() {
                // Nobody watches a scheduled run, and `auto` has no say beyond its own repo.
                let may_accept = index == 0 && !place.is_linked();
                let writer = if writer == Writer::Auto && !may_accept { Writer::Agent } else { writer };
                let sweeps = Some(index) == main && writer != Writer::Replay;
                let hideouts = sweeps.then(|| Hideouts::of(place, &self.here().root)).flatten();
                let watch =
                    Watch { writer, anchor: Anchor::of(place), lingers, owner: std::process::id(), hideouts };
                self.store.add_watch(&place.root, receipt, &watch)?;
            }
            Ok(running)
        })
    }
}
