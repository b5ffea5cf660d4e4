//! Each capability as termux-api provides it: its arguments, and what its reply must look like.

use super::Capability;
use super::call::{call, has_answered, missing, refused};
use super::notification::{Notification, dismiss, notify, vibrate};
use super::wording::notification_id;
use crate::base::error::{Error, Result};
use crate::system::process;
use rustix::fs::inotify;
use std::path::Path;
use std::time::{Duration, Instant};
use tokio_util::sync::CancellationToken as Cancel;

const SIGNATURE_BYTES: usize = 256;
const PICK_DEADLINE: Duration = Duration::from_secs(120);

/// Returns once it has been said. Ending the call does not end the speech, so keep it to a sentence.
pub(crate) async fn speak(sentence: &str, cancel: &Cancel) -> Result<()> {
    call("termux-tts-speak", &[]).input(sentence.as_bytes()).slow(sentence.len() / 6).silent(cancel).await
}

/// What was said, which is empty after silence. The recogniser is Android's; thumb never has the audio.
pub(crate) async fn listen(cancel: &Cancel) -> Result<String> {
    if process::find("termux-dialog").is_none() {
        let guesses = call("termux-speech-to-text", &["-p"]).slow(60).text(cancel).await?;
        return match guesses.lines().map(str::trim).rfind(|line| !line.is_empty()) {
            Some(last) if last.ends_with('}') => Err(refused("", "android.permission.RECORD_AUDIO")),
            last => Ok(last.unwrap_or_default().to_owned()),
        };
    }
    let reply = call("termux-dialog", &["speech", "-t", "thumb"]).slow(60).json(cancel).await?;
    match (reply["error"].as_str(), reply["text"].as_str()) {
        (Some("ERROR_UNKNOWN" | "ERROR_SPEECH_TIMEOUT"), _) => Ok(String::new()),
        (Some("ERROR_INSUFFICIENT_PERMISSIONS"), _) => Err(refused("", "android.permission.RECORD_AUDIO")),
        (Some("ERROR_NETWORK" | "ERROR_NETWORK_TIMEOUT"), _) => {
            Err(Error::failed("Android's speech recogniser has no network.")
                .hint("Go online, or download your language for offline speech in Android's settings."))
        }
        (Some(error), _) => Err(refused("termux-dialog", error)),
        (None, _) if reply["code"] == -2 => Err(Error::cancelled()),
        (None, Some(text)) => Ok(text.trim().to_owned()),
        (None, None) => Err(refused("termux-dialog", &reply.to_string())),
    }
}

pub(crate) async fn copy(text: &str, cancel: &Cancel) -> Result<()> {
    call("termux-clipboard-set", &[]).input(text.as_bytes()).silent(cancel).await
}

/// Empty while Termux is in the background. The app prints no errors, so what looks like one was copied.
pub(crate) async fn paste(cancel: &Cancel) -> Result<String> {
    call("termux-clipboard-get", &[]).text(cancel).await
}

pub(crate) async fn share(text: &str, cancel: &Cancel) -> Result<()> {
    call("termux-share", &["-a", "send"]).input(text.as_bytes()).silent(cancel).await
}

pub(crate) async fn open_url(url: &reqwest::Url, cancel: &Cancel) -> Result<()> {
    call("termux-open-url", &[url.as_str()]).text(cancel).await.map(drop)
}

/// Has the user pick a file, which is copied to `into`, in an empty folder.
pub(crate) async fn pick_file(into: &Path, cancel: &Cancel) -> Result<()> {
    // The program returns before the pick, and the app then copies in place, as slowly as a cloud drive
    // delivers. Only its closing the file tells the end, and nothing tells of a cancelled pick.
    let folder = into.parent().unwrap_or(into);
    let watch = inotify::init(inotify::CreateFlags::CLOEXEC | inotify::CreateFlags::NONBLOCK)
        .and_then(|watch| inotify::add_watch(&watch, folder, inotify::WatchFlags::CLOSE_WRITE).map(|_| watch))
        .map_err(|error| Error::io("watch", folder, &error.into()))?;
    call("termux-storage-get", &[&into.to_string_lossy()]).silent(cancel).await?;
    let started = Instant::now();
    while rustix::io::read(&watch, &mut [0_u8; 512]).is_err() {
        if started.elapsed() > PICK_DEADLINE {
            return Err(if into.exists() {
                Error::failed("The picked file did not arrive in two minutes.")
                    .hint("Download it to the phone first.")
            } else {
                Error::failed("No file was picked.")
            });
        }
        let pause = tokio::time::sleep(Duration::from_millis(200));
        cancel.run_until_cancelled(pause).await.ok_or_else(Error::cancelled)?;
    }
    Ok(())
}

pub(crate) async fn take_photo(into: &Path, cancel: &Cancel) -> Result<()> {
    if into.to_string_lossy().contains(char::is_whitespace) {
        return Err(Error::failed(format!(
            "termux-camera-photo cannot write to {}, which has a space.",
            into.display()
        ))
        .hint("Take the photo with the camera app, and pick it as a file."));
    }
    call("termux-camera-photo", &[&into.to_string_lossy()]).slow(15).silent(cancel).await?;
    let is_taken = into.metadata().is_ok_and(|meta| meta.len() > 0);
    if is_taken { Ok(()) } else { Err(refused("termux-camera-photo", "the picture is empty")) }
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Battery {
    pub(crate) percent: u64,
    pub(crate) is_charging: bool,
}

pub(crate) async fn battery(cancel: &Cancel) -> Result<Battery> {
    let reply = call("termux-battery-status", &[]).json(cancel).await?;
    let is_charging = reply["plugged"].as_str().is_some_and(|plug| plug.starts_with("PLUGGED"))
        || reply["status"] == "CHARGING";
    let battery = reply["percentage"].as_u64().map(|percent| Battery { percent, is_charging });
    battery.ok_or_else(|| refused("termux-battery-status", &reply.to_string()))
}

pub(crate) async fn is_on_wifi(cancel: &Cancel) -> Result<bool> {
    let reply = call("termux-wifi-connectioninfo", &[]).json(cancel).await?;
    if reply["API_ERROR"] == "No current connection" {
        return Ok(false);
    }
    let is_on = reply["supplicant_state"].as_str().map(|state| state == "COMPLETED");
    is_on.ok_or_else(|| refused("termux-wifi-connectioninfo", &reply.to_string()))
}

/// There is one lock for all of Termux. It is not counted, and it outlives thumb.
pub(crate) async fn set_wake_lock(is_held: bool, cancel: &Cancel) -> Result<()> {
    call(if is_held { "termux-wake-lock" } else { "termux-wake-unlock" }, &[]).text(cancel).await.map(drop)
}

/// Replaces any key of that name.
pub(crate) async fn create_key(alias: &str, cancel: &Cancel) -> Result<()> {
    // A secure chip can take many seconds over a key, so a quick call finds a missing app first.
    list_keys(cancel).await?;
    call("termux-keystore", &["generate", alias]).slow(45).silent(cancel).await
}

async fn list_keys(cancel: &Cancel) -> Result<()> {
    let reply = call("termux-keystore", &["list"]).json(cancel).await?;
    if reply.is_array() { Ok(()) } else { Err(refused("termux-keystore", &reply.to_string())) }
}

pub(crate) async fn delete_key(alias: &str, cancel: &Cancel) -> Result<()> {
    call("termux-keystore", &["delete", alias]).silent(cancel).await
}

/// The same bytes for the same key and data.
pub(crate) async fn sign(alias: &str, data: &[u8], cancel: &Cancel) -> Result<Vec<u8>> {
    let signature =
        call("termux-keystore", &["sign", alias, "SHA256withRSA"]).input(data).bytes(cancel).await?;
    match signature.len() {
        SIGNATURE_BYTES => Ok(signature),
        0 => Err(refused("termux-keystore", "it does not have thumb's key")),
        _ => Err(refused("termux-keystore", "its reply is not a signature")),
    }
}

pub(crate) async fn check_fingerprint(reason: &str, cancel: &Cancel) -> Result<()> {
    let reply = call("termux-fingerprint", &["-t", "thumb", "-d", reason]).slow(30).json(cancel).await?;
    if reply["auth_result"] == "AUTH_RESULT_SUCCESS" {
        return Ok(());
    }
    let why = reply["errors"][0].as_str().map(|error| format!(" ({error})")).unwrap_or_default();
    Err(Error::failed(format!("The fingerprint was not accepted{why}.")))
}

/// Has Android run `script` every 15 minutes or so, which is the most that it allows.
pub(crate) async fn register_job(id: &str, script: &Path, cancel: &Cancel) -> Result<()> {
    let script = script.to_string_lossy();
    // Each schedule has conditions of its own. But from Android 9, the app throws on a job that needs no network.
    let always = ["--persisted", "true", "--network", "any", "--battery-not-low", "false"];
    let args = [&["--job-id", id, "-s", &script, "--period-ms", "900000"][..], &always].concat();
    let reply = call("termux-job-scheduler", &args).text(cancel).await?;
    if reply.contains("- response 1") { Ok(()) } else { Err(refused("termux-job-scheduler", &reply)) }
}

pub(crate) async fn cancel_job(id: &str, cancel: &Cancel) -> Result<()> {
    let reply = call("termux-job-scheduler", &["--cancel", "--job-id", id]).text(cancel).await?;
    let is_gone = reply.contains("Cancelling") || reply.starts_with("No job");
    if is_gone { Ok(()) } else { Err(refused("termux-job-scheduler", &reply)) }
}

/// Tries a capability as far as that goes without troubling the user, and says what it found.
pub(crate) async fn probe(capability: Capability, cancel: &Cancel) -> Result<String> {
    let works = |()| "works".to_owned();
    match capability {
        _ if !capability.is_present() => Err(missing(capability.row().1[0])),
        Capability::Notify => {
            let test = Notification {
                id: notification_id("doctor"),
                title: "thumb".to_owned(),
                text: "A test.".to_owned(),
                ..Notification::default()
            };
            notify(&test, cancel).await?;
            dismiss("doctor", cancel).await.map(works)
        }
        Capability::Vibrate => vibrate(1, cancel).await.map(works),
        Capability::Speak => speak(" ", cancel).await.map(works),
        Capability::Clipboard => paste(cancel).await.map(drop).map(works),
        Capability::Battery => battery(cancel).await.map(|battery| format!("{}%", battery.percent)),
        Capability::Network => {
            is_on_wifi(cancel).await.map(|is_on| if is_on { "on Wi-Fi" } else { "not on Wi-Fi" }.to_owned())
        }
        Capability::Keystore => list_keys(cancel).await.map(works),
        Capability::Jobs => {
            match call("termux-job-scheduler", &["-p"]).text(cancel).await? {
                reply if reply.to_lowercase().contains("job") => Ok(works(())),
                reply if reply.is_empty() => Err(Error::failed(
                    "Android has a job that Termux:API cannot list, as thumb 0.1.0 left one.",
                )
                .hint("Run `thumb schedule tick`. If this stays, another job was given `--network none`.")),
                reply => Err(refused("termux-job-scheduler", &reply)),
            }
        }
        Capability::WakeLock => {
            Ok("installed; not tried, as that would release a lock of your own".to_owned())
        }
        Capability::OpenUrl => Ok("installed; not tried, as it opens a browser".to_owned()),
        Capability::Listen
        | Capability::Share
        | Capability::PickFile
        | Capability::TakePhoto
        | Capability::Fingerprint => {
            // They open a dialog, so all that can be learnt in silence is whether their app is there.
            if !has_answered() && Capability::Battery.is_present() {
                call("termux-battery-status", &[]).text(cancel).await?;
            }
            Ok("installed; not tried, as it needs you".to_owned())
        }
    }
}
