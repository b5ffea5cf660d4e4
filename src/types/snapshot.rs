//! The worktree at one moment: HEAD's tree, plus the files that differ from it.

use crate::types::content::{SUBMODULE, Version};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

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
    /// `None` is a deleted file.
    pub(crate) files: BTreeMap<String, Option<SnapshotFile>>,
    /// The listing stopped at `MAX_FILES`.
    pub(crate) is_partial: bool,
    /// Ignored files and folders, which are not new if they turn up later.
    pub(crate) ignored: Vec<String>,
    /// In milliseconds since 1970.
    pub(crate) taken: i64,
}

/// Some neighbouring paths of a snapshot.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Chunk {
    files: BTreeMap<String, Option<SnapshotFile>>,
    ignored: Vec<String>,
}

impl Snapshot {
    /// The files that differ from HEAD.
    pub(crate) fn paths(&self) -> Vec<&str> {
        self.files.keys().map(String::as_str).collect()
    }

    /// The contents that were kept for it.
    pub(crate) fn blob_ids(&self) -> impl Iterator<Item = &str> {
        let versions = self.files.values().flatten().map(|entry| &entry.version);
        versions.filter(|it| !it.is_stamp() && it.mode != SUBMODULE).map(|version| version.id.as_str())
    }

    /// The snapshot without its paths, and those. Only a path decides whether a chunk ends with it, so a file
    /// that is added, changed or removed leaves the chunks around its own as they were.
    pub(crate) fn split(mut self) -> (Self, Vec<Chunk>) {
        let mut chunks = Vec::new();
        let mut open = Chunk::default();
        for (path, entry) in std::mem::take(&mut self.files) {
            let is_last = ends_chunk(&path);
            open.files.insert(path, entry);
            if is_last {
                chunks.push(std::mem::take(&mut open));
            }
        }
        chunks.extend((!open.files.is_empty()).then_some(open));
        let ignored = std::mem::take(&mut self.ignored);
        let ignored = ignored.split_inclusive(|path| ends_chunk(path));
        chunks.extend(ignored.map(|paths| Chunk { ignored: paths.to_vec(), ..Chunk::default() }));
        (self, chunks)
    }

    pub(crate) fn join(mut self, chunks: Vec<Chunk>) -> Self {
        for chunk in chunks {
            self.files.extend(chunk.files);
            self.ignored.extend(chunk.ignored);
        }
        self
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
    use proptest::test_runner::RngSeed;

    fn chunks(snapshot: &Snapshot) -> Vec<Chunk> {
        snapshot.clone().split().1
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(5), ..ProptestConfig::default() })]

        #[test]
        fn chunks_join_again_and_one_more_path_replaces_at_most_one(
            numbers in prop::collection::btree_set(0..5000_u32, 0..1000),
            added in 0..5000_u32,
        ) {
            let path = |number: u32| format!("node_modules/p{}/{number}.js", number / 40);
            let mut snapshot = Snapshot {
                files: numbers.iter().map(|number| (path(*number), None)).collect(),
                ignored: numbers.iter().step_by(3).map(|number| format!("{number}.log")).collect(),
                taken: 7,
                ..Snapshot::default()
            };
            let (rest, old) = snapshot.clone().split();
            prop_assert_eq!(&rest.join(chunks(&snapshot)), &snapshot);
            prop_assert!(old.len() >= numbers.len() / 400 && old.len() <= 6 + numbers.len() / 16);

            snapshot.files.insert(path(added), None);
            let new = chunks(&snapshot);
            prop_assert!(old.iter().filter(|chunk| !new.contains(chunk)).count() <= 1);
            // Two, if the new path ends a chunk.
            prop_assert!(new.iter().filter(|chunk| !old.contains(chunk)).count() <= 2);
        }
    }
}
