//! The one run loop, for one session. `control.rs` is the way in, and `run.rs` the loop.

pub(crate) mod aside;
mod authorize;
mod budget;
mod call;
pub(crate) mod context;
pub(crate) mod control;
pub(crate) mod draft;
mod environment;
mod history;
pub(crate) mod hooks;
pub(crate) mod init;
mod instructions;
pub(crate) mod lessons;
mod mailbox;
mod no_answer;
pub(crate) mod protocol;
pub(crate) mod recovery;
mod repeats;
mod run;
pub(crate) mod session;
mod size;
mod step;
pub(crate) mod task;
mod touched;
mod untested;
