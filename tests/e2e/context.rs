//! Budgets, and fitting a long session into a window.

use crate::support::*;

#[test]
fn each_limit_ends_the_run_by_name_and_the_session_goes_on() {
    for (flag, value, turn, requests) in [
        ("--max-steps", "3", read("a.txt"), 3),
        ("--max-tool-calls", "3", read("a.txt").and(read("a.txt")), 2),
        ("--max-total-tokens", "100", read("a.txt"), 1),
        ("--max-cost", "0.0001", read("a.txt"), 1),
        ("--max-seconds", "3", bash("sleep 300"), 1),
        ("--max-failures", "2", read("missing"), 2),
    ] {
        let world = World::new(vec![turn; requests]);
        let result = world.thumb(&["run", "go", "--json", "--mode", "auto", flag, value]).exits(4).json();
        assert_eq!((&result["status"], world.model.requests().len()), (&json!("limit"), requests), "{flag}");
        has(result["text"].as_str().unwrap(), flag);
        world.thumb(&["run", "continue", "--continue"]).exits(0);
    }
}

/// Reads a file `steps` times, and refuses any request over `limit` bytes.
fn reader(steps: usize, limit: usize) -> World {
    let mut done = 0;
    let world = World::with_model(Model::on_port(0, move |request| {
        if request.to_string().len() > limit {
            return say("").with(Fault::Answer(
                400,
                "",
                json!({"error": {"message": "prompt is too long"}}).to_string(),
            ));
        } else if request["tools"].is_null() {
            return say("So far the file was read.");
        }
        done += 1;
        // The same call again and again would be a loop.
        let read = call("read", json!({"path": "long.txt", "limit": 1000 + done}));
        if done <= steps { read } else { say("Done.") }
    }));
    world.sh("seq 1000 1300 > long.txt; echo 'keep this note' > memory.md");
    world
}

#[test]
fn five_hundred_steps_fit_an_8k_window_with_signatures_intact() {
    let world = reader(500, usize::MAX);
    world.configure("[providers.anthropic]\ncontext = 8192");
    world.thumb(&["run", "the exact task"]).exits(0);
    let requests = world.model.requests();
    assert!(requests.iter().all(|request| request.to_string().len() as u64 / 4
        + request["max_tokens"].as_u64().unwrap()
        <= 8192));
    assert_eq!(requests.iter().filter(|request| request["tools"].is_array()).count(), 501);
    ["the exact task", "So far the file was read.", "keep this note"]
        .into_iter()
        .for_each(|kept| has(world.model.last(), kept));
    has(world.thumb(&["run", "/context", "--continue"]).exits(0).stdout, "older history: summarized");
}

#[test]
fn an_overflow_shrinks_the_history_until_it_fits() {
    let world = reader(40, 40_000);
    assert_eq!(world.thumb(&["run", "go"]).exits(0).stdout, "Done.\n");
    assert!(world.model.requests().iter().any(|request| request.to_string().len() > 40_000));
}

#[test]
fn refused_thinking_is_dropped_for_good_and_context_says_what_is_left_out() {
    let stale = say("").with(Fault::Answer(
        400,
        "",
        json!({"error": {"message": "bound to a different conversation"}}).to_string(),
    ));
    let world = World::new([read("a.txt"), stale]);
    world.put("memory.md", "note\n".repeat(10_000));
    world.auto();
    lacks(world.model.last(), "hidden reasoning");
    has(world.thumb(&["run", "/context"]).exits(0).stdout, "bytes of memory.md left out");
}

#[test]
fn a_summary_never_swallows_what_the_model_has_not_seen() {
    let mut next = 0;
    let world = World::with_model(Model::on_port(0, move |request| {
        next += usize::from(request["tools"].is_array());
        if request["tools"].is_array() && next <= 30 { read(&format!("f{next}")) } else { say("Done.") }
    }));
    (1..=30).for_each(|file| {
        world.put(&format!("f{file}"), format!("{0}\nmarker {file}.\n{0}", "x".repeat(850)))
    });
    world.configure("[providers.anthropic]\ncontext = 8192");
    world.auto();
    let seen: String = world
        .model
        .requests()
        .iter()
        .filter(|request| request["tools"].is_array())
        .map(Value::to_string)
        .collect();
    (1..=30).for_each(|file| has(&seen, &format!("marker {file}.")));

    let world = reader(10, 40_000);
    let prompt = format!("{0}middle{0}", "word ".repeat(2000));
    world.auto();
    world.thumb(&["run", &prompt, "--continue", "--attach", "a.txt"]).exits(0);
    ["summarized to fit", &prompt.trim()[9000..11_000], "first a.txt"]
        .into_iter()
        .for_each(|kept| has(world.model.last(), kept));
    has(world.thumb(&["run", &prompt.repeat(3), "--continue"]).exits(1).stderr, "too long");
    world.thumb(&["run", "shorter", "--continue"]).exits(0);
}
