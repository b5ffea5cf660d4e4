//! Waking the other thumbs when the inbox changes, so that none has to poll.
//!
//! A wakeup carries nothing: what it is about is in the database.

use super::Store;
use crate::base::error::{Error, Result};
use crate::base::{files, text};
use rustix::fs::{CWD, FileType, Mode};
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;
use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe;

/// Beside the database, with one FIFO for each thumb that listens. Older thumbs look for this name.
const FOLDER: &str = "bells";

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
    pub(crate) fn listen(&self) -> Result<Wakeup> {
        let folder = self.path.with_file_name(FOLDER);
        files::create_private_dir(&folder)?;
        let path = folder.join(text::new_id());
        let create = || -> std::io::Result<pipe::Receiver> {
            // It gets its name only once it is open: `wake_listeners` removes a FIFO that nobody holds.
            let unopened = path.with_extension("new");
            rustix::fs::mknodat(CWD, &unopened, FileType::Fifo, Mode::RUSR | Mode::WUSR, 0)?;
            // Open for writing too, so that a writer's leaving is not the end of the file.
            let file = std::fs::OpenOptions::new().read(true).write(true).open(&unopened)?;
            std::fs::rename(unopened, &path)?;
            pipe::Receiver::from_file(file)
        };
        let pipe = create().map_err(|error| {
            Error::io("create", &path, &error).hint("Decisions made elsewhere will not reach this thumb.")
        })?;
        Ok(Wakeup { path, pipe })
    }

    pub(crate) fn wake_listeners(&self) {
        let entries = self.path.with_file_name(FOLDER).read_dir().into_iter().flatten().flatten();
        for path in entries.map(|entry| entry.path()).filter(|path| path.extension().is_none()) {
            match std::fs::OpenOptions::new().write(true).custom_flags(libc::O_NONBLOCK).open(&path) {
                // A full pipe will wake its reader anyway.
                Ok(mut fifo) => drop(fifo.write(b"!")),
                Err(error) if error.raw_os_error() == Some(libc::ENXIO) => drop(std::fs::remove_file(&path)),
                Err(_) => {}
            }
        }
    }
}
