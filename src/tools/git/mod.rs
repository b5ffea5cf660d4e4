//! `git`: one tool, an action each.

mod branch;
pub(crate) mod calls;
pub(super) mod checkout;
pub(super) mod commit;
pub(crate) mod github;
pub(crate) mod inspect;
mod later_edits;
mod outgoing;
mod pull;
pub(super) mod pull_recovery;
pub(super) mod push;
mod secrets;
pub(crate) mod ship;
mod submodules;
pub(super) mod tag;

pub(crate) use branch::{check_name as check_branch_name, names as branch_names};

use super::review::Selection;
use crate::base::error::{Error, Result};
use crate::clients::git::history::RemoteBranch;
use crate::system::config::Config;
use crate::tools::effect::Effect;
use crate::tools::scope::Scope;
use crate::tools::tool::{Offer, Preparing, Tool, ToolKind, first_text, of_type, parse};
use crate::types::message::Call;
use crate::types::permission::Risk;
use commit::CommitScope;
use serde::Deserialize;
use serde_json::{Value, json};

const NAME: &str = "git";

pub(super) struct GitTool;

impl Tool for GitTool {
    fn name(&self) -> &str {
        NAME
    }

    fn offer(&self, _: &Config) -> Offer {
        Offer::to_model(
            NAME,
            "The only way to commit or push. commit takes `message` and the files that you changed, or `paths`; send its push in the same reply. \
             diff shows uncommitted changes, or the range `ref`; show, the commit `ref`. push with `tag` sends only that. \
             branch lists; with `name` it switches or creates. Use bash for stash, rebase and the rest. \
             pr opens a pull request: the first line of `message` is its title. checks shows CI.",
            &["action"],
            json!({
                "action": {"type": "string", "enum": ["status", "diff", "show", "log", "commit", "push", "pull", "branch", "pr", "checks"]},
                "message": of_type("string"),
                "paths": {"type": "array", "items": of_type("string")},
                "ref": of_type("string"),
                "limit": of_type("integer"),
                "name": of_type("string"),
                "delete": of_type("boolean"),
                "force": of_type("boolean"),
                "amend": of_type("boolean"),
                "tag": of_type("string"),
                "draft": of_type("boolean"),
            }),
        )
    }

    fn title(&self, arguments: &Value) -> String {
        format!("git {} {}", first_text(arguments, &["action"]), first_text(arguments, &["name", "tag"]))
    }

    fn kind(&self, arguments: &Value) -> ToolKind {
        match GitAction::deserialize(&arguments["action"]) {
            Ok(GitAction::Commit) => ToolKind::Commit,
            Ok(GitAction::Push) => ToolKind::Push,
            Ok(GitAction::Pr) => ToolKind::PullRequest,
            Ok(GitAction::Branch) if first_text(arguments, &["name", "branch"]).is_empty() => ToolKind::Look,
            Ok(GitAction::Branch | GitAction::Pull) => ToolKind::Checkout,
            Ok(
                GitAction::Status | GitAction::Diff | GitAction::Show | GitAction::Log | GitAction::Checks,
            )
            | Err(_) => ToolKind::Look,
        }
    }

    fn prepare<'a>(&self, arguments: Value, scope: Scope<'a>) -> Preparing<'a> {
        Box::pin(prepare(arguments, scope))
    }

    fn least_risk(&self, arguments: &Value) -> Risk {
        match GitAction::deserialize(&arguments["action"]) {
            Ok(GitAction::Push) => risk(arguments["force"] == true),
            Ok(GitAction::Branch) => risk(arguments["delete"] == true),
            _ => Risk::Act,
        }
    }

    fn needs_receipt(&self, arguments: &Value, result: &str) -> bool {
        match self.kind(arguments) {
            // An export has only the result's text to tell this by.
            ToolKind::Push => !result.starts_with(push::NOTHING_TO_PUSH),
            kind => kind != ToolKind::Look,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum GitAction {
    Status,
    Diff,
    Show,
    Log,
    Commit,
    Push,
    Pull,
    Branch,
    Pr,
    Checks,
}

impl GitAction {
    /// The arguments that it uses. An action that changes something takes only a `ref` that it would use anyway.
    fn arguments(self) -> &'static [&'static str] {
        match self {
            Self::Status => &["paths"],
            Self::Diff | Self::Show => &["ref", "paths"],
            Self::Log => &["ref", "paths", "limit", "count", "n"],
            Self::Commit => &["message", "paths", "amend", "ref"],
            Self::Push => &["force", "tag", "name", "branch", "ref"],
            Self::Pull => &["ref"],
            Self::Branch => &["name", "branch", "create", "delete", "ref"],
            Self::Pr => &["message", "title", "body", "draft", "ref"],
            Self::Checks => &[],
        }
    }
}

/// Drops the blank arguments, and refuses any other that the action would pass over.
fn used_arguments(mut arguments: Value, by_user: bool) -> Result<Value> {
    let name = first_text(&arguments, &["action"]).to_owned();
    let Some(given) = arguments.as_object_mut().filter(|_| !name.is_empty()) else { return Ok(arguments) };
    let Ok(action) = GitAction::deserialize(&json!(name)) else {
        return Err(Error::failed(format!("The git tool has no action `{name}`."))
            .hint(format!("Run `git {name}` with bash, or use one of the listed actions.")));
    };
    let blanks = [Value::Null, json!(false), json!(0), json!([]), json!({})];
    given.retain(|_, value| {
        !blanks.contains(value) && value.as_str().is_none_or(|text| !text.trim().is_empty())
    });
    let is_used = |key: &str| {
        key == "action"
            || action.arguments().contains(&key)
            || (by_user && ["all", "kept", "reset"].contains(&key))
    };
    match given.keys().find(|key| !is_used(key)) {
        Some(key) => Err(Error::failed(format!("git {name} has no argument `{key}`, so it did not run."))
            .hint("Send the call again without it.")),
        None => Ok(arguments),
    }
}

#[derive(Deserialize)]
struct GitArgs {
    action: GitAction,
    message: Option<String>,
    paths: Option<Vec<String>>,
    #[serde(rename = "ref")]
    reference: Option<String>,
    #[serde(alias = "count", alias = "n")]
    limit: Option<usize>,
    #[serde(alias = "branch")]
    name: Option<String>,
    create: Option<bool>,
    delete: Option<bool>,
    force: Option<bool>,
    amend: Option<bool>,
    tag: Option<String>,
    title: Option<String>,
    body: Option<String>,
    draft: Option<bool>,
    /// The user's own: every uncommitted change, or the hunks that they kept.
    all: Option<bool>,
    kept: Option<Selection>,
    /// The user's own: put the branch `name` back where its remote has it.
    reset: Option<bool>,
}

async fn prepare(arguments: Value, scope: Scope<'_>) -> Result<Effect<'_>> {
    let action = first_text(&arguments, &["action"]).to_owned();
    let args: GitArgs = parse(NAME, used_arguments(arguments, scope.by_user)?)?;
    let force = args.force == Some(true);
    let delete = args.delete == Some(true);
    // `deny` names commands, and these are the ones that the action stands for.
    let flags: &[&str] = if force {
        &["", "--force", "-f"]
    } else if delete {
        &["", "-D", "-d"]
    } else if args.amend.is_some() {
        &["", "--amend"]
    } else if args.tag.is_some() {
        &["", "--tags"]
    } else {
        &[""]
    };
    let commands: Vec<Vec<String>> =
        flags.iter().map(|flag| ["git", &action, flag].map(str::to_owned).to_vec()).collect();
    super::tool::check_deny(&commands, &scope.install.config)?;
    let reads_ref = matches!(args.action, GitAction::Diff | GitAction::Show | GitAction::Log);
    let paths = args.paths.iter().flatten().map(|path| in_repo(path, scope)).collect::<Result<Vec<_>>>()?;
    let message = args.message.as_deref().unwrap_or_default().trim();
    let name = args.name;
    let reference = args.reference;
    if !reads_ref && let Some(reference) = &reference {
        check_is_implied(reference, &action, scope)?;
    }
    match args.action {
        GitAction::Status => Ok(Effect::look(async move { inspect::status(scope.repo, &paths) })),
        GitAction::Diff => {
            Ok(Effect::look(async move { inspect::diff(reference.as_deref(), &paths, scope) }))
        }
        GitAction::Show => {
            Ok(Effect::look(async move { inspect::show(&reference.unwrap_or_default(), &paths, scope) }))
        }
        GitAction::Log => {
            Ok(Effect::look(
                async move { inspect::log(reference.as_deref(), args.limit, &paths, scope).await },
            ))
        }
        GitAction::Commit => {
            let wanted = match (args.kept, args.all) {
                (Some(kept), _) => CommitScope::Kept(kept),
                (None, Some(true)) => CommitScope::All,
                _ if paths.is_empty() => CommitScope::Session,
                _ => CommitScope::Named(paths),
            };
            commit::prepare(message, wanted, args.amend.is_some(), scope).await
        }
        GitAction::Push => match args.tag {
            Some(_) if force || name.is_some() => {
                Err(Error::failed("`tag` sends one tag, with no branch and no force, so nothing was pushed.")
                    .hint("Push the branch in a call of its own. To move a pushed tag, ask the user."))
            }
            Some(tag) => tag::prepare(&tag, scope).await,
            None => push::prepare(name.as_deref(), force, scope).await,
        },
        GitAction::Pull => pull::prepare(scope),
        GitAction::Checks => Ok(Effect::look(github::queries::checks_in_detail(scope))),
        GitAction::Branch if name.is_none() && (delete || args.create.is_some()) => {
            Err(Error::failed("Creating or deleting a branch takes its `name`."))
        }
        GitAction::Branch if name.is_some() && !scope.by_user && scope.repo.is_scheduled() => {
            Err(Error::failed("Refused: a run in a worktree stays on its own branch."))
        }
        GitAction::Branch if args.reset.is_some() => branch::prepare_reset(name.unwrap_or_default(), scope),
        GitAction::Branch => branch::prepare(name, args.create == Some(true), delete, scope),
        GitAction::Pr => {
            let (first_line, rest) = message.split_once('\n').unwrap_or((message, ""));
            let title = args.title.as_deref().unwrap_or(first_line);
            let body = args.body.as_deref().unwrap_or(rest).trim();
            github::prepare_pull_request(title, body, args.draft == Some(true), scope).await
        }
    }
}

/// No action that changes something takes a `ref`, so it must name what the action would use anyway.
fn check_is_implied(reference: &str, action: &str, scope: Scope<'_>) -> Result<()> {
    let git = scope.repo.require_git()?;
    let mut implied = vec!["HEAD".to_owned()];
    if let Some(branch) = git.head()?.branch {
        // A new branch starts here, which may be ahead of the remote.
        if action != "branch" {
            implied.extend(
                RemoteBranch::upstream(&git, &branch)
                    .filter(|_| action == "pull")
                    .map(|upstream| upstream.to_string()),
            );
            implied.extend(RemoteBranch::push_target(&git, &branch).ok().map(|target| target.to_string()));
        }
        implied.push(branch);
    }
    if implied.iter().any(|name| name == reference) {
        return Ok(());
    }
    let hint = if action == "push" {
        "For a tag, give `tag`. For another branch, switch to it first.".to_owned()
    } else {
        "Leave `ref` out, or use bash.".to_owned()
    };
    Err(Error::failed(format!(
        "git {action} works on the current branch and cannot use {reference}, so it did not run."
    ))
    .hint(hint))
}

/// Whether `call` is to a tool that may have to sign in to the remote.
pub(crate) fn may_use_remote(call: &Call) -> bool {
    [NAME, github::NAME].contains(&call.name.as_str())
}

/// `given` from the repo's root. Its last part is not followed, since git tracks a symlink as itself.
fn in_repo(given: &str, scope: Scope<'_>) -> Result<String> {
    let path = std::path::Path::new(given);
    let (folder, last) = path.parent().zip(path.file_name()).unwrap_or((path, "".as_ref()));
    let absolute = scope.repo.locate(folder)?.absolute.join(last);
    let relative = absolute
        .strip_prefix(&scope.repo.root)
        .map_err(|_| Error::failed(format!("{given} is outside the repo.")))?;
    Ok(relative.to_string_lossy().trim_end_matches('/').to_owned())
}

/// Whether `path` is `named` or lies under it. The root is named "".
fn is_under(path: &str, named: &str) -> bool {
    std::path::Path::new(path).starts_with(named)
}

/// A forced push or a deleted branch can drop commits. A secret also raises the risk, in `secrets::guard`.
fn risk(may_drop_commits: bool) -> Risk {
    if may_drop_commits { Risk::Grave } else { Risk::Act }
}
