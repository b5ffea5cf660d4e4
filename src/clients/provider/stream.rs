//! From the bytes of a response to a reply, in any wire format.

use super::think_tags::{self, ThinkTags};
use crate::types::message::{Reply, StopReason};
use serde_json::Value;
use sse_core::{SseDecoder, SseEvent};
use std::num::NonZeroUsize;

const MAX_EVENT_BYTES: NonZeroUsize = NonZeroUsize::new(8 << 20).expect("not zero");
/// Several times what any model may write.
const MAX_REPLY_BYTES: usize = 4 << 20;
const MAX_PARTS: usize = 10_000;
pub(super) const TOO_LONG: &str = "ran past thumb's limit of 4 MB or 10,000 parts";

/// What can be shown while a reply is still arriving.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Delta {
    Text(String),
    /// A piece of its summary, if the provider sends one.
    Thinking(String),
    /// The provider searches the web.
    Searching,
    /// A call to this tool has begun.
    Call(String),
}

/// Builds one wire format's reply from its events.
pub(super) trait Assembler {
    /// Returns how the stream ended, if this event ends it.
    fn event(&mut self, event: &Value, emit: &mut dyn FnMut(Delta)) -> Option<StreamEnd>;

    /// What of this event goes into the reply, and has not come before.
    fn new_content<'e>(&self, event: &'e Value) -> &'e Value;

    fn parts(&self) -> usize;

    /// The parts, the usage, and the provider's own word for why it stopped.
    fn finish(self: Box<Self>) -> Reply;
}

#[derive(Debug, Clone, PartialEq)]
pub(super) enum StreamEnd {
    Complete,
    /// It ended with neither a stop reason nor an end marker.
    Cut,
    /// The provider sent this error inside the stream.
    Error(Value),
    /// It ended with this word, which names no good ending.
    Broken(String),
    /// An event was not JSON. Going on would silently drop a part of the reply.
    Garbled,
    TooLong,
}

pub(super) struct Parser {
    sse: SseDecoder,
    assembler: Box<dyn Assembler>,
    tags: ThinkTags,
    ending: Option<StreamEnd>,
    content_bytes: usize,
    /// Events other than pings.
    pub(super) events: u64,
}

impl Parser {
    pub(super) fn new(assembler: Box<dyn Assembler>) -> Self {
        Self {
            sse: SseDecoder::with_limit(MAX_EVENT_BYTES),
            assembler,
            tags: ThinkTags::default(),
            ending: None,
            content_bytes: 0,
            events: 0,
        }
    }

    pub(super) fn has_ended(&self) -> bool {
        self.ending.is_some()
    }

    pub(super) fn push(&mut self, mut bytes: &[u8], emit: &mut dyn FnMut(Delta)) {
        while !self.has_ended()
            && let Some(event) = self.sse.next(&mut bytes)
        {
            self.ending = match event {
                Ok(SseEvent::Message(message)) => self.message(&message.event, message.data.trim(), emit),
                Ok(SseEvent::Retry(_)) => None,
                Err(_) => Some(StreamEnd::TooLong),
            };
        }
    }

    fn message(&mut self, name: &str, data: &str, emit: &mut dyn FnMut(Delta)) -> Option<StreamEnd> {
        if data == "[DONE]" {
            return Some(StreamEnd::Complete);
        }
        let event = match serde_json::from_str::<Value>(data) {
            Ok(event) => event,
            Err(_) if name == "error" => Value::from(data),
            Err(_) => return data.starts_with('{').then_some(StreamEnd::Garbled),
        };
        if !event["error"].is_null() {
            return Some(StreamEnd::Error(event["error"].clone()));
        }
        if name == "error" {
            return Some(StreamEnd::Error(event));
        }
        self.events += u64::from(event["type"] != "ping");
        self.content_bytes += text_bytes(self.assembler.new_content(&event));
        if self.content_bytes > MAX_REPLY_BYTES || self.assembler.parts() > MAX_PARTS {
            return Some(StreamEnd::TooLong);
        }
        self.assembler.event(&event, &mut |delta| self.tags.push(delta, emit))
    }

    pub(super) fn finish(mut self, emit: &mut dyn FnMut(Delta)) -> (Reply, StreamEnd) {
        if !self.has_ended() {
            // Some servers leave off the blank line after their last event. Half an event is just a cut.
            self.push(b"\n\n", emit);
            if self.ending == Some(StreamEnd::Garbled) {
                self.ending = None;
            }
        }
        self.tags.flush(emit);
        let mut reply = self.assembler.finish();
        think_tags::strip(&mut reply);
        let stop_reason = reply.stop.as_deref().map(StopReason::from_word);
        reply.stop_reason = stop_reason.flatten().unwrap_or_default();
        let ending = match (self.ending, stop_reason) {
            (None | Some(StreamEnd::Complete), Some(None)) => {
                StreamEnd::Broken(reply.stop.clone().unwrap_or_default())
            }
            (Some(ending), _) => ending,
            (None, Some(_)) => StreamEnd::Complete,
            (None, None) => StreamEnd::Cut,
        };
        (reply, ending)
    }
}

/// Without the labels that servers repeat with each token.
fn text_bytes(content: &Value) -> usize {
    let is_label = |key: &str| ["type", "role", "format"].contains(&key);
    match content {
        Value::String(text) => text.len(),
        Value::Array(items) => items.iter().map(|item| 1 + text_bytes(item)).sum(),
        Value::Object(fields) => {
            fields.iter().filter(|(key, _)| !is_label(key)).map(|(_, field)| text_bytes(field)).sum()
        }
        _ => 0,
    }
}

pub(super) fn is_out_of_tokens(reply: &Reply) -> bool {
    reply.stop.as_deref().and_then(StopReason::from_word) == Some(StopReason::OutOfTokens)
}

pub(super) fn string(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

pub(super) fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Appends `piece` to the string at `key`, starting one if there is none.
pub(super) fn append(object: &mut Value, key: &str, piece: &str) {
    let Some(fields) = object.as_object_mut() else { return };
    match fields.get_mut(key) {
        Some(Value::String(text)) => text.push_str(piece),
        _ => drop(fields.insert(key.to_owned(), piece.into())),
    }
}
