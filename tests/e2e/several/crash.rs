//! kill -9, with four sessions at work.

use super::*;

const NAMES: [&str; 4] = ["p", "q", "r", "s"];
const STEPS: usize = 6;

/// Each task waits until all four have begun, and then writes files and appends numbered lines in turn. A step whose
/// outcome is unknown is not tried again.
fn world() -> World {
    by_task(|name, results| match results.len() {
        0 => bash(&format!("echo begun {name}; until test -e ~/go; do sleep 0.01; done")),
        step if step > STEPS => say(&format!("Finished {name}.")),
        step if step % 2 == 0 => write(&format!("{name}{step}.txt"), &"whole\n".repeat(1000)),
        step => bash(&format!("echo {step} >> {name}.log")),
    })
}

#[test]
fn four_sessions_survive_a_kill_and_no_effect_runs_twice() {
    let cases: usize = std::env::var("THUMB_CRASH_POINTS").map_or(24, |points| points.parse().unwrap()) / 6;
    let mut random = fastrand::Rng::with_seed(18);
    let mut cut_off = 0;
    for _ in 0..cases {
        let world = world();
        let mut ui = phone(&world, &["--mode", "auto"]);
        for name in NAMES {
            ui.say(&format!("/new task-{name}")).see(&format!("│ begun {name}"));
        }
        world.put("../home/go", "");
        let requests = random.usize(NAMES.len() + 1..NAMES.len() * STEPS);
        ui.until("far enough", |_| world.model.requests().len() >= requests);
        std::thread::sleep(std::time::Duration::from_millis(random.u64(..20)));
        drop(ui);

        let sessions = world.thumb(&["sessions", "--json"]).json();
        assert_eq!(sessions.as_array().unwrap().len(), NAMES.len());
        for session in sessions.as_array().unwrap().iter().filter(|session| session["state"] != "done") {
            cut_off += 1;
            let id = session["id"].as_str().unwrap();
            has(
                world.thumb(&["run", "--session", id, "--mode", "auto", "go on"]).exits(0).stdout,
                "Finished",
            );
        }
        for name in NAMES {
            let lines = world.sh(&format!("touch {name}.log; cat {name}.log"));
            assert!(lines.lines().is_sorted_by(|a, b| a < b), "{name} ran a step twice: {lines}");
            assert!(lines.lines().count() >= STEPS / 2 - 1, "{name} lost more than its open step: {lines}");
            for file in (2..=STEPS).step_by(2).map(|step| format!("{name}{step}.txt")) {
                assert!(!world.exists(&file) || world.text(&file).len() == 6000, "half of {file}");
            }
        }
        assert_eq!(world.query("PRAGMA integrity_check"), ["ok"]);
        assert_sound(&world);
    }
    assert!(cut_off > cases, "the kills cut off only {cut_off} runs");
}
