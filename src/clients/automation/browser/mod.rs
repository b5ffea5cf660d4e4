//! A page in headless Chromium.

mod chromium;
mod devtools;
mod input;
mod page_state;
mod passwords;

pub(crate) use chromium::program;

use super::Surface;
use super::action::ScreenAction;
use super::report::DeviceInfo;
use super::screen::{self, MAX_ELEMENTS, Screen};
use crate::base::dirs::Dirs;
use crate::base::error::{Error, Result};
use crate::base::{awake, http, text};
use crate::clients::fetch;
use crate::system::process::Launcher;
use base64::prelude::{BASE64_STANDARD, Engine};
use chromium::Chromium;
use page_state::{PageState, show_exception, string};
use passwords::Passwords;
use serde_json::{Value, json};
use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

const START_DEADLINE: Duration = Duration::from_secs(90);
const CALL_DEADLINE: Duration = Duration::from_secs(30);
const LOAD_TIMEOUT: Duration = Duration::from_secs(5);

pub(crate) fn missing() -> Error {
    Error::failed("That needs Chromium, which is not on PATH.")
        .hint("Send `url` alone to read the page, or ask the user to install the package chromium.")
}

/// Holds the browser between calls. It ends when this is dropped.
#[derive(Default)]
pub(crate) struct Browser(RefCell<Option<Rc<Chromium>>>);

impl Browser {
    pub(crate) fn close(&self) {
        self.0.take();
    }

    fn running(&self) -> Option<Rc<Chromium>> {
        self.0.borrow().clone().filter(|chromium| !chromium.devtools.is_closed())
    }
}

pub(crate) struct Page<'a> {
    pub(crate) browser: &'a Browser,
    pub(crate) dirs: &'a Dirs,
    pub(crate) launcher: Launcher<'a>,
    /// Where the session last was. A new process has a new browser, and loads this again.
    pub(crate) last_address: Option<String>,
}

impl Page<'_> {
    /// A page that does not answer never will, so the browser is ended with it.
    async fn with_deadline<T>(&self, deadline: Duration, work: impl Future<Output = Result<T>>) -> Result<T> {
        match self.launcher.cancel.run_until_cancelled(awake::timeout(deadline, work)).await {
            None => Err(Error::cancelled()),
            Some(Ok(result)) => result,
            Some(Err(_)) => {
                self.browser.close();
                Err(Error::failed(format!("The page did not answer in {} seconds.", deadline.as_secs()))
                    .hint("Its server may hang, or a script may never end. The browser was closed."))
            }
        }
    }

    pub(crate) async fn open(&self, address: &str) -> Result<()> {
        let url = fetch::parse(address)?;
        let chromium = match self.browser.running() {
            Some(chromium) if chromium.page().dialog.is_none() => chromium,
            _ => {
                self.browser.close();
                Rc::new(self.with_deadline(START_DEADLINE, Chromium::start(self.dirs, self.launcher)).await?)
            }
        };
        self.browser.0.replace(Some(chromium.clone()));
        let load = async {
            // Going to the same address with a fragment would not load it again.
            chromium.devtools.call("Page.navigate", json!({"url": "about:blank"})).await?;
            if chromium.page().dialog.is_some() {
                chromium.devtools.call("Page.handleJavaScriptDialog", json!({"accept": true})).await?;
            }
            *chromium.page() = PageState::new(http::is_local(&url));
            let answer = chromium.devtools.call("Page.navigate", json!({"url": url.as_str()})).await?;
            chromium.wait_for_idle(LOAD_TIMEOUT).await;
            let refusal = chromium.page().refusal.take();
            let Some(code) = answer["errorText"].as_str() else { return Ok(()) };
            Err(Error::failed(format!("{url} did not load. {}", refusal.as_deref().unwrap_or(code)))
                .hint("Check the address, and that its server is running."))
        };
        self.with_deadline(CALL_DEADLINE, load).await
    }

    async fn chromium(&self) -> Result<Rc<Chromium>> {
        if self.browser.running().is_none()
            && let Some(address) = &self.last_address
        {
            self.open(address).await?;
        }
        self.browser.running().ok_or_else(|| Error::failed("No page is open.").hint("Open a `url` first."))
    }

    async fn call(&self, method: &str, params: Value) -> Result<Value> {
        let chromium = self.chromium().await?;
        if chromium.page().dialog.is_some() && method != "Page.handleJavaScriptDialog" {
            return Err(Error::failed("The page waits on its dialog.").hint("Observe, and answer it."));
        }
        self.with_deadline(CALL_DEADLINE, chromium.devtools.call(method, params)).await
    }

    /// Runs an operation of page.js.
    async fn script(&self, operation: &str, mut arguments: Value) -> Result<Value> {
        arguments["most"] = MAX_ELEMENTS.into();
        let frame = json!({"frameId": self.chromium().await?.target, "worldName": "thumb"});
        let world = self.call("Page.createIsolatedWorld", frame).await?;
        let expression = format!("({})({operation:?}, {arguments})", include_str!("page.js"));
        let params = json!({"expression": expression, "contextId": world["executionContextId"], "returnByValue": true});
        let mut answer = self.call("Runtime.evaluate", params).await?;
        let value = answer["result"]["value"].take();
        match (answer.get("exceptionDetails"), value["problem"].as_str()) {
            (Some(details), _) => Err(Error::failed(text::headline(&show_exception(details), 300))),
            (_, Some(problem)) => Err(Error::usage(text::headline(problem, 600))),
            _ => Ok(value),
        }
    }

    async fn passwords(&self) -> Result<Passwords> {
        let chromium = self.chromium().await?;
        if !self.has_dialog().await? {
            let found = self.script("passwords", json!({})).await?;
            chromium.page().passwords.learn(found);
        }
        Ok(chromium.page().passwords.clone())
    }

    async fn has_dialog(&self) -> Result<bool> {
        Ok(self.chromium().await?.page().dialog.is_some())
    }

    pub(crate) async fn address(&self) -> Result<String> {
        let chromium = self.chromium().await?;
        let history = chromium.devtools.call("Page.getNavigationHistory", json!({}));
        let history = self.with_deadline(CALL_DEADLINE, history).await?;
        let entry = &history["entries"][history["currentIndex"].as_u64().unwrap_or_default() as usize];
        Ok(chromium.page().passwords.hide_in_address(string(&entry["url"])))
    }

    pub(crate) async fn read(&self) -> Result<String> {
        let text = self.script("read", json!({})).await?;
        Ok(self.passwords().await?.hide_in_prose(string(&text)))
    }

    /// The box, the style and the HTML of an element, or of the first match of a CSS selector.
    pub(crate) async fn inspect(&self, number: Option<usize>, selector: &str) -> Result<String> {
        let found = self.script("inspect", json!({"number": number, "text": selector})).await?;
        Ok(self.passwords().await?.hide(string(&found)))
    }

    /// Since the page loaded.
    pub(crate) async fn console(&self) -> Result<String> {
        let lines = self.chromium().await?.page().console().join("\n");
        Ok(self.passwords().await?.hide(&lines))
    }

    async fn read_screen(&self, chromium: &Chromium) -> Result<Screen> {
        if let Some(dialog) = chromium.page().dialog_screen() {
            return Ok(dialog);
        }
        let mut screen: Screen = serde_json::from_value(self.script("look", json!({})).await?)
            .map_err(|error| Error::failed(format!("The page cannot be read: {error}.")))?;
        let passwords = self.passwords().await?;
        for element in &mut screen.elements {
            element.label = passwords.hide_in_prose(&element.label);
            element.value = passwords.hide(&element.value);
        }
        if let errors @ [first, ..] = &chromium.page().errors()[..] {
            let first = text::headline(&passwords.hide(first), 200);
            screen.note = format!("\nconsole has {}. First {first}", text::count(errors.len(), "error"));
        }
        Ok(screen)
    }
}

impl Surface for Page<'_> {
    const TOOL: &'static str = "web";
    const HAND_OVER: &'static str = "Tell the user to do this in their own browser.";
    const WAIT: &'static str = "Observe again, read the console, or open it afresh.";
    const SOURCE_FILE: &'static str = "ui.json";
    const PICTURE_SIDE: u32 = 1024;

    async fn look(&self) -> Result<Screen> {
        let is_reloaded = self.browser.running().is_none();
        let chromium = self.chromium().await?;
        let mut screen = match self.read_screen(&chromium).await {
            // A navigation or a dialog can come in the middle of a look.
            Err(_) if self.browser.running().is_some() && !self.launcher.cancel.is_cancelled() => {
                chromium.wait_for_idle(LOAD_TIMEOUT).await;
                self.read_screen(&chromium).await?
            }
            screen => screen?,
        };
        screen::sanitize(&mut screen.elements);
        screen.app = Some(self.address().await?);
        screen.note = format!("{}{}", fetch::UNTRUSTED, screen.note);
        screen.is_reloaded = is_reloaded;
        screen.source = json!(screen).to_string();
        Ok(screen)
    }

    async fn perform(&self, action: &ScreenAction, _: &Screen) -> Result<String> {
        let said = self.send(action).await?;
        self.launcher.cancel.run_until_cancelled(self.chromium().await?.wait_for_idle(LOAD_TIMEOUT)).await;
        Ok(said)
    }

    async fn picture(&self) -> Result<Vec<u8>> {
        let shot = self.call("Page.captureScreenshot", json!({"format": "png"})).await?;
        let png = shot["data"].as_str().and_then(|data| BASE64_STANDARD.decode(data).ok());
        png.ok_or_else(|| Error::failed("Chromium sent no picture."))
    }

    async fn device(&self) -> DeviceInfo {
        let mut device =
            DeviceInfo { requested_device: Some("chromium".to_owned()), ..DeviceInfo::default() };
        device.connected = Some(self.browser.running().is_some());
        if let Some(chromium) = self.browser.running() {
            let errors = chromium.page().errors().join("\n");
            device.crash_log_tail =
                self.passwords().await.map(|known| known.hide(&errors)).unwrap_or_default();
            device.current_focus = self.address().await.ok();
        }
        device
    }
}
