//! What a push of a branch or a tag would add to the remote, and sending it.

use super::secrets;
use crate::base::error::{Error, ErrorKind, Result};
use crate::clients::git::Reader;
use crate::clients::git::changes::{self, FileChange};
use crate::clients::git::history::{self, RemoteBranch};
use crate::clients::git::object::{Commit, ObjectId};
use crate::clients::git::program::{GitError, GitErrorKind};
use crate::tools::scope::Scope;
use crate::types::content::SUBMODULE;
use crate::types::event::{Card, Outcome, Output};
use crate::types::permission::Risk;
use tokio::time::{Duration, timeout};

pub(super) const UNREACHABLE: &str = "The remote cannot be reached to check. `thumb recover` tries again.";
const CHECK_DEADLINE: Duration = Duration::from_secs(15);

pub(super) struct Outgoing {
    tip: ObjectId,
    /// What the remote has.
    known: Vec<ObjectId>,
    /// The newest, which are enough for a card.
    pub(super) commits: Vec<Commit>,
    files: Vec<FileChange>,
    /// One for each submodule whose new commit nobody else could fetch.
    pub(super) warnings: Vec<String>,
}

impl Outgoing {
    pub(super) async fn new(tip: ObjectId, target: &RemoteBranch, scope: Scope<'_>) -> Result<Self> {
        let git = scope.repo.require_git()?;
        let known = if target.is_address() && target.tip(&git).is_none() {
            // Nothing here says what an address has, and it may lack what every remote has.
            let listing =
                scope.git().remote(&target.remote, &["ls-remote", "--heads", "--", &target.remote]).await?;
            let tips = listing.lines().filter_map(|line| line.split('\t').next());
            tips.filter(|tip| git.has(tip)).map(str::parse).collect::<Result<_>>()?
        } else {
            history::already_there(&git, target)?
        };
        let commits = history::commits(&git, tip, &known, history::MAX_COMMITS)?;
        let mut files = Vec::new();
        if !commits.is_empty() {
            files = changes::between(&git, history::outgoing_base(&git, &commits, target), tip)?;
        }
        let unpushed = files.iter().filter(|file| is_unpushed_submodule(&git, file) == Some(true));
        let warnings: Vec<String> = unpushed
            .map(|file| format!("The submodule {} has unpushed commits. The user can open it with `/repos`, and push there.", file.path))
            .collect();
        let checks =
            git.setting("push.recurseSubmodules").is_some() && git.flag("push.recurseSubmodules").is_none();
        if checks && !warnings.is_empty() {
            return Err(Error::failed("Nothing was pushed, as push.recurseSubmodules asks.").hint(
                warnings.join(
                    "
",
                ),
            ));
        }
        Ok(Self { tip, known, commits, files, warnings })
    }

    /// Puts its changes on the card, and searches them and the messages of `tags` for secrets.
    pub(super) fn fill(
        &self,
        card: &mut Card,
        tags: &[(String, ObjectId)],
        risk: Risk,
        scope: Scope<'_>,
    ) -> Result<Risk> {
        let git = scope.repo.require_git()?;
        card.diff = changes::diffs(&self.files);
        card.warnings.extend(self.warnings.iter().cloned());
        let mut findings = secrets::added_in(&git, self.tip, &self.known, scope)?;
        for (name, id) in tags {
            let text = git.blob(&id.to_string()).filter(|_| *id != self.tip).unwrap_or_default();
            findings.extend(secrets::in_text(&text, &format!("the message of the tag {name}")));
        }
        // A pointer to a commit that nobody can fetch breaks every clone, so every mode asks.
        Ok(secrets::guard(card, &findings, if self.warnings.is_empty() { risk } else { Risk::Grave }))
    }
}

fn is_unpushed_submodule(git: &Reader, file: &FileChange) -> Option<bool> {
    let pointer = &file.new.as_ref().filter(|new| new.version.mode == SUBMODULE)?.version.id;
    Some(!history::is_pushed(&*git.submodule(&file.path)?, pointer.parse().ok()?).ok()?)
}

/// Pushes nothing but the refspecs in `args`. If the reply is lost, `examine` says whether they arrived.
pub(super) async fn send(
    url: &str,
    args: &[&str],
    examine: impl Future<Output = Result<(Outcome, Output)>>,
    scope: Scope<'_>,
) -> Result<(), GitError> {
    let args = [&["push", "--progress", "--no-follow-tags", "--no-recurse-submodules"], args].concat();
    let Err(failed) = scope.git().remote(url, &args).await else { return Ok(()) };
    if failed.error.kind == ErrorKind::Cancelled {
        return Err(Error::new(ErrorKind::Unknown, "The push was stopped on its way.").into());
    }
    let never_connected = ["Could not resolve host", "Failed to connect", "Couldn't connect"]
        .iter()
        .any(|sign| failed.error.message.contains(sign));
    if failed.kind != GitErrorKind::Network || never_connected {
        return Err(failed);
    }
    match examine.await? {
        (Outcome::Succeeded, _) => Ok(()),
        (Outcome::Failed, _) => Err(failed),
        (Outcome::Unknown, found) => {
            Err(Error::new(ErrorKind::Unknown, format!("{}\n{}", failed.error.message, found.text)).into())
        }
    }
}

/// Where the remote has `target` now, if it has it. `None` if the remote cannot be reached.
pub(super) async fn ask_remote(target: &RemoteBranch, scope: Scope<'_>) -> Result<Option<Option<String>>> {
    let url = target.url(&*scope.repo.require_git()?)?;
    let answer = timeout(CHECK_DEADLINE, scope.git().remote_tip(&url, &target.remote_ref())).await;
    Ok(answer.ok().and_then(Result::ok))
}
