//! A scripted turn as the events of each wire format.

use super::model::{Fault, Turn};
use super::strict;
use serde_json::{Value, json};

const THOUGHT: &str = "hidden reasoning";
const FOUND: &str = "https://docs.example.org/zones";

fn pieces(text: &str) -> Vec<String> {
    let chars: Vec<char> = text.chars().collect();
    chars.chunks(7.max(chars.len() / 50)).map(String::from_iter).collect()
}

fn argument_pieces(turn: &Turn, arguments: &str) -> Vec<String> {
    pieces(if turn.fault == Fault::OutOfTokens { &arguments[..arguments.len() - 4] } else { arguments })
}

pub(super) fn anthropic(turn: &Turn, request: &Value, tokens: usize) -> Vec<Value> {
    let signature = strict::signature(request, request["messages"].as_array().unwrap().len());
    let mut blocks = vec![(
        json!({"type": "thinking", "thinking": ""}),
        vec![json!({"thinking": THOUGHT}), json!({"signature": signature})],
    )];
    let mut text: Vec<Value> = pieces(&turn.text).iter().map(|piece| json!({"text": piece})).collect();
    let found = |id: &Value| {
        let result =
            json!({"type": "web_search_result", "url": FOUND, "title": "Zones", "encrypted_content": "page"});
        (json!({"type": "web_search_tool_result", "tool_use_id": id, "content": [result]}), Vec::new())
    };
    let last = request["messages"].as_array().unwrap().last().unwrap();
    if last["role"] == "assistant" {
        blocks = vec![found(&last["content"].as_array().unwrap().last().unwrap()["id"])];
    }
    if let Some(query) = &turn.search {
        let id = json!(format!("srvtoolu_{}", fastrand::u64(..)));
        let start = json!({"type": "server_tool_use", "id": id, "name": "web_search", "input": {}});
        blocks.push((start, vec![json!({"partial_json": json!({"query": query}).to_string()})]));
        if turn.fault != Fault::Ends("pause_turn") {
            blocks.push(found(&id));
            let citation = json!({"type": "web_search_result_location", "url": FOUND, "title": "Zones", "encrypted_index": "i", "cited_text": "UTC"});
            text.push(json!({"citation": citation}));
        }
    }
    blocks.push((json!({"type": "text", "text": ""}), text));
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
    let stop = stop_word(turn, ["max_tokens", "end_turn", "tool_use"]);
    events.extend([
        json!({"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": 20}}),
        json!({"type": "message_stop"}),
    ]);
    events
}

pub(super) fn chat(turn: &Turn, tokens: usize) -> Vec<Value> {
    let mut deltas = vec![json!({"role": "assistant", "reasoning_content": THOUGHT})];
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
    if turn.search.is_some() {
        deltas.push(json!({"annotations": [{"type": "url_citation", "url_citation": {"url": FOUND}}]}));
    }
    let stop = stop_word(turn, ["length", "stop", "tool_calls"]);
    let ending = [
        json!({"choices": [{"finish_reason": stop}]}),
        json!({"choices": [], "usage": {"prompt_tokens": tokens, "completion_tokens": 20}}),
        json!("[DONE]"),
    ];
    deltas.into_iter().map(|delta| json!({"choices": [{"delta": delta}]})).chain(ending).collect()
}

fn stop_word(turn: &Turn, [out_of_tokens, finished, calls]: [&'static str; 3]) -> &'static str {
    match turn.fault {
        Fault::Ends(word) => word,
        Fault::OutOfTokens => out_of_tokens,
        _ if turn.calls.is_empty() => finished,
        _ => calls,
    }
}

pub(super) fn responses(turn: &Turn, request: &Value, tokens: usize) -> Vec<Value> {
    let number = fastrand::u64(..);
    let reasoning = json!({
        "type": "reasoning", "id": format!("rs_{number}"), "summary": [{"type": "summary_text", "text": THOUGHT}],
        "encrypted_content": strict::encrypted(request, number),
    });
    let mut items = vec![(reasoning, "reasoning_summary_text", vec![THOUGHT.to_owned()])];
    if let Some(query) = &turn.search {
        let action = json!({"type": "search", "query": query});
        items.push((json!({"type": "web_search_call", "id": format!("ws_{number}"), "status": "completed", "action": action}), "", Vec::new()));
    }
    if !turn.text.is_empty() {
        let cited =
            json!({"type": "url_citation", "url": FOUND, "title": "Zones", "start_index": 0, "end_index": 1});
        let content = json!([{"type": "output_text", "text": turn.text, "annotations": Vec::from_iter(turn.search.as_ref().map(|_| cited))}]);
        let phase = if turn.calls.is_empty() { "final_answer" } else { "commentary" };
        let message = json!({"type": "message", "id": format!("msg_{number}"), "role": "assistant", "status": "completed", "phase": phase, "content": content});
        items.push((message, "output_text", pieces(&turn.text)));
    }
    for (index, (name, arguments)) in turn.calls.iter().enumerate() {
        let sent = argument_pieces(turn, arguments);
        let mut call = json!({
            "type": "function_call", "id": format!("fc_{number}"), "call_id": format!("call_{number}_{index}"), "name": name,
            "arguments": sent.concat(), "status": if turn.fault == Fault::OutOfTokens { "incomplete" } else { "completed" },
        });
        if request["tools"][0]["type"] == "namespace" {
            call["namespace"] = request["tools"][0]["name"].clone();
        }
        items.push((call, "function_call_arguments", sent));
    }
    let mut events =
        vec![json!({"type": "response.created", "response": {"status": "in_progress", "error": null}})];
    for (index, (item, kind, deltas)) in items.into_iter().enumerate() {
        let begun = json!({"type": item["type"], "id": item["id"], "name": item["name"], "encrypted_content": "partial"});
        events.push(json!({"type": "response.output_item.added", "output_index": index, "item": begun}));
        events.extend(deltas.iter().map(
            |delta| json!({"type": format!("response.{kind}.delta"), "output_index": index, "delta": delta}),
        ));
        events.push(json!({"type": "response.output_item.done", "output_index": index, "item": item}));
    }
    let usage =
        json!({"input_tokens": tokens, "input_tokens_details": {"cached_tokens": 100}, "output_tokens": 20});
    events.push(match stop_word(turn, ["max_output_tokens", "", ""]) {
        "" => json!({"type": "response.completed", "response": {"status": "completed", "usage": usage}}),
        reason => json!({"type": "response.incomplete", "response": {"incomplete_details": {"reason": reason}, "usage": usage}}),
    });
    events
}
