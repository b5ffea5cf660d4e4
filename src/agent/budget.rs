//! What one run may spend.

use crate::base::error::{Error, ErrorKind, Result};
use crate::base::text;
use crate::types::event::Output;
use crate::types::message::Usage;
use crate::types::settings::Limits;
use std::time::{Duration, Instant};

/// With someone watching, only money and going in circles need a limit.
const WATCHED: Limits = Limits {
    max_steps: None,
    max_tool_calls: None,
    max_seconds: None,
    max_total_tokens: Some(100_000_000),
    max_cost: Some(10.0),
    max_failures: Some(8),
};
const UNWATCHED: Limits =
    Limits { max_steps: Some(1000), max_tool_calls: Some(2000), max_seconds: Some(7200), ..WATCHED };
/// Each touch of the screen takes two steps, one to act and one to look.
const ON_SCREEN: Limits = Limits { max_steps: Some(3000), max_tool_calls: Some(6000), ..UNWATCHED };

pub(super) struct Budget {
    limits: Limits,
    /// What `limits` become once the screen has been used. Those that the user set stay as they are.
    on_screen: Limits,
    started: Instant,
    /// For the network, an approval or a model to load. The default time limit does not count it.
    pub(super) waited: Duration,
    steps: u64,
    calls: u64,
    tokens: u64,
    cost: f64,
    /// Steps in a row in which no call worked.
    failures: u64,
}

pub(super) fn reached_count(limit: u64, noun: &str, flag: &str) -> Error {
    reached(&text::count(usize::try_from(limit).unwrap_or(usize::MAX), noun), flag)
}

fn reached(what: &str, flag: &str) -> Error {
    Error::new(ErrorKind::Limit, format!("The run reached its limit of {what} (--{flag})."))
        .hint("Nothing is lost. Say \"continue\" in this session to go on (`thumb run --continue continue`).")
}

impl Budget {
    pub(super) fn new(limits: Limits, is_watched: bool) -> Self {
        Self {
            limits: limits.or(if is_watched { WATCHED } else { UNWATCHED }),
            on_screen: limits.or(if is_watched { WATCHED } else { ON_SCREEN }),
            started: Instant::now(),
            waited: Duration::ZERO,
            steps: 0,
            calls: 0,
            tokens: 0,
            cost: 0.0,
            failures: 0,
        }
    }

    pub(super) fn take_step(&mut self) -> Result<()> {
        let limits = self.limits;
        let worked = self.started.elapsed().saturating_sub(self.waited).as_secs();
        for (used, limit, what, flag) in [
            (self.steps, limits.max_steps, "step", "max-steps"),
            (self.tokens, limits.max_total_tokens, "token", "max-total-tokens"),
            (worked, limits.max_seconds, "second", "max-seconds"),
            (self.failures, limits.max_failures.map(|most| most.max(1)), "repeated failure", "max-failures"),
        ] {
            if let Some(limit) = limit.filter(|limit| used >= *limit) {
                return Err(reached_count(limit, what, flag));
            }
        }
        if let Some(limit) = limits.max_cost.filter(|limit| self.cost >= *limit && self.cost > 0.0) {
            return Err(reached(&format!("${limit} in cost"), "max-cost"));
        }
        self.steps += 1;
        Ok(())
    }

    /// A step counts as a failure until one of its calls works.
    pub(super) fn note_attempt(&mut self) {
        self.failures += 1;
    }

    pub(super) fn take_call(&mut self) -> Result<()> {
        if let Some(limit) = self.limits.max_tool_calls.filter(|limit| self.calls >= *limit) {
            return Err(reached_count(limit, "tool call", "max-tool-calls"));
        }
        self.calls += 1;
        Ok(())
    }

    pub(super) fn note_success(&mut self) {
        self.failures = 0;
    }

    /// Being offered the screen raises nothing, and neither does a call that never saw it.
    pub(super) fn note_result(&mut self, output: &Output) {
        if !output.is_failure && output.drive.as_ref().is_some_and(|state| state.get("screen").is_some()) {
            self.limits = self.on_screen;
        }
    }

    pub(super) fn spend(&mut self, usage: &Usage) {
        self.tokens = self.tokens.saturating_add(usage.total());
        self.cost += usage.cost.unwrap_or_default();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn only_a_screen_call_that_worked_raises_the_default_steps() {
        let steps = |max_steps, output: &Output| {
            let mut budget = Budget::new(Limits { max_steps, ..Limits::default() }, false);
            budget.note_result(output);
            (0..).take_while(|_| budget.take_step().is_ok()).count()
        };
        let [screen, web] =
            ["screen", "web"].map(|tool| Output { drive: Some(json!({tool: {}})), ..Output::default() });
        assert_eq!([steps(None, &screen), steps(Some(7), &screen)], [3000, 7]);
        assert_eq!([steps(None, &web), steps(None, &screen.failing())], [1000, 1000]);
    }
}
