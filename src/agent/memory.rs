//! Where the loop meets `crate::state::memory`: around each effect, at each prompt, and as a run ends.

use super::{Agent, Answer, Update};
use crate::base::error::Result;
use crate::state::memory::{Memory, Running, Verdict, Writer, skills};
use crate::state::workspace::Workspace;
use crate::tools::Effect;
use crate::types::diff::FileDiff;
use crate::types::event::{Authority, Event, Evidence, Output};
use crate::types::log::Unanswered;
use crate::types::permission::Mode;

/// The pane shows the newest decisions, and `thumb memory log` all of them.
const DECISIONS_SHOWN: usize = 100;

/// An effect that is under way.
#[derive(Default)]
pub(super) struct Watched {
    running: Option<Running>,
    /// The diff of a commit that the user has just approved.
    approved: Vec<FileDiff>,
}

impl Agent {
    pub(super) fn memory(&self) -> Memory<'_> {
        let Workspace { install, repo, store } = &self.workspace;
        Memory::new(install, repo, store)
    }

    pub(super) fn watch(
        &self,
        next: &Unanswered,
        effect: &Effect<'_>,
        by: &Authority,
        receipt: &str,
    ) -> Result<Watched> {
        let Some(evidence) = &effect.evidence else { return Ok(Watched::default()) };
        let tool = next.call.name.as_str();
        let writer = match (next.by_user, self.with_log(|log| log.mode())) {
            (true, _) => ["undo", "redo"].contains(&tool).then_some(Writer::Replay),
            (false, Mode::Auto) => Some(Writer::Auto),
            (false, _) => Some(Writer::Agent),
        };
        let is_approved_commit = matches!((evidence, by), (Evidence::Commit { .. }, Authority::Approval(_)));
        Ok(Watched {
            running: writer.map(|writer| self.memory().watch(receipt, writer, tool == "bash")).transpose()?,
            approved: if is_approved_commit { effect.card.diff.clone() } else { Vec::new() },
        })
    }

    /// Takes in what the effect wrote, and tells the model of a candidate that fails a check.
    pub(super) fn end_watch(&self, watched: Watched, mut executed: Result<Output>) -> Result<Output> {
        let Watched { running, approved } = watched;
        let left = if running.map(drop).is_some() { self.memory().settle()? } else { Vec::new() };
        for (name, problem) in left {
            if let (Ok(output), Some(problem)) = (&mut executed, problem) {
                output.text +=
                    &format!("\n[This change to {name} cannot be accepted for later runs. {problem}]");
            } else if !self.is_watched() {
                self.log(Event::Notice {
                    text: format!("The change to {name} is a candidate: see `thumb memory`."),
                })?;
            }
        }
        if !approved.is_empty() && executed.as_ref().is_ok_and(|output| !output.is_failure) {
            self.memory().accept_commit(&approved)?;
        }
        executed
    }

    /// Ends the jobs first, so that what the user writes once thumb has gone is known to be theirs.
    pub(super) fn end_last_watches(&self) {
        if self.jobs.end_all() {
            // A failure leaves the watch for the next look, which errs towards a candidate.
            let _ = self.memory().settle();
        }
    }

    /// `said`, or the prompt of the skill that it runs.
    pub(super) fn expand(&self, said: &str) -> Result<String> {
        skills::expand(&self.memory().skills()?, said)
    }

    pub(super) fn learn(&self) -> Result<()> {
        let session = self.journal.borrow().session.clone();
        self.with_log(|log| self.memory().learn(&session, log.open_turn().iter()))
    }

    pub(super) fn memory_pane(&self, done: Option<String>) -> Result<Answer> {
        let memory = self.memory();
        let mut entries = memory.candidates()?;
        entries.extend(memory.decisions()?.into_iter().take(DECISIONS_SHOWN));
        Ok(Answer::Memory { entries, done })
    }

    pub(super) fn decide_memory(&self, id: &str, verdict: Verdict) -> Result<()> {
        let done = self.memory().decide(id, verdict).unwrap_or_else(|error| error.message);
        self.emit(Update::Answer(self.memory_pane(Some(done))?));
        self.report_situation(None)
    }
}
