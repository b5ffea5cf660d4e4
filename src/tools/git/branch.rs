//! Listing, creating, switching, tracking and deleting branches. git keeps uncommitted work, or refuses.

use super::checkout::Checkout;
use super::pull::fetch;
use super::submodules;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::text;
use crate::clients::git::Reader;
use crate::clients::git::history::{self, RemoteBranch};
use crate::clients::git::object::Commit;
use crate::clients::git::status::Head;
use crate::tools::effect::Effect;
use crate::tools::scope::Scope;
use crate::types::event::{Card, Editable, Evidence, Output};
use crate::types::permission::Risk;

/// Local branches, then the remote ones that have no local namesake, each newest first.
pub(crate) fn names(git: &Reader) -> Result<Vec<String>> {
    let mut found = Vec::new();
    for (folder, is_remote) in [("refs/heads/", false), ("refs/remotes/", true)] {
        for (name, tip) in git.references(folder)? {
            let name = name[folder.len()..].to_owned();
            let own_name = name.split_once('/').map_or("", |(_, own)| own);
            if !is_remote || git.branch_tip(own_name).is_none() {
                found.push((is_remote, -git.commit(tip)?.time, name));
            }
        }
    }
    found.sort();
    Ok(found.into_iter().map(|(.., name)| name).collect())
}

pub(crate) fn check_name(name: &str) -> Result<()> {
    if git2::Branch::name_is_valid(name).unwrap_or(false) {
        return Ok(());
    }
    Err(Error::failed(format!("`{name}` cannot be a branch's name."))
        .hint("Use letters, digits, - and /, with no spaces."))
}

pub(super) fn prepare(
    name: Option<String>,
    create: bool,
    delete: bool,
    scope: Scope<'_>,
) -> Result<Effect<'_>> {
    let git = scope.repo.require_git()?;
    let head = git.head()?;
    let Some(name) = name else {
        let mark =
            |name: &String| format!("{} {name}", if head.branch.as_ref() == Some(name) { '*' } else { ' ' });
        let lines: Vec<String> = names(&git)?.iter().map(mark).collect();
        let text =
            if lines.is_empty() { format!("* {} (no commits yet)", head.label()) } else { lines.join("\n") };
        return Ok(Effect::look(async move { Ok(Output::new(text::count(lines.len(), "branch"), text)) }));
    };
    check_name(&name)?;
    if delete {
        return prepare_delete(&git, &head, name, scope);
    }
    let (remote, name) = match name.split_once('/') {
        Some((remote, own)) if git.remotes()?.iter().any(|known| known == remote) => {
            (Some(remote.to_owned()), own)
        }
        _ => (history::default_remote(&git).ok(), name.as_str()),
    };
    let source = remote.filter(|_| !create).map(|remote| RemoteBranch { remote, branch: name.to_owned() });
    let is_known =
        git.branch_tip(name).is_some() || source.as_ref().is_some_and(|source| source.tip(&git).is_some());
    let title = if is_known { format!("Switch to {name}") } else { format!("Create the branch {name}") };
    let mut card = Card::titled(title);
    card.body = format!("From {}. Uncommitted changes come along.", head.label());
    let name = name.to_owned();
    // Also on a name that turns out to be taken.
    card.editable = (create || !is_known).then(|| Editable::BranchName(name.clone()));
    let evidence = Evidence::Branch { name: name.clone() };
    let action = async move {
        let mut caveat = "";
        // A teammate's branch may be newer than the last fetch.
        if !is_known && let Some(source) = &source {
            match fetch(source, scope).await {
                Ok(()) => {}
                Err(error) if error.kind == ErrorKind::Cancelled => return Err(error),
                Err(_) => caveat = " The remote could not be asked whether it has one of that name.",
            }
        }
        let mut output = switch(&name, source.as_ref(), scope).await?;
        output.text += caveat;
        output.text += &submodules::follow(head.commit, scope).await?;
        Ok(output)
    };
    let is_commanded = scope.by_user && !create;
    Ok(Effect::new(Risk::Act, card, "", action).with_evidence(evidence).commanded_if(is_commanded))
}

/// Goes to `name`: the local branch, else a new one that tracks `source`, else a new one from here.
pub(super) async fn switch(name: &str, source: Option<&RemoteBranch>, scope: Scope<'_>) -> Result<Output> {
    let git = scope.repo.require_git()?;
    if let Some(tip) = git.branch_tip(name) {
        Checkout::to(tip, scope)?.run(&["switch", name], scope).await?;
        Ok(Output::new("switched", format!("Switched to {name}.")))
    } else if let Some((source, tip)) = source.and_then(|source| Some((source, source.tip(&git)?))) {
        let args = ["switch", "-c", name, "--no-track", &source.tracking_ref()];
        Checkout::to(tip, scope)?.run(&args, scope).await?;
        follow(name, source, scope).await?;
        Ok(Output::new("tracking", format!("Switched to {name}, which tracks {source}.")))
    } else {
        scope.git().run(&["switch", "-c", name]).await?;
        Ok(Output::new("created", format!("Created {name} and switched to it.")))
    }
}

/// Sets the upstream of `local`. `--set-upstream-to` refuses one that a plain fetch does not bring.
pub(super) async fn follow(local: &str, upstream: &RemoteBranch, scope: Scope<'_>) -> Result<()> {
    for (key, value) in [("remote", upstream.remote.clone()), ("merge", upstream.remote_ref())] {
        scope.git().run(&["config", "--", &format!("branch.{local}.{key}"), &value]).await?;
    }
    Ok(())
}

/// The commits that the local branch `name` has beyond its remote's, if the current branch has pushed them all.
pub(super) fn left_behind(git: &Reader, name: &str) -> Option<(RemoteBranch, Vec<Commit>)> {
    let current = git.head().ok()?.branch.filter(|current| current != name)?;
    let pushed = RemoteBranch::push_target(git, &current).ok()?.tip(git)?;
    let target = RemoteBranch::pull_source(git, name).ok()?;
    let tip = git.branch_tip(name).filter(|tip| *tip == pushed || git.reaches(pushed, *tip))?;
    let commits = history::commits(git, tip, &[target.tip(git)?], history::MAX_COMMITS).ok()?;
    (!commits.is_empty()).then_some((target, commits))
}

/// After a pull request that began on the default branch. Every mode asks.
pub(super) fn prepare_reset(name: String, scope: Scope<'_>) -> Result<Effect<'_>> {
    let git = scope.repo.require_git()?;
    let (target, commits) = left_behind(&git, &name).ok_or_else(|| {
        Error::failed(format!("{name} has no commits that are safe on another branch, so it stays."))
    })?;
    let mut card = Card::titled(format!("Put {name} back to {target}?"));
    let count = text::count(commits.len(), "commit");
    card.body = format!("It is {count} ahead. That work is pushed, and stays on {}.", git.head()?.label());
    let to = target.tip(&git).map(|tip| tip.to_string()).unwrap_or_default();
    Ok(Effect::new(Risk::Grave, card, &format!("{} {to}", commits[0].id), async move {
        scope.git().run(&["branch", "--force", "--no-track", "--", &name, &to]).await?;
        Ok(Output::new(
            "put back",
            format!("{name} is at {target} again. It was at {}.", commits[0].id.short()),
        ))
    }))
}

fn prepare_delete<'a>(git: &Reader, head: &Head, name: String, scope: Scope<'a>) -> Result<Effect<'a>> {
    let tip =
        git.branch_tip(&name).ok_or_else(|| Error::failed(format!("There is no local branch {name}.")))?;
    let unmerged = history::commits(git, tip, head.commit.as_slice(), history::MAX_COMMITS)?;
    let mut card = Card::titled(format!("Delete the branch {name}"));
    card.body = unmerged.iter().map(Commit::one_line).collect::<Vec<_>>().join("\n");
    if !unmerged.is_empty() {
        card.warnings.push(format!(
            "It has {} that {} lacks.",
            text::count(unmerged.len(), "commit"),
            head.label()
        ));
    }
    Ok(Effect::new(super::risk(true), card, &tip.to_string(), async move {
        scope.git().run(&["branch", "-D", &name]).await?;
        Ok(Output::new("deleted", format!("Deleted {name}, which was at {}.", tip.short())))
    }))
}
