//! The stream parser against recorded and made-up responses, split at arbitrary bytes.

use super::stream::{Delta, Parser, StreamEnd};
use crate::types::message::{Part, Reply};
use crate::types::settings::Wire;
use proptest::prelude::*;
use serde_json::{Value, json};
use std::path::{Path, PathBuf};

fn shared(folder: &str) -> Option<PathBuf> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared").join(folder);
    if !path.exists() {
        crate::base::testing::skip(&format!("no ../shared/{folder}"));
    }
    path.exists().then_some(path)
}

fn parse(wire: Wire, mut bytes: &[u8], mut next_size: impl FnMut() -> usize) -> (Reply, StreamEnd) {
    let mut shown = String::new();
    let mut emit = |delta| {
        if let Delta::Text(piece) = delta {
            shown += &piece;
        }
    };
    let mut parser = Parser::new((super::wire::format(wire).assembler)());
    while !bytes.is_empty() {
        let (chunk, rest) = bytes.split_at(next_size().min(bytes.len()));
        parser.push(chunk, &mut emit);
        bytes = rest;
    }
    let (reply, ending) = parser.finish(&mut emit);
    assert_eq!(shown, reply.text());
    (reply, ending)
}

/// Parses whole, byte by byte, in random pieces and with CRLF, and checks that all agree.
fn parse_every_way(wire: Wire, bytes: &[u8]) -> (Reply, StreamEnd) {
    let whole = parse(wire, bytes, || usize::MAX);
    assert_eq!(parse(wire, bytes, || 1), whole);
    let mut random = fastrand::Rng::with_seed(7);
    let crlf = String::from_utf8_lossy(bytes).replace("\r\n", "\n").replace('\n', "\r\n");
    for source in [bytes, crlf.as_bytes()].repeat(5) {
        assert_eq!(parse(wire, source, || random.usize(1..200)), whole);
    }
    whole
}

fn calls(reply: &Reply) -> Value {
    reply.calls().map(|call| json!({"name": call.name, "arguments": call.parsed_arguments().ok()})).collect()
}

#[test]
fn hosted_streams_match_their_index() {
    let Some(folder) = shared("streams") else { return };
    let index: Vec<Value> =
        serde_json::from_slice(&std::fs::read(folder.join("index.json")).unwrap()).unwrap();
    assert!(!index.is_empty());
    for case in index {
        let file = case["file"].as_str().unwrap();
        let wire = if case["dialect"] == "anthropic" { Wire::Anthropic } else { Wire::OpenAi };
        let (reply, ending) = parse_every_way(wire, &std::fs::read(folder.join(file)).unwrap());
        assert_eq!(reply.text(), case["text"], "{file}");
        assert_eq!(calls(&reply), case["tool_calls"], "{file}");
        assert_eq!(json!(reply.stop), case["stop"], "{file}");
        match ending {
            StreamEnd::Error(error) => assert_eq!(error["message"], case["error"], "{file}"),
            other => assert_eq!((other, &case["error"]), (StreamEnd::Complete, &Value::Null), "{file}"),
        }
        if file == "anthropic-thinking-signature.sse" {
            assert!(
                matches!(&reply.parts[0], Part::Kept(block) if block["signature"].as_str().unwrap().len() > 100)
            );
        }
    }
}

#[test]
fn llama_streams_parse() {
    let Some(folder) = shared("streams-llama") else { return };
    let read = |wire, file: &str| parse_every_way(wire, &std::fs::read(folder.join(file)).unwrap());
    for (wire, file) in [(Wire::OpenAi, "tool-call.sse"), (Wire::Anthropic, "anthropic-tool-call.sse")] {
        let (reply, ending) = read(wire, file);
        assert_eq!(calls(&reply), json!([{"name": "read_file", "arguments": {"path": "README.md"}}]));
        assert_eq!((ending, reply.usage.prompt(), reply.usage.output), (StreamEnd::Complete, 128, 34));
    }
    let (reply, _) = read(Wire::OpenAi, "text.sse");
    assert!(reply.text().ends_with("famous for") && reply.ran_out_of_tokens());
    let (reply, ending) = read(Wire::OpenAi, "ollama-overflow.sse");
    assert_eq!((ending, reply.parts.len(), reply.usage.prompt()), (StreamEnd::Complete, 0, 2048));
    let overflow = serde_json::from_slice(&std::fs::read(folder.join("overflow.json")).unwrap()).unwrap();
    let failure = super::refusal::Refusal::new("p", Some(400), &Default::default(), &overflow)
        .into_failure(Default::default());
    assert_eq!(failure.kind, super::FailureKind::Overflow { window: overflow["error"]["n_ctx"].as_u64() });
}

fn sse(events: impl IntoIterator<Item = Value>) -> Vec<u8> {
    events.into_iter().map(|event| format!("data: {event}\n\n")).collect::<String>().into_bytes()
}

#[test]
fn calls_without_an_index_are_told_apart_by_id() {
    let piece = |call: Value| json!({"choices": [{"delta": {"tool_calls": [call]}}]});
    let bytes = sse([
        piece(
            json!({"id": "a", "function": {"name": "read", "arguments": "{\"path\":"}, "extra_content": {"google": 1}}),
        ),
        piece(json!({"function": {"arguments": "\"x\"}"}})),
        piece(json!({"id": "b", "function": {"name": "search", "arguments": "{}"}})),
        piece(json!({"function": {"name": "search", "arguments": "{}"}})),
        json!({"choices": [{"finish_reason": "stop"}]}),
    ]);
    let (reply, _) = parse_every_way(Wire::OpenAi, &bytes);
    assert_eq!(
        calls(&reply),
        json!([{"name": "read", "arguments": {"path": "x"}}, {"name": "search", "arguments": {}}, {"name": "search", "arguments": {}}])
    );
    assert_eq!(reply.calls().next().unwrap().extra, Some(json!({"google": 1})));
}

fn call_stream(wire: Wire, text: &str) -> Vec<u8> {
    let arguments = json!({"content": text}).to_string();
    let pieces = arguments.chars().map(String::from);
    match wire {
        Wire::Anthropic => sse([json!({"type": "content_block_start", "index": 0, "content_block": {"type": "tool_use", "id": "t", "name": "write", "input": {}}})]
            .into_iter()
            .chain(pieces.map(|piece| json!({"type": "content_block_delta", "index": 0, "delta": {"partial_json": piece}})))
            .chain([json!({"type": "content_block_stop", "index": 0}), json!({"type": "message_delta", "delta": {"stop_reason": "tool_use"}})])),
        Wire::Responses => {
            let item = |arguments: &str| json!({"type": "function_call", "call_id": "t", "name": "write", "arguments": arguments});
            let begun = json!({"type": "response.output_item.added", "output_index": 0, "item": item("")});
            let deltas = pieces.map(|piece| json!({"type": "response.function_call_arguments.delta", "output_index": 0, "delta": piece}));
            let done = json!({"type": "response.output_item.done", "output_index": 0, "item": item(&arguments)});
            sse([begun].into_iter().chain(deltas).chain([done, json!({"type": "response.completed", "response": {}})]))
        }
        Wire::OpenAi => sse(pieces
            .map(|piece| json!({"choices": [{"delta": {"tool_calls": [{"index": 0, "id": "t", "function": {"name": "write", "arguments": piece}}]}}]}))
            .chain([json!({"choices": [{"finish_reason": "tool_calls"}]})])),
    }
}

#[test]
fn a_reply_may_have_so_many_bytes_and_parts_on_every_wire() {
    let ending = |wire: Wire, events: Vec<Value>| parse(wire, &sse(events), || 1 << 16).1;
    let piece = "x".repeat(1 << 20);
    for wire in [Wire::Anthropic, Wire::OpenAi, Wire::Responses] {
        let begun = |index: usize| match wire {
            Wire::Anthropic => {
                json!({"type": "content_block_start", "index": index, "content_block": {"type": "tool_use"}})
            }
            Wire::OpenAi => json!({"choices": [{"delta": {"tool_calls": [{"index": index}]}}]}),
            Wire::Responses => {
                json!({"type": "response.output_item.added", "output_index": index, "item": {"type": "function_call"}})
            }
        };
        let more = match wire {
            Wire::Anthropic => {
                json!({"type": "content_block_delta", "index": 0, "delta": {"partial_json": piece}})
            }
            Wire::OpenAi => {
                json!({"choices": [{"delta": {"tool_calls": [{"index": 0, "function": {"arguments": piece}}]}}]})
            }
            Wire::Responses => {
                json!({"type": "response.function_call_arguments.delta", "output_index": 0, "delta": piece})
            }
        };
        let of_megabytes = |count| ending(wire, [vec![begun(0)], vec![more.clone(); count]].concat());
        assert_eq!([of_megabytes(3), of_megabytes(5)], [StreamEnd::Cut, StreamEnd::TooLong]);
        assert_eq!(ending(wire, (0..10_002).map(begun).collect()), StreamEnd::TooLong);
        assert_eq!(ending(wire, vec![json!({"delta": piece.repeat(9)})]), StreamEnd::TooLong);
    }
}

proptest! {
    #![proptest_config(crate::base::testing::seeded(64))]
    #[test]
    fn a_call_arrives_exactly_or_the_stream_is_cut(text in "\\PC{0,12}", size in 1..40usize, cut in 0.0..1.0f64) {
        for wire in [Wire::Anthropic, Wire::OpenAi, Wire::Responses] {
            let bytes = call_stream(wire, &text);
            let (reply, ending) = parse(wire, &bytes, || size);
            prop_assert_eq!(ending, StreamEnd::Complete);
            prop_assert_eq!(calls(&reply), json!([{"name": "write", "arguments": {"content": text}}]));
            let kept = ((bytes.len() - 2) as f64 * cut) as usize;
            prop_assert_eq!(parse(wire, &bytes[..kept], || size).1, StreamEnd::Cut);
        }
    }

    #[test]
    fn damaged_streams_parse_the_same_however_split(position in 0.0..1.0f64, junk in "[\\[\\]{}\",:0a\\n]{1,3}") {
        for wire in [Wire::Anthropic, Wire::OpenAi, Wire::Responses] {
            let mut bytes = call_stream(wire, "abc");
            let at = (bytes.len() as f64 * position) as usize;
            bytes.splice(at..at, junk.bytes());
            prop_assert_eq!(parse(wire, &bytes, || 1), parse(wire, &bytes, || usize::MAX));
        }
    }
}
