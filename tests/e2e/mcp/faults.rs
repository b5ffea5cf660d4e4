//! A server that is missing, slow, chatty, flooding or crashing costs a line, and never the run.

use super::*;
use std::io::Write;

#[test]
fn a_server_that_cannot_start_is_one_failed_call() {
    let cases = [
        ("dies", "exited with code 1: Error: no database"),
        ("floods", "flooded its output"),
        ("circular", "list does not end"),
        ("silent", "did not start within 1s"),
        ("shouts", "did not start within 1s"),
    ];
    let world =
        with_servers(&["dies", "floods", "circular"], cases.map(|(kind, _)| mcp(kind, "echo", json!({}))));
    add(&world, "silent", &["--timeout", "1s"]);
    add(&world, "shouts", &["--timeout", "1s"]);
    for (result, (kind, cause)) in std::iter::zip(world.auto(), cases) {
        has(&result, &format!("MCP server {kind}: It"));
        has(&result, cause);
        assert!(result.len() < 500, "{result}");
        assert_ended(&world, kind);
    }
    assert_eq!(world.model.results().len(), cases.len());
    assert_eq!(world.thumb(&["recover", "--json"]).json(), json!([]));
}

#[test]
fn a_call_that_is_cut_off_is_unknown_and_the_next_one_starts_the_server_again() {
    let cases =
        [("crash", "out of cheese"), ("flood", "flooded"), ("notify", "flooded"), ("endless", "over 8 MB")];
    let turns = cases.map(|(tool, _)| mcp("plain", tool, json!({})));
    let world = with_servers(&["plain"], turns.into_iter().chain([mcp("plain", "echo", json!({"a": 1}))]));
    let results = world.auto();
    for (result, (_, cause)) in std::iter::zip(&results, cases) {
        has(result, "Outcome unknown");
        has(result, cause);
    }
    has(&results[4], r#"{"a": 1}"#);
    assert_eq!(log(&world, "plain").matches("tools/call").count(), 5);
    assert_eq!(world.thumb(&["recover", "--json"]).json().as_array().unwrap().len(), 4);
    assert_ended(&world, "plain");
}

#[test]
fn a_hanging_call_ends_at_its_deadline_and_is_not_repeated_unasked() {
    let hang = mcp("plain", "hang", json!({"path": "new.txt"}));
    let world = World::new([hang.clone(), hang]);
    add(&world, "plain", &["--timeout", "8s"]);
    let ran = world.thumb(&["run", "go", "--mode", "auto"]).exits(3);
    has(&world.model.results()[0], "did not answer within 8s");
    has(ran.all(), "thumb reconcile");
    has(world.thumb(&["inbox", "--json"]).stdout, "may have happened");
    assert_ended(&world, "plain");
    assert!(world.exists("new.txt"));
    world.thumb(&["deny", &world.first_id("inbox")]).exits(0);
    world.thumb(&["undo"]).exits(0);
    assert!(!world.exists("new.txt"));
}

#[test]
fn stop_and_a_kill_each_end_the_server_and_leave_an_unknown() {
    for how in [libc::SIGINT, libc::SIGKILL] {
        let world = with_servers(&["plain"], [mcp("plain", "hang", json!({"path": "began"}))]);
        let mut thumb = world.spawn(&["run", "go", "--mode", "auto"]);
        world.await_file("began");
        signal(thumb.id(), how);
        thumb.wait().unwrap();
        assert_ended(&world, "plain");
        has(world.thumb(&["recover"]).stdout, "mcp plain hang");
    }
}

#[test]
fn chatter_is_skipped_and_told_once() {
    let world = with_servers(&["chatty"], [1, 2].map(|n| mcp("chatty", "echo", json!({"n": n}))));
    let ran = world.thumb(&["run", "go", "--mode", "auto"]).exits(0);
    has(&world.model.results()[1], r#"{"n": 2}"#);
    assert_eq!(ran.all().matches("Listening on stdio").count(), 1, "{}", ran.all());
}

#[test]
fn a_remote_server_that_hangs_floods_or_refuses_is_one_line() {
    let url = http::serve(0, |request, stream| match request.path.as_str() {
        "/hangs" => std::thread::sleep(std::time::Duration::from_secs(60)),
        "/floods" => {
            let _ = stream.write_all(b"HTTP/1.1 200 OK\r\ncontent-type: application/json\r\n\r\n");
            while stream.write_all(&[b' '; 1 << 16]).is_ok() {}
        }
        "/portal" => http::respond(stream, 200, "content-type: text/html\r\n", b"<h1>Log in</h1>"),
        "/moved" => http::respond(stream, 307, "location: /locked\r\n", b""),
        "/locked" => http::respond(stream, 401, "", b"no"),
        _ => http::respond(stream, 404, "", b"Not here"),
    });
    let world = World::new([]);
    for (name, timeout, cause) in [
        ("hangs", "1s", "did not start within 1s"),
        ("floods", "30s", "maximum size"),
        ("portal", "30s", "Wi-Fi login page"),
        ("moved", "30s", "thumb mcp login moved"),
        ("wrong", "30s", "HTTP 404"),
    ] {
        world.thumb(&["mcp", "add", name, "--url", &format!("{url}/{name}"), "--timeout", timeout]).exits(0);
        has(world.thumb(&["mcp", "call", name, "echo"]).exits(1).stderr, cause);
    }
}

#[test]
fn a_cut_off_call_asks_in_any_key_order_and_any_later_run_until_it_is_settled() {
    let first = mcp("plain", "crash", json!({"a": 1, "b": [{"c": 2, "d": 3}]}));
    let again = mcp("plain", "crash", json!({"b": [{"d": 3, "c": 2}], "a": 1}));
    let world = with_servers(&["plain"], [first, say("a"), again.clone(), say("b"), again, say("c")]);
    let calls = || log(&world, "plain").matches("tools/call").count();
    world.auto();
    world.thumb(&["run", "again", "--continue", "--mode", "auto"]).exits(3);
    has(world.thumb(&["inbox", "--json"]).stdout, "may have happened");
    world.thumb(&["deny", &world.first_id("inbox"), "--note", "wait"]).exits(0);
    assert_eq!(calls(), 1);
    world.thumb(&["reconcile", &world.first_id("recover"), "--outcome", "failed", "--note", "no"]).exits(0);
    world.thumb(&["run", "again", "--continue", "--mode", "auto"]).exits(0);
    assert_eq!(calls(), 2);
}

#[test]
fn at_exit_a_server_sees_its_input_end_and_term_and_leaves_no_child() {
    let world = with_servers(&["stubborn"], [mcp("stubborn", "echo", json!({}))]);
    world.auto();
    assert_eq!(pids(&world, "stubborn").len(), 2);
    assert_ended(&world, "stubborn");
    has(log(&world, "stubborn"), "EOF");
    has(log(&world, "stubborn"), "TERM");
}

#[test]
fn a_servers_words_are_marked_as_untrusted_wherever_they_come() {
    let cases = [
        (mcp("refuses", "echo", json!({})), "Method not found"),
        (list("dies"), "no database"),
        (call("mcp", json!({})), "no database"),
        (mcp("plain", "crash", json!({})), "out of cheese"),
        (mcp("plain", "ask", json!({})), "Which one?"),
        (mcp("chatty", "echo", json!({})), "Listening on stdio"),
    ];
    let world =
        with_servers(&["refuses", "dies", "plain", "chatty"], cases.iter().map(|(turn, _)| turn.clone()));
    let results = world.auto();
    assert_eq!(results.len(), cases.len());
    for (result, (_, words)) in std::iter::zip(results, cases) {
        let (before, _) = result.split_once(words).expect(&result);
        has(before.rsplit("</mcp>").next().unwrap(), "[Untrusted");
    }
}

#[test]
fn the_ui_shows_why_a_call_failed_without_a_tap() {
    let world = with_servers(&["dies"], [mcp("dies", "echo", json!({})), say("a")]);
    world.ui(&["--mode", "auto"]).say("go").see("database");
}
