//! Anthropic's Messages API.

mod reply;
mod request;

use super::wire::WireFormat;
use crate::types::settings::Wire;

pub(super) const MESSAGES: WireFormat = WireFormat {
    kind: Wire::Anthropic,
    path: "messages",
    has_version: |base_path| base_path.ends_with("/v1"),
    headers: &[("anthropic-version", "2023-06-01")],
    key_header: |key| ("x-api-key", key.to_owned()),
    models_query: &[("limit", "1000")],
    body: request::body,
    assembler: || Box::<reply::Blocks>::default(),
};
