//! Running a command as Android's shell user, through `adb` or Shizuku's `rish`.

use crate::base::dirs::var;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::{files, text};
use crate::system::process::{self, Deadline, End, Finished, Launcher};
use std::path::{Path, PathBuf};
use std::time::Duration;

/// uiautomator alone waits ten seconds for the screen to stand still.
const DEADLINE: Deadline = Deadline::Total(Duration::from_secs(25));
const MAX_BYTES: usize = 32 << 20;
pub(super) const RISH_TRIES: usize = 3;
const PAIRING: &str = "On Wi-Fi, turn on Settings > Developer options > Wireless debugging. With Termux in split screen, tap \
    \"Pair device with pairing code\" and run `adb pair 127.0.0.1:PORT CODE`. Then run `adb connect 127.0.0.1:PORT` \
    with the port on the Wireless debugging page itself, which changes whenever it is turned on.";

#[derive(Debug, Clone)]
pub(crate) enum Bridge {
    Adb { program: PathBuf, serial: String },
    Rish { program: PathBuf },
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

impl Bridge {
    /// adb if it has a device, else rish.
    pub(crate) async fn find(launcher: Launcher<'_>) -> Result<Self> {
        let through_adb = match process::find("adb") {
            Some(program) => serial(&program, launcher).await.map(|serial| Self::Adb { program, serial }),
            None => Err(Error::failed("Neither adb nor rish is on PATH.").hint(format!(
                "Run `pkg install android-tools`, or export rish from Shizuku. For adb: {PAIRING}"
            ))),
        };
        match (through_adb, process::find("rish")) {
            // Whoever names a device does not mean this phone.
            (Err(error), Some(program))
                if error.kind != ErrorKind::Cancelled && var("ANDROID_SERIAL").is_none() =>
            {
                Ok(Self::Rish { program })
            }
            (found, _) => found,
        }
    }

    pub(crate) fn name(&self) -> &str {
        match self {
            Self::Adb { serial, .. } => serial,
            Self::Rish { .. } => "rish",
        }
    }

    /// Runs `command` once.
    pub(super) async fn shell(&self, command: &str, launcher: Launcher<'_>) -> Result<ShellOutput> {
        self.shell_with_tries(command, 1, launcher).await
    }

    /// Runs `command` again if rish loses its answer. Only one that does no harm twice may have several tries.
    pub(super) async fn shell_with_tries(
        &self,
        command: &str,
        tries: usize,
        launcher: Launcher<'_>,
    ) -> Result<ShellOutput> {
        match self {
            Self::Adb { program, serial } => {
                let output = run(program, &["-s", serial, "shell", command], launcher).await?;
                if output.status == 255 || (output.status == 1 && output.bytes.starts_with(b"adb: ")) {
                    let cause = format!("adb lost the device. {}", output.headline());
                    return Err(Error::failed(cause).hint("Run `thumb doctor`."));
                }
                Ok(output)
            }
            Self::Rish { program } => {
                // Through a pipe rish loses the status and standard error, and may cut the rest short.
                let wrapped = format!("{{ {command}; }} 2>&1; echo rc=$?");
                for _ in 0..tries {
                    let output = run(program, &["-c", &wrapped], launcher).await?;
                    if let Some(whole) = unwrap_rish(&output.bytes) {
                        return Ok(whole);
                    }
                    if output.status != 0 {
                        let hint =
                            "Start Shizuku, allow Termux in it, and exempt both from battery optimization.";
                        return Err(Error::failed(format!("rish failed: {}", output.headline())).hint(hint));
                    }
                }
                Err(Error::failed("The answer from rish was cut short.").hint("Observe again."))
            }
        }
    }

    /// The output of a command that changes nothing, as `decode` accepts it. Over rish it takes tries.
    pub(super) async fn read<T>(
        &self,
        command: &str,
        launcher: Launcher<'_>,
        decode: impl Fn(Vec<u8>) -> Result<T>,
    ) -> Result<T> {
        if let Self::Adb { program, serial } = self {
            return decode(run(program, &["-s", serial, "exec-out", command], launcher).await?.bytes);
        }
        let mut tries = 1;
        let error = loop {
            match self.shell(command, launcher).await.and_then(|output| decode(output.bytes)) {
                Err(error) if tries == RISH_TRIES || error.kind == ErrorKind::Cancelled => break error,
                Err(_) => tries += 1,
                decoded => return decoded,
            }
        };
        // Other apps can read shared storage, so it is the last resort, and the file goes at once.
        let path = format!("/sdcard/.thumb-{}", text::new_id());
        let written = self.shell(&format!("{command} > {path}"), launcher).await;
        let bytes = written.and_then(|_| files::read_optional(path.as_ref(), MAX_BYTES as u64));
        let _ = self.shell(&format!("rm -f {path}"), launcher).await;
        bytes.ok().flatten().ok_or(error).and_then(decode)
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
    let Finished { end, output, mut group, .. } = launcher.run(command, DEADLINE, MAX_BYTES).await?;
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

async fn serial(adb: &Path, launcher: Launcher<'_>) -> Result<String> {
    choose(&run(adb, &["devices"], launcher).await?.text(), var("ANDROID_SERIAL").as_deref())
}

fn choose(listing: &str, wanted: Option<&str>) -> Result<String> {
    let all = listing.lines().filter_map(|line| line.trim_end().split_once('\t'));
    let known: Vec<(&str, &str)> = all.filter(|(serial, _)| wanted.is_none_or(|it| it == *serial)).collect();
    let ready: Vec<&str> =
        known.iter().filter(|(_, state)| *state == "device").map(|(serial, _)| *serial).collect();
    // A phone often lists itself twice: by its port, and by the name that it announces.
    let own =
        ready.iter().find(|serial| serial.starts_with("127.0.0.1:") || serial.starts_with("localhost:"));
    if let ([serial], _) | (_, Some(serial)) = (&ready[..], own) {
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
        assert!(choose(listing, None).unwrap_err().message.contains("more than one device: A, B"));
        assert_eq!(choose(listing, Some("B")).unwrap(), "B");
        assert!(choose(listing, Some("C")).unwrap_err().message.contains("offline"));
        assert_eq!(choose(&format!("{listing}127.0.0.1:4\tdevice"), None).unwrap(), "127.0.0.1:4");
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
