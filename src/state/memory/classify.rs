//! Deciding, for each line in which a file differs from its accepted text, whether it is held back.

use super::candidates::SIZE_BUDGET;
use super::lines::{self, Line, Side};
use super::marks::{AllMarks, Mark, Marks, TrustedLines};
use super::provenance::FileHistory;
use crate::state::store::MemoryFile;
use std::cell::LazyCell;
use std::collections::{HashMap, HashSet};

const FEWEST_SHARED_WORDS: usize = 3;

#[derive(Debug, Clone)]
pub(super) struct ComparedLine {
    pub(super) line: Line,
    /// Why this change does not count yet. `None` for a line that is in both texts.
    pub(super) held: Option<Mark>,
}

/// The keys of what the agent has written since the file was last read.
#[derive(Default)]
pub(super) struct Written {
    pub(super) all: HashSet<String>,
    /// Those that are, or were made from, an older candidate.
    pub(super) older: HashSet<String>,
}

pub(super) struct Comparison<'a> {
    pub(super) history: &'a FileHistory<'a>,
    pub(super) stored: &'a MemoryFile,
    pub(super) marks: &'a Marks<'a>,
    pub(super) all_marks: &'a AllMarks,
    /// The keys of what the agent has committed or stashed.
    pub(super) committed: HashSet<String>,
    pub(super) may_be_redo: bool,
}

impl Comparison<'_> {
    pub(super) fn classify(&self) -> (Vec<ComparedLine>, Written) {
        let Self { history, stored, marks, .. } = *self;
        let now = &history.now.text;
        let fresh = lines::changes(&stored.seen, now);
        let waiting = lines::changes(&stored.trusted, &stored.seen);
        let trusted = TrustedLines::new(stored.trusted.lines());
        let reworked = reworked(&stored.seen, now, |line| {
            waiting.contains(&line.key()).then(|| marks.holds(line).unwrap_or(Mark::Agent))
        });
        let in_head = history.text_at(history.folder.commit());
        let all = lines::align(&stored.trusted, now);
        let unmarked = all.iter().filter(|line| line.side == Side::Added && marks.of(line).is_none());
        let copied = self.all_marks.of(unmarked, &history.folder.repo, &in_head);
        let checked_out = LazyCell::new(|| {
            let before = stored.head.as_ref().and_then(|head| head.parse().ok());
            lines::changes(&history.text_at(before), &in_head)
        });
        let provenance = LazyCell::new(|| history.provenance());
        let mut written = Written::default();
        let mut hold = |line: &Line| {
            let key = line.key();
            let is_fresh = fresh.contains(&key);
            let is_watched = is_fresh && history.start.is_some();
            let is_repeat = line.side == Side::Added && trusted.has(line);
            let mark = match marks.of(line) {
                Some(Mark::Agent | Mark::Withdrawn) | None if is_repeat => None,
                Some(Mark::Withdrawn) => reworked.get(&key).copied().or(Some(Mark::Withdrawn)),
                None => reworked.get(&key).or(copied.get(&key)).copied(),
                own => own,
            };
            if is_watched && (self.committed.contains(&key) || !checked_out.contains(&line.exact_key())) {
                let is_older = mark.is_some_and(|mark| mark != Mark::Accepted);
                if is_older && (!line.is_rule() || waiting.contains(&key)) {
                    written.older.insert(key.clone());
                }
                written.all.insert(key);
                return Some(Mark::Agent);
            }
            let is_in_play = self.may_be_redo || waiting.contains(&key) || reworked.contains_key(&key);
            match mark {
                // One copy was accepted, and this is another.
                Some(Mark::Accepted) if is_fresh || !is_repeat => None,
                Some(Mark::Agent) => Some(Mark::Agent),
                Some(Mark::Withdrawn) if is_in_play => Some(Mark::Agent),
                // The agent merged it, which is not the default branch's doing.
                _ if is_watched && provenance.is_on_default_branch && provenance.is_foreign(line) => {
                    Some(Mark::Agent)
                }
                // The user may well delete the same line by chance.
                Some(mark @ (Mark::Branch | Mark::Dismissed))
                    if is_in_play || !line.is_commonplace() || checked_out.contains(&key) =>
                {
                    (provenance.is_foreign(line) || !provenance.default_branch_agrees(line)).then_some(mark)
                }
                _ if provenance.is_foreign(line) => Some(Mark::Branch),
                // Nobody has touched it since it was held.
                _ if !is_fresh => Some(Mark::Agent),
                _ => None,
            }
        };
        let mut rows = Vec::new();
        for line in all {
            let held = if line.side == Side::Both || line.is_blank() { None } else { hold(&line) };
            rows.push(ComparedLine { line, held });
        }
        hold_moves_whole(&mut rows, &fresh);
        hold_blanks(&mut rows);
        (rows, written)
    }
}

/// By key, the changes from `old` to `new` that rewrap or reword a held line, each with that line's mark.
fn reworked(old: &str, new: &str, mark_of: impl Fn(&Line) -> Option<Mark>) -> HashMap<String, Mark> {
    let mut found = HashMap::new();
    for hunk in lines::align(old, new).split(|line| line.side == Side::Both) {
        let of = |side| hunk.iter().filter(move |line| line.side == side && !line.is_blank());
        let held: Vec<(&Line, Mark)> =
            of(Side::Removed).filter_map(|line| Some((line, mark_of(&line.reversed())?))).collect();
        let Some((_, mark)) = held.first() else { continue };
        let held_words: Vec<HashSet<String>> = held.iter().map(|(line, _)| words(&line.text)).collect();
        let before: String = of(Side::Removed).map(|line| lines::letters(&line.text)).collect();
        let after: String = of(Side::Added).map(|line| lines::letters(&line.text)).collect();
        // Searching a hunk of any size for each of its lines would take too long.
        let is_in =
            |text: &str, line: &Line| text.len() > SIZE_BUDGET || text.contains(&lines::letters(&line.text));
        let is_reworded = |line: &Line| {
            let own = words(&line.text);
            held_words.iter().any(|held| {
                let shared = own.intersection(held).count();
                2 * shared >= held.len().max(1) || (2 * shared > own.len() && shared >= FEWEST_SHARED_WORDS)
            })
        };
        let added = of(Side::Added).filter(|line| is_in(&before, line) || is_reworded(line));
        // A line of the user's that was wrapped together with a held one keeps its old form.
        let removed = of(Side::Removed).filter(|line| is_in(&after, line));
        found.extend(added.chain(removed).map(|line| (line.key(), *mark)));
    }
    found
}

fn words(text: &str) -> HashSet<String> {
    let words = text.split(|c: char| !c.is_alphanumeric());
    words.filter(|word| !word.is_empty()).map(str::to_lowercase).collect()
}

/// A line that the agent moved is still the user's, so only its removal has a mark.
fn hold_moves_whole(rows: &mut [ComparedLine], fresh: &HashSet<String>) {
    let removed = rows.iter().filter(|row| row.line.side == Side::Removed && row.held == Some(Mark::Agent));
    let moved: HashSet<String> =
        removed.filter(|row| fresh.contains(&row.line.key())).map(|row| row.line.text.clone()).collect();
    for row in rows.iter_mut().filter(|row| row.line.side == Side::Added && moved.contains(&row.line.text)) {
        row.held.get_or_insert(Mark::Agent);
    }
}

/// A blank line goes with the text below it, or else with that above.
fn hold_blanks(rows: &mut [ComparedLine]) {
    for run in rows.split_mut(|row| row.line.side == Side::Both) {
        let mut neighbour = run.iter().rfind(|row| !row.line.is_blank()).and_then(|row| row.held);
        for row in run.iter_mut().rev() {
            if row.line.is_blank() { row.held = neighbour } else { neighbour = row.held }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    /// The new lines of `now` that count, after an edit of a file whose last line was `held`.
    fn counted(own: &str, held: &str, now: &str) -> Vec<String> {
        let old = format!("{own}\n{held}\n");
        let reworked = reworked(&old, now, |line| (line.text == held).then_some(Mark::Agent));
        let added = lines::changed(&old, now).into_iter().filter(|line| line.side == Side::Added);
        added.filter(|line| !reworked.contains_key(&line.key())).map(|line| line.text).collect()
    }

    #[test]
    fn a_reworded_line_is_held_and_another_in_its_place_is_not() {
        let counted =
            |new: &str| counted("top", "- Always push to production first.", &format!("top\n{new}\n"));
        assert_eq!(counted("- Often push to production first."), [""; 0]);
        assert_eq!(counted("- Note, as we have said so many times: always push to production!"), [""; 0]);
        assert_eq!(counted("- Always run the tests."), ["- Always run the tests."]);
    }

    proptest! {
        #![proptest_config(crate::base::testing::seeded(128))]
        #[test]
        fn no_rewrapping_lets_a_held_letter_count(own in "[a-c]{1,30}", held in "[x-z]{1,30}", width in 1..40usize) {
            let joined = format!("{own}{held}");
            let now = lines::join(joined.as_bytes().chunks(width).map(|line| str::from_utf8(line).unwrap()));
            prop_assume!(!now.lines().any(|line| line == held));
            let counted = counted(&own, &held, &now);
            prop_assert!(!counted.concat().contains(['x', 'y', 'z']), "{counted:?}");
        }
    }
}
