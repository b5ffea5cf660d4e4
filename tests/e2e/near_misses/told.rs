//! What the first request says of the phone and the project.

use crate::support::*;

#[test]
fn the_model_is_told_where_it_is() {
    let mut world = World::new([]);
    world.put("apps/billing/pytest.ini", "");
    world.put(".venv/pyvenv.cfg", "");
    world.put(".env", "");
    world.put_script("../bin/node", "echo v21.0.9; pwd > ~/asked-in");
    world.put_script(".venv/bin/python3", "touch ~/ran-unasked");
    let root = world.repo.display().to_string();
    world.set("PATH", format!("{root}/.venv/bin:{}", world.env["PATH"]));
    world.set("TERMUX_VERSION", "0.118");
    // At any hour, one of the two has a date that is not UTC's.
    for zone in ["AAA-14", "BBB+12"] {
        world.set("TZ", zone);
        let dates = world.sh("date +%F; $THUMB run go -C apps/billing >&2; date +%F");
        assert!(dates.lines().any(|date| world.model.last().contains(date)), "{dates}");
    }
    for wanted in [
        "Termux on Android",
        "`pkg install -y`",
        &format!("Repo root: {root}"),
        "started in apps/billing",
        "Top level: apps/, README.md, a.txt, app.rs, .venv/\\n",
        "On PATH: python3, node 21.0.9",
        "Virtual environment: .venv",
        &format!("Tests: `{root}/.venv/bin/python -m pytest` in apps/billing"),
    ] {
        has(world.model.requests()[1].to_string(), wanted);
    }
    assert_eq!((world.text("../home/asked-in").trim(), world.exists("../home/ran-unasked")), ("/", false));

    // It is told again only once something has changed.
    for (script, times) in [("cd apps/billing", 0), ("mkdir web", 1), (":", 1)] {
        world.sh(&format!("{script}; $THUMB run again --continue"));
        assert_eq!(world.model.last().matches("<env>").count(), times, "{script}");
    }
}

#[test]
fn the_first_request_is_small_even_in_a_crowded_repo() {
    let world = World::new([]);
    world.sh("seq -f 'a-file-with-a-long-name-%g' 400 | xargs touch; touch Cargo.toml; git add .; git commit -qm More");
    world.auto();
    let bytes = world.model.requests()[0].to_string().len();
    assert!(bytes <= 7400, "{bytes}");
}

#[test]
fn init_drafts_a_candidate_even_in_auto() {
    let world = World::new([write("AGENTS.md", "Run the tests with tea.\n")]);
    let prompt = include_str!("../../../src/agent/init_prompt.md");
    has(world.thumb(&["run", prompt, "--mode", "auto"]).exits(0).stderr, "AGENTS.md is a candidate");
    world.auto();
    lacks(world.model.last(), "with tea");
}
