//! `worktree list`, `merge`, `pr` and `discard`, and the start of `run --worktree`.

use super::args::Format;
use super::{confirm, headless, open_all};
use crate::agent::task::Task;
use crate::app::launch::{LaunchOptions, Opened};
use crate::app::protocol::Op;
use crate::app::worktree::{self, Losing};
use crate::base::error::{Error, Result};
use crate::base::{runtime, text};
use crate::frontend::output;
use crate::state::journal::{Journal, SessionChoice};
use crate::state::store::{Store, Worktree};
use crate::state::workspace::{Context, Installation, Workspace};
use crate::system::process::Launcher;
use crate::types::command::{self, Parsed};
use crate::types::event::{CardKind, Decision, Event, Status};
use clap::Subcommand;
use std::io::IsTerminal;
use std::path::Path;
use std::time::Duration;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

#[derive(Subcommand)]
pub(super) enum WorktreeCommand {
    /// List them: all, or with -C one repo's
    List(Format),
    /// Commit a task's work, merge it into the branch that it started from, and remove its worktree
    Merge(ShipArgs),
    /// Commit and push a task's work, open a pull request, and remove its worktree
    Pr {
        #[command(flatten)]
        ship: ShipArgs,
        /// Open it as a draft
        #[arg(long)]
        draft: bool,
    },
    /// Remove a task's worktree and branch
    Discard {
        /// The task's session, or its branch
        task: String,
        /// Do not ask, even if work is lost
        #[arg(long)]
        yes: bool,
    },
}

#[derive(clap::Args)]
pub(super) struct ShipArgs {
    /// The task's session, or its branch
    task: String,
    /// For the commit and any pull request. Default: the session's title
    #[arg(short, long, value_name = "TEXT")]
    message: Option<String>,
    /// Approve the commit, the push and the pull request, unless they hold a secret
    #[arg(long)]
    yes: bool,
}

#[derive(serde::Serialize)]
struct Listed {
    #[serde(flatten)]
    worktree: Worktree,
    title: String,
    /// What a discard would lose.
    holds: Vec<String>,
}

pub(super) fn run(command: WorktreeCommand, only: Option<&Path>) -> Result<u8> {
    if !matches!(command, WorktreeCommand::List(_)) {
        super::refuse_inside_a_run("worktree")?;
    }
    let (workspace, key) = open_all(only)?;
    let store = &workspace.store;
    let context = Context::new(&workspace);
    let said = match command {
        WorktreeCommand::List(format) => return list(&workspace, key, format).map(|()| 0),
        WorktreeCommand::Merge(ShipArgs { task, message, yes }) => {
            let own = worktree::find(store, &task)?;
            let message = message.unwrap_or(title(store, &own)?);
            if let code @ 1.. = commit(&own, &message, yes, context)? {
                return Ok(code);
            }
            runtime::new()?.block_on(worktree::merge(&own, context))?
        }
        WorktreeCommand::Pr { ship: ShipArgs { task, message, yes }, draft } => {
            let own = worktree::find(store, &task)?;
            let message = message.unwrap_or(title(store, &own)?);
            if let code @ 1.. = commit(&own, &message, yes, context)? {
                return Ok(code);
            } else if let code @ 1.. =
                perform(&own, worktree::pull_request_task(&message, draft), yes, store)?
            {
                output::err(&format!("Once it is open, `thumb worktree discard {}` clears up.", own.id));
                return Ok(code);
            }
            let removed = runtime::new()?.block_on(worktree::discard(&own, Losing::Nothing, context));
            removed.unwrap_or_else(|kept| kept.to_string())
        }
        WorktreeCommand::Discard { task, yes } => {
            let own = worktree::find(store, &task)?;
            let losing = if yes { Losing::Anything } else { ask(&worktree::work_at_risk(&own, context)?)? };
            runtime::new()?.block_on(worktree::discard(&own, losing, context))?
        }
    };
    output::out(&said);
    Ok(0)
}

fn list(workspace: &Workspace, key: Option<String>, format: Format) -> Result<()> {
    let mut all = Vec::new();
    for own in workspace.store.worktrees()? {
        if key.is_none() || own.repo == workspace.repo.home() {
            let holds = worktree::work_at_risk(&own, Context::new(workspace))?;
            all.push(Listed { title: title(&workspace.store, &own)?, holds, worktree: own });
        }
    }
    output::list(&all, format.json, "No task has a worktree.", |Listed { worktree, title, holds }| {
        let folder = workspace.install.dirs.abbreviate(worktree.folder.as_ref());
        let lines = [&[worktree.branch.clone(), folder], holds.as_slice()].concat();
        format!("{}  {title}\n  {}", worktree.id, lines.join("\n  "))
    });
    Ok(())
}

fn title(store: &Store, own: &Worktree) -> Result<String> {
    Ok(store.last_session(&own.folder)?.map_or_else(|| own.branch.clone(), |session| session.title))
}

fn commit(own: &Worktree, message: &str, is_sure: bool, context: Context<'_>) -> Result<u8> {
    if !Path::new(&own.folder).exists() {
        return Ok(0);
    }
    let Some(task) = worktree::commit_task(own, message, context)? else { return Ok(0) };
    let code = perform(own, task, is_sure, context.store)?;
    if code != 0 {
        output::err("Once the work is committed, run this again.");
    }
    Ok(code)
}

/// Runs `task` in the worktree's last session, with its cards decided on the spot if they can be.
/// Returns the exit code.
fn perform(own: &Worktree, task: Task, is_sure: bool, store: &Store) -> Result<u8> {
    let mut session = store.last_session(&own.folder)?.map(|session| session.id);
    let mut op = Op::Start(task);
    Ok(headless::report(Format { json: false }, |reporter| {
        loop {
            let (install, own_store) = super::open(&Default::default())?;
            let choice = session.clone().map_or(SessionChoice::New, SessionChoice::Named);
            let folder = Some(own.folder.clone().into());
            let opened = LaunchOptions { folder, session: choice, ..LaunchOptions::default() }
                .open(install, own_store)?;
            let id = session.insert(opened.journal.session.clone());
            let ending = headless::drive(opened, op, Duration::ZERO, reporter)?;
            let ask = match store.last_event(id, "asked")? {
                Some(Event::Asked(ask)) if ending.status == Status::NeedsApproval => ask,
                _ => return Ok(ending),
            };
            let is_approved = || is_sure || (std::io::stdin().is_terminal() && confirm::ask("Approve it?"));
            if ask.card.kind != CardKind::Approval || !is_approved() || headless::was_signalled() {
                return Ok(ending);
            }
            op = Op::Decide { ask: ask.id, decision: Decision::Approve };
        }
    }))
}

fn ask(at_risk: &[String]) -> Result<Losing> {
    if at_risk.is_empty() {
        return Ok(Losing::Nothing);
    }
    let question = format!("This would lose:\n- {}\nDiscard it?", at_risk.join("\n- "));
    confirm::require(&question, "Nothing was discarded.")?;
    Ok(Losing::Anything)
}

/// Opens a new session in a new worktree of the repo that `launch` names.
pub(super) fn open(
    launch: LaunchOptions,
    prompt: &str,
    install: Installation,
    store: Store,
) -> Result<Opened> {
    let repo = install.repo(launch.folder.as_deref().unwrap_or(".".as_ref()))?;
    // What would stop the run at once must not leave a worktree behind.
    launch.limits.or(install.config.limits).checked()?;
    let model = install.model(&launch.flags)?;
    if command::parse(prompt) == Parsed::Prompt {
        model.check()?;
    }
    let mut journal = Journal::choose(&store, &repo.key(), &SessionChoice::New)?;
    journal.own(&store)?;
    let cancel = CancellationToken::new();
    let progress = |line: String| output::err(&line);
    let launcher = Launcher { cancel: &cancel, progress: &progress, ..Launcher::new(&install.hidden) };
    let context = Context { install: &install, store: &store, launcher };
    let made = runtime::new()?.block_on(async {
        let mut interrupt =
            signal(SignalKind::interrupt()).map_err(|error| Error::cannot("watch for signals", error))?;
        let mut create = std::pin::pin!(worktree::create(&journal.session, prompt, &repo, context));
        tokio::select! {
            made = &mut create => return made,
            _ = interrupt.recv() => cancel.cancel(),
        }
        create.await
    })?;
    output::err(&format!(
        "Working on {}, in {}.",
        made.branch,
        install.dirs.abbreviate(made.folder.as_ref())
    ));
    if let left @ 1.. = repo.require_git()?.dirty()?.len() {
        output::err(&format!(
            "It starts from the last commit, without your changes to {}.",
            text::count(left, "file")
        ));
    }
    output::err(&format!("End it with `thumb worktree merge|pr|discard {}`.", made.id));
    journal.repo = made.folder;
    launch.open_with(install, store, journal)
}
