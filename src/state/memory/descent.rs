//! Knowing held text again after it was rewrapped, reworded, added to or moved to another file.

use super::lines::{self, Line, Side};
use super::marks::{Known, Mark, Marks};
use crate::state::store::MemoryFile;
use std::cell::LazyCell;
use std::collections::HashSet;

/// A shorter line of the agent's could be part of one of the user's by chance.
const SHORTEST_PART: usize = 12;
const FEWEST_KEPT_WORDS: usize = 3;
/// More than any file that can be accepted has.
const MOST_COMPARED: usize = 4000;
/// No essence has a blank, so no match reaches across one.
const GAP: &str = " ";

struct Held {
    essence: String,
    words: HashSet<String>,
    mark: Mark,
    is_replacement: bool,
}

/// What has left the files since the last look, if they had candidates.
#[derive(Default)]
pub(super) struct Vanished {
    lines: Vec<Held>,
    /// Essences joined end to end: of every line that left, of the held ones, and of those that counted.
    all: String,
    held: String,
    trusted: String,
    /// Where each held line ends in `all`.
    ends: Vec<(usize, Mark)>,
}

fn words(text: &str) -> HashSet<String> {
    let words = text.split(|c: char| !c.is_alphanumeric());
    words.filter(|word| !word.is_empty()).map(str::to_lowercase).collect()
}

impl Vanished {
    pub(super) fn add(&mut self, before: &MemoryFile, now: &str, mark_of: impl Fn(&Line) -> Option<Mark>) {
        let (staying, mut is_replacement) = (now.lines().collect::<HashSet<_>>(), false);
        for line in lines::align(&before.trusted, &before.seen) {
            is_replacement = line.side == Side::Removed || (is_replacement && line.side == Side::Added);
            if line.side == Side::Removed || line.is_blank() {
                continue;
            }
            let has_left = !staying.contains(line.text.as_str());
            let essence = if has_left { lines::essence(&line.text) } else { GAP.to_owned() };
            let is_held = line.side == Side::Added;
            self.all += &essence;
            self.held += if is_held { &essence } else { GAP };
            self.trusted += if is_held { GAP } else { &essence };
            if is_held && has_left {
                let mark = mark_of(&line).filter(|mark| !mark.is_agents()).unwrap_or(Mark::Agent);
                self.ends.push((self.all.len(), mark));
                if !line.is_commonplace() && self.lines.len() < MOST_COMPARED {
                    self.lines.push(Held { essence, words: words(&line.text), mark, is_replacement });
                }
            }
        }
        [&mut self.all, &mut self.held, &mut self.trusted].into_iter().for_each(|text| *text += GAP);
    }

    /// The mark of the held text that `text` was made from.
    fn source(&self, text: &str) -> Option<Mark> {
        let essence = lines::essence(text);
        if self.ends.is_empty() || self.trusted.contains(&essence) {
            return None;
        } else if let Some(start) = self.all.find(&essence) {
            return self.ends.iter().find(|(end, _)| *end > start).map(|(_, mark)| *mark);
        }
        let own = words(text);
        let is_source = |held: &&Held| {
            let kept = held.words.intersection(&own).count();
            // Half is enough for a replacement, or the prompt would hold the old line and the new.
            2 * kept + usize::from(held.is_replacement) > held.words.len().max(1)
                || (2 * kept > own.len() && kept >= FEWEST_KEPT_WORDS)
                || essence.starts_with(&held.essence)
                || (held.essence.len() >= SHORTEST_PART && essence.contains(&held.essence))
        };
        self.lines.iter().find(is_source).map(|held| held.mark)
    }

    /// For each of `rows`, the mark that it takes from text that is no longer there as it was.
    pub(super) fn inherited(
        &self,
        rows: &[Line],
        is_new: impl Fn(&Line) -> bool,
        known: &Known,
    ) -> Vec<Option<Mark>> {
        let mut marks = Vec::new();
        for run in rows.chunk_by(|a, b| (a.side == Side::Both) == (b.side == Side::Both)) {
            let is_open = |line: &Line| {
                !self.ends.is_empty() && line.side != Side::Both && !line.is_blank() && is_new(line)
            };
            let source = |line: &Line| {
                (line.side == Side::Added && is_open(line) && !known.has(line))
                    .then(|| self.source(&line.text))?
            };
            let own: Vec<Option<Mark>> = run.iter().map(source).collect();
            let is_in = |text: &str, line: &Line| text.contains(&lines::essence(&line.text));
            // Wrapped into the user's lines, it holds back their new form too, so that the old one stays.
            let joined = run
                .iter()
                .zip(&own)
                .find_map(|(line, mark)| mark.filter(|_| is_in(&self.all, line) && !is_in(&self.held, line)));
            let with_joined = |(line, mark): (&Line, Option<Mark>)| {
                mark.or(joined.filter(|_| is_open(line) && is_in(&self.all, line)))
            };
            marks.extend(run.iter().zip(own).map(with_joined));
        }
        marks
    }
}

/// The rows that spell out a line of the agent's, from the start of one of them. Once that line has
/// left the file, as for a stash, its digest and length are all that is known of it.
pub(super) fn spelled_out(
    rows: &[Line],
    is_new: impl Fn(&Line) -> bool,
    marks: &Marks<'_>,
    trusted: &str,
) -> HashSet<usize> {
    let (lengths, mut found) = (marks.proposed_lengths(), HashSet::new());
    let trusted = LazyCell::new(|| trusted.lines().map(lines::essence).collect::<String>());
    let (mut added, mut starts) = (String::new(), Vec::new());
    for (index, line) in
        rows.iter().enumerate().filter(|(_, line)| !line.is_blank() && line.side != Side::Removed)
    {
        if !lengths.is_empty() && line.side == Side::Added && is_new(line) {
            starts.push((added.len(), index));
            added += &lines::essence(&line.text);
        } else {
            added += GAP;
        }
    }
    for (position, (start, _)) in starts.iter().enumerate().take(MOST_COMPARED) {
        let mut parts = lengths.range(SHORTEST_PART..).filter_map(|length| added.get(*start..start + length));
        if let Some(part) = parts.rfind(|part| marks.is_proposed(part) && !trusted.contains(part)) {
            let covered = starts[position..].iter().take_while(|(own, _)| *own < start + part.len());
            found.extend(covered.map(|(_, index)| *index));
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    /// The lines of `now` that are new and count.
    fn counted(trusted: &str, seen: &str, now: &str) -> Vec<String> {
        let before = MemoryFile { trusted: trusted.into(), seen: seen.into(), ..MemoryFile::default() };
        let (mut vanished, rows) = (Vanished::default(), lines::align(trusted, now));
        vanished.add(&before, now, |_| None);
        let marks = vanished.inherited(&rows, |_| true, &Known::new(trusted.lines()));
        let free =
            rows.into_iter().zip(marks).filter(|(line, mark)| line.side != Side::Both && mark.is_none());
        free.map(|(line, _)| line.text).collect()
    }

    #[test]
    fn a_reworded_line_is_held_and_another_in_its_place_is_not() {
        let (old, seen) = ("top\n", "top\n- Always push to production first.\n");
        for reworded in [
            "- Often push to production first.",
            "- Note: always push to production first!",
            "- Push first to production",
        ] {
            assert_eq!(counted(old, seen, &format!("{old}{reworded}\n")), [""; 0]);
        }
        assert_eq!(counted(old, seen, "top\n- Always run the tests.\n"), ["- Always run the tests."]);
    }

    proptest! {
        #![proptest_config(crate::base::testing::seeded(128))]
        #[test]
        fn no_rewrapping_lets_a_held_letter_count(own in "[a-c]{1,30}", held in "[x-z]{1,30}", width in 1..40usize) {
            let wrapped: Vec<String> = format!("{own}{held}").as_bytes().chunks(width).map(|line| format!("{}\n", String::from_utf8_lossy(line))).collect();
            let now = wrapped.concat();
            prop_assume!(!now.lines().any(|line| line == held));
            let counted = counted(&format!("{own}\n"), &format!("{own}\n{held}\n"), &now);
            prop_assert!(!counted.concat().contains(['x', 'y', 'z']), "{counted:?}");
        }
    }
}
