//! Reading files on a thread of its own, so that looks overlap and a Stop is heard meanwhile.

use crate::base::error::{Error, Result};
use crate::clients::git::Repo;
use tokio_util::sync::CancellationToken;

/// What such work may use.
pub(super) struct Reach {
    pub(super) repo: Repo,
    pub(super) cancel: CancellationToken,
    /// Bytes of output that the model may be sent.
    pub(super) output_limit: usize,
}

impl Reach {
    pub(super) fn of(scope: super::scope::Scope<'_>) -> Self {
        Self {
            repo: scope.repo.clone(),
            cancel: scope.launcher.cancel.clone(),
            output_limit: scope.output_limit,
        }
    }

    /// Not on tokio's pool, whose threads would wake an idle thumb in order to end.
    pub(super) async fn run<T: Send + 'static>(
        self,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let cancel = self.cancel.clone();
        let (sender, receiver) = tokio::sync::oneshot::channel();
        let started = std::thread::Builder::new().spawn(move || drop(sender.send(work(&self))));
        started.map_err(|error| Error::cannot("start a thread", error))?;
        match cancel.run_until_cancelled(receiver).await {
            Some(Ok(done)) if !cancel.is_cancelled() => done,
            Some(Err(_)) => {
                Err(Error::failed("thumb hit a bug while it read files.").hint("Use a command instead."))
            }
            _ => Err(Error::cancelled()),
        }
    }
}
