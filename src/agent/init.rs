//! `/init`: having the model draft `AGENTS.md`.

use crate::types::log_index::LogIndex;

pub(crate) fn prompt() -> &'static str {
    include_str!("init_prompt.md").trim()
}

/// Whether the run under way is that draft, which waits for the user in every mode.
pub(super) fn is_drafting(index: &LogIndex) -> bool {
    index.prompts().any(|text| text == prompt())
}
