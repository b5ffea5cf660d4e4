//! The diagnostic report that each failure leaves.

use super::screen::Screen;
use super::{FailureLabel, StepFailure, Surface, captures, readiness};
use crate::base::dirs::Dirs;
use crate::base::error::Result;
use crate::base::secrets;
use serde::Serialize;
use serde_json::json;
use std::path::PathBuf;

/// For a browser, the package is the page's address and the crash log its console errors.
#[derive(Debug, Default, Serialize)]
pub(crate) struct Device {
    pub(super) requested_device: Option<String>,
    /// Unknown when the device could not be asked, as after a breach of the protocol.
    pub(super) connected: Option<bool>,
    pub(super) current_focus: Option<String>,
    pub(super) foreground_package: Option<String>,
    pub(super) top_activity: Option<String>,
    pub(super) crash_log_tail: String,
}

#[derive(Default)]
pub(super) struct Diagnostics {
    pub(super) device: Device,
    pub(super) screen: Option<Screen>,
    pub(super) picture: Option<Vec<u8>>,
}

/// Returns the report's path. An artifact that could not be had is null in it.
pub(super) fn write<S: Surface>(
    dirs: &Dirs,
    failure: &StepFailure,
    diagnostics: &Diagnostics,
) -> Result<PathBuf> {
    let folder = captures::new_folder(dirs)?;
    let save = |name, text: &str| captures::save(&folder, name, secrets::redact(text).as_bytes());
    let mut dump = None;
    let mut summary = None;
    if let Some(screen) = &diagnostics.screen {
        if !screen.source.is_empty() {
            dump = Some(save(S::SOURCE_FILE, &screen.source)?);
        }
        let listing =
            format!("app {}: {}\n{}\n", screen.app_name(), readiness::judge(screen), screen.listing());
        summary = Some(save("screen.txt", &listing)?);
    }
    let picture =
        diagnostics.picture.as_ref().map(|png| captures::save(&folder, "screen.png", png)).transpose()?;
    let shown = |path: Option<PathBuf>| path.map(|path| path.display().to_string());
    let is_blocked = matches!(
        failure.label,
        FailureLabel::PermissionBlocker | FailureLabel::ModalBlocker | FailureLabel::UnsafeActionBlocked
    );
    let report = json!({
        "schema_version": "agent.diagnostic.v1",
        "status": if is_blocked { "blocked" } else { "failed" },
        "kind": failure.label.name(),
        "human_summary": failure.message.lines().next(),
        "error": {"type": failure.label.name(), "message": failure.message},
        "device": diagnostics.device,
        "artifacts": {
            "diagnostic_report_path": folder.join("report.json").display().to_string(),
            "screenshot_path": shown(picture),
            "ui_dump_path": shown(dump),
            "screen_summary_path": shown(summary),
        },
    });
    save("report.json", &format!("{report:#}\n"))
}
