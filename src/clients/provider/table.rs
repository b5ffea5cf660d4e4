//! What thumb knows of each provider and model.

use crate::system::config::Config;
use crate::types::message::Usage;
use crate::types::settings::{ModelChoice, Wire};

/// Where a provider departs from OpenAI's chat completions.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Quirk {
    MaxCompletionTokens,
    /// Claude behind it caches only where `cache_control` says so.
    CacheControl,
    /// With tools, every assistant message needs `reasoning_content`.
    AlwaysReasoning,
    NoReasoning,
    NoStreamOptions,
    ShortIds,
    NoUserAfterTool,
    /// It runs on the user's machine: no key is needed, and the first token may take minutes.
    OwnServer,
    /// `/props` gives the context size.
    LlamaProps,
    /// `/api/ps` gives the context size.
    OllamaPs,
}

pub(crate) struct Provider {
    pub(crate) name: &'static str,
    pub(super) wire: Wire,
    pub(super) base_url: &'static str,
    pub(crate) key_variable: Option<&'static str>,
    pub(super) model: Option<&'static str>,
    pub(super) context: u64,
    pub(super) quirks: &'static [Quirk],
    /// Where to get a key, for a provider that needs one.
    pub(crate) key_page: Option<&'static str>,
}

pub(super) const CUSTOM: Provider = Provider {
    name: "",
    wire: Wire::OpenAi,
    base_url: "",
    key_variable: None,
    model: None,
    context: 128_000,
    quirks: &[],
    key_page: None,
};

pub(crate) const PROVIDERS: &[Provider] = &[
    Provider {
        name: "anthropic",
        wire: Wire::Anthropic,
        base_url: "https://api.anthropic.com",
        key_variable: Some("ANTHROPIC_API_KEY"),
        model: Some("claude-haiku-4-5"),
        context: 200_000,
        quirks: &[],
        key_page: Some("console.anthropic.com"),
    },
    Provider {
        name: "openai",
        base_url: "https://api.openai.com/v1",
        key_variable: Some("OPENAI_API_KEY"),
        model: Some("gpt-5.6"),
        quirks: &[Quirk::MaxCompletionTokens],
        key_page: Some("platform.openai.com/api-keys"),
        ..CUSTOM
    },
    Provider {
        name: "openrouter",
        base_url: "https://openrouter.ai/api/v1",
        key_variable: Some("OPENROUTER_API_KEY"),
        model: Some("anthropic/claude-haiku-4.5"),
        quirks: &[Quirk::CacheControl],
        key_page: Some("openrouter.ai/keys"),
        ..CUSTOM
    },
    Provider {
        name: "gemini",
        base_url: "https://generativelanguage.googleapis.com/v1beta/openai",
        key_variable: Some("GEMINI_API_KEY"),
        model: Some("gemini-flash-latest"),
        key_page: Some("aistudio.google.com/apikey"),
        ..CUSTOM
    },
    Provider {
        name: "deepseek",
        base_url: "https://api.deepseek.com",
        key_variable: Some("DEEPSEEK_API_KEY"),
        model: Some("deepseek-v4-flash"),
        quirks: &[Quirk::AlwaysReasoning],
        key_page: Some("platform.deepseek.com"),
        ..CUSTOM
    },
    Provider {
        name: "groq",
        base_url: "https://api.groq.com/openai/v1",
        key_variable: Some("GROQ_API_KEY"),
        model: Some("openai/gpt-oss-120b"),
        quirks: &[Quirk::NoReasoning],
        key_page: Some("console.groq.com/keys"),
        ..CUSTOM
    },
    Provider {
        name: "mistral",
        base_url: "https://api.mistral.ai/v1",
        key_variable: Some("MISTRAL_API_KEY"),
        model: Some("mistral-small-latest"),
        quirks: &[Quirk::NoStreamOptions, Quirk::ShortIds, Quirk::NoUserAfterTool, Quirk::NoReasoning],
        key_page: Some("console.mistral.ai"),
        ..CUSTOM
    },
    Provider {
        name: "ollama",
        base_url: "http://localhost:11434/v1",
        context: 4096,
        quirks: &[Quirk::OwnServer, Quirk::OllamaPs],
        ..CUSTOM
    },
    Provider {
        name: "llama-server",
        base_url: "http://127.0.0.1:8080/v1",
        key_variable: Some("LLAMA_API_KEY"),
        model: Some("default"),
        context: 4096,
        quirks: &[Quirk::OwnServer, Quirk::LlamaProps],
        ..CUSTOM
    },
];

/// Dollars per million tokens.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Price {
    input: f64,
    output: f64,
    /// As a share of `input`.
    cache_read: f64,
    /// Prompts above this size cost five times as much.
    surcharge_above: u64,
}

impl Price {
    pub(super) const fn new(input: f64, output: f64, cache_read: f64) -> Self {
        Self { input, output, cache_read, surcharge_above: u64::MAX }
    }

    pub(crate) fn of(&self, usage: &Usage) -> f64 {
        let input =
            usage.input as f64 + usage.cache_write as f64 * 1.25 + usage.cache_read as f64 * self.cache_read;
        let factor = if usage.prompt() > self.surcharge_above { 5.0 } else { 1.0 };
        factor * (input * self.input + usage.output as f64 * self.output) / 1e6
    }
}

/// A model's id up to its date, its context size and its price.
pub(super) const MODELS: &[(&str, u64, Price)] = &[
    ("claude-haiku-4-5", 200_000, Price::new(1.0, 5.0, 0.1)),
    ("claude-haiku-5-5", 1_000_000, Price { surcharge_above: 100_000, ..Price::new(0.1, 0.5, 0.1) }),
    ("claude-sonnet-5-5", 1_000_000, Price::new(2.0, 10.0, 0.05)),
    ("claude-opus-5-5", 1_000_000, Price::new(4.0, 20.0, 0.05)),
    ("claude-fable-5-1", 1_000_000, Price::new(10.0, 50.0, 0.025)),
    ("claude-sonnet-4-6", 1_000_000, Price::new(3.0, 15.0, 0.1)),
    ("claude-opus-4-8", 1_000_000, Price::new(5.0, 25.0, 0.1)),
];

pub(crate) fn names(config: &Config) -> Vec<&str> {
    let own = config.providers.keys().map(String::as_str).filter(|name| row(name).is_none());
    PROVIDERS.iter().map(|row| row.name).chain(own).collect()
}

pub(crate) fn row(name: &str) -> Option<&'static Provider> {
    PROVIDERS.iter().find(|row| row.name == name)
}

/// Every variable that may hold a provider's key.
pub(crate) fn key_variables(config: &Config, choice: &ModelChoice) -> Vec<String> {
    let own = config.providers.values().map(|own| &own.api_key_env);
    let named = own.chain([&config.api_key_env, &choice.api_key_env]).flatten().cloned();
    PROVIDERS.iter().filter_map(|row| row.key_variable.map(str::to_owned)).chain(named).collect()
}
