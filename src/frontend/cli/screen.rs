//! `screen classify`, and the doctor's walk through pairing.

use super::args::Format;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::{files, runtime, text};
use crate::clients::automation::android::{Phone, dump};
use crate::clients::automation::readiness;
use crate::frontend::output;
use crate::state::workspace::Installation;
use crate::system::process::Launcher;
use serde_json::json;
use std::path::PathBuf;
use tokio_util::sync::CancellationToken;

#[derive(clap::Subcommand)]
pub(super) enum ScreenCommand {
    /// Judge a uiautomator dump or an Appium page source
    Classify {
        file: PathBuf,
        #[command(flatten)]
        format: Format,
    },
}

pub(super) fn run(ScreenCommand::Classify { file, format }: ScreenCommand) -> Result<()> {
    let as_usage = |error: Error| error.with_kind(ErrorKind::Usage);
    let bytes = files::read_optional(&file, dump::MAX_DUMP_BYTES as u64).map_err(as_usage)?;
    let bytes = bytes.ok_or_else(|| {
        Error::usage(format!("There is no file {}.", file.display())).hint("Check the path.")
    })?;
    let screen = dump::parse(&text::decode(&bytes).text).map_err(|error| {
        as_usage(error).hint("Give the XML of `uiautomator dump`, or an Appium page source.")
    })?;
    let assessment = readiness::assess(&screen);
    if format.json {
        output::json(&json!({
            "readiness": assessment.readiness.name(),
            "blocker": assessment.readiness.blocker(),
            "package": screen.app,
            "elements": screen.lines(),
        }));
    } else {
        output::out(&format!("app {}: {assessment}\n{}", screen.app_name(), screen.listing()));
    }
    Ok(())
}

/// The doctor's finding. Each error's hint is the next step of pairing.
pub(super) fn check(install: &Installation) -> Result<String> {
    if !install.config.screen.enabled {
        return Ok("off; screen.enabled = true in config.toml turns it on".to_owned());
    }
    let cancel = CancellationToken::new();
    let phone =
        Phone::new(Launcher { hidden: &install.hidden, receipt: None, cancel: &cancel, progress: &drop });
    runtime::new()?.block_on(phone.check_connection()).map(|device| format!("connected through {device}"))
}
