//! What the real APIs reject.

use serde_json::{Value, json};
use std::collections::HashSet;

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

macro_rules! require {
    ($holds:expr, $($why:tt)*) => {
        if !$holds {
            return Err(format!($($why)*));
        }
    };
}

/// Binds a thinking block to the system prompt, the tools and the first `count` messages.
pub(super) fn signature(body: &Value, count: usize) -> String {
    let covered = json!([body["system"], body["tools"], &items(&body["messages"])[..count]]).to_string();
    let covered = covered.replace(r#","cache_control":{"type":"ephemeral"}"#, "");
    // Fixtures store signatures, and std's hasher may change with the compiler.
    let digest = ring::digest::digest(&ring::digest::SHA256, covered.as_bytes());
    format!("sig{:x}", u64::from_be_bytes(digest.as_ref()[..8].try_into().unwrap()))
}

pub(super) fn anthropic(body: &Value) -> Result<(), String> {
    let messages = items(&body["messages"]);
    require!(
        body["model"].is_string() && body["max_tokens"].as_u64() > Some(0) && body["stream"] == true,
        "a required field is missing"
    );
    require!(body.get("temperature").is_none(), "temperature is not allowed");
    require!(
        messages.last().is_some_and(|last| last["role"] == "user") && messages[0]["role"] == "user",
        "it must start and end with the user"
    );
    require!(body.to_string().matches(r#""cache_control":{"#).count() <= 4, "over 4 cache marks");
    require!(
        items(&body["tools"]).iter().all(|tool| tool["input_schema"]["type"] == "object"),
        "a schema is no object"
    );
    let (mut owed, mut ids): (Vec<&Value>, _) = (Vec::new(), HashSet::new());
    for (index, message) in messages.iter().enumerate() {
        let blocks = items(&message["content"]);
        require!(
            blocks.last().is_some_and(|last| last["type"] != "thinking"),
            "message {index} is empty or ends in thinking"
        );
        let results = |blocks: &[Value]| blocks.iter().filter(|block| block["type"] == "tool_result").count();
        let leading: Vec<&Value> =
            blocks.iter().take(owed.len()).map(|block| &block["tool_use_id"]).collect();
        require!(
            leading == owed && results(blocks) == owed.len(),
            "message {index} does not start with one result for each call"
        );
        owed.clear();
        for block in blocks {
            match block["type"].as_str().unwrap_or_default() {
                "text" => require!(!block["text"].as_str().unwrap().trim().is_empty(), "blank text"),
                "tool_result" => {
                    require!(block["is_error"] != true || block["content"] != "", "an empty error")
                }
                "thinking" => require!(
                    block["signature"] == signature(body, index),
                    "thinking is bound to a different conversation"
                ),
                "image" => require!(
                    block["source"]["data"].as_str().unwrap().len() < 5 << 20,
                    "the image is too large"
                ),
                "tool_use" => {
                    let id = block["id"].as_str().unwrap();
                    let is_plain =
                        id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
                    require!(
                        is_plain && !id.is_empty() && ids.insert(id) && block["input"].is_object(),
                        "bad tool_use {id}"
                    );
                    owed.push(&block["id"]);
                }
                other => return Err(format!("unknown block {other}")),
            }
        }
    }
    Ok(())
}

/// The model's name says whose quirks apply.
pub(super) fn openai(body: &Value) -> Result<(), String> {
    let (messages, model) = (items(&body["messages"]), body["model"].as_str().unwrap_or_default());
    let is = |provider: &str| model.starts_with(provider);
    require!(body["stream"] == true && !model.is_empty(), "a required field is missing");
    require!(
        !is("gpt-5.6")
            || (body.get("max_tokens").is_none()
                && (body["tools"].is_null() || body["reasoning_effort"] == "none")),
        "not for gpt-5.6"
    );
    require!(!is("mistral") || body.get("stream_options").is_none(), "unknown field stream_options");
    let mut owed: Vec<&Value> = Vec::new();
    for (index, message) in messages.iter().enumerate() {
        if message["role"] == "tool" {
            require!(owed.first() == Some(&&message["tool_call_id"]), "message {index} answers no call");
            owed.remove(0);
            continue;
        }
        require!(owed.is_empty(), "a call before message {index} has no result");
        require!(
            !(is("mistral") && message["role"] == "user" && messages[index - 1]["role"] == "tool"),
            "user after tool"
        );
        if message["role"] == "assistant" {
            require!(
                !is("deepseek") || message["reasoning_content"].is_string(),
                "reasoning_content is missing"
            );
            require!(
                !(is("openai/") || is("mistral")) || message.get("reasoning_content").is_none(),
                "unknown field reasoning_content"
            );
            require!(
                message["content"].as_str().is_some_and(|text| !text.is_empty())
                    || message["tool_calls"].is_array(),
                "an empty message"
            );
        }
        for call in items(&message["tool_calls"]) {
            require!(
                call["function"]["arguments"]
                    .as_str()
                    .is_some_and(|text| serde_json::from_str::<Value>(text).is_ok()),
                "arguments do not parse"
            );
            require!(!is("mistral") || call["id"].as_str().unwrap().len() == 9, "an id is not 9 characters");
            require!(
                !is("gemini") || call["extra_content"]["google"]["thought_signature"] == "kept",
                "thought_signature is missing"
            );
            owed.push(&call["id"]);
        }
    }
    require!(
        owed.is_empty() && messages.last().is_some_and(|last| last["role"] != "assistant"),
        "it must end with the user or a result"
    );
    Ok(())
}
