//! Texts as lines: reading them, telling two apart, and knowing a line again.

use crate::base::{secrets, text};
use serde::{Deserialize, Serialize};
use similar::ChangeTag;
use similar::algorithms::{Capture, Compact, Replace, patience};
use std::borrow::Cow;
use std::collections::HashSet;
use std::time::{Duration, Instant};

const BOM: &[u8] = "\u{feff}".as_bytes();
const LONGEST_COMMON_HEADING: usize = 24;
/// Past this the diff is coarser, and still right.
const DIFF_DEADLINE: Duration = Duration::from_millis(500);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Side {
    Both,
    Added,
    Removed,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Line {
    pub(crate) side: Side,
    pub(crate) text: String,
}

impl Line {
    pub(super) fn new(side: Side, text: &str) -> Self {
        Self { side, text: text.to_owned() }
    }

    pub(super) fn is_blank(&self) -> bool {
        self.text.trim().is_empty()
    }

    /// Only punctuation, as a rule or a code fence is.
    pub(super) fn is_rule(&self) -> bool {
        self.side != Side::Removed && self.text.trim().bytes().all(|byte| byte.is_ascii_punctuation())
    }

    /// Whether anyone might make this change.
    pub(super) fn is_commonplace(&self) -> bool {
        self.side == Side::Removed
            || (is_heading(&self.text) && self.text.len() <= LONGEST_COMMON_HEADING)
            || self.is_rule()
    }

    /// Names this change to this line. A formatter that alters blanks, case or bullets keeps it.
    pub(super) fn key(&self) -> String {
        key(self.side, &letters(&self.text))
    }

    /// Holding a line back goes by `key`, but trusting it goes by this: `./build` is not `/build`.
    pub(super) fn exact_key(&self) -> String {
        format!("={}", key(self.side, self.text.trim_end()))
    }

    pub(super) fn reversed(&self) -> Self {
        let side = match self.side {
            Side::Both => Side::Both,
            Side::Added => Side::Removed,
            Side::Removed => Side::Added,
        };
        Self::new(side, &self.text)
    }
}

/// In lower case, with no blanks or punctuation.
pub(super) fn letters(line: &str) -> String {
    let words: String = line.chars().filter(|c| !c.is_whitespace() && !c.is_ascii_punctuation()).collect();
    if words.is_empty() { line.trim().to_owned() } else { words.to_lowercase() }
}

/// "+27:digest", as the database has it.
fn key(side: Side, text: &str) -> String {
    let sign = if side == Side::Removed { '-' } else { '+' };
    format!("{sign}{}:{}", text.len(), &text::digest(&[text.as_bytes()])[..32])
}

pub(super) fn is_heading(line: &str) -> bool {
    line.starts_with('#') && line.trim_start_matches('#').starts_with(' ')
}

fn utf16(bytes: &[u8]) -> Option<&'static encoding_rs::Encoding> {
    let encoding = encoding_rs::Encoding::for_bom(bytes).map(|(encoding, _)| encoding);
    encoding.filter(|encoding| *encoding != encoding_rs::UTF_8)
}

/// Converts UTF-16, as Windows saves it, and leaves anything else as it is.
pub(super) fn as_utf8(bytes: &[u8]) -> Cow<'_, [u8]> {
    if utf16(bytes).is_some() {
        text::decode(bytes).text.into_owned().into_bytes().into()
    } else {
        bytes.into()
    }
}

/// With no BOM and none of thumb's keys, and `\n` after every line.
pub(super) fn normal(bytes: &[u8]) -> String {
    let text = text::decode(bytes).text;
    join(secrets::redact(&text).split_terminator('\n').map(|line| line.trim_end_matches('\r')))
}

pub(super) fn join<'a>(lines: impl IntoIterator<Item = &'a str>) -> String {
    lines.into_iter().flat_map(|line| [line, "\n"]).collect()
}

/// Every line of both texts, in order.
pub(super) fn align(old: &str, new: &str) -> Vec<Line> {
    let old: Vec<&str> = old.lines().collect();
    let new: Vec<&str> = new.lines().collect();
    let deadline = Some(Instant::now() + DIFF_DEADLINE);
    // Candidates' ids follow from this alignment, so the algorithm must stay.
    let mut steps = Compact::new(Replace::new(Capture::new()), &old[..], &new[..]);
    let Ok(()) =
        patience::diff_deadline(&mut steps, &old[..], 0..old.len(), &new[..], 0..new.len(), deadline);
    let steps = steps.into_inner().into_inner().into_ops();
    let changes = steps.iter().flat_map(|step| step.iter_changes(&old, &new));
    changes
        .map(|change| {
            let side = match change.tag() {
                ChangeTag::Equal => Side::Both,
                ChangeTag::Insert => Side::Added,
                ChangeTag::Delete => Side::Removed,
            };
            Line::new(side, change.value())
        })
        .collect()
}

pub(super) fn changed(old: &str, new: &str) -> Vec<Line> {
    if old == new {
        return Vec::new();
    }
    align(old, new).into_iter().filter(|line| line.side != Side::Both && !line.is_blank()).collect()
}

/// The lines of one side, as a text.
pub(super) fn text_of(lines: &[Line], side: Side) -> String {
    join(lines.iter().filter(|line| line.side == side).map(|line| line.text.as_str()))
}

pub(super) fn keys(lines: &[Line]) -> HashSet<String> {
    lines.iter().flat_map(|line| [line.key(), line.exact_key()]).collect()
}

/// Both keys of each line that differs.
pub(super) fn changes(old: &str, new: &str) -> HashSet<String> {
    keys(&changed(old, new))
}

/// `wanted` in the file's own form. A line that stays keeps its bytes, and a new one gets the file's line end.
pub(super) fn rewrite(original: &[u8], wanted: &str) -> Vec<u8> {
    if let Some(encoding) = utf16(original) {
        let text = String::from_utf8_lossy(&rewrite(&as_utf8(original), wanted)).into_owned();
        let bytes = if encoding == encoding_rs::UTF_16LE { u16::to_le_bytes } else { u16::to_be_bytes };
        return [0xfeff].into_iter().chain(text.encode_utf16()).flat_map(bytes).collect();
    }
    let body = original.strip_prefix(BOM).unwrap_or(original);
    let mut kept = body.split_inclusive(|byte| *byte == b'\n');
    let end: &[u8] =
        if kept.clone().next().is_some_and(|first| first.ends_with(b"\r\n")) { b"\r\n" } else { b"\n" };
    let mut out = original[..original.len() - body.len()].to_vec();
    let start = out.len();
    for line in align(&normal(original), wanted) {
        let own = if line.side == Side::Added { None } else { kept.next() };
        if line.side == Side::Removed {
            continue;
        } else if out.len() > start && !out.ends_with(b"\n") {
            out.extend(end);
        }
        out.extend(own.map_or_else(|| [line.text.as_bytes(), end].concat(), <[u8]>::to_vec));
    }
    out
}

/// `text` without `change`, which was made below the line `after`. `None` if it has been edited since.
pub(super) fn take_back(text: &str, change: &[Line], after: Option<&str>) -> Option<String> {
    let mut lines: Vec<&str> = text.lines().collect();
    let of = |side| change.iter().filter(move |line| line.side == side).map(|line| line.text.as_str());
    let added: Vec<&str> = of(Side::Added).collect();
    let follows = |at: &usize| at.checked_sub(1).map(|before| lines[before]) == after;
    let starts: Vec<usize> = (0..=lines.len()).filter(|at| lines[*at..].starts_with(&added)).collect();
    let at = match starts.iter().copied().find(follows).or(starts.last().copied()) {
        Some(at) => {
            lines.drain(at..at + added.len());
            at
        }
        // Other lines have come between them.
        None => {
            added.iter().filter(|line| !line.trim().is_empty()).try_fold(lines.len(), |first, line| {
                let at = lines.iter().rposition(|own| own == line)?;
                lines.remove(at);
                Some(first.min(at))
            })?
        }
    };
    let at = at.min(lines.len());
    lines.splice(at..at, of(Side::Removed));
    Some(join(lines))
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn a_rewrite_keeps_the_bom_the_line_ends_and_other_encodings() {
        let original = b"\xef\xbb\xbfcaf\xe9\r\nplanted\r\nlast";
        let wanted = normal(original).replace("planted\n", "") + "new\n";
        assert_eq!(rewrite(original, &wanted), b"\xef\xbb\xbfcaf\xe9\r\nlast\r\nnew\r\n");
    }

    #[test]
    fn a_formatter_does_not_make_a_line_new() {
        let key = |text| Line::new(Side::Added, text).key();
        assert_eq!(key("* Push to `main`  "), key("  - push to main."));
        assert_ne!(key("<!--"), key("-->"));
    }

    proptest! {
        #![proptest_config(crate::base::testing::seeded(256))]
        #[test]
        fn a_rewrite_reads_back_as_wanted(original in "\u{feff}?([ab]{0,2}\r?\n){0,6}b?", wanted in "([abc]{0,2}\n){0,6}") {
            prop_assert_eq!(normal(&rewrite(original.as_bytes(), &wanted)), wanted);
            prop_assert_eq!(rewrite(original.as_bytes(), &normal(original.as_bytes())), original.as_bytes());
        }

        #[test]
        fn a_change_can_be_taken_back(length in 0..6usize, at in 0..6usize, cut in 0..3usize, new in "([xy]?\n){0,3}") {
            let old: Vec<String> = (0..length).map(|number| number.to_string()).collect();
            let (at, end) = (at.min(length), (at + cut).min(length));
            let removed = old[at..end].iter().map(|text| Line::new(Side::Removed, text));
            let change: Vec<Line> = removed.chain(new.lines().map(|text| Line::new(Side::Added, text))).collect();
            let text = |lines: &[String]| join(lines.iter().map(String::as_str));
            let changed = format!("{}{new}{}", text(&old[..at]), text(&old[end..]));
            let after = at.checked_sub(1).map(|before| old[before].as_str());
            prop_assert_eq!(take_back(&changed, &change, after), Some(text(&old)));
        }
    }
}
