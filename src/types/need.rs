//! What only the user can supply, asked for at the moment that it is missing.

use std::time::Duration;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

/// Time enough to make a token in the browser.
const PATIENCE: Duration = Duration::from_secs(15 * 60);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Need {
    GitIdentity,
    GitHubToken,
}

/// Dropping it declines.
#[derive(Debug, Clone)]
pub(crate) struct NeedRequest {
    pub(crate) need: Need,
    reply: mpsc::UnboundedSender<()>,
}

impl PartialEq for NeedRequest {
    fn eq(&self, other: &Self) -> bool {
        self.reply.same_channel(&other.reply)
    }
}

impl NeedRequest {
    pub(crate) fn mark_supplied(&self) {
        // The run may have been stopped meanwhile.
        let _ = self.reply.send(());
    }
}

/// The way to a user who is there. By default nobody is.
#[derive(Debug, Clone, Default)]
pub(crate) struct Prompter(Option<mpsc::UnboundedSender<NeedRequest>>);

impl Prompter {
    pub(crate) fn open() -> (Self, mpsc::UnboundedReceiver<NeedRequest>) {
        let (sender, requests) = mpsc::unbounded_channel();
        (Self(Some(sender)), requests)
    }

    /// Whether the user supplied it.
    pub(crate) async fn ask(&self, need: Need, cancel: &CancellationToken) -> bool {
        let (reply, mut answer) = mpsc::unbounded_channel();
        if self.0.as_ref().is_none_or(|user| user.send(NeedRequest { need, reply }).is_err()) {
            return false;
        }
        let answered = cancel.run_until_cancelled(tokio::time::timeout(PATIENCE, answer.recv())).await;
        matches!(answered, Some(Ok(Some(()))))
    }
}
