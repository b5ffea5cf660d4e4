//! A server at an address: Streamable HTTP, with fixed headers or the token of a sign-in.

use super::tokens::Tokens;
use super::{Host, MAX_MESSAGE_BYTES, Server, sign_in};
use crate::base::error::{Error, Result};
use crate::base::http;
use reqwest::Url;
use reqwest::header::{HeaderName, HeaderValue};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::auth::AuthClient;
use rmcp::transport::common::client_side_sse::ExponentialBackoff;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use std::collections::HashMap;
use std::sync::Arc;
use tokio_util::sync::CancellationToken;

/// Of a stream that was cut. The request itself is never sent again.
const MAX_RECONNECTS: usize = 4;

pub(super) fn url(server: &Server) -> Result<Url> {
    http::parse_url(server.config.url.as_deref().unwrap_or_default(), "Its url")
        .map_err(|error| error.hint("Start it with https:// or http://, and put any key in a header."))
}

pub(super) fn headers(server: &Server) -> Result<HashMap<HeaderName, HeaderValue>> {
    let header = |(name, value): (&String, &String)| {
        let parsed = HeaderName::try_from(name.trim()).ok().zip(HeaderValue::try_from(value.trim()).ok());
        parsed.ok_or_else(|| {
            Error::usage(format!("Its header {name:?} cannot be sent."))
                .hint("A name has no spaces, and a value no line break.")
        })
    };
    server.config.headers.iter().map(header).collect()
}

pub(super) fn has_fixed_authorization(server: &Server) -> bool {
    server.config.headers.keys().any(|name| name.trim().eq_ignore_ascii_case("authorization"))
}

pub(super) struct Remote {
    client: AuthClient<reqwest::Client>,
    config: StreamableHttpClientTransportConfig,
}

impl Remote {
    pub(super) async fn new(server: &Server, host: &Host, cancel: &CancellationToken) -> Result<Self> {
        let url = url(server)?;
        let mut retry = ExponentialBackoff::default();
        retry.max_times = Some(MAX_RECONNECTS);
        let mut config = StreamableHttpClientTransportConfig::with_uri(url.as_str())
            .custom_headers(headers(server)?)
            .max_sse_event_size(MAX_MESSAGE_BYTES)
            .max_json_response_size(MAX_MESSAGE_BYTES);
        config.retry_config = Arc::new(retry);
        let mut manager = sign_in::manager(&url).await?;
        if !has_fixed_authorization(server) {
            sign_in::resume(&mut manager, Tokens::new(server, host), cancel).await?;
        }
        Ok(Self { client: AuthClient::new(http::client_for_calls(&url)?, manager), config })
    }

    pub(super) fn transport(&self) -> StreamableHttpClientTransport<AuthClient<reqwest::Client>> {
        StreamableHttpClientTransport::with_client(self.client.clone(), self.config.clone())
    }
}
