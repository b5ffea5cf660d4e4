//! A cache of open repositories, for one thread.
//!
//! Opening one takes some fifty system calls, and each is dear under proot. An open one holds its config and
//! its index as they were, so the cache is cleared whenever they may have changed: when the thread waits, when a
//! child ends, and before each op and each time a call is prepared.

use super::Reader;
use super::reader::watch;
use crate::base::error::Result;
use crate::system::process;
use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

thread_local! {
    /// `None` on a thread that caches nothing.
    static CACHE: RefCell<Option<HashMap<PathBuf, Rc<Reader>>>> = const { RefCell::new(None) };
    static CHILDREN_SEEN: Cell<u64> = const { Cell::new(0) };
}

/// Only for a thread that calls `clear` each time it waits.
pub(crate) fn enable_on_this_thread() {
    CACHE.set(Some(HashMap::new()));
    watch::enable_on_this_thread();
}

pub(crate) fn clear() {
    CACHE.with_borrow_mut(|cache| {
        if let Some(cache) = cache {
            cache.clear();
        }
    });
}

pub(super) fn open(root: &Path, hidden: &Arc<[OsString]>) -> Result<Option<Rc<Reader>>> {
    if CHILDREN_SEEN.replace(process::children_ended()) != process::children_ended() {
        clear();
    }
    if let Some(git) = CACHE.with_borrow(|cache| cache.as_ref()?.get(root).cloned()) {
        return Ok(Some(git));
    }
    if !root.join(".git").exists() {
        return Ok(None);
    }
    let git = Rc::new(Reader::open(root, hidden.clone())?);
    watch::lend_index(&git);
    CACHE.with_borrow_mut(|cache| {
        if let Some(cache) = cache {
            cache.insert(root.to_owned(), git.clone());
        }
    });
    Ok(Some(git))
}
