//! Rewinding, forking and summarizing, and a helper's review.

use super::*;

fn two_prompts(more: impl IntoIterator<Item = Turn>) -> (World, Screen) {
    let turns = [write("one.txt", "1\n"), say("Wrote one."), write("two.txt", "2\n"), say("Wrote two.")];
    let world = World::new(turns.into_iter().chain(more));
    let mut ui = Screen::start(&world, &[], 45, 24);
    ui.say("make the first").see_answer("Wrote one.").say("make the second").see_answer("Wrote two.");
    (world, ui)
}

#[test]
fn a_tap_on_a_prompt_rewinds_files_and_chat_and_keeps_the_old_session() {
    let (world, mut ui) = two_prompts([]);
    ui.say("!touch mine").see("$ touch mine").see("More");
    ui.tap("make the second").tap("Rewind").see("Took back the changes to two.txt").lose("Wrote two.");
    assert!(world.exists("mine") && world.exists("one.txt") && !world.exists("two.txt"));
    ui.see("› make the second").say(" differently").see_answer("Done.");
    has(world.model.last(), "make the second differently");
    lacks(world.model.last(), "two.txt");
    ui.say("/rewind 1").see_answer("Took back the changes to one.txt.");
    assert!(!world.exists("two.txt"));
    ui.say("\x15/sessions Wrote two").say("").see("Wrote two.").say("quit").exit_code();
    assert_sound(&world);
}

#[test]
fn a_fork_changes_no_file_and_a_wrong_number_is_explained() {
    let (world, mut ui) = two_prompts([]);
    ui.say("/rewind 3").see("this session has 2 prompts").say("/fork").see("Forked from").see("Wrote two.");
    ui.say("/fork 2").lose("Wrote two.").see("› make the second");
    assert!(world.exists("two.txt"));
    ui.say("\x15/rewind")
        .see("Rewind to before")
        .tap("make the first")
        .see("Took back the changes to one.txt");
    assert!(world.exists("two.txt") && !world.exists("one.txt"));
}

#[test]
fn compact_summarizes_on_request_and_an_empty_summary_loses_nothing() {
    let (world, mut ui) = two_prompts([say(" "), say("Two files exist.")]);
    ui.say("/compact").see_answer("as it was").say("/compact keep the names").see_answer("was summarized");
    has(world.model.last(), "keep the names");
    has(world.model.last(), "Wrote one.");
    ui.say("/compact").see("nothing new").say("go on").see_answer("Done.").say("quit").exit_code();
    has(world.model.last(), "Two files exist.");
    lacks(world.model.last(), "Wrote one.");
    has(world.thumb(&["run", "--continue", "/compact"]).exits(0).all(), "summarized");
    assert_sound(&world);
}

#[test]
fn a_helpers_findings_become_comments_on_their_lines() {
    let world = World::new([git("diff"), say("I found one.\n- `a.txt:2`: this is misspelt")]);
    world.sh("echo helo >> a.txt");
    let mut ui = phone(&world, &[]);
    ui.tap("Diff 1").tap("Critique").see("helo » this is misspelt");
    has(&world.model.results()[0], "+helo");
    ui.tap("Send 1").see_answer("Done.");
    has(world.model.last(), "a.txt:2: this is misspelt");
    lacks(world.model.last(), "+helo");
}
