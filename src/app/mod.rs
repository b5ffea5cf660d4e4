//! What thumb does around the loop, whichever front end asks.

pub(crate) mod brief;
pub(crate) mod launch;
pub(crate) mod pocket;
pub(crate) mod trace;
