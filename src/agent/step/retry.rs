//! Sending a request again until the network lets it through.

use super::Step;
use crate::agent::budget;
use crate::agent::protocol::{Activity, RunPolicy};
use crate::base::error::{Error, Result};
use crate::clients::provider::{Client, Delta, Failure, FailureKind};
use crate::types::event::Event;
use crate::types::message::{Reply, Request};
use std::time::{Duration, Instant};

const FIRST_BACKOFF: Duration = Duration::from_millis(500);
/// Short, so that work goes on soon after a tunnel ends.
const LONGEST_BACKOFF: Duration = Duration::from_secs(10);

/// Sends `request` until it is answered or fails for good. `is_shown` streams it to the screen.
pub(super) async fn send(
    step: &Step<'_>,
    client: &Client,
    request: Request<'_>,
    is_shown: bool,
) -> Result<Result<Reply, Failure>> {
    let session = step.session;
    let outage_seconds =
        session.workspace.install.config.network.outage_seconds.or(session.policy.outage_seconds());
    let began = Instant::now();
    let mut backoff = FIRST_BACKOFF;
    loop {
        let attempt_began = Instant::now();
        let failure = match attempt(step, client, request, is_shown).await? {
            Ok(reply) => return Ok(Ok(reply)),
            Err(failure) => failure,
        };
        if step.model.has_server_died() {
            return Err(Error::failed("llama-server has died; Android does that when memory runs low.")
                .hint("Try again to restart it, or use a smaller model or local.context."));
        }
        let at_least = match failure.kind {
            FailureKind::Transient { retry_after } => retry_after.unwrap_or_default(),
            FailureKind::Intercepted if session.policy == RunPolicy::Interactive => Duration::ZERO,
            _ => return Ok(Err(failure)),
        };
        let waited = began.elapsed().as_secs();
        if outage_seconds.is_some_and(|most| waited >= most.into()) {
            if session.policy.is_scheduled() {
                return Err(budget::paused());
            }
            let mut error = failure.error;
            error.message += &format!(" Gave up after {waited} s.");
            return Err(error);
        }
        let wait = backoff.mul_f64(0.75 + fastrand::f64() / 4.0).max(at_least);
        backoff = (backoff * 2).min(LONGEST_BACKOFF);
        session.emit(Activity::Offline { until: Instant::now() + wait, reason: failure.error.to_string() });
        // Retry, in the UI, cuts the wait short.
        let woken = tokio::time::timeout(wait, step.mailbox.wake.notified());
        if step.cancel.run_until_cancelled(woken).await.is_none() {
            return Err(Error::cancelled());
        }
        step.budget.note_wait(attempt_began);
    }
}

/// If it is stopped, the text that was already shown is logged.
async fn attempt(
    step: &Step<'_>,
    client: &Client,
    request: Request<'_>,
    is_shown: bool,
) -> Result<Result<Reply, Failure>> {
    let mut shown = String::new();
    let mut show = |delta: Delta| {
        if is_shown {
            if let Delta::Text(piece) = &delta {
                shown += piece;
            }
            step.session.emit(Activity::Delta(delta));
        }
    };
    if let Some(answer) = step.cancel.run_until_cancelled(client.stream(request, &mut show)).await {
        return Ok(answer);
    }
    if !shown.trim().is_empty() {
        step.session.log(Event::Partial { text: shown })?;
    }
    Err(Error::cancelled())
}
