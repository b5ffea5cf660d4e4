//! Ship: one approval for a commit and for the push that follows it.

use super::outgoing::Outgoing;
use super::push::following_tags;
use crate::base::error::Result;
use crate::base::text;
use crate::clients::git::Reader;
use crate::clients::git::history::{self, RemoteBranch};
use crate::clients::git::object::{Commit, ObjectId};
use crate::tools::effect::Effect;
use crate::tools::scope::Scope;
use crate::types::event::{CallResult, Card, Evidence, Outcome, Shipment};
use crate::types::permission::Risk;
use serde_json::Value;

/// With more, the push deserves a card of its own.
const MAX_EARLIER_COMMITS: usize = 20;

/// Where the branch would be pushed, and a hash of that and of the commit that the new one goes on top of.
fn route(git: &Reader, base: Option<ObjectId>) -> Result<(RemoteBranch, String)> {
    let target = RemoteBranch::push_target(git, &git.head()?.branch.unwrap_or_default())?;
    let known = history::already_there(git, &target)?;
    let names = |ids: &[ObjectId]| ids.iter().map(ObjectId::to_string).collect::<String>();
    let parts = [target.to_string(), target.url(git)?, names(&known), names(base.as_slice())];
    Ok((target, text::digest(&parts.each_ref().map(String::as_bytes))))
}

/// `None` unless `commit` and a push with these arguments are both plain: no force, secret, tag, merge or submodule.
pub(crate) async fn offer(commit: &Effect<'_>, push: &Value, scope: Scope<'_>) -> Option<Shipment> {
    let Some(Evidence::Commit(evidence)) = &commit.evidence else { return None };
    let git = scope.repo.git().ok()??;
    let head = git.head().ok()?;
    let is_plain = commit.risk == Risk::Act
        && evidence.submodules.is_empty()
        && git.unfinished().is_none()
        && head.branch.is_some()
        && push["force"] != true
        && push["tag"].as_str().is_none_or(str::is_empty);
    if !is_plain {
        return None;
    }
    let base = match head.commit {
        Some(amended) if evidence.is_amend => match git.commit(amended).ok()?.parents[..] {
            [] => None,
            [parent] => Some(parent),
            _ => return None,
        },
        tip => tip,
    };
    let (target, hash) = route(&git, base).ok()?;
    let known = target.tip(&git);
    let is_ahead =
        known.is_none_or(|known| base.is_some_and(|base| base == known || git.reaches(base, known)));
    if !is_ahead || (known.is_none() && target.is_address()) || target.branch.starts_with("refs/") {
        return None;
    }
    let mut earlier = Card::default();
    let mut commits = Vec::new();
    if let Some(base) = base {
        let outgoing = Outgoing::new(base, &target, scope).await.ok()?;
        let is_calm = outgoing.commits.len() <= MAX_EARLIER_COMMITS
            && following_tags(&git, &outgoing.commits).ok()?.is_empty()
            && outgoing.fill(&mut earlier, &[], Risk::Act, scope).ok()? == Risk::Act;
        if !is_calm {
            return None;
        }
        commits = outgoing.commits.iter().map(Commit::one_line).collect();
    }
    let what = match commits.len() {
        0 => "it".to_owned(),
        count => format!("it and {}", text::count(count, "earlier commit")),
    };
    let new = if known.is_none() { ", a new branch" } else { "" };
    let paths = earlier.diff.into_iter().map(|file| file.path).collect();
    Some(Shipment {
        call: String::new(),
        summary: format!("Ship also pushes {what} to {target}{new}."),
        commits,
        paths,
        hash,
    })
}

/// Whether `push` sends what `card` showed and nothing else. `made` is what came of that card's commit.
pub(crate) fn covers(card: &Card, made: &CallResult, push: &Effect<'_>, scope: Scope<'_>) -> Result<bool> {
    let (Some(shipment), Some(Evidence::Push { commit, .. })) = (&card.shipment, &push.evidence) else {
        return Ok(false);
    };
    let git = scope.repo.require_git()?;
    let tip = git.commit(commit.parse()?)?;
    // A hook may have changed the files or the message.
    let is_as_shown = made.outcome == Outcome::Succeeded
        && made.output.surprise.is_empty()
        && made.output.summary == tip.id.short()
        && tip.has_message(&card.body)
        && tip.parents.len() <= 1;
    let (target, hash) = route(&git, tip.parent())?;
    Ok(is_as_shown
        && push.risk == Risk::Act
        && hash == shipment.hash
        && following_tags(&git, &history::outgoing(&git, tip.id, &target)?)?.is_empty())
}
