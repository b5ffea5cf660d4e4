//! thumb is a coding agent for Android phones. This crate is its command, and a small API for
//! running the same agent loop from Rust: add tools and phrases, run a prompt, receive events, cancel.
//!
//! ```no_run
//! let mut agent = thumb::Agent::builder(".").mode(thumb::Mode::Auto).build()?;
//! let outcome = agent.run("fix the failing test", |event| println!("{event:?}"));
//! println!("{:?}: {}", outcome.status, outcome.text);
//! # Ok::<(), thumb::Error>(())
//! ```
//!
//! An embedded agent reads the user's `config.toml`, keys and database, as the command does.
//! `examples/embed.rs` shows the rest.

mod agent;
mod app;
mod base;
mod clients;
mod frontend;
mod state;
mod system;
mod tools;
mod types;

pub use base::error::Error;
pub use frontend::api::{Agent, Builder, Canceller, Event, RunOutcome, Tool};
pub use tools::embedded::{ToolContext, ToolOutcome};
pub use types::event::Status;
pub use types::permission::Mode;

/// Runs the `thumb` command with this process's arguments.
pub fn main() -> std::process::ExitCode {
    base::heap::reserve();
    frontend::cli::main()
}
