//! How an agent is run, and what it reports.

use crate::clients::provider::{Delta, Model};
use crate::system::process::LiveOutput;
use crate::types::ending::Ending;
use crate::types::event::Event;
use crate::types::permission::Mode;
use crate::types::settings::Limits;
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// What a run starts with.
#[derive(Clone)]
pub(crate) struct RunSettings {
    pub(crate) model: Rc<Model>,
    pub(crate) mode: Mode,
    /// Those that flags set.
    pub(crate) limits: Limits,
}

/// Who is there for a run.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum RunPolicy {
    /// The full-screen UI. A card and an outage are waited out.
    Interactive,
    /// `thumb run`. A card waits this long for a decision from elsewhere, then ends the run.
    Headless { approval_wait: Duration },
    /// Like `Headless`, in bursts: it pauses before it has worked or waited for long.
    Scheduled { approval_wait: Duration },
    /// The Rust API. A card ends the run at once, and no other process can decide or stop it.
    Embedded,
}

impl RunPolicy {
    /// `None` is for as long as it takes.
    pub(crate) fn approval_wait(self) -> Option<Duration> {
        match self {
            Self::Interactive => None,
            Self::Headless { approval_wait } | Self::Scheduled { approval_wait } => Some(approval_wait),
            Self::Embedded => Some(Duration::ZERO),
        }
    }

    /// How long a run waits for the network unless a setting says. `None` is until it is stopped.
    pub(super) fn outage_seconds(self) -> Option<u32> {
        match self {
            Self::Interactive => None,
            // It would rather wait for the next tick than keep the phone awake.
            Self::Scheduled { .. } => Some(60),
            Self::Headless { .. } | Self::Embedded => Some(30 * 60),
        }
    }

    pub(crate) fn is_scheduled(self) -> bool {
        matches!(self, Self::Scheduled { .. })
    }
}

pub(crate) enum Activity {
    Logged(Arc<Event>),
    Delta(Delta),
    /// The request failed, and will be sent again at `until`. Whatever it streamed is void.
    Offline {
        until: Instant,
        reason: String,
    },
    /// The newest line from a command, a clone or a model that is loading.
    Progress(String),
    /// This call's command has begun. Only the full-screen UI is told.
    Running {
        call: String,
        output: LiveOutput,
    },
    /// To be shown like an event, although it is not logged: a command that the user runs beside a run.
    Aside(Arc<Event>),
    /// The model's context window, in tokens.
    Window(u64),
    Ended(Ending),
}
