//! Codex's `~/.codex/sessions/**/rollout-*.jsonl`: the items of the Responses API, in order.

use super::transcript::{Item, Transcript, blocks, string, tag_of, text_of, texts};
use serde_json::{Value, json};

pub(super) fn read(rows: &[Value]) -> Option<Transcript> {
    rows.iter().find(|row| {
        matches!(string(&row["type"]), "session_meta" | "response_item") && row["payload"].is_object()
    })?;
    let mut transcript = Transcript { agent: "Codex", ..Transcript::default() };
    transcript.folder = rows.iter().find_map(|row| row["payload"]["cwd"].as_str()).map(str::to_owned);
    for row in rows {
        let payload = &row["payload"];
        match string(&row["type"]) {
            "response_item" if row["metadata"]["compaction_output"] != true => {
                add_item(payload, &mut transcript)
            }
            // A summary that OpenAI made is encrypted and has no message. The history before it then stays.
            "compacted" if !string(&payload["message"]).trim().is_empty() => {
                let message = string(&payload["message"]);
                let kept =
                    blocks(&payload["replacement_history"]).iter().filter(|item| item["role"] == "user");
                let mut parts: Vec<String> =
                    kept.map(said_by_user).filter(|said| !said.is_empty() && said != message).collect();
                parts.push(message.to_owned());
                transcript.items.push(Item::Summary(parts.join("\n\n")));
            }
            "event_msg" if payload["type"] == "thread_rolled_back" => {
                for _ in 0..payload["num_turns"].as_u64().unwrap_or_default() {
                    let Some(last) =
                        transcript.items.iter().rposition(|item| matches!(item, Item::Prompt(_)))
                    else {
                        break;
                    };
                    transcript.items.truncate(last);
                }
            }
            _ => {}
        }
    }
    Some(transcript)
}

fn add_item(item: &Value, transcript: &mut Transcript) {
    let name = string(&item["name"]);
    match string(&item["type"]) {
        "message" if item["role"] == "user" => transcript.add_prompt(said_by_user(item)),
        "message" if item["role"] == "assistant" => transcript.add_text(&text_of(&item["content"])),
        "function_call" => {
            let written = &item["arguments"];
            let parsed = serde_json::from_str(string(written)).ok().filter(Value::is_object);
            transcript.add_call(&item["call_id"], name, &parsed.unwrap_or_else(|| json!({"input": written})));
        }
        "custom_tool_call" => transcript.add_call(&item["call_id"], name, &json!({"input": item["input"]})),
        "local_shell_call" => transcript.add_call(&item["call_id"], "shell", &item["action"]),
        "function_call_output" | "custom_tool_call_output" => {
            transcript.add_result(&item["call_id"], &item["output"], false);
            transcript.items.push(Item::ReplyEnd);
        }
        _ => {}
    }
}

/// Codex sends instructions and the environment as the user too.
fn said_by_user(message: &Value) -> String {
    const OWN_TAGS: [&str; 6] = [
        "environment_context",
        "user_instructions",
        "turn_aborted",
        "user_shell_command",
        "skill",
        "subagent_notification",
    ];
    let kinds = blocks(&message["internal_chat_message_metadata_passthrough"]["content_item_kinds"]);
    if !kinds.is_empty() && kinds.iter().all(|kind| kind != "unknown" && !string(kind).starts_with("user.")) {
        return String::new();
    }
    let is_own = |text: &&str| {
        text.starts_with("# AGENTS.md instructions")
            || tag_of(text).is_some_and(|tag| OWN_TAGS.contains(&tag))
    };
    texts(&message["content"]).filter(|text| !is_own(text)).collect::<Vec<_>>().join("\n")
}
