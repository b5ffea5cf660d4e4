//! The file viewer: read, find, select lines, and follow a name or a commit.

mod document;

use super::Pane;
use super::lines::Matches;
use super::picker::{Picker, choice};
use crate::app::protocol::{Answer, Op, Query};
use crate::app::source::{self, SourceFile};
use crate::frontend::tui::action::{Button, PaneAction, UiAction, back, button};
use crate::frontend::tui::app::App;
use crate::frontend::tui::browse::{self, Browse};
use crate::frontend::tui::composer::Field;
use crate::frontend::tui::keymap::KeyBinding;
use crate::frontend::tui::scroll::{self, Row, Scroller, Window};
use crate::frontend::tui::{hand_edit, links, wrap};
use crate::system::attach;
use crate::types::command::{self, UiCommand};
use document::{Document, LineLook};
use ratatui::text::Span;
use std::ops::Range;
use std::time::Instant;

/// Lines that stay in sight above one that is gone to.
const LEAD_LINES: usize = 2;
const MAX_ASKED_BYTES: usize = 32 << 10;

pub(crate) struct Viewer {
    document: Document,
    /// From 0.
    selected: Range<usize>,
    /// A tap has selected one line, so the next takes in those between.
    is_extending: bool,
    matches: Option<Matches>,
    on_screen: Range<usize>,
    scroller: Scroller,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum ViewerAction {
    Tap(usize),
    /// With its line.
    Name(usize, String),
    Select(Range<usize>),
    /// To another match or, with no search, to another line.
    Step(isize),
    Find(String),
    EndFind,
    Menu,
    Outline,
    GoTo,
    Blame,
    Ask,
    Edit,
    Reload,
}

pub(crate) fn open(app: &mut App, place: &str) {
    open_then(app, place, None);
}

/// With no path, of the file that is open.
pub(crate) fn blame(app: &mut App, place: &str) {
    match place {
        "" if app.overlay.pane::<Viewer>().is_some() => ViewerAction::Blame.run(app),
        "" => browse::files(app, "", UiCommand::Blame),
        _ => open_then(app, place, Some(ViewerAction::Blame)),
    }
}

fn open_then(app: &mut App, place: &str, then: Option<ViewerAction>) {
    let (path, line) = source::split_place(place);
    app.look_up(Query::File(path.to_owned()), move |app, answer| match answer {
        Answer::File(file) => {
            show(app, file, line);
            then.iter().for_each(|action| action.run(app));
        }
        Answer::Files(paths) => {
            let place = |path: &str| line.map_or(path.to_owned(), |line| format!("{path}:{line}"));
            let on_file = if then.is_some() { UiCommand::Blame } else { UiCommand::View };
            let choices = paths.iter().map(|path| choice(path, "", on_file(place(path))));
            app.push(Picker::new("Which one?", choices).for_browsing());
        }
        Answer::Folder(folder) => browse::files(app, &folder, UiCommand::View),
        _ => {}
    });
}

pub(crate) fn show(app: &mut App, file: SourceFile, line: Option<usize>) {
    let is_lossy = file.is_lossy;
    app.push(Viewer {
        document: Document::new(file),
        selected: 0..0,
        is_extending: false,
        matches: None,
        on_screen: 0..0,
        scroller: Scroller::default(),
    });
    if is_lossy {
        app.flash("This file is not UTF-8. What could not be read shows as \u{fffd}.");
    }
    if let Some(line) = line {
        ViewerAction::Select(line.saturating_sub(1)..line.max(1)).run(app);
    }
}

/// "Line 3" or "Lines 3-5", from 1.
pub(crate) fn lines_label(first: usize, last: usize) -> String {
    if first == last { format!("Line {first}") } else { format!("Lines {first}-{last}") }
}

/// "12", ":12", "line 12" or "go to 12-15".
fn parse_lines(said: &str) -> Option<Range<usize>> {
    let mut rest = said.trim();
    for lead in ["go to", "goto", "lines", "line", ":"] {
        rest = rest.strip_prefix(lead).unwrap_or(rest).trim_start();
    }
    let (first, last) =
        rest.split_once(['-', '–']).or_else(|| rest.split_once(" to ")).unwrap_or((rest, rest));
    let [first, last] = [first, last].map(|number| number.trim().replace(',', "").parse::<usize>().ok());
    Some(first?.min(last?).saturating_sub(1)..first?.max(last?).max(1))
}

impl Viewer {
    /// The selected line if it is in sight, and else the first that is.
    fn here(&self) -> usize {
        let is_in_sight = !self.selected.is_empty() && self.on_screen.contains(&self.selected.start);
        if is_in_sight { self.selected.start } else { self.on_screen.start }
    }

    pub(crate) fn place(&self) -> String {
        format!("{}:{}", self.document.file.absolute.display(), self.here() + 1)
    }

    fn select(&mut self, lines: Range<usize>) {
        let count = self.document.lines.len();
        self.selected = lines.start.min(count.saturating_sub(1))..lines.end.min(count);
        self.is_extending = false;
        if !(self.on_screen.start..self.on_screen.end.saturating_sub(2)).contains(&self.selected.start) {
            self.scroller.go_to(self.selected.start.saturating_sub(LEAD_LINES));
            self.on_screen = self.selected.clone();
        }
    }

    /// One tap selects a line, the next the lines up to there, and a tap on the one line lets go of it.
    fn tap(&mut self, line: usize) {
        let first = self.selected.start;
        (self.selected, self.is_extending) = match self.is_extending {
            true if line == first => (0..0, false),
            true => (first.min(line)..first.max(line) + 1, false),
            false => (line..line + 1, true),
        };
    }

    fn header(&self, window: &Window, app: &App, columns: usize) -> Row {
        let Self { document, selected, .. } = self;
        let is_in_sight = !selected.is_empty() && window.items().contains(&selected.start);
        let here = if is_in_sight { selected.start } else { window.items().start };
        let position = format!("{}/{}", (here + 1).min(document.lines.len()), document.lines.len());
        let room = columns.saturating_sub(position.len() + 3);
        let path =
            if wrap::width(&document.file.path) <= room { &document.file.path } else { document.name() };
        let left = vec![
            wrap::span(&format!("{path} ▾"), app.theme.accent),
            wrap::span(&format!("  {}", document.around(here).unwrap_or_default()), app.theme.dim),
        ];
        Row::new(
            wrap::spread(left, Span::styled(position, app.theme.dim), columns),
            Some(ViewerAction::Menu.into()),
        )
    }

    fn menu(&self) -> Picker {
        let path = &self.document.file.path;
        let blame = if self.document.blame.is_empty() { "Blame" } else { "Hide blame" };
        let choices = [
            choice("Outline", "its definitions", ViewerAction::Outline),
            choice("Go to line", "", ViewerAction::GoTo),
            choice(blame, "who wrote each line", ViewerAction::Blame),
            choice("History", "its commits", UiCommand::History(path.clone())),
            choice("Open in $EDITOR", "", UiCommand::Edit(self.place())),
        ];
        Picker::new(path, choices)
    }

    fn outline(&self) -> Picker {
        let choices = self.document.outline().into_iter().map(|found| {
            let label = format!("{}{}", "  ".repeat(found.depth), found.label);
            choice(
                label,
                found.first_line.to_string(),
                ViewerAction::Select(found.first_line - 1..found.first_line),
            )
        });
        Picker::new("Outline", choices).if_empty("No definition was found in this file.").taking_any_word()
    }
}

/// Attaches the selected lines to the prompt. With none selected, the prompt gets the file's name.
fn ask(app: &mut App) {
    let Some(Viewer { document, selected, .. }) = app.overlay.pane::<Viewer>() else { return };
    let path = &document.file.path;
    let text = &document.lines.text[document.lines.bytes(selected.clone())];
    let problem = if document.file.is_excluded {
        format!("The `exclude` setting keeps {path} from the model.")
    } else if text.len() > MAX_ASKED_BYTES {
        "That is too much for a prompt. Select fewer lines, or just name the file.".to_owned()
    } else if app.composer.attachments.len() >= attach::MAX_ATTACHMENTS {
        attach::too_many().to_string()
    } else {
        let last = if selected.len() > 1 { format!("-{}", selected.end) } else { String::new() };
        let place =
            if text.is_empty() { path.clone() } else { format!("{path}:{}{last}", selected.start + 1) };
        let lines = (!text.is_empty()).then(|| attach::of_text(&place, text));
        app.composer.attachments.extend(lines.filter(|lines| !app.composer.attachments.contains(lines)));
        app.composer.buffer.insert(&format!("{place} "), app.now);
        app.composer.is_typing = true;
        return;
    };
    app.flash(&problem);
}

impl Pane for Viewer {
    fn draw(&self, app: &App, columns: usize, height: usize) -> Window {
        let Self { document, scroller, .. } = self;
        let footer = self.matches.as_ref().map(|matches| {
            let steps =
                [("‹", ViewerAction::Step(-1)), ("›", ViewerAction::Step(1)), ("×", ViewerAction::EndFind)];
            let steps = steps.map(|(label, action)| button(label, action)).into();
            links::bar(vec![Span::styled(matches.label(), app.theme.dim)], steps, app.theme.accent, columns)
        });
        let height = height.saturating_sub(1 + usize::from(footer.is_some()));
        let without = |indent: &str| {
            scroller.forget(0);
            scroller.window(document.lines.len().max(1), columns, height, |index| {
                if document.lines.len() == 0 {
                    return scroll::rows(wrap::prose("This file is empty.", app.theme.dim, columns), None);
                }
                let found = self.matches.as_ref().map(|matches| &matches.pattern);
                let look = LineLook { indent, is_selected: self.selected.contains(&index), found };
                document.rows(index, &look, columns, &app.theme)
            })
        };
        // With less indentation more lines come into sight, and they may share less of it.
        let mut window = without("");
        let mut seen = window.items();
        let mut indent = "";
        loop {
            seen = seen.start.min(window.items().start)..seen.end.max(window.items().end);
            let shared = wrap::shared_indent(seen.clone().map(|index| document.lines.get(index)));
            if std::mem::replace(&mut indent, shared) == shared {
                break;
            }
            window = without(indent);
        }
        window.header = Some(self.header(&window, app, columns));
        window.footer = footer;
        window
    }

    fn scroller(&mut self) -> &mut Scroller {
        &mut self.scroller
    }

    fn buttons(&self, app: &App) -> Vec<Button> {
        let ask = match app.composer.trimmed() {
            "" => button("Ask", ViewerAction::Ask).at(0),
            _ => button("Send", UiAction::Submit).next(),
        };
        let find = button("Find", UiCommand::Find(String::new())).at(2);
        vec![ask, button("Edit", ViewerAction::Edit).at(1), find, back()]
    }

    fn submit(&self, text: &str, _app: &App) -> Option<UiAction> {
        let said = command::bare(text);
        let (verb, words) = text.trim().split_once(' ').unwrap_or_default();
        let is_one_word = !words.contains(' ');
        let action = match (said.as_str(), verb.to_lowercase().as_str()) {
            ("next", _) => ViewerAction::Step(1),
            ("previous", _) => ViewerAction::Step(-1),
            ("outline", _) => ViewerAction::Outline,
            ("blame", _) => ViewerAction::Blame,
            ("edit", _) => ViewerAction::Edit,
            ("ask", _) => ViewerAction::Ask,
            ("history", _) => return Some(UiCommand::History(self.document.file.path.clone()).into()),
            ("find", _) => return Some(UiCommand::Find(String::new()).into()),
            // "find the bug in this" is a prompt.
            (_, "find") if is_one_word || Matches::find(words, &self.document.lines, 0).is_some() => {
                ViewerAction::Find(words.to_owned())
            }
            (_, "uses" | "definition") if is_one_word => return Some(Browse::Name(words.to_owned()).into()),
            _ => ViewerAction::Select(parse_lines(&said)?),
        };
        Some(action.into())
    }

    fn key(&self, key: KeyBinding, _app: &App) -> Option<UiAction> {
        match key {
            KeyBinding::Next => Some(ViewerAction::Step(1).into()),
            KeyBinding::Previous => Some(ViewerAction::Step(-1).into()),
            KeyBinding::Comment => Some(ViewerAction::Ask.into()),
            _ => None,
        }
    }

    fn is_browsed(&self) -> bool {
        true
    }

    fn shown(&mut self, window: &Window, _at: Instant) {
        self.on_screen = window.items();
    }

    fn files_changed(&self) -> Option<UiAction> {
        Some(ViewerAction::Reload.into())
    }

    fn outlasts_cards(&self) -> bool {
        true
    }

    fn find(&self, wanted: &str) -> Option<UiAction> {
        Some(ViewerAction::Find(wanted.to_owned()).into())
    }
}

impl PaneAction for ViewerAction {
    fn run(&self, app: &mut App) {
        let Some(viewer) = app.overlay.pane::<Viewer>() else { return };
        let path = viewer.document.file.path.clone();
        match self.clone() {
            Self::Tap(line) => viewer.tap(line),
            Self::Name(line, name) => {
                (viewer.selected, viewer.is_extending) = (line..line + 1, false);
                Browse::Name(name).run(app);
            }
            Self::Select(lines) => {
                let count = viewer.document.lines.len();
                viewer.select(lines.clone());
                if lines.start >= count.max(1) {
                    app.flash(&format!("The file ends at line {count}."));
                }
            }
            Self::Step(by) => {
                let near =
                    viewer.here().saturating_add_signed(if viewer.selected.is_empty() { 0 } else { by });
                let line = viewer.matches.as_mut().map_or(near, |matches| matches.step(by));
                viewer.select(line..line + 1);
            }
            Self::Find(wanted) => {
                viewer.matches = Matches::find(&wanted, &viewer.document.lines, viewer.here());
                match viewer.matches.as_ref().map(Matches::line) {
                    Some(line) => viewer.select(line..line + 1),
                    None => app.flash("That is not in this file. /search looks in all."),
                }
            }
            Self::EndFind => viewer.matches = None,
            Self::Menu | Self::Outline => {
                let picker = if *self == Self::Menu { viewer.menu() } else { viewer.outline() };
                app.push(picker);
            }
            Self::GoTo => {
                let field = Field::new("Go to line", |app, said| match parse_lines(said) {
                    Some(lines) => {
                        app.close_field();
                        Self::Select(lines).run(app);
                    }
                    None => app.flash("Give a number, such as 12 or 12-15."),
                });
                app.composer.open_field(field, "", app.now);
            }
            Self::Blame if !viewer.document.blame.is_empty() => viewer.document.blame.clear(),
            Self::Blame => app.look_up(Query::Blame(path.clone()), move |app, answer| {
                let viewer = app.overlay.pane::<Viewer>().filter(|viewer| viewer.document.file.path == path);
                if let (Some(viewer), Answer::Blame(ranges)) = (viewer, answer) {
                    viewer.document.blame = ranges;
                }
            }),
            Self::Edit if viewer.selected.is_empty() => app.flash("Tap a line's number first, or say it."),
            Self::Edit => {
                let lines = viewer.selected.clone();
                viewer.select(lines.clone());
                hand_edit::open(app, &path, lines);
            }
            Self::Ask => ask(app),
            Self::Reload => app.outbox.ask(Op::Query(Query::File(path)), reload),
        }
    }
}

/// Keeps the place.
fn reload(app: &mut App, answer: Answer) {
    let (Some(viewer), Answer::File(file)) = (app.overlay.pane::<Viewer>(), answer) else { return };
    if file.path == viewer.document.file.path && file.text != viewer.document.lines.text {
        viewer.document = Document::new(file);
        viewer.matches = None;
        let count = viewer.document.lines.len();
        viewer.selected = viewer.selected.start.min(count)..viewer.selected.end.min(count);
    }
}
