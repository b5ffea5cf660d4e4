//! `queue add`, `list`, `remove` and `run`.

use super::args::{Format, RunArgs};
use super::{headless, open_all};
use crate::app::queue::run as run_queue;
use crate::app::worktree;
use crate::base::error::Result;
use crate::base::{runtime, text};
use crate::frontend::output;
use crate::state::journal::SessionChoice;
use crate::state::schedule::queue::{self, QueueOptions, QueuedTask};
use crate::state::workspace::Context;
use clap::Subcommand;
use std::path::Path;

#[derive(Subcommand)]
pub(super) enum QueueCommand {
    /// Keep a task for when the network is back
    Add {
        /// What to do; - reads it from stdin
        prompt: String,
        /// Work on a new branch, in a worktree of its own
        #[arg(long)]
        worktree: bool,
        #[command(flatten)]
        format: Format,
        #[command(flatten)]
        run: Box<RunArgs>,
    },
    /// List those that are not over: all, or with -C one repo's
    List {
        /// Also those that are over
        #[arg(long)]
        all: bool,
        #[command(flatten)]
        format: Format,
    },
    /// Take one out, and stop it if it has begun
    Remove { id: String },
    /// Run them now, one after another
    Run(Format),
}

pub(super) fn run(command: QueueCommand, only: Option<&Path>) -> Result<u8> {
    match command {
        QueueCommand::List { .. } => {}
        // The UI starts this one itself.
        QueueCommand::Run(_) => super::refuse_under_a_receipt("queue")?,
        _ => super::refuse_inside_a_run("queue")?,
    }
    match command {
        QueueCommand::Add { prompt, worktree, format, run } => add(prompt, worktree, &run, only, format)?,
        QueueCommand::List { all, format } => {
            let (workspace, key) = open_all(only)?;
            let mut tasks = queue::list(&workspace.store)?;
            tasks.retain(|task| (all || !task.is_over) && key.as_ref().is_none_or(|key| *key == task.repo));
            output::list(&tasks, format.json, "The queue is empty.", describe);
        }
        QueueCommand::Remove { id } => {
            let (workspace, _) = open_all(None)?;
            let had_begun = runtime::new()?.block_on(queue::remove(&id, Context::new(&workspace)))?;
            output::out(if had_begun { "Removed. Its session is kept." } else { "Removed." });
        }
        QueueCommand::Run(format) => {
            let moved = run_queue(super::schedule::RUNNER, None)?;
            output::list(&moved, format.json, "Nothing in the queue can run.", describe);
            return Ok(u8::from(moved.iter().any(|task| task.has_trouble)));
        }
    }
    Ok(0)
}

fn add(
    prompt: String,
    has_worktree: bool,
    run: &RunArgs,
    folder: Option<&Path>,
    format: Format,
) -> Result<()> {
    let prompt = if prompt == "-" { headless::read_stdin()? } else { prompt };
    let workspace = super::open_repo(folder.unwrap_or(".".as_ref()), &run.choice)?;
    if has_worktree {
        worktree::start_of(&workspace.repo)?;
    }
    let launch = run.launch(None, SessionChoice::New);
    let options = QueueOptions {
        mode: launch.mode.unwrap_or(workspace.install.config.mode),
        flags: launch.flags,
        limits: launch.limits,
        worktree: has_worktree,
    };
    let adding = queue::add(&prompt, &workspace.repo, options, Context::new(&workspace));
    let (task, notes) = runtime::new()?.block_on(adding)?;
    output::one(&task, format.json, &describe(&task));
    notes.iter().for_each(|note| output::err(note));
    Ok(())
}

pub(super) fn describe(task: &QueuedTask) -> String {
    let repo = task.repo.rsplit('/').next().unwrap_or_default();
    let said = text::one_line(&task.text, 400);
    let colon = if said.is_empty() { "" } else { ": " };
    let state = task.state.replace('_', " ");
    format!("{}  {}\n  {repo}, {state}{colon}{said}", task.id, text::headline(&task.prompt, 100))
}
