//! Signing in through the browser: OAuth with PKCE, and an answer on loopback.

pub(crate) mod callback;
pub(crate) mod chatgpt;
mod oauth;
pub(crate) mod openrouter;
