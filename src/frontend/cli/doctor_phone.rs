//! `doctor`'s findings about the phone.

use super::doctor::{Finding, Level, finding};
use crate::base::error::{Error, Result};
use crate::state::workspace::Install;
use crate::system::phone::{self, Capability};
use std::path::Path;

pub(super) fn findings(install: &Install, folder: Option<&Path>) -> Vec<Finding> {
    if !phone::is_phone() && !Capability::ALL.into_iter().any(Capability::is_present) {
        let speech = match install.config.speech.enabled {
            true => Err(Error::failed("speech.enabled is set, but this is not a phone.").hint("Unset it.")),
            false => {
                Ok("not a phone; thumb uses the terminal's bell, notifications and clipboard".to_owned())
            }
        };
        return vec![finding("host", Level::Warn, speech)];
    }
    // Side by side, so that with no app they all hang at once.
    let mut findings: Vec<Finding> = std::thread::scope(|scope| {
        let probes = Capability::ALL.map(|capability| {
            scope.spawn(move || {
                finding(
                    capability.name(),
                    Level::Warn,
                    phone::wait(async |cancel| phone::probe(capability, cancel).await),
                )
            })
        });
        probes.into_iter().filter_map(|probe| probe.join().ok()).collect()
    });
    let phantom =
        Error::failed("Since Android 12, the phantom process killer may end thumb or its commands.").hint(
            "Turn on \"Disable child process restrictions\" in developer options. On Android 12 and 13: \
         adb shell settings put global settings_enable_monitor_phantom_procs false",
        );
    let battery =
        Error::failed("Battery limits can pause a run while the screen is off. thumb cannot see yours.")
            .hint("In Android's settings, set the battery use of Termux and Termux:API to Unrestricted.");
    findings.extend([
        finding("phantom_killer", Level::Warn, Err(phantom)),
        finding("battery_limits", Level::Warn, Err(battery)),
        finding("storage", Level::Warn, storage(install, folder)),
    ]);
    findings
}

fn storage(install: &Install, folder: Option<&Path>) -> Result<String> {
    let root = install.repo(folder.unwrap_or(".".as_ref()))?.root;
    let linked = install.dirs.home.join("storage/shared").canonicalize().ok();
    if ["/sdcard", "/storage", "/mnt/sdcard"]
        .into_iter()
        .map(Into::into)
        .chain(linked)
        .any(|shared| root.starts_with(shared))
    {
        return Err(Error::failed("This repo is on shared storage, which has no symlinks or executable bits and which other apps can read.")
            .hint("Move it under $HOME."));
    }
    Ok("the repo is on private storage".to_owned())
}
