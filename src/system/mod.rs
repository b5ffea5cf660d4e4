//! This device: its settings file, its processes, the phone, and stored keys.

pub(crate) mod attach;
pub(crate) mod config;
pub(crate) mod overlap;
pub(crate) mod phone;
pub(crate) mod process;
pub(crate) mod programs;
pub(crate) mod project;
pub(crate) mod vault;
