//! What front ends send to `Sessions`, and what they get back.

use crate::agent::protocol::Activity;
use crate::agent::task::Task;
use crate::app::handoff::Place;
use crate::app::source::{SearchHit, SourceFile};
use crate::app::worktree::Losing;
use crate::base::error::Error;
use crate::clients::git::log::{BlameRange, LogEntry};
use crate::clients::git::status::GitStatus;
use crate::clients::provider::Delta;
use crate::state::memory::skills::Skill;
use crate::state::memory::{self, MemoryEntry};
use crate::state::schedule::queue::QueuedTask;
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
use std::path::PathBuf;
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
    /// Like `Start`, for a session that has not begun, and in a worktree of its own.
    StartApart(Task),
    /// Opens another session with this one's mode and model. This one goes on if it is at work, or else closes.
    Open(Opening),
    EndWorktree(WorktreeEnd),
    Rename(String),
    Queue(QueueOp),
    /// Sends this session to the user's other machines.
    SendHandoff,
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

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Opening {
    New,
    /// A new session in a repo, as the user typed it. One that is not here yet is cloned.
    InRepo(String),
    /// With the session's id.
    Named(String),
    /// With the number of the prompt to stop before.
    Fork(Option<usize>),
    /// A fork that also takes back the file changes of this prompt and later.
    Rewind(usize),
    /// A new session for the handoff that waits on the remote.
    Handoff(Place),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum WorktreeEnd {
    Merge,
    PullRequest,
    Discard(Losing),
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum QueueOp {
    Add(String),
    Remove(String),
    Run,
}

/// A session and its folder, for the full-screen UI.
#[derive(Debug, Clone)]
pub(crate) struct SessionState {
    pub(crate) events: Vec<Arc<Event>>,
    pub(crate) root: PathBuf,
    pub(crate) repo_name: String,
    /// The repo's earlier prompts.
    pub(crate) prompts: Vec<String>,
    /// As `Op::SaveReview` left it.
    pub(crate) review: Option<serde_json::Value>,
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
    /// Those that hold these words, or the one with this id.
    Sessions(String),
    /// What a discard of this session's worktree would lose.
    WorkAtRisk,
    /// What to ask a helper that is to review this diff.
    Critique(DiffScope),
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
    /// The id of the session that was asked for, or that has the card.
    Session(String),
    WorkAtRisk(Vec<String>),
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
    /// This session has not begun, and another is at work in its folder.
    pub(crate) is_folder_busy: bool,
    /// The folder is a task's own worktree.
    pub(crate) is_worktree: bool,
}

#[derive(Debug, Clone)]
pub(crate) enum Update {
    /// The envelope's session is open, with these events.
    Opened(Vec<Arc<Event>>),
    /// The envelope's session is now the one on screen.
    Switched {
        state: Box<SessionState>,
        mode: Mode,
        draft: String,
    },
    /// The envelope's session has been opened anew, as after a move to another folder.
    Moved(Box<SessionState>),
    /// The envelope's session was left at rest, and another process may now have it.
    Closed,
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
    /// It is no news of the envelope's session.
    QueuedTaskEnded(QueuedTask),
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
