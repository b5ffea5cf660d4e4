//! The user's and the repo's command hooks, at each point of a session. `gate.rs` has those around a call.

mod common_call;
mod fire;
mod gate;

pub(crate) use gate::Gate;

use crate::agent::session::Session;
use crate::base::error::{Error, Result};
use crate::base::text;
use crate::state::setup::Setup;
use crate::system::config::hooks::HookEvent;
use crate::types::event::{Event, Source};
use fire::{Occasion, Verdict};
use serde_json::{Value, json};
use std::time::Duration;
use tokio_util::sync::CancellationToken;

/// A hook that never lets a run end would spend without limit.
const MOST_STOPS_BLOCKED: usize = 8;
/// For all of them, since the user is waiting to leave.
const SESSION_END_DEADLINE: Duration = Duration::from_secs(3);

/// Says once in a session what is wrong in the settings, or waits for trust.
fn warn(session: &Session, setup: &Setup<'_>) -> Result<()> {
    setup.warnings()?.into_iter().try_for_each(|text| fire::tell_once(session, text))
}

async fn fire_plain(
    session: &Session,
    event: HookEvent,
    trigger: Option<&str>,
    fields: Value,
    cancel: &CancellationToken,
) -> Result<Verdict> {
    let setup = Setup::of(&session.workspace)?;
    let hooks = setup.hooks(event, |hook| hook.matches(trigger.as_slice()))?;
    Occasion { session, event, cancel }.fire(&hooks, || fields).await
}

fn log_context(session: &Session, verdict: &Verdict, source: Source) -> Result<()> {
    let as_event = |text: &String| Event::Context { source, text: text.clone(), note: "a hook".to_owned() };
    session.log_all(verdict.context.iter().map(as_event))
}

/// Whether a hook must see a prompt before it is logged.
pub(crate) fn screens_prompts(session: &Session) -> Result<bool> {
    Ok(!Setup::of(&session.workspace)?.hooks(HookEvent::UserPromptSubmit, |_| true)?.is_empty())
}

/// Runs before a prompt is logged, and fails if a hook blocks it. `is_first` is for this process.
pub(crate) async fn before_prompt(
    session: &Session,
    prompt: &str,
    is_first: bool,
    cancel: &CancellationToken,
) -> Result<()> {
    let setup = Setup::of(&session.workspace)?;
    warn(session, &setup)?;
    if setup.is_empty() {
        return Ok(());
    }
    if is_first {
        let is_resumed = session.with_log(|log| log.latest_prompts().next().is_some());
        start_session(session, if is_resumed { "resume" } else { "startup" }, cancel).await?;
    }
    let verdict =
        fire_plain(session, HookEvent::UserPromptSubmit, None, json!({"prompt": prompt}), cancel).await?;
    if let Some(reason) = verdict.halt.as_ref().or(verdict.block.as_ref()) {
        return Err(Error::failed(format!("A hook blocked that prompt, so it was not sent: {reason}")));
    }
    log_context(session, &verdict, Source::Attachment)
}

async fn start_session(session: &Session, source: &str, cancel: &CancellationToken) -> Result<()> {
    let verdict =
        fire_plain(session, HookEvent::SessionStart, Some(source), json!({"source": source}), cancel).await?;
    verdict.check_halt()?;
    log_context(session, &verdict, Source::Attachment)
}

pub(crate) async fn before_summary(
    session: &Session,
    trigger: &str,
    cancel: &CancellationToken,
) -> Result<()> {
    let fields = json!({"trigger": trigger, "custom_instructions": ""});
    fire_plain(session, HookEvent::PreCompact, Some(trigger), fields, cancel).await?.check_halt()
}

pub(crate) async fn after_summary(
    session: &Session,
    trigger: &str,
    cancel: &CancellationToken,
) -> Result<()> {
    fire_plain(session, HookEvent::PostCompact, Some(trigger), json!({"trigger": trigger}), cancel)
        .await?
        .check_halt()?;
    start_session(session, "compact", cancel).await
}

/// The model has answered. True if a hook sends it back to work, which it has done `blocked` times in this run.
pub(crate) async fn before_stop(
    session: &Session,
    answer: &str,
    blocked: usize,
    cancel: &CancellationToken,
) -> Result<bool> {
    let setup = Setup::of(&session.workspace)?;
    warn(session, &setup)?;
    let hooks = setup.hooks(HookEvent::Stop, |_| true)?;
    if hooks.is_empty() {
        return Ok(false);
    }
    let fields = || json!({"last_assistant_message": answer, "stop_hook_active": blocked > 0});
    let verdict = Occasion { session, event: HookEvent::Stop, cancel }.fire(&hooks, fields).await?;
    if let Some(reason) = verdict.halt {
        return session
            .log(Event::Notice { text: format!("A hook ended the run: {reason}") })
            .map(|()| false);
    }
    let Some(reason) = verdict.block else { return Ok(false) };
    if blocked == MOST_STOPS_BLOCKED {
        let text = format!("A Stop hook still objects after {blocked} tries, so the run ends: {reason}");
        return session.log(Event::Notice { text }).map(|()| false);
    }
    session.log(Event::Notice {
        text: format!("A hook sent the agent back: {}", text::one_line(&reason, 200)),
    })?;
    let text = format!("[A hook says that you are not done yet.]\n{reason}");
    session.log(Event::Context { source: Source::Note, text, note: String::new() }).map(|()| true)
}

pub(crate) async fn end_session(session: &Session) {
    let cancel = CancellationToken::new();
    let firing =
        fire_plain(session, HookEvent::SessionEnd, Some("other"), json!({"reason": "other"}), &cancel);
    // Nobody is left to tell of a failure. Dropping the hooks ends their processes.
    if tokio::time::timeout(SESSION_END_DEADLINE, firing).await.is_err() {
        // This ends their watch, under which the user's next edit would pass for the agent's.
        let _ = session.memory().new_candidates();
    }
}
