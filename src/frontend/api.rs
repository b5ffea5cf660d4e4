//! The public Rust API: one more front end to the same loop.

use crate::agent::unattended::{self, crashed, ending_of};
use crate::agent::{Handle, Op, Remote, Task, Update};
use crate::app::launch::LaunchOptions;
use crate::base::dirs::Dirs;
use crate::base::error::{Error, Result};
use crate::clients::provider::Delta;
use crate::state::journal::SessionChoice;
use crate::state::store::Store;
use crate::state::workspace::Install;
use crate::tools;
use crate::tools::custom::{Custom, ToolContext, ToolOutcome};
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
pub struct Tool(Custom);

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
        Self(Custom::typed(spec, Duration::from_secs(120), run))
    }

    /// Says that it changes nothing, so no mode asks about it. Otherwise it is judged like a command.
    #[must_use]
    pub fn read_only(self) -> Self {
        Self(Custom { is_read_only: true, ..self.0 })
    }

    /// How long a call may take, up to a day.
    #[must_use]
    pub fn timeout(self, timeout: Duration) -> Self {
        Self(Custom { timeout: timeout.min(Duration::from_secs(86_400)), ..self.0 })
    }
}

/// Sets up an [`Agent`].
#[must_use]
pub struct Builder {
    launch: LaunchOptions,
    phrases: HashMap<String, (String, Value)>,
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
        self.launch.custom.push(tool.0);
        self
    }

    /// Makes a prompt that is exactly `words`, letter case and punctuation aside, call `tool` with no model.
    pub fn phrase(mut self, words: &str, tool: &str, arguments: Value) -> Self {
        self.phrases.insert(command::bare(words), (tool.to_owned(), arguments));
        self
    }

    /// Opens the repo and the session. It fails on a bad setting, or on two tools of one name.
    pub fn build(self) -> Result<Agent, Error> {
        let specs = tools::specs(&self.launch.custom, &Default::default());
        let is_taken = |name: &str| {
            specs.iter().filter(|spec| spec.name == name).count() > 1 || tools::USERS_OWN.contains(&name)
        };
        if let Some(spec) = specs.iter().find(|spec| is_taken(&spec.name)) {
            return Err(Error::usage(format!("There is already a tool named {}.", spec.name))
                .hint("Give yours another name."));
        }
        let install = Install::load(Dirs::from_env()?, &self.launch.flags)?;
        let (store, notice) = Store::open(&install.dirs)?;
        let opened = self.launch.open(install, store)?;
        let (session, (sender, updates)) = (opened.journal.session.clone(), mpsc::channel());
        let handle = opened.spawn(move |update| drop(sender.send(update)))?;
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
pub struct Canceller(Remote);

impl Canceller {
    /// The run ends as [`Status::Cancelled`], and the session can go on.
    pub fn cancel(&self) {
        self.0.send(Op::Stop);
    }
}

/// One session in one repo. Its methods block; dropping it ends whatever its commands left running.
pub struct Agent {
    handle: Handle,
    updates: mpsc::Receiver<Update>,
    session: String,
    notice: Option<String>,
    phrases: HashMap<String, (String, Value)>,
    titles: HashMap<String, String>,
}

impl Agent {
    /// Starts setting up an agent for the repo that holds `folder`.
    pub fn builder(folder: impl Into<PathBuf>) -> Builder {
        Builder {
            launch: LaunchOptions { folder: Some(folder.into()), ..LaunchOptions::default() },
            phrases: HashMap::new(),
        }
    }

    /// A way to stop this agent's runs.
    pub fn canceller(&self) -> Canceller {
        Canceller(self.handle.remote.clone())
    }

    /// Runs a prompt or a phrase to its end.
    pub fn run(&mut self, prompt: &str, on_event: impl FnMut(Event)) -> RunOutcome {
        let op = match self.phrases.get(&command::bare(prompt)) {
            Some((tool, arguments)) => Ok(Op::Start(Task::act(prompt, tool, arguments.clone()))),
            None => unattended::op(prompt, Vec::new()),
        };
        self.finish(op, on_event)
    }

    /// Lets the waiting call run, if it is still exactly what was asked about, and goes on with the run.
    pub fn approve(&mut self, approval: &str, on_event: impl FnMut(Event)) -> RunOutcome {
        self.finish(Ok(Op::Decide { ask: approval.to_owned(), decision: Decision::Approve }), on_event)
    }

    /// Refuses the waiting call and goes on with the run. `note` reaches the model, and answers a question.
    pub fn deny(&mut self, approval: &str, note: &str, on_event: impl FnMut(Event)) -> RunOutcome {
        self.finish(
            Ok(Op::Decide { ask: approval.to_owned(), decision: Decision::Deny(note.to_owned()) }),
            on_event,
        )
    }

    fn finish(&mut self, op: Result<Op, Ending>, mut on_event: impl FnMut(Event)) -> RunOutcome {
        self.notice.take().map(Event::Notice).map(&mut on_event);
        let mut approval = None;
        let ending = op.map(|op| self.handle.remote.send(op)).err().unwrap_or_else(|| {
            loop {
                match self.updates.recv().map_or_else(|_| Err(crashed()), ending_of) {
                    Err(ending) => break ending,
                    Ok(Update::Delta(Delta::Text(text))) => on_event(Event::Text(text)),
                    Ok(Update::Offline { reason, .. }) => on_event(Event::Retrying(reason)),
                    Ok(Update::Logged(event)) => {
                        if let event::Event::Asked(ask) = &*event {
                            approval = Some(ask.id.clone());
                        }
                        self.translate(&event).map(&mut on_event);
                    }
                    Ok(_) => {}
                }
            }
        });
        let approval = approval.filter(|_| ending.status == Status::NeedsApproval);
        RunOutcome { status: ending.status, text: ending.text, session: self.session.clone(), approval }
    }

    fn translate(&mut self, event: &event::Event) -> Option<Event> {
        self.titles.extend(event.calls().map(|call| (call.id.clone(), tools::title(call))));
        match event {
            event::Event::Reply(reply) => {
                Some(reply.text()).filter(|text| !text.is_empty()).map(Event::Message)
            }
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
