//! Where the protocol stands. Each result records it, so any process can take the session up.

use super::change::{Live, Print};
use super::proof::Doubt;
use super::screen::{Screen, Sign};
use crate::types::event::{Event, Outcome};
use crate::types::message::Call;
use serde::{Deserialize, Serialize};
use std::collections::HashMap;
use std::sync::Arc;

/// The names of the action that leaves a step to the user.
const COACHING: [&str; 2] = ["coach", "handover"];
const MAX_TRAIL: usize = 24;
const MAX_RETRACED: usize = 4;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct State {
    pub(super) latest: Option<Snapshot>,
    pub(super) is_spent: bool,
    /// What was done since `latest`. The next look judges it.
    pub(super) pending: Pending,
    /// The keys of the actions that changed nothing, since the last one that did.
    pub(super) useless: Vec<String>,
    /// The latest actions, each with the screen that it was done on.
    pub(super) trail: Vec<String>,
    /// How many actions in a row were on the trail already.
    pub(super) retraced: usize,
    /// What moved by itself just before the last action.
    pub(super) live: Live,
    pub(super) doubt: Doubt,
    /// What the agent typed, for as long as a field holds it.
    pub(super) typed: Vec<String>,
    /// An earlier attempt saw the screen and this one has not acted, so it may leave a stuck app with `open`.
    pub(super) may_reopen: bool,
    pub(super) loading_looks: u32,
    /// No more actions, until the user speaks or the code changes.
    pub(super) is_over: bool,
    /// The package that the agent opened, or that fell away under it.
    pub(super) opened: Option<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Snapshot {
    pub(super) id: String,
    pub(super) screen: Screen,
    pub(super) print: Print,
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
pub(super) enum Pending {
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

impl State {
    /// The state that `tool` last recorded, moved on by what has happened since.
    pub(super) fn of(events: &[Arc<Event>], tool: &str) -> Self {
        let recorded = events.iter().enumerate().rev().find_map(|(index, event)| match &**event {
            Event::Result(result) => Some((index + 1, result.output.drive.as_ref()?.get(tool)?)),
            _ => None,
        });
        let (next, recorded) = recorded.unzip();
        // A state that this version cannot read only costs one more observe.
        let mut state = recorded.and_then(|it| Self::deserialize(it).ok()).unwrap_or_default();
        let calls = events.iter().flat_map(|event| event.calls()).filter(|call| call.name == tool);
        let calls: HashMap<&str, &Call> = calls.map(|call| (call.id.as_str(), call)).collect();
        let own_call = |id: &str| calls.get(id);
        for event in &events[next.unwrap_or(0)..] {
            match &**event {
                Event::Prompt { .. } => {
                    state.start_afresh();
                    state.doubt = Doubt::default();
                }
                // An action began and recorded nothing: it was stopped, or thumb was killed.
                Event::Receipt(receipt) if own_call(&receipt.call).is_some() => state.is_spent = true,
                Event::Result(result) if !result.output.changes.is_empty() => state.start_afresh(),
                Event::Result(result) if result.outcome == Outcome::Succeeded => {
                    own_call(&result.call).into_iter().for_each(|call| state.note_coaching(call));
                }
                _ => {}
            }
        }
        state
    }

    pub(super) fn start_afresh(&mut self) {
        self.useless.clear();
        self.trail.clear();
        self.doubt.allow_retry();
        (self.is_over, self.loading_looks, self.may_reopen) = (false, 0, self.latest.is_some());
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
    pub(super) fn note_fall(&mut self, before: &Screen, now: &Screen) {
        let is_app = |screen: &Screen| ![Sign::Home, Sign::Crash].iter().any(|sign| screen.has(*sign));
        if is_app(before) && !before.is_private() && !before.has(Sign::Permission) && !is_app(now) {
            self.opened = before.app.clone().or(self.opened.take());
        }
    }

    /// The user's answer takes the place of that call's effect, so only the call itself tells of it.
    fn note_coaching(&mut self, call: &Call) {
        let arguments = call.sendable_arguments();
        if arguments["action"].as_str().is_some_and(|action| COACHING.contains(&action)) {
            self.start_afresh();
            let expected = arguments["evidence"].as_str().filter(|text| !text.trim().is_empty());
            self.pending = Pending::Coached { expected: expected.map(str::to_owned) };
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
