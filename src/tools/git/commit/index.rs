//! The index of its own for a commit that git cannot make alone, so that nothing the user has staged slips in.

use super::plan::CommitPlan;
use crate::base::error::{Error, Result};
use crate::clients::git::object::ObjectId;
use crate::clients::git::program::Git;
use crate::tools::review::bytes;
use crate::tools::scope::Scope;
use std::collections::HashSet;
use std::path::{Path, PathBuf};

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
    let (deleted, others): (Vec<&String>, Vec<&String>) =
        plan.whole.iter().partition(|path| gone.contains(path));
    // Without this, git refuses a path that a sparse checkout leaves out.
    let sparse: &[&str] =
        if repository.flag("core.sparseCheckout") == Some(true) { &["--sparse"] } else { &[] };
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
    git.run(&["write-tree"]).await?.parse()
}

fn copy_with_time(from: &Path, to: &Path) -> std::io::Result<()> {
    let Ok(meta) = from.metadata() else { return Ok(()) };
    std::fs::copy(from, to)?;
    std::fs::File::options().write(true).open(to)?.set_modified(meta.modified()?)
}
