//! Searching all that a commit or a push adds for secrets, however much of it a card can show.

use crate::base::error::{Error, Result};
use crate::base::files;
use crate::clients::git::changes::{self, FileChange};
use crate::clients::git::{program, read, status};
use crate::state::policy::secret_scan::{self, SecretLine};
use crate::tools::scope::Scope;
use crate::types::content::Content;
use crate::types::event::{Card, CardKind};
use crate::types::permission::Risk;
use git2::{Commit, Repository};
use std::collections::HashSet;
use std::io::{self, BufReader, Read};
use std::process::Stdio;

const LISTED_FINDINGS: usize = 20;
/// The search ends here. One is enough to stop the commit.
const MOST_FINDINGS: usize = 1000;

/// One line for each secret that `files` add, naming its file and line.
pub(super) fn added_by(files: &[FileChange], scope: Scope<'_>) -> Result<Vec<String>> {
    let mut findings = Vec::new();
    for FileChange { path, old, new, .. } in files {
        let Some(new) = new.as_ref().filter(|_| findings.len() < MOST_FINDINGS) else { continue };
        if secret_scan::is_env_file(path) {
            findings.push(format!("{path}:1 is a .env file"));
            continue;
        }
        let mut has_any = false;
        search(new, path, scope, |_| {
            has_any = true;
            false
        })?;
        if !has_any {
            continue;
        }
        let mut known = HashSet::new();
        if let Some(old) = old {
            search(old, path, scope, |line| {
                known.insert(line.digest);
                known.len() < MOST_FINDINGS
            })?;
        }
        search(new, path, scope, |line| {
            let finding = format!("{path}:{} holds {}", line.number, line.what);
            if !known.contains(&line.digest) && findings.last() != Some(&finding) {
                findings.push(finding);
            }
            findings.len() < MOST_FINDINGS
        })?;
    }
    Ok(findings)
}

/// A push also sends a secret that a later commit removes again.
pub(super) fn added_in<'r>(
    git: &'r Repository,
    commits: impl Iterator<Item = Result<Commit<'r>>>,
    scope: Scope<'_>,
) -> Result<Vec<String>> {
    let mut findings = Vec::new();
    for commit in commits {
        let commit = commit?;
        scope.check_cancelled()?;
        let mut files = changes::between(git, commit.parent_id(0).ok(), commit.id())?;
        // What a merge takes whole from its other side is that side's doing.
        for other in commit.parents().skip(1) {
            let tree = other.tree()?;
            files.retain(|file| {
                read::version_in_tree(Some(&tree), &file.path).as_ref()
                    != file.new.as_ref().map(|new| &new.version)
            });
        }
        let id = status::short(commit.id());
        findings.extend(added_by(&files, scope)?.iter().map(|finding| format!("{finding} in {id}")));
        if findings.len() >= MOST_FINDINGS {
            break;
        }
    }
    Ok(findings)
}

/// Content that is too large to be in memory is streamed, from git if it has it and else from the worktree.
fn search(
    content: &Content,
    path: &str,
    scope: Scope<'_>,
    found: impl FnMut(SecretLine) -> bool,
) -> Result<()> {
    let absolute = scope.repo.root.join(path);
    let failed = |error: io::Error| Error::io("search for secrets in", &absolute, &error);
    if let Some(bytes) = &content.bytes {
        return secret_scan::each_secret(&bytes[..], found).map_err(failed);
    }
    let id = &content.version.id;
    let is_in_git = scope
        .repo
        .git()?
        .is_some_and(|git| id.parse().is_ok_and(|id| git.odb().is_ok_and(|objects| objects.exists(id))));
    if !is_in_git {
        let file = Stoppable { inner: files::open_regular(&absolute)?, scope };
        secret_scan::each_secret(BufReader::new(file), found).map_err(failed)?;
        return scope.check_cancelled();
    }
    let mut command = scope.launcher.command(&program::program()?, &scope.repo.root).into_std();
    let (reader, writer) = io::pipe().map_err(failed)?;
    let mut child = command
        .args(["cat-file", "blob", id])
        .stdout(writer)
        .stderr(Stdio::null())
        .spawn()
        .map_err(failed)?;
    // It holds the writing end, which would keep the pipe open.
    drop(command);
    let searched = secret_scan::each_secret(BufReader::new(Stoppable { inner: reader, scope }), found);
    let ended = child.wait().map_err(failed)?;
    searched.map_err(failed)?;
    // With no code, it was ended by the pipe that a finished search closed.
    if ended.code().is_some_and(|code| code != 0 && code != 141) {
        return Err(Error::failed(format!("git cannot read {path}, so it was not searched for secrets."))
            .hint("Check the repo with `git fsck`."));
    }
    scope.check_cancelled()
}

/// Ends early at a Stop.
struct Stoppable<'a, R> {
    inner: R,
    scope: Scope<'a>,
}

impl<R: Read> Read for Stoppable<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.scope.launcher.cancel.is_cancelled() { Ok(0) } else { self.inner.read(buffer) }
    }
}

/// Masks the card's diff. With findings, makes it a card that every mode shows and that a plain yes does not answer.
pub(super) fn guard(card: &mut Card, findings: &[String], risk: Risk) -> Risk {
    secret_scan::mask(&mut card.diff);
    if findings.is_empty() {
        return risk;
    }
    let mut warnings: Vec<String> =
        findings.iter().take(LISTED_FINDINGS).map(|finding| format!("Secret: {finding}.")).collect();
    if findings.len() > LISTED_FINDINGS {
        warnings.push(format!("and {} more secrets", findings.len() - LISTED_FINDINGS));
    }
    card.kind = CardKind::Override;
    card.warnings.splice(0..0, warnings);
    Risk::Grave
}
