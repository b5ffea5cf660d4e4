//! The index of its own for a commit that git cannot make alone, so that nothing the user has staged slips in,
//! and bringing the user's index up to a commit.

use super::plan::CommitPlan;
use crate::base::error::{Error, Result};
use crate::clients::git::changes::FileChange;
use crate::clients::git::object::ObjectId;
use crate::clients::git::program::{Git, UNWATCHED_MARKS};
use crate::clients::git::{Reader, read};
use crate::tools::review::bytes;
use crate::tools::scope::Scope;
use std::collections::HashSet;
use std::path::{Path, PathBuf};

/// git tries each path that it is given on each file, which takes minutes for tens of thousands. Its plumbing does not.
const MOST_PATHSPECS: usize = 500;

/// Named by the receipt, so that recovery can remove what a kill left.
pub(super) fn path(scope: Scope<'_>) -> PathBuf {
    scope.install.dirs.data.join(format!("index-{}", scope.launcher.receipt.unwrap_or_default()))
}

pub(super) fn remove(scope: Scope<'_>) {
    for file in [path(scope).with_extension("lock"), path(scope)] {
        let _ = std::fs::remove_file(file);
    }
}

/// Returns the tree that the commit should have.
pub(super) async fn stage(
    plan: &CommitPlan,
    parent: Option<ObjectId>,
    git: Git<'_>,
    scope: Scope<'_>,
) -> Result<ObjectId> {
    let repository = scope.repo.require_git()?;
    if let Some((index, parent)) = git.index.zip(parent) {
        // A copy keeps the file times, without which git would read every file in the repo again.
        copy_with_time(&repository.own_dir.join("index"), index)
            .map_err(|error| Error::io("write", index, &error))?;
        if !repository.index_matches(parent, index) {
            git.run(&["read-tree", "--reset", "HEAD"]).await?;
        }
    }
    let gone: HashSet<&String> =
        plan.files.iter().filter(|file| file.new.is_none()).map(|file| &file.path).collect();
    let (mut deleted, mut others): (Vec<&String>, Vec<&String>) =
        plan.whole.iter().partition(|path| gone.contains(path));
    // Without this, git refuses a path that a sparse checkout leaves out.
    let sparse: &[&str] =
        if repository.flag("core.sparseCheckout") == Some(true) { &["--sparse"] } else { &[] };
    let mut added = Vec::new();
    if needs_plumbing(plan.whole.len(), &repository) {
        let is_file = |file: &&FileChange| file.new.as_ref().is_some_and(|new| new.version.is_file());
        let files: HashSet<&String> = plan.files.iter().filter(is_file).map(|file| &file.path).collect();
        let renamed: HashSet<&String> = plan.files.iter().flat_map(|file| &file.old_path).collect();
        deleted.extend(others.extract_if(.., |path| renamed.contains(path) && !files.contains(path)));
        let unwatched = unwatched(git).await?;
        added.extend(others.extract_if(.., |path| files.contains(path) && !unwatched.contains(*path)));
        update(git, &["--force-remove"], &std::mem::take(&mut deleted)).await?;
        update(git, &["--add", "--replace"], &added).await?;
    }
    git.on_paths(&[&["rm", "-q", "--cached", "--force", "--ignore-unmatch"], sparse].concat(), &deleted)
        .await?;
    git.on_paths(&[&["add", "--all", "--force"], sparse].concat(), &others).await?;
    for file in plan.files.iter().filter(|file| git.index.is_some() && !plan.whole.contains(&file.path)) {
        let id = git
            .feed(&["hash-object", "-w", "--stdin", &format!("--path={}", file.path)], bytes(&file.new))
            .await?;
        let id = String::from_utf8_lossy(&id).trim().to_owned();
        let mode = file.new.as_ref().map_or(0, |new| new.version.mode);
        let removed = file.old_path.as_ref().map(|path| format!("0 {id}\t{path}\0")).unwrap_or_default();
        let entries = format!("{removed}{mode:o} {id}\t{}\0", file.path);
        git.feed(&["update-index", "-z", "--index-info"], entries.as_bytes()).await?;
    }
    let tree = git.run(&["write-tree"]).await?.parse()?;
    // The plumbing passes over a name that git forbids, such as `git~1`.
    let repository = scope.repo.require_git()?;
    for path in added {
        if read::version_in(&repository, Some(tree), path)?.is_none() {
            return Err(Error::failed(format!(
                "git does not take a file named {path}, so no commit was made."
            ))
            .hint("Rename it, or list it in .gitignore."));
        }
    }
    Ok(tree)
}

/// It knows nothing of a sparse checkout, nor of names that differ only in case.
fn needs_plumbing(paths: usize, git: &Reader) -> bool {
    paths > MOST_PATHSPECS
        && ["core.sparseCheckout", "core.ignoreCase"].iter().all(|key| git.flag(key) != Some(true))
}

/// The files that are assumed unchanged or skipped. The plumbing would pass over them, or drop that mark.
async fn unwatched(git: Git<'_>) -> Result<HashSet<String>> {
    let listing = git.feed(&["ls-files", "-v", "-z"], &[]).await?;
    let listing = String::from_utf8_lossy(&listing);
    let marked =
        listing.split('\0').filter_map(|entry| entry.strip_prefix(UNWATCHED_MARKS)?.strip_prefix(' '));
    Ok(marked.map(str::to_owned).collect())
}

async fn update(git: Git<'_>, flags: &[&str], paths: &[&String]) -> Result<()> {
    let input: String = paths.iter().map(|path| format!("{path}\0")).collect();
    git.feed(&[&["update-index"], flags, &["-z", "--stdin"]].concat(), input.as_bytes()).await?;
    Ok(())
}

/// Gives these paths in the user's index what HEAD has. Stop cannot cut this short.
pub(super) async fn reset(paths: &[&String], scope: Scope<'_>) -> Result<()> {
    let program = scope.git().unstoppable();
    if !needs_plumbing(paths.len(), &*scope.repo.require_git()?) {
        return Ok(program.on_paths(&["reset", "-q"], paths).await?);
    }
    let unwatched = unwatched(program).await?;
    let (few, many): (Vec<&String>, Vec<&String>) = paths.iter().partition(|path| unwatched.contains(**path));
    program.on_paths(&["reset", "-q"], &few).await?;
    let git = scope.repo.require_git()?;
    let Some(head) = git.head()?.commit else { return Ok(()) };
    let mut entries = String::new();
    for path in many {
        // Mode 0 removes it, whatever the id.
        let (mode, id) = read::version_in(&git, Some(head), path)?
            .map_or((0, head.to_string()), |version| (version.mode, version.id));
        entries += &format!("{mode:o} {id}\t{path}\0");
    }
    program.feed(&["update-index", "-z", "--index-info"], entries.as_bytes()).await?;
    // It only saves a later status from reading the files.
    let _ = scope.git().run(&["update-index", "-q", "--refresh"]).await;
    Ok(())
}

fn copy_with_time(from: &Path, to: &Path) -> std::io::Result<()> {
    let Ok(meta) = from.metadata() else { return Ok(()) };
    std::fs::copy(from, to)?;
    std::fs::File::options().write(true).open(to)?.set_modified(meta.modified()?)
}
