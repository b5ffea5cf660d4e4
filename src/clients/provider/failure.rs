//! A request that failed, and what can be done about it.

use crate::base::error::Error;
use crate::base::text;
use crate::types::message::Usage;
use std::time::Duration;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum FailureKind {
    /// Try again, no sooner than the server asked.
    Transient {
        retry_after: Option<Duration>,
    },
    /// Try again, and wait longer for the answer.
    Stalled,
    /// The token was rejected, and there is a new one.
    TokenRenewed,
    /// It may pass, or be caused by the request itself. It is worth this many tries.
    Faulty {
        tries: u32,
    },
    /// Something other than the provider answered, such as a Wi-Fi login page.
    Intercepted,
    /// The prompt and the room for the answer are over the window, or over a limit on each request.
    Overflow {
        window: Option<u64>,
    },
    /// The answer may have at most this many tokens.
    OutputLimit(u64),
    /// The model takes no effort, or not this one.
    EffortRefused,
    /// The provider refused thinking in the history.
    StaleThinking,
    /// The provider itself could not parse the model's tool call.
    MalformedCall,
    UnknownModel,
    /// The provider will not take one of the images.
    ImageRefused,
    /// The model takes no images at all.
    NoImages,
    /// The key or the token is no good.
    Unauthorized,
    /// The request was refused, and nothing says for which part of it.
    Unexplained,
    Fatal,
}

#[derive(Debug, Clone)]
pub(crate) struct Failure {
    pub(crate) kind: FailureKind,
    pub(crate) error: Error,
    /// What it used all the same, as far as the provider said.
    pub(crate) usage: Box<Usage>,
    /// The model may have worked on it.
    pub(crate) may_be_billed: bool,
}

impl Failure {
    pub(super) fn new(kind: FailureKind, error: Error) -> Self {
        Self { kind, error, usage: Box::default(), may_be_billed: false }
    }

    pub(super) fn transient(error: Error) -> Self {
        Self::new(FailureKind::Transient { retry_after: None }, error)
    }

    pub(super) fn fatal(error: Error) -> Self {
        Self::new(FailureKind::Fatal, error)
    }

    pub(super) fn web_page(provider: &str) -> Self {
        let error = Error::failed(format!("A web page came back in place of {provider}'s answer.")).hint(
            "It may be a Wi-Fi login page (a captive portal): sign in with a browser. Or check the base URL.",
        );
        Self::new(FailureKind::Intercepted, error)
    }

    /// For a reply that ended with a `word` that names no good ending.
    pub(super) fn broken(provider: &str, word: &str) -> Self {
        let lower = word.to_lowercase();
        let is_calls = ["malformed", "unexpected_tool_call", "schema_enforcement"]
            .iter()
            .any(|sign| lower.contains(sign));
        let kind = if is_calls { FailureKind::MalformedCall } else { FailureKind::Faulty { tries: 3 } };
        let message =
            format!("The reply from {provider} broke off: {}.", text::headline(&text::clean(word), 100));
        Self::new(kind, Error::failed(message).hint("Try again, or use another model."))
    }
}
