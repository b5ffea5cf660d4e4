//! pi's `~/.pi/agent/sessions/*/*.jsonl`: a header, then a tree of entries.

use super::transcript::{Item, Transcript, blocks, last_branch, string, text_of};
use serde_json::{Value, json};
use std::collections::HashMap;

pub(super) fn read(rows: &[Value]) -> Option<Transcript> {
    let (header, entries) = rows.split_first()?;
    // An export of thumb's starts with a `session` too, which has a `repo`.
    if header["type"] != "session" || header.get("repo").is_some() {
        return None;
    }
    let mut transcript = Transcript { agent: "pi", ..Transcript::default() };
    transcript.folder = header["cwd"].as_str().map(str::to_owned);
    let named = entries.iter().rev().find(|entry| entry["type"] == "session_info");
    transcript.title = named.and_then(|entry| entry["name"].as_str()).map(str::to_owned);
    let entries: Vec<&Value> = entries.iter().collect();
    // The first version of the format was a list.
    let is_tree = entries.iter().any(|entry| entry.get("parentId").is_some());
    let branch =
        if is_tree { last_branch(&entries, "id", |entry| entry["parentId"].as_str()) } else { entries };
    let mut starts = HashMap::new();
    for entry in branch {
        starts.insert(string(&entry["id"]), transcript.items.len());
        let summary = || string(&entry["summary"]).to_owned();
        match string(&entry["type"]) {
            "message" => add_message(&entry["message"], &mut transcript),
            "compaction" => {
                let first_kept = entry["firstKeptEntryId"].as_str().and_then(|id| starts.get(id).copied());
                let at = first_kept.unwrap_or(transcript.items.len());
                transcript.items.insert(at, Item::Summary(summary()));
                starts.values_mut().filter(|start| **start >= at).for_each(|start| *start += 1);
            }
            "branch_summary" => transcript.items.push(Item::Note(summary())),
            _ => {}
        }
    }
    Some(transcript)
}

fn add_message(message: &Value, transcript: &mut Transcript) {
    let content = &message["content"];
    match string(&message["role"]) {
        "user" => transcript.add_prompt(text_of(content)),
        "assistant" => {
            for block in blocks(content) {
                match string(&block["type"]) {
                    "text" => transcript.add_text(string(&block["text"])),
                    "toolCall" => {
                        transcript.add_call(&block["id"], string(&block["name"]), &block["arguments"])
                    }
                    _ => {}
                }
            }
            transcript.items.push(Item::ReplyEnd);
        }
        "toolResult" => transcript.add_result(&message["toolCallId"], content, message["isError"] == true),
        // The user's own `!COMMAND`.
        "bashExecution" if message["excludeFromContext"] != true => {
            let id = json!(crate::base::text::new_id());
            transcript.add_call(&id, "bash", &json!({"command": message["command"]}));
            transcript.add_result(&id, &message["output"], message["exitCode"] != 0);
            transcript.items.push(Item::ReplyEnd);
        }
        _ => {}
    }
}
