//! Making a commit that holds exactly what its card showed, through an index of its own.

use super::commit_plan::{CommitPlan, CommitScope};
use super::{inspect, pull, secrets};
use crate::base::dirs::var;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::text;
use crate::clients::git::Reader;
use crate::clients::git::object::{Commit, ObjectId};
use crate::clients::git::program::Git;
use crate::clients::git::status::Head;
use crate::clients::git::{changes, history};
use crate::state::memory::Memory;
use crate::state::policy::secret_scan;
use crate::system::process::Launcher;
use crate::tools::effect::Effect;
use crate::tools::review::bytes;
use crate::tools::scope::Scope;
use crate::types::event::{Card, Evidence, Outcome, Output};
use crate::types::permission::Risk;
use std::collections::HashSet;
use std::path::{Path, PathBuf};

pub(super) async fn prepare<'a>(message: &str, wanted: CommitScope, scope: Scope<'a>) -> Result<Effect<'a>> {
    let git = scope.repo.git()?;
    let operation = git.as_deref().and_then(Reader::unfinished);
    let is_rebase = operation == Some("rebase");
    let mut message = message.trim().to_owned();
    if (is_rebase || (operation.is_some() && message.is_empty()))
        && let Some(prepared) =
            git.as_ref().and_then(|git| std::fs::read_to_string(git.own_dir.join("MERGE_MSG")).ok())
    {
        let lines: Vec<&str> = prepared.lines().filter(|line| !line.starts_with('#')).collect();
        message = lines.join("\n").trim().to_owned();
    }
    if message.is_empty() && !is_rebase {
        let hint = if scope.by_user { "Say `commit: MESSAGE`." } else { "Give `message`." };
        return Err(Error::failed("A commit needs a message.").hint(hint));
    }
    let plan = CommitPlan::new(&wanted, scope)?;
    check_identity(git.as_deref(), scope).await?;
    let head = git.as_deref().map(Reader::head).transpose()?.unwrap_or_default();
    let files = text::count(plan.files.len(), "file");
    let mut card = Card::titled(match (&git, operation) {
        (None, _) => format!("git init, and commit {files}"),
        (_, Some(operation)) => format!("Finish the {operation}: commit {files}"),
        _ if head.branch.is_none() => format!("Commit {files}, detached"),
        _ => format!("Commit {files} to {}", head.label()),
    });
    card.body = message.clone();
    card.diff = changes::diffs(&plan.files);
    if git.is_some() && head.branch.is_none() && operation.is_none() {
        card.warnings.push(format!("HEAD is {}: this commit will be on no branch.", head.label()));
    }
    let listed = |paths: &[String]| text::some_of(paths, 10);
    if !plan.edited_by_user.is_empty() {
        card.warnings.push(format!("Includes your own edits in {}.", listed(&plan.edited_by_user)));
    }
    if !plan.edited_by_other_session.is_empty() {
        card.warnings.push(format!(
            "Includes edits from another session in {}.",
            listed(&plan.edited_by_other_session)
        ));
    }
    if !plan.staged_only.is_empty() {
        let paths = listed(&plan.staged_only);
        let message = format!("What is staged in {paths} is not in the file, and a commit would drop it.");
        return Err(
            Error::failed(message).hint("Nothing was committed. Commit or unstage that change first.")
        );
    }
    if !plan.left_out.is_empty() {
        card.notes.push(format!("Left out: {}", listed(&plan.left_out)));
    }
    if is_rebase {
        card.notes.push("In a rebase, the commit keeps its own message.".to_owned());
    }
    let risk = secrets::guard(&mut card, &secrets::added_by(&plan.files, scope)?, Risk::Act);
    card.notes.extend(Memory::new(scope.install, scope.repo, scope.store).commit_notes(&card.diff)?);
    let parent = head.commit.map(|commit| commit.to_string());
    let exact = format!("{parent:?} {}", changes::fingerprint(&plan.files));
    let evidence = Evidence::Commit { parent, subject: subject_of(&message) };
    Ok(Effect::new(risk, card, &exact, execute(plan, message, head, operation, scope))
        .with_evidence(evidence))
}

fn subject_of(message: &str) -> String {
    message.lines().next().unwrap_or_default().trim().to_owned()
}

async fn check_identity(repository: Option<&Reader>, scope: Scope<'_>) -> Result<()> {
    crate::clients::git::program::program()?;
    // Starting git is dear under proot, so it is asked only if the answer is not plain.
    let is_set =
        |key| repository.and_then(|git| git.setting(key)).is_some_and(|value| !value.trim().is_empty());
    if is_set("user.name") && is_set("user.email") && var("GIT_CONFIG_GLOBAL").is_none() {
        return Ok(());
    }
    let git = Git { launcher: Launcher { progress: &drop, ..scope.launcher }, ..scope.git() };
    match git.run(&["var", "GIT_AUTHOR_IDENT"]).await {
        Err(failed) if failed.error.message.contains("user.name") => Err(Error::failed(
            "git has no name and email for you, so nothing was committed. The edits are kept.",
        )
        .hint(
            "Set your own (in thumb, start each line with !), then commit again:\n\
             git config --global user.name \"Your Name\"\ngit config --global user.email you@example.com",
        )),
        outcome => outcome.map(drop).map_err(Error::from),
    }
}

/// Named by the receipt, so that recovery can remove what a kill left.
fn private_index(scope: Scope<'_>) -> PathBuf {
    scope.install.dirs.data.join(format!("index-{}", scope.launcher.receipt.unwrap_or_default()))
}

fn remove_private_index(scope: Scope<'_>) {
    for path in [private_index(scope).with_extension("lock"), private_index(scope)] {
        let _ = std::fs::remove_file(path);
    }
}

async fn execute(
    plan: CommitPlan,
    message: String,
    head: Head,
    operation: Option<&str>,
    scope: Scope<'_>,
) -> Result<Output> {
    let parent = head.commit;
    if !scope.repo.has_git() {
        let has_default =
            git2::Config::open_default().is_ok_and(|config| config.get_string("init.defaultBranch").is_ok());
        scope.git().run(if has_default { &["init", "-q"] } else { &["init", "-q", "-b", "main"] }).await?;
    }
    let index = private_index(scope);
    let git = Git { index: operation.is_none().then_some(&index), ..scope.git() };
    let mut shown_tree = None;
    let is_rebase = operation == Some("rebase");
    let made: Result<()> = async {
        let tree = stage(&plan, parent, git, scope).await?;
        let now = scope.repo.require_git()?.head()?;
        // Before `git init` there was no branch.
        if now.commit != parent || (parent.is_some() && now.branch != head.branch) {
            return Err(head_moved());
        }
        shown_tree = Some(tree);
        if is_rebase {
            git.run(&["rebase", "--continue"]).await?;
        } else {
            git.feed(&["commit", "-q", "--cleanup=whitespace", "-F", "-"], message.as_bytes()).await?;
        }
        Ok(())
    }
    .await;
    remove_private_index(scope);
    let repository = scope.repo.require_git()?;
    if shown_tree.is_none() {
        made.clone()?;
    }
    if made.is_err()
        && is_rebase
        && let Some(conflicts) = pull::conflicts(&repository)?
    {
        return Ok(conflicts);
    }
    // Stop, or a post-commit hook, can end git after the commit exists.
    let tip = repository.head()?.commit.filter(|tip| Some(*tip) != parent);
    // But if git failed, a new commit may also be the user's, from another shell.
    let is_ours = |commit: &Commit| {
        made.is_ok() || Some(commit.tree) == shown_tree || commit.subject().contains(&subject_of(&message))
    };
    let Some(commit) = tip.and_then(|tip| repository.commit(tip).ok()).filter(is_ours) else {
        return match made {
            Ok(()) => Ok(Output::new(
                "no commit",
                "The rebase went on; the resolved commit was empty and was dropped.",
            )),
            Err(error) if error.hint.is_none() && error.kind == ErrorKind::Failed => Err(error.hint(
                "No commit was made. Fix what is reported above, then commit again; hooks cannot be skipped.",
            )),
            Err(error) => Err(error),
        };
    };
    let is_same_branch = repository.head()?.branch == head.branch;
    if !is_rebase
        && is_same_branch
        && let Some(other) = overtaken_by(&repository, &commit, parent, shown_tree)
    {
        // Its tree lacks the other commit's work, so left in place it would revert that.
        let reference = head.branch.map_or("HEAD".to_owned(), |branch| format!("refs/heads/{branch}"));
        let [other, ours] = [other, commit.id].map(|id| id.to_string());
        let args = ["update-ref", "-m", "thumb: take back a commit that raced", &reference, &other, &ours];
        scope.git().unstoppable().run(&args).await?;
        return Err(head_moved());
    }
    let mut output = finish(&repository, &commit, operation.is_none(), scope).await?;
    // A file of which only some hunks were taken still holds changes of the session's.
    output.committed = plan.whole;
    if !is_rebase && let Some(shown) = shown_tree.filter(|shown| *shown != commit.tree) {
        let by_hook = changes::between(&repository, Some(shown), commit.id)?;
        output.surprise = changes::diffs(&by_hook);
        secret_scan::mask(&mut output.surprise);
        // The commit is made, and a push searches it again.
        let findings = secrets::added_by(&by_hook, scope).unwrap_or_default();
        let difference = inspect::render(&inspect::for_model(output.surprise.clone(), scope.repo));
        output.summary = "a hook changed it".to_owned();
        output.text += "\nA hook changed the commit from what was shown:\n";
        output.text += &text::clip(&difference, scope.output_limit / 2);
        for finding in findings {
            let warning = format!("Secret: {finding}. A push will stop at it.");
            output.text += &format!("\n{warning}");
            output.warnings.push(warning);
        }
    }
    Ok(output)
}

fn head_moved() -> Error {
    Error::failed("Another git moved HEAD while this commit was being made, so it was not made.")
        .hint("Nothing is lost. Commit again.")
}

/// If `commit` is ours, and git took for its parent one that someone else has made since the card: that one.
fn overtaken_by(
    git: &Reader,
    commit: &Commit,
    parent: Option<ObjectId>,
    shown_tree: Option<ObjectId>,
) -> Option<ObjectId> {
    let actual = git.commit(commit.parent()?).ok()?;
    let is_ours = |commit: &Commit| Some(commit.tree) == shown_tree;
    (Some(actual.id) != parent && is_ours(commit) && !is_ours(&actual)).then_some(actual.id)
}

/// Returns the tree that the commit should have.
async fn stage(
    plan: &CommitPlan,
    parent: Option<ObjectId>,
    git: Git<'_>,
    scope: Scope<'_>,
) -> Result<ObjectId> {
    let repository = scope.repo.require_git()?;
    if let Some((index, parent)) = git.index.zip(parent) {
        // A copy keeps the file times, without which git would read every file in the repo again.
        copy_with_time(&repository.own_dir.join("index"), index)
            .map_err(|error| Error::io("write", index, &error))?;
        if !repository.index_matches(parent, index) {
            git.run(&["read-tree", "--reset", "HEAD"]).await?;
        }
    }
    let gone: HashSet<&String> =
        plan.files.iter().filter(|file| file.new.is_none()).map(|file| &file.path).collect();
    let (deleted, others): (Vec<&String>, Vec<&String>) =
        plan.whole.iter().partition(|path| gone.contains(path));
    // Without this, git refuses a path that a sparse checkout leaves out.
    let sparse: &[&str] =
        if repository.flag("core.sparseCheckout") == Some(true) { &["--sparse"] } else { &[] };
    git.on_paths(&[&["rm", "-q", "--cached", "--force", "--ignore-unmatch"], sparse].concat(), &deleted)
        .await?;
    git.on_paths(&[&["add", "--all", "--force"], sparse].concat(), &others).await?;
    for file in plan.files.iter().filter(|file| git.index.is_some() && !plan.whole.contains(&file.path)) {
        let id = git
            .feed(&["hash-object", "-w", "--stdin", &format!("--path={}", file.path)], bytes(&file.new))
            .await?;
        let id = String::from_utf8_lossy(&id).trim().to_owned();
        let mode = file.new.as_ref().map_or(0, |new| new.version.mode);
        let removed = file.old_path.as_ref().map(|path| format!("0 {id}\t{path}\0")).unwrap_or_default();
        let entries = format!("{removed}{mode:o} {id}\t{}\0", file.path);
        git.feed(&["update-index", "-z", "--index-info"], entries.as_bytes()).await?;
    }
    git.run(&["write-tree"]).await?.parse()
}

fn copy_with_time(from: &Path, to: &Path) -> std::io::Result<()> {
    let Ok(meta) = from.metadata() else { return Ok(()) };
    std::fs::copy(from, to)?;
    std::fs::File::options().write(true).open(to)?.set_modified(meta.modified()?)
}

/// Brings the user's index up to the commit, for its files alone. Stop cannot cut this short.
async fn finish(repository: &Reader, commit: &Commit, syncs_index: bool, scope: Scope<'_>) -> Result<Output> {
    let committed = history::changed_paths(repository, commit.parent(), commit.id)?;
    let mut text = format!("Committed {} ({}).", commit.one_line(), text::some_of(&committed, 10));
    let git = scope.git().unstoppable();
    if syncs_index && let Err(failed) = git.on_paths(&["reset", "-q"], &committed).await {
        text += &format!("\nThe index was not updated; run `git reset` on those files. {}", failed.error);
    }
    Ok(Output { committed, ..Output::new(commit.id.short(), text) })
}

pub(crate) async fn examine(
    parent: Option<&str>,
    subject: &str,
    scope: Scope<'_>,
) -> Result<(Outcome, Output)> {
    remove_private_index(scope);
    let not_made = Ok((Outcome::Failed, Output::new("", "HEAD has not moved: no commit was made.")));
    let Some(git) = scope.repo.git()? else { return not_made };
    let parent = parent.map(str::parse).transpose()?;
    let Some(tip) = git.head()?.commit.filter(|tip| Some(*tip) != parent) else { return not_made };
    let newer = history::commits(&git, tip, parent.as_slice(), history::MAX_COMMITS)?;
    let is_ours = |commit: &&Commit| commit.parent() == parent && commit.subject().contains(subject);
    let Some(commit) = newer.iter().find(is_ours) else {
        return Ok((
            Outcome::Unknown,
            Output::new("", "HEAD has moved, and that commit is not on this branch."),
        ));
    };
    Ok((Outcome::Succeeded, finish(&git, commit, commit.id == tip, scope).await?))
}
