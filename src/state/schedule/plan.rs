//! Making a plan from what the user or the model asks for, checking it, and putting it in words.

use crate::base::clock::Span;
use crate::base::error::{Error, Result};
use crate::base::secrets;
use crate::clients::git::Repo;
use crate::clients::git::status::Head;
use crate::state::workspace::Installation;
use crate::system::phone::Capability;
use crate::types::command::{self, Intent, Parsed, TaskCommand};
use crate::types::permission::Mode;
use crate::types::schedule::{Job, Missed, Network, Plan};
use crate::types::settings::{LOCAL, Limits, ModelChoice};
use crate::types::timing;
use serde::Deserialize;

pub(super) const MAX_PROMPT_BYTES: usize = 20_000;
/// Nobody is watching, so the budget is never left open.
const DEFAULT_LIMITS: Limits = Limits {
    max_steps: Some(100),
    max_tool_calls: None,
    max_seconds: Some(3600),
    max_total_tokens: Some(2_000_000),
    max_cost: None,
    max_data: None,
    max_failures: None,
};

/// A schedule as the user or the agent words it. What is unset stays as it was, or takes its default.
#[derive(Debug, Clone, Default, Deserialize, clap::Args)]
pub(crate) struct ScheduleOptions {
    /// What to do each time
    #[arg(required_unless_present = "job", conflicts_with = "job")]
    pub(crate) prompt: Option<String>,
    /// A built-in job, in place of a prompt
    #[arg(long)]
    pub(crate) job: Option<Job>,
    /// Minute, hour, day, month and weekday, such as "0 8 * * 1-5"
    #[arg(long, value_name = "EXPR", required_unless_present = "job")]
    pub(crate) cron: Option<String>,
    /// Such as Europe/Berlin. Default: this device's
    #[arg(long, alias = "tz", alias = "timezone", value_name = "NAME")]
    pub(crate) zone: Option<String>,
    /// Only while charging
    #[arg(long, num_args = 0, default_missing_value = "true")]
    pub(crate) charging: Option<bool>,
    /// Only with this much battery, unless charging
    #[arg(long, value_name = "PERCENT")]
    pub(crate) min_battery: Option<u8>,
    /// Only with this network
    #[arg(long)]
    pub(crate) network: Option<Network>,
    /// How long after its time a run still counts as on time. Default: 1h
    #[arg(long, value_name = "DURATION")]
    pub(crate) window: Option<Span>,
    /// What to do once the window has passed. Default: once
    #[arg(long)]
    pub(crate) missed: Option<Missed>,
}

pub(super) fn is_a_task(prompt: &str) -> bool {
    !prompt.is_empty()
        && matches!(
            command::parse_original(prompt),
            Parsed::Prompt | Parsed::Phrase(Intent::Task(TaskCommand::Shell(_) | TaskCommand::FixChecks))
        )
}

pub(crate) fn blank(repo: &Repo, mode: Mode, flags: ModelChoice, limits: Limits) -> Plan {
    Plan {
        repo: repo.home(),
        prompt: String::new(),
        job: None,
        cron: String::new(),
        zone: String::new(),
        window_seconds: 3600,
        missed: Missed::Once,
        charging: false,
        min_battery: 0,
        network: Network::Any,
        mode,
        flags,
        limits: limits.or(DEFAULT_LIMITS),
        worktree: false,
    }
}

/// With `options` applied, unless it could then never run.
pub(crate) fn revise(mut plan: Plan, options: ScheduleOptions, install: &Installation) -> Result<Plan> {
    plan.job = options.job.or(plan.job);
    plan.prompt = options.prompt.unwrap_or(plan.prompt).trim().to_owned();
    if let Some(job) = plan.job {
        plan.repo.clear();
        plan.prompt.clear();
        if plan.cron.is_empty() {
            plan.cron = job.usual_cron().to_owned();
        }
    }
    plan.cron = options.cron.unwrap_or(plan.cron).split_whitespace().collect::<Vec<_>>().join(" ");
    if let Some(zone) = options.zone {
        plan.zone = zone;
    } else if plan.zone.is_empty() {
        plan.zone = timing::own_zone()?;
    }
    plan.window_seconds = options.window.map_or(plan.window_seconds, |window| window.0);
    plan.missed = options.missed.unwrap_or(plan.missed);
    plan.charging = options.charging.unwrap_or(plan.charging);
    plan.min_battery = options.min_battery.unwrap_or(plan.min_battery);
    plan.network = options.network.unwrap_or(plan.network);
    check(&plan, install)?;
    Ok(plan)
}

fn check(plan: &Plan, install: &Installation) -> Result<()> {
    plan.timing()?.next(crate::base::clock::now()).ok_or_else(|| {
        Error::usage(format!("`{}` names a time that never comes.", plan.cron))
            .hint("Check the day and the month.")
    })?;
    if plan.charging || plan.min_battery > 0 {
        require(Capability::Battery)?;
    }
    if plan.network == Network::Wifi {
        require(Capability::Network)?;
    }
    let Limits { max_steps, max_seconds, max_total_tokens, .. } = plan.limits;
    if plan.min_battery > 100 {
        return Err(Error::usage("The battery level is a percentage.").hint("Give 0 to 100."));
    } else if [max_steps, max_seconds, max_total_tokens].contains(&Some(0)) {
        return Err(Error::usage("With a budget of 0 it could do nothing.").hint("Give it more."));
    } else if plan.job.is_some() {
        return Ok(());
    } else if plan.prompt.len() > MAX_PROMPT_BYTES || secrets::scan::holds_secret(&plan.prompt) {
        return Err(Error::usage("A schedule's prompt may hold no secret, and no more than 20 KB.")
            .hint("Name a file in the repo instead."));
    } else if !is_a_task(&plan.prompt) {
        return Err(Error::usage("That is not a task that can be scheduled.")
            .hint("Say what to do, or give a !COMMAND."));
    }
    install.model(&plan.flags)?;
    match install.repo(plan.repo.as_ref())?.git()?.map(|git| git.head()).transpose()? {
        Some(Head { commit: Some(_), .. }) => Ok(()),
        _ => Err(Error::usage("A scheduled run starts its branch from a commit, and this folder has none.")
            .hint("Commit first.")),
    }
}

fn require(capability: Capability) -> Result<()> {
    if capability.is_present() {
        return Ok(());
    }
    let name = capability.name();
    Err(Error::usage(format!("thumb cannot read the {name} here, so that condition would never hold."))
        .hint("Leave it out, or in Termux run `pkg install termux-api`."))
}

/// All that the user is asked to agree to. The prompt's later lines are marked, so none can pass for a term.
pub(crate) fn describe(plan: &Plan, install: &Installation) -> String {
    let when = plan.timing().map_or_else(|_| plan.cron.clone(), |timing| timing.describe());
    let conditions = [
        (plan.charging, "charging".to_owned()),
        (plan.min_battery > 0, format!("battery at {}%", plan.min_battery)),
        (plan.network == Network::Online, "online".to_owned()),
        (plan.network == Network::Wifi, "on Wi-Fi".to_owned()),
    ];
    let conditions: Vec<String> =
        conditions.into_iter().filter_map(|(holds, name)| holds.then_some(name)).collect();
    let late = if plan.missed == Missed::Once { "run once" } else { "skip" };
    let mut lines = vec![
        plan.job
            .map_or_else(|| plan.prompt.replace('\n', "\n› "), |job| format!("The built-in {}", job.name())),
        format!("When: {when} ({}, {})", plan.cron, plan.zone),
        format!("Over {} late: {late}", Span(plan.window_seconds)),
    ];
    if !conditions.is_empty() {
        lines.push(format!("Only if: {}", conditions.join(", ")));
    }
    if plan.job.is_none() {
        let Limits { max_steps, max_tool_calls, max_seconds, max_total_tokens, max_cost, .. } = plan.limits;
        let counted = [
            (max_steps, "steps"),
            (max_tool_calls, "calls"),
            (max_seconds, "s"),
            (max_total_tokens, "tokens"),
        ];
        let budget = counted.into_iter().filter_map(|(most, unit)| Some(format!("{} {unit}", most?)));
        let data = plan.limits.max_data.map(|megabytes| format!("{megabytes} MB"));
        let budget: Vec<String> = budget.chain(max_cost.map(|cost| format!("${cost}"))).chain(data).collect();
        lines.push(format!("In: {}, {} mode", install.dirs.abbreviate(plan.repo.as_ref()), plan.mode.name()));
        let choice = install.config.model_choice(&plan.flags);
        let hosted = install.model(&plan.flags).ok().filter(|model| !model.is_local());
        let model = hosted.map_or(LOCAL.to_owned(), |model| model.endpoint().model);
        let address = choice.base_url.map(|url| format!(" at {url}")).unwrap_or_default();
        lines.push(format!("Model: {model}{address}"));
        lines.push(format!("Budget: {}", budget.join(", ")));
    }
    lines.join("\n")
}

pub(super) fn key_warning(plan: &Plan, install: &Installation) -> Option<String> {
    let endpoint = install.model(&plan.flags).ok()?.endpoint();
    let is_stored = install.vault.names().ok()?.contains(&endpoint.provider);
    let asks_a_model = plan.job.is_none() && !plan.prompt.starts_with('!');
    if !asks_a_model || !endpoint.needs_key || is_stored {
        return None;
    }
    let provider = endpoint.provider;
    Some(format!("A scheduled run does not have your variables. Store its key: `thumb login {provider}`."))
}
