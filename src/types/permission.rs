//! Modes, risks and grants: the terms in which `policy` decides.

use crate::base::clock::Span;
use crate::base::text;
use serde::{Deserialize, Serialize};

/// Which effects run without asking.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Mode {
    /// Ask before every change
    Strict,
    /// Edit freely; ask before commands, commits and pushes
    #[default]
    Review,
    /// Ask only before what cannot be taken back
    Auto,
}

/// From the least to the most.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Risk {
    /// Changes nothing, and stays in the repo.
    Look,
    /// A change to a file that undo can take back.
    Edit,
    /// Anything else that runs code, leaves the repo or publishes.
    Act,
    /// Loses work or leaks a secret.
    Grave,
}

impl Mode {
    pub(crate) const ALL: [Self; 3] = [Self::Strict, Self::Review, Self::Auto];

    pub(crate) fn asks_about(self, risk: Risk) -> bool {
        match risk {
            Risk::Look => false,
            Risk::Edit => self == Self::Strict,
            Risk::Act => self != Self::Auto,
            Risk::Grave => true,
        }
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Strict => "strict",
            Self::Review => "review",
            Self::Auto => "auto",
        }
    }

    pub(crate) fn stricter(self, other: Self) -> Self {
        if self == Self::Auto || other == Self::Strict { other } else { self }
    }
}

/// What a grant allows, or what an effect would need one to allow.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum GrantScope {
    /// A command prefix, or a whole command.
    Bash(String),
    /// A glob, or the branch on the remote.
    Push(String),
    /// What a call needs. Its grant is kept as a prefix: `mcp__SERVER__TOOL`, or `mcp__SERVER` for all its tools.
    Mcp { server: String, tool: String },
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct GrantTerm {
    pub(crate) uses: u32,
    pub(crate) span: Span,
}

impl GrantTerm {
    /// The two that a card offers.
    pub(crate) const BRIEF: Self = Self { uses: 20, span: Span(2 * 3600) };
    pub(crate) const LONG: Self = Self { uses: 500, span: Span(30 * 86_400) };
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub(crate) struct Grant {
    pub(crate) id: String,
    pub(crate) repo: String,
    pub(crate) bash: Option<String>,
    pub(crate) push: Option<String>,
    /// How many are left.
    pub(crate) uses: Option<u32>,
    pub(crate) expires: Option<i64>,
}

impl Grant {
    pub(crate) fn label(&self) -> String {
        self.bash.clone().unwrap_or_else(|| format!("push to {}", self.push.as_deref().unwrap_or_default()))
    }

    /// "3 uses, 2h".
    pub(crate) fn left(&self) -> String {
        match self.uses.zip(self.expires) {
            Some((uses, expires)) => {
                format!("{}, {}", text::count(uses as usize, "use"), Span::until(expires))
            }
            None => "no end".to_owned(),
        }
    }
}
