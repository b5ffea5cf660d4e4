use super::*;
use serde_json::json;

#[test]
fn a_call_becomes_what_it_plainly_means() {
    let edit = json!({"path": "a", "edits": [{"old_string": "x", "new_string": ""}]});
    let cases = [
        (
            "Read",
            json!({"file_path": "a", "offset": "2", "limit": ""}),
            "read",
            json!({"path": "a", "offset": 2}),
        ),
        ("functions.read", json!({"input": "{\"path\": \"a\", \"limit\": 0}"}), "read", json!({"path": "a"})),
        (
            "str_replace_editor",
            json!({"command": "view", "path": "a", "view_range": [3, 5]}),
            "read",
            json!({"path": "a", "offset": 3, "limit": 3}),
        ),
        ("LS", json!({}), "read", json!({"path": "."})),
        ("list_files", json!({"path": "a", "recursive": "true"}), "search", json!({"path": "a"})),
        (
            "write_file",
            json!({"filePath": "a", "contents": ""}),
            "write",
            json!({"path": "a", "content": ""}),
        ),
        (
            "edit",
            json!({"path": "a", "edits": "[{\"oldText\": \"x\", \"newText\": \"\"}]"}),
            "edit",
            edit.clone(),
        ),
        ("MultiEdit", json!({"edits": {"file_path": "a", "old_str": "x", "new_str": ""}}), "edit", edit),
        ("edit", json!({"replace_all": "True", "edits": null}), "edit", json!({"replace_all": true})),
        ("Glob", json!({"pattern": "*.rs"}), "search", json!({"glob": "*.rs"})),
        (
            "Grep",
            json!({"pattern": "a(", "literal": true, "-i": 1, "-A": 3, "-n": true, "type": "rust", "output_mode": "files_with_matches"}),
            "search",
            json!({"pattern": "a\\(", "ignore_case": true, "context": 3, "glob": "*.{rs}", "files_only": true}),
        ),
        ("Bash", json!({"command": "ls", "timeout": 60000}), "bash", json!({"command": "ls", "timeout": 60})),
        (
            "shell",
            json!({"command": ["bash", "-lc", "a | b"], "workdir": "."}),
            "bash",
            json!({"command": "a | b"}),
        ),
        ("shell", json!({"cmd": ["echo", "it's; $x"]}), "bash", json!({"command": r"echo 'it'\''s; $x'"})),
        ("bash", json!({"command": "a", "cwd": "$(b) c"}), "bash", json!({"command": "cd '$(b) c' && a"})),
        ("bash", json!({"command": "a; b", "cwd": "-"}), "bash", json!({"command": "cd ./- || exit\na; b"})),
        (
            "bash",
            json!({"command": "[ -f a ]", "run_in_background": true}),
            "bash",
            json!({"command": "[ -f a ] &"}),
        ),
        (
            "git",
            json!({"action": "Push", "force": "true", "paths": "['a', 'b']", "tag": " "}),
            "git",
            json!({"action": "push", "force": true, "paths": ["a", "b"]}),
        ),
        (
            "TodoWrite",
            json!({"todos": [{"content": "a", "status": "completed"}, {"content": "b", "status": "pending"}]}),
            "todo",
            json!({"items": ["[x] a", "b"]}),
        ),
        (
            "AskUserQuestion",
            json!({"questions": [{"question": "Tea?", "options": [{"label": "Yes"}]}]}),
            "ask",
            json!({"question": "Tea?", "choices": ["Yes"]}),
        ),
    ];
    for (name, given, tool, meant) in cases {
        assert_eq!(repair(name, &given), Some((tool, meant.clone())), "{name} {given}");
        assert_eq!(repair(tool, &meant), Some((tool, meant)), "a repaired call needs no more repair");
    }
}

#[test]
fn what_is_not_plain_is_left_for_the_tool_to_refuse() {
    for (name, given) in [
        ("read", json!({"path": "a", "file_path": "b"})),
        ("read", json!({"path": "a", "offset": "two"})),
        ("write", json!({"path": "a", "content": "x", "append": true})),
        ("edit", json!({"path": "a", "edits": [{"path": "b"}], "expected_replacements": 2})),
        ("git", json!({"action": "push", "force": "maybe"})),
    ] {
        assert_eq!(repair(name, &given), Some((name, given.clone())));
    }
    for name in ["undo", "raed", "apply_patch", "server.read"] {
        assert_eq!(repair(name, &json!({})), None);
    }
}

#[test]
fn no_name_has_two_meanings() {
    let has_no_double = |mut names: Vec<String>| {
        names.sort();
        assert_eq!(names.windows(2).find(|pair| pair[0] == pair[1]), None);
    };
    let with_others = |own: &str, others: &[&str]| {
        assert!(others.iter().all(|name| *name == squeezed(name)), "{others:?}");
        others.iter().copied().chain([own]).map(squeezed).collect::<Vec<_>>()
    };
    has_no_double(SHAPES.iter().flat_map(|shape| with_others(shape.tool, shape.names)).collect());
    for shape in SHAPES {
        has_no_double(
            shape.arguments.iter().flat_map(|argument| with_others(argument.name, argument.names)).collect(),
        );
    }
}
