//! A reply, rebuilt from its chunks.

use crate::clients::provider::stream::{self, Assembler, Delta, Ending, append};
use crate::types::message::{Call, Part, Reply, StopReason, Usage};
use serde_json::{Value, json};

#[derive(Default)]
pub(super) struct Chunks {
    text: String,
    /// The reasoning fields, under the names that they came with.
    reasoning: Option<Value>,
    details: Vec<Value>,
    calls: Vec<(Option<u64>, Call)>,
    reply: Reply,
}

fn filled(value: &Value) -> Option<&str> {
    value.as_str().filter(|text| !text.is_empty())
}

impl Chunks {
    fn content(&mut self, content: &Value, emit: &mut dyn FnMut(Delta)) {
        // Mistral sends a list of parts, of which some are thinking.
        let parts = content.as_array().into_iter().flatten().filter(|part| part["type"] == "text");
        for piece in parts.map(|part| &part["text"]).chain([content]).filter_map(filled) {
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
                if let Some(signature) = filled(&piece["signature"]) {
                    last["signature"] = signature.into();
                }
            }
            _ => self.details.push(piece.clone()),
        }
    }

    fn call(&mut self, piece: &Value, emit: &mut dyn FnMut(Delta)) {
        let index = piece["index"].as_u64();
        let id = filled(&piece["id"]);
        let continued = self.calls.iter().rposition(|(known_index, call)| {
            (index.is_none() || index == *known_index)
                && id.is_none_or(|id| call.id == id || call.id.is_empty())
        });
        // With no id, a second name after whole arguments starts another call.
        let starts_another = |position: &usize| {
            id.is_none()
                && filled(&piece["function"]["name"]).is_some()
                && serde_json::from_str::<Value>(&self.calls[*position].1.arguments).is_ok()
                && filled(&piece["function"]["arguments"]).is_some()
        };
        let position = continued.filter(|position| !starts_another(position)).unwrap_or_else(|| {
            self.calls.push((index, Call::default()));
            self.calls.len() - 1
        });
        let call = &mut self.calls[position].1;
        if let Some(id) = id {
            call.id = id.to_owned();
        }
        // Some servers repeat the name in every piece.
        if let Some(name) = filled(&piece["function"]["name"]).filter(|_| call.name.is_empty()) {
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
    fn event(&mut self, event: &Value, emit: &mut dyn FnMut(Delta)) -> Option<Ending> {
        let choice = &event["choices"][0];
        if !choice["error"].is_null() {
            return Some(Ending::Error(choice["error"].clone()));
        }
        let delta = &choice["delta"];
        let thought =
            ["reasoning_content", "reasoning"].into_iter().find_map(|key| Some((key, filled(&delta[key])?)));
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
        if let Some(reason) = filled(&choice["finish_reason"]) {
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
