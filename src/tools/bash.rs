//! `bash`: one command, with a deadline.

use super::command_output::{self, MAX_KEPT_BYTES};
use super::effect::Effect;
use super::scope::Scope;
use super::tool::{CallDetail, Offer, Preparing, Tool, ToolKind, UserCall, first_text, of_type, parse};
use super::{dry_run, jobs, pipeline, scratch, shell, withheld_variables};
use crate::base::error::{Error, Result};
use crate::base::text;
use crate::state::policy::sweep::Sweep;
use crate::state::policy::{grant, intent, read_only};
use crate::system::config::Config;
use crate::system::phone::{build_jobs, packages};
use crate::system::process::{self, Deadline, End};
use crate::types::event::{Card, Evidence, Output};
use crate::types::message::Call;
use crate::types::permission::{GrantScope, Risk};
use serde::Deserialize;
use serde_json::{Value, json};
use std::path::Path;
use std::time::Duration;

const DEFAULT_SECONDS: f64 = 120.0;
const MAX_SECONDS: f64 = 3600.0;

const NAME: &str = "bash";

pub(super) struct Bash;

impl Tool for Bash {
    fn name(&self) -> &str {
        NAME
    }

    fn offer(&self, _: &Config) -> Offer {
        Offer::to_model(
            NAME,
            "Run a command in the repo root, with no stdin. `timeout` is in seconds (120). End a server's command with &; \
             `jobs` shows its output and `kill %1` stops it.",
            &["command"],
            json!({
                "command": of_type("string"),
                "timeout": of_type("integer"),
            }),
        )
    }

    fn title(&self, arguments: &Value) -> String {
        format!("$ {}", first_text(arguments, &["command"]))
    }

    fn kind(&self, _: &Value) -> ToolKind {
        ToolKind::Command
    }

    fn detail(&self, arguments: &Value) -> Option<CallDetail> {
        Some(CallDetail::Command(first_text(arguments, &["command"]).to_owned()))
    }

    fn may_overlap(&self, arguments: &Value) -> bool {
        read_only::may_be_read_only(first_text(arguments, &["command"]))
    }

    fn prepare<'a>(&self, arguments: Value, scope: Scope<'a>) -> Preparing<'a> {
        Box::pin(async move { prepare(parse(NAME, arguments)?, scope).await })
    }

    fn least_risk(&self, arguments: &Value) -> Risk {
        if job_control(first_text(arguments, &["command"])).is_some() { Risk::Look } else { Risk::Act }
    }

    /// Exports of thumb 0.1.0 have no receipt for `kill %N`.
    fn needs_receipt(&self, arguments: &Value, _: &str) -> bool {
        let command = first_text(arguments, &["command"]).trim();
        job_control(command).is_none() && !read_only::may_be_read_only(command)
    }
}

pub(crate) fn call(command: &str) -> UserCall {
    UserCall::new(NAME, json!({"command": command}))
}

/// Whether thumb itself put this call before the user.
pub(crate) fn is_offer(call: &Call) -> bool {
    call.name == NAME
        && serde_json::from_str::<BashArgs>(&call.arguments).is_ok_and(|args| args.installs.is_some())
}

/// Each command has a shell of its own, so thumb answers these itself.
enum JobControl {
    List,
    Kill(usize),
}

fn job_control(command: &str) -> Option<JobControl> {
    match command.split_whitespace().collect::<Vec<_>>()[..] {
        ["jobs"] | ["jobs", "-l" | "-r"] => Some(JobControl::List),
        ["kill", job] | ["kill", _, job] => job.strip_prefix('%')?.parse().ok().map(JobControl::Kill),
        _ => None,
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct BashArgs {
    command: String,
    timeout: Option<f64>,
    /// In a call that thumb itself offers: the program that the command would install.
    installs: Option<String>,
}

async fn prepare(args: BashArgs, scope: Scope<'_>) -> Result<Effect<'_>> {
    let command = args.command.trim_matches([' ', '\n']).to_owned();
    let seconds = args.timeout.unwrap_or(if scope.by_user { MAX_SECONDS } else { DEFAULT_SECONDS });
    if command.is_empty() || command.contains('\0') || seconds <= 0.0 {
        return Err(Error::failed("bash needs a command with no NUL in it, and a timeout above 0."));
    }
    match job_control(&command) {
        Some(JobControl::List) => {
            return Ok(Effect::look(async move { Ok(of_jobs(scope.jobs.report(&scope.repo.root), scope)) }));
        }
        Some(JobControl::Kill(number)) => {
            // It can only end what an allowed command began, so no mode asks.
            let stop = async move { Ok(of_jobs(scope.jobs.stop(number, Some(&scope.repo.root))?, scope)) };
            return Ok(Effect::new(Risk::Look, Card::default(), &command, stop).with_evidence(Evidence::Job));
        }
        None => {}
    }
    let timeout = Duration::from_secs_f64(seconds.min(MAX_SECONDS));
    let invocations = checked_invocations(&command, scope)?;
    if let Some(program) = args.installs {
        if !scope.by_user {
            return Err(
                Error::failed("bash has no argument `installs`.").hint("Send the call again without it.")
            );
        }
        let card = Card { title: format!("Install {program}?"), ..card_for(&command) };
        // Otherwise dpkg may ask about a changed config file, and there is no input to answer with.
        let source = format!("export DPKG_FORCE=confold; {command}");
        return Ok(Effect::new(Risk::Grave, card, "", async move { run(&source, timeout, scope).await }));
    }
    let is_grave = invocations.iter().any(|invocation| intent::destroys_a_branch(invocation));
    if !is_grave && let Some(sweeps) = read_only::prove(&command, scope.repo) {
        return look(command, &sweeps, timeout, scope).await;
    }
    dry_run::check_denied(&invocations, timeout, scope).await?;
    let risk = if is_grave { Risk::Grave } else { Risk::Act };
    let mut card = card_for(&command);
    card.warnings.extend(excluded_operand_warning(&invocations, scope));
    let may_be_granted = risk == Risk::Act && card.warnings.is_empty();
    if risk == Risk::Grave {
        card.warnings.push("This deletes or overwrites a branch.".to_owned());
    }
    let mut granted = grant::command_to_cover(&command, scope.repo).filter(|_| may_be_granted);
    // What is joined to it only looks, but alone it would still ask if it could print an excluded file.
    if let Some((_, sweeps)) = &granted
        && let Some(concern) = dry_run::concern(sweeps, timeout, scope).await?
    {
        card.warnings.push(concern.warning());
        granted = None;
    }
    card.grant = granted.as_ref().and_then(|(command, _)| intent::grantable_prefix(command));
    let grant_scope = granted.map(|(command, _)| GrantScope::Bash(command));
    let effect = Effect::new(risk, card, "", async move { run(&command, timeout, scope).await });
    Ok(effect.with_grant_scope(grant_scope).commanded_if(scope.by_user))
}

fn of_jobs(report: Output, scope: Scope<'_>) -> Output {
    let fitted = command_output::fitted(&command_output::screened(&report.text, scope), scope);
    Output { summary: report.summary, is_waiting: scope.jobs.is_any_running_in(&scope.repo.root), ..fitted }
}

fn card_for(command: &str) -> Card {
    Card { body: command.to_owned(), is_code: true, ..Card::titled("Run a command") }
}

/// A command that changes nothing needs no receipt or checkpoint, and may run in plan mode, even if it asks.
async fn look<'a>(
    command: String,
    sweeps: &[Sweep],
    timeout: Duration,
    scope: Scope<'a>,
) -> Result<Effect<'a>> {
    let concern = dry_run::concern(sweeps, timeout, scope).await?;
    let risk = if concern.is_some() { Risk::Act } else { Risk::Look };
    // The hash is the same with or without a concern, so an approval outlasts it. The card offers no
    // "Always": one tap should not switch `exclude` off for every later `git diff`.
    let mut card = card_for(&command);
    card.warnings.extend(concern.map(|concern| concern.warning()));
    let grant_scope = Some(GrantScope::Bash(command.clone()));
    let effect = Effect::new(risk, card, "", async move { run(&command, timeout, scope).await });
    Ok(effect.without_receipt().with_grant_scope(grant_scope))
}

fn excluded_operand_warning(invocations: &[Vec<String>], scope: Scope<'_>) -> Option<String> {
    let operands = invocations.iter().flat_map(|words| words.iter().skip(1));
    let paths = operands.filter_map(|word| word.rsplit(':').next());
    let name = paths
        .filter(|path| scope.repo.root.join(path).is_file())
        .find_map(|path| scope.repo.excluded_name(path, &scope.repo.locate(path).ok()?))?;
    Some(format!("This names {name}, which `exclude` keeps from the model."))
}

/// The programs that `command` starts, unless one is refused in every mode.
fn checked_invocations(command: &str, scope: Scope<'_>) -> Result<Vec<Vec<String>>> {
    crate::state::policy::shell::check_limits(command)?;
    let alias = |name: &str| scope.repo.git().ok()??.setting(&format!("alias.{name}"));
    let invocations = intent::invocations(command, &alias);
    super::tool::check_deny(&invocations, &scope.install.config)?;
    let is_job_control = |words: &Vec<String>| {
        words[0] == "jobs" || (words[0] == "kill" && words.iter().any(|word| word.starts_with('%')))
    };
    if scope.jobs.any_in(&scope.repo.root)
        && !command.replace("&&", "").contains("& ")
        && invocations.iter().any(is_job_control)
    {
        return Err(Error::failed("Nothing ran: this shell does not know the earlier jobs.")
            .hint("Send `jobs` or `kill %N` alone."));
    }
    let is_credentials = |word: &String| {
        scope.repo.locate(word).is_ok_and(|path| scope.repo.holds_credentials(&path.absolute))
    };
    if command.contains("thumb/credentials") || invocations.iter().flatten().any(is_credentials) {
        return Err(Error::failed("Refused: this command names thumb's own credentials."));
    }
    if !scope.by_user
        && let Some(action) = invocations.iter().find_map(|words| intent::bypassed_review(words))
    {
        return Err(Error::failed(format!("Nothing ran: a {action} cannot go through bash, where the user could not review it."))
            .hint(format!("Use the git tool with action \"{action}\"; it stages the files itself. Run any other commands on their own.")));
    }
    Ok(invocations)
}

async fn run(source: &str, timeout: Duration, scope: Scope<'_>) -> Result<Output> {
    let checked = pipeline::checked(&jobs::reporting(source), &process::shell());
    let mut command = shell::command(&checked, &scope.repo.root, scope.launcher);
    command.envs(build_jobs::variables(&scope.repo.root));
    // A full disk must not stop the command that would free it. One that needs the folder will say so.
    if let Ok(folder) = scratch::create(scope)
        && std::env::var_os("TMPDIR").is_none()
        && !Path::new("/tmp").is_dir()
    {
        command.env("TMPDIR", folder);
    }
    let live = scope.jobs.watcher(scope.launcher.receipt);
    let mut finished =
        scope.launcher.run_watched(command, Deadline::Total(timeout), MAX_KEPT_BYTES, live.as_ref()).await?;
    let mut printed = finished.output.text();
    if finished.end == End::Cancelled {
        // Stop does not wait for megabytes to be screened and saved.
        printed = text::clip(&printed, scope.output_limit / 2);
    } else if matches!(finished.end, End::Exited(_)) && pipeline::only_lost_its_reader(source, &printed) {
        printed = pipeline::without_report(&printed).to_owned();
        finished.end = End::Exited(0);
    }
    let android = "On Android that is often the phantom process killer or low memory: run fewer jobs at once, and turn on \
                   \"Disable child process restrictions\" in developer options";
    let (mut summary, ending) = match finished.end {
        End::Exited(0) => (String::new(), String::new()),
        End::Signalled(9) | End::Exited(137) => {
            ("killed".to_owned(), format!("[Killed by signal 9. {android}.]"))
        }
        End::Exited(code) => (format!("exit {code}"), format!("[exit code {code}]")),
        End::Signalled(signal) => (format!("signal {signal}"), format!("[Killed by signal {signal}.]")),
        End::TimedOut => (
            "timed out".to_owned(),
            format!(
                "[Timed out after {} s, and was ended. Raise `timeout`, or end it with &.]",
                timeout.as_secs_f64()
            ),
        ),
        End::Cancelled => (
            "stopped".to_owned(),
            "[Stopped before it finished. It may have done part of its work.]".to_owned(),
        ),
    };
    let job = if matches!(finished.end, End::Exited(_)) && has_survivors(&finished.group, scope).await {
        match scope.jobs.adopt(
            source,
            &scope.repo.root,
            scope.launcher.receipt,
            finished.group,
            finished.pipe,
        ) {
            Some(number) => {
                if summary.is_empty() {
                    summary = format!("job %{number}");
                }
                format!(
                    "[Still running as job %{number}. `jobs` shows its new output; `kill %{number}` stops it.]"
                )
            }
            None => format!(
                "[What it left running was ended: there are already {} jobs. See `jobs`.]",
                jobs::MAX_JOBS
            ),
        }
    } else {
        finished.group.kill();
        String::new()
    };
    let printed = command_output::screened(&printed, scope);
    let is_failure = finished.end != End::Exited(0);
    // A command that worked may only have printed a log.
    let missing = shell::missing_program(&printed).filter(|program| is_failure || source.contains(program));
    let (mut advice, mut offer) = (String::new(), None);
    if let Some(program) = missing
        && let Some(install) = packages::install_command(program, scope.launcher).await
    {
        advice = format!("[In Termux, `{install}` installs {program}.]");
        offer =
            Some(Box::new(UserCall::new(NAME, json!({"command": install, "installs": program})).to_call()));
    }
    let invocations = intent::invocations(source, &|_| None);
    let withheld = withheld_variables::note(source, &invocations, &printed, is_failure, scope);
    let fitted = command_output::fitted(&printed, scope);
    let parts: Vec<&str> = [fitted.text.trim_end(), &withheld, &ending, &job, &advice]
        .into_iter()
        .filter(|part| !part.is_empty())
        .collect();
    let text = if parts.is_empty() { "(no output)".to_owned() } else { parts.join("\n") };
    let exit_code = match finished.end {
        End::Exited(code) if code != 0 && code != 137 => Some(code),
        _ => None,
    };
    let sleeps =
        invocations.iter().any(|words| words[0] == "sleep" && words.get(1).is_some_and(|time| time != "0"));
    // Any look may be at a job's progress, but the same failing test is not.
    let runs_tests = invocations.iter().any(|words| crate::system::project::runs_tests(words));
    let is_waiting =
        sleeps || (job.is_empty() && scope.jobs.is_any_running_in(&scope.repo.root) && !runs_tests);
    Ok(Output { is_failure, exit_code, offer, is_waiting, saved: fitted.saved, ..Output::new(summary, text) })
}

/// A helper that is just exiting, or that nobody has reaped yet, is no job.
async fn has_survivors(group: &process::Group, scope: Scope<'_>) -> bool {
    if group.is_alive() {
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    group.is_alive() && scope.launcher.receipt.is_none_or(process::has_orphans)
}
