//! Carrying the model's change over to the file's own text, so that what the change leaves alone keeps its bytes.

use super::folded::{self, Folded, Line};
use crate::types::diff::line_ops;
use similar::{DiffOp, DiffTag};
use std::ops::Range;

/// How far ahead a changed line's new form is looked for.
const LOOKAHEAD: usize = 50;

fn diff<'a>(old: impl Iterator<Item = &'a str>, new: impl Iterator<Item = &'a str>) -> Vec<DiffOp> {
    line_ops(&old.map(str::as_bytes).collect::<Vec<_>>(), &new.map(str::as_bytes).collect::<Vec<_>>())
}

/// For each line of `new`, the line of `old` that it keeps or changes.
pub(super) fn sources(old: &[Line<'_>], new: &[Line<'_>]) -> Vec<Option<usize>> {
    let mut sources = vec![None; new.len()];
    for op in diff(old.iter().map(|line| line.body), new.iter().map(|line| line.body)) {
        let (_, from, mut to) = op.as_tag_tuple();
        if from.len() == to.len() {
            for (from, to) in from.zip(to).filter(|(from, to)| old[*from].is_blank() == new[*to].is_blank()) {
                sources[to] = Some(from);
            }
            continue;
        }
        for from in from {
            // Of equals, the first is taken.
            let scored =
                to.clone().take(LOOKAHEAD).rev().map(|to| (shared_ends(old[from].body, new[to].body), to));
            if let Some((shared, best)) = scored.max_by_key(|(shared, _)| *shared)
                && shared * 2 > old[from].body.len()
            {
                sources[best] = Some(from);
                to.start = best + 1;
            }
        }
    }
    sources
}

/// How many bytes the two have in common at their start and their end.
fn shared_ends(a: &str, b: &str) -> usize {
    let start = a.bytes().zip(b.bytes()).take_while(|(a, b)| a == b).count();
    let end = a.bytes().rev().zip(b.bytes().rev()).take_while(|(a, b)| a == b).count();
    (start + end).min(a.len()).min(b.len())
}

/// The typographic characters that the model put for the file's plain ones, and will have put in its new text too.
pub(super) struct Slips(Vec<char>);

impl Slips {
    pub(super) fn new(old: &str, actual: &str) -> Self {
        let mut slips: Vec<char> = old.chars().filter(|c| folded::plain(*c).is_some()).collect();
        slips.sort_unstable();
        slips.dedup();
        slips.retain(|c| !actual.contains(*c));
        Self(slips)
    }

    pub(super) fn mend(&self, text: &str) -> String {
        self.0.iter().fold(text.to_owned(), |text, c| text.replace(*c, folded::plain(*c).unwrap_or_default()))
    }
}

/// `new`, with the bytes of `actual` wherever it keeps a part of `old`. Those two fold to the same text.
pub(super) fn body(old: &str, actual: &str, new: &str, slips: &Slips) -> String {
    if old == new {
        return actual.to_owned();
    }
    let (old_units, new_units) = (folded::units(old), folded::units(new));
    let (old_folded, actual_folded) = (Folded::new(old), Folded::new(actual));
    let mut merged = String::new();
    let mut offset = 0;
    for op in diff(old_units.iter().copied(), new_units.iter().copied()) {
        let (tag, from, to) = op.as_tag_tuple();
        let from = if tag == DiffTag::Insert { 0..0 } else { from };
        let start = offset;
        offset += old_units[from].iter().map(|unit| unit.len()).sum::<usize>();
        let written = new_units.get(to.clone()).unwrap_or_default().concat();
        let is_at_an_end =
            (start == 0 && to.start == 0) || (offset == old.len() && to.end == new_units.len());
        // A lone quote or blank in the middle of a rewritten line is the same only by chance.
        let is_same_gap = written.trim().is_empty() && old_units.len() == new_units.len();
        if tag == DiffTag::Equal && (is_at_an_end || is_same_gap || written.contains(folded::is_word)) {
            let kept: Range<usize> =
                old_folded.carry(start, &actual_folded)..old_folded.carry(offset, &actual_folded);
            merged += &actual[kept];
        } else {
            merged += &slips.mend(&written);
        }
    }
    merged
}
