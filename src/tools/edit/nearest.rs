//! The part of a file that is most like an old text that it does not have.

use super::folded::{Folded, Line};
use super::line_numbers;
use crate::base::text;

/// The first so many lines decide the place.
const COMPARED_LINES: usize = 16;
/// Lines shown on each side of the first that differs.
const MARGIN: usize = 4;
const MAX_LINE_BYTES: usize = 400;
/// The share of pairs of letters below which nothing is near.
const LEAST_LIKENESS: f32 = 0.4;

fn pairs(text: &str) -> impl Iterator<Item = usize> {
    text.as_bytes().windows(2).map(|pair| usize::from(u16::from_le_bytes([pair[0], pair[1]])))
}

/// The lines that are not blank, folded, each with its place.
fn filled<'a>(lines: impl Iterator<Item = &'a str>) -> Vec<(usize, String)> {
    let bodies = lines.map(|line| Line::new(line).body).enumerate().filter(|(_, body)| !body.is_empty());
    bodies.map(|(index, body)| (index, format!(" {} ", Folded::new(body).text))).collect()
}

/// The number of the first line that differs, and the lines around it as `read` shows them.
pub(super) fn excerpt(file: &str, old: &str) -> Option<(usize, String)> {
    let unnumbered = line_numbers::in_edit(old, "");
    let wanted = filled(unnumbered.as_ref().map_or(old, |edit| &edit.old).lines());
    let lines: Vec<&str> = file.lines().collect();
    let rows = filled(lines.iter().copied());
    let start = likeliest_start(&rows, &wanted[..wanted.len().min(COMPARED_LINES)])?;
    let matched = &rows[start..rows.len().min(start + wanted.len())];
    let differing = matched.iter().zip(&wanted).find(|((_, actual), (_, written))| actual != written);
    let (first, last) = (matched.first()?.0, matched.last()?.0);
    let focus = differing.map_or(first, |((index, _), _)| *index);
    let from = focus.saturating_sub(MARGIN).max(first);
    let shown = (from..=last.min(from + 2 * MARGIN)).map(|index| {
        format!("{}\t{}", index + 1, text::clip(lines[index], MAX_LINE_BYTES).replace('\n', " "))
    });
    Some((focus + 1, shown.collect::<Vec<_>>().join("\n")))
}

/// Each row of the file votes for the starts that would put a line like it there.
fn likeliest_start(rows: &[(usize, String)], wanted: &[(usize, String)]) -> Option<usize> {
    // For each pair of bytes, a bit for each wanted line that has it.
    let mut owners = vec![0u16; 1 << 16];
    for (position, (_, line)) in wanted.iter().enumerate() {
        for pair in pairs(line) {
            owners[pair] |= 1 << position;
        }
    }
    let mut votes = vec![0.0f32; rows.len()];
    for (row, (_, actual)) in rows.iter().enumerate() {
        let mut shared = [0; COMPARED_LINES];
        for pair in pairs(actual) {
            let mut bits = owners[pair];
            while bits != 0 {
                shared[bits.trailing_zeros() as usize] += 1;
                bits &= bits - 1;
            }
        }
        for (position, (_, line)) in wanted.iter().enumerate().take(row + 1) {
            let (own, other) = (line.len() - 1, actual.len() - 1);
            let likeness = (2 * shared[position].min(own)) as f32 / (own + other) as f32;
            votes[row - position] += likeness * own as f32;
        }
    }
    let length: usize = wanted.iter().map(|(_, line)| line.len() - 1).sum();
    let (start, vote) = votes.into_iter().enumerate().rev().max_by(|a, b| a.1.total_cmp(&b.1))?;
    (vote > LEAST_LIKENESS * length as f32).then_some(start)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_line_that_differs_is_named_and_shown() {
        let file =
            "import os\n\ndef total(items):\n    return sum(items)\n\ndef mean(items):\n    return 0\n";
        let found = excerpt(file, "def total(items):\n    return add(items)");
        assert_eq!(found, Some((4, "3\tdef total(items):\n4\t    return sum(items)".to_owned())));
        assert_eq!(excerpt(file, "def maen(items):").map(|(line, _)| line), Some(6));
        assert_eq!(excerpt(file, "<html lang=\"en\">"), None);
        assert_eq!(excerpt(file, " \n"), None);
    }
}
