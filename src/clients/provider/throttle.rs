//! Reading a fast stream ten times a second. Waking for a few bytes costs more than handling them.

use super::stream::Delta;
use std::ops::Range;
use tokio::time::{Duration, Instant, timeout};

const PAUSE: Duration = Duration::from_millis(100);
/// A reply this short is never held up.
const GRACE: Duration = Duration::from_millis(300);
/// A piece that came sooner was already there. If it came later, a pause would gather little.
const TRICKLE: Range<Duration> = Duration::from_millis(2)..Duration::from_millis(40);

/// Passes on what one pause has gathered as one delta, so that it takes one frame.
pub(super) struct Throttle<'a> {
    emit: &'a mut dyn FnMut(Delta),
    held: Option<Delta>,
    began: Instant,
    last_sent: Instant,
    last_wait: Duration,
}

impl<'a> Throttle<'a> {
    pub(super) fn new(emit: &'a mut dyn FnMut(Delta)) -> Self {
        let now = Instant::now();
        Self { emit, held: None, began: now, last_sent: now, last_wait: Duration::ZERO }
    }

    /// Waits for the next piece of the reply.
    pub(super) async fn next<T>(&mut self, piece: impl Future<Output = T>) -> T {
        let is_young = self.began.elapsed() < GRACE;
        if is_young || self.last_wait >= TRICKLE.start || self.last_sent.elapsed() > 2 * PAUSE {
            self.flush();
        }
        if !is_young && TRICKLE.contains(&self.last_wait) {
            // The event loop would wake for each packet, so the whole thread rests. Any op unparks it.
            std::thread::park_timeout(PAUSE);
        }
        let asked = Instant::now();
        let mut piece = std::pin::pin!(piece);
        let soon = if self.held.is_none() { None } else { timeout(TRICKLE.end, &mut piece).await.ok() };
        let piece = match soon {
            Some(piece) => piece,
            None => {
                self.flush();
                piece.await
            }
        };
        self.last_wait = asked.elapsed();
        piece
    }

    pub(super) fn push(&mut self, delta: Delta) {
        match (&mut self.held, delta) {
            (Some(Delta::Text(held)), Delta::Text(piece))
            | (Some(Delta::Thinking(held)), Delta::Thinking(piece)) => {
                *held += &piece;
            }
            (_, delta) => {
                self.flush();
                self.held = Some(delta);
            }
        }
    }

    /// Passes on what is held.
    pub(super) fn flush(&mut self) {
        if let Some(held) = self.held.take() {
            (self.emit)(held);
            self.last_sent = Instant::now();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn held_text_comes_out_in_order_and_before_a_silence() {
        let shown = std::cell::RefCell::new(Vec::new());
        let mut emit = |delta| shown.borrow_mut().push(delta);
        let mut throttle = Throttle::new(&mut emit);
        throttle.began -= GRACE;
        let text = |text: &str| Delta::Text(text.to_owned());
        for delta in [text("a"), text("b"), Delta::Searching, text("c")] {
            throttle.push(delta);
        }
        let silence = async {
            tokio::time::sleep(TRICKLE.end * 2).await;
            tokio::task::yield_now().await;
            shown.take()
        };
        let meanwhile = crate::base::runtime::new().unwrap().block_on(throttle.next(silence));
        assert_eq!(meanwhile, [text("ab"), Delta::Searching, text("c")]);
    }
}
