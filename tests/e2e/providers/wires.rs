//! The three wire formats, effort and web search.

use super::*;
use std::io::Write;
use std::process::{Command, Stdio};

#[test]
fn a_session_goes_on_across_wire_formats_and_models() {
    let world = World::with_model(Model::on_port(0, |request| match Model::results_in(request).len() {
        answered if answered < request.to_string().matches("next prompt").count() => {
            say("Looking.").and(read("a.txt"))
        }
        _ => say("Seen."),
    }));
    let url = &world.model.url;
    world.configure(&format!("[providers.new]\nwire = \"responses\"\nbase_url = \"{url}\"\n[providers.openai]\nwire = \"responses\""));
    world.thumb(&["run", "next prompt"]).exits(0);
    for (provider, model) in [
        ("openai", "gpt-6.2-sol"),
        ("gemini", "gemini-flash-latest"),
        ("anthropic", "claude-haiku-4-5"),
        ("new", "gpt-6-luna"),
        ("deepseek", "deepseek-flash"),
        ("anthropic", "claude-sonnet-5-6"),
        ("openai", "gpt-6.2-sol"),
    ] {
        let flags =
            ["--provider", provider, "--model", model, "--base-url", url, "--api-key-env", "OPENAI_API_KEY"];
        world.thumb(&[&["run", "next prompt", "--continue"], &flags[..]].concat()).exits(0);
    }
    assert_eq!(world.model.results().len(), 8);
    // Two replies from its first turn, and one from its second.
    assert_eq!(world.model.last().matches("-by-gpt-6.2-sol").count(), 3);
    // The same model in another format cannot take that reasoning.
    world.configure("");
    world.thumb(&["run", "next prompt", "--continue", "--provider", "openai", "--base-url", url]).exits(0);
    lacks(world.model.last(), "encrypted");
}

#[test]
fn each_provider_is_told_the_nearest_effort_in_its_own_field() {
    let world = World::new([]);
    world.configure("[providers.new]\nwire = \"responses\"\nbase_url = \"http://unused\"\n[providers.own]\nbase_url = \"http://unused\"\nbody = { reasoning_effort = \"low\" }");
    let adaptive = json!({"type": "adaptive", "display": "summarized"});
    let cases = [
        ("anthropic claude-sonnet-5-6", json!({"thinking": adaptive, "output_config": {"effort": "medium"}})),
        (
            "anthropic claude-sonnet-5-6 off",
            json!({"thinking": adaptive, "output_config": {"effort": "low"}}),
        ),
        ("anthropic claude-haiku-5-5 off", json!({"thinking": {"type": "disabled"}})),
        ("anthropic claude-haiku-4-5 high", json!({"thinking": {"type": "enabled", "budget_tokens": 16384}})),
        ("new gpt-6.2-sol off", json!({"reasoning": {"effort": "low", "summary": "auto"}})),
        ("new gpt-5.5 max", json!({"reasoning": {"effort": "xhigh", "summary": "auto"}})),
        ("new gpt-6-luna off", json!({"reasoning": {"effort": "none"}})),
        ("new gpt-4.1 high", json!({})),
        ("openai gpt-6-luna high", json!({"reasoning_effort": "none"})),
        ("openrouter anthropic/claude-sonnet-5.6 max", json!({"reasoning": {"effort": "max"}})),
        ("gemini gemini-flash-latest off", json!({"reasoning_effort": "low"})),
        ("deepseek deepseek-flash", json!({"thinking": {"type": "enabled"}, "reasoning_effort": "high"})),
        ("deepseek deepseek-flash off", json!({"thinking": {"type": "disabled"}})),
        ("groq openai/gpt-oss-120b max", json!({"reasoning_effort": "high"})),
        ("mistral mistral-small-latest low", json!({"reasoning_effort": "high"})),
        ("ollama qwen", json!({})),
        ("ollama qwen off", json!({"reasoning_effort": "none"})),
        ("llama-server qwen high", json!({"chat_template_kwargs": {"enable_thinking": true}})),
        ("own gpt-5.1", json!({"reasoning_effort": "low"})),
        ("own gpt-5.1 HIGH", json!({"reasoning_effort": "high"})),
    ];
    for (case, expected) in cases {
        let mut args = vec!["run", "hi", "--base-url", &world.model.url, "--api-key-env", "OPENAI_API_KEY"];
        args.extend(
            ["--provider", "--model", "--effort"].into_iter().zip(case.split(' ')).flat_map(<[_; 2]>::from),
        );
        let said = world.thumb(&args).exits(0).stderr;
        let mut sent = world.model.requests().pop().unwrap();
        sent.as_object_mut().unwrap().retain(|key, _| {
            ["think", "reason", "output_c", "chat_"].iter().any(|start| key.starts_with(start))
        });
        assert_eq!(sent, expected, "{case}");
        assert_eq!(
            said.contains("the effort is not used"),
            ["new gpt-4.1 high", "openai gpt-6-luna high"].contains(&case),
            "{case}"
        );
    }
    has(world.thumb(&["run", "hi", "--effort", "hard"]).exits(2).stderr, "off, low, medium, high, max");
}

#[test]
fn a_new_effort_keeps_the_sessions_model() {
    let world = World::new([]);
    world.thumb(&["run", "hi", "--model", "claude-opus-5-6"]).exits(0);
    world.thumb(&["run", "again", "--continue", "--effort", "max"]).exits(0);
    let sent = world.model.requests().pop().unwrap();
    assert_eq!(
        (&sent["model"], &sent["output_config"]["effort"]),
        (&json!("claude-opus-5-6"), &json!("max"))
    );
}

#[test]
fn the_screen_shows_thinking_with_its_time_and_summary() {
    let world = World::new([say("Thought through.").with(Fault::Thinks { seconds: 4, pings: true })]);
    let mut ui = world.ui(&[]);
    ui.say("/effort").see("Effort: medium").tap("off").see("Effort: low, the nearest");
    ui.say("/effort high").see("Effort: high").say("go").see("Thinking 0:0").see("hidden reasoning");
    ui.see("Thought through.").lose("hidden reasoning").see("kB");
    assert_eq!(world.model.requests()[0]["output_config"]["effort"], "high");
    has(world.text("../home/.config/thumb/config.toml"), "effort = \"high\"");
}

#[test]
fn reasoning_in_tags_is_no_answer() {
    for wire in WIRES {
        let world =
            World::new([say("<think>Let me see.</think>\n\nIt is 4."), say("<think>Let me see, and")]);
        speak(&world, wire, "");
        assert_eq!(world.thumb(&["run", "2+2"]).exits(0).stdout, "It is 4.\n");
        lacks(world.thumb(&["run", "again", "--continue", "--max-steps", "1", "--json"]).all(), "Let me see");
    }
}

#[test]
fn web_search_is_offered_to_new_sessions_and_shown() {
    for wire in ["anthropic", "responses"] {
        let world =
            World::new([say("Before."), say("Still."), say("It is UTC.").after_searching("default zone")]);
        speak(&world, wire, "");
        world.thumb(&["run", "hi"]).exits(0);
        speak(&world, wire, "web_search.enabled = true");
        world.thumb(&["run", "hi", "--continue"]).exits(0);
        lacks(world.model.requests()[1].to_string(), "web_search");
        world
            .ui(&[])
            .say("which zone?")
            .see("Searched the web: default zone (docs.example.org) It is UTC.")
            .see("$0.01");
        has(world.model.requests()[2]["tools"].to_string(), "web_search");
        world.thumb(&["run", "and?", "--continue"]).exits(0);
        has(world.model.last(), "docs.example.org");
    }
}

#[test]
fn a_search_is_paused_and_taken_up_or_left_out_whole() {
    let paused = say("").after_searching("zones").with(Fault::Ends("pause_turn"));
    let world = World::new([paused.clone(), say("Found."), paused]);
    world.configure("web_search.enabled = true");
    has(world.thumb(&["run", "look"]).exits(0).stderr, "Searched the web: zones");
    lacks(world.model.last(), "Continue.");
    world.thumb(&["run", "look again", "--continue", "--max-steps", "1"]).exits(4);
    world.thumb(&["run", "never mind", "--continue"]).exits(0);
    assert_eq!(world.model.last().matches("server_tool_use").count(), 1);
}

#[test]
fn a_provider_without_web_search_says_so() {
    let world = World::new([say("Found.").after_searching("zones")]);
    world.configure("web_search.enabled = true");
    let run = |provider| {
        world.thumb(&[
            "run",
            "hi",
            "--provider",
            provider,
            "--base-url",
            &world.model.url,
            "--api-key-env",
            "OPENAI_API_KEY",
        ])
    };
    has(run("openrouter").exits(0).stderr, "Searched the web (docs.example.org)");
    has(world.model.requests()[0]["tools"].to_string(), "openrouter:web_search");
    has(run("mistral").exits(0).stderr, "mistral has no web search");
}

#[test]
fn headers_and_the_workspace_reach_the_provider() {
    let mut world =
        World::new([refusal(400, "anthropic-workspace-id is required for this key"), read("leak")]);
    has(world.thumb(&["run", "hi"]).exits(1).stderr, "ANTHROPIC_WORKSPACE_ID");
    world.set("ANTHROPIC_WORKSPACE_ID", "wrkspc_1");
    world.configure(
        "[providers.anthropic]\nheaders = { X-Team = \"a\", x-gateway-key = \"gateway-0123456789\" }",
    );
    world.put("leak", "gateway-0123456789");
    world.thumb(&["run", "hi"]).exits(0);
    assert_eq!(
        ["anthropic-workspace-id", "x-team"].map(|name| world.model.header(name).unwrap()),
        ["wrkspc_1", "a"]
    );
    lacks(world.model.last(), "gateway-0123456789");
    world.configure("[providers.anthropic]\nheaders = { x-team = \"a\\r\\nx-other: b\" }");
    has(world.thumb(&["run", "hi"]).exits(2).stderr, "The header \"x-team\" of anthropic cannot be sent");
}

#[test]
fn request_bodies_fit_the_vendors_sdk_types() {
    let Ok(python) = std::env::var("THUMB_TEST_SDK_PYTHON") else { return skip("no THUMB_TEST_SDK_PYTHON") };
    let mut lines = String::new();
    for (wire, other_model) in WIRES.into_iter().zip(["claude-haiku-4-5", "gpt-5.1", "gpt-6-luna"]) {
        let world =
            World::new([say("Looking.").after_searching("zones").and(read("a.txt")).and(read("missing"))]);
        speak(&world, wire, "web_search.enabled = true");
        put_picture(&world);
        world.thumb(&["run", "look", "--attach", "../shot.png"]).exits(0);
        for effort in ["off", "max"] {
            world.thumb(&["run", "again", "--continue", "--model", other_model, "--effort", effort]).exits(0);
        }
        // What the stand-in sends in the manner of other vendors goes back to it, and OpenAI sends none of that.
        let is_openais =
            |request: &Value| wire != "openai" || !request.to_string().contains("reasoning_content");
        lines.extend(
            world
                .model
                .requests()
                .into_iter()
                .filter(is_openais)
                .map(|request| format!("{}\n", json!([wire, request]))),
        );
    }
    let (plan, _) = super::sign_in::signed_in([read("a.txt")], 3600);
    plan.thumb(&["run", "look"]).exits(0);
    lines.extend(
        plan.model.requests().into_iter().map(|request| format!("{}\n", json!(["responses", request]))),
    );
    let check = |lines: &str| {
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/e2e/support/sdk_check.py");
        let mut child =
            Command::new(&python).arg(script).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(lines.as_bytes()).unwrap();
        Ran::from(child.wait_with_output().unwrap())
    };
    has(check(&lines).exits(0).stdout, "12 bodies fit");
    has(check(&lines.replace("\"call_id\"", "\"callId\"")).exits(1).stdout, "callId is unknown");
}
