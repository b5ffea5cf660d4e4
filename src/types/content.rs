//! A file's content at one moment, and its name in checkpoints.

use git2::{ObjectType, Oid};
use serde::{Deserialize, Serialize};

/// Larger files are neither edited, diffed nor checkpointed.
pub(crate) const MAX_FILE_BYTES: u64 = 8 << 20;
pub(crate) const PLAIN: u32 = 0o100_644;
pub(crate) const EXECUTABLE: u32 = 0o100_755;
pub(crate) const SYMLINK: u32 = 0o120_000;
pub(crate) const SUBMODULE: u32 = 0o160_000;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Version {
    /// The content's git blob id or, for a file that was not read, its `stamp`.
    pub(crate) id: String,
    /// As git has it: plain, executable or a symlink.
    pub(crate) mode: u32,
}

/// What one effect did to one file. `None` is no file.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Change {
    pub(crate) path: String,
    pub(crate) before: Option<Version>,
    pub(crate) after: Option<Version>,
    /// The file is older than the effect, which brought it from where no checkpoint reaches.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_moved_in: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Content {
    pub(crate) version: Version,
    /// `None` if the file is too large, or was not kept.
    pub(crate) bytes: Option<Vec<u8>>,
}

impl Content {
    pub(crate) fn new(bytes: Vec<u8>, mode: u32) -> Self {
        Self { version: Version { id: blob_id(&bytes), mode }, bytes: Some(bytes) }
    }

    pub(crate) fn is_binary(&self) -> bool {
        self.bytes.as_deref().is_some_and(is_binary)
    }
}

pub(crate) fn blob_id(bytes: &[u8]) -> String {
    Oid::hash_object(ObjectType::Blob, bytes)
        .map_or_else(|_| crate::base::text::digest(&[bytes]), |id| id.to_string())
}

/// Text in any 8-bit encoding has no NULs and few control characters.
pub(crate) fn is_binary(bytes: &[u8]) -> bool {
    let sample = &bytes[..bytes.len().min(8192)];
    let controls =
        sample.iter().filter(|byte| **byte < 0x20 && !b"\t\n\r\x0c\x1b\x08".contains(byte)).count();
    sample.contains(&0) || (controls > 2 && controls * 20 > sample.len())
}

/// One change for each file: from its first state to its last.
pub(crate) fn net_changes<'a>(changes: impl IntoIterator<Item = &'a Change>) -> Vec<Change> {
    let mut by_path: std::collections::BTreeMap<&str, Change> = Default::default();
    for change in changes {
        by_path.entry(&change.path).or_insert_with(|| change.clone()).after.clone_from(&change.after);
    }
    by_path.into_values().filter(|change| change.before != change.after).collect()
}
