//! Pushing exactly the commits that the card showed.

use super::branch::follow;
use super::{risk, secrets};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::text;
use crate::clients::git::Reader;
use crate::clients::git::changes::{self, FileChange};
use crate::clients::git::history::{self, RemoteBranch};
use crate::clients::git::object::Commit;
use crate::clients::git::program::{GitError, GitErrorKind};
use crate::tools::effect::Effect;
use crate::tools::scope::Scope;
use crate::types::content::SUBMODULE;
use crate::types::event::{Card, Evidence, Outcome, Output};
use crate::types::permission::{GrantScope, Risk};
use tokio::time::{Duration, timeout};

/// `replay` knows such a result in any export by these words, so they must not change.
pub(super) const NOTHING_TO_PUSH: &str = "Nothing to push";
pub(super) const UNREACHABLE: &str = "The remote cannot be reached to check. `thumb recover` tries again.";
const CHECK_DEADLINE: Duration = Duration::from_secs(15);

pub(super) fn prepare<'a>(name: Option<&str>, force: bool, scope: Scope<'a>) -> Result<Effect<'a>> {
    let git = scope.repo.require_git()?;
    let (branch, tip) = history::current_branch(&git)?;
    if let Some(name) = name.filter(|name| *name != branch) {
        return Err(Error::failed(format!("push sends the current branch, which is {branch}."))
            .hint(format!("Switch to {name} first.")));
    }
    let target = RemoteBranch::push_target(&git, &branch)?;
    if target.branch.starts_with("refs/pull/") {
        return Err(Error::failed(format!(
            "{branch} is a copy of a pull request that takes no pushes from you."
        ))
        .hint("Say `/branch NAME`, and push that."));
    }
    let known_tip = target.tip(&git);
    let url = target.url(&git)?;
    let outgoing = history::outgoing(&git, tip, &target)?;
    let theirs = match known_tip {
        Some(known) => history::commits(&git, known, &[tip], history::MAX_COMMITS)?,
        None => Vec::new(),
    };
    if known_tip.is_some() && outgoing.is_empty() && (!force || theirs.is_empty()) {
        let text = format!("{NOTHING_TO_PUSH}: {target} had every commit when last fetched.");
        return Ok(Effect::look(async move { Ok(Output::new("up to date", text)) }));
    }
    if !theirs.is_empty() && !force {
        let commits = text::count(theirs.len(), "commit");
        let message = format!("The push would be rejected: {target} has {commits} that {branch} lacks.");
        return Err(Error::failed(message).hint("Say `pull`, then push again."));
    }
    let lines = |commits: &[Commit]| commits.iter().map(Commit::one_line).collect::<Vec<_>>();
    let count = text::count(outgoing.len(), "commit");
    let amount =
        if outgoing.len() == history::MAX_COMMITS { format!("at least {count}") } else { count.clone() };
    let verb = if force { "Force-push" } else { "Push" };
    let mut card = Card::titled(format!("{verb} {amount} to {target}"));
    card.body = lines(&outgoing).join("\n");
    if known_tip.is_none() && !target.is_address() {
        card.notes.push(format!("Creates the branch {} on {}.", target.branch, target.remote_label()));
    }
    if force && theirs.is_empty() {
        card.warnings.push("A forced push replaces the remote branch.".to_owned());
    } else if force {
        card.warnings.push(format!("This drops from the remote: {}", text::some_of(&lines(&theirs), 10)));
    }
    let tags = following_tags(&git, &outgoing)?;
    if !tags.is_empty() {
        card.notes.push(format!("With push.followTags, these tags go too: {}.", text::some_of(&tags, 10)));
    }
    let mut findings = Vec::new();
    let mut unpushed = Vec::new();
    if !outgoing.is_empty() {
        let files = changes::between(&git, history::outgoing_base(&git, &outgoing, &target), tip)?;
        card.diff = changes::diffs(&files);
        findings = secrets::added_by(&files, scope)?;
        unpushed = unpushed_submodules(&git, &files);
        card.warnings.extend(unpushed.iter().cloned());
    }
    if findings.is_empty() && outgoing.len() > 1 {
        findings = secrets::added_in(&git, tip, &history::already_there(&git, &target)?, scope)?;
    }
    let risk = secrets::guard(&mut card, &findings, risk(force));
    card.push_grant = (risk == Risk::Act).then(|| target.branch.clone());
    let grant_scope = card.push_grant.clone().map(GrantScope::Push);
    let known_tip = known_tip.map(|known| known.to_string());
    let exact = format!("{tip} {known_tip:?} {url}{}", tags.concat());
    let evidence = Evidence::Push {
        remote: target.remote.clone(),
        branch: target.branch.clone(),
        commit: tip.to_string(),
        known_tip: known_tip.clone(),
    };
    let with_tags =
        if tags.is_empty() { String::new() } else { format!(", with {}", text::some_of(&tags, 10)) };
    unpushed.insert(0, format!("Pushed {amount} to {target}{with_tags}."));
    let done = Output::new(count, unpushed.join("\n"));
    let action = async move {
        execute(&target, &url, &tip.to_string(), known_tip.as_deref(), force, scope).await.map(|()| done)
    };
    Ok(Effect::new(risk, card, &exact, action).with_evidence(evidence).with_grant_scope(grant_scope))
}

/// The annotated tags on these commits, if git is set to send those along.
fn following_tags(git: &Reader, outgoing: &[Commit]) -> Result<Vec<String>> {
    let mut names = Vec::new();
    if git.flag("push.followTags") == Some(true) {
        for (name, id) in git.references("refs/tags/")? {
            let tagged = git.resolve(&name).filter(|tagged| *tagged != id);
            if outgoing.iter().any(|commit| Some(commit.id) == tagged) {
                names.push(name.trim_start_matches("refs/tags/").to_owned());
            }
        }
    }
    Ok(names)
}

/// A warning for each submodule whose new commit nobody else could fetch.
fn unpushed_submodules(git: &Reader, files: &[FileChange]) -> Vec<String> {
    let is_unpushed = |file: &&FileChange| -> Option<bool> {
        let pointer = &file.new.as_ref().filter(|new| new.version.mode == SUBMODULE)?.version.id;
        Some(!history::is_pushed(&*git.submodule(&file.path)?, pointer.parse().ok()?).ok()?)
    };
    let unpushed = files.iter().filter(|file| is_unpushed(file) == Some(true));
    unpushed
        .map(|file| format!("The submodule {} has commits that are not pushed. Push it too.", file.path))
        .collect()
}

/// Whether a push that failed this way may have reached the remote. An error if it was stopped on its way.
pub(super) fn may_have_arrived(failed: &GitError) -> Result<bool> {
    if failed.error.kind == ErrorKind::Cancelled {
        return Err(Error::new(ErrorKind::Unknown, "The push was stopped on its way."));
    }
    let never_connected = ["Could not resolve host", "Failed to connect", "Couldn't connect"]
        .iter()
        .any(|sign| failed.error.message.contains(sign));
    Ok(failed.kind == GitErrorKind::Network && !never_connected)
}

/// Where the remote has `target` now, if it has it. `None` if the remote cannot be reached.
pub(super) async fn ask_remote(target: &RemoteBranch, scope: Scope<'_>) -> Result<Option<Option<String>>> {
    let url = target.url(&*scope.repo.require_git()?)?;
    let answer = timeout(CHECK_DEADLINE, scope.git().remote_tip(&url, &target.remote_ref())).await;
    Ok(answer.ok().and_then(Result::ok))
}

async fn execute(
    target: &RemoteBranch,
    url: &str,
    commit: &str,
    known_tip: Option<&str>,
    force: bool,
    scope: Scope<'_>,
) -> Result<()> {
    let refspec = format!("{commit}:{}", target.remote_ref());
    // The lease drops only the commits that the card named.
    let lease = format!("--force-with-lease={}:{}", target.remote_ref(), known_tip.unwrap_or_default());
    let mut args = vec!["push", "--progress"];
    if force {
        args.push(&lease);
    }
    args.extend(["--", &target.remote, &refspec]);
    let Err(failed) = scope.git().remote(url, &args).await else { return track(target, commit, scope).await };
    match failed.kind {
        _ if may_have_arrived(&failed)? => match examine(target, commit, known_tip, scope).await? {
            (Outcome::Succeeded, _) => Ok(()),
            (Outcome::Failed, _) => Err(failed.error),
            (Outcome::Unknown, found) => {
                Err(Error::new(ErrorKind::Unknown, format!("{}\n{}", failed.error.message, found.text)))
            }
        },
        GitErrorKind::Behind => {
            // Then the status row shows how far behind, and a forced push can name what it would drop.
            let _ = super::pull::fetch(target, scope).await;
            let rejected =
                Error::failed(format!("The push was rejected: {target} has commits that this branch lacks."));
            Err(rejected.hint("Say `pull`, then push again."))
        }
        _ => Err(failed.error),
    }
}

/// Records that `target` is at `tip`, and makes the branch follow it. git does not, in a shallow clone or after a lost reply.
async fn track(target: &RemoteBranch, tip: &str, scope: Scope<'_>) -> Result<()> {
    let git = scope.repo.require_git()?;
    // The push itself has succeeded, and the next fetch or push mends what fails here.
    if target.tip(&git) != Some(tip.parse()?) {
        let _ = scope.git().run(&["update-ref", &target.tracking_ref(), tip]).await;
    }
    let is_namesake = git.head()?.branch.as_ref() == Some(&target.branch);
    if is_namesake
        && RemoteBranch::upstream(&git, &target.branch)
            .is_none_or(|upstream| upstream.branch != target.branch)
    {
        let _ = follow(&target.branch, target, scope).await;
    }
    Ok(())
}

/// Asks the remote where its branch stands, so that a push whose reply was lost is never sent blindly again.
pub(crate) async fn examine(
    target: &RemoteBranch,
    commit: &str,
    known_tip: Option<&str>,
    scope: Scope<'_>,
) -> Result<(Outcome, Output)> {
    let Some(remote_tip) = ask_remote(target, scope).await? else {
        return Ok((Outcome::Unknown, Output::new("", UNREACHABLE)));
    };
    let git = scope.repo.require_git()?;
    let builds_on_ours = |tip: &str| Some(git.reaches(tip.parse().ok()?, commit.parse().ok()?));
    let (outcome, text) = match remote_tip.as_deref() {
        Some(tip) if tip == commit || builds_on_ours(tip) == Some(true) => {
            track(target, tip, scope).await?;
            (Outcome::Succeeded, format!("{target} has the commits: the push arrived."))
        }
        tip if tip == known_tip => {
            (Outcome::Failed, format!("{target} has not moved: the push did not arrive."))
        }
        _ => (Outcome::Unknown, format!("Someone else has moved {target}. Pull, then run `thumb recover`.")),
    };
    Ok((outcome, Output::new("", text)))
}
