//! `ask`: a question for the user.

use super::effect::Effect;
use super::scope::Scope;
use super::tool::{Offer, Preparing, Tool, ToolKind, first_text, of_type, parse};
use crate::base::error::{Error, Result};
use crate::system::config::Config;
use crate::types::event::{Card, CardKind, Output};
use serde::Deserialize;
use serde_json::{Value, json};

const MAX_CHOICES: usize = 9;

pub(super) struct AskTool;

impl Tool for AskTool {
    fn name(&self) -> &str {
        "ask"
    }

    fn offer(&self, _: &Config) -> Offer {
        Offer::to_model(
            self.name(),
            "Ask the user when you cannot go on otherwise. Short `choices` become buttons.",
            &["question"],
            json!({
                "question": of_type("string"),
                "choices": {"type": "array", "items": of_type("string")},
            }),
        )
    }

    fn title(&self, arguments: &Value) -> String {
        format!("ask {}", first_text(arguments, &["question"]))
    }

    fn kind(&self, _: &Value) -> ToolKind {
        ToolKind::Look
    }

    fn prepare<'a>(&self, arguments: Value, _: Scope<'a>) -> Preparing<'a> {
        Box::pin(async move { prepare(parse("ask", arguments)?) })
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct AskArgs {
    question: String,
    choices: Option<Vec<String>>,
}

/// The user's answer is the result, so the effect itself has nothing to do.
fn prepare<'a>(args: AskArgs) -> Result<Effect<'a>> {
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
    Ok(Effect::question(card, Output::new("yes", "The user answered: yes")))
}
