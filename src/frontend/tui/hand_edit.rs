//! Editing a few lines of a file in the composer, while its pane stays open.

use super::app::App;
use super::composer::Field;
use super::panes::viewer;
use super::wrap;
use crate::agent::task::Task;
use crate::app::protocol::{Answer, Op, Query};
use crate::app::source::SourceFile;
use crate::base::secrets::REDACTED;
use crate::tools::hand_edit::LineEdit;
use std::ops::Range;

const MAX_LINES: usize = 60;
const MAX_BYTES: usize = 16 << 10;
const BUSY: &str = "The agent is working. Edit once it is done, or say stop.";

/// `lines` count from 0.
pub(super) fn open(app: &mut App, path: &str, lines: Range<usize>) {
    if !app.session.is_idle() {
        return app.flash(BUSY);
    }
    app.look_up(Query::File(path.to_owned()), move |app, answer| {
        if let Answer::File(file) = answer {
            ask(app, &file, lines);
        }
    });
}

pub(super) fn ask(app: &mut App, file: &SourceFile, lines: Range<usize>) {
    let old: Vec<String> = file.text.lines().skip(lines.start).take(lines.len()).map(str::to_owned).collect();
    let indent = wrap::shared_indent(old.iter().map(String::as_str)).to_owned();
    let shown: Vec<&str> = old.iter().map(|line| line.strip_prefix(&indent).unwrap_or(line)).collect();
    let shown = shown.join("\n");
    // An edit is stored, and the model is told of it.
    if file.is_excluded || shown.contains(REDACTED) {
        return app.flash("That is kept from the model, so use /edit, which tells it nothing.");
    } else if file.is_lossy || shown.contains('\r') {
        return app.flash("This file is not plain UTF-8. Use /edit.");
    } else if old.is_empty() {
        return app.flash("The file has no such line.");
    } else if old.len() > MAX_LINES || shown.len() > MAX_BYTES {
        return app.flash("That is too much to edit here. Select less, or use /edit.");
    }
    let label = viewer::lines_label(lines.start + 1, lines.start + old.len());
    let path = file.path.clone();
    let unchanged = shown.clone();
    let field = Field::new(format!("Edit {}", label.to_lowercase()), move |app, text| {
        if !app.session.is_idle() {
            return app.flash(BUSY);
        }
        app.close_field();
        if text != unchanged {
            let indented =
                |line: &str| if line.trim().is_empty() { line.to_owned() } else { format!("{indent}{line}") };
            let new = text.split('\n').filter(|_| !text.is_empty()).map(indented).collect();
            let edit = LineEdit { path: path.clone(), line: lines.start + 1, old: old.clone(), new };
            app.outbox.send(Op::Start(Task::act("", edit.call())));
        }
    });
    app.composer.open_field(Field { may_be_empty: true, has_lines: true, ..field }, &shown, app.now);
}
