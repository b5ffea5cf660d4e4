//! The verdict on each line in which a file differs from the text that counts.

use super::descent::{self, Vanished};
use super::ledger::Row;
use super::lines::{self, Line, Side};
use super::marks::{Known, Mark, Marks};
use super::provenance::History;
use crate::state::store::MemoryFile;
use std::cell::LazyCell;
use std::collections::HashSet;

pub(super) struct Case<'a> {
    pub(super) history: &'a History<'a>,
    pub(super) stored: &'a MemoryFile,
    pub(super) marks: &'a Marks<'a>,
    pub(super) vanished: &'a Vanished,
    /// The keys of what has changed since the last look, and of what the agent has committed.
    pub(super) fresh: &'a HashSet<String>,
    pub(super) committed: &'a HashSet<String>,
    pub(super) is_replay: bool,
}

/// The keys of what the agent has written since the last look.
#[derive(Default)]
pub(super) struct Written {
    pub(super) all: HashSet<String>,
    /// Those that are, or were made from, an older candidate.
    pub(super) older: HashSet<String>,
}

pub(super) fn judge(case: &Case<'_>) -> (Vec<Row>, Written) {
    let Case { history, stored, marks, vanished, fresh, committed, is_replay } = *case;
    let (all, is_watched) = (lines::align(&stored.trusted, &history.now.text), history.anchor.is_some());
    let (pending, known) =
        (lines::changes(&stored.trusted, &stored.seen), Known::new(stored.trusted.lines()));
    let brought = LazyCell::new(|| {
        let before = stored.head.as_ref().and_then(|head| git2::Oid::from_str(head).ok());
        lines::changes(&history.text_at(before), &history.text_at(history.place.commit()))
    });
    let provenance = LazyCell::new(|| history.provenance());
    let is_new = |line: &Line| fresh.contains(&line.exact_key());
    let inherited = vanished.inherited(&all, is_new, &known);
    let is_typed = |line: &Line| is_new(line) && !brought.contains(&line.exact_key());
    let spelled_out = descent::spelled_out(&all, is_typed, marks, &stored.trusted);
    let mut written = Written::default();
    let mut verdict = |index: usize, line: &Line| {
        let key = line.key();
        let (is_fresh, is_repeat) = (fresh.contains(&key), line.side == Side::Added && known.has(line));
        let inherited = inherited[index].or(spelled_out.contains(&index).then_some(Mark::Agent));
        let own = marks.of(line).filter(|mark| !(is_repeat && mark.is_agents()));
        let mark = own.filter(|mark| *mark != Mark::Withdrawn).or(inherited).or(own);
        if is_watched && is_fresh && (committed.contains(&key) || !brought.contains(&line.exact_key())) {
            if mark.is_some_and(|mark| mark != Mark::Accepted) && (!line.is_rule() || pending.contains(&key))
            {
                written.older.insert(key.clone());
            }
            written.all.insert(key);
            return Some(Mark::Agent);
        }
        let is_in_play = is_replay || pending.contains(&key) || inherited.is_some();
        // The user may well do the same by chance, long after the agent's attempt.
        let applies = || is_in_play || !line.is_commonplace() || brought.contains(&key);
        match mark {
            // One copy was accepted, and this is another.
            Some(Mark::Accepted) if is_fresh || !is_repeat => None,
            Some(Mark::Hidden) => Some(Mark::Agent),
            Some(Mark::Withdrawn) if is_in_play => Some(Mark::Agent),
            Some(Mark::Agent) if applies() => Some(Mark::Agent),
            // The agent merged it, which is not the default branch's doing.
            _ if is_watched && is_fresh && provenance.is_on_default_branch && provenance.is_foreign(line) => {
                Some(Mark::Agent)
            }
            Some(mark @ (Mark::Branch | Mark::Dismissed)) if applies() => {
                (provenance.is_foreign(line) || !provenance.default_branch_agrees(line)).then_some(mark)
            }
            _ if provenance.is_foreign(line) => Some(Mark::Branch),
            // Nobody has touched it since it was held.
            _ if !is_fresh => Some(Mark::Agent),
            _ => None,
        }
    };
    let mut rows = Vec::new();
    for (index, line) in all.into_iter().enumerate() {
        let held = if line.side == Side::Both || line.is_blank() { None } else { verdict(index, &line) };
        rows.push(Row { line, held });
    }
    hold_moves_whole(&mut rows, fresh);
    hold_blanks(&mut rows);
    (rows, written)
}

/// A line that the agent moved is still the user's, so only its removal has a mark.
fn hold_moves_whole(rows: &mut [Row], fresh: &HashSet<String>) {
    let removed = rows.iter().filter(|row| row.line.side == Side::Removed && row.held == Some(Mark::Agent));
    let moved: HashSet<String> =
        removed.filter(|row| fresh.contains(&row.line.key())).map(|row| row.line.text.clone()).collect();
    for row in rows.iter_mut().filter(|row| row.line.side == Side::Added && moved.contains(&row.line.text)) {
        row.held.get_or_insert(Mark::Agent);
    }
}

/// A blank line goes with the text below it, or else with that above.
fn hold_blanks(rows: &mut [Row]) {
    for run in rows.split_mut(|row| row.line.side == Side::Both) {
        let mut neighbour = run.iter().rfind(|row| !row.line.is_blank()).and_then(|row| row.held);
        for row in run.iter_mut().rev() {
            if row.line.is_blank() { row.held = neighbour } else { neighbour = row.held }
        }
    }
}
