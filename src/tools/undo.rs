//! `undo` and `redo`: a turn's file changes, taken back around whatever the user has done since.

use super::effect::Effect;
use super::file_change::{self, as_checked_out, change_of};
use super::scope::Scope;
use super::tool::{Offer, Preparing, Tool, ToolKind, UserCall};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::{secrets, text};
use crate::clients::git::changes::{self, FileChange};
use crate::clients::git::read;
use crate::state::checkpoints;
use crate::system::config::Config;
use crate::types::content::{Change, Content, Version};
use crate::types::diff;
use crate::types::event::{Card, Event, Evidence, Output, UndoMark};
use crate::types::permission::Risk;
use serde_json::{Value, json};
use std::collections::BTreeMap;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Undo {
    Back,
    Forward,
}

impl Tool for Undo {
    fn name(&self) -> &str {
        match self {
            Self::Back => "undo",
            Self::Forward => "redo",
        }
    }

    fn offer(&self, _: &Config) -> Offer {
        Offer::User
    }

    fn title(&self, _: &Value) -> String {
        self.name().to_owned()
    }

    fn kind(&self, _: &Value) -> ToolKind {
        ToolKind::Edit
    }

    fn prepare<'a>(&self, _: Value, scope: Scope<'a>) -> Preparing<'a> {
        Box::pin(prepare(*self, scope))
    }

    fn needs_receipt(&self, _: &Value, _: &str) -> bool {
        true
    }
}

impl Undo {
    pub(crate) fn call(self) -> UserCall {
        UserCall::new(self.name(), json!({}))
    }
}

async fn prepare(direction: Undo, scope: Scope<'_>) -> Result<Effect<'_>> {
    let key = scope.repo.key();
    let is_undone = direction == Undo::Back;
    let verb = direction.name();
    let turn = if is_undone { scope.store.undoable_turn(&key)? } else { scope.store.redoable_turn(&key)? };
    let turn = turn.ok_or_else(|| Error::failed(format!("There is nothing to {verb}.")))?;
    let mut by_path: BTreeMap<String, Vec<Change>> = BTreeMap::new();
    for mut change in scope.store.edits(&key, &turn)? {
        let steps = by_path.entry(change.path.clone()).or_default();
        if is_undone {
            std::mem::swap(&mut change.before, &mut change.after);
        }
        steps.insert(if is_undone { 0 } else { steps.len() }, change);
    }
    let mut planned = Vec::new();
    let mut left = Vec::new();
    for (path, steps) in by_path {
        match plan(&path, &steps, scope).await? {
            Ok(file) => planned.push(file),
            Err(reason) => left.push(format!("Left {path} as it is: {reason}.")),
        }
    }
    planned.retain(FileChange::is_changed);
    // Deletions first, since a file may have to give way to a folder of its name.
    planned.sort_by_key(|file| file.new.is_some());
    let mut card = Card::titled(verb);
    let is_older = is_undone && has_later_prompt(&turn, scope);
    if is_older {
        card = Card { diff: changes::diffs(&planned), ..Card::titled("Undo an earlier run?") };
        card.notes.push("The last run has no changes left to take back.".to_owned());
    }
    let head = scope.repo.git()?.map(|git| git.head()).transpose()?.unwrap_or_default();
    let commit = head.commit.map(|commit| commit.to_string());
    let head = format!("{} {}", head.branch.unwrap_or_default(), commit.unwrap_or_default());
    let has_moved = !is_undone && scope.store.head_at_undo(&key, &turn)?.is_some_and(|then| then != head);
    if has_moved {
        card = Card { diff: changes::diffs(&planned), ..Card::titled("Redo it here?") };
        card.notes.push("The branch or its commit has changed since the undo.".to_owned());
    }
    let mark = UndoMark { turn, is_undone, head: Some(head) };
    let evidence =
        Evidence::Files { changes: planned.iter().map(change_of).collect(), undo: Some(mark.clone()) };
    let exact = changes::fingerprint(&planned);
    let risk = if is_older || has_moved { Risk::Grave } else { Risk::Edit };
    let action = async move { execute(&planned, left, mark, scope) };
    Ok(Effect::new(risk, card, &exact, action).with_evidence(evidence).commanded_if(true))
}

/// Whether the user has said something to the model, in this session, since `turn`.
fn has_later_prompt(turn: &str, scope: Scope<'_>) -> bool {
    let mut current = "";
    let mut is_later = false;
    for event in scope.events {
        match &**event {
            Event::RunStarted { turn: started, .. } => {
                current = started;
                is_later &= current != turn;
            }
            Event::Prompt { .. } => is_later = current != turn,
            _ => {}
        }
    }
    is_later
}

/// Step by step, since the user may have edited the file between two of the turn's own changes.
async fn plan(path: &str, steps: &[Change], scope: Scope<'_>) -> Result<Result<FileChange, &'static str>> {
    let git = scope.repo.git()?;
    let load = async |version: &Option<Version>| {
        let Some(version) = version else { return Ok(None) };
        let recorded = checkpoints::recorded(scope.store, git.as_deref(), path, version)?;
        as_checked_out(recorded, path, scope).await.map(Some)
    };
    let id = |content: &Option<Content>| content.as_ref().map(|content| content.version.id.clone());
    let current = read::in_worktree(scope.repo, path)?;
    let is_kept = |content: &Content| content.bytes.as_ref().is_some_and(|bytes| !secrets::appear_in(bytes));
    let mut state = current.clone();
    for step in steps {
        let (from, to) = (load(&step.before).await?, load(&step.after).await?);
        if to.as_ref().is_some_and(|content| content.bytes.is_none()) {
            return Ok(Err("its content was not kept (too large, or it holds a key)"));
        }
        if to.is_none() && (step.is_moved_in || state.as_ref().is_some_and(|content| !is_kept(content))) {
            return Ok(Err("this may be its only copy"));
        }
        let bytes = |content: &Option<Content>| content.as_ref().and_then(|content| content.bytes.clone());
        let mut next = match (bytes(&from), bytes(&state), bytes(&to)) {
            _ if id(&state) == id(&from) || id(&state) == id(&to) => to.clone(),
            (Some(base), Some(ours), Some(theirs)) => match diff::merge(&base, &ours, &theirs) {
                Some(merged) => to.as_ref().map(|to| Content::new(merged, to.version.mode)),
                None => return Ok(Err("the same lines were edited since")),
            },
            _ => return Ok(Err("it was changed since")),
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

fn execute(
    planned: &[FileChange],
    mut left: Vec<String>,
    mark: UndoMark,
    scope: Scope<'_>,
) -> Result<Output> {
    let mut changes = Vec::new();
    for file in planned {
        match file_change::apply(file, scope) {
            Ok(()) => changes.push(change_of(file)),
            // Recovery then leaves this run next in line, as after a kill.
            Err(error) if error.kind == ErrorKind::Storage => return Err(error),
            Err(error) => left.push(error.message),
        }
    }
    let (done, opposite) = if mark.is_undone { ("Took back", "redo") } else { ("Put back", "undo") };
    let names: Vec<&str> = changes.iter().map(|change| change.path.as_str()).collect();
    let headline = match names.len() {
        0 => "No file was changed.".to_owned(),
        _ => format!("{done} the changes to {}. Say `{opposite}` to reverse this.", text::some_of(&names, 8)),
    };
    let summary = text::count(changes.len(), "file");
    let undo = (left.is_empty() || !changes.is_empty()).then_some(mark);
    let is_failure = !left.is_empty();
    left.insert(0, headline);
    Ok(Output { changes, undo, is_failure, ..Output::new(summary, left.join("\n")) })
}
