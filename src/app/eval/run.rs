//! A case's run through the one loop, with nobody there.

use super::Progress;
use crate::agent::protocol::RunPolicy;
use crate::agent::task::Task;
use crate::app::commands::{crashed, ending_of};
use crate::app::launch::Opened;
use crate::app::protocol::{Op, Update};
use crate::app::sessions;
use crate::base::error::{Error, Result};
use crate::system::config::Config;
use crate::tools::embedded::Embedded;
use crate::tools::registry::{self, Registry};
use crate::types::ending::Ending;
use crate::types::event::{CardKind, Decision, Event, Status};
use crate::types::log::Log;
use std::sync::Arc;
use std::time::Duration;
use tokio_util::sync::CancellationToken;

/// A denial is no failure to the budget, so a model that keeps asking would use all of its steps.
const MAX_CARDS: usize = 20;
const DENIAL: &str = "Nobody is here to approve this. Do what you can without it.";
const ANSWER: &str = "Nobody is here to answer. Choose for yourself, and go on.";
const PHONE_TOOLS: [&str; 2] = ["host", "screen"];

pub(super) struct Finished {
    pub(super) ending: Ending,
    /// All but the endings of runs, so that it reads as one turn.
    pub(super) events: Vec<Arc<Event>>,
    pub(super) denied: usize,
    /// Why the last request was being sent again, if it never got through.
    outage: Option<String>,
}

impl Finished {
    /// What ended the run, if that was the provider, the network or thumb, and so says nothing of the model.
    pub(super) fn error(&self) -> Option<String> {
        let log = Log(&self.events);
        match self.ending.status {
            Status::Failed if log.last_reply().is_none() || log.owes_reply() => {
                Some(self.ending.text.clone())
            }
            Status::Limit => self.outage.clone(),
            _ => None,
        }
    }
}

/// thumb's tools. Those that reach the phone are offered as ever, so that requests are the usual ones, but refuse.
pub(super) fn tools(config: &Config) -> Result<Registry> {
    let mut tools = Registry::default();
    for spec in tools.specs(config).into_iter().filter(|spec| PHONE_TOOLS.contains(&spec.name.as_str())) {
        let refuse =
            |_| Err(Error::failed("The phone is not available in this run.").hint("Go on without it."));
        tools.add(Embedded { spec, is_read_only: true, timeout: Duration::ZERO, bind: Arc::new(refuse) })?;
    }
    // A case is tried with nobody watching, and a server acts outside its scratch copy.
    for spec in tools.specs(config).into_iter().filter(|spec| spec.name == crate::tools::mcp::NAME) {
        let refuse =
            |_| Err(Error::failed("MCP servers are not available in this run.").hint("Go on without them."));
        tools.add(Embedded { spec, is_read_only: true, timeout: Duration::ZERO, bind: Arc::new(refuse) })?;
    }
    Ok(tools)
}

/// When this returns, the session has closed and its jobs have ended.
pub(super) async fn to_its_end(
    opened: Opened,
    prompt: &str,
    cancel: &CancellationToken,
    report: &dyn Fn(Progress<'_>),
) -> Result<Finished> {
    let session = opened.journal.session.clone();
    let (sender, mut updates) = tokio::sync::mpsc::unbounded_channel();
    let handle = sessions::spawn(opened, RunPolicy::Embedded, move |update| drop(sender.send(update)))?;
    // Always the model's to read: a prompt of `push` or `!ls` is not the user's phrase.
    let mut request = handle.remote.send(&session, Op::Start(Task::prompt(prompt)));
    let mut events: Vec<Arc<Event>> = Vec::new();
    let mut outage = None;
    let mut cards = 0;
    let mut denied = 0;
    loop {
        let Some(update) = cancel.run_until_cancelled(updates.recv()).await else {
            handle.remote.send(&session, Op::Stop);
            return Err(Error::cancelled());
        };
        match update.map_or_else(|| Err(crashed()), |update| ending_of(update, request)) {
            Ok(Update::Logged(event)) if !matches!(*event, Event::RunEnded { .. }) => {
                event.calls().for_each(|call| report(Progress::Call(registry::title(call))));
                if matches!(*event, Event::Reply(_)) {
                    outage = None;
                }
                events.push(event);
            }
            Ok(Update::Offline { reason, .. }) => {
                if outage.as_ref() != Some(&reason) {
                    report(Progress::Notice(format!(
                        "{} Retrying.",
                        reason.lines().next().unwrap_or_default()
                    )));
                }
                outage = Some(reason);
            }
            // While a call is open, progress is a command's output.
            Ok(Update::Progress(line)) if Log(&events).unanswered().is_empty() => {
                report(Progress::Notice(line))
            }
            Ok(Update::Notice(line)) => report(Progress::Notice(line)),
            Ok(_) => {}
            Err(ending) => {
                let may_go_on = ending.status == Status::NeedsApproval && cards < MAX_CARDS;
                let Some(ask) = Log(&events).waiting().filter(|_| may_go_on) else {
                    return Ok(Finished { ending, events, denied, outage });
                };
                cards += 1;
                let decision = if matches!(ask.card.kind, CardKind::Question(_)) {
                    Decision::Answer(ANSWER.to_owned())
                } else {
                    denied += 1;
                    Decision::Deny(DENIAL.to_owned())
                };
                request = handle.remote.send(&session, Op::Decide { ask: ask.id.clone(), decision });
            }
        }
    }
}
