//! The one error type: a kind for code, a cause and a next step for people.

use std::{fmt, io, path::Path};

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

/// What went wrong and, where there is one, the next step.
#[derive(Debug, Clone)]
pub struct Error {
    pub(crate) kind: ErrorKind,
    pub(crate) message: String,
    pub(crate) hint: Option<String>,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), hint: None }
    }

    pub(crate) fn usage(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Usage, message)
    }

    pub(crate) fn failed(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Failed, message)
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
        let failed = |cause: &str| Self::failed(format!("Cannot {action} {}: {cause}.", path.display()));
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
        self.hint.as_ref().map_or(Ok(()), |hint| write!(formatter, "\n{hint}"))
    }
}

impl std::error::Error for Error {}

impl From<git2::Error> for Error {
    fn from(error: git2::Error) -> Self {
        let failed = Self::failed(format!("Cannot read the repository: {}.", error.message()));
        match error.code() {
            git2::ErrorCode::Owner => failed.hint(
                "If you trust it, run `git config --global --add safe.directory FOLDER`, or move it under $HOME.",
            ),
            _ => failed.hint("If `git status` works there, the repo has a format that thumb cannot read: a split or sparse index (`git update-index --no-split-index`, `git sparse-checkout reapply --no-sparse-index`), reftable or SHA-256."),
        }
    }
}
