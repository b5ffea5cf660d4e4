//! What a run may spend. The limits and the spending are both in the log, so they hold across an approval.

use super::protocol::RunPolicy;
use super::session::Session;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::text;
use crate::clients::automation::android;
use crate::state::schedule;
use crate::types::event::{Event, Outcome};
use crate::types::log::Log;
use crate::types::log_index::LogIndex;
use crate::types::settings::Limits;
use crate::types::spending::Spending;
use std::cell::Cell;
use std::time::{Duration, Instant};

/// With someone watching, only money and going in circles need a limit.
const INTERACTIVE: Limits = Limits {
    max_steps: None,
    max_tool_calls: None,
    max_seconds: None,
    max_total_tokens: Some(100_000_000),
    max_cost: Some(10.0),
    max_data: None,
    max_failures: Some(8),
};
const UNATTENDED: Limits =
    Limits { max_steps: Some(1000), max_tool_calls: Some(2000), max_seconds: Some(7200), ..INTERACTIVE };
/// Each touch of the screen takes two steps, one to act and one to look.
const ON_SCREEN: Limits = Limits { max_steps: Some(3000), max_tool_calls: Some(6000), ..UNATTENDED };

/// Only the clock is kept here, and the run's ending logs that.
pub(super) struct Budget {
    policy: RunPolicy,
    started: Instant,
    waited: Cell<Duration>,
}

impl Budget {
    pub(super) fn start(policy: RunPolicy) -> Self {
        Self { policy, started: Instant::now(), waited: Cell::default() }
    }

    /// For the network, an approval or a model to load. The default time limit does not count it.
    pub(super) fn note_wait(&self, since: Instant) {
        self.waited.set(self.waited.get() + since.elapsed());
    }

    pub(super) fn seconds_worked(&self) -> u64 {
        self.started.elapsed().saturating_sub(self.waited.get()).as_secs()
    }

    fn limits_and_spending(&self, log: Log<'_>) -> (Limits, Spending) {
        let (own, events) = log.budget().unwrap_or((Limits::default(), Log(&[])));
        let used_screen = |event: &Event| match event {
            Event::Result(result) => {
                result.outcome == Outcome::Succeeded && android::was_used(&result.output)
            }
            _ => false,
        };
        let defaults = if self.policy == RunPolicy::Interactive {
            INTERACTIVE
        } else if events.iter().any(used_screen) {
            ON_SCREEN
        } else {
            UNATTENDED
        };
        (own.or(defaults), Spending::of(events.iter()))
    }

    pub(super) fn check_step(&self, log: Log<'_>) -> Result<()> {
        let (limits, spent) = self.limits_and_spending(log);
        check(spent.steps, limits.max_steps, "step", "max-steps")?;
        let max_failures = limits.max_failures.map(|most| most.max(1));
        check(spent.failures, max_failures, "repeated failure", "max-failures")?;
        self.check_attempt(log, 0)
    }

    /// Before each try of a request of this size. Tries that were lost count too, though not as steps.
    pub(super) fn check_attempt(&self, log: Log<'_>, bytes: u64) -> Result<()> {
        let (limits, spent) = self.limits_and_spending(log);
        check(spent.tokens, limits.max_total_tokens, "token", "max-total-tokens")?;
        check(spent.seconds + self.seconds_worked(), limits.max_seconds, "second", "max-seconds")?;
        match (limits.max_cost, limits.max_data) {
            (Some(limit), _) if spent.cost >= limit && spent.cost > 0.0 => {
                Err(reached(&format!("${limit} in cost"), "max-cost"))
            }
            (_, Some(limit)) if (spent.bytes_sent + bytes) as f64 > limit * 1e6 => {
                Err(reached(&format!("{limit} MB of data"), "max-data"))
            }
            _ => Ok(()),
        }
    }

    pub(super) fn check_call(&self, session: &Session) -> Result<()> {
        let (own, calls) = session.with_index(LogIndex::call_budget);
        let lowest = if self.policy == RunPolicy::Interactive { INTERACTIVE } else { UNATTENDED };
        // An exact count reads the whole run.
        if own.or(lowest).max_tool_calls.is_none_or(|most| calls < most) {
            return Ok(());
        }
        let (limits, spent) = session.with_log(|log| self.limits_and_spending(log));
        check(spent.calls, limits.max_tool_calls, "tool call", "max-tool-calls")
    }
}

/// A time limit that the user set is wall time, and reaches into a stream or a command.
/// Returns what is left of it, and the error for when that has passed.
pub(super) fn deadline(log: Log<'_>) -> Option<(Duration, Error)> {
    let (limits, events) = log.budget()?;
    let limit = limits.max_seconds?;
    let left = Duration::from_secs(limit.saturating_sub(Spending::of(events.iter()).seconds));
    Some((left, reached_count(limit, "second", "max-seconds")))
}

/// The end of a burst of a scheduled run.
pub(super) fn paused() -> Error {
    Error::new(ErrorKind::Paused, schedule::PAUSED)
}

fn check(used: u64, limit: Option<u64>, noun: &str, flag: &str) -> Result<()> {
    match limit {
        Some(limit) if used >= limit => Err(reached_count(limit, noun, flag)),
        _ => Ok(()),
    }
}

fn reached_count(limit: u64, noun: &str, flag: &str) -> Error {
    reached(&text::count(usize::try_from(limit).unwrap_or(usize::MAX), noun), flag)
}

fn reached(what: &str, flag: &str) -> Error {
    Error::new(ErrorKind::Limit, format!("The run reached its limit of {what} (--{flag})."))
        .hint("Nothing is lost. Say \"continue\" in this session to go on (`thumb run --continue continue`).")
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;
    use std::sync::Arc;

    #[test]
    fn only_a_screen_call_that_worked_raises_the_default_steps() {
        let steps = |max_steps: Option<u64>, tool: &str, outcome: &str| {
            let rows = [
                json!({"type": "run_started", "turn": "t", "mode": "auto", "flags": {}, "wants_reply": false, "limits": {"max_steps": max_steps}}),
                json!({"type": "result", "call": "c", "outcome": outcome, "drive": {tool: {}}}),
            ];
            let events = rows.map(|row| Arc::new(Event::decode(&row.to_string()).unwrap()));
            Budget::start(RunPolicy::Embedded).limits_and_spending(Log(&events)).0.max_steps.unwrap()
        };
        assert_eq!([steps(None, "screen", "succeeded"), steps(Some(7), "screen", "succeeded")], [3000, 7]);
        assert_eq!([steps(None, "web", "succeeded"), steps(None, "screen", "failed")], [1000, 1000]);
    }
}
