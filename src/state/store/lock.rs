//! Locks that the kernel releases however the process ends.

use super::Store;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::{files, text};
use std::fs::File;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

const FOLDER: &str = "locks";
const FILE_LOCK_DEADLINE: Duration = Duration::from_secs(5);

/// Proof that this process alone may append to a session, or change a file.
pub(crate) struct SessionLock {
    path: PathBuf,
    _file: File,
}

impl Drop for SessionLock {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.path);
    }
}

impl Store {
    /// Resolves once the process that has the session lets go of it or dies.
    pub(crate) async fn await_unlock(&self, session: &str) {
        let Ok(file) = File::open(self.lock_path(session)) else { return };
        let (unlocked, waiting) = tokio::sync::oneshot::channel::<()>();
        // The call cannot be cancelled, so its thread may last until this process ends.
        std::thread::spawn(move || {
            let _ = rustix::fs::flock(&file, rustix::fs::FlockOperation::LockShared);
            drop(file);
            drop(unlocked);
        });
        let _ = waiting.await;
    }

    /// Keeps other thumbs from changing the file while this one compares and replaces it.
    pub(crate) fn lock_file(&self, path: &Path) -> Result<SessionLock> {
        let name = format!("file-{}", text::digest(&[path.as_os_str().as_encoded_bytes()]));
        let began = Instant::now();
        while began.elapsed() < FILE_LOCK_DEADLINE {
            if let Some(lock) = self.lock(&name)? {
                return Ok(lock);
            }
            std::thread::sleep(Duration::from_millis(5));
        }
        Err(Error::failed(format!("Another thumb is changing {}, so this one did not.", path.display()))
            .hint("Try again when it has finished."))
    }

    /// Whether any process has it, this one too. A lock that was given up has no file, so the usual answer is cheap.
    pub(crate) fn is_locked(&self, session: &str) -> Result<bool> {
        let is_absent = matches!(self.lock_path(session).try_exists(), Ok(false));
        Ok(!is_absent && self.lock(session)?.is_none())
    }

    fn lock_path(&self, session: &str) -> PathBuf {
        self.path.with_file_name(FOLDER).join(session)
    }

    /// `None` if another process has the session.
    pub(crate) fn lock(&self, session: &str) -> Result<Option<SessionLock>> {
        let path = self.lock_path(session);
        let attempt = || {
            files::create_private_dir(&self.path.with_file_name(FOLDER))?;
            let file = File::create(&path).map_err(|error| Error::io("create", &path, &error))?;
            // The last owner may have removed the file between our open and our lock.
            let is_current = || match (file.metadata(), path.metadata()) {
                (Ok(held), Ok(named)) => held.ino() == named.ino(),
                _ => false,
            };
            let is_ours = files::try_lock(&file, &path)? && is_current();
            Ok(is_ours.then(|| SessionLock { path: path.clone(), _file: file }))
        };
        attempt().map_err(|error: Error| error.with_kind(ErrorKind::Storage))
    }
}
