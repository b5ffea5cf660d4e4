//! What thumb keeps, and the rules for changing it.

pub(crate) mod checkpoints;
pub(crate) mod journal;
pub(crate) mod mcp_servers;
pub(crate) mod memory;
pub(crate) mod policy;
pub(crate) mod schedule;
pub(crate) mod setup;
pub(crate) mod store;
pub(crate) mod workspace;
