//! Runs one call of a tool on a surface. It starts from the state in the log, and its output holds the next.

mod act;
mod observe;

use super::report::{self, Diagnostics};
use super::screen::Screen;
use super::state::DriverState;
use super::{FailureLabel, StepFailure, Surface};
use crate::base::dirs::Dirs;
use crate::base::error::{Error, ErrorKind, Result};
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
        let sleep = tokio::time::sleep(length);
        self.launcher.cancel.run_until_cancelled(sleep).await.ok_or_else(Error::cancelled)
    }

    /// Ends the call as failed. `screen` is the one just read, if any was.
    pub(crate) async fn fail(&self, failure: StepFailure, screen: Option<Screen>) -> Result<Output> {
        let text = self.report(&failure, screen).await;
        Ok(self.output(&failure.label.to_string(), text).failing())
    }

    /// The surface itself failed, so nothing is known of the screen any more.
    async fn fail_with_error(&mut self, label: FailureLabel, error: Error) -> Result<Output> {
        if error.kind == ErrorKind::Cancelled {
            return Err(error);
        }
        self.state.is_spent = true;
        let diagnostics = Diagnostics { device: self.surface.device().await, ..Diagnostics::default() };
        let text = report::save::<S>(self.dirs, &label.because(error.to_string()), &diagnostics);
        Ok(self.output(&label.to_string(), text).failing())
    }

    async fn report(&self, failure: &StepFailure, screen: Option<Screen>) -> String {
        let mut diagnostics = Diagnostics { screen, ..Diagnostics::default() };
        if failure.broke_protocol {
            diagnostics.screen = self.state.screen().cloned();
            diagnostics.device.connected = diagnostics.screen.is_some().then_some(true);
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
        report::save::<S>(self.dirs, failure, &diagnostics)
    }

    /// What is in front and what has crashed. It needs no snapshot, and spends none.
    pub(crate) async fn diagnose(self) -> Result<Output> {
        let device = self.surface.device().await;
        let known = |fact: &Option<String>| fact.clone().unwrap_or_else(|| "unknown".to_owned());
        let (summary, log) = match device.crash_log() {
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
