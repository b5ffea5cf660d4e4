//! Changing a request that was refused or cut short, so that the next try can succeed.

use super::Step;
use super::compact::{self, SMALLEST_REAL_WINDOW, has_new_history};
use crate::agent::{history, size};
use crate::base::error::{Error, Result};
use crate::base::text;
use crate::clients::provider::{Client, Failure, FailureKind};
use crate::types::event::Event;
use crate::types::log::Log;
use crate::types::message::{Message, Reply};

const MAX_SUMMARIES: u32 = 5;
const SMALLEST_WINDOW: u64 = 1500;

/// What has been tried in one step.
pub(super) struct Remedies<'a> {
    step: &'a Step<'a>,
    summaries: u32,
}

impl<'a> Remedies<'a> {
    pub(super) fn new(step: &'a Step<'a>) -> Self {
        Self { step, summaries: 0 }
    }

    /// An error if there is nothing left to try. Each remedy removes its own cause, so none repeats for ever.
    pub(super) async fn apply(&mut self, failure: Failure, client: &mut Client) -> Result<()> {
        let Step { session, model, .. } = self.step;
        let limits = |client: &Client| (client.endpoint.context, client.endpoint.max_tokens());
        let (limits_before, summaries_before) = (limits(client), self.summaries);
        let has_helped = match failure.kind {
            FailureKind::Overflow { window } => self.fit_window(window, client).await?,
            FailureKind::OutputLimit(tokens) => client.endpoint.lower_max_tokens(tokens),
            FailureKind::EffortRefused => {
                client.endpoint.effort = None;
                let text = format!("The effort is left to the model: {}", failure.error.message);
                session.log(Event::Notice { text }).map(|()| true)?
            }
            FailureKind::StaleThinking => session.log(Event::ThinkingDropped).map(|()| true)?,
            FailureKind::NoImages | FailureKind::ImageRefused => {
                client.endpoint.takes_images &= failure.kind != FailureKind::NoImages;
                drop_images(self.step, &failure.error.message).map(|()| true)?
            }
            FailureKind::Unexplained => self.guess(&failure.error, client).await?,
            FailureKind::UnknownModel => return Err(self.name_the_models(failure.error, client).await),
            _ => false,
        };
        if !has_helped {
            return Err(failure.error);
        }
        model.remember(&client.endpoint);
        let (window, answer) = limits(client);
        let text = format!(
            "The provider takes less, so requests now keep to {window} tokens and answers to {answer}."
        );
        // A summary has a line of its own.
        let is_news = (window, answer) != limits_before && self.summaries == summaries_before;
        session.log_all(is_news.then_some(Event::Notice { text }))
    }

    /// Whether `reply` spent all its room on thinking, and the request can be sent again with more.
    pub(super) fn make_room(&self, reply: &Reply, client: &mut Client) -> Result<bool> {
        if !reply.ran_out_of_tokens() || reply.says_something() || !client.endpoint.raise_max_tokens() {
            return Ok(false);
        }
        self.step.model.remember(&client.endpoint);
        let text = format!(
            "The model ran out of room to think. It now has {} tokens.",
            client.endpoint.max_tokens()
        );
        self.step.session.log_all([Event::RequestFailed { usage: reply.usage }, Event::Notice { text }])?;
        Ok(true)
    }

    async fn fit_window(&mut self, stated: Option<u64>, client: &mut Client) -> Result<bool> {
        let endpoint = &mut client.endpoint;
        let prompt = self.step.session.with_log(size::estimate);
        let asked = endpoint.max_tokens();
        let stated = stated.filter(|window| (SMALLEST_WINDOW..endpoint.context).contains(window));
        if let Some(window) = stated {
            endpoint.context = window;
            if endpoint.max_tokens() < asked && prompt + endpoint.max_tokens() <= window {
                return Ok(true);
            }
        }
        // If the prompt itself is what does not fit, no summary helps, and it must not be cut silently.
        let can_shrink = self.step.session.with_log(|log| has_new_history(log) || is_mostly_summary(log));
        if !can_shrink || self.summaries == MAX_SUMMARIES {
            return Ok(
                stated.is_some_and(|window| endpoint.lower_max_tokens(window.saturating_sub(prompt * 9 / 8)))
            );
        }
        if stated.is_none() {
            let refused = prompt.saturating_add(asked.min(prompt / 4));
            endpoint.context = (refused.min(endpoint.context) * 3 / 4).max(SMALLEST_WINDOW);
        }
        self.summarize(client).await
    }

    async fn summarize(&mut self, client: &Client) -> Result<bool> {
        self.summaries += 1;
        compact::compact(self.step, client).await.map(|()| true)
    }

    /// With no cause named, the suspects are what this request has and the last good one had not: an image,
    /// or its size. The window stays as it is, since this may be wrong.
    async fn guess(&mut self, error: &Error, client: &Client) -> Result<bool> {
        let session = self.step.session;
        let has_new_image = session.with_log(|log| {
            let messages = history::messages(log);
            messages
                .iter()
                .rev()
                .take_while(|message| !matches!(message, Message::Assistant { .. }))
                .any(history::is_image)
        });
        if has_new_image {
            return drop_images(self.step, &error.message).map(|()| true);
        }
        let may_be_too_long = session.with_log(|log| {
            log.since_compaction().last_reply().is_some_and(|reply| client.endpoint.wrote(reply))
                && size::estimate(log) > SMALLEST_REAL_WINDOW
        });
        if !may_be_too_long || self.summaries > 0 {
            return Ok(false);
        }
        session
            .log(Event::Notice { text: format!("{} Trying again with a shorter history.", error.message) })?;
        self.summarize(client).await
    }

    async fn name_the_models(&self, error: Error, client: &Client) -> Error {
        let listed = self.step.cancel.run_until_cancelled(client.models()).await.and_then(Result::ok);
        let ids: Vec<String> = listed.into_iter().flatten().map(|model| model.id).collect();
        if ids.is_empty() {
            return error;
        }
        error.hint(format!("Pick one with --model or `/model`: {}.", text::some_of(&ids, 12)))
    }
}

/// Tells the user and the model.
pub(super) fn drop_images(step: &Step<'_>, why: &str) -> Result<()> {
    let text = format!("The image is left out: {why}");
    step.session.log_all([Event::ImagesDropped, Event::Notice { text }])?;
    step.note("[A picture was left out, since it cannot be sent to you. Say so if you need it.]")
}

fn is_mostly_summary(log: Log<'_>) -> bool {
    let sizes: Vec<u64> = history::messages(log).iter().map(size::of_message).collect();
    log.iter().any(|event| matches!(event, Event::Compacted { .. })) && sizes[0] * 3 > sizes.iter().sum()
}
