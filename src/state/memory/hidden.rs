//! What the agent leaves where the watched files do not show it: in the stash, or in another worktree.

use super::lines::{self, Line, Side};
use super::marks::{Known, Mark, Marks};
use super::place::{self, Place};
use super::provenance::{self, History};
use crate::base::error::Result;
use crate::base::text;
use crate::state::store::Store;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

/// Those places as they last stood. Taking this opens none of their files.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Hideouts {
    /// The worktree that the agent works in.
    from: String,
    stashes: Vec<String>,
    worktrees: BTreeMap<String, Worktree>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Worktree {
    /// Changes whenever one of its steering files does.
    stamp: String,
    reflog: PathBuf,
    reflog_bytes: u64,
}

impl Worktree {
    /// With its root. `record` is its folder in `.git/worktrees`.
    fn read(record: &Path) -> Option<(String, Self)> {
        let link = record.join(std::fs::read_to_string(record.join("gitdir")).ok()?.trim_end());
        let root = link.parent()?.canonicalize().ok()?;
        let stamp = |name: &String| {
            let meta = root.join(name).metadata().ok();
            format!("{name} {:?}", meta.map(|meta| (meta.len(), meta.ctime(), meta.ctime_nsec())))
        };
        let stamps: String = place::names_in_worktree(&root).iter().map(stamp).collect();
        let reflog = record.join("logs/HEAD");
        let reflog_bytes = reflog.metadata().map_or(0, |meta| meta.len());
        let stamp = text::digest(&[stamps.as_bytes()]);
        Some((root.to_string_lossy().into_owned(), Self { stamp, reflog, reflog_bytes }))
    }

    fn reflog_length(&self) -> usize {
        let bytes = std::fs::read(&self.reflog).unwrap_or_default();
        bytes.iter().zip(0..self.reflog_bytes).filter(|(byte, _)| **byte == b'\n').count()
    }
}

impl Hideouts {
    pub(super) fn of(place: &Place, from: &str) -> Option<Self> {
        let git = place.git.as_ref()?;
        let records = git.commondir().join("worktrees").read_dir().into_iter().flatten().flatten();
        let worktrees = records.filter_map(|record| Worktree::read(&record.path()));
        Some(Self {
            from: from.to_owned(),
            stashes: provenance::stashes(place).iter().map(ToString::to_string).collect(),
            worktrees: worktrees.filter(|(root, _)| root != from).collect(),
        })
    }

    /// Marks what has been put there since. Returns how they stand now, if that is otherwise.
    pub(super) fn sweep(&self, store: &Store, place: &Place) -> Result<Option<Self>> {
        let Some(now) = Self::of(place, &self.from).filter(|now| now != self) else { return Ok(None) };
        let mut stashes = provenance::stashes(place);
        stashes.retain(|stash| !self.stashes.contains(&stash.to_string()));
        if !stashes.is_empty() {
            let steps = provenance::stash_steps(place, &stashes);
            for name in [place.names(), provenance::skills_in(place, &steps)].concat() {
                let history = History { place, name: &name, now: &place.read(&name), anchor: None };
                mark(store, place, &self.from, &name, history.changed_by(&steps))?;
            }
        }
        for (root, worktree) in &now.worktrees {
            let before = self.worktrees.get(root);
            if let Some(other) = (before != Some(worktree)).then(|| place.beside(root)).flatten() {
                sweep_worktree(store, &other, before.map_or(0, Worktree::reflog_length))?;
            }
        }
        Ok(Some(now))
    }
}

fn sweep_worktree(store: &Store, place: &Place, reflog_length: usize) -> Result<()> {
    let steps = provenance::commits_since(place, reflog_length);
    for name in [place.names(), provenance::skills_in(place, &steps)].concat() {
        let now = place.read(&name);
        let history = History { place, name: &name, now: &now, anchor: None };
        let mut changed = lines::changed(&history.text_at(place.commit()), &now.text);
        changed.extend(history.changed_by(&steps));
        mark(store, place, &place.root, &name, changed)?;
    }
    Ok(())
}

/// Of `changed`, what does not count already in the worktree `root`, where it was made.
fn mark(store: &Store, place: &Place, root: &str, name: &str, mut changed: Vec<Line>) -> Result<()> {
    if changed.is_empty() {
        return Ok(());
    }
    let record = store.memory_file(root, name)?.or(store.memory_file(&place.repo, name)?);
    let known = Known::new(record.unwrap_or_default().trusted.lines());
    changed.retain(|line| line.side == Side::Added || known.has_like(line));
    let mut marks = Marks::load(store, place, name)?;
    changed.iter().try_for_each(|line| marks.put(line, Mark::Hidden, &known))
}
