//! Candidates, lessons and past decisions in the one form that the pane and `thumb memory` show.

use super::Memory;
use super::decide::{Decision, How};
use super::ledger::Tracked;
use super::lines::{self, Line, Side};
use super::marks::Mark;
use super::place::{NOTES, Place};
use crate::base::error::Result;
use crate::base::secrets::scan;
use crate::base::text;
use serde::Serialize;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Kind {
    Agent,
    Branch,
    Lesson,
    #[serde(untagged)]
    Decided(How),
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub(crate) struct Entry {
    pub(crate) id: String,
    pub(crate) file: String,
    pub(crate) kind: Kind,
    /// Where it came from, or when it was decided, in words.
    pub(crate) about: String,
    /// The heading that it stands under.
    pub(crate) section: Option<String>,
    /// The lines that it adds, and those that it removes.
    pub(crate) text: String,
    pub(crate) removed: String,
    /// The check that it fails.
    pub(crate) problem: Option<String>,
}

impl Entry {
    fn new(id: String, file: String, kind: Kind, about: String, change: &[Line]) -> Self {
        let of = |side| {
            let text =
                lines::join(change.iter().filter(|line| line.side == side).map(|line| line.text.as_str()));
            scan::mask(text.trim_matches('\n'))
        };
        Self {
            id,
            file,
            kind,
            about,
            section: None,
            text: of(Side::Added),
            removed: of(Side::Removed),
            problem: None,
        }
    }

    pub(crate) fn is_waiting(&self) -> bool {
        !matches!(self.kind, Kind::Decided(_))
    }
}

impl Memory<'_> {
    pub(super) fn label(&self, place: &Place, name: &str) -> String {
        if place.is_config() { self.install.dirs.abbreviate(&place.path(name)) } else { name.to_owned() }
    }

    /// Those of this worktree and of the config folder.
    pub(super) fn listed<'t, 'p>(&self, files: &'t [Tracked<'p>]) -> Vec<&'t Tracked<'p>> {
        let own = files.iter().filter(|file| file.place.is_config() || file.place.root == self.here().root);
        own.filter(|file| !file.is_alias(files)).collect()
    }

    /// What waits for the user: candidates, then lessons.
    pub(crate) fn candidates(&self) -> Result<Vec<Entry>> {
        let (files, mut entries) = (self.observe()?, Vec::new());
        for file in self.listed(&files) {
            for found in file.candidates() {
                let (kind, about) = match found.mark {
                    Mark::Agent => (Kind::Agent, "From the agent"),
                    _ => (Kind::Branch, "From someone else's branch"),
                };
                let about = file
                    .displacement(&files)
                    .map_or(about.to_owned(), |warning| format!("{about}. {warning}"));
                let change = file.lines(&found.rows);
                entries.push(Entry {
                    section: file.section_of(found.rows[0]),
                    problem: file.check(&change),
                    ..Entry::new(found.id, self.label(file.place, &file.name), kind, about, &change)
                });
            }
        }
        let notes = files.iter().find(|file| file.name == NOTES);
        for lesson in self.lessons()? {
            let (change, about) =
                ([Line::new(Side::Added, &lesson.text)], format!("A hint: seen in {} runs", lesson.runs));
            let problem = notes.and_then(|notes| notes.check(&change));
            entries.push(Entry {
                problem,
                ..Entry::new(lesson.id, NOTES.to_owned(), Kind::Lesson, about, &change)
            });
        }
        Ok(entries)
    }

    /// What can be rolled back, newest first.
    pub(crate) fn decisions(&self) -> Result<Vec<Entry>> {
        let mut entries = Vec::new();
        for place in self.own_places() {
            for (id, Decision { name, how, time, change, .. }) in self.store.memory_decisions(&place.root)? {
                let done = match how {
                    How::Accepted => "Accepted",
                    How::AcceptedByCommit => "Accepted with a commit",
                    How::AcceptedByAuto => "Accepted by auto",
                    How::Promoted => "Promoted",
                    How::Rejected | How::Dismissed => "Rejected",
                };
                let about = format!("{done} {}", text::ago(time));
                entries.push((
                    time,
                    Entry::new(id, self.label(place, &name), Kind::Decided(how), about, &change),
                ));
            }
        }
        entries.sort_by_key(|(time, _)| -time);
        Ok(entries.into_iter().map(|(_, entry)| entry).collect())
    }
}
