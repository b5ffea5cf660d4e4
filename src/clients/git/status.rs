//! Where the repo stands: its branch, and which files differ from HEAD.

use crate::base::error::{Error, Result};
use git2::{ErrorCode, Oid, Repository, RepositoryState, Status, StatusOptions, Tree};

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Head {
    /// `None` when detached.
    pub(crate) branch: Option<String>,
    /// `None` before the first commit.
    pub(crate) commit: Option<Oid>,
}

impl Head {
    pub(crate) fn read(git: &Repository) -> Result<Self> {
        let head = git.find_reference("HEAD")?;
        let target = head.symbolic_target_bytes().map(String::from_utf8_lossy);
        let branch = target.map(|name| name.trim_start_matches("refs/heads/").to_owned());
        let commit = match git.head() {
            Ok(resolved) => resolved.target(),
            Err(error) if error.code() == ErrorCode::UnbornBranch => None,
            Err(error) => return Err(error.into()),
        };
        Ok(Self { branch, commit })
    }

    pub(crate) fn tree<'r>(&self, git: &'r Repository) -> Result<Option<Tree<'r>>> {
        Ok(self.commit.map(|commit| git.find_commit(commit)?.tree()).transpose()?)
    }

    pub(crate) fn label(&self) -> String {
        let detached = || format!("detached at {}", self.commit.map(short).unwrap_or_default());
        self.branch.clone().unwrap_or_else(detached)
    }
}

/// The branch that is checked out, and its tip.
pub(crate) fn current_branch(git: &Repository) -> Result<(String, Oid)> {
    if let Some(operation) = unfinished(git) {
        return Err(Error::failed(format!("A {operation} is not finished."))
            .hint(format!("Resolve its conflicts and commit, or run `git {operation} --abort`.")));
    }
    match Head::read(git)? {
        Head { branch: Some(branch), commit: Some(tip) } => Ok((branch, tip)),
        Head { commit: None, .. } => {
            Err(Error::failed("This repo has no commits yet.").hint("Commit first: `commit: MESSAGE`."))
        }
        head => Err(Error::failed(format!("HEAD is {}, on no branch.", head.label()))
            .hint("Create a branch here first: `/branch NAME`.")),
    }
}

pub(crate) fn short(commit: Oid) -> String {
    commit.to_string()[..7].to_owned()
}

/// The operation that waits to be finished by a commit, named as its git command is.
pub(crate) fn unfinished(git: &Repository) -> Option<&'static str> {
    match git.state() {
        RepositoryState::Merge => Some("merge"),
        RepositoryState::Rebase | RepositoryState::RebaseInteractive | RepositoryState::RebaseMerge => {
            Some("rebase")
        }
        RepositoryState::CherryPick | RepositoryState::CherryPickSequence => Some("cherry-pick"),
        RepositoryState::Revert | RepositoryState::RevertSequence => Some("revert"),
        _ => None,
    }
}

#[derive(Debug, Clone)]
pub(crate) struct DirtyFile {
    pub(crate) path: String,
    pub(crate) status: Status,
}

impl DirtyFile {
    pub(crate) fn is_staged(&self) -> bool {
        self.status.intersects(
            Status::INDEX_NEW | Status::INDEX_MODIFIED | Status::INDEX_DELETED | Status::INDEX_TYPECHANGE,
        )
    }

    pub(crate) fn is_untracked(&self) -> bool {
        self.status == Status::WT_NEW
    }

    /// A word that reads on a phone, where git's two-letter codes do not.
    pub(crate) fn word(&self) -> &'static str {
        match self.status {
            status if status.is_conflicted() => "conflict",
            status if status.is_wt_deleted() || status.is_index_deleted() => "deleted",
            _ if self.is_staged() => "staged",
            _ if self.is_untracked() => "new",
            _ => "modified",
        }
    }
}

/// Every file that is staged, changed or untracked, sorted. A nested repository is no file.
pub(crate) fn dirty(git: &Repository) -> Result<Vec<DirtyFile>> {
    scan(git, false)
}

/// With `lists_ignored`, also each ignored file, and each ignored folder without its contents.
pub(crate) fn scan(git: &Repository, lists_ignored: bool) -> Result<Vec<DirtyFile>> {
    let mut options = StatusOptions::new();
    options.include_ignored(lists_ignored);
    options.include_untracked(true).recurse_untracked_dirs(true);
    let statuses = git.statuses(Some(&mut options))?;
    let mut files = Vec::new();
    for entry in statuses.iter() {
        let path = String::from_utf8_lossy(entry.path_bytes()).into_owned();
        if entry.status().is_ignored() || !path.ends_with('/') {
            files.push(DirtyFile { path, status: entry.status() });
        }
    }
    // libgit2 takes the files that a sparse checkout leaves out for deleted ones.
    if files.iter().any(|file| file.status == Status::WT_DELETED) {
        let index = git.index()?;
        let is_sparse = |path: &str| {
            let entry = index.get_path(path.as_ref(), 0);
            entry.is_some_and(|entry| {
                git2::IndexEntryExtendedFlag::from_bits_truncate(entry.flags_extended).is_skip_worktree()
            })
        };
        files.retain(|file| file.status != Status::WT_DELETED || !is_sparse(&file.path));
    }
    files.sort_by(|a, b| a.path.cmp(&b.path));
    Ok(files)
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
    pub(crate) fn read(git: &Repository, changed_files: usize) -> Result<Self> {
        let head = Head::read(git)?;
        let (ahead, behind) = super::history::ahead_behind(git, &head)?;
        let operation = unfinished(git);
        let label = match (operation, &head.branch) {
            (Some(operation), Some(branch)) => format!("{branch}, in a {operation}"),
            (Some(operation), None) => format!("in a {operation}"),
            (None, _) => head.label(),
        };
        Ok(Self { branch: Some(label), operation, ahead, behind, changed_files })
    }

    /// "main ↑1 ↓2".
    pub(crate) fn label(&self) -> String {
        let arrow =
            |sign: &str, count: usize| if count == 0 { String::new() } else { format!(" {sign}{count}") };
        let branch = self.branch.as_deref().unwrap_or("no git");
        format!("{branch}{}{}", arrow("↑", self.ahead), arrow("↓", self.behind))
    }
}
