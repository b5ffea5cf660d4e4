//! `doctor`: each finding with its fix. It uses no network and changes no setting.

use super::args::Format;
use crate::base::dirs::Dirs;
use crate::base::error::{Error, Result};
use crate::base::text;
use crate::clients::git::status::Head;
use crate::clients::git::{history, program};
use crate::clients::provider::local;
use crate::frontend::output;
use crate::frontend::tui;
use crate::state::store::Store;
use crate::state::workspace::Install;
use crate::system::process;
use crate::types::settings::ModelChoice;
use serde::Serialize;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Level {
    Ok,
    Warn,
    Fail,
}

#[derive(Serialize)]
pub(super) struct Finding {
    id: &'static str,
    status: Level,
    detail: String,
    fix: Option<String>,
}

pub(super) fn finding(id: &'static str, if_bad: Level, checked: Result<String>) -> Finding {
    match checked {
        Ok(detail) => Finding { id, status: Level::Ok, detail, fix: None },
        Err(error) => Finding { id, status: if_bad, detail: error.message, fix: error.hint },
    }
}

/// All that can be learnt without a call to the phone.
fn look(flags: &ModelChoice, folder: Option<&Path>) -> Result<(Vec<Finding>, Option<Install>)> {
    let dirs = Dirs::from_env()?;
    let install = Install::load(dirs.clone(), flags);
    let settings = install
        .clone()
        .and_then(|install| tui::Settings::load(&install).map(drop))
        .map(|()| dirs.abbreviate(&dirs.config_file()));
    let mut findings = vec![
        finding("config", Level::Fail, settings),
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
    let stops_a_run =
        |found: &Finding| found.status == Level::Fail || (found.status == Level::Warn && found.id == "model");
    let faults = look(&ModelChoice::default(), None)?.0.into_iter().filter(stops_a_run);
    Ok(faults.map(|found| format!("{}: {}", found.id, found.detail)).collect())
}

pub(super) fn run(flags: &ModelChoice, folder: Option<&Path>, format: Format) -> Result<u8> {
    // If this fails, the keys stay as they are and the keystore has a finding of its own.
    let vault = crate::system::vault::Vault::new(&Dirs::from_env()?);
    let _ = crate::system::phone::wait(async |cancel| vault.seal(cancel).await);
    let (mut findings, install) = look(flags, folder)?;
    if let Some(install) = &install {
        findings.push(finding("screen", Level::Warn, super::screen::check(install)));
        findings.extend(super::doctor_phone::findings(install, folder));
    }
    output::list(&findings, format.json, "", |found| {
        let mark = match found.status {
            Level::Ok => '✓',
            Level::Warn => '!',
            Level::Fail => '✗',
        };
        format!(
            "{mark} {}: {}{}",
            found.id,
            found.detail,
            found.fix.as_ref().map(|fix| format!("\n  Fix: {fix}")).unwrap_or_default()
        )
    });
    Ok(u8::from(findings.iter().any(|found| found.status == Level::Fail)))
}

fn database(dirs: &Dirs) -> Result<String> {
    let (store, notice) = Store::open(dirs)?;
    let (verdict, unknown) = (store.check()?, store.unknown_receipts()?.len());
    match notice {
        Some(notice) => Err(Error::failed(notice).hint("Delete that file once you no longer need it.")),
        None if verdict != "ok" => {
            Err(Error::failed(format!("{} is damaged: {verdict}", dirs.database().display()))
                .hint("Move it aside."))
        }
        None if unknown > 0 => {
            Ok(format!("{} with an unknown outcome: see `thumb recover`", text::count(unknown, "effect")))
        }
        None => Ok(dirs.abbreviate(&dirs.database())),
    }
}

fn shell() -> Result<String> {
    let missing = || Error::failed("There is no bash, so commands run under sh.").hint("Install bash.");
    process::find("bash").map(|path| path.display().to_string()).ok_or_else(missing)
}

fn repo(install: &Install, folder: Option<&Path>) -> Result<String> {
    let repo = install.repo(folder.unwrap_or(".".as_ref()))?;
    let branch = repo
        .git()?
        .map(|git| Head::read(&git))
        .transpose()?
        .map_or("no git yet".to_owned(), |head| head.label());
    Ok(format!("{} ({branch})", install.dirs.abbreviate(&repo.root)))
}

fn identity(install: &Install, folder: Option<&Path>) -> Result<String> {
    let git = install.repo(folder.unwrap_or(".".as_ref()))?.git().ok().flatten();
    let read = |key: &str, variable| {
        let configured = || {
            git.as_ref().map_or_else(
                || git2::Config::open_default().ok()?.get_string(key).ok(),
                |git| history::setting(git, key),
            )
        };
        crate::base::dirs::var(variable).or_else(configured)
    };
    let found = read("user.name", "GIT_AUTHOR_NAME").zip(read("user.email", "GIT_AUTHOR_EMAIL"));
    found.map(|(name, email)| format!("{name} <{email}>")).ok_or_else(|| {
        Error::failed("git has no name and email for you.").hint(
            "git config --global user.name \"Your Name\" && git config --global user.email you@example.com",
        )
    })
}

fn credentials(install: &Install) -> Result<String> {
    let path = install.dirs.credentials();
    if path.metadata().is_ok_and(|meta| meta.permissions().mode() & 0o077 != 0) {
        return Err(Error::failed(format!("Others can read {}.", path.display()))
            .hint(format!("chmod 600 {}", path.display())));
    }
    let names = install.vault.names()?;
    Ok(format!(
        "kept in {}; stored: {}",
        install.vault.describe()?,
        if names.is_empty() { "none".to_owned() } else { names.join(", ") }
    ))
}

fn model(install: &Install, flags: &ModelChoice) -> Result<String> {
    let model = install.model(flags)?;
    model.check()?;
    let endpoint = model.endpoint();
    if model.is_local() {
        return Ok(format!("{} under {}", endpoint.model, local::program()?.display()));
    }
    Ok(format!("{} at {}", endpoint.author(), endpoint.base))
}

fn github(install: &Install) -> Result<String> {
    install.github.own_token()?.map(|_| format!("a token for {}", install.github.web)).ok_or_else(|| {
        Error::failed("No token: git uses your own credentials, SSH or `gh`.")
            .hint("If a push is refused, run `thumb login github`.")
    })
}
