//! How hard a model thinks.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Effort {
    #[serde(alias = "none")]
    #[value(alias = "none")]
    Off,
    #[value(hide = true)]
    Minimal,
    Low,
    Medium,
    High,
    #[value(name = "xhigh", hide = true)]
    XHigh,
    Max,
}

impl Effort {
    /// Those that thumb offers. The other two are levels of some models, which these are mapped to.
    pub(crate) const OFFERED: [Self; 5] = [Self::Off, Self::Low, Self::Medium, Self::High, Self::Max];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Off => "off",
            Self::Minimal => "minimal",
            Self::Low => "low",
            Self::Medium => "medium",
            Self::High => "high",
            Self::XHigh => "xhigh",
            Self::Max => "max",
        }
    }

    /// As the providers spell it.
    pub(crate) fn api_name(self) -> &'static str {
        if self == Self::Off { "none" } else { self.name() }
    }

    pub(crate) fn parse(word: &str) -> Option<Self> {
        clap::ValueEnum::from_str(word, true).ok()
    }

    /// The nearest of a model's levels, and the higher of two that are as near. Asking for some thinking
    /// never turns it off.
    pub(crate) fn nearest(self, levels: &[Self]) -> Option<Self> {
        levels.iter().copied().min_by_key(|level| {
            let turns_off = *level == Self::Off && self != Self::Off;
            (turns_off, (*level as u8).abs_diff(self as u8), std::cmp::Reverse(*level))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::Effort::*;

    #[test]
    fn an_effort_maps_to_the_nearest_level() {
        assert_eq!(Low.nearest(&[Off, High]), Some(High));
        assert_eq!(Medium.nearest(&[Off, Low, High, Max]), Some(High));
        assert_eq!(Off.nearest(&[Low, Medium]), Some(Low));
        assert_eq!(Max.nearest(&[Off, High, XHigh]), Some(XHigh));
        assert_eq!(High.nearest(&[Off]), Some(Off));
        assert_eq!(High.nearest(&[]), None);
    }
}
