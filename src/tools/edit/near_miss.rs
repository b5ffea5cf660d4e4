//! An edit whose old text is in the file but for blanks, indentation or typographic characters.
//!
//! The words must be the same, and only one place may match. Then the change from the old text to the new is
//! made to the file's own text, and the new text is not just pasted over it.

use super::folded::{self, Folded, Line};
use super::indent::{self, Sample};
use super::merge::{self, Slips};
use memchr::memmem;
use std::ops::Range;

/// Text that matches in more places than this is too common to be told apart.
const MAX_CANDIDATES: usize = 10_000;

#[derive(Debug, PartialEq)]
pub(super) enum Miss {
    Absent,
    /// The lines at which it matches.
    Ambiguous(Vec<usize>),
    /// The words match, but not how the lines are indented or spaced.
    Layout,
    /// In another encoding, the match may be the second half of a character on this line.
    InsideCharacter(usize),
}

/// Bytes of the file, and what takes their place.
pub(super) struct Replacement {
    pub(super) range: Range<usize>,
    pub(super) text: String,
    /// From 1: where the first word of the old text is.
    pub(super) line: usize,
}

/// Where `needle` starts, overlaps included.
pub(super) fn occurrences<'a>(haystack: &'a [u8], needle: &'a [u8]) -> impl Iterator<Item = usize> + 'a {
    let finder = memmem::Finder::new(needle);
    let mut from = 0;
    std::iter::from_fn(move || {
        let start = from + finder.find(haystack.get(from..)?)?;
        from = start + 1;
        Some(start)
    })
}

struct Edit<'a> {
    old: Vec<Line<'a>>,
    new: Vec<Line<'a>>,
    /// Which lines of `old` are not blank.
    filled: Vec<usize>,
    starts_line: bool,
    ends_line: bool,
}

impl<'a> Edit<'a> {
    /// Blank lines at an edge of both texts only say that a line starts or ends there.
    fn new(mut old: &'a str, mut new: &'a str, mut starts_line: bool) -> Option<Self> {
        let is_margin = |old: &str, new: &str| old.trim().is_empty() && new.trim().is_empty();
        while let Some(((old_edge, old_rest), (new_edge, new_rest))) =
            old.split_once('\n').zip(new.split_once('\n'))
            && is_margin(old_edge, new_edge)
        {
            (old, new) = (old_rest, new_rest);
            starts_line = true;
        }
        let mut ends_line = false;
        while let Some(((old_rest, old_edge), (new_rest, new_edge))) =
            old.rsplit_once('\n').zip(new.rsplit_once('\n'))
            && is_margin(old_edge, new_edge)
            && old_edge == new_edge
        {
            (old, new) = (old_rest, new_rest);
            ends_line = true;
        }
        let [old, new] = [old, new].map(|text| text.split('\n').map(Line::new).collect::<Vec<_>>());
        let filled: Vec<usize> = (0..old.len()).filter(|index| !old[*index].is_blank()).collect();
        starts_line |= *filled.first()? > 0 || !["", " "].contains(&old[0].indent);
        ends_line |= *filled.last()? + 1 < old.len();
        Some(Self { old, new, filled, starts_line, ends_line })
    }

    /// Whether the folded old text may stand between these two, and cuts no word in half.
    fn fits(&self, before: &str, text: &str, after: &str) -> bool {
        let fits =
            |outside: Option<char>, is_word: bool, needs_newline: bool, needs_blank: bool| match outside {
                None | Some('\n') => true,
                Some(' ') => !needs_newline,
                Some(c) => !(needs_newline || needs_blank || (is_word && folded::is_word(c))),
            };
        let has_indent = !self.old[0].indent.is_empty();
        let has_trailing = self.old.last().is_some_and(|last| !last.trailing.is_empty());
        fits(before.chars().next_back(), text.starts_with(folded::is_word), self.starts_line, has_indent)
            && fits(after.chars().next(), text.ends_with(folded::is_word), self.ends_line, has_trailing)
    }
}

/// Where the old text's words are.
struct Place {
    /// The file's line, from 0, for each line of the old text that is not blank.
    lines: Vec<usize>,
    /// Offsets in the folded bodies of the first and the last of those.
    start: usize,
    end: usize,
}

fn find(lines: &[&str], edit: &Edit<'_>) -> Result<Place, Miss> {
    let bodies: Vec<String> =
        edit.filled.iter().map(|index| Folded::new(edit.old[*index].body).text).collect();
    let needle = bodies.join("\n");
    let mut haystack = String::new();
    // Each line that is not blank: its offset in `haystack`, and its place in the file.
    let mut rows = Vec::new();
    for (index, line) in lines.iter().copied().map(Line::new).enumerate().filter(|(_, line)| !line.is_blank())
    {
        rows.push((haystack.len(), index));
        haystack += &Folded::new(line.body).text;
        haystack.push('\n');
    }
    let row_at = |offset: usize| rows.partition_point(|(start, _)| *start <= offset) - 1;
    let mut starts: Vec<usize> =
        occurrences(haystack.as_bytes(), needle.as_bytes()).take(MAX_CANDIDATES).collect();
    if starts.len() < MAX_CANDIDATES {
        starts.retain(|start| edit.fits(&haystack[..*start], &needle, &haystack[start + needle.len()..]));
    }
    let start = match starts[..] {
        [] => return Err(Miss::Absent),
        [only] => only,
        _ => return Err(Miss::Ambiguous(starts.iter().map(|start| rows[row_at(*start)].1 + 1).collect())),
    };
    let matched = &rows[row_at(start)..][..bodies.len()];
    Ok(Place {
        lines: matched.iter().map(|(_, index)| *index).collect(),
        start: start - matched[0].0,
        end: start + needle.len() - matched[matched.len() - 1].0,
    })
}

/// The file's own form of the old text.
struct Actual<'a> {
    /// For each line of the old text. `None` for a blank one between two lines that the file spaces differently.
    lines: Vec<Option<Line<'a>>>,
    /// Such pairs of old lines, with the blank lines that the file has between them.
    gaps: Vec<(usize, usize, &'a [&'a str])>,
    range: Range<usize>,
    starts_mid_line: bool,
}

impl<'a> Actual<'a> {
    fn new(lines: &'a [&'a str], place: &Place, edit: &Edit<'_>) -> Option<Self> {
        let offset_of = |index: usize| lines[..index].iter().map(|line| line.len() + 1).sum::<usize>();
        let (first, last) = (*edit.filled.first()?, *edit.filled.last()?);
        let top = place.lines.first()?.checked_sub(first)?;
        let bottom = place.lines.last()? + edit.old.len() - 1 - last;
        let mut actual = vec![None; edit.old.len()];
        let mut gaps = Vec::new();
        let anchors = edit.filled.iter().copied().zip(place.lines.iter().copied());
        let anchors: Vec<_> =
            [(0, top)].into_iter().chain(anchors).chain([(edit.old.len() - 1, bottom)]).collect();
        for pair in anchors.windows(2) {
            let ((from, upper), (to, lower)) = (pair[0], pair[1]);
            actual[from] = Some(Line::new(lines.get(upper)?));
            actual[to] = Some(Line::new(lines.get(lower)?));
            if to - from != lower - upper {
                gaps.push((from, to, &lines[upper + 1..lower]));
                continue;
            }
            for index in from + 1..to {
                actual[index] = Some(Some(Line::new(lines[upper + index - from])).filter(Line::is_blank)?);
            }
        }
        let mut range = offset_of(top)..offset_of(bottom) + lines[bottom].len();
        let first_line = actual[first]?;
        let start = Folded::new(first_line.body).origins[place.start];
        let last_line = actual[last]?;
        let end = Folded::new(last_line.body).origins[place.end];
        let ends_mid_line = end < last_line.body.len();
        if last + 1 < edit.old.len() {
            // The old text ends with a newline, and has none of the next line.
            range.end = offset_of(bottom);
            actual[edit.old.len() - 1] = Some(Line::default());
        } else if ends_mid_line {
            let (body, rest) = last_line.body.split_at(end);
            let trailing = if edit.old[last].trailing.is_empty() { "" } else { Line::new(rest).indent };
            range.end = offset_of(bottom) + last_line.indent.len() + end + trailing.len();
            actual[last] = Some(Line { body, trailing, ..last_line });
        }
        // What follows on the line still needs its indentation.
        let deletes_first_words =
            ends_mid_line && edit.new == [Line::default()] && edit.old[0].indent.is_empty();
        let starts_mid_line = first == 0 && (start > 0 || deletes_first_words);
        if first > 0 {
            range.start += lines[top].len();
            actual[0] = Some(Line::default());
        } else if starts_mid_line {
            let line = actual[0]?;
            let (before, body) = line.body.split_at_checked(start)?;
            let indent = if edit.old[0].indent.is_empty() { "" } else { Line::new(before).trailing };
            range.start += line.indent.len() + start - indent.len();
            actual[0] = Some(Line { indent, body, ..line });
        }
        // The match may have cut an ellipsis apart.
        let is_whole = |index: usize| {
            actual[index]
                .is_some_and(|line| Folded::new(line.body).text == Folded::new(edit.old[index].body).text)
        };
        (is_whole(first) && is_whole(last)).then_some(Self { lines: actual, gaps, range, starts_mid_line })
    }
}

/// `file` has no CRLF. With `starts_line`, the old text is known to begin where a line does.
pub(super) fn replace(file: &str, old: &str, new: &str, starts_line: bool) -> Result<Replacement, Miss> {
    let edit = Edit::new(old, new, starts_line).ok_or(Miss::Absent)?;
    let bom = if file.starts_with('\u{feff}') { '\u{feff}'.len_utf8() } else { 0 };
    let file = &file[bom..];
    let lines: Vec<&str> = file.split('\n').collect();
    let place = find(&lines, &edit)?;
    let actual = Actual::new(&lines, &place, &edit).ok_or(Miss::Layout)?;
    let slips = Slips::new(old, &file[actual.range.clone()]);
    let text = new_text(file, &edit, &actual, &slips).ok_or(Miss::Layout)?;
    Ok(Replacement {
        range: actual.range.start + bom..actual.range.end + bom,
        text,
        line: place.lines[0] + 1,
    })
}

/// `None` if there is no telling how the new lines should be indented or spaced.
fn new_text(file: &str, edit: &Edit<'_>, actual: &Actual<'_>, slips: &Slips) -> Option<String> {
    let Edit { old, new, .. } = edit;
    // Part of the line above or below is involved, and was not matched.
    let is_part_of_a_line = |lines: &[Line<'_>]| {
        lines.len() > 1 && lines.last().is_some_and(|last| last.is_blank() && !last.trailing.is_empty())
    };
    if (old[0].is_blank() && !new[0].is_blank()) || is_part_of_a_line(old) || is_part_of_a_line(new) {
        return None;
    }
    let sources = merge::sources(old, new);
    let is_kept_together = |(from, to, _): &(usize, usize, &[&str])| {
        sources.windows(to - from + 1).any(|run| run.iter().copied().eq((*from..=*to).map(Some)))
    };
    let is_removed = |(from, to, _): &(usize, usize, &[&str])| {
        !sources.iter().flatten().any(|source| (from..=to).contains(&source))
    };
    if !actual.gaps.iter().all(|gap| is_kept_together(gap) || is_removed(gap)) {
        return None;
    }
    let indents = indents(file, edit, actual)?;
    let mut lines: Vec<String> = Vec::new();
    for (index, line) in new.iter().enumerate() {
        let indent = indents[index].as_deref().unwrap_or_default();
        let Some(source) = sources[index] else {
            lines.push(format!("{indent}{}", slips.mend(&[line.body, line.trailing].concat())));
            continue;
        };
        let Some(own) = actual.lines[source] else { continue };
        let was = old[source];
        let is_cut = actual.starts_mid_line && (source == 0 || index == 0);
        let indent = if line.indent == was.indent && !is_cut { own.indent } else { indent };
        let trailing = if line.trailing == was.trailing { own.trailing } else { line.trailing };
        lines.push(format!("{indent}{}{trailing}", merge::body(was.body, own.body, line.body, slips)));
        if let Some((_, _, blanks)) = actual.gaps.iter().find(|(from, _, _)| *from == source) {
            lines.extend(blanks.iter().map(|blank| (*blank).to_owned()));
        }
    }
    Some(lines.join("\n"))
}

/// The indentation in the file of each new line that is not blank.
fn indents(file: &str, edit: &Edit<'_>, actual: &Actual<'_>) -> Option<Vec<Option<String>>> {
    let sample = |index: &usize| {
        Some(Sample { written: edit.old[*index].indent, actual: actual.lines[*index]?.indent })
    };
    let samples: Vec<Sample<'_>> = edit.filled.iter().map(sample).collect::<Option<_>>()?;
    let mut wanted: Vec<Option<&str>> =
        edit.new.iter().map(|line| (!line.is_blank()).then_some(line.indent)).collect();
    let first = samples[0];
    if !actual.starts_mid_line {
        let may_be_trimmed = !edit.starts_line && first.written.is_empty() && !first.actual.is_empty();
        return indent::translate(file, &samples, &wanted, may_be_trimmed);
    }
    let start = wanted[0].take().map(|written| if written == first.written { first.actual } else { written });
    let mut indents = indent::translate(file, &samples[1..], &wanted, false)?;
    indents[0] = start.map(str::to_owned);
    Some(indents)
}
