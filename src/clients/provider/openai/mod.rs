//! OpenAI's chat completions, and the many servers that imitate it.

mod request;
mod response;

pub(super) use request::body;
pub(super) use response::Chunks;
