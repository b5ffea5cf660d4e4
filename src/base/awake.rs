//! Time limits that stand still while thumb is frozen. Android freezes a command along with it.

use tokio::time::{Duration, Instant, sleep_until};

/// A wake-up this late was not just a busy machine.
const FROZEN: Duration = Duration::from_millis(500);

/// No clock leaves a freeze out. So this sleeps in slices, and a freeze costs it one at most.
pub(crate) struct Timer {
    slice: Duration,
    since: Instant,
    /// What was left then.
    left: Duration,
}

impl Timer {
    pub(crate) fn new(allowed: Duration) -> Self {
        let slice = (allowed / 20).clamp(Duration::from_millis(50), Duration::from_secs(1));
        Self { slice, since: Instant::now(), left: allowed }
    }

    /// It may be dropped and called again.
    pub(crate) async fn expired(&mut self) {
        while !self.left.is_zero() {
            let slice = self.slice.min(self.left);
            sleep_until(self.since + slice).await;
            let slept = self.since.elapsed();
            self.since += slept;
            self.left = self.left.saturating_sub(if slept > slice + FROZEN { slice } else { slept });
        }
    }
}

pub(crate) struct TimedOut;

pub(crate) async fn timeout<T>(allowed: Duration, work: impl Future<Output = T>) -> Result<T, TimedOut> {
    let mut timer = Timer::new(allowed);
    tokio::select! {
        biased;
        done = work => Ok(done),
        () = timer.expired() => Err(TimedOut),
    }
}
