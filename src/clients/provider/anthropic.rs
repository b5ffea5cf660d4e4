//! Anthropic's Messages API: the body of a request, and content blocks rebuilt from their events.

use super::Endpoint;
use super::stream::{self, Assembler, Delta, StreamEnd, append};
use super::wire::WireFormat;
use crate::types::message::{Call, Message, Part, Reply, Request, StopReason, portable};
use serde_json::{Value, json};
use std::collections::BTreeMap;

pub(super) const MESSAGES: WireFormat = WireFormat {
    path: "messages",
    has_version: |base_path| base_path.ends_with("/v1"),
    headers: &[("anthropic-version", "2023-06-01")],
    key_header: |key| ("x-api-key", key.to_owned()),
    models_query: &[("limit", "1000")],
    body,
    assembler: || Box::<Blocks>::default(),
};

fn body(endpoint: &Endpoint, request: Request<'_>) -> Value {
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

#[derive(Default)]
struct Block {
    content: Value,
    input_json: String,
    closed: bool,
}

#[derive(Default)]
struct Blocks {
    blocks: BTreeMap<u64, Block>,
    reply: Reply,
}

impl Blocks {
    /// Later counts replace earlier ones.
    fn count(&mut self, usage: &Value) {
        let totals = &mut self.reply.usage;
        for (key, total) in [
            ("input_tokens", &mut totals.input),
            ("cache_read_input_tokens", &mut totals.cache_read),
            ("cache_creation_input_tokens", &mut totals.cache_write),
            ("output_tokens", &mut totals.output),
        ] {
            *total = usage[key].as_u64().unwrap_or(*total);
        }
    }
}

impl Assembler for Blocks {
    fn event(&mut self, event: &Value, emit: &mut dyn FnMut(Delta)) -> Option<StreamEnd> {
        let index = event["index"].as_u64().unwrap_or_default();
        match (event["type"].as_str().unwrap_or_default(), self.blocks.get_mut(&index)) {
            ("message_start", _) => self.count(&event["message"]["usage"]),
            ("content_block_start", _) => {
                let content = event["content_block"].clone();
                match content["type"].as_str() {
                    Some("text") if content["text"] != "" => emit(Delta::Text(string(&content["text"]))),
                    Some("tool_use") => emit(Delta::Call(string(&content["name"]))),
                    Some("thinking" | "redacted_thinking") => emit(Delta::Thinking),
                    _ => {}
                }
                self.blocks.insert(index, Block { content, ..Block::default() });
            }
            ("content_block_delta", Some(block)) => {
                let delta = &event["delta"];
                block.input_json += delta["partial_json"].as_str().unwrap_or_default();
                for key in ["text", "thinking", "signature"] {
                    if let Some(piece) = delta[key].as_str() {
                        append(&mut block.content, key, piece);
                    }
                }
                if let Some(piece) = delta["text"].as_str() {
                    emit(Delta::Text(piece.to_owned()));
                }
            }
            ("content_block_stop", Some(block)) => block.closed = true,
            ("message_delta", _) => {
                self.count(&event["usage"]);
                if let Some(reason) = event["delta"]["stop_reason"].as_str() {
                    self.reply.stop = Some(reason.to_owned());
                }
            }
            ("message_stop", _) => return Some(StreamEnd::Complete),
            _ => {}
        }
        None
    }

    fn stop_reason(&self) -> Option<StopReason> {
        stream::stop_reason(self.reply.stop.as_deref())
    }

    fn finish(self: Box<Self>) -> Reply {
        let is_out_of_tokens = self.stop_reason() == Some(StopReason::OutOfTokens);
        let Self { blocks, mut reply } = *self;
        let last = blocks.keys().next_back().copied();
        for (index, Block { mut content, mut input_json, closed }) in blocks {
            let part = match content["type"].as_str() {
                Some("text") => Part::Text(string(&content["text"])),
                Some("tool_use") => {
                    let is_empty = input_json.trim().is_empty();
                    if is_empty && content["input"].is_object() {
                        input_json = content["input"].to_string();
                    }
                    let is_whole = !is_empty && serde_json::from_str::<Value>(&input_json).is_ok();
                    Part::Call(Call {
                        id: string(&content["id"]),
                        name: string(&content["name"]),
                        arguments: input_json,
                        cut_off: !closed || (Some(index) == last && is_out_of_tokens && !is_whole),
                        extra: None,
                    })
                }
                // Thinking that was cut off has no signature, and could not be sent back.
                Some(_) if closed => {
                    if let Ok(input) = serde_json::from_str(&input_json) {
                        content["input"] = input;
                    }
                    Part::Kept(content)
                }
                _ => continue,
            };
            reply.parts.push(part);
        }
        reply
    }
}

fn string(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}
