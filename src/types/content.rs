//! A file's content at one moment, and its name in checkpoints.

use git2::{ObjectType, Oid};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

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

impl Version {
    /// Whether the file was not read, so that no content is kept under this id.
    pub(crate) fn is_stamp(&self) -> bool {
        self.id.starts_with("stat:")
    }

    /// Neither a symlink nor a submodule.
    pub(crate) fn is_file(&self) -> bool {
        matches!(self.mode, PLAIN | EXECUTABLE)
    }
}

/// What one effect did to one file. `None` is no file.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Change {
    pub(crate) path: String,
    pub(crate) before: Option<Version>,
    pub(crate) after: Option<Version>,
    /// The file is older than the effect, which brought it from where no checkpoint reaches.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_moved_in: bool,
    /// Another session was at work meanwhile and may have made it, so neither undo nor a commit takes it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_shared: bool,
    /// It was found after a kill, so it may be the user's. No commit takes it, and undo asks first.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_found_later: bool,
}

impl Change {
    pub(crate) fn blob_ids(&self) -> impl Iterator<Item = &str> {
        self.before.iter().chain(&self.after).map(|version| version.id.as_str())
    }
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

/// Each file's changes in order, joined wherever nobody else changed it between two. The version at a joint
/// is then not needed.
pub(crate) fn steps_by_path(changes: Vec<Change>) -> BTreeMap<String, Vec<Change>> {
    let mut by_path: BTreeMap<String, Vec<Change>> = BTreeMap::new();
    for change in changes {
        let steps = by_path.entry(change.path.clone()).or_default();
        match steps.last_mut().filter(|last| last.after == change.before) {
            Some(last) => {
                last.after = change.after;
                last.is_moved_in |= change.is_moved_in;
                last.is_shared |= change.is_shared;
            }
            None => steps.push(change),
        }
        steps.pop_if(|last| last.before == last.after);
    }
    by_path
}

/// One change for each file: from its first state to its last.
pub(crate) fn net_changes<'a>(changes: impl IntoIterator<Item = &'a Change>) -> Vec<Change> {
    let mut by_path: BTreeMap<&str, Change> = BTreeMap::new();
    for change in changes {
        by_path.entry(&change.path).or_insert_with(|| change.clone()).after.clone_from(&change.after);
    }
    by_path.into_values().filter(|change| change.before != change.after).collect()
}
