//! A reply of Responses, rebuilt from the events of its output items.

use crate::clients::provider::stream::{Assembler, Delta, StreamEnd, items, string};
use crate::types::message::{Call, Part, Reply, Search, Usage};
use serde_json::Value;

#[derive(Default)]
struct Item {
    /// Whole only once `is_done`.
    value: Value,
    index: Option<u64>,
    is_done: bool,
    /// A message's text or a call's arguments, so far.
    streamed: String,
}

#[derive(Default)]
pub(super) struct Items {
    items: Vec<Item>,
    has_text: bool,
    reply: Reply,
}

impl Items {
    /// Items are known by their place, and on servers that give none, by their id.
    fn position(&self, event: &Value) -> Option<usize> {
        let index = event["output_index"].as_u64();
        let id = event.get("item_id").or(event["item"].get("id")).or(event["item"].get("call_id"));
        self.items.iter().rposition(|item| match index {
            Some(_) => item.index == index,
            None => id.is_none_or(|id| *id == item.value["id"] || *id == item.value["call_id"]),
        })
    }

    fn add(&mut self, event: &Value, emit: &mut dyn FnMut(Delta)) {
        let value = event["item"].clone();
        match value["type"].as_str() {
            Some("reasoning") => emit(Delta::Thinking(String::new())),
            Some("function_call") => emit(Delta::Call(string(&value["name"]))),
            Some("web_search_call") => emit(Delta::Searching),
            _ => {}
        }
        self.items.push(Item { value, index: event["output_index"].as_u64(), ..Item::default() });
    }

    fn complete(&mut self, event: &Value, emit: &mut dyn FnMut(Delta)) {
        let position = self.position(event).unwrap_or_else(|| {
            self.add(event, emit);
            self.items.len() - 1
        });
        if self.items[position].streamed.is_empty() && event["item"]["type"] == "message" {
            self.say(position, &text_of(&event["item"]), emit);
        }
        let item = &mut self.items[position];
        (item.value, item.is_done) = (event["item"].clone(), true);
    }

    /// Each message is a paragraph of its own.
    fn say(&mut self, position: usize, piece: &str, emit: &mut dyn FnMut(Delta)) {
        if piece.is_empty() {
            return;
        }
        let streamed = &mut self.items[position].streamed;
        let piece =
            if streamed.is_empty() && self.has_text { format!("\n\n{piece}") } else { piece.to_owned() };
        *streamed += &piece;
        self.has_text = true;
        emit(Delta::Text(piece));
    }

    fn end(&mut self, response: &Value, stop: &str, emit: &mut dyn FnMut(Delta)) {
        // Some servers send their items only here.
        if self.items.is_empty() {
            for (index, item) in items(&response["output"]).iter().enumerate() {
                self.complete(&serde_json::json!({"output_index": index, "item": item}), emit);
            }
        }
        let usage = &response["usage"];
        let count = |value: &Value| value.as_u64().unwrap_or(0);
        let cache_read = count(&usage["input_tokens_details"]["cached_tokens"]);
        let cache_write = count(&usage["input_tokens_details"]["cache_write_tokens"]);
        self.reply.usage = Usage {
            input: count(&usage["input_tokens"]).saturating_sub(cache_read).saturating_sub(cache_write),
            cache_read,
            cache_write,
            output: count(&usage["output_tokens"]),
            cost: usage["cost"].as_f64(),
            ..Usage::default()
        };
        let is_refusal =
            |item: &Item| items(&item.value["content"]).iter().any(|part| part["type"] == "refusal");
        self.reply.stop = Some(if self.items.iter().any(is_refusal) { "refusal" } else { stop }.to_owned());
    }
}

fn text_of(message: &Value) -> String {
    items(&message["content"])
        .iter()
        .filter_map(|part| part["text"].as_str().or(part["refusal"].as_str()))
        .collect()
}

impl Assembler for Items {
    fn event(&mut self, event: &Value, emit: &mut dyn FnMut(Delta)) -> Option<StreamEnd> {
        let piece = event["delta"].as_str().unwrap_or_default();
        let response = &event["response"];
        match event["type"].as_str().unwrap_or_default().trim_start_matches("response.") {
            "output_item.added" => self.add(event, emit),
            "output_item.done" => self.complete(event, emit),
            "output_text.delta" | "refusal.delta" => {
                let position = self.position(event)?;
                self.say(position, piece, emit);
            }
            "function_call_arguments.delta" => {
                let position = self.position(event)?;
                self.items[position].streamed += piece;
            }
            "reasoning_summary_part.added" => emit(Delta::Thinking("\n".to_owned())),
            "reasoning_summary_text.delta" | "reasoning_text.delta" => {
                emit(Delta::Thinking(piece.to_owned()))
            }
            "error" => return Some(StreamEnd::Error(event.clone())),
            ending @ ("completed" | "incomplete" | "failed") => {
                let status = response["status"].as_str().filter(|_| ending == "completed").unwrap_or(ending);
                self.end(response, response["incomplete_details"]["reason"].as_str().unwrap_or(status), emit);
                let error = &response["error"];
                return Some(if error.is_null() {
                    StreamEnd::Complete
                } else {
                    StreamEnd::Error(error.clone())
                });
            }
            _ => {}
        }
        None
    }

    fn new_content<'e>(&self, event: &'e Value) -> &'e Value {
        // An item or a response that is done repeats what was streamed of it.
        let has_streamed =
            || self.position(event).is_some_and(|known| !self.items[known].streamed.is_empty());
        match event.get("item") {
            Some(item) if !has_streamed() => item,
            None if self.items.is_empty() => &event["response"]["output"],
            _ => &event["delta"],
        }
    }

    fn parts(&self) -> usize {
        self.items.len()
    }

    fn finish(self: Box<Self>) -> Reply {
        let Self { items: all, mut reply, .. } = *self;
        let mut cited = Vec::new();
        for Item { mut value, is_done, streamed, .. } in all {
            match value["type"].as_str().unwrap_or_default() {
                "message" if is_done => {
                    let notes = items(&value["content"]).iter().flat_map(|part| items(&part["annotations"]));
                    cited.extend(notes.filter_map(|note| note["url"].as_str().map(str::to_owned)));
                    let gap =
                        if streamed.starts_with("\n\n") && !reply.text().is_empty() { "\n\n" } else { "" };
                    reply.parts.push(Part::Block { text: format!("{gap}{}", text_of(&value)), block: value });
                }
                "message" => reply.parts.push(Part::Text(streamed)),
                "function_call" => {
                    let is_whole = is_done && value["status"] != "incomplete";
                    let mut take = |key: &str| {
                        value.as_object_mut().and_then(|fields| fields.shift_remove(key)).unwrap_or_default()
                    };
                    let [id, name, arguments] =
                        ["call_id", "name", "arguments"].map(|key| string(&take(key)));
                    let arguments = if is_done { arguments } else { streamed };
                    reply.parts.push(Part::Call(Call {
                        id,
                        name,
                        arguments,
                        cut_off: !is_whole,
                        extra: Some(value),
                    }));
                }
                // The copy that an item begins with may lack its encrypted part.
                _ if !is_done => {}
                kind => {
                    if kind == "web_search_call" {
                        reply.parts.push(Part::Search(search(&value)));
                    }
                    reply.parts.push(Part::Kept(value));
                }
            }
        }
        if let Some(Part::Search(last)) = reply.parts.iter_mut().rfind(|part| matches!(part, Part::Search(_)))
        {
            last.urls.extend(cited);
        }
        reply
    }
}

fn search(call: &Value) -> Search {
    let action = &call["action"];
    let queries: Vec<&str> = items(&action["queries"]).iter().filter_map(Value::as_str).collect();
    let pages = items(&action["sources"]).iter().chain([action]).filter_map(|source| source["url"].as_str());
    Search {
        query: if queries.is_empty() { string(&action["query"]) } else { queries.join("; ") },
        urls: pages.map(str::to_owned).collect(),
        has_failed: call["status"] == "failed",
    }
}
