//! Other agents' session files: the real ones where those agents are installed, and small ones written here.

use crate::support::*;
use std::io::Write;

fn jsonl(rows: &[Value]) -> String {
    rows.iter().map(|row| format!("{row}\n")).collect()
}

impl World {
    /// Imports `file`, goes on with it, and returns the messages that the model was sent.
    fn imported(&self, file: &str) -> String {
        let session = self.new_session(&["import", file]);
        self.thumb(&["run", "--continue", "--mode", "auto", "go on"]).exits(0);
        assert_eq!((self.first_id("sessions"), self.sh("git status --short")), (session, String::new()));
        self.model.requests().pop().unwrap()["messages"].to_string()
    }
}

fn world() -> World {
    World::with_model(Model::on_port(0, |_| say("Going on.")))
}

#[track_caller]
fn check(sent: &str, wanted: &[&str], unwanted: &[&str]) {
    let mut rest = sent;
    for words in wanted {
        has(rest, words);
        rest = rest.split_once(words).unwrap().1;
    }
    unwanted.iter().for_each(|words| lacks(sent, words));
}

#[test]
fn the_files_that_the_agents_really_write() {
    let world = world();
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/peer-sessions");
    let made = Ran::from(std::process::Command::new(script).arg(world.root.join("peers")).output().unwrap());
    if made.code == Some(77) {
        // Not `skip`, which CI forbids: these are 900 MB that it need not install.
        return std::io::stderr().write_all(format!("SKIPPED: {}", made.stderr).as_bytes()).unwrap();
    }
    let files = made.exits(0).stdout;
    assert_eq!(files.lines().count(), 3);
    for file in files.lines() {
        let sent = world.imported(file);
        let wanted = [
            "first task",
            "old line",
            "new line",
            "git commit",
            "First answer.",
            "second task",
            "Second answer.",
            "go on",
        ];
        check(&sent, &wanted, &["Their own rules", "environment_context", "system-reminder"]);
        let session = &world.rows(&["sessions"])[0];
        assert_eq!(session["title"], "first task");
        assert_eq!(world.rows(&["prompts", session["id"].as_str().unwrap()]).len(), 3);
    }
}

#[test]
fn claude_code_with_a_rewind_parallel_calls_a_subagent_and_a_cut_off_end() {
    let row = |uuid: &str, parent: &str, kind: &str, id: &str, content: Value| {
        let parent = Some(parent).filter(|parent| !parent.is_empty());
        json!({"type": kind, "uuid": uuid, "parentUuid": parent, "cwd": "/desk", "message": {"id": id, "content": content}})
    };
    let using = |id: &str, name: &str, input: Value| json!([{"type": "tool_use", "id": id, "name": name, "input": input}]);
    let result = |id: &str, text: &str| json!([{"type": "tool_result", "tool_use_id": id, "content": text}]);
    let mut subagent = row("s", "", "user", "", json!("subagent's prompt"));
    subagent["isSidechain"] = true.into();
    let token = format!("ghp_{}", "a1".repeat(18));
    let file = jsonl(&[
        row("1", "", "user", "", json!(format!("fix it with {token}"))),
        row("x", "1", "assistant", "m0", json!([{"type": "text", "text": "abandoned answer"}])),
        row(
            "2",
            "1",
            "assistant",
            "m1",
            json!([{"type": "thinking", "thinking": "private", "signature": "s"}]),
        ),
        row("3", "2", "assistant", "m1", using("a", "Read", json!({"file_path": "/desk/a.txt"}))),
        row("4", "3", "assistant", "m1", using("b", "Bash", json!({"command": "cat ./.env | head"}))),
        row("5", "4", "user", "", result("b", "PASSWORD=hunter2")),
        row("6", "3", "user", "", result("a", "content HALF of a")),
        subagent,
        row("7", "6", "assistant", "m2", using("c", "Bash", json!({"command": "touch ran"}))),
    ]);
    let file = file.replace("HALF", "\\ud83d") + "{\"type\":\"us";
    let world = world();
    let utf16: Vec<u8> = format!("\u{feff}{file}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [format!("\u{feff}{}", file.replace('\n', "\r\n")).into_bytes(), utf16] {
        world.put("../file.jsonl", bytes);
        let wanted =
            ["fix it", "content  of a", "withheld", "touch ran", "no result", "Claude Code, in /desk"];
        check(
            &world.imported("../file.jsonl"),
            &wanted,
            &["abandoned", "private", "hunter2", "subagent", &token],
        );
    }
}

#[test]
fn a_summary_stands_in_for_what_came_before_it() {
    let world = world();
    let entry = |id: u8, role: &str, text: &str| {
        let message = json!({"role": role, "content": [{"type": "text", "text": text}]});
        json!({"type": "message", "id": id.to_string(), "parentId": (id > 1).then(|| (id - 1).to_string()), "message": message})
    };
    let pi = [
        json!({"type": "session", "version": 3, "cwd": "/desk"}),
        entry(1, "user", "old prompt"),
        entry(2, "assistant", "old answer"),
        entry(3, "user", "kept prompt"),
        entry(4, "assistant", "kept answer"),
        json!({"type": "compaction", "id": "5", "parentId": "4", "summary": "The gist.", "firstKeptEntryId": "3"}),
    ];
    world.put("../pi.jsonl", jsonl(&pi));
    check(&world.imported("../pi.jsonl"), &["The gist.", "kept prompt", "kept answer"], &["old "]);

    let item = |payload: Value| json!({"type": "response_item", "payload": payload});
    let said =
        |role: &str, text: &str| item(json!({"type": "message", "role": role, "content": [{"text": text}]}));
    let codex = [
        json!({"type": "session_meta", "payload": {"cwd": "/desk"}}),
        said("user", "old prompt"),
        said("assistant", "old answer"),
        json!({"type": "compacted", "payload": {"message": "The gist."}}),
        said("user", "<environment_context>\n<cwd>/desk</cwd>\n</environment_context>"),
        said("user", "kept prompt"),
        item(
            json!({"type": "custom_tool_call", "call_id": "c", "name": "apply_patch", "input": "*** Begin Patch\n+row.key"}),
        ),
        item(json!({"type": "custom_tool_call_output", "call_id": "c", "output": "Patched."})),
        said("user", "old mistake"),
        json!({"type": "event_msg", "payload": {"type": "thread_rolled_back", "num_turns": 1}}),
    ];
    world.put("../codex.jsonl", jsonl(&codex));
    check(
        &world.imported("../codex.jsonl"),
        &["The gist.", "kept prompt", "row.key", "Patched."],
        &["old ", "<cwd>"],
    );
}

#[test]
fn what_is_no_session_file_is_named_and_makes_no_session() {
    let world = world();
    let header = r#"{"type": "session", "cwd": "/desk"}"#;
    for (content, cause) in [
        ("", "not a session file"),
        ("plain words", "not a session file"),
        ("[1]\n{\"a\": 1}", "not a session file"),
        (header, "no prompt"),
        (&format!("{header}\n{{broken\n{{}}"), "Line 2 "),
    ] {
        world.put("../file.jsonl", content);
        has(world.thumb(&["import", "../file.jsonl"]).exits(2).stderr, cause);
    }
    has(world.thumb(&["import", "nosuch"]).exits(1).stderr, "does not exist");
    assert!(world.rows(&["sessions"]).is_empty());
}
