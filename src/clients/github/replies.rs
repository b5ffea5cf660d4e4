//! The parts of GitHub's replies that thumb reads. A field that GitHub may leave out or set to null is an `Option`.

use serde::Deserialize;

#[derive(Deserialize)]
pub(crate) struct GitHubRepo {
    /// `owner/name`.
    pub(crate) full_name: String,
    pub(crate) fork: Option<bool>,
    pub(crate) default_branch: Option<String>,
}

#[derive(Deserialize)]
pub(super) struct Comparison {
    pub(super) merge_base_commit: Commit,
}

#[derive(Deserialize)]
pub(super) struct Commit {
    pub(super) sha: String,
}

#[derive(Deserialize)]
pub(crate) struct User {
    pub(crate) login: String,
}

/// A comment, or the description of an issue or a pull request.
#[derive(Deserialize)]
pub(crate) struct Comment {
    pub(crate) user: Option<User>,
    pub(crate) body: Option<String>,
}

#[derive(Deserialize)]
pub(crate) struct Issue {
    pub(crate) title: String,
    pub(crate) state: String,
    #[serde(flatten)]
    pub(crate) description: Comment,
}

#[derive(Deserialize)]
pub(crate) struct PullRequest {
    pub(crate) number: u64,
    pub(crate) title: String,
    pub(crate) html_url: String,
    pub(crate) draft: Option<bool>,
    pub(crate) head: Branch,
    pub(crate) base: Branch,
    #[serde(flatten)]
    pub(crate) description: Comment,
}

#[derive(Deserialize)]
pub(crate) struct Branch {
    #[serde(rename = "ref")]
    pub(crate) name: String,
    pub(crate) sha: String,
    /// `None` once a fork has been deleted.
    pub(crate) repo: Option<GitHubRepo>,
}

#[derive(Deserialize)]
pub(crate) struct PostedReview {
    pub(crate) html_url: String,
}

#[derive(Deserialize)]
pub(crate) struct ReviewComment {
    pub(crate) path: String,
    /// `None` if the line has changed since.
    pub(crate) line: Option<usize>,
    /// `LEFT` for a removed line.
    pub(crate) side: Option<String>,
    #[serde(flatten)]
    pub(crate) comment: Comment,
}

/// A check run, or a workflow run.
#[derive(Deserialize)]
pub(crate) struct CiRun {
    pub(crate) id: u64,
    pub(crate) name: Option<String>,
    pub(crate) status: Option<String>,
    /// `None` until it is over.
    pub(crate) conclusion: Option<String>,
    pub(crate) html_url: Option<String>,
    /// Only a check run has one.
    pub(crate) output: Option<RunOutput>,
    /// What made a check run.
    pub(crate) app: Option<App>,
}

#[derive(Deserialize)]
pub(crate) struct App {
    pub(crate) slug: Option<String>,
}

#[derive(Deserialize)]
pub(crate) struct RunOutput {
    pub(crate) title: Option<String>,
    pub(crate) summary: Option<String>,
    pub(crate) text: Option<String>,
}

#[derive(Deserialize)]
pub(super) struct RunList {
    #[serde(rename = "check_runs", alias = "workflow_runs")]
    pub(super) runs: Vec<CiRun>,
}

#[derive(Deserialize)]
pub(crate) struct Annotation {
    pub(crate) path: String,
    pub(crate) start_line: u64,
    pub(crate) message: Option<String>,
}

#[derive(Deserialize)]
pub(super) struct JobList {
    pub(super) jobs: Vec<WorkflowJob>,
}

#[derive(Deserialize)]
pub(crate) struct WorkflowJob {
    #[serde(default)]
    pub(crate) id: u64,
    pub(crate) name: String,
    pub(crate) conclusion: Option<String>,
    #[serde(default)]
    pub(crate) steps: Vec<JobStep>,
}

#[derive(Deserialize)]
pub(crate) struct JobStep {
    pub(crate) name: String,
    pub(crate) conclusion: Option<String>,
}

#[derive(Deserialize)]
pub(super) struct CombinedStatus {
    pub(super) statuses: Vec<CommitStatus>,
}

#[derive(Deserialize)]
pub(crate) struct CommitStatus {
    pub(crate) context: String,
    pub(crate) state: String,
    pub(crate) description: Option<String>,
    pub(crate) target_url: Option<String>,
}

/// The body of an error.
#[derive(Default, Deserialize)]
pub(super) struct ErrorBody {
    pub(super) message: Option<String>,
    pub(super) errors: Option<Vec<ErrorDetail>>,
}

#[derive(Deserialize)]
#[serde(untagged)]
pub(super) enum ErrorDetail {
    Text(String),
    Object { message: Option<String> },
}
