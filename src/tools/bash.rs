//! `bash`: one command, with a deadline, and a record of the files that it changed.

use super::{Effect, Scope, withhold};
use crate::base::error::{Error, ErrorKind, Result};
use crate::clients::git::history::setting;
use crate::state::checkpoints;
use crate::state::policy::{intent, read_only};
use crate::system::process::{self, Deadline, End};
use crate::types::event::{Card, Evidence, Output};
use crate::types::permission::{GrantScope, Risk};
use serde::Deserialize;
use std::time::Duration;
use tokio_util::sync::CancellationToken;

const DEFAULT_SECONDS: f64 = 120.0;
const MAX_SECONDS: f64 = 3600.0;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Args {
    command: String,
    timeout: Option<f64>,
    /// Models trained on other agents send this.
    #[serde(rename = "description")]
    _description: Option<String>,
}

pub(super) fn prepare(args: Args, scope: Scope<'_>) -> Result<Effect<'_>> {
    let command = args.command.trim_matches([' ', '\n']).to_owned();
    let seconds = args.timeout.unwrap_or(if scope.by_user { MAX_SECONDS } else { DEFAULT_SECONDS });
    if command.is_empty() || command.contains('\0') || seconds <= 0.0 {
        return Err(Error::failed("bash needs a command with no NUL in it, and a timeout above 0."));
    }
    let words: Vec<&str> = command.split_whitespace().collect();
    if let ["jobs"] | ["jobs", "-l" | "-r"] = words[..] {
        return Ok(Effect::look(async move { Ok(scope.jobs.report()) }));
    } else if let ["kill", job] | ["kill", _, job] = words[..]
        && let Some(number) = job.strip_prefix('%').and_then(|number| number.parse().ok())
    {
        return Ok(Effect::look(async move { scope.jobs.stop(number) }));
    }
    let timeout = Duration::from_secs_f64(seconds.min(MAX_SECONDS));
    let risk = judge(&command, scope)?;
    if risk == Risk::Look {
        return Ok(Effect::look(async move { run(&command, timeout, scope).await }));
    }
    let mut card = Card { body: command.clone(), is_code: true, ..Card::titled("Run a command") };
    match risk {
        Risk::Grave => card.warnings.push("This deletes or overwrites a branch.".to_owned()),
        _ => card.grant = intent::grantable_prefix(&command),
    }
    // A repo that git2 cannot read must not stop the command that might mend it.
    let before = match checkpoints::take(scope.repo, scope.store, scope.launcher.cancel) {
        Err(error) if error.kind != ErrorKind::Failed => return Err(error),
        before => before,
    };
    let snapshot = before
        .as_ref()
        .ok()
        .map(|before| scope.store.save_snapshot(&scope.repo.key(), before))
        .transpose()?;
    let evidence = snapshot.map_or(Evidence::None, |snapshot| Evidence::Command { snapshot });
    let reach = (risk == Risk::Act).then(|| GrantScope::Bash(command.clone()));
    let effect = Effect::new(risk, card, "", async move {
        let mut output = run(&command, timeout, scope).await?;
        // Not cancellable: a stopped command's changes must be undoable too.
        let after = checkpoints::take(scope.repo, scope.store, &CancellationToken::new());
        match after.and_then(|after| checkpoints::changes_between(&before?, &after, scope.repo)) {
            Ok(changes) => output.changes = changes,
            Err(error) if error.kind == ErrorKind::Storage => return Err(error),
            Err(error) => output.text += &format!("\n[Its file changes are not recorded: {}]", error.message),
        }
        Ok(output)
    });
    Ok(Effect { reach, ..effect.with_evidence(evidence).commanded_if(scope.by_user) })
}

fn judge(command: &str, scope: Scope<'_>) -> Result<Risk> {
    let alias = |name: &str| setting(&*scope.repo.git().ok()??, &format!("alias.{name}"));
    let invocations = intent::invocations(command, &alias);
    let denied =
        |prefix: &&String| invocations.iter().any(|invocation| intent::starts_with(invocation, prefix));
    if let Some(prefix) = scope.install.config.deny.iter().find(denied) {
        return Err(super::denied(prefix));
    }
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
    if let Some(action) = invocations
        .iter()
        .find_map(|invocation| intent::bypassed_review(invocation))
        .filter(|_| !scope.by_user)
    {
        return Err(Error::failed(format!("Nothing ran: a {action} cannot go through bash, where the user could not review it."))
            .hint(format!("Use the git tool with action \"{action}\"; it stages the files itself. Run any other commands on their own.")));
    }
    Ok(match () {
        () if invocations.iter().any(|invocation| intent::destroys_a_branch(invocation)) => Risk::Grave,
        () if read_only::is_read_only(command, scope.repo) => Risk::Look,
        () => Risk::Act,
    })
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
    let printed = withhold::excluded_files(&finished.output.text(), scope.repo);
    let parts: Vec<&str> =
        [printed.trim_end(), &ending, &job].into_iter().filter(|part| !part.is_empty()).collect();
    let text = if parts.is_empty() { "(no output)".to_owned() } else { parts.join("\n") };
    Ok(Output { is_failure: finished.end != End::Exited(0), ..Output::new(summary, text) })
}

/// A helper that is just exiting, or that nobody has reaped yet, is no job.
async fn has_survivors(group: &process::Group, scope: Scope<'_>) -> bool {
    if group.is_alive() {
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    group.is_alive() && scope.launcher.receipt.is_none_or(process::has_strays)
}
