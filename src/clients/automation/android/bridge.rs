//! Running a command as Android's shell user, through `adb` or Shizuku's `rish`.

use crate::base::dirs::var;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::{files, text};
use crate::system::process::{self, Completed, Deadline, End, Launcher};
use std::path::{Path, PathBuf};
use std::time::Duration;

/// uiautomator alone waits ten seconds for the screen to stand still.
const DEADLINE: Deadline = Deadline::Total(Duration::from_secs(25));
const MAX_BYTES: usize = 32 << 20;
const RISH_TRIES: usize = 3;
const PAIRING: &str = "On Wi-Fi, turn on Settings > Developer options > Wireless debugging. With Termux in split screen, tap \
    \"Pair device with pairing code\" and run `adb pair 127.0.0.1:PORT CODE`. Then run `adb connect 127.0.0.1:PORT` \
    with the port on the Wireless debugging page itself, which changes whenever it is turned on.";

pub(super) struct Bridge<'a> {
    /// adb or rish.
    program: PathBuf,
    /// adb's device. rish has none.
    serial: Option<String>,
    launcher: Launcher<'a>,
}

pub(super) struct ShellOutput {
    pub(super) status: i32,
    /// Both streams.
    pub(super) bytes: Vec<u8>,
}

impl ShellOutput {
    pub(super) fn text(&self) -> String {
        String::from_utf8_lossy(&self.bytes).into_owned()
    }

    fn headline(&self) -> String {
        text::headline(&text::clean(&self.text()), 200)
    }
}

/// One word for Android's `sh`, whatever it holds.
pub(super) fn quote(value: &str) -> String {
    format!("'{}'", value.replace('\'', r"'\''"))
}

impl<'a> Bridge<'a> {
    /// adb if it has a device, else rish.
    pub(super) async fn find(launcher: Launcher<'a>) -> Result<Self> {
        match (Self::through_adb(launcher).await, process::find("rish")) {
            // Whoever names a device does not mean this phone.
            (Err(error), Some(program))
                if error.kind != ErrorKind::Cancelled && var("ANDROID_SERIAL").is_none() =>
            {
                Ok(Self { program, serial: None, launcher })
            }
            (found, _) => found,
        }
    }

    async fn through_adb(launcher: Launcher<'a>) -> Result<Self> {
        let Some(program) = process::find("adb") else {
            let hint =
                format!("Run `pkg install android-tools`, or export rish from Shizuku. For adb: {PAIRING}");
            return Err(Error::failed("Neither adb nor rish is on PATH.").hint(hint));
        };
        let listing = run(&program, &["devices"], launcher).await?.text();
        let serial = choose_device(&listing, var("ANDROID_SERIAL").as_deref())?;
        Ok(Self { program, serial: Some(serial), launcher })
    }

    pub(super) fn name(&self) -> &str {
        self.serial.as_deref().unwrap_or("rish")
    }

    /// If rish loses the answer, a command that does no harm twice is run again.
    pub(super) async fn shell(&self, command: &str) -> Result<ShellOutput> {
        if let Some(serial) = &self.serial {
            let output = run(&self.program, &["-s", serial, "shell", command], self.launcher).await?;
            if output.status == 255 || (output.status == 1 && output.bytes.starts_with(b"adb: ")) {
                let cause = format!("adb lost the device. {}", output.headline());
                return Err(Error::failed(cause).hint("Run `thumb doctor`."));
            }
            return Ok(output);
        }
        let is_repeatable = ["rm ", "uiautomator ", "dumpsys "].iter().any(|it| command.starts_with(it));
        let tries = if is_repeatable { RISH_TRIES } else { 1 };
        // Through a pipe rish loses the status and standard error, and may cut the rest short.
        let wrapped = format!("{{ {command}; }} 2>&1; echo rc=$?");
        for _ in 0..tries {
            let output = run(&self.program, &["-c", &wrapped], self.launcher).await?;
            if let Some(whole) = unwrap_rish(&output.bytes) {
                return Ok(whole);
            }
            if output.status != 0 {
                let hint = "Start Shizuku, allow Termux in it, and exempt both from battery optimization.";
                return Err(Error::failed(format!("rish failed: {}", output.headline())).hint(hint));
            }
        }
        Err(Error::failed("The answer from rish was cut short.").hint("Observe again."))
    }

    /// The output of a command that changes nothing, as `decode` accepts it. Over rish it takes tries.
    pub(super) async fn read<T>(&self, command: &str, decode: impl Fn(Vec<u8>) -> Result<T>) -> Result<T> {
        if let Some(serial) = &self.serial {
            let output = run(&self.program, &["-s", serial, "exec-out", command], self.launcher).await?;
            return decode(output.bytes);
        }
        let mut tries = 1;
        let error = loop {
            match self.shell(command).await.and_then(|output| decode(output.bytes)) {
                Err(error) if tries == RISH_TRIES || error.kind == ErrorKind::Cancelled => break error,
                Err(_) => tries += 1,
                decoded => return decoded,
            }
        };
        // Other apps can read shared storage, so it is the last resort, and the file goes at once.
        let path = format!("/sdcard/.thumb-{}", text::new_id());
        let written = self.shell(&format!("{command} > {path}")).await;
        let bytes = written.and_then(|_| files::read_optional(path.as_ref(), MAX_BYTES as u64));
        let _ = self.shell(&format!("rm -f {path}")).await;
        if let Ok(Some(bytes)) = bytes { decode(bytes) } else { Err(error) }
    }
}

fn unwrap_rish(bytes: &[u8]) -> Option<ShellOutput> {
    let bytes = bytes.strip_prefix(b"Entering shell...\n").unwrap_or(bytes);
    let start = memchr::memmem::rfind(bytes, b"rc=")?;
    let status = std::str::from_utf8(&bytes[start + 3..]).ok()?.trim_end().parse().ok()?;
    Some(ShellOutput { status, bytes: bytes[..start].to_vec() })
}

async fn run(program: &Path, arguments: &[&str], launcher: Launcher<'_>) -> Result<ShellOutput> {
    // A dump is no progress to show, and adb's server must outlive the call that happened to start it.
    let launcher = Launcher { progress: &drop, receipt: None, ..launcher };
    let mut command = launcher.command(program, "/".as_ref());
    command
        .args(arguments)
        .env("RISH_APPLICATION_ID", var("RISH_APPLICATION_ID").as_deref().unwrap_or("com.termux"));
    let Completed { end, output, mut group, .. } = launcher.run(command, DEADLINE, MAX_BYTES).await?;
    group.release();
    let failed =
        |cause: &str| Error::failed(format!("{} {cause}.", program.display())).hint("Run `thumb doctor`.");
    match end {
        End::Exited(status) => {
            Ok(ShellOutput { status, bytes: output.into_bytes().ok_or_else(|| failed("sent too much"))? })
        }
        End::Signalled(signal) => Err(failed(&format!("was killed by signal {signal}"))),
        End::TimedOut => Err(failed("did not answer in time")),
        End::Cancelled => Err(Error::cancelled()),
    }
}

fn choose_device(listing: &str, wanted: Option<&str>) -> Result<String> {
    let all = listing.lines().filter_map(|line| line.trim_end().split_once('\t'));
    let known: Vec<(&str, &str)> = all.filter(|(serial, _)| wanted.is_none_or(|it| it == *serial)).collect();
    let ready: Vec<&str> =
        known.iter().filter(|(_, state)| *state == "device").map(|(serial, _)| *serial).collect();
    // A phone often lists itself twice: by its port, and by the name that it announces.
    let own =
        ready.iter().find(|serial| serial.starts_with("127.0.0.1:") || serial.starts_with("localhost:"));
    let only = ready.first().filter(|_| ready.len() == 1);
    if let Some(serial) = own.or(only) {
        return Ok((*serial).to_owned());
    }
    if !ready.is_empty() {
        let cause = format!("adb has more than one device: {}.", ready.join(", "));
        return Err(Error::failed(cause).hint("Name one in ANDROID_SERIAL."));
    }
    let Some((serial, state)) = known.first() else {
        let wanted = wanted.map(|serial| format!(" {serial}")).unwrap_or_default();
        return Err(Error::failed(format!("adb has no device{wanted}.")).hint(PAIRING));
    };
    let hint = match *state {
        "unauthorized" => &format!("Accept the debugging prompt on it, or pair again. {PAIRING}"),
        _ => {
            "Run `adb disconnect`, then `adb connect 127.0.0.1:PORT` with the port now on the Wireless debugging page."
        }
    };
    Err(Error::failed(format!("The device {serial} is {state}.")).hint(hint))
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn the_phone_itself_is_chosen_and_other_devices_are_never_guessed() {
        let listing = "* daemon started\nList of devices attached\nA\tdevice\r\nB\tdevice\nC\toffline\n";
        assert!(choose_device(listing, None).unwrap_err().message.contains("more than one device: A, B"));
        assert_eq!(choose_device(listing, Some("B")).unwrap(), "B");
        assert!(choose_device(listing, Some("C")).unwrap_err().message.contains("offline"));
        assert_eq!(choose_device(&format!("{listing}127.0.0.1:4\tdevice"), None).unwrap(), "127.0.0.1:4");
    }

    proptest! {
        #![proptest_config(crate::base::testing::seeded(48))]
        #[test]
        fn a_real_shell_reads_a_quoted_value_back(value in "[ -~]{0,30}") {
            let script = format!("printf %s {}", quote(&value));
            let output = std::process::Command::new("sh").args(["-c", &script]).output().unwrap();
            prop_assert_eq!(output.stdout, value.into_bytes());
        }
    }
}
