//! `doctor --phone`: trying each of the phone's features with its user, and a report that holds nothing of theirs.

use super::doctor;
use crate::app::pocket;
use crate::base::dirs::{Dirs, var};
use crate::base::error::{Error, Result};
use crate::base::secrets::scan;
use crate::base::text;
use crate::frontend::output;
use crate::system::phone::{self, Notification, relaunch, wording};
use crate::types::settings::ModelChoice;
use std::io::{BufRead, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;
use tokio_util::sync::CancellationToken;

const BUTTON_DEADLINE: Duration = Duration::from_secs(90);
const WAKE_LOCK_TIME: Duration = Duration::from_secs(8);
const SUBJECT: &str = "phone-check";

/// What thumb does for a step.
#[derive(Clone, Copy)]
enum Trial {
    Button,
    WakeLock,
    Speak,
    Listen,
    Clipboard,
    Share,
    PickFile,
    Photo,
    Fingerprint,
    /// The user does it all.
    Nothing,
}

struct Step {
    name: &'static str,
    instruction: &'static str,
    trial: Trial,
    /// What only the user can tell.
    question: Option<&'static str>,
}

const STEPS: &[Step] = &[
    Step {
        name: "notification",
        instruction: "A notification will come. Lock the screen, and tap its Press button.",
        trial: Trial::Button,
        question: Some("Did it sound or buzz?"),
    },
    Step {
        name: "wake lock",
        instruction: "Watch Termux's own notification for eight seconds. This also releases a wake lock that you took yourself.",
        trial: Trial::WakeLock,
        question: Some("Did \"wake lock held\" come and go?"),
    },
    Step {
        name: "speech",
        instruction: "Turn the sound up.",
        trial: Trial::Speak,
        question: Some("Did you hear it?"),
    },
    Step {
        name: "dictation",
        instruction: "Say a few words when asked.",
        trial: Trial::Listen,
        question: None,
    },
    Step {
        name: "clipboard",
        instruction: "This replaces your clipboard.",
        trial: Trial::Clipboard,
        question: None,
    },
    Step {
        name: "share sheet",
        instruction: "Android's share sheet will open. Close it.",
        trial: Trial::Share,
        question: Some("Did it open?"),
    },
    Step {
        name: "file picker",
        instruction: "Pick any file. It is not kept.",
        trial: Trial::PickFile,
        question: None,
    },
    Step {
        name: "camera",
        instruction: "A photo is taken, and not kept.",
        trial: Trial::Photo,
        question: None,
    },
    Step {
        name: "fingerprint",
        instruction: "Touch the sensor when asked.",
        trial: Trial::Fingerprint,
        question: None,
    },
    Step {
        name: "approval",
        instruction: "In another session, in a repo: thumb run \"touch x with bash\". Lock the screen, and tap \
                      Approve. In a proot, log out before you tap.",
        trial: Trial::Nothing,
        question: Some("Did the run finish?"),
    },
    Step {
        name: "typing",
        instruction: "In another session, open thumb. Tap the prompt, type বাংলা 👍🏽 or any such text, and correct a word.",
        trial: Trial::Nothing,
        question: Some("Did the keyboard rise, and did every letter stay in place?"),
    },
    Step {
        name: "hands-free",
        instruction: "There, say /handsfree, and ask for something.",
        trial: Trial::Nothing,
        question: Some("Did it answer aloud, without hearing itself?"),
    },
    Step {
        name: "sharing in",
        instruction: "Run `thumb share install`. From another app, share a picture to Termux, and tap Edit.",
        trial: Trial::Nothing,
        question: Some("Did thumb open with it?"),
    },
    Step {
        name: "schedule",
        instruction: "If you have a schedule, look at `thumb schedule list`.",
        trial: Trial::Nothing,
        question: Some("Has it run by itself?"),
    },
];

pub(super) fn run(flags: &ModelChoice, folder: &Path) -> Result<u8> {
    super::refuse_inside_a_run("doctor --phone")?;
    if !phone::is_phone() {
        return Err(Error::usage("This is not a phone.").hint("Run it in Termux, or run `thumb doctor`."));
    }
    let dirs = Dirs::from_env()?;
    output::err(&format!(
        "{} steps, in about ten minutes. Ctrl-C gives up on one that hangs. First, the checks that need no help…",
        STEPS.len()
    ));
    let mut report = vec![heading()];
    report.extend(doctor::for_a_report(flags, folder)?);
    let mut has_failed = false;
    let mut has_quit = false;
    for (number, step) in (1..).zip(STEPS) {
        let mut outcome = None;
        if !has_quit {
            output::err(&format!("\n{number}/{} {}: {}", STEPS.len(), step.name, step.instruction));
            match ask("Enter goes on, s skips, q ends.", &["", "y", "n", "s"]).as_deref() {
                None => has_quit = true,
                Some("s" | "n") => {}
                Some(_) => outcome = perform(step, &dirs, &mut has_quit),
            }
        }
        has_failed |= matches!(outcome, Some(Err(_)));
        report.push(match outcome {
            None => format!("- {}: skipped", step.name),
            Some(Ok(())) => format!("✓ {}", step.name),
            Some(Err(error)) => format!("✗ {}: {}", step.name, text::one_line(&error.message, 200)),
        });
    }
    output::err("\nPaste this into a bug report:\n");
    let home = dirs.home.to_string_lossy();
    output::out(&scan::mask(&report.join("\n").replace(&*home, "~")));
    Ok(u8::from(has_failed))
}

fn heading() -> String {
    let system = rustix::system::uname();
    let termux = var("TERMUX_VERSION").unwrap_or_else(|| "unknown".to_owned());
    format!(
        "thumb {} for {} {}\nTermux {termux}, kernel {}",
        env!("CARGO_PKG_VERSION"),
        std::env::consts::ARCH,
        std::env::consts::OS,
        system.release().to_string_lossy()
    )
}

/// The first letter of the answer, once it is one of `letters`. `None` if the user quits, or the input ends.
fn ask(prompt: &str, letters: &[&str]) -> Option<String> {
    loop {
        output::err(prompt);
        let mut answer = String::new();
        std::io::stdin().lock().take(1000).read_line(&mut answer).ok().filter(|length| *length > 0)?;
        let letter = answer.trim().chars().take(1).collect::<String>().to_lowercase();
        if letter == "q" {
            return None;
        } else if letters.contains(&letter.as_str()) {
            return Some(letter);
        }
    }
}

/// `None` if the user skips its question.
fn perform(step: &Step, dirs: &Dirs, has_quit: &mut bool) -> Option<Result<()>> {
    let trial = step.trial;
    let tried = phone::wait(async |cancel| {
        let mut running = std::pin::pin!(trial.run(dirs, cancel));
        tokio::select! {
            outcome = &mut running => outcome,
            _ = tokio::signal::ctrl_c() => {
                cancel.cancel();
                running.await
            }
        }
    });
    if let Err(error) = tried {
        output::err(&error.to_string());
        return Some(Err(error));
    }
    let Some(question) = step.question else {
        output::err("That worked.");
        return Some(Ok(()));
    };
    let answer = ask(&format!("{question} y, n or s"), &["y", "n", "s"]);
    *has_quit = answer.is_none();
    match answer?.as_str() {
        "y" => Some(Ok(())),
        "n" => Some(Err(Error::failed(format!("{question} No.")))),
        _ => None,
    }
}

impl Trial {
    async fn run(self, dirs: &Dirs, cancel: &CancellationToken) -> Result<()> {
        let scratch =
            || Ok::<_, Error>(Scratch(phone::shared_folder(dirs)?.join(format!("check-{}", text::new_id()))));
        match self {
            Self::Button => press_a_button(&scratch()?.0, cancel).await,
            Self::WakeLock => pocket::hold_wake_lock(dirs, WAKE_LOCK_TIME, cancel).await,
            Self::Speak => phone::speak("This is thumb.", cancel).await,
            Self::Listen if phone::listen(cancel).await?.is_empty() => {
                Err(Error::failed("Nothing was heard."))
            }
            Self::Clipboard => {
                let sample = format!("thumb {}", text::new_id());
                phone::copy(&sample, cancel).await?;
                let is_back = phone::paste(cancel).await? == sample;
                if is_back { Ok(()) } else { Err(Error::failed("What was copied did not come back.")) }
            }
            Self::Share => phone::share("A test from thumb.", cancel).await,
            Self::PickFile => phone::pick_file(&scratch()?.0, cancel).await,
            Self::Photo => phone::take_photo(&scratch()?.0, cancel).await,
            Self::Fingerprint => phone::check_fingerprint("A test", cancel).await,
            Self::Listen | Self::Nothing => Ok(()),
        }
    }
}

/// A file that Android writes, and that goes with this.
struct Scratch(PathBuf);

impl Drop for Scratch {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.0);
    }
}

/// The button starts thumb the way that Approve does, and `proof` gets what that prints.
async fn press_a_button(proof: &Path, cancel: &CancellationToken) -> Result<()> {
    let command = format!(
        "{} > {} 2>&1",
        relaunch::command(&["--version"])?,
        relaunch::quote(&proof.to_string_lossy())
    );
    let notification = Notification {
        id: wording::notification_id(SUBJECT),
        title: "thumb: a test".to_owned(),
        text: "Tap Press.".to_owned(),
        alerts: true,
        buttons: vec![("Press".to_owned(), command)],
    };
    phone::notify(&notification, cancel).await?;
    let printed = async {
        loop {
            match std::fs::read_to_string(proof) {
                Ok(printed) if printed.ends_with('\n') => break printed,
                _ => tokio::time::sleep(Duration::from_millis(200)).await,
            }
        }
    };
    let printed = cancel.run_until_cancelled(tokio::time::timeout(BUTTON_DEADLINE, printed)).await;
    phone::dismiss(SUBJECT, &CancellationToken::new()).await?;
    match printed.ok_or_else(Error::cancelled)? {
        Ok(printed) if printed.contains(env!("CARGO_PKG_VERSION")) => Ok(()),
        Ok(printed) => Err(Error::failed(format!("The button could not start thumb: {printed}"))),
        Err(_) => Err(Error::failed("The button did nothing in 90 seconds.")),
    }
}
