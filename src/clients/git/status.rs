//! What a status is made of: the branch, and the files that differ from HEAD.

use super::object::ObjectId;

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Head {
    /// `None` when detached.
    pub(crate) branch: Option<String>,
    /// `None` before the first commit.
    pub(crate) commit: Option<ObjectId>,
}

impl Head {
    pub(crate) fn label(&self) -> String {
        let detached = || format!("detached at {}", self.commit.map(ObjectId::short).unwrap_or_default());
        self.branch.clone().unwrap_or_else(detached)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum FileState {
    Changed,
    Deleted,
    Untracked,
    Ignored,
    Conflict,
    /// A submodule with changed files. The reader lists those in its place.
    ChangedInside,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct DirtyFile {
    pub(crate) path: String,
    pub(crate) state: FileState,
    pub(crate) is_staged: bool,
}

impl DirtyFile {
    pub(crate) fn is_conflicted(&self) -> bool {
        self.state == FileState::Conflict
    }

    /// A word that reads on a phone, where git's two-letter codes do not.
    pub(crate) fn word(&self) -> &'static str {
        match self.state {
            FileState::Conflict => "conflict",
            FileState::Deleted => "deleted",
            FileState::Untracked => "new",
            FileState::Ignored => "ignored",
            FileState::Changed | FileState::ChangedInside if self.is_staged => "staged",
            FileState::Changed | FileState::ChangedInside => "modified",
        }
    }
}

/// What the status row shows.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct GitStatus {
    /// `None` in a folder with no git.
    pub(crate) branch: Option<String>,
    /// A merge or the like that waits for a commit.
    pub(crate) operation: Option<&'static str>,
    pub(crate) ahead: usize,
    pub(crate) behind: usize,
    pub(crate) changed_files: usize,
}

impl GitStatus {
    /// "main ↑1 ↓2".
    pub(crate) fn label(&self) -> String {
        let arrow =
            |sign: &str, count: usize| if count == 0 { String::new() } else { format!(" {sign}{count}") };
        let branch = self.branch.as_deref().unwrap_or("no git");
        format!("{branch}{}{}", arrow("↑", self.ahead), arrow("↓", self.behind))
    }
}
