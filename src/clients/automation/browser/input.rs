//! Carrying an action out in the page, with the events that a real finger or key would cause.

use super::Page;
use super::page_state::{show, show_exception};
use crate::base::error::{Error, Result};
use crate::base::text;
use crate::clients::automation::action::{Key, ScreenAction};
use crate::clients::fetch;
use serde_json::{Value, json};

/// Their numbers in `PageState::dialog_screen`.
const OK: usize = 2;
const CANCEL: usize = 3;

impl Page<'_> {
    pub(super) async fn send(&self, action: &ScreenAction) -> Result<String> {
        let has_dialog = self.has_dialog().await?;
        match action {
            ScreenAction::Tap(button @ (OK | CANCEL)) if has_dialog => {
                self.call("Page.handleJavaScriptDialog", json!({"accept": *button == OK})).await?;
            }
            _ if has_dialog => return Err(Error::usage("This dialog takes only a click on OK or Cancel.")),
            ScreenAction::Tap(number) => {
                let point = self.script("aim", json!({"number": number})).await?;
                let event = |kind| json!({"type": kind, "x": point["x"], "y": point["y"], "button": "left", "clickCount": 1});
                self.dispatch("Input.dispatchMouseEvent", ["mousePressed", "mouseReleased"].map(event))
                    .await?;
            }
            ScreenAction::Type { field, text } => {
                if self.script("fill", json!({"number": field, "text": text})).await? == true {
                    self.dispatch("Input.insertText", [json!({"text": text})]).await?;
                }
            }
            ScreenAction::Swipe { within, direction } => {
                let (across, down) = direction.vector();
                self.script("scroll", json!({"number": within, "across": across, "down": down})).await?;
            }
            ScreenAction::Key(key) => self.press(*key).await?,
            ScreenAction::Eval(script) => return self.eval(script).await,
            ScreenAction::TapAt(..) | ScreenAction::Open(_) => {
                return Err(Error::usage("A page takes no such action."));
            }
        }
        Ok(String::new())
    }

    async fn dispatch(&self, method: &str, events: impl IntoIterator<Item = Value>) -> Result<()> {
        for event in events {
            if !self.has_dialog().await? {
                self.call(method, event).await?;
            }
        }
        Ok(())
    }

    async fn press(&self, key: Key) -> Result<()> {
        if key.name == "back" {
            // The first entries are the blank page that the tab began with.
            let back = "navigation.canGoBack || document.referrer ? history.back() : 0";
            self.call("Runtime.evaluate", json!({"expression": back})).await?;
            return Ok(());
        }
        let (name, code) = key.web;
        let text = if key.name == "enter" { "\r" } else { "" };
        let event = |kind| json!({"type": kind, "key": name, "code": name, "windowsVirtualKeyCode": code, "text": text});
        self.dispatch("Input.dispatchKeyEvent", ["keyDown", "keyUp"].map(event)).await
    }

    async fn eval(&self, script: &str) -> Result<String> {
        // The script may empty a field that it reads.
        let before = self.passwords().await?;
        // As in a console: `await` works, and a `const` can be declared again.
        let params = json!({"expression": script, "replMode": true, "awaitPromise": true, "timeout": 10_000});
        let answer = self.call("Runtime.evaluate", params).await?;
        let mut value = answer["result"].clone();
        if value["objectId"].is_string() && !["node", "error"].iter().any(|kind| value["subtype"] == *kind) {
            let function = "async function () { return await this }";
            let params = json!({"functionDeclaration": function, "objectId": value["objectId"], "returnByValue": true, "awaitPromise": true});
            if let Ok(mut copy) = self.call("Runtime.callFunctionOn", params).await {
                value = copy["result"].take();
            }
        }
        let shown = match answer.get("exceptionDetails") {
            Some(details) => show_exception(details),
            None => show(&value),
        };
        let passwords = self.passwords().await.unwrap_or(before);
        Ok(format!("{}\n{}", fetch::UNTRUSTED, text::clean(&passwords.hide(&shown))))
    }
}
