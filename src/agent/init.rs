//! `/init`: having the model draft `AGENTS.md`.

use crate::types::event::Event;
use crate::types::log::Log;

pub(crate) fn prompt() -> &'static str {
    include_str!("init_prompt.md").trim()
}

/// Whether the run under way is that draft, which waits for the user in every mode.
pub(super) fn is_drafting(log: Log<'_>) -> bool {
    log.open_turn().iter().any(|event| matches!(event, Event::Prompt { text } if text == prompt()))
}
