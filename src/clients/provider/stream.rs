//! From the bytes of a response to a reply, in any wire format.

use crate::types::message::{Reply, StopReason};
use serde_json::Value;
use sse_core::{SseDecoder, SseEvent};
use std::num::NonZeroUsize;

const MAX_EVENT_BYTES: NonZeroUsize = NonZeroUsize::new(8 << 20).expect("not zero");

/// What can be shown while a reply is still arriving.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Delta {
    Text(String),
    Thinking,
    /// A call to this tool has begun.
    Call(String),
}

/// Builds one wire format's reply from its events.
pub(super) trait Assembler {
    /// Returns how the stream ended, if this event ends it.
    fn event(&mut self, event: &Value, emit: &mut dyn FnMut(Delta)) -> Option<StreamEnd>;

    /// Why the model stopped, by the events so far. `None` if it broke down.
    fn stop_reason(&self) -> Option<StopReason>;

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
    /// An event was too large, or not JSON. Going on would silently drop a part of the reply.
    Garbled,
}

pub(super) struct Parser {
    sse: SseDecoder,
    assembler: Box<dyn Assembler>,
    ending: Option<StreamEnd>,
    /// Events other than pings.
    pub(super) events: u64,
}

impl Parser {
    pub(super) fn new(assembler: Box<dyn Assembler>) -> Self {
        Self { sse: SseDecoder::with_limit(MAX_EVENT_BYTES), assembler, ending: None, events: 0 }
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
                Err(_) => Some(StreamEnd::Garbled),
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
        self.assembler.event(&event, emit)
    }

    pub(super) fn finish(mut self, emit: &mut dyn FnMut(Delta)) -> (Reply, StreamEnd) {
        if !self.has_ended() {
            // Some servers leave off the blank line after their last event. Half an event is just a cut.
            self.push(b"\n\n", emit);
            if self.ending == Some(StreamEnd::Garbled) {
                self.ending = None;
            }
        }
        let stop_reason = self.assembler.stop_reason();
        let reply = Reply { stop_reason: stop_reason.unwrap_or_default(), ..self.assembler.finish() };
        let ending = match self.ending {
            None | Some(StreamEnd::Complete) if stop_reason.is_none() => {
                StreamEnd::Error("the model failed in mid-reply".into())
            }
            Some(ending) => ending,
            None if reply.stop.is_some() => StreamEnd::Complete,
            None => StreamEnd::Cut,
        };
        (reply, ending)
    }
}

/// The reason for a word of Messages or chat completions. `None` is the model breaking down.
pub(super) fn stop_reason(word: Option<&str>) -> Option<StopReason> {
    match word {
        Some("error" | "insufficient_system_resource") => None,
        _ => Some(StopReason::from_word(word)),
    }
}

/// Appends `piece` to the string at `key`, starting one if there is none.
pub(super) fn append(object: &mut Value, key: &str, piece: &str) {
    let Some(fields) = object.as_object_mut() else { return };
    match fields.get_mut(key) {
        Some(Value::String(text)) => text.push_str(piece),
        _ => drop(fields.insert(key.to_owned(), piece.into())),
    }
}
