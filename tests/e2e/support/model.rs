//! A scripted model, in each wire format, with the faults of a real one and of a phone's network.

use super::{events, http, strict};
use serde_json::{Value, json};
use std::collections::HashMap;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::sync::{Arc, Mutex};
use std::time::Duration;

pub(crate) const KEY: &str = "sk-made-up-key-0123456789";

#[derive(Clone, Default, PartialEq)]
pub(crate) enum Fault {
    #[default]
    None,
    /// A status, header lines and a body in place of the stream.
    Answer(u16, &'static str, String),
    /// The connection closes before any answer.
    Reset,
    /// It closes part of the way through.
    Drop,
    /// Part of the way through: silence, only pings, or an overload error.
    Stall,
    Pings,
    Overload,
    /// The last call's arguments run into the output limit.
    OutOfTokens,
    ByteByByte,
    /// With this word for why it stopped.
    Ends(&'static str),
    /// This event takes the place of the stream's end.
    Event(Value),
    /// Once it has begun to think, it takes this many seconds, with pings or in silence.
    Thinks {
        seconds: u64,
        pings: bool,
    },
}

#[derive(Clone, Default)]
pub(crate) struct Turn {
    pub(super) text: String,
    pub(super) calls: Vec<(String, String)>,
    /// What the provider searches the web for first.
    pub(super) search: Option<String>,
    pub(super) fault: Fault,
}

pub(crate) fn say(text: &str) -> Turn {
    Turn { text: text.into(), ..Turn::default() }
}

/// A string for `arguments` is sent as it stands, JSON or not.
pub(crate) fn call(name: &str, arguments: Value) -> Turn {
    Turn {
        calls: vec![(name.into(), arguments.as_str().map_or_else(|| arguments.to_string(), Into::into))],
        ..Turn::default()
    }
}

pub(crate) fn bash(command: &str) -> Turn {
    call("bash", json!({"command": command}))
}

pub(crate) fn read(path: &str) -> Turn {
    call("read", json!({"path": path}))
}

pub(crate) fn write(path: &str, content: &str) -> Turn {
    call("write", json!({"path": path, "content": content}))
}

pub(crate) fn edit(path: &str, old: &str, new: &str) -> Turn {
    call("edit", json!({"path": path, "old_string": old, "new_string": new}))
}

pub(crate) fn git(action: &str) -> Turn {
    call(
        "git",
        if action == "commit" {
            json!({"action": action, "message": "Agent's commit"})
        } else {
            json!({"action": action})
        },
    )
}

impl Turn {
    /// Both in one reply.
    pub(crate) fn and(mut self, other: Self) -> Self {
        self.calls.extend(other.calls);
        self
    }

    pub(crate) fn after_searching(self, query: &str) -> Self {
        Self { search: Some(query.into()), ..self }
    }

    pub(crate) fn with(self, fault: Fault) -> Self {
        Self { fault, ..self }
    }
}

/// From a turn, its request and that request's tokens.
type Events = fn(&Turn, &Value, usize) -> Vec<Value>;

#[derive(Default)]
pub(super) struct Seen {
    requests: Vec<Value>,
    headers: Vec<HashMap<String, String>>,
    bytes: usize,
    violations: Vec<String>,
    /// The access token of a chat plan that is in force.
    pub(super) plan_token: Option<String>,
    listing: Option<Value>,
}

/// Dropping it fails the test if any request was one that the real API rejects.
pub(crate) struct Model {
    pub(crate) url: String,
    pub(super) seen: Arc<Mutex<Seen>>,
}

impl Drop for Model {
    fn drop(&mut self) {
        let violations = self.seen.lock().unwrap().violations.clone();
        assert!(violations.is_empty() || std::thread::panicking(), "{violations:?}");
    }
}

impl Model {
    /// Gives these turns in order, then "Done.".
    pub(crate) fn scripted(turns: impl IntoIterator<Item = Turn>) -> Self {
        let mut turns = turns.into_iter().collect::<Vec<_>>().into_iter();
        Self::on_port(0, move |_| turns.next().unwrap_or_else(|| say("Done.")))
    }

    pub(crate) fn on_port(port: u16, answer: impl FnMut(&Value) -> Turn + Send + 'static) -> Self {
        let (seen, answer) = (Arc::new(Mutex::new(Seen::default())), Mutex::new(answer));
        let shared = seen.clone();
        let url = http::serve(port, move |request, stream| {
            let error =
                |kind: &str, message: &str| json!({"error": {"type": kind, "message": message}}).to_string();
            let bearer = request.header("authorization").strip_prefix("Bearer ");
            let is_plan = bearer.is_some() && bearer == shared.lock().unwrap().plan_token.as_deref();
            let has_key =
                request.header("x-api-key") == KEY && request.header("anthropic-version") == "2023-06-01";
            if !(has_key || (request.path != "/v1/messages" && (is_plan || bearer == Some(KEY)))) {
                let body = error("authentication_error", "invalid key");
                return http::respond(stream, 401, "request-id: req_1\r\n", body.as_bytes());
            } else if request.method == "GET" && ["/v1/models", "/v1/key"].contains(&request.path.as_str()) {
                let listing = shared.lock().unwrap().listing.clone();
                let listing =
                    listing.unwrap_or_else(|| json!({"data": [{"id": "live-one"}, {"id": "live-two"}]}));
                return http::respond(stream, 200, "", listing.to_string().as_bytes());
            }
            let body: Value = serde_json::from_slice(&request.body).unwrap_or_default();
            let (checked, events): (_, Events) = match request.path.as_str() {
                "/v1/messages" => (strict::anthropic(&body), events::anthropic),
                "/v1/chat/completions" if !is_plan => {
                    (strict::openai(&body), |turn, _, tokens| events::chat(turn, tokens))
                }
                "/v1/responses" => (strict::responses(&body, is_plan), events::responses),
                _ => return http::respond(stream, 404, "", b""),
            };
            {
                let mut seen = shared.lock().unwrap();
                seen.requests.push(body.clone());
                seen.headers.push(request.headers.clone());
                seen.bytes += request.body.len();
            }
            if let Err(why) = checked {
                http::respond(stream, 400, "", error("invalid_request_error", &why).as_bytes());
                return shared.lock().unwrap().violations.push(why);
            }
            let turn = answer.lock().unwrap()(&body);
            let _ = send(stream, &turn, events(&turn, &body, request.body.len() / 4));
        });
        Self { url, seen }
    }

    pub(crate) fn requests(&self) -> Vec<Value> {
        self.seen.lock().unwrap().requests.clone()
    }

    pub(crate) fn last(&self) -> String {
        conversation(self.requests().last().unwrap()).to_string()
    }

    /// Of the last request.
    pub(crate) fn header(&self, name: &str) -> Option<String> {
        self.seen.lock().unwrap().headers.last()?.get(name).cloned()
    }

    /// Of all request bodies.
    pub(crate) fn bytes_received(&self) -> usize {
        self.seen.lock().unwrap().bytes
    }

    pub(crate) fn lists(&self, listing: Value) {
        self.seen.lock().unwrap().listing = Some(listing);
    }

    /// The tool results in the last request.
    pub(crate) fn results(&self) -> Vec<String> {
        Self::results_in(self.requests().last().unwrap())
    }

    pub(crate) fn results_in(request: &Value) -> Vec<String> {
        let messages = conversation(request).as_array().unwrap().iter();
        let blocks =
            messages.flat_map(|message| message["content"].as_array().into_iter().flatten().chain([message]));
        let results = blocks
            .filter(|block| {
                block["type"] == "tool_result" || block["role"] == "tool" || block["output"].is_string()
            })
            .map(|result| result.get("output").unwrap_or(&result["content"]));
        results.map(|content| content.as_str().or(content[0]["text"].as_str()).unwrap().to_owned()).collect()
    }
}

fn conversation(request: &Value) -> &Value {
    request.get("input").unwrap_or(&request["messages"])
}

fn send(stream: &mut TcpStream, turn: &Turn, mut events: Vec<Value>) -> std::io::Result<()> {
    match &turn.fault {
        Fault::Answer(status, headers, body) => {
            http::respond(stream, *status, headers, body.as_bytes());
            return Ok(());
        }
        Fault::Reset => return Ok(()),
        Fault::Drop | Fault::Stall | Fault::Pings | Fault::Overload => events.truncate(events.len() - 4),
        Fault::Event(last) => {
            events.truncate(2);
            events.push(last.clone());
        }
        _ => {}
    }
    events.extend(
        (turn.fault == Fault::Overload).then(
            || json!({"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}),
        ),
    );
    let body: String = events
        .iter()
        .map(|event| format!("data: {}\n\n", event.as_str().map_or_else(|| event.to_string(), Into::into)))
        .collect();
    stream.write_all(b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\nconnection: close\r\n\r\n")?;
    let mut body = body.as_str();
    if let Fault::Thinks { seconds, pings } = turn.fault {
        let thought = body.find("hidden reasoning").unwrap();
        let (before, after) = body.split_at(thought + body[thought..].find("\n\n").unwrap() + 2);
        stream.write_all(before.as_bytes())?;
        for _ in 0..seconds * 5 {
            stream.write_all(if pings { b": ping\n\n" } else { b"" })?;
            std::thread::sleep(Duration::from_millis(200));
        }
        body = after;
    }
    body.as_bytes()
        .chunks(if turn.fault == Fault::ByteByByte { 1 } else { usize::MAX })
        .try_for_each(|chunk| stream.write_all(chunk))?;
    for _ in (0..600).filter(|_| turn.fault == Fault::Pings) {
        stream.write_all(b"data: {\"type\": \"ping\"}\n\n")?;
        std::thread::sleep(Duration::from_millis(100));
    }
    if turn.fault == Fault::Stall { stream.read(&mut [0]).map(drop) } else { Ok(()) }
}
