//! `trust`: the card on which the user accepts a repo's servers, hooks and allow rules.

use super::effect::Effect;
use super::scope::Scope;
use super::tool::{Offer, Preparing, Tool, ToolKind, UserCall, first_text};
use crate::base::error::{Error, Result};
use crate::state::setup::Setup;
use crate::system::config::Config;
use crate::system::process;
use crate::types::command;
use crate::types::event::{Card, Output};
use crate::types::permission::Risk;
use serde_json::{Value, json};

const NAME: &str = "trust";

pub(super) struct Trust;

impl Tool for Trust {
    fn name(&self) -> &str {
        NAME
    }

    fn offer(&self, _: &Config) -> Offer {
        Offer::User
    }

    fn title(&self, arguments: &Value) -> String {
        format!("{NAME} {}", first_text(arguments, &["words"]))
    }

    fn kind(&self, _: &Value) -> ToolKind {
        ToolKind::External
    }

    fn prepare<'a>(&self, arguments: Value, scope: Scope<'a>) -> Preparing<'a> {
        Box::pin(async move { prepare(first_text(&arguments, &["words"]), scope) })
    }
}

/// With the words after `/trust`.
pub(crate) fn call(words: &str) -> UserCall {
    UserCall::new(NAME, json!({"words": words}))
}

fn prepare<'a>(words: &str, scope: Scope<'a>) -> Result<Effect<'a>> {
    if process::descends_from_a_command() {
        return Err(Error::failed("Trust cannot be given from a command that thumb started.")
            .hint("Run it in your own shell."));
    }
    let setup = Setup::read(scope.install, scope.repo, scope.store)?;
    match command::bare(words).trim_start_matches(['-', '—']) {
        "" => {}
        "revoke" | "off" => {
            let revoke =
                async move { setup.revoke().map(|_| Output::new("revoked", "This repo is not trusted.")) };
            return Ok(
                Effect::new(Risk::Act, Card::titled("Take the trust back"), "", revoke).commanded_if(true)
            );
        }
        _ => return Err(Error::failed("Say /trust, or /trust revoke.")),
    }
    let standing = setup.standing()?;
    if !standing.is_waiting() {
        let text = if standing.items.is_empty() {
            "This repo has no MCP servers, hooks or allow rules to trust."
        } else {
            "This repo is trusted. `/trust revoke` takes that back."
        };
        return Ok(Effect::new(Risk::Look, Card::default(), "", async move { Ok(Output::new("", text)) }));
    }
    let card = Card {
        warnings: standing.change().into_iter().collect(),
        body: standing.describe(),
        is_code: true,
        notes: vec!["These run as you, with no sandbox.".to_owned()],
        ..Card::titled("Trust this repo?")
    };
    let digest = standing.digest();
    let accept = async move { setup.trust().map(|()| Output::new("trusted", "This repo is trusted.")) };
    Ok(Effect::new(Risk::Grave, card, &digest, accept))
}
