//! OpenAI's Responses API, with nothing stored at the provider.

mod reply;
mod request;

use super::openai::CHAT_COMPLETIONS;
use super::wire::WireFormat;
use crate::types::settings::Wire;

pub(super) const RESPONSES: WireFormat = WireFormat {
    kind: Wire::Responses,
    path: "responses",
    body: request::body,
    assembler: || Box::<reply::Items>::default(),
    ..CHAT_COMPLETIONS
};
