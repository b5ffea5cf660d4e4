//! `undo` and `redo`: a turn's file changes, taken back around whatever the user has done since.

use super::effect::Effect;
use super::file_change::change_of;
use super::scope::Scope;
use super::session_changes;
use super::tool::{Offer, Preparing, Tool, ToolKind, UserCall};
use super::undo_plan::UndoPlan;
use crate::base::error::{Error, Result};
use crate::base::text;
use crate::clients::git::changes;
use crate::system::config::Config;
use crate::types::content::Change;
use crate::types::event::{Card, Event, Evidence, Output, UndoMark};
use crate::types::log::Log;
use crate::types::message::Call;
use crate::types::permission::Risk;
use serde_json::{Value, json};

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

pub(crate) fn is_one(call: &Call) -> bool {
    [Undo::Back, Undo::Forward].iter().any(|tool| tool.name() == call.name)
}

async fn prepare(direction: Undo, scope: Scope<'_>) -> Result<Effect<'_>> {
    let key = scope.repo.key();
    let is_undone = direction == Undo::Back;
    let verb = direction.name();
    let log = Log(scope.events);
    let turn = if is_undone {
        scope.store.undoable_turn(&key, &session_changes::turns(log))?
    } else {
        session_changes::redoable_turn(log, &key, scope.store)?
    };
    let turn = turn.ok_or_else(|| Error::failed(format!("There is nothing to {verb}.")))?;
    let mut edits = scope.store.edits(&key, &turn)?;
    let was_shared = claim_shared_overwrites(&mut edits, scope)?;
    let was_cut_off = is_undone && edits.iter().any(|change| change.is_found_later);
    let plan = UndoPlan::new(edits, is_undone, scope).await?;
    let planned = &plan.files;
    let mut card = Card::titled(verb);
    let is_older = is_undone && has_later_prompt(&turn, scope);
    if is_older {
        card = Card { diff: changes::diffs(planned), ..Card::titled("Undo an earlier run?") };
        card.notes.push("The last run has no changes left to take back.".to_owned());
    }
    if was_cut_off {
        card = Card { diff: changes::diffs(planned), ..Card::titled("Undo a run that was cut off?") };
        card.warnings.push("Some of these changes may be your own. `redo` brings them back.".to_owned());
    }
    if was_shared {
        card = Card { diff: changes::diffs(planned), ..Card::titled(format!("Really {verb} all of this?")) };
        card.warnings.push("Some may be another session's, which was at work then.".to_owned());
    }
    let head = scope.repo.git()?.map(|git| git.head()).transpose()?.unwrap_or_default();
    let commit = head.commit.map(|commit| commit.to_string());
    let head = format!("{} {}", head.branch.unwrap_or_default(), commit.unwrap_or_default());
    let has_moved = !is_undone && scope.store.head_at_undo(&key, &turn)?.is_some_and(|then| then != head);
    if has_moved {
        card = Card { diff: changes::diffs(planned), ..Card::titled("Redo it here?") };
        card.notes.push("The branch or its commit has changed since the undo.".to_owned());
    }
    let mark = UndoMark { turn, is_undone, head: Some(head) };
    let evidence =
        Evidence::Files { changes: planned.iter().map(change_of).collect(), undo: Some(mark.clone()) };
    let exact = changes::fingerprint(planned);
    let risk = if is_older || was_shared || was_cut_off || has_moved { Risk::Grave } else { Risk::Edit };
    let action = async move { execute(&plan, mark, scope) };
    Ok(Effect::new(risk, card, &exact, action).with_evidence(evidence).commanded_if(true))
}

/// A change that may be another session's is left alone, unless it replaced uncommitted work, which would then be
/// out of reach. Returns whether there is such a one.
fn claim_shared_overwrites(edits: &mut [Change], scope: Scope<'_>) -> Result<bool> {
    let mut has_any = false;
    for change in edits.iter_mut().filter(|change| change.is_shared) {
        if let Some(before) = &change.before
            && scope.store.blob(&before.id)?.is_some()
        {
            change.is_shared = false;
            has_any = true;
        }
    }
    Ok(has_any)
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

fn execute(plan: &UndoPlan, mark: UndoMark, scope: Scope<'_>) -> Result<Output> {
    scope.store.identify(&mark.turn, &plan.identified)?;
    let (changes, mut left) = plan.apply(scope)?;
    let (done, opposite) = if mark.is_undone { ("Took back", "redo") } else { ("Put back", "undo") };
    let names: Vec<&str> = changes.iter().map(|change| change.path.as_str()).collect();
    let headline = match names.len() {
        0 => "No file was changed.".to_owned(),
        _ => format!("{done} the changes to {}. Say `{opposite}` to reverse this.", text::some_of(&names, 8)),
    };
    let summary = text::count(changes.len(), "file");
    let is_failure = !left.is_empty();
    // A run that can never be taken back must not bar the way to those before it.
    let is_passed_over = plan.files.is_empty() && !plan.is_worth_retrying();
    if is_passed_over && is_failure && mark.is_undone {
        left.push("The next `undo` takes the run before this one.".to_owned());
    }
    let undo = (is_passed_over || !changes.is_empty()).then_some(mark);
    left.insert(0, headline);
    Ok(Output { changes, undo, is_failure, ..Output::new(summary, left.join("\n")) })
}
