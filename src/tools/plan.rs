//! `plan`: putting the model's plan to the user, which ends plan mode if they accept it.

use super::effect::Effect;
use super::scope::Scope;
use super::tool::{Offer, Preparing, Tool, ToolKind, UserCall, parse};
use crate::system::config::Config;
use crate::types::event::{Card, CardKind, Output};
use serde::Deserialize;
use serde_json::{Value, json};

const NAME: &str = "plan";

pub(super) struct PlanTool;

impl Tool for PlanTool {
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
        ToolKind::Look
    }

    fn prepare<'a>(&self, arguments: Value, _: Scope<'a>) -> Preparing<'a> {
        Box::pin(async move {
            let PlanArgs { plan } = parse(NAME, arguments)?;
            let card = Card { kind: CardKind::Plan, body: plan, ..Card::titled("Start on this plan?") };
            let accepted = Output {
                ends_planning: true,
                follow_up: Some("I accept the plan. Carry it out.".to_owned()),
                ..Output::new("accepted", "Planning is over: files may be changed again.")
            };
            Ok(Effect::question(card, accepted))
        })
    }
}

pub(crate) fn call(plan: &str) -> UserCall {
    UserCall::new(NAME, json!({"plan": plan}))
}

#[derive(Deserialize)]
struct PlanArgs {
    plan: String,
}
