//! The diffs that the user reviews, and acting on the hunks that they pick.

use super::effect::Effect;
use super::file_change::{self, as_checked_out, change_of};
use super::scope::Scope;
use super::session_changes;
use super::tool::{Offer, Preparing, Tool, ToolKind, UserCall, parse};
use crate::base::error::{Error, Result};
use crate::base::{secrets, text};
use crate::clients::git::Reader;
use crate::clients::git::changes::{self, FileChange};
use crate::clients::git::history::{self, RemoteBranch};
use crate::clients::git::object::ObjectId;
use crate::clients::git::status::Head;
use crate::clients::git::{Repo, read, walk};
use crate::state::checkpoints;
use crate::system::config::Config;
use crate::types::content::{self, Content};
use crate::types::diff::{self, FileDiff, Hunk};
use crate::types::event::{Card, Evidence, Output};
use crate::types::log::Log;
use crate::types::message::Call;
use crate::types::permission::Risk;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum DiffScope {
    /// The last run that changed files.
    Run,
    Uncommitted,
    Outgoing,
    /// The branch, against its merge base with the branch that it would be merged into.
    Branch,
}

impl DiffScope {
    pub(crate) const ALL: [Self; 4] = [Self::Run, Self::Uncommitted, Self::Outgoing, Self::Branch];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Run => "This run",
            Self::Uncommitted => "Uncommitted",
            Self::Outgoing => "Outgoing",
            Self::Branch => "Branch",
        }
    }

    /// Whether its new side is the worktree, so that hunks can be reverted or committed.
    pub(crate) fn is_live(self) -> bool {
        matches!(self, Self::Run | Self::Uncommitted)
    }

    pub(crate) fn changes(self, scope: Scope<'_>) -> Result<Vec<FileChange>> {
        let Scope { repo, store, .. } = scope;
        match self {
            Self::Run => {
                let own = session_changes::turns(Log(scope.events));
                let Some(turn) = store.last_working_turn(&repo.key(), &own)? else { return Ok(Vec::new()) };
                checkpoints::pairs_since(
                    repo,
                    store,
                    &content::net_changes(&store.edits(&repo.key(), &turn)?),
                )
            }
            Self::Uncommitted => changes::uncommitted(repo, uncommitted_paths(repo)?),
            Self::Outgoing | Self::Branch => {
                let Some(git) = repo.git()? else { return Ok(Vec::new()) };
                let Some((base, tip)) = self.commit_range(&git)? else { return Ok(Vec::new()) };
                changes::between(&git, base, tip)
            }
        }
    }

    /// The commits that `Outgoing` or `Branch` compares, if there is anything to compare.
    pub(crate) fn commit_range(self, git: &Reader) -> Result<Option<(Option<ObjectId>, ObjectId)>> {
        let Head { branch: Some(branch), commit: Some(tip) } = git.head()? else { return Ok(None) };
        let Ok(target) = RemoteBranch::push_target(git, &branch) else { return Ok(None) };
        if self == Self::Branch {
            let base = git
                .setting(&format!("branch.{branch}.thumbBase"))
                .and_then(|name| git.reference(&name))
                .or_else(|| history::default_branch(git, &history::default_remote(git).ok()?)?.tip(git));
            return Ok(base.map(|base| (git.merge_base(&[base, tip]), tip)));
        }
        let outgoing = history::outgoing(git, tip, &target)?;
        Ok((!outgoing.is_empty()).then(|| (history::outgoing_base(git, &outgoing, &target), tip)))
    }
}

/// In a folder with no git, that is every file.
pub(super) fn uncommitted_paths(repo: &Repo) -> Result<Vec<String>> {
    let Some(git) = repo.git()? else { return Ok(walk::all_files(repo)) };
    Ok(git.dirty()?.into_iter().map(|file| file.path).collect())
}

/// A file, or some of its hunks, exactly as the user saw it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Pick {
    pub(crate) path: String,
    /// Hunk ids. A file that has no hunks is picked by its remarks.
    pub(crate) hunks: Vec<String>,
}

impl Pick {
    pub(crate) fn ids(file: &FileDiff) -> Vec<String> {
        if file.hunks.is_empty() { vec![file.remarks()] } else { file.hunks.iter().map(Hunk::id).collect() }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Selection {
    pub(crate) scope: DiffScope,
    pub(crate) picks: Vec<Pick>,
}

pub(super) struct Picked {
    pub(super) file: FileChange,
    pub(super) is_whole: bool,
    pub(super) chosen: Vec<Hunk>,
    others: Vec<Hunk>,
}

pub(super) fn bytes(side: &Option<Content>) -> &[u8] {
    side.as_ref().and_then(|content| content.bytes.as_deref()).unwrap_or_default()
}

impl Selection {
    pub(super) fn resolve(&self, scope: Scope<'_>) -> Result<Vec<Picked>> {
        let current = self.scope.changes(scope)?;
        let mut picked = Vec::new();
        for Pick { path, hunks } in &self.picks {
            let stale = || {
                Error::failed(format!("{path} has changed since you saw it.")).hint("Open the diff again.")
            };
            let file = current.iter().find(|file| file.path == *path).ok_or_else(stale)?;
            let diff = file.diff();
            let ids = Pick::ids(&diff);
            if !self.scope.is_live() || !hunks.iter().all(|id| ids.contains(id)) {
                return Err(stale());
            }
            let is_whole = ids.iter().all(|id| hunks.contains(id));
            let (chosen, others) = diff.hunks.into_iter().partition(|hunk| hunks.contains(&hunk.id()));
            picked.push(Picked { file: file.clone(), is_whole, chosen, others });
        }
        Ok(picked)
    }
}

const REVERT: &str = "revert";

pub(super) struct Revert;

impl Tool for Revert {
    fn name(&self) -> &str {
        REVERT
    }

    fn offer(&self, _: &Config) -> Offer {
        Offer::User
    }

    fn title(&self, _: &Value) -> String {
        REVERT.to_owned()
    }

    fn kind(&self, _: &Value) -> ToolKind {
        ToolKind::Edit
    }

    fn prepare<'a>(&self, arguments: Value, scope: Scope<'a>) -> Preparing<'a> {
        Box::pin(async move { prepare_revert(parse(REVERT, arguments)?, scope).await })
    }

    fn needs_receipt(&self, _: &Value, _: &str) -> bool {
        true
    }
}

pub(crate) fn revert_call(selection: &Selection) -> UserCall {
    UserCall::new(REVERT, json!(selection))
}

pub(crate) fn is_revert(call: &Call) -> bool {
    call.name == REVERT
}

async fn prepare_revert(selection: Selection, scope: Scope<'_>) -> Result<Effect<'_>> {
    let mut planned = Vec::new();
    for Picked { file, is_whole, others, .. } in selection.resolve(scope)? {
        let current = read::in_worktree(scope.repo, &file.path)?;
        let old_path = file.old_path.as_deref().unwrap_or(&file.path);
        if [&file.old, &file.new]
            .into_iter()
            .flatten()
            .any(|content| content.version.mode == content::SUBMODULE)
        {
            return Err(Error::failed(format!(
                "{} is a submodule, at another commit than before.",
                file.path
            ))
            .hint("`git submodule update` takes it back."));
        }
        if current.is_some() && (scope.repo.is_excluded(&file.path) || secrets::appear_in(bytes(&current))) {
            let message = format!(
                "{} is excluded or holds a key, so no copy is kept and a revert could not be undone.",
                file.path
            );
            return Err(Error::failed(message).hint("Edit it yourself, or use git."));
        }
        if [&file.old, &current].into_iter().flatten().any(|content| content.bytes.is_none()) {
            let message =
                format!("{} is too large to revert in a way that can be undone, or was not kept.", file.path);
            return Err(Error::failed(message).hint("Use git."));
        }
        let old = match file.old.clone() {
            Some(content) => Some(as_checked_out(content, old_path, scope).await?),
            None => None,
        };
        if !is_whole {
            let rest = diff::apply(bytes(&old), bytes(&current), &others);
            let reverted = current.as_ref().map(|content| Content::new(rest, content.version.mode));
            planned.push(FileChange::new(&file.path, current, reverted));
        } else if file.old_path.is_some() {
            planned
                .extend([FileChange::new(old_path, None, old), FileChange::new(&file.path, current, None)]);
        } else {
            planned.push(FileChange::new(&file.path, current, old));
        }
    }
    let changes: Vec<_> = planned.iter().map(change_of).collect();
    let names = text::some_of(&planned.iter().map(|file| &file.path).collect::<Vec<_>>(), 5);
    let output = Output {
        changes: changes.clone(),
        is_revert: true,
        ..Output::new(&names, format!("Reverted in {names}; undo brings it back."))
    };
    let exact = changes::fingerprint(&planned);
    let action =
        async move { planned.iter().try_for_each(|file| file_change::apply(file, scope)).map(|()| output) };
    Ok(Effect::new(Risk::Edit, Card::titled("Revert"), &exact, action)
        .with_evidence(Evidence::Files { changes, undo: None })
        .commanded_if(true))
}
