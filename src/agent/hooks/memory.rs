//! Where the loop meets memory: at each prompt, around each effect, and as a run ends.

use super::{AfterEffect, EndedRun, Hook, Starting};
use crate::agent::protocol::RunPolicy;
use crate::agent::session::Session;
use crate::agent::{init, lessons};
use crate::base::error::Result;
use crate::clients::git::walk;
use crate::state::memory::{Writer, skills};
use crate::tools::tool::ToolKind;
use crate::types::content::Change;
use crate::types::event::{Authority, Event, Evidence, Output};
use crate::types::permission::Mode;
use crate::types::snapshot::{Entries, Snapshot};

/// Turns `/NAME` into the prompt of the skill of that name.
pub(super) struct ExpandSkills;

impl Hook for ExpandSkills {
    fn before_prompt(&self, session: &Session, prompt: String) -> Result<String> {
        skills::expand(&session.memory().skills()?, &prompt)
    }
}

/// What an effect writes to a file that steers later runs waits for the user to accept it.
pub(super) struct WatchMemory;

impl Hook for WatchMemory {
    fn around_effect<'a>(
        &'a self,
        session: &'a Session,
        starting: &Starting<'_>,
    ) -> Result<Option<AfterEffect<'a>>> {
        let evidence = starting.effect.evidence.as_ref();
        let writer = if starting.by_user {
            matches!(evidence, Some(Evidence::Files { undo: Some(_), .. })).then_some(Writer::Undo)
        } else if session.with_index(|index| index.mode() == Mode::Auto && !init::is_drafting(index)) {
            Some(Writer::Auto)
        } else {
            Some(Writer::Agent)
        };
        let is_command = starting.kind == ToolKind::Command;
        // A subfolder's instructions are read before they change, so that the user's lines in them stay the user's.
        let mut paths = starting.worktree.map(own_paths).unwrap_or_default();
        if let Some(Evidence::Files { changes, .. }) = evidence {
            paths.extend(changes.iter().map(|change| change.path.as_str()));
        }
        let watch = writer
            .map(|writer| session.memory().minding(paths).watch(starting.receipt, writer, is_command))
            .transpose()?;
        let is_approved_commit =
            starting.kind == ToolKind::Commit && matches!(starting.allowed_by, Authority::Approval(_));
        let approved = if is_approved_commit { starting.effect.card.diff.clone() } else { Vec::new() };
        Ok(Some(Box::new(move |executed: &mut Result<Output>, changes: &[Change]| {
            if let Some(watch) = watch {
                drop(watch);
                report_candidates(session, executed, changes)?;
            }
            if !approved.is_empty() && executed.as_ref().is_ok_and(|output| !output.is_failure) {
                session.memory().accept_commit(&approved)?;
            }
            Ok(())
        })))
    }
}

/// Its paths, without most of a `node_modules` that git does not ignore.
fn own_paths(worktree: &Snapshot) -> Vec<&str> {
    let is_all_dependencies = |chunk: &Entries| {
        let folder = chunk.keys().next().and_then(|first| walk::rebuildable_folder(first));
        let last = chunk.keys().next_back();
        folder.zip(last).is_some_and(|(folder, last)| walk::is_dependency(folder) && last.starts_with(folder))
    };
    let chunks = worktree.files.chunks().iter().filter(|chunk| !is_all_dependencies(chunk));
    chunks.flat_map(|chunk| chunk.keys()).map(String::as_str).collect()
}

/// Takes in what the effect wrote, and tells the model of a candidate that fails a check.
fn report_candidates(session: &Session, executed: &mut Result<Output>, changes: &[Change]) -> Result<()> {
    for (name, problem) in
        session.memory().minding(changes.iter().map(|change| change.path.as_str())).new_candidates()?
    {
        if let (Ok(output), Some(problem)) = (&mut *executed, problem) {
            output.text += &format!("\n[This change to {name} cannot be accepted for later runs. {problem}]");
        } else if session.policy != RunPolicy::Interactive {
            session.log(Event::Notice {
                text: format!("The change to {name} is a candidate: see `thumb memory`."),
            })?;
        }
    }
    Ok(())
}

pub(super) struct LearnLessons;

impl Hook for LearnLessons {
    fn after_run(&self, session: &Session, finished: &EndedRun<'_>) -> Result<()> {
        lessons::record(
            &session.workspace.store,
            session.memory().repo(),
            &session.id(),
            finished.turn.iter(),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_dependencies_are_passed_over() {
        let many = |folder: &'static str| (0..2000).map(move |number| format!("{folder}/{number}/AGENTS.md"));
        let own: Vec<String> = many("build").chain(["m/AGENTS.md".into(), "o/AGENTS.md".into()]).collect();
        let all: Entries = own.iter().cloned().chain(many("node_modules")).map(|path| (path, None)).collect();
        let worktree = Snapshot { files: all.into(), ..Snapshot::default() };
        let paths = own_paths(&worktree);
        assert!(own.iter().all(|path| paths.contains(&path.as_str())));
        assert!(paths.len() < own.len() + 500);
    }
}
