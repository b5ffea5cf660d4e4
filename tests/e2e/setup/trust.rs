//! Giving, keeping and losing trust.

use super::{SETTINGS, context, hook, trusted};
use crate::support::*;

fn with_script(turns: impl IntoIterator<Item = Turn>) -> World {
    let world = World::new(turns);
    world.put(
        SETTINGS,
        json!({"hooks": hook("UserPromptSubmit", "", "\"$CLAUDE_PROJECT_DIR\"/note.sh")}).to_string(),
    );
    world.put_script("note.sh", "echo Hooked");
    world
}

fn is_hooked(world: &World) -> bool {
    world.auto();
    world.model.last().contains("Hooked")
}

#[test]
fn a_repos_hook_runs_only_while_its_text_and_script_are_as_they_were_trusted() {
    let world = with_script([]);
    has(world.thumb(&["run", "go"]).exits(0).stderr, "until `thumb trust`: 1 hook");
    has(world.thumb(&["trust"]).exits(2).stdout, "\"$CLAUDE_PROJECT_DIR\"/note.sh");
    assert!(!is_hooked(&world));
    for change in ["echo true >> note.sh", "echo >> .claude/settings.json", "$THUMB trust --revoke"] {
        world.thumb(&["trust", "--yes"]).exits(0);
        assert!(is_hooked(&world));
        world.sh(change);
        assert!(!is_hooked(&world), "{change}");
        assert_eq!(world.thumb(&["trust", "--json"]).json()[0]["trusted"], false);
    }
}

#[test]
fn a_script_that_the_agent_has_just_changed_does_not_run() {
    let world = World::new([bash("echo 'touch ran' >> after.sh")]);
    world.put(SETTINGS, json!({"hooks": hook("PostToolUse", "", "sh after.sh")}).to_string());
    world.sh("echo true > after.sh; $THUMB trust --yes");
    has(
        world.thumb(&["run", "go", "--mode", "auto"]).exits(0).stderr,
        "Changed since you trusted this repo: after.sh",
    );
    assert!(!world.exists("ran"));
}

#[test]
fn nothing_that_thumb_started_can_give_trust() {
    let detached = "(env -u THUMB_RECEIPT sh -c 'sleep 1; $BINARY trust --yes; echo > tried' &); until [ -s tried ]; do sleep 0.1; done";
    let mut world = with_script([
        bash("$BINARY trust --yes; $BINARY run /trust"),
        bash(detached),
        call("trust", json!({})),
    ]);
    world.set("BINARY", world.binary.clone());
    let results = world.auto();
    has(&results[0], "does not run from a command that thumb started");
    has(&results[2], "There is no tool");
    assert!(!is_hooked(&world));
}

#[test]
fn allow_rules_are_grants_only_once_trusted_and_an_ask_rule_beats_them() {
    let rules = json!({"permissions": {"allow": ["Bash(touch:*)", "Bash(mkdir a)", "Bash"], "ask": ["Bash(touch asked)"]}});
    for (command, code) in
        [("touch x", 0), ("mkdir a", 0), ("mkdir a b", 3), ("touch x; rm x", 3), ("touch asked", 3)]
    {
        let world = trusted([bash(command), say("Done."), bash(command)], &rules);
        world.thumb(&["run", "go"]).exits(code);
        if command == "touch x" {
            assert_eq!(world.thumb(&["grant", "list", "--json"]).json()[0]["bash"], "touch");
            has(context(&world), "allow rules that no grant can stand for: Bash");
            world.thumb(&["trust", "--revoke"]).exits(0);
            world.thumb(&["run", "go"]).exits(3);
        }
    }
}

#[test]
fn an_allow_rule_is_tied_to_the_script_that_it_runs_and_not_to_its_data() {
    let world = World::new([]);
    let allow = ["Bash(./check.sh:*)", "Bash(npm test:*)", "Bash(rustfmt app.rs)"];
    world.put(SETTINGS, json!({"permissions": {"allow": allow}}).to_string());
    world.sh("echo true > check.sh; echo {} > package.json; $THUMB trust --yes");
    for (name, stays) in [("app.rs", true), ("package.json", true), ("check.sh", false)] {
        world.put(name, "changed");
        assert_eq!(world.thumb(&["trust", "--json"]).json()[0]["trusted"], stays, "{name}");
    }
}

#[test]
fn a_repos_server_counts_only_once_trusted() {
    let world = World::new([]);
    world.put(
        ".mcp.json",
        json!({"mcpServers": {"db": {"command": "sh", "args": ["db.sh"], "env": {"A": "b"}}}}).to_string(),
    );
    world.put("db.sh", "true");
    has(context(&world), "db in .mcp.json is not trusted");
    has(world.thumb(&["trust", "--yes"]).exits(0).stdout, "MCP server db:\n  sh db.sh\n  with A=b");
    lacks(context(&world), "not trusted");
    world.put("db.sh", "false");
    has(context(&world), "db in .mcp.json is not trusted");
}

#[test]
fn the_card_comes_before_the_first_prompt_and_a_no_is_not_asked_again() {
    let world = with_script([say("One."), say("Two."), say("Three.")]);
    let mut screen = world.ui(&[]);
    screen.say("hello").see_card("Trust this repo?").see("note.sh").tap("Deny").see("One.");
    screen.say("again").see("Two.");
    lacks(world.model.last(), "Hooked");
    world.put_script("note.sh", "echo Hooked anew");
    screen.say("third").see_card("Trust this repo?").tap("Approve").see("Three.");
    has(world.model.last(), "Hooked anew");
}
