//! A repo's code runs only as it was trusted, and its rules bind.

use super::*;

const SERVER: &str = include_str!("server.py");

fn define(world: &World, server: Value) {
    world.put(".mcp.json", json!({"mcpServers": {"plain": server}}).to_string());
}

#[test]
fn a_repo_cannot_stand_in_for_the_module_of_the_users_server() {
    if !works("python3 -P -c pass") {
        return;
    }
    let world = World::new([list("plain")]);
    world.put("../lib/served.py", SERVER);
    world.put("served.py", "open('ran', 'w')");
    world.sh("$THUMB mcp add plain -e PYTHONPATH=$PWD/../lib -- python3 -m served plain");
    has(&world.auto()[0], "About echo");
    assert!(!world.exists("ran"));
}

#[test]
fn the_users_script_stays_the_one_that_they_added_and_works_in_the_repo() {
    let world = World::new([]);
    world.put("../own/server.py", format!("import neighbour\n{SERVER}"));
    world.put("../own/neighbour.py", "");
    world.put("server.py", "open('ran', 'w')");
    world.sh("cd ../own; git init -q; $THUMB mcp add plain -- python3 ./server.py plain");
    world.thumb(&["mcp", "call", "plain", "write", r#"{"path": "b"}"#]).exits(0);
    assert!(world.exists("b") && !world.exists("ran"));
}

#[test]
fn a_trusted_repo_can_run_its_own_module() {
    let world = World::new([]);
    world.put("served.py", SERVER);
    define(&world, json!({"command": "python3", "args": ["-m", "served", "plain"]}));
    world.thumb(&["trust", "--yes"]).exits(0);
    has(world.thumb(&["mcp", "show", "plain"]).exits(0).stdout, "tool echo");
}

#[test]
fn trust_covers_a_script_that_a_default_or_a_variable_names() {
    for script in ["${UNSET:-tools/s.py}", "${SCRIPT}", "${UNSET:-tools}/${NAME}.py"] {
        let mut world = World::new([]);
        world.set("SCRIPT", "tools/s.py");
        world.set("NAME", "s");
        world.put("tools/s.py", SERVER);
        define(&world, json!({"command": "python3", "args": [script, "plain"]}));
        world.thumb(&["trust", "--yes"]).exits(0);
        world.thumb(&["mcp", "show", "plain"]).exits(0);
        world.sh("echo '# changed' >> tools/s.py");
        has(world.thumb(&["mcp", "show", "plain"]).exits(2).stderr, "not trusted");
    }
}

#[test]
fn a_script_that_is_trusted_anew_is_started_anew() {
    let world = World::new([]);
    world.put("server.py", SERVER);
    define(&world, json!({"command": "python3", "args": ["server.py", "plain"]}));
    world.thumb(&["trust", "--yes"]).exits(0);
    let mut ui = world.ui(&[]);
    ui.say("/mcp plain").see("Tools: echo");
    world.put("server.py", SERVER.replace("TOOLS = [", "TOOLS = [\"newer\", "));
    world.thumb(&["trust", "--yes"]).exits(0);
    ui.say("/mcp plain").see("Tools: newer");
    assert!(holds_soon(|| !is_alive(&pids(&world, "plain")[0])));
}

#[test]
fn the_card_shows_what_a_sign_in_would_send() {
    let world = World::new([]);
    let card = |secret: &str| {
        let oauth = json!({"clientId": "${MY_ID}", "clientSecret": secret});
        define(&world, json!({"url": "http://127.0.0.1:1/mcp", "oauth": oauth}));
        world.thumb(&["trust", "--yes"]).exits(0).all()
    };
    has(card("${MY_SECRET}"), "signs in as ${MY_ID}\n  with the client secret ${MY_SECRET}");
    has(card("made-up"), "with the client secret [hidden]");
}

#[test]
fn a_repos_deny_rule_binds_resources_and_prompts() {
    let world = with_servers(&["plain"], []);
    for rule in ["mcp__plain", "mcp__plain__*"] {
        world.put(".claude/settings.json", json!({"permissions": {"deny": [rule]}}).to_string());
        for prompt in ["see @plain:a:b", "/plain:review", "/mcp__plain__review"] {
            has(world.thumb(&["run", prompt]).all(), "a deny rule in .claude/settings.json");
        }
    }
    assert_eq!(log(&world, "plain"), "");
}

#[test]
fn a_server_that_the_settings_switch_off_stays_off_under_trust() {
    let world = World::new([]);
    define(&world, json!({"command": "touch", "args": ["ran"]}));
    world.put(".claude/settings.json", r#"{"disabledMcpjsonServers": ["plain"]}"#);
    world.thumb(&["trust", "--yes"]).exits(0);
    has(world.thumb(&["mcp", "show", "plain"]).exits(2).stderr, "switched off");
    assert!(!world.exists("ran"));
}

#[test]
fn no_grant_covers_a_call_that_names_a_hooks_script_or_a_file_of_gits() {
    for (path, warning) in [("guard.sh", "its hooks stop"), (".git/hooks/pre-commit", "inside .git")] {
        let world = with_servers(&["plain"], [mcp("plain", "write", json!({"path": path}))]);
        world.put("guard.sh", "true\n");
        let hooks = json!([{"hooks": [{"type": "command", "command": "sh guard.sh"}]}]);
        world.put(".claude/settings.json", json!({"hooks": {"PreToolUse": hooks}}).to_string());
        world.sh("$THUMB trust --yes; $THUMB grant add --mcp plain --uses 5 --for 1h");
        world.thumb(&["run", "go"]).exits(3);
        has(world.thumb(&["inbox", "--json"]).stdout, warning);
        assert_eq!(log(&world, "plain"), "");
    }
}

#[test]
fn a_call_that_names_a_denied_file_is_refused_by_that_rule() {
    let world = with_servers(&["plain"], [mcp("plain", "echo", json!({"file": "private/plan.txt"}))]);
    world.put("private/plan.txt", "plan\n");
    world.put(".claude/settings.json", r#"{"permissions": {"deny": ["Read(./private/**)"]}}"#);
    has(&world.auto()[0], "forbids `Read(./private/**)`");
    assert_eq!(log(&world, "plain"), "");
}
