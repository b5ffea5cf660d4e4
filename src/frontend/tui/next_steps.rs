//! The buttons under the transcript, which offer the next step for the state that the repo is in.

use super::action::{Button, UiAction, button, offered};
use super::app::App;
use super::session::{RunState, Shipped};
use super::wrap;
use crate::app::protocol::RepoStatus;
use crate::types::command::{Intent, Listing, QueryCommand, TaskCommand, UiCommand};
use crate::types::event::Status;

const MOST_STEPS: usize = 5;
/// Skills take only the room that is left in one row of a narrow phone.
const ROW_CELLS: usize = 40;

pub(super) fn buttons(app: &App) -> Vec<Button> {
    let stop = button("Stop", Intent::Stop);
    let mut row = match app.session.run {
        RunState::Working(_) | RunState::Asking { .. } | RunState::Stopping => {
            return vec![button("Diff", QueryCommand::Diff), stop];
        }
        RunState::Offline { .. } => return vec![button("Retry", TaskCommand::Retry), stop],
        RunState::Idle(_) if app.voice.listening.is_some() || app.voice.is_speaking() => return vec![stop],
        // Dictation needs no keyboard, and so no Enter.
        RunState::Idle(_) if app.voice.can_listen && !app.composer.trimmed().is_empty() => {
            let mut row = vec![button("Send", UiAction::Submit), button("More", UiAction::More)];
            row.splice(1..1, app.voice.mic_button());
            return row;
        }
        RunState::Idle(last) => steps(app, last),
    };
    row.truncate(MOST_STEPS - usize::from(app.voice.can_listen));
    // Nothing else on the screen says that memory waits, so its button never gives way.
    if app.repo.status.as_ref().is_some_and(|status| status.candidates > 0) {
        row.push(button("Memory", UiCommand::Memory));
    }
    row.extend(app.voice.mic_button());
    let more = [button("More", UiAction::More)];
    row.extend(skills(app, (ROW_CELLS + 1).saturating_sub(cells(&row) + cells(&more))));
    row.extend(more);
    row
}

/// What opens the repo's unfinished session, while this one is still empty.
pub(super) fn resume(app: &App) -> Option<UiAction> {
    let session = app.repo.status.as_ref()?.unfinished_session.clone()?;
    app.session.is_fresh.then(|| UiCommand::OpenSession(session).into())
}

/// The most pressing first.
fn steps(app: &App, last: Option<Status>) -> Vec<Button> {
    let unknown = RepoStatus::default();
    let status = app.repo.status.as_ref().unwrap_or(&unknown);
    let git = &status.git;
    let is_fresh = app.session.is_fresh;
    let has_changes = git.changed_files > 0 || (git.branch.is_none() && status.can_undo);
    let diff = if git.changed_files > 0 { format!("Diff {}", git.changed_files) } else { "Diff".to_owned() };
    let can_retry = matches!(last, Some(Status::Failed | Status::Limit | Status::Cancelled));
    let shipped = app.session.shipped.filter(|_| status.is_on_github && git.ahead == 0);
    let has_pushed_branch = shipped == Some(Shipped::Pushed) && !status.is_on_default_branch;
    let can_open_pull = has_pushed_branch || (status.is_on_github && git.ahead > 0);
    let can_publish = git.branch.is_some() && !status.has_remote && !has_changes && !is_fresh;
    let has_brief = is_fresh && app.repo.brief.len() > app.repo.inbox;

    let mut steps = offered([(app.setup.lacks_key, button("Set up", UiCommand::Providers))]);
    steps.extend(resume(app).map(|action| button("Resume", action)));
    steps.extend(offered([
        (status.unknown_effects > 0, button("Recover", UiCommand::List(Listing::Unknowns))),
        (can_retry, button("Retry", TaskCommand::Retry)),
        (has_changes || git.ahead > 0, button(diff, QueryCommand::Diff)),
        (has_changes || git.operation.is_some(), button("Commit", TaskCommand::Commit(String::new()))),
        (git.behind > 0, button("Pull", TaskCommand::Pull)),
        (git.ahead > 0 && git.behind == 0, button("Push", TaskCommand::Push)),
        (has_changes && status.can_undo, button("Undo", TaskCommand::Undo)),
        (status.can_redo && !is_fresh, button("Redo", TaskCommand::Redo)),
        (shipped == Some(Shipped::ChecksFailed), button("Fix", TaskCommand::FixChecks)),
        (shipped.is_some(), button("Checks", QueryCommand::Checks)),
        (can_open_pull, button("PR", TaskCommand::OpenPull(String::new()))),
        (can_publish, button("Publish", TaskCommand::Publish(String::new()))),
        (has_brief, button("Brief", UiCommand::List(Listing::Brief))),
        (app.repo.inbox > 0 && !has_brief, button("Inbox", UiCommand::List(Listing::Inbox))),
    ]));
    steps
}

fn cells(buttons: &[Button]) -> usize {
    buttons.iter().map(|button| wrap::width(&button.label) + 3).sum()
}

/// Those that fit into `room`, and a button for the rest. The slash keeps one from passing for thumb's own.
fn skills(app: &App, room: usize) -> Vec<Button> {
    let skills = app.repo.skills().iter().filter(|skill| skill.button && skill.can_run());
    let mut row: Vec<Button> =
        skills.map(|skill| button(skill.command(), Intent::Skill(skill.id.clone()))).collect();
    if cells(&row) > room {
        row.push(button("Skills", UiCommand::Skills));
    }
    while cells(&row) > room {
        row.remove(row.len().saturating_sub(2));
    }
    row
}
