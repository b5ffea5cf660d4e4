//! Sending a request again until the network lets it through.

use super::Step;
use crate::agent::protocol::{Activity, RunPolicy};
use crate::agent::{budget, size};
use crate::base::error::{Error, Result};
use crate::clients::provider::{Client, Delta, Failure, FailureKind};
use crate::types::event::Event;
use crate::types::message::{Reply, Request, Usage};
use crate::types::spending;
use std::time::{Duration, Instant};

const FIRST_BACKOFF: Duration = Duration::from_millis(500);
/// Short, so that work goes on soon after a tunnel ends.
const LONGEST_BACKOFF: Duration = Duration::from_secs(10);
/// For a failure that comes only after the whole request has been uploaded.
const LONGEST_COSTLY_BACKOFF: Duration = Duration::from_secs(60);
/// Below this, an upload is not worth a longer wait.
const COSTLY_BYTES: u64 = 32_000;
/// One request may waste this much data, or three tries if that is more.
const MAX_WASTED_BYTES: u64 = 5_000_000;

/// What has become of a request's tries.
#[derive(Default)]
struct Tries {
    faults: u32,
    stalls: u32,
    renewals: u32,
    wasted_bytes: u64,
}

impl Tries {
    /// The least wait before another, or `None` if there is to be none.
    fn after(&mut self, failure: &Failure, policy: RunPolicy) -> Option<Duration> {
        self.wasted_bytes += failure.usage.bytes_sent;
        self.faults += u32::from(matches!(failure.kind, FailureKind::Faulty { .. }));
        self.stalls += u32::from(failure.kind == FailureKind::Stalled);
        self.renewals += u32::from(failure.kind == FailureKind::TokenRenewed);
        let is_worth_it = match failure.kind {
            FailureKind::Transient { retry_after } => return Some(retry_after.unwrap_or_default()),
            FailureKind::Faulty { tries } => self.faults < tries,
            FailureKind::TokenRenewed => self.renewals == 1,
            FailureKind::Stalled => true,
            FailureKind::Intercepted => policy == RunPolicy::Interactive,
            _ => false,
        };
        is_worth_it.then_some(Duration::ZERO)
    }
}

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
    let mut tries = Tries::default();
    loop {
        let attempt_began = Instant::now();
        let failure = match attempt(step, client, request, tries.stalls, is_shown).await? {
            Ok(reply) => return Ok(Ok(reply)),
            Err(failure) => failure,
        };
        if step.model.has_server_died() {
            return Err(Error::failed("llama-server has died; Android does that when memory runs low.")
                .hint("Try again to restart it, or use a smaller model or local.context."));
        }
        let Some(at_least) = tries.after(&failure, session.policy) else { return Ok(Err(failure)) };
        if tries.wasted_bytes > MAX_WASTED_BYTES.max(2 * failure.usage.bytes_sent) {
            let mut error = failure.error;
            error.message +=
                &format!(" Gave up after uploading {} for it.", spending::data_label(tries.wasted_bytes));
            return Err(error);
        }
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
    stalls: u32,
    is_shown: bool,
) -> Result<Result<Reply, Failure>> {
    let body = client.body(request);
    let bytes_sent = body.bytes();
    step.session.with_log(|log| step.budget.check_attempt(log, bytes_sent))?;
    let mut shown = String::new();
    let mut streamed_bytes = None;
    let mut show = |delta: Delta| {
        let piece =
            if let Delta::Text(piece) | Delta::Thinking(piece) = &delta { piece.as_str() } else { "" };
        *streamed_bytes.get_or_insert(0) += piece.len() as u64;
        if is_shown {
            if let Delta::Text(piece) = &delta {
                shown += piece;
            }
            step.session.emit(Activity::Delta(delta));
        }
    };
    let answer = step.cancel.run_until_cancelled(client.send(body, stalls, &mut show)).await;
    let (mut usage, may_be_billed) = match &answer {
        Some(Ok(_)) => (Usage::default(), false),
        Some(Err(failure)) => (*failure.usage, failure.may_be_billed),
        None => (Usage { bytes_sent, ..Usage::default() }, streamed_bytes.is_some()),
    };
    if may_be_billed {
        usage.output = usage.output.max(streamed_bytes.unwrap_or(0) / 4);
        usage = with_prompt_and_cost(usage, step, client, request);
    }
    step.session.log_all((usage.bytes_sent > 0).then_some(Event::RequestFailed { usage }))?;
    if answer.is_none() && !shown.trim().is_empty() {
        step.session.log(Event::Partial { text: shown })?;
    }
    answer.ok_or_else(Error::cancelled)
}

/// Estimates what the provider never got to report. What it had cached last time is taken to be cached still.
fn with_prompt_and_cost(mut usage: Usage, step: &Step<'_>, client: &Client, request: Request<'_>) -> Usage {
    if usage.prompt() == 0 {
        let (preamble, last) = step.session.with_log(|log| {
            (size::of_preamble(log), log.since_compaction().last_reply().map(|reply| reply.usage))
        });
        let prompt = preamble + request.messages.iter().map(size::of_message).sum::<u64>();
        let cached = last.filter(|last| request.session.is_some() && last.cache_read + last.cache_write > 0);
        usage.cache_read = cached.map_or(0, |last| last.prompt().min(prompt));
        usage.input = prompt - usage.cache_read;
    }
    Usage { cost: client.endpoint.price.map(|price| price.of(&usage)), ..usage }
}
