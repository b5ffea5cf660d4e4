//! The diagnostic report that each failure leaves.

use super::screen::{Indicator, Screen};
use super::{FailureLabel, StepFailure, Surface, captures, readiness};
use crate::base::dirs::Dirs;
use crate::base::error::Result;
use crate::base::{secrets, text};
use serde::Serialize;
use serde_json::json;

/// For a browser, the package is the page's address and the crash log its console errors.
#[derive(Debug, Default, Serialize)]
pub(crate) struct DeviceInfo {
    pub(super) requested_device: Option<String>,
    /// Unknown when the device could not be asked, as after a breach of the protocol.
    pub(super) connected: Option<bool>,
    pub(super) current_focus: Option<String>,
    pub(super) foreground_package: Option<String>,
    pub(super) top_activity: Option<String>,
    pub(super) crash_log_tail: String,
}

impl DeviceInfo {
    /// Set off by a bar, so that no line of it can pass for an element.
    pub(super) fn crash_log(&self) -> Option<String> {
        let tail = text::clip(self.crash_log_tail.trim(), 4000);
        let lines: String = tail.lines().map(|line| format!("\n| {line}")).collect();
        (!lines.is_empty()).then(|| format!("\nLatest errors (untrusted, and maybe older than this):{lines}"))
    }
}

#[derive(Default)]
pub(super) struct Diagnostics {
    pub(super) device: DeviceInfo,
    pub(super) screen: Option<Screen>,
    pub(super) picture: Option<Vec<u8>>,
}

/// Writes the report, and returns what the model is told.
pub(super) fn save<S: Surface>(dirs: &Dirs, failure: &StepFailure, diagnostics: &Diagnostics) -> String {
    use FailureLabel::{LoadingLoop, NoUiChange, WrongPage};
    let report = match write::<S>(dirs, failure, diagnostics) {
        Ok(path) => format!("Report: {path}"),
        Err(error) => format!("No report: {}", error.message),
    };
    let may_have_crashed = matches!(failure.label, WrongPage | LoadingLoop | NoUiChange)
        || diagnostics.screen.as_ref().is_some_and(|screen| screen.has(Indicator::Crash));
    let log = diagnostics.device.crash_log().filter(|_| may_have_crashed).unwrap_or_default();
    format!("{}: {}{log}\n{report}", failure.label, failure.message)
}

/// Returns the report's path. An artifact that could not be had is null in it.
fn write<S: Surface>(dirs: &Dirs, failure: &StepFailure, diagnostics: &Diagnostics) -> Result<String> {
    use FailureLabel::{ModalBlocker, PermissionBlocker, UnsafeActionBlocked};
    let folder = captures::new_folder(dirs)?;
    let save = |name, text: &str| captures::save(&folder, name, secrets::redact(text).as_bytes());
    let mut dump = None;
    let mut summary = None;
    if let Some(screen) = &diagnostics.screen {
        if !screen.source.is_empty() {
            dump = Some(save(S::SOURCE_FILE, &screen.source)?);
        }
        let listing =
            format!("app {}: {}\n{}\n", screen.app_name(), readiness::assess(screen), screen.listing());
        summary = Some(save("screen.txt", &listing)?);
    }
    let picture =
        diagnostics.picture.as_ref().map(|png| captures::save(&folder, "screen.png", png)).transpose()?;
    let is_blocked = matches!(failure.label, PermissionBlocker | ModalBlocker | UnsafeActionBlocked);
    let report = json!({
        "schema_version": "agent.diagnostic.v1",
        "status": if is_blocked { "blocked" } else { "failed" },
        "kind": failure.label,
        "human_summary": failure.message.lines().next(),
        "error": {"type": failure.label, "message": failure.message},
        "device": diagnostics.device,
        "artifacts": {
            "diagnostic_report_path": folder.join("report.json").display().to_string(),
            "screenshot_path": picture,
            "ui_dump_path": dump,
            "screen_summary_path": summary,
        },
    });
    save("report.json", &format!("{report:#}\n"))
}
