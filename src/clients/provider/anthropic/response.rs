//! Content blocks, rebuilt from their events.

use crate::clients::provider::stream::{self, Assembler, Delta, Ending, append};
use crate::types::message::{Call, Part, Reply, StopReason};
use serde_json::Value;
use std::collections::BTreeMap;

#[derive(Default)]
struct Block {
    content: Value,
    input_json: String,
    closed: bool,
}

#[derive(Default)]
pub(super) struct Blocks {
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
    fn event(&mut self, event: &Value, emit: &mut dyn FnMut(Delta)) -> Option<Ending> {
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
            ("message_stop", _) => return Some(Ending::Complete),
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
