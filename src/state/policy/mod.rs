//! Which effects run, and which ask first. Tools refuse what no mode allows while they prepare.

pub(crate) mod grant;
pub(crate) mod intent;
mod programs;
pub(crate) mod read_only;
pub(crate) mod secret_scan;
pub(crate) mod shell;
