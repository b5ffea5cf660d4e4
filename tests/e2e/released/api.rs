//! The released Rust API, item by item. Whatever would break a user's program fails to compile here.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::fmt::{Debug, Display};
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};
use thumb::{
    Agent, Builder, Canceller, Error, Event, Mode, RunOutcome, Status, Tool, ToolContext, ToolOutcome,
};

macro_rules! implements {
    ($type:ty: $($bounds:tt)+) => {{
        fn check<T: $($bounds)+>() {}
        check::<$type>();
    }};
}

/// The auto traits are the easiest to lose: one new private field is enough.
#[test]
fn each_type_keeps_its_traits() {
    implements!(Agent: Send + Unpin + 'static);
    implements!(Builder: Send + Sync + Unpin + 'static);
    implements!(Tool: Clone + Send + Sync + Unpin + 'static);
    implements!(Canceller: Clone + Send + Sync + Unpin + UnwindSafe + RefUnwindSafe + 'static);
    implements!(ToolContext: Debug + Clone + Send + Sync + Unpin + UnwindSafe + RefUnwindSafe + 'static);
    implements!(Error: std::error::Error + Debug + Display + Clone + From<git2::Error>);
    implements!(Error: Send + Sync + Unpin + UnwindSafe + RefUnwindSafe + 'static);
    implements!(Event: Debug + Clone + PartialEq);
    implements!(Event: Send + Sync + Unpin + UnwindSafe + RefUnwindSafe + 'static);
    implements!(RunOutcome: Debug + Clone + PartialEq);
    implements!(RunOutcome: Send + Sync + Unpin + UnwindSafe + RefUnwindSafe + 'static);
    implements!(ToolOutcome: Debug + Clone + Eq);
    implements!(ToolOutcome: Send + Sync + Unpin + UnwindSafe + RefUnwindSafe + 'static);
    implements!(Status: Debug + Copy + Eq + Serialize + DeserializeOwned);
    implements!(Status: Send + Sync + Unpin + UnwindSafe + RefUnwindSafe + 'static);
    implements!(Mode: Debug + Copy + Default + Eq + Serialize + DeserializeOwned + clap::ValueEnum);
    implements!(Mode: Send + Sync + Unpin + UnwindSafe + RefUnwindSafe + 'static);
}

#[test]
fn each_function_keeps_its_signature() {
    let _: fn() -> ExitCode = thumb::main;

    let _: fn(Tool) -> Tool = Tool::read_only;
    let _: fn(Tool, Duration) -> Tool = Tool::timeout;
    let _: fn(&ToolContext) -> &str = ToolContext::idempotency_key;
    let _: fn(&ToolContext) -> Instant = ToolContext::deadline;
    let _: fn(&ToolContext) -> bool = ToolContext::is_cancelled;

    let _: fn(Builder, &str) -> Builder = Builder::provider;
    let _: fn(Builder, &str) -> Builder = Builder::model;
    let _: fn(Builder, &str) -> Builder = Builder::base_url;
    let _: fn(Builder, &str) -> Builder = Builder::session;
    let _: fn(Builder, Mode) -> Builder = Builder::mode;
    let _: fn(Builder, Tool) -> Builder = Builder::tool;
    let _: fn(Builder, &str, &str, Value) -> Builder = Builder::phrase;
    let _: fn(Builder) -> Result<Agent, Error> = Builder::build;

    let _: fn(&Agent) -> Canceller = Agent::canceller;
    let _: fn(&Canceller) = Canceller::cancel;
    let _: fn(Status) -> u8 = Status::exit_code;
}

/// Each argument has only the traits that the release asked for, so a tighter bound fails.
#[test]
fn generic_functions_ask_for_no_more() {
    fn _tool<A: DeserializeOwned + Send + 'static>(
        text: &str,
        run: impl Fn(A, &ToolContext) -> ToolOutcome + Send + Sync + 'static,
    ) -> Tool {
        Tool::new::<A>(text, text, json!({}), run)
    }
    fn _builder(folder: impl Into<PathBuf>) -> Builder {
        Agent::builder(folder)
    }
    fn _run(agent: &mut Agent, prompt: &str, on_event: impl FnMut(Event)) -> RunOutcome {
        agent.run(prompt, on_event)
    }
    fn _approve(agent: &mut Agent, approval: &str, on_event: impl FnMut(Event)) -> RunOutcome {
        agent.approve(approval, on_event)
    }
    fn _deny(agent: &mut Agent, approval: &str, note: &str, on_event: impl FnMut(Event)) -> RunOutcome {
        agent.deny(approval, note, on_event)
    }
}

#[test]
fn each_field_and_variant_keeps_its_type() {
    fn _outcome(outcome: RunOutcome) -> (Status, String, String, Option<String>) {
        let RunOutcome { status, text, session, approval, .. } = outcome;
        (status, text, session, approval)
    }
    fn _finished(event: Event) -> Option<(String, ToolOutcome)> {
        match event {
            Event::ToolFinished { title, outcome, .. } => Some((title, outcome)),
            _ => None,
        }
    }
    // Users may match this one with no wildcard, so it can gain no variant.
    fn _text(outcome: ToolOutcome) -> String {
        match outcome {
            ToolOutcome::Succeeded(text) | ToolOutcome::Failed(text) | ToolOutcome::Unknown(text) => text,
        }
    }
    let _: [fn(String) -> ToolOutcome; 3] =
        [ToolOutcome::Succeeded, ToolOutcome::Failed, ToolOutcome::Unknown];
    let _: [fn(String) -> Event; 4] = [Event::Text, Event::Retrying, Event::Message, Event::Notice];
}

#[test]
fn statuses_and_modes_keep_their_names_and_numbers() {
    let statuses = [
        (Status::Done, "done", 0),
        (Status::Failed, "failed", 1),
        (Status::NeedsApproval, "needs_approval", 3),
        (Status::Limit, "limit", 4),
        (Status::Unknown, "unknown", 5),
        (Status::Cancelled, "cancelled", 130),
    ];
    for (position, (status, name, code)) in statuses.into_iter().enumerate() {
        assert_eq!(json!(status), name);
        assert_eq!(Status::deserialize(json!(name)).unwrap(), status);
        assert_eq!(status.exit_code(), code);
        assert_eq!(status as usize, position);
    }
    let modes = [(Mode::Strict, "strict"), (Mode::Review, "review"), (Mode::Auto, "auto")];
    for (position, (mode, name)) in modes.into_iter().enumerate() {
        assert_eq!(json!(mode), name);
        assert_eq!(Mode::deserialize(json!(name)).unwrap(), mode);
        assert_eq!(clap::ValueEnum::from_str(name, false), Ok(mode));
        assert_eq!(mode as usize, position);
    }
    assert_eq!(Mode::default(), Mode::Review);
}
