//! How long a provider may be silent before a request counts as stalled.
//!
//! These waits can be long, because the kernel's keep-alives find a dead connection within a minute.

use super::table::Quirk;
use super::{Delta, Endpoint};
use tokio::time::{Duration, Instant};

/// Pings show that the line is up, so they buy this many idle periods, but no more.
const PERIODS_WITH_PINGS: u32 = 30;
/// Some providers send nothing at all while a model thinks or searches.
const PERIODS_OF_THOUGHT: u32 = 10;
/// The kernel takes a whole request at once, so its progress cannot be seen. It is given the time that the
/// slowest mobile connection needs.
const SLOWEST_BYTES_A_SECOND: u64 = 1000;
/// This much goes out within the idle period anyway.
const SMALL_REQUEST_BYTES: u64 = 16_000;

pub(super) struct Patience {
    idle: Duration,
    is_thinking: bool,
    last_event: Instant,
}

impl Patience {
    /// It doubles with each of the request's earlier `stalls`, so that a model which is only slow gets through.
    pub(super) fn new(endpoint: &Endpoint, stalls: u32) -> Self {
        let usual = if endpoint.has(Quirk::OwnServer) { 900 } else { 60 };
        Self {
            idle: Duration::from_secs(endpoint.idle_seconds.unwrap_or(usual).max(1).into())
                * (1 << stalls.min(3)),
            is_thinking: endpoint.is_thinking_on() && endpoint.has(Quirk::ThinksInSilence),
            last_event: Instant::now(),
        }
    }

    fn silence(&self) -> Duration {
        if self.is_thinking { self.idle * PERIODS_OF_THOUGHT } else { self.idle }
    }

    pub(super) fn for_the_headers(&self, request_bytes: u64) -> Duration {
        self.silence()
            + Duration::from_secs(request_bytes.saturating_sub(SMALL_REQUEST_BYTES) / SLOWEST_BYTES_A_SECOND)
    }

    pub(super) fn for_the_next_bytes(&self) -> Duration {
        self.silence().min((self.idle * PERIODS_WITH_PINGS).saturating_sub(self.last_event.elapsed()))
    }

    pub(super) fn note_event(&mut self) {
        self.last_event = Instant::now();
    }

    pub(super) fn note(&mut self, delta: &Delta) {
        self.is_thinking = matches!(delta, Delta::Thinking(_) | Delta::Searching);
    }

    pub(super) fn seconds_since_event(&self) -> u64 {
        self.last_event.elapsed().as_secs()
    }
}
