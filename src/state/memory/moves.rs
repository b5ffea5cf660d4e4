//! Keeping candidates with a file or a repo that was renamed, moved or copied.

use super::ledger::Found;
use super::lines::{self, Line, Side};
use super::marks::Marks;
use super::place::Place;
use super::provenance::History;
use crate::base::error::Result;
use crate::state::store::{MemoryFile, Store};
use std::collections::HashSet;
use std::path::Path;

/// How many of the telling lines of `old` are in `new`, if that is half or more.
fn likeness(old: &str, new: &str) -> Option<usize> {
    let telling = |text: &str| -> HashSet<String> {
        let lines = text.lines().map(|text| Line::new(Side::Added, text));
        lines.filter(|line| !line.is_commonplace()).map(|line| lines::essence(&line.text)).collect()
    };
    let (own, other) = (telling(old), telling(new));
    let kept = own.intersection(&other).count();
    ((kept > 0 && 2 * kept >= own.len()) || (old == new && !old.is_empty())).then_some(kept)
}

/// For a folder that has no records: takes over those of the one that it used to be, or is a copy of.
pub(super) fn follow_folder(store: &Store, place: &Place) -> Result<()> {
    let names = place.names();
    for (root, name, file) in
        store.marked_memory_files()?.into_iter().filter(|(_, name, _)| names.contains(name))
    {
        let is_gone = !Path::new(&root).exists();
        let has_commit = place.git.as_ref().zip(file.head.as_ref()).is_some_and(|(git, head)| {
            git2::Oid::from_str(head).is_ok_and(|head| git.find_commit(head).is_ok())
        });
        let has_its_candidates = || {
            let now = place.read(&name);
            let history = History { place, name: &name, now: &now, anchor: None };
            let uncommitted = lines::changes(&history.text_at(place.commit()), &now.text);
            likeness(&file.seen, &now.text).is_some()
                && !uncommitted.is_disjoint(&lines::changes(&file.trusted, &file.seen))
        };
        let may_be_it = file.seen != file.trusted && (is_gone || has_commit || file.head.is_none());
        if (is_gone && has_commit) || (may_be_it && has_its_candidates()) {
            return store.carry_memory(&root, &place.root, is_gone);
        }
    }
    Ok(())
}

/// A new file that is much like another one takes over its marks. If the user made it, it takes over
/// the text that counts too, and with that the removals that are waiting.
pub(super) fn follow_files(store: &Store, files: &mut [Found<'_>], is_watched: bool) -> Result<()> {
    for index in 0..files.len() {
        let new = &files[index];
        let is_new = new.own.as_ref().is_none_or(|own| own.seen.is_empty() && own.trusted.is_empty());
        if !is_new || new.now.text.is_empty() {
            continue;
        }
        let is_near = |old: &Found<'_>| {
            old.place.root == new.place.root || old.place.is_config() || new.place.is_config()
        };
        let sources = files.iter().enumerate().filter(|(_, old)| is_near(old)).filter_map(|(source, old)| {
            Some((old.now.text.is_empty(), likeness(&old.own.as_ref()?.seen, &new.now.text)?, source))
        });
        let Some((is_gone, _, source)) = sources.max() else { continue };
        let old = &files[source];
        // A draft that comes back, as from a stash, is no copy of the file that it resembles.
        let marks = Marks::load(store, new.place, &new.name)?;
        if !is_gone && new.now.text.lines().any(|text| marks.holds(&Line::new(Side::Added, text)).is_some()) {
            continue;
        }
        store.copy_memory_marks((&old.place.repo, &old.name), (&new.place.repo, &new.name))?;
        let history = History { place: new.place, name: &new.name, now: &new.now, anchor: None };
        let is_foreign = || {
            let provenance = history.provenance();
            new.now.text.lines().any(|text| provenance.is_foreign(&Line::new(Side::Added, text)))
        };
        if is_watched || is_foreign() {
            continue;
        }
        let head = new.place.commit().map(|commit| commit.to_string());
        let record =
            MemoryFile { head, target: new.now.target.clone(), ..old.own.clone().unwrap_or_default() };
        if is_gone {
            store.move_memory_decisions((&old.place.root, &old.name), (&new.place.root, &new.name))?;
            let target = old.now.target.clone();
            files[source].start_from(store, MemoryFile { target, ..MemoryFile::default() })?;
        }
        files[index].start_from(store, record)?;
    }
    Ok(())
}
