//! Sorting a provider's errors by what to do about them.

use crate::base::error::Error;
use crate::base::{secrets, text};
use FailureKind::*;
use reqwest::header::HeaderMap;
use serde_json::Value;
use std::time::{Duration, SystemTime};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum FailureKind {
    /// Try again, no sooner than the server asked.
    Transient {
        retry_after: Option<Duration>,
    },
    /// Something other than the provider answered, such as a Wi-Fi login page.
    Intercepted,
    Overflow,
    /// The provider refused a thinking signature in the history.
    StaleThinking,
    /// The provider itself could not parse the model's tool call.
    MalformedCall,
    UnknownModel,
    /// The provider will not take an image, or this model takes none.
    ImageRefused,
    Fatal,
}

#[derive(Debug, Clone)]
pub(crate) struct Failure {
    pub(crate) kind: FailureKind,
    pub(crate) error: Error,
}

const NO_MONEY: &[&str] =
    &["billing_error", "insufficient_quota", "enforced_spend_limit_reached", "credit balance is too low"];
const OVERFLOW: &[&str] = &[
    "request_too_large",
    "prompt is too long",
    "prompt too long",
    "context_length_exceeded",
    "exceeds the context window",
    "maximum context length",
    "input token count",
    "reduce the length of the messages",
    "exceeds the available context size",
];
const IMAGE: &[&str] = &["image", "vision", "multimodal"];
/// A longer wait is a spent quota, not a busy moment.
const LONGEST_WAIT: Duration = Duration::from_secs(15 * 60);

impl Failure {
    pub(crate) fn transient(error: Error) -> Self {
        Self { kind: Transient { retry_after: None }, error }
    }

    pub(crate) fn fatal(error: Error) -> Self {
        Self { kind: Fatal, error }
    }

    pub(super) fn web_page(provider: &str) -> Self {
        let error = Error::failed(format!("A web page came back in place of {provider}'s answer.")).hint(
            "It may be a Wi-Fi login page (a captive portal): sign in with a browser. Or check the base URL.",
        );
        Self { kind: Intercepted, error }
    }

    /// Sorts an error response. For an error inside a stream, `status` is `None`.
    pub(super) fn from_body(provider: &str, status: Option<u16>, headers: &HeaderMap, body: &Value) -> Self {
        let body = body.get(0).unwrap_or(body);
        let detail = body.get("error").unwrap_or(body);
        let inner_status =
            ["code", "status_code"].iter().find_map(|key| u16::try_from(detail[key].as_u64()?).ok());
        let status = status.or(inner_status).unwrap_or_else(|| match detail["type"].as_str() {
            _ if detail["code"] == "invalid_api_key" => 401,
            _ if detail["code"] == "model_not_found" => 404,
            Some("invalid_request_error") => 400,
            Some("authentication_error") => 401,
            Some("permission_error") => 403,
            Some("not_found_error") => 404,
            _ => 500,
        });
        let header = |name: &str| headers.get(name).and_then(|value| value.to_str().ok());
        let lower = detail.to_string().to_lowercase();
        let says = |signs: &[&str]| signs.iter().any(|sign| lower.contains(sign));
        let wait = retry_after(header("retry-after-ms"), header("retry-after"));
        let is_transient =
            header("x-should-retry").map_or(matches!(status, 408 | 409 | 429 | 500..), |flag| flag == "true");

        let is_out_of_credit = status == 402 || says(NO_MONEY) || (status == 400 && says(&["usage limits"]));
        let (mut kind, hint) = if is_out_of_credit {
            (Fatal, format!("Your {provider} account is out of credit. Add some, or use another provider."))
        } else if status == 413 || says(OVERFLOW) {
            (Overflow, "Send a shorter prompt, or use a model with a larger context.".to_owned())
        } else if says(&["bound to a different conversation", "invalid `signature`"]) {
            (StaleThinking, "Start a new session.".to_owned())
        } else if says(&["tool_use_failed", "failed to parse tool call"]) {
            (MalformedCall, "Try again, or use a stronger model.".to_owned())
        } else if let Some(wait) = wait.filter(|wait| *wait > LONGEST_WAIT) {
            (Fatal, format!("It asks for a wait of {} minutes. Try again then.", wait.as_secs() / 60))
        } else if is_transient {
            (Transient { retry_after: wait }, "Try again in a while.".to_owned())
        } else if matches!(status, 401 | 403) {
            (Fatal, format!("Check the API key, or store a new one with `thumb login {provider}`."))
        } else if status == 404 {
            (UnknownModel, "Check the model's name (--model) and the base URL.".to_owned())
        } else {
            (Fatal, "Check the model and the provider's settings, then try again.".to_owned())
        };
        let said = describe(detail);
        if kind == Fatal && IMAGE.iter().any(|sign| said.to_lowercase().contains(sign)) {
            kind = ImageRefused;
        }
        let request = header("request-id").or(header("x-request-id")).map(|id| format!(" (request {id})"));
        let message = format!("{provider} answered {status}: {said}{}", request.unwrap_or_default());
        Self { kind, error: Error::failed(text::clean(&secrets::redact(&message))).hint(hint) }
    }
}

fn describe(detail: &Value) -> String {
    let message =
        detail["message"].as_str().or(detail.as_str()).map_or_else(|| detail.to_string(), str::to_owned);
    // OpenRouter's own message is generic; the upstream cause is here.
    let upstream = detail["metadata"]["raw"].as_str().map(|raw| format!(": {raw}")).unwrap_or_default();
    text::headline(&(message + &upstream).replace('\n', " "), 500)
}

fn retry_after(milliseconds: Option<&str>, seconds_or_date: Option<&str>) -> Option<Duration> {
    let seconds =
        |value: &str, scale: f64| Duration::try_from_secs_f64(value.trim().parse::<f64>().ok()? / scale).ok();
    let date = |value| httpdate::parse_http_date(value).ok()?.duration_since(SystemTime::now()).ok();
    milliseconds
        .and_then(|value| seconds(value, 1000.0))
        .or_else(|| seconds_or_date.and_then(|value| seconds(value, 1.0).or_else(|| date(value))))
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn errors_are_sorted_by_what_to_do() {
        let transient = |seconds: Option<u64>| Transient { retry_after: seconds.map(Duration::from_secs) };
        let cases = [
            (
                Some(429),
                ("retry-after", "2"),
                json!({"error": {"type": "rate_limit_error"}}),
                transient(Some(2)),
            ),
            (Some(429), ("retry-after", "86400"), json!({"error": {"message": "quota"}}), Fatal),
            (Some(429), ("x", ""), json!({"error": {"code": "insufficient_quota"}}), Fatal),
            (Some(500), ("x-should-retry", "false"), json!({}), Fatal),
            (None, ("x", ""), json!({"error": {"type": "overloaded_error"}}), transient(None)),
            (None, ("x", ""), json!({"error": {"code": 400, "message": "no"}}), Fatal),
            (Some(400), ("x", ""), json!([{"error": {"message": "The input token count"}}]), Overflow),
            (None, ("x", ""), json!({"error": {"code": "invalid_api_key"}}), Fatal),
            (Some(400), ("x", ""), json!({"error": "Image input is not supported"}), ImageRefused),
            (Some(404), ("x", ""), json!({"error": "model not found"}), UnknownModel),
        ];
        for (status, (name, value), body, expected) in cases {
            let headers = HeaderMap::from_iter([(name.parse().unwrap(), value.parse().unwrap())]);
            assert_eq!(Failure::from_body("p", status, &headers, &body).kind, expected, "{body}");
        }
    }
}
