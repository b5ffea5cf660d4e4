//! `todo`: the list that the model shows on a long task.

use super::effect::Effect;
use super::repair;
use super::scope::Scope;
use super::tool::{Offer, Preparing, Tool, ToolKind, of_type, parse};
use crate::system::config::Config;
use crate::types::event::Output;
use crate::types::message::Call;
use serde::Deserialize;
use serde_json::{Value, json};

const NAME: &str = "todo";

pub(super) struct Todo;

impl Tool for Todo {
    fn name(&self) -> &str {
        NAME
    }

    fn offer(&self, _: &Config) -> Offer {
        Offer::to_model(
            NAME,
            "Show your to-do list on a long task. Send all of it; start an item with \"[x] \" when done.",
            &["items"],
            json!({
                "items": {"type": "array", "items": of_type("string")},
            }),
        )
    }

    fn title(&self, _: &Value) -> String {
        NAME.to_owned()
    }

    fn kind(&self, _: &Value) -> ToolKind {
        ToolKind::Look
    }

    fn prepare<'a>(&self, arguments: Value, _: Scope<'a>) -> Preparing<'a> {
        Box::pin(async move {
            let TodoArgs { items } = parse(NAME, arguments)?;
            let done = items.iter().filter(|line| item(line).state == TodoState::Done).count();
            let output = Output::new(format!("{done}/{}", items.len()), "Shown to the user.");
            Ok(Effect::look(async { Ok(output) }))
        })
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct TodoArgs {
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

fn item(line: &str) -> TodoItem {
    let line = line.trim().trim_start_matches("- ");
    let (state, text) = match line.strip_prefix("[x]").or_else(|| line.strip_prefix("[X]")) {
        Some(text) => (TodoState::Done, text),
        None => (TodoState::Open, line.trim_start_matches("[ ]")),
    };
    TodoItem { state, text: text.trim().to_owned() }
}

/// The list, if `call` is a valid call to `todo`.
pub(crate) fn todo_list(call: &Call) -> Option<Vec<TodoItem>> {
    let (_, arguments) =
        repair::repair(&call.name, &repair::parsed(call).ok()?).filter(|(tool, _)| *tool == NAME)?;
    let TodoArgs { items } = serde_json::from_value(arguments).ok()?;
    Some(items.iter().map(|line| item(line)).collect())
}
