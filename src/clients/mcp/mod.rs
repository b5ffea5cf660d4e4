//! An MCP client, on the official SDK. A server starts when it is first used, and ends when it is idle.

mod caller;
pub(crate) mod command;
mod connection;
pub(crate) mod content;
mod failure;
mod form;
mod handler;
mod pool;
mod remote;
pub(crate) mod requests;
pub(crate) mod sign_in;
mod stdio;
mod tokens;
mod variables;

pub(crate) use caller::{Answer, Caller, Question};
pub(crate) use pool::{Lease, Pool, State};

use crate::base::clock::Span;
use crate::base::dirs::Dirs;
use crate::system::config::mcp::ServerConfig;
use crate::system::vault::Vault;
use std::ffi::OsString;
use std::path::PathBuf;

/// The most that a server may send as one message.
const MAX_MESSAGE_BYTES: usize = 8 << 20;

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Server {
    pub(crate) name: String,
    pub(crate) config: ServerConfig,
    /// Where its command runs.
    pub(crate) folder: PathBuf,
    pub(crate) source: Source,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Source {
    User,
    /// With a digest of the files that were trusted, so that a changed script makes another server.
    Repo(String),
}

impl Server {
    fn start_deadline(&self) -> Span {
        self.config.timeout.unwrap_or(Span(30))
    }

    fn answer_deadline(&self) -> Span {
        self.config.timeout.unwrap_or(Span(60))
    }
}

/// What every server is started with.
#[derive(Debug, Clone)]
pub(crate) struct Host {
    pub(crate) dirs: Dirs,
    pub(crate) vault: Vault,
    /// The variables that a server gets only if its definition names them.
    pub(crate) hidden: Vec<OsString>,
    /// Those that hold thumb's own keys, which it never gets.
    pub(crate) own_keys: Vec<String>,
}
