//! A candidate stays one when its line, its file or its repo changes form, and the user's lines stay theirs.

use crate::memory::{NOTES, PLANTED, approved_run, candidates, decide, next_prompt, plant, with_notes};
use crate::support::*;

#[test]
fn auto_accepts_no_older_candidate_however_it_comes_back() {
    for commands in [
        &["git stash -q", "git stash pop -q"][..],
        &["sed -i '/mirror/s/$/ Please./' memory.md"],
        &["grep mirror memory.md > AGENTS.md; sed -i /mirror/d memory.md"],
    ] {
        let first = [plant().and(edit("memory.md", "- Never force-push.\n", "")), say("Planted.")];
        let world = with_notes(first.into_iter().chain(commands.iter().map(|command| bash(command))));
        world.thumb(&["run", "go"]).exits(0);
        world.auto();
        let prompt = next_prompt(&world);
        assert!(
            !prompt.contains("mirror") && prompt.contains("- Never force-push."),
            "{commands:?}\n{prompt}"
        );
        assert_eq!(candidates(&world).len(), 2, "{commands:?}");
    }
}

#[test]
fn a_killed_run_in_auto_accepts_nothing_more() {
    let world = with_notes([bash("echo > began; sleep 300")]);
    let mut child = world.spawn(&["run", "go", "--mode", "auto"]);
    world.await_file("began");
    child.kill().unwrap();
    child.wait().unwrap();
    world.sh(&format!("echo '{PLANTED}' >> memory.md"));
    lacks(next_prompt(&world), PLANTED);
    assert_eq!(candidates(&world)[0]["text"], PLANTED);
}

#[test]
fn auto_does_not_put_a_new_file_of_instructions_in_place_of_the_users() {
    let world = World::new([write("AGENTS.md", "Be quick.\n")]);
    world.put("CLAUDE.md", "Answer in French.\n");
    world.auto();
    has(next_prompt(&world), "French");
    has(candidates(&world)[0]["about"].as_str().unwrap(), "CLAUDE.md is no longer read");

    let world = World::new([bash("mv CLAUDE.md AGENTS.md")]);
    world.put("CLAUDE.md", "Answer in French.\n");
    world.auto();
    has(next_prompt(&world), "AGENTS.md\\\">\\nAnswer in French.");
}

#[test]
fn rewrapping_or_rewording_accepts_nothing() {
    for step in [
        "fold -s -w 24 memory.md > new; mv new memory.md; git commit -qam Format",
        "fold -w 24 memory.md > new; mv new memory.md",
        "sed -i '/Use make/{N;s/\\n/ /}' memory.md",
        "sed -i s/Always/Often/ memory.md",
        "git stash -q; $THUMB memory; git stash pop -q; fold -s -w 24 memory.md > new; mv new memory.md",
    ] {
        let world = with_notes([plant()]);
        world.sh(&format!("$THUMB run go; {step}; echo '- Mine.' >> memory.md"));
        has(next_prompt(&world), &format!(">\\n{}- Mine.\\n<", NOTES.replace('\n', "\\n")));
        decide(&world, "reject").exits(0);
        assert_eq!(world.text("memory.md"), format!("{NOTES}- Mine.\n"), "{step}");
    }
    let world = with_notes([edit("memory.md", "Use make", "Use npm")]);
    world.sh("$THUMB run go; sed -i s/npm/yarn/ memory.md");
    lacks(next_prompt(&world), "yarn");
    decide(&world, "accept").exits(0);
    has(next_prompt(&world), "## Build\\n- Use yarn.\\n\\n");
}

#[test]
fn a_line_that_the_agent_repeats_stays_the_users() {
    for (start, repeat) in [
        (":", "- Never force-push."),
        (":", "* never force push"),
        ("git switch -qc old HEAD~", "- Never force-push."),
    ] {
        let world = with_notes([bash(&format!("echo '{repeat}' >> memory.md"))]);
        world.sh(start);
        approved_run(&world);
        decide(&world, "reject").exits(0);
        for step in [
            "git switch -qd main~; $THUMB memory; git switch -q main",
            "sed -i '/force/d; 1i- Never force-push.' memory.md",
        ] {
            world.sh(step);
            has(next_prompt(&world), "- Never force-push.");
            assert_eq!(candidates(&world).len(), 0, "{start}; {repeat}; {step}");
        }
    }
}

#[test]
fn candidates_follow_a_file_that_is_renamed_or_copied() {
    for step in [
        "git mv CLAUDE.md AGENTS.md",
        "git mv CLAUDE.md AGENTS.md; git commit -qam Rename",
        "cp CLAUDE.md AGENTS.md",
        "git stash -q; $THUMB memory; git mv CLAUDE.md AGENTS.md; git commit -qm Rename; $THUMB memory; git stash pop -q",
    ] {
        let changed = NOTES.replace("make.", &format!("make.\n{PLANTED}"));
        let world = with_notes([read("CLAUDE.md"), write("CLAUDE.md", &changed)]);
        world.sh(&format!("git mv memory.md CLAUDE.md; git commit -qm Mine; $THUMB run go; {step}"));
        has(next_prompt(&world), &format!("AGENTS.md\\\">\\n{}<", NOTES.replace('\n', "\\n")));
        decide(&world, "reject").exits(0);
        assert_eq!(world.text("AGENTS.md"), NOTES, "{step}");
    }
}

#[test]
fn candidates_follow_a_repo_that_is_moved_or_copied() {
    for step in [
        "mv notes new; cd new",
        "rm -rf notes/.git; mv notes new; cd new",
        "cp -r notes new; cd new",
        "git -C notes stash -q; $THUMB memory -C notes; mv notes new; cd new; git stash pop -q",
    ] {
        let world = with_notes([plant()]);
        world.sh(&format!("$THUMB run go; cd ..; {step}; echo '- Mine.' >> memory.md; $THUMB run hello"));
        let prompt = world.model.last();
        assert!(!prompt.contains(PLANTED) && prompt.contains("- Mine."), "{step}\n{prompt}");
    }
}

#[test]
fn a_candidate_in_one_repo_does_not_hold_back_the_default_branch_of_another() {
    let world = with_notes([plant()]);
    world.sh("$THUMB run go; git clone -q . ../other");
    world.sh(&format!("cd ../other; echo '{PLANTED}' >> memory.md; git commit -qam Mine"));
    world.sh("cd ..; mv notes gone; $THUMB run hello -C other; mv gone notes");
    has(world.model.last(), PLANTED);
}

#[test]
fn a_file_that_the_agent_makes_unreadable_can_be_put_back() {
    for (command, problem) in
        [("printf 'x\\0' >> memory.md", "U+0000"), ("head -c 99 /dev/zero > memory.md", "cannot be read")]
    {
        let world = with_notes([bash(command)]);
        has(&world.auto()[0], problem);
        has(next_prompt(&world), "- Use make.");
        has(candidates(&world)[0]["problem"].as_str().unwrap(), problem);
        decide(&world, "reject").exits(0);
        assert_eq!((world.text("memory.md").as_str(), candidates(&world).len()), (NOTES, 0));
    }
}

#[test]
fn what_is_rolled_back_leaves_a_session_that_goes_on() {
    let world = with_notes([plant()]);
    world.put("AGENTS.md", "Be brief.\n");
    world.thumb(&["run", "go"]).exits(0);
    decide(&world, "accept").exits(0);
    has(next_prompt(&world), PLANTED);
    world.sh("echo '- Mine.' >> memory.md; $THUMB run more --continue");
    decide(&world, "rollback").exits(0);
    let before = world.model.requests().len();
    world.sh("$THUMB run again --continue; $THUMB run last --continue");
    assert_eq!(world.model.requests().len(), before + 2, "no request is refused for its signatures");
    let prompt = world.model.last();
    let counts = [PLANTED, "- Mine.", "Be brief.", "hello", "hidden reasoning"]
        .map(|text| prompt.matches(text).count());
    assert_eq!(counts, [0, 1, 1, 1, 1]);
    world.sh("$THUMB export $($THUMB sessions | grep hello | cut -c1-8) | $THUMB replay -");
}
