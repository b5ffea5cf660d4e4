//! The calls to `git` that the user's commands and taps make.

use super::NAME;
use crate::base::error::{Error, Result};
use crate::base::text;
use crate::clients::git::Repo;
use crate::clients::git::history::{self, RemoteBranch};
use crate::clients::git::object::Commit;
use crate::tools::review::Selection;
use crate::tools::tool::UserCall;
use crate::types::message::Call;
use serde_json::{Value, json};

pub(crate) fn push() -> UserCall {
    UserCall::new(NAME, json!({"action": "push"}))
}

pub(crate) fn pull() -> UserCall {
    UserCall::new(NAME, json!({"action": "pull"}))
}

/// With no selection, of every uncommitted change.
pub(crate) fn commit(message: &str, kept: Option<&Selection>) -> UserCall {
    let arguments = match kept {
        Some(kept) => json!({"action": "commit", "message": message, "kept": kept}),
        None => json!({"action": "commit", "message": message, "all": true}),
    };
    UserCall::new(NAME, arguments)
}

pub(crate) fn commit_paths(message: &str, paths: &[String]) -> UserCall {
    UserCall::new(NAME, json!({"action": "commit", "message": message, "paths": paths}))
}

pub(crate) fn switch_branch(name: &str) -> UserCall {
    UserCall::new(NAME, json!({"action": "branch", "name": name}))
}

pub(super) fn reset_branch(name: &str) -> UserCall {
    UserCall::new(NAME, json!({"action": "branch", "name": name, "reset": true}))
}

/// `call`, whose meaning is `arguments`, with the user's `words` for its message or its branch's name.
pub(crate) fn reworded(call: &Call, mut arguments: Value, words: &str) -> Call {
    let key = if arguments["action"] == "branch" { "name" } else { "message" };
    if let Some(given) = arguments.as_object_mut() {
        given.retain(|name, _| !["title", "body", "branch"].contains(&name.as_str()));
        given.insert(key.to_owned(), words.into());
    }
    Call { name: NAME.to_owned(), arguments: arguments.to_string(), ..call.clone() }
}

/// A push and a pull request. From the default branch, a new one comes first.
pub(crate) fn pull_request(title: &str, is_draft: bool, repo: &Repo) -> Result<Vec<UserCall>> {
    let git = repo.require_git()?;
    let head = git.head()?;
    let remote = history::default_remote(&git)?;
    let (Some(branch), Some(tip)) = (&head.branch, head.commit) else {
        return Err(Error::failed("A pull request needs a branch with commits.")
            .hint("Say `/branch NAME`, and commit."));
    };
    let target = RemoteBranch::push_target(&git, branch)?;
    let mut calls = Vec::new();
    if history::default_branch(&git, &remote).as_ref() == Some(&target) {
        let Some(oldest) = history::outgoing(&git, tip, &target)?.last().map(Commit::subject) else {
            let message = format!("{branch} is the default branch, and has nothing that is not pushed.");
            return Err(Error::failed(message).hint("Say `/branch NAME`, commit there, then `/pr`."));
        };
        let name = branch_name(title.lines().next().unwrap_or(&oldest));
        calls.push(UserCall::new(NAME, json!({"action": "branch", "name": name, "create": true})));
    }
    calls.push(push());
    let mut open = json!({"action": "pr", "message": title});
    if is_draft {
        open["draft"] = true.into();
    }
    calls.push(UserCall::new(NAME, open));
    Ok(calls)
}

fn branch_name(title: &str) -> String {
    let words = title.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).take(5);
    let slug = words.collect::<Vec<_>>().join("-").to_lowercase();
    if slug.is_empty() { format!("change-{}", text::new_id()) } else { slug }
}
