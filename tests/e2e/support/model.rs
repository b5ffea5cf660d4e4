//! A scripted model, in both wire formats, with the faults of a real one and of a phone's network.

use super::{http, strict};
use serde_json::{Value, json};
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
}

#[derive(Clone, Default)]
pub(crate) struct Turn {
    text: String,
    calls: Vec<(String, String)>,
    fault: Fault,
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

    pub(crate) fn with(self, fault: Fault) -> Self {
        Self { fault, ..self }
    }
}

#[derive(Default)]
struct Seen {
    requests: Vec<Value>,
    violations: Vec<String>,
}

/// Dropping it fails the test if any request was one that the real API rejects.
pub(crate) struct Model {
    pub(crate) url: String,
    seen: Arc<Mutex<Seen>>,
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
            let is_anthropic = request.path == "/v1/messages";
            let has_key =
                request.header("x-api-key") == KEY && request.header("anthropic-version") == "2023-06-01";
            if !(has_key || (!is_anthropic && request.header("authorization") == format!("Bearer {KEY}"))) {
                return http::respond(
                    stream,
                    401,
                    "request-id: req_1\r\n",
                    error("authentication_error", "invalid key").as_bytes(),
                );
            } else if request.path == "/v1/models" {
                return http::respond(
                    stream,
                    200,
                    "",
                    br#"{"data": [{"id": "live-one"}, {"id": "live-two"}]}"#,
                );
            } else if !is_anthropic && request.path != "/v1/chat/completions" {
                return http::respond(stream, 404, "", b"");
            }
            let body: Value = serde_json::from_slice(&request.body).unwrap();
            shared.lock().unwrap().requests.push(body.clone());
            if let Err(why) = if is_anthropic { strict::anthropic(&body) } else { strict::openai(&body) } {
                http::respond(stream, 400, "", error("invalid_request_error", &why).as_bytes());
                return shared.lock().unwrap().violations.push(why);
            }
            let turn = answer.lock().unwrap()(&body);
            let tokens = request.body.len() / 4;
            let _ = send(
                stream,
                &turn,
                if is_anthropic {
                    anthropic_events(&turn, &body, tokens)
                } else {
                    openai_events(&turn, tokens)
                },
            );
        });
        Self { url, seen }
    }

    pub(crate) fn requests(&self) -> Vec<Value> {
        self.seen.lock().unwrap().requests.clone()
    }

    pub(crate) fn last(&self) -> String {
        self.requests().last().unwrap()["messages"].to_string()
    }

    /// The tool results in the last request.
    pub(crate) fn results(&self) -> Vec<String> {
        Self::results_in(self.requests().last().unwrap())
    }

    pub(crate) fn results_in(request: &Value) -> Vec<String> {
        let messages = request["messages"].as_array().unwrap().iter();
        let blocks =
            messages.flat_map(|message| message["content"].as_array().into_iter().flatten().chain([message]));
        let results = blocks
            .filter(|block| block["type"] == "tool_result" || block["role"] == "tool")
            .map(|result| &result["content"]);
        results.map(|content| content.as_str().or(content[0]["text"].as_str()).unwrap().to_owned()).collect()
    }
}

fn pieces(text: &str) -> Vec<String> {
    let chars: Vec<char> = text.chars().collect();
    chars.chunks(7.max(chars.len() / 50)).map(String::from_iter).collect()
}

fn argument_pieces(turn: &Turn, arguments: &str) -> Vec<String> {
    pieces(if turn.fault == Fault::OutOfTokens { &arguments[..arguments.len() - 4] } else { arguments })
}

fn anthropic_events(turn: &Turn, request: &Value, tokens: usize) -> Vec<Value> {
    let signature = strict::signature(request, request["messages"].as_array().unwrap().len());
    let mut blocks = vec![(
        json!({"type": "thinking", "thinking": ""}),
        vec![json!({"thinking": "hidden reasoning"}), json!({"signature": signature})],
    )];
    blocks.push((
        json!({"type": "text", "text": ""}),
        pieces(&turn.text).iter().map(|piece| json!({"text": piece})).collect(),
    ));
    for (name, arguments) in &turn.calls {
        let start = json!({"type": "tool_use", "id": format!("toolu_{}", fastrand::u64(..)), "name": name, "input": {}});
        blocks.push((
            start,
            argument_pieces(turn, arguments).iter().map(|piece| json!({"partial_json": piece})).collect(),
        ));
    }
    let mut events = vec![
        json!({"type": "message_start", "message": {"usage": {"input_tokens": tokens}}}),
        json!({"type": "ping"}),
    ];
    for (index, (start, deltas)) in blocks.into_iter().enumerate() {
        events.push(json!({"type": "content_block_start", "index": index, "content_block": start}));
        events.extend(
            deltas
                .into_iter()
                .map(|delta| json!({"type": "content_block_delta", "index": index, "delta": delta})),
        );
        events.push(json!({"type": "content_block_stop", "index": index}));
    }
    let stop = if turn.fault == Fault::OutOfTokens {
        "max_tokens"
    } else if turn.calls.is_empty() {
        "end_turn"
    } else {
        "tool_use"
    };
    events.extend([
        json!({"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": 20}}),
        json!({"type": "message_stop"}),
    ]);
    events
}

fn openai_events(turn: &Turn, tokens: usize) -> Vec<Value> {
    let mut deltas = vec![json!({"role": "assistant", "reasoning_content": "hidden reasoning"})];
    deltas.extend(pieces(&turn.text).iter().map(|piece| json!({"content": piece})));
    for (index, (name, arguments)) in turn.calls.iter().enumerate() {
        // The same ids in every reply, as some servers send them.
        let extra = json!({"google": {"thought_signature": "kept"}});
        deltas.push(json!({"tool_calls": [{"index": index, "id": format!("call.{index}"), "function": {"name": name}, "extra_content": extra}]}));
        deltas.extend(
            argument_pieces(turn, arguments)
                .iter()
                .map(|piece| json!({"tool_calls": [{"index": index, "function": {"arguments": piece}}]})),
        );
    }
    let stop = if turn.fault == Fault::OutOfTokens {
        "length"
    } else if turn.calls.is_empty() {
        "stop"
    } else {
        "tool_calls"
    };
    let ending = [
        json!({"choices": [{"finish_reason": stop}]}),
        json!({"choices": [], "usage": {"prompt_tokens": tokens, "completion_tokens": 20}}),
        json!("[DONE]"),
    ];
    deltas.into_iter().map(|delta| json!({"choices": [{"delta": delta}]})).chain(ending).collect()
}

fn send(stream: &mut TcpStream, turn: &Turn, mut events: Vec<Value>) -> std::io::Result<()> {
    match &turn.fault {
        Fault::Answer(status, headers, body) => {
            http::respond(stream, *status, headers, body.as_bytes());
            return Ok(());
        }
        Fault::Reset => return Ok(()),
        Fault::Drop | Fault::Stall | Fault::Pings | Fault::Overload => events.truncate(events.len() - 4),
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
    body.as_bytes()
        .chunks(if turn.fault == Fault::ByteByByte { 1 } else { usize::MAX })
        .try_for_each(|chunk| stream.write_all(chunk))?;
    for _ in (0..600).filter(|_| turn.fault == Fault::Pings) {
        stream.write_all(b"data: {\"type\": \"ping\"}\n\n")?;
        std::thread::sleep(Duration::from_millis(100));
    }
    if turn.fault == Fault::Stall { stream.read(&mut [0]).map(drop) } else { Ok(()) }
}
