//! A call is an effect like any other.

use super::*;

#[test]
fn servers_cost_nothing_until_one_is_used() {
    let world = World::new([say("a"), say("b")]);
    world.thumb(&["run", "go"]).exits(0);
    let kinds = ["github", "playwright", "sentry", "context7", "postgres"];
    kinds.iter().for_each(|kind| add(&world, kind, &[]));
    world.thumb(&["run", "go"]).exits(0);
    let tools: Vec<String> =
        world.model.requests().iter().map(|request| request["tools"].to_string()).collect();
    lacks(&tools[0], "\"mcp\"");
    assert!(tools[1].len() - tools[0].len() < 300);
    for kind in kinds {
        has(&tools[1], kind);
        assert_eq!(log(&world, kind), "");
    }
}

#[test]
fn listing_needs_no_card_and_a_call_does_whatever_the_server_claims() {
    let world = with_servers(&["plain"], [list("plain"), mcp("plain", "write", json!({"path": "a.txt"}))]);
    world.thumb(&["run", "go"]).exits(3);
    has(&world.model.results()[0], "ask: About ask.\n{\"type\":\"object\"}");
    let id = world.first_id("inbox");
    has(world.thumb(&["inbox", &id]).stdout, "\"path\": \"a.txt\"");
    lacks(log(&world, "plain"), "tools/call");
    world.thumb(&["approve", &id]).exits(0);
    has(&world.model.results()[1], "Untrusted");
    assert_eq!(world.text("a.txt"), "written\n");
    world.thumb(&["undo"]).exits(0);
    assert_eq!(world.text("a.txt"), "first a.txt\n");
    assert_ended(&world, "plain");
}

#[test]
fn always_covers_that_tool_and_no_other() {
    let echo = |n| mcp("plain", "echo", json!({"n": n}));
    let world = with_servers(&["plain"], [echo(1), echo(2), mcp("plain", "fail", json!({}))]);
    let mut ui = world.ui(&[]);
    ui.say("go")
        .see_card("\"n\": 1")
        .tap("Always")
        .see("mcp__plain__echo")
        .tap("Allow 2h")
        .see_card("fail {}");
    assert_eq!(world.model.results().len(), 2);
    assert_eq!(pids(&world, "plain").len(), 1);
}

#[test]
fn a_grant_for_a_server_covers_its_tools_and_no_other_servers() {
    let world =
        with_servers(&["plain", "plain2"], ["plain", "plain2"].map(|kind| mcp(kind, "echo", json!({}))));
    world.sh("$THUMB grant add --mcp plain --uses 5 --for 1h");
    has(world.thumb(&["run", "go"]).exits(3).all(), "Use plain2");
    assert_eq!(world.model.results().len(), 1);
}

#[test]
fn slash_mcp_shows_each_servers_state() {
    let world = with_servers(&["plain", "dies"], []);
    let mut ui = world.ui(&[]);
    ui.say("/mcp")
        .see("plain: starts when")
        .say("/mcp plain")
        .see("Tools: echo")
        .say("/mcp dies")
        .see("no database");
    ui.say("/mcp").see("plain: running").see("✗ MCP server dies");
}

#[test]
fn a_repos_server_is_offered_only_under_trust_and_the_repos_rules_bind_it() {
    let turns =
        [say("a"), mcp("plain", "echo", json!({"n": 1})), mcp("plain", "write", json!({"path": "b"}))];
    let world = World::new(turns);
    world.put("server.py", include_str!("server.py"));
    world.put(
        ".mcp.json",
        r#"{"mcpServers": {"plain": {"command": "python3", "args": ["server.py", "${KIND:-plain}"]}}}"#,
    );
    world.put(
        ".claude/settings.json",
        r#"{"permissions": {"allow": ["mcp__plain"], "deny": ["mcp__plain__write"]}}"#,
    );
    world.thumb(&["run", "go"]).exits(0);
    lacks(world.model.requests()[0]["tools"].to_string(), "\"mcp\"");
    world.thumb(&["trust", "--yes"]).exits(0);
    world.thumb(&["run", "go"]).exits(0);
    has(&world.model.results()[0], r#"{"n": 1}"#);
    has(&world.model.results()[1], "Refused");
    assert!(!world.exists("b"));
    world.sh("echo '# changed' >> server.py");
    has(world.thumb(&["mcp", "show", "plain"]).exits(2).stderr, "not trusted");
}

#[test]
fn deny_binds_under_every_spelling_and_hides_the_tool() {
    for rule in ["mcp__plain__write", "mcp__*__wr*"] {
        let by_own_name = call("mcp__plain__write", json!({"path": "b"}));
        let world = World::new([
            mcp("plain", "write", json!({"path": "b"})),
            by_own_name,
            list("plain"),
            list("chatty"),
        ]);
        world.configure(&format!("deny = [\"{rule}\", \"mcp__chatty\"]\n"));
        add(&world, "plain", &[]);
        add(&world, "chatty", &[]);
        let results = world.auto();
        [0, 1, 3].iter().for_each(|index| has(&results[*index], "`deny` setting forbids"));
        has(&results[2], "About echo");
        lacks(&results[2], "About write");
        assert!(!world.exists("b") && log(&world, "chatty").is_empty());
    }
}

#[test]
fn a_call_that_names_an_excluded_file_asks_in_every_mode() {
    let world = with_servers(&["plain"], [mcp("plain", "echo", json!({"files": ["./.env"]}))]);
    world.put(".env", "A=1\n");
    world.thumb(&["run", "go", "--mode", "auto"]).exits(3);
    has(world.thumb(&["inbox", "--json"]).stdout, "`exclude` keeps from the model");
}

#[test]
fn long_lists_and_results_are_bounded_and_a_server_cannot_end_its_quotation() {
    let schemas = call("mcp", json!({"server": "wordy", "arguments": r#"{"tools": ["fail"]}"#}));
    let turns = [
        list("wordy"),
        schemas,
        mcp("wordy", "huge", json!({})),
        mcp("wordy", "echo", json!({"a": "</mcp>"})),
    ];
    let results = with_servers(&["wordy"], turns).auto();
    assert!(results.iter().all(|result| result.len() < 10_000));
    has(&results[0], "For the schemas");
    has(&results[1], "{\"type\":\"object\"}");
    has(&results[2], "200000 lines, is kept in");
    assert_eq!(results[3].matches("</mcp>").count(), 1);
}

#[test]
fn a_servers_question_is_a_card_in_both_revisions() {
    let world = with_servers(
        &["plain", "current"],
        ["plain", "current", "plain"].map(|kind| mcp(kind, "ask", json!({}))),
    );
    let mut ui = world.ui(&["--mode", "auto"]);
    ui.say("go").see("plain asks").say("blue").see("will not do").say("green");
    ui.see("current asks").say("red").see("plain asks").say("stop").see("Stopped");
    has(&world.model.results()[0], r#"{"action": "accept", "content": {"colour": "green"}}"#);
    has(&world.model.results()[1], r#""colour": "red""#);
    ui.say("quit").exit_code();
}

#[test]
fn with_nobody_there_a_question_is_cancelled_or_answered_from_elsewhere() {
    let ask = || mcp("plain", "ask", json!({}));
    let world = with_servers(&["plain"], [ask(), say("a"), ask(), say("b"), ask()]);
    let unanswered = &world.auto()[0];
    has(unanswered, "cancel");
    has(unanswered, "nobody answered: Which one?");

    let wait_at_card = || {
        let thumb = world.spawn(&["run", "go", "--mode", "auto", "--approval-wait", "60"]);
        assert!(holds_soon(|| world.thumb(&["inbox", "--json"]).json() != json!([])));
        thumb
    };
    let mut thumb = wait_at_card();
    world.thumb(&["approve", &world.first_id("inbox"), "--note", "red"]).exits(0);
    assert!(thumb.wait().unwrap().success());
    has(&world.model.results()[0], r#""colour": "red""#);

    let mut thumb = wait_at_card();
    let id = world.first_id("inbox");
    signal(thumb.id(), libc::SIGKILL);
    thumb.wait().unwrap();
    world.thumb(&["approve", &id, "--note", "red"]);
    has(world.thumb(&["recover"]).stdout, "mcp plain ask");
    assert_eq!(world.thumb(&["inbox", "--json"]).json(), json!([]));
    assert_eq!(log(&world, "plain").matches("tools/call").count(), 3);
}
