//! A long text by its lines, and finding in it.

use regex::{Regex, RegexBuilder};
use std::ops::Range;

/// Of one line. A minified file would otherwise take seconds to lay out.
const MAX_SHOWN_BYTES: usize = 4000;

#[derive(Default)]
pub(super) struct Lines {
    pub(super) text: String,
    starts: Vec<usize>,
}

impl Lines {
    pub(super) fn new(text: String) -> Self {
        let after_newlines = memchr::memchr_iter(b'\n', text.as_bytes()).map(|newline| newline + 1);
        let starts = [0].into_iter().chain(after_newlines).filter(|start| *start < text.len()).collect();
        Self { text, starts }
    }

    pub(super) fn len(&self) -> usize {
        self.starts.len()
    }

    /// Where these lines are in the text, with their ends.
    pub(super) fn bytes(&self, lines: Range<usize>) -> Range<usize> {
        let start = |line: usize| self.starts.get(line).copied().unwrap_or(self.text.len());
        start(lines.start)..start(lines.end)
    }

    /// Without its end.
    pub(super) fn get(&self, index: usize) -> &str {
        self.text[self.bytes(index..index + 1)].lines().next().unwrap_or_default()
    }

    /// As much of a line as is ever shown, and whether that is all.
    pub(super) fn shown(&self, index: usize) -> (&str, bool) {
        let line = self.get(index);
        (&line[..line.floor_char_boundary(MAX_SHOWN_BYTES)], line.len() <= MAX_SHOWN_BYTES)
    }
}

/// Finds the text as it is written. Case counts only if it has a capital.
pub(super) fn pattern(wanted: &str) -> Option<Regex> {
    RegexBuilder::new(&regex::escape(wanted))
        .case_insensitive(!wanted.contains(char::is_uppercase))
        .build()
        .ok()
}

pub(super) struct Matches {
    pub(super) pattern: Regex,
    lines: Vec<usize>,
    current: usize,
}

impl Matches {
    /// Starts at the first on or after the line `from`. `None` if there is none at all.
    pub(super) fn find(wanted: &str, text: &Lines, from: usize) -> Option<Self> {
        Self::of(pattern(wanted)?, text, from)
    }

    pub(super) fn of(pattern: Regex, text: &Lines, from: usize) -> Option<Self> {
        let lines: Vec<usize> = (0..text.len()).filter(|line| pattern.is_match(text.get(*line))).collect();
        let current = lines.partition_point(|line| *line < from).checked_rem(lines.len())?;
        Some(Self { pattern, lines, current })
    }

    pub(super) fn line(&self) -> usize {
        self.lines[self.current]
    }

    /// Goes round at the ends.
    pub(super) fn step(&mut self, by: isize) -> usize {
        self.current =
            (self.current.cast_signed() + by).rem_euclid(self.lines.len().cast_signed()).cast_unsigned();
        self.line()
    }

    pub(super) fn label(&self) -> String {
        format!("match {}/{}", self.current + 1, self.lines.len())
    }
}
