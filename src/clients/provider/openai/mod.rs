//! OpenAI's chat completions, and the many servers that imitate it.

mod request;
mod response;

use super::Endpoint;
use super::stream::Assembler;
use super::wire::WireFormat;
use crate::types::message::Request;
use serde_json::Value;

pub(super) struct ChatCompletions;

impl WireFormat for ChatCompletions {
    fn path(&self) -> &'static str {
        "chat/completions"
    }

    fn has_version(&self, base_path: &str) -> bool {
        // It need not come last: Gemini's path is `/v1beta/openai`.
        base_path
            .split('/')
            .filter_map(|segment| segment.strip_prefix('v'))
            .any(|rest| rest.starts_with(char::is_numeric))
    }

    fn headers(&self) -> &'static [(&'static str, &'static str)] {
        &[]
    }

    fn key_header(&self, key: &str) -> (&'static str, String) {
        ("authorization", format!("Bearer {key}"))
    }

    fn models_query(&self) -> &'static [(&'static str, &'static str)] {
        &[]
    }

    fn body(&self, endpoint: &Endpoint, request: Request<'_>) -> Value {
        request::body(endpoint, request)
    }

    fn assembler(&self) -> Box<dyn Assembler> {
        Box::<response::Chunks>::default()
    }
}
