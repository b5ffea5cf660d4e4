//! Cutting Markdown into blocks that can be laid out alone. While an answer streams, only its last
//! block is laid out again, so no block may grow without end.

/// A longer list, table or piece of code is cut at the next place that does not show.
const LONG_LINES: usize = 12;
/// Code is cut at its top level if it can be, since each part is coloured by itself.
const MAX_CODE_LINES: usize = 80;
/// A longer block or line is cut even where that shows.
const MAX_BYTES: usize = 16 << 10;
const MAX_FENCE_BYTES: usize = 1000;

/// Each block, and whether a blank line leads it. `has_gap` says that of the first.
pub(crate) fn blocks(text: &str, has_gap: bool) -> Vec<(String, bool)> {
    let mut blocks = Vec::new();
    let mut open = (String::new(), has_gap);
    let mut fence: Option<Fence<'_>> = None;
    let mut lines = 0;
    let mut previous = "x";
    for line in text.split_inclusive('\n').flat_map(pieces) {
        let is_outermost = !line.starts_with(char::is_whitespace);
        // Half a line could still turn out to be anything.
        let is_long = lines >= LONG_LINES && line.ends_with('\n');
        let next = match &fence {
            None if previous.trim().is_empty() && is_outermost && !open.0.trim().is_empty() => {
                Some((String::new(), true))
            }
            // What was cut off a line starts a block too.
            _ if open.0.len() > MAX_BYTES || (!open.0.is_empty() && !previous.ends_with('\n')) => {
                Some((fence.as_ref().map_or("", |fence| fence.line).to_owned(), false))
            }
            None if is_long => lead_for(line, &open.0).map(|lead| (lead, false)),
            Some(fence) if is_long && fence.is_outermost() && !fence.is_closed_by(line) => {
                let is_between =
                    is_outermost && (previous.trim().is_empty() || previous.trim_end().ends_with(['}', ';']));
                (is_between || lines >= MAX_CODE_LINES).then(|| (fence.line.to_owned(), false))
            }
            _ => None,
        };
        if let Some(next) = next {
            lines = next.0.lines().count();
            blocks.push(std::mem::replace(&mut open, next));
        }
        fence = match fence {
            None => Fence::opened_by(line),
            Some(fence) => Some(fence).filter(|fence| !fence.is_closed_by(line)),
        };
        open.0 += line;
        (lines, previous) = (lines + 1, line);
    }
    blocks.push(open);
    blocks
}

/// The line itself, unless it is too long. Then it is cut at spaces, where there are any.
fn pieces(mut line: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let most = &line[..line.floor_char_boundary(MAX_BYTES)];
        let space = most.rfind(' ').filter(|space| most.len() < line.len() && *space > MAX_BYTES / 2);
        let piece;
        (piece, line) = line.split_at(space.map_or(most.len(), |space| space + 1));
        Some(piece).filter(|piece| !piece.is_empty())
    })
}

/// What must stand before `line` for it to go on in a new block, if it can.
fn lead_for(line: &str, block: &str) -> Option<String> {
    if line.starts_with('|') {
        let head: Vec<&str> = block.split_inclusive('\n').take(2).collect();
        let is_rule = |rule: &&str| rule.contains('-') && rule.chars().all(|c| "|-: \r\n".contains(c));
        let is_one_table = block.lines().all(|row| row.starts_with('|'));
        return (is_one_table && head.get(1).is_some_and(is_rule)).then(|| head.concat());
    }
    let marker = line.split_once(' ')?.0;
    // A list that numbers every item 1 would start again.
    let is_counted = marker.strip_suffix('.').and_then(|number| number.parse::<u32>().ok()) > Some(1);
    (is_counted || ["-", "*"].contains(&marker)).then(String::new)
}

struct Fence<'a> {
    line: &'a str,
    marks: &'a str,
}

fn marks(line: &str) -> &str {
    let trimmed = line.trim();
    &trimmed[..trimmed.len() - trimmed.trim_start_matches(['`', '~']).len()]
}

impl<'a> Fence<'a> {
    fn opened_by(line: &'a str) -> Option<Self> {
        Some(Self { line, marks: marks(line) })
            .filter(|fence| fence.marks.len() >= 3 && line.len() <= MAX_FENCE_BYTES)
    }

    fn is_closed_by(&self, line: &str) -> bool {
        marks(line) == line.trim() && marks(line).starts_with(self.marks)
    }

    /// Not in a list item, and not code in a line of prose.
    fn is_outermost(&self) -> bool {
        self.line.strip_prefix(self.marks).is_some_and(|label| !label.contains('`'))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::frontend::tui::theme::Theme;
    use proptest::prelude::*;

    fn shown(text: &str) -> Vec<String> {
        super::super::render(text, 30, &Theme::default()).iter().map(ToString::to_string).collect()
    }

    #[test]
    fn blank_lines_cut_except_in_code() {
        let found = blocks("a\n\n- b\n\n  c\n\n```\nd\n\ne\n```", false);
        let expected = [("a\n\n", false), ("- b\n\n  c\n\n", true), ("```\nd\n\ne\n```", true)];
        assert_eq!(found, expected.map(|(text, has_gap)| (text.to_owned(), has_gap)));
    }

    #[test]
    fn no_block_grows_without_end_and_no_text_is_lost() {
        for (head, unit) in
            [("", "word "), ("", "é"), ("", "a line\n"), ("", "> "), ("```\n", "code"), ("- a\n", "  b\n")]
        {
            let text = head.to_owned() + &unit.repeat(40_000);
            let mut streamed = vec![(String::new(), false)];
            for piece in text.as_bytes().chunks(5000) {
                let (open, has_gap) = streamed.pop().unwrap();
                streamed.extend(blocks(&(open + str::from_utf8(piece).unwrap()), has_gap));
            }
            for found in [streamed, blocks(&text, false)] {
                assert!(found.iter().all(|(block, _)| block.len() <= 2 * MAX_BYTES), "{unit:?}");
                let joined: String = found.into_iter().map(|(block, _)| block).collect();
                assert!(joined.replace("```\n", "") == text.replace("```\n", ""), "{unit:?}");
            }
        }
    }

    proptest! {
        #![proptest_config(crate::base::testing::seeded(40))]
        #[test]
        fn a_long_block_is_cut_unseen_however_it_arrives(kind in 0..5usize, rows in 90..200usize, piece in 1..60usize) {
            let (head, row, tail) = [
                ("```rs\n", "fn fN() {}\n", "```\n"),
                ("Code:\n~~~\n", "  deep N\n\n", "~~~\n"),
                ("", "- item N\n  - inner\n", ""),
                ("", "N. item\n", ""),
                ("| k | v |\n|---|:-:|\n", "| N | x |\n", ""),
            ][kind];
            let body: String = (1..rows).map(|number| row.replace('N', &number.to_string())).collect();
            let text = [head, &body, tail].concat();
            let whole = blocks(&text, false);
            prop_assert!(whole.iter().all(|(block, has_gap)| !has_gap && block.lines().count() <= MAX_CODE_LINES));
            prop_assert_eq!(whole.iter().flat_map(|(block, _)| shown(block)).collect::<Vec<_>>(), shown(&text));

            let mut streamed = vec![(String::new(), false)];
            for piece in text.as_bytes().chunks(piece) {
                let (open, has_gap) = streamed.pop().unwrap();
                streamed.extend(blocks(&(open + str::from_utf8(piece).unwrap()), has_gap));
            }
            prop_assert_eq!(streamed, whole);
        }
    }
}
