//! Watching commands and jobs.

use super::*;

const AWAIT: &str = "until test -e ../go; do sleep 0.1; done";

#[test]
fn a_running_command_shows_its_last_lines_and_the_rest_works_beside_it() {
    let world = world_with([bash(&format!("seq -f 'line %g' 40; {AWAIT}; echo '2 failed'; sleep 1; true"))]);
    let mut ui = phone(&world, &["--mode", "auto"]);
    ui.say("test").see("│ line 38 │ line 39 │ line 40").see("0:01").say("status").see("On main");
    ui.say("!echo beside$((1+1))").see("beside2").say("/view a.txt").see("a.txt ▾").say("back");
    ui.tap("Output").see("line 31").say("find 17").see("line 17").swipe(60).see("line 40");
    world.put("../go", "");
    ui.see("2 failed").tap("Back").see("Done.").swipe(-20).see("✗ $ seq").see("2 failing");
    has(world.model.last(), "beside2");
}

#[test]
fn output_keeps_its_columns_and_pans() {
    let world = world_with([]);
    world.put("table", format!("name\t{}first_end\nb\t{}second_end\n", "-".repeat(40), "=".repeat(40)));
    let mut ui = phone(&world, &[]);
    ui.say("!cat table").see("Output");
    has(ui.text(), "  name    -----------------------------›\n  b       =============================›\n");
    ui.keys("\x1b[C\x1b[C").see("first_end").tap("Output").lose("first_end").tap("Wrap").see("second_end");
}

#[test]
fn a_job_is_shown_followed_and_stopped() {
    let world = world_with([]);
    let mut ui = phone(&world, &[]);
    ui.say(&format!("!sh -c 'echo $$ > ../pid; {AWAIT}; echo later; sleep 100' &")).see("1 job");
    ui.say("quit").see("Quitting ends job %1").tap("1 job").tap("running").see("Wrap");
    world.put("../go", "");
    ui.until("followed", |ui| ui.text().contains("\nlater\n")).tap("Stop").see("Stopped %1").lose("1 job");
    assert!(holds_soon(|| !is_alive(&world.await_file("../pid"))));
    ui.say("!until test -e ../end; do sleep 0.1; done &").see("1 job");
    world.put("../end", "");
    ui.lose("1 job").say("quit");
    assert_eq!(ui.exit_code(), 0);
}

#[test]
fn after_a_kill_three_lines_say_what_happened() {
    let world = world_with([bash("./slow")]);
    world.put_script("slow", "echo begun; sleep 50");
    phone(&world, &["--mode", "auto"]).say("wait").see("│ begun");
    let mut ui = phone(&world, &["--continue"]);
    ui.see("! thumb was cut off at $ ./slow It is unknown whether that finished. Tap Continue to go on. [");
    ui.tap("Continue").see("Done.");
}

#[test]
fn undo_leaves_what_the_user_changed_beside_a_command() {
    for own in ["!echo mine > mine", "/shell echo mine > mine"] {
        let world = world_with([bash(&format!("echo begun; {AWAIT}")), write("theirs", "x")]);
        let mut ui = phone(&world, &["--mode", "auto"]);
        ui.say("go").see("│ begun").say(own);
        world.await_file("mine");
        world.put("../go", "");
        ui.see_answer("Done.").say("undo").until("undone", |_| !world.exists("theirs"));
        assert_eq!(world.text("mine"), "mine\n", "{own}");
    }
}

#[test]
fn status_brings_the_count_of_changed_files_up_to_date() {
    let world = world_with([]);
    world.put("one", "1\n");
    let mut ui = phone(&world, &[]);
    ui.see("Diff 1");
    world.put("two", "2\n");
    ui.say("status").see("Diff 2");
}

#[test]
fn a_job_that_fails_says_so() {
    let world = world_with([]);
    let mut ui = phone(&world, &[]);
    ui.say(&format!("!sh -c '{AWAIT}; exit 3' &")).see("job %1").see("1 job");
    world.put("../go", "");
    ui.see("failed: exit 3").say("/jobs").see("✗ exit 3");
}
