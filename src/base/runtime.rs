//! The event loop that each of thumb's threads runs for itself.

use crate::base::error::{Error, Result};
use tokio::runtime::{Builder, Runtime};

pub(crate) fn new() -> Result<Runtime> {
    with_idle_hook(|| {})
}

/// `on_idle` runs each time the thread is about to wait.
pub(crate) fn with_idle_hook(on_idle: fn()) -> Result<Runtime> {
    let built = Builder::new_current_thread().enable_all().on_thread_park(on_idle).build();
    built.map_err(|error| Error::cannot("start the event loop", error))
}
