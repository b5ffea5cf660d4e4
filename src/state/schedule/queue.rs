//! Tasks that run later, one after another. Each is an occurrence of no schedule, so it works in bursts, keeps
//! to a budget and survives a kill as a scheduled run does.

use super::{Progress, plan, progress, timer};
use crate::base::error::{Error, Result};
use crate::base::{clock, secrets};
use crate::clients::git::Repo;
use crate::state::store::Store;
use crate::state::workspace::Context;
use crate::system::phone::Capability;
use crate::types::event::Status;
use crate::types::permission::Mode;
use crate::types::schedule::{Network, Occurrence, Plan, QUEUE};
use crate::types::settings::{Limits, ModelChoice};
use crate::types::timing;
use serde::Serialize;

/// How long the inbox and the brief show one that is over.
pub(crate) const RESULT_SECONDS: i64 = 3 * 86_400;

#[derive(Debug, Clone, Serialize)]
pub(crate) struct QueuedTask {
    /// Also its session's, once it has begun.
    pub(crate) id: String,
    pub(crate) repo: String,
    pub(crate) prompt: String,
    pub(crate) worktree: bool,
    /// `queued`, `running`, `paused`, or a run's status.
    pub(crate) state: &'static str,
    /// Its last words, or why it has not run.
    pub(crate) text: String,
    pub(crate) time: i64,
    #[serde(skip)]
    pub(crate) is_over: bool,
    /// It failed, or could not have its turn.
    #[serde(skip)]
    pub(crate) has_trouble: bool,
}

impl QueuedTask {
    pub(crate) fn new(task: Occurrence, store: &Store) -> Result<Self> {
        let progress = progress(&task, store)?;
        let is_over = matches!(progress, Progress::Over(..));
        Ok(Self {
            has_trouble: matches!(progress, Progress::Over(status, _) if status != Status::Done),
            state: if is_over || has_begun(&task, store)? { progress.name() } else { "queued" },
            text: if let Progress::Over(_, text) = progress { text } else { String::new() },
            id: task.id,
            repo: task.plan.repo,
            prompt: task.plan.prompt,
            worktree: task.plan.worktree,
            time: task.time,
            is_over,
        })
    }
}

/// How a task is to run.
pub(crate) struct QueueOptions {
    pub(crate) mode: Mode,
    pub(crate) flags: ModelChoice,
    pub(crate) limits: Limits,
    /// In a worktree of its own, and not in the repo's folder.
    pub(crate) worktree: bool,
}

pub(crate) fn has_begun(task: &Occurrence, store: &Store) -> Result<bool> {
    Ok(store.last_event(&task.id, "run_")?.is_some())
}

/// Needs no network. Also returns what the user should know.
pub(crate) async fn add(
    prompt: &str,
    repo: &Repo,
    options: QueueOptions,
    context: Context<'_>,
) -> Result<(QueuedTask, Vec<String>)> {
    let Context { install, store, .. } = context;
    let prompt = prompt.trim();
    if prompt.len() > plan::MAX_PROMPT_BYTES || secrets::scan::holds_secret(prompt) {
        return Err(Error::usage("A queued prompt may hold no secret, and no more than 20 KB.")
            .hint("Name a file in the repo instead."));
    } else if !plan::is_a_task(prompt) {
        return Err(Error::usage("That is not a task that can be queued.")
            .hint("Say what to do, or give a !COMMAND."));
    }
    let is_local = install.model(&options.flags)?.is_local();
    let limits = options.limits.or(install.config.limits).checked()?;
    let plan = Plan {
        repo: repo.key(),
        prompt: prompt.to_owned(),
        // These two are read only to tell quiet hours.
        cron: "* * * * *".to_owned(),
        zone: timing::own_zone().unwrap_or_else(|_| "UTC".to_owned()),
        network: if is_local { Network::Any } else { Network::Online },
        worktree: options.worktree,
        ..plan::blank(repo, options.mode, options.flags, limits)
    };
    let needs_timer = !timer::is_wanted(store)?;
    let task = QueuedTask::new(store.enqueue(&plan)?, store)?;
    let mut notes = Vec::new();
    if needs_timer || timer::is_missing(context)? {
        notes.extend(timer::sync(context).await);
        if !Capability::Jobs.is_present() {
            notes.push("Or run the queue yourself, with `thumb queue run`.".to_owned());
        }
    }
    notes.extend(plan::key_warning(&plan, install));
    Ok((task, notes))
}

/// Oldest first, with those that are over.
pub(crate) fn list(store: &Store) -> Result<Vec<QueuedTask>> {
    store.occurrences(Some(QUEUE))?.into_iter().map(|task| QueuedTask::new(task, store)).collect()
}

/// Those that ended lately, and that the user has neither gone on with nor removed.
pub(crate) fn results(store: &Store) -> Result<Vec<QueuedTask>> {
    let mut results = Vec::new();
    for task in list(store)? {
        let touched = store.session(&task.id)?.map_or(task.time, |session| session.updated);
        let is_open = store.is_occurrence_open(&task.id)?;
        if task.is_over && clock::now() - touched < RESULT_SECONDS && (is_open || touched <= task.time) {
            results.push(task);
        }
    }
    Ok(results)
}

/// Stops it if it has begun. Its session and any worktree stay. Returns whether it had begun.
pub(crate) async fn remove(id: &str, context: Context<'_>) -> Result<bool> {
    let store = context.store;
    let task = store.occurrence(id)?.filter(|task| task.schedule == QUEUE).ok_or_else(|| {
        Error::usage(format!("There is no task `{id}` in the queue.")).hint("`thumb queue list` lists them.")
    })?;
    if task.status.is_none() {
        super::stop_occurrence(&task, "It was removed from the queue.", context).await?;
    }
    store.remove_occurrence(id)?;
    has_begun(&task, store)
}
