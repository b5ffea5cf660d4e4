//! status, diff and log, through git2.

use super::is_under;
use crate::base::error::{Error, Result};
use crate::base::text;
use crate::clients::git::status::{self, Head};
use crate::clients::git::{Repo, changes, history};
use crate::tools::review::uncommitted_paths;
use crate::tools::scope::Scope;
use crate::types::diff::{self, FileDiff};
use crate::types::event::Output;
use git2::{Commit, Oid, Repository};

const DEFAULT_COMMITS: usize = 10;
const MAX_COMMITS: usize = 100;
const MAX_STATUS_FILES: usize = 100;

pub(crate) fn status(repo: &Repo) -> Result<Output> {
    let Some(git) = repo.git()? else {
        let text = "This folder is not a git repository. The first commit offers `git init`.";
        return Ok(Output::new("no git", text));
    };
    let dirty = status::dirty(&git)?;
    let head = Head::read(&git)?;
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
    lines.extend(status::unfinished(&git).map(|operation| format!("A {operation} waits for a commit")));
    lines.extend(dirty.iter().take(MAX_STATUS_FILES).map(|file| format!("{}: {}", file.word(), file.path)));
    if dirty.len() > MAX_STATUS_FILES {
        lines.push(format!("[cut: {} more files]", dirty.len() - MAX_STATUS_FILES));
    } else if dirty.is_empty() {
        lines.push("Clean: nothing to commit".to_owned());
    }
    let summary = if dirty.is_empty() { "clean".to_owned() } else { text::count(dirty.len(), "file") };
    Ok(Output::new(summary, lines.join("\n")))
}

fn commit_named(git: &Repository, name: &str) -> Result<Oid> {
    let object = git.revparse_single(if name.is_empty() { "HEAD" } else { name });
    object.and_then(|object| object.peel_to_commit()).map(|commit| commit.id()).map_err(|_| {
        Error::failed(format!("There is no commit `{name}`.")).hint("Use a branch, a hash, or A..B.")
    })
}

/// A ref is a commit, or a range with two or three dots. Returns its tip, and for a range what it leaves out.
fn span(git: &Repository, reference: &str) -> Result<(Oid, Option<Oid>)> {
    let Some((from, to)) = reference.split_once("..") else {
        return Ok((commit_named(git, reference)?, None));
    };
    Ok((commit_named(git, to.trim_start_matches('.'))?, Some(commit_named(git, from)?)))
}

pub(super) fn diff(reference: Option<&str>, paths: &[String], scope: Scope<'_>) -> Result<Output> {
    let is_wanted = |path: &str| paths.is_empty() || paths.iter().any(|named| is_under(path, named));
    let mut label = String::new();
    let mut changed = match reference.filter(|reference| !reference.is_empty()) {
        None => {
            let dirty = uncommitted_paths(scope.repo)?;
            changes::uncommitted(scope.repo, dirty.iter().filter(|path| is_wanted(path)))?
        }
        Some(reference) => {
            let git = scope.repo.require_git()?;
            let (tip, from) = span(&git, reference)?;
            let base = match from {
                Some(from) => git.merge_base(from, tip),
                None => git.find_commit(tip).and_then(|commit| commit.parent_id(0)),
            };
            label = match from {
                Some(_) => format!("[{reference}: what the second has gained since the two parted]\n"),
                None => format!(
                    "[Only the commit {}. For the work since {reference}, give ref \"{reference}..HEAD\".]\n",
                    history::one_line(&git.find_commit(tip)?)
                ),
            };
            changes::between(&git, base.ok(), tip)?
        }
    };
    changed.retain(|file| file.paths().any(is_wanted));
    let files = for_model(changes::diffs(&changed), scope.repo);
    let mut text = label + &render(&files);
    if text.len() > scope.output_limit {
        let listing: Vec<String> =
            files.iter().map(|file| format!("{} {}", file.path, diff::counts([file]))).collect();
        let listing = text::clip(&listing.join("\n"), scope.output_limit / 3);
        text.truncate(text.floor_char_boundary(scope.output_limit / 2));
        text += &format!("\n[cut: ask for single files with `paths`. All the files:]\n{listing}");
    }
    Ok(Output::new(diff::counts(&files), text))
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

pub(crate) fn log(
    scope: Scope<'_>,
    reference: Option<&str>,
    limit: Option<usize>,
    paths: &[String],
    in_detail: bool,
) -> Result<Output> {
    let git = scope.repo.require_git()?;
    if reference.is_none() && Head::read(&git)?.commit.is_none() {
        return Ok(Output::new("no commits", "No commits yet."));
    }
    let (tip, from) = span(&git, reference.unwrap_or_default())?;
    let limit = limit.unwrap_or(DEFAULT_COMMITS).clamp(1, MAX_COMMITS);
    let touches = |commit: &Commit<'_>| {
        let at =
            |commit: &Commit<'_>, path: &String| Some(commit.tree().ok()?.get_path(path.as_ref()).ok()?.id());
        let parent = commit.parent(0).ok();
        paths.is_empty()
            || paths.iter().any(|path| {
                path.is_empty() || at(commit, path) != parent.as_ref().and_then(|parent| at(parent, path))
            })
    };
    let mut entries = Vec::new();
    for commit in history::walk(&git, tip, from.as_slice())? {
        scope.check_cancelled()?;
        let commit = commit?;
        if touches(&commit) {
            entries.push(if in_detail { details(&git, &commit)? } else { history::one_line(&commit) });
        }
        if entries.len() == limit {
            break;
        }
    }
    let text = if entries.is_empty() { "No commits.".to_owned() } else { entries.join("\n") };
    Ok(Output::new(text::count(entries.len(), "commit"), text))
}

fn details(git: &Repository, commit: &Commit<'_>) -> Result<String> {
    let date = jiff::Timestamp::from_second(commit.time().seconds())
        .map(|time| time.strftime("%F").to_string())
        .unwrap_or_default();
    let author = String::from_utf8_lossy(commit.author().name_bytes()).into_owned();
    let body = String::from_utf8_lossy(commit.body_bytes().unwrap_or_default()).replace('\n', " ");
    let body = if body.is_empty() { body } else { format!("\n  {}", text::headline(&body, 300)) };
    let files = text::some_of(&history::changed_paths(git, commit)?, 6);
    Ok(format!("{} ({author}, {date}){body}\n  files: {files}", history::one_line(commit)))
}
