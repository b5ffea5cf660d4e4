//! Markdown for a narrow screen: everything wraps, and a table becomes a list.

mod blocks;

pub(super) use blocks::blocks;

use super::highlight;
use super::theme::Theme;
use super::wrap::{self, Break, Spans};
use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};
use ratatui::style::Style;
use ratatui::text::{Line, Span};

pub(super) fn code_blocks(text: &str) -> Vec<String> {
    let mut found = Vec::new();
    let mut open: Option<String> = None;
    for event in Parser::new(text) {
        match (event, &mut open) {
            (Event::Start(Tag::CodeBlock(_)), _) => open = Some(String::new()),
            (Event::Text(piece), Some(code)) => *code += &piece,
            (Event::End(TagEnd::CodeBlock), _) => found.extend(open.take()),
            _ => {}
        }
    }
    found
}

struct Renderer<'a> {
    theme: &'a Theme,
    columns: usize,
    lines: Vec<Line<'static>>,
    pending: Spans,
    styles: Vec<Style>,
    /// For each open list item or quote: what leads its first line, until that is used, and its others.
    leads: Vec<(Option<String>, String)>,
    numbers: Vec<Option<u64>>,
    links: Vec<String>,
    code: Option<(String, String)>,
    /// A table's headings, and the cell that is open once they are complete.
    headings: Vec<String>,
    cell: Option<usize>,
}

pub(super) fn render(text: &str, columns: usize, theme: &Theme) -> Vec<Line<'static>> {
    let mut renderer = Renderer {
        theme,
        columns,
        lines: Vec::new(),
        pending: Vec::new(),
        styles: Vec::new(),
        leads: Vec::new(),
        numbers: Vec::new(),
        links: Vec::new(),
        code: None,
        headings: Vec::new(),
        cell: None,
    };
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    Parser::new_ext(&crate::base::text::clean(text), options).for_each(|event| renderer.event(event));
    renderer.flush();
    renderer.lines
}

impl Renderer<'_> {
    fn event(&mut self, event: Event<'_>) {
        match (event, &mut self.code) {
            (Event::Text(piece), Some((_, code))) => *code += &piece,
            (Event::Start(tag), _) => self.start(tag),
            (Event::End(tag), _) => self.end(tag),
            (Event::Text(piece) | Event::InlineHtml(piece), _) => self.push(&piece, Style::new()),
            (Event::Code(piece), _) => self.push(&piece, self.theme.code),
            (Event::Html(line), _) => {
                self.push(line.trim_end(), Style::new());
                self.flush();
            }
            (Event::SoftBreak | Event::HardBreak, _) => self.flush(),
            (Event::TaskListMarker(is_done), _) => {
                self.push(if is_done { "[x] " } else { "[ ] " }, Style::new())
            }
            (Event::Rule, _) => self.lines.push(Line::styled("─".repeat(self.columns), self.theme.dim)),
            _ => {}
        }
    }

    fn start(&mut self, tag: Tag<'_>) {
        let mut style = Style::new();
        match tag {
            Tag::Heading { .. } => style = self.theme.accent,
            Tag::Strong => style = style.bold(),
            Tag::Emphasis => style = style.italic(),
            Tag::Strikethrough => style = style.crossed_out(),
            Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => {
                self.links.push(dest_url.into_string())
            }
            Tag::BlockQuote(_) => self.indent("│ ".to_owned(), "│ ".to_owned()),
            Tag::List(first) => self.numbers.push(first),
            Tag::Item => {
                let number = self
                    .numbers
                    .last_mut()
                    .and_then(Option::as_mut)
                    .map(|next| std::mem::replace(next, *next + 1));
                let bullet = number.map_or("• ".to_owned(), |number| format!("{number}. "));
                self.indent(bullet.clone(), " ".repeat(wrap::width(&bullet)));
            }
            Tag::CodeBlock(kind) => {
                self.flush();
                let label =
                    if let CodeBlockKind::Fenced(label) = kind { label.into_string() } else { String::new() };
                self.code = Some((label, String::new()));
            }
            Tag::TableHead => (self.headings, self.cell) = (Vec::new(), None),
            Tag::TableRow => {
                self.cell = Some(0);
                self.indent("• ".to_owned(), "  ".to_owned());
            }
            Tag::TableCell => {
                if let Some(heading) =
                    self.cell.and_then(|cell| self.headings.get(cell)).filter(|heading| !heading.is_empty())
                {
                    self.push(&format!("{heading}: "), self.theme.dim);
                }
            }
            _ => {}
        }
        self.styles.push(style);
    }

    fn end(&mut self, tag: TagEnd) {
        self.styles.pop();
        match tag {
            TagEnd::Link | TagEnd::Image => {
                let is_shown = |url: &String| self.pending.last().is_some_and(|text| text.content == *url);
                if let Some(url) = self.links.pop().filter(|url| !is_shown(url)) {
                    self.push(&format!(" ({url})"), self.theme.dim);
                }
            }
            TagEnd::Item | TagEnd::BlockQuote(_) | TagEnd::TableRow => {
                self.flush();
                self.leads.pop();
            }
            TagEnd::List(_) => drop(self.numbers.pop()),
            TagEnd::CodeBlock => self.code_block(),
            TagEnd::TableCell if self.cell.is_none() => {
                self.headings.push(Line::from(std::mem::take(&mut self.pending)).to_string())
            }
            TagEnd::TableCell => {
                self.cell = self.cell.map(|cell| cell + 1);
                self.flush();
            }
            TagEnd::Paragraph | TagEnd::Heading(_) => self.flush(),
            _ => {}
        }
    }

    fn indent(&mut self, first: String, rest: String) {
        self.flush();
        self.leads.push((Some(first), rest));
    }

    fn push(&mut self, text: &str, own: Style) {
        let style = self.styles.iter().fold(Style::new(), |all, style| all.patch(*style)).patch(own);
        self.pending.push(wrap::span(text, style));
    }

    fn flush(&mut self) {
        if !self.pending.is_empty() {
            // More than fill a row would not be shown.
            let shown = self.leads.len().min(self.columns);
            let leads = &mut self.leads[..shown];
            let first: String =
                leads.iter_mut().map(|(first, rest)| first.take().unwrap_or_else(|| rest.clone())).collect();
            let rest: String = leads.iter().map(|(_, rest)| rest.as_str()).collect();
            let [first, rest] = [first, rest].map(|lead| [Span::styled(lead, self.theme.dim)]);
            self.lines.extend(wrap::wrap(
                &std::mem::take(&mut self.pending),
                self.columns,
                &first,
                &rest,
                Break::Words,
            ));
        }
    }

    fn code_block(&mut self) {
        let (label, code) = self.code.take().unwrap_or_default();
        let styles = highlight::styles(&label, &code, self.theme);
        let mut offset = 0;
        let [first, rest] = ["▏", "↪"].map(|lead| [Span::styled(lead, self.theme.dim)]);
        for line in code.split_inclusive('\n') {
            let spans = highlight::spans(line.trim_end_matches('\n'), &styles[offset..]);
            self.lines.extend(wrap::wrap(&spans, self.columns, &first, &rest, Break::Tokens));
            offset += line.len();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_tables_and_code_fit_a_narrow_screen() {
        let text = "1. one **two** three four\n   - [a](http://b)\n\n| k | v |\n|---|---|\n| x | y |\n\n```rs\nlet long_name = 12345;\n\nx\n```";
        let lines: Vec<String> =
            render(text, 18, &Theme::default()).iter().map(ToString::to_string).collect();
        assert_eq!(
            lines,
            [
                "1. one two three",
                "   four",
                "   • a (http://b)",
                "• k: x",
                "  v: y",
                "▏let long_name =",
                "↪ 12345;",
                "▏",
                "▏x"
            ]
        );
    }
}
