//! What thumb knows of each provider.

use crate::system::config::Config;
use crate::types::settings::{ModelChoice, Wire};

/// Where a provider departs from the others that speak its wire format.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Quirk {
    MaxCompletionTokens,
    /// It speaks Responses at its own address, and chat completions at any other.
    ResponsesAtHome,
    /// It is paid for by a chat plan, with a sign-in and no key.
    ChatPlan,
    /// `ANTHROPIC_WORKSPACE_ID` names the workspace.
    Workspaces,
    /// Unless it is told otherwise, it is silent until a call's arguments are whole.
    EagerArguments,
    /// Its list of models gives their limits.
    ListsLimits,
    /// Anyone can list its models, so `/key` is what checks a key. Each reply says what it cost.
    Router,
    /// It sends nothing until the model has done thinking.
    ThinksInSilence,
    /// Every call in the history needs a signature.
    SignedCalls,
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

/// How chat completions are told an effort.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum EffortField {
    ReasoningEffort,
    /// `reasoning.effort`.
    Nested,
    /// `reasoning_effort`, beside a switch in `thinking`.
    WithSwitch,
    /// Only on or off, through the chat template.
    Template,
}

/// A provider's own web search, beside those of Messages and Responses.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum WebSearch {
    /// That of the wire format, if it has one.
    Native,
    /// A tool of this type, for the models whose ids hold this.
    Tool {
        kind: &'static str,
        for_models: &'static str,
    },
    None,
}

#[derive(Debug)]
pub(crate) struct Provider {
    pub(crate) name: &'static str,
    pub(super) wire: Wire,
    pub(super) base_url: &'static str,
    pub(crate) key_variable: Option<&'static str>,
    pub(super) model: Option<&'static str>,
    pub(super) context: u64,
    quirks: &'static [Quirk],
    pub(super) effort: EffortField,
    pub(super) web_search: WebSearch,
    /// How its keys start, where that tells them from the others'.
    key_prefix: Option<&'static str>,
    /// Where to get a key, for a provider that needs one.
    pub(crate) key_page: Option<&'static str>,
}

impl Provider {
    pub(crate) fn has(&self, quirk: Quirk) -> bool {
        self.quirks.contains(&quirk)
    }
}

pub(super) const CUSTOM: Provider = Provider {
    name: "",
    wire: Wire::OpenAi,
    base_url: "",
    key_variable: None,
    model: None,
    context: 128_000,
    quirks: &[],
    effort: EffortField::ReasoningEffort,
    web_search: WebSearch::Native,
    key_prefix: None,
    key_page: None,
};

pub(crate) const PROVIDERS: &[Provider] = &[
    Provider {
        name: "anthropic",
        wire: Wire::Anthropic,
        base_url: "https://api.anthropic.com",
        key_variable: Some("ANTHROPIC_API_KEY"),
        model: Some("claude-sonnet-5-6"),
        context: 200_000,
        quirks: &[Quirk::Workspaces, Quirk::EagerArguments, Quirk::ListsLimits],
        key_prefix: Some("sk-ant-"),
        key_page: Some("console.anthropic.com/settings/keys"),
        ..CUSTOM
    },
    Provider {
        name: "openai",
        base_url: "https://api.openai.com/v1",
        key_variable: Some("OPENAI_API_KEY"),
        model: Some("gpt-6.2-sol"),
        quirks: &[Quirk::MaxCompletionTokens, Quirk::ResponsesAtHome],
        key_prefix: Some("sk-proj-"),
        key_page: Some("platform.openai.com/api-keys"),
        ..CUSTOM
    },
    Provider {
        name: "chatgpt",
        wire: Wire::Responses,
        base_url: "https://api.openai.com/v1",
        model: Some("gpt-6.2-sol"),
        quirks: &[Quirk::ChatPlan],
        ..CUSTOM
    },
    Provider {
        name: "openrouter",
        base_url: "https://openrouter.ai/api/v1",
        key_variable: Some("OPENROUTER_API_KEY"),
        model: Some("anthropic/claude-sonnet-5.6"),
        quirks: &[Quirk::CacheControl, Quirk::ListsLimits, Quirk::Router],
        effort: EffortField::Nested,
        web_search: WebSearch::Tool { kind: "openrouter:web_search", for_models: "" },
        key_prefix: Some("sk-or-"),
        key_page: Some("openrouter.ai/keys"),
        ..CUSTOM
    },
    Provider {
        name: "gemini",
        base_url: "https://generativelanguage.googleapis.com/v1beta/openai",
        key_variable: Some("GEMINI_API_KEY"),
        model: Some("gemini-flash-latest"),
        quirks: &[Quirk::SignedCalls, Quirk::ThinksInSilence],
        key_prefix: Some("AIza"),
        key_page: Some("aistudio.google.com/apikey"),
        ..CUSTOM
    },
    Provider {
        name: "deepseek",
        base_url: "https://api.deepseek.com",
        key_variable: Some("DEEPSEEK_API_KEY"),
        model: Some("deepseek-flash"),
        effort: EffortField::WithSwitch,
        quirks: &[Quirk::AlwaysReasoning],
        key_page: Some("platform.deepseek.com"),
        ..CUSTOM
    },
    Provider {
        name: "groq",
        base_url: "https://api.groq.com/openai/v1",
        key_variable: Some("GROQ_API_KEY"),
        model: Some("openai/gpt-oss-120b"),
        quirks: &[Quirk::NoReasoning, Quirk::ListsLimits],
        web_search: WebSearch::Tool { kind: "browser_search", for_models: "gpt-oss" },
        key_prefix: Some("gsk_"),
        key_page: Some("console.groq.com/keys"),
        ..CUSTOM
    },
    Provider {
        name: "mistral",
        base_url: "https://api.mistral.ai/v1",
        key_variable: Some("MISTRAL_API_KEY"),
        model: Some("mistral-small-latest"),
        quirks: &[
            Quirk::NoStreamOptions,
            Quirk::ShortIds,
            Quirk::NoUserAfterTool,
            Quirk::NoReasoning,
            Quirk::ListsLimits,
        ],
        key_page: Some("console.mistral.ai"),
        ..CUSTOM
    },
    Provider {
        name: "ollama",
        base_url: "http://localhost:11434/v1",
        context: 4096,
        quirks: &[Quirk::OwnServer, Quirk::OllamaPs],
        web_search: WebSearch::None,
        ..CUSTOM
    },
    Provider {
        name: "llama-server",
        base_url: "http://127.0.0.1:8080/v1",
        key_variable: Some("LLAMA_API_KEY"),
        model: Some("default"),
        context: 4096,
        quirks: &[Quirk::OwnServer, Quirk::LlamaProps],
        effort: EffortField::Template,
        web_search: WebSearch::None,
        ..CUSTOM
    },
];

/// The default for `openai` over chat completions, where the GPT-6 models that always think take no tools.
pub(super) const OPENAI_CHAT_MODEL: &str = "gpt-5.6";

/// The provider whose key this looks like.
pub(crate) fn issuer_of(key: &str) -> Option<&'static str> {
    PROVIDERS
        .iter()
        .find(|row| row.key_prefix.is_some_and(|prefix| key.starts_with(prefix)))
        .map(|row| row.name)
}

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
