//! What is known of the page from its events: its console, its dialog and its requests.

use super::passwords::Passwords;
use crate::base::error::Error;
use crate::base::text;
use crate::clients::automation::screen::{Element, Indicator, Role, Screen};
use crate::clients::fetch;
use serde_json::Value;
use std::collections::{HashSet, VecDeque};

const MAX_CONSOLE_LINES: usize = 100;
const MAX_OPEN_REQUESTS: usize = 500;

#[derive(Default)]
pub(super) struct PageState {
    console: VecDeque<ConsoleLine>,
    /// While one is up, the page's scripts stand still.
    pub(super) dialog: Option<Dialog>,
    pub(super) passwords: Passwords,
    pub(super) open_requests: HashSet<String>,
    /// The page that was opened is on this device, so it may reach others that are.
    is_local: bool,
    /// Why thumb last stopped a navigation.
    pub(super) refusal: Option<String>,
}

struct ConsoleLine {
    text: String,
    is_error: bool,
}

/// An alert, a confirm or a prompt.
pub(super) struct Dialog {
    message: String,
    has_cancel: bool,
}

impl PageState {
    pub(super) fn new(is_local: bool) -> Self {
        Self { is_local, ..Self::default() }
    }

    pub(super) fn record(&mut self, method: &str, event: &Value) {
        match method {
            "Runtime.consoleAPICalled" => {
                let arguments: Vec<String> =
                    event["args"].as_array().into_iter().flatten().map(show).collect();
                let level = if event["type"] == "assert" { "error" } else { string(&event["type"]) };
                self.log(level, &arguments.join(" "), &event["stackTrace"]["callFrames"][0]);
            }
            "Runtime.exceptionThrown" => {
                let details = &event["exceptionDetails"];
                self.log("error", &show_exception(details), details);
            }
            "Log.entryAdded" => {
                let entry = &event["entry"];
                if !string(&entry["url"]).ends_with("/favicon.ico") {
                    self.log(string(&entry["level"]), string(&entry["text"]), entry);
                }
            }
            "Runtime.executionContextsCleared" => self.console.clear(),
            "Page.javascriptDialogOpening" => {
                let message = string(&event["message"]).to_owned();
                self.dialog = Some(Dialog { message, has_cancel: event["type"] != "alert" });
            }
            "Page.javascriptDialogClosed" => self.dialog = None,
            "Network.requestWillBeSent"
                if event["type"] != "EventSource" && self.open_requests.len() < MAX_OPEN_REQUESTS =>
            {
                self.open_requests.insert(string(&event["requestId"]).to_owned());
            }
            "Network.loadingFinished" | "Network.loadingFailed" => {
                self.open_requests.remove(string(&event["requestId"]));
            }
            _ => {}
        }
    }

    /// Every request, and every redirect of one, meets the rule of a plain fetch. A refusal is logged.
    pub(super) fn allows_request(&mut self, paused: &Value) -> bool {
        let request = &paused["request"];
        let url =
            reqwest::Url::parse(string(&request["url"])).map_err(|_| Error::failed("That is no address."));
        let Err(error) = url.and_then(|url| fetch::check_url(&url, self.is_local)) else { return true };
        self.log("error", &format!("thumb stopped a request. {}", error.message), request);
        if paused["resourceType"] == "Document" {
            self.refusal = Some(error.message);
        }
        false
    }

    fn log(&mut self, level: &str, message: &str, origin: &Value) {
        let url = text::headline(string(&origin["url"]), 200);
        let place = match origin["lineNumber"].as_u64() {
            _ if url.is_empty() => String::new(),
            Some(line) => format!(" ({url}:{})", line + 1),
            None => format!(" ({url})"),
        };
        if self.console.len() == MAX_CONSOLE_LINES {
            // Chatter must not push the error out.
            let oldest = self.console.iter().position(|line| !line.is_error);
            self.console.remove(oldest.unwrap_or(MAX_CONSOLE_LINES / 2));
        }
        let text = format!("{level}: {}{place}", text::clean(&text::clip(message, 1000)));
        self.console.push_back(ConsoleLine { text, is_error: level == "error" });
    }

    pub(super) fn dialog_screen(&self) -> Option<Screen> {
        let dialog = self.dialog.as_ref()?;
        let message = self.passwords.hide_in_prose(&dialog.message);
        let element = |role, label: &str| Element { role, label: label.to_owned(), ..Element::default() };
        let mut elements = vec![element(Role::Text, &message), element(Role::Button, "OK")];
        if dialog.has_cancel {
            elements.push(element(Role::Button, "Cancel"));
        }
        Some(Screen { elements, indicators: vec![Indicator::Dialog], ..Screen::default() })
    }

    pub(super) fn console(&self) -> Vec<&str> {
        self.console.iter().map(|line| line.text.as_str()).collect()
    }

    pub(super) fn errors(&self) -> Vec<&str> {
        self.console.iter().filter(|line| line.is_error).map(|line| line.text.as_str()).collect()
    }
}

/// Empty if `value` is absent or no string.
pub(super) fn string(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// A JavaScript value, as a console shows it.
pub(super) fn show(object: &Value) -> String {
    let is_plain = object["subtype"].is_null() || object["subtype"] == "array";
    match (&object["value"], &object["preview"]["properties"]) {
        (Value::String(text), _) => text.clone(),
        (Value::Null, Value::Array(properties)) if is_plain => {
            let pair = |it: &Value| format!("{}: {}", string(&it["name"]), string(&it["value"]));
            format!("{{{}}}", properties.iter().map(pair).collect::<Vec<_>>().join(", "))
        }
        (Value::Null, _) => {
            let names = ["description", "subtype", "type"];
            names.iter().find_map(|name| object[name].as_str()).unwrap_or("undefined").to_owned()
        }
        (value, _) => value.to_string(),
    }
}

pub(super) fn show_exception(details: &Value) -> String {
    match details.get("exception") {
        Some(exception) => format!("Uncaught {}", show(exception)),
        None => string(&details["text"]).to_owned(),
    }
}
