//! `login` and `logout`.

use crate::base::dirs::{Dirs, var};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::{files, secrets, text};
use crate::clients::github::{self, ApiError, GitHub};
use crate::clients::provider::table;
use crate::frontend::output;
use crate::state::workspace::Installation;
use crate::system::phone::{self, Capability};
use crate::system::vault::Vault;
use crate::types::settings::ModelChoice;
use std::io::IsTerminal;

const MAX_KEY_BYTES: u64 = 16 << 10;
const HINT: &str = "Paste the key alone.";

pub(super) fn login(name: &str) -> Result<()> {
    let install = Installation::load(Dirs::from_env()?, &ModelChoice::default())?;
    install.check_key_name(name)?;
    let pasted = if !std::io::stdin().is_terminal() {
        // Never checked, so that a script works offline.
        files::read_text(std::io::stdin(), "the key on stdin", MAX_KEY_BYTES)?
            .ok_or_else(|| Error::usage("That is not a key: it is over 16 KB.").hint(HINT))?
    } else if name == github::NAME {
        offer_token_form(&install.github);
        let typed = prompt()?;
        check_token(&install.github, &typed)?;
        typed
    } else {
        output::err(&install.key_advice(name));
        prompt()?
    };
    install.vault.set(name, &pasted)?;
    let sealed = phone::wait(async |cancel| install.vault.seal(cancel).await);
    output::out(&format!("Stored the key for {name} in {}.", install.vault.describe()?));
    if let Err(error) = sealed {
        output::err(&format!("It is not sealed by the Android keystore yet. {error}"));
    }
    note_variable(name, "is set, and is used instead");
    Ok(())
}

fn prompt() -> Result<String> {
    let typed = rpassword::prompt_password("Paste it, then press Enter (it stays hidden): ");
    typed.map_err(|error| Error::cannot("read the key", error).with_kind(ErrorKind::Usage).hint(HINT))
}

fn offer_token_form(github: &GitHub) {
    let form = github.token_form();
    output::err(&format!(
        "Make a token here. Its permissions are filled in, so choose only its repos:\n{form}"
    ));
    if Capability::OpenUrl.is_present()
        && let Err(error) = phone::wait(async |cancel| phone::open_url(&form, cancel).await)
    {
        output::err(&format!("Open that address yourself. {}", error.message));
    }
}

/// Fails only if GitHub itself rejects the token: being offline must not cost the user a token that is shown once.
fn check_token(github: &GitHub, typed: &str) -> Result<()> {
    let token = secrets::guard(Vault::key_in(typed)?);
    output::err("Checking it with GitHub…");
    let answer = phone::wait(async |cancel| Ok(github.api_with(Some(token), cancel)?.user().await));
    match answer {
        Ok(Ok(user)) => output::err(&format!("GitHub accepts it, as {}.", text::one_line(&user.login, 60))),
        Ok(Err(failed)) if failed.status == Some(401) => {
            return Err(Error::failed("GitHub rejected that token, so it was not stored.")
                .hint("Copy all of it, or make a new one, and run `thumb login github` again."));
        }
        Ok(Err(ApiError { error, .. })) | Err(error) => {
            output::err(&format!("The token was not checked. {}", error.message));
        }
    }
    Ok(())
}

pub(super) fn logout(name: &str) -> Result<()> {
    let install = Installation::load(Dirs::from_env()?, &ModelChoice::default())?;
    if install.vault.remove(name)? {
        output::out(&format!("Removed the key for {name}."));
    } else {
        install.check_key_name(name)?;
        output::out(&format!("No key was stored for {name}."));
    }
    note_variable(name, "is still set");
    Ok(())
}

fn note_variable(name: &str, remark: &str) {
    let variable = if name == github::NAME {
        Some(github::TOKEN_VARIABLES[0])
    } else {
        table::row(name).and_then(|row| row.key_variable)
    };
    if let Some(variable) = variable.filter(|variable| var(variable).is_some()) {
        output::err(&format!("Note: {variable} {remark}."));
    }
}
