//! A call in the transcript: one line that says how it ended, and what a tap opens under it.

use super::verdict::{self, Verdict};
use super::{MAX_DETAIL_BYTES, TranscriptAction};
use crate::base::text;
use crate::frontend::tui::action::{UiAction, button, offered};
use crate::frontend::tui::app::App;
use crate::frontend::tui::browse::Browse;
use crate::frontend::tui::panes::diff::{DiffDoc, DiffMarks};
use crate::frontend::tui::panes::output;
use crate::frontend::tui::scroll::{self, Row};
use crate::frontend::tui::theme::Theme;
use crate::frontend::tui::wrap::{self, Break};
use crate::frontend::tui::{addresses, links};
use crate::state::policy::read_only;
use crate::system::process::LiveOutput;
use crate::tools::registry;
use crate::tools::tool::{CallDetail, ToolKind};
use crate::types::event::{CallResult, Outcome, Output};
use crate::types::message::Call;
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use std::collections::HashSet;
use std::time::Instant;

const INDENT: &str = "  ";
/// Output with more lines offers a pane of its own.
const SHORT_LINES: usize = 10;

const LIVE_LINES: usize = 3;

pub(super) struct Running {
    pub(super) since: Instant,
    pub(super) output: LiveOutput,
    last_lines: Vec<String>,
}

impl Running {
    pub(super) fn new(output: LiveOutput, since: Instant) -> Self {
        Self { since, last_lines: output.last_lines(LIVE_LINES), output }
    }

    pub(super) fn refresh(&mut self, wake: impl FnOnce() + Send + 'static) {
        self.output.watch(wake);
        self.last_lines = self.output.last_lines(LIVE_LINES);
    }
}

pub(super) struct CallView {
    pub(super) id: String,
    pub(super) title: String,
    /// What it runs, if it is a command.
    pub(super) command: Option<String>,
    pub(super) result: Option<CallResult>,
    pub(super) running: Option<Running>,
    pub(super) is_open: bool,
    /// It only looked, and the user has shown no interest in it.
    pub(super) may_fold: bool,
    call: Call,
    pan: usize,
}

impl CallView {
    pub(super) fn new(call: &Call, is_open: bool) -> Self {
        let command = match registry::detail(call) {
            Some(CallDetail::Command(command)) => Some(command),
            _ => None,
        };
        let title = registry::title(call);
        Self {
            id: call.id.clone(),
            title,
            command,
            result: None,
            running: None,
            is_open,
            may_fold: false,
            call: call.clone(),
            pan: 0,
        }
    }

    pub(super) fn finish(&mut self, result: &CallResult) {
        self.is_open = (self.is_open && result.not_run.is_none()) || !result.output.surprise.is_empty();
        self.may_fold = !self.is_open && result.outcome == Outcome::Succeeded && self.is_look();
        self.result = Some(result.clone());
        self.running = None;
    }

    pub(super) fn output(&self) -> &str {
        self.result.as_ref().map_or("", |result| &result.output.text)
    }

    pub(super) fn pan(&mut self, by: isize) {
        self.pan = output::panned_by(self.pan, by, self.output().lines());
    }

    fn verb(&self) -> &str {
        self.title.split(' ').next().unwrap_or_default()
    }

    fn kind(&self) -> Option<ToolKind> {
        registry::kind(&self.call.name, &self.call.sendable_arguments())
    }

    fn is_look(&self) -> bool {
        ["read", "search", "git"].contains(&self.verb()) && self.kind() == Some(ToolKind::Look)
    }

    /// A test run that says it failed has failed, whatever its exit code: `npm test || true`.
    fn ending(&self, theme: &Theme) -> (Span<'static>, String) {
        let failed = Span::styled("✗ ", theme.error);
        let Some(result) = &self.result else { return (Span::styled("· ", theme.dim), String::new()) };
        let own = result.output.summary.clone();
        let counted = self.command.as_ref().and_then(|command| {
            verdict::of(&result.output.text).filter(|_| !read_only::may_be_read_only(command))
        });
        match (result.outcome, counted) {
            (Outcome::Unknown, _) => (Span::styled("? ", theme.warning), own),
            (_, Some(Verdict::Failing(count))) if own.is_empty() => (failed, format!("{count} failing")),
            (_, Some(Verdict::Failing(count))) => (failed, format!("{count} failing, {own}")),
            (Outcome::Failed, _) if own.is_empty() && !self.is_open => (failed, "failed".to_owned()),
            (Outcome::Failed, _) => (failed, own),
            (Outcome::Succeeded, counted) => {
                let summary = match counted {
                    Some(Verdict::Passing(count)) => format!("{count} passing"),
                    _ if own.is_empty() && self.command.is_some() => "done".to_owned(),
                    _ => own,
                };
                (Span::styled("✓ ", theme.ok), summary)
            }
        }
    }

    pub(super) fn rows(&self, position: usize, columns: usize, app: &App) -> Vec<Row> {
        let theme = &app.theme;
        if let Some(running) = &self.running {
            let seconds = app.now.saturating_duration_since(running.since).as_secs();
            let time = Span::styled(format!("{}:{:02}", seconds / 60, seconds % 60), theme.dim);
            let title = wrap::spread(
                vec![Span::styled("◌ ", theme.accent), wrap::span(&self.title, Style::new())],
                time,
                columns,
            );
            let printed = running.last_lines.iter().map(|line| {
                let text =
                    wrap::panned(&wrap::tabulated(line), 0, columns.saturating_sub(2), theme.dim, theme.dim);
                Line::from_iter([Span::styled("│ ", theme.dim)].into_iter().chain(text))
            });
            return scroll::rows(
                [title].into_iter().chain(printed),
                Some(&TranscriptAction::ShowOutput(position).into()),
            );
        }
        let toggle = TranscriptAction::Toggle(position).into();
        let (mark, summary) = self.ending(theme);
        let line = wrap::spread(
            vec![mark, wrap::span(&self.title, theme.dim)],
            wrap::span(&summary, theme.dim),
            columns,
        );
        let mut rows = scroll::rows([line], Some(&toggle));
        if self.kind() == Some(ToolKind::Commit)
            && summary.len() == 7
            && summary.bytes().all(|digit| digit.is_ascii_hexdigit())
        {
            links::mark(
                &mut rows,
                vec![(summary.clone(), Browse::Commit(summary.clone()).into())],
                Style::new().underlined(),
            );
        }
        let mut below = Vec::new();
        if self.is_open {
            let is_cut =
                wrap::width(&self.title) + wrap::width(&summary) + 3 > columns || self.title.ends_with('…');
            rows.extend(scroll::rows(self.arguments(is_cut, columns, theme), Some(&toggle)));
            below = match &self.result {
                Some(_) if self.command.is_some() => self.printed(position, columns, theme),
                Some(result) => {
                    let mut rows = scroll::rows(output_lines(&result.output, columns, theme), Some(&toggle));
                    links::link_places(&mut rows, self.output());
                    rows
                }
                None => Vec::new(),
            };
        }
        if app.setup.has_browser && self.command.is_some() {
            addresses::link(&mut below, self.output(), columns, theme);
        }
        [rows, below].concat()
    }

    fn arguments(&self, is_cut: bool, columns: usize, theme: &Theme) -> Vec<Line<'static>> {
        let whole = self.command.as_ref().unwrap_or(&self.title);
        let (removed, added) = match registry::detail(&self.call) {
            Some(CallDetail::Edit { old, new, .. }) => (old, new),
            Some(CallDetail::Write { content, .. }) => (String::new(), content),
            Some(CallDetail::Command(_)) | None => Default::default(),
        };
        let indent = wrap::shared_indent(removed.lines().chain(added.lines()));
        [
            code(if is_cut { whole } else { "" }, "", INDENT, theme.code, columns),
            code(&removed, indent, "− ", theme.error, columns),
            code(&added, indent, "+ ", theme.ok, columns),
        ]
        .concat()
    }

    /// A table or a trace keeps its columns, and pans. Sentences wrap, as thumb's own notes in brackets always do.
    fn printed(&self, position: usize, columns: usize, theme: &Theme) -> Vec<Row> {
        let text = text::clip(self.output(), MAX_DETAIL_BYTES);
        let lines: Vec<String> = text.lines().map(wrap::tabulated).collect();
        let room = columns.saturating_sub(INDENT.len());
        let is_note = |line: &str| line.starts_with('[') && line.ends_with(']');
        let wide: Vec<&String> =
            lines.iter().filter(|line| !is_note(line) && wrap::width(line) > room).collect();
        let keeps_columns =
            wide.len() > 2 || (!wide.is_empty() && lines.iter().any(|line| line.trim_end().contains("  ")));
        let show_all = TranscriptAction::ShowOutput(position).into();
        let mut rows = Vec::new();
        for line in &lines {
            if keeps_columns && !is_note(line) {
                let spans = [Span::raw(INDENT)].into_iter().chain(wrap::panned(
                    line,
                    self.pan,
                    room,
                    Style::new(),
                    theme.dim,
                ));
                let mut row = Row::new(Line::from_iter(spans), Some(UiAction::clone(&show_all)));
                links::link_panned(&mut row, line, self.pan, INDENT.len());
                rows.push(row);
            } else {
                let lead = [Span::raw(INDENT)];
                let mut own = scroll::rows(
                    wrap::wrap(&[Span::raw(line)], columns, &lead, &lead, Break::Words),
                    Some(&show_all),
                );
                links::link_places(&mut own, line);
                rows.extend(own);
            }
        }
        if keeps_columns || lines.len() > SHORT_LINES {
            let links = offered([
                (keeps_columns, button("‹", TranscriptAction::Pan(position, -1))),
                (keeps_columns, button("›", TranscriptAction::Pan(position, 1))),
                (true, button("Output", show_all)),
            ]);
            rows.push(links::bar(Vec::new(), links, theme.accent, columns));
        }
        rows
    }
}

/// "read 2 files, 1 search".
pub(super) fn folded(looks: &[&CallView], columns: usize, theme: &Theme) -> Line<'static> {
    let of = |verb: &'static str| looks.iter().filter(move |look| look.verb() == verb);
    let files = of("read").map(|look| &look.title).collect::<HashSet<_>>().len();
    let searches = of("search").count();
    let parts = [
        (files, format!("read {}", text::count(files, "file"))),
        (searches, format!("{searches} {}", if searches == 1 { "search" } else { "searches" })),
        (of("git").count(), "looked at git".to_owned()),
    ];
    let parts: Vec<String> =
        parts.into_iter().filter(|(count, _)| *count > 0).map(|(_, words)| words).collect();
    wrap::line(vec![Span::styled("✓ ", theme.ok), Span::styled(parts.join(", "), theme.dim)], columns)
}

fn output_lines(output: &Output, columns: usize, theme: &Theme) -> Vec<Line<'static>> {
    let prose = |text: &str, style| {
        wrap::paragraph(&text::clip(text, MAX_DETAIL_BYTES), style, Span::raw(INDENT), columns)
    };
    if output.surprise.is_empty() {
        return prose(&output.text, Style::new());
    }
    let told = output.text.lines().take(2).chain(output.warnings.iter().map(String::as_str));
    let doc = DiffDoc::new(output.surprise.clone());
    let changes = doc
        .items
        .iter()
        .take(200)
        .flat_map(|item| doc.render(item, DiffMarks::default(), &[], columns, theme));
    told.flat_map(|line| prose(line, theme.warning)).chain(changes).collect()
}

/// Without `indent`, and with `lead` before each line.
fn code(source: &str, indent: &str, lead: &'static str, style: Style, columns: usize) -> Vec<Line<'static>> {
    let [first, rest] = [lead, " ↪"].map(|lead| [Span::styled(lead, style)]);
    let laid_out = |line: &str| {
        wrap::wrap(
            &[wrap::span(line.strip_prefix(indent).unwrap_or(line), style)],
            columns,
            &first,
            &rest,
            Break::Tokens,
        )
    };
    text::clip(source, MAX_DETAIL_BYTES).lines().flat_map(laid_out).collect()
}
