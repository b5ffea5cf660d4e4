//! Waking the other thumbs when the inbox changes, so that none has to poll.
//!
//! A ring carries nothing: what it is about is in the database.

use super::Store;
use crate::base::error::{Error, Result};
use crate::base::{files, text};
use rustix::fs::{CWD, FileType, Mode};
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;
use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe;

/// A FIFO, since a socket's path may not be long.
pub(crate) struct Wakeup {
    path: PathBuf,
    pipe: pipe::Receiver,
}

impl Wakeup {
    /// With none, or a broken one, this waits for ever.
    pub(crate) async fn wait(wakeup: &mut Option<Self>) {
        if let Some(wakeup) = wakeup
            && matches!(wakeup.pipe.read(&mut [0; 256]).await, Ok(1..))
        {
            return;
        }
        std::future::pending().await
    }
}

impl Drop for Wakeup {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.path);
    }
}

impl Store {
    pub(crate) fn bell(&self) -> Result<Wakeup> {
        let folder = self.path.with_file_name("bells");
        files::create_private_dir(&folder)?;
        let path = folder.join(text::new_id());
        let hang = || -> std::io::Result<pipe::Receiver> {
            // It gets its name only once it is open: a ringer removes a bell that nobody holds.
            let unheard = path.with_extension("new");
            rustix::fs::mknodat(CWD, &unheard, FileType::Fifo, Mode::RUSR | Mode::WUSR, 0)?;
            // Open for writing too, so that a ringer's leaving is not the end of the file.
            let file = std::fs::OpenOptions::new().read(true).write(true).open(&unheard)?;
            std::fs::rename(unheard, &path)?;
            pipe::Receiver::from_file(file)
        };
        let pipe = hang().map_err(|error| {
            Error::io("create", &path, &error).hint("Decisions made elsewhere will not reach this thumb.")
        })?;
        Ok(Wakeup { path, pipe })
    }

    pub(crate) fn ring(&self) {
        let bells = self.path.with_file_name("bells").read_dir().into_iter().flatten().flatten();
        for path in bells.map(|bell| bell.path()).filter(|path| path.extension().is_none()) {
            match std::fs::OpenOptions::new().write(true).custom_flags(libc::O_NONBLOCK).open(&path) {
                // A full pipe has been rung already.
                Ok(mut bell) => drop(bell.write(b"!")),
                Err(error) if error.raw_os_error() == Some(libc::ENXIO) => drop(std::fs::remove_file(&path)),
                Err(_) => {}
            }
        }
    }
}
