//! One step: fitting the history to the window, asking the model, and recording its reply.

use super::run::Run;
use super::{Agent, history, size};
use crate::base::error::{Error, Result};
use crate::base::text;
use crate::clients::provider::{Client, Failure, FailureKind};
use crate::types::event::{Event, Source};
use crate::types::log::Log;
use crate::types::message::{Message, Part, Reply, Request};

const MAX_SHRINKS: u32 = 5;
const SMALLEST_WINDOW: u64 = 1500;

impl Agent {
    pub(super) async fn step(&self, run: &mut Run) -> Result<()> {
        let mut client = self.client(run).await?;
        if self.with_log(|log| log.preamble().is_none()) {
            self.log(super::preamble(&self.options.borrow().custom, &self.workspace.install.config))?;
        }
        if self.with_log(|log| size::estimate(log) > size::budget(&client.endpoint) && has_new_history(log)) {
            self.compact(&client, run).await?;
        }
        run.budget.take_step()?;
        run.budget.note_attempt();
        let (mut shrinks, mut dropped_thinking) = (0, false);
        loop {
            let failure = match self.ask_model(&client, run).await? {
                Ok(reply) => return self.log_reply(reply, run),
                Err(failure) => failure,
            };
            match failure.kind {
                // If the prompt itself is what does not fit, no summary helps, and it must not be cut silently.
                FailureKind::Overflow
                    if shrinks < MAX_SHRINKS
                        && self.with_log(|log| has_new_history(log) || is_mostly_summary(log)) =>
                {
                    shrinks += 1;
                    self.shrink_window(&mut client);
                    self.compact(&client, run).await?;
                }
                FailureKind::StaleThinking if !std::mem::replace(&mut dropped_thinking, true) => {
                    self.log(Event::ThinkingDropped)?
                }
                FailureKind::MalformedCall => {
                    self.log(Event::Notice { text: failure.error.message.clone() })?;
                    return self.note(&format!(
                        "[Your last tool call was malformed, and did not run. Send it again. {}]",
                        failure.error.message
                    ));
                }
                _ => return Err(self.explain(failure, &client, run).await?),
            }
        }
    }

    async fn ask_model(&self, client: &Client, run: &mut Run) -> Result<Result<Reply, Failure>> {
        // Memory is read afresh for each prompt, and again once a summary has replaced it.
        let has_news = self.with_log(|log| {
            log.since(|event| *event == Event::Step)
                .iter()
                .any(|event| matches!(event, Event::Prompt { .. } | Event::Compacted { .. }))
        });
        if has_news {
            self.refresh_context(run.opening.take().as_ref(), client.endpoint.context)?;
        }
        if self.with_log(|log| matches!(history::messages(log).last(), Some(Message::Assistant { .. }))) {
            self.note("Continue.")?;
        }
        self.log(Event::Step)?;
        let events = self.events();
        let messages = history::messages(Log(&events));
        let (system, tools) = match Log(&events).preamble() {
            Some(Event::Preamble { system, tools }) => (system.as_str(), tools.as_slice()),
            _ => Default::default(),
        };
        self.request(client, Request { system, tools, messages: &messages }, true, run).await
    }

    fn note(&self, text: &str) -> Result<()> {
        self.log(Event::Context { source: Source::Note, text: text.to_owned(), note: String::new() })
    }

    /// The provider has shown its window to be smaller than thumb thought.
    fn shrink_window(&self, client: &mut Client) {
        let sent = self.with_log(size::estimate);
        let refused = sent.saturating_add(client.endpoint.max_tokens().min(sent / 4));
        client.endpoint.context = (refused.min(client.endpoint.context) * 3 / 4).max(SMALLEST_WINDOW);
        self.remember(client);
    }

    fn log_reply(&self, mut reply: Reply, run: &mut Run) -> Result<()> {
        // Some servers send no id, or the same one every time.
        self.with_log(|log| {
            let mut taken: std::collections::HashSet<String> =
                log.call_ids().into_iter().map(str::to_owned).collect();
            for part in &mut reply.parts {
                if let Part::Call(call) = part
                    && (call.id.is_empty() || !taken.insert(call.id.clone()))
                {
                    call.id = format!("call_{}", text::new_id());
                }
            }
        });
        if reply.was_refused() {
            reply.parts.retain(|part| !matches!(part, Part::Call(_)));
        }
        if reply.calls().next().is_none() && !reply.is_paused() {
            run.budget.note_success();
        }
        if reply.usage.total() == 0 {
            // The server does not count, and the budgets must hold all the same.
            reply.usage.input = self.with_log(size::by_bytes);
            reply.usage.output = size::of_message(&Message::Assistant { reply: &reply, thinking: true });
            reply.usage.cost = self.endpoint()?.price.map(|price| price.of(&reply.usage));
        }
        run.budget.spend(&reply.usage);
        self.log(Event::Reply(reply))
    }

    /// Adds what only a second look can tell, and takes out of the history what would fail again.
    async fn explain(&self, failure: Failure, client: &Client, run: &Run) -> Result<Error> {
        let has_image = self.with_log(|log| {
            history::messages(log).iter().any(|message| matches!(message, Message::Image(_)))
        });
        if failure.kind == FailureKind::UnknownModel
            && let Some(Ok(models)) = run.cancel.run_until_cancelled(client.models()).await
            && !models.is_empty()
        {
            return Ok(failure
                .error
                .hint(format!("Pick one with --model or `/model`: {}.", text::some_of(&models, 12))));
        } else if failure.kind == FailureKind::ImageRefused && has_image {
            self.log(Event::ImagesDropped)?;
            return Ok(failure.error.hint(
                "This model may take no images. They are now left out: try again, or pick another model.",
            ));
        }
        Ok(failure.error)
    }
}

fn has_new_history(log: Log<'_>) -> bool {
    log.since_compaction().iter().any(|event| matches!(event, Event::Reply(_) | Event::RunEnded { .. }))
}

fn is_mostly_summary(log: Log<'_>) -> bool {
    let sizes: Vec<u64> = history::messages(log).iter().map(size::of_message).collect();
    log.iter().any(|event| matches!(event, Event::Compacted { .. })) && sizes[0] * 3 > sizes.iter().sum()
}
