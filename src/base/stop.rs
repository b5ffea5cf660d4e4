//! Stopping work from another thread.

use std::sync::{Arc, Mutex, PoisonError};
use tokio_util::sync::CancellationToken;

/// Stops work from any thread, even while the one that does it is busy reading a disk.
#[derive(Clone, Default)]
pub(crate) struct StopSignal(Arc<Mutex<CancellationToken>>);

impl StopSignal {
    pub(crate) fn token(&self) -> CancellationToken {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// Stops what is under way, and lets what comes next run.
    pub(crate) fn stop_current(&self) {
        std::mem::take(&mut *self.0.lock().unwrap_or_else(PoisonError::into_inner)).cancel();
    }

    pub(crate) fn renew(&self) -> CancellationToken {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = CancellationToken::new();
        self.token()
    }
}
