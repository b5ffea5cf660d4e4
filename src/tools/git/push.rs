//! Pushing exactly the commits that the card showed.

use super::branch::follow;
use super::outgoing::{self, Outgoing};
use super::risk;
use crate::base::error::{Error, Result};
use crate::base::text;
use crate::clients::git::Reader;
use crate::clients::git::history::{self, RemoteBranch};
use crate::clients::git::object::{Commit, ObjectId};
use crate::clients::git::program::GitErrorKind;
use crate::tools::effect::Effect;
use crate::tools::scope::Scope;
use crate::types::event::{Card, Evidence, Outcome, Output};
use crate::types::permission::{GrantScope, Risk};

/// `replay` knows such a result in any export by these words, so they must not change.
pub(super) const NOTHING_TO_PUSH: &str = "Nothing to push";

pub(super) async fn prepare<'a>(name: Option<&str>, force: bool, scope: Scope<'a>) -> Result<Effect<'a>> {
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
    let sent = Outgoing::new(tip, &target, scope).await?;
    let outgoing = &sent.commits;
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
        let was_ours =
            git.reflog(&format!("refs/heads/{branch}"))?.iter().any(|step| Some(step.to) == known_tip);
        return Err(Error::failed(message).hint(if was_ours {
            "This branch had them before it was amended or reset. A forced push replaces them; a pull would undo that."
        } else {
            "Say `pull`, then push again."
        }));
    }
    let lines = |commits: &[Commit]| commits.iter().map(Commit::one_line).collect::<Vec<_>>();
    let count = text::count(outgoing.len(), "commit");
    let amount =
        if outgoing.len() == history::MAX_COMMITS { format!("at least {count}") } else { count.clone() };
    let verb = if force { "Force-push" } else { "Push" };
    let mut card = Card::titled(format!("{verb} {amount} to {target}"));
    card.body = lines(outgoing).join("\n");
    if known_tip.is_none() && !target.is_address() {
        card.notes.push(format!("Creates the branch {} on {}.", target.branch, target.remote_label()));
    }
    if force && theirs.is_empty() {
        card.warnings.push("A forced push replaces the remote branch.".to_owned());
    } else if force {
        card.warnings.push(format!("This drops from the remote: {}", text::some_of(&lines(&theirs), 10)));
    }
    let tags = following_tags(&git, outgoing)?;
    let mut said = format!("Pushed {amount} to {target}.");
    if !tags.is_empty() {
        let names = text::some_of(&tags.iter().map(|(name, _)| name).collect::<Vec<_>>(), 10);
        card.notes.push(format!("With push.followTags, these tags go too: {names}."));
        said += &format!(" Its tags went too: {names}.");
    }
    let risk = sent.fill(&mut card, &tags, risk(force), scope)?;
    let tags: Vec<String> = tags.iter().map(|(name, id)| format!("{id}:refs/tags/{name}")).collect();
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
    let done = Output::new(count, [&[said], &sent.warnings[..]].concat().join("\n"));
    let action = async move {
        execute(&target, &tags, &tip.to_string(), known_tip.as_deref(), force, scope).await.map(|()| done)
    };
    Ok(Effect::new(risk, card, &exact, action).with_evidence(evidence).with_grant_scope(grant_scope))
}

/// The annotated tags on these commits, if git is set to send those along.
pub(super) fn following_tags(git: &Reader, outgoing: &[Commit]) -> Result<Vec<(String, ObjectId)>> {
    let mut tags = Vec::new();
    if git.flag("push.followTags") == Some(true) {
        for (name, id) in git.references("refs/tags/")? {
            let tagged = git.resolve(&name).filter(|tagged| *tagged != id);
            if outgoing.iter().any(|commit| Some(commit.id) == tagged) {
                tags.push((name.trim_start_matches("refs/tags/").to_owned(), id));
            }
        }
    }
    Ok(tags)
}

/// `tags` are refspecs.
async fn execute(
    target: &RemoteBranch,
    tags: &[String],
    commit: &str,
    known_tip: Option<&str>,
    force: bool,
    scope: Scope<'_>,
) -> Result<()> {
    let url = target.url(&*scope.repo.require_git()?)?;
    let refspec = format!("{commit}:{}", target.remote_ref());
    // The lease drops only the commits that the card named.
    let lease = format!("--force-with-lease={}:{}", target.remote_ref(), known_tip.unwrap_or_default());
    let mut args = Vec::new();
    if force {
        args.push(lease.as_str());
    }
    // Otherwise the tags could go out although the branch is rejected.
    if !tags.is_empty() {
        args.push("--atomic");
    }
    args.extend(["--", &target.remote, &refspec]);
    args.extend(tags.iter().map(String::as_str));
    match outgoing::send(&url, &args, examine(target, commit, known_tip, scope), scope).await {
        Ok(()) => track(target, commit, scope).await,
        Err(failed) if failed.kind == GitErrorKind::Behind => {
            // Then the status row shows how far behind, and a forced push can name what it would drop.
            let _ = super::pull::fetch(target, scope).await;
            let rejected =
                Error::failed(format!("The push was rejected: {target} has commits that this branch lacks."));
            Err(rejected.hint("Say `pull`, then push again."))
        }
        Err(failed) => Err(failed.error),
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
    let Some(remote_tip) = outgoing::ask_remote(target, scope).await? else {
        return Ok((Outcome::Unknown, Output::new("", outgoing::UNREACHABLE)));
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
