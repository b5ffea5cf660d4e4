//! What this session has done to files, read from its events.

use super::scope::Scope;
use crate::base::error::Result;
use crate::state::checkpoints;
use crate::state::store::Store;
use crate::types::content::Change;
use crate::types::event::{Authority, Event, Evidence};
use crate::types::log::Log;
use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

/// Whether someone other than the model has changed `path` since the model last read it, or, if it
/// never did, since the session began: it may have seen the file through `cat`.
pub(super) fn is_stale(path: &str, current_id: &str, scope: Scope<'_>) -> Result<bool> {
    let events = scope.events;
    // What changed during a command may have been the user's doing, so only the file tools' changes count.
    let edits: HashSet<&str> = Log(events)
        .receipts()
        .filter(|receipt| {
            matches!(receipt.evidence, Evidence::Files { .. }) && receipt.allowed_by != Authority::User
        })
        .map(|receipt| receipt.call.as_str())
        .collect();
    let first =
        events.iter().find_map(|event| if let Event::Snapshot { id } = **event { Some(id) } else { None });
    let first = first.map(|id| scope.store.snapshot(id)).transpose()?.flatten();
    let mut seen = first.and_then(|snapshot| checkpoints::id_in(&snapshot, scope.repo, path));
    for event in events {
        let Event::Result(result) = &**event else { continue };
        for change in result.output.changes.iter().filter(|change| change.path == path) {
            if change.before.as_ref().map(|version| &version.id) == seen.as_ref()
                && (seen.is_none() || edits.contains(result.call.as_str()))
            {
                seen = change.after.as_ref().map(|version| version.id.clone());
            }
        }
        if let Some((_, id)) = result.output.seen.as_ref().filter(|(read, _)| read == path) {
            seen = Some(id.clone());
        }
    }
    Ok(seen.as_deref() != Some(current_id))
}

/// The session's changes to each file since it last committed that file, oldest first.
pub(super) fn uncommitted(events: &[Arc<Event>]) -> BTreeMap<&str, Vec<&Change>> {
    let mut by_path: BTreeMap<&str, Vec<&Change>> = BTreeMap::new();
    for event in events {
        let Event::Result(result) = &**event else { continue };
        for change in
            result.output.changes.iter().filter(|change| !change.is_shared && !change.is_found_later)
        {
            by_path.entry(&change.path).or_default().push(change);
        }
        for path in &result.output.committed {
            by_path.remove(path.as_str());
        }
    }
    // A file that was changed and changed back, as by undo, holds nothing of the session's.
    by_path.retain(|_, changes| changes[0].before != changes[changes.len() - 1].after);
    by_path
}

/// The session's turns, which undo and the run's diff take before any other session's.
pub(crate) fn turns(log: Log<'_>) -> Vec<&str> {
    let turns = log.iter().filter_map(|event| match event {
        Event::RunStarted { turn, .. } => Some(turn.as_str()),
        _ => None,
    });
    turns.collect()
}

/// The turn that this session undid last, unless it has changed files since. Failing that, the repo's.
pub(crate) fn redoable_turn(log: Log<'_>, repo: &str, store: &Store) -> Result<Option<String>> {
    let mut undone: Vec<&str> = Vec::new();
    for result in log.results() {
        match &result.output.undo {
            Some(mark) if mark.is_undone => undone.push(&mark.turn),
            Some(mark) => undone.retain(|turn| *turn != mark.turn),
            None if !result.output.changes.is_empty() => undone.clear(),
            None => {}
        }
    }
    for turn in undone.into_iter().rev() {
        if store.is_undone(turn)? {
            return Ok(Some(turn.to_owned()));
        }
    }
    store.redoable_turn(repo)
}
