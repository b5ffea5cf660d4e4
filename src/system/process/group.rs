//! Making sure that children end: when dropped, when thumb is killed, and after a crash.

use super::procfs::orphans;
use rustix::process::{Pid, Signal, kill_process, kill_process_group, test_kill_process_group};
use std::io::Write;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::os::unix::process::CommandExt;
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

/// A shell that reads the live groups from a pipe. The pipe closes however thumb dies, `kill -9`
/// included, and the shell then ends them. TERM comes first so that git can remove its locks.
const WATCHDOG_SCRIPT: &str = r#"while read -r line; do groups=$line; done
[ -n "$groups" ] || exit 0
for group in $groups; do kill -s TERM -- "-$group"; done
sleep 1
for group in $groups; do kill -s KILL -- "-$group"; done"#;

struct Watched {
    groups: Vec<Pid>,
    watchdog: Option<Child>,
}

static WATCHED: Mutex<Watched> = Mutex::new(Watched { groups: Vec::new(), watchdog: None });

impl Watched {
    fn lock() -> MutexGuard<'static, Self> {
        WATCHED.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The watchdog's input. One is started if there is none.
    fn pipe(&mut self) -> Option<&mut ChildStdin> {
        if !self.watchdog.as_mut().is_some_and(|watchdog| matches!(watchdog.try_wait(), Ok(None))) {
            let mut command = Command::new(super::find("sh").unwrap_or_else(super::shell));
            command.args(["-c", WATCHDOG_SCRIPT]).env_clear();
            command.envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
            command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
            // Without a watchdog, `end_orphans` still ends what a killed thumb left, at the next start.
            self.watchdog = command.current_dir("/").process_group(0).spawn().ok();
        }
        self.watchdog.as_mut()?.stdin.as_mut()
    }

    fn ids(&self) -> String {
        self.groups.iter().map(|pid| format!("{} ", pid.as_raw_nonzero())).collect()
    }

    fn send_groups(&mut self) {
        let line = self.ids() + "\n";
        if let Some(pipe) = self.pipe() {
            let _ = pipe.write_all(line.as_bytes());
        }
    }
}

/// Ends what is left and waits for the watchdog, as proot may report the exit code of whichever process ends last.
pub(crate) fn kill_children() {
    let mut watched = Watched::lock();
    for group in watched.groups.drain(..) {
        let _ = kill_process_group(group, Signal::KILL);
    }
    if let Some(mut watchdog) = watched.watchdog.take() {
        let _ = watchdog.kill().and_then(|()| watchdog.wait());
    }
}

/// A child's process group. Dropping it kills every member.
#[derive(Debug)]
pub(crate) struct Group(Option<Pid>);

impl Group {
    /// The child names itself to the watchdog before it runs, so no kill of thumb comes too soon.
    pub(super) fn spawn(
        mut command: tokio::process::Command,
    ) -> std::io::Result<(tokio::process::Child, Self)> {
        let mut watched = Watched::lock();
        let mut line = watched.ids().into_bytes();
        line.reserve(32);
        if let Some(pipe) = watched.pipe().map(|pipe| pipe.as_raw_fd()) {
            let announce = move || {
                writeln!(line, "{}", std::process::id())?;
                // SAFETY: the lock is held until the child has started, so the pipe is still open.
                let _ = rustix::io::write(unsafe { BorrowedFd::borrow_raw(pipe) }, &line);
                Ok(())
            };
            // SAFETY: it makes two async-signal-safe calls, and allocates nothing, since `line` has the room.
            unsafe { command.pre_exec(announce) };
        }
        let child = command.spawn().inspect_err(|_| watched.send_groups())?;
        let leader = child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?));
        watched.groups.extend(leader);
        Ok((child, Self(leader)))
    }

    pub(crate) fn is_alive(&self) -> bool {
        self.0.is_some_and(|leader| test_kill_process_group(leader).is_ok())
    }

    pub(crate) fn terminate(&self) {
        self.signal(Signal::TERM);
    }

    pub(crate) fn kill(&mut self) {
        self.signal(Signal::KILL);
        self.release();
    }

    /// Lets the members live on, as git's own daemons should.
    pub(crate) fn release(&mut self) {
        if let Some(leader) = self.0.take() {
            let mut watched = Watched::lock();
            watched.groups.retain(|group| *group != leader);
            watched.send_groups();
        }
    }

    fn signal(&self, signal: Signal) {
        if let Some(leader) = self.0 {
            let _ = kill_process_group(leader, signal);
        }
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.kill();
    }
}

/// Ends every process that the effects with these receipts started, even one that left its group.
/// They get up to `grace` between TERM and KILL.
pub(crate) fn end_orphans(receipts: &[&str], grace: Duration) {
    const POLL: Duration = Duration::from_millis(20);
    let signal_all =
        |signal| orphans(receipts).into_iter().filter(|pid| kill_process(*pid, signal).is_ok()).count();
    if signal_all(Signal::TERM) == 0 {
        return;
    }
    for _ in 0..grace.as_millis() / POLL.as_millis() {
        std::thread::sleep(POLL);
        if orphans(receipts).is_empty() {
            return;
        }
    }
    signal_all(Signal::KILL);
}
