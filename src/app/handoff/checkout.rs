//! Putting a parcel's branch and uncommitted work into a folder, around whatever the user has there.

use super::parcel::Manifest;
use super::work;
use crate::base::error::{Error, Result};
use crate::base::text;
use crate::clients::git::object::ObjectId;
use crate::clients::git::program::Git;
use crate::clients::git::{Reader, Repo, read};
use std::collections::{BTreeSet, HashSet};
use std::path::Path;

fn in_the_way(what: &str) -> Error {
    Error::failed(format!("{what}, so nothing was received or overwritten."))
        .hint("The handoff still waits. Receive it in a worktree of its own (`--worktree`).")
}

/// Leaves `branch` checked out at the sender's commit, with the sender's files. It checks everything before it
/// changes anything, and a second try finishes a first that was cut off. `index` is a scratch file.
pub(super) async fn apply(
    manifest: &Manifest,
    branch: &str,
    repo: &Repo,
    git: Git<'_>,
    index: &Path,
) -> Result<()> {
    let private = Git { index: Some(index), ..git };
    let reference = format!("refs/heads/{branch}");
    git.run(&["check-ref-format", &reference]).await?;
    let local = work::capture(repo, private).await?;
    let reader = repo.require_git()?;
    let head = reader.head()?;
    // What was sent from here, and has come back with more work on it, is no longer this folder's to keep.
    let sent = manifest.follows.filter(|sent| reader.has(&sent.to_string()));
    let tip = reader.branch_tip(branch);
    let sent_head =
        sent.map(|sent| reader.commit(sent)).transpose()?.and_then(|sent| sent.parents.first().copied());
    if tip.is_some_and(|tip| !reader.reaches(manifest.head, tip)) {
        return Err(in_the_way(&format!("{branch} has commits here that the handoff lacks")));
    } else if head.branch.is_none()
        && head.commit.is_some_and(|own| is_only_in_head(own, manifest.head, &reader))
    {
        return Err(in_the_way("The detached HEAD here has commits that are on no branch"));
    } else if head.branch.as_deref() != Some(branch)
        && git
            .run(&["worktree", "list", "--porcelain"])
            .await?
            .lines()
            .any(|line| line == format!("branch {reference}"))
    {
        return Err(in_the_way(&format!("{branch} is checked out in another worktree")));
    }

    let committed: Vec<String> =
        reader.differences(head.commit, manifest.head)?.into_iter().map(|it| it.path).collect();
    let mut own_entries = String::new();
    let mut replaced = Vec::new();
    let mut conflicts = BTreeSet::new();
    let differences = reader.differences(Some(local.tree), manifest.work)?;
    let deleted: HashSet<&str> =
        differences.iter().filter(|it| it.new.is_none()).map(|it| it.path.as_str()).collect();
    for change in &differences {
        let path = &change.path;
        let in_head = read::version_in(&reader, head.commit, path)?;
        // A file that comes back with no trace of what was sent may have been stashed, left out or lost over there.
        let has_come_back = sent.is_some()
            && change.old == read::version_in(&reader, sent, path)?
            && change.new != read::version_in(&reader, sent_head, path)?;
        let is_spare = change.old == in_head || has_come_back;
        if is_spare
            && !local.left_out.contains_key(path)
            && (change.old.is_some() || is_free(path, repo, &deleted))
        {
            replaced.push(path.clone());
        } else if !is_spare && change.new == in_head {
            own_entries += &match &change.old {
                Some(own) => format!("{:o} {}\t{path}\0", own.mode, own.id),
                None => format!("0 {}\t{path}\0", "0".repeat(manifest.head.to_string().len())),
            };
        } else {
            conflicts.insert(path.clone());
        }
    }
    let unstaged: Vec<String> = committed.into_iter().chain(replaced).collect();
    conflicts.extend(only_in_index(git).await?.into_iter().filter(|path| unstaged.contains(path)));
    if !conflicts.is_empty() {
        let names = text::some_of(&Vec::from_iter(conflicts), 5);
        return Err(in_the_way(&format!("The handoff and your own changes here both touch {names}")));
    }

    private.run(&["read-tree", &manifest.work.to_string()]).await?;
    private.feed(&["update-index", "-z", "--index-info"], own_entries.as_bytes()).await?;
    let wanted = private.run(&["write-tree"]).await?;
    let before = local.tree.to_string();
    private.run(&["read-tree", &before]).await?;
    // It fails for the files that were left out, which stay as they are.
    let _ = private.run(&["update-index", "-q", "--refresh"]).await;
    let merge = ["read-tree", "--no-recurse-submodules", "-m", "-u", &before, &wanted];
    private
        .run(&[&merge[..1], &["--dry-run"], &merge[1..]].concat())
        .await
        .map_err(|failed| in_the_way(&failed.error.message))?;
    let git = git.unstoppable();
    let target = manifest.head.to_string();
    if tip.is_none() && head.branch.as_deref() != Some(branch) {
        // A name that git cannot use fails here, before any file has changed.
        git.run(&["update-ref", "-m", "handoff", &reference, &target, ""]).await?;
    }
    private.unstoppable().run(&merge).await?;
    git.run(&["update-ref", "-m", "handoff", &reference, &target]).await?;
    git.run(&["symbolic-ref", "-m", "handoff", "HEAD", &reference]).await?;
    git.on_paths(&["reset", "--quiet", &target], &unstaged).await?;
    Ok(())
}

fn is_only_in_head(own: ObjectId, incoming: ObjectId, reader: &Reader) -> bool {
    let mut elsewhere = vec![incoming];
    for folder in ["refs/heads/", "refs/remotes/", "refs/thumb/"] {
        elsewhere.extend(reader.references(folder).unwrap_or_default().into_iter().map(|(_, tip)| tip));
    }
    !reader.walk(own, &elsewhere, 1).is_ok_and(|commits| commits.is_empty())
}

/// The files whose staged content is neither HEAD's nor the one on disk.
async fn only_in_index(git: Git<'_>) -> Result<Vec<String>> {
    let list = async |more: &[&str]| -> Result<Vec<String>> {
        let names = git.feed(&[&["diff", "--name-only", "--no-renames", "-z"], more].concat(), b"").await?;
        Ok(String::from_utf8_lossy(&names).split_terminator('\0').map(str::to_owned).collect())
    };
    let mut staged = list(&["--cached"]).await?;
    let changed = list(&[]).await?;
    staged.retain(|path| changed.contains(path));
    Ok(staged)
}

/// Whether a new file can go there. git would overwrite an ignored one without a word.
fn is_free(path: &str, repo: &Repo, deleted: &HashSet<&str>) -> bool {
    let is_going = |found: &Path| {
        found.strip_prefix(&repo.root).ok().and_then(Path::to_str).is_some_and(|name| deleted.contains(name))
    };
    let is_obstacle =
        |found: &Path| found.symlink_metadata().is_ok_and(|meta| !meta.is_dir()) && !is_going(found);
    let absolute = repo.root.join(path);
    if absolute.ancestors().take_while(|found| *found != repo.root).any(is_obstacle) {
        return false;
    }
    !absolute.is_dir()
        || !ignore::WalkBuilder::new(&absolute)
            .standard_filters(false)
            .build()
            .flatten()
            .any(|entry| is_obstacle(entry.path()))
}
