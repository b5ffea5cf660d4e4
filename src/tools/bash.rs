//! `bash`: one command, with a deadline.

use super::effect::Effect;
use super::scope::Scope;
use super::tool::{CallDetail, Offer, Preparing, Tool, ToolKind, UserCall, first_text, of_type, parse};
use super::withhold;
use crate::base::error::{Error, Result};
use crate::base::secrets::scan;
use crate::state::policy::{intent, read_only};
use crate::system::config::Config;
use crate::system::process::{self, Deadline, End};
use crate::types::event::{Card, Evidence, Output};
use crate::types::permission::{GrantScope, Risk};
use serde::Deserialize;
use serde_json::{Value, json};
use std::borrow::Cow;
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

    fn prepare<'a>(&self, arguments: Value, scope: Scope<'a>) -> Preparing<'a> {
        Box::pin(async move { prepare(parse(NAME, arguments)?, scope) })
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
    /// Models trained on other agents send this.
    #[serde(rename = "description")]
    _description: Option<String>,
}

fn prepare(args: BashArgs, scope: Scope<'_>) -> Result<Effect<'_>> {
    let command = args.command.trim_matches([' ', '\n']).to_owned();
    let seconds = args.timeout.unwrap_or(if scope.by_user { MAX_SECONDS } else { DEFAULT_SECONDS });
    if command.is_empty() || command.contains('\0') || seconds <= 0.0 {
        return Err(Error::failed("bash needs a command with no NUL in it, and a timeout above 0."));
    }
    match job_control(&command) {
        Some(JobControl::List) => return Ok(Effect::look(async move { Ok(scope.jobs.report()) })),
        Some(JobControl::Kill(number)) => {
            // It can only end what an allowed command began, so no mode asks.
            let stop = async move { scope.jobs.stop(number) };
            return Ok(Effect::new(Risk::Look, Card::default(), &command, stop).with_evidence(Evidence::Job));
        }
        None => {}
    }
    let timeout = Duration::from_secs_f64(seconds.min(MAX_SECONDS));
    let risk = risk_of(&command, scope)?;
    if risk == Risk::Look {
        return Ok(Effect::look(async move { run(&command, timeout, scope).await }));
    }
    let mut card = Card { body: command.clone(), is_code: true, ..Card::titled("Run a command") };
    if risk == Risk::Grave {
        card.warnings.push("This deletes or overwrites a branch.".to_owned());
    } else {
        card.grant = intent::grantable_prefix(&command);
    }
    let grant_scope = (risk == Risk::Act).then(|| GrantScope::Bash(command.clone()));
    let effect = Effect::new(risk, card, "", async move { run(&command, timeout, scope).await });
    Ok(effect.with_grant_scope(grant_scope).commanded_if(scope.by_user))
}

fn risk_of(command: &str, scope: Scope<'_>) -> Result<Risk> {
    let alias = |name: &str| scope.repo.git().ok()??.setting(&format!("alias.{name}"));
    let invocations = intent::invocations(command, &alias);
    super::tool::check_deny(&invocations, &scope.install.config)?;
    let is_job_control = |words: &Vec<String>| {
        words[0] == "jobs" || (words[0] == "kill" && words.iter().any(|word| word.starts_with('%')))
    };
    if scope.jobs.any() && !command.replace("&&", "").contains("& ") && invocations.iter().any(is_job_control)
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
    if invocations.iter().any(|invocation| intent::destroys_a_branch(invocation)) {
        Ok(Risk::Grave)
    } else if read_only::is_read_only(command, scope.repo) {
        Ok(Risk::Look)
    } else {
        Ok(Risk::Act)
    }
}

async fn run(source: &str, timeout: Duration, scope: Scope<'_>) -> Result<Output> {
    let mut command = scope.launcher.command(&process::shell(), &scope.repo.root);
    // Each would make a command do something other than what it says.
    command.env_remove("BASH_ENV").env_remove("CDPATH");
    command.args(["-c", source]).env("GIT_OPTIONAL_LOCKS", "0");
    let keep = scope.output_limit.saturating_sub(500);
    let mut finished = scope.launcher.run(command, Deadline::Total(timeout), keep).await?;
    let android = "On Android that is often the phantom process killer or low memory: run fewer jobs at once, and turn on \
                   \"Disable child process restrictions\" in developer options";
    let (summary, ending) = match finished.end {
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
        scope.jobs.adopt(source, scope.launcher.receipt, finished.group, finished.pipe)
    } else {
        finished.group.kill();
        String::new()
    };
    let mut printed = withhold::excluded_files(&finished.output.text(), scope.repo);
    if let Cow::Owned(masked) = scan::mask_url_secrets(&printed) {
        printed = format!(
            "{}\n[Passwords in addresses are hidden here. `read` shows a file exactly.]",
            masked.trim_end()
        );
    }
    let parts: Vec<&str> =
        [printed.trim_end(), &ending, &job].into_iter().filter(|part| !part.is_empty()).collect();
    let text = if parts.is_empty() { "(no output)".to_owned() } else { parts.join("\n") };
    let exit_code = match finished.end {
        End::Exited(code) if code != 0 && code != 137 => Some(code),
        _ => None,
    };
    Ok(Output { is_failure: finished.end != End::Exited(0), exit_code, ..Output::new(summary, text) })
}

/// A helper that is just exiting, or that nobody has reaped yet, is no job.
async fn has_survivors(group: &process::Group, scope: Scope<'_>) -> bool {
    if group.is_alive() {
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    group.is_alive() && scope.launcher.receipt.is_none_or(process::has_orphans)
}
