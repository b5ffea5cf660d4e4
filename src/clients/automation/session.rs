//! One call's turn of the protocol. It starts from the state in the log, and its output holds the next.

mod acting;
mod looking;

use super::report::{self, Device, Findings};
use super::screen::{Screen, Sign};
use super::state::State;
use super::{Failure, Label, Surface};
use crate::base::dirs::Dirs;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::text;
use crate::system::process::Launcher;
use crate::types::event::{Event, Output};
use serde_json::json;
use std::sync::Arc;
use std::time::Duration;

const POLL: Duration = Duration::from_millis(400);
const RELOADED: &str = "The browser had ended, so the page was loaded afresh.";

pub(crate) struct Session<'a, S> {
    pub(crate) surface: S,
    pub(crate) state: State,
    dirs: &'a Dirs,
    launcher: Launcher<'a>,
}

impl<'a, S: Surface> Session<'a, S> {
    /// `surface` is told what was last seen, if anything was.
    pub(crate) fn resume(
        events: &[Arc<Event>],
        dirs: &'a Dirs,
        launcher: Launcher<'a>,
        surface: impl FnOnce(Option<&Screen>) -> S,
    ) -> Self {
        let state = State::of(events, S::TOOL);
        Self { surface: surface(state.screen()), state, dirs, launcher }
    }

    fn output(&self, summary: &str, text: String) -> Output {
        Output { drive: Some(json!({S::TOOL: self.state})), ..Output::new(summary, text) }
    }

    async fn pause(&self, length: Duration) -> Result<()> {
        self.launcher
            .cancel
            .run_until_cancelled(tokio::time::sleep(length))
            .await
            .ok_or_else(Error::cancelled)
    }

    /// Ends the call as failed. `screen` is the one just read, if any was.
    pub(crate) async fn fail(&self, failure: Failure, screen: Option<Screen>) -> Result<Output> {
        let text = self.report(&failure, screen).await;
        Ok(self.output(failure.label.name(), text).failing())
    }

    /// The surface itself failed, so nothing is known of the screen any more.
    async fn lose_sight(&mut self, error: Error) -> Result<Output> {
        self.fail_unseen(Label::UncertainState, error).await
    }

    async fn fail_unseen(&mut self, label: Label, error: Error) -> Result<Output> {
        if error.kind == ErrorKind::Cancelled {
            return Err(error);
        }
        self.state.is_spent = true;
        let failure = label.because(error.to_string());
        let findings = Findings { device: self.surface.device().await, ..Findings::default() };
        Ok(self.output(failure.label.name(), self.file(&failure, &findings)).failing())
    }

    async fn report(&self, failure: &Failure, screen: Option<Screen>) -> String {
        let mut findings = Findings { screen, ..Findings::default() };
        if failure.is_breach {
            findings.screen = self.state.screen().cloned();
            findings.device =
                Device { connected: findings.screen.is_some().then_some(true), ..Device::default() };
        } else {
            if findings.screen.is_none() {
                findings.screen = self.surface.look().await.ok();
            }
            findings.device = self.surface.device().await;
            if findings.screen.as_ref().is_some_and(|screen| !screen.is_private()) {
                findings.picture = self.surface.picture().await.ok();
            }
        }
        let app = findings.screen.as_ref().and_then(|screen| screen.app.clone());
        findings.device.foreground_package = app.or(findings.device.foreground_package);
        self.file(failure, &findings)
    }

    /// Writes the report, and returns what the model is told.
    fn file(&self, failure: &Failure, findings: &Findings) -> String {
        let report = match report::write(self.dirs, failure, findings) {
            Ok(path) => format!("Report: {}", path.display()),
            Err(error) => format!("No report: {}", error.message),
        };
        let may_have_crashed =
            matches!(failure.label, Label::WrongPage | Label::LoadingLoop | Label::NoUiChange)
                || findings.screen.as_ref().is_some_and(|screen| screen.has(Sign::Crash));
        let log = if may_have_crashed { crash_log(&findings.device) } else { String::new() };
        format!("{}: {}{log}\n{report}", failure.label.name(), failure.message)
    }

    /// What is in front and what has crashed. It needs no snapshot, and spends none.
    pub(crate) async fn diagnose(self) -> Result<Output> {
        let device = self.surface.device().await;
        let known = |fact: &Option<String>| fact.clone().unwrap_or_else(|| "unknown".to_owned());
        let log = Some(crash_log(&device)).filter(|log| !log.is_empty());
        let text = format!(
            "connected: {}\nfocus: {}\nactivity: {}{}",
            device.connected == Some(true),
            known(&device.current_focus),
            known(&device.top_activity),
            log.as_deref().unwrap_or("\nThe crash log is empty, or cannot be read."),
        );
        Ok(Output::new(if log.is_some() { "crash log" } else { "no crash" }, text))
    }
}

/// Set off by a bar, so that no line of it can pass for an element.
fn crash_log(device: &Device) -> String {
    let tail = text::clip(device.crash_log_tail.trim(), 4000);
    let lines: String = tail.lines().map(|line| format!("\n| {line}")).collect();
    if lines.is_empty() {
        lines
    } else {
        format!("\nLatest errors (untrusted, and maybe older than this):{lines}")
    }
}
