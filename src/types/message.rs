//! A conversation, apart from any wire format.

use crate::types::settings::Wire;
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
    /// What must go back with the call: Gemini's `extra_content`, or the rest of an item of Responses.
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
    /// Text that came in a block with more to it, such as citations. The model that wrote it gets the block.
    Block {
        text: String,
        block: Value,
    },
    /// For the user. The model has the search in a `Kept`, if at all.
    Search(Search),
}

impl Part {
    pub(crate) fn text(&self) -> Option<&str> {
        match self {
            Self::Text(text) | Self::Block { text, .. } => Some(text),
            Self::Call(_) | Self::Kept(_) | Self::Search(_) => None,
        }
    }
}

/// A web search that the provider made for the model. Not every provider tells both parts.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Search {
    pub(crate) query: String,
    pub(crate) urls: Vec<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    #[serde(rename = "failed")]
    pub(crate) has_failed: bool,
}

impl Search {
    pub(crate) fn line(&self) -> String {
        let query = crate::base::text::one_line(&self.query, 200);
        let what = if self.has_failed { "A web search failed" } else { "Searched the web" };
        let lead = if query.is_empty() { what.to_owned() } else { format!("{what}: {query}") };
        let mut hosts: Vec<&str> = self.urls.iter().filter_map(|url| url.split('/').nth(2)).collect();
        hosts.sort_unstable();
        hosts.dedup();
        if hosts.is_empty() { lead } else { format!("{lead} ({})", crate::base::text::some_of(&hosts, 3)) }
    }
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
    /// Of the request's body.
    #[serde(default)]
    pub(crate) bytes_sent: u64,
}

impl Usage {
    pub(crate) fn prompt(&self) -> u64 {
        self.input.saturating_add(self.cache_read).saturating_add(self.cache_write)
    }

    pub(crate) fn total(&self) -> u64 {
        self.prompt().saturating_add(self.output)
    }
}

/// Why a reply ended.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum StopReason {
    #[default]
    Finished,
    /// Some servers say `Finished` after calls too, so look at the parts to find them.
    Calls,
    OutOfTokens,
    Refused,
    /// The provider broke off a long turn, and goes on when it is asked again.
    Paused,
}

impl StopReason {
    /// The words of all wire formats share a list, since gateways mix them. `None` is a word that is not on it.
    pub(crate) fn from_word(word: &str) -> Option<Self> {
        Some(match word.to_lowercase().as_str() {
            "stop" | "end_turn" | "stop_sequence" | "eos" | "eos_token" | "end" | "complete"
            | "completed" => Self::Finished,
            "tool_use" | "tool_calls" | "tool_call" | "function_call" => Self::Calls,
            "max_tokens"
            | "max_output_tokens"
            | "length"
            | "model_length"
            | "model_context_window_exceeded" => Self::OutOfTokens,
            "refusal" | "safety" | "recitation" | "blocklist" | "prohibited_content" | "spii"
            | "sensitive" => Self::Refused,
            // Gemini puts its own reason after this one.
            filtered if filtered.starts_with("content_filter") => Self::Refused,
            "pause_turn" => Self::Paused,
            _ => return None,
        })
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "StoredReply")]
pub(crate) struct Reply {
    /// `provider/model`.
    pub(crate) author: String,
    /// Version 0.1.0 did not store it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) wire: Option<Wire>,
    pub(crate) parts: Vec<Part>,
    /// The provider's own word for why the reply ended. It is for people; logic reads `stop_reason`.
    pub(crate) stop: Option<String>,
    pub(crate) stop_reason: StopReason,
    pub(crate) usage: Usage,
}

#[derive(Deserialize)]
struct StoredReply {
    author: String,
    wire: Option<Wire>,
    parts: Vec<Part>,
    stop: Option<String>,
    /// Version 0.1.0 stored only the word.
    stop_reason: Option<StopReason>,
    usage: Usage,
}

impl From<StoredReply> for Reply {
    fn from(StoredReply { author, wire, parts, stop, stop_reason, usage }: StoredReply) -> Self {
        let stop_reason = stop_reason.or_else(|| StopReason::from_word(stop.as_deref()?)).unwrap_or_default();
        Self { author, wire, parts, stop, stop_reason, usage }
    }
}

impl Reply {
    pub(crate) fn text(&self) -> String {
        self.parts.iter().filter_map(Part::text).collect()
    }

    pub(crate) fn searches(&self) -> impl Iterator<Item = &Search> {
        self.parts.iter().filter_map(|part| if let Part::Search(search) = part { Some(search) } else { None })
    }

    /// Whether it has anything for the user or a tool.
    pub(crate) fn says_something(&self) -> bool {
        self.calls().next().is_some() || !self.text().trim().is_empty()
    }

    pub(crate) fn calls(&self) -> impl Iterator<Item = &Call> {
        self.parts.iter().filter_map(|part| match part {
            Part::Call(call) => Some(call),
            _ => None,
        })
    }

    pub(crate) fn wants_another_step(&self) -> bool {
        self.calls().next().is_some() || self.stop_reason == StopReason::Paused
    }

    pub(crate) fn ran_out_of_tokens(&self) -> bool {
        self.stop_reason == StopReason::OutOfTokens
    }

    pub(crate) fn was_refused(&self) -> bool {
        self.stop_reason == StopReason::Refused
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

#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Request<'a> {
    pub(crate) system: &'a str,
    pub(crate) tools: &'a [ToolSpec],
    pub(crate) messages: &'a [Message<'a>],
    /// The session's id, by which a provider may find its cache.
    pub(crate) session: Option<&'a str>,
    pub(crate) offers_web_search: bool,
}

impl Request<'_> {
    pub(crate) fn has_images(&self) -> bool {
        self.messages.iter().any(|message| matches!(message, Message::Image(_)))
    }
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

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn a_stored_reply_keeps_its_reason_or_gets_one_from_its_word() {
        let mut stored =
            json!({"author": "a/b", "parts": [], "stop": "pause_turn", "usage": Usage::default()});
        assert!(Reply::deserialize(&stored).unwrap().wants_another_step());
        stored["stop_reason"] = "refused".into();
        assert!(Reply::deserialize(&stored).unwrap().was_refused());
    }
}
