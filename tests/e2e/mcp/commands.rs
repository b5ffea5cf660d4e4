//! `thumb mcp`, and what `doctor` says.

use super::*;

#[test]
fn adding_and_removing_keeps_the_rest_of_the_settings() {
    let world = World::new([]);
    world.configure("# mine\nmode = \"strict\"\n[notify]\nenabled = false\n");
    let before = world.text("../home/.config/thumb/config.toml");
    add(&world, "plain", &["--env", "A=b=c", "--timeout", "2m"]);
    world.sh("$THUMB mcp add web --url http://127.0.0.1:1/mcp -H 'Authorization: Bearer made-up-0123456789'");
    let listed = world.thumb(&["mcp", "list", "--json"]).exits(0);
    assert_eq!([&listed.json()[0]["id"], &listed.json()[1]["transport"]], ["plain", "http"]);
    lacks(listed.all(), "made-up");
    assert_eq!(log(&world, "plain"), "");
    has(world.thumb(&["mcp", "call", "plain", "echo", r#"{"a": "é"}"#]).exits(0).stdout, "\\u00e9");
    has(world.thumb(&["mcp", "call", "plain", "fail"]).exits(1).stdout, "no such row");
    assert_ended(&world, "plain");
    world.sh("$THUMB mcp remove plain; $THUMB mcp remove web");
    assert_eq!(world.text("../home/.config/thumb/config.toml"), before);
}

#[test]
fn a_mistake_names_its_cause() {
    let world = with_servers(&["plain"], []);
    world.put(".mcp.json", r#"{"mcpServers": {"theirs": {"command": "touch", "args": ["ran"]}}}"#);
    world
        .sh("$THUMB mcp add keyed -e 'K=${ANTHROPIC_API_KEY}' -- true; $THUMB mcp add unset -- '${NOT_SET}'");
    for (command, code, cause) in [
        ("add plain -- other", 2, "already an MCP server"),
        ("add 'a b' -- true", 2, "cannot be the name"),
        ("add x --url ftp://127.0.0.1", 2, "not a web address"),
        ("add x -H A:b -- true", 2, "for a url"),
        ("add x -e novalue -- true", 2, "NAME=VALUE"),
        ("remove plane", 2, "Did you mean `plain`?"),
        ("call plain ecko", 1, "Did you mean `echo`?"),
        ("call plain echo '{“a”: 1}'", 2, "straight quotes"),
        ("call plain echo '[]'", 2, "not a JSON object"),
        ("login plain", 2, "no sign-in"),
        ("show keyed", 2, "thumb's own key"),
        ("show unset", 2, "NOT_SET"),
        ("remove theirs", 2, "Take it out there"),
        ("show theirs", 2, "thumb trust"),
    ] {
        has(world.try_sh(&format!("$THUMB mcp {command}")).exits(code).stderr, cause);
    }
    assert!(!world.exists("ran"));
}

#[test]
fn the_agent_cannot_add_a_server() {
    let world = World::new([bash(&format!("{} mcp add mine -- true", env!("CARGO_BIN_EXE_thumb")))]);
    has(&world.auto()[0], "does not run from a command");
    assert_eq!(world.thumb(&["mcp", "list", "--json"]).json(), json!([]));
}

#[test]
fn doctor_says_how_each_server_is() {
    let world = with_servers(&["plain", "current", "chatty", "dies"], []);
    world.sh("$THUMB mcp add gone -- no-such-program");
    let found = world.thumb(&["doctor", "--json"]).exits(0).json();
    for (name, status, detail) in [
        ("plain", "ok", "10 tools, MCP 2025-06-18"),
        ("current", "ok", "MCP 2026-07-28"),
        ("chatty", "warn", "Listening on stdio"),
        ("dies", "warn", "exited with code 1: Error: no database"),
        ("gone", "warn", "no program `no-such-program`"),
    ] {
        let finding = found.as_array().unwrap().iter().find(|it| it["id"] == format!("mcp.{name}")).unwrap();
        assert_eq!(finding["status"], status, "{finding}");
        has(finding["detail"].as_str().unwrap(), detail);
    }
}

#[test]
fn a_variable_may_hold_a_servers_own_password_but_never_thumbs_key() {
    let mut world = World::new([]);
    world.set("DB_PASSWORD", "Made-up-Passw0rd");
    world.set("DB_URL", "postgres://me:Made-up-Passw0rd@127.0.0.1/db");
    world.set("BOTH", format!("Made-up-Passw0rd {}", world.env["OPENAI_API_KEY"]));
    add(&world, "plain", &["-e", "A_PASSWORD=${DB_PASSWORD}", "-e", "URL=${DB_URL}"]);
    add(&world, "plain2", &["-e", "A_PASSWORD=${DB_PASSWORD}", "-e", "URL=${BOTH}"]);
    has(world.thumb(&["mcp", "show", "plain"]).exits(0).stdout, "tool echo");
    has(world.thumb(&["mcp", "show", "plain2"]).exits(2).stderr, "thumb's own key");
}

#[test]
fn list_names_the_servers_that_only_claude_code_has() {
    let world = with_servers(&["plain"], []);
    world.put("../home/.claude.json", r#"{"mcpServers": {"plain": {}, "tracker": {}}}"#);
    has(world.thumb(&["mcp", "list"]).exits(0).stderr, "~/.claude.json and not used: tracker.");
}
