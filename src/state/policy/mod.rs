//! Which effects run, and which ask first. Tools refuse what no mode allows while they prepare.

mod arguments;
pub(crate) mod grant;
pub(crate) mod intent;
pub(crate) mod listing;
pub(crate) mod operands;
pub(crate) mod programs;
pub(crate) mod read_only;
pub(crate) mod secret_scan;
pub(crate) mod shell;
pub(crate) mod sweep;

use crate::types::event::Authority;
use crate::types::permission::{Mode, Risk};

/// What the policy goes by. A run fills it from a prepared effect, and `replay` from an export.
pub(crate) struct PolicyInput {
    pub(crate) mode: Mode,
    pub(crate) risk: Risk,
    /// The user's own words said all there is to see.
    pub(crate) is_commanded: bool,
    pub(crate) takes_grants: bool,
}

impl PolicyInput {
    /// Whether that kind of authority is enough. A grant must also cover the effect, and an approval match its hash.
    pub(crate) fn is_met_by(&self, authority: &Authority) -> bool {
        match authority {
            Authority::Mode => !self.mode.asks_about(self.risk),
            Authority::User => self.is_commanded && self.risk < Risk::Grave,
            Authority::Grant(_) => self.takes_grants && self.risk < Risk::Grave,
            Authority::Hook => self.risk < Risk::Grave,
            Authority::Approval(_) => true,
        }
    }
}
