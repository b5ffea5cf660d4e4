//! `rewind`: taking back the file changes of a session's later prompts, in the fork that stops before them.

use super::bash::Bash;
use super::effect::Effect;
use super::file_change::change_of;
use super::hand_edit::is_hand_edit;
use super::scope::Scope;
use super::tool::{Offer, Preparing, Tool, ToolKind, UserCall, parse};
use super::undo_plan::UndoPlan;
use crate::base::error::{Error, Result};
use crate::base::text;
use crate::clients::git::changes;
use crate::system::config::Config;
use crate::types::carried;
use crate::types::content::Change;
use crate::types::event::{Card, Event, Evidence, Output};
use crate::types::message::Call;
use crate::types::permission::Risk;
use serde::Deserialize;
use serde_json::{Value, json};
use std::collections::HashSet;

const NAME: &str = "rewind";

pub(super) struct Rewind;

impl Tool for Rewind {
    fn name(&self) -> &str {
        NAME
    }

    fn offer(&self, _: &Config) -> Offer {
        Offer::User
    }

    fn title(&self, _: &Value) -> String {
        NAME.to_owned()
    }

    fn kind(&self, _: &Value) -> ToolKind {
        ToolKind::Edit
    }

    fn prepare<'a>(&self, arguments: Value, scope: Scope<'a>) -> Preparing<'a> {
        Box::pin(async move { prepare(parse(NAME, arguments)?, scope).await })
    }
}

/// `before` counts the prompts of `session` from 1.
pub(crate) fn call(session: &str, before: usize) -> UserCall {
    UserCall::new(NAME, json!({"session": session, "before": before}))
}

/// The model is not told of one. Its conversation is as it was then, and so are the files.
pub(crate) fn is_one(call: &Call) -> bool {
    call.name == NAME
}

#[derive(Deserialize)]
struct RewindArgs {
    session: String,
    before: usize,
}

/// What the dropped part of the session did.
#[derive(Default)]
struct Dropped {
    /// Oldest first. An undo is among them, and so cancels what it took back.
    changes: Vec<Change>,
    has_commits: bool,
    has_carried_runs: bool,
}

fn dropped(args: &RewindArgs, scope: Scope<'_>) -> Result<Dropped> {
    let mut dropped = Dropped::default();
    let mut prompts = 0;
    let mut is_carried = false;
    let mut turn = String::new();
    // What the user did by hand is not the prompts' doing, and nor is an undo of that.
    let mut own_calls = HashSet::new();
    let mut own_turns = HashSet::new();
    for (_, event) in scope.store.events(&args.session)? {
        match event {
            Event::RunStarted { turn: next, .. } => {
                is_carried =
                    carried::is_carried(&next) || scope.store.was_elsewhere(&next, &scope.repo.key())?;
                turn = next;
            }
            // An earlier rewind took back what is not in this session. An undo of it is this session's own change.
            Event::Phrase { call, .. } if is_one(&call) => drop(own_calls.insert(call.id)),
            Event::Phrase { call, .. } if is_hand_edit(&call) || Bash.name() == call.name => {
                own_calls.insert(call.id);
                own_turns.insert(turn.clone());
            }
            Event::Result(result)
                if own_calls.contains(&result.call)
                    || result.output.undo.as_ref().is_some_and(|undone| own_turns.contains(&undone.turn)) => {
            }
            Event::Prompt { .. } => prompts += 1,
            Event::Result(_) if prompts >= args.before && is_carried => dropped.has_carried_runs = true,
            Event::Result(result) if prompts >= args.before => {
                dropped.has_commits |= !result.output.committed.is_empty();
                dropped.changes.extend(result.output.changes);
            }
            _ => {}
        }
    }
    Ok(dropped)
}

async fn prepare(args: RewindArgs, scope: Scope<'_>) -> Result<Effect<'_>> {
    if scope.store.session(&args.session)?.is_none_or(|session| session.repo != scope.repo.key()) {
        return Err(Error::failed(format!("The session {} is no longer in this folder.", args.session)));
    }
    let Dropped { changes, has_commits, has_carried_runs } = dropped(&args, scope)?;
    let was_cut_off = changes.iter().any(|change| change.is_found_later);
    let plan = UndoPlan::new(changes, true, scope).await?;
    let mut card = Card::titled(NAME);
    if was_cut_off {
        card = Card { diff: changes::diffs(&plan.files), ..Card::titled("Rewind a run that was cut off?") };
        card.warnings.push("Some of these changes may be your own. `undo` brings them back.".to_owned());
    }
    let notes = [
        (has_commits, "Commits stay, so what they hold now shows as changed."),
        (has_carried_runs, "What was done on another machine, in a worktree or by another agent stays."),
    ];
    let notes = notes.into_iter().filter_map(|(applies, note)| applies.then_some(note)).collect();
    let evidence = Evidence::Files { changes: plan.files.iter().map(change_of).collect(), undo: None };
    let exact = changes::fingerprint(&plan.files);
    let risk = if was_cut_off { Risk::Grave } else { Risk::Edit };
    let action = async move { execute(&plan, notes, scope) };
    Ok(Effect::new(risk, card, &exact, action).with_evidence(evidence).commanded_if(true))
}

fn execute(plan: &UndoPlan, notes: Vec<&str>, scope: Scope<'_>) -> Result<Output> {
    let (changes, left) = plan.apply(scope)?;
    let names: Vec<&str> = changes.iter().map(|change| change.path.as_str()).collect();
    let mut lines = vec![match names.len() {
        0 => "No file was changed.".to_owned(),
        _ => format!("Took back the changes to {}. Say `undo` to reverse this.", text::some_of(&names, 8)),
    }];
    let is_failure = !left.is_empty();
    lines.extend(left);
    lines.extend(notes.into_iter().map(str::to_owned));
    let summary = text::count(changes.len(), "file");
    Ok(Output { changes, is_failure, ..Output::new(summary, lines.join("\n")) })
}
