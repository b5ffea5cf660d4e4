//! OpenAI's chat completions, and the many servers that imitate it.

mod reply;
mod request;

use super::wire::WireFormat;
use crate::types::settings::Wire;

pub(super) const CHAT_COMPLETIONS: WireFormat = WireFormat {
    kind: Wire::OpenAi,
    path: "chat/completions",
    has_version,
    headers: &[],
    key_header: |key| ("authorization", format!("Bearer {key}")),
    models_query: &[],
    body: request::body,
    assembler: || Box::<reply::Chunks>::default(),
};

/// The version need not come last: Gemini's path is `/v1beta/openai`.
fn has_version(base_path: &str) -> bool {
    let mut after_v = base_path.split('/').filter_map(|segment| segment.strip_prefix('v'));
    after_v.any(|rest| rest.starts_with(char::is_numeric))
}
