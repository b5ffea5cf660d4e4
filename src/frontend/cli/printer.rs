//! Printing a run as it happens.
//!
//! The model's words go to stdout, each message once it is whole, so a retry never doubles any.
//! Everything else goes to stderr. With `--json`, stdout has it all.

use crate::app::protocol::Update;
use crate::app::trace::{self, Record};
use crate::base::text;
use crate::frontend::output;
use crate::tools::registry;
use crate::types::event::{Card, Event, Outcome, Output};
use std::collections::HashMap;
use std::time::Instant;

const MAX_CARD_BYTES: usize = 20_000;

#[derive(Default)]
pub(super) struct Printer {
    pub(super) json: bool,
    pub(super) is_silent: bool,
    pub(super) session: String,
    /// The calls that have no result yet. While there are any, progress is a command's, and is not printed.
    pub(super) titles: HashMap<String, String>,
    pub(super) last_printed: String,
    /// In request bodies.
    pub(super) bytes_sent: u64,
    pub(super) cost: f64,
}

impl Printer {
    pub(super) fn show(&mut self, update: &Update) {
        match update {
            _ if self.is_silent => {}
            Update::Logged(event) => {
                if let Some(usage) = event.usage() {
                    self.bytes_sent += usage.bytes_sent;
                    self.cost += usage.cost.unwrap_or_default();
                }
                self.titles.extend(event.calls().map(|call| (call.id.clone(), registry::title(call))));
                if self.json {
                    trace::records(event).iter().for_each(output::json)
                } else {
                    self.show_event(event)
                }
                if let Event::Result(result) = &**event {
                    self.titles.remove(&result.call);
                }
            }
            Update::Offline { until, reason } => {
                let seconds =
                    (until.saturating_duration_since(Instant::now()).as_secs_f64() * 10.0).ceil() / 10.0;
                if self.json {
                    output::json(&Record::Retry { seconds, reason: reason.clone() });
                } else {
                    let reason = reason.lines().next().unwrap_or_default();
                    output::err(&format!("{reason} Retrying in {seconds} s."));
                }
            }
            Update::Progress(line) if self.titles.is_empty() && self.json => {
                output::json(&Record::Progress { text: line.clone() })
            }
            Update::Progress(line) if self.titles.is_empty() => output::err(line),
            Update::Notice(line) => output::err(line),
            _ => {}
        }
    }

    fn show_event(&mut self, event: &Event) {
        match event {
            Event::Reply(reply) => {
                reply.searches().for_each(|search| output::err(&search.line()));
                if !reply.text().trim().is_empty() {
                    self.last_printed = reply.text();
                    output::out(&text::clean(&self.last_printed));
                }
            }
            Event::Asked(ask) => {
                output::err(&format!("{}\nIt is in the inbox as {}.", describe(&ask.card).trim_end(), ask.id))
            }
            Event::Notice { text } => output::err(text),
            Event::Result(result) => {
                let title = self.titles.get(&result.call).map_or("", String::as_str);
                let Output { summary, text, .. } = &result.output;
                let (mark, detail) = match result.outcome {
                    Outcome::Succeeded => ('✓', summary),
                    Outcome::Failed if summary.is_empty() => ('✗', &text::headline(text, 200)),
                    Outcome::Failed => ('✗', summary),
                    Outcome::Unknown => ('?', summary),
                };
                output::err(&format!("{mark} {title}  {detail}"));
                result.output.surprise.iter().for_each(|file| output::err(&file.unified()));
            }
            _ => {}
        }
    }
}

pub(super) fn describe(card: &Card) -> String {
    let diff = text::clip(&card.diff.iter().map(|file| file.unified()).collect::<String>(), MAX_CARD_BYTES);
    let mut parts = vec![format!("── {} ──", card.title)];
    parts.extend(card.warnings.iter().map(|warning| format!("! {warning}")));
    parts.push(card.body.clone());
    parts.extend(card.choices().iter().map(|choice| format!("- {choice}")));
    parts.extend(card.notes.clone());
    parts.push(diff);
    parts.retain(|part| !part.is_empty());
    parts.join("\n")
}
