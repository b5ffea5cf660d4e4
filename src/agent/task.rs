//! What a run is asked to do, and putting that into the log as prompts and calls.

use super::protocol::Activity;
use super::session::Session;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::text;
use crate::tools::git::calls;
use crate::tools::git::github::queries;
use crate::tools::mcp;
use crate::tools::scope::Scope;
use crate::tools::tool::UserCall;
use crate::types::event::{Event, Source};
use tokio_util::sync::CancellationToken;

const MAX_ISSUE_BYTES: usize = 16_000;
const MAX_FAILED_CHECKS: usize = 5;

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Task {
    Prompt {
        text: String,
        attachments: Vec<Event>,
    },
    /// One call of the user's own, and the words that asked for it.
    Act {
        said: String,
        call: UserCall,
    },
    /// A branch if one is needed, a push, and a pull request with this title.
    PullRequest {
        title: String,
        is_draft: bool,
    },
    FixChecks,
    /// Replaces the history with a summary, which keeps above all what `focus` names.
    Compact {
        focus: String,
    },
    /// Only drops the waiting card.
    Withdraw,
    /// Goes on with a waiting card, or with a run that failed or was stopped.
    Resume,
}

impl Task {
    pub(crate) fn prompt(text: impl Into<String>) -> Self {
        Self::Prompt { text: text.into(), attachments: Vec::new() }
    }

    pub(crate) fn act(said: &str, call: UserCall) -> Self {
        Self::Act { said: said.trim().to_owned(), call }
    }

    pub(super) async fn log(&self, session: &Session, cancel: &CancellationToken) -> Result<()> {
        match self {
            Self::Prompt { text, attachments } => {
                let progress = |line| session.emit(Activity::Progress(line));
                let scope = Scope { launcher: session.launcher(cancel, &progress), ..session.scope(cancel) };
                let (prompt, from_servers) = mcp::attach::resolve(text, scope).await?;
                session.log_prompt(&prompt, &[&attachments[..], &from_servers].concat())?;
                attach_issues(text, session, cancel).await
            }
            Self::Act { said, call } => {
                session.log(Event::Phrase { said: said.clone(), call: call.to_call() })
            }
            Self::PullRequest { title, is_draft } => {
                let mut said = if *is_draft { "/pr --draft" } else { "/pr" }.to_owned();
                for call in calls::pull_request(title, *is_draft, &session.workspace.repo)? {
                    session.log(Event::Phrase { said: std::mem::take(&mut said), call: call.to_call() })?;
                }
                Ok(())
            }
            Self::FixChecks => prompt_to_fix_checks(session, cancel).await,
            Self::Resume | Self::Withdraw | Self::Compact { .. } => Ok(()),
        }
    }
}

async fn prompt_to_fix_checks(session: &Session, cancel: &CancellationToken) -> Result<()> {
    let mut failed = queries::checks_with_details(session.scope(cancel)).await?;
    failed.retain(queries::Check::has_failed);
    if failed.is_empty() {
        return Err(Error::failed("No check has failed on the last push."));
    }
    let describe = |check: &queries::Check| {
        // A log must not be able to end its own quotation, and go on as the user.
        let details = check.details.replace("</failed_check", "<\\/failed_check");
        let text = format!("<failed_check name={:?}>\n{details}\n</failed_check>", check.name);
        Event::Context { source: Source::Attachment, text, note: format!("check {}", check.name) }
    };
    let attachments: Vec<Event> = failed.iter().take(MAX_FAILED_CHECKS).map(describe).collect();
    let names: Vec<&str> = failed.iter().map(|check| check.name.as_str()).collect();
    let names = text::some_of(&names, MAX_FAILED_CHECKS);
    session.log_prompt(&format!("Fix the failed checks: {names}. Reproduce each here first."), &attachments)
}

async fn attach_issues(prompt: &str, session: &Session, cancel: &CancellationToken) -> Result<()> {
    for number in queries::issue_numbers(prompt) {
        session.emit(Activity::Progress(format!("Reading #{number}")));
        match queries::issue(number, session.scope(cancel)).await {
            Ok(None) => {}
            Ok(Some(issue)) => {
                let issue = text::clip(&issue, MAX_ISSUE_BYTES);
                let text = format!("<issue number=\"{number}\">\n{issue}\n</issue>");
                session.log(Event::Context {
                    source: Source::Attachment,
                    text,
                    note: format!("issue #{number}"),
                })?;
            }
            Err(error) if error.kind == ErrorKind::Cancelled => return Err(error),
            Err(error) => session.log(Event::Notice {
                text: format!("#{number} could not be read, so the agent has only its number. {error}"),
            })?,
        }
    }
    Ok(())
}
