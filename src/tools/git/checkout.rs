//! Guarding a git command that rewrites the worktree: a switch, a merge or a rebase.
//!
//! git writes one file after another and moves HEAD last, so a kill or a full disk leaves a mix. A merge or a
//! rebase may also take uncommitted work out of the worktree for a while.

use crate::base::error::{Error, ErrorKind, Result};
use crate::base::{files, text};
use crate::clients::git::object::ObjectId;
use crate::clients::git::program::{Git, GitError};
use crate::clients::git::reader::Difference;
use crate::clients::git::{Reader, history, locks, read};
use crate::tools::file_change;
use crate::tools::review::bytes;
use crate::tools::scope::Scope;
use crate::types::content::{Content, SUBMODULE, Version};
use crate::types::diff;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::SystemTime;

/// Kept in a file for as long as the worktree may be half changed.
#[derive(Serialize, Deserialize)]
pub(super) struct Checkout {
    branch: Option<String>,
    before: Option<ObjectId>,
    /// What comes in is the way from `base` to `target`.
    base: Option<ObjectId>,
    target: ObjectId,
    /// Paths that had uncommitted work. git leaves those alone, sets them aside, or refuses.
    dirty: BTreeSet<String>,
    /// A stash commit of all uncommitted work, if git may take that out.
    saved: Option<ObjectId>,
    is_rebase: bool,
}

fn path(scope: Scope<'_>) -> PathBuf {
    scope.install.dirs.data.join(format!("checkout-{}", scope.launcher.receipt.unwrap_or_default()))
}

fn recorded(scope: Scope<'_>) -> Option<Checkout> {
    serde_json::from_slice(&std::fs::read(path(scope)).ok()?).ok()
}

/// The commits from and to which the effect's checkout goes.
pub(super) fn ends(scope: Scope<'_>) -> Vec<ObjectId> {
    recorded(scope)
        .into_iter()
        .flat_map(|checkout| checkout.before.into_iter().chain([checkout.target]))
        .collect()
}

pub(super) fn forget(scope: Scope<'_>) {
    let _ = std::fs::remove_file(path(scope));
}

/// In a partial clone it may have to fetch, and so to sign in.
pub(super) async fn run_git(program: Git<'_>, args: &[&str], scope: Scope<'_>) -> Result<String, GitError> {
    let promisor = history::promisor_url(&*scope.repo.require_git()?);
    match promisor {
        Some(url) => program.remote(&url, args).await,
        None => program.run(args).await,
    }
}

/// Takes back what the effect's checkout left half done, if it had one. Returns what it has to say of that.
pub(crate) async fn settle(scope: Scope<'_>) -> Result<String> {
    let Some(checkout) = recorded(scope) else { return Ok(String::new()) };
    let git = scope.repo.require_git()?;
    let head = git.head()?;
    let mut said = String::new();
    // The user may have committed since. If the checkout itself moved HEAD, its files match that and stay.
    if git.unfinished().is_none() && head.branch == checkout.branch {
        said = checkout.remove_incoming(head.commit, scope).await?;
        return_saved(scope).await?;
    }
    forget(scope);
    Ok(said)
}

/// For the error of a step that should have put the worktree back in order.
pub(super) fn unsettled(cause: &Error) -> Error {
    Error::new(
        ErrorKind::Unknown,
        format!("The files are not all back yet. `thumb recover` tries again.\n{cause}"),
    )
}

impl Checkout {
    /// For a switch or a fast-forward.
    pub(super) fn to(target: ObjectId, scope: Scope<'_>) -> Result<Self> {
        let git = scope.repo.require_git()?;
        let checkout = Self::plan(&git, git.head()?.commit, target, scope)?;
        checkout.record(scope)?;
        Ok(checkout)
    }

    /// A rebase also passes through `target` itself, and through each commit that it replays.
    pub(super) fn check_rebase(ours: ObjectId, target: ObjectId, scope: Scope<'_>) -> Result<()> {
        let git = scope.repo.require_git()?;
        let mut passing = git.differences(Some(ours), target)?;
        for commit in history::commits(&git, ours, &[target], history::MAX_COMMITS)? {
            passing.extend(git.differences(commit.parent(), commit.id)?);
        }
        let mut ignored = Vec::new();
        for file in passing.into_iter().filter(|file| file.old.is_none() && !is_submodule(file)) {
            // Even a file with the same content is in the way, since a later commit may delete it.
            ignored.extend(ignored_in_the_way(&git, Some(ours), &Difference { new: None, ..file }, scope)?);
        }
        refuse_to_overwrite(ignored)
    }

    /// For a merge or a rebase, of a branch that parted from this one at `base`.
    pub(super) async fn joining(
        base: ObjectId,
        target: ObjectId,
        is_rebase: bool,
        scope: Scope<'_>,
    ) -> Result<Self> {
        let mut checkout = Self::plan(&*scope.repo.require_git()?, Some(base), target, scope)?;
        if !checkout.dirty.is_empty() {
            let paths = text::some_of(&checkout.dirty.iter().collect::<Vec<_>>(), 10);
            return Err(Error::failed(format!(
                "The pull would change files with uncommitted work: {paths}."
            ))
            .hint("Nothing was changed. Commit or undo those first."));
        }
        if is_rebase {
            checkout.is_rebase = true;
            checkout.dirty = scope.repo.require_git()?.dirty()?.into_iter().map(|file| file.path).collect();
        }
        checkout.saved = scope.git().run(&["stash", "create"]).await?.parse().ok();
        checkout.record(scope)?;
        Ok(checkout)
    }

    fn plan(git: &Reader, base: Option<ObjectId>, target: ObjectId, scope: Scope<'_>) -> Result<Self> {
        let head = git.head()?;
        let incoming = git.differences(base, target)?;
        let all_dirty: BTreeSet<String> = git.dirty()?.into_iter().map(|file| file.path).collect();
        let mut dirty = BTreeSet::new();
        let mut ignored = Vec::new();
        for file in incoming.into_iter().filter(|file| !is_submodule(file)) {
            if all_dirty.contains(&file.path) {
                dirty.insert(file.path);
            } else if file.old.is_none() {
                ignored.extend(ignored_in_the_way(git, head.commit, &file, scope)?);
            }
        }
        refuse_to_overwrite(ignored)?;
        Ok(Self {
            branch: head.branch,
            before: head.commit,
            base,
            target,
            dirty,
            saved: None,
            is_rebase: false,
        })
    }

    fn record(&self, scope: Scope<'_>) -> Result<()> {
        files::write_atomic(&path(scope), serde_json::json!(self).to_string().as_bytes(), None)
    }

    /// Runs the command, and takes back what it did if it fails part of the way.
    pub(super) async fn run(self, args: &[&str], scope: Scope<'_>) -> Result<()> {
        let began = SystemTime::now();
        let Err(failed) = run_git(scope.git(), args, scope).await else {
            forget(scope);
            return Ok(());
        };
        let mut error = failed.error;
        // The git that was just ended may have left the index locked.
        locks::clear_abandoned(scope.repo, began);
        error.message += &settle(scope).await.map_err(|cause| unsettled(&cause))?;
        Err(error)
    }

    /// Puts back each file that holds nothing but what the checkout wrote. Names those that hold more.
    async fn remove_incoming(&self, head: Option<ObjectId>, scope: Scope<'_>) -> Result<String> {
        let git = scope.repo.require_git()?;
        let dirty: BTreeSet<String> = git.dirty()?.into_iter().map(|file| file.path).collect();
        let (mut added, mut changed, mut left) = (Vec::new(), Vec::new(), Vec::new());
        let mut incoming = git.differences(self.base, self.target)?;
        // A rebase first checks out `target`, which takes this branch's own commits out too.
        if self.is_rebase {
            let passing = git.differences(self.before, self.target)?.into_iter();
            let listed: BTreeSet<String> = incoming.iter().map(|file| file.path.clone()).collect();
            incoming.extend(passing.filter(|file| !listed.contains(&file.path)));
        }
        for file in incoming {
            if !dirty.contains(&file.path) || self.dirty.contains(&file.path) || is_submodule(&file) {
                continue;
            }
            let own = read::version_in(&git, head, &file.path)?;
            let [base, ours, theirs] =
                [&file.old, &own, &file.new].map(|version| content(&git, &file.path, version));
            let merged = || diff::merge(bytes(&base), bytes(&ours), bytes(&theirs)).unwrap_or_default();
            let now = read::in_worktree(scope.repo, &file.path)?;
            if !is_part_of(&now, bytes(&theirs))
                && !is_part_of(&now, bytes(&ours))
                && !is_part_of(&now, &merged())
            {
                left.push(file.path);
            } else if own.is_some() {
                changed.push(file.path);
            } else {
                added.push(file.path);
            }
        }
        let program = scope.git().unstoppable();
        // First, since it gives space back, and a file may be in the way of a folder.
        for path in added.iter().map(|path| scope.repo.root.join(path)) {
            if path.symlink_metadata().is_ok_and(|meta| !meta.is_dir()) {
                file_change::remove(&path, scope)?;
            }
        }
        program.on_paths(&["rm", "-q", "--cached", "--force", "--ignore-unmatch"], &added).await?;
        program.on_paths(&["restore", "--source=HEAD", "--staged", "--worktree"], &changed).await?;
        if left.is_empty() {
            return Ok(String::new());
        }
        Ok(format!(" These have changed since it began, and were left: {}.", text::some_of(&left, 10)))
    }
}

/// Returns the uncommitted work that git took out and did not put back.
pub(super) async fn return_saved(scope: Scope<'_>) -> Result<()> {
    let Some(Checkout { before, saved: Some(saved), .. }) = recorded(scope) else { return Ok(()) };
    let git = scope.repo.require_git()?;
    let mut missing = Vec::new();
    for file in git.differences(before, saved)?.into_iter().filter(|file| !is_submodule(file)) {
        let [committed, edited] = [&file.old, &file.new].map(|version| content(&git, &file.path, version));
        let now = read::in_worktree(scope.repo, &file.path)?;
        let is_back = now.is_some() && bytes(&now) == bytes(&edited);
        if edited.is_some()
            && !is_back
            && (is_part_of(&now, bytes(&committed)) || is_part_of(&now, bytes(&edited)))
        {
            missing.push(file.path);
        }
    }
    let restore = ["restore", "--worktree", &format!("--source={saved}")];
    Ok(scope.git().unstoppable().on_paths(&restore, &missing).await?)
}

fn refuse_to_overwrite(mut paths: Vec<String>) -> Result<()> {
    paths.sort();
    paths.dedup();
    if paths.is_empty() {
        return Ok(());
    }
    let paths = text::some_of(&paths, 10);
    Err(Error::failed(format!("git would overwrite untracked files, of which it has no copy: {paths}."))
        .hint("Nothing was changed. Move them aside first."))
}

fn is_submodule(file: &Difference) -> bool {
    [&file.old, &file.new].into_iter().flatten().any(|version| version.mode == SUBMODULE)
}

pub(super) fn content(git: &Reader, path: &str, version: &Option<Version>) -> Option<Content> {
    Some(read::in_git(git, path, version.clone()?))
}

/// Whether the file is gone, is `whole`, or is what a kill or a full disk leaves of that: its first blocks.
/// Line ends aside, it then holds nothing else.
pub(super) fn is_part_of(file: &Option<Content>, whole: &[u8]) -> bool {
    const BLOCK: usize = 512;
    let Some(file) = file else { return true };
    let Some(bytes) = &file.bytes else { return false };
    let [part, whole] = [bytes, whole].map(|text| diff::without_cr(text).0);
    part == whole || (bytes.len() % BLOCK == 0 && whole.starts_with(&part))
}

/// What git would remove without a word to make room for `added`: a file at its path or at a folder of it,
/// or a folder at its path.
fn ignored_in_the_way(
    git: &Reader,
    head: Option<ObjectId>,
    added: &Difference,
    scope: Scope<'_>,
) -> Result<Option<String>> {
    let ends = added.path.match_indices('/').map(|(at, _)| at).chain([added.path.len()]);
    for path in ends.map(|end| &added.path[..end]) {
        let Ok(meta) = scope.repo.root.join(path).symlink_metadata() else { break };
        let is_last = path == added.path;
        if meta.is_dir() && !is_last {
            continue;
        }
        if is_last
            && !meta.is_dir()
            && is_part_of(&read::in_worktree(scope.repo, path)?, bytes(&content(git, path, &added.new)))
        {
            break;
        }
        let files = if meta.is_dir() { files_under(path, scope) } else { vec![path.to_owned()] };
        let is_tracked =
            |path: &String| read::version_in(git, head, path).is_ok_and(|version| version.is_some());
        return Ok(files.into_iter().find(|path| !is_tracked(path)));
    }
    Ok(None)
}

fn files_under(folder: &str, scope: Scope<'_>) -> Vec<String> {
    let root = &scope.repo.root;
    let entries = ignore::WalkBuilder::new(root.join(folder)).standard_filters(false).build().flatten();
    let files = entries.filter(|entry| entry.file_type().is_some_and(|kind| !kind.is_dir()));
    files
        .filter_map(|file| Some(file.path().strip_prefix(root).ok()?.to_string_lossy().into_owned()))
        .collect()
}
