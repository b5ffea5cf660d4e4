//! The calls that thumb makes to GitHub's REST API. `repo` is always `owner/name`.

use super::replies::{
    Annotation, CiRun, CombinedStatus, Comment, CommitStatus, ErrorBody, ErrorDetail, GitHubRepo, Issue,
    JobList, PostedReview, PullRequest, ReviewComment, RunList, WorkflowJob,
};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::http::{self, Unreachable};
use crate::base::{clock, text};
use reqwest::header::HeaderMap;
use reqwest::{Method, Url};
use secrecy::{ExposeSecret, SecretString};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use std::time::Duration;
use tokio_util::sync::CancellationToken;

const DEADLINE: Duration = Duration::from_secs(30);
const MAX_BODY_BYTES: usize = 16 << 20;
const PAGE_SIZE: usize = 100;
const MAX_PAGES: usize = 5;

pub(crate) struct Api<'a> {
    pub(super) base: &'a Url,
    pub(super) client: reqwest::Client,
    pub(super) token: Option<SecretString>,
    pub(super) cancel: &'a CancellationToken,
}

/// A failed call, with what a caller needs to try another way.
#[derive(Debug)]
pub(crate) struct ApiError {
    pub(crate) status: Option<u16>,
    /// What was to be created is there already.
    pub(crate) is_duplicate: bool,
    pub(crate) error: Error,
}

impl From<ApiError> for Error {
    fn from(failed: ApiError) -> Self {
        failed.error
    }
}

type ApiResult<T> = Result<T, ApiError>;

impl Api<'_> {
    /// The user's, the last pushed first.
    pub(crate) async fn repos(&self) -> ApiResult<Vec<GitHubRepo>> {
        self.list("/user/repos?sort=pushed").await
    }

    pub(crate) async fn create_repo(&self, name: &str, is_private: bool) -> ApiResult<GitHubRepo> {
        self.send("/user/repos", Some(&json!({"name": name, "private": is_private}))).await
    }

    pub(crate) async fn issue(&self, repo: &str, number: u64) -> ApiResult<Issue> {
        self.get(&format!("/repos/{repo}/issues/{number}")).await
    }

    /// Those of an issue, or those of a pull request that are on no line.
    pub(crate) async fn comments(&self, repo: &str, number: u64) -> ApiResult<Vec<Comment>> {
        self.list(&format!("/repos/{repo}/issues/{number}/comments")).await
    }

    pub(crate) async fn pull(&self, repo: &str, number: u64) -> ApiResult<PullRequest> {
        self.get(&format!("/repos/{repo}/pulls/{number}")).await
    }

    pub(crate) async fn open_pulls(&self, repo: &str) -> ApiResult<Vec<PullRequest>> {
        self.list(&format!("/repos/{repo}/pulls")).await
    }

    /// `head` is `owner:branch`.
    pub(crate) async fn open_pull_from(&self, repo: &str, head: &str) -> ApiResult<Option<PullRequest>> {
        let head: String = form_urlencoded::byte_serialize(head.as_bytes()).collect();
        let pulls: Vec<PullRequest> = self.get(&format!("/repos/{repo}/pulls?head={head}")).await?;
        Ok(pulls.into_iter().next())
    }

    pub(crate) async fn create_pull(&self, repo: &str, pull: &Value) -> ApiResult<PullRequest> {
        self.send(&format!("/repos/{repo}/pulls"), Some(pull)).await
    }

    pub(crate) async fn review_comments(&self, repo: &str, number: u64) -> ApiResult<Vec<ReviewComment>> {
        self.list(&format!("/repos/{repo}/pulls/{number}/comments")).await
    }

    pub(crate) async fn create_review(
        &self,
        repo: &str,
        number: u64,
        review: &Value,
    ) -> ApiResult<PostedReview> {
        self.send(&format!("/repos/{repo}/pulls/{number}/reviews"), Some(review)).await
    }

    /// A commit's check runs or, since fine-grained tokens may not read those, its workflow runs.
    pub(crate) async fn runs(&self, repo: &str, sha: &str) -> ApiResult<Vec<CiRun>> {
        let listing: RunList =
            match self.get(&format!("/repos/{repo}/commits/{sha}/check-runs?per_page=100")).await {
                Err(failed) if failed.status == Some(403) => {
                    self.get(&format!("/repos/{repo}/actions/runs?head_sha={sha}")).await?
                }
                listing => listing?,
            };
        Ok(listing.runs)
    }

    pub(crate) async fn annotations(&self, repo: &str, check_run: u64) -> ApiResult<Vec<Annotation>> {
        self.get(&format!("/repos/{repo}/check-runs/{check_run}/annotations")).await
    }

    pub(crate) async fn jobs(&self, repo: &str, workflow_run: u64) -> ApiResult<Vec<WorkflowJob>> {
        let listing: JobList = self.get(&format!("/repos/{repo}/actions/runs/{workflow_run}/jobs")).await?;
        Ok(listing.jobs)
    }

    pub(crate) async fn statuses(&self, repo: &str, sha: &str) -> ApiResult<Vec<CommitStatus>> {
        let combined: CombinedStatus = self.get(&format!("/repos/{repo}/commits/{sha}/status")).await?;
        Ok(combined.statuses)
    }

    async fn get<T: DeserializeOwned>(&self, path: &str) -> ApiResult<T> {
        self.send(path, None).await
    }

    /// The first 500 items of a listing.
    async fn list<T: DeserializeOwned>(&self, path: &str) -> ApiResult<Vec<T>> {
        let mut items = Vec::new();
        let separator = if path.contains('?') { '&' } else { '?' };
        for page in 1..=MAX_PAGES {
            let more: Vec<T> =
                self.get(&format!("{path}{separator}per_page={PAGE_SIZE}&page={page}")).await?;
            let is_last = more.len() < PAGE_SIZE;
            items.extend(more);
            if is_last {
                break;
            }
        }
        Ok(items)
    }

    /// With a body it is a POST, and else a GET.
    async fn send<T: DeserializeOwned>(&self, path: &str, body: Option<&Value>) -> ApiResult<T> {
        let is_change = body.is_some();
        let method = if is_change { Method::POST } else { Method::GET };
        let url = format!("{}{path}", self.base.as_str().trim_end_matches('/'));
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
        let exchange = async {
            let response = request.send().await.map_err(|error| {
                let has_connected = !error.is_connect();
                let (why, error) = http::diagnose(error, self.base);
                unanswered(error, is_change && has_connected && why == Unreachable::Other)
            })?;
            let status = response.status();
            let headers = response.headers().clone();
            let body = http::read_body(response, MAX_BODY_BYTES, DEADLINE).await;
            if !status.is_success() {
                return Err(refused(status.as_u16(), &headers, &body));
            }
            parse(&body).map_err(|error| unanswered(error, is_change))
        };
        let outcome = self.cancel.run_until_cancelled(exchange).await;
        outcome.unwrap_or_else(|| Err(unanswered(Error::cancelled(), is_change)))
    }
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

fn unanswered(mut error: Error, may_have_happened: bool) -> ApiError {
    if may_have_happened {
        error = error
            .with_kind(ErrorKind::Unknown)
            .hint("GitHub may have done it. Look there before trying again.");
    }
    ApiError { status: None, is_duplicate: false, error }
}

fn refused(status: u16, headers: &HeaderMap, body: &[u8]) -> ApiError {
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
        (301 | 307, ..) => "The repo has moved. Point the remote at its new address.".to_owned(),
        _ => "Nothing was changed.".to_owned(),
    };
    let error = Error::failed(format!("GitHub answered {status}: {}", text::headline(&said, 400))).hint(hint);
    // Its code for a second pull request is only `custom`, so its words have to tell.
    ApiError { status: Some(status), is_duplicate: said.contains("already exists"), error }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_answer_of_the_wrong_shape_says_where() {
        let message = |body: &str| parse::<Vec<GitHubRepo>>(body.as_bytes()).err().unwrap().message;
        assert!(message(r#"[{"full_name": null}]"#).contains("unexpected shape: [0].full_name"));
        assert!(message(r#"{"message": "hi"}"#).contains("unexpected shape"));
        assert!(message("<html>").contains("not JSON"));
    }

    #[test]
    fn a_refusal_gives_its_details_in_either_form() {
        let body =
            json!({"message": "No", "errors": ["a", {"code": "invalid"}, {"message": "It already exists"}]});
        let failed = refused(422, &HeaderMap::new(), body.to_string().as_bytes());
        assert_eq!(failed.error.message, "GitHub answered 422: No: a: It already exists");
        assert!(failed.is_duplicate);
    }
}
