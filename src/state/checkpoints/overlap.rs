//! Telling a command's changes from those that other sessions or the user made while it ran.

use super::compare::changes_between;
use super::user_work;
use crate::base::error::Result;
use crate::clients::git::Repo;
use crate::state::store::Store;
use crate::types::content::{self, Change};
use crate::types::event::{Event, Evidence, Receipt};
use crate::types::snapshot::Snapshot;
use std::collections::{HashMap, HashSet};

/// What changed between two snapshots around `session`'s running command. A change that is wholly another
/// session's is dropped, and one that may be theirs or the user's is marked as shared.
pub(crate) fn without_other_sessions(
    session: &str,
    before: &Snapshot,
    after: &Snapshot,
    repo: &Repo,
    store: &Store,
) -> Result<Vec<Change>> {
    let mut changes = changes_between(before, after, repo)?;
    if changes.is_empty() {
        return Ok(changes);
    }
    let (theirs, commands) = work_of_others(session, &repo.key(), store)?;
    let mut doubtful: HashSet<String> = theirs.iter().map(|change| change.path.clone()).collect();
    // A command that still runs may have made any change since its own snapshot.
    for id in commands {
        let since = match store.snapshot(id)?.filter(|start| start.taken > before.taken) {
            Some(start) => changes_between(&start, after, repo)?,
            None => changes.clone(),
        };
        doubtful.extend(since.into_iter().map(|change| change.path));
    }
    let known = content::net_changes(theirs.iter().filter(|change| !change.is_shared));
    let known: HashMap<&str, &Change> = known.iter().map(|change| (change.path.as_str(), change)).collect();
    changes.retain(|own| {
        known
            .get(own.path.as_str())
            .is_none_or(|other| other.before != own.before || other.after != own.after)
    });
    let user_was_at_work = user_work::any_since(&repo.root, before.taken);
    for change in &mut changes {
        change.is_shared = user_was_at_work || doubtful.contains(&change.path);
    }
    Ok(changes)
}

/// The changes that they made or are making, and the snapshots of their commands that have no result yet.
fn work_of_others(session: &str, repo: &str, store: &Store) -> Result<(Vec<Change>, Vec<i64>)> {
    // In this order, an effect that ends between the two reads is seen twice rather than never.
    let running = store.running_effects()?.into_iter();
    let running = running.filter(|(open, _)| open.repo == repo && open.session != session);
    let mut unfinished: Vec<Receipt> = running.map(|(_, receipt)| receipt).collect();
    let mut changes = Vec::new();
    for event in store.effects_beside(session, repo)? {
        match event {
            Event::Receipt(receipt) if !unfinished.contains(&receipt) => unfinished.push(receipt),
            Event::Result(result) => {
                unfinished.retain(|receipt| result.receipt.as_ref() != Some(&receipt.id));
                changes.extend(result.output.changes);
            }
            _ => {}
        }
    }
    let mut commands = Vec::new();
    for receipt in unfinished {
        match receipt.evidence {
            Evidence::Files { changes: planned, .. } => changes.extend(planned),
            Evidence::Command { snapshot } => commands.push(snapshot),
            _ => {}
        }
    }
    Ok((changes, commands))
}
