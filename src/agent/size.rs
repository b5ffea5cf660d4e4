//! How much of the model's window a request takes, in estimated tokens.

use super::{context, history};
use crate::base::error::Result;
use crate::clients::provider::Endpoint;
use crate::state::workspace::Workspace;
use crate::types::event::{Event, Source};
use crate::types::log::Log;
use crate::types::message::Message;

/// Bytes that one tool result or one source may take: about an eighth of the window.
pub(super) fn share(window: u64, most: usize) -> usize {
    usize::try_from(window / 2).unwrap_or(most).clamp(1200, most)
}

/// Tokens that a request may take, leaving room for the answer and for the estimate's error.
pub(super) fn budget(endpoint: &Endpoint) -> u64 {
    endpoint.context.saturating_sub(endpoint.max_tokens()) * 9 / 10
}

/// Tokens, roughly, at four bytes each.
pub(super) fn of_message(message: &Message<'_>) -> u64 {
    const IMAGE_BYTES: usize = 6400;
    let bytes = match message {
        Message::User(text) => text.len(),
        Message::Image(_) => IMAGE_BYTES,
        Message::Result { text, .. } => text.len(),
        Message::Assistant { reply, .. } => {
            serde_json::to_string(&reply.parts).map_or(0, |parts| parts.len())
        }
    };
    bytes as u64 / 4 + 12
}

fn of_preamble(log: Log<'_>) -> u64 {
    log.preamble().and_then(|event| serde_json::to_string(event).ok()).map_or(0, |json| json.len() as u64 / 4)
}

pub(super) fn by_bytes(log: Log<'_>) -> u64 {
    of_preamble(log) + history::messages(log).iter().map(of_message).sum::<u64>()
}

/// The next request's tokens: the provider's last count plus what is new, or its bytes, whichever is more.
pub(super) fn estimate(log: Log<'_>) -> u64 {
    let messages = history::messages(log);
    let newer = messages.iter().rev().take_while(|message| !matches!(message, Message::Assistant { .. }));
    let counted = log.since_compaction().last_reply().map_or(0, |reply| reply.usage.total());
    by_bytes(log).max(counted.saturating_add(newer.map(of_message).sum::<u64>() * 4 / 3))
}

/// The answer to `/context`.
pub(super) fn report(log: Log<'_>, endpoint: &Endpoint, workspace: &Workspace) -> Result<String> {
    // What the next prompt would send, so that this is true before the first one too.
    let mut events = log.0.to_vec();
    events.extend(context::refresh(log, workspace, None, endpoint.context)?.into_iter().map(Into::into));
    if of_preamble(log) == 0 {
        events.insert(0, super::preamble(&[], &workspace.install.config).into());
    }
    let log = Log(&events);
    let of = |wanted: Source| -> u64 {
        let sizes = context::still_sent(log, wanted).iter().map(|event| match event {
            Event::Context { source, text, .. } if *source == wanted => {
                of_message(&Message::User(text.into()))
            }
            Event::Image { image, .. } if wanted == Source::Attachment => of_message(&Message::Image(image)),
            _ => 0,
        });
        sizes.sum()
    };
    let mut rows = vec![
        ("system and tools", of_preamble(log)),
        ("instructions", of(Source::Instructions)),
        ("memory", of(Source::Memory)),
        ("repo state", of(Source::RepoState)),
        ("attachments", of(Source::Attachment)),
    ];
    let total = estimate(log);
    rows.push(("history", total.saturating_sub(rows.iter().map(|(_, tokens)| tokens).sum())));
    rows.extend([
        ("in all", total),
        ("kept for answer", endpoint.max_tokens()),
        ("window", endpoint.context),
    ]);
    let mut lines = vec!["Context, in estimated tokens".to_owned()];
    lines.extend(rows.iter().map(|(name, tokens)| format!("{name:<17}{tokens:>8}")));
    let left_out = context::left_out(log, workspace)?;
    lines.push(if left_out.is_empty() {
        "Nothing is left out.".to_owned()
    } else {
        format!("Left out:\n- {}", left_out.join("\n- "))
    });
    Ok(lines.join("\n"))
}
