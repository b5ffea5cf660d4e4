//! Pushing one tag, and no branch.

use super::outgoing::{self, Outgoing};
use crate::base::error::{Error, Result};
use crate::base::secrets::scan;
use crate::base::text;
use crate::clients::git::Reader;
use crate::clients::git::history::{self, RemoteBranch};
use crate::clients::git::object::Commit;
use crate::tools::effect::Effect;
use crate::tools::scope::Scope;
use crate::types::event::{Card, Evidence, Outcome, Output};
use crate::types::permission::Risk;

/// Where a tag goes: to the remote of the current branch.
fn target(git: &Reader, name: &str) -> Result<RemoteBranch> {
    let remote = match git.head()?.branch {
        Some(branch) => RemoteBranch::push_target(git, &branch)?.remote,
        None => history::default_remote(git)?,
    };
    Ok(RemoteBranch { remote, branch: format!("refs/tags/{name}") })
}

pub(super) async fn prepare<'a>(name: &str, scope: Scope<'a>) -> Result<Effect<'a>> {
    let git = scope.repo.require_git()?;
    let name = name.trim_start_matches("refs/tags/").to_owned();
    let target = target(&git, &name)?;
    let (Some(id), Some(commit)) = (git.reference(&target.branch), git.resolve(&target.branch)) else {
        return Err(Error::failed(format!("There is no tag {name} on a commit."))
            .hint("Make it first, with `git tag` in bash."));
    };
    let url = target.url(&git)?;
    let sent = Outgoing::new(commit, &target, scope).await?;
    let outgoing = &sent.commits;
    let mut card = Card::titled(format!("Push the tag {name} to {}", target.remote_label()));
    card.body = git.commit(commit)?.one_line();
    if !outgoing.is_empty() {
        let count = text::count(outgoing.len(), "commit");
        card.warnings.push(format!("It takes along {count} that no pushed branch has."));
        card.body = outgoing.iter().map(Commit::one_line).collect::<Vec<_>>().join("\n");
    }
    if id != commit {
        let annotation = String::from_utf8_lossy(&git.blob(&id.to_string()).unwrap_or_default()).into_owned();
        let message = annotation.split_once("\n\n").map_or("", |(_, message)| message);
        card.notes.push(format!("It says: {}", text::headline(&scan::mask(message), 200)));
    }
    let risk = sent.fill(&mut card, &[(name.clone(), id)], Risk::Act, scope)?;
    let evidence = Evidence::Tag { remote: target.remote.clone(), name: name.clone(), id: id.to_string() };
    let exact = format!("{id} {url}");
    let action = async move {
        let id = id.to_string();
        let args = ["--", &target.remote, &format!("{id}:{}", target.branch)];
        outgoing::send(&url, &args, examine(&target.remote, &name, &id, scope), scope).await?;
        Ok(Output::new(&name, format!("Pushed the tag {name} to {}, and no branch.", target.remote_label())))
    };
    Ok(Effect::new(risk, card, &exact, action).with_evidence(evidence))
}

pub(crate) async fn examine(
    remote: &str,
    name: &str,
    id: &str,
    scope: Scope<'_>,
) -> Result<(Outcome, Output)> {
    let target = RemoteBranch { remote: remote.to_owned(), branch: format!("refs/tags/{name}") };
    let (outcome, text) = match outgoing::ask_remote(&target, scope).await? {
        None => (Outcome::Unknown, outgoing::UNREACHABLE),
        Some(Some(there)) if there == id => (Outcome::Succeeded, "The remote has the tag: the push arrived."),
        Some(_) => (Outcome::Failed, "The remote does not have this tag: the push did not arrive."),
    };
    Ok((outcome, Output::new("", text)))
}
