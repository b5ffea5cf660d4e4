//! What is stored, and what the layers above pass to each other. Nothing here touches a disk or a network.

pub(crate) mod carried;
pub(crate) mod command;
pub(crate) mod content;
pub(crate) mod diff;
pub(crate) mod effort;
pub(crate) mod ending;
pub(crate) mod event;
pub(crate) mod log;
pub(crate) mod log_index;
pub(crate) mod message;
pub(crate) mod need;
pub(crate) mod open_calls;
pub(crate) mod permission;
#[cfg(test)]
pub(crate) mod random_log;
pub(crate) mod schedule;
pub(crate) mod settings;
pub(crate) mod snapshot;
pub(crate) mod spending;
pub(crate) mod timing;
