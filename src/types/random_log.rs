//! Random sessions for property tests: what the loop could have logged, stopped at any point.

use super::ending::{self, Ending};
use super::event::{Event, Status};
use super::log::Log;
use proptest::prelude::*;
use serde_json::{Value, json};
use std::sync::Arc;

pub(crate) fn any_log() -> impl Strategy<Value = Vec<Arc<Event>>> {
    prop::collection::vec(0..13_usize, 0..80).prop_map(|choices| {
        let mut events = Vec::new();
        for choice in choices {
            let next = next_events(Log(&events), choice);
            events.extend(next.into_iter().map(Arc::new));
        }
        events
    })
}

/// `events` and what ends their run. An effect that was cut off gets its result first, as in recovery.
pub(crate) fn closed(events: &[Arc<Event>], status: Status) -> Vec<Arc<Event>> {
    let mut events = events.to_vec();
    if let Some(receipt) = Log(&events).open_receipt() {
        events.push(result(&receipt.call, Some(&receipt.id), "unknown").into());
    }
    if Log(&events).is_running() {
        let closing = ending::closing_events(Log(&events), &Ending::new(status, ""));
        events.extend(closing.into_iter().map(Arc::new));
    }
    events
}

fn event(row: Value) -> Event {
    Event::decode(&row.to_string()).unwrap()
}

fn result(call: &str, receipt: Option<&str>, outcome: &str) -> Event {
    event(
        json!({"type": "result", "call": call, "receipt": receipt, "outcome": outcome, "text": format!("of {call}")}),
    )
}

fn next_events(log: Log<'_>, choice: usize) -> Vec<Event> {
    let id = format!("id{}", log.0.len());
    let call = |id: &str| json!({"id": id, "name": "embedded", "arguments": "{}"});
    let prompt = event(json!({"type": "prompt", "text": id}));
    let started = |turn: &str| {
        let limits = log.waiting().is_none().then(|| json!({"max_tool_calls": choice}));
        event(json!({
            "type": "run_started", "turn": turn, "mode": "auto", "flags": {}, "wants_reply": false, "limits": limits
        }))
    };
    let usage = json!({"input": 1, "cache_read": 0, "cache_write": 0, "output": 1});
    let since_step =
        log.open_turn().since(|event| matches!(event, Event::Reply(_) | Event::Compacted { .. }));
    if !log.is_running() {
        if log.waiting().is_some() && choice < 6 {
            return vec![started(log.turn().unwrap())];
        }
        let task = if choice.is_multiple_of(3) {
            event(json!({"type": "phrase", "said": "", "call": call(&id)}))
        } else {
            prompt
        };
        return [ending::dropping_events(log, "Dropped."), vec![started(&id), task]].concat();
    }
    let row = if choice == 0 {
        return vec![prompt];
    } else if choice == 1 || (log.unanswered().is_empty() && !log.owes_reply()) {
        let status = if log.waiting().is_some() { Status::NeedsApproval } else { Status::Cancelled };
        return closed(log.0, status)[log.0.len()..].iter().map(|event| Event::clone(event)).collect();
    } else if let Some(receipt) = log.open_receipt() {
        return vec![result(&receipt.call, Some(&receipt.id), "succeeded")];
    } else if choice == 11 && log.waiting().is_none() {
        let planning = event(json!({"type": "planning", "on": !log.is_planning()}));
        return vec![planning, event(json!({"type": "mode_changed", "mode": "strict"}))];
    } else if let Some(ask) = log.waiting().filter(|_| choice == 10) {
        json!({"type": "decided", "ask": ask.id, "decision": {"reword": id}})
    } else if let Some(ask) = log.waiting() {
        let denied = event(json!({"type": "decided", "ask": ask.id, "decision": {"deny": ""}}));
        return vec![denied, result(&ask.call, None, "failed")];
    } else if let Some(open) = log.unanswered().first() {
        match choice % 3 {
            0 => json!({"type": "asked", "id": id, "call": open.call.id, "hash": "", "card": {}}),
            1 => {
                json!({"type": "receipt", "id": id, "call": open.call.id, "title": "", "hash": "", "allowed_by": "mode", "evidence": "none"})
            }
            _ => return vec![result(&open.call.id, None, "succeeded")],
        }
    } else if choice == 2 {
        json!({"type": "compacted", "summary": id, "usage": usage})
    } else if since_step.iter().any(|event| *event == Event::Step) {
        let calls = (0..choice % 3).map(|number| json!({"call": call(&format!("{id}-{number}"))}));
        let parts: Vec<Value> = calls.chain([json!({"text": id})]).collect();
        json!({"type": "reply", "author": "", "parts": parts, "usage": usage})
    } else {
        json!({"type": "step"})
    };
    vec![event(row)]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::types::ending::dropping_events;

    proptest! {
        #![proptest_config(crate::base::testing::seeded(200))]

        #[test]
        fn closing_at_any_event_leaves_nothing_open(events in any_log(), cut in any::<prop::sample::Index>()) {
            let mut events = closed(&events[..cut.index(events.len() + 1)], Status::Failed);
            let dropping = dropping_events(Log(&events), "Dropped.");
            events.extend(dropping.into_iter().map(Arc::new));
            let log = Log(&events);
            prop_assert!(!log.is_running() && !log.owes_reply() && log.unanswered().is_empty());
            prop_assert!(log.waiting().is_none() && log.open_receipt().is_none());
            for call in log.iter().flat_map(Event::calls) {
                let is_its_result = |event: &&Event| matches!(event, Event::Result(result) if result.call == call.id);
                prop_assert_eq!(log.iter().filter(is_its_result).count(), 1);
            }
        }

        #[test]
        fn a_run_that_ends_at_a_card_keeps_all_that_is_open(events in any_log()) {
            let asked = events.iter().rposition(|event| matches!(**event, Event::Asked(_))).map_or(0, |last| last + 1);
            let (before, after) = (Log(&events[..asked]), closed(&events[..asked], Status::NeedsApproval));
            prop_assert_eq!(Log(&after).waiting(), before.waiting());
            prop_assert_eq!(Log(&after).unanswered(), before.unanswered());
            prop_assert_eq!(Log(&after).owes_reply(), before.owes_reply());
        }

        #[test]
        fn an_event_is_read_as_it_was_stored(events in any_log()) {
            for event in events {
                prop_assert_eq!(&Event::decode(&serde_json::to_string(&*event).unwrap()).unwrap(), &*event);
            }
        }
    }
}
