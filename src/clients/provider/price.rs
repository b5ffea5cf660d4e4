//! What a model costs.

use crate::types::message::Usage;
use serde::{Deserialize, Serialize};

/// Anthropic's and OpenAI's fee for one web search, in dollars.
pub(super) const SEARCH_FEE: f64 = 0.01;

/// Dollars per million tokens.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Rates {
    pub(crate) input: f64,
    pub(crate) output: f64,
    pub(crate) cache_read: f64,
    pub(crate) cache_write: f64,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Price {
    pub(crate) rates: Rates,
    /// The rates for a request whose prompt has more tokens than this.
    pub(super) long: Option<(u64, Rates)>,
}

impl Rates {
    /// Where a source gives no price for the cache, reading costs as input does and writing a quarter more.
    pub(super) fn new(input: f64, output: f64, cache_read: Option<f64>, cache_write: Option<f64>) -> Self {
        Self {
            input,
            output,
            cache_read: cache_read.unwrap_or(input),
            cache_write: cache_write.unwrap_or(input * 1.25),
        }
    }
}

impl Price {
    pub(crate) const FREE: Self =
        Self { rates: Rates { input: 0.0, output: 0.0, cache_read: 0.0, cache_write: 0.0 }, long: None };

    pub(super) fn flat(input: f64, output: f64) -> Self {
        Self { rates: Rates::new(input, output, None, None), long: None }
    }

    pub(crate) fn of(&self, usage: &Usage) -> f64 {
        let rates =
            self.long.filter(|(above, _)| usage.prompt() > *above).map_or(self.rates, |(_, rates)| rates);
        let dollars = usage.input as f64 * rates.input
            + usage.cache_read as f64 * rates.cache_read
            + usage.cache_write as f64 * rates.cache_write
            + usage.output as f64 * rates.output;
        dollars / 1e6
    }

    /// "$2/$10": a million tokens in, and out.
    pub(crate) fn label(&self) -> String {
        let dollars =
            |rate: f64| if rate.fract() == 0.0 { format!("${rate}") } else { format!("${rate:.2}") };
        format!("{}/{}", dollars(self.rates.input), dollars(self.rates.output))
    }
}
