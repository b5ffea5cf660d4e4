//! What a checkout lacks before work can start: ignored files such as `.env`, and a set-up command.

use crate::base::error::{Error, Result};
use crate::base::{files, text};
use crate::state::store::Worktree;
use crate::state::workspace::Context;
use crate::system::process::{self, Deadline, End};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::time::Duration;

const SETUP_DEADLINE: Duration = Duration::from_secs(30 * 60);
const SHOWN_BYTES: usize = 2000;

pub(super) async fn prepare(worktree: &Worktree, context: Context<'_>) -> Result<()> {
    let install = context.install;
    let (globs, setup) = install.config.worktree.of(worktree.repo.as_ref(), &install.dirs);
    if !globs.is_empty() {
        copy_untracked(globs, worktree, context).await?;
    }
    if setup.is_empty() { Ok(()) } else { run_setup(setup, worktree, context).await }
}

async fn copy_untracked(globs: &[String], worktree: &Worktree, context: Context<'_>) -> Result<()> {
    let home = Path::new(&worktree.repo);
    let pathspecs: Vec<String> = globs.iter().map(|glob| format!(":(glob){glob}")).collect();
    let mut args = vec!["ls-files", "-z", "--others", "--"];
    args.extend(pathspecs.iter().map(String::as_str));
    let listed = context.install.git(home, context.launcher).feed(&args, b"").await;
    let listed = listed.map_err(|failed| failed.error.hint("Check `worktree.copy` in config.toml."))?;
    for name in listed.split(|byte| *byte == 0).filter(|name| !name.is_empty() && !name.ends_with(b"/")) {
        let from = home.join(OsStr::from_bytes(name));
        let to = Path::new(&worktree.folder).join(OsStr::from_bytes(name));
        let folder = to.parent().unwrap_or(&to);
        // A link that the commit has must not lead the copy out of the worktree.
        if to.symlink_metadata().is_ok() || files::resolve(folder)? != folder {
            continue;
        }
        let copy = || {
            std::fs::create_dir_all(folder)?;
            // A link's own target may be relative, and would lead nowhere from here.
            if from.is_file() {
                std::fs::copy(&from, &to).map(drop)
            } else {
                std::os::unix::fs::symlink(&from, &to)
            }
        };
        copy().map_err(|error| Error::io("copy", &from, &error))?;
    }
    Ok(())
}

async fn run_setup(setup: &str, worktree: &Worktree, context: Context<'_>) -> Result<()> {
    let launcher = context.launcher;
    (launcher.progress)(format!("Setting up: {}", text::headline(setup, 80)));
    let mut command = launcher.command(&process::shell(), worktree.folder.as_ref());
    command.args(["-c", setup]).env("THUMB_REPO", &worktree.repo);
    let completed = launcher.run(command, Deadline::Total(SETUP_DEADLINE), SHOWN_BYTES).await?;
    let how = match completed.end {
        End::Exited(0) => return Ok(()),
        End::Cancelled => return Err(Error::cancelled()),
        End::Exited(code) => format!("exited with {code}"),
        End::Signalled(signal) => format!("was killed by signal {signal}"),
        End::TimedOut => "took over 30 minutes".to_owned(),
    };
    let message = format!("The worktree's set-up command {how}.\n{}", completed.output.text());
    Err(Error::failed(message.trim_end())
        .hint("The task did not start. Check `worktree.setup` in config.toml."))
}
