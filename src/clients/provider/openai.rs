//! OpenAI's chat completions, and the many servers that imitate it: the body of a request, and a reply
//! rebuilt from its chunks.

use super::Endpoint;
use super::stream::{self, Assembler, Delta, StreamEnd, append};
use super::table::Quirk;
use super::wire::WireFormat;
use crate::types::message::{Call, Message, Part, Reply, Request, StopReason, Usage, portable, short_alias};
use serde_json::{Value, json};

pub(super) const CHAT_COMPLETIONS: WireFormat = WireFormat {
    path: "chat/completions",
    has_version,
    headers: &[],
    key_header: |key| ("authorization", format!("Bearer {key}")),
    models_query: &[],
    body,
    assembler: || Box::<Chunks>::default(),
};

/// The version need not come last: Gemini's path is `/v1beta/openai`.
fn has_version(base_path: &str) -> bool {
    let mut after_v = base_path.split('/').filter_map(|segment| segment.strip_prefix('v'));
    after_v.any(|rest| rest.starts_with(char::is_numeric))
}

fn body(endpoint: &Endpoint, request: Request<'_>) -> Value {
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
    if !request.tools.is_empty() {
        let functions = request.tools.iter().map(|tool| {
            json!({"type": "function", "function": {"name": tool.name, "description": tool.description, "parameters": tool.schema}})
        });
        body["tools"] = functions.collect();
        if endpoint.model.starts_with("gpt-5.6") {
            // On this endpoint it takes tools only with reasoning off.
            body["reasoning_effort"] = "none".into();
        }
    }
    body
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
    let is_own = thinking && reply.author == endpoint.author();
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

#[derive(Default)]
struct Chunks {
    text: String,
    /// The reasoning fields, under the names that they came with.
    reasoning: Option<Value>,
    details: Vec<Value>,
    calls: Vec<(Option<u64>, Call)>,
    reply: Reply,
}

fn non_empty(value: &Value) -> Option<&str> {
    value.as_str().filter(|text| !text.is_empty())
}

impl Chunks {
    fn content(&mut self, content: &Value, emit: &mut dyn FnMut(Delta)) {
        // Mistral sends a list of parts, of which some are thinking.
        let parts = content.as_array().into_iter().flatten().filter(|part| part["type"] == "text");
        for piece in parts.map(|part| &part["text"]).chain([content]).filter_map(non_empty) {
            self.text += piece;
            emit(Delta::Text(piece.to_owned()));
        }
    }

    /// OpenRouter streams one detail's text in pieces, and wants it back whole.
    fn detail(&mut self, piece: &Value) {
        let key = ["text", "summary"].into_iter().find(|key| piece["type"] == format!("reasoning.{key}"));
        match (key, self.details.last_mut()) {
            (Some(key), Some(last)) if last["type"] == piece["type"] && last["index"] == piece["index"] => {
                append(last, key, piece[key].as_str().unwrap_or_default());
                if let Some(signature) = non_empty(&piece["signature"]) {
                    last["signature"] = signature.into();
                }
            }
            _ => self.details.push(piece.clone()),
        }
    }

    fn call(&mut self, piece: &Value, emit: &mut dyn FnMut(Delta)) {
        let index = piece["index"].as_u64();
        let id = non_empty(&piece["id"]);
        let continued = self.calls.iter().rposition(|(known_index, call)| {
            (index.is_none() || index == *known_index)
                && id.is_none_or(|id| call.id == id || call.id.is_empty())
        });
        // With no id, a second name after whole arguments starts another call.
        let starts_another = |position: &usize| {
            id.is_none()
                && non_empty(&piece["function"]["name"]).is_some()
                && serde_json::from_str::<Value>(&self.calls[*position].1.arguments).is_ok()
                && non_empty(&piece["function"]["arguments"]).is_some()
        };
        let position = continued.filter(|position| !starts_another(position)).unwrap_or(self.calls.len());
        if position == self.calls.len() {
            self.calls.push((index, Call::default()));
        }
        let call = &mut self.calls[position].1;
        if let Some(id) = id {
            call.id = id.to_owned();
        }
        // Some servers repeat the name in every piece.
        if let Some(name) = non_empty(&piece["function"]["name"]).filter(|_| call.name.is_empty()) {
            call.name = name.to_owned();
            emit(Delta::Call(name.to_owned()));
        }
        match &piece["function"]["arguments"] {
            Value::String(arguments) => call.arguments += arguments,
            Value::Null => {}
            whole => call.arguments = whole.to_string(),
        }
        if let Some(extra) = piece.get("extra_content") {
            call.extra = Some(extra.clone());
        }
    }
}

impl Assembler for Chunks {
    fn event(&mut self, event: &Value, emit: &mut dyn FnMut(Delta)) -> Option<StreamEnd> {
        let choice = &event["choices"][0];
        if !choice["error"].is_null() {
            return Some(StreamEnd::Error(choice["error"].clone()));
        }
        let delta = &choice["delta"];
        let thought = ["reasoning_content", "reasoning"]
            .into_iter()
            .find_map(|key| Some((key, non_empty(&delta[key])?)));
        if let Some((key, piece)) = thought {
            let reasoning = self.reasoning.get_or_insert_with(|| json!({}));
            if reasoning.get(key).is_none() {
                emit(Delta::Thinking);
            }
            append(reasoning, key, piece);
        }
        for piece in delta["reasoning_details"].as_array().into_iter().flatten() {
            self.detail(piece);
        }
        self.content(&delta["content"], emit);
        self.content(&delta["refusal"], emit);
        for piece in delta["tool_calls"].as_array().into_iter().flatten() {
            self.call(piece, emit);
        }
        if let Some(reason) = non_empty(&choice["finish_reason"]) {
            self.reply.stop = Some(reason.to_owned());
        }
        let usage = &event["usage"];
        if let Some(prompt) = usage["prompt_tokens"].as_u64() {
            let cache_read =
                usage["prompt_tokens_details"]["cached_tokens"].as_u64().unwrap_or(0).min(prompt);
            let output = usage["completion_tokens"].as_u64().unwrap_or(0);
            self.reply.usage = Usage {
                input: prompt - cache_read,
                cache_read,
                cache_write: 0,
                output,
                cost: usage["cost"].as_f64(),
                ..Usage::default()
            };
        }
        None
    }

    fn stop_reason(&self) -> Option<StopReason> {
        stream::stop_reason(self.reply.stop.as_deref())
    }

    fn finish(self: Box<Self>) -> Reply {
        let is_out_of_tokens = self.stop_reason() == Some(StopReason::OutOfTokens);
        let Self { text, mut reasoning, details, mut calls, mut reply } = *self;
        if !details.is_empty() {
            reasoning.get_or_insert_with(|| json!({}))["reasoning_details"] = details.into();
        }
        if let Some((_, last)) = calls.last_mut() {
            last.cut_off = is_out_of_tokens && serde_json::from_str::<Value>(&last.arguments).is_err();
        }
        reply.parts.extend(reasoning.map(Part::Kept));
        if !text.is_empty() {
            reply.parts.push(Part::Text(text));
        }
        reply.parts.extend(calls.into_iter().map(|(_, call)| Part::Call(call)));
        reply
    }
}
