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

/// A reply that was paused in a search.
fn is_searching(message: &Value) -> bool {
    items(&message["content"]).last().is_some_and(|last| last["type"] == "server_tool_use")
}

fn thinking_settings(body: &Value) -> Result<(), String> {
    let (model, kind) = (body["model"].as_str().unwrap(), &body["thinking"]["type"]);
    let max_tokens = body["max_tokens"].as_u64();
    if model.contains("-4-5") {
        require!(kind != "adaptive" && body.get("output_config").is_none(), "{model} takes only a budget");
        require!(max_tokens <= Some(64_000), "max_tokens is too large");
    } else if model.contains("-5") {
        require!(
            kind != "enabled" && (kind != "disabled" || model.contains("haiku")),
            "{model} takes no {kind}"
        );
        require!(max_tokens <= Some(128_000), "max_tokens is too large");
    }
    if kind == "enabled" {
        let budget = body["thinking"]["budget_tokens"].as_u64();
        require!(Some(1024) <= budget && budget < max_tokens, "a bad budget");
        let messages = items(&body["messages"]);
        let is_prompt =
            |message: &Value| message["role"] == "user" && message["content"][0]["type"] != "tool_result";
        let turn = messages.get(messages.iter().rposition(is_prompt).unwrap() + 1);
        require!(
            turn.is_none_or(|first| first["content"][0]["type"] == "thinking"),
            "the turn must start with thinking"
        );
    }
    Ok(())
}

pub(super) fn anthropic(body: &Value) -> Result<(), String> {
    let messages = items(&body["messages"]);
    require!(
        body["model"].is_string() && body["max_tokens"].as_u64() > Some(0) && body["stream"] == true,
        "a required field is missing"
    );
    require!(body.get("temperature").is_none(), "temperature is not allowed");
    require!(
        messages.last().is_some_and(|last| last["role"] == "user" || is_searching(last))
            && messages[0]["role"] == "user",
        "it must start and end with the user"
    );
    require!(body.to_string().matches(r#""cache_control":{"#).count() <= 4, "over 4 cache marks");
    require!(
        items(&body["tools"])
            .iter()
            .all(|tool| tool["input_schema"]["type"] == "object" || tool["type"] == "web_search_20250305"),
        "a schema is no object"
    );
    thinking_settings(body)?;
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
                "server_tool_use" => require!(
                    (index + 1 == messages.len() && is_searching(message))
                        || blocks.iter().any(|result| result["tool_use_id"] == block["id"]),
                    "a search has no result"
                ),
                "web_search_tool_result" => {
                    require!(
                        block["content"][0]["encrypted_content"] == "page",
                        "a search's result was changed"
                    )
                }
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
    require!(
        !is("gpt-6") || body["tools"].is_null() || body["reasoning_effort"] == "none",
        "tools need /v1/responses"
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
                !is("gemini")
                    || ["kept", "skip_thought_signature_validator"]
                        .iter()
                        .any(|signature| call["extra_content"]["google"]["thought_signature"] == *signature),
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

/// Only the model that wrote it can read it.
pub(super) fn encrypted(body: &Value, number: u64) -> String {
    format!("encrypted-{number}-by-{}", body["model"].as_str().unwrap())
}

/// `is_plan` is for the token of a ChatGPT sign-in.
pub(super) fn responses(body: &Value, is_plan: bool) -> Result<(), String> {
    let model = body["model"].as_str().unwrap_or_default();
    let known =
        "model input instructions tools stream store max_output_tokens reasoning include prompt_cache_key";
    for field in body.as_object().unwrap().keys() {
        require!(known.split(' ').any(|name| name == field), "Unknown parameter: {field}");
    }
    require!(body["stream"] == true && body["store"] == false, "it must stream, and store nothing");
    require!(
        body.get("max_output_tokens").is_none_or(|most| !is_plan && most.as_u64() >= Some(16)),
        "bad max_output_tokens"
    );
    let always_thinks = model.contains("astra") || model.contains("6.2-sol");
    require!(!always_thinks || body["reasoning"]["effort"] != "none", "{model} takes no effort none");
    require!(!model.starts_with("gpt-4") || body.get("reasoning").is_none(), "{model} does not reason");
    for tool in items(&body["tools"]).iter().filter(|tool| tool["type"] != "web_search") {
        require!(
            is_plan == (tool["type"] == "namespace"),
            "only a plan takes a namespace, and it takes nothing else"
        );
        let functions = if is_plan { items(&tool["tools"]) } else { std::slice::from_ref(tool) };
        require!(
            functions.iter().all(|function| function["name"].is_string() && function["strict"] == false),
            "a bad function"
        );
    }
    let input = items(&body["input"]);
    let (mut owed, mut reasoning) = (HashSet::new(), None);
    for (index, item) in input.iter().enumerate() {
        let number = item["id"].as_str().map(|id| id.split_once('_').unwrap().1.parse::<u64>().unwrap());
        match item["type"].as_str().unwrap_or("message") {
            "reasoning" => {
                require!(
                    item["encrypted_content"] == encrypted(body, number.unwrap()),
                    "the encrypted content could not be verified"
                );
                require!(
                    input.get(index + 1).is_some_and(|next| next["id"].is_string()),
                    "reasoning lacks its following item"
                );
                reasoning = number;
            }
            "function_call" => {
                require!(
                    !is_plan || item["namespace"] == body["tools"][0]["name"],
                    "a call has no namespace"
                );
                require!(
                    owed.insert(item["call_id"].as_str().unwrap()) && item["arguments"].is_string(),
                    "a bad call"
                );
            }
            "function_call_output" => {
                require!(owed.remove(item["call_id"].as_str().unwrap()), "an output has no call")
            }
            "message" if item["role"] == "assistant" => {
                require!(number.is_none() || item["phase"].is_string(), "the phase was dropped")
            }
            "message" => require!(
                item["role"] == "user" && owed.is_empty(),
                "a system message, or a call with no output"
            ),
            "web_search_call" => {}
            other => return Err(format!("unknown item {other}")),
        }
        require!(number.is_none() || number == reasoning, "item {index} was provided without its reasoning");
    }
    require!(owed.is_empty(), "No tool output found for a function call");
    Ok(())
}
