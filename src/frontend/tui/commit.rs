//! Asking for a commit's message, with a draft that needs no model.

use super::app::App;
use super::commands;
use super::composer::Field;
use crate::agent::task::Task;
use crate::app::protocol::{Answer, Op, Query};
use crate::base::text;
use crate::tools::git::calls;
use crate::tools::review::{DiffScope, Selection};
use crate::types::command::{Intent, TaskCommand};
use crate::types::diff::{FileDiff, FileKind};

/// For every uncommitted change.
pub(super) fn ask_for_message(app: &mut App) {
    app.outbox.ask(Op::Query(Query::Diff(Some(DiffScope::Uncommitted))), |app, answer| match answer {
        Answer::Diff(_, files) if !files.is_empty() => {
            app.close();
            edit_message(app, &draft(&files), None);
        }
        _ => app.complain("There is nothing to commit: no file has changed."),
    });
}

pub(super) fn edit_message(app: &mut App, draft: &str, kept: Option<Selection>) {
    let field = Field::new("Commit message", move |app, message| match &kept {
        Some(kept) => {
            app.start(Op::Start(Task::act("commit what was kept", calls::commit(message, Some(kept)))))
        }
        None => commands::run(app, Intent::Task(TaskCommand::Commit(message.to_owned()))),
    });
    app.composer.open_field(field, draft, app.now);
}

pub(super) fn draft<'a>(files: impl IntoIterator<Item = &'a FileDiff>) -> String {
    let files: Vec<&FileDiff> = files.into_iter().collect();
    let all = |kind: FileKind| files.iter().all(|file| file.kind == kind);
    let verb = if all(FileKind::Added) {
        "Add"
    } else if all(FileKind::Deleted) {
        "Remove"
    } else {
        "Update"
    };
    let names: Vec<&str> =
        files.iter().map(|file| file.path.rsplit('/').next().unwrap_or_default()).collect();
    let shared_heading = match &files[..] {
        [only] => {
            only.hunks.first().filter(|first| only.hunks.iter().all(|hunk| hunk.heading == first.heading))
        }
        _ => None,
    };
    let definition =
        shared_heading.and_then(|hunk| hunk.heading.rsplit_once(' ')).map(|(_, name)| format!("{name} in "));
    format!("{verb} {}{}", definition.unwrap_or_default(), text::some_of(&names, 2))
}
