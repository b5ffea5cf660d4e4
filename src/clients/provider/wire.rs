//! The seam between thumb and a provider's API. To add a wire format, write a module that defines a
//! [`WireFormat`], name it in `Wire`, and give it its line in [`format`].

use super::stream::Assembler;
use super::{Endpoint, anthropic, openai, responses};
use crate::types::message::Request;
use crate::types::settings::Wire;
use serde_json::Value;

pub(super) fn format(wire: Wire) -> &'static WireFormat {
    match wire {
        Wire::Anthropic => &anthropic::MESSAGES,
        Wire::OpenAi => &openai::CHAT_COMPLETIONS,
        Wire::Responses => &responses::RESPONSES,
    }
}

#[derive(Debug)]
pub(super) struct WireFormat {
    pub(super) kind: Wire,
    /// Where requests go, below the base URL.
    pub(super) path: &'static str,
    /// Whether a base URL with this path already names the API's version. If not, `/v1` is added.
    pub(super) has_version: fn(base_path: &str) -> bool,
    /// Sent with every request.
    pub(super) headers: &'static [(&'static str, &'static str)],
    /// The name and value of the header that carries the key.
    pub(super) key_header: fn(key: &str) -> (&'static str, String),
    /// The query that makes `models` list them all.
    pub(super) models_query: &'static [(&'static str, &'static str)],
    pub(super) body: fn(&Endpoint, Request<'_>) -> Value,
    /// Reads one streamed reply.
    pub(super) assembler: fn() -> Box<dyn Assembler>,
}
