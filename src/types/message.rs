//! A conversation, apart from any wire format.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use std::borrow::Cow;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct ToolSpec {
    pub(crate) name: String,
    pub(crate) description: String,
    pub(crate) schema: Value,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Call {
    pub(crate) id: String,
    pub(crate) name: String,
    /// As the model wrote them.
    pub(crate) arguments: String,
    /// The reply ended before the arguments did. Such a call never runs.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) cut_off: bool,
    /// Gemini's `extra_content`, which must go back with the call.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) extra: Option<Value>,
}

impl Call {
    pub(crate) fn parsed_arguments(&self) -> Result<Map<String, Value>, String> {
        if self.cut_off {
            return Err("the arguments were cut off before their end".to_owned());
        }
        if self.arguments.trim().is_empty() {
            return Ok(Map::new());
        }
        serde_json::from_str(&self.arguments)
            .map_err(|error| format!("the arguments are not a JSON object ({error})"))
    }

    /// Providers refuse a history whose arguments do not parse, so broken ones go back as `{}`.
    pub(crate) fn sendable_arguments(&self) -> Value {
        Value::Object(self.parsed_arguments().unwrap_or_default())
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Part {
    Text(String),
    Call(Call),
    /// Thinking and other provider data, verbatim. It goes back only to the model that wrote it.
    Kept(Value),
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Usage {
    /// Input that was neither read from the cache nor written to it.
    pub(crate) input: u64,
    pub(crate) cache_read: u64,
    pub(crate) cache_write: u64,
    pub(crate) output: u64,
    /// In dollars, where the price is known.
    pub(crate) cost: Option<f64>,
}

impl Usage {
    pub(crate) fn prompt(&self) -> u64 {
        self.input.saturating_add(self.cache_read).saturating_add(self.cache_write)
    }

    pub(crate) fn total(&self) -> u64 {
        self.prompt().saturating_add(self.output)
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Reply {
    /// `provider/model`.
    pub(crate) author: String,
    pub(crate) parts: Vec<Part>,
    /// The provider's own word for why the reply ended.
    pub(crate) stop: Option<String>,
    pub(crate) usage: Usage,
}

impl Reply {
    pub(crate) fn text(&self) -> String {
        let texts = self.parts.iter().filter_map(|part| match part {
            Part::Text(text) => Some(text.as_str()),
            _ => None,
        });
        texts.collect()
    }

    pub(crate) fn calls(&self) -> impl Iterator<Item = &Call> {
        self.parts.iter().filter_map(|part| match part {
            Part::Call(call) => Some(call),
            _ => None,
        })
    }

    pub(crate) fn ran_out_of_tokens(&self) -> bool {
        matches!(
            self.stop.as_deref(),
            Some("max_tokens" | "length" | "model_length" | "model_context_window_exceeded")
        )
    }

    pub(crate) fn was_refused(&self) -> bool {
        matches!(self.stop.as_deref(), Some("refusal" | "content_filter"))
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Image {
    pub(crate) media_type: String,
    pub(crate) base64: String,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Message<'a> {
    User(Cow<'a, str>),
    Image(&'a Image),
    /// `thinking` is false once the provider has refused this reply's signatures.
    Assistant {
        reply: &'a Reply,
        thinking: bool,
    },
    Result {
        call: &'a str,
        text: &'a str,
        is_error: bool,
    },
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Request<'a> {
    pub(crate) system: &'a str,
    pub(crate) tools: &'a [ToolSpec],
    pub(crate) messages: &'a [Message<'a>],
}

/// `name` if every provider takes it as a tool's name or a call's id, else a stable stand-in.
pub(crate) fn portable(name: &str) -> Cow<'_, str> {
    let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
    if is_plain && (1..=64).contains(&name.len()) { name.into() } else { short_alias(name).into() }
}

/// Nine alphanumerics: the only id that Mistral takes.
pub(crate) fn short_alias(name: &str) -> String {
    crate::base::text::digest(&[name.as_bytes()])[..9].to_owned()
}
