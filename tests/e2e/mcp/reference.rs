//! The MCP project's own servers and its conformance suite. `.ci/mcp` installs them.

use super::*;
use std::process::{Child, Command, Stdio};

/// They have no setting for where to listen, and would take every interface.
const LOOPBACK: &str = "const server = require('net').Server.prototype, bind = server._listen2;
server._listen2 = function (address, port, family, ...rest) { bind.call(this, '127.0.0.1', port, 4, ...rest) };";

/// A world in which those programs, and their Node, are on the path.
fn with_node(turns: impl IntoIterator<Item = Turn>) -> Option<World> {
    let Ok(folder) = std::env::var("THUMB_TEST_MCP") else {
        skip("THUMB_TEST_MCP does not name a folder that .ci/mcp has filled");
        return None;
    };
    let mut world = World::new(turns);
    world.set("PATH", format!("{folder}/node/bin:{folder}/node_modules/.bin:{}", world.env["PATH"]));
    world.put("../loopback.cjs", LOOPBACK);
    world.set("NODE_OPTIONS", format!("--require {}/loopback.cjs", world.root.display()));
    Some(world)
}

/// It exits with 0 only if every scenario that the revision requires of a client passes.
fn conforms_to(revision: &str) {
    let Some(world) = with_node([]) else { return };
    world.put("../conformance.py", include_str!("conformance.py"));
    let driver = format!("python3 {}/conformance.py", world.root.display());
    let report = world
        .sh(&format!("conformance client --command '{driver}' --requirements {revision} --timeout 180000"));
    has(report, "✓ auth/scope-step-up");
}

#[test]
fn the_conformance_suite_passes_for_2025_11_25() {
    conforms_to("2025-11-25");
}

#[test]
fn the_conformance_suite_passes_for_2026_07_28() {
    conforms_to("2026-07-28");
}

fn everyday_turns() -> [Turn; 5] {
    let all = |tool, arguments| mcp("all", tool, arguments);
    [
        list("all"),
        all("get-sum", json!({"a": 2, "b": 3})),
        all("get-sum", json!({"a": "two"})),
        all("trigger-long-running-operation", json!({"duration": 1, "steps": 2})),
        all("get-tiny-image", json!({})),
    ]
}

fn check_everyday_use(world: &World) {
    let results = world.auto();
    for (result, wanted) in
        std::iter::zip(&results, ["\"required\":[\"a\",\"b\"]", "is 5", "Invalid", "completed", "[image 1]"])
    {
        has(result, wanted);
    }
    has(world.model.last(), "image/png");

    world.thumb(&["run", "Sum up @all:demo://resource/static/document/architecture.md, please."]).exits(0);
    has(world.model.last(), "Architecture");
    world.thumb(&["run", "/all:args-prompt \"New York\" NY"]).exits(0);
    has(world.model.last(), "New York, NY");
    has(world.thumb(&["run", "/all:args-prompt"]).exits(2).all(), "needs `city`");
    has(world.thumb(&["run", "Read @all:demo://none"]).exits(1).all(), "MCP server all");
}

#[test]
fn the_everything_server_works_over_stdio() {
    let Some(world) = with_node(everyday_turns()) else { return };
    world.sh("$THUMB mcp add all -- mcp-server-everything stdio");
    check_everyday_use(&world);
}

struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

#[test]
fn the_everything_server_works_over_http() {
    let Some(world) = with_node(everyday_turns()) else { return };
    let address = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let mut server = Command::new("mcp-server-everything");
    server.arg("streamableHttp").env_clear().envs(&world.env).env("PORT", address.port().to_string());
    let _running = Running(server.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap());
    assert!(holds_soon(|| std::net::TcpStream::connect(address).is_ok()));
    world.sh(&format!("$THUMB mcp add all --url http://{address}/mcp"));
    check_everyday_use(&world);
}

#[test]
fn a_server_gets_the_variables_that_it_names_and_no_key_of_thumbs() {
    let Some(mut world) = with_node([mcp("all", "get-env", json!({}))]) else { return };
    world.set("ITS_TOKEN", "made-up-0123456789");
    world.set("OTHER_TOKEN", "another-0123456789");
    world.set("COPY", KEY);
    world.configure("pass_env = [\"GITHUB_TOKEN\"]\n");
    world.sh("$THUMB mcp add all -e 'GIVEN=${ITS_TOKEN}' -e 'A=${COPY:-none}' -e 'B=${GITHUB_TOKEN:-none}' -- mcp-server-everything");
    let seen = &world.auto()[0];
    for wanted in [r#""GIVEN": "[secret hidden"#, r#""A": "none""#, r#""B": "none""#] {
        has(seen, wanted);
    }
    for name in ["API_KEY", "GITHUB_TOKEN", "OTHER_TOKEN", "COPY"] {
        lacks(seen, name);
    }
}

#[test]
fn what_the_filesystem_server_changes_can_be_undone() {
    let write = mcp("files", "write_file", json!({"path": "a.txt", "content": "new\n"}));
    let moved = mcp("files", "move_file", json!({"source": "app.rs", "destination": "main.rs"}));
    let Some(world) = with_node([write, moved]) else { return };
    world.sh("$THUMB mcp add files -- mcp-server-filesystem .");
    world.auto();
    assert_eq!(world.sh("git status --short"), " M a.txt\n D app.rs\n?? main.rs");
    world.thumb(&["undo"]).exits(0);
    assert_eq!(world.sh("git status --short"), "");
}
