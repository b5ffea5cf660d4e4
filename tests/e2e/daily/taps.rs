//! Fewer taps: Ship, casual words, and grants for joined commands.

use super::*;

#[test]
fn a_bug_fix_takes_twelve_taps_and_no_shell() {
    let test = |tail: &str| bash(&format!("sh test.sh{tail}"));
    let world = world_with([
        call("git", json!({"action": "branch", "name": "fix-zone"})),
        say("Running the tests first.").and(test(" 2>&1 | tail -20")),
        edit("src/date.py", "parts[2]", "(parts + [DEFAULT_ZONE])[2]  # no zoen"),
        bash("cd . && sh test.sh"),
        say("Fixed, in src/date.py:7."),
        test("").and(commit("Assume UTC")),
        write("NEWS.md", "No zone is UTC.\n").and(test(" | tail -5")).and(commit("Note the fix")),
        write("NEWS.md", "A date with no zone is UTC.\n")
            .and(test(" -q | head -5"))
            .and(call("git", json!({"action": "commit", "amend": true})))
            .and(git("push"))
            .and(call("git", json!({"action": "pr", "message": "Assume UTC\n\nIt crashed."}))),
        say("The pull request is open."),
    ]);
    let script = "echo >> ../runs\nif grep -q 'DEFAULT_ZONE]' src/date.py; then echo '49 passed'; else echo '1 failed'; exit 1; fi\n";
    world.put("test.sh", script);
    world.sh("git add .; git commit -qm 'Add tests'; $THUMB run push --mode auto");
    let mut ui = phone(&world, &[]);
    ui.say("fix the crash on dates with no zone").see_card("Create the branch").tap("Approve");
    ui.see_card("Run a command").see("Running the tests first.").tap("Always").tap("Allow 2h");
    ui.see("1 failing").see("49 passing").see("Fixed").tap("Diff 1").tap("zoen").tap("Edit");
    ui.see("Edit line 7").keys("\x17zone").tap("OK").see("Edited").lose("zoen");
    ui.say("commit it, note it in NEWS.md, and open a pull request");
    ui.see_card("Assume UTC").tap("Approve").see_card("Note the fix").tap("Approve");
    ui.see_card("Amend").see("Ship also pushes it and 1 earlier commit to origin/fix-zone").tap("Ship");
    ui.see_card("Open a pull request").tap("Approve").see("The pull request is open.");
    assert_eq!(ui.taps, 11);
    assert_eq!(world.text("../runs").len(), 5);
    assert_eq!(world.remote("log --format=%s main..fix-zone"), "Note the fix\nAssume UTC");
    has(world.remote("show fix-zone:src/date.py"), "        zone = (parts + [DEFAULT_ZONE])[2]  # no zone\n");
    has(world.model.last(), "your edit of src/date.py:7");
    assert_eq!(world.hub.posted()[0]["title"], "Assume UTC");
    ui.say("quit").exit_code();
    world.sh(&format!("$THUMB export {} > ../log; $THUMB replay ../log", world.first_id("sessions")));
}

fn commit_and_push() -> [Turn; 2] {
    [write("CHANGELOG.md", "- Parse dates\n"), commit("Add a changelog").and(git("push"))]
}

#[test]
fn the_acceptance_task_takes_a_sentence_and_one_tap() {
    let world = world_with(commit_and_push());
    let mut ui = phone(&world, &[]);
    ui.say(crate::acceptance::TASK).see("Ship also pushes it to origin/main.").tap("Ship").see("Done.");
    assert_eq!((ui.taps, world.remote("show main:CHANGELOG.md").as_str()), (1, "- Parse dates"));
}

#[test]
fn ship_lapses_if_a_hook_changes_the_commit_and_approve_decides_one_call() {
    for (hook, body, button) in [
        ("pre-commit", "echo x > extra; git add extra", "Ship"),
        ("commit-msg", "echo more >> \"$1\"", "Ship"),
        (
            "post-commit",
            "test -e ../once || { touch ../once; git commit -q --allow-empty -m 'Add a changelog'; }",
            "Ship",
        ),
        ("pre-commit", "true", "Approve"),
    ] {
        let world = world_with(commit_and_push());
        world.put_script(&format!(".git/hooks/{hook}"), body);
        phone(&world, &[]).say("go").see("Ship also").tap(button).see_card("─ Push");
        lacks(world.remote("ls-tree main"), "CHANGELOG.md");
    }
}

#[test]
fn ship_is_not_offered_for_a_forced_push_or_an_earlier_secret() {
    let forced = call("git", json!({"action": "push", "force": true}));
    for (push, before) in
        [(forced, "true"), (git("push"), "echo A=1 > .env; git add -f .env; git commit -qm Env")]
    {
        let world = world_with([write("b.txt", "b\n"), commit("Add b").and(push)]);
        world.sh(before);
        lacks(phone(&world, &[]).say("go").see_card("Commit 1 file").text(), "Ship");
    }
}

#[test]
fn a_casual_yes_approves_and_a_command_leaves_the_card_waiting() {
    let world = world_with([bash("touch one"), bash("touch two"), bash("touch three")]);
    let mut ui = phone(&world, &[]);
    ui.say("go").see_card("touch one").say("/cost").see("Data sent").say("back");
    ui.say("/view src/date.py")
        .see("class Date")
        .say("back")
        .say("/modle")
        .say("\x15back")
        .see("still waits");
    ui.say("!echo beside").see("✓ $ echo beside").say("back").see_card("touch one").say("Go ahead.");
    ui.see_card("touch two")
        .say("/mode")
        .see("✓ current")
        .say("auto")
        .see_card("touch two")
        .say("ok")
        .see("Done.");
    assert!(["one", "two", "three"].iter().all(|file| world.exists(file)));
    ui.say("quit").exit_code();
    world.sh(&format!("$THUMB export {} > ../log; $THUMB replay ../log", world.first_id("sessions")));
}

#[test]
fn a_grant_covers_its_command_when_only_looks_are_joined_to_it() {
    for (command, is_covered) in [
        ("sh t.sh 2>&1 | tail -20", true),
        ("cd ROOT && sh t.sh | grep -c x; echo done", true),
        ("X=2 sh u.sh | head", true),
        ("cd src && sh t.sh", false),
        ("X=1 sh t.sh", false),
        ("X=3 sh u.sh", false),
        ("sh t.sh | tee out", false),
        ("sh t.sh && rm a.txt", false),
        ("sh t.sh; cat /etc/hostname", false),
        ("sh t.sh && grep -r PASSWORD .", false),
        ("sh t.sh .env", false),
    ] {
        let root = std::sync::Arc::new(std::sync::OnceLock::<String>::new());
        let known = root.clone();
        let world =
            World::with_model(Model::on_port(0, move |request| match Model::results_in(request).len() {
                0 => bash(&command.replace("ROOT", known.get().unwrap())),
                _ => say("Done."),
            }));
        root.set(world.repo.display().to_string()).unwrap();
        world.sh("mkdir src; for f in t.sh u.sh src/t.sh; do echo 'echo x' > $f; done; echo PASSWORD=hunter2 > .env
                  for p in 'sh t.sh' 'X=2 sh u.sh'; do $THUMB grant add --bash \"$p\" --uses 5 --for 1h; done");
        assert_eq!(world.thumb(&["run", "go"]).code, Some(if is_covered { 0 } else { 3 }), "{command}");
    }
}

#[test]
fn a_skill_keeps_its_name_against_a_newer_command() {
    let world = world_with([]);
    has(world.thumb(&["run", "/cost"]).exits(0).all(), "Tokens: 0 in");
    has(world.thumb(&["run", "/files"]).exits(2).all(), "only in the full-screen UI");
    world.thumb(&["run", "/init"]).exits(0);
    has(world.model.last(), "AGENTS.md");
    for name in ["cost", "effort", "init", "clear"] {
        world.put(&format!("../home/.config/thumb/skills/{name}.md"), format!("My own {name}."));
    }
    for name in ["cost", "init"] {
        world.thumb(&["run", &format!("/{name}")]).exits(0);
        has(world.model.last(), &format!("My own {name}."));
    }
    phone(&world, &[]).say("/effort").see("My own effort.").see("Done.").say("/clear").see("My own clear.");
}

#[test]
fn words_said_over_a_file_never_answer_the_card_behind_it() {
    let world = world_with([bash("touch one")]);
    let mut ui = phone(&world, &[]);
    ui.say("go").see_card("touch one").say("/view src/date.py").see("class Date");
    ui.say("ok").see_card("touch one");
    assert!(!world.exists("one"));
    ui.say("/view src/date.py").see("class Date").say("why is zone here").see_card("touch one");
    ui.say("yes").see("Done.");
    assert!(world.exists("one"));
    has(world.model.last(), "why is zone here");
}
