//! How many tokens a reply may take, and changing that when it proves too few or too many.

/// What a request asks for at first. Providers count it against their rate limits, so it is not the model's most.
const USUAL: u64 = 32_000;
const FOR_HARD_THINKING: u64 = 64_000;
/// For a model whose limit is not known, at first and at most.
const UNKNOWN: (u64, u64) = (8192, 32_768);
/// No useful reply fits into less.
const LEAST: u64 = 256;

#[derive(Debug, Clone, Copy)]
pub(super) struct OutputLimit {
    wanted: u64,
    most: u64,
    /// The part of the window that it may take: 4 is a quarter.
    divisor: u64,
}

impl OutputLimit {
    /// A limit that the user set is never passed.
    pub(super) fn new(configured: Option<u64>, models_most: Option<u64>, thinks_hard: bool) -> Self {
        let (wanted, most) = match (configured, models_most) {
            (Some(configured), _) => (configured, configured),
            (None, Some(most)) => (most.min(if thinks_hard { FOR_HARD_THINKING } else { USUAL }), most),
            (None, None) => UNKNOWN,
        };
        Self { wanted, most, divisor: 4 }
    }

    pub(super) fn tokens(self, window: u64) -> u64 {
        self.wanted.min(window / self.divisor).max(1)
    }

    /// False if there is no more room to give.
    pub(super) fn raise(&mut self, window: u64) -> bool {
        let raised = Self { wanted: self.wanted.saturating_mul(4).min(self.most), divisor: 2, ..*self };
        let is_more = raised.tokens(window) > self.tokens(window);
        if is_more {
            *self = raised;
        }
        is_more
    }

    /// False if `tokens` is no lower, or too low to be of use.
    pub(super) fn lower_to(&mut self, tokens: u64, window: u64) -> bool {
        let helps = (LEAST..self.tokens(window)).contains(&tokens);
        if helps {
            *self = Self { wanted: tokens, most: tokens, ..*self };
        }
        helps
    }
}
