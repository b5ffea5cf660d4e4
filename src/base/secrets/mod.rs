//! Keeping keys and tokens out of everything that is shown, sent or stored.

pub(crate) mod scan;

use crate::base::error::{Error, Result};
use secrecy::{ExposeSecret, SecretString};
use std::borrow::Cow;
use std::sync::{PoisonError, RwLock};

pub(crate) const REDACTED: &str = "[secret hidden by thumb]";

/// Process-wide, so that a secret read anywhere is hidden everywhere.
static KNOWN: RwLock<Vec<SecretString>> = RwLock::new(Vec::new());

/// Wraps `value` and hides it from now on.
pub(crate) fn guard(value: &str) -> SecretString {
    // Local servers take placeholders such as "ollama". Hiding those would garble ordinary text.
    let is_word = value.len() < 20 && value.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_');
    if value.len() >= 8 && !is_word && !appear_in(value.as_bytes()) {
        KNOWN.write().unwrap_or_else(PoisonError::into_inner).push(value.into());
    }
    value.into()
}

pub(crate) fn redact(text: &str) -> Cow<'_, str> {
    let known = KNOWN.read().unwrap_or_else(PoisonError::into_inner);
    let mut text = Cow::Borrowed(text);
    for secret in known.iter().map(ExposeSecret::expose_secret) {
        if text.contains(secret) {
            text = text.replace(secret, REDACTED).into();
        }
    }
    text
}

/// Bytes that nobody can guess.
pub(crate) fn random<const N: usize>() -> Result<[u8; N]> {
    let mut bytes = [0; N];
    let filled = ring::rand::SecureRandom::fill(&ring::rand::SystemRandom::new(), &mut bytes);
    filled.map(|()| bytes).map_err(|_| Error::failed("The system gives no random numbers."))
}

/// A word that nobody can guess.
pub(crate) fn token() -> Result<String> {
    Ok(super::text::hex(&random::<16>()?))
}

/// Whether `bytes` hold one of thumb's own keys or tokens.
pub(crate) fn appear_in(bytes: &[u8]) -> bool {
    any_appears_in(bytes, |_| true)
}

/// Whether `bytes` hold one of them that `counts`.
pub(crate) fn any_appears_in(bytes: &[u8], counts: impl Fn(&str) -> bool) -> bool {
    let known = KNOWN.read().unwrap_or_else(PoisonError::into_inner);
    let mut secrets = known.iter().map(ExposeSecret::expose_secret);
    secrets.any(|secret| memchr::memmem::find(bytes, secret.as_bytes()).is_some() && counts(secret))
}
