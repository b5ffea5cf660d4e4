//! Learning after a kill whether a commit was made.

use super::index;
use super::make::finish;
use crate::base::error::Result;
use crate::clients::git::history;
use crate::clients::git::object::Commit;
use crate::tools::scope::Scope;
use crate::types::event::{CommitEvidence, Outcome, Output};

pub(crate) async fn examine(evidence: &CommitEvidence, scope: Scope<'_>) -> Result<(Outcome, Output)> {
    index::remove(scope);
    let mut inside = Output::default();
    for (folder, inner) in &evidence.submodules {
        let repo = scope.repo.moved_to(scope.repo.root.join(folder));
        let (_, found) = Box::pin(examine(inner, Scope { repo: &repo, ..scope })).await?;
        inside.text += &format!(" In the submodule {folder}: {}", found.text);
        inside.committed.extend(found.committed.iter().map(|path| format!("{folder}/{path}")));
    }
    let (outcome, mut output) = examine_own(evidence, scope).await?;
    output.text += &inside.text;
    // Until their pointer is committed too, they are still the session's to commit.
    if outcome == Outcome::Succeeded {
        output.committed.extend(inside.committed);
    }
    Ok((outcome, output))
}

async fn examine_own(evidence: &CommitEvidence, scope: Scope<'_>) -> Result<(Outcome, Output)> {
    let not_made = Ok((Outcome::Failed, Output::new("", "HEAD has not moved: no commit was made.")));
    let Some(git) = scope.repo.git()? else { return not_made };
    let before = evidence.parent.as_deref().map(str::parse).transpose()?;
    let Some(tip) = git.head()?.commit.filter(|tip| Some(*tip) != before) else { return not_made };
    let replaced = before.filter(|_| evidence.is_amend);
    let parent =
        replaced.map_or(Ok(before), |replaced| git.commit(replaced).map(|commit| commit.parent()))?;
    let newer = history::commits(&git, tip, before.as_slice(), history::MAX_COMMITS)?;
    let has_subject = |commit: &&Commit| commit.subject().contains(&evidence.subject);
    match newer.iter().filter(has_subject).find(|commit| commit.parent() == parent) {
        Some(commit) => Ok((Outcome::Succeeded, finish(&git, commit, replaced, true, scope).await?)),
        None if newer.iter().any(|commit| has_subject(&commit)) => {
            let text =
                "A commit with that message came on top of another, and may revert it. Check `git log -p`.";
            Ok((Outcome::Unknown, Output::new("", text)))
        }
        None => {
            Ok((Outcome::Unknown, Output::new("", "HEAD has moved, and that commit is not on this branch.")))
        }
    }
}
