//! A file, its history and its commits, for the user to read.

use crate::app::protocol::Answer;
use crate::app::source::SourceFile;
use crate::base::error::{Error, Result};
use crate::base::{files, secrets, syntax, text};
use crate::clients::git::log::{self, LogEntry};
use crate::clients::git::{Located, Repo, changes, walk};
use crate::tools::scope::Scope;
use crate::types::content::is_binary;

const MAX_FILE_BYTES: u64 = 32 << 20;
/// A longer file is coloured a screen at a time, so that it opens at once.
const MAX_PARSED_BYTES: usize = 128 << 10;

fn ending_in(given: &str, all: &[String]) -> Vec<String> {
    let ending = format!("/{}", given.trim_start_matches("../").trim_start_matches("./"));
    all.iter().filter(|known| format!("/{known}").ends_with(&ending)).cloned().collect()
}

/// A tool that ran in a subfolder prints only the end of a path.
fn locate(given: &str, repo: &Repo) -> Result<Located> {
    let path = repo.locate(given)?;
    if path.absolute.exists() {
        return Ok(path);
    }
    let all = walk::all_files(repo);
    let found = ending_in(given, &all);
    match &found[..] {
        [only] => repo.locate(only),
        [] => Err(Error::failed(format!("There is no file {given}.")).hint(
            text::nearest(given, all.iter().map(String::as_str))
                .map_or("Say /files to pick one.".to_owned(), |guess| format!("Did you mean {guess}?")),
        )),
        _ => Err(Error::failed(format!("{given} could be {}.", text::some_of(&found, 3)))
            .hint("Say /view with its whole path.")),
    }
}

pub(super) fn file(given: &str, repo: &Repo) -> Result<Answer> {
    let path = match locate(given, repo) {
        Err(_) if let several @ [_, _, ..] = &ending_in(given, &walk::all_files(repo))[..] => {
            return Ok(Answer::Files(several.to_vec()));
        }
        found => found?,
    };
    let name = &path.name;
    if repo.holds_credentials(&path.absolute) {
        return Err(Error::failed(format!("{name} holds thumb's own keys, so it is not shown.")));
    } else if path.absolute.is_dir() {
        return Ok(Answer::Folder(path.name));
    }
    let bytes = files::read_optional(&path.absolute, MAX_FILE_BYTES)?.unwrap_or_default();
    let decoded = text::decode(&bytes);
    if is_binary(decoded.text.as_bytes()) {
        return Err(Error::failed(format!("{name} is not text, so it cannot be shown here.")));
    }
    let text = secrets::redact(&decoded.text).into_owned();
    let language = syntax::language(name).filter(|_| text.len() <= MAX_PARSED_BYTES);
    Ok(Answer::File(SourceFile {
        tokens: language.as_ref().map(|language| syntax::tokens(language, &text)),
        outline: language.and_then(|_| syntax::definitions(name, text.as_bytes())).map(Into::into),
        is_excluded: repo.excluded_name(given, &path).is_some(),
        is_lossy: decoded.is_lossy,
        path: path.name,
        absolute: path.absolute,
        text,
    }))
}

fn inside(path: Located) -> Result<Located> {
    if path.is_inside { Ok(path) } else { Err(Error::failed(format!("{} is outside the repo.", path.name))) }
}

pub(super) async fn history(given: &str, scope: Scope<'_>) -> Result<Answer> {
    if scope.repo.require_git()?.head()?.commit.is_none() {
        return Ok(Answer::History(Vec::new()));
    }
    let git = scope.install.git(&scope.repo.root, scope.launcher);
    if given.is_empty() {
        return Ok(Answer::History(log::entries(git, None, false).await?));
    }
    // A file that has been deleted still has a history.
    let path = inside(locate(given, scope.repo).or_else(|_| scope.repo.locate(given))?)?;
    Ok(Answer::History(log::entries(git, Some(&path.name), path.absolute.is_file()).await?))
}

pub(super) fn commit(name: &str, repo: &Repo) -> Result<Answer> {
    let git = repo.require_git()?;
    let id = git.resolve(name).ok_or_else(|| Error::failed(format!("This repo has no commit {name}.")))?;
    let commit = git.commit(id)?;
    let files = changes::diffs(&changes::between(&git, commit.parent(), id)?);
    Ok(Answer::Commit(LogEntry::of(&commit), commit.body().to_owned(), files))
}

pub(super) async fn blame(given: &str, scope: Scope<'_>) -> Result<Answer> {
    let path = inside(locate(given, scope.repo)?)?;
    let reader = scope.repo.require_git()?;
    let (root, name) =
        reader.with_owner(&path.name, |owner, name| (owner.root().to_owned(), name.to_owned()));
    let is_committed = reader.with_owner(&path.name, |owner, name| {
        owner.head().ok().and_then(|head| owner.entry(head.commit?, name).ok()?).is_some()
    });
    if !is_committed {
        return Err(Error::failed(format!("{} has not been committed yet, so it has no blame.", path.name)));
    }
    Ok(Answer::Blame(log::blame(scope.install.git(&root, scope.launcher), &name).await?))
}
