//! Fitting styled text to a width, by whole visible characters.

use super::cells::{cluster_width, clusters};
use crate::base::text;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

pub(super) use super::cells::width;

pub(super) type Spans = Vec<Span<'static>>;

pub(super) fn spans_width(spans: &[Span<'_>]) -> usize {
    spans.iter().map(|span| width(&span.content)).sum()
}

/// `raw` on one line, with nothing in it that could steer the terminal or mislead the eye.
pub(super) fn span(raw: &str, style: Style) -> Span<'static> {
    Span::styled(text::visible(raw).replace('\t', "  ").replace('\n', " "), style)
}

/// At most `room` cells, ending in an ellipsis if it was longer.
pub(super) fn truncate(text: &str, room: usize) -> String {
    if width(text) <= room {
        return text.to_owned();
    }
    let mut used = 1;
    let fits = |grapheme: &&str| {
        used += cluster_width(grapheme);
        used <= room
    };
    clusters(text).map(|(_, grapheme)| grapheme).take_while(fits).chain((room > 0).then_some("…")).collect()
}

/// `left`, cut short if need be, and `right` at the far edge.
pub(super) fn spread(mut left: Spans, right: Span<'static>, columns: usize) -> Line<'static> {
    let right = Span::styled(truncate(&right.content, columns / 2), right.style);
    let mut room = columns.saturating_sub(width(&right.content) + usize::from(!right.content.is_empty()));
    for part in &mut left {
        part.content = truncate(&part.content, room).into();
        room -= width(&part.content);
    }
    let gap = columns.saturating_sub(spans_width(&left) + width(&right.content));
    Line::from_iter(left.into_iter().chain([Span::raw(" ".repeat(gap)), right]))
}

/// `parts` on one line, cut short if need be.
pub(super) fn line(parts: Spans, columns: usize) -> Line<'static> {
    spread(parts, Span::raw(""), columns)
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Break {
    /// At a space where there is one, which is then dropped.
    Words,
    /// Between tokens, keeping every character: for code. A space goes to the next row, where it shows.
    Tokens,
}

pub(super) fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// How many of `cells` go on a row that holds `fitting` of them.
fn token_break(cells: &[(&str, Style)], fitting: usize) -> usize {
    let is_operator = |cell: &str| "=<>!&|+-*:.?".contains(cell);
    let is_boundary = |at: &usize| match (cells[at - 1].0, cells[*at].0) {
        (" ", _) => false,
        (before, after) if is_operator(before) && is_operator(after) => false,
        (before, after) => !(before.starts_with(is_word) && after.starts_with(is_word)),
    };
    let is_pause = |at: &usize| cells[*at].0 == " " || ["(", "[", "{", ","].contains(&cells[at - 1].0);
    let best = (fitting / 2 + 1..=fitting).rev().filter(is_boundary).find(is_pause);
    // A token that would not fit on the next row either is cut here.
    let fits_below = |at: &usize| {
        let end = (fitting + 1..cells.len().min(at + fitting + 1)).find(is_boundary).unwrap_or(cells.len());
        end - at <= fitting
    };
    best.or_else(|| (1..=fitting).rev().find(is_boundary).filter(fits_below)).unwrap_or(fitting)
}

/// The bytes of leading blank that all of `lines` share. An empty line has no say.
pub(super) fn shared_indent<'a>(lines: impl IntoIterator<Item = &'a str>) -> &'a str {
    let lines = lines.into_iter().filter(|line| !line.trim().is_empty());
    let indents = lines.map(|line| &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]);
    let shared = |a: &'a str, b: &'a str| &a[..a.bytes().zip(b.bytes()).take_while(|(a, b)| a == b).count()];
    indents.reduce(shared).unwrap_or_default()
}

/// `raw` with its tabs as a terminal sets them, and safe to show.
pub(super) fn tabulated(raw: &str) -> String {
    let mut line = String::new();
    let mut last_stop = 0;
    for (index, part) in raw.split('\t').enumerate() {
        if index > 0 {
            line += &" ".repeat(8 - width(&line[last_stop..]) % 8);
            last_stop = line.len();
        }
        line += &span(part, Style::new()).content;
    }
    line
}

/// `room` cells of a `tabulated` line, from the cell `pan` on. A mark at the end says that there is more.
pub(super) fn panned(line: &str, pan: usize, room: usize, style: Style, mark: Style) -> Spans {
    let is_cut = width(line) > pan + room;
    let end = (pan + room).saturating_sub(usize::from(is_cut));
    let mut shown = String::new();
    let mut column = 0;
    for (_, cluster) in clusters(line) {
        let next = column + cluster_width(cluster);
        if next > end {
            break;
        } else if column >= pan {
            shown += cluster;
        } else if next > pan {
            shown += &" ".repeat(next - pan);
        }
        column = next;
    }
    vec![Span::styled(shown, style), Span::styled(if is_cut { "›" } else { "" }, mark)]
}

/// `spans` as lines of at most `columns`, the first led by `first` and the others by `rest`.
pub(super) fn wrap(
    spans: &[Span<'_>],
    columns: usize,
    first: &[Span<'static>],
    rest: &[Span<'static>],
    at: Break,
) -> Vec<Line<'static>> {
    let cells: Vec<(&str, Style)> = spans
        .iter()
        .flat_map(|span| clusters(&span.content).map(|(_, grapheme)| (grapheme, span.style)))
        .collect();
    let mut lines = Vec::new();
    let mut remaining = cells.as_slice();
    while lines.is_empty() || !remaining.is_empty() {
        let lead = if lines.is_empty() { first } else { rest };
        // A lead that leaves no room for the text gives way.
        let needed = remaining.first().map_or(0, |(grapheme, _)| cluster_width(grapheme)).max(2);
        let lead = if spans_width(lead) + needed > columns { &[] } else { lead };
        let mut used = spans_width(lead);
        let fitting = remaining.iter().take_while(|(grapheme, _)| {
            used += cluster_width(grapheme);
            used <= columns
        });
        let fitting = fitting.count().max(1).min(remaining.len());
        let is_in_code = at == Break::Tokens && fitting < remaining.len();
        let fitting = if is_in_code { token_break(remaining, fitting) } else { fitting };
        let may_break = at == Break::Words && fitting < remaining.len();
        let space = may_break
            .then(|| remaining[..=fitting].iter().rposition(|(grapheme, _)| *grapheme == " "))
            .flatten()
            .filter(|space| *space > 0);
        let mut line = lead.to_vec();
        for run in remaining[..space.unwrap_or(fitting)].chunk_by(|a, b| a.1 == b.1) {
            line.push(Span::styled(run.iter().map(|(grapheme, _)| *grapheme).collect::<String>(), run[0].1));
        }
        lines.push(Line::from(line));
        remaining = &remaining[space.map_or(fitting, |space| space + 1)..];
    }
    lines
}

pub(super) fn prose(raw: &str, style: Style, columns: usize) -> Vec<Line<'static>> {
    paragraph(raw, style, Span::raw(""), columns)
}

/// Prose with `lead` before the first line, and as much blank before the others.
pub(super) fn paragraph(raw: &str, style: Style, lead: Span<'static>, columns: usize) -> Vec<Line<'static>> {
    let indent = [Span::raw(" ".repeat(width(&lead.content)))];
    let mut leads = std::iter::once([lead]).chain(std::iter::repeat(indent.clone()));
    raw.lines()
        .flat_map(|line| {
            wrap(&[span(line, style)], columns, &leads.next().unwrap_or_default(), &indent, Break::Words)
        })
        .collect()
}

/// Text that must be read exactly: every character is kept, and a mark shows where a line was wrapped.
pub(super) fn verbatim(raw: &str, style: Style, mark: Style, columns: usize) -> Vec<Line<'static>> {
    raw.split('\n')
        .flat_map(|line| wrap(&[span(line, style)], columns, &[], &[Span::styled("↪", mark)], Break::Tokens))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn code_wraps_between_tokens() {
        let rows = |code: &str, columns| {
            let lines = verbatim(code, Style::new(), Style::new(), columns);
            lines.iter().map(ToString::to_string).collect::<Vec<_>>().join("|")
        };
        assert_eq!(rows("except (ValueError, OverflowError):", 24), "except (ValueError,|↪ OverflowError):");
        assert_eq!(rows("self.parser.default_zone==other", 20), "self.parser.|↪default_zone==other");
        assert_eq!(rows("rm -rf /tmp/a b", 13), "rm -rf /tmp/a|↪ b");
        assert_eq!(rows("a 0123456789abcdef", 10), "a 01234567|↪89abcdef");
        assert_eq!(shared_indent(["\t  a", "", "\t b", "  "]), "\t ");
    }

    proptest! {
        #![proptest_config(crate::base::testing::seeded(300))]
        #[test]
        fn wrapping_fits_and_loses_nothing(text in "([a-c ]|界|🙂|e\u{301}|👨‍👩‍👧|বাং|❤\u{fe0f}){0,60}", columns in 6..30usize) {
            for at in [Break::Words, Break::Tokens] {
                let lines = wrap(&[Span::raw(&text)], columns, &[Span::raw(">")], &[Span::raw(">")], at);
                prop_assert!(lines.iter().all(|line| spans_width(&line.spans) <= columns));
                let shown = lines.iter().map(ToString::to_string).collect::<String>().replace('>', "");
                let kept = |text: &str| if at == Break::Words { text.replace(' ', "") } else { text.to_owned() };
                prop_assert_eq!(kept(&shown), kept(&text));
            }
            prop_assert!(spans_width(&spread(vec![Span::raw(text.clone())], Span::raw(text), columns).spans) <= columns);
        }
    }
}
