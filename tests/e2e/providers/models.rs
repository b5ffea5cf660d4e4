//! The catalogue, providers' own lists, and `doctor --live`.

use super::*;

fn row(world: &World, provider: &str, id: &str) -> Value {
    let all = world.thumb(&["models", "--json"]).exits(0).json();
    all.as_array()
        .unwrap()
        .iter()
        .find(|row| row["provider"] == provider && row["id"] == id)
        .cloned()
        .unwrap_or_default()
}

#[test]
fn a_current_model_has_its_limits_and_its_price() {
    let world = World::with_model(Model::on_port(0, |_| read("a.txt")));
    let sonnet = row(&world, "anthropic", "claude-sonnet-5-6");
    let facts =
        ["context", "max_output", "input_price", "output_price", "images"].map(|name| sonnet[name].clone());
    assert_eq!(json!(facts), json!([1_000_000, 128_000, 2.0, 10.0, true]));
    let listed = world.thumb(&["models", "--provider", "groq"]).exits(0).stdout;
    has(&listed, "  openai/gpt-oss-120b\n    $0.33/$0.71, 131k/65k, low…high, no images");
    lacks(listed, "claude");
    has(
        world.thumb(&["run", "go", "--model", "claude-opus-5-6", "--max-cost", "0.01"]).exits(4).stderr,
        "$0.01 in cost",
    );
}

#[test]
fn the_providers_list_fills_in_a_model_that_thumb_lacks() {
    let world = World::new([]);
    let yes = json!({"supported": true});
    let capabilities = json!({"effort": {"low": yes, "high": yes}, "thinking": {"supported": true, "types": {"adaptive": yes}}});
    world.model.lists(json!({"data": [{"id": "claude-next-9", "max_input_tokens": 400_000, "max_tokens": 20_000, "capabilities": capabilities}]}));
    for _ in 0..2 {
        world.thumb(&["run", "hi", "--model", "claude-next-9"]).exits(0);
        let sent = world.model.requests().pop().unwrap();
        assert_eq!((max_tokens(&sent), &sent["output_config"]["effort"]), (20_000, &json!("high")));
        // The second run has no need to ask.
        world.model.lists(json!({}));
    }
    has(
        world.thumb(&["run", "hi", "--model", "claude-next-9", "--max-cost", "1"]).exits(2).stderr,
        "models --refresh",
    );
}

#[test]
fn a_refresh_adds_models_and_a_failed_one_loses_none() {
    let mut world = World::new([]);
    let model = |calls_tools: bool| {
        json!({
            "tool_call": calls_tools, "reasoning": true, "reasoning_options": [{"type": "toggle"}, {"type": "effort", "values": [null, "high"]}],
            "modalities": {"input": ["text"], "output": ["text"]}, "limit": {"context": 9000, "output": 700},
            "cost": {"input": 3, "output": 4.5, "tiers": [{"input": 6, "output": 9, "tier": {"type": "context", "size": 5000}}]},
        })
    };
    let all = json!({"elsewhere": {"models": 7}, "google": {"models": {"gemini-9": model(true), "painter": model(false)}}});
    let url = http::serve(0, move |request, stream| {
        let body =
            if request.path == "/api.json" { all.to_string() } else { "<html>Wi-Fi login</html>".to_owned() };
        http::respond(stream, 200, "", body.as_bytes());
    });
    world.set("THUMB_MODELS_URL", format!("{url}/api.json"));
    has(
        world.thumb(&["models", "--refresh"]).exits(0).stderr,
        "1 model from models.dev.\n2 models from anthropic.",
    );
    world.set("THUMB_MODELS_URL", format!("{url}/portal"));
    has(world.thumb(&["models", "--refresh"]).exits(0).stderr, "Nothing from models.dev");
    world.env.remove("ANTHROPIC_API_KEY");
    has(world.thumb(&["models", "--refresh"]).exits(1).stderr, "sent no list of models");
    let gemini = row(&world, "gemini", "gemini-9");
    assert_eq!(
        json!([gemini["output_price"], gemini["efforts"], gemini["images"]]),
        json!([4.5, ["off", "high"], false])
    );
    assert!(row(&world, "gemini", "painter").is_null() && !row(&world, "anthropic", "live-one").is_null());
    world.put("../home/.local/share/thumb/models/gemini.json", "[{");
    has(world.thumb(&["models"]).exits(2).stderr, "gemini.json is damaged");
}

#[test]
fn the_picker_shows_chat_models_with_their_prices() {
    let world = World::new([]);
    speak(&world, "responses", "");
    world.model.lists(json!({"data": [{"id": "whisper-1"}, {"id": "gpt-new"}, {"id": "gpt-6-luna"}, {"id": "gpt-6.2-sol"}]}));
    let mut ui = world.ui(&[]);
    ui.say("/model").see("gpt-6.2-sol current $2/$10 gpt-6-luna $0.10/$0.50 gpt-new");
    lacks(ui.text(), "whisper");
    ui.tap("gpt-6-luna").say("hi").see("Done.");
    assert_eq!(world.model.requests()[0]["model"], "gpt-6-luna");
    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    world
        .ui(&["--provider", "anthropic", "--base-url", &format!("http://{closed}")])
        .say("/model")
        .see("claude-haiku-5-5 $0.10/$0.50");
}

#[test]
fn a_command_that_is_said_in_a_list_is_not_taken_for_a_name() {
    let world = World::new([]);
    let config = || world.sh("cat $HOME/.config/thumb/config.toml; git branch");
    let before = config();
    let mut ui = world.ui(&[]);
    for (list, title) in [("/model", "Models"), ("/schedule", "Tap a schedule"), ("/branch", "Branches")] {
        ui.say(list).see(title).say("/view a.txt").see("first a.txt").say("back").lose("first a.txt");
    }
    assert_eq!(ui.say("/model").see("Models").say("quit").exit_code(), 0);
    assert_eq!((config(), world.model.requests().len()), (before, 0));
}

#[test]
fn a_sentence_in_the_list_of_models_is_a_prompt() {
    let world = World::new([say("Summarized.")]);
    let task = "summarize the last three commits";
    let mut ui = world.ui(&[]);
    ui.say("/model").see("Models").keys(task).see("Enter sends this").say("").see("Summarized.");
    has(world.model.last(), task);
    lacks(world.sh("cat $HOME/.config/thumb/config.toml"), task);
}

#[test]
fn doctor_proves_a_provider_only_when_asked() {
    let echo = || call("echo", json!({"word": "thumb"}));
    let mut world = World::new([echo(), echo(), echo(), say("I cannot.")]);
    world.thumb(&["doctor"]).exits(0);
    assert!(world.model.requests().is_empty());
    for wire in WIRES {
        speak(&world, wire, "");
        let said = world.thumb(&["doctor", "--live"]).exits(0).stdout;
        ["called a tool in", "✓ live.github: GitHub accepts the token"]
            .into_iter()
            .for_each(|wanted| has(&said, wanted));
    }
    has(world.thumb(&["doctor", "--live"]).exits(1).stdout, "made no tool call");
    world.set("OPENAI_API_KEY", "sk-wrong-12345");
    world.set("GITHUB_TOKEN", "wrong-12345");
    let findings = world.thumb(&["doctor", "--live", "--json"]).exits(1).json();
    let failed = findings.as_array().unwrap().iter().filter(|found| found["status"] == "fail");
    assert_eq!(
        failed.map(|found| found["id"].as_str().unwrap()).collect::<Vec<_>>(),
        ["live.model", "live.github"]
    );
}
