//! The shell that runs a command, and what it says of a program that is not there.

use crate::system::process::{self, Launcher};
use regex::Regex;
use std::path::Path;
use std::sync::LazyLock;
use tokio::process::Command;

pub(super) fn command(source: &str, folder: &Path, launcher: Launcher<'_>) -> Command {
    let mut command = launcher.command(&process::shell(), folder);
    // Each would make a command do something other than what it says.
    command.env_remove("BASH_ENV").env_remove("CDPATH");
    command.args(["-c", source]).env("GIT_OPTIONAL_LOCKS", "0");
    command
}

/// The first program that bash or sh could not find, if it is indeed not installed.
pub(super) fn missing_program(output: &str) -> Option<&str> {
    static COMPLAINT: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?m): (?:line )?[0-9]+: ([A-Za-z0-9][A-Za-z0-9+._-]{0,63}): (?:command )?not found$")
            .expect("the pattern is valid")
    });
    if !output.contains("not found") {
        return None;
    }
    let program = COMPLAINT.captures(output)?.get(1)?.as_str();
    process::find(program).is_none().then_some(program)
}
