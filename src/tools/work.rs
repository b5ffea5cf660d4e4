//! What this session has done to files, read from its events.

use crate::event::{Event, Output};
use crate::repo::content::Change;
use std::collections::BTreeMap;
use std::sync::Arc;

fn outputs(events: &[Arc<Event>]) -> impl Iterator<Item = &Output> {
    events.iter().filter_map(|event| match &**event {
        Event::Result(result) => Some(&result.output),
        _ => None,
    })
}

/// The content id of `path` as the model last knew it. Its own commands' changes keep it current.
pub(super) fn last_seen(events: &[Arc<Event>], path: &str) -> Option<String> {
    let by_user = |call: &str| {
        events.iter().any(|event| matches!(&**event, Event::Phrase { call: made, .. } if made.id == call))
    };
    let mut seen = None;
    for event in events {
        let Event::Result(result) = &**event else { continue };
        for change in result.output.changes.iter().filter(|change| change.path == path) {
            if change.before.as_ref().map(|version| &version.id) == seen.as_ref() && !by_user(&result.call) {
                seen = change.after.as_ref().map(|version| version.id.clone());
            }
        }
        if let Some((_, id)) = result.output.seen.as_ref().filter(|(read, _)| read == path) {
            seen = Some(id.clone());
        }
    }
    seen
}

/// The session's changes to each file since it last committed that file, oldest first.
pub(super) fn uncommitted(events: &[Arc<Event>]) -> BTreeMap<&str, Vec<&Change>> {
    let mut by_path: BTreeMap<&str, Vec<&Change>> = BTreeMap::new();
    for output in outputs(events) {
        output.changes.iter().for_each(|change| by_path.entry(&change.path).or_default().push(change));
        output.committed.iter().for_each(|path| drop(by_path.remove(path.as_str())));
    }
    // A file that was changed and changed back, as by undo, holds nothing of the session's.
    by_path.retain(|_, changes| changes[0].before != changes[changes.len() - 1].after);
    by_path
}
