//! Replacing the history with a summary. Nothing of it is kept beside the summary, because a
//! thinking signature covers every message before it.

use super::{Step, retry};
use crate::agent::hooks::commands;
use crate::agent::protocol::Activity;
use crate::agent::{history, size};
use crate::base::error::{Error, Result};
use crate::base::text;
use crate::clients::provider::{Client, FailureKind};
use crate::tools::registry;
use crate::tools::scope::MAX_OUTPUT_BYTES;
use crate::types::event::Event;
use crate::types::log::Log;
use crate::types::message::{Message, Reply, Request, Usage};

const INSTRUCTION: &str = "Summarize this coding session so that the agent can go on from your summary alone. Keep: what the user \
    asked for and ruled out, what was done and in which files, what was learnt, any outcome that is unknown, and what is left \
    to do. Be brief and exact. Reply with the summary only.";
/// In tokens. A request that is smaller was not refused for its size.
pub(super) const SMALLEST_REAL_WINDOW: u64 = 4000;
const ATTEMPTS: u32 = 5;
/// The user's latest prompts are repeated word for word, since a summary can bend them.
const QUOTED_PROMPTS: usize = 3;

impl Step<'_> {
    /// Returns what to tell the user.
    pub(crate) async fn compact_on_request(&self, focus: &str) -> Result<String> {
        summarize(self, &self.connect().await?, Some(focus)).await?;
        Ok("The history was summarized.".to_owned())
    }
}

pub(super) async fn compact(step: &Step<'_>, client: &Client) -> Result<()> {
    summarize(step, client, None).await
}

/// `focus` is `None` unless the user asked for the summary.
async fn summarize(step: &Step<'_>, client: &Client, focus: Option<&str>) -> Result<()> {
    let trigger = if focus.is_some() { "manual" } else { "auto" };
    commands::before_summary(step.session, trigger, step.cancel).await?;
    step.session.emit(Activity::Progress("Summarizing the history to make room".into()));
    let events = step.session.events();
    // What the model has not answered yet is not summarized: it follows the summary as it is.
    let is_settled =
        |event: &Event| matches!(event, Event::Result(_) | Event::Reply(_) | Event::RunEnded { .. });
    let delivered = Log(&events[..events.len() - Log(&events).since(is_settled).0.len()]);
    let share = size::share(client.endpoint.context, MAX_OUTPUT_BYTES);
    let transcript = transcript(delivered, share);
    let reply = ask_for_summary(step, client, &transcript, focus.unwrap_or_default()).await?;
    let usage = reply.as_ref().map_or(Usage::default(), |reply| reply.usage);
    let mut summary =
        reply.filter(|reply| !reply.was_refused()).map(|reply| reply.text()).unwrap_or_default();
    if summary.trim().is_empty() && focus.is_some() {
        step.session.log(Event::Drafted { usage })?;
        return Err(
            Error::failed("The model wrote no summary, so the history is as it was.").hint("Try again.")
        );
    } else if summary.trim().is_empty() {
        step.session.log(Event::Notice {
            text: "The model wrote no summary, so it gets the history's start and end.".into(),
        })?;
        summary = transcript;
    }
    let latest = delivered.latest_prompts().take(QUOTED_PROMPTS);
    let mut quoted: Vec<String> =
        latest.enumerate().map(|(age, prompt)| text::clip(prompt, share >> age)).collect();
    quoted.reverse();
    let summary = format!(
        "[The session so far, summarized to fit:]\n{}\n\n[The user's latest messages, oldest first. Go on from where the summary ends:]\n{}{}",
        text::clip(summary.trim(), share),
        quoted.join("\n---\n"),
        unread_results(delivered, 2 * share)
    );
    step.session.log(Event::Compacted { summary, usage })?;
    commands::after_summary(step.session, trigger, step.cancel).await
}

/// Sends half as much of `transcript` each time that it does not fit.
async fn ask_for_summary(
    step: &Step<'_>,
    client: &Client,
    transcript: &str,
    focus: &str,
) -> Result<Option<Reply>> {
    step.session.with_log(|log| step.budget.check_step(log))?;
    let mut room =
        usize::try_from(size::budget(&client.endpoint) * 3).unwrap_or(usize::MAX).min(transcript.len());
    let mut client = client.clone();
    client.endpoint.think_least();
    let wish = if focus.is_empty() {
        String::new()
    } else {
        format!("\nThe user adds: {}", text::clip(focus, 2000))
    };
    for attempt in 1..=ATTEMPTS {
        let prompt = format!("<session>\n{}\n</session>\n{INSTRUCTION}{wish}", text::clip(transcript, room));
        let messages = &[Message::User(prompt.into())];
        let request = Request { system: "You write summaries.", messages, ..Request::default() };
        let failure = match retry::send(step, &client, request, false).await? {
            Ok(reply) => return Ok(Some(reply)),
            Err(failure) => failure,
        };
        let may_be_too_long = attempt < ATTEMPTS && room as u64 / 4 > SMALLEST_REAL_WINDOW / 2;
        match failure.kind {
            FailureKind::Overflow { .. } => room /= 2,
            FailureKind::Unexplained if may_be_too_long => room /= 2,
            FailureKind::OutputLimit(tokens) if client.endpoint.lower_max_tokens(tokens) => {}
            FailureKind::EffortRefused => client.endpoint.effort = None,
            FailureKind::MalformedCall => break,
            _ => return Err(failure.error),
        }
    }
    Ok(None)
}

/// Whether there is anything that a summary could stand in for.
pub(super) fn has_new_history(log: Log<'_>) -> bool {
    log.since_compaction().iter().any(|event| matches!(event, Event::Reply(_) | Event::RunEnded { .. }))
}

/// Plain text, so that the request needs neither tools nor signatures.
fn transcript(log: Log<'_>, share: usize) -> String {
    let line = |message: &Message<'_>| match message {
        Message::User(said) => format!("User: {}", text::clip(said, 2 * share)),
        Message::Image(_) => "User: (an image)".to_owned(),
        Message::Result { text, is_error, .. } => {
            format!("{}: {}", if *is_error { "Error" } else { "Result" }, text::clip(text, share / 4))
        }
        Message::Assistant { reply, .. } => {
            let calls = reply
                .calls()
                .map(|call| format!("\nCall: {} {}", call.name, text::clip(&call.arguments, 400)));
            format!("Agent: {}{}", reply.text(), calls.collect::<String>())
        }
    };
    history::messages(log).iter().map(line).collect::<Vec<_>>().join("\n")
}

/// The results of the last reply's calls, which the model has yet to see, in about `room` bytes.
fn unread_results(log: Log<'_>, room: usize) -> String {
    let calls: Vec<_> = log.last_reply().into_iter().flat_map(|reply| reply.calls()).collect();
    let mut results = String::new();
    let mut is_cut = false;
    for result in log.since(|event| matches!(event, Event::Reply(_))).results() {
        let Some(call) = calls.iter().find(|call| call.id == result.call) else { continue };
        let share = room / calls.len();
        is_cut |= result.output.text.len() > share;
        let shown = text::clip(&result.output.text, share);
        results += &format!("\n\n[Result of your call: {}]\n{shown}", registry::title(call));
    }
    if is_cut {
        results += "\n[The window is small: ask for less at a time.]";
    }
    results
}
