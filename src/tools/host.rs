//! `host`: speaking, notifying, the clipboard, and opening a page on the phone.

use super::effect::Effect;
use super::scope::Scope;
use super::tool::{Offer, Preparing, Tool, ToolKind, first_text, of_type, parse};
use crate::base::error::{Error, Result};
use crate::base::{http, secrets};
use crate::system::config::Config;
use crate::system::phone::{self, Capability, Notification, speech, wording};
use crate::types::event::{Card, Output};
use crate::types::permission::Risk;
use serde::Deserialize;
use serde_json::{Value, json};

const MAX_TEXT_BYTES: usize = 100_000;

pub(super) struct Host;

impl Tool for Host {
    fn name(&self) -> &str {
        "host"
    }

    fn offer(&self, _: &Config) -> Offer {
        // Termux has `termux-open-url` even without termux-api.
        let capabilities =
            [Capability::Speak, Capability::Notify, Capability::Clipboard, Capability::OpenUrl];
        if !capabilities.into_iter().any(Capability::is_present) {
            return Offer::Off(
                Error::failed("There is no phone here for `host` to use.").hint("Say it in your answer."),
            );
        }
        Offer::to_model(
            self.name(),
            "Use the phone: speak or notify `text`, copy `text` to the clipboard (without it, read the clipboard), or open a `url`.",
            &["capability"],
            json!({
                "capability": {"type": "string", "enum": ["speak", "notify", "clipboard", "open"]},
                "text": of_type("string"),
                "url": of_type("string"),
            }),
        )
    }

    fn title(&self, arguments: &Value) -> String {
        format!("host {}", first_text(arguments, &["capability"]))
    }

    fn kind(&self, _: &Value) -> ToolKind {
        ToolKind::External
    }

    fn prepare<'a>(&self, arguments: Value, scope: Scope<'a>) -> Preparing<'a> {
        Box::pin(async move { prepare(parse("host", arguments)?, scope) })
    }
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum HostAction {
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
struct HostArgs {
    capability: HostAction,
    text: Option<String>,
    title: Option<String>,
    url: Option<String>,
}

fn prepare(args: HostArgs, scope: Scope<'_>) -> Result<Effect<'_>> {
    let HostArgs { capability, text, title, url } = args;
    let text = text.filter(|text| !text.is_empty());
    if text.as_ref().is_some_and(|text| text.len() > MAX_TEXT_BYTES) {
        return Err(Error::failed("`text` is over 100 KB.").hint("Send less."));
    }
    let cancel = scope.launcher.cancel;
    let card = |title: &str, body: &str| Card { body: body.to_owned(), ..Card::titled(title) };
    Ok(match (capability, text) {
        (HostAction::Open, text) => {
            let url = http::parse_url(&url.or(text).unwrap_or_default(), "`url`")?;
            if secrets::scan::holds_secret(url.as_str()) {
                return Err(Error::failed("Refused: that address holds a secret."));
            }
            let card = Card { is_code: true, ..card("Open in the browser", url.as_str()) };
            effect(card, "Opened.", async move { phone::open_url(&url, cancel).await })
        }
        (HostAction::Clipboard, None) => {
            Effect::new(Risk::Act, card("Read the clipboard", ""), "", async move {
                let held = secrets::scan::mask(&phone::paste(cancel).await?);
                let empty = "It is empty, or Termux is in the background and may not read it.";
                Ok(Output::new("", if held.is_empty() { empty } else { &held }))
            })
        }
        (HostAction::Clipboard, Some(text)) => {
            let card = Card { is_code: true, ..card("Copy to the clipboard", &text) };
            effect(card, "Copied.", async move { phone::copy(&text, cancel).await })
        }
        (HostAction::Speak, Some(text)) => effect(card("Say aloud", &text), "Said.", async move {
            for sentence in speech::sentences(&text) {
                phone::speak(&sentence, cancel).await?;
            }
            Ok(())
        }),
        (HostAction::Notify, Some(text)) => {
            let text = title.map(|title| format!("{title}\n")).unwrap_or_default() + &text;
            effect(card("Send a notification", &text), "Sent.", async move {
                // Its own id and a fixed title, so that it can neither replace a card nor pass for one.
                let note = Notification {
                    id: "thumb-note".to_owned(),
                    title: wording::title(&scope.repo.name(), "a note from the agent"),
                    text: wording::brief(&text),
                    alerts: true,
                    buttons: Vec::new(),
                };
                phone::notify(&note, cancel).await
            })
        }
        (HostAction::Speak | HostAction::Notify, None) => {
            return Err(Error::failed("That capability needs `text`.").hint("Send the call again with it."));
        }
    })
}

fn effect<'a>(card: Card, done: &'a str, action: impl Future<Output = Result<()>> + 'a) -> Effect<'a> {
    Effect::new(Risk::Act, card, "", async move {
        action.await?;
        Ok(Output::new("", done))
    })
}
