//! A parcel's encryption. `docs/machines.md` has the format.

use crate::base::error::{Error, Result};
use crate::base::secrets;
use ring::aead::{Aad, CHACHA20_POLY1305, LessSafeKey, Nonce, UnboundKey};
use ring::digest::{SHA256, SHA256_OUTPUT_LEN, digest};
use ring::pbkdf2;
use std::num::NonZeroU32;

const MAGIC: &[u8] = b"thumb handoff\n";
const VERSION: u8 = 1;
/// Fixed by the version, so that no parcel can ask for an endless derivation.
const ROUNDS: NonZeroU32 = NonZeroU32::new(600_000).unwrap();
const SALT_BYTES: usize = 32;
const HEADER_BYTES: usize = MAGIC.len() + 1 + SALT_BYTES;

/// Each salt gives a key that seals one message, so the nonce can be fixed.
fn key_and_nonce(passphrase: &str, header: &[u8]) -> Result<(LessSafeKey, Nonce)> {
    let mut key = [0; 32];
    let salt = &header[HEADER_BYTES - SALT_BYTES..];
    pbkdf2::derive(pbkdf2::PBKDF2_HMAC_SHA256, ROUNDS, salt, passphrase.as_bytes(), &mut key);
    let key = UnboundKey::new(&CHACHA20_POLY1305, &key).map_err(|_| Error::failed("Cannot make the key."))?;
    Ok((LessSafeKey::new(key), Nonce::assume_unique_for_key([0; 12])))
}

pub(super) fn seal(mut plain: Vec<u8>, passphrase: &str) -> Result<Vec<u8>> {
    let mut sealed = [MAGIC, &[VERSION], &secrets::random::<SALT_BYTES>()?].concat();
    let (key, nonce) = key_and_nonce(passphrase, &sealed)?;
    key.seal_in_place_append_tag(nonce, Aad::from(&sealed), &mut plain)
        .map_err(|_| Error::failed("Cannot encrypt the parcel."))?;
    sealed.extend(plain);
    let checksum = digest(&SHA256, &sealed);
    sealed.extend(checksum.as_ref());
    Ok(sealed)
}

pub(super) fn damaged() -> Error {
    Error::failed("The handoff's parcel is damaged.")
        .hint("Nothing was changed. Send it again from the other machine.")
}

pub(super) fn open(sealed: &[u8], passphrase: &str) -> Result<Vec<u8>> {
    // The checksum protects nothing. It only tells damage from a wrong passphrase.
    let (body, checksum) = sealed.split_last_chunk::<SHA256_OUTPUT_LEN>().ok_or_else(damaged)?;
    if !body.starts_with(MAGIC) || digest(&SHA256, body).as_ref() != checksum {
        return Err(damaged());
    } else if body.get(MAGIC.len()) != Some(&VERSION) {
        return Err(Error::failed("The handoff is from a newer thumb.").hint("Upgrade thumb here."));
    }
    let (header, encrypted) = body.split_at_checked(HEADER_BYTES).ok_or_else(damaged)?;
    let (key, nonce) = key_and_nonce(passphrase, header)?;
    let mut plain = encrypted.to_vec();
    let opened = key.open_in_place(nonce, Aad::from(header), &mut plain).map_err(|_| {
        Error::failed("The passphrase is wrong for this handoff, or someone has altered its parcel.")
            .hint("Nothing was changed. Give `thumb login handoff` the passphrase that it was sent with.")
    })?;
    let length = opened.len();
    plain.truncate(length);
    Ok(plain)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_whole_parcel_opens_and_only_with_its_passphrase() {
        let sealed = seal(b"the work".to_vec(), "right").unwrap();
        let why = |bytes: &[u8], passphrase| open(bytes, passphrase).unwrap_err().message;
        assert_eq!(open(&sealed, "right").unwrap(), b"the work");
        assert!(why(&sealed, "wrong").contains("passphrase is wrong"));
        for at in 0..sealed.len() {
            let mut flipped = sealed.clone();
            flipped[at] ^= 1;
            assert!(
                why(&flipped, "right").contains("damaged") && why(&sealed[..at], "right").contains("damaged")
            );
        }
        let altered = |at: usize| {
            let mut body = sealed[..sealed.len() - SHA256_OUTPUT_LEN].to_vec();
            body[at] ^= 2;
            why(&[&body, digest(&SHA256, &body).as_ref()].concat(), "right")
        };
        assert!(altered(MAGIC.len()).contains("newer thumb"));
        assert!(altered(HEADER_BYTES).contains("altered"));
    }
}
