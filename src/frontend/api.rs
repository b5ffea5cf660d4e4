//! The public Rust API: one more front end to the same loop.

use crate::agent::protocol::RunPolicy;
use crate::agent::task::Task;
use crate::app::commands::{self, crashed, ending_of};
use crate::app::launch::{self, LaunchOptions};
use crate::app::protocol::{Envelope, Op, Update};
use crate::app::sessions::{self, Handle, Remote};
use crate::base::error::{Error, Result};
use crate::clients::provider::Delta;
use crate::state::journal::SessionChoice;
use crate::tools::embedded::{Embedded, ToolContext, ToolOutcome};
use crate::tools::registry;
use crate::tools::tool::UserCall;
use crate::types::command;
use crate::types::ending::Ending;
use crate::types::event::{self, Decision, Outcome, Status};
use crate::types::message::ToolSpec;
use crate::types::permission::Mode;
use serde_json::Value;
use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::mpsc;
use std::time::Duration;

/// A tool of your own.
#[derive(Clone)]
pub struct Tool(Embedded);

impl Tool {
    /// `schema` is the JSON Schema of the arguments, as the model sees it. A call whose arguments do not
    /// deserialize as `A` never reaches `run`. `run` gets a thread of its own, and 120 seconds.
    pub fn new<A: serde::de::DeserializeOwned + Send + 'static>(
        name: &str,
        description: &str,
        schema: Value,
        run: impl Fn(A, &ToolContext) -> ToolOutcome + Send + Sync + 'static,
    ) -> Self {
        let spec = ToolSpec { name: name.to_owned(), description: description.to_owned(), schema };
        Self(Embedded::typed(spec, Duration::from_secs(120), run))
    }

    /// Says that it changes nothing, so no mode asks about it. Otherwise it is judged like a command.
    #[must_use]
    pub fn read_only(self) -> Self {
        Self(Embedded { is_read_only: true, ..self.0 })
    }

    /// How long a call may take, up to a day.
    #[must_use]
    pub fn timeout(self, timeout: Duration) -> Self {
        Self(Embedded { timeout: timeout.min(Duration::from_secs(86_400)), ..self.0 })
    }
}

/// Sets up an [`Agent`].
#[must_use]
pub struct Builder {
    launch: LaunchOptions,
    tools: Vec<Embedded>,
    phrases: HashMap<String, UserCall>,
}

impl Builder {
    /// A row of the provider table, as for `--provider`.
    pub fn provider(mut self, name: &str) -> Self {
        self.launch.flags.provider = Some(name.to_owned());
        self
    }

    /// As for `--model`.
    pub fn model(mut self, id: &str) -> Self {
        self.launch.flags.model = Some(id.to_owned());
        self
    }

    /// As for `--base-url`.
    pub fn base_url(mut self, url: &str) -> Self {
        self.launch.flags.base_url = Some(url.to_owned());
        self
    }

    /// As for `--mode`.
    pub fn mode(mut self, mode: Mode) -> Self {
        self.launch.mode = Some(mode);
        self
    }

    /// Goes on with a stored session, as for `--session`. The model is offered the tools that it began with.
    pub fn session(mut self, id: &str) -> Self {
        self.launch.session = SessionChoice::Named(id.to_owned());
        self
    }

    /// Offers `tool` to the model.
    pub fn tool(mut self, tool: Tool) -> Self {
        self.tools.push(tool.0);
        self
    }

    /// Makes a prompt that is exactly `words`, letter case and punctuation aside, call `tool` with no model.
    pub fn phrase(mut self, words: &str, tool: &str, arguments: Value) -> Self {
        self.phrases.insert(command::bare(words), UserCall::new(tool, arguments));
        self
    }

    /// Opens the repo and the session. It fails on a bad setting, or on two tools of one name.
    pub fn build(mut self) -> Result<Agent, Error> {
        for tool in self.tools {
            self.launch.tools.add(tool)?;
        }
        let mut notice = None;
        let (install, store) = launch::load(&self.launch.flags, |text| notice = Some(text.to_owned()))?;
        let opened = self.launch.open(install, store)?;
        let session = opened.journal.session.clone();
        let (sender, updates) = mpsc::channel();
        let handle = sessions::spawn(opened, RunPolicy::Embedded, move |update| drop(sender.send(update)))?;
        Ok(Agent { handle, updates, session, notice, phrases: self.phrases, titles: HashMap::new() })
    }
}

/// Something that happened during a run.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Event {
    /// A piece of the answer, as it streams.
    Text(String),
    /// A request failed, for this reason, and will be sent again. The text that it streamed is void.
    Retrying(String),
    /// A whole message from the model.
    Message(String),
    /// A call has ended.
    #[non_exhaustive]
    ToolFinished {
        /// Such as `edit src/main.rs`.
        title: String,
        /// How it ended, and what the model is told.
        outcome: ToolOutcome,
    },
    /// A line for the user from thumb itself.
    Notice(String),
}

/// How a run ended.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct RunOutcome {
    /// As in `thumb run --json`.
    pub status: Status,
    /// The answer, or what went wrong and what to do.
    pub text: String,
    /// The session's id.
    pub session: String,
    /// With [`Status::NeedsApproval`], the id for [`Agent::approve`] and [`Agent::deny`].
    pub approval: Option<String>,
}

/// Stops an agent's current run, from any thread.
#[derive(Clone)]
pub struct Canceller {
    remote: Remote,
    session: String,
}

impl Canceller {
    /// The run ends as [`Status::Cancelled`], and the session can go on.
    pub fn cancel(&self) {
        self.remote.send(&self.session, Op::Stop);
    }
}

/// One session in one repo. Its methods block; dropping it ends whatever its commands left running.
pub struct Agent {
    handle: Handle,
    updates: mpsc::Receiver<Envelope<Update>>,
    session: String,
    notice: Option<String>,
    phrases: HashMap<String, UserCall>,
    titles: HashMap<String, String>,
}

impl Agent {
    /// Starts setting up an agent for the repo that holds `folder`.
    pub fn builder(folder: impl Into<PathBuf>) -> Builder {
        Builder {
            launch: LaunchOptions { folder: Some(folder.into()), ..LaunchOptions::default() },
            tools: Vec::new(),
            phrases: HashMap::new(),
        }
    }

    /// A way to stop this agent's runs.
    pub fn canceller(&self) -> Canceller {
        Canceller { remote: self.handle.remote.clone(), session: self.session.clone() }
    }

    /// Runs a prompt or a phrase to its end.
    pub fn run(&mut self, prompt: &str, on_event: impl FnMut(Event)) -> RunOutcome {
        let op = match self.phrases.get(&command::bare(prompt)) {
            Some(call) => Ok(Op::Start(Task::act(prompt, call.clone()))),
            None => commands::op(prompt, Vec::new()),
        };
        self.finish(op, on_event)
    }

    /// Lets the waiting call run, if it is still exactly what was asked about, and goes on with the run.
    pub fn approve(&mut self, approval: &str, on_event: impl FnMut(Event)) -> RunOutcome {
        self.finish(Ok(Op::Decide { ask: approval.to_owned(), decision: Decision::Approve }), on_event)
    }

    /// Refuses the waiting call and goes on with the run. `note` reaches the model, and answers a question.
    pub fn deny(&mut self, approval: &str, note: &str, on_event: impl FnMut(Event)) -> RunOutcome {
        let decision = Decision::Deny(note.to_owned());
        self.finish(Ok(Op::Decide { ask: approval.to_owned(), decision }), on_event)
    }

    fn finish(&mut self, op: Result<Op, Ending>, mut on_event: impl FnMut(Event)) -> RunOutcome {
        if let Some(notice) = self.notice.take() {
            on_event(Event::Notice(notice));
        }
        let (ending, last_card) = match op {
            Ok(op) => self.follow(op, on_event),
            Err(ending) => (ending, None),
        };
        let approval = last_card.filter(|_| ending.status == Status::NeedsApproval);
        RunOutcome { status: ending.status, text: ending.text, session: self.session.clone(), approval }
    }

    /// Also returns the id of the last card that the run asked with.
    fn follow(&mut self, op: Op, mut on_event: impl FnMut(Event)) -> (Ending, Option<String>) {
        let request = self.handle.remote.send(&self.session, op);
        let mut last_card = None;
        while let Ok(update) = self.updates.recv() {
            match ending_of(update, request) {
                Err(ending) => return (ending, last_card),
                Ok(Update::Delta(Delta::Text(text))) => on_event(Event::Text(text)),
                Ok(Update::Offline { reason, .. }) => on_event(Event::Retrying(reason)),
                Ok(Update::Notice(text)) => on_event(Event::Notice(text)),
                Ok(Update::Logged(logged)) => {
                    if let event::Event::Asked(ask) = &*logged {
                        last_card = Some(ask.id.clone());
                    }
                    if let Some(event) = self.translate(&logged) {
                        on_event(event);
                    }
                }
                Ok(_) => {}
            }
        }
        (crashed(), None)
    }

    fn translate(&mut self, event: &event::Event) -> Option<Event> {
        self.titles.extend(event.calls().map(|call| (call.id.clone(), registry::title(call))));
        match event {
            event::Event::Reply(reply) if !reply.text().is_empty() => Some(Event::Message(reply.text())),
            event::Event::Notice { text } => Some(Event::Notice(text.clone())),
            event::Event::Result(result) => {
                let outcome = match result.outcome {
                    Outcome::Succeeded => ToolOutcome::Succeeded,
                    Outcome::Failed => ToolOutcome::Failed,
                    Outcome::Unknown => ToolOutcome::Unknown,
                };
                Some(Event::ToolFinished {
                    title: self.titles.remove(&result.call).unwrap_or_default(),
                    outcome: outcome(result.output.text.clone()),
                })
            }
            _ => None,
        }
    }
}
