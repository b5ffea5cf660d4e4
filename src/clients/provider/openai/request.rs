//! The body of a request to chat completions.

use crate::clients::provider::Endpoint;
use crate::clients::provider::table::{EffortField, Quirk, WebSearch};
use crate::types::effort::Effort;
use crate::types::message::{Call, Message, Part, Reply, Request, portable, short_alias};
use serde_json::{Value, json};

/// What Gemini takes in place of a signature, for a call that another model made.
const NO_SIGNATURE: &str = "skip_thought_signature_validator";

pub(super) fn body(endpoint: &Endpoint, request: Request<'_>) -> Value {
    let is_user = |message: &Message<'_>| matches!(message, Message::User(_) | Message::Image(_));
    let mut messages = vec![json!({"role": "system", "content": request.system})];
    // Many chat templates insist that roles alternate, so neighbouring user messages become one.
    for group in request.messages.chunk_by(|a, b| is_user(a) && is_user(b)) {
        let message = match &group[0] {
            Message::Assistant { reply, thinking } => assistant(endpoint, reply, *thinking),
            Message::Result { call, text, .. } => {
                json!({"role": "tool", "tool_call_id": call_id(endpoint, call), "content": text})
            }
            Message::User(_) | Message::Image(_) => {
                if endpoint.has(Quirk::NoUserAfterTool)
                    && messages.last().is_some_and(|last| last["role"] == "tool")
                {
                    messages.push(json!({"role": "assistant", "content": "Noted."}));
                }
                user(group)
            }
        };
        messages.push(message);
    }
    if endpoint.has(Quirk::CacheControl) && endpoint.model.contains("claude") {
        for index in [0, messages.len() - 1] {
            mark_for_cache(&mut messages[index]["content"]);
        }
    }
    let mut body = json!({"model": endpoint.model, "stream": true, "messages": messages});
    let limit = if endpoint.has(Quirk::MaxCompletionTokens) { "max_completion_tokens" } else { "max_tokens" };
    body[limit] = endpoint.max_tokens().into();
    if !endpoint.has(Quirk::NoStreamOptions) {
        body["stream_options"] = json!({"include_usage": true});
    }
    let functions = request.tools.iter().map(|tool| {
        json!({"type": "function", "function": {"name": tool.name, "description": tool.description, "parameters": tool.schema}})
    });
    let mut tools: Vec<Value> = functions.collect();
    if let WebSearch::Tool { kind, .. } = endpoint.row.web_search
        && request.offers_web_search
        && endpoint.has_web_search()
    {
        tools.push(json!({"type": kind}));
    }
    if !tools.is_empty() {
        body["tools"] = tools.into();
    }
    if let Some(effort) = endpoint.effort {
        set_effort(&mut body, effort, endpoint.row.effort);
    }
    body
}

fn set_effort(body: &mut Value, effort: Effort, field: EffortField) {
    match field {
        EffortField::ReasoningEffort => body["reasoning_effort"] = effort.api_name().into(),
        EffortField::Nested => body["reasoning"] = json!({"effort": effort.api_name()}),
        EffortField::WithSwitch if effort == Effort::Off => body["thinking"] = json!({"type": "disabled"}),
        EffortField::WithSwitch => {
            body["thinking"] = json!({"type": "enabled"});
            body["reasoning_effort"] = effort.api_name().into();
        }
        EffortField::Template => {
            body["chat_template_kwargs"] = json!({"enable_thinking": effort != Effort::Off})
        }
    }
}

fn user(group: &[Message<'_>]) -> Value {
    let mut texts = Vec::new();
    let mut parts = Vec::new();
    for message in group {
        match message {
            Message::User(text) => texts.push(text.as_ref()),
            Message::Image(image) => {
                let url = format!("data:{};base64,{}", image.media_type, image.base64);
                parts.push(json!({"type": "image_url", "image_url": {"url": url}}));
            }
            Message::Assistant { .. } | Message::Result { .. } => {}
        }
    }
    let text = texts.join("\n\n");
    if parts.is_empty() {
        return json!({"role": "user", "content": text});
    }
    parts.push(json!({"type": "text", "text": text}));
    json!({"role": "user", "content": parts})
}

fn assistant(endpoint: &Endpoint, reply: &Reply, thinking: bool) -> Value {
    let is_own = thinking && endpoint.wrote(reply);
    let mut message = json!({"role": "assistant", "content": reply.text()});
    if endpoint.has(Quirk::AlwaysReasoning) {
        message["reasoning_content"] = "".into();
    }
    if is_own && !endpoint.has(Quirk::NoReasoning) {
        for part in &reply.parts {
            let Part::Kept(Value::Object(fields)) = part else { continue };
            for (key, value) in fields {
                message[key] = value.clone();
            }
        }
    }
    let calls: Vec<Value> = reply.calls().map(|call| tool_call(endpoint, call, is_own)).collect();
    if !calls.is_empty() {
        message["tool_calls"] = calls.into();
        if reply.text().trim().is_empty() {
            message["content"] = Value::Null;
        }
    }
    message
}

fn tool_call(endpoint: &Endpoint, call: &Call, is_own: bool) -> Value {
    let function = json!({"name": portable(&call.name), "arguments": call.sendable_arguments().to_string()});
    let mut value = json!({"id": call_id(endpoint, &call.id), "type": "function", "function": function});
    if let Some(extra) = call.extra.as_ref().filter(|_| is_own) {
        value["extra_content"] = extra.clone();
    } else if !is_own && endpoint.has(Quirk::SignedCalls) {
        value["extra_content"] = json!({"google": {"thought_signature": NO_SIGNATURE}});
    }
    value
}

fn call_id(endpoint: &Endpoint, id: &str) -> String {
    let is_short = id.len() == 9 && id.bytes().all(|byte| byte.is_ascii_alphanumeric());
    if endpoint.has(Quirk::ShortIds) && !is_short { short_alias(id) } else { id.to_owned() }
}

fn mark_for_cache(content: &mut Value) {
    if content.is_string() {
        *content = json!([{"type": "text", "text": content.take()}]);
    }
    if let Some(last) = content.as_array_mut().and_then(|parts| parts.last_mut()) {
        last["cache_control"] = json!({"type": "ephemeral"});
    }
}
