//! Having the model draft a commit's message or a pull request, outside any run.

use super::session::Session;
use crate::base::error::Result;
use crate::base::{secrets, text};
use crate::clients::git::{changes, history};
use crate::clients::provider::Model;
use crate::state::policy::secret_scan;
use crate::tools::git::inspect;
use crate::tools::review::DiffScope;
use crate::types::diff::FileDiff;
use crate::types::event::Event;
use crate::types::message::{Message, Request};
use std::time::Duration;
use tokio_util::sync::CancellationToken;

const DEADLINE: Duration = Duration::from_secs(20);
const MAX_DIFF_BYTES: usize = 8000;
const MAX_DRAFT_BYTES: usize = 4000;
const SYSTEM: &str =
    "You write for a git repository. Reply with only the text that is asked for: no quotes, no preamble.";

/// `None` if no model is at hand, or it gave nothing in time.
pub(crate) async fn commit_message(
    files: Vec<FileDiff>,
    session: &Session,
    model: &Model,
) -> Result<Option<String>> {
    let recent = inspect::recent(&session.workspace.repo).unwrap_or_default();
    let request = format!(
        "<recent_commits>\n{}\n</recent_commits>\nWrite the commit message for this diff, in the style of those: a \
         subject of at most 60 characters and, only if it needs one, a blank line and a short body that says why.",
        text::clip(&recent, 800)
    );
    ask(&request, files, session, model).await
}

/// Its title is the first line. One commit whose message has a body already says it all.
pub(crate) async fn pull_request(session: &Session, model: &Model) -> Result<Option<String>> {
    let never = CancellationToken::new();
    let git = session.workspace.repo.require_git()?;
    let Some((base, tip)) = DiffScope::Branch.commit_range(&git)? else { return Ok(None) };
    let commits = history::commits(&git, tip, base.as_slice(), 30)?;
    if commits.is_empty() || matches!(&commits[..], [only] if !only.body().is_empty()) {
        return Ok(None);
    }
    let messages: Vec<&str> = commits.iter().rev().map(|commit| commit.message.trim()).collect();
    let request = format!(
        "<commits>\n{}\n</commits>\nWrite the pull request for these commits: a title of at most 60 characters, a \
         blank line, and a few sentences on what changes and why.",
        text::clip(&messages.join("\n---\n"), 3000)
    );
    ask(&request, changes::diffs(&DiffScope::Branch.changes(session.scope(&never))?), session, model).await
}

async fn ask(
    request: &str,
    files: Vec<FileDiff>,
    session: &Session,
    model: &Model,
) -> Result<Option<String>> {
    // A draft is not worth starting a model on the device for.
    if model.check().is_err() || (model.is_local() && session.with_log(|log| log.last_reply().is_none())) {
        return Ok(None);
    }
    let mut files = inspect::for_model(files, &session.workspace.repo);
    secret_scan::mask(&mut files);
    let share = (MAX_DIFF_BYTES / files.len().max(1)).max(200);
    let diff: Vec<String> = files.iter().map(|file| text::clip(&file.unified(), share)).collect();
    let task = session.with_log(|log| log.latest_prompts().next().map(|prompt| text::clip(prompt, 500)));
    let task = task.map(|task| format!("<last_task>\n{task}\n</last_task>\n")).unwrap_or_default();
    let prompt = format!("{task}<diff>\n{}\n</diff>\n{request}", text::clip(&diff.concat(), MAX_DIFF_BYTES));
    let prompt = secrets::scan::mask(&secrets::redact(&prompt));
    let never = CancellationToken::new();
    let exchange = async {
        let client = model.connect(session.launcher(&never, &drop)).await.ok()?;
        let messages = &[Message::User(prompt.into())];
        Some(client.stream(Request { system: SYSTEM, messages, ..Request::default() }, &mut drop).await)
    };
    let (usage, draft) = match tokio::time::timeout(DEADLINE, exchange).await {
        Ok(Some(Ok(reply))) => (reply.usage, Some(tidy(&reply.text())).filter(|_| !reply.was_refused())),
        Ok(Some(Err(failure))) => (*failure.usage, None),
        Ok(None) | Err(_) => return Ok(None),
    };
    session.log(Event::Drafted { usage })?;
    Ok(draft.filter(|draft| !draft.is_empty()))
}

/// Without the fence or the heading that a model adds all the same.
fn tidy(reply: &str) -> String {
    let cleaned = text::clean(reply);
    let mut draft = cleaned.trim();
    if let Some((_, inside)) = draft.strip_prefix("```").and_then(|fenced| fenced.split_once('\n')) {
        draft = inside.trim_end_matches('`').trim();
    }
    let draft = draft.trim_start_matches("# ").trim_start_matches("Title: ");
    draft[..draft.floor_char_boundary(MAX_DRAFT_BYTES)].to_owned()
}
