//! Sessions as the user's tasks: where each stands, and finding and naming one.

use crate::base::error::{Error, Result};
use crate::base::{secrets, text};
use crate::state::journal;
use crate::state::store::{SessionInfo, Store};
use crate::state::workspace::Workspace;
use crate::types::event::{Event, Interruption, Status};
use serde::{Serialize, Serializer};
use std::collections::HashMap;

const EXCERPT_CHARS: usize = 100;
/// A session that is at work has written lately, so only this many of the newest are asked.
const MOST_AT_WORK: u32 = 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum TaskState {
    /// It has had no run.
    Idle,
    Running,
    /// A scheduled or queued run that goes on at the next tick.
    Paused,
    /// Its process died during a run.
    Interrupted,
    Ended(Status),
}

impl TaskState {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Idle => "idle",
            Self::Running => "running",
            Self::Paused => "paused",
            Self::Interrupted => "interrupted",
            Self::Ended(status) => status.name(),
        }
    }
}

impl Serialize for TaskState {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

#[derive(Debug, Clone, Serialize)]
pub(crate) struct TaskInfo {
    #[serde(flatten)]
    pub(crate) session: SessionInfo,
    /// What is checked out in its folder now.
    pub(crate) branch: Option<String>,
    pub(crate) folder: String,
    pub(crate) state: TaskState,
    /// From a search: where its first word was said.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) excerpt: Option<String>,
}

pub(crate) fn find(store: &Store, id: &str) -> Result<SessionInfo> {
    store.session(id)?.ok_or_else(|| journal::no_session(id))
}

pub(crate) fn state(store: &Store, session: &SessionInfo) -> Result<TaskState> {
    if session.waiting {
        return Ok(TaskState::Ended(Status::NeedsApproval));
    }
    Ok(match store.last_event(&session.id, "run_")? {
        Some(Event::RunEnded { status, interruption, .. }) => match interruption {
            Some(Interruption::Paused) if store.is_occurrence_open(&session.id)? => TaskState::Paused,
            Some(Interruption::Killed) if status != Status::Unknown => TaskState::Interrupted,
            _ => TaskState::Ended(status),
        },
        Some(_) if store.is_locked(&session.id)? => TaskState::Running,
        Some(_) => TaskState::Interrupted,
        None => TaskState::Idle,
    })
}

/// A session that is at work in this very folder, so that another had better take a worktree.
pub(crate) fn running_in(store: &Store, folder: &str) -> Result<Option<SessionInfo>> {
    for session in store.recent_sessions(Some(folder), MOST_AT_WORK)? {
        if state(store, &session)? == TaskState::Running {
            return Ok(Some(session));
        }
    }
    Ok(None)
}

/// Whether a session other than `own` runs in `folder`, or waits at a card there in a thumb that is open.
pub(crate) fn is_folder_busy(store: &Store, folder: &str, own: &str) -> Result<bool> {
    for session in store.recent_sessions(Some(folder), MOST_AT_WORK)? {
        let waits_live = session.waiting && store.is_locked(&session.id)?;
        if session.id != own && (waits_live || state(store, &session)? == TaskState::Running) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Newest first: all, or those of one repo and its worktrees.
pub(crate) fn list(workspace: &Workspace, only: Option<&str>) -> Result<Vec<TaskInfo>> {
    let mut places: HashMap<String, (String, Option<String>)> = HashMap::new();
    let mut tasks = Vec::new();
    for session in workspace.store.sessions(None)? {
        let (home, branch) = places.entry(session.repo.clone()).or_insert_with(|| {
            let repo = workspace.repo.moved_to(&session.repo);
            let branch = || repo.git().ok()??.head().ok()?.branch;
            (repo.home(), branch())
        });
        if only.is_none_or(|key| key == session.repo || key == home) {
            tasks.push(TaskInfo {
                branch: branch.clone(),
                folder: session.repo.clone(),
                state: state(&workspace.store, &session)?,
                excerpt: None,
                session,
            });
        }
    }
    Ok(tasks)
}

/// Like `list`, with only those whose title, prompts and answers hold each of `words`, in any case.
pub(crate) fn search(workspace: &Workspace, only: Option<&str>, words: &str) -> Result<Vec<TaskInfo>> {
    let words: Vec<String> = words.split_whitespace().map(str::to_lowercase).collect();
    let Some(first) = words.first() else {
        return Err(Error::usage("There is nothing to search for.").hint("Give a word or two."));
    };
    let mut found = Vec::new();
    for mut task in list(workspace, only)? {
        let mut said = workspace.store.said_in(&task.session.id)?;
        said.push(task.session.title.clone());
        let all = said.join("\n").to_lowercase();
        if words.iter().all(|word| all.contains(word)) {
            task.excerpt = said.iter().flat_map(|text| text.lines()).find_map(|line| excerpt(line, first));
            found.push(task);
        }
    }
    Ok(found)
}

fn excerpt(line: &str, wanted: &str) -> Option<String> {
    if !line.to_lowercase().contains(wanted) {
        return None;
    }
    let line = secrets::scan::mask(line);
    let words: Vec<&str> = line.split_whitespace().collect();
    let start = words.iter().position(|word| word.to_lowercase().contains(wanted))?.saturating_sub(3);
    let lead = if start > 0 { "…" } else { "" };
    Some(format!("{lead}{}", text::headline(&words[start..].join(" "), EXCERPT_CHARS)))
}

/// Returns the title as it was stored.
pub(crate) fn rename(store: &Store, session: &str, title: &str) -> Result<String> {
    find(store, session)?;
    let title = text::one_line(&secrets::redact(&text::clean(title)), 100);
    if title.trim().is_empty() {
        return Err(Error::usage("The title is empty.").hint("Give a few words."));
    }
    store.set_title(session, &title)?;
    Ok(title)
}
