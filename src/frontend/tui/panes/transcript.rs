//! The conversation: prompts, streamed Markdown, and one line for each call, which opens on a tap.

use super::diff::{DiffDoc, Marks};
use crate::base::text;
use crate::frontend::tui::action::Action;
use crate::frontend::tui::scroll::{self, Row, Scroller, Window};
use crate::frontend::tui::theme::Theme;
use crate::frontend::tui::{markdown, wrap};
use crate::tools::registry;
use crate::types::event::{CallResult, Decision, Event, Outcome, Source, Status};
use crate::types::message::Call;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

const MAX_DETAIL_BYTES: usize = 24_000;

enum Entry {
    Prompt(String),
    /// One Markdown block. `true` if a blank line leads it.
    Said(String, bool),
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
    entries: Vec<Entry>,
    /// Where the reply that is streaming begins.
    streaming: Option<usize>,
    /// The last item, after the entries, says what is happening now.
    pub(crate) scroller: Scroller,
}

impl Transcript {
    pub(crate) fn new() -> Self {
        Self { entries: Vec::new(), streaming: None, scroller: Scroller::following() }
    }

    /// A reply that is streaming stays last.
    fn push(&mut self, entry: Entry) {
        let position = self.streaming.unwrap_or(self.entries.len());
        self.entries.insert(position, entry);
        self.streaming = self.streaming.map(|start| start + 1);
        self.scroller.forget(position);
    }

    pub(crate) fn plain(&mut self, text: &str) {
        self.push(Entry::Plain(text.to_owned()));
    }

    pub(crate) fn note(&mut self, text: &str) {
        self.push(Entry::Note(text.to_owned()));
    }

    pub(crate) fn problem(&mut self, text: &str) {
        if !matches!(self.entries.last(), Some(Entry::Problem(last)) if last == text) {
            self.push(Entry::Problem(text.to_owned()));
        }
    }

    pub(crate) fn stream(&mut self, piece: &str) {
        let start = *self.streaming.get_or_insert(self.entries.len());
        let open = if self.entries.len() > start { self.entries.pop() } else { None };
        let (text, has_gap) =
            if let Some(Entry::Said(text, has_gap)) = open { (text, has_gap) } else { Default::default() };
        self.scroller.forget(self.entries.len());
        let blocks = markdown::blocks(&(text + piece), has_gap);
        self.entries.extend(blocks.into_iter().map(|(block, has_gap)| Entry::Said(block, has_gap)));
    }

    pub(crate) fn discard_stream(&mut self) {
        if let Some(start) = self.streaming.take() {
            self.entries.truncate(start);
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
            Event::Prompt { text } => self.push(Entry::Prompt(text.clone())),
            Event::Phrase { said, .. } if !said.is_empty() => self.push(Entry::Prompt(said.clone())),
            Event::Decided { decision: Decision::Deny(note), .. } if !note.is_empty() => {
                self.push(Entry::Prompt(note.clone()))
            }
            Event::Context { source: Source::Attachment, note: name, .. } | Event::Image { name, .. } => {
                self.note(&format!("Attached {name}"))
            }
            Event::Context { note, .. } if !note.is_empty() => self.note(note),
            Event::Reply(reply) => self.said(&reply.text()),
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
            self.push(Entry::Call { call: call.clone(), result: None, is_open: false });
        }
        // What the user asked for by name, they want to read.
        if let (Event::Phrase { .. }, Some(Entry::Call { is_open, .. })) = (event, self.entries.last_mut()) {
            *is_open = true;
        }
    }

    pub(crate) fn end(&mut self, status: Status, text: &str) {
        self.discard_stream();
        let is_shown = |entry: &Entry| matches!(entry, Entry::Call { result: Some(result), is_open: true, .. } if result.output.text == text);
        match status {
            Status::Done | Status::NeedsApproval => {}
            Status::Cancelled if matches!(self.entries.last(), Some(Entry::Note(last)) if last == text) => {}
            Status::Cancelled => self.note(text),
            _ if self.entries.iter().rev().take(4).any(is_shown) => {}
            _ => self.problem(text),
        }
    }

    fn finish_call(&mut self, finished: &CallResult) {
        let position = self
            .entries
            .iter()
            .rposition(|entry| matches!(entry, Entry::Call { call, .. } if call.id == finished.call));
        if let Some((position, Entry::Call { result, is_open, .. })) =
            position.map(|position| (position, &mut self.entries[position]))
        {
            let output = &finished.output;
            *is_open = (*is_open && finished.not_run.is_none()) || !output.surprise.is_empty();
            *result = Some(Box::new(finished.clone()));
            self.scroller.forget(position);
        }
    }

    /// An entry, by default the last call.
    pub(crate) fn toggle(&mut self, entry: Option<usize>) {
        let position = entry
            .or_else(|| self.entries.iter().rposition(|entry| matches!(entry, Entry::Call { .. })))
            .unwrap_or(0);
        if let Some(Entry::Call { is_open, .. }) = self.entries.get_mut(position) {
            *is_open = !*is_open;
            self.scroller.forget(position);
            self.scroller.hold();
        }
    }

    pub(crate) fn window(
        &mut self,
        activity: &[Line<'static>],
        columns: usize,
        height: usize,
        theme: &Theme,
    ) -> Window {
        self.scroller.forget(self.entries.len());
        self.scroller.window(self.entries.len() + 1, columns, height, |index| match self.entries.get(index) {
            Some(entry) => render(entry, index, columns, theme),
            None => scroll::rows(activity.iter().cloned(), None),
        })
    }
}

fn render(entry: &Entry, index: usize, columns: usize, theme: &Theme) -> Vec<Row> {
    let gap = |is_wanted: bool| is_wanted.then(Line::default).into_iter();
    let lines = match entry {
        Entry::Prompt(said) => gap(index > 0)
            .chain(wrap::paragraph(
                &text::clip(said, MAX_DETAIL_BYTES),
                Style::new().bold(),
                Span::styled("› ", theme.accent),
                columns,
            ))
            .collect(),
        Entry::Said(block, follows) => gap(*follows).chain(markdown::render(block, columns, theme)).collect(),
        Entry::Plain(said) => wrap::prose(said, Style::new(), columns),
        Entry::Note(note) => wrap::paragraph(note, theme.dim, Span::styled("· ", theme.dim), columns),
        Entry::Problem(problem) => {
            wrap::paragraph(problem, theme.error, Span::styled("! ", theme.error), columns)
        }
        Entry::Call { call, result, is_open } => {
            return scroll::rows(
                call_lines(call, result.as_deref(), *is_open, columns, theme),
                Some(&Action::Toggle(index)),
            );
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
    let arguments = call.sendable_arguments();
    let detail = |text: &str, lead: &'static str, style| {
        wrap::paragraph(&text::clip(text, MAX_DETAIL_BYTES), style, Span::styled(lead, style), columns)
    };
    if wrap::width(&title) + wrap::width(summary) + 3 > columns || title.ends_with('…') {
        lines.extend(detail(arguments["command"].as_str().unwrap_or(&title), "  ", theme.code));
    }
    for (key, lead, style) in
        [("old_string", "− ", theme.error), ("new_string", "+ ", theme.ok), ("content", "+ ", theme.ok)]
    {
        lines.extend(detail(arguments[key].as_str().unwrap_or_default(), lead, style));
    }
    let Some(output) = result.map(|result| &result.output) else { return lines };
    if output.surprise.is_empty() {
        lines.extend(detail(&output.text, "  ", Style::new()));
    } else {
        let told = output
            .text
            .lines()
            .enumerate()
            .filter(|(index, line)| *index < 2 || line.starts_with("Secret: "));
        lines.extend(told.flat_map(|(_, line)| detail(line, "  ", theme.warning)));
        let doc = DiffDoc::new(output.surprise.clone());
        lines.extend(
            doc.items
                .iter()
                .take(200)
                .flat_map(|item| doc.render(item, Marks::default(), &[], columns, theme)),
        );
    }
    lines
}
