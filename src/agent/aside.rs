//! A command that the user runs while a run is under way.
//!
//! The log has room for one open effect, and that is the run's. So this one has no receipt and no checkpoint,
//! like a command in another terminal. The model gets its output at the next step.

use super::protocol::Activity;
use super::session::Session;
use crate::base::error::{Error, Result};
use crate::base::{secrets, text};
use crate::state::checkpoints::UserWork;
use crate::system::attach;
use crate::system::process::Launcher;
use crate::tools::registry;
use crate::tools::scope::Scope;
use crate::types::event::{CallResult, Event, Outcome, Output};
use crate::types::message::Call;
use crate::types::permission::Risk;
use tokio_util::sync::CancellationToken;

pub(crate) async fn run(
    session: &Session,
    said: String,
    call: Call,
    cancel: &CancellationToken,
) -> Result<()> {
    session.emit(Activity::Aside(Event::Phrase { said, call: call.clone() }.into()));
    let mut output = execute(session, &call, cancel)
        .await
        .unwrap_or_else(|error| Output::new("", error.to_string()).failing());
    output.text = secrets::redact(&output.text).into_owned();
    let name = format!("what the user ran meanwhile: {}", registry::title(&call));
    let told = attach::of_text(&name, &output.text);
    let outcome = if output.is_failure { Outcome::Failed } else { Outcome::Succeeded };
    let result = CallResult { call: call.id, receipt: None, outcome, not_run: None, output };
    session.emit(Activity::Aside(Event::Result(result).into()));
    match told {
        Event::Context { source, text, .. } if session.with_log(|log| log.is_running()) => {
            session.log(Event::Context { source, text, note: "its output, for the agent".to_owned() })
        }
        _ => Ok(()),
    }
}

async fn execute(session: &Session, call: &Call, cancel: &CancellationToken) -> Result<Output> {
    let events = session.events();
    let marker = text::new_id();
    let scope = session.scope(cancel);
    let scope =
        Scope { events: &events, launcher: Launcher { receipt: Some(&marker), ..scope.launcher }, ..scope };
    let effect = session.tools.prepare(call, scope).await?;
    if effect.risk == Risk::Grave {
        return Err(Error::failed("This needs a card, so it did not run.")
            .hint("Say it again once the run has ended."));
    }
    let _work = (effect.risk > Risk::Look).then(|| UserWork::begin(&scope.repo.root));
    let watch = session.jobs.watch(&marker);
    session.emit(Activity::Running { call: call.id.clone(), output: watch.output.clone() });
    effect.execute().await
}
