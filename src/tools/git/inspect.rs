//! status, diff, show and log.

use super::is_under;
use crate::base::error::{Error, Result};
use crate::base::text;
use crate::clients::git::Reader;
use crate::clients::git::changes::{self, FileChange};
use crate::clients::git::object::{Commit, ObjectId};
use crate::clients::git::program::literal;
use crate::clients::git::{Repo, history, read};
use crate::tools::review::uncommitted_paths;
use crate::tools::scope::Scope;
use crate::types::diff::{self, FileDiff};
use crate::types::event::Output;

const DEFAULT_COMMITS: usize = 10;
const MAX_COMMITS: usize = 100;
const MAX_STATUS_FILES: usize = 100;

pub(crate) fn status(repo: &Repo, paths: &[String]) -> Result<Output> {
    let Some(git) = repo.git()? else {
        let text = "This folder is not a git repository. The first commit offers `git init`.";
        return Ok(Output::new("no git", text));
    };
    let mut dirty = git.dirty()?;
    dirty.retain(|file| is_wanted(&file.path, paths));
    let head = git.head()?;
    let (ahead, behind) = history::ahead_behind(&git, &head)?;
    let mut lines =
        vec![format!("{} {}", if head.branch.is_some() { "On" } else { "HEAD is" }, head.label())];
    if head.commit.is_none() {
        lines.push("No commits yet".to_owned());
    }
    for (commits, verb) in [(ahead, "push"), (behind, "pull")] {
        if commits > 0 {
            lines.push(format!("{} to {verb}", text::count(commits, "commit")));
        }
    }
    lines.extend(git.unfinished().map(|operation| format!("A {operation} waits for a commit")));
    lines.extend(dirty.iter().take(MAX_STATUS_FILES).map(|file| format!("{}: {}", file.word(), file.path)));
    if dirty.len() > MAX_STATUS_FILES {
        lines.push(format!("[cut: {} more files]", dirty.len() - MAX_STATUS_FILES));
    } else if !paths.is_empty() {
        lines.push(format!("[Only under {}]", text::some_of(paths, 10)));
    } else if dirty.is_empty() {
        lines.push("Clean: nothing to commit".to_owned());
    }
    let summary = if dirty.is_empty() { "clean".to_owned() } else { text::count(dirty.len(), "file") };
    Ok(Output::new(summary, lines.join("\n")))
}

fn commit_named(git: &Reader, name: &str) -> Result<ObjectId> {
    git.resolve(if name.is_empty() { "HEAD" } else { name }).ok_or_else(|| {
        Error::failed(format!("There is no commit `{name}`.")).hint("Use a branch, a hash, or A..B.")
    })
}

/// A ref is a commit, or a range with two or three dots. Returns its tip, and for a range what it leaves out.
fn span(git: &Reader, reference: &str) -> Result<(ObjectId, Option<ObjectId>)> {
    let Some((from, to)) = reference.split_once("..") else {
        return Ok((commit_named(git, reference)?, None));
    };
    Ok((commit_named(git, to.trim_start_matches('.'))?, Some(commit_named(git, from)?)))
}

pub(super) fn diff(reference: Option<&str>, paths: &[String], scope: Scope<'_>) -> Result<Output> {
    let mut label = String::new();
    let changed = match reference.filter(|reference| !reference.is_empty()) {
        None => {
            let dirty = uncommitted_paths(scope.repo)?;
            changes::uncommitted(scope.repo, dirty.iter().filter(|path| is_wanted(path, paths)))?
        }
        Some(reference) => {
            let git = scope.repo.require_git()?;
            let (tip, from) = span(&git, reference)?;
            let base = match from {
                Some(from) => git.merge_base(&[from, tip]),
                None => git.commit(tip)?.parent(),
            };
            label = match from {
                Some(_) => format!("[{reference}: what the second has gained since the two parted]\n"),
                None => format!(
                    "[Only the commit {}. For the work since {reference}, give ref \"{reference}..HEAD\".]\n",
                    git.commit(tip)?.one_line()
                ),
            };
            changes::between(&git, base, tip)?
        }
    };
    Ok(shown(label, changed, paths, scope))
}

/// A commit with its message and its changes or, for `REF:PATH`, a file as it was.
pub(super) fn show(reference: &str, paths: &[String], scope: Scope<'_>) -> Result<Output> {
    let git = scope.repo.require_git()?;
    if let Some((reference, path)) = reference.split_once(':') {
        return show_file(&git, commit_named(&git, reference)?, path.trim_start_matches("./"), scope);
    }
    if reference.contains("..") {
        return Err(Error::failed("show takes one commit.").hint("For a range, use diff or log."));
    }
    let commit = git.commit(commit_named(&git, reference)?)?;
    let mut label = format!("{}\n", heading(&commit));
    if !commit.body().is_empty() {
        label += &format!("\n{}\n\n", text::clip(commit.body(), scope.output_limit / 4));
    }
    if commit.parents.len() > 1 {
        label += "[A merge: these are the changes to its first parent.]\n";
    }
    Ok(shown(label, changes::between(&git, commit.parent(), commit.id)?, paths, scope))
}

fn show_file(git: &Reader, commit: ObjectId, path: &str, scope: Scope<'_>) -> Result<Output> {
    if scope.repo.is_excluded(path) {
        return Err(Error::failed(format!("Refused: the `exclude` setting keeps {path} from the model.")));
    }
    let place = format!("{path} at {}", commit.short());
    let is_plain = path.split('/').all(|part| !["", ".", ".."].contains(&part));
    let version = read::version_in(git, Some(commit).filter(|_| is_plain), path)?.ok_or_else(|| {
        Error::failed(format!("There is no file {place}.")).hint("Give its path from the root.")
    })?;
    let content = read::in_git(git, path, version);
    match content.bytes.as_ref().filter(|_| !content.is_binary()) {
        Some(bytes) => {
            Ok(Output::new(commit.short(), format!("[{place}]\n{}", String::from_utf8_lossy(bytes))))
        }
        None => Err(Error::failed(format!("{place} is binary, or too large to show."))),
    }
}

fn is_wanted(path: &str, named: &[String]) -> bool {
    named.is_empty() || named.iter().any(|named| is_under(path, named))
}

/// The diff of `changed` for the model, after `label`.
fn shown(label: String, mut changed: Vec<FileChange>, paths: &[String], scope: Scope<'_>) -> Output {
    changed.retain(|file| file.paths().any(|path| is_wanted(path, paths)));
    let files = for_model(changes::diffs(&changed), scope.repo);
    let mut text = label + &render(&files);
    if text.len() > scope.output_limit {
        let listing: Vec<String> =
            files.iter().map(|file| format!("{} {}", file.path, diff::counts([file]))).collect();
        let listing = text::clip(&listing.join("\n"), scope.output_limit / 3);
        text.truncate(text.floor_char_boundary(scope.output_limit / 2));
        text += &format!("\n[cut: ask for single files with `paths`. All the files:]\n{listing}");
    }
    Output::new(diff::counts(&files), text)
}

/// Empties the files that `exclude` keeps from providers.
pub(crate) fn for_model(mut files: Vec<FileDiff>, repo: &Repo) -> Vec<FileDiff> {
    for file in files.iter_mut().filter(|file| file.paths().any(|path| repo.is_excluded(path))) {
        file.hunks.clear();
        file.notes.push("content excluded".into());
    }
    files
}

pub(crate) fn render(files: &[FileDiff]) -> String {
    if files.is_empty() { "No changes.".to_owned() } else { files.iter().map(FileDiff::unified).collect() }
}

/// The latest commits, a line each.
pub(crate) fn recent(repo: &Repo) -> Result<String> {
    let git = repo.require_git()?;
    let Some(tip) = git.head()?.commit else { return Ok("No commits yet.".to_owned()) };
    let commits = history::commits(&git, tip, &[], DEFAULT_COMMITS)?;
    Ok(commits.iter().map(Commit::one_line).collect::<Vec<_>>().join("\n"))
}

pub(super) async fn log(
    reference: Option<&str>,
    limit: Option<usize>,
    paths: &[String],
    scope: Scope<'_>,
) -> Result<Output> {
    let git = scope.repo.require_git()?;
    if reference.is_none() && git.head()?.commit.is_none() {
        return Ok(Output::new("no commits", "No commits yet."));
    }
    let (tip, from) = span(&git, reference.unwrap_or_default())?;
    let limit = limit.unwrap_or(DEFAULT_COMMITS).clamp(1, MAX_COMMITS);
    let ids = if paths.is_empty() || paths.iter().any(String::is_empty) {
        git.walk(tip, from.as_slice(), limit)?
    } else {
        let range = from.map_or(tip.to_string(), |from| format!("{from}..{tip}"));
        let mut args = vec!["rev-list".to_owned(), format!("--max-count={limit}"), range, "--".to_owned()];
        args.extend(paths.iter().map(literal));
        let listing = scope.git().run(&args.iter().map(String::as_str).collect::<Vec<_>>()).await?;
        listing.lines().map(str::parse).collect::<Result<_>>()?
    };
    let entries = ids.iter().map(|id| details(&git, &git.commit(*id)?)).collect::<Result<Vec<_>>>()?;
    let text = if entries.is_empty() { "No commits.".to_owned() } else { entries.join("\n") };
    Ok(Output::new(text::count(entries.len(), "commit"), text))
}

/// "a41c9e2 Summarize recent commits (Ada, 2026-01-31)".
fn heading(commit: &Commit) -> String {
    let date = jiff::Timestamp::from_second(commit.time).map(|time| time.strftime("%F").to_string());
    format!("{} ({}, {})", commit.one_line(), commit.author, date.unwrap_or_default())
}

fn details(git: &Reader, commit: &Commit) -> Result<String> {
    let body = commit.body().replace('\n', " ");
    let body = if body.is_empty() { body } else { format!("\n  {}", text::headline(&body, 300)) };
    let files = text::some_of(&history::changed_paths(git, commit.parent(), commit.id)?, 6);
    Ok(format!("{}{body}\n  files: {files}", heading(commit)))
}
