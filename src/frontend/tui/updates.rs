//! Taking in what the session reports.

use super::app::{App, Overlay};
use super::composer::ComposerMode;
use super::outbox::OnAnswer;
use super::panes::card::CardPane;
use super::panes::review;
use super::session::{RunState, SessionView, Shipped};
use super::{account, voice};
use crate::agent::task::Task;
use crate::app::protocol::Update;
use crate::clients::provider::Delta;
use crate::tools::git::github::GitHubAction;
use crate::tools::hand_edit::is_hand_edit;
use crate::tools::registry;
use crate::tools::review::{DiffScope, is_revert};
use crate::tools::tool::ToolKind;
use crate::types::ending::Ending;
use crate::types::event::{CallResult, Event, Outcome, Status};
use crate::types::message::Call;

pub(super) fn handle(app: &mut App, update: Update, on_answer: Option<OnAnswer>) {
    voice::read_out(app, &update);
    let session = &mut app.session;
    match update {
        Update::Opened(events) => {
            let window = session.meter.window;
            *session = SessionView::open(&events);
            session.meter.window = window;
        }
        Update::Logged(event) => logged(app, &event),
        Update::Delta(Delta::Text(piece)) => {
            session.transcript.stream(&piece);
            session.work_on("");
        }
        Update::Delta(Delta::Thinking(piece)) => session.think(&piece, app.now),
        Update::Delta(Delta::Searching) => session.work_on("Searching the web"),
        Update::Delta(Delta::Call(name)) => session.work_on(&format!("Preparing {name}")),
        Update::Progress(line) => session.work_on(&line),
        Update::Running { call, output } => session.transcript.follow(&call, output, app.now),
        Update::Aside(event) => {
            session.transcript.apply(&event);
            if session.card.is_some()
                && matches!((&*event, &app.overlay), (Event::Phrase { .. }, Overlay::None))
            {
                app.cover(Overlay::Transcript);
            }
        }
        Update::Jobs(jobs) => app.repo.jobs = jobs,
        Update::Offline { until, reason } => {
            session.transcript.discard_stream();
            session.run = RunState::Offline { until, reason };
        }
        Update::Window(tokens) => session.meter.window = tokens,
        Update::Notice(line) => session.transcript.note(&line),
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
                app.composer.prompt_mut().insert(&text, app.now);
                app.composer.attachments.extend(attachments);
            }
        }
        Update::Ended(ending) => ended(app, &ending),
    }
}

/// What an event does to the screen as it happens.
fn logged(app: &mut App, event: &Event) {
    let finished = app.session.record(event);
    match event {
        Event::RunStarted { .. } | Event::Reply(_) => app.session.work_on(""),
        Event::Step => app.session.wait_for_model(app.now),
        Event::Asked(ask) => {
            // A comment, a key or a name that is being typed is not interrupted: its rest could read as a yes.
            match app.composer.mode {
                ComposerMode::Prompt => app.make_way(),
                ComposerMode::Filter if app.composer.buffer.is_empty() => app.make_way(),
                _ => {}
            }
            app.session.card = Some(CardPane::new(ask));
            app.controls.focus = None;
            app.controls.keyboard_until = None;
        }
        Event::Decided { ask, .. } => _ = app.session.card.take_if(|card| card.ask == *ask),
        Event::Result(result) => {
            app.session.work_on("");
            if let Some(call) = finished {
                call_finished(app, &call, result);
            }
        }
        _ => {}
    }
}

fn call_finished(app: &mut App, call: &Call, result: &CallResult) {
    let kind = registry::kind(&call.name, &call.sendable_arguments());
    app.session.is_shipping |= kind.is_some_and(|kind| kind.ships() || kind == ToolKind::Checkout)
        && result.outcome == Outcome::Succeeded;
    match (kind, GitHubAction::of(call)) {
        _ if is_revert(call) => app.flash(&result.output.text),
        _ if is_hand_edit(call) && result.outcome == Outcome::Succeeded => {
            app.flash("Edited. Say undo to take it back.")
        }
        _ if is_hand_edit(call) => app.flash(&result.output.text),
        _ if result.outcome != Outcome::Succeeded => {}
        (Some(ToolKind::Push), _) => app.session.shipped = Some(Shipped::Pushed),
        (Some(ToolKind::PullRequest), _) => app.session.shipped = Some(Shipped::PullRequest),
        (Some(ToolKind::Commit), _) => app.repo.marks.kept.clear(),
        (_, Some(GitHubAction::Review { .. })) => app.repo.marks.comments.clear(),
        (_, Some(GitHubAction::Checkout { .. })) => review::open(app, Some(DiffScope::Branch)),
        _ => {}
    }
}

fn ended(app: &mut App, ending: &Ending) {
    // With the database failing, no event has said so.
    if !matches!(app.session.run, RunState::Idle(_)) || ending.status == Status::Failed {
        app.session.transcript.end(ending.status, &ending.text);
        app.session.end_run(ending.status);
    }
    if ending.status != Status::NeedsApproval {
        app.session.card = None;
    }
    app.repo.files = None;
    if matches!(app.overlay, Overlay::Transcript) {
        app.close();
    } else if let Some(action) = app.front().files_changed() {
        action.run(app);
    }
}
