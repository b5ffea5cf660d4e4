//! One step: fitting the history to the window, asking the model, and recording its reply.

mod compact;
mod retry;

use super::budget::Budget;
use super::mailbox::Mailbox;
use super::protocol::Activity;
use super::session::Session;
use super::{context, history, size};
use crate::base::error::{Error, Result};
use crate::base::text;
use crate::clients::provider::{Client, Failure, FailureKind, Model};
use crate::types::event::{Event, Source};
use crate::types::log::Log;
use crate::types::message::{Message, Part, Reply, Request};
use crate::types::snapshot::Snapshot;
use std::collections::HashSet;
use std::time::Instant;
use tokio_util::sync::CancellationToken;

const MAX_SHRINKS: u32 = 5;
const SMALLEST_WINDOW: u64 = 1500;

pub(super) struct Step<'a> {
    pub(super) session: &'a Session,
    pub(super) model: &'a Model,
    pub(super) mailbox: &'a Mailbox,
    pub(super) budget: &'a Budget,
    pub(super) cancel: &'a CancellationToken,
}

impl Step<'_> {
    /// `worktree` is as the run found it, and is taken once it has been described to the model.
    pub(super) async fn take(&self, worktree: &mut Option<Snapshot>) -> Result<()> {
        let session = self.session;
        let mut client = self.connect().await?;
        if session.with_log(|log| log.preamble().is_none()) {
            session.log(context::preamble(session))?;
        }
        if session
            .with_log(|log| size::estimate(log) > size::budget(&client.endpoint) && has_new_history(log))
        {
            compact::compact(self, &client).await?;
        }
        session.with_log(|log| self.budget.check_step(log))?;
        let mut shrinks = 0;
        let mut has_dropped_thinking = false;
        loop {
            let failure = match self.ask_model(&client, worktree).await? {
                Ok(reply) => return self.log_reply(reply, &client),
                Err(failure) => failure,
            };
            // If the prompt itself is what does not fit, no summary helps, and it must not be cut silently.
            let can_shrink = || {
                shrinks < MAX_SHRINKS
                    && session.with_log(|log| has_new_history(log) || is_mostly_summary(log))
            };
            match failure.kind {
                FailureKind::Overflow if can_shrink() => {
                    shrinks += 1;
                    self.shrink_window(&mut client);
                    compact::compact(self, &client).await?;
                }
                FailureKind::StaleThinking if !has_dropped_thinking => {
                    has_dropped_thinking = true;
                    session.log(Event::ThinkingDropped)?;
                }
                FailureKind::MalformedCall => {
                    let cause = failure.error.message;
                    session.log(Event::Notice { text: cause.clone() })?;
                    return self.note(&format!(
                        "[Your last tool call was malformed, and did not run. Send it again. {cause}]"
                    ));
                }
                _ => return Err(self.explain(failure, &client).await?),
            }
        }
    }

    async fn connect(&self) -> Result<Client> {
        if self.session.with_log(|log| log.budget().is_some_and(|(limits, _)| limits.max_cost.is_some())) {
            self.model.check_price()?;
        }
        let since = Instant::now();
        let progress = |line| self.session.emit(Activity::Progress(line));
        let client = self.model.connect(self.session.launcher(self.cancel, &progress)).await?;
        self.budget.note_wait(since);
        self.session.emit(Activity::Window(client.endpoint.context));
        Ok(client)
    }

    async fn ask_model(
        &self,
        client: &Client,
        worktree: &mut Option<Snapshot>,
    ) -> Result<Result<Reply, Failure>> {
        let session = self.session;
        // Memory is read afresh for each prompt, and again once a summary has replaced it.
        let has_news = session.with_log(|log| {
            let unsent = log.since(|event| *event == Event::Step);
            unsent.iter().any(|event| matches!(event, Event::Prompt { .. } | Event::Compacted { .. }))
        });
        if has_news {
            let worktree = worktree.take();
            let window = client.endpoint.context;
            let changed =
                session.with_log(|log| context::refresh(log, session, worktree.as_ref(), window))?;
            session.log_all(changed)?;
        }
        if session.with_log(|log| matches!(history::messages(log).last(), Some(Message::Assistant { .. }))) {
            self.note("Continue.")?;
        }
        session.log(Event::Step)?;
        let events = session.events();
        let messages = history::messages(Log(&events));
        let (system, tools) = Log(&events).preamble().unwrap_or_default();
        retry::send(self, client, Request { system, tools, messages: &messages }, true).await
    }

    fn note(&self, text: &str) -> Result<()> {
        self.session.log(Event::Context { source: Source::Note, text: text.to_owned(), note: String::new() })
    }

    fn shrink_window(&self, client: &mut Client) {
        let sent = self.session.with_log(size::estimate);
        let refused = sent.saturating_add(client.endpoint.max_tokens().min(sent / 4));
        client.endpoint.context = (refused.min(client.endpoint.context) * 3 / 4).max(SMALLEST_WINDOW);
        self.model.set_window(client.endpoint.context);
    }

    fn log_reply(&self, mut reply: Reply, client: &Client) -> Result<()> {
        // Some servers send no id, or the same one every time.
        let mut taken: HashSet<String> = self
            .session
            .with_log(|log| log.iter().flat_map(Event::calls).map(|call| call.id.clone()).collect());
        for part in &mut reply.parts {
            if let Part::Call(call) = part
                && (call.id.is_empty() || !taken.insert(call.id.clone()))
            {
                call.id = format!("call_{}", text::new_id());
            }
        }
        if reply.was_refused() {
            reply.parts.retain(|part| !matches!(part, Part::Call(_)));
        }
        if reply.usage.total() == 0 {
            // The server does not count, and the budgets must hold all the same.
            reply.usage.input = self.session.with_log(size::by_bytes);
            reply.usage.output = size::of_message(&Message::Assistant { reply: &reply, thinking: true });
            reply.usage.cost = client.endpoint.price.map(|price| price.of(&reply.usage));
        }
        self.session.log(Event::Reply(reply))
    }

    /// Adds what only a second look can tell, and takes out of the history what would fail again.
    async fn explain(&self, failure: Failure, client: &Client) -> Result<Error> {
        if failure.kind == FailureKind::UnknownModel
            && let Some(Ok(models)) = self.cancel.run_until_cancelled(client.models()).await
            && !models.is_empty()
        {
            let hint = format!("Pick one with --model or `/model`: {}.", text::some_of(&models, 12));
            return Ok(failure.error.hint(hint));
        }
        let has_image =
            |log: Log<'_>| history::messages(log).iter().any(|message| matches!(message, Message::Image(_)));
        if failure.kind == FailureKind::ImageRefused && self.session.with_log(has_image) {
            self.session.log(Event::ImagesDropped)?;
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
