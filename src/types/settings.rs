//! The settings that flags can give too, and that runs and schedules store.

use crate::base::error::{Error, Result};
use crate::types::effort::Effort;
use serde::{Deserialize, Serialize};

pub(crate) const DEFAULT_PROVIDER: &str = "anthropic";
/// The name under which `--local` can be stored as `provider`.
pub(crate) const LOCAL: &str = "local";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Wire {
    Anthropic,
    /// Chat completions.
    OpenAi,
    Responses,
}

/// When to keep requests and clones small.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Saver {
    /// When the phone is not on Wi-Fi.
    #[default]
    Auto,
    On,
    Off,
}

/// Which model to use, as flags or the UI name it. What is unset comes from the config, then the table.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, clap::Args)]
#[serde(default)]
#[command(next_help_heading = "Model")]
pub(crate) struct ModelChoice {
    /// anthropic (default), openai, chatgpt, openrouter, gemini, deepseek, groq, mistral, ollama, llama-server, or your own
    #[arg(long, value_name = "NAME")]
    pub(crate) provider: Option<String>,
    /// The model; with --local, a GGUF file or a hub model
    #[arg(long, value_name = "ID")]
    pub(crate) model: Option<String>,
    /// The provider's address
    #[arg(long, value_name = "URL")]
    pub(crate) base_url: Option<String>,
    /// The variable that holds the key
    #[arg(long, value_name = "NAME")]
    pub(crate) api_key_env: Option<String>,
    /// Run a model on this device, under llama-server
    #[arg(long, conflicts_with_all = ["provider", "base_url", "api_key_env"])]
    pub(crate) local: bool,
    /// How hard the model thinks; mapped to the nearest that it takes
    #[arg(long, value_name = "LEVEL", ignore_case = true)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) effort: Option<Effort>,
}

impl ModelChoice {
    /// Whether it says which model to use, and not only how hard that thinks.
    pub(crate) fn names_a_model(&self) -> bool {
        *self != Self { effort: self.effort, ..Self::default() }
    }

    pub(crate) fn provider(&self) -> &str {
        if self.local { LOCAL } else { self.provider.as_deref().unwrap_or(DEFAULT_PROVIDER) }
    }
}

/// Budgets for one run.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, clap::Args)]
#[serde(default, deny_unknown_fields)]
#[command(next_help_heading = "Budgets for one run")]
pub(crate) struct Limits {
    /// Model requests
    #[arg(long, value_name = "N")]
    pub(crate) max_steps: Option<u64>,
    /// Tool calls
    #[arg(long, value_name = "N")]
    pub(crate) max_tool_calls: Option<u64>,
    /// Time, waits included
    #[arg(long, value_name = "N")]
    pub(crate) max_seconds: Option<u64>,
    /// Tokens in and out, over all requests
    #[arg(long, value_name = "N")]
    pub(crate) max_total_tokens: Option<u64>,
    /// Cost
    #[arg(long, value_name = "DOLLARS")]
    pub(crate) max_cost: Option<f64>,
    /// Data sent to the model
    #[arg(long, value_name = "MB", value_parser = megabytes)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) max_data: Option<f64>,
    /// Steps in a row in which every call failed
    #[arg(long, value_name = "N")]
    pub(crate) max_failures: Option<u64>,
}

fn megabytes(written: &str) -> Result<f64, &'static str> {
    written
        .to_lowercase()
        .trim_end_matches("mb")
        .trim()
        .parse()
        .map_err(|_| "write a number of megabytes, like 2.5")
}

impl Limits {
    pub(crate) fn checked(self) -> Result<Self> {
        if self.max_cost.is_some_and(|cost| cost.is_nan() || cost < 0.0) {
            return Err(
                Error::usage("The cost limit is not an amount of dollars.").hint("Write it like 0.50.")
            );
        }
        if self.max_data.is_some_and(|megabytes| megabytes.is_nan() || megabytes < 0.0) {
            return Err(
                Error::usage("The data limit is not a number of megabytes.").hint("Write it like 2.5.")
            );
        }
        Ok(self)
    }

    pub(crate) fn or(self, other: Self) -> Self {
        Self {
            max_steps: self.max_steps.or(other.max_steps),
            max_tool_calls: self.max_tool_calls.or(other.max_tool_calls),
            max_seconds: self.max_seconds.or(other.max_seconds),
            max_total_tokens: self.max_total_tokens.or(other.max_total_tokens),
            max_cost: self.max_cost.or(other.max_cost),
            max_data: self.max_data.or(other.max_data),
            max_failures: self.max_failures.or(other.max_failures),
        }
    }
}
