//! What thumb does around the loop, whichever front end asks.

pub(crate) mod account;
pub(crate) mod brief;
pub(crate) mod cloning;
pub(crate) mod commands;
pub(crate) mod decide;
pub(crate) mod eval;
pub(crate) mod fork;
pub(crate) mod handoff;
pub(crate) mod import;
pub(crate) mod launch;
pub(crate) mod pocket;
pub(crate) mod protocol;
mod queries;
pub(crate) mod queue;
pub(crate) mod request_id;
pub(crate) mod scheduler;
pub(crate) mod sessions;
pub(crate) mod source;
pub(crate) mod tasks;
pub(crate) mod trace;
pub(crate) mod worktree;
