//! A hold on the DevTools connection: making calls, and what has been heard.

use super::heard::Heard;
use crate::base::error::{Error, Result};
use serde_json::Value;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use tokio::sync::{mpsc, oneshot};

pub(super) type Answer = oneshot::Sender<Result<Value>>;

pub(super) struct Command {
    pub(super) session: Option<String>,
    pub(super) method: &'static str,
    pub(super) params: Value,
    pub(super) answer: Answer,
}

pub(super) struct Link {
    pub(super) commands: mpsc::UnboundedSender<Command>,
    pub(super) heard: Arc<Mutex<Heard>>,
}

pub(super) fn lock(heard: &Mutex<Heard>) -> MutexGuard<'_, Heard> {
    heard.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Link {
    pub(super) fn heard(&self) -> MutexGuard<'_, Heard> {
        lock(&self.heard)
    }

    pub(super) fn is_closed(&self) -> bool {
        self.commands.is_closed()
    }

    /// Null if a dialog opens first: the answer would wait for that to close.
    pub(super) async fn call(
        &self,
        session: Option<&str>,
        method: &'static str,
        params: Value,
    ) -> Result<Value> {
        let (answer, answered) = oneshot::channel();
        let _ = self.commands.send(Command { session: session.map(str::to_owned), method, params, answer });
        answered.await.map_err(|_| Error::failed("Chromium has ended.").hint("Open the page again."))?
    }
}
