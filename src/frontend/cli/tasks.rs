//! The commands that list, name and branch sessions, and bring them in from other agents.

use super::args::Format;
use super::open_all;
use crate::app::tasks::{self, TaskInfo, TaskState};
use crate::app::{fork, import};
use crate::base::error::Result;
use crate::base::text;
use crate::frontend::output;
use crate::state::workspace::Workspace;
use crate::types::event::Status;
use crate::types::settings::ModelChoice;
use std::path::Path;

pub(super) fn sessions(search: Option<&str>, only: Option<&Path>, format: Format) -> Result<()> {
    let (workspace, key) = open_all(only)?;
    let (found, if_empty) = match search {
        Some(words) => (tasks::search(&workspace, key.as_deref(), words)?, "No session has those words."),
        None => (tasks::list(&workspace, key.as_deref())?, "No sessions yet."),
    };
    output::list(&found, format.json, if_empty, |task| describe(task, &workspace));
    Ok(())
}

fn describe(task: &TaskInfo, workspace: &Workspace) -> String {
    let session = &task.session;
    let home = workspace.repo.moved_to(&task.folder).home();
    let mut facts = vec![workspace.install.dirs.abbreviate(home.as_ref())];
    facts.extend(task.branch.clone().filter(|_| home != task.folder));
    facts.push(text::ago(session.updated));
    match task.state {
        TaskState::Ended(Status::NeedsApproval) => facts.push("waiting for you".to_owned()),
        TaskState::Ended(Status::Done) | TaskState::Idle => {}
        other => facts.push(other.name().to_owned()),
    }
    facts.extend(session.parent.as_ref().map(|parent| format!("from {parent}")));
    let excerpt = task.excerpt.as_ref().map(|line| format!("\n  {line}")).unwrap_or_default();
    format!("{}  {}\n  {}{excerpt}", session.id, session.title, facts.join(", "))
}

pub(super) fn rename(session: &str, title: &str) -> Result<()> {
    let title = tasks::rename(&open_all(None)?.0.store, session, title)?;
    output::out(&format!("{session}  {title}"));
    Ok(())
}

pub(super) fn prompts(session: &str, format: Format) -> Result<()> {
    let prompts = fork::prompts(&open_all(None)?.0.store, session)?;
    output::list(&prompts, format.json, "That session has no prompt.", |prompt| {
        format!("{}  {}", prompt.number, text::one_line(&prompt.text, 200))
    });
    Ok(())
}

pub(super) fn fork(session: &str, before: Option<usize>) -> Result<()> {
    announce(&fork::fork(&open_all(None)?.0.store, session, before)?);
    Ok(())
}

fn announce(fork: &fork::Fork) {
    output::out(&fork.session);
    if let Some(prompt) = &fork.prompt {
        output::err(&format!("It stops before: {}", text::one_line(prompt, 200)));
    }
    output::err(&format!("Go on with `thumb --session {}`.", fork.session));
}

pub(super) fn import(file: &Path, folder: &Path) -> Result<()> {
    let imported = import::import(file, &super::open_repo(folder, &ModelChoice::default())?)?;
    output::out(&imported.session);
    imported.notes.iter().for_each(|note| output::err(note));
    output::err(&format!("Go on with `thumb --session {}`.", imported.session));
    Ok(())
}
