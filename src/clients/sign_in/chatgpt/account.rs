//! The stored sign-in, and renewing it.
//!
//! A refresh token works once. If its successor is not stored, the sign-in is lost. So a renewal holds a lock
//! against other thumbs, and runs in a process of its own, which a Stop or a kill of this one does not reach.

use super::NAME;
use super::registration::{self, Registration};
use super::tokens::{self, Tokens};
use crate::base::dirs::Dirs;
use crate::base::error::{Error, Result};
use crate::base::{clock, files, text};
use crate::clients::sign_in::oauth;
use crate::system::phone::relaunch;
use crate::system::process::Launcher;
use crate::system::vault::Vault;
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};
use std::fs::File;
use std::process::Stdio;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};
use tokio_util::sync::CancellationToken;

/// A token is renewed this many seconds early, so that none runs out during an upload.
const MARGIN: i64 = 300;
/// As long as another thumb's renewal can take.
const LOCK_DEADLINE: Duration = oauth::DEADLINE.saturating_add(Duration::from_secs(15));

/// False in a program that embeds thumb, which has no `renew` command.
static IS_THUMB: AtomicBool = AtomicBool::new(false);

#[derive(Debug, Clone)]
pub(crate) struct Account {
    dirs: Dirs,
    vault: Vault,
}

pub(crate) struct RenewalError {
    /// Only the user can mend it.
    pub(crate) is_final: bool,
    pub(crate) error: Error,
}

impl From<Error> for RenewalError {
    fn from(error: Error) -> Self {
        Self { is_final: true, error }
    }
}

/// What the renewing process prints if it fails.
#[derive(Serialize, Deserialize)]
struct Report {
    is_final: bool,
    message: String,
    hint: Option<String>,
}

impl Account {
    pub(crate) const SIGN_IN_AGAIN: &str =
        "Sign in again: say `/login chatgpt`, or run `thumb login chatgpt`.";

    pub(crate) fn new(dirs: &Dirs) -> Self {
        Self { dirs: dirs.clone(), vault: Vault::new(dirs) }
    }

    pub(crate) fn renew_in_own_process() {
        IS_THUMB.store(true, Ordering::Relaxed);
    }

    pub(super) async fn open(&self, registration: &Registration, tokens: &Tokens) -> Result<()> {
        let _lock = self.lock().await?;
        registration.save(&self.dirs)?;
        self.vault.replace(NAME, &tokens.encode())
    }

    /// Whether there was a sign-in. The client id goes too, since it is that user's.
    pub(crate) async fn close(&self) -> Result<bool> {
        let _lock = self.lock().await?;
        let was_open = self.vault.remove(NAME)?;
        Registration { client_id: None, ..Registration::load(&self.dirs)? }.save(&self.dirs)?;
        Ok(was_open)
    }

    fn tokens(&self) -> Result<Tokens> {
        let stored = self.vault.get(NAME)?.as_ref().and_then(Tokens::decode);
        stored.ok_or_else(|| Error::usage("You are not signed in to ChatGPT.").hint(Self::SIGN_IN_AGAIN))
    }

    pub(crate) async fn access_token(&self) -> Result<SecretString, RenewalError> {
        let Tokens { access, expires, .. } = self.tokens()?;
        if clock::now() + MARGIN < expires {
            return Ok(access);
        }
        match self.replace(&access).await {
            Ok(()) => Ok(self.tokens()?.access),
            Err(_) if clock::now() < expires => Ok(access),
            Err(failed) => Err(failed),
        }
    }

    /// Renews the sign-in, unless another thumb has replaced `spent` already.
    pub(crate) async fn replace(&self, spent: &SecretString) -> Result<(), RenewalError> {
        if !IS_THUMB.load(Ordering::Relaxed) {
            return self.renew(&fingerprint(spent)).await;
        }
        let program = relaunch::own_program()?;
        let mut command = Launcher::new(&[]).command(&program, "/".as_ref());
        command.args(["renew", &fingerprint(spent)]).stdout(Stdio::piped()).stderr(Stdio::null());
        let child = command.spawn().map_err(|error| Error::io("start", &program, &error))?;
        let ended = tokio::time::timeout(3 * LOCK_DEADLINE, child.wait_with_output()).await;
        let output = ended.ok().and_then(Result::ok);
        if output.as_ref().is_some_and(|output| output.status.success()) {
            return Ok(());
        }
        Err(match output.and_then(|output| serde_json::from_slice(&output.stdout).ok()) {
            Some(Report { is_final, message, hint }) => {
                RenewalError { is_final, error: Error { hint, ..Error::failed(message) } }
            }
            None => {
                RenewalError { is_final: false, error: Error::failed("Renewing the sign-in was cut off.") }
            }
        })
    }

    /// The work of `thumb renew`. An error is the line to print.
    pub(crate) async fn renew_for_another(&self, spent: &str) -> Result<(), String> {
        self.renew(spent).await.map_err(|RenewalError { is_final, error }| {
            serde_json::json!(Report { is_final, message: error.message, hint: error.hint }).to_string()
        })
    }

    async fn renew(&self, spent: &str) -> Result<(), RenewalError> {
        // First, so that nothing slow stands between OpenAI's answer and the write.
        self.vault.unlock(NAME, &CancellationToken::new()).await?;
        let _lock = self.lock().await.map_err(|error| RenewalError { is_final: false, error })?;
        let old = self.tokens()?;
        if fingerprint(&old.access) != spent {
            return Ok(());
        }
        // On a full disk this fails while the old token is still good.
        self.vault.replace(NAME, &old.encode())?;
        let client_id = Registration::load(&self.dirs)?.client_id.unwrap_or_default();
        let form = [
            ("grant_type", "refresh_token"),
            ("client_id", &client_id),
            ("refresh_token", old.refresh.expose_secret()),
        ];
        let granted = tokens::request(&form).await.map_err(|failed| {
            if !failed.is_refused {
                return RenewalError { is_final: false, error: failed.error };
            }
            Error::failed(format!("Your ChatGPT sign-in has ended. {}", failed.error.message))
                .hint(Self::SIGN_IN_AGAIN)
                .into()
        })?;
        Ok(self.vault.replace(NAME, &Tokens::granted(&granted, Some(old.refresh))?.encode())?)
    }

    async fn lock(&self) -> Result<File> {
        let folder = registration::folder(&self.dirs);
        files::create_private_dir(&folder)?;
        let file = File::open(&folder).map_err(|error| Error::io("open", &folder, &error))?;
        let began = Instant::now();
        while !files::try_lock(&file, &folder)? {
            if began.elapsed() > LOCK_DEADLINE {
                return Err(Error::failed("Another thumb is still renewing the sign-in.").hint("Try again."));
            }
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
        Ok(file)
    }
}

/// Tells one token from another, and is safe on a command line.
fn fingerprint(token: &SecretString) -> String {
    text::digest(&[token.expose_secret().as_bytes()])[..16].to_owned()
}
