//! Tools that a program embedding thumb adds. They pass through the same policy and receipts.

use super::effect::Effect;
use super::repair;
use super::scope::Scope;
use super::tool::{Offer, Preparing, Tool, ToolKind, first_text, parse};
use crate::base::error::{Error, ErrorKind, Result};
use crate::system::config::Config;
use crate::types::event::{Card, Output};
use crate::types::message::ToolSpec;
use serde_json::Value;
use std::sync::Arc;
use std::time::{Duration, Instant};
use tokio_util::sync::CancellationToken;

/// How long a tool that was told to stop has to say how it ended.
const GRACE: Duration = Duration::from_millis(50);

/// How a tool's call ended, with the text that the model is sent.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ToolOutcome {
    /// It happened.
    Succeeded(String),
    /// It did not happen, and may be tried again.
    Failed(String),
    /// It may have happened. The run ends, and `thumb recover` lists it.
    Unknown(String),
}

/// What a tool is told about one call.
#[derive(Debug, Clone)]
pub struct ToolContext {
    key: String,
    deadline: Instant,
    cancel: CancellationToken,
}

impl ToolContext {
    /// Unique to this call, and stored before the tool starts. `thumb recover` shows it as the id.
    /// Hand it to any service that takes an idempotency key.
    pub fn idempotency_key(&self) -> &str {
        &self.key
    }

    /// When thumb stops waiting. A tool that has not returned by then has an unknown outcome.
    pub fn deadline(&self) -> Instant {
        self.deadline
    }

    /// True once the run was stopped or the deadline has passed. Check it in any loop.
    pub fn is_cancelled(&self) -> bool {
        self.cancel.is_cancelled()
    }
}

/// A call with its arguments checked, ready to run on a thread of its own.
pub(crate) type BoundCall = Box<dyn FnOnce(&ToolContext) -> ToolOutcome + Send>;

#[derive(Clone)]
pub(crate) struct Embedded {
    pub(crate) spec: ToolSpec,
    pub(crate) is_read_only: bool,
    pub(crate) timeout: Duration,
    pub(crate) bind: Arc<dyn Fn(Value) -> Result<BoundCall> + Send + Sync>,
}

impl Embedded {
    pub(crate) fn typed<A: serde::de::DeserializeOwned + Send + 'static>(
        spec: ToolSpec,
        timeout: Duration,
        run: impl Fn(A, &ToolContext) -> ToolOutcome + Send + Sync + 'static,
    ) -> Self {
        let name = spec.name.clone();
        let run = Arc::new(run);
        let bind = Arc::new(move |arguments| {
            let arguments = parse::<A>(&name, arguments)?;
            let run = run.clone();
            Ok(Box::new(move |context: &ToolContext| run(arguments, context)) as BoundCall)
        });
        Self { spec, is_read_only: false, timeout, bind }
    }
}

impl Tool for Embedded {
    fn name(&self) -> &str {
        &self.spec.name
    }

    fn offer(&self, _: &Config) -> Offer {
        Offer::Model(self.spec.clone())
    }

    fn title(&self, arguments: &Value) -> String {
        title(self.name(), arguments)
    }

    fn kind(&self, _: &Value) -> ToolKind {
        if self.is_read_only { ToolKind::Look } else { ToolKind::Command }
    }

    /// Even one that only reads has a receipt, and only one of those is open at a time.
    fn may_overlap(&self, _: &Value) -> bool {
        false
    }

    fn prepare<'a>(&self, arguments: Value, scope: Scope<'a>) -> Preparing<'a> {
        // What the tool takes as it stands is never changed.
        let (bound, arguments) = match (self.bind)(arguments.clone()) {
            Ok(bound) => (Ok(bound), arguments),
            Err(_) => {
                let repaired = repair::by_schema(&arguments, &self.spec.schema);
                ((self.bind)(repaired.clone()), repaired)
            }
        };
        let card = Card { body: format!("{arguments:#}"), ..Card::titled(format!("Use {}", self.name())) };
        let risk = self.least_risk(&arguments);
        let timeout = self.timeout;
        Box::pin(async move {
            Ok(Effect::new(risk, card, "", execute(bound?, timeout, scope)).commanded_if(scope.by_user))
        })
    }
}

/// For a tool that thumb does not know, by the usual names of what a call is about.
pub(super) fn title(name: &str, arguments: &Value) -> String {
    format!("{name} {}", first_text(arguments, &["pattern", "glob", "path", "question", "capability"]))
}

async fn execute(bound: BoundCall, timeout: Duration, scope: Scope<'_>) -> Result<Output> {
    let cancel = scope.launcher.cancel.child_token();
    let key = scope.launcher.receipt.unwrap_or_default().to_owned();
    let context = ToolContext { key, deadline: Instant::now() + timeout, cancel: cancel.clone() };
    let (sender, mut receiver) = tokio::sync::oneshot::channel();
    std::thread::spawn(move || sender.send(bound(&context)));
    let outcome = match tokio::time::timeout(timeout, cancel.run_until_cancelled(&mut receiver)).await {
        Ok(Some(outcome)) => outcome.ok(),
        _ => {
            cancel.cancel();
            tokio::time::timeout(GRACE, receiver).await.ok().and_then(Result::ok)
        }
    };
    match outcome {
        Some(ToolOutcome::Succeeded(text)) => Ok(Output::new("", text)),
        Some(ToolOutcome::Failed(text)) => Err(Error::failed(text)),
        Some(ToolOutcome::Unknown(text)) => Err(Error::new(ErrorKind::Unknown, text)),
        None => Err(Error::new(
            ErrorKind::Unknown,
            "The tool ran out of time, was stopped or panicked before it said how it ended.",
        )),
    }
}
