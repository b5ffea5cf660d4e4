//! One request to a provider. Retrying is the agent's business.

use super::stream::{Delta, Parser, StreamEnd};
use super::table::Quirk;
use super::throttle::Throttle;
use super::{Endpoint, Failure, FailureKind};
use crate::base::error::{Error, Result};
use crate::base::http::{self, Unreachable};
use crate::base::text;
use crate::types::message::{Reply, Request};
use reqwest::header::{self, HeaderMap, HeaderValue};
use reqwest::{Response, Url};
use secrecy::ExposeSecret;
use serde_json::Value;
use std::time::Duration;
use tokio::time::{Instant, timeout, timeout_at};

const MAX_STREAM_BYTES: usize = 64 << 20;
const MAX_ERROR_BYTES: usize = 64 << 10;
const LOOKUP_DEADLINE: Duration = Duration::from_secs(10);
/// Pings show that the line is up while a model thinks, so they buy this many idle periods, but no more.
const IDLE_PERIODS_WITH_PINGS: u32 = 3;

#[derive(Clone)]
pub(crate) struct Client {
    pub(crate) endpoint: Endpoint,
    http: reqwest::Client,
    headers: HeaderMap,
}

impl Client {
    pub(crate) fn new(endpoint: Endpoint) -> Result<Self> {
        let mut headers = HeaderMap::new();
        for (name, value) in endpoint.wire.headers {
            headers.insert(*name, HeaderValue::from_static(value));
        }
        if let Some(key) = &endpoint.key {
            let (name, value) = (endpoint.wire.key_header)(key.expose_secret());
            let mut value = HeaderValue::try_from(value).map_err(|_| {
                let provider = &endpoint.provider;
                Error::usage(format!("The key for {provider} holds a line break or a control character."))
                    .hint("Copy the key alone and set it again.")
            })?;
            value.set_sensitive(true);
            headers.insert(name, value);
        }
        Ok(Self { http: http::client(&endpoint.base)?, endpoint, headers })
    }

    pub(crate) async fn stream(
        &self,
        request: Request<'_>,
        emit: &mut dyn FnMut(Delta),
    ) -> Result<Reply, Failure> {
        let endpoint = &self.endpoint;
        let mut body = (endpoint.wire.body)(endpoint, request);
        for (key, value) in &endpoint.body {
            body[key] = value.clone();
        }
        let post = self.http.post(endpoint.url(endpoint.wire.path)).headers(self.headers.clone());
        let body = body.to_string();
        let bytes_sent = body.len() as u64;
        let sent = post.header(header::CONTENT_TYPE, "application/json").body(body).send();
        let answer = timeout(endpoint.idle, sent).await.map_err(|_| self.stalled())?;
        let response = self.check_status(answer).await?;
        let mut reply = self.read_stream(response, emit).await?;
        reply.author = endpoint.author();
        reply.usage.bytes_sent = bytes_sent;
        reply.usage.cost = reply.usage.cost.or(endpoint.price.map(|price| price.of(&reply.usage)));
        Ok(reply)
    }

    async fn read_stream(
        &self,
        mut response: Response,
        emit: &mut dyn FnMut(Delta),
    ) -> Result<Reply, Failure> {
        let Endpoint { provider, idle, wire, .. } = &self.endpoint;
        let mut parser = Parser::new((wire.assembler)());
        let mut opening = Vec::new();
        let mut received = 0;
        let mut throttle = Throttle::new(emit);
        let mut last_event = Instant::now();
        let reply_error = |what: &str| Error::failed(format!("The reply from {provider} {what}."));
        let mut lost = Failure::transient(reply_error("was cut off"));
        while !parser.has_ended() {
            let deadline = (Instant::now() + *idle).min(last_event + *idle * IDLE_PERIODS_WITH_PINGS);
            let chunk = match throttle.next(timeout_at(deadline, response.chunk())).await {
                Ok(Ok(Some(chunk))) => chunk,
                Ok(Ok(None)) => break,
                Ok(Err(error)) => {
                    lost.error = lost.error.caused_by(error.without_url());
                    break;
                }
                Err(_) => {
                    lost = self.stalled();
                    break;
                }
            };

            received += chunk.len();
            if received > MAX_STREAM_BYTES {
                return Err(Failure::fatal(reply_error("ran past 64 MB")));
            }
            let events_before = parser.events;
            parser.push(&chunk, &mut |delta| throttle.push(delta));
            if parser.events > events_before {
                last_event = Instant::now();
            } else if parser.events == 0 && opening.len() < MAX_ERROR_BYTES {
                opening.extend_from_slice(&chunk);
            }
        }
        throttle.flush();
        if parser.has_ended() {
            // Reading to the body's end lets the next step reuse the connection, saving a TLS handshake.
            tokio::spawn(http::read_body(response, MAX_ERROR_BYTES, Duration::from_secs(1)));
        }
        match parser.finish(emit) {
            (reply, StreamEnd::Complete) => Ok(reply),
            (_, StreamEnd::Error(detail)) => {
                Err(Failure::from_body(provider, None, &HeaderMap::new(), &detail))
            }
            (_, StreamEnd::Garbled) => Err(Failure::transient(reply_error("was garbled"))),
            (_, StreamEnd::Cut) => Err(self.not_a_stream(&opening).unwrap_or(lost)),
        }
    }

    /// Explains a 200 whose body is no event stream at all.
    fn not_a_stream(&self, body: &[u8]) -> Option<Failure> {
        let provider = &self.endpoint.provider;
        if is_html(body) {
            return Some(Failure::web_page(provider));
        }
        let json: Value = serde_json::from_slice(body).ok()?;
        Some(match json.get("error") {
            Some(_) => Failure::from_body(provider, None, &HeaderMap::new(), &json),
            None => Failure::fatal(
                Error::failed(format!("{provider} answered with plain JSON, not a stream."))
                    .hint("Check the base URL, and that the server supports streaming."),
            ),
        })
    }

    /// The response, if one came and it is a success.
    async fn check_status(&self, answer: reqwest::Result<Response>) -> Result<Response, Failure> {
        let response = answer.map_err(|error| match http::diagnose(error, &self.endpoint.base) {
            // A Wi-Fi login page answers HTTPS with its own certificate.
            (Unreachable::Certificate, error) => Failure { kind: FailureKind::Intercepted, error },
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
        Err(Failure::from_body(&self.endpoint.provider, Some(status.as_u16()), &headers, &body))
    }

    fn stalled(&self) -> Failure {
        let message =
            format!("{} stalled: no answer for {} s.", self.endpoint.provider, self.endpoint.idle.as_secs());
        Failure::transient(Error::failed(message).hint("For a slow model, raise network.idle_seconds."))
    }

    async fn get(&self, url: Url) -> Result<Value> {
        let sent = self.http.get(url).headers(self.headers.clone()).timeout(LOOKUP_DEADLINE).send();
        let response = self.check_status(sent.await).await.map_err(|failure| failure.error)?;
        let body = http::read_body(response, 8 << 20, LOOKUP_DEADLINE).await;
        serde_json::from_slice(&body)
            .map_err(|error| Failure::web_page(&self.endpoint.provider).error.caused_by(error))
    }

    /// A path beside the API's version, such as `/props`.
    pub(crate) async fn get_beside(&self, path: &str) -> Result<Value> {
        let mut url = self.endpoint.base.clone();
        url.set_path(&format!("{}{path}", self.endpoint.base.path().trim_end_matches("/v1")));
        self.get(url).await
    }

    pub(crate) async fn models(&self) -> Result<Vec<String>> {
        let mut url = self.endpoint.url("models");
        for (name, value) in self.endpoint.wire.models_query {
            url.query_pairs_mut().append_pair(name, value);
        }
        let listing = self.get(url).await?;
        let ids = listing["data"].as_array().into_iter().flatten().filter_map(|model| model["id"].as_str());
        Ok(ids.map(str::to_owned).collect())
    }

    /// Asks a server on the user's machine how much context it really has; it cuts or refuses the rest.
    /// Returns whether it said.
    pub(crate) async fn learn_context(&mut self) -> Result<bool> {
        let context = if self.endpoint.has(Quirk::LlamaProps) {
            let Ok(props) = self.get_beside("/props").await else { return Ok(false) };
            if props["chat_template_caps"]["supports_tools"] == false {
                return Err(Error::usage("This model's chat template has no tools, so it cannot read or edit files.")
                    .hint("Use a model that is trained for tool calling, or give llama-server a --chat-template-file."));
            }
            props["default_generation_settings"]["n_ctx"].as_u64()
        } else if self.endpoint.has(Quirk::OllamaPs) {
            let Ok(running) = self.get_beside("/api/ps").await else { return Ok(false) };
            let names = [self.endpoint.model.clone(), format!("{}:latest", self.endpoint.model)];
            let mut models = running["models"].as_array().into_iter().flatten();
            let ours = models.find(|model| names.iter().any(|name| model["name"] == *name));
            ours.and_then(|model| model["context_length"].as_u64())
        } else {
            return Ok(true);
        };
        let context = context.filter(|context| *context > 0);
        self.endpoint.context = context.unwrap_or(self.endpoint.context);
        Ok(context.is_some())
    }
}

fn is_html(body: &[u8]) -> bool {
    text::decode(body).text.trim_start().starts_with('<')
}
