//! Work that belongs around every prompt, effect or run, kept out of the loop.

pub(super) mod commands;
mod housekeeping;
mod memory;

use super::session::Session;
use crate::base::error::Result;
use crate::tools::effect::Effect;
use crate::tools::tool::ToolKind;
use crate::types::content::Change;
use crate::types::event::{Authority, Output};
use crate::types::log::Log;
use crate::types::snapshot::Snapshot;
use tokio_util::sync::CancellationToken;

/// An effect that is allowed, and about to get its receipt.
pub(crate) struct Starting<'a> {
    pub(crate) effect: &'a Effect<'a>,
    pub(crate) kind: ToolKind,
    pub(crate) by_user: bool,
    pub(crate) allowed_by: &'a Authority,
    pub(crate) receipt: &'a str,
    /// The worktree now, if a checkpoint was taken.
    pub(crate) worktree: Option<&'a Snapshot>,
    pub(crate) cancel: &'a CancellationToken,
}

/// Runs once the effect has ended, however it did, with what the checkpoints found. It may add to what the model is told.
pub(crate) type AfterEffect<'a> = Box<dyn FnOnce(&mut Result<Output>, &[Change]) -> Result<()> + 'a>;

/// A run whose ending has been logged.
pub(crate) struct EndedRun<'a> {
    /// Its events, and those of the runs that it took up at a card.
    pub(crate) turn: Log<'a>,
    /// The worktree now, if the run had an effect.
    pub(crate) worktree: Option<&'a Snapshot>,
}

pub(crate) trait Hook {
    /// May reword or refuse a prompt, before anything of it is logged.
    fn before_prompt(&self, _session: &Session, prompt: String) -> Result<String> {
        Ok(prompt)
    }

    fn around_effect<'a>(
        &'a self,
        _session: &'a Session,
        _starting: &Starting<'_>,
    ) -> Result<Option<AfterEffect<'a>>> {
        Ok(None)
    }

    fn after_run(&self, _session: &Session, _finished: &EndedRun<'_>) -> Result<()> {
        Ok(())
    }
}

/// Those that every session has, in the order in which they run.
pub(super) fn built_in() -> Vec<Box<dyn Hook>> {
    vec![
        Box::new(housekeeping::ClearLocks),
        Box::new(memory::ExpandSkills),
        Box::new(memory::WatchMemory),
        Box::new(memory::LearnLessons),
        Box::new(housekeeping::Prune),
    ]
}
