//! Candidates, lessons and past decisions in the one form that the pane and `thumb memory` show.

use super::Memory;
use super::decide::{DecisionKind, PastDecision};
use super::folder::{Folder, NOTES};
use super::lines::{self, Line, Side};
use super::marks::Mark;
use super::tracked::TrackedFile;
use super::trial::LastEval;
use crate::base::error::Result;
use crate::base::secrets::scan;
use crate::base::text;
use serde::Serialize;
use std::cell::LazyCell;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum EntryKind {
    Agent,
    Branch,
    Lesson,
    #[serde(untagged)]
    Decided(DecisionKind),
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub(crate) struct MemoryEntry {
    pub(crate) id: String,
    pub(crate) file: String,
    pub(crate) kind: EntryKind,
    /// Where it came from, or when it was decided, in words.
    pub(crate) about: String,
    /// The heading that it stands under.
    pub(crate) section: Option<String>,
    /// The lines that it adds, and those that it removes.
    pub(crate) text: String,
    pub(crate) removed: String,
    /// The check that it fails.
    pub(crate) problem: Option<String>,
    /// Its last result in `thumb eval`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) comparison: Option<LastEval>,
}

impl MemoryEntry {
    fn new(id: String, file: String, kind: EntryKind, about: String, change: &[Line]) -> Self {
        let of = |side| scan::mask(lines::text_of(change, side).trim_matches('\n'));
        Self {
            id,
            file,
            kind,
            about,
            section: None,
            text: of(Side::Added),
            removed: of(Side::Removed),
            problem: None,
            comparison: None,
        }
    }

    pub(crate) fn is_waiting(&self) -> bool {
        !matches!(self.kind, EntryKind::Decided(_))
    }
}

impl Memory<'_> {
    pub(super) fn label(&self, folder: &Folder, name: &str) -> String {
        if folder.is_config() { self.install.dirs.abbreviate(&folder.path(name)) } else { name.to_owned() }
    }

    /// Those of this worktree and of the config folder.
    pub(super) fn listed<'t, 'p>(&self, files: &'t [TrackedFile<'p>]) -> Vec<&'t TrackedFile<'p>> {
        let own = files.iter().filter(|file| file.folder.is_config() || file.folder.root == self.here().root);
        own.filter(|file| !file.is_alias(files)).collect()
    }

    /// What waits for the user: candidates, then lessons.
    pub(crate) fn candidates(&self) -> Result<Vec<MemoryEntry>> {
        let files = self.observe()?;
        let mut entries = Vec::new();
        for file in self.listed(&files) {
            let checker = LazyCell::new(|| file.checker());
            for found in file.candidates() {
                let (kind, about) = match found.mark {
                    Mark::Agent => (EntryKind::Agent, "From the agent"),
                    _ => (EntryKind::Branch, "From someone else's branch"),
                };
                let about = file
                    .displacement(&files)
                    .map_or(about.to_owned(), |warning| format!("{about}. {warning}"));
                let change = file.lines(&found.rows);
                entries.push(MemoryEntry {
                    section: file.section_of(found.rows[0]),
                    problem: checker.check(&change),
                    ..MemoryEntry::new(found.id, self.label(file.folder, &file.name), kind, about, &change)
                });
            }
        }
        let notes = files.iter().find(|file| file.name == NOTES);
        for lesson in self.lessons()? {
            let change = [Line::new(Side::Added, &lesson.text)];
            let about = format!("A hint: seen in {} runs", lesson.runs);
            let problem = notes.and_then(|notes| notes.checker().check(&change));
            entries.push(MemoryEntry {
                problem,
                ..MemoryEntry::new(lesson.id, NOTES.to_owned(), EntryKind::Lesson, about, &change)
            });
        }
        for entry in &mut entries {
            entry.comparison = self.last_eval(&entry.id)?;
        }
        Ok(entries)
    }

    /// What can be rolled back, newest first.
    pub(crate) fn decisions(&self) -> Result<Vec<MemoryEntry>> {
        let mut entries = Vec::new();
        for folder in self.own_folders() {
            for (id, PastDecision { name, how, time, change, .. }) in
                self.store.memory_decisions(&folder.root)?
            {
                let done = match how {
                    DecisionKind::Accepted => "Accepted",
                    DecisionKind::AcceptedByCommit => "Accepted with a commit",
                    DecisionKind::AcceptedByAuto => "Accepted by auto",
                    DecisionKind::Promoted => "Promoted",
                    DecisionKind::Rejected | DecisionKind::Dismissed => "Rejected",
                };
                let about = format!("{done} {}", text::ago(time));
                entries.push((
                    time,
                    MemoryEntry::new(id, self.label(folder, &name), EntryKind::Decided(how), about, &change),
                ));
            }
        }
        entries.sort_by_key(|(time, _)| -time);
        Ok(entries.into_iter().map(|(_, entry)| entry).collect())
    }
}
