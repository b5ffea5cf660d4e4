//! Decoding text, and making untrusted or long text safe to show and to send.

use crate::base::error::{Error, Result};
use std::borrow::Cow;
use std::fmt::{Display, Write};

pub(crate) struct Decoded<'a> {
    /// Without its byte order mark.
    pub(crate) text: Cow<'a, str>,
    /// Some bytes were not valid, and became U+FFFD.
    pub(crate) is_lossy: bool,
}

/// The text of a user's file or input: UTF-8, or UTF-16 with a byte order mark, as Windows saves it.
pub(crate) fn decode(bytes: &[u8]) -> Decoded<'_> {
    let (text, _, is_lossy) = encoding_rs::UTF_8.decode(bytes);
    Decoded { text, is_lossy }
}

impl Decoded<'_> {
    /// The text, if nothing was lost. `name` says what was decoded.
    pub(crate) fn exact(self, name: impl Display) -> Result<String> {
        if !self.is_lossy {
            return Ok(self.text.into_owned());
        }
        let line = self.text.lines().take_while(|line| !line.contains('\u{fffd}')).count() + 1;
        Err(Error::usage(format!("Line {line} of {name} is not UTF-8 text.")).hint("Save it again as UTF-8."))
    }
}

/// Command output as a terminal would leave it: no escapes, and a redrawn line in its last state.
pub(crate) fn clean(raw: &str) -> String {
    let mut out = String::with_capacity(raw.len());
    let mut line_start = 0;
    let mut returned = false;
    let mut chars = raw.chars().peekable();
    while let Some(c) = chars.next() {
        match c {
            '\x1b' => skip_escape(&mut chars),
            '\r' => returned = true,
            '\n' => {
                out.push('\n');
                line_start = out.len();
                returned = false;
            }
            '\x08' if out.len() > line_start => _ = out.pop(),
            c if c.is_control() && c != '\t' => {}
            c => {
                if std::mem::take(&mut returned) {
                    out.truncate(line_start);
                }
                out.push(c);
            }
        }
    }
    out
}

/// An unfinished sequence ends at its line's end, so that it cannot hide the rest of the output.
fn skip_escape(chars: &mut std::iter::Peekable<std::str::Chars<'_>>) {
    let mut next = || chars.next_if(|c| *c != '\n');
    match next() {
        Some('[') => while next().is_some_and(|c| !('@'..='~').contains(&c)) {},
        Some(']' | 'P' | 'X' | '^' | '_') => loop {
            match next() {
                Some('\x1b') => {
                    next();
                    break;
                }
                Some('\x07') | None => break,
                Some(_) => {}
            }
        },
        Some(' '..='/') => _ = next(),
        _ => {}
    }
}

/// Whether `c` could move the cursor, reorder text or hide in it.
pub(crate) fn is_deceptive(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{061c}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}'
            | '\u{2060}'..='\u{2069}' | '\u{feff}')
}

/// Spells out every deceptive character but newline and tab.
pub(crate) fn visible(raw: &str) -> String {
    let mut out = String::with_capacity(raw.len());
    for c in raw.chars() {
        match c {
            '\n' | '\t' => out.push(c),
            '\0'..='\x1f' => out.extend(['^', char::from(c as u8 + b'@')]),
            c if is_deceptive(c) => _ = write!(out, "<U+{:04X}>", u32::from(c)),
            c => out.push(c),
        }
    }
    out
}

/// About `limit` bytes: the head and the tail, and a line that says what was cut between them.
/// The cuts are at line ends, unless the lines there are very long.
pub(crate) fn clip(text: &str, limit: usize) -> String {
    if text.len() <= limit {
        return text.to_owned();
    }
    let head = &text[..text.floor_char_boundary(limit / 2)];
    let tail = &text[text.ceil_char_boundary(text.len() - limit / 2)..];
    join_cut(head, (text.len() - head.len() - tail.len()) as u64, tail)
}

pub(crate) fn join_cut(head: &str, cut_bytes: u64, tail: &str) -> String {
    let length = head.len() + tail.len();
    let head = head
        .rsplit_once('\n')
        .filter(|(lines, rest)| rest.len() < lines.len())
        .map_or(head, |(lines, _)| lines);
    let tail = tail
        .split_once('\n')
        .filter(|(rest, lines)| rest.len() < lines.len())
        .map_or(tail, |(_, lines)| lines);
    let cut_bytes = cut_bytes + (length - head.len() - tail.len()) as u64;
    format!("{head}\n[… {cut_bytes} bytes cut …]\n{tail}")
}

/// The first line, at most `limit` characters, with an ellipsis if anything was left off.
pub(crate) fn headline(text: &str, limit: usize) -> String {
    let text = text.trim();
    let mut line: String = text.lines().next().unwrap_or_default().chars().take(limit).collect();
    if line.len() < text.len() {
        line.push('…');
    }
    line
}

/// Like `headline`, with the lines run together.
pub(crate) fn one_line(text: &str, limit: usize) -> String {
    headline(&text.split_whitespace().collect::<Vec<_>>().join(" "), limit)
}

/// One word for a shell, whatever it holds.
pub(crate) fn shell_quoted(word: &str) -> String {
    format!("'{}'", word.replace('\'', r"'\''"))
}

/// Like `shell_quoted`, as a person would write it: bare if nothing in it is special.
pub(crate) fn shell_word(word: &str) -> String {
    // Anywhere but in an option, `=` could make it an assignment.
    let is_plain =
        |c: char| c.is_alphanumeric() || "-_./:,+@".contains(c) || (c == '=' && word.starts_with('-'));
    if !word.is_empty() && word.chars().all(is_plain) { word.to_owned() } else { shell_quoted(word) }
}

/// Whether `word` is one of the words in `list`.
pub(crate) fn is_among(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|listed| listed == word)
}

/// "1 file", "2 files".
pub(crate) fn count(number: usize, noun: &str) -> String {
    let ending = match number {
        1 => "",
        _ if noun.ends_with("ch") => "es",
        _ => "s",
    };
    format!("{number} {noun}{ending}")
}

/// "5m ago", from seconds since 1970.
pub(crate) fn ago(time: i64) -> String {
    match crate::base::clock::now() - time {
        ..=59 => "just now".to_owned(),
        seconds @ 60..3600 => format!("{}m ago", seconds / 60),
        seconds @ 3600..86_400 => format!("{}h ago", seconds / 3600),
        seconds => format!("{}d ago", seconds / 86_400),
    }
}

/// "a, b and 3 more".
pub(crate) fn some_of(names: &[impl AsRef<str>], most: usize) -> String {
    let shown = names.iter().take(most).map(AsRef::as_ref).collect::<Vec<_>>().join(", ");
    match names.len().saturating_sub(most) {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

/// The candidate that `word` most likely misspells.
pub(crate) fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let scored = candidates.into_iter().map(|candidate| (strsim::jaro_winkler(word, candidate), candidate));
    scored.max_by(|a, b| a.0.total_cmp(&b.0)).filter(|(score, _)| *score > 0.7).map(|(_, found)| found)
}

/// "Did you mean `x`? Choose from: x, y."
pub(crate) fn choose_from(word: &str, candidates: &[&str]) -> String {
    let guess = nearest(word, candidates.iter().copied()).map(|found| format!("Did you mean `{found}`? "));
    format!("{}Choose from: {}.", guess.unwrap_or_default(), candidates.join(", "))
}

/// A hex SHA-256 over `parts`, each framed by its length so that no two lists share one.
pub(crate) fn digest(parts: &[&[u8]]) -> String {
    let mut context = ring::digest::Context::new(&ring::digest::SHA256);
    for part in parts {
        context.update(&(part.len() as u64).to_le_bytes());
        context.update(part);
    }
    hex(context.finish().as_ref())
}

pub(super) fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// An id that is short enough to type on a phone, with no look-alike characters.
pub(crate) fn new_id() -> String {
    const ALPHABET: &[u8] = b"abcdefghjkmnpqrstuvwxyz23456789";
    (0..8).map(|_| char::from(ALPHABET[fastrand::usize(..ALPHABET.len())])).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn decoding_drops_a_byte_order_mark_and_names_a_bad_line() {
        for bytes in [&b"\xc3\xa9"[..], b"\xef\xbb\xbf\xc3\xa9", b"\xff\xfe\xe9\0", b"\xfe\xff\0\xe9"] {
            assert_eq!(decode(bytes).exact("a").unwrap(), "é");
        }
        assert_eq!(decode(b"ok\n\xe9").exact("a").unwrap_err().message, "Line 2 of a is not UTF-8 text.");
    }

    #[test]
    fn clean_leaves_what_a_terminal_would() {
        assert_eq!(clean("\x1b[2J\x1b[?1049h\x1b]0;title\x07ok\x1b(B\x1b[0m\r\n"), "ok\n");
        assert_eq!(clean("10%\r50%\r100%\ndone\r"), "100%\ndone");
        assert_eq!(clean("\x1b]0;never closed\nFAILED"), "\nFAILED");
    }

    #[test]
    fn clip_cuts_at_line_ends() {
        assert_eq!(clip("first\nsecond\nthird\nfourth\nfifth", 16), "first\n[… 21 bytes cut …]\nfifth");
    }

    #[test]
    fn visible_spells_out_what_could_mislead() {
        assert_eq!(visible("ls\r\x1b\u{202e}\tx"), "ls^M^[<U+202E>\tx");
    }

    proptest! {
        #![proptest_config(crate::base::testing::seeded(256))]
        #[test]
        fn no_control_character_survives(raw in "(\\PC|[\\x00-\\x1f\\x7f-\\x9f\\[\\]]){0,40}") {
            for safe in [clean(&raw), visible(&raw)] {
                prop_assert!(safe.chars().all(|c| !c.is_control() || c == '\n' || c == '\t'));
            }
        }

        #[test]
        fn clip_is_bounded_and_admits_it(text in "\\PC{0,200}", limit in 0..300usize) {
            let clipped = clip(&text, limit);
            prop_assert!(clipped.len() <= limit + 40);
            prop_assert!(clipped == text || clipped.contains("bytes cut"));
        }
    }

    proptest! {
        #![proptest_config(crate::base::testing::seeded(48))]
        #[test]
        fn a_real_shell_reads_a_quoted_value_back(value in "[ -~]{0,30}", plain in "[-=aé./]{0,6}") {
            for (word, quoted) in [(&value, shell_quoted(&value)), (&value, shell_word(&value)), (&plain, shell_word(&plain))] {
                let script = format!("printf %s {quoted}");
                let output = std::process::Command::new("sh").args(["-c", &script]).output().unwrap();
                prop_assert_eq!(output.stdout, word.as_bytes());
            }
        }
    }
}
