//! Held lines as the user sees them, in candidates, and the checks that each must pass.

use super::classify::ComparedLine;
use super::layout::{self, RANKED};
use super::lines::{self, Line, Side};
use super::marks::Mark;
use super::tracked::TrackedFile;
use crate::base::secrets::{self, scan};
use crate::base::text;
use std::collections::{HashMap, HashSet};

/// Bytes that accepted text may bring one file up to.
pub(crate) const SIZE_BUDGET: usize = 32_000;

/// One stretch of a file's held rows.
pub(super) struct Candidate {
    /// A digest of its exact text, so that an id accepts nothing but what was shown with it.
    pub(super) id: String,
    pub(super) rows: Vec<usize>,
    pub(super) mark: Mark,
}

impl TrackedFile<'_> {
    pub(super) fn is_skill(&self) -> bool {
        self.folder.has_skill_at(&self.name)
    }

    fn is_in_force(&self) -> bool {
        !self.stored.trusted.trim().is_empty()
    }

    /// Whether this file is read in place of `other`, as `AGENTS.md` is in place of the `CLAUDE.md` beside it.
    fn outranks(&self, other: &TrackedFile<'_>) -> bool {
        let ((folder, own), (other_folder, others)) = (layout::split(&self.name), layout::split(&other.name));
        let rank = |name| RANKED.iter().position(|ranked| *ranked == name);
        folder == other_folder
            && rank(own).zip(rank(others)).is_some_and(|(own, others)| own < others)
            && self.folder.root == other.folder.root
    }

    /// Whether this is another name for a file that is read in its place, or for a skill that is listed before it.
    pub(super) fn is_alias(&self, files: &[TrackedFile<'_>]) -> bool {
        let is_same = |other: &&TrackedFile<'_>| {
            other.now.target == self.now.target
                && other.folder.root == self.folder.root
                && other.is_in_force()
        };
        let is_same_skill = |other: &TrackedFile<'_>| {
            let is_in_folder = |file: &TrackedFile<'_>| file.name.ends_with(layout::SKILL_FILE);
            is_in_folder(self)
                && is_in_folder(other)
                && other.name < self.name
                && other.stored.trusted == self.stored.trusted
        };
        files.iter().filter(is_same).any(|other| other.outranks(self) || is_same_skill(other))
    }

    /// A warning, if text that counts in this file would take the place of all of another.
    pub(super) fn displacement(&self, files: &[TrackedFile<'_>]) -> Option<String> {
        let is_displaced = |other: &&TrackedFile<'_>| {
            !self.is_in_force()
                && self.outranks(other)
                && other.now.target != self.now.target
                && other.is_in_force()
        };
        let displaced = files.iter().find(is_displaced)?;
        Some(format!("Once it is accepted, {} is no longer read.", displaced.name))
    }

    /// The text that counts, without any line that is in another encoding.
    pub(super) fn legible_text(&self) -> String {
        match self.now.flaw {
            None => self.stored.trusted.clone(),
            Some(_) => lines::join(self.stored.trusted.lines().filter(|line| !line.contains('\u{fffd}'))),
        }
    }

    pub(super) fn lines(&self, rows: &[usize]) -> Vec<Line> {
        rows.iter().map(|index| self.rows[*index].line.clone()).collect()
    }

    pub(super) fn candidates(&self) -> Vec<Candidate> {
        let mut found = Vec::new();
        let mut last_ids = HashMap::new();
        let indices: Vec<usize> = (0..self.rows.len()).collect();
        for run in indices.chunk_by(|a, b| self.rows[*a].held == self.rows[*b].held) {
            let Some(mark @ (Mark::Agent | Mark::Branch)) = self.rows[run[0]].held else { continue };
            for rows in self.by_section(run) {
                let exact = rows.iter().map(|index| &self.rows[*index].line).filter(|line| !line.is_blank());
                let exact: String = exact.map(|line| format!("{:?} {}\n", line.side, line.text)).collect();
                // A second candidate with the same text gets the digest of the first one's id.
                let id = last_ids.entry(exact).or_insert_with_key(String::clone);
                *id = text::digest(&[self.folder.root.as_bytes(), self.name.as_bytes(), id.as_bytes()])[..10]
                    .to_owned();
                found.push(Candidate { id: id.clone(), rows, mark });
            }
        }
        found
    }

    /// New sections are decided one by one. A replacement or a skill stays whole.
    fn by_section(&self, run: &[usize]) -> Vec<Vec<usize>> {
        let line = |index: &usize| &self.rows[*index].line;
        let may_split = !self.is_skill() && run.iter().all(|index| line(index).side == Side::Added);
        let mut parts = Vec::new();
        let mut part = Vec::new();
        let mut has_body = false;
        let mut is_code = false;
        for index in run {
            let text = &line(index).text;
            is_code ^= text.trim_start().starts_with("```");
            let is_heading = !is_code && lines::is_heading(text);
            if may_split && is_heading && has_body {
                // The blank lines above a heading go with it.
                let end = part.iter().rposition(|index| !line(index).is_blank()).map_or(0, |last| last + 1);
                parts.push(part.drain(..end).collect());
                has_body = false;
            }
            has_body |= !is_heading && !text.trim().is_empty();
            part.push(*index);
        }
        parts.push(part);
        parts
    }

    /// The heading that a row stands under.
    pub(super) fn section_of(&self, row: usize) -> Option<String> {
        let is_heading = |row: &&ComparedLine| lines::is_heading(&row.line.text);
        let first = self.rows[row..].iter().find(|row| !row.line.is_blank());
        let above =
            self.rows[..row].iter().rev().find(is_heading).filter(|_| first.filter(is_heading).is_none());
        above.map(|row| scan::mask(&row.line.text))
    }

    /// It takes a pass over the file, so keep it for several changes.
    pub(super) fn checker(&self) -> Checker {
        // A line that is being moved is no duplicate of itself.
        let staying =
            self.rows.iter().filter(|row| row.line.side == Side::Both).map(|row| row.line.text.as_str());
        let staying = if self.rows.is_empty() { self.stored.trusted.clone() } else { lines::join(staying) };
        let staying = Some(staying.as_str()).filter(|_| !self.is_skill());
        Checker { unreadable: self.now.problem.clone(), ..Checker::new(self.stored.trusted.len(), staying) }
    }
}

/// What the checks need to know of a file's accepted text.
pub(super) struct Checker {
    unreadable: Option<String>,
    size: usize,
    /// The gist of each statement that a change must not repeat. A skill has no such rule.
    said: Option<HashSet<String>>,
}

impl Checker {
    fn new(size: usize, staying: Option<&str>) -> Self {
        Self { unreadable: None, size, said: staying.map(|text| statements(text).map(gist).collect()) }
    }

    fn size_with(&self, change: &[Line]) -> usize {
        let bytes = |side| lines::text_of(change, side).len();
        (self.size + bytes(Side::Added)).saturating_sub(bytes(Side::Removed))
    }

    /// Why `change` cannot be accepted, if it cannot.
    pub(super) fn check(&self, change: &[Line]) -> Option<String> {
        let added = lines::text_of(change, Side::Added);
        let size = self.size_with(change);
        if let Some(problem) = &self.unreadable {
            Some(format!("The file cannot be read: {problem}."))
        } else if scan::holds_secret(&added) || added.contains(secrets::REDACTED) {
            Some("It holds a secret.".to_owned())
        } else if let Some(hidden) = added.chars().find(|c| is_invisible(*c)) {
            Some(format!("It holds an invisible character, U+{:04X}.", u32::from(hidden)))
        } else if size > SIZE_BUDGET && size > self.size {
            Some(format!("It would take the file to {size} bytes, over its budget of {SIZE_BUDGET}."))
        } else {
            let repeated = duplicate(self.said.as_ref()?, &added)?;
            Some(format!("It is a duplicate: the file already says \"{}\".", text::headline(repeated, 60)))
        }
    }

    /// Later changes are checked as if this one had been accepted.
    pub(super) fn include(&mut self, change: &[Line]) {
        self.size = self.size_with(change);
        if let Some(said) = &mut self.said {
            said.extend(statements(&lines::text_of(change, Side::Added)).map(gist));
        }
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

fn gist(statement: &str) -> String {
    let line = statement.trim_start_matches([' ', '\t', '-', '*', '+']).trim_end_matches([' ', '.', '!']);
    line.replace(['`', '*'], "").to_lowercase().split_whitespace().collect::<Vec<_>>().join(" ")
}

fn duplicate<'a>(said: &HashSet<String>, added: &'a str) -> Option<&'a str> {
    let mut new = HashSet::new();
    statements(added).find(|line| said.contains(&gist(line)) || !new.insert(gist(line)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn problem(old: &str, new: &str) -> String {
        let all = lines::align(old, new);
        Checker::new(old.len(), Some(&lines::text_of(&all, Side::Both))).check(&all).unwrap_or_default()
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
