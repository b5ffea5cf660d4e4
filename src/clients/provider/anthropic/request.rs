//! The body of a Messages request.

use crate::clients::provider::Endpoint;
use crate::types::message::{Message, Part, Reply, Request, portable};
use serde_json::{Value, json};

pub(super) fn body(endpoint: &Endpoint, request: Request<'_>) -> Value {
    let author = endpoint.author();
    let mut turns: Vec<(&str, Vec<Value>)> = Vec::new();
    for message in request.messages {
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
                ("assistant", blocks(reply, *thinking && reply.author == author))
            }
        };
        match turns.last_mut() {
            Some((last_role, content)) if *last_role == role => content.extend(blocks),
            _ => turns.push((role, blocks)),
        }
    }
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
    if !request.tools.is_empty() {
        let tools = request.tools.iter();
        body["tools"] =
            tools.map(|tool| json!({"name": tool.name, "description": tool.description, "input_schema": tool.schema})).collect();
    }
    body["messages"] =
        turns.into_iter().map(|(role, content)| json!({"role": role, "content": content})).collect();
    body
}

fn blocks(reply: &Reply, thinking: bool) -> Vec<Value> {
    let is_said = |part: &Part| match part {
        Part::Text(text) => !text.trim().is_empty(),
        Part::Call(_) => true,
        Part::Kept(_) => false,
    };
    // The API refuses blank text, and a reply that ends in thinking.
    let end = reply.parts.iter().rposition(is_said).map_or(0, |last| last + 1);
    let sendable = reply.parts[..end].iter().filter_map(|part| match part {
        Part::Text(text) => is_said(part).then(|| json!({"type": "text", "text": text})),
        Part::Call(call) => Some(json!({
            "type": "tool_use", "id": portable(&call.id), "name": portable(&call.name), "input": call.sendable_arguments(),
        })),
        Part::Kept(block) => thinking.then(|| block.clone()),
    });
    sendable.collect()
}
