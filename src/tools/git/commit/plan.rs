//! Choosing what a commit will hold, and what its card must point out.

use crate::base::error::{Error, Result};
use crate::base::files;
use crate::base::text;
use crate::clients::git::Reader;
use crate::clients::git::changes::{self, FileChange};
use crate::clients::git::read;
use crate::clients::git::reader::Staged;
use crate::state::checkpoints;
use crate::tools::git::{is_under, submodules};
use crate::tools::review::{Picked, Selection, bytes, uncommitted_paths};
use crate::tools::scope::Scope;
use crate::tools::session_changes;
use crate::types::content::{Change, Content, SUBMODULE, Version};
use crate::types::diff;
use crate::types::event::{Event, Evidence};
use crate::types::log::Log;
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::rc::Rc;
use std::sync::Arc;

/// How far back other sessions' edits are looked for.
const RECENT_EDITS: u32 = 2000;

const MOST_PATHS_AS_ARGUMENTS: usize = 100;

pub(crate) enum CommitScope {
    Session,
    Named(Vec<String>),
    All,
    Kept(Selection),
}

#[derive(Default)]
pub(super) struct CommitPlan {
    /// From HEAD to what will be committed.
    pub(super) files: Vec<FileChange>,
    /// To be taken whole from the worktree. Any other file's content is taken as planned.
    pub(super) whole: BTreeSet<String>,
    /// Files in which the commit holds edits that no session made.
    pub(super) edited_by_user: Vec<String>,
    /// Files in which it holds another session's.
    pub(super) edited_by_other_session: Vec<String>,
    /// New files that the session made by commands alone, as a test or a build does.
    pub(super) made_by_commands: Vec<String>,
    /// Files with other lines staged where the commit changes them, most often an earlier draft.
    pub(super) staged_otherwise: Vec<String>,
    pub(super) left_out: Vec<String>,
}

impl CommitPlan {
    pub(super) fn new(wanted: &CommitScope, may_be_empty: bool, scope: Scope<'_>) -> Result<Self> {
        let dirty = uncommitted_paths(scope.repo)?;
        let changed = session_changes::uncommitted(scope.events);
        let git = scope.repo.git()?;
        let merging = git.as_ref().filter(|git| git.unfinished().is_some());
        let is_behind = |path: &String| {
            git.as_ref().is_some_and(|git| git.has_submodules() && submodules::is_behind(git, path))
        };
        // `git submodule add` and `git rm` change .gitmodules, and stage the pointer.
        let is_added_or_removed = |path: &String| {
            let git = git.as_ref().filter(|_| changed.contains_key(".gitmodules"))?;
            let old = read::version_in_head(git, git.head().ok()?.commit, path).ok()?;
            Some(match (old, git.staged(path).ok()?) {
                (None, Staged::File(only)) | (Some(only), Staged::Nothing) => only.mode == SUBMODULE,
                _ => false,
            })
        };
        let is_wanted = |path: &String| match wanted {
            CommitScope::Session | CommitScope::All if is_behind(path) => false,
            // A merge takes the index and its own conflicts, never a stray file of the user's.
            CommitScope::All if merging.is_none() => true,
            CommitScope::Session | CommitScope::All => {
                // A submodule's pointer goes with the session's changes inside it.
                let folder = format!("{path}/");
                let next = changed.range(folder.as_str()..).next();
                changed.contains_key(path.as_str())
                    || is_added_or_removed(path) == Some(true)
                    || next.is_some_and(|(own, _)| own.starts_with(&folder))
            }
            CommitScope::Named(named) => named.iter().any(|named| is_under(path, named)),
            CommitScope::Kept(_) => false,
        };
        let mut plan =
            Self { whole: dirty.iter().filter(|path| is_wanted(path)).cloned().collect(), ..Self::default() };
        let exists = |named: &str| {
            dirty.iter().any(|path| is_under(path, named)) || scope.repo.root.join(named).exists()
        };
        if let CommitScope::Named(named) = wanted
            && let Some(missing) = named.iter().find(|named| !exists(named))
        {
            return Err(Error::failed(format!("There is no {missing} to commit."))
                .hint("git status lists the changed files."));
        }
        if let CommitScope::Kept(selection) = wanted {
            if merging.is_some() {
                return Err(
                    Error::failed("A merge or rebase is committed whole.").hint("Say `commit: MESSAGE`.")
                );
            }
            for picked in selection.resolve(scope)? {
                plan.add_picked(&picked, scope)?;
            }
        } else if let Some(git) = merging {
            plan.add_index(git)?;
        }
        if git.is_none() {
            plan.whole.iter().try_for_each(|path| check_not_nested(path, None, scope))?;
        }
        plan.files.extend(changes::uncommitted(scope.repo, &plan.whole)?);
        if let Some(git) = &git {
            plan.check_index(git, scope)?;
        }
        plan.files.retain(FileChange::is_changed);
        plan.files.sort_by(|a, b| a.path.cmp(&b.path));
        let held: HashSet<&str> = plan.files.iter().flat_map(FileChange::paths).collect();
        plan.left_out = dirty;
        plan.left_out.retain(|path| !held.contains(path.as_str()) && !plan.whole.contains(path));
        if merging.is_some() {
            return Ok(plan);
        }
        if let CommitScope::Named(named) = wanted {
            named.iter().try_for_each(|path| check_not_nested(path, git.as_deref(), scope))?;
        }
        if plan.files.is_empty() && !may_be_empty {
            changed.keys().try_for_each(|path| check_not_nested(path, git.as_deref(), scope))?;
            return Err(nothing_to_commit(wanted, &plan.left_out));
        }
        plan.whole.retain(|path| held.contains(path.as_str()));
        if let (Some(git), CommitScope::Session | CommitScope::Named(_)) = (&git, wanted) {
            plan.attribute_other_edits(&changed, git, scope)?;
        }
        let by_commands = changed_by_commands_alone(scope.events);
        let new_files = plan.files.iter().filter(|file| file.old.is_none()).map(|file| &file.path);
        plan.made_by_commands =
            new_files.filter(|path| by_commands.contains(path.as_str())).cloned().collect();
        Ok(plan)
    }

    /// Whether `git commit --only` makes just this commit: whole edits to files that git knows, and no hook to change them.
    pub(super) fn git_can_take_alone(&self, git: &Reader) -> bool {
        let is_file =
            |content: &Option<Content>| content.as_ref().is_some_and(|content| content.version.is_file());
        // git replaces what is staged, and a commit that is taken back could not restore it.
        let has_nothing_staged = |file: &FileChange| match (git.staged(&file.path), &file.old) {
            (Ok(Staged::File(staged)), Some(old)) => staged == old.version,
            _ => false,
        };
        let is_whole_edit = |file: &FileChange| {
            is_file(&file.old)
                && is_file(&file.new)
                && file.old_path.is_none()
                && self.whole.contains(&file.path)
                && has_nothing_staged(file)
                && matches!(git.is_unwatched(&file.path), Ok(false))
        };
        (1..=MOST_PATHS_AS_ARGUMENTS).contains(&self.files.len())
            && self.whole.len() == self.files.len()
            && self.files.iter().all(is_whole_edit)
            && !git.may_have_hooks()
    }

    /// A submodule in which it has files, and its folder.
    pub(super) fn first_submodule(&self, git: &Reader) -> Option<(String, Rc<Reader>)> {
        let mut paths = self.files.iter().map(|file| &file.path).chain(&self.whole);
        paths
            .find_map(|path| git.submodule_of(path))
            .map(|(folder, submodule, _)| (folder.to_owned(), submodule))
    }

    /// Takes out the files in `folder`, as a plan for that submodule, and puts in its pointer.
    pub(super) fn take_submodule(&mut self, folder: &str) -> Self {
        let prefix = format!("{folder}/");
        let inside = |path: &String| path.strip_prefix(&prefix).map(str::to_owned);
        let whole = self.whole.extract_if(.., |path| path.starts_with(&prefix));
        let whole = whole.filter_map(|path| inside(&path)).collect();
        let files = self.files.extract_if(.., |file| file.path.starts_with(&prefix)).filter_map(|file| {
            Some(FileChange {
                path: inside(&file.path)?,
                old_path: file.old_path.as_ref().and_then(inside),
                ..file
            })
        });
        let files = files.collect();
        self.whole.insert(folder.to_owned());
        Self { files, whole, ..Self::default() }
    }

    /// Finds the files that hold more than this session's `changed`, and whose the rest is.
    fn attribute_other_edits(
        &mut self,
        changed: &BTreeMap<&str, Vec<&Change>>,
        git: &Reader,
        scope: Scope<'_>,
    ) -> Result<()> {
        let mut mixed = Vec::new();
        for path in self.whole.iter().filter(|path| !scope.repo.root.join(path).is_dir()) {
            let own = changed.get(path.as_str()).into_iter().flatten().rev().copied();
            if !leads_from_head(path, own, git, scope)? {
                mixed.push(path.clone());
            }
        }
        if mixed.is_empty() {
            return Ok(());
        }
        let recent = scope.store.latest_edits(&scope.repo.key(), RECENT_EDITS)?;
        for path in mixed {
            if leads_from_head(&path, recent.iter().filter(|change| change.path == path), git, scope)? {
                self.edited_by_other_session.push(path);
            } else {
                self.edited_by_user.push(path);
            }
        }
        Ok(())
    }

    /// What git would check itself, if the commit were made from the user's own index.
    fn check_index(&mut self, git: &Reader, scope: Scope<'_>) -> Result<()> {
        let lock = git.own_dir.join("index.lock");
        if lock.exists() {
            return Err(Error::failed(format!("{} exists, so nothing was committed.", lock.display()))
                .hint("If no other git is running, a killed one left it: delete it."));
        }
        let is_conflicted = |path: &str| git.staged(path).is_ok_and(|staged| staged == Staged::Conflict);
        let is_marker = |line: &&[u8]| line.starts_with(b"<<<<<<< ") || line.starts_with(b">>>>>>> ");
        for path in self.whole.iter().filter(|path| is_conflicted(path)) {
            let content = read::in_worktree(scope.repo, path)?;
            if let Some(line) = diff::lines(bytes(&content)).iter().position(is_marker) {
                return Err(Error::failed(format!("{path}:{} still has a conflict marker.", line + 1))
                    .hint("Resolve it, then commit."));
            }
        }
        let mut staged_only = Vec::new();
        for FileChange { path, old, new, .. } in
            self.files.iter().filter(|file| self.whole.contains(&file.path))
        {
            let Staged::File(staged) = git.staged(path)? else { continue };
            let id = read::comparable(git, path, staged.clone()).id;
            if old.is_some() && [old, new].into_iter().flatten().all(|side| side.version.id != id) {
                let staged = Some(read::in_git(git, path, staged));
                match diff::merge(bytes(old), bytes(&staged), bytes(new)) {
                    Some(both) if both == bytes(new) => {}
                    Some(_) => staged_only.push(path),
                    None => self.staged_otherwise.push(path.clone()),
                }
            }
        }
        if !staged_only.is_empty() {
            let paths = text::some_of(&staged_only, 10);
            let message =
                format!("What is staged in {paths} is not in the file, and a commit would drop it.");
            return Err(
                Error::failed(message).hint("Nothing was committed. Commit or unstage that change first.")
            );
        }
        Ok(())
    }

    /// A merge commits the whole index, with its conflicts as they were resolved in the worktree.
    fn add_index(&mut self, git: &Reader) -> Result<()> {
        let head = git.head()?.commit;
        for file in git.dirty()? {
            if self.whole.contains(&file.path) {
                continue;
            }
            if file.is_conflicted() {
                self.whole.insert(file.path);
            } else if file.is_staged {
                let staged = match git.staged(&file.path)? {
                    Staged::File(version) => Some(read::like_worktree(git, &file.path, version)),
                    Staged::Nothing | Staged::Conflict => None,
                };
                self.files.push(FileChange::new(&file.path, read::in_head(git, head, &file.path)?, staged));
            }
        }
        Ok(())
    }

    fn add_picked(&mut self, picked: &Picked, scope: Scope<'_>) -> Result<()> {
        let FileChange { path, old_path, old, new } = &picked.file;
        let in_head = match scope.repo.git()? {
            Some(git) => read::in_head(&git, git.head()?.commit, old_path.as_ref().unwrap_or(path))?,
            None => None,
        };
        let starts_from_head = in_head.is_none() || bytes(&in_head) == bytes(old);
        let Some(new) = new.as_ref().filter(|_| !(picked.is_whole && starts_from_head)) else {
            self.whole.extend(picked.file.paths().map(str::to_owned));
            return Ok(());
        };
        // In "this run", the old side may hold edits of the user's. They stay out of the commit.
        let chosen = diff::apply(bytes(old), bytes(&picked.file.new), &picked.chosen);
        let content =
            if starts_from_head { Some(chosen) } else { diff::merge(bytes(old), bytes(&in_head), &chosen) };
        let content = content.ok_or_else(|| {
            Error::failed(format!("What you kept in {path} touches other uncommitted lines."))
                .hint("Pick from the Uncommitted diff.")
        })?;
        let new = Some(Content::new(content, new.version.mode));
        self.files.push(FileChange { path: path.clone(), old_path: old_path.clone(), old: in_head, new });
        Ok(())
    }
}

/// Refuses a path that lies in a repo of its own, unless that is a submodule.
fn check_not_nested(path: &str, git: Option<&Reader>, scope: Scope<'_>) -> Result<()> {
    let ends = path.match_indices('/').map(|(at, _)| at).chain([path.len()]);
    let is_submodule = |folder: &str| {
        git.is_some_and(|git| git.with_owner(folder, |git, folder| git.submodule(folder).is_some()))
    };
    let is_nested = |folder: &&str| {
        !folder.is_empty() && scope.repo.root.join(folder).join(".git").exists() && !is_submodule(folder)
    };
    let Some(folder) = ends.map(|end| &path[..end]).find(is_nested) else { return Ok(()) };
    let place = scope.install.dirs.abbreviate(&scope.repo.root.join(folder));
    Err(Error::failed(format!("{folder} is a git repo of its own, so nothing was committed."))
        .hint(format!("To commit there, the user opens it: `/repos {place}`.")))
}

/// The files that this session has changed, but never by `write` or `edit`.
fn changed_by_commands_alone(events: &[Arc<Event>]) -> HashSet<&str> {
    let mut paths: HashSet<&str> = session_changes::uncommitted(events).into_keys().collect();
    for receipt in Log(events).receipts() {
        if let Evidence::Files { changes, undo: None } = &receipt.evidence {
            for change in changes {
                paths.remove(change.path.as_str());
            }
        }
    }
    paths
}

/// Whether the whole way from HEAD to the file as it is can be made of `changes`, which are newest first.
fn leads_from_head<'c>(
    path: &str,
    changes: impl Iterator<Item = &'c Change>,
    git: &Reader,
    scope: Scope<'_>,
) -> Result<bool> {
    let id = |version: &Option<Version>| version.as_ref().map(|version| version.id.clone());
    let in_head = read::version_in_head(git, git.head()?.commit, path)?;
    // git may convert line ends, so a file can be clean without being HEAD's bytes.
    let without_cr = |version: &Option<Version>| -> Result<Option<Vec<u8>>> {
        let Some(version) = version else { return Ok(None) };
        let content = checkpoints::recorded(scope.store, Some(git), path, version)?;
        Ok(content.bytes.map(|bytes| bytes.into_iter().filter(|byte| *byte != b'\r').collect()))
    };
    let mut reached = id(&read::in_worktree(scope.repo, path)?.map(|content| content.version));
    // A file past the checkpoint limits is known only by its stamp.
    let mut stamp = read::metadata(scope.repo, path).ok().map(|meta| files::stamp(&meta));
    for Change { before, after, .. } in changes {
        if id(after) != reached && (stamp.is_none() || id(after) != stamp) {
            continue;
        }
        stamp = None;
        reached = id(before);
        if reached == id(&in_head) || without_cr(before)? == without_cr(&in_head)? {
            return Ok(true);
        }
    }
    Ok(false)
}

fn nothing_to_commit(wanted: &CommitScope, left_out: &[String]) -> Error {
    let error = |why: &str| Error::failed(format!("There is nothing to commit: {why}."));
    let paths = text::some_of(left_out, 10);
    match wanted {
        _ if left_out.is_empty() => error("no file has changed"),
        CommitScope::Session => error("this session has no uncommitted changes of its own")
            .hint(format!("If the user wants their own changes committed, name them in `paths`: {paths}.")),
        _ => error("those files have not changed, or are ignored").hint(format!("These have: {paths}.")),
    }
}
