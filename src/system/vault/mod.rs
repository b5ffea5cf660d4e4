//! Stored keys: in the OS keyring where there is one, else in a file that only the user can read,
//! sealed there if Android's keystore answers.
//!
//! The file lists every stored name either way, so a start with no key never touches D-Bus.

mod keystore;
#[cfg_attr(any(target_os = "android", thumb_no_keyring), path = "no_keyring.rs")]
mod os_keyring;

use crate::base::dirs::Dirs;
use crate::base::error::{Error, Result};
use crate::base::files;
use crate::base::secrets::guard;
use crate::system::phone::{self, Capability};
use secrecy::SecretString;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use tokio_util::sync::CancellationToken;

#[derive(Serialize, Deserialize)]
#[serde(tag = "in", rename_all = "snake_case")]
enum StoredKey {
    File { secret: String },
    Keyring,
    Keystore { alias: String, sealed: String },
}

#[derive(Debug, Clone)]
pub(crate) struct Vault {
    path: PathBuf,
}

impl Vault {
    pub(crate) fn new(dirs: &Dirs) -> Self {
        Self { path: dirs.credentials() }
    }

    /// Where the keys are, or where a first one would go.
    pub(crate) fn describe(&self) -> Result<String> {
        let entries = self.load()?;
        let is_sealed =
            !entries.is_empty() && entries.values().all(|entry| matches!(entry, StoredKey::Keystore { .. }));
        let place = self.place(os_keyring::is_available());
        Ok(if is_sealed { format!("{place}, sealed by the Android keystore") } else { place })
    }

    fn place(&self, in_keyring: bool) -> String {
        if in_keyring {
            "the OS keyring".to_owned()
        } else {
            format!("the file {} (mode 0600)", self.path.display())
        }
    }

    pub(crate) fn names(&self) -> Result<Vec<String>> {
        Ok(self.load()?.into_keys().collect())
    }

    pub(crate) fn get(&self, name: &str) -> Result<Option<SecretString>> {
        let value = match self.load()?.remove(name) {
            None => None,
            Some(StoredKey::File { secret }) => Some(secret),
            Some(StoredKey::Keyring) => os_keyring::get(name)?,
            Some(StoredKey::Keystore { alias, sealed }) => {
                let key = phone::wait(async |cancel| keystore::key(&alias, cancel).await);
                let secret = key.and_then(|key| keystore::open(&key, name, &sealed));
                Some(secret.map_err(|error| locked(name, error))?)
            }
        };
        Ok(value.as_deref().map(guard_all))
    }

    /// Whether `get` would have to wait for the keystore.
    pub(crate) fn is_locked(&self, name: &str) -> bool {
        self.sealing_alias(name).is_some_and(|alias| keystore::known(&alias).is_none())
    }

    /// Does that waiting without holding the thread up.
    pub(crate) async fn unlock(&self, name: &str, cancel: &CancellationToken) -> Result<()> {
        let Some(alias) = self.sealing_alias(name) else { return Ok(()) };
        keystore::key(&alias, cancel).await.map_err(|error| locked(name, error))?;
        // Now the other keys can be read too, and so hidden.
        self.load().map(drop)
    }

    fn sealing_alias(&self, name: &str) -> Option<String> {
        let StoredKey::Keystore { alias, .. } = self.load().ok()?.remove(name)? else { return None };
        Some(alias)
    }

    /// Seals each key that is stored as plain text, if there is a keystore. On any failure they stay as they are.
    pub(crate) async fn seal(&self, cancel: &CancellationToken) -> Result<()> {
        let entries = self.load()?;
        if !entries.values().any(|entry| matches!(entry, StoredKey::File { .. }))
            || !Capability::Keystore.is_present()
        {
            return Ok(());
        }
        let in_use = entries.keys().find_map(|name| self.sealing_alias(name));
        let usable = match in_use {
            Some(alias) => keystore::key(&alias, cancel).await.ok().map(|key| (alias, key)),
            None => None,
        };
        let (alias, key) = match usable {
            Some(usable) => usable,
            None => keystore::create(cancel).await?,
        };
        self.change(|entries| {
            for (name, entry) in entries {
                if let StoredKey::File { secret } = entry {
                    let sealed = keystore::seal(&key, name, secret)?;
                    *entry = StoredKey::Keystore { alias: alias.clone(), sealed };
                }
            }
            Ok(())
        })
    }

    /// The key, without the quotes and spaces that were pasted with it.
    pub(crate) fn key_in(pasted: &str) -> Result<&str> {
        let secret = pasted.trim_matches(|c: char| c.is_whitespace() || matches!(c, '"' | '\''));
        if secret.is_empty() {
            return Err(Error::usage("No key was given.").hint("Paste the key, then press Enter."));
        }
        if !secret.bytes().all(|byte| byte.is_ascii_graphic()) {
            let message = "That is not a key: it holds a space, a line break or a non-ASCII character.";
            return Err(Error::usage(message).hint("Copy the key alone and paste it again."));
        }
        Ok(secret)
    }

    /// Stores a key as it was pasted, and says where it went. Follow it with `seal`.
    pub(crate) fn set(&self, name: &str, pasted: &str) -> Result<String> {
        self.store(name, Self::key_in(pasted)?)
    }

    /// Replaces a secret in one step, and keeps it as safe as the old one was.
    pub(crate) fn replace(&self, name: &str, secret: &str) -> Result<()> {
        let sealing = self.sealing_alias(name).and_then(|alias| Some((keystore::known(&alias)?, alias)));
        let Some((key, alias)) = sealing else { return self.store(name, secret).map(drop) };
        guard_all(secret);
        let entry = StoredKey::Keystore { sealed: keystore::seal(&key, name, secret)?, alias };
        self.change(|entries| Ok(entries.insert(name.to_owned(), entry))).map(drop)
    }

    fn store(&self, name: &str, secret: &str) -> Result<String> {
        guard_all(secret);
        let in_keyring = os_keyring::is_available();
        let entry = if in_keyring {
            os_keyring::set(name, secret)?;
            StoredKey::Keyring
        } else {
            StoredKey::File { secret: secret.to_owned() }
        };
        self.change(|entries| Ok(entries.insert(name.to_owned(), entry)))?;
        Ok(self.place(in_keyring))
    }

    /// Whether there was a key to remove.
    pub(crate) fn remove(&self, name: &str) -> Result<bool> {
        match self.load()?.get(name) {
            None => return Ok(false),
            Some(StoredKey::Keyring) => os_keyring::remove(name)?,
            Some(StoredKey::File { .. } | StoredKey::Keystore { .. }) => {}
        }
        self.change(|entries| Ok(entries.remove(name).is_some()))
    }

    fn load(&self) -> Result<BTreeMap<String, StoredKey>> {
        let Some(bytes) = files::read_optional(&self.path, 1 << 20)? else { return Ok(BTreeMap::new()) };
        // The parser's error can quote a key, so it is not kept as the source.
        let entries: BTreeMap<String, StoredKey> = serde_json::from_slice(&bytes).map_err(|error| {
            Error::usage(format!("{} is damaged at line {}.", self.path.display(), error.line()))
                .hint("Move it aside, then run `thumb login` again.")
        })?;
        for (name, entry) in &entries {
            match entry {
                StoredKey::File { secret } => drop(guard_all(secret)),
                StoredKey::Keystore { alias, sealed } => {
                    if let Some(key) = keystore::known(alias)
                        && let Ok(secret) = keystore::open(&key, name, sealed)
                    {
                        guard_all(&secret);
                    }
                }
                StoredKey::Keyring => {}
            }
        }
        Ok(entries)
    }

    /// Under a lock, so that two thumbs cannot drop each other's change.
    fn change<T>(&self, change: impl FnOnce(&mut BTreeMap<String, StoredKey>) -> Result<T>) -> Result<T> {
        let folder = self.path.parent().unwrap_or(Path::new("/"));
        files::create_private_dir(folder)?;
        let _lock = files::lock(folder)?;
        let mut entries = self.load()?;
        let outcome = change(&mut entries)?;
        let bytes =
            serde_json::to_vec_pretty(&entries).map_err(|error| Error::cannot("encode the keys", error))?;
        files::write_atomic(&self.path, &bytes, Some(0o600)).map(|()| outcome)
    }
}

/// A sign-in is stored as its tokens and the time when they expire, with spaces between.
fn guard_all(secret: &str) -> SecretString {
    if !secret.contains(' ') {
        return guard(secret);
    }
    secret.split(' ').filter(|word| word.parse::<i64>().is_err()).for_each(|token| drop(guard(token)));
    secret.into()
}

fn locked(name: &str, cause: Error) -> Error {
    let message = format!("The key for {name} is sealed, and cannot be opened. {}", cause.message);
    let hint =
        format!("{} Or store it again: `thumb login {name}`.", cause.hint.as_deref().unwrap_or_default());
    Error { message, ..cause }.hint(hint.trim())
}
