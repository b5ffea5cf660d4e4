//! The help and the to-do list.

use super::app::App;
use super::panes::pager::{Pager, Paragraph};
use crate::tools::todo::TodoState;
use crate::types::command;

const RULES: [&str; 5] = [
    "On a card, yes approves, and other words deny and tell the agent why.",
    "back closes a pane.",
    "In the diff, say keep, revert, comment, edit, open, next, previous, file, view, send or commit.",
    "In a file, say find WORD, next, uses NAME, outline, blame, history, ask, edit, or a line: 12 or 12-15.",
    "Tab reaches the buttons. End a line with \\ for a new one. @ names a file.",
];

pub(super) fn show_help(app: &mut App) {
    let mut page = vec![Paragraph::Text("Say a task, or one of these.".into())];
    for group in &command::GROUPS {
        page.push(Paragraph::Heading(group.title.into()));
        page.extend(
            command::help(group).into_iter().map(|(name, about)| Paragraph::Term(name, about.into())),
        );
    }
    page.push(Paragraph::Heading("Also".into()));
    page.extend(RULES.map(|rule| Paragraph::Text(rule.into())));
    for (title, is_browsing) in [("Keys", false), ("Keys in the diff", true)] {
        page.push(Paragraph::Heading(title.into()));
        page.extend(app.keymap.help(is_browsing).into_iter().map(|(name, keys)| Paragraph::Term(name, keys)));
    }
    app.show(Pager::new(page));
}

pub(super) fn show_todo(app: &mut App) {
    let title = if app.session.todo.is_empty() { "Nothing to do" } else { "To do" };
    let mut page = vec![Paragraph::Heading(title.into())];
    for item in &app.session.todo {
        let mark = if item.state == TodoState::Done { "✓" } else { "○" };
        page.push(Paragraph::Term(mark.into(), item.text.clone()));
    }
    app.show(Pager::new(page));
}
