//! The released JSON: the lines of `run --json` and `export`, and the tools that a model is offered.

use super::{assert_keeps, fixture, parse_lines, print_lines, save_fixture};
use crate::support::*;

/// The types that docs/cli.md gave in the release.
const LINE_TYPES: &str = "session run_started run_ended prompt notice context step message tool_call approval \
    decision receipt tool_result reconciled compacted retry progress result end";

/// What one session prints as it runs, and then its export.
fn printed() -> Vec<Value> {
    let error = |status, message: &str| {
        say("").with(Fault::Answer(status, "", json!({"error": {"message": message}}).to_string()))
    };
    let world = World::new([
        error(529, "Overloaded"),
        edit("a.txt", "first", "second").and(bash("touch granted")),
        bash("mkdir approved"),
        bash("mkdir denied"),
        call("ask", json!({"question": "Tea?", "choices": ["Yes", "No"]})),
        say("Finished."),
        write("b.txt", "b\n"),
        read("a.txt").and(read("a.txt")),
        error(400, "failed to parse tool call"),
        error(400, "prompt is too long"),
        say("A summary."),
        error(400, "No."),
        bash("echo > ../began; sleep 300"),
    ]);
    world.configure("model = \"claude-haiku-4-5\"");
    world.sh("echo 'Be brief.' > AGENTS.md; echo '- Use make.' > memory.md");
    world.sh("$THUMB grant add --bash touch --uses 1 --for 1h");
    let mut lines = Vec::new();
    let mut run = |args: &[&str], code| {
        lines.extend(parse_lines(&world.thumb(&[args, &["--json"]].concat()).exits(code).stdout));
    };
    run(&["run", "go", "--attach", "app.rs"], 3);
    run(&["approve", &world.first_id("inbox")], 3);
    run(&["deny", &world.first_id("inbox"), "--note", "not there"], 3);
    run(&["approve", &world.first_id("inbox"), "--note", "Yes"], 0);
    run(&["run", "!echo typed > typed.txt", "--continue"], 0);
    run(&["run", "write", "--continue", "--mode", "strict"], 3);
    run(&["run", "read", "--continue", "--max-tool-calls", "1"], 4);
    run(&["run", "fail", "--continue"], 1);

    let mut killed = world.spawn(&["run", "sleep", "--continue", "--mode", "auto"]);
    world.await_file("../began");
    killed.kill().unwrap();
    killed.wait().unwrap();
    world
        .thumb(&["reconcile", &world.first_id("recover"), "--outcome", "failed", "--note", "I looked"])
        .exits(0);
    lines.extend(parse_lines(&world.thumb(&["export", &world.first_id("sessions")]).exits(0).stdout));

    // A later version may add types, which also moves `seq`.
    lines.retain(|line| LINE_TYPES.split_whitespace().any(|known| line["type"] == known));
    lines.iter_mut().for_each(blank_measurements);
    let text = number_ids(&lines).replace(world.root.to_str().unwrap(), "@ROOT@");
    parse_lines(&text.replace(world.model.url.trim_start_matches("http://"), "@MODEL@"))
}

/// Keeps only the type of each number that follows from the clock or from the size of a request.
fn blank_measurements(line: &mut Value) {
    for pointer in ["/time", "/seq", "/seconds", "/bytes", "/usage/input", "/usage/cost"] {
        if let Some(value) = line.pointer_mut(pointer).filter(|value| value.is_number()) {
            *value = json!(if value.is_f64() { "@FLOAT@" } else { "@INTEGER@" });
        }
    }
}

/// Ids are random. Numbering them in order still pins which line refers to which.
fn number_ids(lines: &[Value]) -> String {
    let mut text = print_lines(lines);
    let mut count = 0;
    for id in lines.iter().flat_map(|line| [&line["id"], &line["turn"]]).filter_map(Value::as_str) {
        if text.contains(id) {
            count += 1;
            text = text.replace(id, &format!("@ID{count}@"));
        }
    }
    text
}

/// With a phone, a `chromium` and `screen.enabled`, every tool is offered. Descriptions are free to change.
fn offered_tools() -> Vec<Value> {
    let world = World::new([]);
    let _phone = Phone::of(&world);
    world.put_script("../bin/chromium", "exit 1");
    world.configure("screen.enabled = true");
    world.thumb(&["run", "hello"]).exits(0);
    let request = &world.model.requests()[0];
    let tools = request["tools"].as_array().unwrap();
    tools.iter().map(|tool| json!({"name": tool["name"], "schema": tool["input_schema"]})).collect()
}

/// A schema may gain properties and `enum` values, and may require less.
fn assert_accepts_as_much(schema: &Value, pinned: &Value, place: &str) {
    let list = |value: &Value| value.as_array().cloned().unwrap_or_default();
    for name in list(&schema["required"]) {
        assert!(list(&pinned["required"]).contains(&name), "{place} now requires {name}");
    }
    for (key, value) in pinned.as_object().unwrap() {
        match key.as_str() {
            "required" | "description" => {}
            "enum" => {
                for choice in list(value) {
                    assert!(list(&schema["enum"]).contains(&choice), "{place} has lost {choice}");
                }
            }
            "properties" => {
                for (name, property) in value.as_object().unwrap() {
                    assert_accepts_as_much(&schema[key][name], property, &format!("{place}.{name}"));
                }
            }
            _ => assert_keeps(&schema[key], value, &format!("{place}.{key}")),
        }
    }
}

#[test]
fn run_and_export_print_the_released_lines() {
    let pinned = parse_lines(&fixture("run.jsonl"));
    for name in LINE_TYPES.split_whitespace() {
        assert!(pinned.iter().any(|line| line["type"] == name), "the fixture has no `{name}` line");
    }
    assert_keeps(&printed().into(), &pinned.into(), "run.jsonl");
}

#[test]
fn the_released_tools_are_offered_with_their_arguments() {
    let offered = offered_tools();
    for pinned in parse_lines(&fixture("tools.jsonl")) {
        let name = pinned["name"].as_str().unwrap();
        let tool = offered.iter().find(|tool| tool["name"] == name).expect(name);
        assert_accepts_as_much(&tool["schema"], &pinned["schema"], name);
    }
}

#[test]
#[ignore = "rewrites fixtures"]
fn record() {
    save_fixture("run.jsonl", &print_lines(&printed()));
    save_fixture("tools.jsonl", &print_lines(&offered_tools()));
}
