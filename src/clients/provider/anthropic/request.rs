//! The body of a request to Messages.

use crate::clients::provider::Endpoint;
use crate::clients::provider::table::Quirk;
use crate::types::effort::Effort;
use crate::types::message::{Message, Part, Reply, Request, StopReason, portable};
use serde_json::{Value, json};
use std::collections::HashSet;

/// In one request.
const MAX_SEARCHES: u32 = 5;
const LEAST_BUDGET: u64 = 1024;

/// A role and its content blocks.
type Turn = (&'static str, Vec<Value>);

pub(super) fn body(endpoint: &Endpoint, request: Request<'_>) -> Value {
    let mut turns = turns(endpoint, request.messages);
    drop_unfinished_searches(&mut turns);
    // The newest block writes the cache. The one that the last request marked reads it, however
    // many blocks have come since: a marker looks back only 20.
    for (_, content) in turns.iter_mut().rev().filter(|(role, _)| *role == "user").take(2) {
        if let Some(block) = content.last_mut() {
            block["cache_control"] = json!({"type": "ephemeral"});
        }
    }
    let mut body = json!({
        "model": endpoint.model,
        "max_tokens": endpoint.max_tokens(),
        "stream": true,
        "system": [{"type": "text", "text": request.system, "cache_control": {"type": "ephemeral"}}],
    });
    set_thinking(&mut body, endpoint, &turns);
    let mut tools: Vec<Value> = request
        .tools
        .iter()
        .map(|tool| json!({"name": tool.name, "description": tool.description, "input_schema": tool.schema}))
        .collect();
    if endpoint.has(Quirk::EagerArguments) && endpoint.model.starts_with("claude") {
        tools.iter_mut().for_each(|tool| tool["eager_input_streaming"] = true.into());
    }
    if request.offers_web_search && endpoint.has_web_search() {
        tools.push(json!({"type": "web_search_20250305", "name": "web_search", "max_uses": MAX_SEARCHES}));
    }
    if !tools.is_empty() {
        body["tools"] = tools.into();
    }
    // `json!` would copy the whole history.
    let message =
        |(role, content): Turn| Value::from_iter([("role", Value::from(role)), ("content", content.into())]);
    body["messages"] = turns.into_iter().map(message).collect();
    body
}

fn turns(endpoint: &Endpoint, messages: &[Message<'_>]) -> Vec<Turn> {
    let mut turns: Vec<Turn> = Vec::new();
    for message in messages {
        let (role, blocks) = match message {
            Message::User(text) => ("user", vec![json!({"type": "text", "text": text})]),
            Message::Image(image) => {
                let source = json!({"type": "base64", "media_type": image.media_type, "data": image.base64});
                ("user", vec![json!({"type": "image", "source": source})])
            }
            Message::Result { call, text, is_error } => {
                let mut block =
                    json!({"type": "tool_result", "tool_use_id": portable(call), "content": text});
                if *is_error {
                    block["is_error"] = true.into();
                }
                ("user", vec![block])
            }
            Message::Assistant { reply, thinking } => {
                ("assistant", blocks(reply, *thinking && endpoint.wrote(reply)))
            }
        };
        match turns.last_mut() {
            Some((last_role, content)) if *last_role == role => content.extend(blocks),
            _ if blocks.is_empty() => {}
            _ => turns.push((role, blocks)),
        }
    }
    turns
}

fn is_thinking(block: &Value) -> bool {
    block["type"] == "thinking" || block["type"] == "redacted_thinking"
}

fn blocks(reply: &Reply, is_own: bool) -> Vec<Value> {
    let sendable = reply.parts.iter().filter_map(|part| match part {
        Part::Call(call) => Some(json!({
            "type": "tool_use", "id": portable(&call.id), "name": portable(&call.name), "input": call.sendable_arguments(),
        })),
        Part::Kept(block) => is_own.then(|| block.clone()),
        // The API refuses blank text.
        _ if part.text().is_none_or(|text| text.trim().is_empty()) => None,
        Part::Block { block, .. } if is_own => Some(block.clone()),
        _ => Some(json!({"type": "text", "text": part.text()})),
    });
    let mut blocks: Vec<Value> = sendable.collect();
    // It also refuses a reply that ends in thinking, unless that is to go on.
    while reply.stop_reason != StopReason::Paused && blocks.last().is_some_and(is_thinking) {
        blocks.pop();
    }
    blocks
}

/// A search runs in one reply and may have its result in the next. If that never came, or the half before
/// it is no longer sent, the API refuses the other half.
fn drop_unfinished_searches(turns: &mut Vec<Turn>) {
    let ids = |kind: &str, key: &str| -> HashSet<String> {
        let blocks = turns.iter().flat_map(|(_, content)| content).filter(|block| block["type"] == kind);
        blocks.map(|block| block[key].to_string()).collect()
    };
    let begun = ids("server_tool_use", "id");
    let finished = ids("web_search_tool_result", "tool_use_id");
    if begun == finished {
        return;
    }
    let has_prompt = |(role, content): &Turn| {
        *role == "user" && content.iter().any(|block| block["type"] != "tool_result")
    };
    let settled = turns.iter().rposition(has_prompt).unwrap_or(0);
    for (index, (_, content)) in turns.iter_mut().enumerate() {
        content.retain(|block| match block["type"].as_str() {
            Some("server_tool_use") => index > settled || finished.contains(&block["id"].to_string()),
            Some("web_search_tool_result") => begun.contains(&block["tool_use_id"].to_string()),
            _ => true,
        });
        while index < settled && content.last().is_some_and(is_thinking) {
            content.pop();
        }
    }
    turns.retain(|(_, content)| !content.is_empty());
}

fn set_thinking(body: &mut Value, endpoint: &Endpoint, turns: &[Turn]) {
    let Some(effort) = endpoint.effort else { return };
    // Servers that imitate the API know only the older form.
    let takes_budget = endpoint.info.takes_budget.unwrap_or(!endpoint.model.starts_with("claude"));
    if effort == Effort::Off {
        body["thinking"] = json!({"type": "disabled"});
    } else if !takes_budget {
        body["thinking"] = json!({"type": "adaptive", "display": "summarized"});
        body["output_config"] = json!({"effort": effort.max(Effort::Low).name()});
    } else {
        let wanted = match effort {
            Effort::Off | Effort::Minimal | Effort::Low => 2048,
            Effort::Medium => 8192,
            Effort::High => 16_384,
            Effort::XHigh | Effort::Max => 32_000,
        };
        let budget = (endpoint.max_tokens() / 2).min(wanted);
        if budget >= LEAST_BUDGET && !is_in_unthinking_turn(turns) {
            body["thinking"] = json!({"type": "enabled", "budget_tokens": budget});
        }
    }
}

/// With a budget, thinking cannot be turned on between a call and its result.
fn is_in_unthinking_turn(turns: &[Turn]) -> bool {
    let is_prompt = |(role, content): &Turn| {
        *role == "user" && content.iter().all(|block| block["type"] != "tool_result")
    };
    let first_reply = turns.iter().rposition(is_prompt).and_then(|prompt| turns.get(prompt + 1));
    first_reply.is_some_and(|(_, content)| !content.first().is_some_and(is_thinking))
}
