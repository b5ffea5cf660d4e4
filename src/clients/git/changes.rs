//! Changed files with their old and new contents, from which every diff is made.

use super::object::ObjectId;
use super::reader::{Difference, Staged};
use super::{Reader, Repo, read};
use crate::base::error::Result;
use crate::types::content::{Content, EXECUTABLE, PLAIN, Version};
use crate::types::diff::{self, FileDiff, FileKind};
use std::collections::HashSet;

/// Past this much content, the remaining files are listed without their lines.
const MAX_TOTAL_BYTES: usize = 24 << 20;
/// Similar files are compared two at a time, so only this many deleted ones are tried.
const MAX_RENAME_CANDIDATES: usize = 30;

#[derive(Debug, Clone)]
pub(crate) struct FileChange {
    pub(crate) path: String,
    /// Where the old side was, for a rename.
    pub(crate) old_path: Option<String>,
    pub(crate) old: Option<Content>,
    pub(crate) new: Option<Content>,
}

impl FileChange {
    pub(crate) fn new(path: &str, old: Option<Content>, new: Option<Content>) -> Self {
        Self { path: path.to_owned(), old_path: None, old, new }
    }

    pub(crate) fn diff(&self) -> FileDiff {
        let mut diff = FileDiff::new(&self.path, self.old.as_ref(), self.new.as_ref());
        if let Some(from) = &self.old_path {
            diff.kind = FileKind::Renamed(from.clone());
        }
        diff
    }

    pub(crate) fn paths(&self) -> impl Iterator<Item = &str> {
        self.old_path.as_deref().into_iter().chain([self.path.as_str()])
    }

    pub(crate) fn is_changed(&self) -> bool {
        self.old_path.is_some()
            || self.old.as_ref().map(|old| &old.version) != self.new.as_ref().map(|new| &new.version)
    }

    /// Drops what git itself would not record: converted line ends, and modes where they are not kept.
    pub(crate) fn normalized(mut self, git: Option<&Reader>) -> Self {
        let (Some(git), Some(new)) = (git, self.new.as_mut()) else { return self };
        let has_crlf = |content: &Content| {
            content.bytes.as_ref().is_some_and(|bytes| memchr::memmem::find(bytes, b"\r\n").is_some())
        };
        if has_crlf(new)
            && !new.is_binary()
            && !self.old.as_ref().is_some_and(has_crlf)
            && read::converts_line_ends(git, &self.path)
        {
            let (converted, _) = diff::without_cr(new.bytes.as_deref().unwrap_or_default());
            *new = Content::new(converted, new.version.mode);
        }
        let old_mode = self.old.as_ref().map_or(PLAIN, |old| old.version.mode);
        let is_file = |mode| matches!(mode, PLAIN | EXECUTABLE);
        if old_mode != new.version.mode
            && is_file(old_mode)
            && is_file(new.version.mode)
            && git.with_owner(&self.path, |git, _| git.flag("core.filemode")) == Some(false)
        {
            new.version.mode = old_mode;
        }
        self
    }
}

/// From HEAD to the worktree, for these paths.
pub(crate) fn uncommitted(
    repo: &Repo,
    paths: impl IntoIterator<Item = impl AsRef<str>>,
) -> Result<Vec<FileChange>> {
    let git = repo.git()?;
    let head = git.as_ref().map(|git| git.head()).transpose()?.unwrap_or_default();
    collect(paths.into_iter().map(|path| {
        let path = path.as_ref();
        let Some(git) = &git else { return Ok(FileChange::new(path, None, read::in_worktree(repo, path)?)) };
        let old = read::in_head(git, head.commit, path)?;
        // `git rm --cached` on an ignored file: git will forget it, though it stays on disk.
        let new = if old.is_some() && git.staged(path)? == Staged::Nothing && git.is_ignored(path)? {
            None
        } else {
            read::in_worktree(repo, path)?.or_else(|| read::of_submodule(git, path))
        };
        Ok(FileChange::new(path, old, new).normalized(Some(git)))
    }))
}

/// From one commit or tree, or from nothing, to another.
pub(crate) fn between(git: &Reader, old: Option<ObjectId>, new: ObjectId) -> Result<Vec<FileChange>> {
    of_differences(git, git.differences(old, new)?)
}

pub(crate) fn of_differences(git: &Reader, differences: Vec<Difference>) -> Result<Vec<FileChange>> {
    collect(differences.into_iter().map(|Difference { path, old, new }| {
        let content = |version: Option<Version>| Some(read::in_git(git, &path, version?));
        Ok(FileChange::new(&path, content(old), content(new)))
    }))
}

pub(crate) fn collect(files: impl Iterator<Item = Result<FileChange>>) -> Result<Vec<FileChange>> {
    let mut changed = Vec::new();
    let mut total = 0;
    for file in files {
        let mut file = file?;
        if file.is_changed() {
            for content in [&mut file.old, &mut file.new].into_iter().flatten() {
                let size = content.bytes.as_ref().map_or(0, Vec::len);
                total += size;
                if total > MAX_TOTAL_BYTES && size > 4096 {
                    content.bytes = None;
                }
            }
            changed.push(file);
        }
    }
    Ok(detect_renames(changed))
}

fn detect_renames(files: Vec<FileChange>) -> Vec<FileChange> {
    let (mut deleted, mut others): (Vec<FileChange>, Vec<FileChange>) =
        files.into_iter().partition(|file| file.new.is_none());
    for is_exact in [true, false] {
        for added in others.iter_mut().filter(|file| file.old.is_none()) {
            let most = if is_exact { usize::MAX } else { MAX_RENAME_CANDIDATES };
            let source = deleted.iter().take(most).position(|gone| match (&gone.old, &added.new) {
                (Some(old), Some(new)) if is_exact => {
                    old.version.id == new.version.id && old.bytes.as_deref() != Some(b"")
                }
                (Some(old), Some(new)) => {
                    old.bytes.as_ref().zip(new.bytes.as_ref()).is_some_and(|(old, new)| are_alike(old, new))
                }
                _ => false,
            });
            if let Some(index) = source {
                let gone = deleted.remove(index);
                added.old_path = Some(gone.path);
                added.old = gone.old;
            }
        }
    }
    others.append(&mut deleted);
    others.sort_by(|a, b| a.path.cmp(&b.path));
    others
}

/// More than half of their distinct lines are shared.
fn are_alike(old: &[u8], new: &[u8]) -> bool {
    if old.len() > new.len() * 2 || new.len() > old.len() * 2 {
        return false;
    }
    let [old, new] = [old, new].map(|bytes| diff::lines(bytes).into_iter().collect::<HashSet<_>>());
    old.intersection(&new).count() * 2 > old.len().max(new.len())
}

pub(crate) fn diffs(files: &[FileChange]) -> Vec<FileDiff> {
    files.iter().map(FileChange::diff).collect()
}

/// A digest of exactly these changes.
pub(crate) fn fingerprint(files: &[FileChange]) -> String {
    let sides = |file: &FileChange| {
        [&file.old, &file.new].map(|side| side.as_ref().map(|content| content.version.clone()))
    };
    let listed: Vec<_> = files.iter().map(|file| (&file.path, &file.old_path, sides(file))).collect();
    crate::base::text::digest(&[&serde_json::to_vec(&listed).unwrap_or_default()])
}
