//! Changed files with their old and new contents, from which every diff is made.

use super::history::setting;
use super::status::Head;
use super::{Repo, read};
use crate::base::error::Result;
use crate::types::content::{Content, EXECUTABLE, PLAIN, Version};
use crate::types::diff::{self, FileDiff, FileKind};
use git2::{AttrCheckFlags, AttrValue, Oid, Repository};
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
    pub(crate) fn normalized(mut self, git: Option<&Repository>) -> Self {
        let (Some(git), Some(new)) = (git, self.new.as_mut()) else { return self };
        let has_crlf = |content: &Content| {
            content.bytes.as_ref().is_some_and(|bytes| memchr::memmem::find(bytes, b"\r\n").is_some())
        };
        if has_crlf(new)
            && !new.is_binary()
            && !self.old.as_ref().is_some_and(has_crlf)
            && converts_line_ends(git, &self.path)
        {
            let (converted, _) = diff::without_cr(new.bytes.as_deref().unwrap_or_default());
            *new = Content::new(converted, new.version.mode);
        }
        let old_mode = self.old.as_ref().map_or(PLAIN, |old| old.version.mode);
        let is_file = |mode| matches!(mode, PLAIN | EXECUTABLE);
        if old_mode != new.version.mode
            && is_file(old_mode)
            && is_file(new.version.mode)
            && setting(git, "core.filemode").as_deref() == Some("false")
        {
            new.version.mode = old_mode;
        }
        self
    }
}

fn converts_line_ends(git: &Repository, path: &str) -> bool {
    let raw = |name| git.get_attr(path.as_ref(), name, AttrCheckFlags::FILE_THEN_INDEX).ok().flatten();
    let attribute = |name| AttrValue::from_string(raw(name));
    match attribute("text") {
        AttrValue::False => false,
        AttrValue::Unspecified => {
            attribute("eol") != AttrValue::Unspecified
                || matches!(setting(git, "core.autocrlf").as_deref(), Some("true" | "input"))
        }
        _ => true,
    }
}

/// From HEAD to the worktree, for these paths.
pub(crate) fn uncommitted(
    repo: &Repo,
    paths: impl IntoIterator<Item = impl AsRef<str>>,
) -> Result<Vec<FileChange>> {
    let git = repo.git()?;
    let tree = git.as_deref().map(|git| Head::read(git)?.tree(git)).transpose()?.flatten();
    let index = git.as_deref().map(Repository::index).transpose()?;
    collect(paths.into_iter().map(|path| {
        let path = path.as_ref();
        let old = git.as_deref().and_then(|git| read::in_tree(git, tree.as_ref(), path));
        // `git rm --cached` on an ignored file: git will forget it, though it stays on disk.
        let is_untracked = git.as_deref().zip(index.as_ref()).is_some_and(|(git, index)| {
            old.is_some()
                && index.get_path(path.as_ref(), 0).is_none()
                && git.is_path_ignored(path).unwrap_or(false)
        });
        let new = if is_untracked {
            None
        } else {
            read::in_worktree(repo, path)?.or_else(|| read::of_submodule(repo, path))
        };
        Ok(FileChange::new(path, old, new).normalized(git.as_deref()))
    }))
}

/// From one commit or tree, or from nothing, to another.
pub(crate) fn between(git: &Repository, old: Option<Oid>, new: Oid) -> Result<Vec<FileChange>> {
    let tree = |id| git.find_object(id, None)?.peel_to_tree();
    let old = old.map(tree).transpose()?;
    let mut options = git2::DiffOptions::new();
    options.include_typechange(true);
    let diff = git.diff_tree_to_tree(old.as_ref(), Some(&tree(new)?), Some(&mut options))?;
    let content = |file: git2::DiffFile<'_>| {
        let version = Version { id: file.id().to_string(), mode: file.mode().into() };
        file.exists().then(|| read::in_git(git, version))
    };
    collect(diff.deltas().map(|delta| {
        let path = String::from_utf8_lossy(delta.new_file().path_bytes().unwrap_or_default());
        Ok(FileChange::new(&path, content(delta.old_file()), content(delta.new_file())))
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
