//! `login` and `logout`.

use crate::base::dirs::{Dirs, var};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::files;
use crate::clients::github;
use crate::clients::provider::table;
use crate::frontend::output;
use crate::state::workspace::Installation;
use crate::types::settings::ModelChoice;
use std::io::IsTerminal;

const MAX_KEY_BYTES: u64 = 16 << 10;
const HINT: &str = "Paste the key alone.";

pub(super) fn login(name: &str) -> Result<()> {
    let install = Installation::load(Dirs::from_env()?, &ModelChoice::default())?;
    install.check_key_name(name)?;
    let pasted = if std::io::stdin().is_terminal() {
        output::err(&install.key_advice(name));
        let typed = rpassword::prompt_password("Paste it, then press Enter (it stays hidden): ");
        typed.map_err(|error| Error::cannot("read the key", error).with_kind(ErrorKind::Usage).hint(HINT))?
    } else {
        files::read_text(std::io::stdin(), "the key on stdin", MAX_KEY_BYTES)?
            .ok_or_else(|| Error::usage("That is not a key: it is over 16 KB.").hint(HINT))?
    };
    install.vault.set(name, &pasted)?;
    let sealed = crate::system::phone::wait(async |cancel| install.vault.seal(cancel).await);
    output::out(&format!("Stored the key for {name} in {}.", install.vault.describe()?));
    if let Err(error) = sealed {
        output::err(&format!("It is not sealed by the Android keystore yet. {error}"));
    }
    note_variable(name, "is set, and is used instead");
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
