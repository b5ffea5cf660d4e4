//! One step: a request to the model, sent again until the network lets it through.

use super::journal::Log;
use super::run::Run;
use super::{Agent, Update, context, history};
use crate::error::{Error, Result};
use crate::event::{Event, Source};
use crate::provider::table::LOCAL;
use crate::provider::{
    Choice, Client, Delta, Endpoint, Failure, FailureKind, Message, Part, Reply, Request, local,
};
use crate::text;
use std::time::{Duration, Instant};

const FIRST_BACKOFF: Duration = Duration::from_millis(500);
/// Short, so that work goes on soon after a tunnel ends.
const LONGEST_BACKOFF: Duration = Duration::from_secs(10);
/// How long a run that nobody watches waits for the network. A watched one waits until it is stopped.
const DEFAULT_OUTAGE_SECONDS: u32 = 30 * 60;
const MAX_SHRINKS: u32 = 5;
const SMALLEST_WINDOW: u64 = 1500;

pub(super) struct Model {
    client: Client,
    server: Option<local::Server>,
    knows_context: bool,
}

impl Agent {
    /// Whether a request could be made, found out without making one.
    pub(super) fn check_model(&self) -> Result<()> {
        let (options, install) = (self.options.borrow(), &self.workspace.install);
        if self.model.borrow().is_some() {
            return Ok(());
        } else if self.choice().provider() == LOCAL {
            local::program()?;
            return local::model_flags(local::model(&self.choice(), &install.config), &install.places)
                .map(drop);
        }
        let client = self.hosted_client()?;
        let Endpoint { provider, model, price, .. } = &client.endpoint;
        if model.is_empty() {
            return Err(Error::usage(format!("{provider} has no default model."))
                .hint("Name one with --model, or say `/model`."));
        } else if options.limits.max_cost.is_some() && price.is_none() && provider != "openrouter" {
            return Err(Error::usage(format!(
                "The price of {model} is unknown, so a cost limit cannot hold."
            ))
            .hint(format!(
                "Set input_price and output_price under [providers.{provider}], or use --max-total-tokens."
            )));
        }
        self.model.replace(Some(Model { client, server: None, knows_context: false }));
        Ok(())
    }

    pub(super) fn hosted_client(&self) -> Result<Client> {
        let (choice, install) = (&self.choice(), &self.workspace.install);
        Client::new(Endpoint::new(choice, &install.config)?.with_key(choice, &install.vault)?)
    }

    /// The endpoint in use, or as it would be, without a key.
    pub(super) fn endpoint(&self) -> Result<Endpoint> {
        let (choice, config) = (&self.choice(), &self.workspace.install.config);
        match self.model.borrow().as_ref() {
            Some(model) => Ok(model.client.endpoint.clone()),
            None if choice.provider() == LOCAL => {
                let mut endpoint = Endpoint::new(
                    &Choice { provider: Some("llama-server".into()), ..Choice::default() },
                    config,
                )?;
                endpoint.context = local::context(config);
                Ok(endpoint)
            }
            None => Endpoint::new(choice, config),
        }
    }

    pub(super) fn window(&self) -> Option<u64> {
        self.endpoint().ok().map(|endpoint| endpoint.context)
    }

    async fn client(&self, run: &mut Run) -> Result<Client> {
        self.model
            .borrow_mut()
            .take_if(|model| model.server.as_mut().is_some_and(|server| !server.is_running()));
        self.check_model()?;
        let (taken, since) = (self.model.take(), Instant::now());
        let mut model = match taken {
            Some(model) => model,
            None => {
                let (choice, install) = (self.choice(), &self.workspace.install);
                let progress = |line| self.emit(Update::Progress(line));
                let (server, client) = local::start(
                    &choice,
                    &install.config,
                    &install.places,
                    self.launcher(&run.cancel, &progress),
                )
                .await?;
                Model { client, server: Some(server), knows_context: true }
            }
        };
        if !model.knows_context {
            model.knows_context = run
                .cancel
                .run_until_cancelled(model.client.learn_context())
                .await
                .ok_or_else(Error::cancelled)??;
        }
        run.budget.waited += since.elapsed();
        let client = model.client.clone();
        self.model.replace(Some(model));
        self.emit(Update::Window(client.endpoint.context));
        Ok(client)
    }

    pub(super) async fn step(&self, run: &mut Run) -> Result<()> {
        let mut client = self.client(run).await?;
        if self.with_log(|log| !log.iter().any(|event| matches!(event, Event::Preamble { .. }))) {
            self.log(super::preamble(&self.options.borrow().custom))?;
        }
        if self.with_log(|log| {
            context::estimate(log) > context::budget(&client.endpoint) && has_new_history(log)
        }) {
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
        let preamble = events.iter().find_map(|event| {
            if let Event::Preamble { system, tools } = &**event {
                Some((system.as_str(), tools.as_slice()))
            } else {
                None
            }
        });
        let (system, tools) = preamble.unwrap_or_default();
        self.request(client, Request { system, tools, messages: &messages }, true, run).await
    }

    fn note(&self, text: &str) -> Result<()> {
        self.log(Event::Context { source: Source::Note, text: text.to_owned(), note: String::new() })
    }

    /// The provider has shown its window to be smaller than thumb thought.
    fn shrink_window(&self, client: &mut Client) {
        let refused = self
            .with_log(context::estimate)
            .saturating_add(client.endpoint.max_tokens().min(self.with_log(context::estimate) / 4));
        client.endpoint.context = (refused.min(client.endpoint.context) * 3 / 4).max(SMALLEST_WINDOW);
        if let Some(model) = self.model.borrow_mut().as_mut() {
            model.client = client.clone();
        }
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
        if reply.calls().next().is_none() && reply.stop.as_deref() != Some("pause_turn") {
            run.budget.note_success();
        }
        run.budget.spend(&reply.usage);
        self.log(Event::Reply(reply))
    }

    /// Adds what only a second look can tell, and takes out of the history what would fail again.
    async fn explain(&self, failure: Failure, client: &Client, run: &Run) -> Result<Error> {
        let message = failure.error.message.to_lowercase();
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
        } else if failure.kind == FailureKind::Final
            && has_image
            && ["image", "vision", "multimodal"].iter().any(|word| message.contains(word))
        {
            self.log(Event::ImagesDropped)?;
            return Ok(failure.error.hint(
                "This model may take no images. They are now left out: try again, or pick another model.",
            ));
        }
        Ok(failure.error)
    }

    /// Sends `request` until it is answered or fails for good. `is_shown` streams it to the screen.
    pub(super) async fn request(
        &self,
        client: &Client,
        request: Request<'_>,
        is_shown: bool,
        run: &mut Run,
    ) -> Result<Result<Reply, Failure>> {
        let outage = self
            .workspace
            .install
            .config
            .network
            .outage_seconds
            .or((!self.is_watched()).then_some(DEFAULT_OUTAGE_SECONDS));
        let (mut backoff, began) = (FIRST_BACKOFF, Instant::now());
        loop {
            let (mut partial, attempt_began) = (String::new(), Instant::now());
            let mut emit = |delta: Delta| {
                if let (Delta::Text(piece), true) = (&delta, is_shown) {
                    partial += piece;
                }
                is_shown.then(|| self.emit(Update::Delta(delta)));
            };
            let failure = match run.cancel.run_until_cancelled(client.stream(request, &mut emit)).await {
                Some(Ok(reply)) => return Ok(Ok(reply)),
                Some(Err(failure)) => failure,
                None if partial.trim().is_empty() => return Err(Error::cancelled()),
                None => return self.log(Event::Partial { text: partial }).and(Err(Error::cancelled())),
            };
            let server_died = self
                .model
                .borrow_mut()
                .as_mut()
                .and_then(|model| model.server.as_mut())
                .is_some_and(|server| !server.is_running());
            let at_least = match failure.kind {
                _ if server_died => {
                    return Err(Error::failed(
                        "llama-server has died; Android does that when memory runs low.",
                    )
                    .hint("Try again to restart it, or use a smaller model or local.context."));
                }
                FailureKind::Passing { retry_after } => retry_after.unwrap_or_default(),
                FailureKind::Intercepted if self.is_watched() => Duration::ZERO,
                _ => return Ok(Err(failure)),
            };
            if outage.is_some_and(|seconds| began.elapsed().as_secs() >= seconds.into()) {
                let message =
                    format!("{} Gave up after {} s.", failure.error.message, began.elapsed().as_secs());
                return Err(Error { message, ..failure.error });
            }
            let wait = backoff.mul_f64(0.75 + fastrand::f64() / 4.0).max(at_least);
            backoff = (backoff * 2).min(LONGEST_BACKOFF);
            self.emit(Update::Offline { until: Instant::now() + wait, reason: failure.error.to_string() });
            // Retry, in the UI, cuts the wait short.
            run.cancel
                .run_until_cancelled(tokio::time::timeout(wait, self.wake.notified()))
                .await
                .ok_or_else(Error::cancelled)?
                .ok();
            run.budget.waited += attempt_began.elapsed();
        }
    }
}

fn has_new_history(log: Log<'_>) -> bool {
    log.since(|event| matches!(event, Event::Compacted { .. }))
        .iter()
        .any(|event| matches!(event, Event::Reply(_) | Event::RunEnded { .. }))
}

fn is_mostly_summary(log: Log<'_>) -> bool {
    let sizes: Vec<u64> = history::messages(log).iter().map(history::size).collect();
    log.iter().any(|event| matches!(event, Event::Compacted { .. })) && sizes[0] * 3 > sizes.iter().sum()
}
