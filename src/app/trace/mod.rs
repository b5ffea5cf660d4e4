//! The JSON that users see, from `run --json` and `export`. It is apart from the stored events so
//! that either can grow alone; it holds no secret and no hidden reasoning.

pub(crate) mod replay;

use crate::base::secrets::scan;
use crate::types::carried;
use crate::types::event::{Authority, CardKind, Decision, Event, Outcome, Source, Status};
use crate::types::message::{Call, Search, Usage};
use crate::types::permission::{Mode, Risk};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::iter::once;

pub(crate) const VERSION: u32 = 1;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(crate) enum Record {
    Session {
        version: u32,
        id: String,
        repo: String,
    },
    RunStarted {
        turn: String,
        mode: Mode,
        /// It took place on another machine or in another agent, and has no receipts.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        carried: bool,
    },
    ModeChanged {
        mode: Mode,
    },
    Prompt {
        text: String,
    },
    Context {
        source: Source,
        bytes: usize,
        note: String,
    },
    Step,
    Message {
        text: String,
        model: String,
        stop: Option<String>,
        usage: Usage,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        searches: Vec<Search>,
    },
    ToolCall {
        id: String,
        name: String,
        arguments: Value,
        by: String,
    },
    Approval {
        id: String,
        call: String,
        kind: String,
        title: String,
        body: String,
        warnings: Vec<String>,
        files: Vec<String>,
        hash: String,
    },
    Decision {
        approval: String,
        decision: String,
        note: String,
    },
    Receipt {
        id: String,
        call: String,
        title: String,
        hash: String,
        allowed_by: String,
        /// Not in exports of thumb 0.1.0.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        risk: Option<Risk>,
        approval: Option<String>,
    },
    ToolResult {
        call: String,
        receipt: Option<String>,
        outcome: Outcome,
        text: String,
        changed: Vec<String>,
    },
    Reconciled {
        receipt: String,
        outcome: Outcome,
        note: String,
    },
    Compacted {
        summary: String,
    },
    Notice {
        text: String,
    },
    RunEnded {
        status: Status,
        text: String,
    },
    /// The last line of an export, so that a file that was cut short shows it.
    End,
    /// Only from `run --json`, like the next two.
    Retry {
        seconds: f64,
        reason: String,
    },
    Progress {
        text: String,
    },
    Result {
        status: Status,
        text: String,
        session: String,
        #[serde(default)]
        bytes_sent: u64,
    },
}

fn tool_call(call: &Call, by: &str) -> Record {
    let arguments = call.parsed_arguments().map_or_else(|_| call.arguments.as_str().into(), Value::Object);
    Record::ToolCall { id: call.id.clone(), name: call.name.clone(), arguments, by: by.to_owned() }
}

pub(crate) fn records(event: &Event) -> Vec<Record> {
    let record = match event.clone() {
        Event::RunStarted { turn, mode, .. } => {
            Record::RunStarted { carried: carried::is_carried(&turn), turn, mode }
        }
        Event::ModeChanged { mode } => Record::ModeChanged { mode },
        Event::Prompt { text } => Record::Prompt { text },
        Event::Context { source, text, note } => Record::Context { source, bytes: text.len(), note },
        Event::Image { name, image } => {
            Record::Context { source: Source::Attachment, bytes: image.base64.len(), note: name }
        }
        Event::Step => Record::Step,
        Event::Reply(reply) => {
            let message = Record::Message {
                text: reply.text(),
                model: reply.author.clone(),
                stop: reply.stop.clone(),
                usage: reply.usage,
                searches: reply.searches().cloned().collect(),
            };
            return [message].into_iter().chain(reply.calls().map(|call| tool_call(call, "model"))).collect();
        }
        Event::Phrase { call, .. } => tool_call(&call, "user"),
        Event::Asked(ask) => {
            let card = ask.card;
            let kind = match card.kind {
                CardKind::Approval => "approval",
                CardKind::Override => "override",
                CardKind::Question(_) => "question",
                CardKind::Plan => "plan",
            };
            let files = card.diff.into_iter().map(|file| file.path).collect();
            Record::Approval {
                id: ask.id,
                call: ask.call,
                kind: kind.into(),
                title: card.title,
                body: card.body,
                warnings: card.warnings,
                files,
                hash: ask.hash,
            }
        }
        Event::Decided { ask, decision } => {
            let (decision, note) = match decision {
                Decision::Approve | Decision::Always | Decision::Briefly | Decision::Ship => {
                    ("approved", String::new())
                }
                Decision::Deny(note) => ("denied", note),
                Decision::Answer(answer) => ("answered", answer),
                Decision::Reword(text) => ("reworded", text),
                Decision::Withdrawn => ("withdrawn", String::new()),
            };
            Record::Decision { approval: ask, decision: decision.into(), note }
        }
        Event::Receipt(receipt) => {
            let (allowed_by, approval) = match receipt.allowed_by {
                Authority::Mode => ("mode", None),
                Authority::User => ("user", None),
                Authority::Grant(_) => ("grant", None),
                Authority::Hook => ("hook", None),
                Authority::Approval(ask) => ("approval", Some(ask)),
            };
            Record::Receipt {
                id: receipt.id,
                call: receipt.call,
                title: receipt.title,
                hash: receipt.hash,
                allowed_by: allowed_by.into(),
                risk: receipt.risk,
                approval,
            }
        }
        Event::Result(result) => {
            let changed = result.output.changes.into_iter().map(|change| change.path).collect();
            Record::ToolResult {
                call: result.call,
                receipt: result.receipt,
                outcome: result.outcome,
                text: result.output.text,
                changed,
            }
        }
        Event::Reconciled { receipt, outcome, note, .. } => Record::Reconciled { receipt, outcome, note },
        Event::Compacted { summary, .. } => Record::Compacted { summary },
        Event::Notice { text } => Record::Notice { text },
        Event::RunEnded { status, text, .. } => Record::RunEnded { status, text },
        Event::Preamble { .. }
        | Event::WebSearchOffered
        | Event::RequestFailed { .. }
        | Event::Drafted { .. }
        | Event::HelperStep { .. }
        | Event::HelperCall { .. }
        | Event::Trimmed { .. }
        | Event::Partial { .. }
        | Event::Snapshot { .. }
        | Event::Planning { .. }
        | Event::ThinkingDropped
        | Event::MemoryDropped
        | Event::ImagesDropped => {
            return Vec::new();
        }
    };
    vec![record]
}

/// A line of an export.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct ExportLine {
    #[serde(flatten)]
    pub(crate) record: Record,
    /// From 0, with no gaps.
    pub(crate) seq: usize,
    pub(crate) time: i64,
}

/// An export is made to be shared, so whatever has a secret's shape is masked, not only thumb's own keys.
pub(crate) fn export(id: &str, repo: &str, events: &[(i64, Event)]) -> impl Iterator<Item = Value> {
    let time = |event: Option<&(i64, Event)>| event.map_or(0, |(time, _)| *time);
    let header = Record::Session { version: VERSION, id: id.to_owned(), repo: repo.to_owned() };
    let body =
        events.iter().flat_map(|(time, event)| records(event).into_iter().map(|record| (*time, record)));
    let lines =
        once((time(events.first()), header)).chain(body).chain(once((time(events.last()), Record::End)));
    lines.enumerate().map(|(seq, (time, record))| {
        let mut line = serde_json::json!(ExportLine { record, seq, time });
        scan::mask_json(&mut line);
        line
    })
}
