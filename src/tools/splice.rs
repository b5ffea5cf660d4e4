//! Changing text in a file's bytes while every other byte stays: line ends, a BOM, another encoding.

use crate::types::diff::{line_ops, lines, without_cr};
use memchr::memmem;
use similar::DiffTag;

const BOM: &[u8] = "\u{feff}".as_bytes();

#[derive(Debug, PartialEq)]
pub(super) enum Miss {
    Absent,
    /// It would match if tabs and spaces were alike; the line where.
    Whitespace(usize),
    Ambiguous(usize),
}

/// Where `needle` starts, overlaps included.
fn occurrences<'a>(haystack: &'a [u8], needle: &'a [u8]) -> impl Iterator<Item = usize> + 'a {
    let finder = memmem::Finder::new(needle);
    let mut from = 0;
    std::iter::from_fn(move || {
        let start = from + finder.find(haystack.get(from..)?)?;
        from = start + 1;
        Some(start)
    })
}

/// Replaces `old`, which is not empty, once or everywhere. LF in it matches CRLF too.
pub(super) fn replace(file: &[u8], old: &str, new: &str, everywhere: bool) -> Result<Vec<u8>, Miss> {
    // A model that spells out a CR means exactly these bytes.
    let is_literal = old.contains('\r') && memmem::find(file, old.as_bytes()).is_some();
    let (plain, stripped) = if is_literal { (file.to_vec(), Vec::new()) } else { without_cr(file) };
    let old = if is_literal { old.as_bytes().to_vec() } else { without_cr(old.as_bytes()).0 };
    let starts: Vec<usize> = if everywhere {
        memmem::find_iter(&plain, &old).collect()
    } else {
        occurrences(&plain, &old).collect()
    };
    match starts.len() {
        0 => return Err(line_ignoring_blanks(&plain, &old).map_or(Miss::Absent, Miss::Whitespace)),
        count @ 2.. if !everywhere => return Err(Miss::Ambiguous(count)),
        _ => {}
    }
    let in_file = |offset: usize| offset + stripped.partition_point(|newline| *newline < offset);
    let mut result = Vec::with_capacity(file.len());
    let mut copied = 0;
    for start in starts {
        let (from, to) = (in_file(start), in_file(start + old.len()));
        result.extend_from_slice(&file[copied..from]);
        let line_end = memchr::memchr(b'\n', &file[from..])
            .map(|found| from + found)
            .or_else(|| memchr::memrchr(b'\n', file));
        let uses_crlf = line_end.is_some_and(|end| file[..end].ends_with(b"\r"));
        if is_literal {
            result.extend_from_slice(new.as_bytes());
        } else {
            result.extend(with_line_ends(&file[from..to], new.as_bytes(), uses_crlf));
        }
        copied = to;
    }
    result.extend_from_slice(&file[copied..]);
    Ok(result)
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

fn line_ignoring_blanks(file: &[u8], old: &[u8]) -> Option<usize> {
    let squeeze =
        |bytes: &[u8]| bytes.iter().copied().filter(|byte| !b" \t".contains(byte)).collect::<Vec<u8>>();
    let (file, old) = (squeeze(file), squeeze(old));
    let start = memmem::find(&file, &old).filter(|_| !old.trim_ascii().is_empty())?;
    Some(memchr::memchr_iter(b'\n', &file[..start]).count() + 1)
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
            assert_eq!(replace(file, old, new, false).unwrap(), expected, "{old:?}");
        }
        assert_eq!(rewrite(b"\xef\xbb\xbfa\r\n", "\u{feff}b\nc\n"), b"\xef\xbb\xbfb\r\nc\r\n");
    }

    #[test]
    fn a_miss_says_why() {
        assert_eq!(replace(b"aaa", "aa", "b", false), Err(Miss::Ambiguous(2)));
        assert_eq!(replace(b"aaa", "aa", "b", true).unwrap(), b"ba");
        assert_eq!(replace(b"all:\n\tcc a.c\n", "    cc a.c", "x", false), Err(Miss::Whitespace(2)));
        assert_eq!(replace(b"a", "b", "c", false), Err(Miss::Absent));
    }

    proptest! {
        #![proptest_config(crate::base::testing::seeded(512))]
        #[test]
        fn an_edit_leaves_the_rest_alone(
            before in "([abé]|\n|\r\n){0,12}", old in "([ab]|\n|\r\n){0,8}", new in "[abc\n]{0,8}", after in "([ab]|\n|\r\n){0,12}",
        ) {
            let file = [b"\xfc", format!("{before}<{old}>{after}").as_bytes()].concat();
            let edited = replace(&file, &format!("<{old}>").replace('\r', ""), &format!("<{new}>"), false).unwrap();
            let middle = edited.strip_prefix(&file[..=before.len()]).and_then(|rest| rest.strip_suffix(after.as_bytes()));
            prop_assert_eq!(without_cr(middle.unwrap()).0, format!("<{new}>").into_bytes());
        }

        #[test]
        fn writing_back_what_was_read_changes_nothing(file in "\u{feff}?([ab]|\n|\r\n){0,20}") {
            prop_assert_eq!(rewrite(file.as_bytes(), &file.replace(['\r', '\u{feff}'], "")), file.as_bytes());
        }
    }
}
