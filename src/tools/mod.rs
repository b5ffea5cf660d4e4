//! What the model and the user can call. `tool.rs` says what a tool is, and `registry.rs` lists them.

mod ask;
mod automation;
pub(crate) mod bash;
mod dry_run;
mod edit;
pub(crate) mod effect;
pub(crate) mod embedded;
pub(crate) mod evidence;
pub(crate) mod file_change;
pub(crate) mod git;
mod host;
pub(crate) mod jobs;
pub(crate) mod plan;
mod read;
pub(crate) mod registry;
pub(crate) mod review;
pub(crate) mod schedule;
pub(crate) mod scope;
mod screen;
mod search;
mod session_changes;
mod splice;
pub(crate) mod todo;
pub(crate) mod tool;
pub(crate) mod undo;
mod web;
mod withhold;
