//! Sending a request again until the network lets it through.

use super::Step;
use crate::agent::budget;
use crate::agent::protocol::{Activity, RunPolicy};
use crate::base::error::{Error, Result};
use crate::clients::provider::{Client, Delta, Failure, FailureKind};
use crate::types::event::Event;
use crate::types::message::{Reply, Request, Usage};
use std::time::{Duration, Instant};

const FIRST_BACKOFF: Duration = Duration::from_millis(500);
/// Short, so that work goes on soon after a tunnel ends.
const LONGEST_BACKOFF: Duration = Duration::from_secs(10);
/// For a failure that comes only after the whole request has been uploaded.
const LONGEST_COSTLY_BACKOFF: Duration = Duration::from_secs(60);
/// Below this, an upload is not worth a longer wait.
const COSTLY_BYTES: u64 = 32_000;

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
    let mut faults = 0;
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
        faults += u32::from(matches!(failure.kind, FailureKind::Faulty { .. }));
        let at_least = match failure.kind {
            FailureKind::Faulty { tries } if faults < tries => Duration::ZERO,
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
        let longest =
            if failure.usage.bytes_sent > COSTLY_BYTES { LONGEST_COSTLY_BACKOFF } else { LONGEST_BACKOFF };
        backoff = backoff.min(longest);
        let wait = backoff.mul_f64(0.75 + fastrand::f64() / 4.0).max(at_least);
        backoff *= 2;
        session.emit(Activity::Offline { until: Instant::now() + wait, reason: failure.error.to_string() });
        // Retry, in the UI, cuts the wait short.
        let woken = tokio::time::timeout(wait, step.mailbox.wake.notified());
        if step.cancel.run_until_cancelled(woken).await.is_none() {
            return Err(Error::cancelled());
        }
        step.budget.note_wait(attempt_began);
    }
}

/// If it fails or is stopped, what it used is logged, and so is the text that was shown before a Stop.
async fn attempt(
    step: &Step<'_>,
    client: &Client,
    request: Request<'_>,
    is_shown: bool,
) -> Result<Result<Reply, Failure>> {
    let body = client.body(request);
    let bytes_sent = body.bytes();
    step.session.with_log(|log| step.budget.check_attempt(log, bytes_sent))?;
    let mut shown = String::new();
    let mut has_begun = false;
    let mut show = |delta: Delta| {
        has_begun = true;
        if is_shown {
            if let Delta::Text(piece) = &delta {
                shown += piece;
            }
            step.session.emit(Activity::Delta(delta));
        }
    };
    if let Some(answer) = step.cancel.run_until_cancelled(client.send(body, &mut show)).await {
        if let Err(failure) = &answer
            && failure.usage.bytes_sent > 0
        {
            step.session.log(Event::RequestFailed { usage: *failure.usage })?;
        }
        return Ok(answer);
    }
    let usage = if has_begun {
        client.unreported_usage(bytes_sent)
    } else {
        Usage { bytes_sent, ..Usage::default() }
    };
    step.session.log(Event::RequestFailed { usage })?;
    if !shown.trim().is_empty() {
        step.session.log(Event::Partial { text: shown })?;
    }
    Err(Error::cancelled())
}
