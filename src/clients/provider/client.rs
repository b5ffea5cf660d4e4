//! One request to a provider. Retrying is the agent's business.

use super::patience::Patience;
use super::price::SEARCH_FEE;
use super::refusal::{Refusal, Sent};
use super::stream::{Delta, Parser, StreamEnd};
use super::table::Quirk;
use super::throttle::Throttle;
use super::{Endpoint, Failure, FailureKind};
use crate::base::error::{Error, Result};
use crate::base::http::{self, Unreachable};
use crate::base::text;
use crate::clients::sign_in::chatgpt::{Account, RenewalError};
use crate::types::message::{Message, Part, Reply, Request, Usage};
use crate::types::settings::Wire;
use reqwest::header::{self, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Response, Url};
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;
use std::time::Duration;
use tokio::time::timeout;

const MAX_STREAM_BYTES: usize = 64 << 20;
const WINDOW_IS_FULL: &str = "model_context_window_exceeded";
const MAX_ERROR_BYTES: usize = 64 << 10;
const MAX_LISTING_BYTES: usize = 8 << 20;
const LOOKUP_DEADLINE: Duration = Duration::from_secs(10);
/// OpenRouter's is over a megabyte.
const LISTING_DEADLINE: Duration = Duration::from_secs(60);

#[derive(Clone)]
pub(crate) struct Client {
    pub(crate) endpoint: Endpoint,
    http: reqwest::Client,
    headers: HeaderMap,
    /// Where each request gets its token, if there is no key.
    account: Option<Account>,
}

/// A request that is ready to send, so that its size is known before any of it goes out.
pub(crate) struct Body {
    json: String,
    sent: Sent,
}

impl Body {
    pub(crate) fn bytes(&self) -> u64 {
        self.json.len() as u64
    }
}

impl Client {
    pub(crate) fn new(endpoint: Endpoint, account: Option<Account>) -> Result<Self> {
        let mut headers = HeaderMap::new();
        for (name, value) in endpoint.wire.headers {
            headers.insert(*name, HeaderValue::from_static(value));
        }
        if let Some(key) = endpoint.key.as_ref().filter(|_| account.is_none()) {
            headers.extend([key_header(&endpoint, key)?]);
        }
        for (name, value) in &endpoint.headers {
            let header = HeaderName::try_from(name.trim()).ok().zip(HeaderValue::try_from(value.trim()).ok());
            let (name, value) = header.ok_or_else(|| {
                Error::usage(format!("The header {name:?} of {} cannot be sent.", endpoint.provider))
                    .hint("A header's name has no spaces or colons, and its value no line breaks.")
            })?;
            headers.insert(name, value);
        }
        Ok(Self { http: http::client(&endpoint.base)?, endpoint, headers, account })
    }

    pub(crate) fn body(&self, request: Request<'_>) -> Body {
        let endpoint = &self.endpoint;
        let mut body = (endpoint.wire.body)(endpoint, request);
        for (key, value) in &endpoint.body {
            body[key] = value.clone();
        }
        let has_thinking = request.messages.iter().any(|message| match message {
            Message::Assistant { reply, thinking: true } if endpoint.wrote(reply) => {
                reply.parts.iter().any(|part| matches!(part, Part::Kept(_)))
                    || reply.calls().any(|call| call.extra.is_some())
            }
            _ => false,
        });
        let json = body.to_string();
        let images = request
            .messages
            .iter()
            .map(|message| if let Message::Image(image) = message { image.base64.len() } else { 0 });
        let sent = Sent {
            max_tokens: endpoint.max_tokens(),
            has_images: request.has_images(),
            is_mostly_images: images.sum::<usize>() > json.len() / 2,
            has_thinking,
            has_effort: endpoint.effort.is_some(),
        };
        Body { json, sent }
    }

    /// For a caller that does not retry.
    pub(crate) async fn stream(
        &self,
        request: Request<'_>,
        emit: &mut dyn FnMut(Delta),
    ) -> Result<Reply, Failure> {
        match self.send(self.body(request), 0, emit).await {
            Err(failure) if failure.kind == FailureKind::TokenRenewed => {
                self.send(self.body(request), 0, emit).await
            }
            answer => answer,
        }
    }

    /// `stalls` are this request's so far.
    pub(crate) async fn send(
        &self,
        body: Body,
        stalls: u32,
        emit: &mut dyn FnMut(Delta),
    ) -> Result<Reply, Failure> {
        let (headers, token) = self.headers().await?;
        let (bytes_sent, sent) = (body.bytes(), body.sent);
        let usage = Box::new(Usage { bytes_sent, ..Usage::default() });
        let patience = Patience::new(&self.endpoint, stalls);
        let post = self.http.post(self.endpoint.url(self.endpoint.wire.path)).headers(headers);
        let posted = post.header(header::CONTENT_TYPE, "application/json").body(body.json).send();
        let Ok(answer) = timeout(patience.for_the_headers(bytes_sent), posted).await else {
            return Err(Failure { usage, may_be_billed: true, ..self.stalled(&patience) });
        };
        let has_connected = !answer.as_ref().is_err_and(reqwest::Error::is_connect);
        let may_be_billed = answer.is_err();
        let mut failure = match self.check_status(answer, sent).await {
            Ok(response) => return self.read_reply(response, patience, (bytes_sent, sent), emit).await,
            Err(failure) if has_connected => failure,
            Err(failure) => return Err(failure),
        };
        if let (FailureKind::Unauthorized, Some(account), Some(token)) = (failure.kind, &self.account, token)
        {
            failure = match account.replace(&token).await {
                Ok(()) => Failure::new(FailureKind::TokenRenewed, failure.error.hint(Account::SIGN_IN_AGAIN)),
                Err(failed) => failed.into(),
            };
        }
        if let (FailureKind::Unauthorized, Some(variable)) = (failure.kind, self.endpoint.variable_in_use()) {
            failure.error =
                failure.error.hint(format!("Check the API key in {variable}, which wins over a stored one."));
        }
        Err(Failure { usage, may_be_billed, ..failure })
    }

    /// With the sign-in's token, if that is among them.
    async fn headers(&self) -> Result<(HeaderMap, Option<SecretString>), Failure> {
        let mut headers = self.headers.clone();
        let Some(account) = &self.account else { return Ok((headers, None)) };
        let token = account.access_token().await?;
        headers.extend([key_header(&self.endpoint, &token).map_err(Failure::fatal)?]);
        Ok((headers, Some(token)))
    }

    fn priced(&self, usage: Usage, searches: usize) -> Usage {
        let charges_searches = self.endpoint.wire.kind != Wire::OpenAi && !self.endpoint.has(Quirk::ChatPlan);
        let fees = if charges_searches { searches as f64 * SEARCH_FEE } else { 0.0 };
        Usage { cost: usage.cost.or(self.endpoint.price.map(|price| price.of(&usage) + fees)), ..usage }
    }

    async fn read_reply(
        &self,
        response: Response,
        patience: Patience,
        (bytes_sent, sent): (u64, Sent),
        emit: &mut dyn FnMut(Delta),
    ) -> Result<Reply, Failure> {
        let Endpoint { provider, wire, .. } = &self.endpoint;
        let mut parser = Parser::new((wire.assembler)());
        let (lost, opening) = self.read_stream(response, &mut parser, patience, emit).await;
        let may_be_billed = parser.events > 0 || lost.kind == FailureKind::Stalled;
        let (mut reply, ending) = parser.finish(emit);
        reply.author = self.endpoint.author();
        reply.wire = Some(wire.kind);
        reply.usage = self.priced(Usage { bytes_sent, ..reply.usage }, reply.searches().count());
        let failure = match ending {
            StreamEnd::Complete
                if reply.stop.as_deref() == Some(WINDOW_IS_FULL) && !reply.says_something() =>
            {
                let error = self.reply_error("had no room left in the window").hint("Send a shorter prompt.");
                Failure::new(FailureKind::Overflow { window: None }, error)
            }
            StreamEnd::Complete => return Ok(reply),
            StreamEnd::Error(detail) => {
                Refusal::new(provider, None, &HeaderMap::new(), &detail).into_failure(sent)
            }
            StreamEnd::Broken(word) => Failure::broken(provider, &word),
            StreamEnd::Garbled => {
                Failure::new(FailureKind::Faulty { tries: 5 }, self.reply_error("was garbled"))
            }
            StreamEnd::TooLong => Failure::fatal(
                self.reply_error(super::stream::TOO_LONG)
                    .hint("None of it is kept. Ask for less at a time, or use another model."),
            ),
            StreamEnd::Cut => self.not_a_stream(&opening, sent).unwrap_or(lost),
        };
        Err(Failure { usage: reply.usage.into(), may_be_billed, ..failure })
    }

    /// Returns why the stream ended, in case that was too soon, and what came before its first event.
    async fn read_stream(
        &self,
        mut response: Response,
        parser: &mut Parser,
        mut patience: Patience,
        emit: &mut dyn FnMut(Delta),
    ) -> (Failure, Vec<u8>) {
        let mut opening = Vec::new();
        let mut received = 0;
        let mut throttle = Throttle::new(emit);
        let mut lost = Failure::transient(self.reply_error("was cut off"));
        patience.note_event();
        while !parser.has_ended() {
            let chunk = match throttle.next(timeout(patience.for_the_next_bytes(), response.chunk())).await {
                Ok(Ok(Some(chunk))) => chunk,
                Ok(Ok(None)) => break,
                Ok(Err(error)) => {
                    lost.error = lost.error.caused_by(error.without_url());
                    break;
                }
                Err(_) => {
                    lost = self.stalled(&patience);
                    break;
                }
            };
            received += chunk.len();
            if received > MAX_STREAM_BYTES {
                lost = Failure::fatal(self.reply_error("ran past 64 MB"));
                break;
            }
            let events_before = parser.events;
            parser.push(&chunk, &mut |delta| {
                patience.note(&delta);
                throttle.push(delta);
            });
            if parser.events > events_before {
                patience.note_event();
            } else if parser.events == 0 && opening.len() < MAX_ERROR_BYTES {
                opening.extend_from_slice(&chunk);
            }
        }
        throttle.flush();
        if parser.has_ended() {
            // Reading to the body's end lets the next step reuse the connection, saving a TLS handshake.
            tokio::spawn(http::read_body(response, MAX_ERROR_BYTES, Duration::from_secs(1)));
        }
        (lost, opening)
    }

    /// Explains a 200 whose body is no event stream at all.
    fn not_a_stream(&self, body: &[u8], sent: Sent) -> Option<Failure> {
        let provider = &self.endpoint.provider;
        if is_html(body) {
            return Some(Failure::web_page(provider));
        }
        let json: Value = serde_json::from_slice(body).ok()?;
        Some(if json["error"].is_null() {
            Failure::fatal(
                Error::failed(format!("{provider} answered with plain JSON, not a stream."))
                    .hint("Check the base URL, and that the server supports streaming."),
            )
        } else {
            Refusal::new(provider, None, &HeaderMap::new(), &json).into_failure(sent)
        })
    }

    /// The response, if one came and it is a success.
    async fn check_status(&self, answer: reqwest::Result<Response>, sent: Sent) -> Result<Response, Failure> {
        let response = answer.map_err(|error| match http::diagnose(error, &self.endpoint.base) {
            // A Wi-Fi login page answers HTTPS with its own certificate.
            (Unreachable::Certificate, error) => Failure::new(FailureKind::Intercepted, error),
            (_, error) => Failure::transient(error),
        })?;
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        let headers = response.headers().clone();
        let body = http::read_body(response, MAX_ERROR_BYTES, LOOKUP_DEADLINE).await;
        if status.is_redirection()
            || status == 511
            || (is_html(&body) && matches!(status.as_u16(), 401 | 403 | 405))
        {
            return Err(Failure::web_page(&self.endpoint.provider));
        }
        let body = match serde_json::from_slice(&body) {
            Ok(json) => json,
            Err(_) if is_html(&body) || body.is_empty() => {
                status.canonical_reason().unwrap_or("an error").into()
            }
            Err(_) => text::decode(&body).text.into(),
        };
        Err(Refusal::new(&self.endpoint.provider, Some(status.as_u16()), &headers, &body).into_failure(sent))
    }

    fn reply_error(&self, what: &str) -> Error {
        Error::failed(format!("The reply from {} {what}.", self.endpoint.provider))
    }

    fn stalled(&self, patience: &Patience) -> Failure {
        let message = format!(
            "{} stalled: no answer for {} s.",
            self.endpoint.provider,
            patience.seconds_since_event()
        );
        Failure::new(
            FailureKind::Stalled,
            Error::failed(message).hint("For a slow model, raise network.idle_seconds."),
        )
    }

    pub(super) async fn get(&self, url: Url) -> Result<Value, Failure> {
        let (headers, _) = self.headers().await?;
        let Ok(answer) = timeout(LOOKUP_DEADLINE, self.http.get(url).headers(headers).send()).await else {
            let message = format!("{} did not answer within ten seconds.", self.endpoint.provider);
            return Err(Failure::transient(Error::failed(message).hint("Check the network.")));
        };
        let response = self.check_status(answer, Sent::default()).await?;
        let body = http::read_body(response, MAX_LISTING_BYTES, LISTING_DEADLINE).await;
        serde_json::from_slice(&body).map_err(|_| Failure::web_page(&self.endpoint.provider))
    }
}

impl From<RenewalError> for Failure {
    fn from(failed: RenewalError) -> Self {
        if failed.is_final { Self::fatal(failed.error) } else { Self::transient(failed.error) }
    }
}

fn key_header(endpoint: &Endpoint, key: &SecretString) -> Result<(HeaderName, HeaderValue)> {
    let (name, value) = (endpoint.wire.key_header)(key.expose_secret());
    let mut value = HeaderValue::try_from(value).map_err(|_| {
        let provider = &endpoint.provider;
        Error::usage(format!("The key for {provider} holds a line break or a control character."))
            .hint("Copy the key alone and set it again.")
    })?;
    value.set_sensitive(true);
    Ok((HeaderName::from_static(name), value))
}

fn is_html(body: &[u8]) -> bool {
    text::decode(body).text.trim_start().starts_with('<')
}
