//! Questions to a session's events. The loop keeps no other state, so any process can take a run up.

use crate::types::event::{Ask, CallResult, Decision, Event, Receipt};
use crate::types::message::{Reply, ToolSpec};
use crate::types::open_calls::{OpenCalls, Unanswered};
use crate::types::permission::Mode;
use crate::types::settings::{Limits, ModelChoice};
use std::sync::Arc;

#[derive(Clone, Copy)]
pub(crate) struct Log<'a>(pub(crate) &'a [Arc<Event>]);

impl<'a> Log<'a> {
    pub(crate) fn iter(self) -> impl DoubleEndedIterator<Item = &'a Event> {
        self.0.iter().map(Arc::as_ref)
    }

    /// The events after the last one that `is_mark`.
    pub(crate) fn since(self, is_mark: impl Fn(&Event) -> bool) -> Self {
        Self(&self.0[self.0.iter().rposition(|event| is_mark(event)).map_or(0, |mark| mark + 1)..])
    }

    pub(crate) fn since_compaction(self) -> Self {
        self.since(|event| matches!(event, Event::Compacted { .. }))
    }

    /// The runs that are not over for good: the open one, and any that it took up at a card.
    pub(crate) fn open_turn(self) -> Self {
        self.since(Event::ends_turn)
    }

    /// The turn and the model flags of the last run.
    fn last_run(self) -> Option<(&'a str, &'a ModelChoice)> {
        self.iter().rev().find_map(|event| match event {
            Event::RunStarted { turn, flags, .. } => Some((turn.as_str(), flags)),
            _ => None,
        })
    }

    pub(crate) fn turn(self) -> Option<&'a str> {
        self.last_run().map(|(turn, _)| turn)
    }

    pub(crate) fn mode(self) -> Mode {
        let mode = self.iter().rev().find_map(|event| match event {
            Event::RunStarted { mode, .. } | Event::ModeChanged { mode } => Some(*mode),
            _ => None,
        });
        mode.unwrap_or_default()
    }

    /// `None` if the last run had none.
    pub(crate) fn flags(self) -> Option<&'a ModelChoice> {
        self.last_run().map(|(_, flags)| flags).filter(|flags| **flags != ModelChoice::default())
    }

    pub(crate) fn is_running(self) -> bool {
        self.since(|event| matches!(event, Event::RunEnded { .. })).turn().is_some()
    }

    pub(crate) fn is_planning(self) -> bool {
        self.iter().rev().find_map(|event| if let Event::Planning { on } = event { Some(*on) } else { None })
            == Some(true)
    }

    /// Newest first.
    pub(crate) fn latest_prompts(self) -> impl Iterator<Item = &'a str> {
        self.iter()
            .rev()
            .filter_map(|event| if let Event::Prompt { text } = event { Some(text.as_str()) } else { None })
    }

    /// The system prompt and the tools, which are fixed at the session's first request.
    pub(crate) fn preamble(self) -> Option<(&'a str, &'a [ToolSpec])> {
        self.iter().find_map(|event| match event {
            Event::Preamble { system, tools } => Some((system.as_str(), tools.as_slice())),
            _ => None,
        })
    }

    /// The limits that were set last, and the events that have spent from them.
    pub(crate) fn budget(self) -> Option<(Limits, Self)> {
        self.iter().rev().enumerate().find_map(|(age, event)| match event {
            Event::RunStarted { limits: Some(limits), .. } => {
                Some((*limits, Self(&self.0[self.0.len() - age..])))
            }
            _ => None,
        })
    }

    pub(crate) fn receipts(self) -> impl Iterator<Item = &'a Receipt> {
        self.iter().filter_map(|event| if let Event::Receipt(receipt) = event { Some(receipt) } else { None })
    }

    pub(crate) fn results(self) -> impl Iterator<Item = &'a CallResult> {
        self.iter().filter_map(|event| if let Event::Result(result) = event { Some(result) } else { None })
    }

    pub(crate) fn last_reply(self) -> Option<&'a Reply> {
        self.iter().rev().find_map(|event| if let Event::Reply(reply) = event { Some(reply) } else { None })
    }

    pub(crate) fn unanswered(self) -> Vec<Unanswered> {
        let mut open = OpenCalls::default();
        for event in self.open_turn().iter() {
            open.note(event);
        }
        open.iter().cloned().collect()
    }

    pub(crate) fn waiting(self) -> Option<&'a Ask> {
        let undecided = self.since(|event| matches!(event, Event::Decided { .. }));
        undecided.iter().find_map(|event| if let Event::Asked(ask) = event { Some(ask) } else { None })
    }

    /// Each card of the open turn that has been decided, newest first.
    pub(crate) fn decisions(self) -> impl Iterator<Item = (&'a Ask, &'a Decision)> {
        let mut decision = None;
        self.open_turn().iter().rev().filter_map(move |event| match event {
            Event::Decided { decision: made, .. } => {
                decision = Some(made);
                None
            }
            Event::Asked(ask) => Some((ask, decision.take()?)),
            _ => None,
        })
    }

    /// What the user last wrote on this call's card.
    pub(crate) fn rewording(self, call: &str) -> Option<&'a str> {
        self.decisions().find_map(|(ask, decision)| match decision {
            Decision::Reword(text) if ask.call == call => Some(text.as_str()),
            _ => None,
        })
    }

    pub(crate) fn withdrawal(self) -> Option<Event> {
        self.waiting().map(|ask| Event::Decided { ask: ask.id.clone(), decision: Decision::Withdrawn })
    }

    /// The receipt of an effect that began and has no result.
    pub(crate) fn open_receipt(self) -> Option<&'a Receipt> {
        self.since(|event| matches!(event, Event::Result(_))).receipts().next()
    }

    /// Whether the model has something to answer: a prompt, or the results of its calls.
    pub(crate) fn owes_reply(self) -> bool {
        let mut is_owed = false;
        let mut has_prompt = false;
        for event in self.open_turn().iter() {
            match event {
                Event::RunStarted { wants_reply, .. } => is_owed |= wants_reply,
                Event::Prompt { .. } => has_prompt = true,
                Event::Step => {
                    is_owed = true;
                    has_prompt = false;
                }
                Event::Reply(reply) => is_owed = reply.wants_another_step(),
                _ => {}
            }
        }
        is_owed || has_prompt
    }
}
