//! Commits, and how the branch relates to its remote.

use super::status::{Head, short};
use crate::base::error::{Error, Result};
use git2::{Commit, Oid, Repository, Sort};

/// Lists and counts of commits stop here.
pub(crate) const MAX_COMMITS: usize = 1000;

/// A branch on a remote.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct RemoteBranch {
    pub(crate) remote: String,
    pub(crate) branch: String,
}

impl RemoteBranch {
    /// The branch that `local` pulls from, if one is set.
    pub(crate) fn upstream(git: &Repository, local: &str) -> Option<Self> {
        let remote = setting(git, &format!("branch.{local}.remote")).filter(|remote| remote != ".")?;
        let merge = setting(git, &format!("branch.{local}.merge"))?;
        Some(Self { remote, branch: merge.trim_start_matches("refs/heads/").to_owned() })
    }

    /// Where `local` is pushed. A branch made from `origin/main` goes to its own name, never to main.
    pub(crate) fn push_target(git: &Repository, local: &str) -> Result<Self> {
        let upstream = Self::upstream(git, local);
        let follows_upstream = setting(git, "push.default").is_some_and(|mode| mode == "upstream")
            || setting(git, &format!("branch.{local}.thumbPullRequest")).is_some();
        if let Some(upstream) = upstream.clone().filter(|_| follows_upstream) {
            return Ok(upstream);
        }
        let named = setting(git, &format!("branch.{local}.pushRemote"))
            .or_else(|| setting(git, "remote.pushDefault"));
        let remote =
            named.or(upstream.map(|upstream| upstream.remote)).map_or_else(|| default_remote(git), Ok)?;
        Ok(Self { remote, branch: local.to_owned() })
    }

    /// Its tip when last fetched.
    pub(crate) fn tip(&self, git: &Repository) -> Option<Oid> {
        git.refname_to_id(&self.tracking_ref()).ok()
    }

    pub(crate) fn tracking_ref(&self) -> String {
        format!("refs/remotes/{self}")
    }

    /// Whether a plain fetch brings it. A shallow clone fetches one branch alone.
    pub(crate) fn is_fetched(&self, git: &Repository) -> bool {
        let source = format!("refs/heads/{}", self.branch);
        git.find_remote(&self.remote)
            .is_ok_and(|remote| remote.refspecs().any(|refspec| refspec.src_matches(&source)))
    }

    pub(crate) fn url(&self, git: &Repository) -> Result<String> {
        let remote = git.find_remote(&self.remote)?;
        Ok(String::from_utf8_lossy(remote.pushurl_bytes().unwrap_or(remote.url_bytes())).into_owned())
    }
}

impl std::fmt::Display for RemoteBranch {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{}/{}", self.remote, self.branch)
    }
}

pub(crate) fn setting(git: &Repository, key: &str) -> Option<String> {
    git.config().ok()?.get_string(key).ok()
}

pub(crate) fn default_remote(git: &Repository) -> Result<String> {
    let names: Vec<String> =
        git.remotes()?.iter_bytes().map(|name| String::from_utf8_lossy(name).into_owned()).collect();
    names.iter().find(|name| *name == "origin").or(names.first()).cloned().ok_or_else(|| {
        Error::failed("This repo has no remote.")
            .hint("Say `/publish` to create it on GitHub, or `/publish URL` to add one.")
    })
}

pub(crate) fn default_remote_url(git: &Repository) -> Option<String> {
    setting(git, &format!("remote.{}.url", default_remote(git).ok()?))
}

/// The remote's default branch, as far as this clone knows it.
pub(crate) fn default_branch(git: &Repository, remote: &str) -> Option<RemoteBranch> {
    let head = git.find_reference(&format!("refs/remotes/{remote}/HEAD")).ok();
    let named = head
        .as_ref()
        .and_then(|head| head.symbolic_target().ok()??.strip_prefix(&format!("refs/remotes/{remote}/")));
    let candidates = named.into_iter().chain(["main", "master"]);
    let mut branches =
        candidates.map(|branch| RemoteBranch { remote: remote.to_owned(), branch: branch.to_owned() });
    branches.find(|branch| branch.tip(git).is_some())
}

/// The commits from `tip` back, newest first, without those that `hidden` reach.
pub(crate) fn walk<'r>(
    git: &'r Repository,
    tip: Oid,
    hidden: &[Oid],
) -> Result<impl Iterator<Item = Result<Commit<'r>>> + use<'r>> {
    let mut walk = git.revwalk()?;
    walk.set_sorting(Sort::NONE)?;
    walk.push(tip)?;
    for commit in hidden {
        walk.hide(*commit)?;
    }
    Ok(walk.map(|id| Ok(git.find_commit(id?)?)))
}

/// The first of `walk`.
pub(crate) fn commits<'r>(
    git: &'r Repository,
    tip: Oid,
    hidden: &[Oid],
    most: usize,
) -> Result<Vec<Commit<'r>>> {
    walk(git, tip, hidden)?.take(most).collect()
}

/// The newest of `all_outgoing`, which are enough for a card.
pub(crate) fn outgoing<'r>(git: &'r Repository, tip: Oid, target: &RemoteBranch) -> Result<Vec<Commit<'r>>> {
    all_outgoing(git, tip, target)?.take(MAX_COMMITS).collect()
}

/// What pushing `tip` would add to `target`: for a new branch, what the remote has on no branch.
pub(crate) fn all_outgoing<'r>(
    git: &'r Repository,
    tip: Oid,
    target: &RemoteBranch,
) -> Result<impl Iterator<Item = Result<Commit<'r>>> + use<'r>> {
    let hidden: Vec<Oid> = match target.tip(git) {
        Some(known) => vec![known],
        None => {
            let branches = git.references_glob(&format!("refs/remotes/{}/*", target.remote))?;
            branches.flatten().filter_map(|reference| reference.target()).collect()
        }
    };
    walk(git, tip, &hidden)
}

/// The commit that a diff of `outgoing` starts from; `None` for a whole history.
pub(crate) fn outgoing_base(git: &Repository, outgoing: &[Commit<'_>], target: &RemoteBranch) -> Option<Oid> {
    let shared = target.tip(git).and_then(|known| git.merge_base(known, outgoing.first()?.id()).ok());
    let is_outgoing = |id: &Oid| outgoing.iter().any(|commit| commit.id() == *id);
    shared.or_else(|| outgoing.iter().flat_map(Commit::parent_ids).find(|parent| !is_outgoing(parent)))
}

pub(crate) fn ahead_behind(git: &Repository, head: &Head) -> Result<(usize, usize)> {
    let (Some(branch), Some(tip)) = (&head.branch, head.commit) else { return Ok((0, 0)) };
    let Ok(target) = RemoteBranch::push_target(git, branch) else { return Ok((0, 0)) };
    match target.tip(git) {
        Some(known) => Ok(git.graph_ahead_behind(tip, known)?),
        None => Ok((outgoing(git, tip, &target)?.len(), 0)),
    }
}

pub(crate) fn subject(commit: &Commit<'_>) -> String {
    String::from_utf8_lossy(commit.summary_bytes().unwrap_or_default()).into_owned()
}

/// "a41c9e2 Summarize recent commits".
pub(crate) fn one_line(commit: &Commit<'_>) -> String {
    format!("{} {}", short(commit.id()), subject(commit))
}

/// The paths that `commit` changes, against its first parent.
pub(crate) fn changed_paths(git: &Repository, commit: &Commit<'_>) -> Result<Vec<String>> {
    let parent = commit.parent(0).ok().map(|parent| parent.tree()).transpose()?;
    let diff = git.diff_tree_to_tree(parent.as_ref(), Some(&commit.tree()?), None)?;
    let paths = diff.deltas().map(|delta| delta.new_file().path_bytes().unwrap_or_default());
    Ok(paths.map(|path| String::from_utf8_lossy(path).into_owned()).collect())
}
