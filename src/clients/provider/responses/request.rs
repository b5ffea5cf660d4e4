//! The body of a request to Responses.

use crate::clients::provider::Endpoint;
use crate::clients::provider::stream::items;
use crate::clients::provider::table::{EffortField, Quirk};
use crate::types::effort::Effort;
use crate::types::message::{Call, Message, Part, Reply, Request, portable};
use serde_json::{Value, json};

const LEAST_OUTPUT_TOKENS: u64 = 16;
/// A chat plan takes functions only inside a namespace.
const NAMESPACE: &str = "thumb";

pub(super) fn body(endpoint: &Endpoint, request: Request<'_>) -> Value {
    let mut body =
        json!({"model": endpoint.model, "stream": true, "store": false, "instructions": request.system});
    if !endpoint.has(Quirk::ChatPlan) {
        body["max_output_tokens"] = endpoint.max_tokens().max(LEAST_OUTPUT_TOKENS).into();
    }
    if let Some(session) = request.session {
        body["prompt_cache_key"] = session.into();
    }
    match endpoint.effort {
        Some(effort) if endpoint.row.effort == EffortField::Template => {
            body["chat_template_kwargs"] = json!({"enable_thinking": effort != Effort::Off});
        }
        Some(Effort::Off) => body["reasoning"] = json!({"effort": "none"}),
        Some(effort) => {
            body["reasoning"] = json!({"effort": effort.api_name(), "summary": "auto"});
            body["include"] = json!(["reasoning.encrypted_content"]);
        }
        None => {}
    }
    let tools = tools(endpoint, request);
    if !tools.is_empty() {
        body["tools"] = tools.into();
    }
    body["input"] = input(endpoint, request.messages).into();
    body
}

fn tools(endpoint: &Endpoint, request: Request<'_>) -> Vec<Value> {
    // Without `strict: false`, optional arguments become required and are filled with blanks.
    let functions = request.tools.iter().map(|tool| {
        json!({"type": "function", "name": tool.name, "description": tool.description, "parameters": tool.schema, "strict": false})
    });
    let mut tools: Vec<Value> = functions.collect();
    if endpoint.has(Quirk::ChatPlan) && !tools.is_empty() {
        tools = vec![
            json!({"type": "namespace", "name": NAMESPACE, "description": "Work in the repo.", "tools": tools}),
        ];
    }
    if request.offers_web_search && endpoint.has_web_search() {
        tools.push(json!({"type": "web_search"}));
    }
    tools
}

fn input(endpoint: &Endpoint, messages: &[Message<'_>]) -> Vec<Value> {
    let mut input: Vec<Value> = Vec::new();
    for message in messages {
        let part = match message {
            Message::User(text) => json!({"type": "input_text", "text": text}),
            Message::Image(image) => {
                let url = format!("data:{};base64,{}", image.media_type, image.base64);
                json!({"type": "input_image", "image_url": url, "detail": "auto"})
            }
            Message::Result { call, text, .. } => {
                input
                    .push(json!({"type": "function_call_output", "call_id": portable(call), "output": text}));
                continue;
            }
            Message::Assistant { reply, thinking } => {
                input.extend(output_items(endpoint, reply, *thinking && endpoint.wrote(reply)));
                continue;
            }
        };
        match input
            .last_mut()
            .filter(|last| last["role"] == "user")
            .and_then(|last| last["content"].as_array_mut())
        {
            Some(content) => content.push(part),
            None => input.push(json!({"role": "user", "content": [part]})),
        }
    }
    input
}

fn is_reasoning(item: &Value) -> bool {
    item["type"] == "reasoning"
}

/// Whole and in order for the model that wrote them. An item's id ties it to the reasoning before it, so
/// where one item cannot go back, no id does.
fn output_items(endpoint: &Endpoint, reply: &Reply, is_own: bool) -> Vec<Value> {
    let cannot_go_back = |part: &Part| match part {
        Part::Kept(item) => {
            is_reasoning(item) && !item["encrypted_content"].is_string() && items(&item["content"]).is_empty()
        }
        // It was cut off, or thumb took reasoning out of it.
        Part::Text(_) => true,
        Part::Call(_) | Part::Block { .. } | Part::Search(_) => false,
    };
    let is_whole = is_own && !reply.parts.iter().any(cannot_go_back);
    let sendable = reply.parts.iter().filter_map(|part| match part {
        Part::Kept(item) | Part::Block { block: item, .. } if is_whole => Some(item.clone()),
        Part::Call(call) => Some(function_call(endpoint, call, is_whole)),
        _ => {
            let text = part.text().map(str::trim).filter(|text| !text.is_empty())?;
            Some(json!({"type": "message", "role": "assistant", "content": text}))
        }
    });
    let mut items: Vec<Value> = sendable.collect();
    // Reasoning is refused without the item that followed it.
    while items.last().is_some_and(is_reasoning) {
        items.pop();
    }
    items
}

fn function_call(endpoint: &Endpoint, call: &Call, is_whole: bool) -> Value {
    let mut item = match &call.extra {
        Some(rest @ Value::Object(_)) if is_whole => rest.clone(),
        _ if endpoint.has(Quirk::ChatPlan) => json!({"namespace": NAMESPACE}),
        _ => json!({}),
    };
    let is_sound = call.parsed_arguments().is_ok() && !call.arguments.trim().is_empty();
    item["type"] = "function_call".into();
    item["call_id"] = portable(&call.id).into();
    item["name"] = portable(&call.name).into();
    item["arguments"] = if is_sound { call.arguments.as_str() } else { "{}" }.into();
    item
}
