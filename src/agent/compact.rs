//! Replacing the history with a summary. Nothing of it is kept beside the summary, because a
//! thinking signature covers every message before it.

use super::journal::Log;
use super::run::Run;
use super::{Agent, Update, context, history};
use crate::error::Result;
use crate::event::Event;
use crate::provider::{Client, FailureKind, Message, Request, Usage};
use crate::{text, tools};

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
        // What has not been sent yet is not summarized: it follows the summary as it is.
        let sent = Log(
            &events[..events.iter().rposition(|event| **event == Event::Step).map_or(0, |step| step + 1)]
        );
        let delivered = Log(&events[..events
            .iter()
            .rposition(|event| matches!(**event, Event::Result(_) | Event::Reply(_) | Event::Step))
            .map_or(0, |last| last + 1)]);
        let share = context::share(client.endpoint.context, tools::MAX_OUTPUT_BYTES);
        let transcript = transcript(delivered, share);
        let mut room = usize::try_from(context::budget(&client.endpoint) * 3)
            .unwrap_or(usize::MAX)
            .min(transcript.len());
        let mut written = None;
        for _ in 0..ATTEMPTS {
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
        let summary = match written.map(|reply| reply.text()).filter(|summary| !summary.trim().is_empty()) {
            Some(summary) => summary,
            None => {
                self.log(Event::Notice {
                    text: "The model wrote no summary, so it gets the history's start and end.".into(),
                })?;
                transcript
            }
        };
        let prompts = sent
            .iter()
            .rev()
            .filter_map(|event| if let Event::Prompt { text } = event { Some(text) } else { None });
        let mut quoted: Vec<String> = prompts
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
