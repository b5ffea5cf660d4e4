//! Trying a candidate out with `thumb eval` before it is decided.

use super::decide::with_lesson;
use super::folder::NOTES;
use super::{Memory, TrustedFile};
use crate::base::error::{Error, Result};
use crate::base::text;
use serde::{Deserialize, Serialize};

/// How the same cases went without and with a candidate.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct EvalRecord {
    pub(crate) time: i64,
    pub(crate) model: String,
    pub(crate) cases: usize,
    pub(crate) solved_without: usize,
    pub(crate) solved_with: usize,
    pub(crate) within_noise: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub(crate) struct LastEval {
    #[serde(flatten)]
    record: EvalRecord,
    /// The record in words.
    pub(crate) summary: String,
}

impl EvalRecord {
    fn describe(&self) -> String {
        let Self { time, model, cases, solved_without, solved_with, within_noise } = self;
        let verdict = match (within_noise, solved_with > solved_without) {
            (true, _) => "within noise",
            (false, true) => "better",
            (false, false) => "worse",
        };
        let when = text::ago(*time);
        format!(
            "Eval: {verdict}. Solved {solved_with}/{cases} with it, {solved_without}/{cases} without ({model}, {when})."
        )
    }
}

impl Memory<'_> {
    /// What `trusted` would give if this candidate or lesson were accepted. It stays undecided.
    pub(crate) fn trusted_with(&self, id: &str) -> Result<Vec<TrustedFile>> {
        let missing = || {
            Error::usage(format!("No candidate `{id}` is waiting in this repo."))
                .hint("`thumb memory` lists them.")
        };
        let entry = self.candidates()?.into_iter().find(|entry| entry.id == id).ok_or_else(missing)?;
        if let Some(problem) = entry.problem {
            return Err(Error::usage(format!("That candidate cannot be sent to a model. {problem}"))
                .hint("Edit the file, or reject it."));
        }
        let lesson = self.lessons()?.into_iter().find(|lesson| lesson.id == id);
        let mut files = self.observe()?;
        for file in
            files.iter_mut().filter(|file| file.folder.root == self.steering().root && !file.is_skill())
        {
            if let Some(found) = file.candidates().into_iter().find(|candidate| candidate.id == id) {
                file.take(|index, _| found.rows.contains(&index));
            } else if let Some(lesson) = lesson.as_ref().filter(|_| file.name == NOTES) {
                file.stored.trusted = with_lesson(&file.stored.trusted, &lesson.text).0;
            } else {
                continue;
            }
            return Ok(self.trusted_among(&files));
        }
        Err(Error::usage(format!(
            "{} is not sent with every prompt, so there is nothing to compare.",
            entry.file
        ))
        .hint("Name a candidate in the repo's memory.md or instructions."))
    }

    /// An id is a digest of the text, so a result is never shown with other words than were tried.
    pub(crate) fn record_eval(&self, id: &str, record: &EvalRecord) -> Result<()> {
        self.store.save_memory_eval(self.repo(), id, record)
    }

    pub(super) fn last_eval(&self, id: &str) -> Result<Option<LastEval>> {
        let record: Option<EvalRecord> = self.store.memory_eval(self.repo(), id)?;
        Ok(record.map(|record| LastEval { summary: record.describe(), record }))
    }
}
