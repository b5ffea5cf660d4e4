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
const SCRATCH_FOLDER: &str = "/data/local/tmp";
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
        let listing = run(&program, &["devices"], launcher).await?;
        if listing.status != 0 {
            let cause =
                text::headline(text::clean(&listing.text()).trim().lines().last().unwrap_or_default(), 200);
            return Err(Error::failed(format!("adb cannot list devices. {cause}"))
                .hint("Run `adb kill-server`, then `adb devices` to see why."));
        }
        let serial = choose_device(&listing.text(), var("ANDROID_SERIAL").as_deref())?;
        Ok(Self { program, serial: Some(serial), launcher })
    }

    pub(super) fn name(&self) -> &str {
        self.serial.as_deref().unwrap_or("rish")
    }

    /// If rish loses the answer, a command that does no harm twice is run again.
    pub(super) async fn shell(&self, command: &str) -> Result<ShellOutput> {
        if let Some(serial) = &self.serial {
            let script = with_status(command);
            let output = run(&self.program, &["-s", serial, "shell", &script], self.launcher).await?;
            return split_status(&output.bytes).ok_or_else(|| lost_device(&output));
        }
        let is_repeatable = ["rm ", "uiautomator ", "dumpsys "].iter().any(|it| command.starts_with(it));
        let tries = if is_repeatable { RISH_TRIES } else { 1 };
        let script = with_checksum(&with_status(command), SCRATCH_FOLDER);
        for _ in 0..tries {
            let output = run(&self.program, &["-c", &script], self.launcher).await?;
            if let Some(whole) = verified(&output.bytes).and_then(split_status) {
                return Ok(whole);
            }
            if output.status != 0 {
                let hint = "Start Shizuku, allow Termux in it, and exempt both from battery optimization.";
                return Err(Error::failed(format!("rish failed: {}", output.headline())).hint(hint));
            }
        }
        Err(Error::failed("The answer from rish was cut short or out of order.").hint("Observe again."))
    }

    /// The output of a command that changes nothing, as `decode` accepts it. Over rish it takes tries.
    pub(super) async fn read<T>(&self, command: &str, decode: impl Fn(Vec<u8>) -> Result<T>) -> Result<T> {
        if let Some(serial) = &self.serial {
            let output = run(&self.program, &["-s", serial, "exec-out", command], self.launcher).await?;
            // This status is adb's own, never the command's.
            return if output.status == 0 { decode(output.bytes) } else { Err(lost_device(&output)) };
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

/// The status goes in the output: rish drops it, and adb exits with 255 both for a lost device and a Java exception.
/// What the command writes is for the shell user alone.
fn with_status(command: &str) -> String {
    format!("{{ umask 077; {command}; echo rc=$?; }} 2>&1")
}

fn split_status(bytes: &[u8]) -> Option<ShellOutput> {
    let start = memchr::memmem::rfind(bytes, b"rc=")?;
    let status =
        std::str::from_utf8(&bytes[start + 3..]).ok()?.strip_suffix('\n')?.trim_end().parse().ok()?;
    Some(ShellOutput { status, bytes: bytes[..start].to_vec() })
}

/// Two threads of rish race for one pipe, so any part of the output may come late or never.
/// Through `tee`, since Android's services may write to the shell's pipes but not to its files.
fn with_checksum(script: &str, folder: &str) -> String {
    format!("umask 077; copy={folder}/thumb-$$; {script} | tee $copy; sha1sum <$copy; rm -f $copy")
}

/// What came before the checksum, if it is all there and in order.
fn verified(bytes: &[u8]) -> Option<&[u8]> {
    let bytes = bytes.strip_prefix(b"Entering shell...\n").unwrap_or(bytes);
    let (output, last_line) = bytes.split_at(memchr::memrchr(b'\n', bytes.trim_ascii_end())? + 1);
    let digest = ring::digest::digest(&ring::digest::SHA1_FOR_LEGACY_USE_ONLY, output);
    let checksum: String = digest.as_ref().iter().map(|byte| format!("{byte:02x}")).collect();
    last_line.starts_with(checksum.as_bytes()).then_some(output)
}

fn lost_device(output: &ShellOutput) -> Error {
    Error::failed(format!("adb lost the device. {}", output.headline())).hint("Run `thumb doctor`.")
}

async fn run(program: &Path, arguments: &[&str], launcher: Launcher<'_>) -> Result<ShellOutput> {
    // A dump is no progress to show, and adb's server must outlive the call that happened to start it.
    let launcher = Launcher { progress: &drop, receipt: None, ..launcher };
    let mut command = launcher.command(program, "/".as_ref());
    command
        .args(arguments)
        // As root, Shizuku would pass on Termux's PATH, whose `am` is not Android's.
        .env("RISH_PRESERVE_ENV", "0")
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

    #[test]
    fn the_phone_itself_is_chosen_and_other_devices_are_never_guessed() {
        let listing = "* daemon started\nList of devices attached\nA\tdevice\r\nB\tdevice\nC\toffline\n";
        assert!(choose_device(listing, None).unwrap_err().message.contains("more than one device: A, B"));
        assert_eq!(choose_device(listing, Some("B")).unwrap(), "B");
        assert!(choose_device(listing, Some("C")).unwrap_err().message.contains("offline"));
        assert_eq!(choose_device(&format!("{listing}127.0.0.1:4\tdevice"), None).unwrap(), "127.0.0.1:4");
    }

    #[test]
    fn a_real_shell_frames_an_answer_so_that_any_damage_shows() {
        let folder = tempfile::tempdir().unwrap();
        let command = with_status("echo one; printf 'rc=1 two' >&2; (exit 255)");
        let script = with_checksum(&command, folder.path().to_str().unwrap());
        let sent = std::process::Command::new("sh").args(["-c", &script]).output().unwrap().stdout;
        let answer = verified(&sent).and_then(split_status).unwrap();
        assert_eq!((answer.status, answer.text().as_str()), (255, "one\nrc=1 two"));
        assert_eq!(folder.path().read_dir().unwrap().count(), 0);
        let swapped = [&sent[4..8], &sent[..4], &sent[8..]].concat();
        for damaged in [&sent[4..], &sent[..30], &swapped, &[]] {
            assert!(verified(damaged).is_none());
        }
    }
}
