//! The `thumb` command: parse, open what the subcommand needs, dispatch.

mod args;
mod brief;
mod data;
mod decide;
mod doctor;
mod doctor_phone;
mod headless;
mod inbox;
mod interactive;
mod jobs;
mod login;
mod manual;
mod memory;
mod once;
mod press;
mod printer;
mod schedule;
mod screen;
mod share;
mod tick;

use crate::base::dirs::{Dirs, var};
use crate::base::error::{Error, ErrorKind, Result};
use crate::frontend::output;
use crate::state::store::Store;
use crate::state::workspace::Install;
use crate::system::process;
use crate::types::settings::ModelChoice;
use args::{Cli, Command, GrantCommand, Once, StartArgs};
use clap::{CommandFactory, Parser};
use std::process::ExitCode;

pub(crate) fn main() -> ExitCode {
    let cli = Cli::parse();
    // These tidy up as they start, without waiting for it.
    let has_a_run = matches!(cli.command, None | Some(Command::Run { .. } | Command::Share(_)));
    let outcome =
        dispatch(cli).and_then(|code| if code == 0 { output::check().map(|()| code) } else { Ok(code) });
    if let Ok(dirs) = Dirs::from_env()
        && !has_a_run
        && let Err(error) = crate::app::pocket::tidy(&dirs)
    {
        output::err(&format!("thumb: {error}"));
    }
    process::leave_nothing();
    ExitCode::from(outcome.unwrap_or_else(|error| {
        output::err(&format!("thumb: {error}"));
        if error.kind == ErrorKind::Usage { 2 } else { crate::types::ending::Ending::from(error).exit_code() }
    }))
}

fn dispatch(cli: Cli) -> Result<u8> {
    let Cli { repo, folder, start, command } = cli;
    let Some(command) = command else { return interactive::run(repo.as_deref(), folder, &start) };
    let only = folder.as_deref();
    match command {
        Command::Run { prompt, once, format, start } => {
            return Ok(headless::run(&prompt, once, &start, folder, format));
        }
        Command::Undo(format) => {
            return Ok(headless::run("undo", Once::default(), &StartArgs::default(), folder, format));
        }
        Command::Redo(format) => {
            return Ok(headless::run("redo", Once::default(), &StartArgs::default(), folder, format));
        }
        Command::Approve { is_override, decide } => {
            return Ok(decide::decide(&decide, decide::Answer::Approve { is_override }));
        }
        Command::Deny(decide) => return Ok(decide::decide(&decide, decide::Answer::Deny)),
        Command::Press { token } => return Ok(press::press(&token)),
        Command::Share(command) => return share::run(command),
        Command::Schedule(command) => return schedule::run(command, only),
        Command::Brief { reword, format, choice } => brief::run(reword, &choice, only, format)?,
        Command::Doctor { format, choice } => return doctor::run(&choice, only, format),
        Command::Login { name } => login::login(&name)?,
        Command::Logout { name } => login::logout(&name)?,
        Command::Sessions(format) => data::sessions(only, format)?,
        Command::Export { session } => data::export(&session)?,
        Command::Replay { file, format } => data::replay(&file, format)?,
        Command::Delete { domain, yes } => data::delete(domain, yes)?,
        Command::Recover(format) => data::recover(only, format)?,
        Command::Reconcile { id, outcome, note } => data::reconcile(&id, outcome, &note)?,
        Command::Inbox { id, format } => inbox::list(id.as_deref(), only, format)?,
        Command::Grant(GrantCommand::Add(args)) => inbox::add_grant(args, only)?,
        Command::Grant(GrantCommand::List(format)) => inbox::grants(only, format)?,
        Command::Grant(GrantCommand::Revoke { id }) => inbox::revoke(&id)?,
        Command::Memory(args) => memory::run(args, only)?,
        Command::Skills(format) => memory::skills(only, format)?,
        Command::Screen(command) => screen::run(command)?,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "thumb", &mut script);
            output::write(|stdout| stdout.write_all(&script));
        }
        Command::Man => output::write(|mut stdout| manual::write(Cli::command(), &mut stdout)),
    }
    Ok(0)
}

fn open(flags: &ModelChoice) -> Result<(Install, Store)> {
    let install = Install::load(Dirs::from_env()?, flags)?;
    let (store, notice) = Store::open(&install.dirs)?;
    notice.as_deref().map(output::err);
    Ok((install, store))
}

/// The agent must not decide for the user by running thumb itself.
fn refuse_inside_a_run(command: &str) -> Result<()> {
    if process::descends_from_a_command() { Err(refusal(command)) } else { refuse_under_a_receipt(command) }
}

fn refuse_under_a_receipt(command: &str) -> Result<()> {
    var(process::RECEIPT_VARIABLE).map_or(Ok(()), |_| Err(refusal(command)))
}

fn refusal(command: &str) -> Error {
    Error::usage(format!("`thumb {command}` does not run from a command that thumb started."))
        .hint("Run it in your own shell.")
}
