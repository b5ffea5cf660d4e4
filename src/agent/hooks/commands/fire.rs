//! Running the hooks of one event, and reading what they answer.

use crate::agent::protocol::Activity;
use crate::agent::session::Session;
use crate::base::error::{Error, Result};
use crate::base::secrets::{self, scan};
use crate::base::text;
use crate::state::memory::Writer;
use crate::system::config::hooks::{CommandHook, HookEvent};
use crate::system::overlap;
use crate::system::process::{self, Deadline, End, Launcher};
use crate::tools::withhold::excluded_files;
use crate::types::event::Event;
use crate::types::permission::Mode;
use serde_json::{Value, json};
use std::io::{Seek, Write};
use tokio_util::sync::CancellationToken;

/// Android kills every app's children once there are 32 in all.
const MAX_AT_ONCE: usize = 4;
const MAX_OUTPUT_BYTES: usize = 1 << 20;
/// Of a reason, or of what one hook adds to a request.
const MAX_TEXT_BYTES: usize = 10_000;

/// What the hooks of one event said together. The strictest wins.
#[derive(Debug, Default)]
pub(super) struct Verdict {
    pub(super) block: Option<String>,
    /// The whole run is to end, for this reason.
    pub(super) halt: Option<String>,
    pub(super) ask: Option<String>,
    pub(super) allows: bool,
    /// For the model.
    pub(super) context: Vec<String>,
    /// Arguments that replace the call's.
    pub(super) input: serde_json::Map<String, Value>,
}

impl Verdict {
    pub(super) fn check_halt(&self) -> Result<()> {
        self.halt.as_ref().map_or(Ok(()), |reason| Err(halted(reason)))
    }
}

pub(super) fn halted(reason: &str) -> Error {
    Error::failed(format!("A hook ended the run: {reason}"))
}

pub(super) fn tell_once(session: &Session, text: String) -> Result<()> {
    let notice = Event::Notice { text };
    let is_told = session.with_log(|log| log.iter().any(|event| *event == notice));
    session.log_all((!is_told).then_some(notice))
}

struct Answer {
    end: End,
    stdout: String,
    stderr: String,
}

pub(super) struct Occasion<'a> {
    pub(super) session: &'a Session,
    pub(super) event: HookEvent,
    pub(super) cancel: &'a CancellationToken,
}

impl Occasion<'_> {
    /// `fields` are those of the input that only this event has.
    pub(super) async fn fire(
        &self,
        hooks: &[&CommandHook],
        fields: impl FnOnce() -> Value,
    ) -> Result<Verdict> {
        if hooks.is_empty() {
            return Ok(Verdict::default());
        }
        let session = self.session;
        session.emit(Activity::Progress(format!("Running {} hooks", self.event.name())));
        let input = self.input(fields());
        if session.with_log(|log| log.open_receipt().is_some()) {
            return self.run_all(hooks, &input).await;
        }
        // A hook often runs the tests, which are the agent's code. Inside an effect, that has a watch already.
        let watch = session.memory().watch(&text::new_id(), Writer::Agent, false)?;
        let verdict = self.run_all(hooks, &input).await;
        drop(watch);
        session.memory().new_candidates()?;
        verdict
    }

    async fn run_all(&self, hooks: &[&CommandHook], input: &str) -> Result<Verdict> {
        let mut verdict = Verdict::default();
        for together in hooks.chunks(MAX_AT_ONCE) {
            let answers = overlap::all(together.iter().map(|hook| self.run(hook, input))).await;
            if self.cancel.is_cancelled() {
                return Err(Error::cancelled());
            }
            for (hook, answer) in together.iter().zip(answers) {
                let answer = answer?;
                let said = if hook.is_async { &mut Verdict::default() } else { &mut verdict };
                if let Some(fault) = self.take_in(&answer, said)? {
                    let (event, command) = (self.event.name(), text::headline(&hook.command, 60));
                    tell_once(self.session, format!("The {event} hook `{command}` {fault}"))?;
                }
            }
        }
        Ok(verdict)
    }

    fn input(&self, mut fields: Value) -> String {
        let mode = self.session.with_index(|index| match index.mode() {
            _ if index.is_planning() => "plan",
            Mode::Strict => "default",
            Mode::Review => "acceptEdits",
            Mode::Auto => "bypassPermissions",
        });
        fields["session_id"] = json!(self.session.id());
        fields["cwd"] = json!(self.session.workspace.repo.key());
        fields["hook_event_name"] = json!(self.event.name());
        // The session is in the database. Scripts cope with an empty path better than with none.
        fields["transcript_path"] = json!("");
        fields["permission_mode"] = json!(mode);
        secrets::redact(&fields.to_string()).into_owned() + "\n"
    }

    async fn run(&self, hook: &CommandHook, input: &str) -> Result<Answer> {
        let workspace = &self.session.workspace;
        // A file, so that a hook which reads nothing cannot hold up the writing.
        let stdin = tempfile::tempfile_in(&workspace.install.dirs.data).and_then(|mut file| {
            file.write_all(input.as_bytes())?;
            file.rewind().map(|()| file)
        });
        let stdin = stdin
            .map_err(|error| Error::io("write a hook's input in", &workspace.install.dirs.data, &error))?;
        // With this mark, a thumb that it starts refuses to approve or trust.
        let mark = text::new_id();
        let launcher = Launcher { receipt: Some(&mark), ..self.session.launcher(self.cancel, &drop) };
        let mut command = launcher.command(&process::shell(), &workspace.repo.root);
        command.args(["-c", &hook.command]).env("CLAUDE_PROJECT_DIR", &workspace.repo.root).stdin(stdin);
        command.env_remove("BASH_ENV").env_remove("CDPATH");
        let (finished, stdout) =
            launcher.run_split(command, Deadline::Total(hook.timeout), MAX_OUTPUT_BYTES).await?;
        Ok(Answer { end: finished.end, stdout: stdout.text(), stderr: finished.output.text() })
    }

    /// Fit to be stored and sent, like a command's output.
    fn screened(&self, words: &str) -> String {
        let words = excluded_files(&secrets::redact(words.trim()), &self.session.workspace.repo);
        text::clip(&scan::mask_url_secrets(&words), MAX_TEXT_BYTES)
    }

    fn reason(&self, given: &[&Value]) -> String {
        let first = given.iter().filter_map(|words| words.as_str()).find(|words| !words.trim().is_empty());
        self.screened(first.unwrap_or("it gave no reason."))
    }

    fn add_context(&self, words: &str, verdict: &mut Verdict) {
        let words = self.screened(words).replace("</hook", "<\\/hook");
        let event = self.event.name();
        verdict
            .context
            .extend((!words.is_empty()).then(|| format!("<hook event=\"{event}\">\n{words}\n</hook>")));
    }

    /// Returns what went wrong with the hook, if anything did.
    fn take_in(&self, answer: &Answer, verdict: &mut Verdict) -> Result<Option<String>> {
        use HookEvent::*;
        let can_block = !matches!(self.event, SessionStart | PreCompact | PostCompact | SessionEnd);
        let ending = match answer.end {
            End::Exited(0) => {
                return self.take_output(answer.stdout.trim().trim_start_matches('\u{feff}'), verdict);
            }
            End::Exited(2) if can_block => {
                add(&mut verdict.block, self.reason(&[&json!(answer.stderr), &json!(answer.stdout)]));
                return Ok(None);
            }
            End::Exited(code) => format!("failed with exit {code}"),
            End::Signalled(signal) => format!("was killed by signal {signal}"),
            End::TimedOut | End::Cancelled => "timed out".to_owned(),
        };
        let last = self.screened(answer.stderr.trim().lines().last().unwrap_or_default());
        Ok(Some(
            format!("{ending}, which blocks nothing. {}", text::headline(&last, 200)).trim_end().to_owned(),
        ))
    }

    fn take_output(&self, stdout: &str, verdict: &mut Verdict) -> Result<Option<String>> {
        let Ok(said @ Value::Object(_)) = serde_json::from_str(stdout) else {
            if matches!(self.event, HookEvent::SessionStart | HookEvent::UserPromptSubmit) {
                self.add_context(stdout, verdict);
            }
            return Ok(stdout
                .starts_with('{')
                .then(|| "printed broken JSON, which blocks nothing.".to_owned()));
        };
        let own = &said["hookSpecificOutput"];
        if let Some(message) = said["systemMessage"].as_str() {
            self.session.log(Event::Notice { text: format!("A hook says: {}", self.screened(message)) })?;
        }
        if said["continue"] == false {
            add(&mut verdict.halt, self.reason(&[&said["stopReason"]]));
        }
        let context = own["additionalContext"].as_str().or(said["additionalContext"].as_str());
        self.add_context(context.unwrap_or_default(), verdict);
        verdict.input.extend(own["updatedInput"].as_object().cloned().unwrap_or_default());
        let reason =
            || self.reason(&[&own["permissionDecisionReason"], &own["decision"]["message"], &said["reason"]]);
        let decisions = [&own["permissionDecision"], &own["decision"]["behavior"], &said["decision"]];
        for decision in decisions.into_iter().filter_map(Value::as_str) {
            match decision {
                "deny" | "block" => add(&mut verdict.block, reason()),
                "ask" => add(&mut verdict.ask, reason()),
                // A yes to other arguments than those on the card is no yes to the card.
                "allow" | "approve" => verdict.allows |= own["decision"]["updatedInput"].is_null(),
                other => {
                    return Ok(Some(format!(
                        "decided `{}`, which means nothing here.",
                        text::headline(other, 20)
                    )));
                }
            }
        }
        Ok(None)
    }
}

fn add(reasons: &mut Option<String>, reason: String) {
    *reasons = Some(match reasons.take() {
        Some(earlier) if earlier != reason => format!("{earlier}\n{reason}"),
        _ => reason,
    });
}
