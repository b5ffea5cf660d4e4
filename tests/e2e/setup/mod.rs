//! A repo and a home that are set up for other agents.

mod hooks;
mod instructions;
mod rules;
mod servers;
mod trust;

use crate::support::*;

const SETTINGS: &str = ".claude/settings.json";

fn hook(event: &str, matcher: &str, command: &str) -> Value {
    json!({event: [{"matcher": matcher, "hooks": [{"type": "command", "command": command}]}]})
}

fn trusted(turns: impl IntoIterator<Item = Turn>, settings: &Value) -> World {
    let world = World::new(turns);
    world.put(SETTINGS, settings.to_string());
    world.thumb(&["trust", "--yes"]).exits(0);
    world
}

fn context(world: &World) -> String {
    world.thumb(&["run", "/context"]).exits(0).stdout
}
