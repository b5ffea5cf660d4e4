//! What front ends send to the agent, and what they get back.

use crate::base::error::Error;
use crate::clients::git::status::Standing;
use crate::clients::provider::Delta;
use crate::state::journal::SessionChoice;
use crate::state::memory::skills::Skill;
use crate::state::memory::{self, Entry};
use crate::state::store::Request;
use crate::tools::github::looks::{Check, Discussion};
use crate::tools::github::{self, LineComment, Verdict};
use crate::tools::review::DiffScope;
use crate::types::command::Verb;
use crate::types::diff::FileDiff;
use crate::types::ending::Ending;
use crate::types::event::{Ask, Decision, Event, Outcome};
use crate::types::permission::Mode;
use crate::types::settings::ModelChoice;
use serde_json::{Value, json};
use std::sync::Arc;
use std::time::Instant;

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Op {
    /// Starts a run or, during one, reaches the model at its next step.
    Start(Task),
    /// Like `Start`, at most once for the request's id.
    Once(Task, Request),
    /// Like `Start`, in plan mode.
    Planned(Task),
    Decide {
        ask: String,
        decision: Decision,
    },
    /// A decision on a card of a session that another process has.
    Post {
        ask: String,
        decision: Decision,
    },
    Stop,
    Query(Query),
    Plan(bool),
    SetMode(Mode),
    SetModel(ModelChoice),
    Open(SessionChoice),
    Reconcile {
        receipt: String,
        outcome: Outcome,
        note: String,
    },
    Revoke(String),
    Memory {
        id: String,
        verdict: memory::Verdict,
    },
    SaveDraft(String),
    SavePrompt(String),
    SaveReview(String),
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Task {
    Prompt {
        text: String,
        attachments: Vec<Event>,
    },
    /// One call of the user's own: a tool's name and arguments.
    Act {
        said: String,
        tool: String,
        arguments: Value,
    },
    /// A branch if one is needed, a push, and a pull request with this title.
    PullRequest(String),
    FixChecks,
    /// Only drops the waiting card.
    Withdraw,
    /// Goes on with a waiting card, or with a run that failed or was stopped.
    Resume,
}

impl Task {
    pub(crate) fn prompt(text: impl Into<String>) -> Self {
        Self::Prompt { text: text.into(), attachments: Vec::new() }
    }

    pub(crate) fn act(said: &str, tool: &str, arguments: Value) -> Self {
        Self::Act { said: said.trim().to_owned(), tool: tool.to_owned(), arguments }
    }

    /// The task that a phrase stands for, if it is one that acts. `comments` go with a review.
    pub(crate) fn of(said: &str, verb: Verb, words: &str, comments: &[LineComment]) -> Option<Self> {
        let git = |arguments| Self::act(said, "git", arguments);
        let github = |action: github::GitHubAction| Self::act(said, "github", json!(action));
        Some(match verb {
            Verb::Push => git(json!({"action": "push"})),
            Verb::Pull => git(json!({"action": "pull"})),
            Verb::Commit => git(json!({"action": "commit", "message": words, "all": true})),
            Verb::Branch => git(json!({"action": "branch", "name": words})),
            Verb::Shell => Self::act(said, "bash", json!({"command": words})),
            Verb::Undo => Self::act(said, "undo", json!({})),
            Verb::Redo => Self::act(said, "redo", json!({})),
            Verb::Publish => github(github::GitHubAction::Publish { target: words.to_owned() }),
            Verb::Pr => match words.trim_start_matches('#').parse() {
                Ok(number) => github(github::GitHubAction::Checkout { number }),
                Err(_) => Self::PullRequest(words.to_owned()),
            },
            Verb::Review => {
                let (first, rest) = words.split_once(char::is_whitespace).unwrap_or((words, ""));
                let (verdict, text) = match crate::types::command::bare(first).as_str() {
                    "approve" => (Verdict::Approve, rest),
                    "changes" => (Verdict::RequestChanges, rest),
                    "comment" => (Verdict::Comment, rest),
                    _ => (Verdict::Comment, words),
                };
                github(github::GitHubAction::Review {
                    verdict,
                    text: text.trim().to_owned(),
                    comments: comments.to_vec(),
                })
            }
            Verb::Schedule => match super::agenda::schedule_call(words) {
                Some(arguments) => Self::act(said, "schedule", arguments),
                None => Self::prompt(format!("Schedule this: {words}")),
            },
            Verb::Fix => Self::FixChecks,
            Verb::Retry => Self::Resume,
            _ => return None,
        })
    }
}

/// A question that changes nothing, and can be asked during a run.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Query {
    Status,
    Log,
    Context,
    Checks,
    /// `None` is the first scope that has changes.
    Diff(Option<DiffScope>),
    Discussion,
    Files,
    /// Where the card with this id can be decided, or the scheduled run read.
    Card(String),
    Memory,
    Skills,
    List(Listing),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Listing {
    Sessions,
    Branches,
    Models,
    Pulls,
    Grants,
    Inbox,
    Brief,
    Schedules,
    Unknowns,
    Repos,
    GitHubRepos,
    Attachable,
}

/// A row of a picker. Picking it is the same as saying `command`.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Item {
    pub(crate) label: String,
    pub(crate) detail: String,
    pub(crate) command: String,
}

impl Item {
    pub(crate) fn new(
        label: impl Into<String>,
        detail: impl Into<String>,
        command: impl Into<String>,
    ) -> Self {
        Self { label: label.into(), detail: detail.into(), command: command.into() }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Answer {
    Text(String),
    Standing(Situation),
    Checks(Vec<Check>),
    Diff(DiffScope, Vec<FileDiff>),
    Discussion(Option<Discussion>),
    Files(Vec<String>),
    /// With what came of a decision, if they follow one.
    Memory {
        entries: Vec<Entry>,
        done: Option<String>,
    },
    Skills(Vec<Skill>),
    List(Listing, Vec<Item>),
    /// For the home screen.
    Brief(Vec<Item>),
    /// How many cards wait in other sessions.
    InboxSize(usize),
    /// The session that has the card, and its repo unless that is this one.
    Session {
        id: String,
        repo: Option<String>,
    },
    /// A card whose session another process has.
    Card(Box<Ask>),
}

/// What decides the status row and the buttons.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Situation {
    pub(crate) standing: Standing,
    pub(crate) has_remote: bool,
    pub(crate) is_on_github: bool,
    pub(crate) is_on_default_branch: bool,
    pub(crate) can_undo: bool,
    pub(crate) can_redo: bool,
    pub(crate) unknown_effects: usize,
    /// Memory candidates and lessons.
    pub(crate) candidates: usize,
    pub(crate) skills: Vec<Skill>,
    /// Another session of this repo has a card waiting, or was cut off.
    pub(crate) unfinished_session: Option<String>,
}

#[derive(Debug, Clone)]
pub(crate) enum Update {
    /// Another session, with this id, is now the current one.
    Opened(String, Vec<Arc<Event>>),
    Logged(Arc<Event>),
    Delta(Delta),
    /// The request failed, and will be sent again at `until`. Whatever it streamed is void.
    Offline {
        until: Instant,
        reason: String,
    },
    /// The newest line from a command, a clone or a model that is loading.
    Progress(String),
    /// The model's context window, in tokens.
    Window(u64),
    Answer(Answer),
    /// A line for the user that is no part of the session.
    Notice(String),
    /// An op was refused or a query failed. No run has ended.
    Problem(Error),
    /// A task was not taken up, and nothing of it was logged.
    Refused(Task, Error),
    Ended(Ending),
}
