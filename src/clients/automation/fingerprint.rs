//! Whether a screen has changed, apart from its clocks and live counters.

use super::screen::{Element, Screen};
use super::words;
use crate::base::text;
use regex::Regex;
use serde::{Deserialize, Serialize};
use std::borrow::Cow;
use std::fmt::Write;
use std::sync::LazyLock;

/// More numbers than this do not tick: the content has moved on.
const MAX_COUNTERS: usize = 4;

/// Digests of a screen, taken before the log hid any secret in it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Fingerprint {
    /// All that it says, but for the numbers in its labels. A price is part of it.
    pub(super) shape: String,
    /// One for each label with a number in it, times aside.
    counts: Vec<String>,
    /// One for each label that tells a time.
    times: Vec<String>,
    /// Where things are. A number's width follows its digits, so clocks are left out.
    pub(super) layout: String,
    paint: String,
}

/// Which of a fingerprint's counts and times were seen to move while nothing was done.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct LiveLabels {
    counts: Vec<usize>,
    times: Vec<usize>,
}

impl LiveLabels {
    pub(super) fn has_counters(&self) -> bool {
        !self.counts.is_empty()
    }

    pub(super) fn covers(&self, other: &Self) -> bool {
        other.counts.iter().all(|index| self.counts.contains(index))
    }
}

pub(super) fn short_digest(said: &str) -> String {
    text::digest(&[said.as_bytes()])[..12].to_owned()
}

impl Fingerprint {
    pub(super) fn of(screen: &Screen) -> Self {
        let mut fingerprint = Self { paint: short_digest(&screen.paint), ..Self::default() };
        let mut shape = format!("{:?}{:?}", screen.app, screen.indicators);
        let mut places = format!("{:?}{}", screen.window, screen.first_in_view);
        for Element { role, label, value, name, states, bounds } in &screen.elements {
            let mut said = without_time(label);
            if said == *label {
                let _ = write!(places, "{bounds:?}");
            } else {
                fingerprint.times.push(short_digest(label));
            }
            if said.contains(char::is_numeric) && !words::has_price(&said) {
                fingerprint.counts.push(short_digest(&said));
                said = format!("#{}", said.replace(|c: char| c.is_numeric() || ",.".contains(c), "")).into();
            }
            let _ = write!(shape, "{:?}", (role, said, value, name, states));
        }
        Self { shape: short_digest(&shape), layout: short_digest(&places), ..fingerprint }
    }

    /// What has moved between the two, if it is no more than clocks and a few counters.
    pub(super) fn drift(&self, now: &Self) -> Option<LiveLabels> {
        let moved = |old: &[String], new: &[String]| -> Vec<usize> {
            (0..old.len()).filter(|index| old.get(*index) != new.get(*index)).collect()
        };
        let live =
            LiveLabels { counts: moved(&self.counts, &now.counts), times: moved(&self.times, &now.times) };
        (self.shape == now.shape && live.counts.len() <= MAX_COUNTERS).then_some(live)
    }

    /// All that an action can be credited with changing.
    pub(super) fn content(&self, live: &LiveLabels, with_times: bool) -> String {
        let steady = |all: &[String], live: &[usize]| -> String {
            (0..all.len()).filter(|index| !live.contains(index)).map(|index| all[index].as_str()).collect()
        };
        let times = if with_times { steady(&self.times, &live.times) } else { String::new() };
        short_digest(&format!("{}{}{}{times}", self.shape, self.paint, steady(&self.counts, &live.counts)))
    }
}

pub(super) fn without_time(label: &str) -> Cow<'_, str> {
    static TIME: LazyLock<Regex> = LazyLock::new(|| {
        let clock = r"\d{1,2}(:\d\d){1,2}([.,]\d+)?( ?[AaPp]\.?[Mm]\.?)?";
        let age = r"\d+ ?(s|secs?|seconds?|m|mins?|minutes?|h|hours?)\.? ago|[Jj]ust now|\d+ ?(秒|分钟|分|초|분) ?[前전]";
        Regex::new(&format!("{clock}|{age}")).expect("the pattern is fixed")
    });
    // Most labels have no digit, and then the pattern need not even be compiled.
    let may_tell_time = label.contains(char::is_numeric) || label.contains("ust now");
    if may_tell_time { TIME.replace_all(label, "<time>") } else { label.into() }
}
