//! The calls that thumb makes to GitHub's REST API. `repo` is always `owner/name`.

use super::failure::ApiResult;
use super::replies::{
    Annotation, CiRun, CombinedStatus, Comment, CommitStatus, Comparison, GitHubRepo, Issue, JobList,
    PostedReview, PullRequest, ReviewComment, RunList, User, WorkflowJob,
};
use super::transport::Api;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

const PAGE_SIZE: usize = 100;
const MAX_PAGES: usize = 5;

impl Api<'_> {
    /// Whose the token is.
    pub(crate) async fn user(&self) -> ApiResult<User> {
        self.get("/user").await
    }

    /// Under the name that it has now, if it was renamed or transferred.
    pub(crate) async fn repo(&self, repo: &str) -> ApiResult<GitHubRepo> {
        self.get(&format!("/repos/{repo}")).await
    }

    /// The commit at which `head` leaves `base`. Each is `owner:branch`.
    pub(crate) async fn merge_base(&self, repo: &str, base: &str, head: &str) -> ApiResult<String> {
        let [base, head] = [base, head].map(|name| encode(name).replace("%2F", "/").replace("%3A", ":"));
        // Only the first page carries the patches, which can be megabytes.
        let path = format!("/repos/{repo}/compare/{base}...{head}?per_page=1&page=2");
        Ok(self.get::<Comparison>(&path).await?.merge_base_commit.sha)
    }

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

    /// A branch can have several, each into another base.
    pub(crate) async fn open_pulls_from(
        &self,
        repo: &str,
        owner: &str,
        branch: &str,
    ) -> ApiResult<Vec<PullRequest>> {
        self.get(&format!("/repos/{repo}/pulls?head={}", encode(&format!("{owner}:{branch}")))).await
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
        let listing: JobList =
            self.get(&format!("/repos/{repo}/actions/runs/{workflow_run}/jobs?per_page=100")).await?;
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
}

fn encode(text: &str) -> String {
    form_urlencoded::byte_serialize(text.as_bytes()).collect()
}
