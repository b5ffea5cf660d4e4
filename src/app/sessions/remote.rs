//! A front end's hold on the sessions' thread.

use crate::app::protocol::{Envelope, Op, RequestId};
use crate::base::stop::StopSignal;
use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::{JoinHandle, Thread};
use tokio::sync::mpsc;

/// One for each session, shared so that Stop works while the thread is busy reading a disk.
#[derive(Clone, Default)]
pub(super) struct StopSignals(Arc<Mutex<HashMap<String, StopSignal>>>);

impl StopSignals {
    pub(super) fn of(&self, session: &str) -> StopSignal {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).entry(session.to_owned()).or_default().clone()
    }
}

#[derive(Clone)]
pub(crate) struct Remote {
    /// `None` asks the thread to end.
    pub(super) ops: mpsc::UnboundedSender<Option<Envelope<Op>>>,
    pub(super) stops: StopSignals,
    /// It parks between the pieces of a fast stream.
    pub(super) thread: Thread,
}

impl Remote {
    pub(crate) fn send(&self, session: &str, op: Op) -> RequestId {
        static SENT: AtomicU64 = AtomicU64::new(0);
        let request = RequestId(SENT.fetch_add(1, Ordering::Relaxed));
        if op == Op::Stop {
            self.stops.of(session).token().cancel();
        }
        self.post(Some(Envelope { session: session.into(), request: Some(request), body: op }));
        request
    }

    /// Closes every session, as dropping the handle does, without waiting for that.
    pub(crate) fn leave(&self) {
        self.post(None);
    }

    fn post(&self, op: Option<Envelope<Op>>) {
        // If the thread is gone, its front end has been told, or is itself ending.
        let _ = self.ops.send(op);
        self.thread.unpark();
    }
}

/// Dropping it closes every session: a run is stopped, a waiting card keeps waiting, and children end.
pub(crate) struct Handle {
    pub(crate) remote: Remote,
    pub(super) thread: Option<JoinHandle<()>>,
}

impl Drop for Handle {
    fn drop(&mut self) {
        self.remote.leave();
        if let Some(thread) = self.thread.take() {
            let _ = thread.join();
        }
    }
}
