//! What a tap can do, and what the UI asks of the world outside it.

use crate::app::protocol::Op;
use std::path::PathBuf;

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Action {
    /// The same as typing these words, when no card waits.
    Say(String),
    Approve,
    Deny,
    /// Explains what Always would allow; `AllowAlways` or `AllowBriefly` then does it.
    Always,
    AllowAlways,
    AllowBriefly,
    /// Ends speech, listening and hands-free, and leaves the run alone.
    Silence,
    Answer(String),
    /// Shows the transcript while a card waits.
    Peek,
    Back,
    More,
    Submit,
    Newest,
    DraftCommit,
    DraftKeptCommit,
    /// A verdict on the memory pane's entry of this id.
    Memory(String, crate::state::memory::Verdict),
    Skill(String),
    Keep,
    Revert,
    Comment,
    SendComments,
    DropComments,
    Step(isize),
    NextScope,
    /// A file or hunk in the review, by its item.
    Select(usize),
    JumpToFile(usize),
    /// A file in a card's diff.
    Unfold(usize),
    /// A transcript entry.
    Toggle(usize),
    Pick(usize),
    Complete(String),
    PageDown,
    /// A row of the composer.
    Compose(usize),
    DropAttachments,
}

impl Action {
    pub(super) fn say(words: &str) -> Self {
        Self::Say(words.to_owned())
    }

    /// A tap that was meant for what stood there a moment ago must not do this.
    pub(super) fn needs_a_look(&self) -> bool {
        matches!(
            self,
            Self::Approve
                | Self::AllowAlways
                | Self::AllowBriefly
                | Self::Deny
                | Self::Answer(_)
                | Self::Memory(..)
                | Self::Skill(_)
                | Self::Revert
                | Self::DropComments
        ) || *self == Self::say("undo")
    }
}

/// The app itself touches no disk, clock or terminal. It asks for these instead.
#[derive(Debug, Clone, PartialEq)]
pub(super) enum Effect {
    Agent(Op),
    StoreKey {
        name: String,
        key: String,
    },
    AskForKey(String),
    UseProvider(String),
    UseModel(String),
    UseTheme(String),
    /// With the session to open there.
    OpenRepo(String, Option<String>),
    Attach(PathBuf),
    Errand(crate::app::pocket::Errand),
    Hush,
    /// Control codes for the terminal.
    Write(String),
    Exit(super::Exit),
}
