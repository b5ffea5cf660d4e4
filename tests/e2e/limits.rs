//! Input of great size: taken whole below a limit, and refused past it in little memory.

use crate::support::*;
use std::time::Duration;

const PEAK: &str = "grep VmHWM /proc/$PPID/status";

#[track_caller]
fn assert_light(status: &str) {
    let peak_kb: u64 =
        status.split("VmHWM:").nth(1).unwrap().split_whitespace().next().unwrap().parse().unwrap();
    assert!(peak_kb < 120_000, "it was held in memory: {peak_kb} KB");
}

#[test]
fn a_reply_past_the_limit_is_refused_once_and_the_session_goes_on() {
    let text = "word ".repeat(1_000_000);
    let delta =
        json!({"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": text}});
    let world = World::new([say("Begun.").with(Fault::Event(delta)), say("Short.")]);
    has(world.thumb(&["run", "go"]).exits(1).stderr, "limit of 4 MB");
    assert_eq!(world.model.requests().len(), 1);
    has(world.thumb(&["run", "--continue", "less"]).exits(0).stdout, "Short.");
    lacks(world.model.last(), "word word");
}

#[test]
fn a_command_that_is_too_deep_or_too_long_does_not_run() {
    let nested = |depth: usize| format!("echo {}ok{}", "$(echo ".repeat(depth), ")".repeat(depth));
    let commands = [
        format!("touch ran; {}true{}", "$(".repeat(20_000), ")".repeat(20_000)),
        format!("touch ran\n{}", "$(".repeat(100)),
        format!("touch ran; {}", nested(65)),
        format!("touch ran # {}", "x".repeat(128_000)),
        nested(64),
        format!("exit; {}git push{}", "eval $(".repeat(40), ")".repeat(40)),
        format!("echo {} | wc -c", "x".repeat(127_900)),
        PEAK.to_owned(),
    ];
    let world = World::new(commands.iter().map(|command| bash(command)));
    world.configure("[providers.anthropic]\ncontext = 1000000");
    let results = world.auto();
    let wanted =
        ["nested over 64", "nested over 64", "nested over 64", "over 128 KB", "ok", "git tool", "127901"];
    results.iter().zip(wanted).for_each(|(result, wanted)| has(result, wanted));
    assert_light(&results[7]);
    assert!(!world.exists("ran"));
}

#[test]
fn a_long_bare_paste_arrives_whole_and_a_longer_one_is_refused() {
    let world = World::new([say("Got it.")]);
    let mut ui = world.ui(&[]);
    ui.keys(&format!("{}\r", "far too much\r".repeat(150_000))).see("over 1 MB");
    assert_light(&std::fs::read_to_string(format!("/proc/{}/status", ui.pid())).unwrap());
    assert!(world.model.requests().is_empty());

    let mut ui = world.ui(&[]);
    // Only a prompt's end is laid out, but its keys work on all of it.
    ui.keys("\x15")
        .keys(&format!("top\r\n{}end", "é\tb\r\n".repeat(5000)))
        .see("end")
        .keys("\x1b[D!")
        .see("en!d");
    ui.say("").see("Got it.");
    has(world.model.last(), &format!(r"top\n{}en!d", r"é\tb\n".repeat(5000)));
}

#[test]
fn every_call_of_a_long_reply_is_answered_in_order_and_a_failure_still_holds_a_commit_back() {
    let failing = |number: usize| edit("app.rs", &format!("absent {number}"), "x");
    let reads = (0..300).map(|number| read(&format!("missing-{number}.txt")));
    let reply = reads.chain((0..20).map(failing)).reduce(Turn::and).unwrap();
    let results = World::new([reply, failing(20).and(git("commit"))]).auto();
    assert_eq!(results.len(), 322);
    (0..300).for_each(|number| has(&results[number], &format!("missing-{number}.txt")));
    lacks(&results[319], "an earlier call failed");
    has(&results[321], "an earlier call failed");
}

#[test]
fn auto_accepts_a_rewritten_memory_except_what_fails_a_check() {
    let notes = |version: &str| -> String {
        (0..300).map(|part| format!("## Part {part}\n- Rule {part} is {version}.\n\n")).collect()
    };
    let new = notes("new").replace("Rule 200 is new", "Rule 100 is new");
    let world = World::new([read("memory.md"), write("memory.md", &new)]);
    world.put("memory.md", notes("old"));
    has(&world.auto()[1], "duplicate");
    let listing = world.thumb(&["memory", "--json"]).exits(0).stdout;
    assert_eq!(listing.matches("It is a duplicate").count(), 1);
    assert_eq!(listing.matches("From the agent").count(), 1);
}

#[test]
fn a_freeze_does_not_count_against_a_commands_timeout() {
    let command = "echo $$ > ../pid; until [ -e ../thawed ]; do sleep 0.05; done; echo finished";
    let world = World::new([call("bash", json!({"command": command, "timeout": 4}))]);
    let thumb = world.spawn(&["run", "go", "--mode", "auto"]);
    let frozen = [thumb.id(), world.await_file("../pid").trim().parse().unwrap()];
    frozen.into_iter().for_each(|pid| signal(pid, libc::SIGSTOP));
    std::thread::sleep(Duration::from_millis(4500));
    frozen.into_iter().for_each(|pid| signal(pid, libc::SIGCONT));
    world.put("../thawed", "");
    assert!(thumb.wait_with_output().unwrap().status.success());
    assert_eq!(world.model.results(), ["finished"]);
}
