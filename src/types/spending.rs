//! What a stretch of a session's log has used of a budget.

use super::event::{Event, NotRun, Outcome, Source};
use std::collections::HashSet;

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) struct Spending {
    /// Model requests, summaries included.
    pub(crate) steps: u64,
    /// The model's calls that were taken up.
    pub(crate) calls: u64,
    pub(crate) tokens: u64,
    pub(crate) cost: f64,
    /// Of request bodies.
    pub(crate) bytes_sent: u64,
    /// Of the runs that have ended.
    pub(crate) seconds: u64,
    /// The latest steps in a row in which no call worked.
    pub(crate) failures: u64,
}

impl Spending {
    pub(crate) fn of<'a>(events: impl IntoIterator<Item = &'a Event>) -> Self {
        let mut spent = Self::default();
        let mut users_calls = HashSet::new();
        // A request that is sent again after a summary is the same try.
        let mut is_answered = true;
        for event in events {
            match event {
                Event::Step => {
                    spent.steps += 1;
                    spent.failures += u64::from(is_answered);
                    is_answered = false;
                }
                Event::Reply(reply) => {
                    is_answered = true;
                    if !reply.wants_another_step() {
                        spent.failures = 0;
                    }
                }
                Event::Context { source: Source::Note, .. } => is_answered = true,
                Event::Compacted { .. } | Event::HelperStep { .. } => spent.steps += 1,
                Event::HelperCall { .. } => spent.calls += 1,
                Event::Phrase { call, .. } => _ = users_calls.insert(&call.id),
                Event::Result(result) if result.not_run != Some(NotRun::Skipped) => {
                    spent.calls += u64::from(!users_calls.contains(&result.call));
                    if result.outcome == Outcome::Succeeded || result.not_run == Some(NotRun::Denied) {
                        spent.failures = 0;
                    }
                }
                Event::RunEnded { seconds, .. } => spent.seconds += seconds,
                _ => {}
            }
            if let Some(usage) = event.usage() {
                spent.tokens = spent.tokens.saturating_add(usage.total());
                spent.cost += usage.cost.unwrap_or_default();
                spent.bytes_sent += usage.bytes_sent;
            }
        }
        spent
    }
}

/// "48kB", "1.2MB": as phone plans count, in thousands.
pub(crate) fn data_label(bytes: u64) -> String {
    match bytes {
        0..999_500 => format!("{}kB", (bytes + 500) / 1000),
        999_500..9_950_000 => format!("{:.1}MB", bytes as f64 / 1e6),
        _ => format!("{:.0}MB", bytes as f64 / 1e6),
    }
}
