//! One go at one case: copy, run, check.

use super::cases::Case;
use super::check::{self, CheckResult};
use super::scratch::Scratch;
use super::{Arm, Evaluation, Progress, run};
use crate::app::launch::{LaunchOptions, Opened};
use crate::base::dirs::Dirs;
use crate::base::error::{Error, ErrorKind, Result};
use crate::state::store::Store;
use crate::state::workspace::Workspace;
use crate::system::process::Launcher;
use crate::types::event::Status;
use crate::types::log::Log;
use crate::types::spending::Spending;
use serde::Serialize;
use tokio_util::sync::CancellationToken;

#[derive(Serialize)]
pub(crate) struct Attempt {
    pub(crate) solved: bool,
    pub(crate) steps: u64,
    pub(crate) tokens: u64,
    /// `None` if the model's price is unknown.
    pub(crate) cost: Option<f64>,
    pub(crate) bytes_sent: u64,
    /// How the run ended. The check alone decides `solved`.
    pub(crate) status: Status,
    /// The calls that needed an approval.
    pub(crate) denied: usize,
    pub(crate) check: Option<CheckResult>,
    /// Why there is no verdict, if there is none.
    pub(crate) error: Option<String>,
}

pub(super) async fn make(
    evaluation: &Evaluation,
    case: &Case,
    arm: &Arm,
    cancel: &CancellationToken,
    report: &dyn Fn(Progress<'_>),
) -> Result<Attempt> {
    let launcher = Launcher { cancel, ..Launcher::new(&evaluation.workspace.install.hidden) };
    let scratch = Scratch::new()?;
    fill(&scratch, evaluation, case, arm, launcher).await?;
    let opened = open(&scratch, &evaluation.workspace, arm)?;
    let finished = run::to_its_end(opened, &case.prompt, cancel, report).await?;
    let checked = match finished.error() {
        Some(error) => Err(error),
        None => match check::run(&case.check, &scratch.repo, evaluation.check_deadline, launcher).await {
            Err(error) if error.kind == ErrorKind::Cancelled => return Err(Error::cancelled()),
            checked => checked.map_err(|error| error.to_string()),
        },
    };
    if let Err(error) = scratch.remove() {
        report(Progress::Notice(error.to_string()));
    }
    let log = Log(&finished.events);
    let spent = Spending::of(log.iter());
    let is_priced = log.iter().filter_map(|event| event.usage()).all(|usage| usage.cost.is_some());
    Ok(Attempt {
        solved: checked.as_ref().is_ok_and(|check| check.exit == Some(0)),
        steps: spent.steps,
        tokens: spent.tokens,
        cost: is_priced.then_some(spent.cost),
        bytes_sent: spent.bytes_sent,
        status: finished.ending.status,
        denied: finished.denied,
        error: checked.as_ref().err().cloned(),
        check: checked.ok(),
    })
}

async fn fill(
    scratch: &Scratch,
    evaluation: &Evaluation,
    case: &Case,
    arm: &Arm,
    launcher: Launcher<'_>,
) -> Result<()> {
    let git = evaluation.workspace.install.git(&scratch.repo, launcher);
    if let Some(files) = &case.files {
        scratch.copy_files(files)?;
        // Such a case is the same for everyone, unless it is the user's memory that is being tried.
        if evaluation.candidate.is_some() {
            scratch.add_memory(&arm.memory)?;
        }
    } else if let Some(head) = &evaluation.head {
        scratch.copy_head(head, git).await?;
        scratch.replace_memory(&arm.memory)?;
    }
    scratch.commit(git, case.files.is_none()).await
}

/// With the user's settings and keys, but a database of its own, so no session, card or lesson outlives the copy.
fn open(scratch: &Scratch, user: &Workspace, arm: &Arm) -> Result<Opened> {
    let (store, _) = Store::open(&Dirs { data: scratch.data.clone(), ..user.install.dirs.clone() })?;
    let tools = run::tools(&user.install.config)?;
    let mut options = LaunchOptions { folder: Some(scratch.repo.clone()), tools, ..arm.options.clone() };
    let mut install = user.install.clone();
    install.dirs.captures = scratch.data.join("captures");
    // As flags, the limits would start afresh after each card.
    install.config.limits = std::mem::take(&mut options.limits).or(install.config.limits);
    let mut opened = options.open(install, store)?;
    // What `exclude` names by its whole path in the user's repo is as secret in the copy.
    opened.workspace.repo = user.repo.moved_to(&scratch.repo);
    Ok(opened)
}
