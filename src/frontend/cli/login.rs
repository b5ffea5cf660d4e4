//! `login` and `logout`.

use crate::app::account;
use crate::app::handoff::passphrase;
use crate::base::dirs::{Dirs, var};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::files;
use crate::clients::github;
use crate::clients::provider::table;
use crate::clients::sign_in::callback::Browser;
use crate::clients::sign_in::chatgpt::{self, Account};
use crate::frontend::output;
use crate::state::workspace::{HANDOFF_VARIABLE, Installation};
use crate::system::config::Config;
use crate::system::phone::{self, Capability};
use crate::types::settings::ModelChoice;
use reqwest::Url;
use std::io::{BufRead, IsTerminal, Read};

const MAX_KEY_BYTES: u64 = 16 << 10;
const HINT: &str = "Paste the key alone.";

pub(super) fn login(name: &str, in_browser: bool) -> Result<()> {
    let flags = ModelChoice::default();
    let install = Installation::load(Dirs::from_env()?, &flags)?;
    let is_passphrase = name == passphrase::NAME && !in_browser;
    if !is_passphrase {
        install.check_key_name(name)?;
    }
    let is_sign_in = in_browser || name == chatgpt::NAME;
    let is_piped = !is_sign_in && !std::io::stdin().is_terminal();
    if is_sign_in {
        sign_in(&install, name)?;
    } else if is_passphrase {
        super::handoff::ask_for_passphrase(&install)?;
    } else if is_piped {
        // Never checked, so that a script works offline.
        let pasted = files::read_text(std::io::stdin(), "the key on stdin", MAX_KEY_BYTES)?
            .ok_or_else(|| Error::usage("That is not a key: it is over 16 KB.").hint(HINT))?;
        install.vault.set(name, &pasted)?;
    } else {
        let typed = ask_for_key(&install, name)?;
        output::err("Checking it…");
        output::err(&phone::wait(async |_| account::check_and_store(&install, &flags, name, &typed).await)?);
    }
    let sealed = phone::wait(async |cancel| install.vault.seal(cancel).await);
    let what = if is_sign_in {
        "sign-in"
    } else if is_passphrase {
        "passphrase"
    } else {
        "key"
    };
    output::out(&format!("Stored the {what} for {name} in {}.", install.vault.describe()?));
    if let Err(error) = sealed {
        output::err(&format!("It is not sealed by the Android keystore yet. {error}"));
    }
    note_variable(name, "is set, and is used instead");
    if is_piped || is_passphrase || name == github::NAME { Ok(()) } else { adopt(&install, name) }
}

fn ask_for_key(install: &Installation, name: &str) -> Result<String> {
    let (advice, page) = install.key_advice(name);
    output::err(&advice);
    match page {
        Some(page) if name == github::NAME => open(&page),
        Some(page) => output::err(page.as_str()),
        None => {}
    }
    if account::has_sign_in(name) {
        output::err(&format!("Or sign in, with no key to copy: `thumb login {name} --browser`."));
    }
    let typed = rpassword::prompt_password("Paste it, then press Enter (it stays hidden): ");
    typed.map_err(|error| Error::cannot("read the key", error).with_kind(ErrorKind::Usage).hint(HINT))
}

fn open(page: &Url) {
    output::err(page.as_str());
    if Capability::OpenUrl.is_present()
        && let Err(error) = phone::wait(async |cancel| phone::open_url(page, cancel).await)
    {
        output::err(&format!("Open that address yourself. {}", error.message));
    }
}

fn sign_in(install: &Installation, name: &str) -> Result<()> {
    with_browser(async |browser| account::sign_in(install, &ModelChoice::default(), name, browser).await)
}

/// Runs a sign-in whose page is printed and opened, and whose answer may be pasted on stdin.
pub(super) fn with_browser(sign_in: impl AsyncFnOnce(&mut Browser<'_>) -> Result<()> + Send) -> Result<()> {
    // This sender outlives the input: with that closed, the browser can still come back.
    let (paste, pasted) = tokio::sync::mpsc::unbounded_channel();
    let from_stdin = paste.clone();
    std::thread::spawn(move || {
        let lines = std::io::stdin().lock().take(64 * MAX_KEY_BYTES).lines().map_while(Result::ok);
        lines.filter(|line| !line.trim().is_empty()).try_for_each(|line| from_stdin.send(line))
    });
    let open = |page: &Url| {
        output::err(
            "Sign in on this page. If the browser then cannot load 127.0.0.1, paste its address here.",
        );
        // The browser may come back before the program that opens it has ended.
        let page = page.clone();
        std::thread::spawn(move || open(&page));
    };
    let complain = |error: Error| output::err(&error.to_string());
    phone::wait(async |_| {
        let mut browser = Browser { open: &open, pasted, complain: &complain };
        sign_in(&mut browser).await
    })
}

/// Makes a first account the one that `thumb` starts with.
fn adopt(install: &Installation, name: &str) -> Result<()> {
    let current = install.model(&ModelChoice::default())?;
    if current.provider() == name {
        return Ok(());
    } else if install.config.provider.is_none() && current.lacks_key() {
        Config::save(&install.dirs, "provider", name)?;
        output::err(&format!("thumb now uses {name}."));
    } else {
        output::err(&format!("To use it, say `/provider {name}`, or give `--provider {name}`."));
    }
    Ok(())
}

pub(super) fn renew(spent: &str) -> Result<u8> {
    let account = Account::new(&Dirs::from_env()?);
    let renewed = phone::wait(async |_| Ok(account.renew_for_another(spent).await))?;
    Ok(renewed.inspect_err(|report| output::out(report)).map_or(1, |()| 0))
}

pub(super) fn logout(name: &str) -> Result<()> {
    let install = Installation::load(Dirs::from_env()?, &ModelChoice::default())?;
    let was_stored = if name == chatgpt::NAME {
        phone::wait(async |_| Account::new(&install.dirs).close().await)?
    } else {
        install.vault.remove(name)?
    };
    if was_stored && name == chatgpt::NAME {
        output::out("Signed out here. To revoke the sign-in too, disconnect thumb in ChatGPT's settings.");
    } else if was_stored {
        output::out(&format!("Removed the key for {name}."));
    } else {
        if name != passphrase::NAME {
            install.check_key_name(name)?;
        }
        output::out(&format!("No key was stored for {name}."));
    }
    note_variable(name, "is still set");
    Ok(())
}

fn note_variable(name: &str, remark: &str) {
    let variable = if name == github::NAME {
        Some(github::TOKEN_VARIABLES[0])
    } else if name == passphrase::NAME {
        Some(HANDOFF_VARIABLE)
    } else {
        table::row(name).and_then(|row| row.key_variable)
    };
    if let Some(variable) = variable.filter(|variable| var(variable).is_some()) {
        output::err(&format!("Note: {variable} {remark}."));
    }
}
