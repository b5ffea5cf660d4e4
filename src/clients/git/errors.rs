//! From what git printed to a cause and a next step. git has no other way to tell.

use crate::base::error::Error;
use crate::base::{secrets, text};
use GitErrorKind::*;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum GitErrorKind {
    Authentication,
    /// The remote has commits that the branch lacks.
    Behind,
    Network,
    Other,
}

#[derive(Debug)]
pub(crate) struct GitError {
    pub(crate) kind: GitErrorKind,
    pub(crate) error: Error,
}

impl From<GitError> for Error {
    fn from(failed: GitError) -> Self {
        failed.error
    }
}

impl From<Error> for GitError {
    fn from(error: Error) -> Self {
        Self { kind: Other, error }
    }
}

/// The first row with a sign in the output decides.
const SIGNS: &[(&[&str], GitErrorKind, &str)] = &[
    (
        &["Push cannot contain secrets"],
        Other,
        "Take the secret out of the listed commits. A later commit that removes it is not enough.",
    ),
    (
        &["GH006", "GH013", "protected branch"],
        Other,
        "A rule protects this branch. Push a new branch and open a pull request.",
    ),
    (
        &["failed to sign", "signing failed"],
        Other,
        "thumb never lets a signer prompt. Unlock the key in its agent first.",
    ),
    (&["(already exists)"], Other, "The remote has another tag of that name. Give this one a new name."),
    (&["create or update workflow"], Other, "Give the token the Workflows permission."),
    (
        &["non-fast-forward", "fetch first", "stale info"],
        Behind,
        "The remote has new commits. Say `pull`, then push again.",
    ),
    (
        &["Permission denied (publickey", "Host key verification failed", "passphrase", "/dev/tty"],
        Other,
        "SSH authentication failed, and thumb never lets ssh prompt. Load your key with `ssh-add`, and connect once by \
         hand to accept the host.",
    ),
    (
        &[
            "could not read Username",
            "could not read Password",
            "Authentication failed",
            "returned error: 401",
            "Permission to ",
            "returned error: 403",
        ],
        Authentication,
        "Store a fine-grained GitHub token with Contents write on this repo: say `/login github`, or run \
         `thumb login github`.",
    ),
    (
        &["Repository not found", "' not found"],
        Other,
        "Check the name. A private repo needs a token that covers it: `thumb login github`.",
    ),
    (
        &[
            "Could not resolve host",
            "Failed to connect",
            "Couldn't connect",
            "Connection re",
            "timed out",
            "Operation too slow",
            "Empty reply",
            "hung up",
            "RPC failed",
            "Network is unreachable",
            "returned error: 5",
            "early EOF",
        ],
        Network,
        "Check the network, then try again.",
    ),
    (
        &["Could not read from remote"],
        Other,
        "Check the remote's address and your SSH authentication (`ssh-add`).",
    ),
    (
        &[".lock': File exists"],
        Other,
        "If no other git is running, a killed one left that lock file: delete it.",
    ),
    (
        &["but expected"],
        Other,
        "Another git moved the branch at the same moment. Nothing is lost: try again.",
    ),
    (&["No space left"], Other, "The disk is full. Free some space, then try again."),
    (&["would be overwritten"], Other, "Nothing was changed. Commit or undo those files first."),
    (&["dubious ownership"], Other, "Move the repo under $HOME, or add it to git's safe.directory."),
];

pub(super) fn explain(command: &str, output: &str) -> GitError {
    let row = SIGNS.iter().find(|(signs, ..)| signs.iter().any(|sign| output.contains(sign)));
    let is_noise = |line: &str| {
        line.trim().is_empty() || line.starts_with("hint:") || line.contains("% (") || line == "Done"
    };
    let said =
        output.lines().filter(|line| !is_noise(line)).map(str::trim_end).collect::<Vec<_>>().join("\n");
    let said = secrets::scan::mask_url_secrets(&said);
    let error =
        Error::failed(format!("git {command} failed:\n{}", text::clip(&secrets::redact(&said), 4000)));
    match row {
        Some((_, kind, hint)) => GitError { kind: *kind, error: error.hint(*hint) },
        None => error.into(),
    }
}
