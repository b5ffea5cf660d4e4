//! Which effort a request names.

use super::catalogue::ModelInfo;
use crate::types::effort::Effort;
use crate::types::settings::Wire;

const DEFAULT: Effort = Effort::Medium;
/// OpenAI's models that take tools over chat completions only with thinking off. A gateway's ids have a prefix,
/// and it has no such rule.
const UNTHINKING_IN_CHAT: [&str; 4] = ["gpt-5.4", "gpt-5.5", "gpt-5.6", "gpt-6"];

/// The fields of a row's `body` that give way to an effort which the user names.
pub(super) const FIELDS: [&str; 3] = ["reasoning_effort", "reasoning", "thinking"];

/// `None` leaves it to the provider. A row with a `body` gets no default, since that may not go with thinking.
pub(super) fn choose(
    wanted: Option<Effort>,
    model: &str,
    info: &ModelInfo,
    wire: Wire,
    has_body: bool,
) -> Option<Effort> {
    let levels = info.efforts.as_deref();
    let can_turn_off = levels.is_none_or(|levels| levels.contains(&Effort::Off));
    match (wanted, levels) {
        _ if wire == Wire::OpenAi
            && can_turn_off
            && UNTHINKING_IN_CHAT.iter().any(|family| model.starts_with(family)) =>
        {
            Some(Effort::Off)
        }
        (Some(wanted), Some(levels)) => wanted.nearest(levels),
        (Some(wanted), None) => Some(wanted),
        (None, Some(levels)) if !has_body => DEFAULT.nearest(levels),
        (None, _) => None,
    }
}
