//! The conversation: prompts, streamed Markdown, and one line for each call, which opens on a tap.

use super::Pane;
use super::diff::{DiffDoc, DiffMarks};
use crate::base::text;
use crate::frontend::tui::action::{Button, PaneAction, UiAction};
use crate::frontend::tui::app::App;
use crate::frontend::tui::scroll::{self, Row, Scroller, Window};
use crate::frontend::tui::theme::Theme;
use crate::frontend::tui::{addresses, chrome, markdown, next_steps, wrap};
use crate::tools::registry;
use crate::tools::tool::CallDetail;
use crate::types::event::{CallResult, Decision, Event, Outcome, Output, Source, Status};
use crate::types::message::Call;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

const MAX_DETAIL_BYTES: usize = 24_000;

enum Passage {
    Prompt(String),
    /// One Markdown block. `true` if a blank line leads it.
    Markdown(String, bool),
    Call {
        call: Call,
        result: Option<Box<CallResult>>,
        is_open: bool,
    },
    Plain(String),
    Note(String),
    Problem(String),
}

pub(crate) struct Transcript {
    passages: Vec<Passage>,
    /// Where the reply that is streaming begins.
    streaming: Option<usize>,
    /// The last item, after the passages, says what is happening now.
    scroller: Scroller,
}

impl Transcript {
    pub(crate) fn new() -> Self {
        Self { passages: Vec::new(), streaming: None, scroller: Scroller::following() }
    }

    /// A reply that is streaming stays last.
    fn push(&mut self, passage: Passage) {
        let position = self.streaming.unwrap_or(self.passages.len());
        self.passages.insert(position, passage);
        self.streaming = self.streaming.map(|start| start + 1);
        self.scroller.forget(position);
    }

    pub(crate) fn plain(&mut self, text: &str) {
        self.push(Passage::Plain(text.to_owned()));
    }

    pub(crate) fn note(&mut self, text: &str) {
        self.push(Passage::Note(text.to_owned()));
    }

    pub(crate) fn problem(&mut self, text: &str) {
        if !matches!(self.passages.last(), Some(Passage::Problem(last)) if last == text) {
            self.push(Passage::Problem(text.to_owned()));
        }
    }

    pub(crate) fn stream(&mut self, piece: &str) {
        let start = *self.streaming.get_or_insert(self.passages.len());
        let open = if self.passages.len() > start { self.passages.pop() } else { None };
        let (text, has_gap) = if let Some(Passage::Markdown(text, has_gap)) = open {
            (text, has_gap)
        } else {
            Default::default()
        };
        self.scroller.forget(self.passages.len());
        let blocks = markdown::blocks(&(text + piece), has_gap);
        self.passages.extend(blocks.into_iter().map(|(block, has_gap)| Passage::Markdown(block, has_gap)));
    }

    pub(crate) fn discard_stream(&mut self) {
        if let Some(start) = self.streaming.take() {
            self.passages.truncate(start);
            self.scroller.forget(start);
        }
    }

    fn said(&mut self, text: &str) {
        self.discard_stream();
        if !text.trim().is_empty() {
            self.stream(text);
            self.streaming = None;
        }
    }

    pub(crate) fn apply(&mut self, event: &Event) {
        match event {
            Event::Prompt { text } => self.push(Passage::Prompt(text.clone())),
            Event::Phrase { said, .. } if !said.is_empty() => self.push(Passage::Prompt(said.clone())),
            Event::Decided { decision: Decision::Deny(note), .. } if !note.is_empty() => {
                self.push(Passage::Prompt(note.clone()))
            }
            Event::Context { source: Source::Attachment, note: name, .. } | Event::Image { name, .. } => {
                self.note(&format!("Attached {name}"))
            }
            Event::Context { note, .. } if !note.is_empty() => self.note(note),
            Event::Reply(reply) => {
                reply.searches().for_each(|search| self.note(&search.line()));
                self.said(&reply.text());
            }
            Event::Trimmed { .. } => self.note("Old outputs and images are left out to save data."),
            Event::Partial { text } => self.said(text),
            Event::Result(result) => self.finish_call(result),
            Event::Reconciled { title, outcome, .. } => {
                self.note(&format!("Settled: {title} {}", outcome.name()))
            }
            Event::Planning { on: true } => {
                self.note("Planning: nothing changes until you accept a plan. `/plan off` ends it.")
            }
            Event::Compacted { .. } => self.note("The history was summarized to make room."),
            Event::Notice { text } => self.note(text),
            Event::RunEnded { status, text, .. } => self.end(*status, text),
            _ => {}
        }
        for call in event.calls() {
            self.push(Passage::Call { call: call.clone(), result: None, is_open: false });
        }
        // What the user asked for by name, they want to read.
        if let (Event::Phrase { .. }, Some(Passage::Call { is_open, .. })) = (event, self.passages.last_mut())
        {
            *is_open = true;
        }
    }

    pub(crate) fn end(&mut self, status: Status, text: &str) {
        self.discard_stream();
        let is_shown = |passage: &Passage| matches!(passage, Passage::Call { result: Some(result), is_open: true, .. } if result.output.text == text);
        match status {
            Status::Done | Status::NeedsApproval => {}
            Status::Cancelled if matches!(self.passages.last(), Some(Passage::Note(last)) if last == text) => {
            }
            Status::Cancelled => self.note(text),
            _ if self.passages.iter().rev().take(4).any(is_shown) => {}
            _ => self.problem(text),
        }
    }

    fn finish_call(&mut self, finished: &CallResult) {
        let position = self
            .passages
            .iter()
            .rposition(|passage| matches!(passage, Passage::Call { call, .. } if call.id == finished.call));
        if let Some((position, Passage::Call { result, is_open, .. })) =
            position.map(|position| (position, &mut self.passages[position]))
        {
            *is_open = (*is_open && finished.not_run.is_none()) || !finished.output.surprise.is_empty();
            *result = Some(Box::new(finished.clone()));
            self.scroller.forget(position);
        }
    }

    /// A passage, by default the last call.
    pub(crate) fn toggle(&mut self, passage: Option<usize>) {
        let position = passage
            .or_else(|| self.passages.iter().rposition(|passage| matches!(passage, Passage::Call { .. })))
            .unwrap_or(0);
        if let Some(Passage::Call { is_open, .. }) = self.passages.get_mut(position) {
            *is_open = !*is_open;
            self.scroller.forget(position);
            self.scroller.hold();
        }
    }
}

impl Pane for Transcript {
    fn draw(&self, app: &App, columns: usize, height: usize) -> Window {
        self.scroller.forget(self.passages.len());
        self.scroller.window(self.passages.len() + 1, columns, height, |index| {
            match self.passages.get(index) {
                Some(passage) => render(passage, index, columns, app),
                None => scroll::rows(chrome::activity(app, columns), None),
            }
        })
    }

    fn scroller(&mut self) -> &mut Scroller {
        &mut self.scroller
    }

    fn buttons(&self, app: &App) -> Vec<Button> {
        next_steps::buttons(app)
    }

    fn submit(&self, _text: &str, _app: &App) -> Option<UiAction> {
        None
    }
}

#[derive(Debug, PartialEq)]
struct Toggle(usize);

impl PaneAction for Toggle {
    fn run(&self, app: &mut App) {
        app.session.transcript.toggle(Some(self.0));
    }
}

fn render(passage: &Passage, index: usize, columns: usize, app: &App) -> Vec<Row> {
    let theme = &app.theme;
    let linked = |mut rows: Vec<Row>, text: &str| {
        if app.setup.has_browser {
            addresses::link(&mut rows, text, columns, theme);
        }
        rows
    };
    let gap = |is_wanted: bool| is_wanted.then(Line::default).into_iter();
    let marked = |mark, text: &str, style| wrap::paragraph(text, style, Span::styled(mark, style), columns);
    let lines = match passage {
        Passage::Prompt(said) => {
            let said = text::clip(said, MAX_DETAIL_BYTES);
            let lead = Span::styled("› ", theme.accent);
            gap(index > 0).chain(wrap::paragraph(&said, Style::new().bold(), lead, columns)).collect()
        }
        Passage::Markdown(block, follows) => {
            let lines = gap(*follows).chain(markdown::render(block, columns, theme));
            return linked(scroll::rows(lines, None), block);
        }
        Passage::Plain(said) => wrap::prose(said, Style::new(), columns),
        Passage::Note(note) => marked("· ", note, theme.dim),
        Passage::Problem(problem) => marked("! ", problem, theme.error),
        Passage::Call { call, result, is_open } => {
            let toggle = Toggle(index).into();
            let lines = call_lines(call, result.as_deref(), *is_open, columns, theme);
            let mut rows = scroll::rows(lines, Some(&toggle));
            if let Some(output) = result.as_ref().map(|result| &result.output) {
                let lines = if *is_open { output_lines(output, columns, theme) } else { Vec::new() };
                let is_command = matches!(registry::detail(call), Some(CallDetail::Command(_)));
                let printed = if is_command { output.text.as_str() } else { "" };
                rows.extend(linked(scroll::rows(lines, Some(&toggle)), printed));
            }
            return rows;
        }
    };
    scroll::rows(lines, None)
}

fn call_lines(
    call: &Call,
    result: Option<&CallResult>,
    is_open: bool,
    columns: usize,
    theme: &Theme,
) -> Vec<Line<'static>> {
    let mark = match result.map(|result| result.outcome) {
        None => Span::styled("· ", theme.dim),
        Some(Outcome::Succeeded) => Span::styled("✓ ", theme.ok),
        Some(Outcome::Failed) => Span::styled("✗ ", theme.error),
        Some(Outcome::Unknown) => Span::styled("? ", theme.warning),
    };
    let summary = result.map_or("", |result| match result.output.summary.as_str() {
        "" if result.outcome == Outcome::Failed && !is_open => "failed",
        summary => summary,
    });
    let title = registry::title(call);
    let mut lines = vec![wrap::spread(
        vec![mark, wrap::span(&title, theme.dim)],
        wrap::span(summary, theme.dim),
        columns,
    )];
    if !is_open {
        return lines;
    }
    let is_cut = wrap::width(&title) + wrap::width(summary) + 3 > columns || title.ends_with('…');
    let (whole, removed, added) = match registry::detail(call) {
        Some(CallDetail::Command(command)) => (command, String::new(), String::new()),
        Some(CallDetail::Edit { old, new, .. }) => (title, old, new),
        Some(CallDetail::Write { content, .. }) => (title, String::new(), content),
        None => (title, String::new(), String::new()),
    };
    if is_cut {
        lines.extend(detail(&whole, "  ", theme.code, columns));
    }
    lines.extend(detail(&removed, "− ", theme.error, columns));
    lines.extend(detail(&added, "+ ", theme.ok, columns));
    lines
}

fn output_lines(output: &Output, columns: usize, theme: &Theme) -> Vec<Line<'static>> {
    if output.surprise.is_empty() {
        return detail(&output.text, "  ", Style::new(), columns);
    }
    let told = output.text.lines().take(2).chain(output.warnings.iter().map(String::as_str));
    let doc = DiffDoc::new(output.surprise.clone());
    let changes = doc
        .items
        .iter()
        .take(200)
        .flat_map(|item| doc.render(item, DiffMarks::default(), &[], columns, theme));
    told.flat_map(|line| detail(line, "  ", theme.warning, columns)).chain(changes).collect()
}

fn detail(text: &str, lead: &'static str, style: Style, columns: usize) -> Vec<Line<'static>> {
    wrap::paragraph(&text::clip(text, MAX_DETAIL_BYTES), style, Span::styled(lead, style), columns)
}
