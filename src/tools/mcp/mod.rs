//! `mcp`: one tool for every server, so that the list of tools stays fixed and no schema is sent unasked.

pub(crate) mod attach;
mod call;
mod listing;
mod paths;

use super::effect::Effect;
use super::scope::Scope;
use super::tool::{Offer, Preparing, Tool, ToolKind, UserCall, check_deny, first_text, of_type, parse};
use crate::base::error::{Error, Result};
use crate::base::text;
use crate::clients::mcp::content::UNTRUSTED;
use crate::clients::mcp::{Answer, Caller, Lease, Question, Server};
use crate::state::mcp_servers::Servers;
use crate::system::config::Config;
use crate::types::event::{Card, CardKind, Decision, Event, Output};
use serde::Deserialize;
use serde_json::{Map, Value, json};
use std::cell::RefCell;

pub(crate) const NAME: &str = "mcp";
/// With this, the whole tool stays under 300 bytes of each request.
const MAX_NAMES_BYTES: usize = 54;

pub(super) struct Mcp;

fn offer(names: &[&str]) -> Offer {
    if names.is_empty() {
        return Offer::User;
    }
    let fits = |count: &usize| names[..*count].join(" ").len() <= MAX_NAMES_BYTES;
    let shown = (1..=names.len()).take_while(fits).last().unwrap_or(0);
    let more = if shown < names.len() { " …" } else { "" };
    Offer::to_model(
        NAME,
        &format!("Omit tool or server to list them. Servers: {}{more}", names[..shown].join(" ")),
        &[],
        json!({"server": of_type("string"), "tool": of_type("string"), "arguments": of_type("object")}),
    )
}

fn servers(scope: Scope<'_>) -> Servers {
    Servers::find(scope.install, scope.repo, scope.store)
}

impl Tool for Mcp {
    fn name(&self) -> &str {
        NAME
    }

    fn offer(&self, config: &Config) -> Offer {
        offer(&config.mcp.keys().map(String::as_str).collect::<Vec<_>>())
    }

    fn offer_in(&self, scope: Scope<'_>) -> Offer {
        offer(&servers(scope).names())
    }

    fn title(&self, arguments: &Value) -> String {
        let words = [NAME, first_text(arguments, &["server"]), first_text(arguments, &["tool"])];
        words.join(" ").trim_end().to_owned()
    }

    /// A server's hint that a tool only reads is only its claim.
    fn kind(&self, arguments: &Value) -> ToolKind {
        if first_text(arguments, &["tool"]).trim().is_empty() { ToolKind::Look } else { ToolKind::Command }
    }

    /// A server may ask a question, and only one card waits at a time.
    fn may_overlap(&self, _: &Value) -> bool {
        false
    }

    fn prepare<'a>(&self, arguments: Value, scope: Scope<'a>) -> Preparing<'a> {
        Box::pin(async move { prepare(parse(NAME, arguments)?, scope) })
    }
}

/// What `/mcp [SERVER [TOOL [JSON]]]` means.
pub(crate) fn user_call(words: &str) -> UserCall {
    let (server, rest) = first_word(words);
    let (tool, arguments) = first_word(rest);
    let given = [("server", server), ("tool", tool), ("arguments", arguments)];
    UserCall::new(NAME, given.into_iter().filter(|(_, word)| !word.is_empty()).collect())
}

fn first_word(words: &str) -> (&str, &str) {
    let words = words.trim();
    words.split_once(char::is_whitespace).unwrap_or((words, ""))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct McpArgs {
    server: Option<String>,
    #[serde(alias = "tool_name", alias = "name")]
    tool: Option<String>,
    #[serde(default, alias = "args", alias = "input", alias = "parameters")]
    arguments: Value,
}

fn prepare(args: McpArgs, scope: Scope<'_>) -> Result<Effect<'_>> {
    let given =
        |word: Option<String>| word.map(|word| word.trim().to_owned()).filter(|word| !word.is_empty());
    let arguments = as_object(args.arguments)?;
    let tool = given(args.tool);
    let servers = servers(scope);
    let server = match (given(args.server), &servers.usable[..]) {
        (Some(name), _) => servers.named(&name)?,
        (None, _) if tool.is_none() => {
            return Ok(Effect::look(async move { Ok(listing::servers(&servers, scope)) }));
        }
        (None, [only]) => only.clone(),
        (None, _) => {
            return Err(Error::failed("The call names no `server`.")
                .hint(format!("Choose from: {}.", servers.names().join(", "))));
        }
    };
    check_allowed(&server, tool.as_deref().unwrap_or_default(), scope)?;
    match tool {
        Some(tool) => call::prepare(server, tool, arguments, scope),
        None => Ok(Effect::look(async move { listing::of_server(&server, &arguments, scope).await })),
    }
}

/// Many models send an object as a string of JSON.
fn as_object(arguments: Value) -> Result<Map<String, Value>> {
    let decoded = match arguments {
        Value::Null => json!({}),
        Value::String(text) if text.trim().is_empty() => json!({}),
        Value::String(text) => serde_json::from_str(&text).unwrap_or_default(),
        other => other,
    };
    let Value::Object(arguments) = decoded else {
        return Err(Error::failed("The tool's `arguments` are not a JSON object.")
            .hint(r#"Write them like {"path": "a.txt"}, with straight quotes."#));
    };
    Ok(arguments)
}

/// How `deny` and grants name a tool, as other agents do.
fn rule_name(server: &Server, tool: &str) -> String {
    format!("mcp__{}__{tool}", server.name)
}

/// With no `tool`, whether the server may be used at all.
fn check_allowed(server: &Server, tool: &str, scope: Scope<'_>) -> Result<()> {
    let as_titled = [NAME, &server.name, tool].map(str::to_owned).to_vec();
    let spellings = [vec![rule_name(server, tool)], vec![format!("mcp__{}", server.name)], as_titled];
    check_deny(&spellings, &scope.install.config)
}

/// Does `work` with the running server, whose questions become cards. Also returns what thumb has to remark.
async fn with_server<T>(
    server: &Server,
    scope: Scope<'_>,
    work: impl AsyncFnOnce(&mut Lease<'_>) -> Result<T>,
) -> (Result<T>, Vec<String>) {
    let remarks = RefCell::new(Vec::new());
    let ask = async |question: Question| {
        let asked = text::one_line(&question.text, 300);
        let answer = ask(server, question, scope).await;
        if matches!(answer, Answer::Absent) && !scope.launcher.cancel.is_cancelled() {
            remarks
                .borrow_mut()
                .push(format!("{} asked a question, which nobody answered: {asked}", server.name));
        }
        answer
    };
    let caller = Caller {
        cancel: scope.launcher.cancel,
        progress: scope.launcher.progress,
        ask: Some(&|question| Box::pin(ask(question))),
    };
    let check_again = || {
        if servers(scope).named(&server.name)? == *server {
            return Ok(());
        }
        Err(Error::failed(format!("The MCP server {} changed during the wait for it.", server.name))
            .hint("Try again."))
    };
    let outcome = match scope.install.mcp.open_checked(server, caller, check_again).await {
        Ok(mut lease) => {
            let outcome = work(&mut lease).await;
            remarks.borrow_mut().extend(lease.new_warning());
            outcome
        }
        Err(error) => Err(error),
    };
    (outcome, remarks.take())
}

async fn ask(server: &Server, question: Question, scope: Scope<'_>) -> Answer {
    let Some(user) = scope.user else { return Answer::Absent };
    // `thumb approve` with no note.
    let plain_yes = question.choices.first().filter(|choice| *choice == "Yes").cloned().unwrap_or_default();
    let card = Card {
        kind: CardKind::Question(question.choices),
        body: question.text,
        notes: vec!["Your answer is stored, so give no password.".to_owned()],
        ..Card::titled(format!("{} asks", server.name))
    };
    match user.ask(card).await {
        Some(Decision::Answer(answer)) => Answer::Text(answer),
        Some(decision) if decision.approves() => Answer::Text(plain_yes),
        Some(Decision::Deny(_)) => Answer::Declined,
        _ => Answer::Absent,
    }
}

/// A server must not be able to end its own quotation, and go on as thumb.
fn quoted(server: &Server, words: &str) -> String {
    let words = words.trim_end().replace("</mcp", "<\\/mcp");
    format!("{UNTRUSTED}\n<mcp server={:?}>\n{words}\n</mcp>", server.name)
}

/// For words that may be partly a server's. The user reads them as they came.
fn marked(server: &Server, words: &str, scope: Scope<'_>) -> String {
    if scope.by_user { words.to_owned() } else { quoted(server, words) }
}

/// An error may repeat what the server answered or printed.
fn failure(server: &Server, error: &Error, scope: Scope<'_>) -> Output {
    if scope.by_user {
        return Output::new("", error.to_string()).failing();
    }
    let text = quoted(server, &error.to_string());
    Output { events: vec![cause(error)], ..Output::new("failed", text).failing() }
}

/// A line of its own, since the user sees the model's calls folded.
fn cause(error: &Error) -> Event {
    Event::Notice { text: text::one_line(&error.message, 400) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tool_stays_small_however_many_servers_there_are() {
        let long = "x".repeat(64);
        for names in [
            vec!["a"],
            vec!["github", "playwright", "sentry", "context7", "postgres"],
            vec!["notes"; 99],
            vec![&long],
        ] {
            let Offer::Model(spec) = offer(&names) else { panic!() };
            let function =
                json!({"name": spec.name, "description": spec.description, "parameters": spec.schema});
            let sent = json!({"type": "function", "function": function}).to_string();
            assert!(sent.len() < 299, "{sent}");
        }
        assert!(matches!(offer(&[]), Offer::User));
    }
}
