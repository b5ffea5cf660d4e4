//! One time that a schedule came due. Its session has the same id, and that log is its checkpoint.

use crate::base::error::Result;
use crate::state::store::Store;
use crate::types::ending::INTERRUPTED;
use crate::types::event::{Event, Status};
use crate::types::schedule::Occurrence;
use crate::types::settings::Limits;

/// Endings that were stored before `is_paused` have only this text to tell a pause by.
const UNMARKED_PAUSE: &str = "Paused. It goes on at the next tick.";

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
    let (mut turn, mut own_turn, mut ending, mut has_reply) = (String::new(), None, None, false);
    for (_, event) in store.events(&occurrence.id)? {
        match event {
            Event::RunStarted { turn: started, wants_reply, .. } => {
                turn = started;
                if wants_reply || own_turn.as_ref().is_none_or(|own| *own == turn) {
                    (own_turn, ending) = (Some(turn.clone()), None);
                }
            }
            Event::Prompt { .. } => (own_turn, ending) = (Some(turn.clone()), None),
            Event::Reply(_) => has_reply = true,
            Event::RunEnded { status, text, is_paused } if own_turn.as_ref() == Some(&turn) => {
                let is_paused = is_paused || (status == Status::Limit && text == UNMARKED_PAUSE);
                ending = Some((status, text, is_paused))
            }
            _ => {}
        }
    }
    let Some(((status, text, is_paused), turn)) = ending.zip(own_turn) else {
        return Ok(Progress::Running);
    };
    // With no reply stored, going on would be starting again.
    let has_checkpoint = text == INTERRUPTED && has_reply;
    Ok(match status {
        Status::NeedsApproval => Progress::Waiting,
        _ if !is_paused && !has_checkpoint => Progress::Over(status, text),
        _ if store.is_stop_posted(&occurrence.id, &turn)? => {
            Progress::Over(Status::Cancelled, super::STOPPED.to_owned())
        }
        _ => Progress::Paused,
    })
}

/// What its earlier bursts have left of the budget.
pub(crate) fn limits_left(occurrence: &Occurrence, store: &Store) -> Result<Limits> {
    let mut steps = 0;
    let mut calls = 0;
    let mut seconds = 0;
    let mut tokens = 0;
    let mut cost = 0.0;
    let mut working_since = None;
    for (time, event) in store.events(&occurrence.id)? {
        // An ending may be written long after a kill, so the time up to it does not count.
        if matches!(event, Event::RunEnded { .. }) {
            working_since = None;
        } else if let Some(since) = working_since.replace(time) {
            seconds += time.abs_diff(since).min(3600);
        }
        steps += u64::from(matches!(event, Event::Step | Event::Compacted { .. }));
        calls += u64::from(matches!(event, Event::Result(_)));
        if let Event::Reply(crate::types::message::Reply { usage, .. }) | Event::Compacted { usage, .. } =
            event
        {
            tokens += usage.total();
            cost += usage.cost.unwrap_or_default();
        }
    }
    let limits = occurrence.plan.limits;
    let less = |most: Option<u64>, used| most.map(|most| most.saturating_sub(used));
    Ok(Limits {
        max_steps: less(limits.max_steps, steps),
        max_tool_calls: less(limits.max_tool_calls, calls),
        max_seconds: less(limits.max_seconds, seconds),
        max_total_tokens: less(limits.max_total_tokens, tokens),
        max_cost: limits.max_cost.map(|most| (most - cost).max(0.0)),
        ..limits
    })
}
