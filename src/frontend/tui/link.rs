//! The UI's line to the session that it shows.

use super::outbox::OnAnswer;
use crate::app::protocol::{Envelope, Op, RequestId, Update};
use crate::app::sessions::Remote;
use std::collections::HashMap;
use std::sync::Arc;

pub(super) struct SessionLink {
    remote: Remote,
    pub(super) session: Arc<str>,
    unanswered: HashMap<RequestId, OnAnswer>,
    /// While another session is being opened, later ops wait to learn which one they are for.
    opening: Option<RequestId>,
    held: Vec<(Op, Option<OnAnswer>)>,
}

impl SessionLink {
    pub(super) fn new(remote: Remote, session: &str) -> Self {
        Self { remote, session: session.into(), unanswered: HashMap::new(), opening: None, held: Vec::new() }
    }

    pub(super) fn send(&mut self, op: Op, on_answer: Option<OnAnswer>) {
        if self.opening.is_some() {
            return self.held.push((op, on_answer));
        }
        let opens = matches!(op, Op::Open(_));
        let request = self.remote.send(&self.session, op);
        self.opening = opens.then_some(request);
        if let Some(on_answer) = on_answer {
            self.unanswered.insert(request, on_answer);
        }
    }

    pub(super) fn answers_opening(&self, update: &Envelope<Update>) -> bool {
        self.opening.is_some() && self.opening == update.request
    }

    /// Returns the function that was waiting for `update`, if one was.
    pub(super) fn receive(&mut self, update: &Envelope<Update>) -> Option<OnAnswer> {
        if matches!(update.body, Update::Opened(_) | Update::Switched { .. }) {
            self.session = update.session.clone();
        }
        let request = update.request?;
        if self.opening == Some(request) {
            self.opening = None;
            for (op, on_answer) in std::mem::take(&mut self.held) {
                self.send(op, on_answer);
            }
        }
        self.unanswered.remove(&request)
    }
}
