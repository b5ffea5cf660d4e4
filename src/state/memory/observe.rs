//! One look at every file.

use super::decide::How;
use super::descent::Vanished;
use super::ledger::{Found, Setting, Tracked};
use super::marks::Marks;
use super::place::{NOTES, Place};
use super::watch::{self, Writer};
use super::{Memory, moves, provenance};
use crate::base::error::Result;
use crate::state::store::Store;

impl Memory<'_> {
    /// Reads every file, and puts what has changed down to whoever could have changed it. This worktree's come first.
    pub(super) fn observe(&self) -> Result<Vec<Tracked<'_>>> {
        let store = self.store;
        store.batch(|| {
            let (mut found, mut settings) = (Vec::new(), Vec::new());
            // The main worktree first, since a new linked one starts from what counts there.
            for place in self.places.iter().rev() {
                let (setting, own) = read(store, place)?;
                settings.push((setting, own.len()));
                found.extend(own);
            }
            let is_watched = settings.iter().any(|(setting, _)| setting.anchor().is_some());
            moves::follow_files(store, &mut found, is_watched)?;
            let vanished = vanished(store, &found)?;
            let (mut found, mut files) = (found.into_iter(), Vec::new());
            for (setting, count) in settings {
                let look = |file| Tracked::look(store, file, &setting, &vanished);
                let mut own = found.by_ref().take(count).map(look).collect::<Result<Vec<_>>>()?;
                if setting.watches.iter().all(|watch| watch.writer == Writer::Auto) {
                    accept_new(store, &mut own)?;
                }
                files.splice(0..0, own);
            }
            Ok(files)
        })
    }
}

fn read<'p>(store: &Store, place: &'p Place) -> Result<(Setting, Vec<Found<'p>>)> {
    let mut known = store.memory_names(&place.root)?;
    if known.is_empty() && place.is_linked() {
        store.forget_removed_worktrees()?;
    } else if known.is_empty() && !place.is_config() {
        moves::follow_folder(store, place)?;
        known = store.memory_names(&place.root)?;
    }
    // Before the files are read: the other order would miss a last write.
    let mut setting = Setting { watches: watch::take_stock(store, place)?, commits: Vec::new() };
    if let Some(anchor) = setting.anchor() {
        setting.commits = provenance::commits_since(place, anchor.reflog_length);
    }
    let mut names = [place.names(), known, provenance::skills_in(place, &setting.commits)].concat();
    names.sort_by_cached_key(|name| (name != NOTES, name.contains('/'), name.clone()));
    names.dedup();
    let read = |name: String| {
        Ok(Found { place, now: place.read(&name), own: store.memory_file(&place.root, &name)?, name })
    };
    Ok((setting, names.into_iter().map(read).collect::<Result<_>>()?))
}

fn vanished(store: &Store, found: &[Found<'_>]) -> Result<Vanished> {
    let mut vanished = Vanished::default();
    for Found { place, name, now, own } in found {
        if let Some(own) = own.as_ref().filter(|own| own.seen != own.trusted && own.seen != now.text) {
            let marks = Marks::load(store, place, name)?;
            vanished.add(own, &now.text, |line| marks.holds(line));
        }
    }
    Ok(vanished)
}

/// What `auto` accepts by itself. `CLAUDE.md` goes before `AGENTS.md`, which may have been renamed from it.
fn accept_new(store: &Store, files: &mut [Tracked<'_>]) -> Result<()> {
    for index in (0..files.len()).rev() {
        let new = &files[index].written.all - &files[index].written.older;
        if !new.is_empty() && files[index].displacement(files).is_none() {
            files[index].accept_where(store, How::AcceptedByAuto, |line| new.contains(&line.key()))?;
        }
    }
    Ok(())
}
