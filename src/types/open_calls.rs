//! The calls that have no result yet, followed event by event.

use super::event::Event;
use super::message::Call;
use std::collections::VecDeque;

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Unanswered {
    pub(crate) call: Call,
    pub(crate) by_user: bool,
}

#[derive(Default)]
pub(crate) struct OpenCalls(VecDeque<Unanswered>);

impl OpenCalls {
    /// For a result, returns its call.
    pub(crate) fn note(&mut self, event: &Event) -> Option<Call> {
        let by_user = matches!(event, Event::Phrase { .. });
        self.0.extend(event.calls().map(|call| Unanswered { call: call.clone(), by_user }));
        match event {
            Event::Result(result) => {
                let position = self.0.iter().position(|open| open.call.id == result.call)?;
                return self.0.remove(position).map(|open| open.call);
            }
            _ if event.ends_turn() => self.0.clear(),
            _ => {}
        }
        None
    }

    pub(crate) fn iter(&self) -> impl DoubleEndedIterator<Item = &Unanswered> {
        self.0.iter()
    }
}
