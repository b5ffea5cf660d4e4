//! Held lines as the user sees them, in candidates, and the checks that each must pass.

use super::ledger::{Row, Tracked};
use super::lines::{self, Line, Side};
use super::marks::Mark;
use super::place::{INSTRUCTIONS, NOTES};
use crate::base::secrets::{self, scan};
use crate::base::text;
use std::collections::HashSet;

/// Bytes that accepted text may bring one file up to.
pub(crate) const SIZE_BUDGET: usize = 32_000;

/// One stretch of a file's held rows.
pub(super) struct Candidate {
    /// A digest of its exact text, so that an id accepts nothing but what was shown with it.
    pub(super) id: String,
    pub(super) rows: Vec<usize>,
    pub(super) mark: Mark,
}

impl Tracked<'_> {
    pub(super) fn is_skill(&self) -> bool {
        self.place.is_config() || !(self.name == NOTES || INSTRUCTIONS.contains(&self.name.as_str()))
    }

    /// Whether this is `CLAUDE.md`, and the same file as an `AGENTS.md` that is in force.
    pub(super) fn is_alias(&self, files: &[Tracked<'_>]) -> bool {
        let is_same =
            |other: &Tracked<'_>| other.place.root == self.place.root && other.now.target == self.now.target;
        let is_in_force =
            |other: &Tracked<'_>| other.name == INSTRUCTIONS[0] && !other.stored.trusted.trim().is_empty();
        self.name == INSTRUCTIONS[1] && files.iter().any(|other| is_in_force(other) && is_same(other))
    }

    /// A warning, if text that counts in this file would take the place of all of `CLAUDE.md`.
    pub(super) fn displacement(&self, files: &[Tracked<'_>]) -> Option<String> {
        let is_in_force = |other: &Tracked<'_>| {
            other.place.root == self.place.root
                && other.name == INSTRUCTIONS[1]
                && other.now.target != self.now.target
                && !other.stored.trusted.trim().is_empty()
        };
        (self.name == INSTRUCTIONS[0]
            && self.stored.trusted.trim().is_empty()
            && files.iter().any(is_in_force))
        .then(|| format!("Once it is accepted, {} is no longer read.", INSTRUCTIONS[1]))
    }

    pub(super) fn lines(&self, rows: &[usize]) -> Vec<Line> {
        rows.iter().map(|index| self.rows[*index].line.clone()).collect()
    }

    pub(super) fn candidates(&self) -> Vec<Candidate> {
        let (mut found, mut ids) = (Vec::new(), HashSet::new());
        let indices: Vec<usize> = (0..self.rows.len()).collect();
        for run in indices.chunk_by(|a, b| self.rows[*a].held == self.rows[*b].held) {
            let Some(mark @ (Mark::Agent | Mark::Branch)) = self.rows[run[0]].held else { continue };
            for rows in self.by_section(run) {
                let exact = rows.iter().map(|index| &self.rows[*index].line).filter(|line| !line.is_blank());
                let exact: String = exact.map(|line| format!("{:?} {}\n", line.side, line.text)).collect();
                let mut id = exact;
                loop {
                    id = text::digest(&[self.place.root.as_bytes(), self.name.as_bytes(), id.as_bytes()])
                        [..10]
                        .to_owned();
                    if ids.insert(id.clone()) {
                        break;
                    }
                }
                found.push(Candidate { id, rows, mark });
            }
        }
        found
    }

    /// New sections are decided one by one. A replacement or a skill stays whole.
    fn by_section(&self, run: &[usize]) -> Vec<Vec<usize>> {
        let line = |index: &usize| &self.rows[*index].line;
        let may_split = !self.is_skill() && run.iter().all(|index| line(index).side == Side::Added);
        let (mut parts, mut has_body, mut is_code) = (vec![Vec::new()], false, false);
        for index in run {
            let Line { text, .. } = line(index);
            is_code ^= text.trim_start().starts_with("```");
            let is_heading = !is_code && lines::is_heading(text);
            if may_split && is_heading && std::mem::take(&mut has_body) {
                let last = parts.last_mut().map(|last: &mut Vec<usize>| {
                    last.split_off(
                        last.iter().rposition(|index| !line(index).is_blank()).map_or(0, |end| end + 1),
                    )
                });
                parts.push(last.unwrap_or_default());
            }
            has_body |= !is_heading && !text.trim().is_empty();
            parts.last_mut().into_iter().for_each(|part| part.push(*index));
        }
        parts
    }

    /// The heading that a row stands under.
    pub(super) fn section_of(&self, row: usize) -> Option<String> {
        let is_heading = |row: &&Row| lines::is_heading(&row.line.text);
        let first = self.rows[row..].iter().find(|row| !row.line.is_blank());
        let above =
            self.rows[..row].iter().rev().find(is_heading).filter(|_| first.filter(is_heading).is_none());
        above.map(|row| scan::mask(&row.line.text))
    }

    /// Why `change` cannot be accepted, if it cannot.
    pub(super) fn check(&self, change: &[Line]) -> Option<String> {
        if let Some(problem) = &self.now.problem {
            return Some(format!("The file cannot be read: {problem}."));
        }
        // A line that is being moved is no duplicate of itself.
        let staying =
            self.rows.iter().filter(|row| row.line.side == Side::Both).map(|row| row.line.text.as_str());
        let staying = if self.rows.is_empty() { self.stored.trusted.clone() } else { lines::join(staying) };
        check(self.stored.trusted.len(), Some(staying.as_str()).filter(|_| !self.is_skill()), change)
    }
}

/// `staying` is the text that `change` must not repeat.
fn check(old_size: usize, staying: Option<&str>, change: &[Line]) -> Option<String> {
    let of = |side| change.iter().filter(move |line| line.side == side).map(|line| line.text.as_str());
    let (added, removed) = (lines::join(of(Side::Added)), lines::join(of(Side::Removed)));
    let size = (old_size + added.len()).saturating_sub(removed.len());
    if scan::holds_secret(&added) || added.contains(secrets::REDACTED) {
        Some("It holds a secret.".to_owned())
    } else if let Some(hidden) = added.chars().find(|c| is_invisible(*c)) {
        Some(format!("It holds an invisible character, U+{:04X}.", u32::from(hidden)))
    } else if size > SIZE_BUDGET && size > old_size {
        Some(format!("It would take the file to {size} bytes, over its budget of {SIZE_BUDGET}."))
    } else {
        let repeated = duplicate(staying?, &added)?;
        Some(format!("It is a duplicate: the file already says \"{}\".", text::headline(repeated, 60)))
    }
}

/// Tag characters and variation selectors can spell out a sentence that only a model sees.
fn is_invisible(c: char) -> bool {
    (text::is_deceptive(c) && c != '\n' && c != '\t') || ('\u{e0000}'..='\u{e01ef}').contains(&c)
}

/// The lines that say something by themselves: no heading, rule, label or code.
fn statements(text: &str) -> impl Iterator<Item = &str> {
    let mut is_code = false;
    text.lines().filter(move |line| {
        let is_fence = line.trim_start().starts_with("```");
        is_code ^= is_fence;
        let is_frame = is_code || is_fence || lines::is_heading(line) || line.trim_end().ends_with(':');
        !is_frame && line.chars().any(char::is_alphanumeric)
    })
}

fn duplicate<'a>(staying: &str, added: &'a str) -> Option<&'a str> {
    let words = |line: &str| {
        let line = line.trim_start_matches([' ', '\t', '-', '*', '+']).trim_end_matches([' ', '.', '!']);
        line.replace(['`', '*'], "").to_lowercase().split_whitespace().collect::<Vec<_>>().join(" ")
    };
    let mut known: HashSet<String> = statements(staying).map(words).collect();
    statements(added).find(|line| !known.insert(words(line)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn problem(old: &str, new: &str) -> String {
        let all = lines::align(old, new);
        let staying =
            lines::join(all.iter().filter(|line| line.side == Side::Both).map(|line| line.text.as_str()));
        check(old.len(), Some(&staying), &all).unwrap_or_default()
    }

    #[test]
    fn each_check_names_its_cause() {
        let old = "## Build\n- Run `make test`.\n";
        let with = |more: &str| problem(old, &format!("{old}{more}\n"));
        assert!(with(&format!("token ghp_{}", "a1".repeat(18))).contains("secret"));
        assert!(with("* run make  test").contains("duplicate"));
        assert!(with("- twice\n- twice").contains("duplicate"));
        assert!(with("- fine\u{e0041}").contains("U+E0041"));
        assert!(with(&"x".repeat(SIZE_BUDGET)).contains("budget"));
        assert_eq!(with("## Build\n```\nmake test\nmake test\n```\n- Run `make -test`"), "");
    }

    #[test]
    fn a_file_that_is_over_budget_may_shrink_and_a_line_may_be_reworded() {
        let long = format!("{}\nstale\n", "x".repeat(SIZE_BUDGET));
        assert_eq!(problem(&long, &long.replace("stale", "new")), "");
        assert_eq!(problem("- use make\n", "- Use `make`.\n"), "");
    }
}
