//! The user's tasks, in every repo, with what needs them first.

use crate::app::protocol::{Answer, Item};
use crate::app::tasks::{self, TaskState};
use crate::base::error::Result;
use crate::base::{clock, text};
use crate::state::schedule::queue;
use crate::state::store::SessionInfo;
use crate::state::workspace::Workspace;
use crate::types::command::{Intent, Listing, UiCommand};
use crate::types::event::Status;
use std::path::Path;

const MOST_RECENT: u32 = 30;
/// How long one that is over stays on the list.
const RECENT_SECONDS: i64 = 86_400;

/// In the order of the list.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Standing {
    NeedsUser,
    Unfinished,
    AtWork,
    Queued,
    Over,
}

impl Standing {
    fn mark(self) -> char {
        match self {
            Self::NeedsUser => '!',
            Self::Unfinished => '✗',
            Self::AtWork => '◌',
            Self::Queued => '·',
            Self::Over => '✓',
        }
    }
}

fn describe(state: TaskState) -> (Standing, &'static str) {
    match state {
        TaskState::Ended(Status::NeedsApproval) => (Standing::NeedsUser, "needs you"),
        TaskState::Ended(Status::Unknown) => (Standing::NeedsUser, "check it"),
        TaskState::Interrupted => (Standing::Unfinished, "cut off"),
        TaskState::Ended(Status::Failed) => (Standing::Unfinished, "failed"),
        TaskState::Ended(Status::Limit) => (Standing::Unfinished, "at a limit"),
        TaskState::Running => (Standing::AtWork, "working"),
        TaskState::Paused => (Standing::Queued, "paused"),
        TaskState::Ended(Status::Cancelled) => (Standing::Over, "stopped"),
        TaskState::Ended(Status::Done) | TaskState::Idle => (Standing::Over, "done"),
    }
}

/// Those that are recent, and however old those that wait or have a worktree.
fn listed_sessions(workspace: &Workspace) -> Result<Vec<SessionInfo>> {
    let store = &workspace.store;
    let mut sessions = store.recent_sessions(None, MOST_RECENT)?;
    sessions.retain(|session| clock::now() - session.updated < RECENT_SECONDS);
    let waiting = store.waiting_asks()?.into_iter().map(|waiting| waiting.session);
    for id in waiting.chain(store.worktrees()?.into_iter().map(|worktree| worktree.id)) {
        if sessions.iter().all(|known| known.id != id) {
            sessions.extend(store.session(&id)?);
        }
    }
    Ok(sessions)
}

pub(super) fn list(workspace: &Workspace, current: &str) -> Result<Vec<Item>> {
    let Workspace { repo, store, .. } = workspace;
    let here = repo.name();
    let row = |standing: Standing, title: &str, state: &str, folder: &str, command| {
        let name = Path::new(folder).file_name().unwrap_or_default().to_string_lossy();
        let detail =
            if name == here { state.to_owned() } else { format!("{}, {state}", text::headline(&name, 12)) };
        let label = format!("{} {}", standing.mark(), text::headline(title, 100));
        (standing, Item { label, detail, intent: Some(Intent::Ui(command)) })
    };
    let worktrees = store.worktrees()?;
    let mut rows = Vec::new();
    for session in listed_sessions(workspace)? {
        let (standing, mut state) = describe(tasks::state(store, &session)?);
        if standing == Standing::Over && worktrees.iter().any(|worktree| worktree.folder == session.repo) {
            state = "in a worktree";
        }
        if standing == Standing::Over && session.id == current {
            state = "this one";
        }
        let title = if session.parent.is_some() { format!("↳ {}", session.title) } else { session.title };
        rows.push(row(standing, &title, state, &session.repo, UiCommand::OpenCard(session.id.clone())));
    }
    for task in queue::list(store)?.into_iter().filter(|task| task.state == "queued") {
        rows.push(row(
            Standing::Queued,
            &task.prompt,
            "queued",
            &task.repo,
            UiCommand::Queued(task.id.clone()),
        ));
    }
    rows.sort_by_key(|(standing, _)| *standing);
    Ok(rows.into_iter().map(|(_, item)| item).collect())
}

pub(super) fn search(words: &str, workspace: &Workspace) -> Result<Answer> {
    if let Some(named) = workspace.store.session(words)? {
        return Ok(Answer::Session(named.id));
    }
    let found = tasks::search(workspace, Some(&workspace.repo.home()), words)?;
    let item = |task: tasks::TaskInfo| Item {
        label: task.session.title,
        detail: text::ago(task.session.updated),
        intent: Some(Intent::Ui(UiCommand::OpenSession(task.session.id))),
    };
    Ok(Answer::List(Listing::Found, found.into_iter().map(item).collect()))
}
