//! What the page has reported: its console, its dialogs and its open requests.

use super::passwords::Passwords;
use crate::base::text;
use crate::clients::automation::screen::{Element, Role, Screen, Sign};
use serde_json::Value;
use std::collections::{HashSet, VecDeque};

const MAX_CONSOLE_LINES: usize = 100;
const MAX_OPEN_REQUESTS: usize = 500;

#[derive(Debug, Default)]
pub(super) struct Heard {
    pub(super) console: VecDeque<String>,
    /// The message of an alert, a confirm or a prompt. While it is up the page's scripts stand still.
    pub(super) dialog: Option<String>,
    /// That dialog has only OK.
    pub(super) is_alert: bool,
    pub(super) passwords: Passwords,
    pub(super) open_requests: HashSet<String>,
    /// The page that was opened is on this device, so it may reach others that are.
    pub(super) is_local: bool,
    /// Why the last request that thumb stopped was stopped.
    pub(super) refusal: Option<String>,
}

impl Heard {
    pub(super) fn note(&mut self, method: &str, event: &Value) {
        let word = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        match method {
            "Runtime.consoleAPICalled" => {
                let said: Vec<String> = event["args"].as_array().into_iter().flatten().map(show).collect();
                let level = if event["type"] == "assert" { "error".to_owned() } else { word(&event["type"]) };
                self.log(&level, &said.join(" "), &event["stackTrace"]["callFrames"][0]);
            }
            "Runtime.exceptionThrown" => {
                self.log("error", &thrown(&event["exceptionDetails"]), &event["exceptionDetails"])
            }
            "Log.entryAdded" if !word(&event["entry"]["url"]).ends_with("/favicon.ico") => {
                self.log(&word(&event["entry"]["level"]), &word(&event["entry"]["text"]), &event["entry"]);
            }
            "Runtime.executionContextsCleared" => self.console.clear(),
            "Page.javascriptDialogOpening" => {
                (self.dialog, self.is_alert) = (Some(word(&event["message"])), event["type"] == "alert")
            }
            "Page.javascriptDialogClosed" => self.dialog = None,
            "Network.requestWillBeSent"
                if event["type"] != "EventSource" && self.open_requests.len() < MAX_OPEN_REQUESTS =>
            {
                self.open_requests.insert(word(&event["requestId"]));
            }
            "Network.loadingFinished" | "Network.loadingFailed" => {
                _ = self.open_requests.remove(&word(&event["requestId"]))
            }
            _ => {}
        }
    }

    pub(super) fn log(&mut self, level: &str, message: &str, origin: &Value) {
        let line = origin["lineNumber"].as_u64().map(|line| format!(":{}", line + 1)).unwrap_or_default();
        let place = origin["url"].as_str().filter(|url| !url.is_empty());
        let place = place.map(|url| format!(" ({}{line})", text::headline(url, 200))).unwrap_or_default();
        if self.console.len() == MAX_CONSOLE_LINES {
            // Chatter must not push the error out.
            let oldest = self.console.iter().position(|line| !is_error(line));
            self.console.remove(oldest.unwrap_or(MAX_CONSOLE_LINES / 2));
        }
        self.console.push_back(format!("{level}: {}{place}", text::clean(&text::clip(message, 1000))));
    }

    pub(super) fn dialog_screen(&self) -> Option<Screen> {
        let message = self.passwords.hide_in_prose(self.dialog.as_ref()?);
        let element = |role, label: &str| Element { role, label: label.to_owned(), ..Element::default() };
        let mut elements = vec![element(Role::Text, &message), element(Role::Button, "OK")];
        elements.extend((!self.is_alert).then(|| element(Role::Button, "Cancel")));
        Some(Screen { elements, signs: vec![Sign::Dialog], ..Screen::default() })
    }

    pub(super) fn errors(&self) -> Vec<&str> {
        self.console.iter().map(String::as_str).filter(|line| is_error(line)).collect()
    }
}

fn is_error(line: &str) -> bool {
    line.starts_with("error")
}

/// A JavaScript value, as a console shows it.
pub(super) fn show(object: &Value) -> String {
    let preview = object["preview"]["properties"]
        .as_array()
        .filter(|_| object["subtype"].is_null() || object["subtype"] == "array");
    match (&object["value"], preview) {
        (Value::String(text), _) => text.clone(),
        (Value::Null, Some(properties)) => {
            let pair = |it: &Value| {
                [&it["name"], &it["value"]].map(|part| part.as_str().unwrap_or_default()).join(": ")
            };
            format!("{{{}}}", properties.iter().map(pair).collect::<Vec<_>>().join(", "))
        }
        (Value::Null, None) => {
            let names = ["description", "subtype", "type"];
            names.iter().find_map(|name| object[name].as_str()).unwrap_or("undefined").to_owned()
        }
        (value, _) => value.to_string(),
    }
}

pub(super) fn thrown(details: &Value) -> String {
    match details.get("exception") {
        Some(exception) => format!("Uncaught {}", show(exception)),
        None => details["text"].as_str().unwrap_or_default().to_owned(),
    }
}
