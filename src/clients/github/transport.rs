//! One request to GitHub's REST API: its headers, deadline and redirects.

use super::failure::{ApiError, ApiResult, refused, unanswered};
use crate::base::error::{Error, Result};
use crate::base::http::{self, Unreachable};
use crate::base::text;
use reqwest::{Method, Response, Url};
use secrecy::{ExposeSecret, SecretString};
use serde::de::DeserializeOwned;
use serde_json::Value;
use std::time::Duration;
use tokio_util::sync::CancellationToken;

pub(super) const DEADLINE: Duration = Duration::from_secs(30);
pub(super) const MAX_REDIRECTS: usize = 5;
const MAX_BODY_BYTES: usize = 16 << 20;

pub(crate) struct Api<'a> {
    pub(super) base: &'a Url,
    pub(super) client: reqwest::Client,
    pub(super) token: Option<SecretString>,
    pub(super) cancel: &'a CancellationToken,
}

pub(super) enum Reply {
    Success(Response),
    /// A redirect out of the API's origin, where the token must not go.
    Elsewhere(Url),
}

impl Api<'_> {
    /// With a body it is a POST, and else a GET.
    pub(super) async fn send<T: DeserializeOwned>(&self, path: &str, body: Option<&Value>) -> ApiResult<T> {
        let is_change = body.is_some();
        let exchange = async {
            match self.request(path, body).await? {
                Reply::Success(response) => {
                    let body = http::read_body(response, MAX_BODY_BYTES, DEADLINE).await;
                    parse(&body).map_err(|error| unanswered(error, is_change))
                }
                Reply::Elsewhere(url) => {
                    Err(not_followed(&format!("to another server, {}", http::authority(&url))))
                }
            }
        };
        let outcome = self.cancel.run_until_cancelled(exchange).await;
        outcome.unwrap_or_else(|| Err(unanswered(Error::cancelled(), is_change)))
    }

    /// Follows redirects within the API, which is how a renamed or transferred repo answers.
    pub(super) async fn request(&self, path: &str, body: Option<&Value>) -> ApiResult<Reply> {
        let mut url = format!("{}{path}", self.base.as_str().trim_end_matches('/'));
        for _ in 0..=MAX_REDIRECTS {
            let response = self.request_once(&url, body).await?;
            let status = response.status();
            if status.is_success() {
                return Ok(Reply::Success(response));
            }
            // Only these two promise that a change has not been made yet.
            let may_repeat = body.is_none() || matches!(status.as_u16(), 307 | 308);
            match redirect_target(&response) {
                Some(next) if next.origin() != self.base.origin() => return Ok(Reply::Elsewhere(next)),
                Some(next) if may_repeat => url = next.into(),
                _ if status.is_redirection() => {
                    return Err(not_followed(&format!("with a {} that cannot be followed", status.as_u16())));
                }
                _ => {
                    let headers = response.headers().clone();
                    let said = http::read_body(response, MAX_BODY_BYTES, DEADLINE).await;
                    return Err(refused(status.as_u16(), &headers, &said, body.is_some()));
                }
            }
        }
        Err(not_followed(&format!("more than {MAX_REDIRECTS} times")))
    }

    async fn request_once(&self, url: &str, body: Option<&Value>) -> ApiResult<Response> {
        let method = if body.is_some() { Method::POST } else { Method::GET };
        let mut request = self.client.request(method, url).timeout(DEADLINE);
        request = request
            .header("accept", "application/vnd.github+json")
            .header("x-github-api-version", "2022-11-28");
        if let Some(token) = &self.token {
            request = request.bearer_auth(token.expose_secret());
        }
        if let Some(body) = body {
            request = request.header("content-type", "application/json").body(body.to_string());
        }
        request.send().await.map_err(|error| {
            let has_connected = !error.is_connect();
            let (why, error) = http::diagnose(error, self.base);
            unanswered(error, body.is_some() && has_connected && why == Unreachable::Other)
        })
    }
}

pub(super) fn redirect_target(response: &Response) -> Option<Url> {
    let location = response.headers().get("location").filter(|_| response.status().is_redirection())?;
    response.url().join(location.to_str().ok()?).ok()
}

fn not_followed(how: &str) -> ApiError {
    let error = Error::failed(format!("GitHub redirected the request {how}.")).hint(
        "If the repo has moved, point the remote at its new address. Check THUMB_GITHUB_API if you set it.",
    );
    unanswered(error, false)
}

fn parse<T: DeserializeOwned>(body: &[u8]) -> Result<T> {
    serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_slice(body)).map_err(|error| {
        let explained = if error.inner().is_data() {
            let detail = text::headline(&error.to_string(), 200);
            Error::failed(format!("GitHub's answer has an unexpected shape: {detail}."))
                .hint("Check THUMB_GITHUB_API if you set it, or upgrade thumb.")
        } else {
            Error::failed("GitHub's answer was not JSON.").hint("A Wi-Fi login page may be in the way.")
        };
        explained.caused_by(error.into_inner())
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::clients::github::replies::GitHubRepo;

    #[test]
    fn an_answer_of_the_wrong_shape_says_where() {
        let message = |body: &str| parse::<Vec<GitHubRepo>>(body.as_bytes()).err().unwrap().message;
        assert!(message(r#"[{"full_name": null}]"#).contains("unexpected shape: [0].full_name"));
        assert!(message(r#"{"message": "hi"}"#).contains("unexpected shape"));
        assert!(message("<html>").contains("not JSON"));
    }
}
