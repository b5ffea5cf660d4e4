//! Refusals that a changed request mends, replies that failed, and waits that are no stall.

use super::*;
use std::io::{BufRead, BufReader, Read, Write};
use std::time::Duration;

#[test]
fn a_small_allowance_lowers_max_tokens() {
    for (status, message, most) in [
        (413, "Request too large on tokens per minute (TPM): Limit 8000, Requested 9600", 4000),
        (429, "Request too large on tokens per min (TPM): Limit 30000, Requested 33600.", 20_000),
        (402, "You requested up to 32000 tokens, but can only afford 1500.", 1500),
        (400, "max_tokens is too large: 32000. This model supports at most 16384 completion tokens.", 16_384),
        (
            400,
            "This model's maximum context length is 8192 tokens. However, you requested 33600 tokens.",
            4000,
        ),
    ] {
        let world = World::new([refusal(status, message), read("a.txt")]);
        world.thumb(&["run", "hi"]).exits(0);
        let asked: Vec<u64> = world.model.requests().iter().map(max_tokens).collect();
        assert!(asked.len() == 3 && asked[1] <= most && asked[2] == asked[1], "{message}: {asked:?}");
    }
}

#[test]
fn a_retry_that_cannot_succeed_is_not_made() {
    for (turn, wanted) in [
        (refusal(429, "Rate limit exceeded: free-models-per-day"), "It resets"),
        (refusal(402, "You can only afford 12 tokens"), "out of credit"),
        (refusal(413, "Limit 1000, Requested 33600"), "more than your anthropic plan takes"),
        (refusal(400, "Something else is wrong"), "Something else is wrong"),
        (refusal(501, "Not implemented"), "Not implemented"),
    ] {
        let world = World::with_model(Model::on_port(0, move |_| turn.clone()));
        has(world.thumb(&["run", "hi"]).exits(1).stderr, wanted);
        assert_eq!(world.model.requests().len(), 1, "{wanted}");
    }
}

#[test]
fn a_refused_image_is_dropped_with_one_line_and_the_run_goes_on() {
    for (status, message, tries_again) in [
        (500, "image input is not supported - hint: provide the mmproj", false),
        (404, "No endpoints found that support image input", false),
        (400, "messages[1].content must be a string", false),
        (400, "Could not process image", true),
        (422, "Ungültige Anfrage", true),
    ] {
        let world = World::with_model(Model::on_port(0, move |request| {
            if has_image(request) { refusal(status, message) } else { say("Fine.") }
        }));
        put_picture(&world);
        let mut ui = world.ui(&["--attach", "../shot.png"]);
        ui.say("look").see("The image is left out").see("Fine.");
        has(world.model.last(), "A picture was left out");
        ui.say("/attach ../shot.png")
            .say("and this")
            .until("answered twice", |ui| ui.text().rfind("Fine.") > ui.text().rfind("and this"));
        let with_image = || world.model.requests().iter().filter(|request| has_image(request)).count();
        assert!(holds_soon(
            || world.model.last().contains("and this") && !has_image(world.model.requests().last().unwrap())
        ));
        assert_eq!(with_image(), 1 + usize::from(tries_again), "{message}");
    }
}

#[test]
fn a_model_known_to_take_no_images_is_sent_none() {
    let world = World::new([]);
    put_picture(&world);
    let flags = ["--provider", "groq", "--base-url", &world.model.url, "--api-key-env", "OPENAI_API_KEY"];
    has(
        world.thumb(&[&["run", "look", "--attach", "../shot.png"], &flags[..]].concat()).exits(0).stderr,
        "takes none",
    );
    assert!(!world.model.requests().iter().any(has_image));
}

/// It reads six long files, and refuses what `is_refused`.
fn reader(message: &'static str, is_refused: fn(&Value) -> bool) -> World {
    let mut reads = 0;
    let world = World::with_model(Model::on_port(0, move |request| match () {
        () if is_refused(request) => refusal(400, message),
        () if request.get("tools").is_none() => say("A summary."),
        () if reads == 6 => say("Done."),
        () => {
            reads += 1;
            read(&format!("long{reads}"))
        }
    }));
    (1..=6).for_each(|number| {
        world.put(&format!("long{number}"), format!("{number} a line of words\n").repeat(400))
    });
    world
}

#[test]
fn a_long_request_is_summarized_whatever_the_wording() {
    for message in ["Prompt exceeds max length", "输入内容过长"] {
        let world = reader(message, |request| request.to_string().len() > 40_000);
        assert_eq!(world.thumb(&["run", "read them"]).exits(0).stdout, "Done.\n");
        has(world.model.last(), "A summary.");
    }
}

#[test]
fn a_refusal_that_no_summary_mends_costs_no_history() {
    let mut replies = 0;
    let world = World::with_model(Model::on_port(0, move |_| {
        replies += 1;
        if replies == 1 {
            say(&"A long answer. ".repeat(14_000))
        } else {
            refusal(400, "This account is on hold")
        }
    }));
    world.thumb(&["run", "talk"]).exits(0);
    has(world.thumb(&["run", "more", "--continue"]).exits(1).stderr, "on hold");
    // A model that has never answered is not refusing for size, as far as anything shows.
    world.thumb(&["run", "more", "--continue", "--model", "claude-opus-5-6"]).exits(1);
    lacks(world.thumb(&["export", &world.first_id("sessions")]).stdout, "\"compacted\"");
    assert!(world.model.requests().len() <= 8);
}

#[test]
fn a_refused_effort_is_left_out_and_a_body_gets_none() {
    let world = World::with_model(Model::on_port(0, |request| match request.get("thinking") {
        Some(_) => refusal(400, "thinking.type.adaptive is not supported"),
        None => say("Fine."),
    }));
    has(world.thumb(&["run", "hi"]).exits(0).stderr, "The effort is left to the model");
    world.configure("[providers.anthropic]\nbody = { top_k = 5 }");
    world.thumb(&["run", "hi"]).exits(0);
    assert_eq!(world.model.requests().len(), 3);
}

#[test]
fn an_image_too_large_for_a_gateway_costs_no_window() {
    let world = World::with_model(Model::on_port(0, |request| {
        if has_image(request) { refusal(413, "Payload Too Large") } else { say("Fine.") }
    }));
    let mut random = fastrand::Rng::with_seed(1);
    image::RgbImage::from_fn(200, 200, |_, _| [random.u8(..); 3].into())
        .save(world.root.join("shot.png"))
        .unwrap();
    has(world.thumb(&["run", "look", "--attach", "../shot.png"]).exits(0).stderr, "The image is left out");
    assert_eq!(world.model.requests().iter().map(max_tokens).collect::<Vec<_>>(), [32_000; 2]);
}

#[test]
fn one_request_wastes_only_so_much_data() {
    let world = World::with_model(Model::on_port(0, |_| refusal(504, "Gateway Timeout")));
    world.put("../prompt", "many words ".repeat(170_000));
    has(world.try_sh("$THUMB run - < ../prompt").exits(1).stderr, "Gave up after uploading 5.6MB");
}

#[test]
fn a_model_that_is_only_slow_gets_through() {
    let world = World::with_model(Model::on_port(0, |_| {
        std::thread::sleep(Duration::from_millis(1500));
        say("Slowly.")
    }));
    world.configure("network.idle_seconds = 1");
    assert_eq!(world.thumb(&["run", "go"]).exits(0).stdout, "Slowly.\n");
}

#[test]
fn refused_thinking_is_dropped_once() {
    for (wire, message) in [
        (
            "anthropic",
            "messages.1.content.0: `thinking` blocks in the latest assistant message cannot be modified",
        ),
        ("responses", "The encrypted content for item rs_1 could not be verified."),
    ] {
        let world = World::new([read("a.txt"), refusal(400, message)]);
        speak(&world, wire, "");
        world
            .thumb(&[
                "run",
                "go",
                "--model",
                if wire == "anthropic" { "claude-haiku-4-5" } else { "gpt-6-luna" },
            ])
            .exits(0);
        lacks(world.model.last(), "hidden reasoning");
    }
}

#[test]
fn a_reply_cut_while_thinking_gets_more_room() {
    for wire in WIRES {
        let world = World::with_model(Model::on_port(0, |request| {
            if max_tokens(request) > 32_000 { say("At last.") } else { say("").with(Fault::OutOfTokens) }
        }));
        speak(&world, wire, "");
        has(world.thumb(&["run", "think"]).exits(0).stderr, "ran out of room to think");
        assert_eq!(world.model.requests().iter().map(max_tokens).collect::<Vec<_>>(), [32_000, 128_000]);
    }
    let world = World::new([say("").with(Fault::OutOfTokens)]);
    world.configure("[providers.anthropic]\nmax_tokens = 5000");
    world.thumb(&["run", "think"]).exits(4);
    assert_eq!(world.model.requests().len(), 1);
}

#[test]
fn a_reply_that_failed_is_never_done() {
    let failed = |code: &str| json!({"type": "response.failed", "response": {"error": {"code": code, "message": "No."}}});
    for (wire, fault, requests) in [
        ("openai", Fault::Ends("OTHER"), 4),
        ("openai", Fault::Ends("SAFETY"), 2),
        (
            "openai",
            Fault::Event(
                json!({"choices": [{"finish_reason": "stop"}], "x_groq": {"error": {"message": "No.", "code": 400}}}),
            ),
            2,
        ),
        ("responses", Fault::Ends("content_filter"), 2),
        ("responses", Fault::Event(failed("invalid_prompt")), 2),
        (
            "responses",
            Fault::Event(
                json!({"type": "error", "code": "subscription_sharing_usage_limit_exceeded", "message": "No."}),
            ),
            2,
        ),
    ] {
        let world = World::new([read("a.txt")].into_iter().chain(vec![say("Half a").with(fault); 3]));
        speak(&world, wire, "");
        assert_eq!(world.thumb(&["run", "go", "--json"]).exits(1).json()["status"], "failed");
        assert_eq!(world.model.requests().len(), requests);
    }
    for (wire, fault) in [
        ("openai", Fault::Ends("MALFORMED_FUNCTION_CALL")),
        (
            "openai",
            Fault::Event(
                json!({"choices": [{"finish_reason": "stop"}], "x_groq": {"error": "over_capacity"}}),
            ),
        ),
        ("anthropic", Fault::Ends("schema_enforcement_failed")),
        ("responses", Fault::Event(failed("server_error"))),
        ("responses", Fault::Drop),
    ] {
        let world = World::new([read("a.txt"), say("").with(fault), say("Whole.")]);
        speak(&world, wire, "");
        assert_eq!(world.thumb(&["run", "go"]).exits(0).stdout, "Whole.\n");
    }
}

#[test]
fn a_long_think_is_no_stall() {
    for (wire, pings) in [("anthropic", true), ("responses", false)] {
        let world = World::new([say("Sent once.").with(Fault::Thinks { seconds: 5, pings })]);
        speak(&world, wire, "network.idle_seconds = 1");
        assert_eq!(world.thumb(&["run", "think"]).exits(0).stdout, "Sent once.\n");
    }
}

#[test]
fn pings_alone_do_not_hold_a_run_for_ever() {
    let world = World::new([say("A reply that stops half way.").with(Fault::Pings)]);
    world.configure("network.idle_seconds = 1");
    has(world.thumb(&["run", "go"]).exits(0).stderr, "stalled: no answer for 30 s");
}

#[test]
fn a_slow_upload_is_no_stall() {
    let world = World::new([]);
    world.configure("network.idle_seconds = 1");
    let slow = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}", slow.local_addr().unwrap());
    world.put("../prompt", "many words ".repeat(24_000));
    let model = world.model.url.replace("http://", "");
    // It takes one connection, and passes on 64 KB a second.
    std::thread::spawn(move || {
        let (mut client, _) = slow.accept().unwrap();
        let mut server = std::net::TcpStream::connect(model).unwrap();
        let (mut from, mut to) =
            (BufReader::with_capacity(16_000, client.try_clone().unwrap()), server.try_clone().unwrap());
        std::thread::spawn(move || {
            while let Ok(piece @ [_, ..]) = from.fill_buf() {
                let length = to.write(piece).unwrap();
                from.consume(length);
                std::thread::sleep(Duration::from_millis(250));
            }
        });
        let mut answer = Vec::new();
        server.read_to_end(&mut answer).and_then(|_| client.write_all(&answer)).unwrap();
    });
    let ran =
        world.try_sh(&format!("$THUMB run - --base-url {address} --max-seconds 100 < ../prompt")).exits(0);
    lacks(ran.stderr, "Retrying");
}

#[test]
fn lost_attempts_count_towards_the_budgets() {
    for (flag, limit) in [("--max-total-tokens", "3000"), ("--max-cost", "0.006"), ("--max-data", "0.02")] {
        let world =
            World::with_model(Model::on_port(0, |_| say("A reply that is always cut.").with(Fault::Drop)));
        let ran = world.thumb(&["run", "go", "--json", flag, limit]).exits(4);
        has(&ran.stderr, flag);
        assert_eq!(ran.json()["bytes_sent"], world.model.bytes_received());
        assert!((2..=3).contains(&world.model.requests().len()));
    }
}
