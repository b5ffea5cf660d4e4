//! Sealing keys with Android's keystore. It can sign but not encrypt, so the signature of a fixed
//! text, which only this phone can make, is the source of the sealing key.

use crate::base::error::{Error, Result};
use crate::base::text;
use crate::system::phone;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use ring::aead::{Aad, CHACHA20_POLY1305, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use ring::hkdf;
use std::sync::{Mutex, PoisonError};
use tokio_util::sync::CancellationToken;

const SIGNED: &[u8] = b"thumb credentials 1";

/// By alias. The keystore is asked once a process.
static KEYS: Mutex<Vec<(String, LessSafeKey)>> = Mutex::new(Vec::new());

pub(super) fn known(alias: &str) -> Option<LessSafeKey> {
    let keys = KEYS.lock().unwrap_or_else(PoisonError::into_inner);
    keys.iter().find(|(own, _)| own == alias).map(|(_, key)| key.clone())
}

pub(super) async fn key(alias: &str, cancel: &CancellationToken) -> Result<LessSafeKey> {
    if let Some(key) = known(alias) {
        return Ok(key);
    }
    let key = derive(&phone::sign(alias, SIGNED, cancel).await?)?;
    KEYS.lock().unwrap_or_else(PoisonError::into_inner).push((alias.to_owned(), key.clone()));
    Ok(key)
}

/// A key under a new alias, since making one under an old alias would destroy the old key.
pub(super) async fn create(cancel: &CancellationToken) -> Result<(String, LessSafeKey)> {
    let alias = format!("thumb-{}", text::new_id());
    phone::create_key(&alias, cancel).await?;
    // The plain copy is about to go, so the key has to come out the same twice.
    let checked = async {
        let trial = seal(&derive(&phone::sign(&alias, SIGNED, cancel).await?)?, "", "trial")?;
        let key = key(&alias, cancel).await?;
        open(&key, "", &trial).map(|_| key)
    };
    match checked.await {
        Ok(key) => Ok((alias, key)),
        Err(error) => {
            // An unused key does no harm, and the first failure is the one to tell.
            let _ = phone::delete_key(&alias, cancel).await;
            Err(error)
        }
    }
}

fn broken() -> Error {
    Error::failed("The Android keystore's key does not fit.")
}

fn derive(signature: &[u8]) -> Result<LessSafeKey> {
    let secret = hkdf::Salt::new(hkdf::HKDF_SHA256, SIGNED).extract(signature);
    Ok(LessSafeKey::new(UnboundKey::from(secret.expand(&[], &CHACHA20_POLY1305).map_err(|_| broken())?)))
}

pub(super) fn seal(key: &LessSafeKey, name: &str, secret: &str) -> Result<String> {
    let nonce = crate::base::secrets::random::<NONCE_LEN>()?;
    let mut sealed = secret.as_bytes().to_owned();
    key.seal_in_place_append_tag(Nonce::assume_unique_for_key(nonce), Aad::from(name), &mut sealed)
        .map_err(|_| broken())?;
    Ok(STANDARD.encode([&nonce[..], &sealed].concat()))
}

pub(super) fn open(key: &LessSafeKey, name: &str, sealed: &str) -> Result<String> {
    let mut bytes = STANDARD.decode(sealed).map_err(|_| broken())?;
    let (nonce, sealed) = bytes.split_first_chunk_mut::<NONCE_LEN>().ok_or_else(broken)?;
    let plain = key.open_in_place(Nonce::assume_unique_for_key(*nonce), Aad::from(name), sealed);
    Ok(String::from_utf8_lossy(plain.map_err(|_| broken())?).into_owned())
}
