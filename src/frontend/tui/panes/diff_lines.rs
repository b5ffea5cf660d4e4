//! The lines of a hunk: highlighted, with changed words and invisible changes made to stand out.

use crate::frontend::tui::highlight;
use crate::frontend::tui::theme::Theme;
use crate::frontend::tui::wrap::{self, Break};
use crate::types::diff::{self, Hunk, LineKind};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use similar::DiffTag;
use std::ops::Range;
use unicode_segmentation::UnicodeSegmentation;

const MAX_COMPARED_BYTES: usize = 1000;

/// The line that this one replaces or is replaced by: the nth removed line pairs with the nth added.
fn partner(lines: &[diff::DiffLine], index: usize) -> Option<&diff::DiffLine> {
    let run_before =
        |end: usize, kind| lines[..end].iter().rev().take_while(|line| line.kind == kind).count();
    let position = run_before(index, lines[index].kind);
    match lines[index].kind {
        LineKind::Context => None,
        LineKind::Removed => {
            let mut added = lines[index..]
                .iter()
                .skip_while(|line| line.kind == LineKind::Removed)
                .take_while(|line| line.kind == LineKind::Added);
            added.nth(position)
        }
        LineKind::Added => {
            let removed = run_before(index - position, LineKind::Removed);
            (position < removed).then(|| &lines[index - removed])
        }
    }
}

fn split_end(text: &str) -> (&str, &str) {
    text.split_at(text.strip_suffix("\r\n").or(text.strip_suffix('\n')).unwrap_or(text).len())
}

/// The bytes of `own` that `other` lacks, unless the lines have too little in common for that to help.
fn changed_words(own: &str, other: &str) -> Vec<Range<usize>> {
    if own.len().max(other.len()) > MAX_COMPARED_BYTES {
        return Vec::new();
    }
    fn words(line: &str) -> Vec<&[u8]> {
        line.split_word_bounds()
            .flat_map(|word| word.split_inclusive(['.', ':']))
            .map(str::as_bytes)
            .collect()
    }
    let (own_words, other_words) = (words(own), words(other));
    let offset = |word: usize| own_words[..word].iter().map(|word| word.len()).sum::<usize>();
    let ops = diff::line_ops(&own_words, &other_words);
    let changed = ops
        .iter()
        .filter(|op| matches!(op.tag(), DiffTag::Delete | DiffTag::Replace))
        .map(similar::DiffOp::old_range);
    let ranges: Vec<Range<usize>> = changed.map(|words| offset(words.start)..offset(words.end)).collect();
    let is_rewrite = ranges.iter().map(Range::len).sum::<usize>() * 4 > own.len() * 3;
    if is_rewrite { Vec::new() } else { ranges }
}

/// The rows of each line in `range`.
pub(super) fn render(
    path: &str,
    hunk: &Hunk,
    range: Range<usize>,
    selected: &Range<usize>,
    columns: usize,
    theme: &Theme,
) -> Vec<Vec<Line<'static>>> {
    let shown = &hunk.lines[range.clone()];
    let mut sides = [LineKind::Added, LineKind::Removed].map(|other| {
        let source: String =
            shown.iter().filter(|line| line.kind != other).map(|line| line.text.as_str()).collect();
        (highlight::styles(path, &source, theme), 0)
    });
    let digits = hunk.old.end.max(hunk.new.end).to_string().len();
    let indent = wrap::shared_indent(hunk.lines.iter().map(|line| line.text.as_str()));
    let render_line = |index: usize| {
        let line = &hunk.lines[index];
        let (base, word, sign) = match line.kind {
            LineKind::Context => (Style::new(), Style::new(), Span::raw(" ")),
            LineKind::Added => (theme.added, theme.added_word, Span::styled("+", theme.ok)),
            LineKind::Removed => (theme.removed, theme.removed_word, Span::styled("−", theme.error)),
        };
        let ((text, end), (syntax, start)) =
            (split_end(&line.text), &sides[usize::from(line.kind != LineKind::Removed)]);
        let mut styles: Vec<Style> =
            syntax[*start..*start + text.len()].iter().map(|style| base.patch(*style)).collect();
        sides[0].1 += if line.kind == LineKind::Added { 0 } else { line.text.len() };
        sides[1].1 += if line.kind == LineKind::Removed { 0 } else { line.text.len() };
        let other = partner(&hunk.lines, index).map(|other| split_end(&other.text));
        for bytes in other.map(|(other, _)| changed_words(text, other)).unwrap_or_default() {
            styles[bytes].iter_mut().for_each(|style| *style = style.patch(word));
        }
        // Blanks are drawn where they are the change: all through such a line, and at the end of any.
        let differs_in_blanks = other.is_some_and(|(other, _)| {
            other != text
                && other
                    .chars()
                    .filter(|c| !c.is_whitespace())
                    .eq(text.chars().filter(|c| !c.is_whitespace()))
        });
        let plain = if differs_in_blanks {
            0
        } else if line.kind == LineKind::Context {
            text.len()
        } else {
            text.trim_end().len()
        };
        let hidden = if text.starts_with(indent) && !text.trim().is_empty() { indent.len() } else { 0 };
        let plain = plain.max(hidden);
        let mut spans = highlight::spans(&text[hidden..plain], &styles[hidden..]);
        spans.extend(text[plain..].grapheme_indices(true).map(|(offset, grapheme)| {
            let drawn = match grapheme {
                " " => "·",
                "\t" => "→ ",
                "\u{a0}" | "\u{202f}" => "°",
                other => other,
            };
            wrap::span(drawn, styles[plain + offset])
        }));
        let end_mark = match (end, other.map(|(_, other)| other)) {
            _ if line.kind == LineKind::Context => "",
            ("", _) => " [no newline]",
            ("\r\n", Some("\n")) => " [CRLF]",
            ("\n", Some("\r\n")) => " [LF]",
            _ => "",
        };
        spans.push(Span::styled(end_mark, theme.warning));
        let number = match selected.contains(&index) {
            true => Span::styled(format!("{:>digits$}▶", line.number), theme.selected),
            false => Span::styled(format!("{:>digits$} ", line.number), theme.dim),
        };
        let rest = [Span::styled(format!("{:digits$} ↪", ""), theme.dim)];
        wrap::wrap(&spans, columns, &[number, sign, Span::raw(" ")], &rest, Break::Tokens)
    };
    range.map(render_line).collect()
}
