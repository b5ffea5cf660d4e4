//! Sharing an open repository through one stretch of work.
//!
//! Opening one takes some fifty system calls, and each is dear under proot. An open one holds its config and
//! its index as they were, so it is forgotten whenever they may have changed: when the thread waits, when a
//! child ends, and before each op and each time a call is prepared.

use crate::base::error::Result;
use crate::system::process;
use git2::Repository;
use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

thread_local! {
    /// `None` on a thread that shares nothing.
    static SHARED: RefCell<Option<HashMap<PathBuf, Rc<Repository>>>> = const { RefCell::new(None) };
    static CHILDREN_SEEN: Cell<u64> = const { Cell::new(0) };
}

/// Only for a thread that calls `forget` each time it waits.
pub(crate) fn share_on_this_thread() {
    SHARED.set(Some(HashMap::new()));
}

pub(crate) fn forget() {
    SHARED.with_borrow_mut(|shared| {
        if let Some(shared) = shared {
            shared.clear();
        }
    });
}

pub(super) fn at(root: &Path) -> Result<Option<Rc<Repository>>> {
    if CHILDREN_SEEN.replace(process::children_ended()) != process::children_ended() {
        forget();
    }
    if let Some(git) = SHARED.with_borrow(|shared| shared.as_ref()?.get(root).cloned()) {
        return Ok(Some(git));
    }
    if !root.join(".git").exists() {
        return Ok(None);
    }
    let git = Rc::new(Repository::open(root)?);
    // Otherwise libgit2 looks at every config file again for each setting that it reads.
    git.set_config(&git.config()?.snapshot()?)?;
    SHARED.with_borrow_mut(|shared| {
        if let Some(shared) = shared {
            shared.insert(root.to_owned(), git.clone());
        }
    });
    Ok(Some(git))
}
