//! The queue, while the UI is open. A second thumb runs it, as Android's job would, and outlives this one.

use super::updates::UpdateSender;
use crate::agent::protocol::RunSettings;
use crate::app::protocol::{QueueOp, Update};
use crate::base::error::{Error, Result};
use crate::base::text;
use crate::state::schedule::queue::{self, QueueOptions, QueuedTask};
use crate::state::workspace::{Context, Workspace};
use crate::system::phone::{Capability, relaunch};
use crate::types::event::Status;
use std::cell::Cell;
use std::process::Stdio;
use std::time::Duration;
use tokio::sync::Notify;

const FIRST_WAIT: Duration = Duration::from_secs(5);
const LONGEST_WAIT: Duration = Duration::from_secs(120);

#[derive(Default)]
pub(super) struct QueueRunner {
    is_running: Cell<bool>,
    /// Ends a wait: something has changed that may let a task run.
    pub(super) wake: Notify,
}

impl QueueRunner {
    pub(super) async fn perform(
        &self,
        op: QueueOp,
        workspace: &Workspace,
        settings: RunSettings,
        sender: &UpdateSender,
    ) -> Result<()> {
        let context = Context::new(workspace);
        let tell = |line: &str| sender.send(None, Update::Notice(line.to_owned()));
        match op {
            QueueOp::Add(prompt) => {
                let RunSettings { model, mode, limits } = settings;
                let options = QueueOptions { mode, flags: model.flags().clone(), limits, worktree: false };
                let repo = workspace.install.repo(workspace.repo.home().as_ref())?;
                let (_, notes) = queue::add(&prompt, &repo, options, context).await?;
                tell(&format!("Queued: {}", text::headline(&prompt, 100)));
                if Capability::Jobs.is_present() {
                    notes.iter().for_each(|note| tell(note));
                } else if !self.is_running.get() {
                    tell("The queue runs while thumb is open, or with `thumb queue run`.");
                }
            }
            QueueOp::Remove(id) => {
                queue::remove(&id, context).await?;
                tell("Removed from the queue.");
                return Ok(());
            }
            QueueOp::Run => {}
        }
        self.wake.notify_one();
        if self.is_running.replace(true) {
            return Ok(());
        }
        let outcome = self.run_until_empty(workspace, sender).await;
        self.is_running.set(false);
        outcome
    }

    async fn run_until_empty(&self, workspace: &Workspace, sender: &UpdateSender) -> Result<()> {
        let can_run = |task: &QueuedTask| matches!(task.state, "queued" | "paused");
        let mut wait = FIRST_WAIT;
        loop {
            let mut waiting = queue::list(&workspace.store)?;
            waiting.retain(can_run);
            if waiting.is_empty() {
                return Ok(());
            }
            let _ = tokio::time::timeout(wait, self.wake.notified()).await;
            wait = LONGEST_WAIT.min(wait * 2);
            run_once().await?;
            let (mut ended, rest): (Vec<_>, Vec<_>) =
                queue::list(&workspace.store)?.into_iter().partition(|task| task.is_over);
            ended.retain(|task| waiting.iter().any(|earlier| earlier.id == task.id));
            let has_given_up = ended.last().is_some_and(|task| task.state == Status::Failed.name());
            ended.into_iter().for_each(|task| sender.send(None, Update::QueuedTaskEnded(task)));
            // A key that is refused would use up the rest as well.
            if has_given_up && rest.iter().any(can_run) {
                return Err(Error::failed("The rest of the queue waits.").hint("Run it from /tasks."));
            }
        }
    }
}

/// A task that has to wait stays queued, so the exit code adds nothing.
async fn run_once() -> Result<()> {
    let program = relaunch::own_program()?;
    let mut command = tokio::process::Command::new(&program);
    command.args(["queue", "run"]).current_dir("/").process_group(0);
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    command.status().await.map(drop).map_err(|error| Error::io("start", &program, &error))
}
