//! What lies outside thumb: model providers, git, GitHub, the web and the screen.

pub(crate) mod automation;
pub(crate) mod fetch;
pub(crate) mod git;
pub(crate) mod github;
pub(crate) mod mcp;
pub(crate) mod provider;
pub(crate) mod sign_in;
