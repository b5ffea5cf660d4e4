//! What any program needs, and that knows nothing of an agent.

pub(crate) mod awake;
pub(crate) mod clock;
pub(crate) mod dirs;
pub(crate) mod error;
pub(crate) mod files;
pub(crate) mod heap;
pub(crate) mod http;
pub(crate) mod runtime;
pub(crate) mod secrets;
pub(crate) mod stop;
pub(crate) mod syntax;
#[cfg(test)]
pub(crate) mod testing;
pub(crate) mod text;
