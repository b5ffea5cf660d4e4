//! The approval pane: everything about a waiting call, all of which can be scrolled into view.

use super::diff::{DiffDoc, Item, Marks};
use super::heading;
use crate::frontend::tui::action::Action;
use crate::frontend::tui::scroll::{self, Row, Scroller, Window};
use crate::frontend::tui::theme::Theme;
use crate::frontend::tui::{markdown, wrap};
use crate::types::event::{Ask, Card, CardKind};
use crate::types::permission::GrantTerm;
use ratatui::style::Style;
use ratatui::text::Span;
use std::time::Instant;

pub(crate) struct CardPane {
    pub(crate) ask: String,
    pub(crate) card: Card,
    doc: DiffDoc,
    /// When it was first drawn. Only what the user begins after that can answer it.
    pub(crate) shown: Option<Instant>,
    pub(crate) explains_always: bool,
    /// Another thumb has its session.
    pub(crate) is_foreign: bool,
    /// Its item 0 is the text; the diff's items follow.
    pub(crate) scroller: Scroller,
}

impl CardPane {
    pub(crate) fn new(ask: &Ask) -> Self {
        let mut card = ask.card.clone();
        let doc = DiffDoc::new(std::mem::take(&mut card.diff));
        Self {
            ask: ask.id.clone(),
            card,
            doc,
            shown: None,
            explains_always: false,
            is_foreign: false,
            scroller: Scroller::default(),
        }
    }

    pub(crate) fn spoken(&self) -> Vec<String> {
        crate::app::pocket::spoken::card(&Card { diff: self.doc.files.clone(), ..self.card.clone() })
    }

    pub(crate) fn explain_always(&mut self, explains: bool) {
        (self.explains_always, self.scroller) = (explains, Scroller::default());
    }

    pub(crate) fn jump_to(&mut self, file: usize) {
        self.scroller.go_to(self.doc.position(&Item::File(file)) + 1);
    }

    pub(crate) fn unfold(&mut self, file: usize) {
        self.doc.toggle(file);
        self.scroller.forget(0);
    }

    pub(crate) fn window(&mut self, columns: usize, height: usize, theme: &Theme) -> Window {
        let Self { card, doc, scroller, explains_always, .. } = self;
        scroller.window(doc.items.len() + 1, columns, height, |position| match position.checked_sub(1).map(|index| &doc.items[index]) {
            None if *explains_always => always(card, columns, theme),
            None => text(card, columns, theme),
            Some(item) => {
                let tap = match *item {
                    Item::Listed(file) => Some(Action::JumpToFile(file)),
                    Item::File(file) => Some(Action::Unfold(file)),
                    // With no name and no neighbours, a hunk's heading would only cost a row.
                    Item::Hunk(file, _) if matches!(&doc.files[file].hunks[..], [only] if only.heading.is_empty()) => return Vec::new(),
                    Item::Hunk(..) | Item::Lines(..) => None,
                };
                scroll::rows(doc.render(item, Marks::default(), &[], columns, theme), tap.as_ref())
            }
        })
    }
}

fn text(card: &Card, columns: usize, theme: &Theme) -> Vec<Row> {
    // Blank lines could make a command look as if it had ended.
    let length = Some(card.body.lines().count())
        .filter(|count| card.is_code && *count > 1)
        .map(|count| format!(" ({count} lines)"));
    let mut lines = heading(&format!("{}{}", card.title, length.unwrap_or_default()), columns, theme);
    lines.extend(card.warnings.iter().flat_map(|warning| {
        wrap::paragraph(warning, theme.warning, Span::styled("! ", theme.warning), columns)
    }));
    lines.extend(match card.kind {
        _ if card.body.is_empty() => Vec::new(),
        CardKind::Plan | CardKind::Question(_) => markdown::render(&card.body, columns, theme),
        _ if card.is_code => wrap::verbatim(&card.body, theme.code, theme.dim, columns),
        _ => card
            .body
            .lines()
            .flat_map(|line| {
                wrap::wrap(
                    &[wrap::span(line, Style::new())],
                    columns,
                    &[],
                    &[Span::raw("  ")],
                    wrap::Break::Words,
                )
            })
            .collect(),
    });
    lines.extend(card.notes.iter().flat_map(|note| wrap::prose(note, theme.dim, columns)));
    let mut rows = scroll::rows(lines, None);
    if let CardKind::Question(choices) = &card.kind {
        for (index, choice) in choices.iter().enumerate() {
            let lines = wrap::paragraph(
                choice,
                Style::new(),
                Span::styled(format!("{} ", index + 1), theme.accent),
                columns,
            );
            rows.extend(scroll::rows(lines, Some(&Action::Answer(choice.clone()))));
        }
    }
    rows
}

fn always(card: &Card, columns: usize, theme: &Theme) -> Vec<Row> {
    let prose = |text: &str, style| wrap::prose(text, style, columns);
    let (what, warning, exception) = match &card.push_grant {
        Some(branch) => (
            format!("push to {branch}"),
            "Commits would go out without your seeing them again.",
            "A forced push still asks.",
        ),
        None => (
            format!("{} …", card.grant.as_deref().unwrap_or_default()),
            "A build or a test runs code that the agent can edit, so it could run anything.",
            "Chained commands still ask.",
        ),
    };
    let (long, brief) = (GrantTerm::LONG, GrantTerm::BRIEF);
    let terms = format!("{} uses in {}, or {} in {}.", brief.uses, brief.span, long.uses, long.span);
    let parts = [
        heading("Allow unasked in this repo", columns, theme),
        wrap::verbatim(&what, theme.code, theme.dim, columns),
        prose(warning, theme.warning),
        prose(&terms, Style::new()),
        prose(&format!("{exception} Revoke it with /grants."), theme.dim),
    ];
    scroll::rows(parts.concat(), None)
}
