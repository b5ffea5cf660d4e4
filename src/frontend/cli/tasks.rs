//! The commands that list, name and branch sessions, and bring them in from other agents.

use super::args::Format;
use super::{headless, open_all};
use crate::app::launch::{self, LaunchOptions};
use crate::app::protocol::Op;
use crate::app::tasks::{self, TaskInfo, TaskState};
use crate::app::{fork, import};
use crate::base::error::Result;
use crate::base::text;
use crate::frontend::output;
use crate::state::journal::{Journal, SessionChoice};
use crate::state::workspace::Workspace;
use crate::types::ending::Ending;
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

pub(super) fn rewind(session: &str, before: usize) -> Result<u8> {
    super::refuse_inside_a_run("rewind")?;
    let (install, store) = super::open(&ModelChoice::default())?;
    let source = tasks::find(&store, session)?;
    install.repo(source.repo.as_ref())?;
    // The evidence of what a killed command changed is read only as its run is closed.
    if let Some(mut journal) = Journal::try_open(&store, session, &source.repo)? {
        launch::settle(&open_all(None)?.0, &mut journal)?;
    }
    let (fork, task) = fork::rewind(&store, session, before)?;
    let options =
        LaunchOptions { session: SessionChoice::Named(fork.session.clone()), ..LaunchOptions::default() };
    let ending = options
        .open(install, store)
        .and_then(|opened| headless::run_silently(opened, Op::Start(task), false));
    let ending = ending.unwrap_or_else(Ending::from);
    output::err(&ending.text);
    announce(&fork);
    Ok(ending.exit_code())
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
