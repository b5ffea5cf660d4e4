//! What an undo or a redo would do to each file, and why it leaves the others alone.

use super::file_change::{self, as_checked_out};
use super::scope::Scope;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::{files, secrets, text};
use crate::clients::git::changes::FileChange;
use crate::clients::git::{read, walk};
use crate::state::checkpoints::{self, MAX_KEPT_BYTES};
use crate::types::content::{self, Change, Content, Version};
use crate::types::diff;
use std::collections::{BTreeMap, HashMap, HashSet};

const NAMES_SHOWN: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Obstacle {
    Conflict,
    ChangedSince,
    Shared,
    Excluded,
    NotKept,
    OnlyCopy,
    NoRoom,
}

impl Obstacle {
    fn words(self) -> &'static str {
        match self {
            Self::Conflict => "the same lines were edited since",
            Self::ChangedSince => "changed since",
            Self::Shared => "the change may be another session's",
            Self::Excluded => "excluded files are not kept",
            Self::NotKept => "the content was not kept (past the checkpoint limits, or with a key in it)",
            Self::OnlyCopy => "there may be no other copy",
            Self::NoRoom => "there is no room to keep a copy",
        }
    }
}

#[derive(Default)]
pub(super) struct UndoPlan {
    pub(super) files: Vec<FileChange>,
    /// The content ids of the files that the turn knows only by their stamps: by path, then stamp.
    pub(super) identified: HashMap<(String, String), String>,
    left: BTreeMap<Obstacle, Vec<String>>,
}

impl UndoPlan {
    /// Takes `edits`, which are oldest first, back or forward.
    pub(super) async fn new(edits: Vec<Change>, is_back: bool, scope: Scope<'_>) -> Result<Self> {
        let mut paths: Vec<_> = content::steps_by_path(edits).into_iter().collect();
        paths.sort_by_cached_key(|(path, _)| walk::is_rebuildable(path));
        let mut plan = Self::default();
        let mut unrestored = HashSet::new();
        // Whatever is replaced is kept for the way back. For these files, that takes new room.
        let mut stamped_bytes = 0;
        let total = paths.len();
        for (done, (path, mut steps)) in paths.into_iter().enumerate() {
            if scope.launcher.cancel.is_cancelled() {
                return Err(Error::cancelled());
            }
            report_progress("Reading", done, total, scope);
            for step in &mut steps {
                step.is_moved_in &= is_back;
                if is_back {
                    std::mem::swap(&mut step.before, &mut step.after);
                }
            }
            if is_back {
                steps.reverse();
            }
            let stamp = steps.first().and_then(|step| step.before.clone()).filter(Version::is_stamp);
            let planned = if stamp.is_some() && stamped_bytes >= MAX_KEPT_BYTES {
                Err(Obstacle::NoRoom)
            } else {
                plan_file(&path, &steps, scope).await?
            };
            match planned {
                Ok(file) if !file.is_changed() => {}
                Ok(file) => {
                    if let (Some(stamp), Some(Content { version, bytes: Some(bytes) })) = (stamp, &file.old) {
                        stamped_bytes += bytes.len() as u64;
                        plan.identified.insert((path, stamp.id), version.id.clone());
                    }
                    plan.files.push(file);
                }
                Err(obstacle) => {
                    if obstacle == Obstacle::NotKept {
                        unrestored.extend(steps.into_iter().filter_map(|step| Some(step.after?.id)));
                    }
                    plan.left.entry(obstacle).or_default().push(path);
                }
            }
        }
        // A renamed file that cannot get its old name back keeps its new one.
        let is_last_copy = |file: &mut FileChange| {
            file.new.is_none() && file.old.as_ref().is_some_and(|old| unrestored.contains(&old.version.id))
        };
        for file in plan.files.extract_if(.., is_last_copy) {
            plan.left.entry(Obstacle::OnlyCopy).or_default().push(file.path);
        }
        // Deletions first, since a file may have to give way to a folder of its name.
        plan.files.sort_by_key(|file| file.new.is_some());
        Ok(plan)
    }

    /// Returns the changes that were made, and a line for whatever was left alone.
    pub(super) fn apply(&self, scope: Scope<'_>) -> Result<(Vec<Change>, Vec<String>)> {
        let mut changes = Vec::new();
        let mut left = self.left_lines();
        // Stop waits for this, since half an undo is no state that the user has asked for.
        for (done, file) in self.files.iter().enumerate() {
            report_progress("Restoring", done, self.files.len(), scope);
            match file_change::apply(file, scope) {
                Ok(()) => changes.push(file_change::change_of(file)),
                // Recovery then leaves this run next in line, as after a kill.
                Err(error) if error.kind == ErrorKind::Storage => return Err(error),
                Err(error) => left.push(error.message),
            }
        }
        Ok((changes, left))
    }

    /// A line for each reason to leave files alone.
    fn left_lines(&self) -> Vec<String> {
        let line = |(obstacle, paths): (&Obstacle, &Vec<String>)| {
            let state = if paths.len() == 1 { "it is" } else { "they are" };
            format!("Left {} as {state}: {}.", text::some_of(paths, NAMES_SHOWN), obstacle.words())
        };
        self.left.iter().map(line).collect()
    }

    /// Whether the user could clear the way for a file that is left, by taking back their own edit.
    pub(super) fn is_worth_retrying(&self) -> bool {
        self.left.keys().any(|obstacle| matches!(obstacle, Obstacle::Conflict | Obstacle::ChangedSince))
    }
}

fn report_progress(verb: &str, done: usize, total: usize, scope: Scope<'_>) {
    if done > 0 && done.is_multiple_of(100) {
        (scope.launcher.progress)(format!("{verb} {done} of {total} files"));
    }
}

/// Step by step, since the user may have edited the file between two of the turn's own changes.
async fn plan_file(path: &str, steps: &[Change], scope: Scope<'_>) -> Result<Result<FileChange, Obstacle>> {
    if steps.iter().any(|step| step.is_shared) {
        return Ok(Err(Obstacle::Shared));
    }
    let git = scope.repo.git()?;
    let current = read::in_worktree(scope.repo, path)?;
    // After the read, so that a stamp which still holds vouches for what was read.
    let stamp = read::metadata(scope.repo, path).ok().map(|meta| files::stamp(&meta));
    let load = async |version: &Option<Version>| {
        let Some(version) = version else { return Ok(None) };
        if Some(&version.id) == stamp.as_ref() {
            return Ok(current.clone());
        }
        let recorded = checkpoints::recorded(scope.store, git.as_deref(), path, version)?;
        as_checked_out(recorded, path, scope).await.map(Some)
    };
    let id = |content: &Option<Content>| content.as_ref().map(|content| content.version.id.clone());
    let bytes = |content: &Option<Content>| content.as_ref().and_then(|content| content.bytes.clone());
    let is_keepable =
        |content: &Content| content.bytes.as_ref().is_some_and(|bytes| !secrets::appear_in(bytes));
    let is_excluded = scope.repo.is_excluded(path);
    let mut state = current.clone();
    for step in steps {
        let from = load(&step.before).await?;
        let mut to = load(&step.after).await?;
        if id(&state) == id(&to) {
            // Only its mode can be left to change, and the file itself has the bytes.
            to = to.map(|to| Content { bytes: bytes(&state), ..to });
        } else if is_excluded && state.is_some() && step.before.as_ref().map(|it| it.id.clone()) != id(&state)
        {
            // With no copy for the way back, only a content that the model wrote or git holds may go.
            return Ok(Err(Obstacle::Excluded));
        } else if to.as_ref().is_some_and(|content| content.bytes.is_none()) {
            return Ok(Err(if is_excluded { Obstacle::Excluded } else { Obstacle::NotKept }));
        } else if step.is_moved_in || !state.as_ref().is_none_or(is_keepable) {
            return Ok(Err(Obstacle::OnlyCopy));
        }
        let mut next = match (bytes(&from), bytes(&state), bytes(&to)) {
            _ if id(&state) == id(&from) || id(&state) == id(&to) => to.clone(),
            (Some(base), Some(ours), Some(theirs)) => match diff::merge(&base, &ours, &theirs) {
                Some(merged) => to.as_ref().map(|to| Content::new(merged, to.version.mode)),
                None => return Ok(Err(Obstacle::Conflict)),
            },
            (None, ..) if from.is_some() => return Ok(Err(Obstacle::NotKept)),
            _ => return Ok(Err(Obstacle::ChangedSince)),
        };
        // A mode that this step did not change is the user's to keep.
        if let (Some(next), Some(state), Some(from)) = (&mut next, &state, &from)
            && from.version.mode == next.version.mode
        {
            next.version.mode = state.version.mode;
        }
        state = next;
    }
    Ok(Ok(FileChange::new(path, current, state)))
}
