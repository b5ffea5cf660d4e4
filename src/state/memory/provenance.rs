//! What git can tell of a line: whether it is on the default branch, the user's own, or someone else's.

use super::folder::{Folder, OnDisk};
use super::layout;
use super::lines::{self, Line, Side};
use crate::clients::git::Reader;
use crate::clients::git::history::{self, RemoteBranch};
use crate::clients::git::object::{Commit, ObjectId};
use crate::clients::git::read;
use crate::types::content::SYMLINK;
use serde::{Deserialize, Serialize};
use std::collections::HashSet;

const REFLOG_DEPTH: usize = 1000;

/// From one commit to another.
pub(super) type Step = (Option<ObjectId>, ObjectId);

/// Where git stood when an effect began. What it has committed or merged since proves nothing.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct GitStart {
    default_tip: Option<String>,
    reflog_length: usize,
    /// `None` in a watch that thumb 0.1.0 left.
    stashes: Option<Vec<String>>,
}

impl GitStart {
    pub(super) fn of(folder: &Folder) -> Self {
        let Some(git) = &folder.git else { return Self::default() };
        Self {
            default_tip: local_default(git).map(|(_, tip)| tip.to_string()),
            reflog_length: git.reflog("HEAD").map_or(0, |reflog| reflog.len()),
            stashes: Some(stashes(folder).iter().map(|stash| stash.id.to_string()).collect()),
        }
    }

    pub(super) fn commits_since(&self, folder: &Folder) -> Vec<Step> {
        let mut steps = commits(folder, |length| (0, length.saturating_sub(self.reflog_length)));
        steps.extend(stashed(folder, |id| {
            self.stashes.as_ref().is_some_and(|old| !old.contains(&id.to_string()))
        }));
        steps
    }
}

fn remote_default(git: &Reader) -> Option<RemoteBranch> {
    history::default_branch(git, &history::default_remote(git).ok()?)
}

fn local_default(git: &Reader) -> Option<(String, ObjectId)> {
    let tip = |name: String| git.branch_tip(&name).map(|tip| (name, tip));
    if let Some(remote) = remote_default(git) {
        // A fork's branch may have the same name.
        let is_ours = RemoteBranch::upstream(git, &remote.branch)
            .is_none_or(|upstream| upstream.branch == remote.branch);
        return tip(remote.branch).filter(|_| is_ours);
    }
    let usual = ["main", "master", "trunk"].map(str::to_owned);
    usual.into_iter().chain(git.setting("init.defaultBranch")).find_map(tip).or_else(|| {
        let [(only, tip)] = <[_; 1]>::try_from(git.references("refs/heads/").ok()?).ok()?;
        Some((only.trim_start_matches("refs/heads/").to_owned(), tip))
    })
}

/// The commits that were made in this worktree. `range` gives how many moves of HEAD to skip and to take, of so many.
fn commits(folder: &Folder, range: impl Fn(usize) -> (usize, usize)) -> Vec<Step> {
    let Some(reflog) = folder.git.as_ref().and_then(|git| git.reflog("HEAD").ok()) else { return Vec::new() };
    let (skip, take) = range(reflog.len());
    let commits = reflog.iter().skip(skip).take(take).filter(|entry| {
        ["commit:", "commit (initial):", "commit (amend):"].iter().any(|kind| entry.message.starts_with(kind))
    });
    commits.map(|entry| (entry.from, entry.to)).collect()
}

/// A stash is up to three commits: of the files, of the index and of untracked files.
pub(super) fn stashed(folder: &Folder, is_wanted: impl Fn(ObjectId) -> bool) -> Vec<Step> {
    let mut steps = Vec::new();
    for stash in stashes(folder).iter().filter(|stash| is_wanted(stash.id)) {
        let [base, index, untracked] = [0, 1, 2].map(|parent| stash.parents.get(parent).copied());
        steps.push((base, stash.id));
        steps.extend(index.map(|index| (base, index)));
        steps.extend(untracked.map(|untracked| (None, untracked)));
    }
    steps
}

fn stashes(folder: &Folder) -> Vec<Commit> {
    let Some(git) = &folder.git else { return Vec::new() };
    let reflog = git.reflog("refs/stash").unwrap_or_default();
    reflog.iter().filter_map(|entry| git.commit(entry.to).ok()).collect()
}

/// The skills and instructions that these steps change, which the worktree may not have.
pub(super) fn changed_in(folder: &Folder, steps: &[Step]) -> Vec<String> {
    let changes = steps.iter().filter_map(|(old, new)| folder.git.as_ref()?.differences(*old, *new).ok());
    changes
        .flatten()
        .map(|change| change.path)
        .filter(|name| layout::steers(name) && !folder.excludes(name))
        .collect()
}

/// One file's history in one worktree.
pub(super) struct FileHistory<'a> {
    pub(super) folder: &'a Folder,
    pub(super) name: &'a str,
    pub(super) now: &'a OnDisk,
    /// That of the oldest effect that may still be writing.
    pub(super) start: Option<&'a GitStart>,
}

type Lines = HashSet<String>;

#[derive(Default)]
pub(super) struct Provenance {
    /// In HEAD, and in whatever is being merged into it.
    checked_out: Lines,
    /// Where this branch left the default one.
    base: Lines,
    default_tips: Vec<Lines>,
    /// The keys of what this branch changed and the default one did not. They show a line that only moved.
    on_branch: HashSet<String>,
    /// The file is just as the default branch had it.
    is_at_base: bool,
    /// The keys of what the user's own commits changed.
    own: HashSet<String>,
    pub(super) is_on_default_branch: bool,
}

impl FileHistory<'_> {
    pub(super) fn text_at(&self, commit: Option<ObjectId>) -> String {
        let read = || {
            let git = self.folder.git.as_ref()?;
            Some(lines::normal(&git.blob(&self.blob_at(git, commit?)?)?))
        };
        read().unwrap_or_default()
    }

    fn blob_at(&self, git: &Reader, commit: ObjectId) -> Option<String> {
        let mut entries = [self.name, &self.now.target]
            .into_iter()
            .filter_map(|path| read::version_in(git, Some(commit), path).ok()?);
        entries.find(|entry| entry.mode != SYMLINK).map(|entry| entry.id)
    }

    fn default_tips(&self, git: &Reader) -> Vec<ObjectId> {
        let local = match self.start {
            Some(start) => start.default_tip.as_ref().and_then(|tip| tip.parse().ok()),
            None => local_default(git).map(|(_, tip)| tip),
        };
        local.into_iter().chain(remote_default(git).and_then(|remote| remote.tip(git))).collect()
    }

    /// The file where this branch left the default one.
    pub(super) fn base(&self) -> String {
        let (Some(git), Some(head)) = (&self.folder.git, self.folder.commit()) else { return String::new() };
        let tips = self.default_tips(git);
        // A shallow clone may have no commit in common.
        self.text_at(git.merge_base(&[&[head], &tips[..]].concat()).or(tips.first().copied()))
    }

    pub(super) fn default_text(&self) -> String {
        self.text_at(self.folder.git.as_ref().and_then(|git| self.default_tips(git).first().copied()))
    }

    fn is_changed_by(&self, (old, new): Step) -> bool {
        let git = self.folder.git.as_ref();
        git.is_some_and(|git| old.and_then(|old| self.blob_at(git, old)) != self.blob_at(git, new))
    }

    pub(super) fn changed_by(&self, steps: &[Step]) -> Vec<Line> {
        let steps = steps.iter().filter(|step| self.is_changed_by(**step));
        steps.flat_map(|(old, new)| lines::changed(&self.text_at(*old), &self.text_at(Some(*new)))).collect()
    }

    /// The keys of what the user committed on a branch in this worktree, before the agent began.
    /// An author's address can be forged, so a commit that was only fetched is never the user's.
    fn committed_by_user(&self, git: &Reader) -> HashSet<String> {
        let newer = |length: usize| self.start.map_or(0, |start| length.saturating_sub(start.reflog_length));
        let email = std::env::var("GIT_AUTHOR_EMAIL").ok().or_else(|| git.setting("user.email"));
        let is_users = |commit| {
            let commit = git.commit(commit).ok().zip(email.as_ref());
            commit.is_some_and(|(commit, email)| commit.email.eq_ignore_ascii_case(email))
        };
        // A line of the user's on the default branch does not vouch for where a branch has moved it.
        let tips = self.default_tips(git);
        let is_merged = |commit| tips.iter().any(|tip| git.reaches(*tip, commit));
        let mut steps = commits(self.folder, |length| (newer(length), REFLOG_DEPTH));
        steps.retain(|step| self.is_changed_by(*step) && is_users(step.1) && !is_merged(step.1));
        lines::keys(&self.changed_by(&steps))
    }

    pub(super) fn provenance(&self) -> Provenance {
        let Some(git) = &self.folder.git else { return Provenance::default() };
        let set = |text: String| text.lines().map(|line| line.trim_end().to_owned()).collect::<Lines>();
        let merging = ["MERGE_HEAD", "REBASE_HEAD", "CHERRY_PICK_HEAD"].map(|name| git.reference(name));
        let mut checked_out: Lines = merging
            .into_iter()
            .chain([self.folder.commit()])
            .flat_map(|commit| set(self.text_at(commit)))
            .collect();
        // A filter or an encoding in .gitattributes can make a checkout differ from its blob.
        if git.attributes(&self.now.target).is_ok_and(|attributes| attributes.rewrites())
            && let Ok(Some(content)) = read::in_head(git, self.folder.commit(), &self.now.target)
        {
            checked_out.extend(set(lines::normal(&content.bytes.unwrap_or_default())));
        }
        let default = local_default(git).filter(|(name, _)| self.folder.head.branch.as_ref() == Some(name));
        let base = self.base();
        let mut on_branch = lines::changes(&base, &self.text_at(self.folder.commit()));
        let mut default_tips = Vec::new();
        for tip in self.default_tips(git) {
            let tip = self.text_at(Some(tip));
            on_branch = &on_branch - &lines::changes(&base, &tip);
            default_tips.push(set(tip));
        }
        if default.is_some() && self.start.is_none() && merging.iter().all(Option::is_none) {
            default_tips = vec![checked_out.clone()];
        }
        Provenance {
            checked_out,
            is_at_base: base == self.now.text,
            base: set(base),
            default_tips,
            on_branch,
            own: self.committed_by_user(git),
            is_on_default_branch: default.is_some(),
        }
    }
}

impl Provenance {
    pub(super) fn default_branch_agrees(&self, line: &Line) -> bool {
        let has_it = self.default_tips.iter().any(|tip| tip.contains(line.text.trim_end()));
        !self.default_tips.is_empty() && (self.is_at_base || has_it == (line.side == Side::Added))
    }

    /// Whether this change was made on a branch, and not by the user.
    pub(super) fn is_foreign(&self, line: &Line) -> bool {
        let text = line.text.trim_end();
        let key = line.exact_key();
        let is_added = line.side == Side::Added;
        let is_checked_out =
            self.checked_out.contains(text) == is_added && self.base.contains(text) != is_added;
        (self.on_branch.contains(&key) || (is_checked_out && !self.default_branch_agrees(line)))
            && !self.own.contains(&key)
    }
}
