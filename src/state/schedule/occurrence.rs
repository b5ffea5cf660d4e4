//! One time that a schedule came due. Its session has the same id, and that log is its checkpoint.

use crate::base::error::Result;
use crate::state::store::Store;
use crate::types::event::{Event, Interruption, Status};
use crate::types::schedule::Occurrence;
use crate::types::settings::Limits;
use crate::types::spending::Spending;

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Progress {
    /// Or killed, which only the holder of its session can tell.
    Running,
    Paused,
    Waiting,
    Over(Status, String),
}

impl Progress {
    pub(crate) fn name(&self) -> &'static str {
        match self {
            Self::Running => "running",
            Self::Paused => "paused",
            Self::Waiting => Status::NeedsApproval.name(),
            Self::Over(status, _) => status.name(),
        }
    }
}

/// From its log, since an approval can carry it on outside any tick.
pub(crate) fn progress(occurrence: &Occurrence, store: &Store) -> Result<Progress> {
    if let Some(status) = occurrence.status {
        return Ok(Progress::Over(status, occurrence.text.clone()));
    }
    // The user may have looked in with a phrase, whose run is not this one's.
    let mut turn = String::new();
    let mut own_turn = None;
    let mut ending = None;
    let mut has_reply = false;
    for (_, event) in store.events(&occurrence.id)? {
        match event {
            Event::RunStarted { turn: started, wants_reply, .. } => {
                turn = started;
                if wants_reply || own_turn.as_ref().is_none_or(|own| *own == turn) {
                    own_turn = Some(turn.clone());
                    ending = None;
                }
            }
            Event::Prompt { .. } => {
                own_turn = Some(turn.clone());
                ending = None;
            }
            Event::Reply(_) => has_reply = true,
            Event::RunEnded { status, text, interruption, .. } if own_turn.as_ref() == Some(&turn) => {
                ending = Some((status, text, interruption));
            }
            _ => {}
        }
    }
    let Some(((status, text, interruption), turn)) = ending.zip(own_turn) else {
        return Ok(Progress::Running);
    };
    let can_go_on = match interruption {
        Some(Interruption::Paused) => true,
        // With no reply stored, going on would be starting again.
        Some(Interruption::Killed) => has_reply && status != Status::Unknown,
        None => false,
    };
    Ok(match status {
        Status::NeedsApproval => Progress::Waiting,
        _ if !can_go_on => Progress::Over(status, text),
        _ if store.is_stop_posted(&occurrence.id, &turn)? => {
            Progress::Over(Status::Cancelled, super::STOPPED.to_owned())
        }
        _ => Progress::Paused,
    })
}

/// What its earlier bursts have left of the budget.
pub(crate) fn limits_left(occurrence: &Occurrence, store: &Store) -> Result<Limits> {
    let events = store.events(&occurrence.id)?;
    let spent = Spending::of(events.iter().map(|(_, event)| event));
    // A burst that was killed never said how long it took, and its ending may be written much later.
    let mut seconds = 0;
    for ((since, earlier), (time, later)) in events.iter().zip(events.iter().skip(1)) {
        if !matches!(earlier, Event::RunEnded { .. }) && !matches!(later, Event::RunEnded { .. }) {
            seconds += time.abs_diff(*since).min(3600);
        }
    }
    let limits = occurrence.plan.limits;
    let less = |most: Option<u64>, used| most.map(|most| most.saturating_sub(used));
    Ok(Limits {
        max_steps: less(limits.max_steps, spent.steps),
        max_tool_calls: less(limits.max_tool_calls, spent.calls),
        max_seconds: less(limits.max_seconds, seconds),
        max_total_tokens: less(limits.max_total_tokens, spent.tokens),
        max_cost: limits.max_cost.map(|most| (most - spent.cost).max(0.0)),
        max_data: limits.max_data.map(|most| (most - spent.bytes_sent as f64 / 1e6).max(0.0)),
        ..limits
    })
}
