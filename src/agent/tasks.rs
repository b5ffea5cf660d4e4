//! Putting a task into the log, as the prompts and calls that the loop then works through.

use super::run::Run;
use super::{Agent, Task, Update};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::text;
use crate::clients::git::history::{self, RemoteBranch};
use crate::clients::git::status::Head;
use crate::tools::github::looks;
use crate::types::event::{Event, Source};
use crate::types::message::Call;
use serde_json::{Value, json};

const MAX_ISSUE_BYTES: usize = 16_000;

impl Agent {
    /// Refuses a task that cannot work, before any of it is logged.
    pub(super) fn check_ready(&self, task: &Task) -> Result<()> {
        let is_for_model = match task {
            Task::Prompt { text, .. } => self.expand(text).map(|_| true)?,
            Task::FixChecks => true,
            Task::Resume if self.with_log(|log| log.waiting().is_some()) => false,
            Task::Resume if self.with_log(|log| log.latest_prompts().next().is_none()) => {
                return Err(Error::failed("There is no run to go on with."));
            }
            Task::Resume => true,
            Task::Act { .. } | Task::PullRequest(_) | Task::Withdraw => false,
        };
        if is_for_model { self.check_model() } else { Ok(()) }
    }

    pub(super) async fn log_task(&self, task: &Task, run: &Run) -> Result<()> {
        match task {
            Task::Prompt { text, attachments } => {
                let text = &self.expand(text)?;
                self.log_prompt(text, attachments)?;
                self.attach_issues(text, run).await
            }
            Task::Act { said, tool, arguments } => self.log_phrase(said, tool, arguments),
            Task::PullRequest(title) => self.log_pull_request(title),
            Task::FixChecks => {
                let failed: Vec<_> = looks::checks(self.scope(&run.cancel))
                    .await?
                    .into_iter()
                    .filter(looks::Check::has_failed)
                    .collect();
                if failed.is_empty() {
                    return Err(Error::failed("No check has failed on the last push."));
                }
                let attachment = |check: &looks::Check| Event::Context {
                    source: Source::Attachment,
                    text: format!("<failed_check name={:?}>\n{}\n</failed_check>", check.name, check.details),
                    note: format!("check {}", check.name),
                };
                let names: Vec<&str> = failed.iter().map(|check| check.name.as_str()).collect();
                let prompt = format!(
                    "Fix the failed checks: {}. Reproduce each here first.",
                    text::some_of(&names, 5)
                );
                self.log_prompt(&prompt, &failed.iter().take(5).map(attachment).collect::<Vec<_>>())
            }
            Task::Resume | Task::Withdraw => Ok(()),
        }
    }

    pub(super) fn log_prompt(&self, text: &str, attachments: &[Event]) -> Result<()> {
        self.log(Event::Prompt { text: text.trim().to_owned() })?;
        attachments.iter().try_for_each(|attachment| self.log(attachment.clone()))
    }

    pub(super) fn log_phrase(&self, said: &str, tool: &str, arguments: &Value) -> Result<()> {
        let call = Call {
            id: text::new_id(),
            name: tool.to_owned(),
            arguments: arguments.to_string(),
            ..Call::default()
        };
        self.log(Event::Phrase { said: said.to_owned(), call })
    }

    async fn attach_issues(&self, prompt: &str, run: &Run) -> Result<()> {
        for number in looks::issue_numbers(prompt) {
            self.emit(Update::Progress(format!("Reading #{number}")));
            match looks::issue(number, self.scope(&run.cancel)).await {
                Ok(None) => {}
                Ok(Some(issue)) => {
                    let text = format!(
                        "<issue number=\"{number}\">\n{}\n</issue>",
                        text::clip(&issue, MAX_ISSUE_BYTES)
                    );
                    self.log(Event::Context {
                        source: Source::Attachment,
                        text,
                        note: format!("issue #{number}"),
                    })?;
                }
                Err(error) if error.kind == ErrorKind::Cancelled => return Err(error),
                Err(error) => self.log(Event::Notice {
                    text: format!("#{number} could not be read, so the agent has only its number. {error}"),
                })?,
            }
        }
        Ok(())
    }

    /// From the default branch, a new one comes first. Each call has its own card.
    fn log_pull_request(&self, title: &str) -> Result<()> {
        let git = self.workspace.repo.require_git()?;
        let (head, remote) = (Head::read(&git)?, history::default_remote(&git)?);
        let (Some(branch), Some(tip)) = (&head.branch, head.commit) else {
            return Err(Error::failed("A pull request needs a branch with commits.")
                .hint("Say `/branch NAME`, and commit."));
        };
        let target = RemoteBranch::push_target(&git, branch)?;
        let mut said = "/pr";
        if history::default_branch(&git, &remote).as_ref() == Some(&target) {
            let oldest =
                history::outgoing(&git, tip, &target)?.last().map(history::subject).ok_or_else(|| {
                    Error::failed(format!(
                        "{branch} is the default branch, and has nothing that is not pushed."
                    ))
                    .hint("Say `/branch NAME`, commit there, then `/pr`.")
                })?;
            let name = branch_name(if title.is_empty() { &oldest } else { title });
            self.log_phrase(
                std::mem::take(&mut said),
                "git",
                &json!({"action": "branch", "name": name, "create": true}),
            )?;
        }
        self.log_phrase(said, "git", &json!({"action": "push"}))?;
        self.log_phrase("", "git", &json!({"action": "pr", "message": title}))
    }
}

fn branch_name(title: &str) -> String {
    let words = title.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).take(5);
    let slug = words.collect::<Vec<_>>().join("-").to_lowercase();
    if slug.is_empty() { format!("change-{}", text::new_id()) } else { slug }
}
