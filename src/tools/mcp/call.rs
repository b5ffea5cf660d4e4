//! A call to one of a server's tools: its card, and its result.

use super::paths::NamedPaths;
use super::{cause, failure, quoted, rule_name, with_server};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::secrets::{self, scan};
use crate::base::text;
use crate::clients::mcp::Server;
use crate::clients::mcp::content::Content;
use crate::state::setup::Setup;
use crate::system::attach;
use crate::tools::command_output;
use crate::tools::effect::Effect;
use crate::tools::scope::Scope;
use crate::types::event::{Card, Event, Outcome, Output};
use crate::types::log::Log;
use crate::types::permission::{GrantScope, Risk};
use serde_json::{Map, Value};

/// For the quotation marks, and thumb's remarks.
const ROOM_FOR_NOTES: usize = 1000;

pub(super) fn prepare(
    server: Server,
    tool: String,
    arguments: Map<String, Value>,
    scope: Scope<'_>,
) -> Result<Effect<'_>> {
    // A missing program costs no card.
    scope.install.mcp.check(&server)?;
    let shown = Value::from(arguments.clone());
    let body = format!("{tool} {shown:#}");
    if secrets::appear_in(body.as_bytes()) {
        return Err(Error::failed("Refused: the arguments hold one of the user's keys."));
    }
    let mut card = Card { body, is_code: true, ..Card::titled(format!("Use {}", server.name)) };
    let setup = Setup::read(scope.install, scope.repo, scope.store)?;
    let paths = NamedPaths::of(&shown, scope.repo);
    if !scope.by_user {
        paths.check_allowed(&setup)?;
    }
    card.warnings.extend(paths.warning());
    if server.config.url.is_some() && scan::holds_secret(&card.body) {
        card.warnings.push("This sends what looks like a secret.".to_owned());
    }
    let hash = hash_of(&server, &tool, shown);
    if was_cut_off(&hash, scope) {
        card.warnings
            .push("The same call was cut off, and may have happened. /recover settles that.".to_owned());
    }
    let risk = if card.warnings.is_empty() { Risk::Act } else { Risk::Grave };
    let is_plain = tool.chars().all(|c| c.is_ascii_alphanumeric() || "-_./".contains(c));
    card.warnings.extend(paths.hook_warning(&setup)?);
    let may_be_granted = card.warnings.is_empty();
    card.grant = (may_be_granted && is_plain).then(|| rule_name(&server, &tool));
    let grant_scope = GrantScope::Mcp { server: server.name.clone(), tool: tool.clone() };
    let action = async move { run(&server, &tool, arguments, scope).await };
    let mut effect = Effect::new(risk, card, "", action);
    effect.hash = hash;
    Ok(effect.with_grant_scope(may_be_granted.then_some(grant_scope)).commanded_if(scope.by_user))
}

/// The order of the keys does not make another call.
fn hash_of(server: &Server, tool: &str, mut arguments: Value) -> String {
    arguments.sort_all_objects();
    let definition = format!("{:?}", server.config);
    text::digest(&[server.name.as_str(), &definition, tool, &arguments.to_string()].map(str::as_bytes))
}

/// The run goes on after an unknown outcome, so this is what keeps the call from happening twice unasked.
fn was_cut_off(hash: &str, scope: Scope<'_>) -> bool {
    let log = Log(scope.events);
    let is_settled = |id: &str| {
        log.iter().any(|event| matches!(event, Event::Reconciled { receipt, .. } if receipt == id))
    };
    let unknown = log.results().filter(|result| result.outcome == Outcome::Unknown);
    let mut unsettled = unknown.filter_map(|result| result.receipt.as_deref()).filter(|id| !is_settled(id));
    unsettled.any(|id| log.receipts().any(|receipt| receipt.id == id && receipt.hash == hash))
}

async fn run(server: &Server, tool: &str, arguments: Map<String, Value>, scope: Scope<'_>) -> Result<Output> {
    let (answer, remarks) = with_server(server, scope, async |lease| lease.call(tool, arguments).await).await;
    let mut output = match answer {
        Ok(content) => output_of(server, content, scope),
        Err(error) if error.kind == ErrorKind::Unknown => cut_off(server, &error, scope),
        Err(error) => failure(server, &error, scope),
    };
    for remark in remarks {
        if !scope.by_user {
            output.text += &format!("\n{}", quoted(server, &remark));
        }
        output.events.push(Event::Notice { text: remark });
    }
    Ok(output)
}

/// The first line is repeated to the user, so it is thumb's own, and they hear the cause apart.
fn cut_off(server: &Server, error: &Error, scope: Scope<'_>) -> Output {
    if scope.by_user {
        return Output { is_unknown: true, ..Output::new("", error.to_string()) };
    }
    let text = format!("The call was cut off.\n{}", quoted(server, &error.to_string()));
    let events = vec![cause(error)];
    Output { is_unknown: true, events, ..Output::new("", text) }
}

fn output_of(server: &Server, content: Content, scope: Scope<'_>) -> Output {
    let Content { text, images, is_error } = content;
    let text = command_output::screened(&text::clip(&text, command_output::MAX_KEPT_BYTES), scope);
    let room = Scope { output_limit: scope.output_limit.saturating_sub(ROOM_FOR_NOTES), ..scope };
    let mut output = command_output::fitted(&text, room);
    output.summary = text::headline(&text, 40);
    output.is_failure = is_error;
    // The user asked for it, and reads it as it came.
    if !scope.by_user {
        output.text = quoted(server, &output.text);
    }
    for (index, bytes) in images.into_iter().enumerate() {
        match attach::image(bytes) {
            Ok(image) => output
                .events
                .push(Event::Image { name: format!("image {} from {}", index + 1, server.name), image }),
            Err(error) => output.text += &format!("\n[Image {} cannot be read: {error}]", index + 1),
        }
    }
    output
}
