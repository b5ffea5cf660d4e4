//! The approval pane: everything about a waiting call, all of which can be scrolled into view.

use super::diff::{DiffDoc, DiffItem, DiffMarks};
use super::{Pane, heading};
use crate::app::pocket::spoken;
use crate::app::protocol::{Answer, Op, Opening, Query};
use crate::base::text;
use crate::frontend::tui::action::{Button, PaneAction, UiAction, button};
use crate::frontend::tui::app::{App, Overlay};
use crate::frontend::tui::buttons::SLOTS;
use crate::frontend::tui::commands::BUSY;
use crate::frontend::tui::composer::Field;
use crate::frontend::tui::scroll::{self, Row, Scroller, Window};
use crate::frontend::tui::session::RunState;
use crate::frontend::tui::theme::Theme;
use crate::frontend::tui::{background, links, markdown, reflow, wrap};
use crate::tools::git;
use crate::types::command;
use crate::types::event::{Ask, Card, CardKind, Decision, Editable};
use crate::types::permission::GrantTerm;
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use std::time::Instant;

/// Choices that are longer in all go on the buttons by number; the card has them in full.
const MAX_CHOICE_CELLS: usize = 26;

pub(crate) struct CardPane {
    pub(crate) ask: String,
    pub(crate) card: Card,
    doc: DiffDoc,
    /// When it first reached the terminal. Only what the user begins after that can answer it.
    pub(crate) shown_at: Option<Instant>,
    pub(crate) explains_always: bool,
    /// Another thumb has its session.
    pub(crate) is_foreign: bool,
    /// Its item 0 is the text; the diff's items follow.
    scroller: Scroller,
}

#[derive(Debug, PartialEq)]
pub(crate) enum CardAction {
    /// It names its card, so that it can never answer another.
    Decide {
        ask: String,
        decision: Decision,
    },
    ExplainAlways(bool),
    Edit,
    /// Shows the transcript, and leaves the card waiting.
    Leave,
    JumpToFile(usize),
    Unfold(usize),
}

fn decide(ask: &str, decision: Decision) -> UiAction {
    CardAction::Decide { ask: ask.to_owned(), decision }.into()
}

pub(crate) fn still_waits() -> UiAction {
    UiAction::Flash("The card still waits. Say yes or no.".to_owned())
}

/// The call then comes back on a new card, with the user's words.
fn reword(app: &mut App) {
    let Some(CardPane { ask, card, .. }) = &app.session.card else { return };
    let (label, text) = match &card.editable {
        Some(Editable::CommitMessage) => ("Commit message", card.body.clone()),
        Some(Editable::PullRequest) => ("Title, and below it the rest", card.body.clone()),
        Some(Editable::BranchName(name)) => ("Branch name", name.clone()),
        None => return,
    };
    let is_name = matches!(card.editable, Some(Editable::BranchName(_)));
    let ask = ask.clone();
    let unchanged = text.clone();
    let field = Field::new(label, move |app, said| {
        let words = if is_name {
            said.split_whitespace().collect::<Vec<_>>().join("-")
        } else {
            said.trim().to_owned()
        };
        if is_name && let Err(error) = git::check_branch_name(&words) {
            return app.flash(&error.to_string());
        }
        app.close_field();
        if words != unchanged {
            decide(&ask, Decision::Reword(words)).run(app);
        }
    });
    app.composer.open_field(Field { has_lines: !is_name, ..field }, &text, app.now);
    if !is_name {
        app.composer.buffer.go_to_first_line();
    }
}

/// Opens the session that has this card or scheduled run, or shows the card alone if another thumb has it.
pub(crate) fn find(app: &mut App, id: String) {
    if let Some(parked) = app.background.find(&id) {
        return background::open(app, Opening::Named(parked.id.to_string()));
    }
    app.outbox.ask(Op::Query(Query::Card(id)), |app, answer| match answer {
        Answer::Session(id) => background::open(app, Opening::Named(id)),
        Answer::Card(ask) if app.session.is_idle() => {
            app.close();
            app.session.card = Some(CardPane { is_foreign: true, ..CardPane::new(&ask) });
        }
        _ => app.complain(BUSY),
    });
}

impl CardPane {
    pub(crate) fn new(ask: &Ask) -> Self {
        let mut card = ask.card.clone();
        let doc = DiffDoc::new(std::mem::take(&mut card.diff));
        Self {
            ask: ask.id.clone(),
            card,
            doc,
            shown_at: None,
            explains_always: false,
            is_foreign: false,
            scroller: Scroller::default(),
        }
    }

    pub(crate) fn was_shown_before(&self, time: Instant) -> bool {
        self.shown_at.is_some_and(|shown| shown < time)
    }

    pub(crate) fn spoken(&self) -> Vec<String> {
        spoken::card(&Card { diff: self.doc.files.clone(), ..self.card.clone() })
    }

    pub(crate) fn explain_always(&mut self, explains: bool) {
        self.explains_always = explains;
        self.scroller = Scroller::default();
    }
}

impl Pane for CardPane {
    fn draw(&self, app: &App, columns: usize, height: usize) -> Window {
        let Self { ask, card, doc, .. } = self;
        self.scroller.window(doc.items.len() + 1, columns, height, |position| {
            let item = match position.checked_sub(1) {
                None if self.explains_always => return always(card, columns, &app.theme),
                None => return text(ask, card, columns, &app.theme),
                Some(index) => &doc.items[index],
            };
            let tap = match *item {
                DiffItem::Listed(file) => Some(CardAction::JumpToFile(file).into()),
                DiffItem::File(file) => Some(CardAction::Unfold(file).into()),
                // With no name and no neighbours, a hunk's heading would only cost a row.
                DiffItem::Hunk(file, _) if matches!(&doc.files[file].hunks[..], [only] if only.heading.is_empty()) => {
                    return Vec::new();
                }
                DiffItem::Hunk(..) | DiffItem::Lines(..) => None,
            };
            scroll::rows(doc.render(item, DiffMarks::default(), &[], columns, &app.theme), tap.as_ref())
        })
    }

    fn scroller(&mut self) -> &mut Scroller {
        &mut self.scroller
    }

    /// They stay on screen while the user looks at another pane.
    fn buttons(&self, app: &App) -> Vec<Button> {
        let choose = |label: &str, decision| button(label, decide(&self.ask, decision));
        let deny = |label| choose(label, Decision::Deny(String::new()));
        if self.explains_always {
            let allow = |term: GrantTerm, decision| choose(&format!("Allow {}", term.span), decision);
            // A second tap on Always lands on nothing.
            return vec![
                allow(GrantTerm::BRIEF, Decision::Briefly).next(),
                allow(GrantTerm::LONG, Decision::Always).at(2),
                button("Back", CardAction::ExplainAlways(false)),
            ];
        }
        let is_in_front = matches!(app.overlay, Overlay::None);
        let label = if self.is_foreign { "Later" } else { "Chat" };
        let leave =
            if is_in_front { button(label, CardAction::Leave) } else { button("Back", UiAction::Back) };
        let mut buttons = Vec::new();
        match &self.card.kind {
            CardKind::Question(choices) => {
                let cells: usize = choices.iter().map(|choice| wrap::width(choice) + 3).sum();
                // Each choice is also a row of the card.
                for (index, choice) in choices.iter().enumerate().filter(|_| choices.len() < SLOTS) {
                    let label = if cells <= MAX_CHOICE_CELLS { choice } else { &(index + 1).to_string() };
                    buttons.push(choose(label, Decision::Answer(choice.clone())));
                }
                if buttons.len() + 1 < SLOTS {
                    buttons.push(leave.at(2));
                }
                buttons.push(deny("Skip"));
                return buttons;
            }
            // Not where Approve, Ship or Deny is on other cards, so no habit can reach it.
            CardKind::Override => {
                return vec![leave, choose("Override", Decision::Approve).at(2), deny("Deny")];
            }
            CardKind::Approval | CardKind::Plan => buttons.push(choose("Approve", Decision::Approve).next()),
        }
        if is_in_front && self.card.grantable().is_some() {
            buttons.push(button("Always", CardAction::ExplainAlways(true)));
        }
        if is_in_front && self.card.shipment.is_some() {
            buttons.push(choose("Ship", Decision::Ship));
        }
        if is_in_front && self.card.editable.is_some() {
            // Chat may not stand where Ship does on other cards. The card's title leads there too.
            buttons.push(button("Edit", CardAction::Edit).at(2));
        } else {
            buttons.push(leave.at(2));
        }
        buttons.push(deny("Deny"));
        buttons
    }

    fn submit(&self, text: &str, app: &App) -> Option<UiAction> {
        let word = command::bare(text);
        let is_ship = ["ship", "ship it"].contains(&word.as_str()) && self.card.shipment.is_some();
        let decision = match &self.card.kind {
            CardKind::Question(choices) => {
                let numbered =
                    word.parse::<usize>().ok().and_then(|number| choices.get(number.checked_sub(1)?));
                let named = choices.iter().find(|choice| command::bare(choice) == word);
                Decision::Answer(named.or(numbered).map_or(text, String::as_str).to_owned())
            }
            _ if word == "edit" && self.card.editable.is_some() => return Some(CardAction::Edit.into()),
            _ if word == "chat" => return Some(CardAction::Leave.into()),
            // The push was not read aloud.
            _ if is_ship && app.voice.is_hands_free => return Some(still_waits()),
            _ if is_ship => Decision::Ship,
            CardKind::Override if word == "override" => Decision::Approve,
            CardKind::Override if command::is_any_yes(text) => {
                let warning = "This holds a secret. To go ahead all the same, say \"override\".";
                return Some(UiAction::Flash(warning.to_owned()));
            }
            _ if command::is_casual_yes(text) && app.voice.is_hands_free => return Some(still_waits()),
            _ if command::is_any_yes(text) => Decision::Approve,
            _ => Decision::Deny(text.to_owned()),
        };
        Some(decide(&self.ask, decision))
    }

    fn shown(&mut self, _window: &Window, at: Instant) {
        self.shown_at.get_or_insert(at);
    }
}

impl PaneAction for CardAction {
    fn run(&self, app: &mut App) {
        let Some(pane) = &mut app.session.card else { return };
        match self {
            Self::Decide { ask, .. } if *ask != pane.ask => {}
            Self::Decide { ask, decision } => {
                // What it said of the card no longer holds.
                app.flash = None;
                if pane.is_foreign {
                    app.flash("Sent to the thumb that was waiting.");
                    app.outbox.send(Op::Post { ask: ask.clone(), decision: decision.clone() });
                } else {
                    app.session.run = RunState::Working(String::new());
                    app.session.transcript.scroller().go_to_end();
                    app.outbox.send(Op::Decide { ask: ask.clone(), decision: decision.clone() });
                }
                app.session.card = None;
                app.make_way();
                if !matches!(decision, Decision::Reword(_)) {
                    app.uncover();
                }
            }
            Self::ExplainAlways(explains) => pane.explain_always(*explains),
            Self::Edit => reword(app),
            Self::Leave if pane.is_foreign => app.session.card = None,
            Self::Leave => app.cover(Overlay::Transcript),
            Self::JumpToFile(file) => pane.scroller.go_to(pane.doc.position(&DiffItem::File(*file)) + 1),
            Self::Unfold(file) => {
                pane.doc.toggle(*file);
                pane.scroller.forget(0);
            }
        }
    }

    fn is_too_soon(&self, app: &App) -> bool {
        matches!(self, Self::Decide { .. }) && app.has_just_changed()
    }
}

fn text(ask: &str, card: &Card, columns: usize, theme: &Theme) -> Vec<Row> {
    // Blank lines could make a command look as if it had ended.
    let length = Some(card.body.lines().count())
        .filter(|count| card.is_code && *count > 1)
        .map(|count| format!(" ({count} lines)"));
    let mut lines = heading(&format!("{}{}", card.title, length.unwrap_or_default()), columns, theme);
    // A long message must not push what Ship does off the screen.
    lines.extend(
        card.shipment.iter().flat_map(|shipment| wrap::prose(&shipment.summary, theme.accent, columns)),
    );
    lines.extend(card.warnings.iter().flat_map(|warning| {
        wrap::paragraph(warning, theme.warning, Span::styled("! ", theme.warning), columns)
    }));
    lines.extend(match card.kind {
        _ if card.body.is_empty() => Vec::new(),
        CardKind::Plan | CardKind::Question(_) => markdown::render(&card.body, columns, theme),
        _ if card.is_code => wrap::verbatim(&card.body, theme.code, theme.dim, columns),
        _ => reflow::message(&card.body, columns),
    });
    lines.extend(card.notes.iter().flat_map(|note| wrap::prose(note, theme.dim, columns)));
    let mut rows = scroll::rows(lines, None);
    if let Some(shipment) = &card.shipment {
        let earlier = shipment.commits.join("\n");
        let mut lines = Vec::new();
        lines.extend((!earlier.is_empty()).then(|| Line::styled("Earlier commits:", theme.dim)));
        lines.extend(
            shipment.commits.iter().map(|commit| wrap::line(vec![wrap::span(commit, Style::new())], columns)),
        );
        if !shipment.paths.is_empty() {
            lines.extend(wrap::prose(
                &format!("Those change {}.", text::some_of(&shipment.paths, 10)),
                theme.dim,
                columns,
            ));
        }
        rows.extend(scroll::rows(lines, None));
        links::link_places(&mut rows, &earlier);
    }
    if let Some(title) = rows.first_mut() {
        title.tap = Some(CardAction::Leave.into());
    }
    if let CardKind::Question(choices) = &card.kind {
        for (index, choice) in choices.iter().enumerate() {
            let lines = wrap::paragraph(
                choice,
                Style::new(),
                Span::styled(format!("{} ", index + 1), theme.accent),
                columns,
            );
            rows.extend(scroll::rows(lines, Some(&decide(ask, Decision::Answer(choice.clone())))));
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
        None if let Some(tool) = card.grant.as_ref().filter(|grant| grant.starts_with("mcp__")) => (
            tool.clone(),
            "The agent could call this tool with any arguments.",
            "The server's other tools still ask.",
        ),
        None => (
            format!("{} …", card.grant.as_deref().unwrap_or_default()),
            "A build or a test runs code that the agent can edit, so it could run anything.",
            "That also covers | tail and other additions that only read.",
        ),
    };
    let long = GrantTerm::LONG;
    let brief = GrantTerm::BRIEF;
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
