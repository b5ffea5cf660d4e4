//! Anthropic's Messages API.

mod request;
mod response;

pub(super) use request::body;
pub(super) use response::Blocks;
