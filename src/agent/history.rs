//! The conversation as a provider sees it, rebuilt from the log before each request.
//!
//! Between compactions, one request's messages are always the start of the next one's: caches and
//! thinking signatures depend on it. Only `Trimmed` and the `…Dropped` events take anything out.
//! Every call has exactly one result, whatever cut the run short.

use crate::tools::{bash, registry, rewind};
use crate::types::event::{CallResult, Event, Outcome, Source};
use crate::types::log::Log;
use crate::types::message::{Call, Message, Reply, StopReason};
use std::collections::HashMap;

const NO_RESULT: &str = "This call has no recorded result. Check the state of things before repeating it.";
const TRIMMED_RESULT: &str = "[Left out to save data. Call it again if you need it.]";
const TRIMMED_IMAGE: &str = "[An image, left out to save data.]";
/// A result this short says how a call went, and is worth its bytes.
const SHORT_RESULT_BYTES: usize = 300;
const PLANNING: &str = "[Plan mode: look, but change nothing. End with a short plan for the user to accept.]";

/// What has not been sent yet comes last, as the next `Step` would send it.
pub(super) fn messages(log: Log<'_>) -> Vec<Message<'_>> {
    let results: HashMap<&str, &CallResult> =
        log.results().map(|result| (result.call.as_str(), result)).collect();
    let result_text = |call: &str| results.get(call).map_or(NO_RESULT, |result| &result.output.text);
    let mut sent: Vec<Message<'_>> = Vec::new();
    // What arrives during a reply must come after it, and context before the prompt that it is for.
    let mut context = Vec::new();
    let mut prompts = Vec::new();
    // Sent, but refused or not yet answered. A summary must not stand in for these.
    let mut unanswered_context = Vec::new();
    let mut unanswered_prompts = Vec::new();
    let mut memory = Vec::new();
    let mut is_planning = false;
    for event in log.iter() {
        if matches!(event, Event::Reply(_) | Event::RunEnded { .. }) {
            unanswered_context.retain(|message| context.contains(message));
            unanswered_prompts.retain(|message| prompts.contains(message));
        }
        match event {
            Event::Prompt { text } => {
                prompts.push(Message::User(text.into()));
                unanswered_prompts.push(Message::User(text.into()));
            }
            Event::Context { source, text, .. } => {
                context.push(Message::User(text.into()));
                match source {
                    Source::Attachment => unanswered_context.push(Message::User(text.into())),
                    Source::Instructions | Source::Memory => memory.push(Message::User(text.into())),
                    Source::RepoState | Source::Note => {}
                }
            }
            Event::Image { image, .. } => {
                context.push(Message::Image(image));
                unanswered_context.push(Message::Image(image));
            }
            Event::Phrase { call, .. } if rewind::is_one(call) => {}
            Event::Phrase { call, .. } => {
                let title = registry::title(call);
                let lead = if bash::is_offer(call) {
                    "thumb offered the user"
                } else {
                    "The user did this themselves"
                };
                let text = format!("[{lead}: {title}]\n{}", result_text(&call.id));
                context.push(Message::User(text.into()));
            }
            Event::Reconciled { title, outcome, note, .. } => {
                let text = format!("[\"{title}\", whose outcome was unknown, {}: {note}]", outcome.name());
                context.push(Message::User(text.clone().into()));
                unanswered_context.push(Message::User(text.into()));
            }
            Event::Planning { on } => {
                is_planning = *on;
                context.push(Message::User(if *on { PLANNING } else { "[Plan mode is over.]" }.into()));
            }
            Event::Step => sent.extend(context.drain(..).chain(prompts.drain(..))),
            Event::Reply(reply) if reply.says_something() || is_in_mid_search(reply) => {
                sent.push(Message::Assistant { reply, thinking: true });
                for Call { id, .. } in reply.calls() {
                    let is_error =
                        results.get(id.as_str()).is_none_or(|result| result.outcome != Outcome::Succeeded);
                    sent.push(Message::Result { call: id, text: result_text(id), is_error });
                }
            }
            Event::Compacted { summary, .. } => {
                sent = vec![Message::User(summary.into())];
                if is_planning {
                    sent.push(Message::User(PLANNING.into()));
                }
                context = unanswered_context.clone();
                prompts = unanswered_prompts.clone();
            }
            Event::ThinkingDropped => drop_thinking(&mut sent),
            Event::MemoryDropped => {
                sent.retain(|message| !memory.contains(message));
                context.retain(|message| !memory.contains(message));
                memory.clear();
                drop_thinking(&mut sent);
            }
            Event::ImagesDropped => {
                let first = sent.iter().position(is_image).unwrap_or(sent.len());
                drop_thinking(&mut sent[first..]);
                for messages in [&mut sent, &mut context, &mut unanswered_context] {
                    messages.retain(|message| !is_image(message));
                }
            }
            Event::Trimmed { kept_replies, drops_thinking } => {
                let recent = recent_start(&sent, *kept_replies);
                trim(&mut sent[..recent], *drops_thinking);
            }
            _ => {}
        }
    }
    sent.extend(context.into_iter().chain(prompts));
    sent
}

pub(super) fn is_image(message: &Message<'_>) -> bool {
    matches!(message, Message::Image(_))
}

/// Such a reply goes back as it is, for the provider to finish.
pub(super) fn is_in_mid_search(reply: &Reply) -> bool {
    reply.stop_reason == StopReason::Paused && reply.searches().next().is_some()
}

/// Where the last `replies` replies begin, or 0 if there are fewer.
pub(super) fn recent_start(messages: &[Message<'_>], replies: usize) -> usize {
    let starts =
        messages.iter().enumerate().filter(|(_, message)| matches!(message, Message::Assistant { .. }));
    starts.rev().nth(replies.saturating_sub(1)).map_or(0, |(start, _)| start)
}

pub(super) fn trim(messages: &mut [Message<'_>], drops_thinking: bool) {
    if drops_thinking {
        drop_thinking(messages);
    }
    for message in messages {
        match message {
            Message::Image(_) => *message = Message::User(TRIMMED_IMAGE.into()),
            Message::Result { text, .. } if text.len() > SHORT_RESULT_BYTES => *text = TRIMMED_RESULT,
            _ => {}
        }
    }
}

/// How many outputs and how many images `trim` has taken out.
pub(super) fn trimmed(messages: &[Message<'_>]) -> (usize, usize) {
    let is_output =
        |message: &&Message<'_>| matches!(message, Message::Result { text, .. } if *text == TRIMMED_RESULT);
    let is_image = |message: &&Message<'_>| **message == Message::User(TRIMMED_IMAGE.into());
    (messages.iter().filter(is_output).count(), messages.iter().filter(is_image).count())
}

fn drop_thinking(sent: &mut [Message<'_>]) {
    for message in sent {
        if let Message::Assistant { thinking, .. } = message {
            *thinking = false;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::types::random_log::any_log;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::base::testing::seeded(200))]

        #[test]
        fn each_call_is_followed_by_its_result_wherever_the_log_ends(events in any_log(), cut in any::<prop::sample::Index>()) {
            let mut owed = std::collections::VecDeque::new();
            for message in messages(Log(&events[..cut.index(events.len() + 1)])) {
                let result = if let Message::Result { call, .. } = message { Some(call) } else { None };
                prop_assert_eq!(result, owed.pop_front());
                if let Message::Assistant { reply, .. } = message {
                    owed.extend(reply.calls().map(|call| call.id.as_str()));
                }
            }
            prop_assert!(owed.is_empty());
        }

        #[test]
        fn between_summaries_each_request_starts_with_the_last(events in any_log()) {
            let mut last = Vec::new();
            for (index, event) in events.iter().enumerate() {
                if matches!(**event, Event::Compacted { .. }) {
                    last.clear();
                } else if **event == Event::Step {
                    let request = messages(Log(&events[..=index]));
                    prop_assert!(request.starts_with(&last));
                    last = request;
                }
            }
        }

        #[test]
        fn the_next_request_holds_each_new_prompt_once_even_after_a_summary(events in any_log()) {
            for (index, event) in events.iter().enumerate() {
                let Event::Prompt { text } = &**event else { continue };
                let Some(step) = events[index..].iter().position(|event| **event == Event::Step) else { continue };
                let request = messages(Log(&events[..=index + step]));
                prop_assert_eq!(request.iter().filter(|message| **message == Message::User(text.into())).count(), 1);
            }
        }
    }
}
