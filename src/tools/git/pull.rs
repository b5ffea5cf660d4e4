//! Pulling: a fast-forward where possible, else a rebase, with uncommitted work kept as it was.

use super::checkout::{self, Checkout};
use super::pull_recovery::{self, PullStart};
use super::submodules;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::text;
use crate::clients::git::Reader;
use crate::clients::git::history::{self, RemoteBranch};
use crate::clients::git::locks;
use crate::clients::git::object::{Commit, ObjectId};
use crate::clients::git::program::Git;
use crate::clients::git::status::Head;
use crate::tools::effect::Effect;
use crate::tools::scope::Scope;
use crate::types::event::{Card, Evidence, Outcome, Output};
use crate::types::permission::Risk;
use std::time::SystemTime;

pub(super) fn prepare(scope: Scope<'_>) -> Result<Effect<'_>> {
    let git = scope.repo.require_git()?;
    let branch = match git.head()? {
        Head { branch: Some(unborn), commit: None } => unborn,
        _ => history::current_branch(&git)?.0,
    };
    let source = RemoteBranch::pull_source(&git, &branch)?;
    let mut card = Card::titled(format!("Pull from {source}"));
    card.body = format!("Brings new commits into {branch}, and puts yours on top.");
    let evidence = Evidence::Pull { before: git.head()?.commit.map(|commit| commit.to_string()) };
    Ok(Effect::new(Risk::Act, card, "", execute(source, scope))
        .with_evidence(evidence)
        .commanded_if(scope.by_user))
}

/// Prunes, so that a branch which was deleted on the remote can be pushed again.
pub(super) async fn fetch(source: &RemoteBranch, scope: Scope<'_>) -> Result<()> {
    let git = scope.repo.require_git()?;
    let url = source.fetch_url(&git)?;
    let mut args = vec!["fetch", "--progress", "--prune", "--", &source.remote];
    let refspec = format!("+{}:{}", source.remote_ref(), source.tracking_ref());
    if !source.is_fetched(&git) {
        if scope.git().remote_tip(&url, &source.remote_ref()).await?.is_some() {
            args.push(&refspec);
        } else if source.is_address() {
            return Ok(());
        }
    }
    scope.git().remote(&url, &args).await?;
    Ok(())
}

async fn execute(source: RemoteBranch, scope: Scope<'_>) -> Result<Output> {
    fetch(&source, scope).await?;
    let git = scope.repo.require_git()?;
    let theirs = source.tip(&git).ok_or_else(|| {
        Error::failed(format!("There is no {source} to pull from.")).hint("Say `push` to create it.")
    })?;
    let ours = git.head()?.commit;
    let incoming = history::commits(&git, theirs, ours.as_slice(), history::MAX_COMMITS)?;
    if incoming.is_empty() {
        return Ok(Output::new("up to date", format!("Already up to date with {source}.")));
    }
    let reference = source.tracking_ref();
    let may_diverge = git.setting("pull.ff").as_deref() != Some("only");
    let diverged = ours.filter(|ours| may_diverge && !git.reaches(theirs, *ours));
    let stash = git.reference("refs/stash");
    let joined = match diverged {
        None => fast_forward(theirs, scope).await,
        Some(ours) => join(&git, ours, theirs, &reference, scope).await,
    };
    if let Err(error) = joined {
        return conflicts(&*scope.repo.require_git()?)?.ok_or(error);
    }
    let amount = text::count(incoming.len(), "commit");
    let lines: Vec<String> = incoming.iter().take(10).map(Commit::one_line).collect();
    let mut output = Output::new(&amount, format!("Pulled {amount} from {source}:\n{}", lines.join("\n")));
    output.text += &submodules::follow(ours, scope).await?;
    // git does this if a file that it had set aside was edited meanwhile.
    if scope.repo.require_git()?.reference("refs/stash") != stash {
        let warning = "git could not put all uncommitted work back. `git stash show -p` shows it.";
        output.text += &format!("\n{warning}");
        output.warnings.push(warning.to_owned());
    }
    Ok(output)
}

pub(super) async fn fast_forward(theirs: ObjectId, scope: Scope<'_>) -> Result<()> {
    let args = ["merge", "--ff-only", "--no-autostash", &theirs.to_string()];
    Checkout::to(theirs, scope)?.run(&args, scope).await
}

/// By a rebase, unless the user's settings ask for a merge.
async fn join(
    git: &Reader,
    ours: ObjectId,
    theirs: ObjectId,
    reference: &str,
    scope: Scope<'_>,
) -> Result<()> {
    let base = git.merge_base(&[ours, theirs]).ok_or_else(|| {
        Error::failed("This branch and the remote's share no history.").hint("Check the remote.")
    })?;
    let is_merge = git.flag("pull.rebase") == Some(false);
    let has_staged = git.dirty()?.iter().any(|file| file.is_staged && git.submodule_of(&file.path).is_none());
    let may_stash = git.flag("merge.autoStash") == Some(true);
    if is_merge && has_staged && !may_stash {
        return Err(Error::failed("git cannot merge while changes are staged.")
            .hint("Nothing was changed. Commit or unstage them first."));
    }
    if !is_merge {
        Checkout::check_rebase(ours, theirs, scope)?;
    }
    let checkout = Checkout::joining(base, theirs, !is_merge, scope).await?;
    if is_merge {
        return checkout.run(&["merge", "--no-edit", reference], scope).await;
    }
    let staged_tree = if has_staged { Some(scope.git().run(&["write-tree"]).await?) } else { None };
    let start = PullStart::record(git, staged_tree, scope)?;
    let keeps_merges = git.setting("pull.rebase").as_deref() == Some("merges");
    let mode = if keeps_merges { "--rebase-merges" } else { "--merge" };
    // --fork-point leaves out the commits that were force-pushed away, as `git pull --rebase` does.
    let args = ["rebase", "--autostash", "--fork-point", mode, reference];
    let began = SystemTime::now();
    let action = pull_recovery::name(scope);
    let rebased = checkout::run_git(Git { reflog_action: Some(&action), ..scope.git() }, &args, scope).await;
    let Err(failed) = rebased else {
        // git reports success even if it could not put uncommitted work back.
        checkout::return_saved(scope).await.map_err(|cause| checkout::unsettled(&cause))?;
        start.restage(Some(ours), &[], scope).await?;
        pull_recovery::forget(scope);
        return Ok(());
    };
    let mut error = failed.error;
    if conflicts(&*scope.repo.require_git()?)?.is_some() {
        pull_recovery::forget(scope);
        return Err(error);
    }
    // The git that was just ended may have left the index locked.
    locks::clear_abandoned(scope.repo, began);
    match pull_recovery::settle(Some(ours), scope).await {
        Ok((Outcome::Succeeded, _)) => Ok(()),
        Ok((outcome, found)) => {
            error.message += &format!("\n{}", found.text);
            Err(if outcome == Outcome::Unknown { error.with_kind(ErrorKind::Unknown) } else { error })
        }
        Err(cause) => Err(checkout::unsettled(&cause)),
    }
}

/// The result of an operation that stopped at conflicts, if it did.
pub(super) fn conflicts(git: &Reader) -> Result<Option<Output>> {
    let conflicted = git.dirty()?.into_iter().filter(|file| file.is_conflicted());
    let files: Vec<String> = conflicted.map(|file| file.path).collect();
    let Some(operation) = git.unfinished().filter(|_| !files.is_empty()) else { return Ok(None) };
    let names = text::some_of(&files, 20);
    let text = format!(
        "The {operation} stopped at conflicts in {names}. Edit out the markers, keeping what both sides meant, then commit to go on. \
         `git {operation} --abort` gives up. Other uncommitted work comes back when it ends."
    );
    let follow_up = Some(format!("Resolve the conflicts in {names}, then commit."));
    Ok(Some(Output { follow_up, ..Output::new(text::count(files.len(), "conflict"), text).failing() }))
}
