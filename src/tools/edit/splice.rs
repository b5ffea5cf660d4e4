//! Changing text in a file's bytes while every other byte stays: line ends, a BOM, another encoding.

use super::folded::Line;
use super::line_numbers;
use super::near_miss::{self, Miss, Replacement, occurrences};
use crate::types::diff::{line_ops, lines, without_cr};
use memchr::memmem;
use similar::DiffTag;
use std::ops::Range;

const BOM: &[u8] = "\u{feff}".as_bytes();
/// In a larger file only exact text is found.
pub(super) const MAX_FORGIVING_BYTES: usize = 2 << 20;

#[derive(Debug, PartialEq)]
pub(super) struct Spliced {
    pub(super) bytes: Vec<u8>,
    pub(super) places: usize,
    /// The line at which the old text was found, if it is not there exactly.
    pub(super) near_miss: Option<usize>,
    /// A new line that is indented less than the one before it, where the old text lacked its indentation.
    pub(super) outdented: Option<usize>,
}

/// Replaces `old`, which is not empty, once or everywhere. LF in it matches CRLF too.
pub(super) fn replace(file: &[u8], old: &str, new: &str, everywhere: bool) -> Result<Spliced, Miss> {
    // A model that spells out a CR means exactly these bytes.
    let is_literal = old.contains('\r') && memmem::find(file, old.as_bytes()).is_some();
    let (plain, stripped) = if is_literal { (file.to_vec(), Vec::new()) } else { without_cr(file) };
    let old = if is_literal { old.to_owned() } else { old.replace("\r\n", "\n") };
    let mut ranges = exact_places(&plain, &old, everywhere)?;
    let mut near_miss = None;
    let mut outdented = None;
    let text = if let Some(first) = ranges.first().cloned() {
        // Only the new text may have been copied from a listing, unless the file is a numbered list itself.
        let found = line_at(&plain, first.start);
        let is_copy = new.trim_end().contains('\n')
            && line_numbers::text_of(found).is_none()
            && line_numbers::starts_with_one(new);
        let line = memchr::memchr_iter(b'\n', &plain[..first.start]).count() + 1;
        let new = line_numbers::in_listing(new, line).filter(|_| is_copy).unwrap_or_else(|| new.to_owned());
        let lacking =
            Line::new(found).indent.strip_suffix(Line::new(&old).indent).filter(|_| ranges.len() == 1);
        let line_start = memchr::memrchr(b'\n', &plain[..first.start]).map_or(0, |newline| newline + 1);
        if new.is_empty()
            && old.ends_with('\n')
            && ranges.len() == 1
            && plain[line_start..first.start].trim_ascii().is_empty()
        {
            // Left behind, the line's indentation would go to the next one.
            ranges[0].start = line_start;
        }
        match lacking.filter(|_| is_outdented(found, &old, &new)) {
            Some(lacking) if !closes_block(&new) => {
                near_miss = Some(line);
                indent_later_lines(&new, lacking)
            }
            lacking => {
                outdented = lacking.map(|_| line + 1);
                new
            }
        }
    } else {
        let Replacement { range, text, line } = nearly(&plain, &old, &new.replace("\r\n", "\n"))?;
        ranges.push(range);
        near_miss = Some(line);
        text
    };
    let in_file = |offset: usize| offset + stripped.partition_point(|newline| *newline < offset);
    let mut bytes = Vec::with_capacity(file.len());
    let mut copied = 0;
    let mut line_end = 0;
    for range in &ranges {
        let (from, to) = (in_file(range.start), in_file(range.end));
        bytes.extend_from_slice(&file[copied..from]);
        if line_end <= from {
            line_end = memchr::memchr(b'\n', &file[from..]).map_or(file.len(), |found| from + found);
        }
        if is_literal || stripped.is_empty() {
            bytes.extend_from_slice(text.as_bytes());
        } else {
            // A last line with no end goes by the line before it.
            let end = if line_end < file.len() { Some(line_end) } else { memchr::memrchr(b'\n', file) };
            let uses_crlf = end.is_some_and(|end| file[..end].ends_with(b"\r"));
            bytes.extend(with_line_ends(&file[from..to], text.as_bytes(), uses_crlf));
        }
        copied = to;
    }
    bytes.extend_from_slice(&file[copied..]);
    Ok(Spliced { bytes, places: ranges.len(), near_miss, outdented })
}

/// Whether the second line of `text` is one that belongs further out than the line before it.
fn closes_block(text: &str) -> bool {
    let line = text.lines().nth(1).unwrap_or_default().trim_start();
    let word = line.split(|c: char| !c.is_alphanumeric()).next().unwrap_or_default();
    let closers =
        ["else", "elif", "except", "finally", "end", "fi", "done", "esac", "case", "default", "def", "class"];
    line.starts_with(['}', ')', ']', '#']) || line.starts_with("</") || closers.contains(&word)
}

fn indent_later_lines(text: &str, indent: &str) -> String {
    let indented = |(index, line): (usize, &str)| {
        if index == 0 || line.trim().is_empty() { line.to_owned() } else { format!("{indent}{line}") }
    };
    text.split('\n').enumerate().map(indented).collect::<Vec<_>>().join("\n")
}

/// One line that is outdented as a whole still matches exactly, though the lines added to it are too shallow.
fn is_outdented(line: &str, old: &str, new: &str) -> bool {
    let (line, old) = (Line::new(line), Line::new(old));
    let opens_block = new.lines().next().is_some_and(|first| first.trim_end().ends_with([':', '{']));
    let is_shallower = |added: Line<'_>| {
        !added.is_blank()
            && added.indent.len()
                < line.indent.len() + usize::from(opens_block && !line.body.ends_with([':', '{']))
    };
    line.body == old.body
        && line.indent != old.indent
        && new.lines().nth(1).map(Line::new).is_some_and(is_shallower)
}

fn exact_places(file: &[u8], old: &str, everywhere: bool) -> Result<Vec<Range<usize>>, Miss> {
    let starts: Vec<usize> = if everywhere {
        memmem::find_iter(file, old).collect()
    } else {
        occurrences(file, old.as_bytes()).collect()
    };
    if let Some(start) = first_inside_a_character(file, &starts) {
        return Err(Miss::InsideCharacter(line_numbers_of(file, &[start])[0]));
    } else if starts.len() > 1 && !everywhere {
        return Err(Miss::Ambiguous(line_numbers_of(file, &starts)));
    }
    Ok(starts.into_iter().map(|start| start..start + old.len()).collect())
}

/// In Shift JIS, GBK and Big5 a character's later bytes may be ASCII from `0` up. ISO 2022 has nothing but
/// ASCII, and escapes into and out of pairs of bytes.
fn first_inside_a_character(file: &[u8], starts: &[usize]) -> Option<usize> {
    let is_utf8 = std::str::from_utf8(file).is_ok();
    let escapes: Vec<usize> = memchr::memchr_iter(0x1b, file).collect();
    starts.iter().copied().find(|&start| {
        let escape = escapes[..escapes.partition_point(|escape| *escape <= start)].last();
        escape.is_some_and(|escape| file.get(escape + 1) == Some(&b'$'))
            || (!is_utf8 && file[start] >= b'0' && may_end_mid_character(&file[..start]))
    })
}

/// Whether the last bytes above ASCII leave one over when they are read in pairs, or as Shift JIS, in which some
/// stand alone.
fn may_end_mid_character(bytes: &[u8]) -> bool {
    let run = bytes.rsplit(u8::is_ascii).next().unwrap_or_default();
    let mut read = 0;
    while let Some(byte) = run.get(read) {
        read += if (0xa1..=0xdf).contains(byte) { 1 } else { 2 };
    }
    run.len() % 2 == 1 || read > run.len()
}

/// For offsets in order.
fn line_numbers_of(file: &[u8], offsets: &[usize]) -> Vec<usize> {
    let mut line = 1;
    let mut counted = 0;
    let number = |offset: &usize| {
        line += memchr::memchr_iter(b'\n', &file[counted..*offset]).count();
        counted = *offset;
        line
    };
    offsets.iter().map(number).collect()
}

/// As much of the line at `offset` as is text.
fn line_at(file: &[u8], offset: usize) -> &str {
    let start = memchr::memrchr(b'\n', &file[..offset]).map_or(0, |newline| newline + 1);
    let end = memchr::memchr(b'\n', &file[offset..]).map_or(file.len(), |newline| offset + newline);
    file[start..end].utf8_chunks().next().map_or("", |chunk| chunk.valid())
}

fn nearly(file: &[u8], old: &str, new: &str) -> Result<Replacement, Miss> {
    let file = std::str::from_utf8(file)
        .ok()
        .filter(|file| file.len() <= MAX_FORGIVING_BYTES)
        .ok_or(Miss::Absent)?;
    let as_written = near_miss::replace(file, old, new, false);
    let Some(edit) = line_numbers::in_edit(old, new).filter(|_| matches!(as_written, Err(Miss::Absent)))
    else {
        return as_written;
    };
    let found = near_miss::replace(file, &edit.old, &edit.new, edit.starts_line)?;
    if edit.only_at.is_some_and(|line| line != found.line) { Err(Miss::Absent) } else { Ok(found) }
}

/// `new` as the whole of `file`, keeping its BOM and its line ends.
pub(super) fn rewrite(file: &[u8], new: &str) -> Vec<u8> {
    let (bom, old) = file.split_at(if file.starts_with(BOM) { BOM.len() } else { 0 });
    let new = if bom.is_empty() { new } else { new.trim_start_matches('\u{feff}') };
    let uses_crlf = lines(old).first().is_some_and(|line| line.ends_with(b"\r\n"));
    [bom, &with_line_ends(old, new.as_bytes(), uses_crlf)].concat()
}

/// `new`, where a line that `old` had keeps its end and any other takes the end of the line that it
/// replaces or follows.
fn with_line_ends(old: &[u8], new: &[u8], mut uses_crlf: bool) -> Vec<u8> {
    if !uses_crlf && !old.contains(&b'\r') {
        return new.to_vec();
    }
    let (plain_old, plain_new) = (without_cr(old).0, without_cr(new).0);
    let (old_lines, new_lines) = (lines(old), lines(&plain_new));
    let mut result = Vec::with_capacity(new.len());
    for op in line_ops(&lines(&plain_old), &new_lines) {
        let (tag, old_range, new_range) = op.as_tag_tuple();
        let mut replaced =
            old_lines.get(old_range).filter(|_| tag != DiffTag::Insert).unwrap_or_default().iter();
        for line in new_lines.get(new_range).unwrap_or_default() {
            if let Some(old) = replaced.next().filter(|old| old.ends_with(b"\n")) {
                uses_crlf = old.ends_with(b"\r\n");
            }
            match line.strip_suffix(b"\n").filter(|_| uses_crlf) {
                Some(text) => result.extend([text, b"\r\n"].concat()),
                None => result.extend_from_slice(line),
            }
        }
    }
    result
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn only_the_meant_bytes_change() {
        let cases: [(&[u8], &str, &str, &[u8]); 7] = [
            (b"a\r\nb\r\nc\r\n", "a\nb", "x\ny\nz", b"x\r\ny\r\nz\r\nc\r\n"),
            (b"a\r\nb\nc\r\n", "a\nb\nc\n", "a\nB\nc\nd\n", b"a\r\nB\nc\r\nd\r\n"),
            (b"a\r\nb\r\n", "\nb", "", b"a\r\n"),
            (b"\xef\xbb\xbfa\n", "a", "b", b"\xef\xbb\xbfb\n"),
            (b"# \xfc\nn = 1", "1", "2", b"# \xfc\nn = 2"),
            (b"a\n\n", "a", "\u{2019}", "\u{2019}\n\n".as_bytes()),
            (b"a\r\n", "a\r\n", "a\n", b"a\n"),
        ];
        for (file, old, new, expected) in cases {
            assert_eq!(replace(file, old, new, false).unwrap().bytes, expected, "{old:?}");
        }
        assert_eq!(rewrite(b"\xef\xbb\xbfa\r\n", "\u{feff}b\nc\n"), b"\xef\xbb\xbfb\r\nc\r\n");
    }

    #[test]
    fn data_is_no_line_number_and_a_half_indented_line_is_outdented() {
        let cases = [
            ("f:\n    return x\n", "return x", "if x:\n    return x", "f:\n    if x:\n        return x\n"),
            ("a:\n  debug: 1\nb: 2\n", "debug: 1\n", "", "a:\nb: 2\n"),
            ("id\tname\n", "id\tname", "id\tname\n1\tann\n2\tbo", "id\tname\n1\tann\n2\tbo\n"),
            ("id\tname\n7\tfoo\n", "2\t7\tfoo", "7\tbar", "id\tname\n7\tbar\n"),
            (
                "if a:\n        save()\n",
                "    save()",
                "    save()\n    log()",
                "if a:\n        save()\n        log()\n",
            ),
        ];
        for (file, old, new, expected) in cases {
            assert_eq!(
                replace(file.as_bytes(), old, new, false).unwrap().bytes,
                expected.as_bytes(),
                "{old:?}"
            );
        }
    }

    #[test]
    fn a_miss_says_why() {
        assert_eq!(replace(b"b\naaa", "aa", "b", false), Err(Miss::Ambiguous(vec![2, 2])));
        assert_eq!(replace(b"aaa", "aa", "b", true).unwrap().bytes, b"ba");
        assert_eq!(replace(b"a", "b", "c", false), Err(Miss::Absent));
    }

    #[test]
    fn no_character_of_another_encoding_is_cut() {
        let cases = [
            (encoding_rs::SHIFT_JIS, "\u{8868}", "\\"),
            (encoding_rs::SHIFT_JIS, "\u{ff71}\u{8868}", "\\"),
            (encoding_rs::GBK, "\u{4e02}", "@"),
            (encoding_rs::BIG5, "\u{529f}", "\\"),
            (encoding_rs::GB18030, "\u{1f600}", "9"),
            (encoding_rs::ISO_2022_JP, "\u{3042}", "\""),
        ];
        for (encoding, character, old) in cases {
            let file = encoding.encode(&format!("{old} x\n{character}\n")).0.into_owned();
            assert_eq!(replace(&file, old, "/", true), Err(Miss::InsideCharacter(2)), "{character}");
            let edited = replace(&file, "x", "y", true).unwrap().bytes;
            assert_eq!(encoding.decode(&edited).0, format!("{old} y\n{character}\n"));
        }
    }

    proptest! {
        #![proptest_config(crate::base::testing::seeded(512))]
        #[test]
        fn an_edit_leaves_the_rest_alone(
            before in "([abé]|\n|\r\n){0,12}", old in "([ab]|\n|\r\n){0,8}", new in "[abc\n]{0,8}", after in "([ab]|\n|\r\n){0,12}",
        ) {
            let file = [b"\xfc ", format!("{before}<{old}>{after}").as_bytes()].concat();
            let edited = replace(&file, &format!("<{old}>").replace('\r', ""), &format!("<{new}>"), false).unwrap().bytes;
            let middle = edited.strip_prefix(&file[..before.len() + 2]).and_then(|rest| rest.strip_suffix(after.as_bytes()));
            prop_assert_eq!(without_cr(middle.unwrap()).0, format!("<{new}>").into_bytes());
        }

        #[test]
        fn writing_back_what_was_read_changes_nothing(file in "\u{feff}?([ab]|\n|\r\n){0,20}") {
            prop_assert_eq!(rewrite(file.as_bytes(), &file.replace(['\r', '\u{feff}'], "")), file.as_bytes());
        }
    }
}
