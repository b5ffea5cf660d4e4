//! The `thumb` command: parse, open what the subcommand needs, dispatch.

mod args;
mod data;
mod doctor;
mod headless;
mod interactive;
mod login;
mod once;
pub(crate) mod output;
mod printer;

use crate::config::places::{Places, var};
use crate::error::{Error, ErrorKind, Result};
use crate::provider::Choice;
use crate::store::Store;
use crate::workspace::Install;
use args::{Cli, Command, GrantCommand, StartArgs};
use clap::{CommandFactory, Parser};
use std::io::Write;
use std::process::ExitCode;

pub(crate) fn main() -> ExitCode {
    ExitCode::from(dispatch(Cli::parse()).unwrap_or_else(|error| {
        output::err(&format!("thumb: {error}"));
        if error.kind == ErrorKind::Usage { 2 } else { crate::agent::Ending::from(error).exit_code() }
    }))
}

fn dispatch(cli: Cli) -> Result<u8> {
    let Cli { repo, folder, start, command } = cli;
    let Some(command) = command else { return interactive::run(repo.as_deref(), folder, &start) };
    let only = folder.as_deref();
    match command {
        Command::Run { prompt, request_id, format, start } => {
            return Ok(headless::run(&prompt, request_id, &start, folder, format));
        }
        Command::Undo(format) => {
            return Ok(headless::run("undo", None, &StartArgs::default(), folder, format));
        }
        Command::Redo(format) => {
            return Ok(headless::run("redo", None, &StartArgs::default(), folder, format));
        }
        Command::Approve { is_override, decide } => {
            return Ok(headless::decide(&decide, headless::Answer::Approve { is_override }));
        }
        Command::Deny(decide) => return Ok(headless::decide(&decide, headless::Answer::Deny)),
        Command::Doctor { format, choice } => return doctor::run(&choice, only, format),
        Command::Login { name } => login::login(&name)?,
        Command::Logout { name } => login::logout(&name)?,
        Command::Sessions(format) => data::sessions(only, format)?,
        Command::Export { session } => data::export(&session)?,
        Command::Replay { file, format } => data::replay(&file, format)?,
        Command::Delete { domain, yes } => data::delete(domain, yes)?,
        Command::Recover(format) => data::recover(only, format)?,
        Command::Reconcile { id, outcome, note } => data::reconcile(&id, outcome, &note)?,
        Command::Inbox(format) => data::inbox(only, format)?,
        Command::Grant(GrantCommand::List(format)) => data::grants(only, format)?,
        Command::Grant(GrantCommand::Revoke { id }) => data::revoke(&id)?,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "thumb", &mut script);
            let _ = std::io::stdout().write_all(&script);
        }
    }
    Ok(0)
}

fn open(flags: &Choice) -> Result<(Install, Store)> {
    let install = Install::load(Places::from_env()?, flags)?;
    let (store, notice) = Store::open(&install.places)?;
    notice.as_deref().map(output::err);
    Ok((install, store))
}

/// The agent must not decide for the user by running thumb itself.
fn refuse_inside_a_run(command: &str) -> Result<()> {
    let refusal = || {
        Error::usage(format!("`thumb {command}` does not run from a command that thumb started."))
            .hint("Run it in your own shell.")
    };
    var(crate::process::RECEIPT_VARIABLE).map_or(Ok(()), |_| Err(refusal()))
}
