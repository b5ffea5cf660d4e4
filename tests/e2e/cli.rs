//! Commands, flags, phrases and settings.

use crate::support::*;

#[test]
fn phrases_need_no_model_and_no_key() {
    let mut world = World::new([]);
    world.env.remove("ANTHROPIC_API_KEY");
    let said = |phrase: &str| world.thumb(&["run", phrase, "--mode", "auto"]).exits(0).stdout;
    has(said("!echo new > b.txt; echo ran"), "ran");
    has(said("Status."), "new: b.txt");
    has(said("/diff"), "+new");
    has(said("commit: Add b"), "Committed");
    has(said("LOG"), "Add b");
    has(said("push"), "Pushed 1 commit");
    has(said("pull"), "up to date");
    has(said("undo"), "b.txt");
    has(said("help") + &said("stop") + &said("quit"), "commit: ");
    assert_eq!(world.remote("show main:b.txt"), "new");
    has(world.thumb(&["run", "fix it"]).exits(2).stderr, "subscription is not an API key");
    assert!(world.model.requests().is_empty());
}

#[test]
fn bad_usage_and_bad_settings_exit_2_and_run_nothing() {
    let world = World::new([bash("touch m")]);
    for (args, wanted) in [
        (&["doctr"][..], "Did you mean `thumb doctor`"),
        (&["./missing"], "terminal"),
        (&["run", " "], "empty"),
        (&["run", "x", "--provider", "opnai"], "Did you mean `openai`"),
        (&["run", "x", "-C", "missing"], "no folder"),
        (&["run", "x", "--continue"], "no session to continue"),
        (&["run", "x", "--session", "nope"], "no session `nope`"),
        (&["run", "x", "--api-key-env", "UNSET"], "is not set"),
        (&["run", "x", "--attach", "missing.png"], "no such file"),
        (&["run", "x", "--model", "unpriced", "--max-cost", "1"], "price of unpriced is unknown"),
    ] {
        has(world.thumb(args).exits(2).stderr, wanted);
    }
    for (config, wanted) in [
        ("denny = [\"touch\"]", "config.toml, line 2: unknown key `denny`"),
        ("deny = [\"touch]", "config.toml, line 2"),
    ] {
        world.configure(config);
        has(world.thumb(&["run", "x", "--mode", "auto"]).exits(2).stderr, wanted);
    }
    assert!(world.model.requests().is_empty());
    world.put(
        "../home/.config/thumb/config.toml",
        format!("\u{feff}mode = \"auto\"\r\nbase_url = \"{}\"\r\n", world.model.url),
    );
    world.sh("echo go | $THUMB run -");
    assert!(world.exists("m"));
}

#[test]
fn themes_and_keymaps_are_checked_like_the_config() {
    let world = World::new([]);
    for (config, file, content, wanted) in [
        ("theme = \"ligth\"", "x", "", "line 2: there is no theme `ligth`"),
        ("", "themes/dark.toml", "\nacent = \"red\"", "dark.toml, line 2: unknown key `acent`"),
        ("theme = \"own\"", "themes/own.toml", "ok = \"bold gren\"", "own.toml, line 1: `gren`"),
        (
            "theme = \"light\"\nkeymap = \"vim\"",
            "keymaps/vim.toml",
            "[keys]\nctrl-x = \"qiut\"",
            "Did you mean `quit`",
        ),
    ] {
        world.configure(config);
        world.put(&format!("../home/.config/thumb/{file}"), content);
        has(world.thumb(&["doctor"]).exits(1).stdout, wanted);
    }
    world.put("../home/.config/thumb/keymaps/vim.toml", "\u{feff}[keys]\r\nctrl-x = \"quit\"\r\n");
    assert_eq!(world.ui(&[]).keys("\x18").exit_code(), 0);
    has(world.thumb(&["completions", "bash"]).exits(0).stdout, "reconcile");
}

#[test]
fn sessions_go_on_and_memory_is_read_afresh() {
    let world = World::new([say("One."), say("Two."), say("Three.")]);
    world.put("memory.md", "## Build\nuse make\n");
    world.put("CLAUDE.md", "from claude");
    let session =
        world.thumb(&["run", "first", "--json"]).exits(0).json()["session"].as_str().unwrap().to_owned();
    has(world.model.last(), "from claude");
    world.thumb(&["run", "status"]).exits(0);
    world.thumb(&["run", "second", "--continue"]).exits(0);
    assert_eq!(world.model.last().matches("use make").count(), 1);
    world.put("memory.md", "## Build\nuse just\n");
    world.put("AGENTS.md", "from agents");
    assert_eq!(world.sh(&format!("cd /; $THUMB run third --session {session}")), "Three.");
    ["One.", "second", "use just", "from agents"]
        .into_iter()
        .for_each(|wanted| has(world.model.last(), wanted));
    let requests = world.model.requests();
    assert_eq!(
        (&requests[0]["system"], &requests[0]["tools"]),
        (&requests[2]["system"], &requests[2]["tools"])
    );
    assert_eq!(requests[0]["system"][0]["cache_control"]["type"], "ephemeral");
    has(world.model.last(), "hidden reasoning");
    assert_eq!(world.thumb(&["sessions", "--json"]).json().as_array().unwrap().len(), 1);
}

#[test]
fn a_bad_call_never_runs_and_the_model_is_told_why() {
    for provider in ["anthropic", "openai"] {
        let cut = write("a.txt", "cut off").with(Fault::OutOfTokens);
        let world = World::new([
            cut,
            call("raed", json!({})),
            call("write", json!({"path": "a.txt"})),
            call("bash", json!("{\"command\": touch m}")),
            call("undo", json!({})),
        ]);
        world
            .thumb(&["run", "go", "--mode", "auto", "--provider", provider, "--base-url", &world.model.url])
            .exits(0);
        let wanted = [
            "cut off",
            "Did you mean `read`",
            "missing field `content`",
            "not a JSON object",
            "no tool `undo`",
        ];
        assert_eq!(world.model.results().len(), wanted.len());
        world.model.results().iter().zip(wanted).for_each(|(result, wanted)| has(result, wanted));
        assert_eq!(world.sh("git status -s"), "");
    }
}

#[test]
fn attachments_are_sent_within_the_limits() {
    use base64::Engine;
    let world = World::new([]);
    image::RgbImage::from_pixel(100, 2400, image::Rgb([9, 9, 200]))
        .save(world.root.join("shot.png"))
        .unwrap();
    world.thumb(&["run", "look", "--attach", "../shot.png", "--attach", "a.txt"]).exits(0);
    let request = &world.model.requests()[0];
    let block = request["messages"][0]["content"]
        .as_array()
        .unwrap()
        .iter()
        .find(|block| block["type"] == "image")
        .unwrap();
    let bytes =
        base64::engine::general_purpose::STANDARD.decode(block["source"]["data"].as_str().unwrap()).unwrap();
    assert_eq!(image::load_from_memory(&bytes).unwrap().height(), 1568);
    has(world.model.last(), "first a.txt");
    world.sh("head -c 200 ../shot.png > ../cut.png");
    has(world.thumb(&["run", "look", "--attach", "../cut.png"]).exits(2).stderr, "cannot be read");
}
