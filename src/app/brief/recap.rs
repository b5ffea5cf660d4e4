//! Where a session stood, for whoever comes back to it.

use crate::base::text;
use crate::tools::todo::{TodoState, todo_list};
use crate::types::event::{Event, Status};
use crate::types::log::Log;

/// A few lines on where a session stood, if it has had a task.
pub(crate) fn recap(log: Log<'_>) -> Option<String> {
    let start = log.0.iter().rposition(|event| matches!(**event, Event::Prompt { .. }))?;
    let (mut task, mut changed, mut next, mut state) =
        (String::new(), Vec::new(), None, "was cut off".to_owned());
    for event in Log(&log.0[start..]).iter() {
        match event {
            Event::Prompt { text } => task = text::headline(text, 60),
            Event::Result(result) => {
                changed.extend(result.output.changes.iter().map(|change| change.path.as_str()))
            }
            Event::Reply(reply) => next = reply.calls().filter_map(todo_list).last().or(next),
            Event::RunStarted { .. } => state = "was cut off".to_owned(),
            Event::RunEnded { status: Status::Done, .. } => (state, next) = ("finished".to_owned(), None),
            Event::RunEnded { status: Status::Cancelled, .. } => state = "was stopped".to_owned(),
            Event::RunEnded { text, .. } => {
                state = format!("ended: {}", text::headline(text, 60).trim_end_matches('.'))
            }
            _ => {}
        }
    }
    if let Some(ask) = log.waiting() {
        state = format!("waits for you: {}", text::headline(&ask.card.gist(), 60));
    }
    changed.sort_unstable();
    changed.dedup();
    let next = next.into_iter().flatten().find(|item| item.state == TodoState::Open);
    let lines = [
        Some(format!("Last task: {task}")),
        Some(format!("It {state}.")),
        (!changed.is_empty()).then(|| format!("Changed: {}", text::some_of(&changed, 3))),
        next.map(|item| format!("Next: {}", text::headline(&item.text, 60))),
    ];
    Some(lines.into_iter().flatten().collect::<Vec<_>>().join("\n"))
}
