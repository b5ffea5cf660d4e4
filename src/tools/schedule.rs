//! `schedule`: every change is shown whole and asked about, in every mode.

use super::effect::Effect;
use super::scope::Scope;
use super::tool::{Offer, Preparing, Tool, ToolKind, UserCall, first_text, of_type, parse};
use crate::base::error::{Error, Result};
use crate::base::{clock, text};
use crate::state::schedule::{self, ScheduleOptions, plan::describe};
use crate::system::config::Config;
use crate::types::command::ScheduleCommand;
use crate::types::event::{Card, Output};
use crate::types::log::Log;
use crate::types::permission::{Mode, Risk};
use crate::types::schedule::{Plan, Schedule};
use serde::Deserialize;
use serde_json::{Map, Value, json};

const NAME: &str = "schedule";

pub(super) struct ScheduleTool;

impl Tool for ScheduleTool {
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

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum ScheduleAction {
    List,
    Add,
    Change,
    Remove,
    Stop,
}

#[derive(Deserialize)]
struct ScheduleArgs {
    action: ScheduleAction,
    id: Option<String>,
    max_steps: Option<u64>,
    #[serde(flatten)]
    terms: ScheduleOptions,
    #[serde(flatten)]
    unknown: Map<String, Value>,
}

fn prepare(args: ScheduleArgs, scope: Scope<'_>) -> Result<Effect<'_>> {
    if let Some(key) = args.unknown.keys().next() {
        return Err(Error::failed(format!("schedule has no argument `{key}`, so it did not run."))
            .hint("Send the call again without it."));
    }
    let named = || {
        let found = scope.store.schedule(args.id.as_deref().unwrap_or_default())?;
        found.filter(|found| is_visible(&found.plan, scope)).ok_or_else(|| {
            Error::failed("This repo has no schedule with that `id`.").hint("The list action gives the ids.")
        })
    };
    match args.action {
        ScheduleAction::List => Ok(Effect::look(async move { list(scope) })),
        ScheduleAction::Add => save(None, args, scope),
        ScheduleAction::Change => save(Some(named()?), args, scope),
        ScheduleAction::Remove => Ok(remove(named()?, scope)),
        ScheduleAction::Stop => Ok(stop(named()?, scope)),
    }
}

/// The model sees only this repo's schedules, and the built-in jobs.
fn is_visible(plan: &Plan, scope: Scope<'_>) -> bool {
    scope.by_user || plan.job.is_some() || plan.repo == scope.repo.home()
}

fn list(scope: Scope<'_>) -> Result<Output> {
    let visible = scope.store.schedules()?.into_iter().filter(|found| is_visible(&found.plan, scope));
    let lines: Vec<String> =
        visible.map(|found| format!("{}: {}", found.id, describe(&found.plan, scope.install))).collect();
    let listing = if lines.is_empty() { "There are none.".to_owned() } else { lines.join("\n\n") };
    Ok(Output::new(lines.len().to_string(), listing))
}

fn stop(old: Schedule, scope: Scope<'_>) -> Effect<'_> {
    let card = Card { body: old.plan.title(), ..Card::titled("Stop this schedule's run") };
    let effect = Effect::new(Risk::Act, card, &old.id.clone(), async move {
        let has_stopped = schedule::stop(&old.id, schedule::STOPPED, scope.for_schedules()).await?;
        Ok(Output::new("", if has_stopped { schedule::STOPPED } else { "It has no unfinished run." }))
    });
    effect.commanded_if(scope.by_user)
}

fn remove(old: Schedule, scope: Scope<'_>) -> Effect<'_> {
    let card = Card { body: describe(&old.plan, scope.install), ..Card::titled("Remove this schedule") };
    Effect::new(Risk::Grave, card, &json!([old.id, old.plan]).to_string(), async move {
        let mut lines = schedule::remove(&[old.id], scope.for_schedules()).await?;
        lines.insert(0, "Removed.".to_owned());
        Ok(Output::new("removed", lines.join("\n")))
    })
}

fn save(old: Option<Schedule>, args: ScheduleArgs, scope: Scope<'_>) -> Result<Effect<'_>> {
    let Scope { install, repo, .. } = scope;
    let before = old.as_ref().map(|old| json!([old.id, old.plan]));
    let flags = Log(scope.events).flags().cloned().unwrap_or_default();
    let modes = [install.config.mode, Log(scope.events).mode()];
    let mode = Mode::ALL.into_iter().find(|strictest| modes.contains(strictest)).unwrap_or_default();
    let (id, mut base) = match old {
        Some(old) => (Some(old.id), old.plan),
        None => (None, schedule::plan::blank(repo, mode, flags, install.config.limits)),
    };
    base.limits.max_steps = args.max_steps.or(base.limits.max_steps);
    let plan = schedule::plan::revise(base, args.terms, install)?;
    let timing = plan.timing()?;
    let mut card = Card::titled(if id.is_some() { "Change a schedule to this" } else { "Add a schedule" });
    card.body = describe(&plan, install);
    if let Some(next) = timing.next(clock::now()) {
        card.notes.push(format!("First run: {}", timing.format(next, "%a %d %b %H:%M")));
    }
    if plan.job.is_none() && plan.mode == Mode::Auto {
        card.warnings.push("It will run commands and push without asking.".to_owned());
    }
    if plan.prompt.starts_with('!') {
        card.warnings.push("That command will run without asking.".to_owned());
    }
    Ok(Effect::new(Risk::Grave, card, &json!([before, plan]).to_string(), async move {
        let (id, mut lines) = schedule::save(id.as_deref(), &plan, scope.for_schedules()).await?;
        lines.insert(0, format!("Scheduled as {id}."));
        Ok(Output::new(text::headline(&plan.cron, 20), lines.join("\n")))
    }))
}
