//! What there is: the servers with their states, and what one of them offers.

use super::{NAME, check_allowed, failure, marked, quoted, with_server};
use crate::base::error::{ErrorKind, Result};
use crate::base::text;
use crate::clients::mcp::{Lease, Server, State, requests};
use crate::state::mcp_servers::Servers;
use crate::tools::scope::Scope;
use crate::types::event::{Event, Output};
use crate::types::log::Log;
use rmcp::model::Tool;
use serde_json::{Map, Value, json};

const MAX_INSTRUCTIONS_BYTES: usize = 2000;
/// For the quotation marks, and thumb's remarks.
const ROOM_FOR_NOTES: usize = 800;

/// Starts none of them.
pub(super) fn servers(servers: &Servers, scope: Scope<'_>) -> Output {
    let state =
        |server: &Server| match check_allowed(server, "", scope).map(|()| scope.install.mcp.state(server)) {
            Ok(State::Idle) => format!("· {}: starts when it is used", server.name),
            Ok(State::Running { warning: None }) => format!("✓ {}: running", server.name),
            Ok(State::Running { warning: Some(warning) }) => {
                format!("! {}: running. {}", server.name, marked(server, &warning, scope))
            }
            Ok(State::Failed(error)) => format!("✗ {}", marked(server, &error.to_string(), scope)),
            Err(denied) => format!("✗ {}: {}", server.name, denied.message),
        };
    let mut lines: Vec<String> = servers.usable.iter().map(state).collect();
    if scope.by_user {
        lines.extend(servers.unused.iter().map(|(_, reason)| format!("! {reason}")));
        let tools = Log(scope.events).preamble().map(|(_, tools)| tools);
        let next_step = if servers.usable.is_empty() {
            "No MCP server is in use. Add one with `thumb mcp add`, then start thumb again."
        } else if tools.is_some_and(|tools| !tools.iter().any(|tool| tool.name == NAME)) {
            "This session began without MCP. For the agent to use it, say /new."
        } else {
            "Say /mcp NAME to see what one has."
        };
        lines.push(next_step.to_owned());
    }
    Output::new(text::count(servers.usable.len(), "server"), lines.join("\n"))
}

pub(super) async fn of_server(
    server: &Server,
    arguments: &Map<String, Value>,
    scope: Scope<'_>,
) -> Result<Output> {
    let (output, remarks) = with_server(server, scope, async |lease| {
        let mut tools = lease.tools().await?;
        tools.retain(|tool| check_allowed(server, &tool.name, scope).is_ok());
        let summary = text::count(tools.len(), "tool");
        let text = if scope.by_user {
            for_user(server, &tools, lease).await?
        } else {
            for_model(server, &tools, arguments, lease, scope.output_limit.saturating_sub(ROOM_FOR_NOTES))?
        };
        Ok(Output::new(summary, text))
    })
    .await;
    let mut output = match output {
        Err(error) if error.kind != ErrorKind::Cancelled => failure(server, &error, scope),
        other => other?,
    };
    output.events.extend(remarks.into_iter().map(|text| Event::Notice { text }));
    Ok(output)
}

/// Each as the user would write it.
async fn for_user(server: &Server, tools: &[Tool], lease: &mut Lease<'_>) -> Result<String> {
    let name = &server.name;
    let tools: Vec<&str> = tools.iter().map(|tool| &*tool.name).collect();
    let mut lines =
        vec![format!("Tools: {}", if tools.is_empty() { "none".to_owned() } else { tools.join(", ") })];
    let prompts = lease.prompts().await?;
    lines.extend((!prompts.is_empty()).then(|| "Prompts, to run:".to_owned()));
    lines.extend(prompts.iter().map(|prompt| format!("/{name}:{}", requests::usage(prompt))));
    let resources = lease.resources().await?;
    lines.extend((!resources.is_empty()).then(|| "Resources, to name in a prompt:".to_owned()));
    lines.extend(resources.iter().map(|resource| format!("@{name}:{}", resource.uri)));
    Ok(text::clean(&lines.join("\n")))
}

/// Every schema if they fit. Otherwise the names, and the model asks for the schemas that it needs.
fn for_model(
    server: &Server,
    tools: &[Tool],
    arguments: &Map<String, Value>,
    lease: &Lease<'_>,
    room: usize,
) -> Result<String> {
    let wanted =
        arguments.get("tools").and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_str);
    let find = |name| Ok(&tools[lease.find("tool", name, tools.iter().map(|tool| &*tool.name))?]);
    let chosen: Vec<&Tool> = wanted.map(find).collect::<Result<_>>()?;
    if !chosen.is_empty() {
        return Ok(quoted(server, &text::clip(&chosen.into_iter().map(in_full).collect::<String>(), room)));
    }
    let instructions = lease
        .instructions()
        .map(|words| text::clip(&text::clean(&words), MAX_INSTRUCTIONS_BYTES.min(room / 4)) + "\n\n");
    let with_instructions = |list: String| instructions.clone().unwrap_or_default() + &list;
    let whole = with_instructions(tools.iter().map(in_full).collect());
    if whole.len() <= room {
        return Ok(quoted(server, if tools.is_empty() { "It has no tools." } else { &whole }));
    }
    let width = (room * 3 / 4 / tools.len().max(1)).min(160);
    let in_brief = |tool: &Tool| {
        let about = text::one_line(description(tool), width.saturating_sub(tool.name.len() + 6));
        text::clean(&format!("{}: {about}\n", tool.name))
    };
    let brief = text::clip(&with_instructions(tools.iter().map(in_brief).collect()), room);
    Ok(quoted(server, &brief)
        + "\n[For the schemas, send this again with `arguments`: {\"tools\": [NAMES]}.]")
}

fn description(tool: &Tool) -> &str {
    tool.description.as_deref().unwrap_or_default()
}

fn in_full(tool: &Tool) -> String {
    let mut schema = Map::clone(&tool.input_schema);
    schema.shift_remove("$schema");
    text::clean(&format!("{}: {}\n{}\n", tool.name, description(tool).trim(), json!(schema)))
}
