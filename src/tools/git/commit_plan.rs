//! Choosing what a commit will hold, and what its card must point out.

use super::is_under;
use crate::base::error::{Error, Result};
use crate::base::text;
use crate::clients::git::pairs::{self, Pair};
use crate::clients::git::read::{self, version_in_tree};
use crate::clients::git::status::{self, Head};
use crate::state::checkpoints;
use crate::tools::review::{Picked, Selection, bytes, uncommitted_paths};
use crate::tools::scope::Scope;
use crate::tools::session_changes;
use crate::types::content::{Change, Content, Version};
use crate::types::diff;
use git2::Repository;
use std::collections::BTreeMap;

/// How far back other sessions' edits are looked for.
const RECENT_EDITS: u32 = 2000;

pub(super) enum Wanted {
    Session,
    Named(Vec<String>),
    All,
    Kept(Selection),
}

#[derive(Default)]
pub(super) struct Plan {
    /// From HEAD to what will be committed.
    pub(super) pairs: Vec<Pair>,
    /// To be taken whole from the worktree. Any other pair's content is taken as planned.
    pub(super) whole: Vec<String>,
    /// Files in which the commit holds edits that no session made.
    pub(super) users_own: Vec<String>,
    /// Files in which it holds another session's.
    pub(super) earlier: Vec<String>,
    /// Files whose staged content is neither HEAD's nor in the commit, and would be gone.
    pub(super) unstaged: Vec<String>,
    pub(super) left_out: Vec<String>,
}

impl Plan {
    pub(super) fn new(wanted: &Wanted, scope: Scope<'_>) -> Result<Self> {
        let dirty = uncommitted_paths(scope.repo)?;
        let changed = session_changes::uncommitted(scope.events);
        let git = scope.repo.git()?;
        let merging = git.as_ref().filter(|git| status::unfinished(git).is_some());
        let is_wanted = |path: &String| match wanted {
            // A merge takes the index and its own conflicts, never a stray file of the user's.
            Wanted::All if merging.is_none() => true,
            Wanted::Session | Wanted::All => changed.contains_key(path.as_str()),
            Wanted::Named(named) => named.iter().any(|named| is_under(path, named)),
            Wanted::Kept(_) => false,
        };
        let mut plan =
            Self { whole: dirty.iter().filter(|path| is_wanted(path)).cloned().collect(), ..Self::default() };
        if let Wanted::Named(named) = wanted
            && let Some(missing) = named.iter().find(|named| {
                !dirty.iter().any(|path| is_under(path, named)) && !scope.repo.root.join(named).exists()
            })
        {
            return Err(Error::failed(format!("There is no {missing} to commit."))
                .hint("git status lists the changed files."));
        }
        if let Some(git) = merging {
            plan.add_index(git, matches!(wanted, Wanted::Kept(_)))?;
        } else if let Wanted::Kept(selection) = wanted {
            selection.resolve(scope)?.iter().try_for_each(|picked| plan.add_picked(picked, scope))?;
        }
        plan.pairs.extend(pairs::uncommitted(scope.repo, &plan.whole)?);
        git.as_ref().map(|git| plan.check_index(git, scope)).transpose()?;
        plan.pairs.retain(Pair::is_changed);
        plan.pairs.sort_by(|a, b| a.path.cmp(&b.path));
        let held: std::collections::HashSet<&str> = plan.pairs.iter().flat_map(Pair::paths).collect();
        plan.left_out = dirty
            .iter()
            .filter(|path| !held.contains(path.as_str()) && !plan.whole.contains(path))
            .cloned()
            .collect();
        if merging.is_none() {
            plan.whole.retain(|path| held.contains(path.as_str()));
        }
        if let Some(git) =
            git.as_ref().filter(|_| merging.is_none() && matches!(wanted, Wanted::Session | Wanted::Named(_)))
        {
            plan.sort_out_others(&changed, git, scope)?;
        }
        if plan.pairs.is_empty() && merging.is_none() {
            return Err(nothing_to_commit(wanted, &plan.left_out));
        }
        Ok(plan)
    }

    /// Finds the files that hold more than this session's `changed`, and whose the rest is.
    fn sort_out_others(
        &mut self,
        changed: &BTreeMap<&str, Vec<&Change>>,
        git: &Repository,
        scope: Scope<'_>,
    ) -> Result<()> {
        let mut mixed = Vec::new();
        for path in &self.whole {
            let own = changed.get(path.as_str()).into_iter().flatten().rev().copied();
            mixed.extend((!leads_from_head(path, own, git, scope)?).then_some(path));
        }
        let recent = if mixed.is_empty() {
            Vec::new()
        } else {
            scope.store.latest_edits(&scope.repo.key(), RECENT_EDITS)?
        };
        for path in mixed {
            let is_recorded =
                leads_from_head(path, recent.iter().filter(|change| change.path == *path), git, scope)?;
            if is_recorded { &mut self.earlier } else { &mut self.users_own }.push(path.clone());
        }
        Ok(())
    }

    /// What git would check itself, if the commit were made from the user's own index.
    fn check_index(&mut self, git: &Repository, scope: Scope<'_>) -> Result<()> {
        let lock = git.path().join("index.lock");
        if lock.exists() {
            return Err(Error::failed(format!("{} exists, so nothing was committed.", lock.display()))
                .hint("If no other git is running, a killed one left it: delete it."));
        }
        let index = git.index()?;
        for path in self
            .whole
            .iter()
            .filter(|path| (1..=3).any(|stage| index.get_path(path.as_ref(), stage).is_some()))
        {
            let content = read::in_worktree(scope.repo, path)?;
            if let Some(line) = diff::lines(bytes(&content))
                .iter()
                .position(|line| line.starts_with(b"<<<<<<< ") || line.starts_with(b">>>>>>> "))
            {
                return Err(Error::failed(format!("{path}:{} still has a conflict marker.", line + 1))
                    .hint("Resolve it, then commit."));
            }
        }
        for Pair { path, old, new, .. } in self.pairs.iter().filter(|pair| self.whole.contains(&pair.path)) {
            let Some(entry) = index.get_path(path.as_ref(), 0) else { continue };
            let id = entry.id.to_string();
            if old.is_some() && [old, new].into_iter().flatten().all(|side| side.version.id != id) {
                let staged = Some(read::in_git(git, Version { id, mode: entry.mode }));
                let is_included =
                    diff::merge(bytes(old), bytes(&staged), bytes(new)).is_none_or(|both| both == bytes(new));
                self.unstaged.extend((!is_included).then(|| path.clone()));
            }
        }
        Ok(())
    }

    /// A merge commits the whole index, with its conflicts as they were resolved in the worktree.
    fn add_index(&mut self, git: &Repository, is_picking: bool) -> Result<()> {
        if is_picking {
            return Err(Error::failed("A merge or rebase is committed whole.").hint("Say `commit: MESSAGE`."));
        }
        let (index, tree) = (git.index()?, Head::read(git)?.tree(git)?);
        for file in status::dirty(git)? {
            let is_listed = self.whole.contains(&file.path);
            if file.status.is_conflicted() {
                self.whole.extend((!is_listed).then_some(file.path));
            } else if file.is_staged() && !is_listed {
                let staged = index
                    .get_path(file.path.as_ref(), 0)
                    .map(|entry| Version { id: entry.id.to_string(), mode: entry.mode });
                let [old, new] = [version_in_tree(tree.as_ref(), &file.path), staged]
                    .map(|side| side.map(|version| read::in_git(git, version)));
                self.pairs.push(Pair::new(&file.path, old, new));
            }
        }
        Ok(())
    }

    fn add_picked(&mut self, picked: &Picked, scope: Scope<'_>) -> Result<()> {
        let Pair { path, old_path, old, new } = &picked.pair;
        let git = scope.repo.git()?;
        let tree = git.as_ref().map(|git| Head::read(git)?.tree(git)).transpose()?.flatten();
        let in_head = version_in_tree(tree.as_ref(), old_path.as_ref().unwrap_or(path));
        let in_head = git.as_ref().zip(in_head).map(|(git, version)| read::in_git(git, version));
        let starts_from_head = in_head.is_none() || bytes(&in_head) == bytes(old);
        let Some(new) = new.as_ref().filter(|_| !(picked.is_whole && starts_from_head)) else {
            self.whole.extend(picked.pair.paths().map(str::to_owned));
            return Ok(());
        };
        // In "this run", the old side may hold edits of the user's. They stay out of the commit.
        let chosen = picked.with_chosen();
        let content =
            if starts_from_head { Some(chosen) } else { diff::merge(bytes(old), bytes(&in_head), &chosen) };
        let content = content.ok_or_else(|| {
            Error::failed(format!("What you kept in {path} touches other uncommitted lines."))
                .hint("Pick from the Uncommitted diff.")
        })?;
        self.pairs.push(Pair {
            old_path: old_path.clone(),
            ..Pair::new(path, in_head, Some(Content::new(content, new.version.mode)))
        });
        Ok(())
    }
}

/// Whether the whole way from HEAD to the file as it is can be made of `changes`, which are newest first.
fn leads_from_head<'c>(
    path: &str,
    changes: impl Iterator<Item = &'c Change>,
    git: &Repository,
    scope: Scope<'_>,
) -> Result<bool> {
    let id = |version: &Option<Version>| version.as_ref().map(|version| version.id.clone());
    let in_head = version_in_tree(Head::read(git)?.tree(git)?.as_ref(), path);
    // git may convert line ends, so a file can be clean without being HEAD's bytes.
    let without_cr = |version: &Option<Version>| -> Result<Option<Vec<u8>>> {
        let content = version
            .as_ref()
            .map(|version| checkpoints::recorded(scope.store, Some(git), version))
            .transpose()?;
        Ok(content
            .and_then(|content| content.bytes)
            .map(|bytes| bytes.into_iter().filter(|byte| *byte != b'\r').collect()))
    };
    let mut reached = id(&read::in_worktree(scope.repo, path)?.map(|content| content.version));
    for Change { before, after, .. } in changes {
        if id(after) != reached {
            continue;
        }
        reached = id(before);
        if reached == id(&in_head) || without_cr(before)? == without_cr(&in_head)? {
            return Ok(true);
        }
    }
    Ok(false)
}

fn nothing_to_commit(wanted: &Wanted, left_out: &[String]) -> Error {
    match wanted {
        _ if left_out.is_empty() => Error::failed("There is nothing to commit: no file has changed."),
        Wanted::Session => {
            Error::failed("There is nothing to commit: this session has no uncommitted changes of its own.")
                .hint(format!(
                    "If the user wants their own changes committed, name them in `paths`: {}.",
                    text::some_of(left_out, 10)
                ))
        }
        _ => Error::failed("There is nothing to commit: those files have not changed, or are ignored.")
            .hint(format!("These have: {}.", text::some_of(left_out, 10))),
    }
}
