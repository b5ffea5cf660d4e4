//! The worktree at one moment: HEAD's tree, plus the files that differ from it.

use crate::types::content::{SUBMODULE, Version};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

/// A chunk holds this many paths on average.
const CHUNK_PATHS: u64 = 64;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct SnapshotFile {
    #[serde(flatten)]
    pub(crate) version: Version,
    /// Lets the next snapshot skip the read. It may be empty.
    pub(crate) stamp: String,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Snapshot {
    /// HEAD's tree.
    pub(crate) base: Option<String>,
    pub(crate) files: Files,
    /// The listing stopped at `MAX_FILES`.
    pub(crate) is_partial: bool,
    /// Ignored files and folders, which are not new if they turn up later.
    pub(crate) ignored: Vec<String>,
    /// In milliseconds since 1970.
    pub(crate) taken: i64,
}

/// By path. `None` is a deleted file.
pub(crate) type Entries = BTreeMap<String, Option<SnapshotFile>>;

/// A map that is cut into chunks, which a copy shares until one changes. Only a path decides whether a chunk
/// ends with it, so a file that is added, changed or removed leaves the chunks around its own as they were.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "Entries", into = "Entries")]
pub(crate) struct Files(Vec<Arc<Entries>>);

impl Files {
    pub(crate) fn chunks(&self) -> &[Arc<Entries>] {
        &self.0
    }

    pub(crate) fn len(&self) -> usize {
        self.0.iter().map(|chunk| chunk.len()).sum()
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (&String, &Option<SnapshotFile>)> {
        self.0.iter().flat_map(|chunk| chunk.iter())
    }

    /// Of the chunk that `path` belongs in. It is past the last one if that must be a new one.
    fn position(&self, path: &str) -> usize {
        let ends_before = |last: &String| last.as_str() < path && ends_chunk(last);
        self.0.partition_point(|chunk| chunk.keys().next_back().is_some_and(ends_before))
    }

    pub(crate) fn get(&self, path: &str) -> Option<&Option<SnapshotFile>> {
        self.0.get(self.position(path))?.get(path)
    }

    pub(crate) fn contains_key(&self, path: &str) -> bool {
        self.get(path).is_some()
    }

    pub(crate) fn insert(&mut self, path: String, entry: Option<SnapshotFile>) {
        let at = self.position(&path);
        if at == self.0.len() {
            self.0.push(Arc::default());
        } else if self.0[at].get(&path) == Some(&entry) {
            return;
        }
        let chunk = Arc::make_mut(&mut self.0[at]);
        let mut rest = if ends_chunk(&path) { chunk.split_off(&path) } else { Entries::new() };
        rest.remove(&path);
        chunk.insert(path, entry);
        if !rest.is_empty() {
            self.0.insert(at + 1, Arc::new(rest));
        }
    }

    pub(crate) fn remove(&mut self, path: &str) {
        if !self.contains_key(path) {
            return;
        }
        let at = self.position(path);
        if ends_chunk(path) && at + 1 < self.0.len() {
            let mut next = Arc::unwrap_or_clone(self.0.remove(at + 1));
            Arc::make_mut(&mut self.0[at]).append(&mut next);
        }
        Arc::make_mut(&mut self.0[at]).remove(path);
        if self.0[at].is_empty() {
            self.0.remove(at);
        }
    }

    /// The paths whose entries differ, found without reading the chunks that the two share.
    pub(crate) fn differences<'a>(&'a self, other: &'a Self) -> BTreeSet<&'a String> {
        let mut paths = BTreeSet::new();
        for (ours, theirs) in [(self, other), (other, self)] {
            let shared: HashSet<*const Entries> = theirs.0.iter().map(Arc::as_ptr).collect();
            let own = ours.0.iter().filter(|chunk| !shared.contains(&Arc::as_ptr(chunk)));
            let own = own.flat_map(|chunk| chunk.iter());
            paths.extend(own.filter(|(path, entry)| theirs.get(path) != Some(entry)).map(|(path, _)| path));
        }
        paths
    }
}

impl From<Entries> for Files {
    fn from(entries: Entries) -> Self {
        let mut chunks = Vec::new();
        let mut open = Entries::new();
        for (path, entry) in entries {
            let is_last = ends_chunk(&path);
            open.insert(path, entry);
            if is_last {
                chunks.push(Arc::new(std::mem::take(&mut open)));
            }
        }
        chunks.extend((!open.is_empty()).then(|| Arc::new(open)));
        Self(chunks)
    }
}

impl From<Files> for Entries {
    fn from(files: Files) -> Self {
        files.0.into_iter().flat_map(Arc::unwrap_or_clone).collect()
    }
}

/// The contents that were kept for these entries.
pub(crate) fn blob_ids(entries: &Entries) -> impl Iterator<Item = &str> {
    let versions = entries.values().flatten().map(|entry| &entry.version);
    versions.filter(|it| !it.is_stamp() && it.mode != SUBMODULE).map(|version| version.id.as_str())
}

impl Snapshot {
    /// The files that differ from HEAD.
    pub(crate) fn paths(&self) -> Vec<&str> {
        self.files.iter().map(|(path, _)| path.as_str()).collect()
    }

    pub(crate) fn blob_ids(&self) -> impl Iterator<Item = &str> {
        self.files.chunks().iter().flat_map(|chunk| blob_ids(chunk))
    }

    pub(crate) fn ignored_chunks(&self) -> impl Iterator<Item = &[String]> {
        self.ignored.split_inclusive(|path| ends_chunk(path))
    }
}

/// The hash is spelled out, since std's may differ in the next build and would then move every boundary.
fn ends_chunk(path: &str) -> bool {
    let mix =
        |hash: u64, byte: u8| (hash.rotate_left(23) ^ u64::from(byte)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    path.bytes().fold(1, mix) < u64::MAX / CHUNK_PATHS
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::base::testing::seeded(48))]

        #[test]
        fn files_are_a_map_in_which_one_change_replaces_at_most_two_chunks(
            numbers in prop::collection::btree_set(0..1500_u32, 0..1000),
            changed in prop::collection::vec(0..1500_u32, 100),
        ) {
            let path = |number: u32| format!("node_modules/p{}/{number}.js", number / 40);
            let mut map: Entries = numbers.iter().map(|number| (path(*number), None)).collect();
            let mut files = Files::from(map.clone());
            prop_assert!(files.0.len() >= numbers.len() / 400 && files.0.len() <= 6 + numbers.len() / 16);
            for path in changed.into_iter().map(path) {
                let old = files.clone();
                if map.remove(&path).is_some() {
                    files.remove(&path);
                } else {
                    map.insert(path.clone(), None);
                    files.insert(path.clone(), None);
                }
                let is_new = |chunk: &&Arc<Entries>| !old.0.iter().any(|own| Arc::ptr_eq(own, chunk));
                prop_assert!(files.0.iter().filter(is_new).count() <= 2);
                prop_assert_eq!(files.differences(&old), BTreeSet::from([&path]));
            }
            prop_assert_eq!(&files, &Files::from(map.clone()));
            prop_assert_eq!(Entries::from(files), map);
        }
    }
}
