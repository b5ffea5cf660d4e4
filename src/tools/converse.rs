//! The tools that only talk to the user: a question, the to-do list, and a plan to accept.

use super::Effect;
use crate::base::error::{Error, Result};
use crate::types::event::{Card, CardKind, Output};
use crate::types::message::Call;
use crate::types::permission::Risk;
use serde::Deserialize;

const MAX_CHOICES: usize = 9;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct AskArgs {
    question: String,
    choices: Option<Vec<String>>,
}

/// The user's answer is the result, so the effect itself has nothing to do.
pub(super) fn prepare_ask<'a>(args: AskArgs) -> Result<Effect<'a>> {
    let choices = args.choices.unwrap_or_default();
    if args.question.trim().is_empty()
        || choices.len() > MAX_CHOICES
        || choices.iter().any(|choice| choice.trim().is_empty())
    {
        return Err(Error::failed(format!(
            "ask needs a question and at most {MAX_CHOICES} choices, none of them blank."
        )));
    }
    let card = Card { kind: CardKind::Question(choices), body: args.question, ..Card::titled("Question") };
    Ok(always_asked(card, Output::new("yes", "The user answered: yes")))
}

#[derive(Deserialize)]
pub(super) struct PlanArgs {
    plan: String,
}

pub(super) fn prepare_plan<'a>(args: PlanArgs) -> Effect<'a> {
    let card = Card { kind: CardKind::Plan, body: args.plan, ..Card::titled("Start on this plan?") };
    let follow_up = Some("I accept the plan. Carry it out.".to_owned());
    always_asked(
        card,
        Output { follow_up, ..Output::new("accepted", "Planning is over: files may be changed again.") },
    )
}

fn always_asked<'a>(card: Card, output: Output) -> Effect<'a> {
    Effect { evidence: None, ..Effect::new(Risk::Grave, card, "", async { Ok(output) }) }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct TodoArgs {
    items: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum TodoState {
    Open,
    Done,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct TodoItem {
    pub(crate) state: TodoState,
    pub(crate) text: String,
}

impl TodoArgs {
    fn list(&self) -> Vec<TodoItem> {
        let item = |line: &String| {
            let line = line.trim().trim_start_matches("- ");
            let done = line.strip_prefix("[x]").or_else(|| line.strip_prefix("[X]"));
            let state = if done.is_some() { TodoState::Done } else { TodoState::Open };
            TodoItem { state, text: done.unwrap_or(line.trim_start_matches("[ ]")).trim().to_owned() }
        };
        self.items.iter().map(item).collect()
    }
}

pub(super) fn prepare_todo<'a>(args: TodoArgs) -> Effect<'a> {
    let done = args.list().iter().filter(|item| item.state == TodoState::Done).count();
    Effect::look(async move { Ok(Output::new(format!("{done}/{}", args.items.len()), "Shown to the user.")) })
}

/// The list, if `call` is a valid call to `todo`.
pub(crate) fn todo_list(call: &Call) -> Option<Vec<TodoItem>> {
    (call.name == "todo")
        .then(|| serde_json::from_str::<TodoArgs>(&call.arguments).ok())?
        .map(|args| args.list())
}
