//! The one run loop, for one session. `control.rs` is the way in, and `run.rs` the loop.

mod authorize;
mod budget;
mod call;
pub(crate) mod context;
pub(crate) mod control;
mod environment;
mod history;
pub(crate) mod hooks;
pub(crate) mod lessons;
mod mailbox;
pub(crate) mod protocol;
pub(crate) mod recovery;
mod run;
pub(crate) mod session;
mod size;
mod step;
pub(crate) mod task;
