//! A change to one file, as hunks.

use crate::base::{syntax, text};
use crate::types::content::{Content, EXECUTABLE, SYMLINK};
use serde::{Deserialize, Serialize};
use similar::algorithms::{Capture, Compact, Replace, myers};
use similar::{DiffOp, DiffTag};
use std::ops::Range;
use std::time::{Duration, Instant};

const CONTEXT_LINES: usize = 3;
/// Past this the diff is still right, only longer than it need be.
const DIFF_DEADLINE: Duration = Duration::from_secs(1);
const MAX_LINE_BYTES: usize = 10_000;
const WHOLE_FILE_LINES: usize = 1500;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum FileKind {
    Added,
    Deleted,
    Modified,
    Renamed(String),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum LineKind {
    #[serde(rename = " ")]
    Context,
    #[serde(rename = "+")]
    Added,
    #[serde(rename = "-")]
    Removed,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct DiffLine {
    pub(crate) kind: LineKind,
    /// In the old file for a removed line, else in the new.
    pub(crate) number: usize,
    /// With its line end, if it has one.
    pub(crate) text: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Hunk {
    /// The lines that it spans on each side, from 0.
    pub(crate) old: Range<usize>,
    pub(crate) new: Range<usize>,
    /// The definition around its first change.
    pub(crate) heading: String,
    pub(crate) lines: Vec<DiffLine>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct FileDiff {
    pub(crate) path: String,
    pub(crate) kind: FileKind,
    /// What hunks cannot say: "binary", "now executable".
    pub(crate) notes: Vec<String>,
    pub(crate) added: usize,
    pub(crate) removed: usize,
    pub(crate) hunks: Vec<Hunk>,
}

pub(crate) fn lines(bytes: &[u8]) -> Vec<&[u8]> {
    bytes.split_inclusive(|byte| *byte == b'\n').collect()
}

/// `bytes` with LF for CRLF, and the position in that of each LF that lost its CR.
pub(crate) fn without_cr(bytes: &[u8]) -> (Vec<u8>, Vec<usize>) {
    let mut plain = Vec::with_capacity(bytes.len());
    let mut stripped = Vec::new();
    for line in lines(bytes) {
        match line.strip_suffix(b"\r\n") {
            Some(text) => {
                plain.extend_from_slice(text);
                stripped.push(plain.len());
                plain.push(b'\n');
            }
            None => plain.extend_from_slice(line),
        }
    }
    (plain, stripped)
}

/// `similar`'s shorter calls compile all six of its algorithms for each type of line.
pub(crate) fn line_ops(old: &[&[u8]], new: &[&[u8]]) -> Vec<DiffOp> {
    let mut ops = Compact::new(Replace::new(Capture::new()), old, new);
    let deadline = Some(Instant::now() + DIFF_DEADLINE);
    let Ok(()) = myers::diff_deadline(&mut ops, old, 0..old.len(), new, 0..new.len(), deadline);
    ops.into_inner().into_inner().into_ops()
}

impl Hunk {
    /// The same while the hunk's changes are, wherever other hunks move it.
    pub(crate) fn id(&self) -> String {
        let parts: Vec<&[u8]> =
            self.lines.iter().flat_map(|line| [line.sign().as_bytes(), line.text.as_bytes()]).collect();
        format!("{}:{}", self.old.start, &text::digest(&parts)[..16])
    }

    pub(crate) fn first_changed_line(&self) -> usize {
        self.new.start + self.lines.iter().take_while(|line| line.kind == LineKind::Context).count() + 1
    }

    pub(crate) fn unified(&self) -> String {
        let span = |range: &Range<usize>| {
            format!("{},{}", range.start + usize::from(!range.is_empty()), range.len())
        };
        let mut out =
            format!("@@ -{} +{} @@ {}", span(&self.old), span(&self.new), self.heading).trim_end().to_owned()
                + "\n";
        for line in &self.lines {
            out.extend([line.sign(), &line.text]);
            if !line.text.ends_with('\n') {
                out += "\n\\ No newline at end of file\n";
            }
        }
        out
    }
}

impl DiffLine {
    fn sign(&self) -> &'static str {
        match self.kind {
            LineKind::Context => " ",
            LineKind::Added => "+",
            LineKind::Removed => "-",
        }
    }
}

impl FileDiff {
    pub(crate) fn new(path: &str, old: Option<&Content>, new: Option<&Content>) -> Self {
        let kind = match (old, new) {
            (None, _) => FileKind::Added,
            (_, None) => FileKind::Deleted,
            _ => FileKind::Modified,
        };
        let mut diff =
            Self { path: path.to_owned(), kind, notes: Vec::new(), added: 0, removed: 0, hunks: Vec::new() };
        let (old_mode, new_mode) = (old.map(|old| old.version.mode), new.map(|new| new.version.mode));
        let mode_note = match (old_mode, new_mode) {
            (_, Some(SYMLINK)) | (Some(SYMLINK), None) => Some("symlink"),
            _ if old_mode == new_mode => None,
            (None, Some(EXECUTABLE)) => Some("executable"),
            (_, Some(EXECUTABLE)) => Some("now executable"),
            (Some(EXECUTABLE), Some(_)) => Some("no longer executable"),
            (Some(SYMLINK), _) => Some("no longer a symlink"),
            _ => None,
        };
        diff.notes.extend(mode_note.map(str::to_owned));
        let [old_bytes, new_bytes] =
            [old, new].map(|side| side.map_or(Some(&[][..]), |content| content.bytes.as_deref()));
        match old_bytes.zip(new_bytes) {
            None => diff.notes.push("too large to show, or not kept".into()),
            Some((old_bytes, new_bytes)) if [old, new].into_iter().flatten().any(Content::is_binary) => {
                diff.notes.push(format!("binary, {} → {} bytes", old_bytes.len(), new_bytes.len()));
            }
            Some(([], [])) if diff.kind != FileKind::Modified => diff.notes.push("empty".into()),
            Some((old_bytes, new_bytes)) => diff.compare(old_bytes, new_bytes),
        }
        diff
    }

    fn compare(&mut self, old_bytes: &[u8], new_bytes: &[u8]) {
        let (old, new) = (lines(old_bytes), lines(new_bytes));
        let line = |kind, side: &[&[u8]], index: usize| {
            let text = text::clip(&String::from_utf8_lossy(side[index]), MAX_LINE_BYTES)
                .replace("\n[…", "[…")
                .replace("…]\n", "…]");
            DiffLine { kind, number: index + 1, text }
        };
        for group in similar::group_diff_ops(line_ops(&old, &new), CONTEXT_LINES) {
            let mut hunk_lines = Vec::new();
            let (mut old_span, mut new_span) = (None, None);
            for (tag, old_range, new_range) in group.iter().map(DiffOp::as_tag_tuple) {
                old_span.get_or_insert(old_range.start..old_range.start).end += old_range.len();
                new_span.get_or_insert(new_range.start..new_range.start).end += new_range.len();
                if tag == DiffTag::Equal {
                    hunk_lines.extend(new_range.map(|index| line(LineKind::Context, &new, index)));
                } else {
                    self.removed += old_range.len();
                    self.added += new_range.len();
                    hunk_lines.extend(old_range.map(|index| line(LineKind::Removed, &old, index)));
                    hunk_lines.extend(new_range.map(|index| line(LineKind::Added, &new, index)));
                }
            }
            let (old, new) = (old_span.unwrap_or_default(), new_span.unwrap_or_default());
            self.hunks.push(Hunk { old, new, heading: String::new(), lines: hunk_lines });
        }
        if self.kind == FileKind::Modified {
            self.name_hunks(&new);
        }
    }

    /// Parsing all of a long file would delay the diff, so there only the top-level item around a hunk is.
    fn name_hunks(&mut self, lines: &[&[u8]]) {
        let starts_item = |line: &&[u8]| {
            lines.len() > WHOLE_FILE_LINES && line.first().is_some_and(u8::is_ascii_alphabetic)
        };
        let mut parsed = 0..0;
        let mut definitions = Vec::new();
        for hunk in self.hunks.iter_mut().filter(|_| !lines.is_empty()) {
            let index = hunk.first_changed_line().min(lines.len()) - 1;
            if !parsed.contains(&index) {
                let start = lines[..=index].iter().rposition(starts_item).unwrap_or(0);
                let next_item = (index + 1..lines.len()).find(|next| starts_item(&lines[*next]));
                parsed = start..next_item.unwrap_or(lines.len());
                definitions =
                    syntax::definitions(&self.path, &lines[parsed.clone()].concat()).unwrap_or_default();
            }
            let line = hunk.first_changed_line() - parsed.start;
            let started = &definitions[..definitions.partition_point(|found| found.first_line <= line)];
            let innermost = started.iter().rfind(|found| found.last_line >= line);
            hunk.heading = innermost.map(|found| found.label.clone()).unwrap_or_default();
        }
    }

    /// "new", "renamed from a.txt, now executable".
    pub(crate) fn remarks(&self) -> String {
        let kind = match &self.kind {
            FileKind::Added => Some("new".to_owned()),
            FileKind::Deleted => Some("deleted".to_owned()),
            FileKind::Renamed(from) => Some(format!("renamed from {from}")),
            FileKind::Modified => None,
        };
        kind.into_iter().chain(self.notes.iter().cloned()).collect::<Vec<_>>().join(", ")
    }

    /// Every path that the change touches.
    pub(crate) fn paths(&self) -> impl Iterator<Item = &str> {
        let from = if let FileKind::Renamed(from) = &self.kind { Some(from.as_str()) } else { None };
        from.into_iter().chain([self.path.as_str()])
    }

    /// For a model or a pipe.
    pub(crate) fn unified(&self) -> String {
        let remarks = self.remarks();
        let remarks = if remarks.is_empty() { remarks } else { format!(" ({remarks})") };
        let hunks: String = self.hunks.iter().map(Hunk::unified).collect();
        format!("=== {}{remarks}\n{hunks}", self.path)
    }
}

/// "+5 −0".
pub(crate) fn counts<'a>(files: impl IntoIterator<Item = &'a FileDiff>) -> String {
    let (added, removed) =
        files.into_iter().fold((0, 0), |sum, file| (sum.0 + file.added, sum.1 + file.removed));
    format!("+{added} −{removed}")
}

/// `old`, with only these of the hunks that lead to `new`.
pub(crate) fn apply<'h>(old: &[u8], new: &[u8], hunks: impl IntoIterator<Item = &'h Hunk>) -> Vec<u8> {
    let (old, new) = (lines(old), lines(new));
    let mut result: Vec<&[u8]> = Vec::new();
    let mut copied = 0;
    for hunk in hunks {
        result.extend(old.get(copied..hunk.old.start).unwrap_or_default());
        result.extend(new.get(hunk.new.clone()).unwrap_or_default());
        copied = hunk.old.end;
    }
    result.extend(old.get(copied..).unwrap_or_default());
    result.concat()
}

/// Both sides' changes to `base`, or `None` if they overlap.
pub(crate) fn merge(base: &[u8], ours: &[u8], theirs: &[u8]) -> Option<Vec<u8>> {
    let [base, ours, theirs] = [base, ours, theirs].map(|bytes| {
        let mut input = git2::MergeFileInput::new();
        input.content(bytes);
        input
    });
    let merged = git2::merge_file(&base, &ours, &theirs, None).ok()?;
    merged.is_automergeable().then(|| merged.content().to_vec())
}

#[cfg(test)]
impl FileDiff {
    pub(crate) fn of_text(path: &str, old: Option<&str>, new: Option<&str>) -> Self {
        let [old, new] =
            [old, new].map(|text| text.map(|text| Content::new(text.into(), super::content::PLAIN)));
        Self::new(path, old.as_ref(), new.as_ref())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn a_hunk_names_its_function() {
        let diff =
            FileDiff::of_text("a.rs", Some("fn a() {}\nfn b() {\n1\n}"), Some("fn a() {}\nfn b() {\n2\n}"));
        assert_eq!(
            diff.unified(),
            "=== a.rs\n@@ -1,4 +1,4 @@ fn b\n fn a() {}\n fn b() {\n-1\n+2\n }\n\\ No newline at end of file\n"
        );
    }

    #[test]
    fn a_hunk_in_a_long_file_names_its_function() {
        let old: String = (0..900)
            .map(|class| format!("class C{class}:\n  def f{class}(self):\n    return {class}\n"))
            .collect();
        let diff = FileDiff::of_text(
            "a.py",
            Some(&old),
            Some(&old.replace("return 450\n", "pass\n").replace("return 899\n", "pass\n")),
        );
        assert_eq!(
            diff.hunks.iter().map(|hunk| hunk.heading.as_str()).collect::<Vec<_>>(),
            ["fn f450", "fn f899"]
        );
    }

    proptest! {
        #![proptest_config(crate::base::testing::seeded(256))]
        #[test]
        fn hunks_apply_alone_and_together(
            lines in prop::collection::vec(("[a-d]\r?\n", 0..12u8), 0..60),
            last in "x?",
        ) {
            let old: String = lines.iter().filter(|(_, fate)| *fate != 0).map(|(line, _)| line.as_str()).collect();
            let new = lines.iter().filter(|(_, fate)| *fate != 1).map(|(line, _)| line.as_str()).collect::<String>() + &last;
            let diff = FileDiff::of_text("a", Some(&old), Some(&new));
            prop_assert_eq!(apply(old.as_bytes(), new.as_bytes(), &diff.hunks), new.as_bytes());
            for hunk in &diff.hunks {
                let side = |skip| hunk.lines.iter().filter(|line| line.kind != skip).map(|line| line.text.as_str()).collect::<String>();
                let start: usize = old.split_inclusive('\n').take(hunk.old.start).map(str::len).sum();
                let expected = old[..start].to_owned() + &old[start..].replacen(&side(LineKind::Added), &side(LineKind::Removed), 1);
                prop_assert_eq!(apply(old.as_bytes(), new.as_bytes(), [hunk]), expected.as_bytes());
            }
        }
    }
}
