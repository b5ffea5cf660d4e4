//! How long the release binary keeps a user waiting, from a key written to a pty to the screen that answers it.
//! Run with `cargo bench`. It prints a table and judges nothing.

#[allow(dead_code, unused_imports)]
#[path = "../tests/e2e/support/mod.rs"]
mod support;

use std::time::{Duration, Instant};
use support::*;

const ROUNDS: usize = 7;

/// Until `wanted` is on screen.
fn time(ui: &mut Screen, keys: &str, wanted: &str) -> Duration {
    std::thread::sleep(Duration::from_millis(500));
    assert!(!ui.text().contains(wanted), "{wanted} was there before");
    let started = Instant::now();
    ui.keys(keys).wait_closely(wanted);
    started.elapsed()
}

fn report(row: &str, mut round: impl FnMut() -> Duration) {
    let mut times: Vec<f64> = (0..ROUNDS).map(|_| round().as_secs_f64() * 1000.0).collect();
    times.sort_by(f64::total_cmp);
    println!("| {row} | {:.0} | {:.0} |", times[ROUNDS / 2], times[ROUNDS - 1]);
}

fn start(world: &World, args: &[&str], wanted: &str) -> Duration {
    let started = Instant::now();
    let mut ui = Screen::spawn(world, args, 45, 24);
    ui.wait_closely(wanted);
    started.elapsed()
}

fn stop(turn: Turn, sign: &str) -> Duration {
    let world = World::new([turn]);
    let mut ui = world.ui(&["--mode", "auto"]);
    time(ui.say("go").see(sign), "\x03", "Stopped.")
}

fn main() {
    println!("| Wait | Median ms | Worst ms |\n|---|---|---|");
    let world = World::new([say("An **answer**, with `code` and a list:\n- one\n- two")]);
    world.auto();
    report("Start to the first screen", || start(&world, &[], "dictate"));
    report("Stop in a stream", || stop(say("Streaming for ever and ever.").with(Fault::Stall), "Streaming"));
    report("Stop in a command that ignores SIGTERM", || {
        stop(bash("trap '' TERM; echo be''gun; sleep 99"), "begun")
    });

    let copies = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 2499) INSERT INTO events (session, time, body) \
                  SELECT session, time, replace(body, '\"go\"', '\"prompt ' || i || '.\"') FROM n, events WHERE seq > 1 AND body NOT LIKE '%preamble%' ORDER BY i, seq";
    rusqlite::Connection::open(world.database()).unwrap().execute(copies, []).unwrap();
    report("Start with a 5,000-message transcript", || start(&world, &["--continue"], "prompt 2499."));
    report("Scroll it by a page", || {
        time(world.ui(&["--continue"]).see("prompt 2499."), "\x1b[5~", "↓ newer")
    });

    let source = |mark: &str| {
        (0..10_000).map(|line| format!("fn f{line}() -> u32 {{ {line} {mark} 1 }}\n")).collect::<String>()
    };
    world.put("long.rs", source("+"));
    world.sh("git add .; git commit -qm Long");
    world.put("long.rs", source("*"));
    report("Open a 20,000-line Rust diff", || time(world.ui(&[]).keys("diff"), "\r", "Keep"));
    report("Jump to its end", || time(world.ui(&[]).say("diff").see("Keep"), "\x1b[F", "f9999"));
}
