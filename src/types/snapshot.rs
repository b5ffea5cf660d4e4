//! The worktree at one moment: HEAD's tree, plus the files that differ from it.

use crate::types::content::Version;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct SnapshotFile {
    #[serde(flatten)]
    pub(crate) version: Version,
    /// Lets the next snapshot skip the read. Empty if the file was too fresh for its times to be trusted.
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

impl Snapshot {
    /// The files that differ from HEAD.
    pub(crate) fn paths(&self) -> Vec<&str> {
        self.files.keys().map(String::as_str).collect()
    }

    pub(crate) fn blob_ids(&self) -> impl Iterator<Item = &str> {
        self.files.values().flatten().map(|entry| entry.version.id.as_str())
    }
}
