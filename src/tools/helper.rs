//! `task`: handing a search or a review to a helper that can only read. `agent/step/helper.rs` runs it.

use super::effect::Effect;
use super::scope::Scope;
use super::tool::{Offer, Preparing, Tool, ToolKind, UserCall, first_text, of_type, parse};
use super::{git, read, search};
use crate::base::error::Error;
use crate::system::config::Config;
use crate::types::event::Output;
use crate::types::message::{Call, ToolSpec};
use serde::Deserialize;
use serde_json::{Value, json};

const NAME: &str = "task";

pub(super) struct TaskTool;

impl Tool for TaskTool {
    fn name(&self) -> &str {
        NAME
    }

    fn offer(&self, _: &Config) -> Offer {
        let description = "Hand a long search or review to a read-only helper.";
        Offer::to_model(NAME, description, &["prompt"], json!({"prompt": of_type("string")}))
    }

    fn title(&self, arguments: &Value) -> String {
        format!("task {}", first_text(arguments, &["prompt"]))
    }

    fn kind(&self, _: &Value) -> ToolKind {
        ToolKind::Look
    }

    /// Two at once could each spend what is left of the budget.
    fn may_overlap(&self, _: &Value) -> bool {
        false
    }

    fn prepare<'a>(&self, arguments: Value, _: Scope<'a>) -> Preparing<'a> {
        Box::pin(async move {
            let TaskArgs { prompt } = parse(NAME, arguments)?;
            if prompt.trim().is_empty() {
                return Err(Error::failed("task needs a `prompt` that says all the helper must know."));
            }
            Ok(Effect::look(async { Ok(Output { for_helper: Some(prompt), ..Output::default() }) }))
        })
    }
}

#[derive(Deserialize)]
struct TaskArgs {
    prompt: String,
}

pub(crate) fn call(prompt: &str) -> UserCall {
    UserCall::new(NAME, json!({"prompt": prompt}))
}

pub(super) fn prompt_of(call: &Call) -> Option<String> {
    let arguments = serde_json::from_str::<TaskArgs>(&call.arguments).ok().filter(|_| call.name == NAME);
    arguments.map(|arguments| arguments.prompt)
}

/// What a helper is offered.
pub(crate) fn specs(config: &Config) -> Vec<ToolSpec> {
    let git = Offer::to_model(
        git::GitTool.name(),
        "Look at the repo. `diff` is the uncommitted changes, and `show` is the commit `ref`.",
        &["action"],
        json!({"action": {"type": "string", "enum": ["status", "diff", "log", "show"]}, "ref": of_type("string")}),
    );
    let spec = |offer| if let Offer::Model(spec) = offer { Some(spec) } else { None };
    [read::Read.offer(config), search::Search.offer(config), git].into_iter().filter_map(spec).collect()
}
