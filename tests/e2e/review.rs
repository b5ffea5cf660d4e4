//! The diff pane.

use crate::support::*;

/// The agent changes lines 2, 15 and 28 of a file whose end the user has changed.
fn three_hunks() -> World {
    let change = |old: &str, new: &str| edit("n.txt", &format!("\n{old}\n"), &format!("\n{new}\n"));
    let world = World::new([
        change("2", "two").and(change("15", "fifteen")).and(change("28", "twenty-eight")),
        say("Edited."),
    ]);
    world.sh("seq 40 > n.txt; git add .; git commit -qm Numbers; echo mine >> n.txt");
    world
}

fn changed_lines(world: &World, command: &str) -> String {
    world.sh(&format!("git {command} -U0 | grep '^+[a-z]' || true"))
}

#[test]
fn keep_revert_comment_and_commit_by_tap() {
    let world = three_hunks();
    let mut ui = world.ui(&[]);
    ui.say("go")
        .see("Edited.")
        .tap("Diff 1")
        .see("▶ 1/4")
        .tap("Keep")
        .see("▶ 2/4")
        .tap("Revert")
        .see("▶ 2/3");
    ui.tap("Comment").see("Comment on n.txt:28").say("use digits").see("» use digits");
    ui.tap("Commit kept")
        .see("› Done.")
        .say("Keep two")
        .see("Commit 1 file")
        .see("+ two")
        .tap("Approve")
        .see("Committed");
    assert_eq!(
        (changed_lines(&world, "show"), changed_lines(&world, "diff")),
        ("+two".into(), "+twenty-eight\n+mine".into())
    );
    assert_eq!(world.sh("git log -1 --format=%s; git diff --cached"), "Keep two");
    ui.tap("Diff 1").tap("Send 1").see("Done.");
    has(world.model.last(), "n.txt:28: use digits");
}

#[test]
fn this_runs_changes_are_committed_without_the_users_by_words_alone() {
    let world = three_hunks();
    let mut ui = world.ui(&[]);
    ui.say("go")
        .see("Edited.")
        .see("More")
        .say("diff")
        .see("Uncommitted")
        .say("view")
        .see("Outgoing")
        .say("view")
        .see("Branch")
        .say("view")
        .see("This run");
    ui.say("file")
        .say("keep")
        .say("commit")
        .see("Commit message")
        .say("")
        .see("Approve")
        .keys("\t")
        .see("▶Approve");
    std::thread::sleep(std::time::Duration::from_millis(500));
    ui.say("").see("Committed");
    assert_eq!(
        (changed_lines(&world, "show"), changed_lines(&world, "diff")),
        ("+two\n+fifteen\n+twenty-eight".into(), "+mine".into())
    );
}

#[test]
fn a_long_diff_scrolls_to_its_end_beside_the_transcript() {
    let world = World::new([bash("seq 20000 > long.rs")]);
    let mut ui = Screen::start(&world, &["--mode", "auto"], 120, 35);
    ui.say("go")
        .see("Done.")
        .see("More")
        .say("diff")
        .see("+20000 −0")
        .see("$ seq")
        .keys("\x1b[F")
        .see("20000 + 20000")
        .tap("Back")
        .tap("Undo")
        .see("Took back");
    assert!(!world.exists("long.rs"));
}

#[test]
fn verdicts_survive_a_restart_and_undo_asks_before_reaching_further_back() {
    let world = three_hunks();
    let mut ui = world.ui(&[]);
    ui.say("go")
        .see("Edited.")
        .see("More")
        .say("a question")
        .see("Done.")
        .see("More")
        .say("undo")
        .see_card("Undo an earlier run?")
        .say("no")
        .see("denied")
        .see("More");
    ui.say("diff")
        .see("▶ 1/4")
        .say("revert")
        .see("▶ 1/3")
        .say("keep")
        .say("comment")
        .say("why?")
        .see("» why?")
        .say("quit")
        .exit_code();
    let mut ui = world.ui(&[]);
    ui.say("diff")
        .see("✓ 1/3")
        .see("Send 1")
        .say("view")
        .see("Outgoing")
        .say("view")
        .see("Branch")
        .say("view")
        .see("This run")
        .see("+ fifteen");
}
