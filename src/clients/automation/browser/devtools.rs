//! The DevTools protocol on Chromium's pipes: JSON messages, each ended by a NUL.
//!
//! A debugging port would be open to every app on the phone, and DevTools can read files.

use super::page_state::PageState;
use crate::base::error::{Error, Result};
use regex::Regex;
use serde_json::{Value, json};
use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::sync::{mpsc, oneshot};

const MAX_MESSAGE_BYTES: usize = 64 << 20;
const WRITE_DEADLINE: Duration = Duration::from_secs(30);

type Responder = oneshot::Sender<Result<Value>>;

/// Makes calls. The connection ends when this is dropped.
pub(super) struct DevTools {
    commands: mpsc::Sender<(Value, Responder)>,
    page: Arc<Mutex<PageState>>,
    /// The tab that calls go to. Until there is one, they go to the browser.
    pub(super) session: Option<String>,
}

impl DevTools {
    /// A task serves the connection even between calls, since each request of the page waits for it.
    pub(super) fn connect(
        writer: impl AsyncWrite + Unpin + Send + 'static,
        reader: impl AsyncRead + Unpin + Send + 'static,
    ) -> Self {
        let (commands, receiver) = mpsc::channel(1);
        let page = Arc::default();
        let mut dispatcher =
            Dispatcher { writer, last_id: 0, waiting: HashMap::new(), page: Arc::clone(&page) };
        tokio::spawn(async move {
            if let Err(error) = dispatcher.serve(reader, receiver).await {
                dispatcher.answer_all(&Err(error));
            }
        });
        Self { commands, page, session: None }
    }

    pub(super) fn page(&self) -> MutexGuard<'_, PageState> {
        lock(&self.page)
    }

    pub(super) fn is_closed(&self) -> bool {
        self.commands.is_closed()
    }

    /// The caller sets the deadline.
    /// Returns null if a dialog opens first, since the answer would wait for that to close.
    pub(super) async fn call(&self, method: &str, params: Value) -> Result<Value> {
        let mut command = json!({"method": method, "params": params});
        if let Some(session) = &self.session {
            command["sessionId"] = session.as_str().into();
        }
        let (responder, response) = oneshot::channel();
        self.commands.send((command, responder)).await.map_err(|_| ended())?;
        response.await.map_err(|_| ended())?
    }
}

struct Dispatcher<W> {
    writer: W,
    last_id: u64,
    waiting: HashMap<u64, Responder>,
    page: Arc<Mutex<PageState>>,
}

impl<W: AsyncWrite + Unpin> Dispatcher<W> {
    async fn serve(
        &mut self,
        reader: impl AsyncRead + Unpin,
        mut commands: mpsc::Receiver<(Value, Responder)>,
    ) -> Result<()> {
        let mut reader = BufReader::new(reader);
        // Outside the loop, since a command can interrupt a read in the middle of a message.
        let mut message = Vec::new();
        loop {
            let mut limited = (&mut reader).take((MAX_MESSAGE_BYTES - message.len()) as u64);
            tokio::select! {
                command = commands.recv() => {
                    let Some((command, responder)) = command else { return Ok(()) };
                    self.send(command).await?;
                    self.waiting.retain(|_, responder| !responder.is_closed());
                    self.waiting.insert(self.last_id, responder);
                }
                _ = limited.read_until(0, &mut message) => match std::mem::take(&mut message).as_slice() {
                    [json @ .., 0] => self.receive(json).await?,
                    unfinished if unfinished.len() == MAX_MESSAGE_BYTES => return Err(too_large()),
                    _ => return Err(ended()),
                }
            }
        }
    }

    async fn send(&mut self, mut command: Value) -> Result<()> {
        self.last_id += 1;
        command["id"] = self.last_id.into();
        let message = format!("{command}\0");
        match tokio::time::timeout(WRITE_DEADLINE, self.writer.write_all(message.as_bytes())).await {
            Ok(Ok(())) => Ok(()),
            Ok(Err(_)) | Err(_) => Err(ended()),
        }
    }

    async fn receive(&mut self, json: &[u8]) -> Result<()> {
        let mut message = match parse(json) {
            Ok(message) => message,
            Err(error) => {
                // A script's result can be nested too deeply. Its id is unknown, so every call fails.
                self.answer_all(&Err(Error::failed(format!("Chromium's answer cannot be read: {error}."))));
                return Ok(());
            }
        };
        if let Some(method) = message["method"].as_str() {
            return self.handle_event(method, &message["params"]).await;
        }
        if let Some(responder) = message["id"].as_u64().and_then(|id| self.waiting.remove(&id)) {
            let result = match message["error"]["message"].as_str() {
                Some(cause) => Err(Error::failed(format!("Chromium: {cause}."))),
                None => Ok(message["result"].take()),
            };
            let _ = responder.send(result);
        }
        Ok(())
    }

    async fn handle_event(&mut self, method: &str, event: &Value) -> Result<()> {
        lock(&self.page).record(method, event);
        match method {
            "Inspector.targetCrashed" => return Err(ended()),
            "Page.javascriptDialogOpening" => self.answer_all(&Ok(Value::Null)),
            "Fetch.requestPaused" => {
                let id = &event["requestId"];
                let command = if lock(&self.page).allows_request(event) {
                    json!({"method": "Fetch.continueRequest", "params": {"requestId": id}})
                } else {
                    // Unlike the other reasons, this one leaves the page where it is.
                    json!({"method": "Fetch.failRequest", "params": {"requestId": id, "errorReason": "Aborted"}})
                };
                self.send(command).await?;
            }
            _ => {}
        }
        Ok(())
    }

    fn answer_all(&mut self, result: &Result<Value>) {
        for (_, responder) in self.waiting.drain() {
            let _ = responder.send(result.clone());
        }
    }
}

/// A JavaScript string may hold half an emoji, which JSON parsers refuse. It becomes U+FFFD.
fn parse(json: &[u8]) -> serde_json::Result<Value> {
    static ESCAPES: LazyLock<Regex> = LazyLock::new(|| {
        let valid = r"\\\\|\\ud[89ab]..\\ud[c-f]..";
        Regex::new(&format!(r"({valid})|\\ud[89a-f]..")).expect("the pattern is fixed")
    });
    let json = String::from_utf8_lossy(json);
    let mended = ESCAPES.replace_all(&json, |found: &regex::Captures<'_>| {
        found.get(1).map_or(r"\ufffd", |valid| valid.as_str()).to_owned()
    });
    serde_json::from_str(&mended)
}

fn lock(page: &Mutex<PageState>) -> MutexGuard<'_, PageState> {
    page.lock().unwrap_or_else(PoisonError::into_inner)
}

fn ended() -> Error {
    Error::failed("Chromium has ended.").hint("Open the page again.")
}

fn too_large() -> Error {
    Error::failed(format!("Chromium sent over {} MB at once.", MAX_MESSAGE_BYTES >> 20))
        .hint("Open the page again, and ask for less.")
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Makes one call to a Chromium that takes the command, sends `output` and ends.
    async fn call_answered_with(output: impl AsyncRead + Unpin) -> Result<Value> {
        let (ours, theirs) = tokio::io::duplex(1 << 16);
        let (reader, writer) = tokio::io::split(ours);
        let devtools = DevTools::connect(writer, reader);
        let chromium = async {
            let mut theirs = BufReader::new(theirs);
            theirs.read_until(0, &mut Vec::new()).await.unwrap();
            let _ = tokio::io::copy(&mut { output }, &mut theirs).await;
        };
        tokio::join!(devtools.call("Browser.getVersion", json!({})), chromium).0
    }

    #[tokio::test]
    async fn a_call_gets_its_own_answer_with_only_half_an_emoji_replaced() {
        let other = r#"{"id":7,"result":"other"}"#;
        let own = r#"{"id":1,"result":"\ud83d\ude00 \ud83d \\ud83d"}"#;
        let answer = call_answered_with(format!("{other}\0{own}\0").as_bytes()).await;
        assert_eq!(answer.unwrap(), "😀 \u{fffd} \\ud83d");
    }

    #[tokio::test]
    async fn a_call_that_gets_no_result_says_why() {
        for (output, cause) in [
            ("{\"id\":1,\"error\":{\"message\":\"No such tab\"}}\0", "No such tab"),
            ("{\"id\":1,\0", "cannot be read"),
            ("{\"id\":1,\"result\":{}}", "has ended"),
        ] {
            let error = call_answered_with(output.as_bytes()).await.unwrap_err();
            assert!(error.message.contains(cause), "{error}");
        }
        let error = call_answered_with(tokio::io::repeat(b' ')).await.unwrap_err();
        assert!(error.message.contains("over 64 MB"), "{error}");
    }
}
