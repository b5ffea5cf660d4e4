//! Taking in what the session reports.

use super::app::{App, Overlay};
use super::composer::ComposerMode;
use super::outbox::OnAnswer;
use super::panes::review;
use super::{account, background, tasks, voice, watch};
use crate::agent::task::Task;
use crate::app::protocol::Update;
use crate::tools::git::github::GitHubAction;
use crate::tools::hand_edit::is_hand_edit;
use crate::tools::review::{DiffScope, is_revert};
use crate::tools::tool::ToolKind;
use crate::tools::{registry, undo};
use crate::types::ending::Ending;
use crate::types::event::{CallResult, Event, Outcome};
use crate::types::message::Call;

pub(super) fn handle(app: &mut App, update: Update, on_answer: Option<OnAnswer>) {
    voice::read_out(app, &update);
    let Some(update) = app.session.take_in(update, app.now) else { return };
    match update {
        Update::Opened(events) => {
            app.session.title.clear();
            app.session.reopen(&events);
        }
        Update::Logged(event) => logged(app, &event),
        Update::Aside(event)
            if app.session.card.is_some()
                && matches!((&*event, &app.overlay), (Event::Phrase { .. }, Overlay::None)) =>
        {
            app.cover(Overlay::Transcript)
        }
        Update::Jobs(jobs) => watch::take_in_jobs(app, jobs),
        Update::QueuedTaskEnded(task) => tasks::queued_task_ended(app, &task),
        Update::Repo(status) => app.repo.status = Some(status),
        Update::InboxSize(size) => app.repo.inbox = size,
        Update::Brief(lines) => app.repo.brief = lines,
        Update::Answer(answer) => {
            if let Some(on_answer) = on_answer {
                on_answer(app, answer);
            }
        }
        Update::Account(update) => account::handle(app, update),
        Update::Problem(error) => {
            app.flash = None;
            app.complain(&error.to_string());
        }
        Update::Refused(task, error) => {
            app.complain(&error.to_string());
            if let Task::Prompt { text, attachments } = task {
                background::add_line(app.composer.prompt_mut(), &text, app.now);
                app.composer.attachments.extend(attachments);
            }
        }
        Update::Ended(ending) => ended(app, &ending),
        // The view and `background::route` have taken the rest.
        _ => {}
    }
}

/// What an event does to the screen as it happens.
fn logged(app: &mut App, event: &Event) {
    if matches!(event, Event::Asked(_)) {
        // A comment, a key or a name that is being typed is not interrupted: its rest could read as a yes.
        match app.composer.mode {
            ComposerMode::Prompt => app.make_way(),
            ComposerMode::Filter if app.composer.buffer.is_empty() => app.make_way(),
            _ => {}
        }
        app.controls.focus = None;
        app.controls.keyboard_until = None;
    }
    if let (Some(call), Event::Result(result)) = (app.session.follow(event, app.now), event) {
        call_finished(app, &call, result);
    }
}

fn call_finished(app: &mut App, call: &Call, result: &CallResult) {
    match (registry::kind(&call.name, &call.sendable_arguments()), GitHubAction::of(call)) {
        _ if is_revert(call) => app.flash(&result.output.text),
        _ if is_hand_edit(call) && result.outcome == Outcome::Succeeded => {
            app.flash("Edited. Say undo to take it back.")
        }
        _ if is_hand_edit(call) || (undo::is_one(call) && !app.shows_transcript()) => {
            app.flash(&result.output.text)
        }
        _ if result.outcome != Outcome::Succeeded => {}
        (Some(ToolKind::Commit), _) => app.repo.marks.kept.clear(),
        (_, Some(GitHubAction::Review { .. })) => app.repo.marks.comments.clear(),
        (_, Some(GitHubAction::Checkout { .. })) => review::open(app, Some(DiffScope::Branch)),
        _ => {}
    }
}

fn ended(app: &mut App, ending: &Ending) {
    app.session.finish(ending);
    app.repo.files = None;
    if matches!(app.overlay, Overlay::Transcript) {
        app.close();
    } else if let Some(action) = app.front().files_changed() {
        action.run(app);
    }
    review::show_findings(app);
    tasks::refresh_list(app);
}
