//! Ending a task's worktree in one step: the runs that it takes, and then the removal.

use crate::agent::task::Task;
use crate::app::protocol::WorktreeEnd;
use crate::app::worktree::{self, Losing};
use crate::base::error::{Error, Result};
use crate::state::store::Worktree;
use crate::state::workspace::{Context, Workspace};

pub(super) struct WorktreeEnding {
    pub(super) worktree: Worktree,
    end: WorktreeEnd,
    /// The runs that are left, last first.
    runs: Vec<Task>,
}

impl WorktreeEnding {
    pub(super) fn plan(end: WorktreeEnd, session: &str, workspace: &Workspace) -> Result<Self> {
        let Workspace { repo, store, .. } = workspace;
        let worktree = store
            .worktree_at(&repo.key())?
            .ok_or_else(|| Error::failed("This task has no worktree of its own."))?;
        let title = store.session(session)?.map_or_else(|| worktree.branch.clone(), |found| found.title);
        let mut runs = Vec::new();
        if end == WorktreeEnd::PullRequest {
            runs.push(worktree::pull_request_task("", false));
        }
        if !matches!(end, WorktreeEnd::Discard(_)) {
            runs.extend(worktree::commit_task(&worktree, &title, Context::new(workspace))?);
        }
        Ok(Self { worktree, end, runs })
    }

    pub(super) fn next_run(&mut self) -> Option<Task> {
        self.runs.pop()
    }

    /// Once none of its sessions is open. Returns what to tell the user.
    pub(super) async fn finish(&self, context: Context<'_>) -> Result<String> {
        match self.end {
            WorktreeEnd::Merge => worktree::merge(&self.worktree, context).await,
            WorktreeEnd::PullRequest => worktree::discard(&self.worktree, Losing::Nothing, context).await,
            WorktreeEnd::Discard(losing) => worktree::discard(&self.worktree, losing, context).await,
        }
    }
}
