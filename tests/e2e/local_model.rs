//! `--local`, against the real llama-server. `.ci/model` fetches it and a small model.

use crate::support::*;

#[test]
fn a_missing_server_says_how_to_install_it() {
    let mut world = World::new([]);
    world.set("PATH", "/nowhere");
    has(world.thumb(&["run", "go", "--local"]).exits(2).stderr, "pkg install llama-cpp");
}

#[test]
fn a_hub_model_shows_its_download_and_a_failed_start_shows_why() {
    let world = World::new([]);
    let download = "mkdir -p $HOME/.cache/llama.cpp; for mb in 1 2 3 4 5 6; do truncate -s ${mb}MB $HOME/.cache/llama.cpp/m.downloadInProgress; sleep 0.4; done";
    world.put_script("../bin/llama-server", &format!("{download}; echo \"failed to load: $*\" >&2; exit 1"));
    let said = world.thumb(&["run", "go", "--local"]).exits(1).stderr;
    ["Downloading, ", "failed to load: -hf unsloth/Qwen3.5-4B-GGUF:Q4_K_M --no-mmproj --host 127.0.0.1"]
        .into_iter()
        .for_each(|wanted| has(&said, wanted));
}

/// The model is too small to do a task, so this checks the protocol: a real call, its result, and a real next step.
#[test]
fn a_real_model_calls_a_tool_and_its_server_ends_with_thumb() {
    a_real_model_calls_a_tool("openai");
}

#[test]
fn a_real_model_calls_a_tool_through_responses() {
    a_real_model_calls_a_tool("responses");
}

fn a_real_model_calls_a_tool(wire: &str) {
    let template = concat!(env!("CARGO_MANIFEST_DIR"), "/../shared/streams-llama/hermes-tools.jinja");
    let (Ok(server), Ok(model), true) = (
        std::env::var("THUMB_TEST_LLAMA_SERVER"),
        std::env::var("THUMB_TEST_GGUF"),
        std::fs::exists(template).unwrap(),
    ) else {
        return skip("no THUMB_TEST_LLAMA_SERVER and THUMB_TEST_GGUF, or no ../shared");
    };
    let mut world = World::new([]);
    world.env.retain(|name, _| !name.ends_with("_KEY"));
    world.put_script("../bin/llama-server", &format!("echo $$ > $HOME/pid; exec {server} \"$@\""));
    has(world.thumb(&["run", "go", "--local", "--model", &model]).exits(2).stderr, "has no tools");

    world.configure(&format!(
        "[local]\nmodel = {model:?}\nargs = [\"--chat-template-file\", {template:?}, \"-t\", \"1\", \"-c\", \"4096\"]\n\
         [providers.llama-server]\nwire = {wire:?}\nmax_tokens = 80\nbody = {{ tool_choice = \"required\", temperature = 0 }}"
    ));
    let ran = world.thumb(&[
        "run",
        "read README.md",
        "--local",
        "--json",
        "--mode",
        "strict",
        "--max-steps",
        "2",
        "--max-seconds",
        "400",
    ]);
    let lines: Vec<Value> = ran.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let of = |kind: &'static str| lines.iter().filter(move |line| line["type"] == kind);
    has(of("progress").next().unwrap()["text"].as_str().unwrap(), "Loading");
    assert!(
        of("tool_call").next().unwrap()["arguments"].is_object() && of("tool_result").count() >= 1,
        "{}",
        ran.all()
    );
    assert_eq!(
        of("message").filter(|message| message["usage"]["output"].as_u64() > Some(0)).count(),
        2,
        "{}",
        ran.all()
    );
    assert!(holds_soon(|| !is_alive(&world.text("../home/pid"))));
    has(
        world
            .ui(&["--local", "--max-steps", "1", "--mode", "strict"])
            .say("hi")
            .see("Waiting for the model")
            .say("/context")
            .see("window")
            .text(),
        "4096",
    );
}
