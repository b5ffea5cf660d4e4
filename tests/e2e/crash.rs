//! kill -9, at any moment.

use crate::acceptance::{CHANGELOG, TASK, assert_shipped, changelog_model};
use crate::support::*;
use std::time::Instant;

/// Odd cases die at a write, sync or rename of thumb's own; even ones at a moment, which reaches into git.
/// `THUMB_CRASH_POINTS` sets how many cases must really have been killed.
#[test]
fn the_acceptance_run_survives_a_kill_anywhere() {
    const MOST_WRITES: u32 = 900;
    let wanted: usize = std::env::var("THUMB_CRASH_POINTS").map_or(24, |points| points.parse().unwrap());
    let run = ["run", TASK, "--mode", "auto", "--json", "--request-id", "once"];
    let (world, started) = (World::with_model(changelog_model()), Instant::now());
    world.thumb(&run).exits(0);
    let (duration, mut random, mut killed, mut in_effects) =
        (started.elapsed(), fastrand::Rng::with_seed(4), 0, 0);
    for case in 0..wanted * 10 {
        let mut world = World::with_model(changelog_model());
        world.sh("echo staged > mine.txt; git add mine.txt");
        if case % 2 == 1 {
            world.wrapper = [
                "env".into(),
                format!("LD_PRELOAD={}", shim()),
                "SHIM=kill".into(),
                format!("SHIM_AT={}", random.u32(1..MOST_WRITES)),
            ]
            .into();
        }
        let mut child = world.spawn(&run);
        if case % 2 == 0 {
            std::thread::sleep(duration.mul_f64(random.f64()));
            child.kill().unwrap();
        }
        let first = Ran::from(child.wait_with_output().unwrap());
        if first.code.is_none() {
            world.wrapper.clear();
            in_effects += usize::from(resume_and_check(&world, &first, &run));
            killed += 1;
        }
        if killed >= wanted && in_effects > 0 {
            break;
        }
    }
    println!("killed at {killed} points, {in_effects} of them inside an effect");
    assert!(killed >= wanted);
    assert!(in_effects > 0, "no kill landed between a receipt and its result");
}

/// Returns whether an effect had to be settled.
fn resume_and_check(world: &World, killed: &Ran, run: &[&str]) -> bool {
    assert!(!world.exists("CHANGELOG.md") || world.text("CHANGELOG.md") == CHANGELOG, "half a file");
    // The same request runs now if it never started, and otherwise only reports.
    if world.thumb(run).code != Some(0) {
        let has_session = world.thumb(&["sessions", "--json"]).json() != json!([]);
        let resumed = world
            .thumb(&[&["run", TASK, "--mode", "auto"], &["--continue"][..usize::from(has_session)]].concat());
        assert_eq!(resumed.code, Some(0), "{}{:#?}", resumed.all(), world.model.results());
    }
    assert_shipped(world);
    assert_eq!(world.sh("git fsck --no-dangling; git status -sb"), "## main...origin/main\nA  mine.txt");
    assert_eq!(world.thumb(&["recover", "--json"]).json(), json!([]));
    let verdict: String = rusqlite::Connection::open(world.database())
        .unwrap()
        .query_row("PRAGMA integrity_check", [], |row| row.get(0))
        .unwrap();
    assert_eq!(verdict, "ok");
    let exported = world.sh(&format!(
        "$THUMB export {} > ../trace; $THUMB replay ../trace >&2; cat ../trace",
        world.first_id("sessions")
    ));
    for shown in killed
        .stdout
        .lines()
        .filter(|line| line.ends_with('}') && !line.starts_with(r#"{"type":"result"#))
        .skip(1)
    {
        has(&exported, shown.strip_suffix('}').unwrap());
    }
    exported.contains("and has checked")
}

/// Its first run does `script` while git holds the branch's lock.
fn hook_into_the_lock(world: &World, script: &str) {
    let once = "[ $1 = prepared ] && [ ! -e ../hooked ] || exit 0; echo $PPID > ../hooked";
    world.put_script(".git/hooks/reference-transaction", &format!("{once}; {script}"));
}

#[test]
fn the_locks_of_a_git_that_was_killed_with_thumb_are_removed() {
    let world = World::with_model(changelog_model());
    hook_into_the_lock(&world, "sleep 60");
    let mut child = world.spawn(&["run", TASK, "--mode", "auto"]);
    let git = world.await_file("../hooked").trim().parse().unwrap();
    // Stopped, neither can answer the other's end.
    [libc::SIGSTOP, libc::SIGKILL]
        .into_iter()
        .for_each(|sent| [git, child.id()].into_iter().for_each(|pid| signal(pid, sent)));
    child.wait().unwrap();
    assert!(world.exists(".git/refs/heads/main.lock"));
    world.thumb(&["run", TASK, "--mode", "auto", "--continue"]).exits(0);
    has(world.model.results().concat(), "main.lock, which a killed git had left");
    assert_shipped(&world);
}

#[test]
fn the_locks_of_a_git_that_was_killed_alone_are_removed_and_no_others() {
    let world = World::with_model(changelog_model());
    hook_into_the_lock(&world, "kill -9 $PPID");
    world.sh("touch -d '1 minute ago' .git/refs/heads/older.lock");
    has(world.auto().concat(), "main.lock, which a killed git had left");
    assert_shipped(&world);
    assert_eq!(world.sh("find .git -name '*.lock' ! -name maintenance.lock"), ".git/refs/heads/older.lock");
}

#[test]
fn a_lock_that_is_in_use_stays() {
    let wait = "until [ -e ../ended ]; do sleep 0.05; done";
    let transaction =
        format!("(printf 'start\\nupdate refs/heads/mine HEAD\\nprepare\\n'; {wait}; echo commit)");
    for (folder, holder) in [
        (".", format!("{transaction} | git update-ref --stdin")),
        (".", format!("cd ../linked; {transaction} | git update-ref --stdin")),
        ("../linked", format!("{transaction} | git update-ref --stdin")),
        (".", format!("cd ../home; {transaction} | git --git-dir=../notes/.git update-ref --stdin")),
        (".", format!("cd ../home; {transaction} | GIT_DIR=../notes/.git git update-ref --stdin")),
        (
            ".",
            format!(
                "cd .git/refs/heads; exec 3> mine.lock; cd ../../..; {wait}; rm .git/refs/heads/mine.lock"
            ),
        ),
    ] {
        let world = World::new([bash(
            "echo > ../begun; until [ -e ../notes/.git/refs/heads/mine.lock ]; do sleep 0.05; done; false",
        )]);
        world.sh("git worktree add -q ../linked");
        let child = world.spawn(&["run", "go", "--mode", "auto", "-C", folder]);
        world.await_file("../begun");
        std::thread::scope(|scope| {
            scope.spawn(|| {
                let ran = Ran::from(child.wait_with_output().unwrap());
                let has_stayed = world.exists(".git/refs/heads/mine.lock");
                world.put("../ended", "");
                ran.exits(0);
                assert!(has_stayed, "in {folder}, beside {holder}");
            });
            world.sh(&holder);
        });
    }
}

#[test]
fn a_command_is_ended_however_soon_thumb_is_killed() {
    for _ in 0..5 {
        let world = World::new([bash("kill -9 $PPID; exec sleep 300")]);
        assert_eq!(world.thumb(&["run", "go", "--mode", "auto"]).code, None);

        let repo = world.repo.display();
        assert!(holds_soon(|| world
            .sh(&format!("cd /; ls -l /proc/*/cwd 2>&1 | grep -c ' {repo}$' || true"))
            == "0"));
    }
}

#[test]
fn a_killed_command_is_ended_called_unknown_and_never_rerun() {
    let world = World::new([bash("echo x >> count; setsid sleep 300 & echo $$ $! > ../pids; wait")]);
    let run = ["run", "go", "--mode", "auto", "--request-id", "r1"];
    let mut child = world.spawn(&run);
    let pids = world.await_file("../pids");
    let (shell, escaped) = pids.split_once(' ').unwrap();
    has(world.thumb(&["run", "more", "--continue"]).exits(1).stderr, "in use by another thumb");
    child.kill().and_then(|()| child.wait()).unwrap();
    assert!(holds_soon(|| !is_alive(shell)));

    world.thumb(&run).exits(5);
    assert!(holds_soon(|| !is_alive(escaped)));
    has(world.thumb(&["run", "other", "--request-id", "r1"]).exits(2).stderr, "another prompt");
    world
        .ui(&[])
        .see("tap Resume")
        .say("Resume.")
        .see("It is unknown whether")
        .see("Recover")
        .say("more")
        .see("Done.")
        .say("quit")
        .exit_code();
    has(&world.model.results()[0], "Outcome unknown");
    world
        .thumb(&[
            "reconcile",
            &world.first_id("recover"),
            "--outcome",
            "succeeded",
            "--note",
            "count has its line",
        ])
        .exits(0);
    world.thumb(&["run", "and?", "--continue"]).exits(0);
    has(world.model.last(), "succeeded: count has its line");
    assert_eq!(
        (world.text("count").as_str(), world.thumb(&["recover", "--json"]).json()),
        ("x\n", json!([]))
    );
    // Nothing says that the command, and not the user, made the file.
    has(&world.model.results()[0], "by it or by the user: count");
    has(world.thumb(&["undo"]).exits(1).stderr, "nothing to undo");
}

#[test]
fn work_that_a_killed_command_overwrote_is_one_undo_away() {
    let world = World::new([bash("echo gone > a.txt; kill -9 $PPID"), git("commit")]);
    world.sh("echo draft >> a.txt; echo draft >> app.rs");
    assert_eq!(world.thumb(&["run", "go", "--mode", "auto"]).code, None);
    world.sh("echo later >> app.rs");
    world.thumb(&["run", "on", "--continue", "--mode", "auto"]).exits(0);
    has(&world.model.results()[1], "no uncommitted changes of its own");

    has(world.thumb(&["undo"]).exits(3).stderr, "may be your own");
    world.thumb(&["approve", &world.first_id("inbox")]).exits(0);
    assert_eq!(world.sh("cat a.txt app.rs"), "first a.txt\ndraft\nfirst app.rs\ndraft\nlater");
}

#[test]
fn an_edit_that_is_saved_while_thumb_replaces_the_file_is_kept() {
    for (step, save) in
        [("fsync", "cp a.txt b; echo mine >> b; mv b a.txt"), ("rename", "echo mine >> a.txt")]
    {
        let mut world = World::new([edit("a.txt", "first", "new")]);
        world.wrapper =
            ["env".into(), format!("LD_PRELOAD={}", shim()), format!("SHIM=before-{step}")].into();
        world.set("SHIM_RUN", format!("ls .thumb-*.tmp && mkdir ../once && {{ {save}; }}"));
        has(&world.auto()[0], "has changed since it was read");
        assert_eq!(
            world.sh("cat a.txt; git status -s"),
            "first a.txt
mine
 M a.txt"
        );
    }
}

#[test]
fn a_waiting_card_and_a_draft_survive_a_kill() {
    let world = World::new([bash("echo x >> count")]);
    let mut ui = world.ui(&[]);
    ui.say("go").see("Approve").keys("half a thought").see("half a thought");
    let saved = || {
        rusqlite::Connection::open(world.database()).unwrap().query_row(
            "SELECT text FROM drafts",
            [],
            |row| row.get::<_, String>(0),
        )
    };
    assert!(holds_soon(|| saved().is_ok_and(|draft| draft == "half a thought")));
    drop(ui);
    world.ui(&["--continue"]).see("› half a thought").tap("Approve").see("Done.");
    assert_eq!(world.text("count"), "x\n");
}

#[test]
fn a_finished_request_is_answered_from_its_record() {
    let world = World::new([bash("echo x >> count"), say("Counted.")]);
    let results = [(); 2].map(|()| {
        world.thumb(&["run", "go", "--mode", "auto", "--json", "--request-id", "r1"]).exits(0).json()
    });
    assert_eq!(
        (&results[0], world.text("count").as_str(), world.model.requests().len()),
        (&results[1], "x\n", 2)
    );
    let mut ui = world.ui(&["--continue"]);
    world.thumb(&["run", "go", "--request-id", "r1"]).exits(0);
    ui.say("quit").exit_code();
    has(
        world.sh("$THUMB delete sessions --yes; $THUMB run go --request-id r1 2>&1 || true"),
        "taken up before",
    );
}
