//! How much of the model's window a request takes, in estimated tokens.

use super::history;
use crate::clients::provider::Endpoint;
use crate::types::event::Event;
use crate::types::log::Log;
use crate::types::message::{Message, Part};

/// The JSON around a call.
const CALL_BYTES: usize = 60;

/// Bytes that one tool result or one source may take: about an eighth of the window.
pub(super) fn share(window: u64, most: usize) -> usize {
    usize::try_from(window / 2).unwrap_or(most).clamp(1200, most)
}

/// Tokens that a request may take, leaving room for the answer and for the estimate's error.
pub(super) fn budget(endpoint: &Endpoint) -> u64 {
    (endpoint.context.saturating_sub(endpoint.max_tokens()) * 9 / 10).min(endpoint.longest_prompt)
}

/// About what it adds to a request's body.
pub(super) fn bytes_of(message: &Message<'_>) -> usize {
    match message {
        Message::User(text) => text.len(),
        Message::Image(image) => image.base64.len(),
        Message::Result { text, .. } => text.len(),
        Message::Assistant { reply, thinking } => {
            let of_part = |part: &Part| match part {
                Part::Call(call) => call.id.len() + call.name.len() + call.arguments.len() + CALL_BYTES,
                Part::Kept(block) if *thinking => block.to_string().len(),
                _ => part.text().map_or(0, str::len),
            };
            reply.parts.iter().map(of_part).sum()
        }
    }
}

/// Tokens, roughly, at four bytes each.
pub(super) fn of_message(message: &Message<'_>) -> u64 {
    const IMAGE_TOKENS: u64 = 1600;
    12 + if history::is_image(message) { IMAGE_TOKENS } else { bytes_of(message) as u64 / 4 }
}

pub(super) fn of_preamble(log: Log<'_>) -> u64 {
    let preamble = log.iter().find(|event| matches!(event, Event::Preamble { .. }));
    preamble.and_then(|event| serde_json::to_string(event).ok()).map_or(0, |json| json.len() as u64 / 4)
}

pub(super) fn by_bytes(log: Log<'_>) -> u64 {
    of_preamble(log) + history::messages(log).iter().map(of_message).sum::<u64>()
}

/// The next request's tokens: the provider's last count plus what is new, or its bytes, whichever is more.
pub(super) fn estimate(log: Log<'_>) -> u64 {
    let messages = history::messages(log);
    let newer = messages.iter().rev().take_while(|message| !matches!(message, Message::Assistant { .. }));
    let since_cut = log.since(|event| matches!(event, Event::Compacted { .. } | Event::Trimmed { .. }));
    // A reply's searches are counted once for each time that the model read them.
    let counted = since_cut
        .last_reply()
        .filter(|reply| reply.searches().next().is_none())
        .map_or(0, |reply| reply.usage.total());
    by_bytes(log).max(counted.saturating_add(newer.map(of_message).sum::<u64>() * 4 / 3))
}
