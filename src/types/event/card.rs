//! What the user is asked, and what they answer. These too are the stored format.

use crate::types::diff::FileDiff;
use crate::types::permission::{GrantScope, GrantTerm};
use serde::{Deserialize, Serialize};

/// A call that waits for the user. Its effect is prepared again when they decide, and runs only if
/// it still has this `hash`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Ask {
    pub(crate) id: String,
    pub(crate) call: String,
    pub(crate) hash: String,
    /// After this an approval no longer holds, and the user is asked afresh.
    #[serde(default)]
    pub(crate) expires: Option<i64>,
    /// The inode of the repo's folder, as its path may name another one outside a proot.
    #[serde(default)]
    pub(crate) folder: Option<u64>,
    /// Why the last card for this call no longer holds. The card's last warning says so.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) lapse: Option<Lapse>,
    pub(crate) card: Card,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Lapse {
    Changed,
    Moved,
    Expired,
}

impl Lapse {
    pub(crate) fn warning(self) -> &'static str {
        match self {
            Self::Changed => "This has changed since you last saw it.",
            Self::Moved => {
                "This is not the folder that it was asked in: it was replaced, or this is another proot."
            }
            Self::Expired => "The last card for this had expired.",
        }
    }
}

/// What the user sees of an effect before it runs.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Card {
    pub(crate) kind: CardKind,
    pub(crate) title: String,
    pub(crate) warnings: Vec<String>,
    /// Shown exactly: a command, a commit message, a list of commits.
    pub(crate) body: String,
    /// In the body every blank counts, so it is never wrapped as prose.
    pub(crate) is_code: bool,
    pub(crate) notes: Vec<String>,
    pub(crate) diff: Vec<FileDiff>,
    /// The command prefix that "Always" would allow.
    pub(crate) grant: Option<String>,
    /// On a plain push: the branch that "Always" would allow.
    pub(crate) push_grant: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) editable: Option<Editable>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) shipment: Option<Box<Shipment>>,
}

/// What the user may reword on a card.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Editable {
    /// The card's body.
    CommitMessage,
    /// The card's body: a title, and then the rest.
    PullRequest,
    BranchName(String),
}

/// On a commit's card: the push that follows it, which "Ship" approves too.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Shipment {
    /// The push's.
    pub(crate) call: String,
    pub(crate) summary: String,
    /// The earlier commits that go too, a line each, and the files that those change.
    pub(crate) commits: Vec<String>,
    pub(crate) paths: Vec<String>,
    /// Covers where it goes, and all that it sends besides the new commit.
    pub(crate) hash: String,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum CardKind {
    #[default]
    Approval,
    /// It would publish a secret, so a plain yes is not enough.
    Override,
    Question(Vec<String>),
    Plan,
}

impl Card {
    pub(crate) fn titled(title: impl Into<String>) -> Self {
        Self { title: title.into(), ..Self::default() }
    }

    /// Those that a question offers.
    pub(crate) fn choices(&self) -> &[String] {
        if let CardKind::Question(choices) = &self.kind { choices } else { &[] }
    }

    /// One line that tells it from other cards.
    pub(crate) fn gist(&self) -> String {
        let body_says_more = self.is_code || matches!(self.kind, CardKind::Question(_));
        crate::base::text::headline(if body_says_more { &self.body } else { &self.title }, 200)
    }

    pub(crate) fn grantable(&self) -> Option<GrantScope> {
        let push = || self.push_grant.as_deref().map(|branch| GrantScope::Push(globset::escape(branch)));
        self.grant.clone().map(GrantScope::Bash).or_else(push)
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Decision {
    Approve,
    /// Approve, and grant what the card names for a long term or a brief one.
    Always,
    Briefly,
    /// Approve the commit, and the push that its card describes.
    Ship,
    /// Decides nothing: the call is put to the user again, with this for what was editable.
    Reword(String),
    Deny(String),
    Answer(String),
    /// The run ended, or the effect changed, before anyone decided.
    Withdrawn,
}

impl Decision {
    pub(crate) fn approves(&self) -> bool {
        matches!(self, Self::Approve | Self::Always | Self::Briefly | Self::Ship)
    }

    pub(crate) fn term(&self) -> Option<GrantTerm> {
        match self {
            Self::Always => Some(GrantTerm::LONG),
            Self::Briefly => Some(GrantTerm::BRIEF),
            _ => None,
        }
    }
}
