//! Commands: none hangs, floods or outlives its welcome.

use crate::support::*;

const LOOPS: &str =
    "(trap '' TERM; while :; do sleep 1; done) & a=$!; setsid sleep 300 & echo $a $! $$ > ../pids; wait";

#[track_caller]
fn assert_all_ended(pids: &str) {
    assert_eq!(pids.split_whitespace().count(), 3);
    assert!(holds_soon(|| !pids.split_whitespace().any(is_alive)), "{pids}");
}

#[test]
fn nothing_waits_on_stdin_a_pager_an_editor_or_a_flood() {
    let flood = "yes | head -c 200000000; echo FAILED; grep VmHWM /proc/$PPID/status; exit 3";
    let escapes = r"printf '\033[2J\033[?1049h\033]0;title\a10%%\r100%%\n'";
    let mut world = World::new(
        [
            "read answer; echo asked",
            "git log -1; git tag -a v1",
            flood,
            escapes,
            "kill -9 $$",
            "git add -A && git commit",
        ]
        .map(bash),
    );
    ["EDITOR", "GIT_EDITOR", "PAGER", "GIT_PAGER"]
        .into_iter()
        .for_each(|name| world.set(name, "sleep 999 #"));
    let results = world.auto();
    let wanted = ["asked", "Add app.rs", "FAILED", "100%", "phantom process killer", "Use the git tool"];
    results.iter().zip(wanted).for_each(|(result, wanted)| has(result, wanted));
    assert_eq!(results[3], "100%");
    assert!(
        results[2].len() <= 24_000
            && results[2].contains("bytes cut")
            && results[2].ends_with("[exit code 3]")
    );
    let peak_kb: u64 =
        results[2].split("VmHWM:").nth(1).unwrap().split_whitespace().next().unwrap().parse().unwrap();
    assert!(peak_kb < 150_000, "the output was held in memory: {peak_kb} KB");
}

#[test]
fn a_timeout_stop_and_quit_each_end_every_process() {
    // On a loaded machine, the time may be up before the command has started its children.
    let pids = [1, 5, 25].into_iter().find_map(|seconds| {
        let world = World::new([call("bash", json!({"command": LOOPS, "timeout": seconds}))]);
        has(&world.auto()[0], &format!("Timed out after {seconds} s"));
        std::fs::read_to_string(world.root.join("pids")).ok().filter(|pids| pids.ends_with('\n'))
    });
    assert_all_ended(&pids.unwrap());
    for word in ["stop", "quit"] {
        let world = World::new([bash(LOOPS).and(bash("touch m"))]);
        let mut ui = world.ui(&["--mode", "auto"]);
        ui.say("go");
        let pids = world.await_file("../pids");
        ui.say(word);
        assert_all_ended(&pids);
        if word == "stop" {
            ui.see("Stopped.").say("and now?").see("Done.");
            assert_eq!((world.model.results().len(), world.exists("m")), (2, false));
        }
    }
}

#[test]
fn sigint_ends_run_as_cancelled() {
    let world = World::new([bash(LOOPS)]);
    let child = world.spawn(&["run", "go", "--mode", "auto", "--json"]);
    let pids = world.await_file("../pids");
    signal(child.id(), libc::SIGINT);
    assert_eq!(Ran::from(child.wait_with_output().unwrap()).exits(130).json()["status"], "cancelled");
    assert_all_ended(&pids);
}

#[test]
fn a_server_can_be_left_running_read_and_stopped() {
    let server = "(while [ ! -e ../go ]; do sleep 0.05; done; echo listening; touch ../said; sleep 300) & echo $! > ../pid";
    let wait = "touch ../go; while [ ! -e ../said ]; do sleep 0.05; done";
    let world = World::new([server, wait, "jobs", "kill %1", "jobs"].map(bash));
    let results = world.auto();
    has(&results[0], "job %1");
    has(&results[2], "listening\n");
    assert_eq!(results[4], "No jobs.");
    assert!(holds_soon(|| !is_alive(&world.text("../pid"))));
}

#[test]
fn deny_holds_in_auto_and_for_the_git_tool() {
    let world = World::new([
        bash("ls && env X=1 /usr/bin/touch m"),
        bash("sh -c 'touch m'"),
        git("push"),
        bash("echo touch"),
    ]);
    world.configure("deny = [\"touch\", \"git push\"]");
    let results = world.auto();
    results[..3].iter().for_each(|result| has(result, "`deny`"));
    assert_eq!((results[3].as_str(), world.exists("m")), ("touch", false));
}

#[test]
fn the_shell_is_found_under_the_termux_prefix() {
    let mut world = World::new([bash("echo $0 > shell"), write("b.txt", "x")]);
    world.sh("mkdir -p ../usr/bin; ln -s $(command -v bash) ../usr/bin/sh");
    world.set("PREFIX", world.root.join("usr").display());
    world.set("PATH", "/nowhere");
    world.auto();
    assert!(world.text("shell").ends_with("/usr/bin/sh\n") && world.exists("b.txt"));
}

#[test]
fn stopping_a_job_has_a_receipt_and_no_card() {
    let world = World::new([bash("sleep 600 &"), bash("kill %1")]);
    world.thumb(&["run", "go"]).exits(3);
    let lines = world.thumb(&["approve", &world.first_id("inbox"), "--json"]).exits(0).stdout;
    let receipts: Vec<&str> = lines.lines().filter(|line| line.contains(r#""type":"receipt""#)).collect();
    has(receipts[1], r#""title":"$ kill %1""#);
    has(&world.model.results()[1], "Job %1 was stopped");
}
