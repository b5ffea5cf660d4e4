//! When a provider says that it may be asked again. Each says it in another place.

use super::stream::items;
use crate::base::clock::{self, Span};
use reqwest::header::HeaderMap;
use serde_json::Value;
use std::time::{Duration, SystemTime};

/// A longer wait is a spent quota, not a busy moment.
const LONGEST_WAIT: Duration = Duration::from_secs(15 * 60);

pub(super) struct RetryTime {
    in_headers: Option<Duration>,
    /// Gemini's, which is short whatever has run out.
    in_details: Option<Duration>,
    /// OpenRouter's.
    until_reset: Option<Duration>,
}

impl RetryTime {
    pub(super) fn read(headers: &HeaderMap, error: &Value) -> Self {
        let header = |name: &str| headers.get(name)?.to_str().ok();
        let until = |time: SystemTime| time.duration_since(SystemTime::now()).ok();
        let after = header("retry-after")
            .and_then(|value| seconds(value, 1.0).or_else(|| until(httpdate::parse_http_date(value).ok()?)));
        let delay = items(&error["details"]).iter().find_map(|detail| detail["retryDelay"].as_str());
        let reset = &error["metadata"]["headers"]["X-RateLimit-Reset"];
        let milliseconds =
            reset.as_u64().or_else(|| reset.as_str().or(header("x-ratelimit-reset"))?.parse().ok());
        Self {
            in_headers: header("retry-after-ms").and_then(|value| seconds(value, 1000.0)).or(after),
            in_details: delay.and_then(|delay| seconds(delay.trim_end_matches('s'), 1.0)),
            until_reset: milliseconds
                .and_then(|time| until(SystemTime::UNIX_EPOCH.checked_add(Duration::from_millis(time))?)),
        }
    }

    pub(super) fn wait(&self) -> Option<Duration> {
        self.in_headers.or(self.in_details).or(self.until_reset)
    }

    pub(super) fn is_too_long(&self) -> bool {
        self.wait() > Some(LONGEST_WAIT)
    }

    /// Groq's day rolls, so even a daily quota may be back in minutes.
    pub(super) fn is_surely_soon(&self) -> bool {
        self.in_headers.is_some_and(|wait| wait <= LONGEST_WAIT)
    }

    /// "It resets in 5h, on 2027-01-02 at 01:00."
    pub(super) fn reset(&self) -> Option<String> {
        let wait = self.wait().filter(|_| self.is_too_long()).or(self.until_reset)?;
        let time = clock::now().saturating_add_unsigned(wait.as_secs().min(u32::MAX.into()));
        let local = jiff::Timestamp::from_second(time).ok()?.to_zoned_datetime(jiff::tz::TimeZone::system());
        Some(format!("It resets in {}, on {}.", Span::until(time), local.strftime("%F at %H:%M")))
    }
}

fn seconds(value: &str, per_second: f64) -> Option<Duration> {
    Duration::try_from_secs_f64(value.trim().parse::<f64>().ok()? / per_second).ok()
}
