//! Runs that took place on another machine or in another agent. They are history, with no receipts.

/// No id that thumb makes for a run of its own has a dash.
const MARK: &str = "carried-";

pub(crate) fn new_turn() -> String {
    format!("{MARK}{}", crate::base::text::new_id())
}

pub(crate) fn is_carried(turn: &str) -> bool {
    turn.starts_with(MARK)
}
