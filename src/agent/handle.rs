//! A front end's hold on the agent's thread.

use super::Op;
use crate::base::stop::StopSignal;
use std::thread::{JoinHandle, Thread};
use tokio::sync::mpsc;

/// Sends ops to the agent.
#[derive(Clone)]
pub(crate) struct Remote {
    /// `None` asks it to end.
    pub(super) ops: mpsc::UnboundedSender<Option<Op>>,
    pub(super) stop: StopSignal,
    /// It parks between the pieces of a fast stream.
    pub(super) thread: Thread,
}

impl Remote {
    pub(crate) fn send(&self, op: Op) {
        if op == Op::Stop {
            self.stop.token().cancel();
        }
        self.post(Some(op));
    }

    /// Has the agent end, as dropping its handle does, without waiting for that.
    pub(crate) fn leave(&self) {
        self.post(None);
    }

    fn post(&self, op: Option<Op>) {
        // If the agent is gone, its front end has been told, or is itself ending.
        let _ = self.ops.send(op);
        self.thread.unpark();
    }
}

/// Dropping it ends the agent: a run is stopped, a waiting card keeps waiting, and children end.
pub(crate) struct Handle {
    pub(crate) remote: Remote,
    pub(super) thread: Option<JoinHandle<()>>,
}

impl Drop for Handle {
    fn drop(&mut self) {
        self.remote.leave();
        self.thread.take().map(JoinHandle::join);
    }
}
