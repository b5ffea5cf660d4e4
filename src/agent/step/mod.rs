//! One step: fitting the history to the window, asking the model, and recording its reply.

mod compact;
mod helper;
mod remedy;
mod retry;
mod saver;

use super::budget::Budget;
use super::mailbox::Mailbox;
use super::protocol::Activity;
use super::session::Session;
use super::{context, history, instructions, size};
use crate::base::error::Result;
use crate::base::text;
use crate::clients::provider::{Client, Failure, FailureKind, Model};
use crate::state::setup::Setup;
use crate::types::effort::Effort;
use crate::types::event::{Event, Source};
use crate::types::log::Log;
use crate::types::message::{Message, Part, Reply, Request};
use crate::types::snapshot::Snapshot;
use remedy::Remedies;
use std::collections::HashSet;
use std::time::Instant;
use tokio_util::sync::CancellationToken;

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
            session.log_all(
                session.workspace.install.config.web_search.enabled.then_some(Event::WebSearchOffered),
            )?;
        }
        self.tell_what_does_not_apply(&client)?;
        saver::save_data(self, &client).await?;
        if session.with_log(|log| {
            size::estimate(log) > size::budget(&client.endpoint) && compact::has_new_history(log)
        }) {
            compact::compact(self, &client).await?;
        }
        session.with_log(|log| self.budget.check_step(log))?;
        let mut remedies = Remedies::new(self);
        loop {
            match self.ask_model(&client, worktree).await? {
                Ok(reply) if remedies.make_room(&reply, &mut client)? => {}
                Ok(reply) => return self.log_reply(reply, &client),
                Err(failure) if failure.kind == FailureKind::MalformedCall => {
                    let cause = failure.error.message;
                    session.log(Event::Notice { text: cause.clone() })?;
                    return self.note(&format!(
                        "[Your last tool call was malformed, and did not run. Send it again. {cause}]"
                    ));
                }
                Err(failure) => remedies.apply(failure, &mut client).await?,
            }
        }
    }

    /// Once for each model in a session: the settings that it cannot follow.
    fn tell_what_does_not_apply(&self, client: &Client) -> Result<()> {
        let endpoint = &client.endpoint;
        let is_known = self.session.with_log(|log| {
            log.last_reply().is_some_and(|reply| reply.author == endpoint.author())
                || log
                    .since(|event| matches!(event, Event::RunStarted { .. }))
                    .iter()
                    .any(|event| *event == Event::Step)
        });
        if is_known {
            return Ok(());
        }
        let model = &endpoint.model;
        let mut lines = Vec::new();
        if self.model.wanted_effort() > Some(Effort::Off) && !endpoint.is_thinking_on() {
            lines.push(format!("{model} does not think here, so the effort is not used."));
        }
        if self.offers_web_search() && !endpoint.has_web_search() {
            lines.push(format!("{} has no web search for {model}.", endpoint.provider));
        }
        if !self.model.has_price() && !crate::base::http::is_loopback(&endpoint.base) {
            lines.push(format!(
                "The price of {model} is unknown, so no cost limit holds. Try `thumb models --refresh`."
            ));
        }
        self.session.log_all(lines.into_iter().map(|text| Event::Notice { text }))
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
        } else {
            let window = client.endpoint.context;
            session.log_all(session.with_log(|log| instructions::for_last_step(log, session, window))?)?;
        }
        if !client.endpoint.takes_images
            && session.with_log(|log| history::messages(log).iter().any(history::is_image))
        {
            remedy::drop_images(self, &format!("{} takes none.", client.endpoint.model))?;
        }
        let needs_a_prompt = session.with_log(|log| match history::messages(log).last() {
            Some(Message::Assistant { reply, thinking }) => {
                !(*thinking && history::is_in_mid_search(reply) && client.endpoint.wrote(reply))
            }
            _ => false,
        });
        if needs_a_prompt {
            self.note("Continue.")?;
        }
        session.log(Event::Step)?;
        let (id, events) = (session.id(), session.events());
        let log = Log(&events);
        let (system, tools) = log.preamble().unwrap_or_default();
        let messages = &history::messages(log);
        let request = Request {
            system,
            tools,
            messages,
            session: Some(&id),
            offers_web_search: self.offers_web_search(),
        };
        retry::send(self, client, request, true).await
    }

    fn note(&self, text: &str) -> Result<()> {
        self.session.log(Event::Context { source: Source::Note, text: text.to_owned(), note: String::new() })
    }

    fn log_reply(&self, mut reply: Reply, client: &Client) -> Result<()> {
        self.session.with_log(|log| make_ids_unique(&mut reply, log));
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

    /// Only a new session gains it, but turning it off holds at once.
    fn offers_web_search(&self) -> bool {
        let is_restricted =
            || Setup::of(&self.session.workspace).is_ok_and(|setup| setup.restricts("WebSearch"));
        let began_with_it = |log: Log<'_>| {
            log.iter()
                .take_while(|event| **event != Event::Step)
                .any(|event| *event == Event::WebSearchOffered)
        };
        self.session.workspace.install.config.web_search.enabled
            && self.session.with_log(began_with_it)
            && !is_restricted()
    }
}

/// Some servers send no id, or the same one every time.
fn make_ids_unique(reply: &mut Reply, log: Log<'_>) {
    let mut taken: HashSet<String> = log.iter().flat_map(Event::calls).map(|call| call.id.clone()).collect();
    for part in &mut reply.parts {
        if let Part::Call(call) = part
            && (call.id.is_empty() || !taken.insert(call.id.clone()))
        {
            call.id = format!("call_{}", text::new_id());
        }
    }
}
