//! The diagnostic report that each failure leaves.

use super::screen::Screen;
use super::{Failure, Label, captures, readiness};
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
pub(super) struct Findings {
    pub(super) device: Device,
    pub(super) screen: Option<Screen>,
    pub(super) picture: Option<Vec<u8>>,
}

/// Returns the report's path. An artifact that could not be had is null in it.
pub(super) fn write(dirs: &Dirs, failure: &Failure, findings: &Findings) -> Result<PathBuf> {
    let folder = captures::new_folder(dirs)?;
    let save = |name, text: &str| captures::save(&folder, name, secrets::redact(text).as_bytes());
    let screen = findings.screen.as_ref();
    let dump = screen.map(|screen| &screen.source).filter(|source| !source.is_empty());
    let dump = dump.map(|source| save(if source.starts_with('{') { "ui.json" } else { "ui.xml" }, source));
    let summary = screen.map(|screen| {
        save(
            "screen.txt",
            &format!("app {}: {}\n{}\n", screen.app_name(), readiness::judge(screen), screen.listing()),
        )
    });
    let picture = findings.picture.as_ref().map(|png| captures::save(&folder, "screen.png", png));
    let shown = |saved: Option<Result<PathBuf>>| {
        saved.transpose().map(|path| path.map(|it| it.display().to_string()))
    };
    let is_blocked =
        matches!(failure.label, Label::PermissionBlocker | Label::ModalBlocker | Label::UnsafeActionBlocked);
    let report = json!({
        "schema_version": "agent.diagnostic.v1",
        "status": if is_blocked { "blocked" } else { "failed" },
        "kind": failure.label.name(),
        "human_summary": failure.message.lines().next(),
        "error": {"type": failure.label.name(), "message": failure.message},
        "device": findings.device,
        "artifacts": {
            "diagnostic_report_path": folder.join("report.json").display().to_string(),
            "screenshot_path": shown(picture)?,
            "ui_dump_path": shown(dump)?,
            "screen_summary_path": shown(summary)?,
        },
    });
    save("report.json", &format!("{report:#}\n"))
}
