//! The names under which OpenAI knows this install. Neither is a secret.

use crate::base::dirs::Dirs;
use crate::base::error::{Error, Result};
use crate::base::{files, secrets};
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

#[derive(Serialize, Deserialize)]
pub(super) struct Registration {
    pub(super) host_id: String,
    pub(super) client_id: Option<String>,
}

/// Its lock is held while the tokens change.
pub(super) fn folder(dirs: &Dirs) -> PathBuf {
    dirs.data.join("chatgpt")
}

fn path(dirs: &Dirs) -> PathBuf {
    folder(dirs).join("registration.json")
}

impl Registration {
    /// The first call makes one.
    pub(super) fn load(dirs: &Dirs) -> Result<Self> {
        let path = path(dirs);
        let Some(bytes) = files::read_optional(&path, 64 << 10)? else {
            let made = Self { host_id: format!("urn:uuid:{}", random_uuid()?), client_id: None };
            return made.save(dirs).map(|()| made);
        };
        serde_json::from_slice(&bytes).map_err(|error| {
            Error::usage(format!("{} is damaged.", path.display()))
                .hint("Delete it, then run `thumb login chatgpt`.")
                .caused_by(error)
        })
    }

    pub(super) fn save(&self, dirs: &Dirs) -> Result<()> {
        files::create_private_dir(&folder(dirs))?;
        files::write_atomic(&path(dirs), serde_json::json!(self).to_string().as_bytes(), Some(0o600))
    }
}

/// Of version 4.
fn random_uuid() -> Result<String> {
    let hex = secrets::token()?;
    Ok(format!("{}-{}-4{}-a{}-{}", &hex[..8], &hex[8..12], &hex[13..16], &hex[17..20], &hex[20..]))
}
