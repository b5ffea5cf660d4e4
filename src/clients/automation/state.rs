//! Where the protocol stands. Each result records it, so any process can take the session up.

use super::Surface;
use super::evidence::DeadInput;
use super::fingerprint::{Fingerprint, LiveLabels};
use super::screen::{Indicator, Screen};
use crate::types::event::{Event, Outcome};
use crate::types::message::Call;
use serde::{Deserialize, Serialize};
use std::collections::HashMap;
use std::sync::Arc;

const MAX_TRAIL: usize = 24;
const MAX_RETRACED: usize = 4;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct DriverState {
    pub(super) latest: Option<Observation>,
    pub(super) is_spent: bool,
    /// What was done since `latest`. The next look judges it.
    pub(super) pending: PendingAction,
    /// The keys of the actions that changed nothing, since the last one that did.
    pub(super) useless: Vec<String>,
    /// The latest actions, each with the screen that it was done on.
    pub(super) trail: Vec<String>,
    /// How many actions in a row were on the trail already.
    pub(super) retraced: usize,
    /// What moved by itself just before the last action.
    pub(super) live: LiveLabels,
    #[serde(rename = "doubt")]
    pub(super) dead_input: DeadInput,
    /// What the agent typed, for as long as a field holds it.
    pub(super) typed: Vec<String>,
    /// An earlier attempt saw the screen and this one has not acted, so it may leave a stuck app with `open`.
    pub(super) may_reopen: bool,
    pub(super) loading_looks: u32,
    /// No more actions, until the user speaks or the code changes.
    pub(super) is_over: bool,
    /// The package that the agent opened, or that it was in when the launcher or a crash dialog appeared.
    pub(super) opened: Option<String>,
}

/// What the model knows as a snapshot.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Observation {
    pub(super) id: String,
    pub(super) screen: Screen,
    #[serde(rename = "print")]
    pub(super) fingerprint: Fingerprint,
    pub(super) picture: Option<Scale>,
}

/// A screenshot's width and height as the model saw it, and on the device.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(super) struct Scale {
    pub(super) shown: (u32, u32),
    pub(super) real: (u32, u32),
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum PendingAction {
    #[default]
    Nothing,
    /// A tap, a text or Enter: what the screen says must change.
    Edit {
        key: String,
        /// Its control is about time, so a time that changes is its doing.
        #[serde(default)]
        sets_time: bool,
    },
    /// A swipe or a key: it is enough that things move.
    Move {
        key: String,
    },
    /// Back or Home, after which the launcher is no surprise.
    Leave {
        key: String,
    },
    Open {
        key: String,
    },
    /// A page was loaded afresh, so what differs is no action's doing.
    Reloaded,
    /// The user's step, and the text that should show after it.
    Coached {
        expected: Option<String>,
    },
}

impl DriverState {
    /// The state that the tool of `S` last recorded, moved on by what has happened since.
    pub(super) fn of<S: Surface>(events: &[Arc<Event>]) -> Self {
        let recorded = events.iter().enumerate().rev().find_map(|(index, event)| match &**event {
            Event::Result(result) => Some((index + 1, result.output.drive.as_ref()?.get(S::TOOL)?)),
            _ => None,
        });
        let (next, recorded) = recorded.unzip();
        // A state that this version cannot read only costs one more observe.
        let mut state = recorded.and_then(|it| Self::deserialize(it).ok()).unwrap_or_default();
        // Models also write `Screen` and `functions.screen`.
        let is_ours = |call: &&Call| {
            call.name.rsplit('.').next().is_some_and(|name| name.eq_ignore_ascii_case(S::TOOL))
        };
        let calls = events.iter().flat_map(|event| event.calls()).filter(is_ours);
        let calls: HashMap<&str, &Call> = calls.map(|call| (call.id.as_str(), call)).collect();
        for event in &events[next.unwrap_or(0)..] {
            match &**event {
                Event::Prompt { .. } => {
                    state.start_afresh();
                    state.dead_input = DeadInput::default();
                }
                // An action began and recorded nothing: it was stopped, or thumb was killed.
                Event::Receipt(receipt) if calls.contains_key(receipt.call.as_str()) => state.is_spent = true,
                Event::Result(result) if !result.output.changes.is_empty() => state.start_afresh(),
                Event::Result(result) if result.outcome == Outcome::Succeeded => {
                    if let Some(call) = calls.get(result.call.as_str()) {
                        state.note_hand_over::<S>(call);
                    }
                }
                _ => {}
            }
        }
        state
    }

    pub(super) fn start_afresh(&mut self) {
        self.useless.clear();
        self.trail.clear();
        self.dead_input.allow_retry();
        self.is_over = false;
        self.loading_looks = 0;
        self.may_reopen = self.latest.is_some();
    }

    /// Whether this is the third time for a step, at the end of a run of steps that were all taken before.
    pub(super) fn goes_in_circles(&mut self, step: String) -> bool {
        let times = self.trail.iter().filter(|taken| **taken == step).count();
        self.retraced = if times == 0 { 0 } else { self.retraced + 1 };
        self.trail.push(step);
        self.trail.drain(..self.trail.len().saturating_sub(MAX_TRAIL));
        times >= 2 && self.retraced >= MAX_RETRACED
    }

    /// An app that gives way to the launcher or to a crash dialog is the one that the task was in.
    pub(super) fn note_crash(&mut self, before: &Screen, now: &Screen) {
        let is_app = |screen: &Screen| {
            ![Indicator::Home, Indicator::Crash].iter().any(|indicator| screen.has(*indicator))
        };
        if is_app(before) && !before.is_private() && !before.has(Indicator::Permission) && !is_app(now) {
            self.opened = before.app.clone().or(self.opened.take());
        }
    }

    /// The user's answer takes the place of that call's effect, so only the call itself tells of it.
    fn note_hand_over<S: Surface>(&mut self, call: &Call) {
        let arguments = call.sendable_arguments();
        if arguments["action"].as_str().is_some_and(|action| S::HAND_OVER_ACTIONS.contains(&action)) {
            self.start_afresh();
            let expected = arguments["evidence"].as_str().filter(|text| !text.trim().is_empty());
            self.pending = PendingAction::Coached { expected: expected.map(str::to_owned) };
            self.is_spent = true;
        }
    }

    pub(crate) fn screen(&self) -> Option<&Screen> {
        self.latest.as_ref().map(|snapshot| &snapshot.screen)
    }

    pub(crate) fn snapshot_id(&self) -> Option<&str> {
        self.latest.as_ref().map(|snapshot| snapshot.id.as_str())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn a_recorded_state_keeps_its_names() {
        let element = json!({"role": "choice", "label": "Size", "value": "S", "bounds": [0, 0, 9, 9]});
        let screen = json!({"app": "a.b", "window": [0, 0, 9, 9], "elements": [element], "signs": ["error_page"], "first_in_view": 1, "paint": "p"});
        let fingerprint = json!({"shape": "s", "counts": ["c"], "times": ["t"], "layout": "l", "paint": "p"});
        let recorded = json!({
            "latest": {"id": "i", "screen": screen, "print": fingerprint, "picture": {"shown": [1, 2], "real": [3, 4]}},
            "is_spent": true, "pending": {"edit": {"key": "k", "sets_time": true}}, "useless": ["u"],
            "trail": ["t"], "retraced": 1, "live": {"counts": [0], "times": [1]},
            "doubt": {"is_open": true, "shown": ["s"], "is_retry": true},
            "typed": ["t"], "may_reopen": true, "loading_looks": 2, "is_over": true, "opened": "a.b",
        });
        assert_eq!(json!(DriverState::deserialize(&recorded).unwrap()), recorded);
    }
}
