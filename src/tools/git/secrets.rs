//! Searching all that a commit or a push adds for secrets, however much of it a card can show.

use crate::base::error::{Error, Result};
use crate::base::files;
use crate::clients::git::Reader;
use crate::clients::git::changes::{self, FileChange};
use crate::clients::git::object::ObjectId;
use crate::clients::git::read;
use crate::state::policy::secret_scan::{self, SecretLine};
use crate::tools::scope::Scope;
use crate::types::content::Content;
use crate::types::event::{Card, CardKind};
use crate::types::permission::Risk;
use std::collections::HashSet;
use std::io::{self, BufReader, Read};

const LISTED_FINDINGS: usize = 20;
/// The search ends here. One is enough to stop the commit.
const MOST_FINDINGS: usize = 1000;

/// One line for each secret that `files` add, naming its file and line.
pub(super) fn added_by(files: &[FileChange], scope: Scope<'_>) -> Result<Vec<String>> {
    let mut findings = Vec::new();
    for FileChange { path, old, new, .. } in files {
        let Some(new) = new.as_ref().filter(|_| findings.len() < MOST_FINDINGS) else { continue };
        match is_encrypted(new, path, scope)? {
            Some(true) => continue,
            Some(false) => findings.push(format!("{path} is meant to be encrypted, and is not")),
            None => {}
        }
        if secret_scan::is_env_file(path) {
            findings.push(format!("{path}:1 is a .env file"));
            continue;
        }
        let mut has_any = false;
        search(new, path, Side::New, scope, |_| {
            has_any = true;
            false
        })?;
        if !has_any {
            continue;
        }
        let mut known = HashSet::new();
        if let Some(old) = old {
            search(old, path, Side::Old, scope, |line| {
                known.insert(line.digest);
                known.len() < MOST_FINDINGS
            })?;
        }
        search(new, path, Side::New, scope, |line| {
            let finding = format!("{path}:{} holds {}", line.number, line.what);
            if !known.contains(&line.digest) && findings.last() != Some(&finding) {
                findings.push(finding);
            }
            findings.len() < MOST_FINDINGS
        })?;
    }
    Ok(findings)
}

/// `place` names the text: "the commit's message".
pub(super) fn in_text(text: &[u8], place: &str) -> Vec<String> {
    let mut findings = Vec::new();
    // Bytes in memory cannot fail to be read.
    let _ = secret_scan::each_secret(text, |line| {
        findings.push(format!("{place} holds {}", line.what));
        findings.len() < MOST_FINDINGS
    });
    findings
}

/// For a file under git-crypt or transcrypt: whether git has it, or will store it, as ciphertext.
fn is_encrypted(content: &Content, path: &str, scope: Scope<'_>) -> Result<Option<bool>> {
    /// The second is OpenSSL's "Salted", in base64.
    const HEADERS: [&[u8]; 2] = [b"\0GITCRYPT\0", b"U2FsdGVk"];
    let is_file = content.version.is_file() && content.bytes.as_deref() != Some(b"");
    let Some(git) = scope.repo.git()?.filter(|_| is_file) else { return Ok(None) };
    let Some(filter) = git.attributes(path)?.filter.filter(|filter| filter.contains("crypt")) else {
        return Ok(None);
    };
    let is_ciphertext = |start: &[u8]| HEADERS.iter().any(|header| start.starts_with(header));
    git.with_owner(path, |git, _| {
        let is_unlocked = git.setting(&format!("filter.{filter}.clean")).is_some();
        if !git.has(&content.version.id) {
            return Ok(Some(is_unlocked || content.bytes.as_deref().is_some_and(is_ciphertext)));
        }
        let mut start = Vec::new();
        let read = git.stream(&content.version.id)?.take(16).read_to_end(&mut start);
        read.map_err(|error| Error::io("read", path.as_ref(), &error))?;
        // Of another program's ciphertext, nothing is known.
        let is_known = filter.starts_with("git-crypt") || filter.starts_with("crypt");
        Ok(Some(is_ciphertext(&start)).filter(|is_encrypted| *is_encrypted || is_known))
    })
}

/// In the commits from `tip` back that `hidden` do not reach: a push also sends a secret that a later commit removes.
pub(super) fn added_in(
    git: &Reader,
    tip: ObjectId,
    hidden: &[ObjectId],
    scope: Scope<'_>,
) -> Result<Vec<String>> {
    let mut findings = Vec::new();
    for id in git.walk(tip, hidden, usize::MAX)? {
        scope.check_cancelled()?;
        let commit = git.commit(id)?;
        let mut files = git.differences(commit.parent(), id)?;
        // What a merge takes whole from its other side is that side's doing.
        for other in commit.parents.iter().skip(1) {
            files.retain(|file| {
                !read::version_in(git, Some(*other), &file.path).is_ok_and(|theirs| theirs == file.new)
            });
        }
        let mut found = added_by(&changes::of_differences(git, files)?, scope)?;
        found.extend(in_text(commit.message.as_bytes(), "the message"));
        findings.extend(found.iter().map(|finding| format!("{finding} in {}", id.short())));
        if findings.len() >= MOST_FINDINGS {
            break;
        }
    }
    Ok(findings)
}

#[derive(PartialEq)]
enum Side {
    Old,
    New,
}

/// Content that is too large to be in memory is streamed: from LFS or git if they have it, else from the worktree.
fn search(
    content: &Content,
    path: &str,
    side: Side,
    scope: Scope<'_>,
    found: impl FnMut(SecretLine) -> bool,
) -> Result<()> {
    let absolute = scope.repo.root.join(path);
    let failed = |error: io::Error| Error::io("search for secrets in", &absolute, &error);
    let id = &content.version.id;
    // What leaves is what git stores, and a filter or an encoding may hide that from the diff.
    let is_stored_otherwise = |git: &Reader, path: &str| {
        git.attributes(path).is_ok_and(|attributes| attributes.rewrites()) && git.has(id)
    };
    if let Some(bytes) = &content.bytes
        && !scope.repo.git()?.is_some_and(|git| git.with_owner(path, is_stored_otherwise))
    {
        return secret_scan::each_secret(&bytes[..], found).map_err(failed);
    }
    let stored = |git: &Reader, _: &str| git.has(id).then(|| open_stored(git, id));
    let inner = match scope.repo.git()?.and_then(|git| git.with_owner(path, stored)) {
        Some(opened) => opened?,
        None if side == Side::Old => return Ok(()),
        None => Box::new(files::open_regular(&absolute)?),
    };
    secret_scan::each_secret(BufReader::new(Stoppable { inner, scope }), found).map_err(failed)?;
    scope.check_cancelled()
}

fn open_stored(git: &Reader, id: &str) -> Result<Box<dyn Read>> {
    Ok(match read::lfs_object(git, id) {
        Some(object) => Box::new(files::open_regular(&object)?),
        None => Box::new(git.stream(id)?),
    })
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
