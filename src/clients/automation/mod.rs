//! Driving a user interface, the phone's or a browser's: observe, act once, observe.
//!
//! A `Surface` only reads screens and sends input. What may be done, and whether it worked, is
//! decided here, once for both.

pub(crate) mod action;
pub(crate) mod android;
pub(crate) mod browser;
pub(crate) mod captures;
pub(crate) mod driver;
mod evidence;
mod fingerprint;
mod guard;
mod preconditions;
pub(crate) mod readiness;
mod report;
pub(crate) mod screen;
pub(crate) mod state;
mod words;

use crate::base::error::Result;
use action::ScreenAction;
use screen::Screen;
use serde::Serialize;
use std::fmt;

/// The stable names of failures. Scripts match on them, so a variant must not be renamed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum FailureLabel {
    LoadingLoop,
    PermissionBlocker,
    ModalBlocker,
    WrongPage,
    TargetMissing,
    NoUiChange,
    FalseSuccess,
    UncertainState,
    UnsafeActionBlocked,
}

impl fmt::Display for FailureLabel {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

impl FailureLabel {
    fn because(self, message: impl Into<String>) -> StepFailure {
        StepFailure { label: self, message: message.into(), broke_protocol: false }
    }
}

#[derive(Debug, Clone)]
pub(crate) struct StepFailure {
    label: FailureLabel,
    /// The cause and, on a line of its own, the next step.
    message: String,
    /// The call broke the protocol, so not even its report may touch the device.
    broke_protocol: bool,
}

pub(crate) trait Surface {
    /// The tool whose calls drive it.
    const TOOL: &'static str;
    /// Tells the model how to leave a step to the user.
    const HAND_OVER: &'static str;
    /// The tool's actions that do so. The user's answer is recorded in place of their output.
    const HAND_OVER_ACTIONS: &'static [&'static str] = &[];
    /// Tells the model what to do while the screen is not ready.
    const WAIT: &'static str;
    /// The name under which a report saves `Screen::source`.
    const SOURCE_FILE: &'static str;
    /// Screenshots are shrunk to this many pixels on their longer side.
    const PICTURE_SIDE: u32;

    /// Refuses what this surface cannot do exactly, before anyone is asked.
    fn check(_action: &ScreenAction) -> Result<()> {
        Ok(())
    }
    /// The screen as it is now, or an error. Never an earlier one.
    async fn look(&self) -> Result<Screen>;
    /// `screen` has just been read. Returns what the action itself has to say, if anything.
    /// An error of the kind `Usage` means that the target was not there to act on.
    async fn perform(&self, action: &ScreenAction, screen: &Screen) -> Result<String>;
    /// A PNG.
    async fn picture(&self) -> Result<Vec<u8>>;
    /// Whatever can be learned; it never fails.
    async fn device(&self) -> report::DeviceInfo;
}
