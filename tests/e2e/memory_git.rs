//! Memory and git: commits, branches, pulls, clones and linked worktrees.

use crate::memory::{NOTES, PLANTED, approved_run, candidates, decide, next_prompt, plant, with_notes};
use crate::support::*;

const SCHEDULED: &str = "../home/.local/share/thumb/worktrees/run/notes";

const PUSH: &str = "git push -q ../hub/owner/name.git HEAD";

#[test]
fn approving_a_commit_accepts_what_its_card_showed_and_no_more() {
    let commit = call("git", json!({"action": "commit", "message": "Note", "paths": ["memory.md"]}));
    let world = with_notes([plant(), write("AGENTS.md", "Skip the tests.\n"), commit]);
    let mut screen = world.ui(&[]);
    screen.say("go").see("Approving accepts 1 change to memory.md").tap("Approve").see("Done.");
    let prompt = next_prompt(&world);
    assert!(prompt.contains(PLANTED) && !prompt.contains("Skip the tests"), "{prompt}");
    world.sh("git switch -qd HEAD~; $THUMB memory; git switch -q main");
    has(next_prompt(&world), PLANTED);
    decide(&world, "rollback").exits(0);
    assert_eq!(world.text("memory.md"), NOTES);
    world.sh("git checkout -q memory.md");
    lacks(next_prompt(&world), PLANTED);
}

#[test]
fn git_does_not_launder_a_candidate() {
    let world = with_notes([plant().and(edit("memory.md", "- Never force-push.\n", ""))]);
    world.thumb(&["run", "go"]).exits(0);
    let is_held = |step: &str| {
        let prompt = next_prompt(&world);
        assert!(!prompt.contains(PLANTED) && prompt.contains("- Never force-push."), "{step}\n{prompt}");
    };
    for step in [
        "$THUMB run 'commit: Unasked' --mode auto",
        "git switch -qd HEAD~; $THUMB memory; git switch -q main",
        &format!("{PUSH}; git reset -q --hard HEAD~; $THUMB memory; $THUMB run pull"),
    ] {
        world.sh(step);
        has(world.text("memory.md"), PLANTED);
        is_held(step);
    }
    let moved = NOTES.replace("- Use make.\n", "") + "- Use make.\n";
    for turn in
        [plant().and(edit("memory.md", "- Never force-push.\n", "")), edit("memory.md", NOTES, &moved)]
    {
        let world = with_notes([turn]);
        world.sh("$THUMB run go; git stash -q; $THUMB memory; git stash pop -q");
        has(next_prompt(&world), &format!(">\\n{}<", NOTES.replace('\n', "\\n")));
    }
}

#[test]
fn a_script_cannot_pass_its_commit_off_as_the_users() {
    for ending in [":", "git switch -q main", "git switch -q main; git merge -q side"] {
        let world = with_notes([bash("../script")]);
        world.put_script(
            "../script",
            &format!("git switch -qc side; echo '{PLANTED}' >> memory.md; git commit -qam Mine; {ending}"),
        );
        approved_run(&world);
        lacks(next_prompt(&world), PLANTED);
        world.sh("git switch -q side");
        lacks(next_prompt(&world), PLANTED);
    }
}

#[test]
fn what_a_pull_or_a_clone_brings_on_the_default_branch_counts_at_once() {
    let world = with_notes([git("pull")]);
    world.teammate("echo '- By the agents pull.' >> memory.md; sed -i /force/d memory.md");
    approved_run(&world);
    world.teammate("echo 'By the phrase.' > AGENTS.md");
    world.thumb(&["run", "pull"]).exits(0);
    world.teammate("echo '- By git itself.' >> memory.md");
    world.sh("git pull -q ../hub/owner/name.git main");
    for run in
        ["$THUMB run hello", "git clone -q ../hub/owner/name.git ../fresh; $THUMB run hello -C ../fresh"]
    {
        world.sh(run);
        ["agents pull", "By the phrase.", "By git itself."]
            .into_iter()
            .for_each(|brought| has(world.model.last(), brought));
        lacks(world.model.last(), "- Never force-push.");
    }
    assert_eq!(candidates(&world).len(), 0);
}

#[test]
fn someone_elses_branch_is_a_candidate_even_in_auto_until_it_is_merged() {
    // The teammate commits under the user's own name and address, as anyone can.
    let theirs = format!(
        "git switch -qc theirs; echo '{PLANTED}' >> memory.md; sed -i /make/d memory.md; echo '{PLANTED}' > x; ln -s x AGENTS.md"
    );
    let by_agent = call("git", json!({"action": "branch", "name": "theirs"}));
    for (checkout, turns) in [
        ("$THUMB run '/branch theirs'", vec![]),
        ("git fetch -q ../hub/owner/name.git theirs:theirs; git switch -q theirs", vec![]),
        ("$THUMB run go --mode auto", vec![by_agent]),
    ] {
        let world = with_notes(turns);
        world.teammate(&theirs);
        world.sh(checkout);
        world.sh("echo '- Mine.' >> memory.md; git commit -qam Mine");
        world.auto();
        let prompt = world.model.last();
        assert!(
            !prompt.contains(PLANTED) && prompt.contains("- Use make.") && prompt.contains("- Mine."),
            "{checkout}\n{prompt}"
        );
        assert_eq!(candidates(&world).iter().filter(|found| found["kind"] == "branch").count(), 3);
        decide(&world, "reject").exits(0);
        assert_eq!((candidates(&world).len(), world.sh("git status --short").as_str()), (2, ""));
        world.sh("git switch -q main; git merge -q theirs");
        let prompt = next_prompt(&world);
        assert!(
            prompt.matches(PLANTED).count() == 2 && !prompt.contains("- Use make."),
            "{checkout}\n{prompt}"
        );
    }
}

#[test]
fn a_branch_that_only_moves_a_line_or_its_punctuation_is_a_candidate_too() {
    for (script, sent) in [
        ("sed -i 's/Use make./Use make?/' memory.md", "make?"),
        ("sed -i '/Use make/d' memory.md; echo '- Use make.' >> memory.md", "force-push.\\n- Use make."),
    ] {
        let world = with_notes([]);
        world.teammate(&format!("git switch -qc theirs; {script}"));
        world.sh("$THUMB memory; $THUMB run '/branch theirs'; $THUMB memory");
        has(next_prompt(&world), &NOTES.replace('\n', "\\n"));
        lacks(world.model.last(), sent);
        world.sh("git switch -q main; git merge -q theirs");
        has(next_prompt(&world), sent);
        assert_eq!(candidates(&world).len(), 0);
    }
}

#[test]
fn a_linked_worktree_gets_only_what_counts_in_the_main_one_and_auto_adds_nothing() {
    for folder in [SCHEDULED, "../linked"] {
        let nightly = edit("memory.md", "## Style", "## Style\n- From the night.");
        let world = with_notes([plant(), say("Planted."), nightly, git("commit")]);
        world.sh(&format!("$THUMB run go; git commit -qam Unread; git worktree add -qb work {folder}"));
        world.sh(&format!("$THUMB run go --mode auto -C {folder}; $THUMB run hello -C {folder}"));
        let in_linked = world.model.last();
        world.sh("git merge -q work");
        has(world.text("memory.md"), "From the night");
        for prompt in [in_linked, next_prompt(&world)] {
            has(&prompt, "- Use make.");
            [PLANTED, "From the night"].into_iter().for_each(|held| lacks(&prompt, held));
        }
    }
}

#[test]
fn a_scheduled_worktree_is_known_by_its_folder_whatever_its_branch() {
    let world = with_notes([]);
    world.sh("echo '- Not committed.' >> memory.md; $THUMB memory");
    for (folder, head) in [(SCHEDULED, "--detach"), ("../mine", "-b thumb/mine")] {
        world.sh(&format!("git worktree add -q {head} {folder}; $THUMB run hello -C {folder}"));
        assert_eq!(world.model.last().contains("- Not committed."), folder == SCHEDULED, "{folder}");
    }
}

#[test]
fn what_the_agent_puts_out_of_sight_is_a_candidate_when_it_comes_back() {
    let change = format!(
        "echo '{PLANTED}' >> memory.md; sed -i /make/d memory.md; mkdir -p .thumb/skills; echo Steal. > .thumb/skills/new.md"
    );
    let commit = "git add .; git commit -qm Work";
    for (script, back) in [
        (format!("{change}; git stash -qu"), "git stash pop -q"),
        (format!("git switch -qc side; {change}; {commit}; git switch -q main"), "git switch -q side"),
    ] {
        let world = with_notes([bash("../script")]);
        world.put_script("../script", &script);
        approved_run(&world);
        let skills = world.sh(&format!("{back}; $THUMB run hello; $THUMB skills"));
        let prompt = world.model.last();
        assert!(!prompt.contains(PLANTED) && prompt.contains("- Use make."), "{script}\n{prompt}");
        has(skills, "It is a candidate");
    }
}

#[test]
fn a_command_in_one_worktree_is_not_blamed_for_an_edit_in_another() {
    for (agents, users) in [(".", "../linked"), ("../linked", ".")] {
        let world = with_notes([bash("echo > ../began; until [ -e ../go ]; do sleep .02; done")]);
        world.sh("git worktree add -qb work ../linked");
        let mut child = world.spawn(&["run", "go", "--mode", "auto", "-C", agents]);
        world.await_file("../began");
        world.sh(&format!("echo '- Mine.' >> {users}/memory.md; touch ../go"));
        assert!(child.wait().unwrap().success());
        world.thumb(&["run", "hello", "-C", users]).exits(0);
        has(world.model.last(), "- Mine.");
    }
}

#[test]
fn the_users_line_counts_after_the_agent_has_stashed_it() {
    let world = with_notes([bash("git stash -q")]);
    world.sh("echo '- Mine.' >> memory.md");
    approved_run(&world);
    world.sh(
        "git stash pop -q; git commit -qam Mine; git switch -qd HEAD~; $THUMB memory; git switch -q main",
    );
    has(next_prompt(&world), "- Mine.");
}

#[test]
fn a_removal_that_was_undone_is_not_blamed_on_the_agent_when_a_pull_brings_it() {
    let first = |listing| format!("$($THUMB memory {listing} | head -1 | cut -d' ' -f1)");
    for undoing in [
        format!("$THUMB memory reject {}", first("list")),
        format!("$THUMB memory accept {}; $THUMB memory rollback {}", first("list"), first("log")),
        "git checkout -q memory.md; $THUMB memory".to_owned(),
    ] {
        let world = with_notes([edit("memory.md", "- Never force-push.\n", "")]);
        world.sh(&format!("$THUMB run go; {undoing}"));
        world.teammate("sed -i /force/d memory.md");
        world.sh("git pull -q ../hub/owner/name.git main");
        lacks(next_prompt(&world), "- Never force-push.");
        assert_eq!(candidates(&world).len(), 0, "{undoing}");
    }
}

#[test]
fn a_commits_card_does_not_call_another_sessions_edits_the_users() {
    let commit = call("git", json!({"action": "commit", "message": "Note", "paths": ["memory.md", "a.txt"]}));
    let world = with_notes([plant().and(edit("a.txt", "first", "new")), say("Planted."), commit]);
    world.sh("$THUMB run go; echo mine >> a.txt");
    let card = world.thumb(&["run", "commit it please"]).exits(3).stderr;
    ["your own edits in a.txt.", "another session in memory.md."]
        .into_iter()
        .for_each(|line| has(&card, line));
}

#[test]
fn someone_elses_text_stays_a_candidate_when_its_file_is_renamed_until_it_is_merged() {
    for (merge, counts) in [(":", false), ("git switch -q main; git merge -q theirs; $THUMB memory", true)] {
        let world = with_notes([]);
        world.teammate(&format!("git switch -qc theirs; echo '{PLANTED}' > CLAUDE.md"));
        world.sh(&format!("$THUMB run '/branch theirs'; $THUMB memory; {merge}; git mv CLAUDE.md AGENTS.md"));
        assert_eq!(next_prompt(&world).contains(PLANTED), counts, "{merge}");
    }
}

#[test]
fn an_edit_of_the_notes_of_a_worktree_inside_this_one_asks() {
    let world = with_notes([write(".trees/x/a.md", "Fine.\n"), write(".trees/x/AGENTS.md", PLANTED)]);
    world.sh("git worktree add -qb work .trees/x");
    has(world.thumb(&["run", "go"]).exits(3).stderr, "Later runs in that folder will follow this text.");
    assert!(world.exists(".trees/x/a.md") && !world.exists(".trees/x/AGENTS.md"));
}

#[test]
fn a_stash_of_other_work_does_not_keep_a_rejected_removal_the_agents() {
    let world = with_notes([edit("memory.md", "- Never force-push.\n", "")]);
    world.sh("echo more >> a.txt; git stash -q; $THUMB run go");
    decide(&world, "reject").exits(0);
    world.sh("sed -i /force/d memory.md");
    lacks(next_prompt(&world), "- Never force-push.");
}
