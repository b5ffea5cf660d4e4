//! Commits, and how the branch relates to its remote.

use super::Reader;
use super::object::{Commit, ObjectId};
use super::status::{GitStatus, Head};
use crate::base::error::{Error, Result};
use crate::base::secrets::scan;
use crate::base::text;

/// Lists and counts of commits stop here.
pub(crate) const MAX_COMMITS: usize = 1000;

/// A branch on a remote.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct RemoteBranch {
    /// A remote's name or, as `gh pr checkout` leaves it, an address.
    pub(crate) remote: String,
    /// Its name, or a whole ref if it is no branch: `refs/pull/7/head`.
    pub(crate) branch: String,
}

impl RemoteBranch {
    /// The branch that `local` pulls from, if one is set.
    pub(crate) fn upstream(git: &Reader, local: &str) -> Option<Self> {
        let remote = git.setting(&format!("branch.{local}.remote")).filter(|remote| remote != ".")?;
        let merge = git.setting(&format!("branch.{local}.merge"))?;
        Some(Self { remote, branch: merge.trim_start_matches("refs/heads/").to_owned() })
    }

    /// Its upstream, else where it would be pushed.
    pub(crate) fn pull_source(git: &Reader, local: &str) -> Result<Self> {
        Self::upstream(git, local).map_or_else(|| Self::push_target(git, local), Ok)
    }

    /// Where `local` is pushed. A branch made from `origin/main` goes to its own name, never to main.
    pub(crate) fn push_target(git: &Reader, local: &str) -> Result<Self> {
        let upstream = Self::upstream(git, local);
        let named =
            git.setting(&format!("branch.{local}.pushRemote")).or_else(|| git.setting("remote.pushDefault"));
        let follows = |upstream: &Self| {
            let is_checked_out_by_gh = upstream.is_address() && named.as_ref() == Some(&upstream.remote);
            git.setting("push.default").is_some_and(|mode| mode == "upstream")
                || git.setting(&format!("branch.{local}.thumbPullRequest")).is_some()
                || is_checked_out_by_gh
        };
        if let Some(upstream) = upstream.clone().filter(follows) {
            return Ok(upstream);
        }
        // In a fork, a branch made from `upstream/main` belongs on the fork.
        let upstream = upstream.filter(|upstream| upstream.remote != "upstream" || upstream.branch == local);
        let remote =
            named.or(upstream.map(|upstream| upstream.remote)).map_or_else(|| default_remote(git), Ok)?;
        Ok(Self { remote, branch: local.to_owned() })
    }

    /// No remote's name looks like this.
    pub(crate) fn is_address(&self) -> bool {
        self.remote.contains(':') || self.remote.starts_with(['/', '.', '~'])
    }

    /// The remote, with no password.
    pub(crate) fn remote_label(&self) -> String {
        scan::mask_url_secrets(&self.remote).into_owned()
    }

    /// Its tip when last fetched.
    pub(crate) fn tip(&self, git: &Reader) -> Option<ObjectId> {
        git.reference(&self.tracking_ref())
    }

    /// Its whole name on the remote.
    pub(crate) fn remote_ref(&self) -> String {
        if self.branch.starts_with("refs/") {
            self.branch.clone()
        } else {
            format!("refs/heads/{}", self.branch)
        }
    }

    /// git keeps none for an address, or for what is no branch, so those are thumb's own.
    pub(crate) fn tracking_ref(&self) -> String {
        if self.is_address() || self.branch.starts_with("refs/") {
            format!("refs/thumb/remotes/{}/{}", &text::digest(&[self.remote.as_bytes()])[..12], self.branch)
        } else {
            format!("refs/remotes/{}/{}", self.remote, self.branch)
        }
    }

    /// Whether a plain fetch brings it. A shallow clone fetches one branch alone.
    pub(crate) fn is_fetched(&self, git: &Reader) -> bool {
        let own = format!("{}:{}", self.remote_ref(), self.tracking_ref());
        let refspecs = git.settings(&format!("remote.{}.fetch", self.remote));
        refspecs.iter().any(|refspec| refspec.trim_start_matches('+').replace('*', &self.branch) == own)
    }

    pub(crate) fn url(&self, git: &Reader) -> Result<String> {
        self.address(git, true)
    }

    pub(crate) fn fetch_url(&self, git: &Reader) -> Result<String> {
        self.address(git, false)
    }

    fn address(&self, git: &Reader, is_for_push: bool) -> Result<String> {
        if self.is_address() {
            return Ok(self.remote.clone());
        }
        git.remote_url(&self.remote, is_for_push)?.ok_or_else(|| {
            Error::failed(format!("This branch names the remote {}, which does not exist.", self.remote))
                .hint(
                    "`git remote -v` lists the remotes, and `git branch --unset-upstream` forgets this one.",
                )
        })
    }
}

impl std::fmt::Display for RemoteBranch {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if self.is_address() {
            write!(formatter, "{} at {}", self.branch, self.remote_label())
        } else {
            write!(formatter, "{}/{}", self.remote, self.branch)
        }
    }
}

pub(crate) fn default_remote(git: &Reader) -> Result<String> {
    let names = git.remotes()?;
    names.iter().find(|name| *name == "origin").or(names.first()).cloned().ok_or_else(|| {
        Error::failed("This repo has no remote.")
            .hint("Say `/publish` to create it on GitHub, or `/publish URL` to add one.")
    })
}

pub(crate) fn default_remote_url(git: &Reader) -> Option<String> {
    git.setting(&format!("remote.{}.url", default_remote(git).ok()?))
}

/// Where a partial clone gets the contents that a checkout needs.
pub(crate) fn promisor_url(git: &Reader) -> Option<String> {
    let mut remotes = git.remotes().ok()?.into_iter();
    let promisor = remotes.find(|remote| git.flag(&format!("remote.{remote}.promisor")) == Some(true))?;
    git.remote_url(&promisor, false).ok()?
}

/// The remote's default branch, as far as this clone knows it.
pub(crate) fn default_branch(git: &Reader, remote: &str) -> Option<RemoteBranch> {
    let head = git.symbolic_target(&format!("refs/remotes/{remote}/HEAD")).ok().flatten();
    let named = head.as_ref().and_then(|head| head.strip_prefix(&format!("refs/remotes/{remote}/")));
    let candidates = named.into_iter().chain(["main", "master"]);
    let mut branches =
        candidates.map(|branch| RemoteBranch { remote: remote.to_owned(), branch: branch.to_owned() });
    branches.find(|branch| branch.tip(git).is_some())
}

/// The branch that is checked out, and its tip.
pub(crate) fn current_branch(git: &Reader) -> Result<(String, ObjectId)> {
    if let Some(operation) = git.unfinished() {
        return Err(Error::failed(format!("A {operation} is not finished."))
            .hint(format!("Resolve its conflicts and commit, or run `git {operation} --abort`.")));
    }
    match git.head()? {
        Head { branch: Some(branch), commit: Some(tip) } => Ok((branch, tip)),
        Head { commit: None, .. } => {
            Err(Error::failed("This repo has no commits yet.").hint("Commit first: `commit: MESSAGE`."))
        }
        head => Err(Error::failed(format!("HEAD is {}, on no branch.", head.label()))
            .hint("Create a branch here first: `/branch NAME`.")),
    }
}

/// The commits from `tip` back, newest first, without those that `hidden` reach.
pub(crate) fn commits(git: &Reader, tip: ObjectId, hidden: &[ObjectId], most: usize) -> Result<Vec<Commit>> {
    git.walk(tip, hidden, most)?.into_iter().map(|id| git.commit(id)).collect()
}

/// The tips of the refs under `folder`.
pub(crate) fn tips(git: &Reader, folder: &str) -> Result<Vec<ObjectId>> {
    Ok(git.references(folder)?.into_iter().map(|(_, tip)| tip).collect())
}

/// Whether a remote had `commit` when it was last fetched.
pub(crate) fn is_pushed(git: &Reader, commit: ObjectId) -> Result<bool> {
    let known = [tips(git, "refs/remotes/")?, tips(git, "refs/thumb/remotes/")?].concat();
    Ok(git.walk(commit, &known, 1)?.is_empty())
}

/// What a push to `target` need not send: its tip or, for a new branch, every branch of its remote.
pub(crate) fn already_there(git: &Reader, target: &RemoteBranch) -> Result<Vec<ObjectId>> {
    match target.tip(git) {
        Some(known) => Ok(vec![known]),
        // A guess, good enough for a count.
        None if target.is_address() => tips(git, "refs/remotes/"),
        None => tips(git, &format!("refs/remotes/{}/", target.remote)),
    }
}

/// The newest of the commits that pushing `tip` would add to `target`, which are enough for a card.
pub(crate) fn outgoing(git: &Reader, tip: ObjectId, target: &RemoteBranch) -> Result<Vec<Commit>> {
    commits(git, tip, &already_there(git, target)?, MAX_COMMITS)
}

/// The commit that a diff of `outgoing` starts from; `None` for a whole history.
pub(crate) fn outgoing_base(git: &Reader, outgoing: &[Commit], target: &RemoteBranch) -> Option<ObjectId> {
    let shared = target.tip(git).and_then(|known| git.merge_base(&[known, outgoing.first()?.id]));
    let is_outgoing = |id: &&ObjectId| outgoing.iter().any(|commit| commit.id == **id);
    shared.or_else(|| outgoing.iter().flat_map(|commit| &commit.parents).find(|id| !is_outgoing(id)).copied())
}

pub(crate) fn ahead_behind(git: &Reader, head: &Head) -> Result<(usize, usize)> {
    let (Some(branch), Some(tip)) = (&head.branch, head.commit) else { return Ok((0, 0)) };
    let Ok(target) = RemoteBranch::push_target(git, branch) else { return Ok((0, 0)) };
    match target.tip(git) {
        Some(known) => git.ahead_behind(tip, known),
        None => Ok((git.walk(tip, &already_there(git, &target)?, MAX_COMMITS)?.len(), 0)),
    }
}

pub(crate) fn status_row(git: &Reader, changed_files: usize) -> Result<GitStatus> {
    let head = git.head()?;
    let (ahead, behind) = ahead_behind(git, &head)?;
    let operation = git.unfinished();
    let label = match (operation, &head.branch) {
        (Some(operation), Some(branch)) => format!("{branch}, in a {operation}"),
        (Some(operation), None) => format!("in a {operation}"),
        (None, _) => head.label(),
    };
    Ok(GitStatus { branch: Some(label), operation, ahead, behind, changed_files })
}

pub(crate) fn changed_paths(git: &Reader, old: Option<ObjectId>, new: ObjectId) -> Result<Vec<String>> {
    Ok(git.differences(old, new)?.into_iter().map(|difference| difference.path).collect())
}
