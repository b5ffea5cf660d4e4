//! GitHub's repos, comparisons and pull requests, after its OpenAPI description, over the hub's bare repos.

use super::http::Request;
use super::hub::pull;
use serde_json::{Value, json};
use std::collections::HashMap;
use std::path::Path;
use std::process::Command;

type Answer = (u16, Value);

#[derive(Default)]
pub(crate) struct Api {
    /// The names of the repos that are forks.
    pub(crate) forks: Vec<&'static str>,
    pub(crate) refuses_drafts: bool,
    pub(crate) pulls: Vec<Value>,
}

pub(super) fn refusal(status: u16, message: &str) -> Answer {
    (status, json!({"message": message, "status": status.to_string()}))
}

fn invalid(mut error: Value) -> Answer {
    error["resource"] = "PullRequest".into();
    (422, json!({"message": "Validation Failed", "errors": [error]}))
}

fn git(root: &Path, repo: &str, args: &[&str]) -> Option<String> {
    let mut git = Command::new("git");
    git.env_clear().env("PATH", std::env::var_os("PATH").unwrap());
    let output = git.arg("--git-dir").arg(root.join(format!("{repo}.git"))).args(args).output().unwrap();
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

fn owner(repo: &str) -> &str {
    repo.split('/').next().unwrap()
}

impl Api {
    /// `None` is a 404.
    pub(super) fn answer(&mut self, root: &Path, path: &str, request: &Request) -> Option<Answer> {
        if path == "/user" {
            return Some((200, json!({"id": 3, "login": "tester"})));
        }
        let parts: Vec<&str> = path.strip_prefix("/repos/")?.splitn(4, '/').collect();
        let repo = parts.get(..2)?.join("/");
        let default = git(root, &repo, &["symbolic-ref", "--short", "HEAD"])?;
        match (request.method.as_str(), &parts[2..]) {
            ("GET", []) => {
                let is_fork = self.forks.contains(&repo.as_str());
                Some((200, json!({"id": 1, "full_name": repo, "fork": is_fork, "default_branch": default})))
            }
            ("GET", ["compare", range]) => {
                let (base, head) = range.split_once("...")?;
                let [base, head] = [base, head].map(|label| self.branch(root, &repo, label));
                let ((_, _, base), (from, _, head)) = (base?, head?);
                // The repos of a network share their objects.
                git(root, &repo, &["fetch", "-q", root.join(format!("{from}.git")).to_str()?, &head])?;
                let shared = git(root, &repo, &["merge-base", &base, &head])?;
                Some((200, json!({"merge_base_commit": {"sha": shared}, "commits": []})))
            }
            ("GET", ["pulls"]) => {
                let query: HashMap<_, _> = form_urlencoded::parse(request.query.as_bytes()).collect();
                let is_listed = |pull: &&Value| {
                    pull["base"]["repo"]["full_name"] == repo
                        && query.get("head").is_none_or(|head| pull["head"]["label"] == **head)
                };
                Some((200, self.pulls.iter().filter(is_listed).cloned().collect()))
            }
            ("GET", ["pulls", number]) => {
                let pull = self.pulls.get(number.parse::<usize>().ok()? - 1)?;
                (pull["base"]["repo"]["full_name"] == repo).then(|| (200, pull.clone()))
            }
            ("POST", ["pulls"]) => Some(self.open(root, &repo, &serde_json::from_slice(&request.body).ok()?)),
            _ => None,
        }
    }

    /// The repo, name and tip of `branch` or `owner:branch`.
    fn branch(&self, root: &Path, repo: &str, label: &str) -> Option<(String, String, String)> {
        let (user, name) = label.split_once(':').unwrap_or((owner(repo), label));
        let repo = [repo].into_iter().chain(self.forks.iter().copied()).find(|repo| owner(repo) == user)?;
        let tip = git(root, repo, &["rev-parse", "--verify", &format!("refs/heads/{name}")])?;
        Some((repo.to_owned(), name.to_owned(), tip))
    }

    fn open(&mut self, root: &Path, repo: &str, asked: &Value) -> Answer {
        let text = |field: &str| asked[field].as_str().unwrap_or_default();
        let head_repo = asked["head_repo"].as_str().unwrap_or(repo);
        let Some((from, branch, tip)) = self.branch(root, head_repo, text("head")) else {
            return invalid(json!({"field": "head", "code": "invalid"}));
        };
        if text("base").contains(':') || self.branch(root, repo, text("base")).is_none() {
            return invalid(json!({"field": "base", "code": "invalid"}));
        }
        if asked["draft"] == true && self.refuses_drafts {
            return refusal(422, "Draft pull requests are not supported in this repository.");
        }
        let label = format!("{}:{branch}", owner(&from));
        if self.pulls.iter().any(|pull| pull["head"]["label"] == label && pull["base"]["ref"] == text("base"))
        {
            return invalid(
                json!({"code": "custom", "message": format!("A pull request already exists for {label}.")}),
            );
        }
        let number = self.pulls.len() as u64 + 1;
        let mut pull = pull(number, text("title"), Some(&from), &branch, &tip);
        pull["html_url"] = format!("{repo}/pull/{number}").into();
        pull["draft"] = (asked["draft"] == true).into();
        pull["head"]["label"] = label.into();
        pull["base"]["ref"] = text("base").into();
        pull["base"]["repo"]["full_name"] = repo.into();
        self.pulls.push(pull.clone());
        (201, pull)
    }
}
