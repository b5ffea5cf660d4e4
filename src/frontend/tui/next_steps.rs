//! The buttons under the transcript, which offer the next step for the state that the repo is in.

use super::action::{Button, UiAction, button};
use super::app::App;
use super::buttons::SLOTS;
use super::session::{RunState, Shipped};
use super::worktree::WorktreeAction;
use super::wrap;
use crate::app::protocol::RepoStatus;
use crate::types::command::{Intent, Listing, QueryCommand, TaskCommand, UiCommand};
use crate::types::event::Status;

/// What a slot holds on a narrow phone.
const LABEL_CELLS: usize = 7;

/// A step, and the slots that it may have. The first slot is for the next step, the second for a look, and the
/// third for going back, which so never stands beside a step that ships.
type Step = (Button, &'static [usize]);

pub(super) fn buttons(app: &App) -> Vec<Button> {
    let stop = button("Stop", Intent::Stop);
    let more = button("More", UiAction::More);
    match app.session.run {
        // The places where Approve and Ship may appear at any moment stay empty.
        RunState::Working(_) | RunState::Asking { .. } | RunState::Drafting | RunState::Stopping => {
            let output = app.session.transcript.show_running().map(|show| button("Output", show));
            vec![output.unwrap_or_else(|| button("Diff", QueryCommand::Diff)).at(2), stop]
        }
        RunState::Offline { .. } => vec![button("Retry", TaskCommand::Retry).at(2), stop],
        RunState::Idle(_) if app.voice.listening.is_some() || app.voice.is_speaking() => vec![stop],
        // Dictation needs no keyboard, and so no Enter.
        RunState::Idle(_) if app.voice.can_listen && !app.composer.trimmed().is_empty() => {
            let mic = app.voice.mic_button().map(|mic| mic.at(2));
            [button("Send", UiAction::Submit).next()].into_iter().chain(mic).chain([more]).collect()
        }
        RunState::Idle(last) => row(app, steps(app, last)).into_iter().flatten().chain([more]).collect(),
    }
}

/// Every step that applies, for More. The row has room for only a few.
pub(super) fn likely(app: &App) -> Vec<Button> {
    let RunState::Idle(last) = app.session.run else { return Vec::new() };
    steps(app, last).into_iter().map(|(button, _)| button).collect()
}

fn row(app: &App, steps: Vec<Step>) -> [Option<Button>; SLOTS - 1] {
    let mut row = [None, None, None];
    for (button, slots) in steps {
        if let Some(&slot) = slots.iter().find(|slot| row[**slot].is_none()) {
            row[slot] = Some(if slot == 0 { button.next() } else { button.at(slot) });
        }
    }
    let mut skills = skills(app, row.iter().filter(|place| place.is_none()).count());
    for (slot, place) in row.iter_mut().enumerate().rev().filter(|(_, place)| place.is_none()) {
        *place = skills.pop().map(|skill| skill.at(slot));
    }
    row
}

/// What opens the repo's unfinished session, while this one is still empty.
pub(super) fn resume(app: &App) -> Option<UiAction> {
    let session = app.repo.status.as_ref()?.unfinished_session.clone()?;
    app.session.is_fresh.then(|| UiCommand::OpenSession(session).into())
}

/// The most pressing first.
fn steps(app: &App, last: Option<Status>) -> Vec<Step> {
    let unknown = RepoStatus::default();
    let status = app.repo.status.as_ref().unwrap_or(&unknown);
    let git = &status.git;
    let is_fresh = app.session.is_fresh;
    let has_changes = git.changed_files > 0 || (git.branch.is_none() && status.can_undo);
    let diff = if git.changed_files > 0 { format!("Diff {}", git.changed_files) } else { "Diff".to_owned() };
    let can_retry = matches!(last, Some(Status::Failed | Status::Limit | Status::Cancelled));
    let can_continue = app.session.can_continue();
    let shipped = app.session.shipped.filter(|_| status.is_on_github && git.ahead == 0);
    let has_pushed_branch = shipped == Some(Shipped::Pushed) && !status.is_on_default_branch;
    let can_open_pull = has_pushed_branch || (status.is_on_github && git.ahead > 0);
    let can_publish = git.branch.is_some() && !status.has_remote && !has_changes && !is_fresh;
    let has_brief = is_fresh && app.repo.brief.len() > app.repo.inbox;

    // The changes are another task's, which is still making them.
    let is_anothers = status.is_folder_busy && !app.session.has_begun();
    let can_commit = (has_changes || git.operation.is_some()) && !is_anothers;
    // What a commit has just left out is not what the user is shipping.
    let is_shipping = app.session.is_shipping && git.operation.is_none();
    let commit = button("Commit", TaskCommand::Commit(String::new()));
    let undo = button("Undo", TaskCommand::Undo);
    let can_undo = has_changes && status.can_undo && !is_anothers;
    let resume = resume(app);

    let is_undo_likely = !is_shipping && !is_fresh;
    let diff = button(diff, QueryCommand::Diff);

    let wants_worktree = app.session.wants_worktree;
    let offers_worktree = is_anothers && !wants_worktree;
    let has_other_tasks = !app.background.parked.is_empty();
    let can_finish = status.is_worktree && app.session.has_begun();

    let all: [(bool, Button, &[usize]); 25] = [
        (app.setup.lacks_key, button("Set up", UiCommand::Providers), &[0]),
        (offers_worktree, button("Worktree", WorktreeAction::Want(true)), &[0]),
        (wants_worktree, button("Here", WorktreeAction::Want(false)), &[2]),
        (resume.is_some(), button("Resume", resume.unwrap_or(UiAction::More)), &[0, 2]),
        (can_continue, button("Continue", TaskCommand::Retry), &[0]),
        (can_retry && !can_continue, button("Retry", TaskCommand::Retry), &[0]),
        // Nothing else on the screen says that memory waits, so its button never gives way.
        (status.candidates > 0, button("Memory", UiCommand::Memory), &[2, 1]),
        (status.unknown_effects > 0, button("Recover", UiCommand::List(Listing::Unknowns)), &[2, 0]),
        (can_finish, button("Finish", UiCommand::Worktree(String::new())), &[0]),
        (is_fresh && has_other_tasks, button("Tasks", UiCommand::List(Listing::Tasks)), &[1]),
        (has_changes, diff.clone(), &[1]),
        (can_undo && is_undo_likely, undo.clone(), &[2]),
        (status.can_redo && !is_fresh, button("Redo", TaskCommand::Redo), &[2]),
        (git.behind > 0, button("Pull", TaskCommand::Pull), &[0, 2]),
        (can_commit && !is_shipping, commit.clone(), &[0, 2]),
        (git.ahead > 0 && git.behind == 0, button("Push", TaskCommand::Push), &[0, 2]),
        (has_brief, button("Brief", UiCommand::List(Listing::Brief)), &[1, 2]),
        (git.ahead > 0 && !has_changes, diff, &[1]),
        (shipped == Some(Shipped::ChecksFailed), button("Fix", TaskCommand::FixChecks), &[0, 2]),
        (can_open_pull, button("PR", TaskCommand::OpenPull(String::new())), &[0, 2]),
        (shipped.is_some(), button("Checks", QueryCommand::Checks), &[1, 2]),
        (can_publish, button("Publish", TaskCommand::Publish(String::new())), &[0]),
        (can_commit && is_shipping, commit, &[0, 2]),
        (app.repo.inbox > 0 && !has_brief, button("Inbox", UiCommand::List(Listing::Inbox)), &[2, 1]),
        (can_undo && !is_undo_likely, undo, &[2]),
    ];
    all.into_iter().filter_map(|(applies, button, slots)| applies.then_some((button, slots))).collect()
}

/// At most `room`, the last of which then leads to the rest. The slash keeps one from passing for thumb's own.
fn skills(app: &App, room: usize) -> Vec<Button> {
    let skills = app.repo.skills().iter().filter(|skill| skill.button && skill.can_run());
    let mut row: Vec<Button> =
        skills.map(|skill| button(skill.command(), Intent::Skill(skill.id.clone()))).collect();
    let count = row.len();
    // The other buttons can give up only so much.
    let mut excess = 0;
    row.retain(|skill| {
        excess += wrap::width(&skill.label).saturating_sub(LABEL_CELLS);
        excess <= LABEL_CELLS
    });
    if row.len() < count || count > room {
        row.truncate(room.saturating_sub(1));
        row.push(button("Skills", UiCommand::Skills));
    }
    row
}
