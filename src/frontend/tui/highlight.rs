//! Colouring source text, a byte at a time.

use super::cells;
use super::theme::Theme;
use super::wrap::{self, Spans};
use crate::base::syntax;
use ratatui::style::Style;

/// Past this a fragment stays plain, so that a minified line cannot delay a frame.
const MAX_BYTES: usize = 32 << 10;

/// One style for each byte of `source`, in the language that `name` stands for.
pub(super) fn styles(name: &str, source: &str, theme: &Theme) -> Vec<Style> {
    let mut styles = vec![Style::new(); source.len()];
    if let Some(language) = syntax::language(name).filter(|_| source.len() <= MAX_BYTES) {
        for (range, token) in syntax::tokens(&language, source) {
            styles.get_mut(range).unwrap_or_default().fill(theme.token(token));
        }
    }
    styles
}

pub(super) fn spans(line: &str, styles: &[Style]) -> Spans {
    let mut spans = Vec::new();
    let mut start = 0;
    // A style changes only between clusters, or a mark would be drawn apart from its letter.
    for end in cells::clusters(line).map(|(index, _)| index).skip(1).chain([line.len()]) {
        if end > start && (end == line.len() || styles[end] != styles[start]) {
            spans.push(wrap::span(&line[start..end], styles[start]));
            start = end;
        }
    }
    spans
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mark_keeps_the_style_of_its_letter() {
        let styles = [[Style::new(); 3], [Style::new().bold(); 3]].concat();
        assert_eq!(spans("ก่", &styles), [wrap::span("ก่", Style::new())]);
    }
}
