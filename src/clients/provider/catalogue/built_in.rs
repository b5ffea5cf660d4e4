//! The models that thumb knows with no download, as of December 2026. Each provider's default comes first.

use super::ModelInfo;
use crate::clients::provider::price::{Price, Rates};
use crate::types::effort::Effort::{self, *};

#[derive(Clone, Copy)]
struct Family {
    context: u64,
    max_output: u64,
    takes_images: bool,
    efforts: &'static [Effort],
    takes_budget: bool,
    /// Above this many prompt tokens, input and output cost so many times as much.
    surcharge: Option<(u64, f64, f64)>,
}

/// An id, its family, and dollars per million tokens: in, out, and read from the cache.
type Row = (&'static str, Family, [f64; 3]);

const fn family(context: u64, max_output: u64, efforts: &'static [Effort]) -> Family {
    Family { context, max_output, takes_images: true, efforts, takes_budget: false, surcharge: None }
}

const fn text_only(family: Family) -> Family {
    Family { takes_images: false, ..family }
}

const ALWAYS_THINKS: &[Effort] = &[Low, Medium, High, XHigh, Max];
const MAY_THINK: &[Effort] = &[Off, Low, Medium, High, XHigh, Max];
const THREE_LEVELS: &[Effort] = &[Low, Medium, High];

const CLAUDE: Family = family(1_000_000, 128_000, ALWAYS_THINKS);
const CLAUDE_4_7: Family = Family { efforts: MAY_THINK, ..CLAUDE };
const CLAUDE_4_6: Family = Family { efforts: &[Off, Low, Medium, High, Max], ..CLAUDE };
const CLAUDE_4_5: Family = Family { takes_budget: true, ..family(200_000, 64_000, &Effort::OFFERED) };
const ANTHROPIC: &[Row] = &[
    ("claude-sonnet-5-6", CLAUDE, [2.0, 10.0, 0.1]),
    ("claude-haiku-5-5", Family { surcharge: Some((100_000, 5.0, 5.0)), ..CLAUDE_4_7 }, [0.1, 0.5, 0.01]),
    ("claude-opus-5-6", CLAUDE, [4.0, 20.0, 0.2]),
    ("claude-fable-5-2", CLAUDE, [8.0, 40.0, 0.2]),
    ("claude-sonnet-5-5", CLAUDE, [2.0, 10.0, 0.1]),
    ("claude-opus-5-5", CLAUDE, [4.0, 20.0, 0.2]),
    ("claude-fable-5-1", CLAUDE, [10.0, 50.0, 0.25]),
    ("claude-sonnet-5", CLAUDE_4_7, [2.0, 10.0, 0.2]),
    ("claude-opus-5", CLAUDE_4_7, [5.0, 25.0, 0.5]),
    ("claude-fable-5", CLAUDE, [10.0, 50.0, 1.0]),
    ("claude-opus-4-8", CLAUDE_4_7, [5.0, 25.0, 0.5]),
    ("claude-opus-4-7", CLAUDE_4_7, [5.0, 25.0, 0.5]),
    ("claude-opus-4-6", CLAUDE_4_6, [5.0, 25.0, 0.5]),
    ("claude-sonnet-4-6", CLAUDE_4_6, [3.0, 15.0, 0.3]),
    ("claude-opus-4-5", CLAUDE_4_5, [5.0, 25.0, 0.5]),
    ("claude-haiku-4-5", CLAUDE_4_5, [1.0, 5.0, 0.1]),
];

/// The window is the part that has this price.
const GPT: Family =
    Family { surcharge: Some((272_000, 2.0, 1.5)), ..family(272_000, 128_000, ALWAYS_THINKS) };
const GPT_MAY_THINK: Family = Family { efforts: MAY_THINK, ..GPT };
const GPT_5: Family = Family { efforts: &[Off, Low, Medium, High, XHigh], ..GPT };
const OPENAI: &[Row] = &[
    ("gpt-6.2-sol", GPT, [2.0, 10.0, 0.1]),
    ("gpt-6.1-terra", GPT_MAY_THINK, [1.0, 5.0, 0.05]),
    ("gpt-6-luna", GPT_MAY_THINK, [0.1, 0.5, 0.01]),
    ("gpt-6.3-astra", GPT, [8.0, 40.0, 0.4]),
    ("gpt-6.2-astra", GPT, [8.0, 40.0, 0.4]),
    ("gpt-6.1-sol", GPT, [2.0, 10.0, 0.1]),
    ("gpt-6-sol", GPT_MAY_THINK, [2.0, 10.0, 0.2]),
    ("gpt-6-astra", GPT, [10.0, 50.0, 1.0]),
    ("gpt-5.6", GPT_MAY_THINK, [4.0, 20.0, 0.4]),
    ("gpt-5.6-sol", GPT_MAY_THINK, [4.0, 20.0, 0.4]),
    ("gpt-5.6-terra", GPT_MAY_THINK, [2.0, 12.0, 0.2]),
    ("gpt-5.6-luna", GPT_MAY_THINK, [0.2, 1.2, 0.02]),
    ("gpt-5.5", GPT_5, [5.0, 30.0, 0.5]),
    ("gpt-5.4", GPT_5, [2.5, 15.0, 0.25]),
    ("gpt-5.4-mini", GPT_5, [0.75, 4.5, 0.075]),
    ("gpt-5.4-nano", GPT_5, [0.2, 1.25, 0.02]),
    ("gpt-5.3-codex", GPT_5, [1.75, 14.0, 0.175]),
    ("gpt-5.2", GPT_5, [1.75, 14.0, 0.175]),
    ("gpt-5.1", Family { efforts: &[Off, Low, Medium, High], ..GPT }, [1.25, 10.0, 0.125]),
    ("gpt-4.1", family(1_047_576, 32_768, &[]), [2.0, 8.0, 0.5]),
    ("gpt-4.1-mini", family(1_047_576, 32_768, &[]), [0.4, 1.6, 0.1]),
    ("gpt-4o", family(128_000, 16_384, &[]), [2.5, 10.0, 1.25]),
    ("gpt-4o-mini", family(128_000, 16_384, &[]), [0.15, 0.6, 0.075]),
];
/// Until the plan's own list is known.
const IN_CHATGPT: usize = 4;

const GEMINI_FLASH: Family = family(1_048_576, 65_536, THREE_LEVELS);
const GEMINI_LITE: Family = Family { efforts: &[Minimal, Low, Medium, High], ..GEMINI_FLASH };
const GEMINI_PRO: Family = Family { surcharge: Some((200_000, 2.0, 1.5)), ..GEMINI_FLASH };
const GEMINI: &[Row] = &[
    ("gemini-flash-latest", GEMINI_FLASH, [1.5, 7.5, 0.15]),
    ("gemini-flash-lite-latest", GEMINI_LITE, [0.3, 2.5, 0.03]),
    ("gemini-pro-latest", GEMINI_PRO, [2.0, 12.0, 0.2]),
    ("gemini-3.8-flash", GEMINI_FLASH, [1.5, 7.5, 0.15]),
    ("gemini-3.5-flash-lite", GEMINI_LITE, [0.3, 2.5, 0.03]),
    ("gemini-3.1-pro-preview", GEMINI_PRO, [2.0, 12.0, 0.2]),
    ("gemini-2.5-flash", GEMINI_FLASH, [0.3, 2.5, 0.03]),
];

const DEEPSEEK: &[Row] = &[
    ("deepseek-flash", family(1_000_000, 384_000, &[Off, Low, High, Max]), [0.3, 1.2, 0.006]),
    ("deepseek-v4-pro", text_only(family(1_000_000, 384_000, &[Off, High, Max])), [1.32, 3.96, 0.044]),
];

const GPT_OSS: Family = text_only(family(131_072, 65_536, THREE_LEVELS));
const GROQ: &[Row] = &[
    ("openai/gpt-oss-120b", GPT_OSS, [0.33, 0.71, 0.17]),
    ("openai/gpt-oss-20b", GPT_OSS, [0.17, 0.36, 0.09]),
    ("qwen/qwen3.8-27b", family(131_072, 16_384, &[Off, Low, Medium, High]), [0.8, 4.0, 0.8]),
];

const MISTRAL: &[Row] = &[
    ("mistral-small-latest", family(262_144, 256_000, &[Off, High]), [0.15, 0.6, 0.015]),
    ("mistral-medium-latest", family(262_144, 262_144, &[Off, High]), [1.5, 7.5, 0.15]),
    ("mistral-large-latest", family(1_048_576, 262_144, THREE_LEVELS), [0.7, 2.1, 0.07]),
    ("codestral-latest", text_only(family(256_000, 4096, &[])), [0.3, 0.9, 0.03]),
];

/// A few of OpenRouter's hundreds. Its own list has the rest.
const OPENROUTER: &[&str] = &[
    "anthropic/claude-sonnet-5.6",
    "anthropic/claude-haiku-5.5",
    "anthropic/claude-opus-5.6",
    "anthropic/claude-haiku-4.5",
    "openai/gpt-6.2-sol",
    "openai/gpt-6.1-terra",
    "openai/gpt-6-luna",
];

fn info(&(id, family, [input, output, cache_read]): &Row) -> ModelInfo {
    let rates = |input_factor: f64, output_factor: f64| {
        Rates::new(input * input_factor, output * output_factor, Some(cache_read * input_factor), None)
    };
    let long = family
        .surcharge
        .map(|(above, input_factor, output_factor)| (above, rates(input_factor, output_factor)));
    ModelInfo {
        id: id.to_owned(),
        context: Some(family.context),
        max_output: Some(family.max_output),
        price: Some(Price { rates: rates(1.0, 1.0), long }),
        takes_images: Some(family.takes_images),
        efforts: Some(family.efforts.to_vec()),
        takes_budget: Some(family.takes_budget),
    }
}

pub(super) fn of(provider: &str) -> Vec<ModelInfo> {
    let rows = match provider {
        "anthropic" => ANTHROPIC,
        "openai" => OPENAI,
        "chatgpt" => &OPENAI[..IN_CHATGPT],
        "gemini" => GEMINI,
        "deepseek" => DEEPSEEK,
        "groq" => GROQ,
        "mistral" => MISTRAL,
        "openrouter" => return OPENROUTER.iter().filter_map(|id| behind_a_gateway(id)).collect(),
        _ => &[],
    };
    rows.iter().map(info).collect()
}

/// Gateways put the vendor before an id, and OpenRouter writes Claude's versions with a dot. Open models are
/// left out, since each host has its own limits and prices for them.
pub(super) fn behind_a_gateway(id: &str) -> Option<ModelInfo> {
    let name = id.rsplit('/').next()?;
    let name = if name.starts_with("claude") { name.replace('.', "-") } else { name.to_owned() };
    let found =
        [ANTHROPIC, OPENAI, GEMINI].into_iter().flatten().map(info).find(|model| model.is_named_by(&name))?;
    Some(ModelInfo { id: id.to_owned(), ..found })
}
