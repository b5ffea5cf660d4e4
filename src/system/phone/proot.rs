//! The proot that thumb runs in, if any: how to start another like it, and ending with it.

use crate::base::error::{Error, Result};
use crate::system::process;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::process::{Pid, PidfdFlags, pidfd_open};
use std::io::Write;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// The options that take the next word as their value.
const WITH_VALUE: [&str; 10] = ["-r", "-b", "-m", "-q", "-w", "-v", "-k", "-i", "-R", "-S"];

pub(super) struct Proot {
    pid: u32,
    environment: Vec<String>,
    /// The program and its options, without the command that it was given.
    pub(super) words: Vec<String>,
}

/// proot works by tracing, so the kernel knows which process it is, whoever started it and how.
pub(super) fn tracer() -> Option<Proot> {
    let pid = process::status_pid("self", "TracerPid:").filter(|pid| *pid != 0)?;
    let folder = PathBuf::from(format!("/proc/{pid}"));
    let mut words = options(process::strings_of(&folder, "cmdline"))?;
    if !words[0].contains('/') {
        let installed =
            process::find(&words[0]).unwrap_or_else(|| super::prefix().join("bin").join(&words[0]));
        words[0] = installed.to_string_lossy().into_owned();
    }
    Some(Proot { pid, environment: process::strings_of(&folder, "environ"), words })
}

impl Proot {
    fn variables(&self) -> impl Iterator<Item = (&str, &str)> {
        self.environment.iter().filter_map(|pair| pair.split_once('='))
    }

    pub(super) fn settings(&self) -> impl Iterator<Item = (&str, &str)> {
        self.variables().filter(|(name, _)| name.starts_with("PROOT_"))
    }

    /// Where it was started, which a relative root depends on. From inside, its `cwd` reads as `/`.
    pub(super) fn folder(&self) -> Result<Option<&str>> {
        let value = |wanted| self.variables().find(|(name, _)| *name == wanted).map(|(_, value)| value);
        if !self.words.iter().any(|word| word == "--rootfs=.") {
            return Ok(value("PWD"));
        }
        // proot-distro starts it in the root with no `PWD`, and keeps its links in a folder there.
        let root = value("PROOT_L2S_DIR").and_then(|links| links.strip_suffix("/.l2s"));
        root.or(value("PWD")).map(Some).ok_or_else(|| {
            Error::failed("thumb cannot tell where this proot's root is, so Android cannot start it again.")
                .hint("For buttons and schedules, run thumb in Termux itself or in a Linux container.")
        })
    }
}

fn options(command_line: Vec<String>) -> Option<Vec<String>> {
    let is_proot = |word: &String| word.rsplit('/').next().is_some_and(|name| name.starts_with("proot"));
    let mut rest = command_line.into_iter().peekable();
    let first = rest.next()?;
    // Started through the system's linker, its path is the second word. termux-exec keeps the first as it was.
    let is_linked = is_proot(&first) || super::is_linker(Path::new(&first));
    let mut words = match rest.next_if(|word| is_linked && word.starts_with('/') && is_proot(word)) {
        Some(program) if is_proot(&first) => vec![super::LINKER.to_owned(), program],
        Some(program) => vec![first, program],
        None if is_proot(&first) => vec![first],
        None => return None,
    };
    while let Some(option) = rest.next_if(|word| word.starts_with('-')) {
        // `-p` stands alone in Termux's proot, and takes two ports in the original.
        let has_value = |next: &String| {
            WITH_VALUE.contains(&option.as_str())
                || (option == "-p" && next.starts_with(|c: char| c.is_ascii_digit()))
        };
        let value = rest.next_if(has_value);
        words.push(option);
        words.extend(value);
    }
    Some(words)
}

/// Whether proot was started to run this very process, so that nothing can outlive it.
pub(crate) fn is_proots_command() -> bool {
    tracer().is_some_and(|proot| proot.pid == std::os::unix::process::parent_id())
}

/// Android can kill proot alone. What it traced lives on, with every path failing or meaning another file.
pub(crate) fn end_with_proot() {
    let Some(proot) = tracer() else { return };
    // Opened now, since nothing can be opened afterwards.
    let Ok(status) = std::fs::File::open("/proc/self/status") else { return };
    let exit =
        Pid::from_raw(proot.pid.cast_signed()).and_then(|pid| pidfd_open(pid, PidfdFlags::empty()).ok());
    std::thread::spawn(move || {
        if let Some(exit) = exit {
            let _ = rustix::io::retry_on_intr(|| poll(&mut [PollFd::new(&exit, PollFlags::IN)], None));
        }
        // Kernels before 5.3 have no way to wait for it.
        let mut head = [0; 512];
        while status.read_at(&mut head, 0).is_ok()
            && !String::from_utf8_lossy(&head).contains("TracerPid:\t0\n")
        {
            std::thread::sleep(Duration::from_secs(1));
        }
        let _ = writeln!(std::io::stderr(), "thumb: proot was killed. Log in again, and resume in thumb.");
        // As after any kill, the watchdog ends the children and the next start clears up.
        signal_hook::low_level::exit(128 + signal_hook::consts::SIGHUP);
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(line: &str) -> Vec<String> {
        line.split(' ').map(str::to_owned).collect()
    }

    #[test]
    fn the_options_end_where_the_command_begins() {
        let of = |line: &str| options(words(line)).map(|words| words.join(" "));
        let distro = "proot --bind=/dev -L --rootfs=/r --link2symlink -w /root -0 -p";
        assert_eq!(of(&format!("{distro} /usr/bin/env -i HOME=/root bash -l")).as_deref(), Some(distro));
        assert_eq!(of("proot -p 80:8080 sh").as_deref(), Some("proot -p 80:8080"));
        assert_eq!(of("linker /usr/bin/proot -r a sh").as_deref(), Some("linker /usr/bin/proot -r a"));
        assert_eq!(
            of("proot /usr/bin/proot -r a sh"),
            Some(format!("{} /usr/bin/proot -r a", super::super::LINKER))
        );
        assert_eq!((of("strace -f thumb"), of("strace /usr/bin/proot sh")), (None, None));
    }

    #[test]
    fn a_relative_root_is_found_or_refused() {
        let proot =
            |variables| Proot { pid: 1, environment: words(variables), words: words("proot --rootfs=.") };
        assert_eq!(proot("PROOT_L2S_DIR=/c/rootfs/.l2s").folder().unwrap(), Some("/c/rootfs"));
        assert_eq!(proot("PROOT_L2S_DIR=/links PWD=/mine").folder().unwrap(), Some("/mine"));
        assert!(proot("HOME=/root").folder().is_err());
    }
}
