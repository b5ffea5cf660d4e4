//! `schedule`: every change is shown whole and asked about, in every mode.

use super::effect::Effect;
use super::scope::Scope;
use super::tool::{Offer, Preparing, Tool, ToolKind, UserCall, first_text, of_type, parse};
use crate::base::error::{Error, Result};
use crate::base::{clock, text};
use crate::state::schedule::{self, Terms};
use crate::system::config::Config;
use crate::types::command::ScheduleCommand;
use crate::types::event::{Card, Output};
use crate::types::log::Log;
use crate::types::permission::{Mode, Risk};
use crate::types::schedule::Plan;
use crate::types::settings::Limits;
use serde::Deserialize;
use serde_json::{Map, Value, json};

const NAME: &str = "schedule";

pub(super) struct Schedule;

impl Tool for Schedule {
    fn name(&self) -> &str {
        NAME
    }

    fn offer(&self, _: &Config) -> Offer {
        Offer::to_model(
            NAME,
            "Run `prompt` at `cron` times, on a branch of its own. Also takes zone, charging, min_battery, network (online, wifi), \
             window (2h), missed (once, skip), max_steps.",
            &["action"],
            json!({
                "action": {"type": "string", "enum": ["list", "add", "change", "remove"]},
                "id": of_type("string"),
                "cron": of_type("string"),
                "prompt": of_type("string"),
            }),
        )
    }

    fn title(&self, arguments: &Value) -> String {
        format!("schedule {}", first_text(arguments, &["action"]))
    }

    fn kind(&self, arguments: &Value) -> ToolKind {
        if arguments["action"] == "list" { ToolKind::Look } else { ToolKind::External }
    }

    fn prepare<'a>(&self, arguments: Value, scope: Scope<'a>) -> Preparing<'a> {
        Box::pin(async move { prepare(parse(NAME, arguments)?, scope) })
    }
}

pub(crate) fn call(command: &ScheduleCommand) -> UserCall {
    let arguments = match command {
        ScheduleCommand::List => json!({"action": "list"}),
        ScheduleCommand::Add { cron, prompt } => json!({"action": "add", "cron": cron, "prompt": prompt}),
        ScheduleCommand::AddJob(job) => json!({"action": "add", "job": job.name()}),
        ScheduleCommand::Remove(id) => json!({"action": "remove", "id": id}),
        ScheduleCommand::Stop(id) => json!({"action": "stop", "id": id}),
    };
    UserCall::new(NAME, arguments)
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum ScheduleAction {
    List,
    Add,
    Change,
    Remove,
    Stop,
}

#[derive(Deserialize)]
struct Args {
    action: ScheduleAction,
    id: Option<String>,
    max_steps: Option<u64>,
    #[serde(flatten)]
    terms: Terms,
    #[serde(flatten)]
    unknown: Map<String, Value>,
}

fn prepare(args: Args, scope: Scope<'_>) -> Result<Effect<'_>> {
    let Scope { store, install, repo, .. } = scope;
    if let Some(key) = args.unknown.keys().next() {
        return Err(Error::failed(format!("schedule has no argument `{key}`, so it did not run."))
            .hint("Send the call again without it."));
    }
    let is_here = move |plan: &Plan| scope.by_user || plan.job.is_some() || plan.repo == repo.home();
    let old = match (args.action, args.id) {
        (ScheduleAction::List, _) => {
            return Ok(Effect::look(async move {
                let here = store.schedules()?.into_iter().filter(|found| is_here(&found.plan));
                let lines: Vec<String> = here
                    .map(|found| format!("{}: {}", found.id, schedule::plan::describe(&found.plan, install)))
                    .collect();
                Ok(Output::new(
                    lines.len().to_string(),
                    if lines.is_empty() { "There are none.".to_owned() } else { lines.join("\n\n") },
                ))
            }));
        }
        (ScheduleAction::Add, _) => None,
        (_, id) => {
            Some(store.schedule(&id.unwrap_or_default())?.filter(|found| is_here(&found.plan)).ok_or_else(
                || {
                    Error::failed("This repo has no schedule with that `id`.")
                        .hint("The list action gives the ids.")
                },
            )?)
        }
    };
    let before = old.as_ref().map(|old| json!([old.id, old.plan]));
    match (args.action, old) {
        (ScheduleAction::Stop, Some(old)) => {
            let card = Card { body: old.plan.title(), ..Card::titled("Stop this schedule's run") };
            let effect = Effect::new(Risk::Act, card, &old.id.clone(), async move {
                let has_stopped = schedule::stop(&old.id, schedule::STOPPED, scope.for_schedules()).await?;
                Ok(Output::new("", if has_stopped { schedule::STOPPED } else { "It has no unfinished run." }))
            });
            Ok(effect.commanded_if(scope.by_user))
        }
        (ScheduleAction::Remove, Some(old)) => {
            let card = Card {
                body: schedule::plan::describe(&old.plan, install),
                ..Card::titled("Remove this schedule")
            };
            Ok(Effect::new(Risk::Grave, card, &json!(before).to_string(), async move {
                Ok(Output::new(
                    "removed",
                    [vec!["Removed.".to_owned()], schedule::remove(&[old.id], scope.for_schedules()).await?]
                        .concat()
                        .join("\n"),
                ))
            }))
        }
        (_, old) => {
            let flags = Log(scope.events).flags().cloned().unwrap_or_default();
            let modes = [install.config.mode, Log(scope.events).mode()];
            let mode = Mode::ALL.into_iter().find(|strictest| modes.contains(strictest)).unwrap_or_default();
            let (id, base) = match old {
                Some(old) => (Some(old.id), old.plan),
                None => (None, schedule::plan::blank(repo, mode, flags, install.config.limits)),
            };
            let limits = Limits { max_steps: args.max_steps, ..Limits::default() }.or(base.limits);
            let plan = schedule::plan::revise(Plan { limits, ..base }, args.terms, install)?;
            let (timing, exact) = (plan.timing()?, json!([before, plan]).to_string());
            let mut card =
                Card::titled(if id.is_some() { "Change a schedule to this" } else { "Add a schedule" });
            card.body = schedule::plan::describe(&plan, install);
            card.notes.extend(
                timing
                    .next(clock::now())
                    .map(|next| format!("First run: {}", timing.format(next, "%a %d %b %H:%M"))),
            );
            card.warnings.extend(
                (plan.job.is_none() && plan.mode == Mode::Auto)
                    .then(|| "It will run commands and push without asking.".to_owned()),
            );
            card.warnings.extend(
                plan.prompt.starts_with('!').then(|| "That command will run without asking.".to_owned()),
            );
            Ok(Effect::new(Risk::Grave, card, &exact, async move {
                let (id, notes) = schedule::save(id.as_deref(), &plan, scope.for_schedules()).await?;
                Ok(Output::new(
                    text::headline(&plan.cron, 20),
                    [vec![format!("Scheduled as {id}.")], notes].concat().join("\n"),
                ))
            }))
        }
    }
}
