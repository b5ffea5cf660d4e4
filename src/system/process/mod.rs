//! Child processes: no secrets, no terminal, a deadline, bounded output, and no survivors.

mod blocking;
mod capture;
mod group;
mod live;
mod procfs;

pub(crate) use blocking::BlockingChild;
pub(crate) use capture::Capture;
pub(crate) use group::{Group, end_orphans, kill_children};
pub(crate) use live::LiveOutput;
pub(crate) use procfs::{
    descends_from_a_command, has_orphans, is_git_running_in, is_held_open, status_pid, strings_of,
};

use crate::base::awake::Timer;
use crate::base::dirs::absolute_var;
use crate::base::error::{Error, Result};
use crate::base::{secrets, text};
use std::ffi::{OsStr, OsString};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::LazyLock;
use std::time::Duration;
use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe;
use tokio::process::{Child, Command};
use tokio::time::{Instant, timeout};
use tokio_util::sync::CancellationToken;

/// Marks a process as started by an effect; the value is the effect's receipt.
pub(crate) const RECEIPT_VARIABLE: &str = "THUMB_RECEIPT";
/// Between TERM and KILL. Short, because Stop must take effect within 100 ms.
const GRACE: Duration = Duration::from_millis(25);
/// For the last of an ended child's output.
const LAST_OUTPUT: Duration = Duration::from_millis(40);
const PROGRESS_INTERVAL: Duration = Duration::from_millis(200);

/// Finds a program on `PATH`, then in Termux's prefix. Relative entries would let a repo supply one.
pub(crate) fn find(program: &str) -> Option<PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let folders = std::env::split_paths(&path).chain(absolute_var("PREFIX").map(|prefix| prefix.join("bin")));
    folders.filter(|folder| folder.is_absolute()).map(|folder| folder.join(program)).find(|candidate| {
        candidate.metadata().is_ok_and(|meta| meta.is_file() && meta.permissions().mode() & 0o111 != 0)
    })
}

pub(crate) fn shell() -> PathBuf {
    find("bash").or_else(|| find("sh")).unwrap_or_else(|| "/bin/sh".into())
}

/// Whether `value` is a URL with a password in it.
pub(crate) fn has_password(value: &str) -> bool {
    reqwest::Url::parse(value).is_ok_and(|url| url.password().is_some())
}

/// Whether a variable is named like a secret, or is an address with a password.
pub(crate) fn looks_secret(name: &str, value: &OsStr) -> bool {
    const MARKS: [&str; 7] = ["TOKEN", "SECRET", "PASSWORD", "PASSWD", "PASSPHRASE", "APIKEY", "CREDENTIALS"];
    let upper = name.to_uppercase();
    upper.ends_with("_KEY")
        || upper.contains("API_KEY")
        || upper.split('_').skip(1).any(|word| ["PASS", "PWD", "PAT"].contains(&word))
        || (!upper.ends_with("PROXY") && value.to_str().is_some_and(has_password))
        || upper.split('_').any(|word| MARKS.iter().any(|mark| word.ends_with(mark)))
}

/// The variables that no child may see: thumb's own keys, and whatever is named like a secret.
pub(crate) fn secret_variables(own: &[String], pass: &[String]) -> Vec<OsString> {
    let is_secret = |name: &str, value: &OsStr| {
        own.iter().any(|known| known == name)
            || looks_secret(name, value)
            || secrets::appear_in(value.as_encoded_bytes())
    };
    let hidden = std::env::vars_os().filter(|(name, value)| {
        let name = name.to_string_lossy();
        !pass.iter().any(|passed| *passed == name) && is_secret(&name, value)
    });
    hidden.map(|(name, _)| name).collect()
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum Deadline {
    Total(Duration),
    /// Starts again at each output, for transfers of unknown length.
    Quiet(Duration),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum End {
    Exited(i32),
    Signalled(i32),
    TimedOut,
    Cancelled,
}

pub(crate) struct Completed {
    pub(crate) end: End,
    /// Standard error and, unless it was sent elsewhere, standard output, in the order written.
    pub(crate) output: Capture,
    /// What the command left running, if anything, and the pipe that it may still write to.
    pub(crate) group: Group,
    pub(crate) pipe: pipe::Receiver,
}

/// Starts children on behalf of one effect.
#[derive(Clone, Copy)]
pub(crate) struct Launcher<'a> {
    pub(crate) hidden: &'a [OsString],
    pub(crate) receipt: Option<&'a str>,
    pub(crate) cancel: &'a CancellationToken,
    /// Told the newest line of output, a few times a second.
    pub(crate) progress: &'a dyn Fn(String),
}

pub(crate) struct Spawned {
    pub(crate) child: Child,
    pub(crate) group: Group,
    pub(crate) pipe: pipe::Receiver,
}

impl<'a> Launcher<'a> {
    /// For work outside any run: it has no receipt, shows no progress and is never cancelled.
    pub(crate) fn new(hidden: &'a [OsString]) -> Self {
        static NEVER: LazyLock<CancellationToken> = LazyLock::new(CancellationToken::new);
        Self { hidden, receipt: None, cancel: &NEVER, progress: &drop }
    }

    pub(crate) fn command(&self, program: &Path, folder: &Path) -> Command {
        let mut command = Command::new(program);
        command.current_dir(folder).stdin(Stdio::null());
        // thumb may itself run inside a git hook, whose variables name another repository.
        let inherited_git = ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"].map(OsString::from);
        for name in self.hidden.iter().chain(&inherited_git) {
            command.env_remove(name);
        }
        command.envs([
            ("PAGER", "cat"),
            ("GIT_PAGER", "cat"),
            ("GIT_TERMINAL_PROMPT", "0"),
            ("TERM", "dumb"),
        ]);
        command.envs(["EDITOR", "VISUAL", "GIT_EDITOR", "GIT_SEQUENCE_EDITOR"].map(|name| (name, "false")));
        command.envs(self.receipt.map(|receipt| (RECEIPT_VARIABLE, receipt)));
        // A session of its own has no terminal, so not even ssh's /dev/tty prompt can take the user's keys.
        // SAFETY: setsid is async-signal-safe and touches no memory.
        unsafe { command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?)) };
        command
    }

    /// Starts `command` with standard error, and standard output unless `split`, on one pipe.
    pub(crate) fn spawn(&self, mut command: Command, split: bool) -> Result<Spawned> {
        let program = PathBuf::from(command.as_std().get_program());
        let start = || -> std::io::Result<Spawned> {
            let (reader, writer) = std::io::pipe()?;
            command.stdout(if split { Stdio::piped() } else { writer.try_clone()?.into() }).stderr(writer);
            let (child, group) = Group::spawn(command)?;
            procfs::note_a_start();
            Ok(Spawned { child, group, pipe: pipe::Receiver::from_owned_fd(reader.into())? })
        };
        start().map_err(|error| Error::io("start", &program, &error))
    }

    /// Runs `command` to its end, keeping about `keep` bytes of its output.
    pub(crate) async fn run(&self, command: Command, deadline: Deadline, keep: usize) -> Result<Completed> {
        self.run_watched(command, deadline, keep, None).await
    }

    /// Like `run`, also passing its output to `live` as it comes.
    pub(crate) async fn run_watched(
        &self,
        command: Command,
        deadline: Deadline,
        keep: usize,
        live: Option<&LiveOutput>,
    ) -> Result<Completed> {
        Ok(self.supervise(self.spawn(command, false)?, deadline, keep, live).await)
    }

    /// Like `run`, keeping standard output apart.
    pub(crate) async fn run_split(
        &self,
        command: Command,
        deadline: Deadline,
        keep: usize,
    ) -> Result<(Completed, Capture)> {
        let mut spawned = self.spawn(command, true)?;
        let stdout = spawned.child.stdout.take();
        let mut captured = Capture::new(keep);
        let collect = async {
            let Some(mut stdout) = stdout else { return };
            let mut buffer = vec![0; 1 << 16];
            while let Ok(length @ 1..) = stdout.read(&mut buffer).await {
                captured.push(&buffer[..length]);
            }
        };
        let finished = {
            let mut collect = std::pin::pin!(collect);
            let mut supervised = std::pin::pin!(self.supervise(spawned, deadline, 1 << 14, None));
            tokio::select! {
                () = &mut collect => supervised.await,
                finished = &mut supervised => {
                    // A daemon that the child started may hold the pipe open for good.
                    let _ = timeout(LAST_OUTPUT, collect).await;
                    finished
                }
            }
        };
        Ok((finished, captured))
    }

    async fn supervise(
        &self,
        spawned: Spawned,
        deadline: Deadline,
        keep: usize,
        live: Option<&LiveOutput>,
    ) -> Completed {
        let Spawned { mut child, mut group, mut pipe } = spawned;
        let (Deadline::Total(allowed) | Deadline::Quiet(allowed)) = deadline;
        let mut timer = Timer::new(allowed);
        let mut next_report = Instant::now();
        let mut output = Capture::new(keep);
        let mut take_in = |chunk: &[u8]| {
            output.push(chunk);
            if let Some(live) = live {
                live.push(chunk);
            }
        };
        let mut buffer = vec![0; 1 << 16];
        let mut is_open = true;
        let end = loop {
            tokio::select! {
                biased;
                () = self.cancel.cancelled() => break End::Cancelled,
                () = timer.expired() => break End::TimedOut,
                status = child.wait() => break match status.map(|status| (status.code(), status.signal())) {
                    Ok((Some(code), _)) => End::Exited(code),
                    Ok((None, Some(signal))) => End::Signalled(signal),
                    _ => End::Exited(-1),
                },
                read = pipe.read(&mut buffer), if is_open => {
                    let chunk = &buffer[..read.unwrap_or(0)];
                    is_open = !chunk.is_empty();
                    take_in(chunk);
                    let now = Instant::now();
                    if matches!(deadline, Deadline::Quiet(_)) {
                        timer = Timer::new(allowed);
                    }
                    if now >= next_report && let Some(line) = last_line(chunk) {
                        next_report = now + PROGRESS_INTERVAL;
                        (self.progress)(line);
                    }
                }
            }
        };
        if matches!(end, End::Cancelled | End::TimedOut) {
            group.terminate();
            let _ = timeout(GRACE, child.wait()).await;
            group.kill();
            // Otherwise the search for orphans would find it dying, and be made twice.
            let _ = timeout(GRACE, child.wait()).await;
            if let Some(receipt) = self.receipt {
                end_orphans(&[receipt], Duration::ZERO);
            }
        }
        CHILDREN_ENDED.set(CHILDREN_ENDED.get() + 1);
        // Take what is already in the pipe, but never wait for a background child to close it.
        for _ in 0..16 {
            let Ok(length @ 1..) = rustix::io::read(&pipe, buffer.as_mut_slice()) else { break };
            take_in(&buffer[..length]);
        }
        Completed { end, output, group, pipe }
    }
}

thread_local! {
    static CHILDREN_ENDED: std::cell::Cell<u64> = const { std::cell::Cell::new(0) };
}

/// Grows as this thread's children end. What was read from the disk before then may be out of date.
pub(crate) fn children_ended() -> u64 {
    CHILDREN_ENDED.get()
}

fn last_line(chunk: &[u8]) -> Option<String> {
    let recent = text::clean(&String::from_utf8_lossy(&chunk[chunk.len().saturating_sub(512)..]));
    let line = recent.lines().rfind(|line| !line.trim().is_empty())?;
    Some(text::headline(&secrets::redact(line), 200))
}
