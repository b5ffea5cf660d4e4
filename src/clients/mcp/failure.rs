//! The SDK's errors, sorted by what they mean for the request.

use super::tokens::Tokens;
use super::{Host, Server, remote};
use crate::base::error::{Error, ErrorKind};
use crate::base::{http, secrets, text};
use rmcp::ServiceError;
use rmcp::service::ClientInitializeError;
use rmcp::transport::DynamicTransportError;
use rmcp::transport::streamable_http_client::StreamableHttpError;

pub(super) enum Failure {
    /// The server wants a sign-in, or one that allows more. This is its `WWW-Authenticate`.
    Challenge(String),
    /// The request never reached it.
    NotSent(Error),
    /// It said no.
    Refused(Error),
    /// The request may have been carried out.
    Lost(Error),
    /// Its messages stopped. A process can say why.
    Closed,
    Cancelled,
}

/// A server's words, made fit for one line.
pub(super) fn quote(words: &str) -> String {
    text::one_line(&text::clean(&secrets::redact(words)), 300)
}

/// The error's own words or, if one of thumb's caused it, those.
pub(super) fn describe(error: &(dyn std::error::Error + 'static)) -> String {
    let mut chain = std::iter::successors(Some(error), |error| error.source());
    let own = chain.find_map(|error| error.downcast_ref::<Error>());
    quote(&own.map_or_else(|| error.to_string(), |own| own.message.clone()))
}

impl Failure {
    pub(super) fn of_start(error: ClientInitializeError, server: &Server) -> Self {
        match error {
            ClientInitializeError::LegacyFallbackFailed { fallback, .. } => Self::of_start(*fallback, server),
            ClientInitializeError::TransportError { error, .. } => Self::of_transport(error, server),
            ClientInitializeError::ConnectionClosed(_) => Self::Closed,
            ClientInitializeError::JsonRpcError(error) => {
                Self::Refused(Error::failed(format!("It refused to start: {}", quote(&error.message))))
            }
            other => Self::Refused(Error::failed(format!(
                "It does not speak MCP as thumb does: {}",
                describe(&other)
            ))),
        }
    }

    pub(super) fn of_request(error: ServiceError, server: &Server) -> Self {
        match error {
            ServiceError::McpError(error) => {
                let words = text::clip(&text::clean(&error.message), 2000);
                Self::Refused(Error::failed(format!("It answered with error {}: {words}", error.code.0)))
            }
            ServiceError::TransportSend(error) => Self::of_transport(error, server),
            ServiceError::TransportClosed => Self::Closed,
            other => Self::Lost(Error::failed(format!("Its answer cannot be used: {}", describe(&other)))),
        }
    }

    fn of_transport(error: DynamicTransportError, server: &Server) -> Self {
        let (Ok(error), Ok(url)) =
            (error.error.downcast::<StreamableHttpError<reqwest::Error>>(), remote::url(server))
        else {
            return Self::Closed;
        };
        if let Some(challenge) = error.auth_challenge() {
            return Self::Challenge(challenge.to_owned());
        }
        match *error {
            StreamableHttpError::Client(error) if error.is_connect() => {
                Self::NotSent(http::diagnose(error, &url).1)
            }
            StreamableHttpError::Client(error) => Self::Lost(http::diagnose(error, &url).1),
            StreamableHttpError::Auth(error) => Self::NotSent(
                Error::failed(format!("Its sign-in cannot be renewed: {}", describe(&error)))
                    .hint(format!("Try again, or run `thumb mcp login {}`.", server.name)),
            ),
            StreamableHttpError::HttpStatus(error) => {
                let answered =
                    Error::failed(format!("It answered HTTP {}.", error.status)).hint("Try again later.");
                if matches!(error.status, 429 | 503) { Self::Refused(answered) } else { Self::Lost(answered) }
            }
            // The SDK has only words for the other statuses.
            StreamableHttpError::UnexpectedServerResponse(words) if words.starts_with("HTTP 401") => {
                Self::Challenge("Bearer".to_owned())
            }
            StreamableHttpError::UnexpectedServerResponse(words) if words.starts_with("HTTP ") => {
                Self::Refused(Error::failed(format!("It answered {}", quote(&words))).hint(
                    "Check its headers, and that the url is for Streamable HTTP. That often ends in /mcp.",
                ))
            }
            StreamableHttpError::UnexpectedContentType(_) => Self::Lost(
                Error::failed("It answered with something other than MCP.")
                    .hint("Check the url. A Wi-Fi login page may be in the way."),
            ),
            other => Self::Lost(Error::failed(format!("Its answer was lost: {}", describe(&other)))),
        }
    }

    /// For a request that changes something, a lost answer is an unknown outcome.
    pub(super) fn into_error(self, server: &Server, host: &Host, is_effect: bool) -> Error {
        let if_lost = if is_effect { ErrorKind::Unknown } else { ErrorKind::Failed };
        match self {
            Self::Challenge(_) if remote::has_fixed_authorization(server) => {
                Error::failed("It refused its Authorization header.")
                    .hint("Check the token, and what it allows.")
            }
            Self::Challenge(challenge) => match Tokens::new(server, host).set_challenge(&challenge) {
                Ok(()) => {
                    let more =
                        if challenge.contains("insufficient_scope") { " that allows more" } else { "" };
                    Error::failed(format!("It needs a sign-in{more}."))
                        .hint(format!("Run `thumb mcp login {}`.", server.name))
                }
                Err(error) => error,
            },
            Self::NotSent(error) | Self::Refused(error) => error,
            Self::Lost(error) => error.with_kind(if_lost),
            Self::Closed => Error::new(if_lost, "It closed the connection before it answered."),
            Self::Cancelled if is_effect => Error::new(if_lost, "It was stopped before it answered."),
            Self::Cancelled => Error::cancelled(),
        }
    }
}
