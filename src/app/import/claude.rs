//! Claude Code's `~/.claude/projects/*/*.jsonl`: a row for each block of a message, among much bookkeeping.

use super::transcript::{Item, Transcript, blocks, last_branch, string, tag_of, text_of, texts};
use serde_json::Value;
use std::collections::HashMap;

pub(super) fn read(rows: &[Value]) -> Option<Transcript> {
    let is_message =
        |row: &&Value| matches!(string(&row["type"]), "user" | "assistant") && row["message"].is_object();
    rows.iter().find(is_message)?;
    let mut transcript = Transcript { agent: "Claude Code", ..Transcript::default() };
    transcript.title = rows.iter().rev().find_map(|row| row["customTitle"].as_str()).map(str::to_owned);
    transcript.folder = rows.iter().find_map(|row| row["cwd"].as_str()).map(str::to_owned);
    // The rest are a subagent's, whose answer is in the result of the call that started it.
    let mut own: Vec<&Value> = rows
        .iter()
        .filter(|row| row["isSidechain"] != true && (row["uuid"].is_string() || is_message(row)))
        .collect();
    own.truncate(own.iter().rposition(is_message).map_or(0, |last| last + 1));
    // Calls that were made together, and their results, lie on side branches.
    let mut reply_of: HashMap<&str, usize> = HashMap::new();
    let mut replies: Vec<Vec<&Value>> = Vec::new();
    let mut open_id = None;
    for row in &own {
        let message = &row["message"];
        if row["type"] == "assistant"
            && let Some(uuid) = row["uuid"].as_str()
        {
            let id = message["id"].as_str();
            match replies.last_mut() {
                Some(reply) if id.is_some() && id == open_id => reply.push(&message["content"]),
                _ => replies.push(vec![&message["content"]]),
            }
            open_id = id;
            reply_of.insert(uuid, replies.len() - 1);
        } else if row["type"] == "user"
            && blocks(&message["content"]).iter().all(|block| block["type"] != "tool_result")
        {
            open_id = None;
        }
        for block in blocks(&message["content"]).iter().filter(|block| block["type"] == "tool_result") {
            transcript.add_result(&block["tool_use_id"], &block["content"], block["is_error"] == true);
        }
    }
    let is_tree = own.iter().any(|row| row["parentUuid"].is_string());
    let branch = if is_tree { last_branch(&own, "uuid", parent_of) } else { own };
    let mut starts = HashMap::new();
    let mut first_kept = None;
    for row in branch {
        starts.insert(string(&row["uuid"]), transcript.items.len());
        let content = &row["message"]["content"];
        match string(&row["type"]) {
            "system" => {
                first_kept = row["compactMetadata"]["preservedSegment"]["headUuid"].as_str().or(first_kept)
            }
            "user" if row["isCompactSummary"] == true => {
                let at = first_kept
                    .take()
                    .and_then(|id| starts.get(id).copied())
                    .unwrap_or(transcript.items.len());
                transcript.items.insert(at, Item::Summary(text_of(content)));
            }
            "user" if row["isMeta"] != true => add_user(content, &mut transcript),
            // What was typed during a run.
            "attachment" if row["attachment"]["type"] == "queued_command" => {
                add_user(&row["attachment"]["prompt"], &mut transcript);
            }
            "assistant" if row["isApiErrorMessage"] != true => {
                let whole = reply_of.get(string(&row["uuid"])).map(|at| std::mem::take(&mut replies[*at]));
                whole.unwrap_or(vec![content]).into_iter().for_each(|part| add_reply(part, &mut transcript));
                transcript.items.push(Item::ReplyEnd);
            }
            _ => {}
        }
    }
    Some(transcript)
}

/// A summary starts a new tree, and names the old one's end.
fn parent_of(row: &Value) -> Option<&str> {
    row["parentUuid"].as_str().or(row["logicalParentUuid"].as_str())
}

fn add_reply(content: &Value, transcript: &mut Transcript) {
    transcript.add_text(string(content));
    for block in blocks(content) {
        match string(&block["type"]) {
            "text" => transcript.add_text(string(&block["text"])),
            "tool_use" => transcript.add_call(&block["id"], string(&block["name"]), &block["input"]),
            _ => {}
        }
    }
}

fn add_user(content: &Value, transcript: &mut Transcript) {
    let mut said = Vec::new();
    for text in texts(content).filter(|text| !text.starts_with("[Request interrupted by user")) {
        match tag_of(text) {
            Some("command-name" | "command-message") => {
                let inside = |tag: &str| {
                    Some(text.split_once(&format!("<{tag}>"))?.1.split_once(&format!("</{tag}>"))?.0)
                };
                // One with no arguments is the program's own, such as /compact, unless it is a skill's.
                let arguments = inside("command-args").unwrap_or_default();
                if !arguments.trim().is_empty() || text.trim_start().starts_with("<command-message>") {
                    said.push(format!("{} {arguments}", inside("command-name").unwrap_or_default()));
                }
            }
            Some("task-notification") => transcript.items.push(Item::Note(text.to_owned())),
            Some(tag)
                if ["system-reminder", "local-command-", "bash-", "ide_"]
                    .iter()
                    .any(|own| tag.starts_with(own)) => {}
            _ => said.push(text.to_owned()),
        }
    }
    transcript.add_prompt(said.join("\n"));
}
