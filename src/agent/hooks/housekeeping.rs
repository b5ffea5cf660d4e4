//! Clearing up after effects and runs.

use super::{AfterEffect, EndedRun, Hook, Starting};
use crate::agent::session::Session;
use crate::base::error::Result;
use crate::clients::automation::captures;
use crate::clients::git::locks;
use crate::tools::scratch;
use crate::types::event::Output;
use std::time::SystemTime;

/// An effect that did not end well may have had its git killed, which leaves locks behind.
pub(super) struct ClearLocks;

impl Hook for ClearLocks {
    fn around_effect<'a>(
        &'a self,
        session: &'a Session,
        starting: &Starting<'_>,
    ) -> Result<Option<AfterEffect<'a>>> {
        let began = SystemTime::now();
        let cancel = starting.cancel.clone();
        Ok(Some(Box::new(move |executed: &mut Result<Output>, _: &[_]| {
            let went_well =
                executed.as_ref().is_ok_and(|output| !output.is_failure) && !cancel.is_cancelled();
            if !went_well && let Some(cleared) = locks::clear_abandoned(&session.workspace.repo, began) {
                match executed {
                    Ok(output) => output.text += &format!("\n[{cleared}]"),
                    Err(error) => error.message += &format!("\n{cleared}"),
                }
            }
            Ok(())
        })))
    }
}

/// Deletes the screenshots, saved outputs, checkpoints and sessions that have grown old.
pub(super) struct Prune;

impl Hook for Prune {
    fn after_run(&self, session: &Session, _: &EndedRun<'_>) -> Result<()> {
        captures::expire(&session.workspace.install.dirs);
        scratch::expire_outputs(&session.workspace.install);
        session.workspace.store.prune(&session.workspace.repo.key())
    }
}
