//! Reading every file, before and after whatever may change one.

use super::Memory;
use super::decide::DecisionKind;
use super::folder::NOTES;
use super::marks::AllMarks;
use super::provenance;
use super::tracked::TrackedFile;
use super::watch::{self, Watches, Writer};
use crate::base::error::Result;
use crate::state::store::{SessionLock, Store};
use std::cell::LazyCell;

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
                let mut names =
                    [folder.names(), recorded, provenance::skills_in(folder, &watches.commits)].concat();
                names.sort_by_cached_key(|name| (name != NOTES, name.contains('/'), name.clone()));
                names.dedup();
                let mut own = Vec::new();
                for name in names {
                    own.push(TrackedFile::read(store, folder, name, &watches, &all_marks)?);
                }
                if watches.is_all_auto() {
                    accept_new(store, &mut own)?;
                }
                files.splice(0..0, own);
            }
            Ok(files)
        })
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
