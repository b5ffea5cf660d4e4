//! Learning, after a kill or a lost reply, whether an effect happened.

use super::git::{checkout, commit, pull_recovery, push, tag};
use super::review::bytes;
use super::scope::Scope;
use crate::base::error::Result;
use crate::base::{files, text};
use crate::clients::git::Reader;
use crate::clients::git::history::RemoteBranch;
use crate::clients::git::read;
use crate::state::checkpoints;
use crate::types::content::{Change, Version};
use crate::types::diff;
use crate::types::event::{Evidence, Outcome, Output};
use std::collections::HashSet;

/// The outcome, and an output whose text says what shows it.
pub(crate) async fn examine(evidence: &Evidence, scope: Scope<'_>) -> Result<(Outcome, Output)> {
    let found = |outcome, text: &str| Ok((outcome, Output::new("", text)));
    match evidence {
        Evidence::None => match scope.repo.git()?.as_deref().and_then(Reader::unfinished) {
            Some(operation) => found(
                Outcome::Unknown,
                &format!(
                    "A {operation} is half done. `git {operation} --abort` takes it back, and returns any uncommitted work."
                ),
            ),
            None => {
                let left = checkout::settle(scope).await?;
                found(Outcome::Unknown, &format!("Nothing records whether it finished.{left}"))
            }
        },
        Evidence::Job => found(Outcome::Succeeded, "The job has ended."),
        Evidence::Files { changes, undo } => {
            let (outcome, mut output) = examine_files(changes, scope)?;
            if undo.is_some() && outcome == Outcome::Unknown {
                // Left unmarked, the same run is next in line, and its files that are done need no change.
                return found(Outcome::Failed, "Only some files were changed. Say it again to finish.");
            }
            output.undo = undo.clone().filter(|_| !output.changes.is_empty());
            Ok((outcome, output))
        }
        Evidence::Command { snapshot } => Ok((Outcome::Unknown, examine_command(*snapshot, scope)?)),
        Evidence::Commit(commit) => commit::examine(commit, scope).await,
        Evidence::Tag { remote, name, id } => tag::examine(remote, name, id, scope).await,
        Evidence::Push { remote, branch, commit, known_tip } => {
            let target = RemoteBranch { remote: remote.clone(), branch: branch.clone() };
            push::examine(&target, commit, known_tip.as_deref(), scope).await
        }
        Evidence::Pull { before } => {
            pull_recovery::settle(before.as_deref().map(str::parse).transpose()?, scope).await
        }
        Evidence::Branch { name } => {
            let left = checkout::settle(scope).await?;
            if scope.repo.require_git()?.head()?.branch.as_ref() == Some(name) {
                found(Outcome::Succeeded, &format!("The repo is on {name}."))
            } else {
                found(Outcome::Failed, &format!("The repo is not on {name}.{left}"))
            }
        }
    }
}

fn examine_command(snapshot: i64, scope: Scope<'_>) -> Result<Output> {
    let mut output = Output::new("", "The command may have finished, done part of its work, or not started.");
    let Some(before) = scope.store.snapshot(snapshot)? else { return Ok(output) };
    let now = checkpoints::take(scope.repo, scope.store, scope.launcher.cancel)?;
    let changes = checkpoints::changes_between(&before, &now, scope.repo)?;
    let paths: Vec<&str> = changes.iter().map(|change| change.path.as_str()).collect();
    let changed = if paths.is_empty() { "none".to_owned() } else { text::some_of(&paths, 20) };
    output.text += &format!(" Files changed since it began, by it or by the user: {changed}.");
    // The user may have worked since the kill. So undo gets only the files that have lost uncommitted lines.
    for change in changes.into_iter().filter(|change| before.files.contains_key(&change.path)) {
        let Some(old) = change.before.as_ref().map(|old| scope.store.blob(&old.id)).transpose()?.flatten()
        else {
            continue;
        };
        let now = read::in_worktree(scope.repo, &change.path)?;
        let kept: HashSet<&[u8]> = diff::lines(bytes(&now)).into_iter().collect();
        if !diff::lines(&old).iter().all(|line| kept.contains(line)) {
            output.changes.push(Change { is_found_later: true, ..change });
        }
    }
    if !output.changes.is_empty() {
        output.text += " If it overwrote uncommitted work, `undo` returns that.";
    }
    Ok(output)
}

fn examine_files(changes: &[Change], scope: Scope<'_>) -> Result<(Outcome, Output)> {
    let mut done = Vec::new();
    let mut untouched = 0;
    for change in changes {
        let _ = std::fs::remove_file(files::staging_path(&scope.repo.root.join(&change.path)));
        let now = read::in_worktree(scope.repo, &change.path)?.map(|content| content.version.id);
        let is_now = |side: &Option<Version>| side.as_ref().map(|version| &version.id) == now.as_ref();
        if is_now(&change.after) {
            done.push(change.clone());
        } else if is_now(&change.before) {
            untouched += 1;
        }
    }
    let (outcome, text) = if done.len() == changes.len() {
        (Outcome::Succeeded, "The file holds the change.")
    } else if untouched == changes.len() {
        (Outcome::Failed, "The file is as it was before: nothing was written.")
    } else {
        (Outcome::Unknown, "The files are neither all as they were nor all as they would have been.")
    };
    Ok((outcome, Output { changes: done, ..Output::new("", text) }))
}
