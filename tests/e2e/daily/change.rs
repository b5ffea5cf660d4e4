//! Changing things by hand: lines, a card's words, and the real terminal.

use super::*;

#[test]
fn lines_are_edited_in_place_and_undone() {
    let world = world_with([]);
    let before = "\u{feff}if a:\r\n\tb = 1\r\n\tc = 2\r\n";
    world.put("win.py", before);
    let mut ui = phone(&world, &["--mode", "strict"]);
    ui.say("/view win.py").see("if a").say("2-3").say("edit").see("Edit lines 2-3");
    ui.tap("↵ Line").say("d = 3").see("Edited").see("4 d = 3");
    assert_eq!(world.text("win.py"), format!("{before}\td = 3\r\n"));
    ui.say("undo").until("undone", |_| world.text("win.py") == before);
    ui.lose("d = 3").see("win.py ▾").say("back").say("back").see("first screen");
    ui.see("Redo").say("/view win.py:2").see("if a").say("edit").see("Edit line 2");
    world.put("win.py", "other\nlines\n");
    ui.say("0").see("has changed there").see("b = 10");
    assert_eq!(world.text("win.py"), "other\nlines\n");
}

#[test]
fn the_model_drafts_and_each_card_can_be_reworded() {
    let world = world_with([say("```\nSay hello\n```"), say("Greet people\n\nThey asked for it.")]);
    world.sh(
        "echo hello >> a.txt; echo hi > b.txt; echo PASSWORD=hunter2 > .env; echo .env > .git/info/exclude",
    );
    let mut ui = phone(&world, &[]);
    ui.tap("Commit").see("› Say hello").tap("OK").see_card("Say hello").tap("Edit").say(" twice");
    ui.see_card("Say hello twice").tap("Approve").tap("PR").see_card("the branch greet-people").tap("Edit");
    ui.say("\x15a..b")
        .see("cannot be")
        .say("\x15my greeting")
        .see_card("the branch my-greeting")
        .tap("Approve");
    ui.see_card("Push 1 commit").tap("Approve").see_card("They asked").say("edit").say(" Twice.");
    ui.see_card("people Twice.")
        .tap("Approve")
        .see_card("Put main back to origin/main?")
        .tap("Approve")
        .see("put back");
    assert_eq!(world.remote("log -1 --format=%s my-greeting"), "Say hello twice");
    assert_eq!(world.hub.posted()[0]["title"], "Greet people Twice.");
    assert_eq!(world.hub.posted()[0]["body"], "They asked for it.");
    assert_eq!(world.sh("git rev-parse main"), world.remote("rev-parse main"));
}

#[test]
fn typing_replaces_a_suggested_message() {
    let world = world_with([say("A draft")]);
    world.sh("echo hello >> a.txt");
    phone(&world, &[])
        .tap("Commit")
        .see("› A draft")
        .say("Mine")
        .see_card("Mine")
        .say("yes")
        .see("Committed");
    assert_eq!(world.sh("git log -1 --format=%s"), "Mine");
}

fn is_back(ui: &mut Screen) -> bool {
    ui.takes_taps()
        && ui.parser.screen().alternate_screen()
        && !ui.echoes()
        && ui.text().contains("notes  main")
}

#[test]
fn a_program_gets_the_terminal_and_thumb_comes_back_whole() {
    let mut world = world_with([]);
    world.put_script("../ask", "echo \"name for $*?\"; read -r name; echo \"$name\" > answer");
    world
        .put_script("../crash", "stty raw -echo; printf '\\033[?1049h\\033[?1003h\\033[3;5r'; kill -SEGV $$");
    world.set("EDITOR", "../ask --wait");
    world.set("SHELL", "/bin/sh");
    let mut ui = phone(&world, &[]);
    ui.say("/shell ../ask one").see("name for one?").keys("\x1a").until("back", is_back).see("is paused");
    ui.say("quit").see("Quitting ends ../ask one").say("/shell").until("lent", |ui| ui.is_restored());
    ui.keys("Ada\r").until("back", is_back).see("Diff 1");
    assert_eq!(world.text("answer"), "Ada\n");
    ui.say("/shell ../ask two").see("name for two?").keys("\x03").until("back", is_back);
    ui.say("/edit $(touch oops).txt").see("--wait").keys("Bo\r").until("back", is_back);
    assert!(world.text("answer") == "Bo\n" && !world.exists("oops"));
    ui.say("!sh")
        .until("lent", |ui| ui.is_restored())
        .keys("env > ../env; exit 3\r")
        .see("exit 3")
        .until("back", is_back);
    lacks(world.text("../env"), KEY);
    ui.say("/shell exec ../crash").see("killed by signal 11").until("back", is_back).say("quit");
    assert!(ui.exit_code() == 0 && ui.is_restored());
}

#[test]
fn a_signal_ends_thumb_while_a_program_has_the_terminal() {
    let world = world_with([]);
    let mut ui = phone(&world, &[]);
    ui.say("/shell echo $$ > ../pid; exec sleep 100");
    let pid = world.await_file("../pid");
    signal(ui.pid(), libc::SIGTERM);
    assert!(ui.exit_code() == 143 && ui.is_restored());
    assert!(holds_soon(|| !is_alive(&pid)));
}
