//! What every call asks of the log, kept up as it grows. So a call costs no more for the thousands before it.

use super::event::{Ask, Event};
use super::log::Log;
use super::open_calls::OpenCalls;
use super::permission::Mode;
use super::settings::Limits;
use std::sync::Arc;

#[derive(Default)]
pub(crate) struct LogIndex {
    /// The few events that are about runs, prompts, modes and cards.
    outline: Vec<Arc<Event>>,
    open_calls: OpenCalls,
    budgeted_calls: u64,
}

impl LogIndex {
    pub(crate) fn of(events: &[Arc<Event>]) -> Self {
        let mut index = Self::default();
        events.iter().for_each(|event| index.note(event));
        index
    }

    pub(crate) fn note(&mut self, event: &Arc<Event>) {
        self.open_calls.note(event);
        match **event {
            Event::Result(_) | Event::HelperCall { .. } => self.budgeted_calls += 1,
            Event::RunStarted { limits: Some(_), .. } => {
                self.budgeted_calls = 0;
                self.outline.push(event.clone());
            }
            Event::RunStarted { .. }
            | Event::RunEnded { .. }
            | Event::Prompt { .. }
            | Event::ModeChanged { .. }
            | Event::Planning { .. }
            | Event::Asked(_)
            | Event::Decided { .. } => self.outline.push(event.clone()),
            _ => {}
        }
    }

    pub(crate) fn open_calls(&self) -> &OpenCalls {
        &self.open_calls
    }

    /// The limits that were set last, and at least as many calls as count against them.
    pub(crate) fn call_budget(&self) -> (Limits, u64) {
        let limits = Log(&self.outline).budget().map(|(limits, _)| limits);
        (limits.unwrap_or_default(), self.budgeted_calls)
    }

    pub(crate) fn turn(&self) -> Option<&str> {
        Log(&self.outline).turn()
    }

    /// Those of the open turn, newest first.
    pub(crate) fn prompts(&self) -> impl Iterator<Item = &str> {
        Log(&self.outline).open_turn().latest_prompts()
    }

    pub(crate) fn mode(&self) -> Mode {
        Log(&self.outline).mode()
    }

    pub(crate) fn is_planning(&self) -> bool {
        Log(&self.outline).is_planning()
    }

    pub(crate) fn waiting(&self) -> Option<&Ask> {
        Log(&self.outline).waiting()
    }

    pub(crate) fn rewording(&self, call: &str) -> Option<&str> {
        Log(&self.outline).rewording(call)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::types::random_log::any_log;
    use crate::types::spending::Spending;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::base::testing::seeded(200))]

        #[test]
        fn it_answers_as_the_whole_log_does_after_every_event(events in any_log()) {
            let mut index = LogIndex::default();
            for (position, event) in events.iter().enumerate() {
                index.note(event);
                let log = Log(&events[..=position]);
                prop_assert_eq!(index.turn(), log.turn());
                prop_assert!(index.prompts().eq(log.open_turn().latest_prompts()));
                prop_assert_eq!(index.mode(), log.mode());
                prop_assert_eq!(index.is_planning(), log.is_planning());
                prop_assert_eq!(index.waiting(), log.waiting());

                let calls = log.open_turn().iter().flat_map(Event::calls);
                let open = calls.filter(|call| log.results().all(|result| result.call != call.id));
                prop_assert!(index.open_calls().iter().map(|open| &open.call).eq(open));
                for open in index.open_calls().iter() {
                    prop_assert_eq!(index.rewording(&open.call.id), log.rewording(&open.call.id));
                }

                let (limits, budgeted) = log.budget().unwrap_or((Limits::default(), log));
                prop_assert_eq!(index.call_budget().0, limits);
                prop_assert!(index.call_budget().1 >= Spending::of(budgeted.iter()).calls);
            }
        }
    }
}
