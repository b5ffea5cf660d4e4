//! Keeping requests small on mobile data. Every step uploads the whole history, so its old part is what costs.

use super::{Step, compact};
use crate::agent::{history, instructions, size};
use crate::base::error::{ErrorKind, Result};
use crate::base::http;
use crate::clients::provider::Client;
use crate::system::phone::saver;
use crate::types::event::Event;
use crate::types::log::Log;
use crate::types::message::Message;
use crate::types::settings::Saver;

/// The model is still working with these, so they go whole.
const KEPT_REPLIES: usize = 4;
/// When the older part passes this, it is cut. Seldom and deeply, since each cut spoils the provider's cache.
const MAX_OLD_BYTES: usize = 56_000;
/// If leaving out its outputs and images does not bring it below this, it is summarized.
const MAX_TRIMMED_BYTES: usize = 32_000;

pub(super) async fn save_data(step: &Step<'_>, client: &Client) -> Result<()> {
    let session = step.session;
    let setting = session.workspace.install.config.network.saver;
    let is_free =
        setting == Saver::Auto && step.model.is_self_hosted() && http::is_loopback(&client.endpoint.base);
    if setting == Saver::Off || is_free || session.with_log(|log| old_bytes(log, |_| {})) <= MAX_OLD_BYTES {
        return Ok(());
    }
    match saver::is_on(setting, step.cancel).await {
        Ok(true) => {}
        Ok(false) => return Ok(()),
        Err(error) if error.kind == ErrorKind::Cancelled => return Err(error),
        Err(error) => return session.log(Event::Notice { text: error.to_string() }),
    }
    let drops_thinking = client.endpoint.can_forget_thinking();
    let trimmed = session.with_log(|log| old_bytes(log, |old| history::trim(old, drops_thinking)));
    if trimmed > MAX_TRIMMED_BYTES {
        return compact::compact(step, client).await;
    }
    if client.endpoint.binds_thinking() {
        session.log(Event::ThinkingDropped)?;
    }
    session.log(Event::Trimmed { kept_replies: KEPT_REPLIES, drops_thinking })
}

/// Without memory and instructions, which would be sent again after a summary.
fn old_bytes(log: Log<'_>, cut: impl FnOnce(&mut [Message<'_>])) -> usize {
    let mut messages = history::messages(log);
    messages.truncate(history::recent_start(&messages, KEPT_REPLIES));
    cut(&mut messages);
    let latest: Vec<Message<'_>> =
        instructions::latest(log).into_values().map(|(text, _)| Message::User(text.into())).collect();
    messages.retain(|message| !latest.contains(message));
    messages.iter().map(size::bytes_of).sum()
}
