//! The one error type: a kind for code, a cause and a next step for people.

use std::panic::AssertUnwindSafe;
use std::path::Path;
use std::sync::Arc;
use std::{fmt, io};

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum ErrorKind {
    /// Bad usage or settings: nothing was attempted.
    Usage,
    Failed,
    /// The database cannot be written, so no effect may start.
    Storage,
    /// An effect started and its outcome cannot be known.
    Unknown,
    /// A budget ran out.
    Limit,
    /// A burst of a scheduled run is over, and the next tick goes on.
    Paused,
    Cancelled,
}

/// Shared, so that `Error` is `Clone`. It is only ever read, so a panic cannot leave it half changed.
type SharedSource = Arc<AssertUnwindSafe<Box<dyn std::error::Error + Send + Sync>>>;

/// What went wrong and, where there is one, the next step.
///
/// [`source`](std::error::Error::source) is the I/O, git, SQLite, HTTP or parse error that caused it, if one did.
#[derive(Debug, Clone)]
pub struct Error {
    pub(crate) kind: ErrorKind,
    pub(crate) message: String,
    pub(crate) hint: Option<String>,
    pub(crate) source: Option<SharedSource>,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), hint: None, source: None }
    }

    pub(crate) fn usage(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Usage, message)
    }

    pub(crate) fn failed(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Failed, message)
    }

    /// "Cannot `action`: `source`."
    pub(crate) fn cannot(action: &str, source: impl std::error::Error + Send + Sync + 'static) -> Self {
        Self::failed(format!("Cannot {action}: {source}.")).caused_by(source)
    }

    /// Callers can print `source`, so first take out of it any URL or input that may hold a secret.
    pub(crate) fn caused_by(mut self, source: impl std::error::Error + Send + Sync + 'static) -> Self {
        self.source = Some(Arc::new(AssertUnwindSafe(Box::new(source))));
        self
    }

    pub(crate) fn cancelled() -> Self {
        Self::new(ErrorKind::Cancelled, "Stopped.")
    }

    pub(crate) fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(hint.into());
        self
    }

    pub(crate) fn with_kind(mut self, kind: ErrorKind) -> Self {
        self.kind = kind;
        self
    }

    /// `action` is a verb: "read", "write".
    pub(crate) fn io(action: &str, path: &Path, error: &io::Error) -> Self {
        // `io::Error` is not `Clone`, but one from the system is no more than its code.
        let source = match error.raw_os_error() {
            Some(code) => io::Error::from_raw_os_error(code),
            None => io::Error::new(error.kind(), error.to_string()),
        };
        let failed = |cause: &str| {
            Self::failed(format!("Cannot {action} {}: {cause}.", path.display())).caused_by(source)
        };
        match error.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => {
                failed("the disk is full").hint("Free some space, then try again.")
            }
            io::ErrorKind::ReadOnlyFilesystem => failed("the storage is read-only"),
            io::ErrorKind::NotFound => failed("it does not exist"),
            io::ErrorKind::PermissionDenied => failed("permission denied"),
            _ => failed(&error.to_string()),
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)?;
        if let Some(hint) = &self.hint {
            write!(formatter, "\n{hint}")?;
        }
        Ok(())
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(self.source.as_ref()?.0.as_ref())
    }
}

impl From<git2::Error> for Error {
    fn from(error: git2::Error) -> Self {
        let hint = "See whether `git status` works there.";
        Self::failed(format!("Cannot read the repository: {}.", error.message())).hint(hint).caused_by(error)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::error::Error as _;
    use std::panic::{RefUnwindSafe, UnwindSafe};

    fn clone_of<T: Clone + Send + Sync + UnwindSafe + RefUnwindSafe>(value: &T) -> T {
        value.clone()
    }

    #[test]
    fn a_clone_keeps_the_source_with_its_type() {
        let error = clone_of(&Error::io("read", "a".as_ref(), &io::Error::from_raw_os_error(libc::ENOENT)));
        assert_eq!(error.to_string(), "Cannot read a: it does not exist.");
        let source = error.source().unwrap().downcast_ref::<io::Error>().unwrap();
        assert_eq!(source.raw_os_error(), Some(libc::ENOENT));
        assert!(Error::from(git2::Error::from_str("no")).source().unwrap().is::<git2::Error>());
        assert!(Error::cancelled().source().is_none());
    }
}
