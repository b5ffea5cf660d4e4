//! A reply of chat completions, rebuilt from its chunks.

use crate::clients::provider::stream::{self, Assembler, Delta, StreamEnd, append, items, string};
use crate::types::message::{Call, Part, Reply, Search, Usage};
use serde_json::{Value, json};

#[derive(Default)]
pub(super) struct Chunks {
    text: String,
    /// The reasoning fields, under the names that they came with.
    reasoning: Option<Value>,
    details: Vec<Value>,
    calls: Vec<(Option<u64>, Call)>,
    searches: Vec<Search>,
    reply: Reply,
}

fn non_empty(value: &Value) -> Option<&str> {
    value.as_str().filter(|text| !text.is_empty())
}

impl Chunks {
    fn content(&mut self, content: &Value, emit: &mut dyn FnMut(Delta)) {
        // Mistral sends a list of parts, of which some are thinking.
        for thought in items(content).iter().flat_map(|part| items(&part["thinking"])) {
            emit(Delta::Thinking(string(&thought["text"])));
        }
        let parts = items(content).iter().filter(|part| part["type"] == "text");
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

    /// Groq tells what it searched for, and OpenRouter which pages it found.
    fn search(&mut self, delta: &Value, emit: &mut dyn FnMut(Delta)) {
        for tool in items(&delta["executed_tools"]) {
            let arguments: Value =
                serde_json::from_str(tool["arguments"].as_str().unwrap_or_default()).unwrap_or_default();
            if let Some(query) = non_empty(&arguments["query"])
                && self.searches.last().is_none_or(|last| last.query != query)
            {
                self.searches.push(Search { query: query.to_owned(), ..Search::default() });
                emit(Delta::Searching);
            }
        }
        for url in
            items(&delta["annotations"]).iter().filter_map(|note| non_empty(&note["url_citation"]["url"]))
        {
            match self.searches.last_mut() {
                Some(search) => search.urls.push(url.to_owned()),
                None => self.searches.push(Search { urls: vec![url.to_owned()], ..Search::default() }),
            }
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
        if let Some(error) =
            [&choice["error"], &event["x_groq"]["error"]].into_iter().find(|error| !error.is_null())
        {
            return Some(StreamEnd::Error(error.clone()));
        }
        let delta = &choice["delta"];
        let thought = ["reasoning_content", "reasoning"]
            .into_iter()
            .find_map(|key| Some((key, non_empty(&delta[key])?)));
        if let Some((key, piece)) = thought {
            append(self.reasoning.get_or_insert_with(|| json!({})), key, piece);
            emit(Delta::Thinking(piece.to_owned()));
        }
        self.search(delta, emit);
        for piece in items(&delta["reasoning_details"]) {
            self.detail(piece);
        }
        self.content(&delta["content"], emit);
        self.content(&delta["refusal"], emit);
        for piece in items(&delta["tool_calls"]) {
            self.call(piece, emit);
        }
        if let Some(reason) = non_empty(&choice["finish_reason"]) {
            // OpenRouter calls Gemini's broken call a plain stop.
            let native =
                non_empty(&choice["native_finish_reason"]).filter(|native| native.contains("MALFORMED"));
            self.reply.stop = Some(native.unwrap_or(reason).to_owned());
        }
        let usage = if event["usage"].is_null() { &event["x_groq"]["usage"] } else { &event["usage"] };
        if let Some(prompt) = usage["prompt_tokens"].as_u64() {
            let count = |value: &Value| value.as_u64().unwrap_or(0);
            let cache_read = count(&usage["prompt_tokens_details"]["cached_tokens"]).min(prompt);
            let cache_write =
                count(&usage["prompt_tokens_details"]["cache_write_tokens"]).min(prompt - cache_read);
            self.reply.usage = Usage {
                input: prompt - cache_read - cache_write,
                cache_read,
                cache_write,
                // Some servers count thinking only in the total.
                output: count(&usage["completion_tokens"])
                    .max(count(&usage["total_tokens"]).saturating_sub(prompt)),
                cost: usage["cost"].as_f64(),
                ..Usage::default()
            };
        }
        None
    }

    fn new_content<'e>(&self, event: &'e Value) -> &'e Value {
        &event["choices"][0]["delta"]
    }

    fn parts(&self) -> usize {
        self.calls.len()
    }

    fn finish(self: Box<Self>) -> Reply {
        let is_out_of_tokens = stream::is_out_of_tokens(&self.reply);
        let Self { text, mut reasoning, details, mut calls, searches, mut reply } = *self;
        if !details.is_empty() {
            reasoning.get_or_insert_with(|| json!({}))["reasoning_details"] = details.into();
        }
        if let Some((_, last)) = calls.last_mut() {
            last.cut_off = is_out_of_tokens && serde_json::from_str::<Value>(&last.arguments).is_err();
        }
        reply.parts.extend(reasoning.map(Part::Kept));
        reply.parts.extend(searches.into_iter().map(Part::Search));
        if !text.is_empty() {
            reply.parts.push(Part::Text(text));
        }
        reply.parts.extend(calls.into_iter().map(|(_, call)| Part::Call(call)));
        reply
    }
}
