//! Picking, from an Actions log of any size, the lines that lead up to its error.

use crate::base::text;
use std::collections::{BTreeSet, VecDeque};

const MAX_BYTES: usize = 4000;
const MAX_RAW_LINE_BYTES: usize = 4096;
const MAX_LINE_CHARS: usize = 400;
/// A later step often fails only because an earlier one did, so a little of the first error is kept too.
const FIRST_ERROR_BYTES: usize = 1200;

const ERROR: &str = "##[error]";
const CLEAN_UP: [&str; 2] = ["Post job cleanup.", "Cleaning up orphan processes"];

/// The latest lines, each with its number.
#[derive(Default, Clone)]
struct Window {
    lines: VecDeque<(usize, String)>,
    bytes: usize,
}

impl Window {
    fn push(&mut self, number: usize, line: String) {
        self.bytes += line.len() + 1;
        self.lines.push_back((number, line));
        self.shrink_to(MAX_BYTES);
    }

    fn shrink_to(&mut self, limit: usize) {
        while self.bytes > limit
            && let Some((_, line)) = self.lines.pop_front()
        {
            self.bytes -= line.len() + 1;
        }
    }
}

#[derive(Default)]
pub(super) struct LogExcerpt {
    unfinished_line: Vec<u8>,
    count: usize,
    latest: Window,
    at_first_error: Option<Window>,
    at_last_error: Option<Window>,
    before_clean_up: Option<Window>,
}

impl LogExcerpt {
    pub(super) fn feed(&mut self, chunk: &[u8]) {
        for piece in chunk.split_inclusive(|byte| *byte == b'\n') {
            let room = MAX_RAW_LINE_BYTES - self.unfinished_line.len();
            self.unfinished_line.extend_from_slice(&piece[..piece.len().min(room)]);
            if piece.ends_with(b"\n") {
                self.end_line();
            }
        }
    }

    /// Whether the rest of the log would change nothing. Without an error so far, the clean-up may be what failed.
    pub(super) fn is_complete(&self) -> bool {
        self.before_clean_up.is_some() && self.at_last_error.is_some()
    }

    pub(super) fn finish(mut self) -> String {
        self.end_line();
        let end = self.at_last_error.or(self.before_clean_up).unwrap_or(self.latest);
        let mut start = self.at_first_error.unwrap_or_default();
        start.shrink_to(FIRST_ERROR_BYTES);
        let mut lines = Vec::new();
        let mut shown = 0;
        for (number, line) in start.lines.iter().chain(&end.lines).collect::<BTreeSet<_>>() {
            if *number > shown + 1 {
                lines.push("[…]");
            }
            lines.push(line);
            shown = *number;
        }
        lines.join("\n")
    }

    fn end_line(&mut self) {
        let raw = std::mem::take(&mut self.unfinished_line);
        if self.is_complete() {
            return;
        }
        let Some(line) = readable(&String::from_utf8_lossy(&raw)) else { return };
        if self.before_clean_up.is_none() && CLEAN_UP.contains(&line.as_str()) {
            self.before_clean_up = Some(self.latest.clone());
        }
        let is_error = line.starts_with(ERROR);
        self.count += 1;
        self.latest.push(self.count, line);
        if is_error {
            self.at_first_error.get_or_insert_with(|| self.latest.clone());
            self.at_last_error = Some(self.latest.clone());
        }
    }
}

/// A line without its timestamp and escapes, or `None` if it says nothing.
fn readable(raw: &str) -> Option<String> {
    let raw = raw.trim_start_matches('\u{feff}');
    let (first, rest) = raw.split_once([' ', '\r', '\n']).unwrap_or((raw, ""));
    let is_timestamp = first.ends_with('Z') && first.parse::<jiff::Timestamp>().is_ok();
    let cleaned = text::visible(&text::clean(if is_timestamp { rest } else { raw }));
    let line = cleaned.trim_end().trim_start_matches("##[group]");
    if line.is_empty() || line == "##[endgroup]" {
        return None;
    }
    Some(match line.char_indices().nth(MAX_LINE_CHARS) {
        Some((cut, _)) => format!("{}…", &line[..cut]),
        None => line.to_owned(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// In chunks that split lines and characters.
    fn excerpt(lines: &[&str]) -> String {
        let log: String =
            lines.iter().map(|line| format!("2026-03-08T06:23:42.2472680Z {line}\r\n")).collect();
        let mut excerpt = LogExcerpt::default();
        for chunk in format!("\u{feff}{log}").as_bytes().chunks(7) {
            excerpt.feed(chunk);
        }
        excerpt.finish()
    }

    #[test]
    fn it_ends_at_the_last_error_before_the_clean_up() {
        let log = [
            "##[group]Run é",
            "##[endgroup]",
            "",
            "  \x1b[31mno\x1b[0m",
            "##[error]1",
            "upload",
            CLEAN_UP[0],
            "##[error]2",
        ];
        assert_eq!(excerpt(&log), "Run é\n  no\n##[error]1");
    }

    #[test]
    fn the_clean_up_is_kept_only_if_it_is_what_failed() {
        assert_eq!(excerpt(&["built", CLEAN_UP[0], "git version"]), "built");
        assert_eq!(
            excerpt(&[CLEAN_UP[0], "##[error]no cache", "bye"]),
            "Post job cleanup.\n##[error]no cache"
        );
    }

    #[test]
    fn a_long_log_keeps_its_first_and_last_errors_within_bounds() {
        let wide = "x".repeat(100_000);
        let log = [&["cause", "##[error]first"][..], &["noise"; 5000], &[&wide, "##[error]last"]].concat();
        let kept = excerpt(&log);
        assert!(kept.starts_with("cause\n##[error]first\n[…]\nnoise"), "{kept}");
        assert!(kept.ends_with("x…\n##[error]last") && kept.len() < MAX_BYTES + FIRST_ERROR_BYTES);
    }
}
