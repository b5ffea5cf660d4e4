//! What decides the status row and the buttons.

use crate::agent::session::Session;
use crate::app::protocol::RepoStatus;
use crate::app::tasks;
use crate::base::error::Result;
use crate::clients::git::history;
use crate::clients::git::reader::watch;
use crate::state::workspace::Workspace;
use crate::tools::session_changes;
use crate::types::event::{Event, Interruption};

/// A known count of changed files saves a scan.
pub(crate) fn read(session: &Session, changed_files: Option<usize>) -> Result<RepoStatus> {
    let Workspace { install, repo, store } = &*session.workspace;
    let key = repo.key();
    let memory = session.memory();
    let mut found = RepoStatus {
        candidates: memory.waiting()?,
        skills: memory.skills()?,
        can_undo: store.undoable_turn(&key, &[])?.is_some(),
        can_redo: session.with_log(|log| session_changes::redoable_turn(log, &key, store))?.is_some(),
        unknown_effects: store.unknown_receipts()?.iter().filter(|unknown| unknown.repo == key).count(),
        unfinished_session: unfinished_session(session)?,
        ..RepoStatus::default()
    };
    let Some(git) = repo.git()? else { return Ok(found) };
    found.is_worktree = repo.is_scheduled() && store.worktree_at(&key)?.is_some();
    found.is_folder_busy =
        session.with_log(|log| log.0.is_empty()) && tasks::is_folder_busy(store, &key, &session.id())?;
    let changed_files = match changed_files {
        Some(known) => known,
        None => watch::count(&git)?,
    };
    found.git = history::status_row(&git, changed_files)?;
    let url = history::default_remote_url(&git);
    found.is_on_github = url.as_ref().is_some_and(|url| install.github.repo_name(url).is_some());
    found.has_remote = url.is_some();
    let default =
        history::default_remote(&git).ok().and_then(|remote| history::default_branch(&git, &remote));
    found.is_on_default_branch = default.is_some_and(|default| Some(default.branch) == found.git.branch);
    Ok(found)
}

/// Offered only while `current` is still empty.
fn unfinished_session(current: &Session) -> Result<Option<String>> {
    if !current.with_log(|log| log.0.is_empty()) {
        return Ok(None);
    }
    let store = &current.workspace.store;
    let Some(last) = store.last_session(&current.workspace.repo.key())? else { return Ok(None) };
    let was_killed = match store.last_event(&last.id, "run_")? {
        Some(Event::RunEnded { interruption, .. }) => interruption == Some(Interruption::Killed),
        other => other.is_some(),
    };
    let is_offered = (last.waiting || was_killed) && !store.is_locked(&last.id)?;
    Ok(is_offered.then_some(last.id))
}
