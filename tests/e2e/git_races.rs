//! Commits during which the user commits or saves a file, or git dies.

use crate::support::*;

/// Puts a `git` on PATH that runs `script` once, before the real one gets a command with the word `before`.
pub(crate) fn once_before(world: &World, before: &str, script: &str) {
    let git = world.sh("command -v git");
    world.put_script("../bin/git", &format!(
        "case \" $* \" in *' {before} '*) mkdir ../once 2>/dev/null && (unset GIT_INDEX_FILE; {script}) </dev/null;; esac\nexec {git} \"$@\""
    ));
}

/// Like `once_before`, with a second script for when the real git has ended.
fn once_around(world: &World, word: &str, before: &str, after: &str) {
    let git = world.sh("command -v git");
    let aside = |script| format!("(unset GIT_INDEX_FILE; {script}) </dev/null");
    let once = format!("{}; {git} \"$@\"; {}; exit", aside(before), aside(after));
    world.put_script(
        "../bin/git",
        &format!("case \" $* \" in *' {word} '*) if mkdir ../once 2>/dev/null; then {once}; fi;; esac\nexec {git} \"$@\""),
    );
}

fn commit_a(message: &str) -> World {
    let world =
        World::new([call("git", json!({"action": "commit", "message": message, "paths": ["a.txt"]}))]);
    world.put("a.txt", "shown\n");
    world
}

#[test]
fn a_commit_never_reverts_one_that_the_user_makes_meanwhile() {
    for step in ["add", "commit"] {
        let world = World::new([]);
        world.put("a.txt", "thumb's\n");
        // With a hook, the commit is staged first.
        world.put_script(".git/hooks/pre-commit", "true");
        once_before(&world, step, "echo mine > mine.txt; git add mine.txt; git commit -qm 'Ours too'");
        has(world.thumb(&["run", "commit: Ours", "--mode", "auto"]).exits(1).all(), "Another git moved HEAD");
        assert_eq!(world.sh("git log -1 --format=%s; git status -s"), "Ours too\n M a.txt", "{step}");
        world.thumb(&["run", "commit: Ours", "--mode", "auto"]).exits(0);
        assert_eq!(world.sh("git show HEAD:mine.txt HEAD:a.txt"), "mine\nthumb's");
    }
}

#[test]
fn a_commit_of_plain_edits_goes_on_top_of_one_that_the_user_makes_meanwhile() {
    let world = World::new([]);
    world.put("a.txt", "thumb's\n");
    once_before(&world, "commit", "echo mine > mine.txt; git add mine.txt; git commit -qm Mine");
    world.thumb(&["run", "commit: Ours", "--mode", "auto"]).exits(0);
    assert_eq!(
        world.sh("git log -2 --format=%s --name-only; git status -s"),
        "Ours\n\na.txt\nMine\n\nmine.txt"
    );
    assert_eq!(world.sh("git show HEAD:mine.txt HEAD:a.txt"), "mine\nthumb's");
}

#[test]
fn a_commit_that_the_user_makes_right_after_thumbs_is_not_taken_for_it() {
    for is_killed in [false, true] {
        let world = World::new([]);
        world.sh("echo \"thumb's\" | tee a.txt > new.txt");
        let mine = "unset GIT_INDEX_FILE; rm $0; echo mine >> app.rs; git commit -qm Mine app.rs";
        let wait = if is_killed { "echo > ../began; sleep 300" } else { "true" };
        world.put_script(".git/hooks/post-commit", &format!("{mine}; {wait}"));
        let child = world.spawn(&["run", "commit: Ours", "--mode", "auto"]);
        if is_killed {
            world.await_file("../began");
            signal(child.id(), libc::SIGKILL);
        }
        let ran = Ran::from(child.wait_with_output().unwrap());
        if is_killed {
            world.thumb(&["recover"]).exits(0);
        } else {
            has(ran.exits(0).all(), "Ours (a.txt, new.txt)");
        }
        assert_eq!(world.sh("git log -2 --format=%s; git status -s"), "Mine\nOurs", "{is_killed}");
    }
}

#[test]
fn a_line_that_is_written_while_git_reads_the_file_is_not_committed_unseen() {
    for (step, has_hook) in [("commit", false), ("add", true)] {
        let world = commit_a("Ours");
        world.sh("echo staged >> app.rs; git add app.rs");
        if has_hook {
            world.put_script(".git/hooks/pre-commit", "true");
        }
        let before = world.sh("git rev-parse HEAD");
        once_before(&world, step, "echo unseen >> a.txt");
        has(&world.auto()[0], "a.txt changed while it was being committed");
        assert_eq!(world.sh("git rev-parse HEAD"), before, "{step}");
        assert_eq!(world.sh("git status -s; cat a.txt"), " M a.txt\nM  app.rs\nshown\nunseen", "{step}");
    }
}

#[test]
fn a_file_that_is_half_saved_while_git_reads_it_is_not_committed() {
    let (empty, refill) = (": > a.txt", "echo shown > a.txt");
    for (step, set_up, after) in [
        ("commit", "true", refill),
        ("commit", "true", "echo shown > a.txt; kill $$"),
        (
            "commit",
            "echo '* filter=up' > .git/info/attributes; git config filter.up.clean 'tr a-z A-Z'",
            refill,
        ),
        ("add", "ln -s /bin/true .git/hooks/pre-commit", refill),
    ] {
        let world = commit_a("Ours");
        let before = world.sh(&format!("mkdir -p .git/info .git/hooks; {set_up}; git rev-parse HEAD"));
        once_around(&world, step, empty, after);
        has(&world.auto()[0], "a.txt changed while it was being committed");
        assert_eq!(world.sh("git rev-parse HEAD; git diff --cached"), before, "{set_up}, {after}");
    }
}

#[test]
fn a_refused_commit_keeps_what_was_staged() {
    for staged in ["draft", "shown"] {
        let world = commit_a("Ours");
        world.sh(&format!("echo {staged} > a.txt; git add a.txt; echo shown > a.txt"));
        once_before(&world, "add", "echo unseen > a.txt");
        has(&world.auto()[0], "a.txt changed while it was being committed");
        assert_eq!(world.sh("git show :a.txt"), staged);
    }
}

#[test]
fn a_filter_that_sets_a_files_mode_is_no_late_edit() {
    let world = commit_a("Ours");
    world.sh("echo '* filter=up' > .gitattributes; git config filter.up.clean 'chmod u+w %f; tr a-z A-Z'");
    world.auto();
    assert_eq!(world.sh("git show HEAD:a.txt"), "SHOWN");
}

#[test]
fn a_commit_of_the_users_with_a_like_message_is_not_taken_back() {
    let world = commit_a("fix");
    once_around(&world, "commit", "true", "echo mine >> a.txt; git commit -qam 'fix typo'");
    has(&world.auto()[0], " fix (a.txt).");
    assert_eq!(world.sh("git log -2 --format=%s; git status -s"), "fix typo\nfix");
}

#[test]
fn a_commit_that_holds_more_than_was_shown_and_stays_says_what() {
    let unknown_hook = "mkdir -p .git/hooks; h=.git/hooks/pre-commit; echo 'echo unseen > c.txt; git add c.txt' > $h; chmod +x $h";
    for (before, after, cause) in [
        ("echo unseen >> a.txt", "echo mine >> app.rs; git commit -qm Mine app.rs", "A late edit"),
        ("git switch -qc other; echo unseen >> a.txt", "true", "A late edit"),
        (unknown_hook, "true", "A hook"),
    ] {
        let world = commit_a("Ours");
        once_around(&world, "commit", before, after);
        let result = &world.auto()[0];
        has(result, &format!("{cause} changed the commit from what was shown"));
        has(result, "+unseen");
        assert_eq!(world.sh("git status -s"), "", "{before}");
    }
}

#[test]
fn a_git_that_dies_between_its_commit_and_its_index_leaves_nothing_to_mend() {
    let world = World::new([]);
    world.put("a.txt", "thumb's\n");
    once_before(
        &world,
        "commit",
        "cp .git/index ../index; git commit -qam Ours; cp ../index .git/index; touch .git/index.lock; kill $$",
    );
    has(world.thumb(&["run", "commit: Ours", "--mode", "auto"]).exits(0).all(), "Committed");
    assert_eq!(world.sh("git log -1 --format=%s; git status -s; find .git -name '*.lock'"), "Ours");
}

#[test]
fn a_commit_is_not_taken_back_because_head_moved_after_it() {
    for hook in ["git switch -qf other", "git reset -q; git rebase -q other"] {
        let world = World::new([]);
        world.sh("git switch -qc other; echo 1 > p; git add p; git commit -qm Parser; echo 2 > p; git commit -qam 'wip on parser'; git switch -q main");
        world.put_script(".git/hooks/post-commit", &format!("unset GIT_INDEX_FILE; rm $0; {hook}"));
        world.put("a.txt", "thumb's\n");
        world.thumb(&["run", "commit: wip", "--mode", "auto"]).exits(0);
        assert_eq!(
            world.sh("git log -1 --format=%s other; git log -1 --format=%s main"),
            "wip on parser\nwip",
            "{hook}"
        );
    }
}
