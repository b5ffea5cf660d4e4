//! A line without what models get wrong in copying it: its blanks, and typographic characters.

/// One line, without its newline. A blank line is all `trailing`.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(super) struct Line<'a> {
    pub(super) indent: &'a str,
    pub(super) body: &'a str,
    pub(super) trailing: &'a str,
}

impl<'a> Line<'a> {
    pub(super) fn new(line: &'a str) -> Self {
        let is_margin = |c: char| c.is_whitespace() || is_invisible(c);
        let (text, trailing) = line.split_at(line.trim_end_matches(is_margin).len());
        let (indent, body) = text.split_at(text.len() - text.trim_start_matches(is_margin).len());
        Self { indent, body, trailing }
    }

    pub(super) fn is_blank(&self) -> bool {
        self.body.is_empty()
    }
}

fn is_invisible(c: char) -> bool {
    matches!(c, '\u{ad}' | '\u{200b}' | '\u{2060}' | '\u{feff}')
}

pub(super) fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// What a keyboard has in place of `c`, if `c` is typographic.
pub(super) fn plain(c: char) -> Option<&'static str> {
    match c {
        _ if c.is_ascii() => None,
        '\u{2018}'..='\u{201b}' => Some("'"),
        '\u{201c}'..='\u{201f}' => Some("\""),
        '\u{2010}'..='\u{2015}' | '\u{2212}' => Some("-"),
        '\u{2026}' => Some("..."),
        _ if c.is_whitespace() => Some(" "),
        _ => is_invisible(c).then_some(""),
    }
}

/// A line's body in plain characters, with one space for each run of blanks.
pub(super) struct Folded {
    pub(super) text: String,
    /// For each byte of `text`, and for its end, the offset in the body that it came from.
    pub(super) origins: Vec<usize>,
}

impl Folded {
    pub(super) fn new(body: &str) -> Self {
        let mut text = String::with_capacity(body.len());
        let mut origins = Vec::with_capacity(body.len() + 1);
        for (at, c) in body.char_indices() {
            match plain(c) {
                _ if c.is_whitespace() && text.ends_with(' ') => {}
                _ if c.is_whitespace() => text.push(' '),
                Some(plain) => text += plain,
                None => text.push(c),
            }
            origins.resize(text.len(), at);
        }
        origins.push(body.len());
        Self { text, origins }
    }

    /// Where `offset` in this body lies in `other`, which folds to the same text.
    pub(super) fn carry(&self, offset: usize, other: &Self) -> usize {
        other.origins[self.origins.partition_point(|origin| *origin < offset)]
    }
}

/// Words, runs of blanks, runs of dots, and single other characters.
pub(super) fn units(body: &str) -> Vec<&str> {
    let belong_together = |a: char, b: char| {
        (is_word(a) && is_word(b)) || (a.is_whitespace() && b.is_whitespace()) || (a == '.' && b == '.')
    };
    let mut units = Vec::new();
    let mut start = 0;
    let mut chars = body.char_indices().peekable();
    while let Some((at, c)) = chars.next() {
        if chars.peek().is_none_or(|(_, next)| !belong_together(c, *next)) {
            let end = at + c.len_utf8();
            units.push(&body[start..end]);
            start = end;
        }
    }
    units
}
