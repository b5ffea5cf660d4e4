//! Checking an export with no model and no effect.

use super::{ExportLine, Record, VERSION};
use crate::base::error::{Error, Result};
use crate::state::policy::PolicyInput;
use crate::tools::registry;
use crate::tools::tool::ToolKind;
use crate::types::event::{Authority, Outcome, Status};
use crate::types::permission::{Mode, Risk};
use serde_json::Value;
use std::collections::{HashMap, HashSet};
use std::io::{BufRead, Read};

const MAX_LINE_BYTES: u64 = 128 << 20;

#[derive(Debug, Default, serde::Serialize)]
pub(crate) struct Totals {
    pub(crate) events: usize,
    pub(crate) runs: usize,
    pub(crate) effects: usize,
}

struct OpenCall {
    name: String,
    arguments: Value,
    by_user: bool,
    receipt: Option<String>,
}

#[derive(Default)]
struct Checker {
    totals: Totals,
    /// The open run's mode.
    run: Option<Mode>,
    /// The open run took place elsewhere.
    is_carried: bool,
    calls: HashMap<String, OpenCall>,
    /// Each approval's call and hash.
    asked: HashMap<String, (String, String)>,
    approved: HashMap<String, (String, String)>,
    unknown: HashSet<String>,
    has_ended: bool,
}

pub(crate) fn check(mut reader: impl BufRead) -> Result<Totals> {
    let mut checker = Checker::default();
    let mut text = String::new();
    for number in 1.. {
        let broken = |why: &str| {
            Error::failed(format!("Line {number}: {why}."))
                .hint("This is not a whole, unedited export. Export the session again.")
        };
        text.clear();
        let read = reader.by_ref().take(MAX_LINE_BYTES).read_line(&mut text);
        if read.map_err(|error| broken(&error.to_string()))? == 0 {
            require(checker.has_ended, "the file ends before its `end` line").map_err(broken)?;
            break;
        }
        let json = text.trim();
        if !json.is_empty() {
            let line: ExportLine =
                serde_json::from_str(json).map_err(|error| broken(&format!("not an event ({error})")))?;
            checker.next(line).map_err(broken)?;
        }
    }
    Ok(checker.totals)
}

fn require(holds: bool, why: &'static str) -> Result<(), &'static str> {
    if holds { Ok(()) } else { Err(why) }
}

impl OpenCall {
    /// The least that the policy can have been asked for. An embedded tool may have had any name that is not reserved.
    fn demand(&self, mode: Mode, recorded: Option<Risk>) -> PolicyInput {
        let least = registry::reserved(&self.name).map(|tool| tool.least_risk(&self.arguments));
        PolicyInput {
            mode,
            risk: least.max(recorded).unwrap_or(Risk::Look),
            is_commanded: self.by_user,
            takes_grants: registry::kind(&self.name, &self.arguments).is_some_and(ToolKind::takes_grants),
        }
    }

    fn needs_receipt(&self, result: &str) -> bool {
        registry::reserved(&self.name).is_some_and(|tool| tool.needs_receipt(&self.arguments, result))
    }
}

impl Checker {
    fn next(&mut self, line: ExportLine) -> Result<(), &'static str> {
        require(
            line.seq == self.totals.events && !self.has_ended,
            "it is out of order, or a line before it is missing",
        )?;
        require(
            (line.seq == 0) == matches!(line.record, Record::Session { .. }),
            "an export has one `session` line, its first",
        )?;
        self.totals.events += 1;
        let is_outside_runs = matches!(
            line.record,
            Record::Session { .. }
                | Record::RunStarted { .. }
                | Record::Reconciled { .. }
                | Record::Notice { .. }
                | Record::End
        );
        require(self.run.is_some() || is_outside_runs, "it belongs in a run, and none is open")?;
        match line.record {
            Record::Session { version, .. } => require(version <= VERSION, "it is from a newer thumb"),
            Record::RunStarted { mode, carried, .. } => {
                self.is_carried = carried;
                require(self.run.replace(mode).is_none(), "a run starts before the last one ended")
            }
            Record::ModeChanged { mode } => {
                self.run = Some(mode);
                Ok(())
            }
            Record::RunEnded { status, .. } => {
                self.run = None;
                self.totals.runs += 1;
                require(
                    self.calls.is_empty() || status == Status::NeedsApproval,
                    "the run ends with a call that has no result",
                )
            }
            Record::End => {
                self.has_ended = true;
                require(self.run.is_none(), "the last run has no ending")
            }
            Record::ToolCall { id, name, arguments, by } => {
                let open = OpenCall { name, arguments, by_user: by == "user", receipt: None };
                require(self.calls.insert(id, open).is_none(), "this call is already open")
            }
            Record::Approval { id, call, hash, .. } => require(
                self.calls.contains_key(&call) && self.asked.insert(id, (call, hash)).is_none(),
                "it asks about no open call",
            ),
            Record::Decision { approval, decision, .. } => {
                let asked = self.asked.remove(&approval).ok_or("it decides no waiting approval")?;
                if decision == "approved" {
                    self.approved.insert(approval, asked);
                }
                Ok(())
            }
            Record::Receipt { id, call, hash, allowed_by, risk, approval, .. } => {
                self.totals.effects += 1;
                require(
                    self.asked.values().all(|(asked, _)| *asked != call),
                    "the effect starts while its approval still waits",
                )?;
                let open = self.calls.get_mut(&call).ok_or("this receipt is for no open call")?;
                require(open.receipt.replace(id).is_none(), "this call already has a receipt")?;
                let demand = open.demand(self.run.unwrap_or_default(), risk);
                let is_allowed = match allowed_by.as_str() {
                    "approval" => approval.and_then(|id| self.approved.remove(&id)) == Some((call, hash)),
                    "user" => demand.is_met_by(&Authority::User),
                    "grant" => demand.is_met_by(&Authority::Grant(String::new())),
                    "hook" => demand.is_met_by(&Authority::Hook),
                    "mode" => demand.is_met_by(&Authority::Mode),
                    _ => false,
                };
                require(is_allowed, "no approval, grant or mode allows this effect")
            }
            Record::ToolResult { call, receipt, outcome, changed, text } => {
                let open = self.calls.remove(&call).ok_or("this result is for no open call")?;
                let had_effect =
                    !changed.is_empty() || (outcome == Outcome::Succeeded && open.needs_receipt(&text));
                require(
                    open.receipt == receipt && (receipt.is_some() || !had_effect || self.is_carried),
                    "this effect has no receipt before it",
                )?;
                if outcome == Outcome::Unknown {
                    self.unknown.extend(receipt);
                }
                Ok(())
            }
            Record::Reconciled { receipt, .. } => {
                require(self.unknown.remove(&receipt), "it settles no unknown effect")
            }
            _ => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::types::event::Event;
    use crate::types::random_log::{any_log, closed};
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::base::testing::seeded(60))]

        #[test]
        fn the_export_of_any_closed_log_is_sound(events in any_log()) {
            let events: Vec<_> = closed(&events, Status::Failed).iter().map(|event| (0, Event::clone(event))).collect();
            let export: String = super::super::export("id", "repo", &events).map(|line| format!("{line}\n")).collect();
            let receipts = events.iter().filter(|(_, event)| matches!(event, Event::Receipt(_))).count();
            prop_assert_eq!(check(export.as_bytes()).map(|totals| totals.effects).map_err(|error| error.message), Ok(receipts));
        }
    }
}
