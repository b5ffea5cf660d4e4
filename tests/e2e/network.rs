//! Outages that pass, and errors that do not.

use crate::support::*;
use std::time::{Duration, Instant};

fn answer(status: u16, headers: &'static str, kind: &str, message: &str) -> Turn {
    say("").with(Fault::Answer(
        status,
        headers,
        json!({"error": {"type": kind, "message": message}}).to_string(),
    ))
}

fn portal() -> Turn {
    say("").with(Fault::Answer(
        200,
        "content-type: text/html\r\n",
        "<!DOCTYPE html><html>Sign in to the train's Wi-Fi</html>".into(),
    ))
}

#[test]
fn passing_faults_are_retried_and_nothing_is_doubled() {
    let work = say("Only once, please.").and(bash("echo x >> count"));
    let mut turns = Vec::new();
    for fault in [Fault::Reset, Fault::Drop, Fault::Stall, Fault::Overload] {
        turns.extend([work.clone().with(fault), read("a.txt")]);
    }
    turns.extend([
        answer(529, "", "overloaded_error", "busy"),
        answer(429, "retry-after: 2\r\n", "rate_limit_error", "slow"),
        work,
    ]);
    let (mut turns, (asked, times)) = (turns.into_iter(), std::sync::mpsc::channel());
    let world = World::with_model(Model::on_port(0, move |_| {
        asked.send(Instant::now()).unwrap();
        turns.next().unwrap_or_else(|| say("Done."))
    }));
    world.configure("[network]\nidle_seconds = 1");
    let ran = world.thumb(&["run", "go", "--mode", "auto", "--max-steps", "6"]).exits(0);
    assert_eq!((ran.stdout.as_str(), world.text("count").as_str()), ("Only once, please.\nDone.\n", "x\n"));
    ["cut off", "stalled", "Overloaded", "slow Retrying in"]
        .into_iter()
        .for_each(|wanted| has(&ran.stderr, wanted));
    assert_eq!(ran.stderr.matches("Retrying").count(), 6);
    let [.., refused, retried, _] = times.try_iter().collect::<Vec<_>>()[..] else {
        panic!("too few requests")
    };
    assert!(retried - refused >= Duration::from_secs(2), "retry-after was not kept to");
}

#[test]
fn the_ui_counts_down_through_a_refused_connection_and_a_portal() {
    let world = World::new([]);
    let address = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let mut ui = world.ui(&["--base-url", &format!("http://{address}")]);
    ui.say("go").see("refused the connection").see("Retrying in");
    let mut turns = vec![say("Through."), portal()];
    let model = Model::on_port(address.port(), move |_| turns.pop().unwrap());
    ui.see("Wi-Fi login page").see("Through.");
    lacks(model.last(), "html");
}

#[test]
fn final_errors_stop_at_once_and_name_the_cause() {
    for (turn, wanted) in [
        (answer(400, "", "invalid_request_error", "Your credit balance is too low"), "out of credit"),
        (answer(429, "retry-after: 86400\r\n", "rate_limit_error", "Daily quota spent"), "Daily quota spent"),
        (answer(404, "", "not_found_error", "model: gone"), "live-one, live-two"),
        (
            say("").with(Fault::Answer(302, "location: http://127.0.0.1:1/\r\n", String::new())),
            "A web page came back",
        ),
        (portal(), "A web page came back"),
    ] {
        let world = World::new([turn]);
        has(world.thumb(&["run", "go"]).exits(1).stderr, wanted);
        assert_eq!(world.model.requests().len(), 1);
        world.thumb(&["run", "again", "--continue"]).exits(0);
    }
    let mut world = World::new([]);
    world.set("ANTHROPIC_API_KEY", "sk-wrong-12345");
    has(world.thumb(&["run", "go"]).exits(1).stderr, "invalid key (request req_1)\nCheck the API key");
}

#[test]
fn tls_trusts_termuxs_roots_and_names_a_bad_certificate() {
    if !works("command -v openssl && command -v socat") {
        return;
    }
    let mut world = World::new([]);
    let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    world.sh("mkdir -p ../usr/etc/tls; cd ../usr/etc/tls; openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost \
              -addext subjectAltName=DNS:localhost -addext basicConstraints=CA:FALSE -keyout key.pem -out cert.pem");
    let listen = format!("openssl-listen:{port},bind=127.0.0.1,fork,verify=0,cert=cert.pem,key=key.pem");
    let mut socat = std::process::Command::new("socat");
    socat
        .args([listen, world.model.url.replace("http://", "tcp:")])
        .current_dir(world.root.join("usr/etc/tls"))
        .stderr(std::process::Stdio::null());
    let mut socat = socat.spawn().unwrap();
    let args = ["run", "go", "--base-url", &format!("https://localhost:{port}")];
    let untrusted = world.thumb(&args);
    world.set("PREFIX", world.root.join("usr").display());
    let trusted = world.thumb(&args);
    socat.kill().and_then(|()| socat.wait()).unwrap();
    has(untrusted.exits(1).stderr, "is not trusted");
    assert_eq!(trusted.exits(0).stdout, "Done.\n");
}

#[test]
fn stop_ends_a_stream_and_a_message_reaches_the_next_step() {
    let world = World::new([
        say("A long answer that never ends.").with(Fault::Stall),
        bash("while [ ! -e ../go ]; do sleep 0.05; done"),
    ]);
    let mut ui = world.ui(&["--mode", "auto"]);
    ui.say("go")
        .see("A long")
        .tap("Stop")
        .see("Stopped.")
        .tap("Retry")
        .see("$ while")
        .say("use tabs")
        .see("› use tabs");
    // The composer shows the same line before the agent has it.
    let session = world.first_id("sessions");
    assert!(holds_soon(|| world.thumb(&["export", &session]).stdout.contains("use tabs")));
    world.put("../go", "");
    ui.see("Done.");
    has(world.model.last(), "use tabs");
    lacks(world.model.last(), "A long");
}
