//! Keeping an old notification, which an earlier thumb may still be waiting to post, off a newer one.

use crate::base::dirs::Dirs;
use crate::base::error::{Error, Result};
use crate::base::{files, text};
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

/// The right to post or remove one notification, until another is drawn for it.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Ticket {
    file: PathBuf,
    number: String,
}

impl Ticket {
    pub(crate) fn draw(notification_id: &str) -> Result<Self> {
        let folder = Dirs::from_env()?.data.join("host/tickets");
        files::create_private_dir(&folder)?;
        let ticket =
            Self { file: folder.join(text::digest(&[notification_id.as_bytes()])), number: text::new_id() };
        std::fs::write(&ticket.file, &ticket.number)
            .map_err(|error| Error::io("write", &ticket.file, &error))?;
        Ok(ticket)
    }

    /// Whether it is still the latest. It is then used up.
    pub(super) fn redeem(&self) -> bool {
        std::fs::read_to_string(&self.file).is_ok_and(|latest| latest == self.number)
            && std::fs::remove_file(&self.file).is_ok()
    }
}
