//! Running one `termux-*` program. Without the Termux:API app it hangs for ever, and it reports
//! most errors with exit code 0.

use super::lane::{self, Lane};
use super::ticket::Ticket;
use crate::base::error::{Error, Result};
use crate::base::text;
use crate::system::process::{self, Deadline, End, Launcher};
use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};
use tokio_util::sync::CancellationToken;

/// From Android 14 each call starts a VM, which can take 10 s from the background.
const PROMPT_REPLY: Duration = Duration::from_secs(15);
/// The program in `libexec` that the scripts call. It takes options that they do not pass on.
pub(super) const CLIENT: &str = "termux-api";
/// After a call has hung, the others fail at once for this long, so that waits do not add up.
const COOLDOWN: Duration = Duration::from_secs(30);
const MAX_REPLY_BYTES: usize = 1 << 20;
/// These come with Termux itself, and need no app.
const WITHOUT_APP: [&str; 3] = ["termux-wake-lock", "termux-wake-unlock", "termux-open-url"];

static LAST_HANG: Mutex<Option<Instant>> = Mutex::new(None);
static HAS_ANSWERED: AtomicBool = AtomicBool::new(false);

/// Whether this process has had a reply from the Termux:API app.
pub(super) fn has_answered() -> bool {
    HAS_ANSWERED.load(Ordering::Relaxed)
}

pub(super) struct TermuxCall<'a> {
    program: &'static str,
    args: &'a [&'a str],
    input: &'a [u8],
    deadline: Duration,
    ticket: Option<&'a Ticket>,
}

pub(super) fn call<'a>(program: &'static str, args: &'a [&'a str]) -> TermuxCall<'a> {
    TermuxCall { program, args, input: b"", deadline: PROMPT_REPLY, ticket: None }
}

pub(super) fn missing(program: &str) -> Error {
    let package = if WITHOUT_APP.contains(&program) { "termux-tools" } else { "termux-api" };
    Error::failed(format!("{program} is not installed."))
        .hint(format!("In Termux run `pkg install {package}`. In a proot, log in without --isolated."))
}

fn hung(program: &str) -> Error {
    if WITHOUT_APP.contains(&program) {
        return Error::failed(format!("{program} did not answer.")).hint("Restart Termux.");
    }
    Error::failed("The Termux:API app does not answer.")
        .hint("Install it from where you got Termux, open it once, and set its battery use to Unrestricted.")
}

impl<'a> TermuxCall<'a> {
    pub(super) fn input(self, input: &'a [u8]) -> Self {
        Self { input, ..self }
    }

    /// The call is left out if a later one has taken its place.
    pub(super) fn with_ticket(self, ticket: &'a Ticket) -> Self {
        Self { ticket: Some(ticket), ..self }
    }

    /// For a call that waits on a person or on speech, whose silence says nothing about the app.
    pub(super) fn slow(self, seconds: usize) -> Self {
        Self { deadline: PROMPT_REPLY + Duration::from_secs(seconds as u64), ..self }
    }

    /// Standard output, exactly.
    pub(super) async fn bytes(self, cancel: &CancellationToken) -> Result<Vec<u8>> {
        let Self { program, args, input, deadline, ticket } = self;
        let path = match program {
            CLIENT => Some(super::prefix().join("libexec").join(CLIENT)).filter(|path| path.exists()),
            _ => process::find(program),
        };
        let path = path.ok_or_else(|| missing(program))?;
        let needs_app = !WITHOUT_APP.contains(&program);
        let last_hang = || LAST_HANG.lock().unwrap_or_else(PoisonError::into_inner);
        if needs_app && last_hang().is_some_and(|since| since.elapsed() < COOLDOWN) {
            return Err(hung(program));
        }
        let app_lane = if deadline == PROMPT_REPLY { Lane::Quick } else { Lane::Slow };
        let _lane = lane::enter(if needs_app { app_lane } else { Lane::WithoutApp }, cancel).await?;
        if ticket.is_some_and(|ticket| !ticket.redeem()) {
            return Ok(Vec::new());
        }
        let hidden = process::secret_variables(&[], &[]);
        let launcher = Launcher { hidden: &hidden, receipt: None, cancel, progress: &drop };
        let mut command = launcher.command(&path, "/".as_ref());
        command.args(args);
        if !input.is_empty() {
            let (reader, mut writer) = std::io::pipe().map_err(|error| Error::io("start", &path, &error))?;
            let input = input.to_owned();
            // It ends when the program does, even one that never reads.
            std::thread::spawn(move || writer.write_all(&input));
            command.stdin(reader);
        }
        let (finished, stdout) =
            launcher.run_split(command, Deadline::Total(deadline), MAX_REPLY_BYTES).await?;
        match finished.end {
            // These run `am`, which can complain and still exit with 0.
            End::Exited(0) if !needs_app && finished.output.text().contains("Error") => {
                Err(refused(program, &finished.output.text()))
            }
            End::Exited(0) => {
                HAS_ANSWERED.fetch_or(needs_app, Ordering::Relaxed);
                stdout.into_bytes().ok_or_else(|| refused(program, "its reply is over 1 MB"))
            }
            End::Cancelled => Err(Error::cancelled()),
            End::TimedOut => {
                if needs_app && deadline == PROMPT_REPLY {
                    *last_hang() = Some(Instant::now());
                }
                Err(hung(program))
            }
            End::Exited(_) | End::Signalled(_) => {
                Err(refused(program, &format!("{} {}", stdout.text().trim(), finished.output.text())))
            }
        }
    }

    pub(super) async fn text(self, cancel: &CancellationToken) -> Result<String> {
        self.bytes(cancel).await.map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
    }

    /// For a program that prints nothing when it has worked.
    pub(super) async fn silent(self, cancel: &CancellationToken) -> Result<()> {
        let program = self.program;
        let reply = self.text(cancel).await?;
        if reply.trim().is_empty() { Ok(()) } else { Err(refused(program, &reply)) }
    }

    pub(super) async fn json(self, cancel: &CancellationToken) -> Result<serde_json::Value> {
        let program = self.program;
        let reply = self.text(cancel).await?;
        serde_json::from_str(&reply).map_err(|error| refused(program, &reply).caused_by(error))
    }
}

/// The error for a reply that is not the one wanted.
pub(super) fn refused(program: &str, reply: &str) -> Error {
    if let Some((_, rest)) = reply.split_once("android.permission.") {
        let permission = rest.split(|c: char| !c.is_ascii_uppercase() && c != '_').next().unwrap_or_default();
        return Error::failed(format!("Termux:API lacks the {permission} permission."))
            .hint("Allow it in Android's settings, under Apps, Termux:API, Permissions.");
    }
    let said = text::one_line(&text::clean(reply), 160);
    let said = if said.is_empty() { "it gave no reply" } else { &said };
    let hint = if WITHOUT_APP.contains(&program) {
        "Bring Termux to the front, and try again."
    } else {
        "Update the Termux:API app and `pkg upgrade termux-api`."
    };
    Error::failed(format!("{program} failed: {}.", said.trim_end_matches('.'))).hint(hint)
}
