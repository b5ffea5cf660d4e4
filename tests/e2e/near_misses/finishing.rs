//! Loops, and code that no test has seen.

use crate::support::*;

#[test]
fn a_loop_is_named_and_then_stopped() {
    let timed = bash("echo 1 failed in 0.$$s");
    for circle in [vec![read("a.txt")], vec![read("a.txt"), timed]] {
        let world = World::new(circle.iter().cycle().take(7 * circle.len() + 1).cloned());
        let result = world.thumb(&["run", "go", "--mode", "auto", "--json"]).exits(4).json();
        assert_eq!(result["status"], "limit");
        has(result["text"].as_str().unwrap(), "\"read a.txt\" 8 times");
        let warnings: Vec<usize> = world
            .model
            .requests()
            .iter()
            .map(|request| request.to_string().matches("You are in a loop").count())
            .collect();
        assert_eq!((warnings[2], warnings[3 * circle.len()], warnings.last()), (0, 1, Some(&1)));
        world.thumb(&["run", "try another way", "--continue"]).exits(0);
    }
}

#[test]
fn waiting_on_a_job_and_trying_fixes_are_no_loop() {
    let mut turns = vec![bash("sleep 300 > build.log &")];
    for poll in [bash("jobs"), read("build.log"), bash("tail build.log")] {
        turns.extend(vec![poll; 4]);
    }
    turns.push(bash("kill %1"));
    turns.extend(vec![bash("sleep 0.01").and(read("a.txt")); 4]);
    turns.extend((0..4).flat_map(|attempt| [write("b.txt", &attempt.to_string()), bash("false")]));
    let world = World::new(turns);
    world.auto();
    lacks(world.model.last(), "in a loop");
}

#[test]
fn the_ending_says_when_changed_code_was_not_tested() {
    let change = || edit("app.rs", "first", "new");
    let test = || bash("sh test.sh | tail");
    for (turns, has_tests, is_said) in [
        (vec![test(), change(), bash("cat test.sh")], true, true),
        (vec![bash("echo more >> app.rs")], true, true),
        (vec![change(), test(), edit("README.md", "first", "new")], true, false),
        (vec![change()], false, false),
    ] {
        let world = World::new(turns);
        if has_tests {
            world.put("test.sh", "echo fine");
        }
        let ran = world.thumb(&["run", "go", "--mode", "auto"]).exits(0);
        assert_eq!(ran.stdout, "Done.\n");
        assert_eq!(
            ran.stderr.ends_with("to the code. They run with `bash test.sh`.\n"),
            is_said,
            "{}",
            ran.stderr
        );
        assert_eq!(ran.stderr.contains("Not tested"), is_said);
    }
}
