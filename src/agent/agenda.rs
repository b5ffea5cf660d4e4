//! The brief and the schedules, as rows to tap.

use super::{Agent, Item};
use crate::app::brief::{self, Kind};
use crate::base::error::Result;
use crate::state::schedule::{self, Progress};
use crate::types::schedule::Job;

impl Agent {
    pub(super) fn brief(&self) -> Result<Vec<Item>> {
        let here = self.workspace.repo.home();
        let item = |concern: brief::Concern| {
            let command = match concern.kind {
                Kind::Inbox => format!("/inbox {}", concern.id),
                Kind::Scheduled if concern.can_open => format!("/inbox {}", concern.id),
                Kind::Scheduled => "/schedule".to_owned(),
                _ if concern.repo != here => format!("/repos {}", concern.repo),
                Kind::Unknown => format!("/recover {}", concern.id),
                Kind::FailedChecks => "/checks".to_owned(),
                Kind::Unpushed => "push".to_owned(),
                Kind::Branches => "/branch".to_owned(),
                Kind::Memory => "/memory".to_owned(),
            };
            Item::new(concern.line(), "", command)
        };
        Ok(brief::gather(&self.workspace)?.into_iter().map(item).collect())
    }

    pub(super) fn schedules(&self) -> Result<Vec<Item>> {
        let (store, here) = (&self.workspace.store, self.workspace.repo.home());
        let mut schedules = store.schedules()?;
        schedules.retain(|found| found.plan.job.is_some() || found.plan.repo == here);
        let mut items = Vec::new();
        for found in &schedules {
            let last = store
                .occurrences(Some(&found.id))?
                .pop()
                .map(|last| schedule::progress(&last, store))
                .transpose()?;
            items.push(Item::new(
                found.plan.title(),
                &found.plan.cron,
                format!("/schedule remove {}", found.id),
            ));
            if let Some(open) = last.filter(|last| !matches!(last, Progress::Over(..))) {
                items.push(Item::new(
                    "  Stop its run",
                    open.name().replace('_', " "),
                    format!("/schedule stop {}", found.id),
                ));
            }
        }
        let times = [
            ("each morning", "0 8 * * *"),
            ("on weekdays", "0 8 * * 1-5"),
            ("each night", "0 3 * * *"),
            ("each Monday", "0 8 * * 1"),
        ];
        items.extend(
            times.map(|(when, cron)| Item::new(format!("New, {when}"), cron, format!("/schedule {cron}"))),
        );
        let off =
            Job::ALL.into_iter().filter(|job| schedules.iter().all(|found| found.plan.job != Some(*job)));
        items.extend(off.map(|job| {
            Item::new(format!("Turn on {}", job.name()), "", format!("/schedule {}", job.name()))
        }));
        Ok(items)
    }
}

/// The arguments of the `schedule` tool for what follows `/schedule`, if that is not a wish in plain words.
pub(crate) fn schedule_call(words: &str) -> Option<serde_json::Value> {
    let all: Vec<&str> = words.split_whitespace().collect();
    match all[..] {
        [action @ ("remove" | "stop"), id] => Some(serde_json::json!({"action": action, "id": id})),
        [name] if Job::ALL.iter().any(|job| job.name() == name) => {
            Some(serde_json::json!({"action": "add", "job": name}))
        }
        [first, ..] => {
            let is_field = |word: &&str| word.chars().all(|c| c.is_ascii_digit() || "*/,-".contains(c));
            let fields = if first.starts_with('@') {
                1
            } else {
                all.get(..5).filter(|five| five[..2].iter().all(is_field))?.len()
            };
            let prompt = all[..fields].iter().fold(words, |rest, field| &rest.trim_start()[field.len()..]);
            Some(
                serde_json::json!({"action": "add", "cron": all[..fields].join(" "), "prompt": prompt.trim()}),
            )
        }
        [] => Some(serde_json::json!({"action": "list"})),
    }
}
