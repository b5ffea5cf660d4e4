//! A task in a worktree of its own, from the button to its end.

use super::*;

/// `a` waits at its gate. Any other writes a file of its name.
fn world() -> World {
    by_task(|name, results| match (name, results) {
        ("a", []) => bash(&gated(name)),
        (_, []) => write(&format!("{name}.md"), "mine\n"),
        _ => say(&format!("Finished {name}.")),
    })
}

fn worktrees(world: &World) -> usize {
    world.sh("git worktree list").lines().count() - 1
}

#[test]
fn a_second_task_is_offered_a_worktree_and_merges_in_one_step() {
    let world = world();
    world.configure("[worktree]\nsetup = 'until test -e ~/go-setup; do sleep 0.05; done'");
    let mut ui = phone(&world, &["--mode", "auto"]);
    lacks(ui.see("More").text(), "Worktree");
    ui.say("task-a").see("│ begun a").say("/new").tap("Worktree").see("a branch and a folder").say("task-b");
    ui.see("Setting up").say("/tasks").see("◌ task-b setting up").tap("task-a").see("│ begun a");
    world.put("../home/go-setup", "");
    ui.see("Done: task-b")
        .say("/tasks")
        .see("in a worktree")
        .tap("task-b")
        .see_answer("Finished b.")
        .see("thumb/task-b");
    assert!(!world.exists("b.md"));
    ui.tap("Finish").tap("Merge it").see("Merged thumb/task-b").see("main");
    assert_eq!((world.sh("git log -1 --format=%s").as_str(), worktrees(&world)), ("task-b", 0));
    ui.say("!cat b.md").see("mine").say("quit").say("quit").exit_code();
    assert_sound(&world);
}

#[test]
fn a_denied_commit_or_a_conflict_keeps_the_worktree_and_a_discard_asks() {
    let world = world();
    let mut ui = phone(&world, &[]);
    ui.say("/worktree task-b")
        .see_answer("Finished b.")
        .say("/worktree pr")
        .see_card("Commit 1 file")
        .tap("Deny");
    ui.see_answer("The worktree is kept.");
    assert!(world.hub.posted().is_empty());
    world.sh("echo theirs > b.md; git add .; git commit -qm Theirs");
    ui.say("/worktree merge").see_card("Commit 1 file").tap("Approve").see("conflicts with main");
    ui.tap("Finish").tap("Discard it").see("neither merged nor pushed").say("yes").see("Say discard");
    assert_eq!(worktrees(&world), 1);
    ui.tap("Discard").see("Removed the worktree").see("notes main");
    assert_eq!((world.text("b.md").as_str(), worktrees(&world)), ("theirs\n", 0));
}

#[test]
fn a_task_ends_in_a_pull_request() {
    let world = world();
    let mut ui = phone(&world, &[]);
    ui.say("task-c")
        .see_answer("Finished c.")
        .say("/worktree task-b")
        .see_answer("Finished b.")
        .tap("Finish");
    ui.tap("pull request").see_card("Commit 1 file").tap("Approve").see_card("Push 1 commit").tap("Approve");
    ui.see_card("Open a pull request").tap("Approve").see("Removed the worktree");
    assert_eq!((&world.hub.posted()[0]["title"], worktrees(&world)), (&json!("task-b"), 0));
}

#[test]
fn a_set_up_that_fails_or_is_stopped_gives_the_prompt_back() {
    for (setup, said) in [("echo no way; false", "no way"), ("sleep 100", "Stopped")] {
        let world = world();
        world.configure(&format!("[worktree]\nsetup = '{setup}'"));
        let mut ui = phone(&world, &[]);
        ui.say("/worktree task-b");
        if said == "Stopped" {
            ui.see("Setting up").tap("Stop");
        }
        ui.see(said).see("› task-b");
        assert_eq!((worktrees(&world), world.model.requests().len()), (0, 0));
        if said == "Stopped" {
            ui.say("").see("Setting up");
        }
    }
}

#[test]
fn a_commit_in_a_submodule_keeps_the_worktree() {
    let world = world();
    let allow = "-c protocol.file.allow=always";
    world.sh(&format!("git {allow} submodule -q add $PWD/../hub/owner/name.git lib; git commit -qm Lib"));
    world.thumb(&["run", "--worktree", "task-b"]).exits(0);
    let task = &world.rows(&["worktree", "list"])[0];
    world.sh(&format!(
        "cd {}; git {allow} submodule -q update --init; git -C lib commit -q --allow-empty -m Own; git commit -qam Point",
        task["folder"]
    ));
    let merged = world.thumb(&["worktree", "merge", "--yes", task["id"].as_str().unwrap()]).exits(0);
    has(merged.stdout, "kept for unpushed commits in a submodule: lib");
}

#[test]
fn a_copied_file_that_git_does_not_ignore_stays_out_of_the_commit() {
    let world = world();
    world.configure("[worktree]\ncopy = ['.env']");
    world.put(".env", "PASSWORD=hunter2\n");
    world.thumb(&["run", "--worktree", "task-b"]).exits(0);
    has(
        world.thumb(&["worktree", "merge", "--yes", &world.first_id("sessions")]).exits(0).stdout,
        "is removed",
    );
    assert_eq!(world.sh("git show --name-only --format="), "b.md");
}

#[test]
fn a_fork_on_screen_moves_home_when_its_worktree_ends() {
    let world = world();
    let mut ui = phone(&world, &[]);
    ui.say("/worktree task-b").see_answer("Finished b.").say("/worktree merge").see_card("Commit 1 file");
    ui.say("/fork").see("Forked from");
    world.thumb(&["approve", &world.first_id("inbox")]).exits(0);
    ui.see("This session goes on in").say("!cat b.md").see("mine");
}
