//! Replacing the history with a summary. Nothing of it is kept beside the summary, because a
//! thinking signature covers every message before it.

use super::run::Run;
use super::{Agent, Update, history, size};
use crate::base::error::Result;
use crate::base::text;
use crate::clients::provider::{Client, FailureKind};
use crate::tools;
use crate::types::event::Event;
use crate::types::log::Log;
use crate::types::message::{Message, Request, Usage};

const INSTRUCTION: &str = "Summarize this coding session so that the agent can go on from your summary alone. Keep: what the user \
    asked for and ruled out, what was done and in which files, what was learnt, any outcome that is unknown, and what is left \
    to do. Be brief and exact. Reply with the summary only.";
const ATTEMPTS: u32 = 5;
/// The user's latest prompts are repeated word for word, since a summary can bend them.
const QUOTED_PROMPTS: usize = 3;

impl Agent {
    pub(super) async fn compact(&self, client: &Client, run: &mut Run) -> Result<()> {
        self.emit(Update::Progress("Summarizing the history to make room".into()));
        let events = self.events();
        // What the model has not answered yet is not summarized: it follows the summary as it is.
        let is_settled =
            |event: &Event| matches!(event, Event::Result(_) | Event::Reply(_) | Event::RunEnded { .. });
        let delivered = Log(&events[..events.len() - Log(&events).since(is_settled).0.len()]);
        let share = size::share(client.endpoint.context, tools::MAX_OUTPUT_BYTES);
        let transcript = transcript(delivered, share);
        let mut room =
            usize::try_from(size::budget(&client.endpoint) * 3).unwrap_or(usize::MAX).min(transcript.len());
        let mut written = None;
        for _ in 0..ATTEMPTS {
            run.budget.take_step()?;
            let messages = [Message::User(
                format!("<session>\n{}\n</session>\n{INSTRUCTION}", text::clip(&transcript, room)).into(),
            )];
            match self
                .request(
                    client,
                    Request { system: "You write summaries.", tools: &[], messages: &messages },
                    false,
                    run,
                )
                .await?
            {
                Ok(reply) => {
                    written = Some(reply);
                    break;
                }
                Err(failure) if failure.kind == FailureKind::Overflow => room /= 2,
                Err(failure) if failure.kind == FailureKind::MalformedCall => break,
                Err(failure) => return Err(failure.error),
            }
        }
        let usage = written.as_ref().map_or(Usage::default(), |reply| reply.usage);
        run.budget.spend(&usage);
        let summary = match written
            .filter(|reply| !reply.was_refused())
            .map(|reply| reply.text())
            .filter(|summary| !summary.trim().is_empty())
        {
            Some(summary) => summary,
            None => {
                self.log(Event::Notice {
                    text: "The model wrote no summary, so it gets the history's start and end.".into(),
                })?;
                transcript
            }
        };
        let mut quoted: Vec<String> = delivered
            .latest_prompts()
            .take(QUOTED_PROMPTS)
            .enumerate()
            .map(|(age, prompt)| text::clip(prompt, share >> age))
            .collect();
        quoted.reverse();
        let summary = format!(
            "[The session so far, summarized to fit:]\n{}\n\n[The user's latest messages, oldest first. Go on from where the summary ends:]\n{}",
            text::clip(summary.trim(), share),
            quoted.join("\n---\n")
        );
        let summary = summary + &unread_results(delivered, 2 * share);
        self.log(Event::Compacted { summary, usage })
    }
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
    let results = log.since(|event| matches!(event, Event::Reply(_))).iter().filter_map(|event| {
        let Event::Result(result) = event else { return None };
        let call = calls.iter().find(|call| call.id == result.call)?;
        Some(format!(
            "\n\n[Result of your call: {}]\n{}",
            tools::title(call),
            text::clip(&result.output.text, room / calls.len())
        ))
    });
    let results: String = results.collect();
    if results.contains(" bytes cut …]") {
        results + "\n[The window is small: ask for less at a time.]"
    } else {
        results
    }
}
