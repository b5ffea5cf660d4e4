//! From the bytes of a response to a reply, in either wire format.

use super::{anthropic, openai};
use crate::types::message::Reply;
use crate::types::settings::Wire;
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
    /// Returns whether the event was the stream's last.
    fn event(&mut self, event: &Value, emit: &mut dyn FnMut(Delta)) -> bool;
    fn finish(self: Box<Self>) -> Reply;
}

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Ending {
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
    ending: Option<Ending>,
    /// Events other than pings.
    pub(super) events: u64,
}

impl Parser {
    pub(super) fn new(wire: Wire) -> Self {
        let assembler: Box<dyn Assembler> = match wire {
            Wire::Anthropic => Box::<anthropic::Blocks>::default(),
            Wire::OpenAi => Box::<openai::Chunks>::default(),
        };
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
                Err(_) => Some(Ending::Garbled),
            };
        }
    }

    fn message(&mut self, name: &str, data: &str, emit: &mut dyn FnMut(Delta)) -> Option<Ending> {
        if data == "[DONE]" {
            return Some(Ending::Complete);
        }
        let event = match serde_json::from_str::<Value>(data) {
            Ok(event) => event,
            Err(_) if name == "error" => Value::from(data),
            Err(_) => return data.starts_with('{').then_some(Ending::Garbled),
        };
        if let Some(error) =
            [&event["error"], &event["choices"][0]["error"]].into_iter().find(|error| !error.is_null())
        {
            return Some(Ending::Error(error.clone()));
        }
        if name == "error" {
            return Some(Ending::Error(event));
        }
        self.events += u64::from(event["type"] != "ping");
        self.assembler.event(&event, emit).then_some(Ending::Complete)
    }

    pub(super) fn finish(mut self, emit: &mut dyn FnMut(Delta)) -> (Reply, Ending) {
        if !self.has_ended() {
            // Some servers leave off the blank line after their last event. Half an event is just a cut.
            self.push(b"\n\n", emit);
            self.ending.take_if(|ending| *ending == Ending::Garbled);
        }
        let reply = self.assembler.finish();
        let ending = match (self.ending, reply.stop.as_deref()) {
            (None | Some(Ending::Complete), Some("error" | "insufficient_system_resource")) => {
                Ending::Error("the model failed in mid-reply".into())
            }
            (Some(ending), _) => ending,
            (None, Some(_)) => Ending::Complete,
            (None, None) => Ending::Cut,
        };
        (reply, ending)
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
