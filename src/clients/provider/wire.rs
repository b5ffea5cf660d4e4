//! The seam between thumb and a provider's API. To add a wire format, write a module that implements
//! [`WireFormat`], name it in `Wire`, and give it its line in [`format`].

use super::stream::Assembler;
use super::{Endpoint, anthropic, openai};
use crate::types::message::Request;
use crate::types::settings::Wire;
use serde_json::Value;

pub(super) fn format(wire: Wire) -> &'static dyn WireFormat {
    match wire {
        Wire::Anthropic => &anthropic::Messages,
        Wire::OpenAi => &openai::ChatCompletions,
    }
}

pub(super) trait WireFormat {
    /// Where requests go, below the base URL.
    fn path(&self) -> &'static str;

    /// Whether a base URL with this path already names the API's version. If not, `/v1` is added.
    fn has_version(&self, base_path: &str) -> bool;

    /// Sent with every request.
    fn headers(&self) -> &'static [(&'static str, &'static str)];

    /// The name and value of the header that carries the key.
    fn key_header(&self, key: &str) -> (&'static str, String);

    /// The query that makes `models` list them all.
    fn models_query(&self) -> &'static [(&'static str, &'static str)];

    fn body(&self, endpoint: &Endpoint, request: Request<'_>) -> Value;

    /// Reads one streamed reply.
    fn assembler(&self) -> Box<dyn Assembler>;
}
