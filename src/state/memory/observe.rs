//! Reading every file, before and after whatever may change one.

use super::Memory;
use super::decide::DecisionKind;
use super::folder::{Folder, NOTES};
use super::marks::AllMarks;
use super::tracked::{Reach, TrackedFile};
use super::watch::{self, Watches, Writer};
use super::{imports, layout, provenance};
use crate::base::error::Result;
use crate::state::store::{SessionLock, Store};
use std::cell::LazyCell;
use std::collections::BTreeMap;

impl Memory<'_> {
    /// This worktree's files come first.
    pub(super) fn observe(&self) -> Result<Vec<TrackedFile<'_>>> {
        let store = self.store;
        store.batch(|| {
            let mut files = Vec::new();
            // Loaded once, so that what is marked in one file does not seem old in the next.
            let all_marks = LazyCell::new(|| AllMarks::load(store, &self.folders));
            // The main worktree first, since a new linked one starts from what counts there.
            for folder in self.folders.iter().rev() {
                let recorded = store.memory_names(&folder.root)?;
                if recorded.is_empty() && folder.is_linked() {
                    store.forget_removed_worktrees()?;
                }
                // Before the files are read: the other order would miss a last write.
                let watches = Watches::take(store, folder)?;
                let mut own = self.read_folder(folder, recorded, &watches, &all_marks)?;
                if watches.is_all_auto() {
                    accept_new(store, &mut own)?;
                }
                files.splice(0..0, own);
            }
            Ok(files)
        })
    }

    fn read_folder<'f>(
        &self,
        folder: &'f Folder,
        recorded: Vec<String>,
        watches: &Watches,
        all_marks: &LazyCell<Result<AllMarks>, impl FnOnce() -> Result<AllMarks>>,
    ) -> Result<Vec<TrackedFile<'f>>> {
        let read = |name, reach| TrackedFile::read(self.store, folder, name, reach, watches, all_marks);
        let mut names = BTreeMap::new();
        names.extend(
            self.also.iter().filter(|_| !folder.is_config()).map(|name| (name.clone(), Reach::Found)),
        );
        let steering =
            recorded.iter().filter(|name| layout::steers(name) || folder.has_skill_at(name)).cloned();
        let listed = folder
            .names()
            .into_iter()
            .chain(steering)
            .chain(provenance::changed_in(folder, &watches.commits));
        names.extend(listed.map(|name| (name, Reach::Listed)));
        let mut files =
            names.into_iter().map(|(name, reach)| read(name, reach)).collect::<Result<Vec<_>>>()?;
        let mut importers = 0..files.len();
        let most = files.len() + imports::MAX_IMPORTS;
        for _ in 0..imports::MAX_DEPTH {
            for index in importers.clone() {
                let file = &files[index];
                if file.name == NOTES || file.is_skill() {
                    continue;
                }
                let texts = [&file.stored.trusted]
                    .into_iter()
                    .chain(Some(&file.now.text).filter(|now| **now != file.stored.trusted));
                let is_known = |name: &str| recorded.iter().any(|known| known == name);
                let imported: Vec<String> =
                    texts.flat_map(|text| folder.imports(&file.name, text, is_known)).flatten().collect();
                for name in imported {
                    if files.len() < most && files.iter().all(|file| file.name != name) {
                        files.push(read(name, Reach::Found)?);
                    }
                }
            }
            importers = importers.end..files.len();
        }
        files.sort_by_cached_key(|file| (file.name != NOTES, file.name.contains('/'), file.name.clone()));
        Ok(files)
    }

    /// Puts what is written from now on down to `writer`, for as long as the result is held.
    pub(crate) fn watch(&self, receipt: &str, writer: Writer, lingers: bool) -> Result<Option<SessionLock>> {
        let lock = watch::lock(self.store, receipt)?;
        self.store.batch(|| {
            self.observe()?;
            // Someone else may be at work in the main worktree, so only a run that it steers watches it.
            let folders = if self.here().is_scheduled() { &self.folders } else { self.own_folders() };
            for folder in folders {
                // `auto` accepts nothing in the user's own skills, or in a linked worktree.
                let may_accept = folder.root == self.here().root && !folder.is_linked();
                let writer = if writer == Writer::Auto && !may_accept { Writer::Agent } else { writer };
                watch::add(self.store, folder, receipt, writer, lingers)?;
            }
            Ok(lock)
        })
    }
}

/// What `auto` accepts by itself. `CLAUDE.md` goes before `AGENTS.md`, which may have been renamed from it.
fn accept_new(store: &Store, files: &mut [TrackedFile<'_>]) -> Result<()> {
    for index in (0..files.len()).rev() {
        let new = &files[index].written.all - &files[index].written.older;
        if !new.is_empty() && files[index].displacement(files).is_none() {
            files[index]
                .accept_where(store, DecisionKind::AcceptedByAuto, |line| new.contains(&line.key()))?;
        }
    }
    Ok(())
}
