//! `doctor`: each finding with its fix. It changes no setting, and only `--live` uses the network.

use super::args::Format;
use super::live_check;
use crate::base::dirs::{Dirs, var};
use crate::base::error::{Error, Result};
use crate::base::text;
use crate::clients::git::program;
use crate::clients::provider::local;
use crate::frontend::{output, tui};
use crate::state::mcp_servers::Servers;
use crate::state::store::Store;
use crate::state::workspace::{Installation, Workspace};
use crate::system::phone::{self, Capability};
use crate::system::process;
use crate::system::vault::Vault;
use crate::types::settings::ModelChoice;
use serde::Serialize;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Level {
    Ok,
    Warn,
    Fail,
}

impl Level {
    fn mark(self) -> char {
        match self {
            Self::Ok => '✓',
            Self::Warn => '!',
            Self::Fail => '✗',
        }
    }
}

#[derive(Serialize)]
struct Finding {
    id: String,
    status: Level,
    detail: String,
    fix: Option<String>,
}

fn finding(id: &str, if_bad: Level, checked: Result<String>) -> Finding {
    let id = id.to_owned();
    match checked {
        Ok(detail) => Finding { id, status: Level::Ok, detail, fix: None },
        Err(error) => Finding { id, status: if_bad, detail: error.message, fix: error.hint },
    }
}

/// All that can be learnt without a call to the phone.
fn local_findings(flags: &ModelChoice, folder: &Path) -> Result<(Vec<Finding>, Option<Installation>)> {
    let dirs = Dirs::from_env()?;
    let install = Installation::load(dirs.clone(), flags);
    let settings = install.clone().and_then(|install| tui::Settings::load(&install));
    let mut findings = vec![
        finding("config", Level::Fail, settings.map(|_| dirs.abbreviate(&dirs.config_file()))),
        finding("database", Level::Fail, database(&dirs)),
        finding("git", Level::Fail, program::program().map(|path| path.display().to_string())),
        finding("shell", Level::Warn, shell()),
    ];
    if let Ok(install) = &install {
        findings.extend([
            finding("repo", Level::Warn, repo(install, folder)),
            finding("identity", Level::Warn, identity(install, folder)),
            finding("credentials", Level::Fail, credentials(install)),
            finding("model", Level::Warn, model(install, flags)),
            finding("github", Level::Warn, github(install)),
        ]);
    }
    Ok((findings, install.ok()))
}

/// What would stop a run, for the scheduled self check.
pub(super) fn faults() -> Result<Vec<String>> {
    let (findings, _) = local_findings(&ModelChoice::default(), ".".as_ref())?;
    let stops_a_run =
        |found: &Finding| found.status == Level::Fail || (found.status == Level::Warn && found.id == "model");
    let faults = findings.into_iter().filter(stops_a_run);
    Ok(faults.map(|found| format!("{}: {}", found.id, found.detail)).collect())
}

fn findings(flags: &ModelChoice, folder: &Path) -> Result<Vec<Finding>> {
    // If this fails, the keys stay as they are and the keystore has a finding of its own.
    let vault = Vault::new(&Dirs::from_env()?);
    let _ = phone::wait(async |cancel| vault.seal(cancel).await);
    let (mut findings, install) = local_findings(flags, folder)?;
    if let Some(install) = &install {
        findings.push(finding("screen", Level::Warn, super::screen::check(install)));
        findings.extend(phone_findings(install, folder));
    }
    Ok(findings)
}

/// A line for each finding. Only the phone's have their details, since the others name the user and their files.
pub(super) fn for_a_report(flags: &ModelChoice, folder: &Path) -> Result<Vec<String>> {
    let line = |found: Finding| {
        let is_phones = Capability::all().any(|capability| capability.name() == found.id);
        let detail = if is_phones { format!(": {}", found.detail) } else { String::new() };
        format!("{} {}{detail}", found.status.mark(), found.id)
    };
    // These are the same advice on every phone.
    let is_advice = |found: &Finding| {
        ["phantom_killer", "battery_limits", "notify.channels"].contains(&found.id.as_str())
    };
    Ok(findings(flags, folder)?.into_iter().filter(|found| !is_advice(found)).map(line).collect())
}

pub(super) fn run(flags: &ModelChoice, folder: &Path, is_live: bool, format: Format) -> Result<u8> {
    let mut findings = findings(flags, folder)?;
    // Bad settings are a finding already.
    if let Ok(workspace) = super::open_repo(folder, flags) {
        findings.extend(mcp_findings(&workspace, is_live));
    }
    if is_live && let Ok(install) = Installation::load(Dirs::from_env()?, flags) {
        findings.push(finding("live.model", Level::Fail, live_check::model(&install, flags)));
        findings.extend(live_check::github(&install).map(|tried| finding("live.github", Level::Fail, tried)));
    }
    output::list(&findings, format.json, "", |found| {
        let mark = found.status.mark();
        let fix = found.fix.as_ref().map(|fix| format!("\n  Fix: {fix}")).unwrap_or_default();
        format!("{mark} {}: {}{fix}", found.id, found.detail)
    });
    Ok(u8::from(findings.iter().any(|found| found.status == Level::Fail)))
}

/// One after another, to start few processes.
fn mcp_findings(workspace: &Workspace, is_live: bool) -> Vec<Finding> {
    let Servers { usable, unused } = Servers::of(workspace);
    let tried =
        usable.iter().map(|server| (server.name.clone(), super::mcp::check(workspace, server, is_live)));
    let all = tried.chain(unused.into_iter().map(|(name, reason)| (name, Err(reason))));
    all.map(|(name, checked)| finding(&format!("mcp.{name}"), Level::Warn, checked)).collect()
}

fn database(dirs: &Dirs) -> Result<String> {
    let (store, notice) = Store::open(dirs)?;
    let integrity = store.check()?;
    let unknown = store.unknown_receipts()?.len();
    let path = dirs.database();
    if let Some(notice) = notice {
        Err(Error::failed(notice).hint("Delete that file once you no longer need it."))
    } else if integrity != "ok" {
        Err(Error::failed(format!("{} is damaged: {integrity}", path.display())).hint("Move it aside."))
    } else if unknown > 0 {
        Ok(format!("{} with an unknown outcome: see `thumb recover`", text::count(unknown, "effect")))
    } else {
        Ok(dirs.abbreviate(&path))
    }
}

fn shell() -> Result<String> {
    let missing = || Error::failed("There is no bash, so commands run under sh.").hint("Install bash.");
    process::find("bash").map(|path| path.display().to_string()).ok_or_else(missing)
}

fn repo(install: &Installation, folder: &Path) -> Result<String> {
    let repo = install.repo(folder)?;
    let branch = match repo.git()? {
        Some(git) => git.head()?.label(),
        None => "no git yet".to_owned(),
    };
    Ok(format!("{} ({branch})", install.dirs.abbreviate(&repo.root)))
}

fn identity(install: &Installation, folder: &Path) -> Result<String> {
    let git = install.repo(folder)?.git().ok().flatten();
    let configured = |key| match &git {
        Some(git) => git.setting(key),
        None => git2::Config::open_default().ok()?.get_string(key).ok(),
    };
    let name = var("GIT_AUTHOR_NAME").or_else(|| configured("user.name"));
    let email = var("GIT_AUTHOR_EMAIL").or_else(|| configured("user.email"));
    if let (Some(name), Some(email)) = (name, email) {
        return Ok(format!("{name} <{email}>"));
    }
    let fix = "git config --global user.name \"Your Name\" && git config --global user.email you@example.com";
    Err(Error::failed("git has no name and email for you.").hint(fix))
}

fn credentials(install: &Installation) -> Result<String> {
    let path = install.dirs.credentials();
    if path.metadata().is_ok_and(|meta| meta.permissions().mode() & 0o077 != 0) {
        return Err(Error::failed(format!("Others can read {}.", path.display()))
            .hint(format!("chmod 600 {}", path.display())));
    }
    let names = install.vault.names()?;
    let stored = if names.is_empty() { "none".to_owned() } else { names.join(", ") };
    Ok(format!("kept in {}; stored: {stored}", install.vault.describe()?))
}

fn model(install: &Installation, flags: &ModelChoice) -> Result<String> {
    let model = install.model(flags)?;
    model.check()?;
    let endpoint = model.endpoint();
    if model.is_local() {
        return Ok(format!("{} under {}", endpoint.model, local::program()?.display()));
    }
    Ok(format!("{} at {}", endpoint.author(), endpoint.base))
}

fn github(install: &Installation) -> Result<String> {
    install.github.own_token()?.map(|_| format!("a token for {}", install.github.web)).ok_or_else(|| {
        Error::failed("No token: git uses your own credentials, SSH or `gh`.")
            .hint("If a push is refused, run `thumb login github`.")
    })
}

fn phone_findings(install: &Installation, folder: &Path) -> Vec<Finding> {
    if !phone::is_phone() && !Capability::all().any(Capability::is_present) {
        let speech = if install.config.speech.enabled {
            Err(Error::failed("speech.enabled is set, but this is not a phone.").hint("Unset it."))
        } else {
            Ok("not a phone; thumb uses the terminal's bell, notifications and clipboard".to_owned())
        };
        return vec![finding("host", Level::Warn, speech)];
    }
    let probe = |capability: Capability| {
        let found = phone::wait(async |cancel| phone::probe(capability, cancel).await);
        finding(capability.name(), Level::Warn, found)
    };
    // One after another, to start few processes. Once one has hung, the rest fail at once.
    let mut findings: Vec<Finding> = Capability::all().map(probe).collect();
    let channel = "thumb has its own. Version 0.1.0 silenced the one that your scripts use: to undo that, \
        raise \"Termux API notification channel\" in Android's settings, under Apps, Termux:API, Notifications";
    findings.push(finding("notify.channels", Level::Warn, Ok(channel.to_owned())));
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

fn storage(install: &Installation, folder: &Path) -> Result<String> {
    let root = install.repo(folder)?.root;
    let linked = install.dirs.home.join("storage/shared").canonicalize().ok();
    let mut shared = ["/sdcard", "/storage", "/mnt/sdcard"].map(PathBuf::from).into_iter().chain(linked);
    if shared.any(|shared| root.starts_with(shared)) {
        return Err(Error::failed("This repo is on shared storage, which has no symlinks or executable bits and which other apps can read.")
            .hint("Move it under $HOME."));
    }
    Ok("the repo is on private storage".to_owned())
}
