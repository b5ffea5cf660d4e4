//! What a failed call to GitHub means, and whether it may have changed something all the same.

use super::replies::{ErrorBody, ErrorDetail};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::{clock, text};
use reqwest::header::HeaderMap;

/// A failed call, with what a caller needs to try another way.
#[derive(Debug)]
pub(crate) struct ApiError {
    pub(crate) status: Option<u16>,
    pub(crate) reason: Reason,
    pub(crate) error: Error,
}

impl From<ApiError> for Error {
    fn from(failed: ApiError) -> Self {
        failed.error
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Reason {
    /// What was to be created is there already.
    Duplicate,
    NoDrafts,
    /// The token may not do this. A rate limit has the same status, but is not this.
    Forbidden,
    Other,
}

pub(super) type ApiResult<T> = Result<T, ApiError>;

pub(super) fn unanswered(error: Error, may_have_happened: bool) -> ApiError {
    let error = if may_have_happened { uncertain(error) } else { error };
    ApiError { status: None, reason: Reason::Other, error }
}

fn uncertain(error: Error) -> Error {
    error.with_kind(ErrorKind::Unknown).hint("GitHub may have done it. Look there before trying again.")
}

pub(super) fn refused(status: u16, headers: &HeaderMap, body: &[u8], is_change: bool) -> ApiError {
    // A proxy's refusal is not JSON, and its status has to do.
    let refusal: ErrorBody = serde_json::from_slice(body).unwrap_or_default();
    let mut sentences = Vec::from_iter(refusal.message);
    for detail in refusal.errors.unwrap_or_default() {
        match detail {
            ErrorDetail::Text(message) => sentences.push(message),
            ErrorDetail::Object { message } => sentences.extend(message),
        }
    }
    let said = sentences.join(": ");
    let header = |name: &str| headers.get(name).and_then(|value| value.to_str().ok());
    let until_reset = || Some(header("x-ratelimit-reset")?.parse::<i64>().ok()? - clock::now());
    let wait = header("retry-after").and_then(|seconds| seconds.parse().ok());
    let wait = wait.or_else(|| until_reset().filter(|_| header("x-ratelimit-remaining") == Some("0")));
    let hint = match (status, wait, header("x-accepted-github-permissions")) {
        (403 | 429, Some(seconds), _) => {
            format!("That is its rate limit. Try again in {} s.", seconds.max(1))
        }
        (403, _, Some(needed)) => format!("The token needs: {needed}."),
        (401 | 403, ..) => {
            "Store a token that may do this: say `/login github`, or run `thumb login github`.".to_owned()
        }
        (404, ..) => "Check the name. A private repo needs a token that covers it.".to_owned(),
        (400..500, ..) if is_change => "Nothing was changed.".to_owned(),
        _ => "Try again later.".to_owned(),
    };
    let message = match text::headline(&said, 400) {
        said if said.is_empty() => format!("GitHub answered {status}."),
        said => format!("GitHub answered {status}: {said}"),
    };
    let error = Error::failed(message).hint(hint);
    // These refusals have only the code `custom`, or none, so their words have to tell.
    let said = said.to_lowercase();
    let reason = match status {
        422 if said.contains("already exists") => Reason::Duplicate,
        422 if said.contains("draft pull requests are not supported") => Reason::NoDrafts,
        403 if wait.is_none() && !said.contains("rate limit") => Reason::Forbidden,
        _ => Reason::Other,
    };
    // A gateway that gives up does not stop the server behind it.
    let error = if is_change && status >= 500 { uncertain(error) } else { error };
    ApiError { status: Some(status), reason, error }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn a_refusal_gives_its_details_in_either_form() {
        let body =
            json!({"message": "No", "errors": ["a", {"code": "invalid"}, {"message": "It already exists"}]});
        let failed = refused(422, &HeaderMap::new(), body.to_string().as_bytes(), true);
        assert_eq!(failed.error.message, "GitHub answered 422: No: a: It already exists");
        assert_eq!(failed.reason, Reason::Duplicate);
    }
}
