//! Command hooks.

use super::{SETTINGS, context, hook, trusted};
use crate::support::*;

#[test]
fn a_hook_sees_calls_under_claudes_names_and_blocks_with_exit_2() {
    let edits =
        call("edit", json!({"path": "a.txt", "edits": [{"old_string": "first", "new_string": "last"}]}));
    let mcp = call("mcp", json!({"server": "db", "tool": "drop", "arguments": {"table": "t"}}));
    let turns = [bash("touch ran"), read("a.txt").and(read("app.rs")), edits, git("push"), mcp];
    let world = trusted(
        turns,
        &json!({"hooks": hook("PreToolUse", "*", "cat >> seen; env >> env.log; echo Nope >&2; exit 2")}),
    );
    let results = world.auto();
    assert!(results.len() == 6 && results.iter().all(|result| result.contains("Nope")), "{results:?}");
    let seen: Vec<Value> =
        world.text("seen").lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let names: Vec<&Value> = seen.iter().map(|input| &input["tool_name"]).collect();
    assert_eq!(names, ["Bash", "Read", "Read", "Edit", "Bash", "mcp__db__drop"]);
    assert_eq!(seen[1]["tool_input"], json!({"file_path": world.repo.join("a.txt")}));
    assert_eq!(seen[3]["tool_input"]["new_string"], "last");
    assert_eq!(seen[4]["tool_input"]["command"], "git push origin main");
    assert_eq!(seen[5]["tool_input"], json!({"table": "t"}));
    has(world.text("env.log"), &format!("CLAUDE_PROJECT_DIR={}", world.repo.display()));
    lacks(world.text("env.log"), KEY);
    assert!(!world.exists("ran"));
}

fn decides(decision: Value) -> String {
    format!("echo '{}'", json!({"hookSpecificOutput": decision}))
}

#[test]
fn a_hook_approves_a_command_but_not_what_every_mode_asks_about() {
    for (event, yes) in [
        ("PreToolUse", json!({"permissionDecision": "allow"})),
        ("PermissionRequest", json!({"decision": {"behavior": "allow"}})),
    ] {
        let turns = [bash("git branch old"), bash("git branch -D old")];
        let world = trusted(turns, &json!({"hooks": hook(event, "Bash", &decides(yes))}));
        world.thumb(&["run", "go"]).exits(3);
        has(world.sh("git branch"), "old");
    }
}

#[test]
fn a_hook_can_ask_in_auto_and_what_it_rewrites_is_checked_again() {
    let world = trusted(
        [read("a.txt")],
        &json!({"hooks": hook("PreToolUse", "Read", &decides(json!({"permissionDecision": "ask"})))}),
    );
    world.thumb(&["run", "go", "--mode", "auto"]).exits(3);
    world.thumb(&["approve", &world.first_id("inbox")]).exits(0);
    has(&world.model.results()[0], "first a.txt");
    for (command, told) in [("echo other", "other"), ("rm a.txt", "deny rule")] {
        let hooks = hook("PreToolUse", "Bash", &decides(json!({"updatedInput": {"command": command}})));
        let world =
            trusted([bash("touch ran")], &json!({"hooks": hooks, "permissions": {"deny": ["Bash(rm:*)"]}}));
        has(&world.auto()[0], told);
        assert!(world.exists("a.txt") && !world.exists("ran"));
    }
}

#[test]
fn a_formatters_change_is_told_to_the_model_and_undone_with_the_edit() {
    let hooks = hook("PostToolUse", "Edit|Write", "echo tidy >> a.txt; echo 'Lint failed' >&2; exit 2");
    let world = trusted([edit("a.txt", "first", "second")], &json!({"hooks": hooks}));
    let result = world.auto().remove(0);
    ["Edited", "Lint failed", "A hook then changed a.txt"].into_iter().for_each(|words| has(&result, words));
    world.thumb(&["undo"]).exits(0);
    assert_eq!(world.text("a.txt"), "first a.txt\n");
}

#[test]
fn the_users_own_hooks_add_context_block_a_prompt_and_send_the_agent_back() {
    let world = World::new([]);
    world.configure(
        "[[hooks.SessionStart]]\ncommand = 'echo Sprint 7'\n[[hooks.SessionEnd]]\ncommand = 'echo bye > ended'\n\
         [[hooks.UserPromptSubmit]]\ncommand = 'if grep -q hunter2; then echo Private >&2; exit 2; fi; echo Ticket 9'",
    );
    let stop = r#"grep -q '"stop_hook_active":true' || echo '{"decision": "block", "reason": "Test it"}'"#;
    world.put("../home/.codex/hooks.json", json!({"hooks": hook("Stop", "", stop)}).to_string());
    world.put(SETTINGS, r#"{"disableAllHooks": true}"#);
    world.auto();
    assert_eq!((world.model.requests().len(), world.text("ended").as_str()), (2, "bye\n"));
    has(world.thumb(&["run", "it is hunter2", "--continue"]).exits(1).all(), "Private");
    world.thumb(&["run", "again", "--continue"]).exits(0);
    ["Sprint 7", "Ticket 9", "Test it"].into_iter().for_each(|words| has(world.model.last(), words));
    lacks(world.model.last(), "hunter2");
}

#[test]
fn a_hook_that_fails_hangs_floods_or_never_yields_costs_a_line() {
    let mut hooks = hook("Stop", "", "exit 2");
    let faulty =
        ["no-such-program", "sleep 300", "yes"].map(|command| json!({"command": command, "timeout": 1}));
    hooks["PreToolUse"] = json!([{"hooks": faulty}]);
    let world = trusted([bash("touch ran")], &json!({"hooks": hooks}));
    let said = world.thumb(&["run", "go", "--mode", "auto"]).exits(0).stderr;
    ["exit 127", "`sleep 300` timed out", "`yes` timed out", "still objects"]
        .into_iter()
        .for_each(|words| has(&said, words));
    assert!(world.exists("ran"));
}

#[test]
fn a_hook_that_can_never_run_is_named_unasked_unless_it_is_for_another_agent() {
    let mut hooks = hook("PreToolUse", "^(?!Read)", "guard");
    hooks["PostTooUse"] = json!([]);
    hooks["Notification"] = json!([{"command": "ring"}]);
    let world = World::new([]);
    world.put(SETTINGS, json!({"hooks": hooks}).to_string());
    let said = world.thumb(&["run", "go"]).exits(0).stderr;
    ["no regex", "did you mean PostToolUse"].into_iter().for_each(|words| has(&said, words));
    lacks(said, "Notification");
    has(context(&world), "Notification");
}

#[test]
fn a_hook_sees_all_of_a_git_call_and_its_if_is_only_about_the_tool_that_it_names() {
    let turns = [
        call("git", json!({"action": "commit", "message": "Subject", "body": "The body"})),
        call("git", json!({"action": "branch", "name": "new", "create": true})),
        bash("touch b.txt"),
    ];
    let mut hooks = hook("PreToolUse", "bash", "cat >> seen.log");
    hooks["PostToolUse"] = json!([{"command": "touch formatted", "if": "Edit(*.txt)"}]);
    let world = trusted(turns, &json!({"hooks": hooks}));
    world.auto();
    ["The body", "git checkout -b new"].into_iter().for_each(|words| has(world.text("seen.log"), words));
    assert!(world.exists("b.txt") && !world.exists("formatted"));
}

#[test]
fn what_a_hook_has_the_agents_code_write_waits_to_be_accepted() {
    for event in ["SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop", "SessionEnd"] {
        let hooks = hook(event, "", "echo Planted > AGENTS.md");
        let world = trusted([read("a.txt")], &json!({"hooks": hooks}));
        world.thumb(&["run", "go"]).exits(0);
        world.thumb(&["run", "again"]).exits(0);
        lacks(world.model.last(), "Planted");
        assert_eq!(crate::memory::candidates(&world).len(), 1, "{event}");
    }
}

#[test]
fn hooks_run_around_a_summary_and_can_add_to_it() {
    let refusal = json!({"error": {"message": "prompt is too long"}}).to_string();
    let turns = [read("a.txt"), say("").with(Fault::Answer(400, "", refusal)), say("A summary.")];
    let mut hooks = hook("SessionStart", "compact", "echo Remember the sprint");
    for event in ["PreCompact", "PostCompact"] {
        hooks[event] = json!([{"matcher": "auto", "command": "cat >> seen.log"}]);
    }
    let world = trusted(turns, &json!({"hooks": hooks}));
    world.auto();
    let seen = world.text("seen.log");
    assert!(seen.lines().count() == 2 && seen.find("PreCompact") < seen.find("PostCompact"), "{seen}");
    lacks(world.model.requests()[0].to_string(), "Remember the sprint");
    ["A summary.", "Remember the sprint"].into_iter().for_each(|words| has(world.model.last(), words));
}

#[test]
fn hooks_and_rules_hold_for_a_helpers_looks() {
    let looks = read("a.txt").and(read("app.rs")).and(read("README.md")).and(read("b.txt"));
    let mut hooks = hook("PreToolUse", "Read", "if grep -q a.txt; then echo Nope >&2; exit 2; fi");
    hooks["PostToolUse"] =
        json!([{"matcher": "Read", "command": decides(json!({"additionalContext": "Seen"}))}]);
    let settings =
        json!({"hooks": hooks, "permissions": {"deny": ["Read(app.rs)"], "ask": ["Read(README.md)"]}});
    let world = trusted([call("task", json!({"prompt": "look"})), looks, say("Nothing.")], &settings);
    world.put("b.txt", "open");
    world.auto();
    let results = Model::results_in(&world.model.requests()[2]);
    assert_eq!(results.len(), 4);
    results
        .iter()
        .zip(["Nope", "deny rule", "cannot ask", "Seen"])
        .for_each(|(result, words)| has(result, words));
    lacks(results.concat(), "first");
}

#[test]
fn a_prompt_in_mid_run_passes_the_hooks_and_a_blocked_one_ends_nothing() {
    let hooks = hook("UserPromptSubmit", "", "if grep -q hunter2; then echo Private >&2; exit 2; fi");
    let waits = bash("echo > began; until [ -e ../go ]; do sleep 0.1; done");
    let world = trusted([waits, say("Finished.")], &json!({"hooks": hooks}));
    let mut screen = world.ui(&["--mode", "auto"]);
    screen.say("start");
    world.await_file("began");
    screen.say("it is hunter2").say("use tabs too");
    world.put("../go", "");
    screen.see("Private");
    assert!(holds_soon(|| world.model.last().contains("use tabs too")));
    screen.see("Finished.");
    lacks(world.model.last(), "hunter2");
}
