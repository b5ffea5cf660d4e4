//! Stored keys: in the OS keyring where there is one, else in a file that only the user can read.
//!
//! The file lists every stored name either way, so a start with no key never touches D-Bus.

use super::{guard, os_keyring};
use crate::config::places::Places;
use crate::error::{Error, Result};
use crate::files;
use secrecy::SecretString;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::PathBuf;

#[derive(Serialize, Deserialize)]
#[serde(tag = "in", rename_all = "snake_case")]
enum Entry {
    File { secret: String },
    Keyring,
}

#[derive(Debug, Clone)]
pub(crate) struct Vault {
    path: PathBuf,
}

impl Vault {
    pub(crate) fn new(places: &Places) -> Self {
        Self { path: places.credentials() }
    }

    /// Where a key stored now would go.
    pub(crate) fn describe(&self) -> String {
        self.place(os_keyring::is_available())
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
            Some(Entry::File { secret }) => Some(secret),
            Some(Entry::Keyring) => os_keyring::get(name)?,
        };
        Ok(value.as_deref().map(guard))
    }

    /// Stores a key as it was pasted, and says where it went.
    pub(crate) fn set(&self, name: &str, pasted: &str) -> Result<String> {
        let secret = pasted.trim_matches(|c: char| c.is_whitespace() || "\u{feff}\"'".contains(c));
        if secret.is_empty() {
            return Err(Error::usage("No key was given.").hint("Paste the key, then press Enter."));
        }
        if !secret.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(Error::usage(
                "That is not a key: it holds a space, a line break or a non-ASCII character.",
            )
            .hint("Copy the key alone and paste it again."));
        }
        guard(secret);
        let mut entries = self.load()?;
        let in_keyring = os_keyring::is_available();
        let entry = if in_keyring {
            os_keyring::set(name, secret)?;
            Entry::Keyring
        } else {
            Entry::File { secret: secret.to_owned() }
        };
        entries.insert(name.to_owned(), entry);
        self.save(&entries)?;
        Ok(self.place(in_keyring))
    }

    /// Whether there was a key to remove.
    pub(crate) fn remove(&self, name: &str) -> Result<bool> {
        let mut entries = self.load()?;
        match entries.remove(name) {
            None => return Ok(false),
            Some(Entry::Keyring) => os_keyring::remove(name)?,
            Some(Entry::File { .. }) => {}
        }
        self.save(&entries).map(|()| true)
    }

    fn load(&self) -> Result<BTreeMap<String, Entry>> {
        let Some(bytes) = files::read_optional(&self.path, 1 << 20)? else { return Ok(BTreeMap::new()) };
        let entries: BTreeMap<String, Entry> = serde_json::from_slice(&bytes).map_err(|error| {
            Error::usage(format!("{} is damaged at line {}.", self.path.display(), error.line()))
                .hint("Move it aside, then run `thumb login` again.")
        })?;
        for entry in entries.values() {
            if let Entry::File { secret } = entry {
                guard(secret);
            }
        }
        Ok(entries)
    }

    fn save(&self, entries: &BTreeMap<String, Entry>) -> Result<()> {
        files::create_private_dir(self.path.parent().unwrap_or(&self.path))?;
        let bytes = serde_json::to_vec_pretty(entries).map_err(|error| Error::failed(error.to_string()))?;
        files::write_atomic(&self.path, &bytes, Some(0o600))
    }
}
