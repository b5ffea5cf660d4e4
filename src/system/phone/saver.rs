//! Whether data is being saved just now.

use super::{Capability, is_on_wifi};
use crate::base::error::Result;
use crate::types::settings::Saver;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};
use tokio_util::sync::CancellationToken;

/// Asking the phone starts a process, so its answer is used for this long.
const REMEMBERED: Duration = Duration::from_secs(120);

static LAST_ANSWER: Mutex<Option<(Instant, bool)>> = Mutex::new(None);

/// After an error, it is off until the phone is next asked.
pub(crate) async fn is_on(saver: Saver, cancel: &CancellationToken) -> Result<bool> {
    if saver != Saver::Auto || !Capability::Network.is_present() {
        return Ok(saver == Saver::On);
    }
    let last_answer = || LAST_ANSWER.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some((_, is_on)) = last_answer().filter(|(asked, _)| asked.elapsed() < REMEMBERED) {
        return Ok(is_on);
    }
    let answer = is_on_wifi(cancel).await.map(|has_wifi| !has_wifi);
    *last_answer() = Some((Instant::now(), matches!(answer, Ok(true))));
    answer.map_err(|mut error| {
        error.message = format!(
            "The data saver is off, since the phone did not say whether it is on Wi-Fi. {}",
            error.message
        );
        error.hint("Set network.saver to \"on\" or \"off\".")
    })
}
