//! What git can tell of a line: whether it is on the default branch, the user's own, or someone else's.

use super::lines::{self, Line, Side};
use super::place::{self, OnDisk, Place};
use crate::clients::git::history::{self, RemoteBranch};
use crate::types::content::{MAX_FILE_BYTES, SYMLINK};
use git2::{BranchType, Oid, Repository};
use serde::{Deserialize, Serialize};
use std::collections::HashSet;

const REFLOG_DEPTH: usize = 1000;
/// How many stashes, or moves of HEAD, a change that has just left its file is looked for in.
const LATELY: usize = 30;

/// From one commit to another.
pub(super) type Step = (Option<Oid>, Oid);

/// Where git stood when an effect began. What it has committed or merged since proves nothing.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Anchor {
    default_tip: Option<String>,
    pub(super) reflog_length: usize,
}

impl Anchor {
    pub(super) fn of(place: &Place) -> Self {
        let Some(git) = &place.git else { return Self::default() };
        Self {
            default_tip: local_default(git).map(|(_, tip)| tip.to_string()),
            reflog_length: git.reflog("HEAD").map_or(0, |reflog| reflog.len()),
        }
    }
}

fn remote_default(git: &Repository) -> Option<RemoteBranch> {
    history::default_branch(git, &history::default_remote(git).ok()?)
}

fn local_default(git: &Repository) -> Option<(String, Oid)> {
    let tip = |name: String| git.refname_to_id(&format!("refs/heads/{name}")).ok().map(|tip| (name, tip));
    if let Some(remote) = remote_default(git) {
        // A fork's branch may have the same name.
        let is_ours = RemoteBranch::upstream(git, &remote.branch)
            .is_none_or(|upstream| upstream.branch == remote.branch);
        return tip(remote.branch).filter(|_| is_ours);
    }
    let usual = ["main", "master", "trunk"].map(str::to_owned);
    usual.into_iter().chain(history::setting(git, "init.defaultBranch")).find_map(tip).or_else(|| {
        let mut branches = git.branches(Some(BranchType::Local)).ok()?.flatten();
        let (only, _) = branches.next().filter(|_| branches.next().is_none())?;
        tip(String::from_utf8_lossy(only.name_bytes().ok()?).into_owned())
    })
}

/// The commits that were made in this worktree. `range` gives how many moves of HEAD to skip and to take, of so many.
fn commits(place: &Place, range: impl Fn(usize) -> (usize, usize)) -> Vec<Step> {
    let Some(reflog) = place.git.as_ref().and_then(|git| git.reflog("HEAD").ok()) else { return Vec::new() };
    let (skip, take) = range(reflog.len());
    let commits = reflog.iter().skip(skip).take(take).filter(|entry| {
        let message = entry.message_bytes().unwrap_or_default();
        ["commit:", "commit (initial):", "commit (amend):"]
            .iter()
            .any(|kind| message.starts_with(kind.as_bytes()))
    });
    commits.map(|entry| (Some(entry.id_old()), entry.id_new())).collect()
}

pub(super) fn commits_since(place: &Place, reflog_length: usize) -> Vec<Step> {
    commits(place, |length| (0, length.saturating_sub(reflog_length)))
}

/// Newest first.
pub(super) fn stashes(place: &Place) -> Vec<Oid> {
    // Reading a reflog that is not there would create it.
    let git = place.git.as_ref().filter(|git| git.refname_to_id("refs/stash").is_ok());
    let reflog = git.and_then(|git| git.reflog("refs/stash").ok());
    reflog.iter().flat_map(|reflog| reflog.iter().map(|entry| entry.id_new())).collect()
}

/// To each one's files, its index and its untracked files.
pub(super) fn stash_steps(place: &Place, stashes: &[Oid]) -> Vec<Step> {
    let found = stashes.iter().filter_map(|stash| place.git.as_ref()?.find_commit(*stash).ok());
    let steps = found.flat_map(|stash| {
        let [base, index, untracked] = [0, 1, 2].map(|parent| stash.parent_id(parent).ok());
        [(base, Some(stash.id())), (base, index), (None, untracked)]
    });
    steps.filter_map(|(old, new)| Some((old, new?))).collect()
}

/// The skills that these steps end with, which the worktree may not have.
pub(super) fn skills_in(place: &Place, steps: &[Step]) -> Vec<String> {
    let names = |(_, commit): &Step| {
        let git = place.git.as_ref()?;
        let folder =
            git.find_commit(*commit).ok()?.tree().ok()?.get_path(place::REPO_SKILLS.as_ref()).ok()?;
        let folder = git.find_tree(folder.id()).ok()?;
        let names = folder
            .iter()
            .map(|entry| format!("{}/{}", place::REPO_SKILLS, String::from_utf8_lossy(entry.name_bytes())));
        Some(names.filter(|name| place::is_skill(name)).collect::<Vec<_>>())
    };
    steps.iter().filter_map(names).flatten().collect::<HashSet<_>>().into_iter().collect()
}

/// One file's history in one worktree.
pub(super) struct History<'a> {
    pub(super) place: &'a Place,
    pub(super) name: &'a str,
    pub(super) now: &'a OnDisk,
    /// That of the oldest effect that may still be writing.
    pub(super) anchor: Option<&'a Anchor>,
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

impl History<'_> {
    pub(super) fn text_at(&self, commit: Option<Oid>) -> String {
        let read = || {
            let git = self.place.git.as_ref()?;
            let blob = git.find_blob(self.blob_at(git, commit?)?).ok()?;
            (blob.size() as u64 <= MAX_FILE_BYTES).then(|| lines::normal(blob.content()))
        };
        read().unwrap_or_default()
    }

    fn blob_at(&self, git: &Repository, commit: Oid) -> Option<Oid> {
        let tree = git.find_commit(commit).ok()?.tree().ok()?;
        let mut entries =
            [self.name, &self.now.target].into_iter().filter_map(|path| tree.get_path(path.as_ref()).ok());
        entries.find(|entry| entry.filemode().cast_unsigned() != SYMLINK).map(|entry| entry.id())
    }

    fn default_tips(&self, git: &Repository) -> Vec<Oid> {
        let local = match self.anchor {
            Some(anchor) => anchor.default_tip.as_ref().and_then(|tip| Oid::from_str(tip).ok()),
            None => local_default(git).map(|(_, tip)| tip),
        };
        local.into_iter().chain(remote_default(git).and_then(|remote| remote.tip(git))).collect()
    }

    /// The file where this branch left the default one.
    pub(super) fn base(&self) -> String {
        let (Some(git), Some(head)) = (&self.place.git, self.place.commit()) else { return String::new() };
        let tips = self.default_tips(git);
        // A shallow clone may have no commit in common.
        self.text_at(git.merge_base_many(&[&[head], &tips[..]].concat()).ok().or(tips.first().copied()))
    }

    pub(super) fn default_text(&self) -> String {
        self.text_at(self.place.git.as_ref().and_then(|git| self.default_tips(git).first().copied()))
    }

    fn is_changed_by(&self, (old, new): Step) -> bool {
        let git = self.place.git.as_ref();
        git.is_some_and(|git| old.and_then(|old| self.blob_at(git, old)) != self.blob_at(git, new))
    }

    pub(super) fn changed_by(&self, steps: &[Step]) -> Vec<Line> {
        let steps = steps.iter().filter(|step| self.is_changed_by(**step));
        steps.flat_map(|(old, new)| lines::changed(&self.text_at(*old), &self.text_at(Some(*new)))).collect()
    }

    pub(super) fn stashed(&self) -> HashSet<String> {
        let mut stashes = stashes(self.place);
        stashes.truncate(LATELY);
        lines::keys(&self.changed_by(&stash_steps(self.place, &stashes)))
    }

    pub(super) fn lately_committed(&self) -> HashSet<String> {
        lines::keys(&self.changed_by(&commits(self.place, |_| (0, LATELY))))
    }

    /// The keys of what the user committed on a branch in this worktree, before the anchor.
    /// An author's address can be forged, so a commit that was only fetched is never the user's.
    fn committed_by_user(&self, git: &Repository) -> HashSet<String> {
        let newer =
            |length: usize| self.anchor.map_or(0, |anchor| length.saturating_sub(anchor.reflog_length));
        let email = std::env::var("GIT_AUTHOR_EMAIL").ok().or_else(|| history::setting(git, "user.email"));
        let is_users = |commit| {
            let commit = git.find_commit(commit).ok().zip(email.as_ref());
            commit.is_some_and(|(commit, email)| {
                commit.author().email_bytes().eq_ignore_ascii_case(email.as_bytes())
            })
        };
        // A line of the user's on the default branch does not vouch for where a branch has moved it.
        let tips = self.default_tips(git);
        let is_merged = |commit| {
            tips.iter().any(|tip| *tip == commit || git.graph_descendant_of(*tip, commit).unwrap_or(false))
        };
        let mut steps = commits(self.place, |length| (newer(length), REFLOG_DEPTH));
        steps.retain(|step| self.is_changed_by(*step) && is_users(step.1) && !is_merged(step.1));
        lines::keys(&self.changed_by(&steps))
    }

    pub(super) fn provenance(&self) -> Provenance {
        let Some(git) = &self.place.git else { return Provenance::default() };
        let set = |text: String| text.lines().map(|line| line.trim_end().to_owned()).collect::<Lines>();
        let merging =
            ["MERGE_HEAD", "REBASE_HEAD", "CHERRY_PICK_HEAD"].map(|name| git.refname_to_id(name).ok());
        let mut checked_out: Lines = merging
            .into_iter()
            .chain([self.place.commit()])
            .flat_map(|commit| set(self.text_at(commit)))
            .collect();
        // A filter or an encoding in .gitattributes can make a checkout differ from its blob.
        if !self.now.text.is_empty()
            && git.status_file(self.now.target.as_ref()).is_ok_and(|status| status.is_empty())
        {
            checked_out.extend(set(self.now.text.clone()));
        }
        let default = local_default(git).filter(|(name, _)| self.place.head.branch.as_ref() == Some(name));
        let (base, tips) =
            (self.base(), self.default_tips(git).into_iter().map(|tip| self.text_at(Some(tip))));
        let (mut on_branch, mut default_tips) =
            (lines::changes(&base, &self.text_at(self.place.commit())), Vec::new());
        for tip in tips {
            on_branch = &on_branch - &lines::changes(&base, &tip);
            default_tips.push(set(tip));
        }
        if default.is_some() && self.anchor.is_none() && merging.iter().all(Option::is_none) {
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
        let (text, key, is_added) = (line.text.trim_end(), line.exact_key(), line.side == Side::Added);
        let is_checked_out =
            self.checked_out.contains(text) == is_added && self.base.contains(text) != is_added;
        (self.on_branch.contains(&key) || (is_checked_out && !self.default_branch_agrees(line)))
            && !self.own.contains(&key)
    }
}
