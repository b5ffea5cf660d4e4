//! thumb's calls under the names that Claude Code gives its tools and their arguments, and back.

use crate::base::text::shell_word;
use crate::state::mcp_servers::Servers;
use crate::state::setup::rules::CommonCall;
use crate::state::workspace::Workspace;
use serde_json::{Map, Value, json};

/// `arguments` are as the tool will take them, after any repair.
pub(super) fn of(tool: &str, arguments: &Value, workspace: &Workspace) -> CommonCall {
    let mut input = arguments.as_object().cloned().unwrap_or_default();
    let names: &[&str] = match tool {
        "bash" => return command(word(arguments, &["command"]).to_owned(), Vec::new()),
        "git" => return git(arguments, workspace),
        "mcp" if let Some(call) = mcp(arguments, workspace) => return call,
        "read" => &["Read"],
        "write" => &["Write", "apply_patch"],
        "edit" => &["Edit", "MultiEdit", "apply_patch"],
        "search" if word(arguments, &["pattern"]).is_empty() => &["Glob"],
        "search" => &["Grep"],
        "web" => &["WebFetch"],
        "task" => &["Task", "Agent"],
        "todo" => &["TodoWrite"],
        "ask" => &["AskUserQuestion"],
        other => &[other],
    };
    if ["read", "write", "edit"].contains(&tool) {
        let repo = &workspace.repo;
        input.remove("path");
        let path = repo.root.join(repo.name_as_written(word(arguments, &["path"])));
        input.insert("file_path".to_owned(), json!(path.to_string_lossy()));
    }
    // A hook that checks `new_string` must see every edit.
    if let Some(edits) = arguments["edits"].as_array().filter(|_| tool == "edit") {
        for key in ["old_string", "new_string"] {
            let all: Vec<&str> =
                [arguments].into_iter().chain(edits).filter_map(|edit| edit[key].as_str()).collect();
            input.insert(key.to_owned(), json!(all.join("\n")));
        }
    }
    let aliases = names[1..].iter().map(|name| (*name).to_owned()).collect();
    CommonCall { name: names[0].to_owned(), aliases, input: input.into(), spellings: Vec::new() }
}

fn word<'a>(arguments: &'a Value, keys: &[&str]) -> &'a str {
    keys.iter()
        .filter_map(|key| arguments[key].as_str())
        .map(str::trim)
        .find(|word| !word.is_empty())
        .unwrap_or_default()
}

fn command(source: String, spellings: Vec<String>) -> CommonCall {
    CommonCall { name: "Bash".to_owned(), aliases: Vec::new(), input: json!({"command": source}), spellings }
}

/// Other agents commit and push through their shell, so that is where hooks and rules look for it.
fn git(arguments: &Value, workspace: &Workspace) -> CommonCall {
    let flag = |key: &str, flag| if arguments[key] == true { flag } else { "" };
    let line = |words: &[&str]| {
        words
            .iter()
            .filter(|word| !word.is_empty())
            .map(|word| shell_word(word))
            .collect::<Vec<_>>()
            .join(" ")
    };
    let parts = [word(arguments, &["title"]), word(arguments, &["message"]), word(arguments, &["body"])];
    let message = &parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n");
    let name = word(arguments, &["tag", "name", "branch"]);
    match word(arguments, &["action"]) {
        "commit" => command(line(&["git", "commit", flag("amend", "--amend"), "-m", message]), Vec::new()),
        "push" => {
            let head = || workspace.repo.git().ok()??.head().ok()?.branch;
            let target = if name.is_empty() { head().unwrap_or_default() } else { name.to_owned() };
            let (long, short) = (flag("force", "--force"), flag("force", "-f"));
            let forms = [
                line(&["git", "push", short, "origin", &target]),
                line(&["git", "push", "origin", &target, long]),
            ];
            command(line(&["git", "push", long, "origin", &target]), forms.into())
        }
        "branch" if arguments["delete"] == true => {
            command(line(&["git", "branch", "-D", name]), vec![line(&["git", "branch", "-d", name])])
        }
        "branch" if arguments["create"] == true => {
            let forms = [line(&["git", "switch", "-c", name]), line(&["git", "branch", name])];
            command(line(&["git", "checkout", "-b", name]), forms.into())
        }
        "branch" if !name.is_empty() => {
            command(line(&["git", "checkout", name]), vec![line(&["git", "switch", name])])
        }
        "pr" => {
            let (title, body) = message.split_once('\n').unwrap_or((message, ""));
            let option = if body.trim().is_empty() { "" } else { "--body" };
            let words =
                ["gh", "pr", "create", flag("draft", "--draft"), "--title", title, option, body.trim()];
            command(line(&words), Vec::new())
        }
        "checks" => command("gh pr checks".to_owned(), Vec::new()),
        action => command(line(&["git", action, word(arguments, &["ref"])]), Vec::new()),
    }
}

const MCP_ARGUMENTS: [&str; 4] = ["arguments", "args", "input", "parameters"];

/// `None` for a call that only lists.
fn mcp(arguments: &Value, workspace: &Workspace) -> Option<CommonCall> {
    let tool = Some(word(arguments, &["tool", "tool_name", "name"])).filter(|tool| !tool.is_empty())?;
    let server = match word(arguments, &["server"]) {
        "" => Servers::of(workspace).usable.first()?.name.clone(),
        named => named.to_owned(),
    };
    let input = match MCP_ARGUMENTS.into_iter().find_map(|key| arguments.get(key)) {
        Some(Value::String(encoded)) => serde_json::from_str(encoded).ok(),
        other => other.cloned(),
    };
    let input = input.filter(Value::is_object).unwrap_or_else(|| json!({}));
    Some(CommonCall { name: format!("mcp__{server}__{tool}"), input, ..CommonCall::default() })
}

/// `arguments` with what a hook has changed in the input. `None` if thumb's tool cannot take that.
pub(super) fn updated(
    tool: &str,
    arguments: &Value,
    seen: &Value,
    changes: &Map<String, Value>,
) -> Option<Value> {
    let mut arguments = arguments.as_object()?.clone();
    if tool == "mcp" {
        let mut input = seen.as_object()?.clone();
        input.extend(changes.clone());
        arguments.retain(|key, _| !MCP_ARGUMENTS.contains(&key.as_str()));
        arguments.insert(MCP_ARGUMENTS[0].to_owned(), input.into());
        return Some(arguments.into());
    }
    for (key, value) in changes.iter().filter(|(key, value)| seen[key] != **value) {
        match key.as_str() {
            _ if tool == "git" => return None,
            "old_string" | "new_string" if arguments.contains_key("edits") => return None,
            "file_path" => arguments.insert("path".to_owned(), value.clone()),
            _ => arguments.insert(key.clone(), value.clone()),
        };
    }
    Some(arguments.into())
}
