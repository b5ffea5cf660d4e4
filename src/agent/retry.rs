//! Sending a request again until the network lets it through.

use super::run::Run;
use super::{Agent, Update};
use crate::base::error::{Error, Result};
use crate::clients::provider::{Client, Delta, Failure, FailureKind};
use crate::types::event::Event;
use crate::types::message::{Reply, Request};
use std::time::{Duration, Instant};

const FIRST_BACKOFF: Duration = Duration::from_millis(500);
/// Short, so that work goes on soon after a tunnel ends.
const LONGEST_BACKOFF: Duration = Duration::from_secs(10);
/// How long a run that nobody watches waits for the network. A watched one waits until it is stopped.
const DEFAULT_OUTAGE_SECONDS: u32 = 30 * 60;
/// A scheduled run would rather wait for the next tick than keep the phone awake.
const BURST_OUTAGE_SECONDS: u32 = 60;

impl Agent {
    /// Sends `request` until it is answered or fails for good. `is_shown` streams it to the screen.
    pub(super) async fn request(
        &self,
        client: &Client,
        request: Request<'_>,
        is_shown: bool,
        run: &mut Run,
    ) -> Result<Result<Reply, Failure>> {
        let outage = self
            .workspace
            .install
            .config
            .network
            .outage_seconds
            .or(self.options.borrow().is_burst.then_some(BURST_OUTAGE_SECONDS))
            .or((!self.is_watched()).then_some(DEFAULT_OUTAGE_SECONDS));
        let (mut backoff, began) = (FIRST_BACKOFF, Instant::now());
        loop {
            let (mut partial, attempt_began) = (String::new(), Instant::now());
            let mut emit = |delta: Delta| {
                if let (Delta::Text(piece), true) = (&delta, is_shown) {
                    partial += piece;
                }
                is_shown.then(|| self.emit(Update::Delta(delta)));
            };
            let failure = match run.cancel.run_until_cancelled(client.stream(request, &mut emit)).await {
                Some(Ok(reply)) => return Ok(Ok(reply)),
                Some(Err(failure)) => failure,
                None if partial.trim().is_empty() => return Err(Error::cancelled()),
                None => return self.log(Event::Partial { text: partial }).and(Err(Error::cancelled())),
            };

            let at_least = match failure.kind {
                _ if self.has_server_died() => {
                    return Err(Error::failed(
                        "llama-server has died; Android does that when memory runs low.",
                    )
                    .hint("Try again to restart it, or use a smaller model or local.context."));
                }
                FailureKind::Passing { retry_after } => retry_after.unwrap_or_default(),
                FailureKind::Intercepted if self.is_watched() => Duration::ZERO,
                _ => return Ok(Err(failure)),
            };
            if outage.is_some_and(|seconds| began.elapsed().as_secs() >= seconds.into()) {
                if self.options.borrow().is_burst {
                    return Err(super::run::paused());
                }
                let message =
                    format!("{} Gave up after {} s.", failure.error.message, began.elapsed().as_secs());
                return Err(Error { message, ..failure.error });
            }
            let wait = backoff.mul_f64(0.75 + fastrand::f64() / 4.0).max(at_least);
            backoff = (backoff * 2).min(LONGEST_BACKOFF);
            self.emit(Update::Offline { until: Instant::now() + wait, reason: failure.error.to_string() });
            // Retry, in the UI, cuts the wait short.
            run.cancel
                .run_until_cancelled(tokio::time::timeout(wait, self.wake.notified()))
                .await
                .ok_or_else(Error::cancelled)?
                .ok();
            run.budget.waited += attempt_began.elapsed();
        }
    }
}
