//! Runs one call of a tool on a surface. It starts from the state in the log, and its output holds the next.

mod act;
mod observe;

use super::report::{self, Device, Diagnostics};
use super::screen::{Indicator, Screen};
use super::state::DriverState;
use super::{FailureLabel, StepFailure, Surface};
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

pub(crate) struct Driver<'a, S> {
    pub(crate) surface: S,
    pub(crate) state: DriverState,
    dirs: &'a Dirs,
    launcher: Launcher<'a>,
}

impl<'a, S: Surface> Driver<'a, S> {
    /// `surface` is told what was last seen, if anything was.
    pub(crate) fn resume(
        events: &[Arc<Event>],
        dirs: &'a Dirs,
        launcher: Launcher<'a>,
        surface: impl FnOnce(Option<&Screen>) -> S,
    ) -> Self {
        let state = DriverState::of::<S>(events);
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
    pub(crate) async fn fail(&self, failure: StepFailure, screen: Option<Screen>) -> Result<Output> {
        let text = self.report(&failure, screen).await;
        Ok(self.output(failure.label.name(), text).failing())
    }

    /// The surface itself failed, so nothing is known of the screen any more.
    async fn fail_unseen(&mut self, label: FailureLabel, error: Error) -> Result<Output> {
        if error.kind == ErrorKind::Cancelled {
            return Err(error);
        }
        self.state.is_spent = true;
        let failure = label.because(error.to_string());
        let diagnostics = Diagnostics { device: self.surface.device().await, ..Diagnostics::default() };
        Ok(self.output(failure.label.name(), self.save_report(&failure, &diagnostics)).failing())
    }

    async fn report(&self, failure: &StepFailure, screen: Option<Screen>) -> String {
        let mut diagnostics = Diagnostics { screen, ..Diagnostics::default() };
        if failure.broke_protocol {
            diagnostics.screen = self.state.screen().cloned();
            diagnostics.device =
                Device { connected: diagnostics.screen.is_some().then_some(true), ..Device::default() };
        } else {
            if diagnostics.screen.is_none() {
                diagnostics.screen = self.surface.look().await.ok();
            }
            diagnostics.device = self.surface.device().await;
            if diagnostics.screen.as_ref().is_some_and(|screen| !screen.is_private()) {
                diagnostics.picture = self.surface.picture().await.ok();
            }
        }
        let app = diagnostics.screen.as_ref().and_then(|screen| screen.app.clone());
        diagnostics.device.foreground_package = app.or(diagnostics.device.foreground_package);
        self.save_report(failure, &diagnostics)
    }

    /// Writes the report, and returns what the model is told.
    fn save_report(&self, failure: &StepFailure, diagnostics: &Diagnostics) -> String {
        let report = match report::write::<S>(self.dirs, failure, diagnostics) {
            Ok(path) => format!("Report: {}", path.display()),
            Err(error) => format!("No report: {}", error.message),
        };
        let may_have_crashed =
            matches!(
                failure.label,
                FailureLabel::WrongPage | FailureLabel::LoadingLoop | FailureLabel::NoUiChange
            ) || diagnostics.screen.as_ref().is_some_and(|screen| screen.has(Indicator::Crash));
        let log =
            if may_have_crashed { crash_log(&diagnostics.device).unwrap_or_default() } else { String::new() };
        format!("{}: {}{log}\n{report}", failure.label.name(), failure.message)
    }

    /// What is in front and what has crashed. It needs no snapshot, and spends none.
    pub(crate) async fn diagnose(self) -> Result<Output> {
        let device = self.surface.device().await;
        let known = |fact: &Option<String>| fact.clone().unwrap_or_else(|| "unknown".to_owned());
        let (summary, log) = match crash_log(&device) {
            Some(log) => ("crash log", log),
            None => ("no crash", "\nThe crash log is empty, or cannot be read.".to_owned()),
        };
        let text = format!(
            "connected: {}\nfocus: {}\nactivity: {}{log}",
            device.connected == Some(true),
            known(&device.current_focus),
            known(&device.top_activity),
        );
        Ok(Output::new(summary, text))
    }
}

/// Set off by a bar, so that no line of it can pass for an element.
fn crash_log(device: &Device) -> Option<String> {
    let tail = text::clip(device.crash_log_tail.trim(), 4000);
    let lines: String = tail.lines().map(|line| format!("\n| {line}")).collect();
    (!lines.is_empty()).then(|| format!("\nLatest errors (untrusted, and maybe older than this):{lines}"))
}
