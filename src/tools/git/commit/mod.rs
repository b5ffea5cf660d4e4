//! Preparing a commit: its message, and its card.

mod index;
mod make;
mod plan;
mod reading;
mod recovery;

pub(super) use plan::CommitScope;
pub(crate) use recovery::examine;

use super::secrets;
use crate::base::error::{Error, Result};
use crate::base::text;
use crate::clients::git::changes::{self, FileChange};
use crate::clients::git::object::Commit;
use crate::clients::git::program::Git;
use crate::clients::git::{Reader, history, read};
use crate::state::memory::Memory;
use crate::system::process::Launcher;
use crate::tools::effect::Effect;
use crate::tools::scope::Scope;
use crate::types::event::{Card, Editable, Evidence};
use crate::types::need::Need;
use crate::types::permission::Risk;
use make::NewCommit;
use plan::CommitPlan;
use std::collections::{BTreeMap, BTreeSet};

pub(super) async fn prepare<'a>(
    message: &str,
    wanted: CommitScope,
    is_amend: bool,
    scope: Scope<'a>,
) -> Result<Effect<'a>> {
    let git = scope.repo.git()?;
    let git = git.as_deref();
    let amended = is_amend.then(|| commit_to_amend(git)).transpose()?;
    let message = message_for(message, git, amended.as_ref(), scope)?;
    let may_be_empty = amended.as_ref().is_some_and(|amended| amended.message != message);
    let plan = CommitPlan::new(&wanted, may_be_empty, scope)?;
    check_identity(git, scope).await?;
    let mut commit = NewCommit {
        plan,
        message,
        head: git.map(Reader::head).transpose()?.unwrap_or_default(),
        operation: git.and_then(Reader::unfinished),
        is_amend,
        submodules: Vec::new(),
    };
    let mut card = card_for(&commit, git.is_some());
    card.notes.extend(Memory::new(scope.install, scope.repo, scope.store).commit_notes(&card.diff)?);
    if let Some((git, amended)) = git.zip(amended.as_ref()) {
        show_amend(&mut card, git, amended, &commit.plan.files)?;
    }
    let mut findings = secrets::added_by(&commit.plan.files, scope)?;
    findings.extend(secrets::in_text(commit.message.as_bytes(), "the message"));
    let risk = secrets::guard(&mut card, &findings, Risk::Act);
    let fingerprint = changes::fingerprint(&commit.plan.files);
    if let Some(git) = git {
        commit.split_off_submodules(git)?;
    }
    let evidence = commit.evidence();
    let mut exact = format!("{:?} {fingerprint}", evidence.parent);
    for (folder, inner) in &commit.submodules {
        exact += &format!(" {:?}", inner.evidence());
        match inner.head.branch {
            Some(_) => card.notes.push(format!("Commits in {folder} first.")),
            None => card.warnings.push(format!("Commits in {folder} first, on no branch.")),
        }
    }
    Ok(Effect::new(risk, card, &exact, commit.make(scope)).with_evidence(Evidence::Commit(evidence)))
}

fn commit_to_amend(git: Option<&Reader>) -> Result<Commit> {
    let none = || Error::failed("There is no commit to amend.").hint("Commit without `amend`.");
    let git = git.ok_or_else(none)?;
    if let Some(operation) = git.unfinished() {
        return Err(Error::failed(format!("A {operation} is not finished, so nothing was amended."))
            .hint("Commit without `amend` to finish it."));
    }
    let head = git.head()?.commit.ok_or_else(none)?;
    if git.lacks_parents_of(head) {
        return Err(Error::failed(
            "This clone lacks the commit's parent, so an amend would cut off all history.",
        )
        .hint("Run `git fetch --deepen=1` first."));
    }
    git.commit(head)
}

/// With none given, that of the commit to amend, or the one that git has prepared for a merge.
fn message_for(
    given: &str,
    git: Option<&Reader>,
    amended: Option<&Commit>,
    scope: Scope<'_>,
) -> Result<String> {
    let operation = git.and_then(Reader::unfinished);
    let is_rebase = operation == Some("rebase");
    let mut message = given.trim().to_owned();
    if let Some(amended) = amended.filter(|_| message.is_empty()) {
        message.clone_from(&amended.message);
    } else if (is_rebase || (operation.is_some() && message.is_empty()))
        && let Some(prepared) =
            git.and_then(|git| std::fs::read_to_string(git.own_dir.join("MERGE_MSG")).ok())
    {
        let lines: Vec<&str> = prepared.lines().filter(|line| !line.starts_with('#')).collect();
        message = lines.join("\n").trim().to_owned();
    }
    if message.is_empty() && !is_rebase {
        let hint = if scope.by_user { "Say `commit: MESSAGE`." } else { "Give `message`." };
        return Err(Error::failed("A commit needs a message.").hint(hint));
    }
    Ok(message)
}

fn card_for(commit: &NewCommit, has_git: bool) -> Card {
    let NewCommit { plan, head, operation, .. } = commit;
    let files = text::count(plan.files.len(), "file");
    let mut card = Card::titled(match operation {
        _ if !has_git => format!("git init, and commit {files}"),
        Some(operation) => format!("Finish the {operation}: commit {files}"),
        None if head.branch.is_none() => format!("Commit {files}, detached"),
        None => format!("Commit {files} to {}", head.label()),
    });
    card.body = commit.message.clone();
    card.diff = changes::diffs(&plan.files);
    if has_git && head.branch.is_none() && operation.is_none() {
        card.warnings.push(format!("HEAD is {}: this commit will be on no branch.", head.label()));
    }
    let listed = |paths: &[String]| (!paths.is_empty()).then(|| text::some_of(paths, 10));
    for (words, paths) in [
        ("Includes your own edits in", &plan.edited_by_user),
        ("Includes edits from another session in", &plan.edited_by_other_session),
        ("Replaces what is staged in", &plan.staged_otherwise),
        ("Made by a command, so maybe scratch:", &plan.made_by_commands),
    ] {
        card.warnings.extend(listed(paths).map(|paths| format!("{words} {paths}.")));
    }
    card.notes.extend(listed(&plan.left_out).map(|paths| format!("Left out: {paths}")));
    if *operation == Some("rebase") {
        card.notes.push("In a rebase, the commit keeps its own message.".to_owned());
    } else {
        card.editable = Some(Editable::CommitMessage);
    }
    card
}

/// Makes the card show the whole commit as it will be.
fn show_amend(card: &mut Card, git: &Reader, amended: &Commit, added: &[FileChange]) -> Result<()> {
    card.title = format!("Amend {} on {}", amended.id.short(), git.head()?.label());
    let mut newer = BTreeMap::new();
    for file in added {
        newer.extend(file.old_path.as_ref().map(|renamed| (renamed.clone(), None)));
        newer.insert(file.path.clone(), file.new.clone());
    }
    let mut paths: BTreeSet<String> = newer.keys().cloned().collect();
    paths.extend(history::changed_paths(git, amended.parent(), amended.id)?);
    let whole = changes::collect(paths.iter().map(|path| {
        let new = newer.remove(path).map_or_else(|| read::in_head(git, Some(amended.id), path), Ok)?;
        Ok(FileChange::new(path, read::in_head(git, amended.parent(), path)?, new))
    }))?;
    card.diff = changes::diffs(&whole);
    let paths: Vec<&str> = added.iter().map(|file| file.path.as_str()).collect();
    let change = if paths.is_empty() { "only its message".to_owned() } else { text::some_of(&paths, 10) };
    card.notes.insert(0, format!("This is the whole commit. The amend changes {change}."));
    if history::is_pushed(git, amended.id)? {
        card.warnings.insert(0, "This commit is pushed. Replacing it will take a forced push.".to_owned());
    }
    Ok(())
}

async fn check_identity(repository: Option<&Reader>, scope: Scope<'_>) -> Result<()> {
    crate::clients::git::program::program()?;
    // Starting git is dear under proot, so it is asked only if the answer is not plain.
    let is_set =
        |key| repository.and_then(|git| git.setting(key)).is_some_and(|value| !value.trim().is_empty());
    if is_set("user.name") && is_set("user.email") {
        return Ok(());
    }
    let git = Git { launcher: Launcher { progress: &drop, ..scope.launcher }, ..scope.git() };
    match git.run(&["var", "GIT_AUTHOR_IDENT"]).await {
        Err(failed) if failed.error.message.contains("user.name") => {}
        outcome => return outcome.map(drop).map_err(Error::from),
    }
    if scope.install.prompter.ask(Need::GitIdentity, scope.launcher.cancel).await {
        return Ok(());
    } else if scope.launcher.cancel.is_cancelled() {
        return Err(Error::cancelled());
    }
    Err(Error::failed("git has no name and email for you, so nothing was committed. The edits are kept.")
        .hint(
            "Set your own (in thumb, start each line with !), then commit again:\n\
         git config --global user.name \"Your Name\"\ngit config --global user.email you@example.com",
        ))
}
