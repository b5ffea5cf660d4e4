//! Running a case's `check`.

use crate::base::error::{Error, Result};
use crate::base::text;
use crate::system::process::{self, Deadline, End, Launcher};
use serde::Serialize;
use std::path::Path;
use std::time::Duration;

const KEPT_BYTES: usize = 4000;

#[derive(Serialize)]
pub(crate) struct CheckResult {
    /// `None` if it was killed.
    pub(crate) exit: Option<i32>,
    pub(crate) timed_out: bool,
    pub(crate) output: String,
}

pub(super) async fn run(
    check: &Path,
    repo: &Path,
    deadline: Duration,
    launcher: Launcher<'_>,
) -> Result<CheckResult> {
    // It runs the agent's code, so it is marked as the agent's commands are.
    let receipt = text::new_id();
    let launcher = Launcher { receipt: Some(&receipt), ..launcher };
    let ran = launcher.run(launcher.command(check, repo), Deadline::Total(deadline), KEPT_BYTES).await;
    let ran = ran.map_err(|error| {
        error.hint("See that its first line names an installed program, as #!/bin/sh does.")
    })?;
    // A server that it left would answer the next case's check.
    process::end_orphans(&[&receipt], Duration::ZERO);
    let exit = match ran.end {
        End::Cancelled => return Err(Error::cancelled()),
        End::Exited(code) => Some(code),
        End::Signalled(_) | End::TimedOut => None,
    };
    Ok(CheckResult { exit, timed_out: ran.end == End::TimedOut, output: ran.output.text() })
}
