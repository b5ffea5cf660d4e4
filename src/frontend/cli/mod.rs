//! The `thumb` command: parse, open what the subcommand needs, dispatch.

mod args;
mod brief;
mod confirm;
mod data;
mod decide;
mod doctor;
mod eval;
mod handoff;
mod headless;
mod inbox;
mod interactive;
mod live_check;
mod login;
mod manual;
mod mcp;
mod memory;
mod models;
mod phone_check;
mod printer;
mod queue;
mod schedule;
mod screen;
mod share;
mod tasks;
mod trust;
mod worktree;

use crate::app::{launch, pocket};
use crate::base::dirs::{Dirs, var};
use crate::base::error::{Error, Result};
use crate::clients::sign_in::chatgpt::Account;
use crate::frontend::output;
use crate::state::store::Store;
use crate::state::workspace::{Installation, Workspace};
use crate::system::{phone, process};
use crate::types::ending::Ending;
use crate::types::settings::ModelChoice;
use args::{Cli, CliCommand, GrantSubcommand, ScheduleSubcommand};
use clap::{CommandFactory, Parser};
use std::path::Path;
use std::process::ExitCode;

pub(crate) fn main() -> ExitCode {
    // A released file does not unwind, so no caller could report one.
    if cfg!(panic = "abort") {
        output::exit_on_panic(|| ());
    }
    let cli = Cli::parse();
    phone::end_with_proot();
    Account::renew_in_own_process();
    // A run cleans up as it starts, and an errand must not start another.
    let cleans_up = matches!(
        cli.command,
        None | Some(
            CliCommand::Run { .. } | CliCommand::Share(_) | CliCommand::Errand | CliCommand::Renew { .. }
        )
    );
    let is_androids = matches!(
        cli.command,
        Some(CliCommand::Press { .. } | CliCommand::Schedule(ScheduleSubcommand::Tick(_)))
    );
    let outcome = match dispatch(cli) {
        Ok(0) => output::check().map(|()| 0),
        other => other,
    };
    if let Ok(dirs) = Dirs::from_env()
        && !cleans_up
        && let Err(error) = pocket::clean_up(&dirs)
    {
        output::err(&format!("thumb: {error}"));
    }
    if (is_androids || phone::is_proots_command())
        && let Err(error) = pocket::finish_errands()
    {
        output::err(&format!("thumb: {error}"));
    }
    process::kill_children();
    ExitCode::from(outcome.unwrap_or_else(|error| {
        output::err(&format!("thumb: {error}"));
        Ending::from(error).exit_code()
    }))
}

fn dispatch(cli: Cli) -> Result<u8> {
    let Cli { repo, folder, start, command } = cli;
    let Some(command) = command else { return interactive::run(repo.as_deref(), folder, &start) };
    let only = folder.as_deref();
    let here = only.unwrap_or(".".as_ref());
    match command {
        CliCommand::Run { prompt, headless, format, start } => {
            return Ok(headless::run(&prompt, headless, &start, folder, format));
        }
        CliCommand::Undo(format) => return Ok(headless::run_phrase("undo", folder, format)),
        CliCommand::Redo(format) => return Ok(headless::run_phrase("redo", folder, format)),
        CliCommand::Approve { is_override, decide } => return Ok(decide::approve(&decide, is_override)),
        CliCommand::Deny(decide) => return Ok(decide::deny(&decide)),
        CliCommand::Press { token } => return Ok(decide::press(&token)),
        CliCommand::Eval(args) => return eval::run(&args, only),
        CliCommand::Mcp(command) => return mcp::run(command, here),
        CliCommand::Share(command) => return share::run(command),
        CliCommand::Schedule(command) => return schedule::run(command, only),
        CliCommand::Brief { reword, format, choice } => brief::run(reword, &choice, only, format)?,
        CliCommand::Doctor { phone: true, choice, .. } => return phone_check::run(&choice, here),
        CliCommand::Doctor { format, choice, live, .. } => return doctor::run(&choice, here, live, format),
        CliCommand::Errand => pocket::run_errands()?,
        CliCommand::Login { name, browser } => login::login(&name, browser)?,
        CliCommand::Renew { spent } => return login::renew(&spent),
        CliCommand::Models { refresh, format, choice } => models::run(&choice, refresh, format)?,
        CliCommand::Logout { name } => login::logout(&name)?,
        CliCommand::Sessions { search, format } => tasks::sessions(search.as_deref(), only, format)?,
        CliCommand::Rename { session, title } => tasks::rename(&session, &title)?,
        CliCommand::Prompts { session, format } => tasks::prompts(&session, format)?,
        CliCommand::Fork { session, before } => tasks::fork(&session, before)?,
        CliCommand::Rewind { session, before } => return tasks::rewind(&session, before),
        CliCommand::Import { file } => tasks::import(&file, here)?,
        CliCommand::Worktree(command) => return worktree::run(command, only),
        CliCommand::Queue(command) => return queue::run(command, only),
        CliCommand::Handoff(command) => handoff::run(command, here)?,
        CliCommand::Export { session } => data::export(&session)?,
        CliCommand::Replay { file, format } => data::replay(&file, format)?,
        CliCommand::Delete { domain, yes } => data::delete(domain, yes)?,
        CliCommand::Recover(format) => data::recover(only, format)?,
        CliCommand::Reconcile { id, outcome, note } => data::reconcile(&id, outcome, &note)?,
        CliCommand::Inbox { id, format } => inbox::list(id.as_deref(), only, format)?,
        CliCommand::Grant(GrantSubcommand::Add(args)) => inbox::add_grant(args, here)?,
        CliCommand::Grant(GrantSubcommand::List(format)) => inbox::grants(only, format)?,
        CliCommand::Grant(GrantSubcommand::Revoke { id }) => inbox::revoke(&id)?,
        CliCommand::Memory(args) => memory::run(args, only)?,
        CliCommand::Skills(format) => memory::skills(only, format)?,
        CliCommand::Trust(args) => trust::run(&args, here)?,
        CliCommand::Screen(command) => screen::run(command)?,
        CliCommand::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "thumb", &mut script);
            output::write(|stdout| stdout.write_all(&script));
        }
        CliCommand::Man => output::write(|mut stdout| manual::write(Cli::command(), &mut stdout)),
    }
    Ok(0)
}

fn open(flags: &ModelChoice) -> Result<(Installation, Store)> {
    launch::load(flags, output::err)
}

fn open_repo(folder: &Path, flags: &ModelChoice) -> Result<Workspace> {
    let (install, store) = open(flags)?;
    Ok(Workspace { repo: install.repo(folder)?, install, store })
}

/// For a command that spans all repos. Also returns the repo's key if `-C` named one.
fn open_all(only: Option<&Path>) -> Result<(Workspace, Option<String>)> {
    let workspace = open_repo(only.unwrap_or("/".as_ref()), &ModelChoice::default())?;
    let key = only.map(|_| workspace.repo.key());
    Ok((workspace, key))
}

/// The agent must not decide for the user by running thumb itself.
fn refuse_inside_a_run(command: &str) -> Result<()> {
    if process::descends_from_a_command() { Err(refusal(command)) } else { Ok(()) }
}

fn refuse_under_a_receipt(command: &str) -> Result<()> {
    if var(process::RECEIPT_VARIABLE).is_some() { Err(refusal(command)) } else { Ok(()) }
}

fn refusal(command: &str) -> Error {
    Error::usage(format!("`thumb {command}` does not run from a command that thumb started."))
        .hint("Run it in your own shell.")
}
