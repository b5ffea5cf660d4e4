//! A task's own branch and folder: asking for them, and ending them.

use super::action::PaneAction;
use super::app::App;
use super::background;
use super::commands::{self, BUSY};
use super::panes::confirm::Confirm;
use super::panes::picker::{Picker, choice};
use crate::app::protocol::{Answer, Op, Opening, Query, WorktreeEnd};
use crate::app::worktree::Losing;
use crate::types::command;

#[derive(Debug, PartialEq)]
pub(super) enum WorktreeAction {
    /// For the task that the user says next.
    Want(bool),
    AskToDiscard,
    End(WorktreeEnd),
}

impl PaneAction for WorktreeAction {
    fn run(&self, app: &mut App) {
        match self {
            Self::Want(is_wanted) => app.session.wants_worktree = *is_wanted,
            _ if !app.session.is_idle() => app.complain(BUSY),
            Self::AskToDiscard => app.look_up(Query::WorkAtRisk, confirm_discard),
            Self::End(end) => app.start(Op::EndWorktree(*end)),
        }
    }
}

/// `words` are a task to start in a new worktree or, inside one, how to end it.
pub(super) fn command(app: &mut App, words: &str) {
    let is_inside = app.repo.status.as_ref().is_some_and(|status| status.is_worktree);
    match command::bare(words).as_str() {
        "" if is_inside => show_endings(app),
        "merge" | "pr" | "discard" if !is_inside => app.complain("This task has no worktree of its own."),
        "merge" => WorktreeAction::End(WorktreeEnd::Merge).run(app),
        "pr" => WorktreeAction::End(WorktreeEnd::PullRequest).run(app),
        "discard" => WorktreeAction::AskToDiscard.run(app),
        _ => start(app, words),
    }
}

fn start(app: &mut App, task: &str) {
    app.close();
    if app.session.has_begun() || app.repo.status.as_ref().is_some_and(|status| status.is_worktree) {
        let task = task.to_owned();
        return background::open_then(app, Opening::New, move |app| begin(app, &task));
    }
    begin(app, task);
}

fn begin(app: &mut App, task: &str) {
    app.session.wants_worktree = true;
    if !task.is_empty() {
        commands::prompt(app, task);
    }
}

fn show_endings(app: &mut App) {
    let is_on_github = app.repo.status.as_ref().is_some_and(|status| status.is_on_github);
    let mut choices = vec![choice("Merge it", "where it began", WorktreeAction::End(WorktreeEnd::Merge))];
    if is_on_github {
        choices.push(choice("Open a pull request", "", WorktreeAction::End(WorktreeEnd::PullRequest)));
    }
    choices.push(choice("Discard it", "", WorktreeAction::AskToDiscard));
    app.show(Picker::new("Finish this task", choices));
}

fn confirm_discard(app: &mut App, answer: Answer) {
    let Answer::WorkAtRisk(lines) = answer else { return };
    if lines.is_empty() {
        return WorktreeAction::End(WorktreeEnd::Discard(Losing::Nothing)).run(app);
    }
    let text = format!("This would lose, for good:\n- {}", lines.join("\n- "));
    let discard = WorktreeAction::End(WorktreeEnd::Discard(Losing::Anything));
    app.show(Confirm::new("Discard this task?", text, "Discard", discard.into()));
}
