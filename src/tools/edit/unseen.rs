//! Which lines of a file the model has had before it, by whatever way: `read`, `cat`, an attachment, its own calls.

use super::line_numbers;
use crate::tools::repair;
use crate::types::event::Event;
use crate::types::log::Log;
use serde_json::Value;
use std::collections::{HashMap, HashSet};

/// Without the reply under way, which was written before any of its results came.
fn before_this_reply(log: Log<'_>) -> Log<'_> {
    Log(&log.0[..log.0.iter().rposition(|event| matches!(**event, Event::Reply(_))).unwrap_or(0)])
}

fn each_text(value: &Value, visit: &mut impl FnMut(&str)) {
    match value {
        Value::String(text) => visit(text),
        Value::Array(items) => items.iter().for_each(|item| each_text(item, visit)),
        Value::Object(fields) => fields.values().for_each(|field| each_text(field, visit)),
        _ => {}
    }
}

/// The lines of `old`, each with its number, that `new` lacks and that the model has not seen.
pub(super) fn lost_lines<'a>(old: &'a str, new: &str, log: Log<'_>) -> Vec<(usize, &'a str)> {
    let lines = || old.trim_start_matches('\u{feff}').lines().map(str::trim);
    // A line that is there many times must have been seen as often.
    let mut known: HashMap<&str, usize> =
        lines().filter(|line| !line.is_empty()).map(|line| (line, 0)).collect();
    if known.is_empty() {
        return Vec::new();
    }
    let mut note = |text: &str| {
        for line in text.lines() {
            for form in [Some(line), line_numbers::text_of(line)].into_iter().flatten() {
                if let Some(count) = known.get_mut(form.trim()) {
                    *count += 1;
                }
            }
        }
    };
    note(new);
    // What a summary has replaced, the model no longer has.
    let earlier = before_this_reply(log);
    let summarized = earlier.0.iter().rposition(|event| matches!(**event, Event::Compacted { .. }));
    let earlier = Log(&earlier.0[summarized.unwrap_or(0)..]);
    for event in earlier.iter() {
        match event {
            Event::Compacted { summary, .. } => note(summary),
            Event::Result(result) => note(&result.output.text),
            Event::Context { text, .. } | Event::Prompt { text } => note(text),
            _ => {}
        }
    }
    let changed: HashSet<&str> = earlier
        .results()
        .filter(|result| !result.output.changes.is_empty())
        .map(|result| &*result.call)
        .collect();
    // A call that was refused proves nothing, however often it is sent.
    for call in earlier.iter().flat_map(Event::calls).filter(|call| changed.contains(call.id.as_str())) {
        each_text(&repair::arguments_of(call), &mut note);
    }
    let is_lost = |(_, line): &(usize, &str)| match known.get_mut(*line) {
        Some(0) => true,
        Some(count) => {
            *count -= 1;
            false
        }
        None => false,
    };
    (1..).zip(lines()).filter(is_lost).collect()
}

/// Whether most lines of `text` were shown to the model with numbers before them.
pub(super) fn was_listed(text: &str, log: Log<'_>) -> bool {
    let reads = before_this_reply(log).results().filter(|result| result.output.seen.is_some());
    let listed: HashSet<&str> =
        reads.flat_map(|result| result.output.text.lines()).filter_map(line_numbers::text_of).collect();
    text.lines().filter(|line| listed.contains(line)).count() * 2 >= text.lines().count()
}
