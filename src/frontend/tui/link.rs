//! The UI's line to the session that it shows.

use crate::app::protocol::{Envelope, Op, RequestId, Update};
use crate::app::sessions::Remote;
use std::sync::Arc;

pub(super) struct SessionLink {
    remote: Remote,
    session: Arc<str>,
    /// While another session is being opened, later ops wait to learn which one they are for.
    opening: Option<RequestId>,
    held: Vec<Op>,
}

impl SessionLink {
    pub(super) fn new(remote: Remote, session: &str) -> Self {
        Self { remote, session: session.into(), opening: None, held: Vec::new() }
    }

    pub(super) fn send(&mut self, op: Op) {
        if self.opening.is_some() {
            return self.held.push(op);
        }
        let opens = matches!(op, Op::Open { .. });
        let request = self.remote.send(&self.session, op);
        self.opening = opens.then_some(request);
    }

    /// Whether `update` belongs to the session that is shown, which an `Opened` changes.
    pub(super) fn receive(&mut self, update: &Envelope<Update>) -> bool {
        if matches!(update.body, Update::Opened(_)) {
            self.session = update.session.clone();
        }
        if self.opening.is_some() && self.opening == update.request {
            self.opening = None;
            for op in std::mem::take(&mut self.held) {
                self.send(op);
            }
        }
        update.session == self.session
    }
}
