//! A child's output as it arrives, for another thread to show.

use super::Capture;
use crate::base::{secrets, text};
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

const KEPT_BYTES: usize = 1 << 20;
const TAIL_BYTES: usize = 4096;

struct Shared {
    all: Capture,
    tail: Vec<u8>,
    version: u64,
    /// Called at the next output, and then no more: with no one looking, a chatty server wakes nothing.
    wake: Option<Box<dyn FnOnce() + Send>>,
}

#[derive(Clone)]
pub(crate) struct LiveOutput(Arc<Mutex<Shared>>);

impl Default for LiveOutput {
    fn default() -> Self {
        Self(Arc::new(Mutex::new(Shared {
            all: Capture::new(KEPT_BYTES),
            tail: Vec::new(),
            version: 0,
            wake: None,
        })))
    }
}

impl LiveOutput {
    fn lock(&self) -> MutexGuard<'_, Shared> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn push(&self, bytes: &[u8]) {
        let mut shared = self.lock();
        shared.all.push(bytes);
        shared.tail.extend(&bytes[bytes.len().saturating_sub(TAIL_BYTES)..]);
        let excess = shared.tail.len().saturating_sub(TAIL_BYTES);
        shared.tail.drain(..excess);
        shared.version += 1;
        if let Some(wake) = shared.wake.take() {
            wake();
        }
    }

    /// Returns a number that grows with each output. The next one calls `wake`.
    pub(crate) fn watch(&self, wake: impl FnOnce() + Send + 'static) -> u64 {
        let mut shared = self.lock();
        shared.wake = Some(Box::new(wake));
        shared.version
    }

    pub(crate) fn text(&self) -> String {
        let text = self.lock().all.text();
        secrets::redact(&text).into_owned()
    }

    /// The last that are not blank.
    pub(crate) fn last_lines(&self, count: usize) -> Vec<String> {
        let tail = text::clean(&String::from_utf8_lossy(&self.lock().tail));
        let tail = secrets::redact(&tail);
        let lines: Vec<&str> = tail.lines().filter(|line| !line.trim().is_empty()).collect();
        lines[lines.len().saturating_sub(count)..].iter().map(|line| (*line).to_owned()).collect()
    }
}

impl PartialEq for LiveOutput {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl fmt::Debug for LiveOutput {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("LiveOutput")
    }
}
