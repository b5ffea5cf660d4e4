//! What front ends send to `Sessions`, and what they get back.

use crate::agent::protocol::Activity;
use crate::agent::task::Task;
use crate::app::source::{SearchHit, SourceFile};
use crate::base::error::Error;
use crate::clients::git::log::{BlameRange, LogEntry};
use crate::clients::git::status::GitStatus;
use crate::clients::provider::Delta;
use crate::state::journal::SessionChoice;
use crate::state::memory::skills::Skill;
use crate::state::memory::{self, MemoryEntry};
use crate::state::store::RunRequest;
use crate::system::process::LiveOutput;
use crate::tools::git::github::queries::{Check, Discussion};
use crate::tools::jobs::JobInfo;
use crate::tools::review::DiffScope;
use crate::types::command::{Intent, Listing};
use crate::types::diff::FileDiff;
use crate::types::ending::Ending;
use crate::types::event::{Ask, Decision, Event, Outcome};
use crate::types::need::NeedRequest;
use crate::types::permission::Mode;
use crate::types::settings::ModelChoice;
use reqwest::Url;
use std::sync::Arc;
use std::time::Instant;
use tokio::sync::mpsc::UnboundedSender;

/// Tells one op from every other that this process has sent.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct RequestId(pub(crate) u64);

/// An op or an update, and the session that it belongs to.
#[derive(Debug, Clone)]
pub(crate) struct Envelope<T> {
    pub(crate) session: Arc<str>,
    /// An op's own id. On an update, that of the op which it answers or whose run it is part of.
    pub(crate) request: Option<RequestId>,
    pub(crate) body: T,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Op {
    /// Starts a run or, during one, reaches the model at its next step.
    Start(Task),
    /// Like `Start`, at most once for the request's id.
    Once(Task, RunRequest),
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
    /// Opens another session with this one's mode and model, beside it or in its place.
    Open {
        choice: SessionChoice,
        replaces: bool,
    },
    Reconcile {
        receipt: String,
        outcome: Outcome,
        note: String,
    },
    Revoke(String),
    /// Something outside thumb may have changed the repo.
    Refresh,
    StopJob(usize),
    Memory {
        id: String,
        choice: memory::MemoryChoice,
    },
    SaveDraft(String),
    SavePrompt(String),
    SaveReview(String),
    Account(AccountOp),
}

/// A `need` is told once it has been met, and the call that waits for it goes on.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum AccountOp {
    /// Checks it first.
    StoreKey {
        name: String,
        key: String,
        need: Option<NeedRequest>,
    },
    SignIn(String),
    SetGitIdentity {
        name: String,
        email: String,
        need: NeedRequest,
    },
}

#[derive(Debug, Clone)]
pub(crate) enum AccountUpdate {
    /// A call waits for this.
    Needs(NeedRequest),
    /// A sign-in waits for the browser, or for its address through `paste`. Dropping that gives it up.
    Page {
        name: String,
        page: Url,
        paste: UnboundedSender<String>,
    },
    /// A key or a sign-in has been stored.
    Ready {
        name: String,
        note: String,
    },
    Failed(Error),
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
    Cost,
    /// By its path, or by the end of it.
    File(String),
    Search(String),
    /// A name's definitions and uses.
    Name(String),
    /// Of this path, or with none of the branch.
    History(String),
    Commit(String),
    Blame(String),
    Jobs,
    /// These two cost a request to the model.
    DraftCommit(Vec<FileDiff>),
    DraftPullRequest,
}

/// A row of a listing, and what picking it does, if anything.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Item {
    pub(crate) label: String,
    pub(crate) detail: String,
    pub(crate) intent: Option<Intent>,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Answer {
    Text(String),
    Checks(Vec<Check>),
    Diff(DiffScope, Vec<FileDiff>),
    Discussion(Option<Discussion>),
    Files(Vec<String>),
    /// With what came of a decision, if they follow one.
    Memory {
        entries: Vec<MemoryEntry>,
        done: Option<String>,
    },
    Skills(Vec<Skill>),
    List(Listing, Vec<Item>),
    /// The session that has the card, and its repo unless that is this one.
    Session {
        id: String,
        repo: Option<String>,
    },
    /// A card whose session another process has.
    Card(Box<Ask>),
    File(SourceFile),
    /// What was asked for as a file.
    Folder(String),
    Hits {
        hits: Vec<SearchHit>,
        /// There may be more.
        is_cut: bool,
    },
    History(Vec<LogEntry>),
    /// With the rest of its message.
    Commit(LogEntry, String, Vec<FileDiff>),
    Blame(Vec<BlameRange>),
    Jobs(Vec<JobInfo>),
    Draft(Option<String>),
}

/// What decides the status row and the buttons.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct RepoStatus {
    pub(crate) git: GitStatus,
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
    /// The envelope's session is open, with these events.
    Opened(Vec<Arc<Event>>),
    Logged(Arc<Event>),
    Delta(Delta),
    Offline {
        until: Instant,
        reason: String,
    },
    Progress(String),
    Running {
        call: String,
        output: LiveOutput,
    },
    Aside(Arc<Event>),
    Jobs(Vec<JobInfo>),
    Window(u64),
    Repo(RepoStatus),
    /// How many cards wait in other sessions.
    InboxSize(usize),
    /// What needs attention, for the home screen.
    Brief(Vec<String>),
    Answer(Answer),
    Account(AccountUpdate),
    /// A line for the user that is no part of the session.
    Notice(String),
    /// An op was refused or a query failed. No run has ended.
    Problem(Error),
    /// A task was not taken up, and nothing of it was logged.
    Refused(Task, Error),
    Ended(Ending),
}

impl From<Activity> for Update {
    fn from(activity: Activity) -> Self {
        match activity {
            Activity::Logged(event) => Self::Logged(event),
            Activity::Delta(delta) => Self::Delta(delta),
            Activity::Offline { until, reason } => Self::Offline { until, reason },
            Activity::Progress(line) => Self::Progress(line),
            Activity::Running { call, output } => Self::Running { call, output },
            Activity::Aside(event) => Self::Aside(event),
            Activity::Window(tokens) => Self::Window(tokens),
            Activity::Ended(ending) => Self::Ended(ending),
        }
    }
}
