//! The user's own work that no log has: a shell, an editor, or a command beside a run.
//!
//! An agent's command that overlaps it cannot tell its changes from the user's.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

/// For each folder. The UI's thread and that of the sessions both add to it.
static ACTIVITY: Mutex<BTreeMap<PathBuf, Activity>> = Mutex::new(BTreeMap::new());

#[derive(Default)]
struct Activity {
    under_way: usize,
    /// In milliseconds since 1970.
    last_end: i64,
}

/// The work lasts until this is dropped.
pub(crate) struct UserWork {
    root: PathBuf,
}

impl UserWork {
    pub(crate) fn begin(root: &Path) -> Self {
        with_activity(root, |activity| activity.under_way += 1);
        Self { root: root.to_owned() }
    }
}

impl Drop for UserWork {
    fn drop(&mut self) {
        with_activity(&self.root, |activity| {
            activity.under_way -= 1;
            activity.last_end = jiff::Timestamp::now().as_millisecond();
        });
    }
}

pub(super) fn any_since(root: &Path, time: i64) -> bool {
    with_activity(root, |activity| activity.under_way > 0 || activity.last_end >= time)
}

fn with_activity<T>(root: &Path, work: impl FnOnce(&mut Activity) -> T) -> T {
    work(ACTIVITY.lock().unwrap_or_else(PoisonError::into_inner).entry(root.to_owned()).or_default())
}
