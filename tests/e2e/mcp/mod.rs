//! MCP against the official conformance suite, the reference servers, and a server with every fault.

mod calls;
mod commands;
mod faults;
mod reference;
mod sign_in;
mod trust;

use crate::support::*;

/// A world with a `server.py` of each of these kinds, under the kind's name.
fn with_servers(kinds: &[&str], turns: impl IntoIterator<Item = Turn>) -> World {
    let world = World::new(turns);
    for kind in kinds {
        add(&world, kind, &[]);
    }
    world
}

fn add(world: &World, kind: &str, flags: &[&str]) {
    world.put("../server.py", include_str!("server.py"));
    world.thumb(&[&["mcp", "add", kind], flags, &["--", "python3", "../server.py", kind]].concat()).exits(0);
}

fn mcp(server: &str, tool: &str, arguments: Value) -> Turn {
    call("mcp", json!({"server": server, "tool": tool, "arguments": arguments}))
}

fn list(server: &str) -> Turn {
    call("mcp", json!({"server": server}))
}

fn log(world: &World, kind: &str) -> String {
    std::fs::read_to_string(world.root.join(format!("{kind}.log"))).unwrap_or_default()
}

fn pids(world: &World, kind: &str) -> Vec<String> {
    log(world, kind).lines().filter(|line| line.parse::<u32>().is_ok()).map(str::to_owned).collect()
}

#[track_caller]
fn assert_ended(world: &World, kind: &str) {
    assert!(holds_soon(|| !pids(world, kind).iter().any(|pid| is_alive(pid))), "{kind} still runs");
}
