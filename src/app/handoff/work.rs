//! A folder's uncommitted work as a tree, and what may not leave the machine.

use crate::base::error::{Error, Result};
use crate::base::secrets::scan;
use crate::base::{files, text};
use crate::clients::git::object::ObjectId;
use crate::clients::git::program::Git;
use crate::clients::git::status::{DirtyFile, FileState};
use crate::clients::git::{Reader, Repo, history, read};
use crate::types::content::{SUBMODULE, Version};
use std::collections::{BTreeMap, HashSet};

pub(super) struct Work {
    pub(super) tree: ObjectId,
    /// The changed files that the tree has as HEAD does, each with the reason.
    pub(super) left_out: BTreeMap<String, &'static str>,
}

fn nul_separated(paths: &[impl AsRef<str>]) -> Vec<u8> {
    paths.iter().flat_map(|path| path.as_ref().bytes().chain([0])).collect()
}

/// `git` has an index of its own, which is left holding the tree.
pub(super) async fn capture(repo: &Repo, git: Git<'_>) -> Result<Work> {
    let reader = repo.require_git()?;
    if let Some(operation) = reader.unfinished() {
        return Err(
            Error::failed(format!("A {operation} is unfinished here.")).hint("Finish or abort it first.")
        );
    }
    let head = reader.head()?.commit;
    let mut left_out = BTreeMap::new();
    let mut present = Vec::new();
    let mut gone = Vec::new();
    for DirtyFile { path, state, .. } in reader.status(true)? {
        if state == FileState::Ignored {
            if repo.root.join(&path).join(".git").exists() && !reader.is_ignored(&path)? {
                left_out.insert(path, "a repo of its own");
            }
            continue;
        }
        let absolute = repo.root.join(&path);
        let folder = absolute.parent().unwrap_or(&absolute);
        let is_file =
            absolute.symlink_metadata().is_ok_and(|meta| !meta.is_dir()) && files::resolve(folder)? == folder;
        let committed = read::version_in_head(&reader, head, &path)?;
        let reason = if reader.submodule_of(&path).is_some() || reader.submodule(&path).is_some() {
            Some("in a submodule")
        } else if path.contains(char::REPLACEMENT_CHARACTER) {
            Some("its name is not UTF-8")
        } else if is_file {
            let bytes = || read::in_worktree(repo, &path).ok()??.bytes;
            why_it_stays(&path, committed.as_ref(), bytes, repo, &reader)?
        } else {
            repo.is_excluded(&path).then_some("excluded")
        };
        match reason {
            Some(reason) => drop(left_out.insert(path, reason)),
            None if is_file => present.push(path),
            None => gone.push(path),
        }
    }
    git.run(&["read-tree", &head.map_or("--empty".to_owned(), |head| head.to_string())]).await?;
    git.feed(&["update-index", "--force-remove", "-z", "--stdin"], &nul_separated(&gone)).await?;
    git.feed(&["update-index", "--add", "--replace", "-z", "--stdin"], &nul_separated(&present)).await?;
    Ok(Work { tree: git.run(&["write-tree"]).await?.parse()?, left_out })
}

fn why_it_stays(
    path: &str,
    old: Option<&Version>,
    new: impl FnOnce() -> Option<Vec<u8>>,
    repo: &Repo,
    reader: &Reader,
) -> Result<Option<&'static str>> {
    if repo.is_excluded(path) {
        return Ok(Some("excluded"));
    } else if reader.attributes(path)?.filter.as_deref() == Some("lfs") {
        return Ok(Some("kept in LFS"));
    }
    let new = new().unwrap_or_default();
    if scan::shape_in(&new).is_none() {
        return Ok(None);
    }
    // An example that the file had before is no news to the remote.
    let old = old.and_then(|old| reader.blob(&old.id)).unwrap_or_default();
    let known: HashSet<&[u8]> = old.split(|byte| *byte == b'\n').map(<[u8]>::trim_ascii).collect();
    let mut added = new.split(|byte| *byte == b'\n').filter(|line| !known.contains(line.trim_ascii()));
    Ok(added.any(|line| scan::shape_in(line).is_some()).then_some("holds a key"))
}

/// A commit travels whole or not at all. Returns how many are not on `remote`.
pub(super) fn check_commits(head: ObjectId, remote: &str, repo: &Repo) -> Result<usize> {
    let reader = repo.require_git()?;
    let pushed = history::tips(&reader, &format!("refs/remotes/{remote}/"))?;
    let commits = history::commits(&reader, head, &pushed, history::MAX_COMMITS + 1)?;
    if commits.len() > history::MAX_COMMITS {
        return Err(Error::failed(format!("Over {} commits are not pushed.", history::MAX_COMMITS))
            .hint("Fetch or push first."));
    }
    for commit in &commits {
        let refuse = |what: String| {
            let subject = text::headline(&scan::mask(&commit.subject()), 60);
            Error::failed(format!("The unpushed commit {} ({subject}) {what}.", commit.id.short()))
                .hint("Nothing was sent. Take that out of the commit, or push the commit yourself.")
        };
        if scan::holds_secret(&commit.message) {
            return Err(refuse("has a key in its message".to_owned()));
        }
        for change in reader.differences(commit.parents.first().copied(), commit.id)? {
            let Some(new) = change.new.filter(|new| new.mode != SUBMODULE) else { continue };
            let mut merged = commit.parents.iter().skip(1);
            if merged.any(|other| {
                read::version_in(&reader, Some(*other), &change.path)
                    .is_ok_and(|it| it.as_ref() == Some(&new))
            }) {
                continue;
            }
            if let Some(reason) =
                why_it_stays(&change.path, change.old.as_ref(), || reader.blob(&new.id), repo, &reader)?
            {
                return Err(refuse(format!("has {}, which cannot travel ({reason})", change.path)));
            }
        }
    }
    Ok(commits.len())
}
