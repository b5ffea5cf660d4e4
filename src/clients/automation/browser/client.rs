//! The task that answers the DevTools connection at all times, since every request of the page waits on thumb.
//!
//! Of chromiumoxide this uses the connection alone. Its typed events would add megabytes to the binary.

use super::heard::Heard;
use super::link::{Answer, Command, Link, lock};
use super::relay;
use crate::base::error::{Error, Result};
use crate::clients::fetch;
use chromiumoxide::Connection;
use chromiumoxide::error::CdpError;
use chromiumoxide::types::{CallId, CdpJsonEventMessage, Message};
use futures_util::StreamExt;
use serde_json::{Value, json};
use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use tokio::process::{ChildStdin, ChildStdout};
use tokio::sync::mpsc;

pub(super) async fn connect(commands: ChildStdin, answers: ChildStdout) -> Result<Link> {
    let connection = Connection::connect(relay::start(commands, answers).await?).await;
    let connection = connection.map_err(|error| Error::failed(format!("Cannot reach Chromium: {error}.")))?;
    let (commands, receiver) = mpsc::unbounded_channel();
    let heard = Arc::default();
    tokio::spawn(serve(connection, receiver, Arc::clone(&heard)));
    Ok(Link { commands, heard })
}

async fn serve(
    mut connection: Connection<CdpJsonEventMessage>,
    mut commands: mpsc::UnboundedReceiver<Command>,
    heard: Arc<Mutex<Heard>>,
) {
    let mut waiting: HashMap<CallId, Answer> = HashMap::new();
    loop {
        let message = tokio::select! {
            command = commands.recv() => {
                let Some(Command { session, method, params, answer }) = command else { return };
                let id = connection.submit_command(method.into(), session.map(Into::into), params);
                waiting.extend(id.ok().zip(Some(answer)));
                continue;
            }
            message = connection.next() => match message {
                Some(Ok(message)) => Some(message),
                Some(Err(CdpError::InvalidMessage(text, _))) => without_surrogates(&text),
                _ => return,
            }
        };
        match message {
            Some(Message::Response(response)) => {
                let error =
                    response.error.map(|error| Error::failed(format!("Chromium: {}.", error.message)));
                let result = error.map_or(Ok(response.result.unwrap_or_default()), Err);
                waiting.remove(&response.id).map(|answer| answer.send(result));
            }
            Some(Message::Event(event)) if event.method == "Inspector.targetCrashed" => return,
            Some(Message::Event(event)) if event.method == "Fetch.requestPaused" => {
                let (method, params) = judge(&event.params, &mut lock(&heard));
                let _ = connection.submit_command(method.into(), None, params);
            }
            Some(Message::Event(event)) => {
                lock(&heard).note(&event.method, &event.params);
                if event.method == "Page.javascriptDialogOpening" {
                    waiting.drain().for_each(|(_, answer)| drop(answer.send(Ok(Value::Null))));
                }
            }
            None => {}
        }
    }
}

/// Every request, and every redirect of one, meets the rule of a plain fetch.
fn judge(paused: &Value, heard: &mut Heard) -> (&'static str, Value) {
    let (id, address) = (&paused["requestId"], paused["request"]["url"].as_str().unwrap_or_default());
    let url = reqwest::Url::parse(address).map_err(|_| Error::failed("That is no address."));
    match url.and_then(|url| fetch::judge(&url, heard.is_local)) {
        Ok(()) => ("Fetch.continueRequest", json!({"requestId": id})),
        Err(error) => {
            heard.log("error", &format!("thumb stopped a request. {}", error.message), &paused["request"]);
            if paused["resourceType"] == "Document" {
                heard.refusal = Some(error.message);
            }
            // Unlike the other reasons, this one leaves the page where it is.
            ("Fetch.failRequest", json!({"requestId": id, "errorReason": "Aborted"}))
        }
    }
}

/// A JavaScript string may hold half an emoji, which JSON parsers refuse.
fn without_surrogates(text: &str) -> Option<Message> {
    let halves = regex::Regex::new(r"\\u[dD][89a-fA-F][0-9a-fA-F]{2}").ok()?;
    serde_json::from_str(&halves.replace_all(text, r"\ufffd")).ok()
}
