//! The passphrase that the user's machines share.

use crate::base::dirs::var;
use crate::base::error::{Error, Result};
use crate::base::secrets;
use crate::state::workspace::{HANDOFF_VARIABLE, Installation};
use secrecy::{ExposeSecret, SecretString};

/// Its name among the stored keys.
pub(crate) const NAME: &str = "handoff";
/// Anyone can fetch a public repo's parcel, and guess at leisure.
const LEAST_CHARS: usize = 20;

pub(crate) fn is_set(install: &Installation) -> bool {
    var(HANDOFF_VARIABLE).is_some()
        || install.vault.names().is_ok_and(|names| names.iter().any(|name| name == NAME))
}

pub(super) fn get(install: &Installation) -> Result<SecretString> {
    let found = match var(HANDOFF_VARIABLE) {
        Some(value) => secrets::guard(&value),
        None => install.vault.get(NAME)?.ok_or_else(|| {
            Error::usage("There is no passphrase for handoffs.")
                .hint(format!("Run `thumb login handoff` on each machine, or set {HANDOFF_VARIABLE}."))
        })?,
    };
    checked(found.expose_secret()).map(SecretString::from)
}

pub(crate) fn store(install: &Installation, given: &str) -> Result<()> {
    install.vault.replace(NAME, checked(given)?)
}

fn checked(given: &str) -> Result<&str> {
    let given = given.trim();
    if given.chars().count() < LEAST_CHARS {
        return Err(Error::usage(format!(
            "The passphrase is too short: it needs at least {LEAST_CHARS} characters."
        ))
        .hint("At a terminal, `thumb login handoff` offers to generate one."));
    } else if given.contains(char::is_control) {
        return Err(
            Error::usage("The passphrase holds a line break or a control character.").hint("Give it alone.")
        );
    }
    Ok(given)
}

/// 120 bits, in groups that can be typed on a phone.
pub(crate) fn generate() -> Result<String> {
    const ALPHABET: &[u8; 32] = b"abcdefghijkmnpqrstuvwxyz23456789";
    let letters = secrets::random::<24>()?.map(|byte| char::from(ALPHABET[usize::from(byte % 32)]));
    Ok(letters.chunks(4).map(String::from_iter).collect::<Vec<_>>().join("-"))
}
