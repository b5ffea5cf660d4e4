//! Stand-in `termux-*` programs (`termux.sh`), and what they were asked.

use super::{Ran, World, holds_soon};
use std::path::PathBuf;
use std::process::{Command, Stdio};

const PROGRAMS: &str = "notification notification-remove open-url wake-lock wake-unlock vibrate tts-speak \
    speech-to-text dialog clipboard-set clipboard-get share battery-status wifi-connectioninfo fingerprint \
    storage-get camera-photo keystore job-scheduler";

#[derive(Debug, Clone)]
pub(crate) struct Called {
    pub(crate) pid: String,
    pub(crate) input: String,
    pub(crate) args: Vec<String>,
    state: PathBuf,
}

impl Called {
    pub(crate) fn value(&self, flag: &str) -> &str {
        self.args.iter().position(|arg| arg == flag).map_or("", |at| &self.args[at + 1])
    }

    pub(crate) fn labels(&self) -> Vec<&str> {
        (1..=3).map(|n| self.value(&format!("--button{n}"))).filter(|label| !label.is_empty()).collect()
    }

    pub(crate) fn command(&self, label: &str) -> &str {
        let place = self
            .labels()
            .iter()
            .position(|own| *own == label)
            .unwrap_or_else(|| panic!("no {label}: {self:?}"));
        self.value(&format!("--button{}-action", place + 1))
    }

    /// Runs a button's command as Android does.
    pub(crate) fn press(&self, label: &str) -> Ran {
        Phone::run_bare(self.command(label))
    }

    pub(crate) fn alerts(&self) -> bool {
        let channel =
            Some(self.value("--channel")).filter(|id| !id.is_empty()).unwrap_or("termux-notification");
        let importance = std::fs::read_to_string(self.state.join(format!("channel.{channel}")));
        importance.is_ok_and(|importance| importance.trim() == "4")
    }
}

/// Dropping it fails the test if any call was one that the real program rejects.
pub(crate) struct Phone {
    pub(crate) state: PathBuf,
}

impl Drop for Phone {
    fn drop(&mut self) {
        let violations = std::fs::read_to_string(self.state.join("violations")).unwrap_or_default();
        assert!(violations.is_empty() || std::thread::panicking(), "{violations}");
    }
}

impl Phone {
    pub(crate) fn of(world: &World) -> Self {
        world.put("../phone/calls", "");
        world.sh("mkdir -p ../bin ../libexec");
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/e2e/support/termux.sh");
        for name in PROGRAMS.split_whitespace() {
            std::os::unix::fs::symlink(script, world.root.join(format!("bin/termux-{name}"))).unwrap();
        }
        std::os::unix::fs::symlink(script, world.root.join("libexec/termux-api")).unwrap();
        Self { state: world.root.join("phone") }
    }

    /// With no terminal and no variables, in another folder.
    pub(crate) fn run_bare(command: &str) -> Ran {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", command]).env_clear().current_dir("/").stdin(Stdio::null()).output().unwrap().into()
    }

    pub(crate) fn set(&self, file: &str, content: &str) {
        std::fs::write(self.state.join(file), content).unwrap();
    }

    pub(crate) fn unset(&self, file: &str) {
        std::fs::remove_file(self.state.join(file)).unwrap();
    }

    /// Whether a `thumb errand` of this world is running.
    pub(crate) fn has_errand(&self) -> bool {
        let root = format!("{}/", self.state.parent().unwrap().display());
        std::fs::read_dir("/proc").unwrap().flatten().any(|process| {
            let read = |file| std::fs::read_to_string(process.path().join(file)).unwrap_or_default();
            read("cmdline").ends_with("\0errand\0") && read("environ").contains(&root)
        })
    }

    /// thumb's last calls may outlive it, above all on a busy machine.
    fn settle(&self) {
        assert!(self.state.join("fault").exists() || holds_soon(|| !self.has_errand()));
    }

    pub(crate) fn has(&self, file: &str) -> bool {
        self.settle();
        self.state.join(file).exists()
    }

    pub(crate) fn calls(&self, name: &str) -> Vec<Called> {
        self.settle();
        let log = std::fs::read(self.state.join("calls")).unwrap();
        let log = String::from_utf8_lossy(&log);
        // The last record may be half written.
        let records = log
            .split_inclusive('\x1e')
            .filter_map(|record| record.strip_suffix('\x1e'))
            .map(|record| record.split_terminator('\x1f').map(str::to_owned).collect::<Vec<_>>());
        records
            .filter(|fields| fields[0] == name)
            .map(|fields| Called {
                pid: fields[1].clone(),
                input: fields[2].clone(),
                args: fields[3..].to_vec(),
                state: self.state.clone(),
            })
            .collect()
    }

    pub(crate) fn notifications(&self, state: &str) -> Vec<Called> {
        self.calls("notification").into_iter().filter(|call| call.value("-t").ends_with(state)).collect()
    }

    /// Waits for the notification with this number, from 1, whose title ends in `state`.
    #[track_caller]
    pub(crate) fn notification(&self, state: &str, number: usize) -> Called {
        assert!(
            holds_soon(|| self.notifications(state).len() >= number),
            "{:#?}",
            self.calls("notification")
        );
        self.notifications(state).remove(number - 1)
    }

    pub(crate) fn said(&self) -> Vec<String> {
        self.calls("tts-speak").into_iter().map(|call| call.input).collect()
    }
}

impl World {
    /// From now on, thumb's clock is this far ahead of the real one.
    pub(crate) fn shift_clock(&mut self, seconds: i64) {
        self.set("LD_PRELOAD", super::shim());
        self.set("SHIM_CLOCK", seconds);
    }
}
