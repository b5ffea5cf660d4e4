//! Sorting a provider's error. Its status and what was sent say which causes are possible, and its words pick one.

use super::failure::FailureKind::*;
use super::failure::{Failure, FailureKind};
use super::retry_time::RetryTime;
use crate::base::error::Error;
use crate::base::{secrets, text};
use reqwest::header::HeaderMap;
use serde_json::Value;

const NO_MONEY: &[&str] = &[
    "billing_error",
    "insufficient_quota",
    "enforced_spend_limit_reached",
    "credit balance is too low",
    "insufficient balance",
];
const OVERFLOW: &[&str] = &[
    "request_too_large",
    "prompt is too long",
    "prompt too long",
    "input is too long",
    "prompt exceeds",
    "context_length_exceeded",
    "context window",
    "context length",
    "context limit",
    "context size",
    "input token count",
    "input length",
    "too many tokens",
    "token limit",
    "maximum prompt length",
    "reduce the length of the messages",
];
const DAILY: &[&str] = &["perday", "per-day", "per day", "per_day", "daily"];
const MONTHLY: &[&str] = &["per month", "monthly"];
const IMAGE: &[&str] = &["image", " vision", "multimodal", "content must be a string"];
const THINKING: &[&str] =
    &["thinking", "signature", "encrypted", "type 'reasoning'", "'reasoning' item", "'rs_"];
const EFFORT: &[&str] = &[
    "reasoning_effort",
    "reasoning.effort",
    "reasoning effort",
    "reasoning.summary",
    "output_config",
    "support thinking",
    "thinking.type",
    "adaptive",
];
const OUTPUT_LIMIT: &[&str] =
    &["max_tokens", "max_completion_tokens", "max_output_tokens", "maxoutputtokens"];
/// A 500 is also how some servers refuse a request.
const TRIES_AFTER_500: u32 = 10;
/// Longer than a limit for each minute lasts. With no time named, it may be a quota in words that thumb lacks.
const TRIES_AFTER_429: u32 = 20;

/// What the refused request held.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Sent {
    pub(super) max_tokens: u64,
    pub(super) has_images: bool,
    pub(super) is_mostly_images: bool,
    pub(super) has_thinking: bool,
    pub(super) has_effort: bool,
}

pub(super) struct Refusal<'a> {
    provider: &'a str,
    status: u16,
    is_in_stream: bool,
    headers: &'a HeaderMap,
    detail: &'a Value,
    time: RetryTime,
    /// In lower case, and without any copy of the request, which could hold every word.
    words: String,
}

impl<'a> Refusal<'a> {
    /// For an error inside a stream, `status` is `None`.
    pub(super) fn new(
        provider: &'a str,
        status: Option<u16>,
        headers: &'a HeaderMap,
        body: &'a Value,
    ) -> Self {
        let body = body.get(0).unwrap_or(body);
        let detail = body.get("error").unwrap_or(body);
        let is_in_stream = status.is_none();
        let status = status.unwrap_or_else(|| implied_status(detail));
        let fields = ["code", "type", "param", "status", "details"].map(|field| detail[field].to_string());
        let words = format!("{} {}", said(detail, 2000), fields.join(" ")).to_lowercase();
        Self {
            provider,
            status,
            is_in_stream,
            headers,
            detail,
            time: RetryTime::read(headers, detail),
            words,
        }
    }

    pub(super) fn into_failure(self, sent: Sent) -> Failure {
        let (kind, hint) =
            self.of_the_account().or_else(|| self.of_the_request(sent)).unwrap_or_else(|| self.by_status());
        let request =
            self.header("request-id").or(self.header("x-request-id")).map(|id| format!(" (request {id})"));
        let what = if self.is_in_stream {
            "failed in mid-reply".to_owned()
        } else {
            format!("answered {}", self.status)
        };
        let message =
            format!("{} {what}: {}{}", self.provider, said(self.detail, 500), request.unwrap_or_default());
        Failure::new(kind, Error::failed(text::clean(&secrets::redact(&message))).hint(hint))
    }

    fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    fn says(&self, signs: &[&str]) -> bool {
        signs.iter().any(|sign| self.words.contains(sign))
    }

    /// The number that follows one of `leads`.
    fn number_after(&self, leads: &[&str]) -> Option<u64> {
        let mut rests = leads.iter().flat_map(|lead| self.words.split(lead).skip(1));
        rests.find_map(|rest| {
            let digits =
                rest.chars().take_while(|c| c.is_ascii_digit() || *c == ',').filter(char::is_ascii_digit);
            digits.collect::<String>().parse().ok()
        })
    }

    /// Money, quotas and keys.
    fn of_the_account(&self) -> Option<(FailureKind, String)> {
        let Self { provider, status, .. } = *self;
        let allowance = self.number_after(&["limit ", "limit: "]);
        Some(if self.says(&["subscription_sharing"]) && self.says(&["usage_limit_exceeded"]) {
            (Fatal, "Your ChatGPT plan's limit is reached. See https://chatgpt.com/settings/usage".to_owned())
        } else if status == 402 || self.says(NO_MONEY) || (status == 400 && self.says(&["usage limits"])) {
            let kind = self.number_after(&["can only afford "]).map_or(Fatal, OutputLimit);
            (kind, format!("Your {provider} account is out of credit. Add some, or use another provider."))
        } else if status == 429 && allowance == Some(0) {
            (Fatal, format!("Your {provider} account has no quota for this model. Pick another model."))
        } else if matches!(status, 413 | 429)
            && allowance.is_some()
            && self.number_after(&["requested "]) > allowance
        {
            let hint = format!(
                "That is more than your {provider} plan takes at once. Send less, or use another model."
            );
            (Overflow { window: allowance }, hint)
        } else if status == 429 && (self.says(DAILY) || self.says(MONTHLY)) && !self.time.is_surely_soon() {
            let period = if self.says(DAILY) { "day" } else { "month" };
            let reset = self.time.reset().unwrap_or(format!("It resets once a {period}."));
            (Fatal, format!("That quota is spent. {reset} Until then, use another model or provider."))
        } else if self.says(&["anthropic-workspace-id"]) {
            (Fatal, "Set ANTHROPIC_WORKSPACE_ID to your workspace's id, or give that header in the provider's `headers`.".to_owned())
        } else if status == 401
            || self.says(&["api_key_invalid", "api key not valid", "pass a valid api key"])
        {
            (
                Unauthorized,
                format!(
                    "Check the API key, or store a new one: say `/login {provider}`, or run `thumb login {provider}`."
                ),
            )
        } else if status == 429 {
            self.by_status()
        } else {
            return None;
        })
    }

    /// What a smaller or plainer request could avoid.
    fn of_the_request(&self, sent: Sent) -> Option<(FailureKind, String)> {
        let is_refused = matches!(self.status, 400 | 404 | 413 | 415 | 422);
        if !is_refused && self.status != 500 {
            return None;
        }
        let most_tokens = || {
            let numbers =
                self.words.split(|c: char| !c.is_ascii_digit()).filter_map(|word| word.parse().ok());
            numbers.filter(|number| (1024..sent.max_tokens).contains(number)).max()
        };
        let (kind, hint) = if sent.has_images && self.says(IMAGE) {
            let is_about_all = self.says(&["not support", "that support", "must be a string", "multimodal"])
                && !self.says(&["format"]);
            (if is_about_all { NoImages } else { ImageRefused }, "Leave the image out, or use another model.")
        } else if self.status == 413 && sent.is_mostly_images {
            (ImageRefused, "Leave the image out.")
        } else if self.status == 413 || self.says(OVERFLOW) {
            let window = self.detail["n_ctx"]
                .as_u64()
                .or(self.number_after(&["context length is ", "context length of "]));
            (Overflow { window }, "Send a shorter prompt, or use a model with a larger context.")
        } else if is_refused
            && self.says(OUTPUT_LIMIT)
            && let Some(most) = most_tokens()
        {
            (OutputLimit(most), "Set a lower max_tokens for this provider.")
        } else if self.says(&["--jinja"]) {
            (Fatal, "Start llama-server with --jinja.")
        } else if is_refused
            && self.says(&["web search", "web_search"])
            && self.says(&["not enabled", "not supported"])
        {
            (Fatal, "Set web_search.enabled to false, or have it allowed at the provider.")
        } else if is_refused && self.says(&["/v1/responses"]) {
            (Fatal, "Set wire = \"responses\" for this provider.")
        } else if is_refused && sent.has_effort && self.says(EFFORT) {
            (EffortRefused, "Try another --effort.")
        } else if is_refused && sent.has_thinking && self.says(THINKING) {
            (StaleThinking, "Start a new session, or change the effort.")
        } else if self.says(&["tool_use_failed", "failed to parse tool call", "error parsing tool call"]) {
            (MalformedCall, "Try again, or use a stronger model.")
        } else {
            return None;
        };
        Some((kind, hint.to_owned()))
    }

    fn by_status(&self) -> (FailureKind, String) {
        let Self { provider, status, .. } = *self;
        let by_default = matches!(status, 408 | 409 | 429 | 500 | 502..=504 | 506..);
        let is_transient = self.header("x-should-retry").map_or(by_default, |flag| flag == "true");
        let later = "Try again in a while.".to_owned();
        match (status, self.time.wait()) {
            _ if is_transient && self.time.is_too_long() => {
                (Fatal, format!("{} Try again then.", self.time.reset().unwrap_or_default()))
            }
            (500, None) if is_transient => (Faulty { tries: TRIES_AFTER_500 }, later),
            (429, None) if is_transient => (Faulty { tries: TRIES_AFTER_429 }, later),
            (_, retry_after) if is_transient => (Transient { retry_after }, later),
            (403, _) => {
                (Fatal, format!("Check the API key, or store a new one with `thumb login {provider}`."))
            }
            (404, _) => (UnknownModel, "Check the model's name (--model) and the base URL.".to_owned()),
            _ => {
                let kind =
                    if matches!(status, 400 | 422) && !self.names_its_cause() { Unexplained } else { Fatal };
                (kind, "Check the model and the provider's settings, then try again.".to_owned())
            }
        }
    }

    /// Whether it points at a field other than the conversation, or at a policy.
    fn names_its_cause(&self) -> bool {
        let field = self.detail["param"].as_str().filter(|field| !field.is_empty());
        field.is_some_and(|field| !field.starts_with("messages") && !field.starts_with("input"))
            || self.says(&[
                "policy",
                "invalid_prompt",
                "content_filter",
                "moderation",
                "unsupported",
                "parameter",
            ])
    }
}

fn said(detail: &Value, most_characters: usize) -> String {
    let listed = &detail["detail"].get(0).unwrap_or(&detail["message"]["detail"][0]);
    let message = [&detail["message"], &detail["detail"], detail]
        .into_iter()
        .find_map(Value::as_str)
        .map(str::to_owned);
    // Servers in Python list their complaints, each with the input that it is about.
    let message = message.or_else(|| Some(format!("{} at {}", listed["msg"].as_str()?, listed["loc"])));
    // OpenRouter's own message is generic; the upstream cause is here.
    let upstream = detail["metadata"]["raw"].as_str().map(|raw| format!(": {raw}")).unwrap_or_default();
    text::one_line(&(message.unwrap_or_else(|| detail.to_string()) + &upstream), most_characters)
}

/// The status that an error inside a stream would have had outside it.
fn implied_status(detail: &Value) -> u16 {
    let given = ["code", "status_code"].iter().filter_map(|key| u16::try_from(detail[key].as_u64()?).ok());
    let named = ["code", "type"].iter().filter_map(|key| {
        Some(match detail[key].as_str()? {
            "invalid_api_key" | "authentication_error" => 401,
            "permission_error" => 403,
            "model_not_found" | "not_found_error" => 404,
            "overloaded_error" | "server_is_overloaded" => 529,
            name if name.starts_with("rate_limit") => 429,
            name if ["invalid_", "image", "policy", "mismatch"].iter().any(|sign| name.contains(sign)) => 400,
            _ => return None,
        })
    });
    given.filter(|status| (400..600).contains(status)).chain(named).next().unwrap_or(500)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::clock;
    use serde_json::json;
    use std::time::Duration;

    const PLAIN: Sent = Sent {
        max_tokens: 32_000,
        has_images: false,
        is_mostly_images: false,
        has_thinking: false,
        has_effort: false,
    };
    const RICH: Sent = Sent { has_images: true, has_thinking: true, has_effort: true, ..PLAIN };

    fn sort(status: u16, header: &str, error: Value, sent: Sent) -> Failure {
        let headers =
            header.split_once(": ").map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap()));
        let status = Some(status).filter(|status| *status != 200);
        Refusal::new("p", status, &HeaderMap::from_iter(headers), &json!([{"error": error}]))
            .into_failure(sent)
    }

    #[test]
    fn errors_are_sorted_by_what_to_do() {
        let wait = |seconds: u64| Transient { retry_after: Some(Duration::from_secs(seconds)) };
        let soon = Transient { retry_after: None };
        let said = |message: &str| json!({"message": message});
        let gemini = |quota: &str| json!({"message": "input token count", "details": [{"quotaId": quota}, {"retryDelay": "34s"}]});
        let cases = [
            (429, "retry-after: 2", json!({"type": "rate_limit_error"}), wait(2)),
            (429, "retry-after: 86400", said("quota"), Fatal),
            (429, "", json!({"code": "insufficient_quota"}), Fatal),
            (429, "", said("Rate limit exceeded: free-models-per-day"), Fatal),
            (
                429,
                "retry-after: 300",
                said("tokens per day (TPD): Limit 9000, Used 8000, Requested 2000"),
                wait(300),
            ),
            (429, "", gemini("RequestsPerDayPerProject"), Fatal),
            (429, "", gemini("TokensPerMinute"), wait(34)),
            (429, "", said("Quota exceeded for metric, limit: 0"), Fatal),
            (429, "", said("TPM: Limit 30000, Requested 33000."), Overflow { window: Some(30_000) }),
            (
                413,
                "",
                said("TPM: Limit 8000, Requested 9600, please reduce"),
                Overflow { window: Some(8000) },
            ),
            (413, "", said("Payload Too Large"), Overflow { window: None }),
            (
                400,
                "",
                said("This model's maximum context length is 8,192 tokens"),
                Overflow { window: Some(8192) },
            ),
            (402, "", said("You requested up to 32000 tokens, but can only afford 1500."), OutputLimit(1500)),
            (400, "", said("max_tokens: 32000 > 16384, the most for m-2024"), OutputLimit(16_384)),
            (400, "", json!({"message": "Use max_completion_tokens", "param": "max_tokens"}), Fatal),
            (400, "", said("Zu lang"), Unexplained),
            (400, "", said("Unsupported parameter: foo"), Fatal),
            (429, "", said("Insufficient balance or no resource package."), Fatal),
            (400, "", said("This revision is not provisioned"), Unexplained),
            (
                422,
                "",
                json!({"detail": [{"msg": "Extra inputs", "input": "an image of thinking"}]}),
                Unexplained,
            ),
            (429, "", said("Monthly limit reached"), Fatal),
            (400, "", said("Please pass a valid API key"), Unauthorized),
            (500, "x-should-retry: false", json!({}), Fatal),
            (500, "", said("oops"), Faulty { tries: TRIES_AFTER_500 }),
            (501, "", said("no"), Fatal),
            (503, "", said("context window service is down"), soon),
            (404, "", json!("model not found"), UnknownModel),
            (200, "", json!({"type": "overloaded_error"}), soon),
            (200, "", json!({"code": "rate_limit_exceeded"}), Faulty { tries: TRIES_AFTER_429 }),
            (200, "", json!({"code": "invalid_prompt"}), Fatal),
            (200, "", json!({"code": "bio_policy"}), Fatal),
            (200, "", json!({"code": "invalid_api_key"}), Unauthorized),
            (200, "", json!({"code": "subscription_sharing_usage_limit_exceeded"}), Fatal),
        ];
        for (status, header, error, expected) in cases {
            for sent in [PLAIN, RICH] {
                assert_eq!(sort(status, header, error.clone(), sent).kind, expected, "{error}");
            }
        }
    }

    #[test]
    fn only_what_was_sent_is_blamed() {
        let cases = [
            (500, "image input is not supported - hint: provide the mmproj", NoImages),
            (404, "No endpoints found that support image input", NoImages),
            (400, "messages[1].content must be a string", NoImages),
            (400, "thinking.type.adaptive is not supported", EffortRefused),
            (400, "image exceeds 5 MB maximum", ImageRefused),
            (400, "`thinking` blocks in the latest assistant message cannot be modified", StaleThinking),
            (400, "The encrypted content for item rs_1 could not be verified.", StaleThinking),
        ];
        for (status, message, expected) in cases {
            assert_eq!(sort(status, "", json!({"message": message}), RICH).kind, expected, "{message}");
            assert_ne!(sort(status, "", json!({"message": message}), PLAIN).kind, expected, "{message}");
        }
    }

    #[test]
    fn a_spent_quota_says_when_it_resets() {
        let reset = ((clock::now() + 5 * 3600) * 1000).to_string();
        let error =
            json!({"message": "free-models-per-day", "metadata": {"headers": {"X-RateLimit-Reset": reset}}});
        assert!(sort(429, "", error, PLAIN).error.to_string().contains("It resets in 5h, on 20"));
    }
}
