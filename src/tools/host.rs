//! `host`: speaking, notifying, the clipboard, and opening a page on the phone.

use super::{Effect, Scope};
use crate::base::error::{Error, Result};
use crate::base::{http, secrets};
use crate::system::phone::{self, Capability, Notification, speech, wording};
use crate::types::event::{Card, Output};
use crate::types::permission::Risk;
use serde::Deserialize;

const MAX_TEXT_BYTES: usize = 100_000;

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Wanted {
    #[serde(alias = "speech.speak")]
    Speak,
    #[serde(alias = "notify.show")]
    Notify,
    #[serde(alias = "clipboard.set", alias = "clipboard.get")]
    Clipboard,
    #[serde(alias = "open.url")]
    Open,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Args {
    capability: Wanted,
    text: Option<String>,
    title: Option<String>,
    url: Option<String>,
}

/// Termux has `termux-open-url` even without termux-api.
pub(super) fn is_offered() -> bool {
    [Capability::Speak, Capability::Notify, Capability::Clipboard, Capability::OpenUrl]
        .into_iter()
        .any(Capability::is_present)
}

pub(super) fn prepare(args: Args, scope: Scope<'_>) -> Result<Effect<'_>> {
    let Args { capability, text, title, url } = args;
    let text = text.filter(|text| !text.is_empty());
    if !is_offered() {
        return Err(Error::failed("There is no phone here for `host` to use.").hint("Say it in your answer."));
    } else if text.as_ref().is_some_and(|text| text.len() > MAX_TEXT_BYTES) {
        return Err(Error::failed("`text` is over 100 KB.").hint("Send less."));
    }
    let cancel = scope.launcher.cancel;
    let card = |title: &str, body: &str| Card { body: body.to_owned(), ..Card::titled(title) };
    let done = |said: &str| Ok(Output::new("", said));
    Ok(match (capability, text) {
        (Wanted::Open, text) => {
            let url = http::parse_url(&url.or(text).unwrap_or_default(), "`url`")?;
            if secrets::scan::holds_secret(url.as_str()) {
                return Err(Error::failed("Refused: that address holds a secret."));
            }
            let card = Card { is_code: true, ..card("Open in the browser", url.as_str()) };
            Effect::new(Risk::Act, card, "", async move {
                phone::open_url(&url, cancel).await.and(done("Opened."))
            })
        }
        (Wanted::Clipboard, None) => Effect::new(Risk::Act, card("Read the clipboard", ""), "", async move {
            let held = secrets::scan::mask(&phone::paste(cancel).await?);
            done(if held.is_empty() {
                "It is empty, or Termux is in the background and may not read it."
            } else {
                &held
            })
        }),
        (Wanted::Clipboard, Some(text)) => {
            let card = Card { is_code: true, ..card("Copy to the clipboard", &text) };
            Effect::new(
                Risk::Act,
                card,
                "",
                async move { phone::copy(&text, cancel).await.and(done("Copied.")) },
            )
        }
        (Wanted::Speak, Some(text)) => Effect::new(Risk::Act, card("Say aloud", &text), "", async move {
            for sentence in speech::sentences(&text) {
                phone::speak(&sentence, cancel).await?;
            }
            done("Said.")
        }),
        (Wanted::Notify, Some(text)) => {
            let text = title.map(|title| format!("{title}\n")).unwrap_or_default() + &text;
            Effect::new(Risk::Act, card("Send a notification", &text), "", async move {
                // Its own id and a fixed title, so that it can neither replace a card nor pass for one.
                let note = Notification {
                    id: "thumb-note".to_owned(),
                    title: wording::safe(&format!("{}: a note from the agent", scope.repo.name())),
                    text: wording::brief(&text),
                    alerts: true,
                    buttons: Vec::new(),
                };
                phone::notify(&note, cancel).await.and(done("Sent."))
            })
        }
        (Wanted::Speak | Wanted::Notify, None) => {
            return Err(Error::failed("That capability needs `text`.").hint("Send the call again with it."));
        }
    })
}
