//! The event log, which is the session: the transcript, the model's history and every resumption
//! are derived from it. These types are the stored format: add fields and variants, and never change one.

mod card;
mod legacy;
mod result;

pub(crate) use card::{Ask, Card, CardKind, Decision, Editable, Lapse, Shipment};
pub(crate) use result::{CallResult, NotRun, Output};

use crate::types::content::Change;
use crate::types::message::{Call, Image, Reply, ToolSpec, Usage};
use crate::types::permission::{Mode, Risk};
use crate::types::settings::{Limits, ModelChoice};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(crate) enum Event {
    /// Fixed for the session, which keeps the prompt cache warm and thinking signatures valid.
    Preamble {
        system: String,
        tools: Vec<ToolSpec>,
    },
    /// The provider's web search is among the session's tools.
    WebSearchOffered,
    /// A run that picks up a waiting approval keeps the `turn` of the run that asked. `flags` are
    /// the model flags that it was given, which a later process uses unless it has its own.
    RunStarted {
        turn: String,
        mode: Mode,
        flags: ModelChoice,
        wants_reply: bool,
        /// The budget that starts here. With `None` the run goes on spending the last one.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        limits: Option<Limits>,
    },
    /// During a run. It holds from the next call.
    ModeChanged {
        mode: Mode,
    },
    /// Logged at once. It reaches the model at the next `Step`.
    Prompt {
        text: String,
    },
    Context {
        source: Source,
        text: String,
        note: String,
    },
    Image {
        name: String,
        image: Image,
    },
    /// A model request begins.
    Step,
    Reply(Reply),
    /// What a request used that was refused, lost or stopped.
    RequestFailed {
        usage: Usage,
    },
    /// What it took to have the model draft a commit's message or a pull request.
    Drafted {
        usage: Usage,
    },
    /// A helper's request was answered. What a helper says and reads is not kept.
    HelperStep {
        usage: Usage,
    },
    HelperCall {
        title: String,
    },
    /// The text of a reply that was stopped. It is shown, and never sent back.
    Partial {
        text: String,
    },
    /// A call that the user made, by a phrase or a tap.
    Phrase {
        said: String,
        call: Call,
    },
    Asked(Ask),
    Decided {
        ask: String,
        decision: Decision,
    },
    Receipt(Receipt),
    Result(CallResult),
    Reconciled {
        receipt: String,
        title: String,
        outcome: Outcome,
        note: String,
    },
    Snapshot {
        id: i64,
    },
    Planning {
        on: bool,
    },
    /// The history before this is replaced by `summary`.
    Compacted {
        summary: String,
        usage: Usage,
    },
    /// The thinking before this is no longer sent.
    ThinkingDropped,
    /// The memory and instructions before this are no longer sent, nor the thinking that is signed with them.
    MemoryDropped,
    /// The images before this are no longer sent.
    ImagesDropped,
    /// To save data, images and long outputs from before the last `kept_replies` are no longer sent.
    Trimmed {
        kept_replies: usize,
        /// Their thinking goes too.
        drops_thinking: bool,
    },
    Notice {
        text: String,
    },
    RunEnded {
        status: Status,
        text: String,
        #[serde(default, alias = "is_paused", deserialize_with = "legacy::interruption")]
        interruption: Option<Interruption>,
        /// How long it worked, without its waits.
        #[serde(default)]
        seconds: u64,
    },
}

impl Event {
    /// Reads a stored row.
    pub(crate) fn decode(json: &str) -> serde_json::Result<Self> {
        serde_json::from_str(json).map(legacy::with_typed_outcomes)
    }

    pub(crate) fn usage(&self) -> Option<&Usage> {
        match self {
            Self::Reply(Reply { usage, .. })
            | Self::Compacted { usage, .. }
            | Self::Drafted { usage }
            | Self::HelperStep { usage }
            | Self::RequestFailed { usage } => Some(usage),
            _ => None,
        }
    }

    /// A run that stops at a card can be taken up, so its turn goes on.
    pub(crate) fn ends_turn(&self) -> bool {
        matches!(self, Self::RunEnded { status, .. } if *status != Status::NeedsApproval)
    }

    /// The calls that this event makes, the model's or the user's.
    pub(crate) fn calls(&self) -> impl Iterator<Item = &Call> {
        let (reply, own) = match self {
            Self::Reply(reply) => (Some(reply), None),
            Self::Phrase { call, .. } => (None, Some(call)),
            _ => (None, None),
        };
        reply.into_iter().flat_map(Reply::calls).chain(own)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Source {
    Instructions,
    Memory,
    RepoState,
    Attachment,
    /// thumb's own word to the model.
    Note,
}

/// Why a run ended before its work did, through no choice of the user's.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Interruption {
    /// A scheduled run goes on from here at the next tick.
    Paused,
    /// Its process died or could not write, and a later one closed the run.
    Killed,
}

/// How a run ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Status {
    /// The model answered, or the phrase did its job.
    Done,
    /// An error ended it.
    Failed,
    /// A call waits for a decision, and has not run.
    NeedsApproval,
    /// A budget ran out. The session can go on.
    Limit,
    /// An effect started, and whether it happened cannot be known.
    Unknown,
    /// It was stopped.
    Cancelled,
}

impl Status {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Done => "done",
            Self::Failed => "failed",
            Self::NeedsApproval => "needs_approval",
            Self::Limit => "limit",
            Self::Unknown => "unknown",
            Self::Cancelled => "cancelled",
        }
    }

    /// The exit code of `thumb run`.
    pub fn exit_code(self) -> u8 {
        match self {
            Self::Done => 0,
            Self::Failed => 1,
            Self::NeedsApproval => 3,
            Self::Limit => 4,
            Self::Unknown => 5,
            Self::Cancelled => 130,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Outcome {
    Succeeded,
    Failed,
    #[value(skip)]
    Unknown,
}

impl Outcome {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Succeeded => "succeeded",
            Self::Failed => "failed",
            Self::Unknown => "unknown",
        }
    }
}

/// Written before an effect starts.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Receipt {
    pub(crate) id: String,
    pub(crate) call: String,
    pub(crate) title: String,
    pub(crate) hash: String,
    pub(crate) allowed_by: Authority,
    #[serde(default)]
    pub(crate) risk: Option<Risk>,
    pub(crate) evidence: Evidence,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Authority {
    Mode,
    /// The user typed or tapped it themselves.
    User,
    Approval(String),
    Grant(String),
    /// A hook of the user's, or of a trusted repo, said yes.
    Hook,
}

/// Where to look, after a crash, to learn whether the effect happened.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Evidence {
    #[default]
    None,
    Files {
        changes: Vec<Change>,
        undo: Option<UndoMark>,
    },
    /// A command's outcome cannot be known, but which files have changed since can.
    Command {
        snapshot: i64,
    },
    Commit(CommitEvidence),
    Push {
        remote: String,
        branch: String,
        commit: String,
        known_tip: Option<String>,
    },
    /// A push of this tag, whose object is `id`.
    Tag {
        remote: String,
        name: String,
        id: String,
    },
    Branch {
        name: String,
    },
    /// With the commit that was checked out.
    Pull {
        before: Option<String>,
    },
    /// A job is being stopped. It would not outlive thumb anyway.
    Job,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct CommitEvidence {
    /// The commit that was checked out.
    pub(crate) parent: Option<String>,
    pub(crate) subject: String,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_amend: bool,
    /// The commits that come first, by the folder of their submodule.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) submodules: Vec<(String, CommitEvidence)>,
}

/// These changes take back a turn's, or put them back.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct UndoMark {
    pub(crate) turn: String,
    pub(crate) is_undone: bool,
    /// The branch and commit that were checked out.
    #[serde(default)]
    pub(crate) head: Option<String>,
}
