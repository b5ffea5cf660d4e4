//! What a tool is.

use super::effect::Effect;
use super::scope::Scope;
use crate::base::error::{Error, Result};
use crate::base::text;
use crate::system::config::Config;
use crate::types::message::{Call, ToolSpec};
use crate::types::permission::Risk;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use std::pin::Pin;

pub(crate) type Preparing<'a> = Pin<Box<dyn Future<Output = Result<Effect<'a>>> + 'a>>;

/// `arguments` is a JSON object, and if the model wrote it, it has been repaired. Only `prepare` may refuse it.
pub(crate) trait Tool {
    fn name(&self) -> &str;

    fn offer(&self, config: &Config) -> Offer;

    /// For a tool that the repo has a say in.
    fn offer_in(&self, scope: Scope<'_>) -> Offer {
        self.offer(&scope.install.config)
    }

    /// The call's line in the transcript: "edit src/date.rs".
    fn title(&self, arguments: &Value) -> String;

    fn kind(&self, arguments: &Value) -> ToolKind;

    fn detail(&self, _arguments: &Value) -> Option<CallDetail> {
        None
    }

    /// Whether such a call may overlap the looks around it, if it turns out to need no card and no receipt.
    fn may_overlap(&self, arguments: &Value) -> bool {
        self.kind(arguments) == ToolKind::Look
    }

    /// Checks the call and changes nothing. It runs again after each wait for the user.
    fn prepare<'a>(&self, arguments: Value, scope: Scope<'a>) -> Preparing<'a>;

    /// The lowest risk at which `prepare` gives such a call a receipt. `replay` has only the arguments to go by.
    fn least_risk(&self, arguments: &Value) -> Risk {
        match self.kind(arguments) {
            ToolKind::Look => Risk::Look,
            ToolKind::Edit => Risk::Edit,
            _ => Risk::Act,
        }
    }

    /// Whether such a call cannot have succeeded, with this result, and had no receipt. For `replay`.
    fn needs_receipt(&self, arguments: &Value, _result: &str) -> bool {
        !matches!(self.kind(arguments), ToolKind::Look | ToolKind::Edit)
    }
}

/// What a call runs or writes, for the transcript and for lessons.
pub(crate) enum CallDetail {
    Command(String),
    Edit { path: String, old: String, new: String },
    Write { path: String, content: String },
}

/// Who may call a tool.
pub(crate) enum Offer {
    /// Every byte of the spec is sent with every request.
    Model(ToolSpec),
    /// Only the user's commands and taps.
    User,
    /// Nobody, for this reason.
    Off(Error),
}

impl Offer {
    pub(super) fn to_model(name: &str, description: &str, required: &[&str], properties: Value) -> Self {
        let mut schema = json!({"type": "object", "properties": properties});
        if !required.is_empty() {
            schema["required"] = required.into();
        }
        Self::Model(ToolSpec { name: name.to_owned(), description: description.to_owned(), schema })
    }
}

/// What a call sets out to do. Code outside a tool's module goes by this, never by its name.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum ToolKind {
    /// Reads, or talks to the user.
    Look,
    /// Changes files that it names beforehand.
    Edit,
    /// Runs code that may change any file, so it gets a checkpoint before and after.
    Command,
    /// Moves the worktree to other commits, or changes a branch.
    Checkout,
    Commit,
    Push,
    PullRequest,
    /// Acts outside the repo.
    External,
}

impl ToolKind {
    /// Whether it takes work a step towards other people.
    pub(crate) fn ships(self) -> bool {
        matches!(self, Self::Commit | Self::Push | Self::PullRequest)
    }

    pub(crate) fn takes_grants(self) -> bool {
        matches!(self, Self::Command | Self::Push)
    }
}

/// A call for the user to make. Each tool's module has a function for each of its own.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct UserCall {
    pub(crate) tool: String,
    pub(crate) arguments: Value,
}

impl UserCall {
    pub(crate) fn new(tool: &str, arguments: Value) -> Self {
        Self { tool: tool.to_owned(), arguments }
    }

    pub(crate) fn to_call(&self) -> Call {
        Call {
            id: text::new_id(),
            name: self.tool.clone(),
            arguments: self.arguments.to_string(),
            ..Call::default()
        }
    }
}

pub(super) fn parse<T: DeserializeOwned>(tool: &str, arguments: Value) -> Result<T> {
    serde_path_to_error::deserialize(arguments).map_err(|error| {
        let cause = text::headline(&error.to_string(), 300);
        Error::failed(format!("Invalid arguments for {tool}: {cause}."))
            .hint("The call did not run. Correct it and send it again.")
    })
}

/// The first of these arguments that is text, or nothing.
pub(super) fn first_text<'a>(arguments: &'a Value, keys: &[&str]) -> &'a str {
    keys.iter().find_map(|key| arguments[key].as_str()).unwrap_or_default()
}

/// The schema of an argument of one JSON type.
pub(super) fn of_type(name: &str) -> Value {
    json!({"type": name})
}

/// Fails if the `deny` setting forbids any of these commands.
pub(super) fn check_deny(commands: &[Vec<String>], config: &Config) -> Result<()> {
    let Some(rule) = config.deny.iter().find(|rule| commands.iter().any(|words| rule.matches(words))) else {
        return Ok(());
    };
    Err(Error::failed(format!("Refused: the `deny` setting forbids `{}`.", rule.written))
        .hint("Only config.toml can change that."))
}
