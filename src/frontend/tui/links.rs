//! Tap targets inside a row: a `path:line`, a commit or a name in running text, and words in a bar.

use super::action::{Button, UiAction};
use super::browse::Browse;
use super::scroll::Row;
use super::{cells, wrap};
use crate::types::command::UiCommand;
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use regex::Regex;
use std::ops::Range;
use std::sync::LazyLock;

const MOST_PLACES: usize = 200;
/// What leads a wrapped row, and is no part of its text.
const LEADS: &str = " ↪▏│";

/// The text of each place that `text` names, and what opens it.
fn places(text: &str) -> Vec<(String, UiAction)> {
    static PLACE: LazyLock<Regex> = LazyLock::new(|| {
        let path = r"[\w./@~+-]*(?:\.[A-Za-z][A-Za-z0-9]*|/[A-Za-z][\w-]*|[A-Z][a-z]+file)";
        let line = r#"(?::([0-9]+)|\(([0-9]+),[0-9]+\)|#L([0-9]+))"#;
        let python = r#"File "([^"\n]+)", line ([0-9]+)"#;
        let pattern =
            format!(r"https?://\S+|{python}|(?:file://)?({path}){line}|(?-u:\b)([0-9a-f]{{7,40}})(?-u:\b)");
        Regex::new(&pattern).expect("the pattern is valid")
    });
    let place = |found: regex::Captures<'_>| {
        let parts: Vec<&str> = found.iter().skip(1).flatten().map(|part| part.as_str()).collect();
        let action = match parts[..] {
            [path, line] => UiCommand::View(format!("{path}:{line}")).into(),
            [id] if is_commit(id, text, found.get(0)?.range()) => Browse::Commit(id.to_owned()).into(),
            _ => return None,
        };
        Some((found[0].to_owned(), action))
    };
    PLACE.captures_iter(text).filter_map(place).take(MOST_PLACES).collect()
}

/// Not a word, a number, or a part of some other id.
fn is_commit(id: &str, text: &str, at: Range<usize>) -> bool {
    id.contains(char::is_numeric)
        && id.contains(char::is_alphabetic)
        && (id.len() <= 12 || id.len() == 40)
        && !text[..at.start].ends_with(['-', '#'])
        && !text[at.end..].starts_with('-')
}

/// Makes each place that `text` names open from `rows`, which show that text.
pub(super) fn link_places(rows: &mut [Row], text: &str) {
    if text.contains(|c: char| c.is_ascii_digit()) {
        mark(rows, places(text), Style::new().underlined());
    }
}

/// Like `link_places` for a row that shows `line` from the cell `pan` on, after `lead` cells.
pub(super) fn link_panned(row: &mut Row, line: &str, pan: usize, lead: usize) {
    let mut from = 0;
    for (wanted, action) in places(line) {
        let Some(start) = line[from..].find(&wanted).map(|start| from + start) else { continue };
        from = start + wanted.len();
        let [start, end] =
            [start, from].map(|offset| wrap::width(&line[..offset]).saturating_sub(pan) + lead);
        add_spot(row, start..end, action, Style::new().underlined());
    }
}

/// Finds each text as a whole word, even where it runs over several rows.
pub(super) fn mark(rows: &mut [Row], mut targets: Vec<(String, UiAction)>, style: Style) {
    if targets.is_empty() {
        return;
    }
    // For each cluster: its offset in `joined`, its row, and its columns.
    let mut drawn: Vec<(usize, usize, Range<usize>)> = Vec::new();
    let mut joined = String::new();
    for (index, row) in rows.iter().enumerate() {
        let start = joined.len();
        let mut column = 0;
        for (_, cluster) in cells::clusters(&row.line.to_string()) {
            let end = column + cells::cluster_width(cluster);
            // A space is lost where a row ends, so none counts.
            if cluster != " " && (start < joined.len() || !LEADS.contains(cluster)) {
                drawn.push((joined.len(), index, column..end));
                joined += cluster;
            }
            column = end;
        }
    }
    targets.sort_by_key(|(text, _)| std::cmp::Reverse(text.len()));
    for (text, action) in targets {
        let wanted = text.replace(' ', "");
        for (start, _) in joined.match_indices(&wanted) {
            let first = drawn.partition_point(|(offset, ..)| *offset < start);
            let end = drawn.partition_point(|(offset, ..)| *offset < start + wanted.len());
            let runs_on = |at: usize| {
                at > 0
                    && at < drawn.len()
                    && (drawn[at - 1].1, drawn[at - 1].2.end) == (drawn[at].1, drawn[at].2.start)
                    && [at - 1, at].iter().all(|at| joined[drawn[*at].0..].starts_with(wrap::is_word))
            };
            if runs_on(first) || runs_on(end) {
                continue;
            }
            for piece in drawn[first..end].chunk_by(|a, b| a.1 == b.1) {
                add_spot(
                    &mut rows[piece[0].1],
                    piece[0].2.start..piece[piece.len() - 1].2.end,
                    action.clone(),
                    style,
                );
            }
        }
    }
}

/// Unless another has those columns.
fn add_spot(row: &mut Row, columns: Range<usize>, action: UiAction, style: Style) {
    let overlaps = |(taken, _): &(Range<usize>, _)| taken.start < columns.end && columns.start < taken.end;
    if columns.is_empty() || row.spots.iter().any(overlaps) {
        return;
    }
    if style != Style::new() {
        let mut spans: Vec<Span<'static>> = Vec::new();
        let mut column = 0;
        for span in &row.line.spans {
            for (_, cluster) in cells::clusters(&span.content) {
                let own = if columns.contains(&column) { span.style.patch(style) } else { span.style };
                match spans.last_mut().filter(|last| last.style == own) {
                    Some(last) => last.content.to_mut().push_str(cluster),
                    None => spans.push(Span::styled(cluster.to_owned(), own)),
                }
                column += cells::cluster_width(cluster);
            }
        }
        row.line.spans = spans;
    }
    row.spots.push((columns, action));
}

/// `left`, cut short if need be, and a word for each of `links` at the far edge.
pub(super) fn bar(left: wrap::Spans, links: Vec<Button>, style: Style, columns: usize) -> Row {
    let labels: Vec<String> = links.iter().map(|link| format!(" {} ", link.label)).collect();
    let mut column = columns.saturating_sub(labels.iter().map(|label| wrap::width(label)).sum());
    let mut row = Row::new(Line::from(wrap::line(left, column).spans), None);
    for (label, link) in labels.into_iter().zip(links) {
        let end = column + wrap::width(&label);
        row.spots.push((column..end, link.action));
        row.line.push_span(Span::styled(label, style));
        column = end;
    }
    row
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::frontend::tui::scroll;

    #[test]
    fn places_are_found_as_each_tool_prints_them() {
        for (text, wanted) in [
            (" --> src/date.rs:12:5", "src/date.rs:12"),
            ("see `date.py:3`.", "date.py:3"),
            ("  File \"/r/my app.py\", line 7, in go", "/r/my app.py:7"),
            ("src/a.ts(4,17): error TS2322", "src/a.ts:4"),
            ("at go (file:///r/a.test.js:9:3)", "/r/a.test.js:9"),
            ("Makefile:8: all", "Makefile:8"),
            ("bin/run:2 failed", "bin/run:2"),
        ] {
            let found: Vec<UiAction> = places(text).into_iter().map(|(_, action)| action).collect();
            assert_eq!(found, [UiCommand::View(wanted.into()).into()], "{text}");
        }
        assert_eq!(
            places("at 12:30, http://a.com:80/b.js:1, 127.0.0.1:3000, 1234567, defaced, x-a41c9e2"),
            []
        );
        assert_eq!(places("in a41c9e2.")[0].1, Browse::Commit("a41c9e2".into()).into());
    }

    #[test]
    fn a_place_can_be_tapped_on_each_row_that_it_runs_over() {
        let text = "See a.rs:12 and a.rs:1 or src/deep/down/date.rs:30";
        let mut rows = scroll::rows(wrap::prose(text, Style::new(), 22), None);
        link_places(&mut rows, text);
        let view = |place: &str| UiAction::from(UiCommand::View(place.into()));
        assert_eq!(rows[0].spots, [(4..11, view("a.rs:12")), (16..22, view("a.rs:1"))]);
        assert_eq!(rows[2].spots, [(0..22, view("src/deep/down/date.rs:30"))]);
        assert_eq!(rows[3].spots, [(0..2, view("src/deep/down/date.rs:30"))]);
    }
}
