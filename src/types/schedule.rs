//! Schedules and their occurrences. They are a stored format: add fields with defaults, and never change one.

use crate::base::error::Result;
use crate::base::{clock, text};
use crate::types::event::Status;
use crate::types::permission::Mode;
use crate::types::settings::{Limits, ModelChoice};
use crate::types::timing::Timing;
use serde::{Deserialize, Serialize};

/// What a queued task has in place of a schedule's id.
pub(crate) const QUEUE: &str = "queue";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Job {
    /// Notify when the brief has something new
    Heartbeat,
    /// Notify when `doctor` finds a new fault
    SelfCheck,
    /// Look for lessons in recent sessions
    Reflection,
}

impl Job {
    pub(crate) const ALL: [Self; 3] = [Self::Heartbeat, Self::SelfCheck, Self::Reflection];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Heartbeat => "heartbeat",
            Self::SelfCheck => "self-check",
            Self::Reflection => "reflection",
        }
    }

    pub(crate) fn usual_cron(self) -> &'static str {
        match self {
            Self::Heartbeat => "0 * * * *",
            Self::SelfCheck => "0 9 * * *",
            Self::Reflection => "0 20 * * *",
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Network {
    Any,
    /// The model's server answers
    Online,
    Wifi,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Missed {
    /// Run the latest one late
    Once,
    /// Wait for the next time
    Skip,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Plan {
    /// Empty for a built-in job, as is the prompt.
    pub(crate) repo: String,
    pub(crate) prompt: String,
    pub(crate) job: Option<Job>,
    pub(crate) cron: String,
    pub(crate) zone: String,
    pub(crate) window_seconds: i64,
    pub(crate) missed: Missed,
    pub(crate) charging: bool,
    pub(crate) min_battery: u8,
    pub(crate) network: Network,
    pub(crate) mode: Mode,
    pub(crate) flags: ModelChoice,
    /// For one occurrence, over all of its bursts.
    pub(crate) limits: Limits,
    /// A queued task is to have a worktree. A scheduled run always has.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) worktree: bool,
}

impl Plan {
    pub(crate) fn timing(&self) -> Result<Timing> {
        Timing::new(&self.cron, &self.zone)
    }

    pub(crate) fn title(&self) -> String {
        self.job.map_or_else(|| text::headline(&self.prompt, 100), |job| job.name().to_owned())
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Schedule {
    pub(crate) id: String,
    pub(crate) plan: Plan,
    pub(crate) cursor: i64,
    pub(crate) memo: String,
}

impl Schedule {
    /// The first time that has come, and passed its window, without a turn.
    pub(crate) fn overdue(&self) -> Option<i64> {
        let due = self.plan.timing().ok()?.next(self.cursor)?;
        (clock::now() - due > self.plan.window_seconds).then_some(due)
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Occurrence {
    pub(crate) id: String,
    pub(crate) schedule: String,
    pub(crate) due: i64,
    pub(crate) plan: Plan,
    /// Set while it has a worktree.
    pub(crate) branch: Option<String>,
    /// Set once it is over for good.
    pub(crate) status: Option<Status>,
    pub(crate) text: String,
    pub(crate) time: i64,
}
