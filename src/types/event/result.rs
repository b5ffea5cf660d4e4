//! What came of a call.

use super::{Event, Outcome, UndoMark};
use crate::types::content::Change;
use crate::types::diff::FileDiff;
use crate::types::message::{Call, Image};
use serde::{Deserialize, Serialize};

/// Why a call that counts as failed was never tried.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum NotRun {
    Denied,
    /// The run ended first, or a call that it depends on did not work.
    Skipped,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct CallResult {
    pub(crate) call: String,
    pub(crate) receipt: Option<String>,
    pub(crate) outcome: Outcome,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) not_run: Option<NotRun>,
    #[serde(flatten)]
    pub(crate) output: Output,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Output {
    /// For the model.
    pub(crate) text: String,
    /// A few words for the call's line in the transcript.
    pub(crate) summary: String,
    /// It ran, and did not work: a test that failed.
    #[serde(skip)]
    pub(crate) is_failure: bool,
    /// It may have happened. Unlike after an error of that kind, the run goes on.
    #[serde(skip)]
    pub(crate) is_unknown: bool,
    /// That of a command which failed by itself, with no kill, timeout or Stop.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) exit_code: Option<i32>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) changes: Vec<Change>,
    /// A file's path and content id, as the model now knows it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) seen: Option<(String, String)>,
    /// The file that holds the whole of a command's output, of which `text` has only part.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) saved: Option<String>,
    /// It waited, or looked at work that is still going on, so the same call again is no loop.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_waiting: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) committed: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) undo: Option<UndoMark>,
    /// The user took these changes back in the review, so they are no part of "this run".
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_revert: bool,
    /// What a hook did to a commit, beyond what the user was shown.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) surprise: Vec<FileDiff>,
    /// What the user must be told of that.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) warnings: Vec<String>,
    /// Where the protocol of `screen` or `web` stands after this call, under the tool's name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) drive: Option<serde_json::Value>,
    /// A screenshot for the model, or the file that `seen` names. It is logged as an event of its own.
    #[serde(skip)]
    pub(crate) image: Option<Image>,
    /// Further images, and notices for the user. They are logged after the result.
    #[serde(skip)]
    pub(crate) events: Vec<Event>,
    /// A prompt that hands the rest of the job to the model.
    #[serde(skip)]
    pub(crate) follow_up: Option<String>,
    /// A call to put before the user on a card, such as the install of a program that was missing.
    #[serde(skip)]
    pub(crate) offer: Option<Box<Call>>,
    /// A prompt for a helper, whose answer takes the place of this output.
    #[serde(skip)]
    pub(crate) for_helper: Option<String>,
    #[serde(skip)]
    pub(crate) ends_planning: bool,
}

impl Output {
    pub(crate) fn new(summary: impl Into<String>, text: impl Into<String>) -> Self {
        Self { summary: summary.into(), text: text.into(), ..Self::default() }
    }

    pub(crate) fn failing(self) -> Self {
        Self { is_failure: true, ..self }
    }
}
