//! What a command means, whether it was typed, spoken or tapped.

use crate::types::effort::Effort;
use crate::types::event::Outcome;
use crate::types::permission::Mode;
use crate::types::schedule::Job;
use serde::{Deserialize, Serialize};
use std::fmt::{self, Display, Formatter};
use std::path::PathBuf;

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Intent {
    Task(TaskCommand),
    Query(QueryCommand),
    Ui(UiCommand),
    /// With what to plan.
    Plan(String),
    PlanOff,
    /// With the skill's name, and the words for it.
    Skill(String),
    Stop,
    Help,
    Quit,
}

/// Starts a run, in every front end.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum TaskCommand {
    Push,
    Pull,
    Undo,
    Redo,
    Retry,
    FixChecks,
    /// Has the model draft `AGENTS.md`.
    Init,
    /// With what the summary should keep.
    Compact(String),
    /// With nothing, or the word that takes it back.
    Trust(String),
    Shell(String),
    Commit(String),
    Branch(String),
    /// A server, a tool of it and its arguments, as far as they were given.
    Mcp(String),
    Publish(String),
    /// With its title.
    OpenPull(String),
    OpenDraftPull(String),
    CheckOutPull(u64),
    Review(Option<ReviewVerdict>, String),
    Schedule(ScheduleCommand),
    /// In plain words, which the model turns into a schedule.
    DescribeSchedule(String),
}

/// How the transcript shows one that was tapped.
impl Display for TaskCommand {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Push => write!(f, "push"),
            Self::Pull => write!(f, "pull"),
            Self::Undo => write!(f, "undo"),
            Self::Redo => write!(f, "redo"),
            Self::Retry => write!(f, "/retry"),
            Self::FixChecks => write!(f, "/fix"),
            Self::Init => write!(f, "/init"),
            Self::Compact(focus) => write!(f, "/compact {focus}"),
            Self::Trust(words) => write!(f, "/trust {words}"),
            Self::Shell(command) => write!(f, "!{command}"),
            Self::Commit(message) => write!(f, "commit: {message}"),
            Self::Branch(name) => write!(f, "/branch {name}"),
            Self::Mcp(words) => write!(f, "/mcp {words}"),
            Self::Publish(target) => write!(f, "/publish {target}"),
            Self::OpenPull(title) => write!(f, "/pr {title}"),
            Self::OpenDraftPull(title) => write!(f, "/pr --draft {title}"),
            Self::CheckOutPull(number) => write!(f, "/pr {number}"),
            Self::Review(_, text) => write!(f, "/review {text}"),
            Self::Schedule(ScheduleCommand::List) => write!(f, "/schedule"),
            Self::Schedule(ScheduleCommand::Add { cron, prompt }) => write!(f, "/schedule {cron} {prompt}"),
            Self::Schedule(ScheduleCommand::AddJob(job)) => write!(f, "/schedule {}", job.name()),
            Self::Schedule(ScheduleCommand::Remove(id)) => write!(f, "/schedule remove {id}"),
            Self::Schedule(ScheduleCommand::Stop(id)) => write!(f, "/schedule stop {id}"),
            Self::DescribeSchedule(words) => write!(f, "/schedule {words}"),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub(crate) enum ReviewVerdict {
    Approve,
    RequestChanges,
    Comment,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum ScheduleCommand {
    List,
    Add { cron: String, prompt: String },
    AddJob(Job),
    Remove(String),
    Stop(String),
}

/// Changes nothing, and is answered in every front end.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum QueryCommand {
    Status,
    Diff,
    Log,
    Context,
    Checks,
    Cost,
}

/// Works only in the full-screen UI.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum UiCommand {
    List(Listing),
    Providers,
    Logins,
    Modes,
    Efforts,
    Themes,
    Skills,
    Memory,
    Todo,
    ToggleOutput,
    /// With its first prompt, if any.
    NewSession(String),
    OpenSession(String),
    /// By its id, or by words that were said in it.
    FindSession(String),
    Rename(String),
    /// With a task to queue, if any.
    Queue(String),
    /// With the id of a queued task.
    Queued(String),
    Handoff,
    /// With a task to start in a new one, or how to end this one.
    Worktree(String),
    /// These two may have the number of a prompt.
    Rewind(String),
    Fork(String),
    /// Has a helper review the diff.
    Critique,
    OpenRepo(String),
    /// With the id of a waiting card, or of a session that may have one.
    OpenCard(String),
    UseModel(String),
    UseProvider(String),
    UseTheme(String),
    /// `Err` has the word that names no mode.
    UseMode(Result<Mode, String>),
    /// `Err` has the word that names no effort.
    UseEffort(Result<Effort, String>),
    Login(String),
    SignIn(String),
    Revoke(String),
    /// A receipt, and what the user found.
    Recover(String, Option<Outcome>),
    Listen,
    HandsFree(bool),
    /// `None` toggles it.
    ReadAloud(Option<bool>),
    Share,
    /// The number of a code block, or 0 for the whole answer.
    Copy(Option<usize>),
    Attach(PathBuf),
    PickFile,
    TakePhoto,
    /// A path, which may end in `:LINE`.
    View(String),
    /// With the folder to list.
    Files(String),
    /// Searches the repo.
    Search(String),
    /// Searches what is on screen: a file, or else the transcript.
    Find(String),
    /// With a path, or nothing for the branch.
    History(String),
    Blame(String),
    /// Gives the terminal to this command, or to the user's shell.
    Terminal(String),
    /// Gives the terminal to `$EDITOR`, for a path that may end in `:LINE`.
    Edit(String),
    /// With the number of the job to follow.
    Jobs(Option<usize>),
    StopJob(usize),
}

/// What there is to pick from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Listing {
    Tasks,
    Sessions,
    /// The sessions that a search found.
    Found,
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
