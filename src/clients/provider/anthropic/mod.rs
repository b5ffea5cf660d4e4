//! Anthropic's Messages API.

mod request;
mod response;

use super::Endpoint;
use super::stream::Assembler;
use super::wire::WireFormat;
use crate::types::message::Request;
use serde_json::Value;

pub(super) struct Messages;

impl WireFormat for Messages {
    fn path(&self) -> &'static str {
        "messages"
    }

    fn has_version(&self, base_path: &str) -> bool {
        base_path.ends_with("/v1")
    }

    fn headers(&self) -> &'static [(&'static str, &'static str)] {
        &[("anthropic-version", "2023-06-01")]
    }

    fn key_header(&self, key: &str) -> (&'static str, String) {
        ("x-api-key", key.to_owned())
    }

    fn models_query(&self) -> &'static [(&'static str, &'static str)] {
        &[("limit", "1000")]
    }

    fn body(&self, endpoint: &Endpoint, request: Request<'_>) -> Value {
        request::body(endpoint, request)
    }

    fn assembler(&self) -> Box<dyn Assembler> {
        Box::<response::Blocks>::default()
    }
}
