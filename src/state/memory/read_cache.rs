//! What was read from files that have not changed since. One `stat` then stands for a dozen system calls.

use crate::base::files;
use std::cell::RefCell;
use std::collections::HashMap;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

/// Within a tick of the clock that stamps files, a second change would leave the same times.
const SETTLED_MILLISECONDS: i64 = 100;

#[derive(Default)]
pub(super) struct ReadCache<T>(RefCell<HashMap<PathBuf, (String, T)>>);

impl<T: Clone> ReadCache<T> {
    pub(super) fn get_or_read(
        &self,
        path: PathBuf,
        is_usable: impl Fn(&T) -> bool,
        read: impl FnOnce() -> T,
    ) -> T {
        let Some(stamp) = path.metadata().ok().as_ref().and_then(settled_stamp) else { return read() };
        if let Some((known, value)) = self.0.borrow().get(&path)
            && *known == stamp
            && is_usable(value)
        {
            return value.clone();
        }
        let value = read();
        self.0.borrow_mut().insert(path, (stamp, value.clone()));
        value
    }
}

/// `None` if a change might not show in it, as on a file system that counts whole seconds.
fn settled_stamp(meta: &Metadata) -> Option<String> {
    let changed = meta.ctime() * 1000 + meta.ctime_nsec() / 1_000_000;
    let age = jiff::Timestamp::now().as_millisecond() - changed;
    (age > SETTLED_MILLISECONDS && meta.ctime_nsec() != 0)
        .then(|| format!("{}:{}:{}", meta.dev(), meta.ino(), files::stamp(meta)))
}
