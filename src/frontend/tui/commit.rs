//! Asking for a commit's message, or a pull request's text, with a draft to start from.

use super::app::App;
use super::commands;
use super::composer::{ComposerMode, Field};
use super::session::RunState;
use crate::agent::task::Task;
use crate::app::protocol::{Answer, Op, Query};
use crate::tools::git::calls;
use crate::tools::review::{DiffScope, Selection};
use crate::types::command::{Intent, TaskCommand};
use crate::types::diff::{FileDiff, FileKind};

const LABEL: &str = "Commit message";

/// For every uncommitted change.
pub(super) fn ask_for_message(app: &mut App) {
    app.outbox.ask(Op::Query(Query::Diff(Some(DiffScope::Uncommitted))), |app, answer| match answer {
        Answer::Diff(_, files) if !files.is_empty() => {
            app.close();
            edit_message(app, files, None);
        }
        _ => app.complain("There is nothing to commit: no file has changed."),
    });
}

/// The field opens at once. The model's draft follows, unless the user has begun their own by then.
pub(super) fn edit_message(app: &mut App, files: Vec<FileDiff>, kept: Option<Selection>) {
    let label = if app.setup.lacks_key { LABEL.to_owned() } else { format!("{LABEL} (drafting…)") };
    let field = Field::new(label, move |app, message| match &kept {
        Some(kept) => {
            app.start(Op::Start(Task::act("commit what was kept", calls::commit(message, Some(kept)))))
        }
        None => commands::run(app, Intent::Task(TaskCommand::Commit(message.trim().to_owned()))),
    });
    let own_field = field.on_submit.clone();
    app.composer.open_field(Field { has_lines: true, ..field }, &draft(&files), app.now);
    app.composer.buffer.is_suggestion = true;
    if app.setup.lacks_key {
        return;
    }
    app.outbox.ask(Op::Query(Query::DraftCommit(files)), move |app, answer| {
        let ComposerMode::Field(field) = &mut app.composer.mode else { return };
        if !std::rc::Rc::ptr_eq(&field.on_submit, &own_field) {
            return;
        }
        LABEL.clone_into(&mut field.label);
        if let (Answer::Draft(Some(message)), true) = (answer, app.composer.buffer.is_suggestion) {
            app.composer.buffer.set(&message, app.now);
            app.composer.buffer.is_suggestion = true;
        }
    });
}

/// With no draft, the commits give the text. Either way the card can edit it.
pub(super) fn open_pull(app: &mut App, is_draft: bool) {
    app.close();
    app.session.run = RunState::Drafting;
    app.outbox.ask(Op::Query(Query::DraftPullRequest), move |app, answer| {
        // Stop ends the wait, and a prompt has started a run of its own.
        if app.session.run == RunState::Drafting {
            app.session.run = RunState::Idle(None);
            let title = if let Answer::Draft(Some(text)) = answer { text } else { String::new() };
            app.outbox.send(Op::Start(Task::PullRequest { title, is_draft }));
        }
    });
}

/// What can be said with no model. A list of several files would be no message.
fn draft(files: &[FileDiff]) -> String {
    let [file] = files else { return String::new() };
    let verb = match &file.kind {
        FileKind::Added => "Add",
        FileKind::Deleted => "Remove",
        FileKind::Renamed(from) => return format!("Rename {from} to {}", file.path),
        FileKind::Modified => "Update",
    };
    let shared =
        file.hunks.first().filter(|first| file.hunks.iter().all(|hunk| hunk.heading == first.heading));
    let definition =
        shared.and_then(|hunk| hunk.heading.rsplit_once(' ')).map(|(_, name)| format!("{name} in "));
    format!("{verb} {}{}", definition.unwrap_or_default(), file.path.rsplit('/').next().unwrap_or_default())
}
