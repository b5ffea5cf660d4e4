//! A reply of Messages, rebuilt from the events of its content blocks.

use crate::clients::provider::stream::{self, Assembler, Delta, StreamEnd, append, items, string};
use crate::types::message::{Call, Part, Reply, Search};
use serde_json::Value;
use std::collections::BTreeMap;

#[derive(Default)]
struct Block {
    content: Value,
    input_json: String,
    closed: bool,
    /// It is text that follows other text and a search.
    starts_paragraph: bool,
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

    fn start(&mut self, index: u64, content: Value, emit: &mut dyn FnMut(Delta)) {
        let mut since_text = self.blocks.values().rev().take_while(|block| block.content["type"] != "text");
        let starts_paragraph = content["type"] == "text"
            && since_text.any(|block| block.content["name"] == "web_search")
            && self
                .blocks
                .values()
                .any(|block| block.content["text"].as_str().is_some_and(|text| !text.is_empty()));
        if starts_paragraph {
            emit(Delta::Text("\n\n".to_owned()));
        }
        match content["type"].as_str() {
            Some("text") if content["text"] != "" => emit(Delta::Text(string(&content["text"]))),
            Some("tool_use") => emit(Delta::Call(string(&content["name"]))),
            Some("server_tool_use") if content["name"] == "web_search" => emit(Delta::Searching),
            Some("thinking" | "redacted_thinking") => emit(Delta::Thinking(string(&content["thinking"]))),
            _ => {}
        }
        self.blocks.insert(index, Block { content, starts_paragraph, ..Block::default() });
    }
}

impl Block {
    fn extend(&mut self, delta: &Value, emit: &mut dyn FnMut(Delta)) {
        self.input_json += delta["partial_json"].as_str().unwrap_or_default();
        for key in ["text", "thinking", "signature"] {
            if let Some(piece) = delta[key].as_str() {
                append(&mut self.content, key, piece);
            }
        }
        if let (Some(citation), Some(fields)) = (delta.get("citation"), self.content.as_object_mut()) {
            match fields.get_mut("citations").and_then(Value::as_array_mut) {
                Some(citations) => citations.push(citation.clone()),
                None => drop(fields.insert("citations".to_owned(), vec![citation.clone()].into())),
            }
        }
        if let Some(piece) = delta["text"].as_str() {
            emit(Delta::Text(piece.to_owned()));
        } else if let Some(piece) = delta["thinking"].as_str() {
            emit(Delta::Thinking(piece.to_owned()));
        }
    }

    /// `may_be_cut` is true of the last block of a reply that ran out of tokens.
    fn into_part(self, may_be_cut: bool) -> Option<Part> {
        let Self { mut content, mut input_json, closed, starts_paragraph } = self;
        Some(match content["type"].as_str()? {
            "text" if starts_paragraph || !items(&content["citations"]).is_empty() => {
                let gap = if starts_paragraph { "\n\n" } else { "" };
                Part::Block { text: format!("{gap}{}", string(&content["text"])), block: content }
            }
            "text" => Part::Text(string(&content["text"])),
            "tool_use" => {
                let is_empty = input_json.trim().is_empty();
                if is_empty && content["input"].is_object() {
                    input_json = content["input"].to_string();
                }
                let is_whole = !is_empty && serde_json::from_str::<Value>(&input_json).is_ok();
                Part::Call(Call {
                    id: string(&content["id"]),
                    name: string(&content["name"]),
                    arguments: input_json,
                    cut_off: !closed || (may_be_cut && !is_whole),
                    extra: None,
                })
            }
            // Thinking that was cut off has no signature, and could not be sent back.
            _ if !closed => return None,
            _ => {
                if let Ok(input) = serde_json::from_str(&input_json) {
                    content["input"] = input;
                }
                Part::Kept(content)
            }
        })
    }
}

impl Assembler for Blocks {
    fn event(&mut self, event: &Value, emit: &mut dyn FnMut(Delta)) -> Option<StreamEnd> {
        let index = event["index"].as_u64().unwrap_or_default();
        match (event["type"].as_str().unwrap_or_default(), self.blocks.get_mut(&index)) {
            ("message_start", _) => self.count(&event["message"]["usage"]),
            ("content_block_start", _) => self.start(index, event["content_block"].clone(), emit),
            ("content_block_delta", Some(block)) => block.extend(&event["delta"], emit),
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

    fn new_content<'e>(&self, event: &'e Value) -> &'e Value {
        event.get("content_block").unwrap_or(&event["delta"])
    }

    fn parts(&self) -> usize {
        self.blocks.len()
    }

    fn finish(self: Box<Self>) -> Reply {
        let Self { blocks, mut reply } = *self;
        let cut = blocks.keys().next_back().copied().filter(|_| stream::is_out_of_tokens(&reply));
        reply
            .parts
            .extend(blocks.into_iter().filter_map(|(index, block)| block.into_part(Some(index) == cut)));
        let searches = searches(&reply.parts);
        reply.parts.extend(searches.into_iter().map(Part::Search));
        reply
    }
}

fn searches(parts: &[Part]) -> Vec<Search> {
    let kept =
        || parts.iter().filter_map(|part| if let Part::Kept(block) = part { Some(block) } else { None });
    let search = |call: &Value| {
        let results = kept()
            .filter(|block| block["tool_use_id"] == call["id"])
            .flat_map(|block| items(&block["content"]));
        Search {
            query: string(&call["input"]["query"]),
            urls: results.map(|result| string(&result["url"])).collect(),
            has_failed: kept()
                .any(|block| block["tool_use_id"] == call["id"] && block["content"].is_object()),
        }
    };
    kept()
        .filter(|block| block["type"] == "server_tool_use" && block["name"] == "web_search")
        .map(search)
        .collect()
}
