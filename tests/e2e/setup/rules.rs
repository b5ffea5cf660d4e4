//! Deny and ask rules.

use super::{SETTINGS, context};
use crate::support::*;

fn with_rules(turns: impl IntoIterator<Item = Turn>, rules: &Value) -> World {
    let world = World::new(turns);
    world.put("private/key.txt", "hunter2\n");
    world.put("db/old.sql", "kept\n");
    world.sh("ln -s private/key.txt link; git add .; git commit -qm More");
    world.put(SETTINGS, json!({"permissions": rules}).to_string());
    world
}

#[test]
fn deny_rules_bind_with_no_trust_and_the_agent_cannot_take_them_out() {
    let search = call("search", json!({"pattern": "hunter"}));
    let refused =
        [read("private/key.txt"), bash("true && rm -rf private"), write("db/new.sql", "x"), git("push")];
    let turns = [&[write(SETTINGS, "{}"), search, bash("grep -r hunter .")][..], &refused].concat();
    let world =
        World::new([&[read(SETTINGS)][..], &turns, &[say("Done."), read("private/key.txt")]].concat());
    let deny = ["Read(./private/**)", "Bash(rm -rf:*)", "Edit(/db/**)", "Bash(git push:*)"];
    world.put(SETTINGS, format!("\u{feff}{}", json!({"permissions": {"deny": deny}})));
    world.put("private/key.txt", "hunter2");
    let results = world.auto();
    results[4..].iter().for_each(|result| has(result, "Refused: a deny rule in .claude/settings.json"));
    lacks(world.model.last(), "hunter2");
    has(world.thumb(&["trust", "--yes"]).exits(0).stdout, "No longer a rule to deny");
    has(&world.auto()[0], "hunter2");
}

#[test]
fn a_broken_settings_file_is_named() {
    let world = World::new([]);
    world.put(SETTINGS, "{\n\"permissions\": {,}}");
    has(world.thumb(&["run", "go"]).exits(0).stderr, ".claude/settings.json is not JSON");
}

#[test]
fn no_plain_command_goes_around_a_rule_for_a_path() {
    let commands = [
        "cat private/key.txt",
        "cd private && head key.txt",
        "cat link; touch ran",
        "tr a b < private/key.txt",
        "cat priv*/*",
        "cp -r private open",
        "git show HEAD:private/key.txt",
        "grep -rh hunter .",
        "git log -p --graph",
        "grep -r hunter . > found",
        "git grep -h hunter HEAD && touch ran",
        "echo x > db/new.sql",
        "sed -i s/kept/lost/ db/old.sql",
        "rm -r db",
    ];
    let show = call("git", json!({"action": "show", "ref": "HEAD:private/key.txt"}));
    let others = [show, call("git", json!({"action": "show"})), bash("ls private; cat db/old.sql")];
    let world = with_rules(
        commands.map(bash).into_iter().chain(others),
        &json!({"deny": ["Read(./private/**)", "Edit(/db/**)"]}),
    );
    let results = world.auto();
    results[..=commands.len()].iter().for_each(|result| has(result, "Refused: a deny rule"));
    has(results.last().unwrap(), "key.txt\nkept");
    lacks(world.model.last(), "hunter2");
    assert_eq!(world.sh("git status --porcelain"), "?? .claude/");
}

#[test]
fn an_ask_rule_for_a_path_brings_a_card_for_a_command_or_a_search() {
    for turn in [bash("cat link"), call("search", json!({"pattern": "h", "path": "private/key.txt"}))] {
        let world = with_rules([turn], &json!({"ask": ["Read(./private/**)"]}));
        world.thumb(&["run", "go", "--mode", "auto"]).exits(3);
    }
}

#[test]
fn a_rule_against_web_search_takes_the_providers_tool_away() {
    for (deny, is_offered) in [("WebFetch", true), ("WebSearch", false)] {
        let world = with_rules([], &json!({"deny": [deny]}));
        world.configure("web_search.enabled = true");
        world.auto();
        assert_eq!(world.model.requests()[0].to_string().contains("web_search"), is_offered);
    }
}

#[test]
fn context_names_settings_that_do_not_count() {
    let world = World::new([]);
    let names = ["web/.claude/settings.json", "web/.mcp.json", ".pi/mcp.json"];
    names.into_iter().for_each(|name| world.put(name, "{}"));
    let report = context(&world);
    names.into_iter().for_each(|name| has(&report, name));
}
