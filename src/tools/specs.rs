//! The tools as the model sees them. Every byte here is sent with every request.

use super::custom::Custom;
use crate::system::config::Config;
use crate::types::message::ToolSpec;
use serde_json::{Value, json};

pub(super) fn spec(name: &str, description: &str, required: &[&str], properties: Value) -> ToolSpec {
    let mut schema = json!({"type": "object", "properties": properties});
    if !required.is_empty() {
        schema["required"] = required.into();
    }
    ToolSpec { name: name.to_owned(), description: description.to_owned(), schema }
}

pub(crate) fn specs(custom: &[Custom], config: &Config) -> Vec<ToolSpec> {
    let [string, integer, boolean] = ["string", "integer", "boolean"].map(|kind| json!({"type": kind}));
    let strings = json!({"type": "array", "items": string});
    let built_in = [
        spec(
            "read",
            "Read a text file, as numbered lines from `offset` (1 is the first), or list a folder. `outline` lists only its definitions.",
            &["path"],
            json!({"path": string, "offset": integer, "limit": integer, "outline": boolean}),
        ),
        spec(
            "write",
            "Create a file, or replace all of it.",
            &["path", "content"],
            json!({"path": string, "content": string}),
        ),
        spec(
            "edit",
            "Replace exact text in a file, without line numbers. `old_string` must match once, unless `replace_all`.",
            &["path", "old_string", "new_string"],
            json!({"path": string, "old_string": string, "new_string": string, "replace_all": boolean}),
        ),
        spec(
            "search",
            "Search files for a regex. Without `pattern`, list them. Skips ignored files.",
            &[],
            json!({"pattern": string, "path": string, "glob": string}),
        ),
        spec(
            "bash",
            "Run a command in the repo root, with no stdin. `timeout` is in seconds (120). End a server's command with &; \
             `jobs` shows its output and `kill %1` stops it.",
            &["command"],
            json!({"command": string, "timeout": integer}),
        ),
        spec(
            "git",
            "The only way to commit or push. commit takes `message` and the files that you changed, or `paths`. \
             diff shows uncommitted changes, or those of `ref`. log takes `limit`. branch lists; with `name` it switches or creates. \
             pr opens a pull request: the first line of `message` is its title. checks shows CI.",
            &["action"],
            json!({
                "action": {"type": "string", "enum": ["status", "diff", "log", "commit", "push", "pull", "branch", "pr", "checks"]},
                "message": string, "paths": strings, "ref": string, "limit": integer, "name": string, "delete": boolean, "force": boolean,
            }),
        ),
        spec(
            "ask",
            "Ask the user when you cannot go on otherwise. Short `choices` become buttons.",
            &["question"],
            json!({"question": string, "choices": strings}),
        ),
        spec(
            "todo",
            "Show your to-do list on a long task. Send all of it; start an item with \"[x] \" when done.",
            &["items"],
            json!({"items": strings}),
        ),
    ];
    let host = super::host::is_offered().then(|| {
        spec(
            "host",
            "Use the phone: speak or notify `text`, copy `text` to the clipboard (without it, read the clipboard), or open a `url`.",
            &["capability"],
            json!({
                "capability": {"type": "string", "enum": ["speak", "notify", "clipboard", "open"]},
                "text": string, "url": string,
            }),
        )
    });
    let schedule = spec(
        "schedule",
        "Run `prompt` at `cron` times, on a branch of its own. Also takes zone, charging, min_battery, network (online, wifi), \
         window (2h), missed (once, skip), max_steps.",
        &["action"],
        json!({"action": {"type": "string", "enum": ["list", "add", "change", "remove"]}, "id": string, "cron": string, "prompt": string}),
    );
    // A program that embeds thumb may have had a tool of such a name first.
    let optional =
        [Some(schedule), host, Some(super::web::spec()), config.screen.enabled.then(super::screen::spec)]
            .into_iter()
            .flatten()
            .filter(|spec| custom.iter().all(|tool| tool.spec.name != spec.name));
    built_in.into_iter().chain(optional).chain(custom.iter().map(|tool| tool.spec.clone())).collect()
}
