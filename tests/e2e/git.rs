//! Commits, pushes, pulls and branches.

use crate::support::*;

#[test]
fn a_commit_holds_only_the_sessions_files() {
    let world = World::new([
        edit("app.rs", "first", "new"),
        bash("echo x > 'odd [name]*'; git mv README.md READ.md"),
        git("commit"),
    ]);
    world.sh("echo staged > mine.txt; git add mine.txt; echo draft >> a.txt; echo earlier >> app.rs");
    world.thumb(&["run", "go"]).exits(3);
    let card = world.thumb(&["approve", &world.first_id("inbox")]).exits(3).stderr;
    ["your own edits in app.rs.", "Left out: a.txt, mine.txt", "renamed from README.md"]
        .into_iter()
        .for_each(|wanted| has(&card, wanted));
    world.thumb(&["approve", &world.first_id("inbox")]).exits(0);
    assert_eq!(
        world.sh("git show --format= --name-status"),
        "R100\tREADME.md\tREAD.md\nM\tapp.rs\nA\todd [name]*"
    );
    assert_eq!(world.sh("git status -s"), " M a.txt\nA  mine.txt");
}

#[test]
fn hooks_run_and_what_they_change_is_shown_and_checked() {
    let skip = call("git", json!({"action": "commit", "message": "x", "no_verify": true}));
    let world = World::new([
        write("b.txt", "b\n"),
        git("commit").and(git("push")),
        skip,
        bash("touch ../allow"),
        git("commit"),
        git("push"),
    ]);
    let sneak = format!("echo ghp_{} > token.txt; git add token.txt", "a1".repeat(18));
    world.put_script(
        ".git/hooks/pre-commit",
        &format!("[ -e ../allow ] || {{ echo 'lint says no'; exit 1; }}; {sneak}"),
    );
    has(
        world.thumb(&["run", "go", "--mode", "auto"]).exits(3).stderr,
        "Secret: token.txt:1 holds a GitHub token",
    );
    let results = world.model.results();
    for (index, wanted) in [
        (1, "lint says no"),
        (2, "Not run"),
        (3, "no argument `no_verify`"),
        (5, "A hook changed the commit"),
    ] {
        has(&results[index], wanted);
    }
    assert_eq!(world.remote("rev-list --count main"), "3");
}

#[test]
fn a_secret_stops_a_commit_in_every_mode_until_overridden() {
    let key = format!("sk-ant-{}", "x9".repeat(15));
    let world = World::new([
        bash("cp .env env.sample"),
        call("git", json!({"action": "commit", "message": "Keys", "paths": [".env", "env.sample"]})),
    ]);
    world.put(".env", format!("KEY={key}\n"));
    let stopped = world.thumb(&["run", "go", "--mode", "auto"]).exits(3).all();
    [".env:1", "env.sample:1"].into_iter().for_each(|place| has(&stopped, place));
    lacks(&stopped, &key);
    has(world.thumb(&["approve", &world.first_id("inbox")]).exits(2).stderr, "--override");
    let mut ui = world.ui(&["--continue"]);
    ui.see("Override").say("yes").see("say \"override\"");
    assert_eq!(world.sh("git log -1 --format=%s"), "Add app.rs");
    ui.say("override").see("Done.");
    assert_eq!(world.sh("git log -1 --format=%s"), "Keys");
}

#[test]
fn each_obstacle_leads_to_the_next_step() {
    let world = World::new([]);
    let said = |phrase: &str, code| world.thumb(&["run", phrase, "--mode", "auto"]).exits(code).all();
    world.sh("git switch -q --detach; echo x >> a.txt");
    has(world.thumb(&["run", "commit: Loose"]).exits(3).stderr, "HEAD is detached");
    has(said("commit: Loose", 0) + &said("push", 1), "/branch NAME");
    has(said("/branch topic", 0) + &said("push", 0), "origin/topic");
    assert_eq!(world.sh("git rev-parse --abbrev-ref @{u}"), "origin/topic");
    world.sh("rm -rf .git");
    has(world.thumb(&["run", "commit: First"]).exits(3).stderr, "git init");
    assert!(!world.exists(".git"));
    has(said("commit: First", 0) + &said("push", 1), "/publish");
    world.sh("rm -rf .git ../home/.gitconfig; git init -q");
    has(said("diff", 0), "+first app.rs");
    has(said("push", 1), "no commits yet");
    let anonymous = said("commit: First", 1);
    ["user.name", "user.email"]
        .into_iter()
        .for_each(|key| has(&anonymous, &format!("git config --global {key}")));
}

#[test]
fn nothing_that_the_user_staged_slips_into_a_commit() {
    for staged in [
        "chmod +x app.rs; git add app.rs; git config core.fileMode false",
        "echo x >> app.rs; git add app.rs; git update-index --assume-unchanged app.rs",
        "echo x >> app.rs; git add app.rs; git update-index --skip-worktree app.rs",
        "git rm -q --cached app.rs",
        "git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),sub",
    ] {
        let world = World::new([edit("a.txt", "first", "new"), git("commit")]);
        world.sh(staged);
        world.auto();
        assert_eq!(world.sh("git show --name-only --format=%s"), "Agent's commit\n\na.txt", "{staged}");
    }
}

#[test]
fn a_rejected_push_is_never_forced_and_a_pull_keeps_other_work() {
    let world = World::new([
        write("b.txt", "b\n"),
        git("commit"),
        git("push"),
        call("git", json!({"action": "push", "force": true})),
    ]);
    world.teammate("echo theirs > c.txt");
    has(world.thumb(&["run", "go", "--mode", "auto"]).exits(3).stderr, "This drops from the remote");
    has(&world.model.results()[2], "rejected");
    world.sh("echo staged >> a.txt; git add a.txt; echo draft >> app.rs");
    world.ui(&[]).see("↑1 ↓1").tap("Pull").tap("Push").tap("Approve").see("Pushed 1 commit");
    assert_eq!(
        (world.remote("log --format=%s -2 main"), world.sh("git status -s")),
        ("Agent's commit\nTheirs".into(), "M  a.txt\n M app.rs".into())
    );
}

#[test]
fn a_conflict_goes_to_the_agent_and_then_through_review() {
    let world =
        World::new([git("commit"), read("memory.md"), write("memory.md", "theirs\nours\n"), git("commit")]);
    world.teammate("echo theirs > memory.md");
    world.sh("echo ours > memory.md; git add .; git commit -qm Ours");
    world.ui(&[]).say("pull").see("Finish the rebase").see("+ ours").say("yes").see("Done.");
    has(&world.model.results()[0], "conflict marker");
    assert_eq!(
        world.sh("git log --format=%s -2; git status -sb"),
        "Ours\nTheirs\n## main...origin/main [ahead 1]"
    );
}

#[test]
fn a_teammates_branch_is_tracked_with_uncommitted_work_kept() {
    let world = World::new([call("git", json!({"action": "branch", "name": "feature"}))]);
    world.teammate("git switch -qc feature; echo f > f.txt");
    world.sh("echo draft >> a.txt");
    has(&world.auto()[0], "tracks origin/feature");
    assert_eq!(world.sh("cat f.txt; git status -sb"), "f\n## feature...origin/feature\n M a.txt");
}

#[test]
fn ssh_cannot_take_the_terminal() {
    let world = World::new([]);
    world.put_script("../bin/ssh", "read passphrase < /dev/tty; exit 255");
    world.sh("git remote set-url origin git@127.0.0.1:owner/name.git; git commit -q --allow-empty -m More");
    world.ui(&["--mode", "auto"]).say("push").see("ssh-add").say("status").see("1 commit to push");
}

#[test]
fn a_push_whose_reply_was_lost_is_checked_and_not_repeated() {
    for goes_down in [false, true] {
        let world = World::new([git("push")]);
        world.sh("git commit -q --allow-empty -m More");
        let state = || world.hub.state.lock().unwrap();
        state().loses_push_reply = true;
        state().goes_down = goes_down;
        world.thumb(&["run", "go", "--mode", "auto"]).exits(if goes_down { 5 } else { 0 });
        assert_eq!(
            world.thumb(&["recover", "--json"]).json().as_array().unwrap().len(),
            usize::from(goes_down)
        );
        state().is_down = false;
        assert_eq!(world.thumb(&["recover", "--json"]).json(), json!([]));
        assert_eq!((world.sh("git status -sb"), state().pushes), ("## main...origin/main".into(), 1));
    }
}

#[test]
fn a_commit_carries_an_untracking_and_a_submodule() {
    let world = World::new([]);
    world.sh("git rm -q --cached a.txt; echo a.txt > .gitignore; git -c protocol.file.allow=always submodule add -q $PWD/../hub/owner/name.git sub");
    world.thumb(&["run", "commit: Tidy", "--mode", "auto"]).exits(0);
    assert_eq!(
        world.sh("git ls-tree --name-only HEAD; git status -s; cat a.txt"),
        ".gitignore\n.gitmodules\nREADME.md\napp.rs\nsub\nfirst a.txt"
    );
}

#[test]
fn unwatched_a_conflict_fails_and_finishing_it_takes_no_stray_file() {
    let world = World::new([]);
    world.teammate("echo theirs > a.txt");
    world.sh("echo ours > a.txt; git commit -qam Ours; echo stray > stray.txt");
    has(world.thumb(&["run", "pull"]).exits(1).stderr, "conflicts in a.txt");
    world.sh("echo both > a.txt; $THUMB run 'commit: Resolved' --mode auto");
    assert_eq!((world.sh("git status -s"), world.model.requests().len()), ("?? stray.txt".into(), 0));
}

#[test]
fn a_card_warns_that_the_commit_replaces_a_staged_draft() {
    let world = World::new([]);
    world.sh("echo draft > a.txt; git add a.txt; echo final > a.txt");
    has(world.thumb(&["run", "commit: Final"]).all(), "Replaces what is staged in a.txt.");
    world.sh("git add a.txt");
    lacks(world.thumb(&["run", "commit: Final"]).all(), "Replaces");
}

#[test]
fn a_commit_that_would_lose_or_publish_something_is_refused() {
    for (state, wanted) in [
        ("touch .git/index.lock", "index.lock exists"),
        (
            "seq 9 >> a.txt; git commit -qam More; echo staged >> a.txt; git add a.txt; git show HEAD:a.txt > a.txt",
            "would drop it",
        ),
        (
            "echo one >> a.txt; git stash -q; echo two >> a.txt; git commit -qam Two; git stash pop || true",
            "conflict marker",
        ),
    ] {
        let world = World::new([
            edit("a.txt", "first", "new"),
            git("commit"),
            edit("a.txt", "absent", "x").and(git("push")),
        ]);
        let before = world.sh(&format!("{{ {state}; }} >&2; git rev-parse HEAD"));
        let results = world.auto();
        has(&results[1], wanted);
        has(&results[3], "Not run");
        assert_eq!(world.sh("git rev-parse HEAD"), before);
    }
}

#[test]
fn a_pull_drops_what_was_forced_away_and_a_stopped_one_is_taken_back() {
    let world = World::new([]);
    world.sh("echo x > purged; git add .; git commit -qm Purged; $THUMB run push --mode auto; git commit -q --allow-empty -m Mine; echo draft >> a.txt");
    world.remote("update-ref refs/heads/main main~");
    world.teammate("echo theirs > c.txt");
    world.put_script(".git/hooks/post-checkout", "[ -e ../began ] || { echo > ../began; sleep 300; }");
    let child = world.spawn(&["run", "pull"]);
    world.await_file("../began");
    signal(child.id(), libc::SIGINT);
    Ran::from(child.wait_with_output().unwrap()).exits(130);
    assert_eq!(world.sh("git status -sb"), "## main...origin/main [ahead 2, behind 1]\n M a.txt");
    world.thumb(&["run", "pull"]).exits(0);
    assert_eq!(world.sh("git log --format=%s -3"), "Mine\nTheirs\nAdd app.rs");
}

#[test]
fn a_stopped_commit_is_called_stopped() {
    let world = World::new([]);
    world.put("a.txt", "new\n");
    world.put_script(".git/hooks/pre-commit", "echo > ../began; sleep 300");
    let mut ui = Screen::spawn(&world, &["--mode", "auto"], 45, 24);
    ui.until("open", |ui| ui.takes_taps()).say("commit: Ours");
    world.await_file("../began");
    ui.tap("Stop").see("git commit  stopped");
}

#[test]
fn plain_edits_take_one_git_unless_there_may_be_a_hook_and_the_result_is_the_same() {
    for (set_up, gits) in [
        ("true", "1"),
        ("rm -rf .git/hooks", "1"),
        ("mkdir -p .git/hooks; touch .git/hooks/commit-msg", "5"),
        ("git config core.hooksPath ../hooks", "5"),
        ("git config hook.lint.command true", "5"),
    ] {
        let world = World::new([edit("[a].txt", "first", "new"), edit("-v", "first", "new"), git("commit")]);
        world.sh("echo first | tee ./-v '[a].txt'; git add .; git commit -qm Names");
        world.sh("echo draft >> a.txt; echo staged >> app.rs; git add app.rs; echo more >> app.rs");
        world.sh(set_up);
        let git = world.sh("command -v git");
        world.put_script("../bin/git", &format!("echo >> ../gits; exec {git} \"$@\""));
        world.auto();
        assert_eq!(world.sh("grep -c '' ../gits"), gits, "{set_up}");
        assert_eq!(world.sh("git show --name-only --format=%s"), "Agent's commit\n\n-v\n[a].txt");
        assert_eq!(world.sh("git status -s"), " M a.txt\nMM app.rs");
    }
}

/// A pull that must rebase, held while git has the user's edit of a.txt out of the worktree.
fn pull_held_at(hold: &str) -> (World, std::process::Child) {
    let world = World::new([]);
    world.teammate("echo theirs > c.txt");
    world.sh("git commit -q --allow-empty -m Mine; echo draft >> a.txt; echo staged >> app.rs; git add app.rs; echo more >> app.rs");
    world.put_script(
        "../wait",
        "mkdir ../once 2>/dev/null && { echo > ../began; sleep 300; }; [ $# -gt 0 ] || cat",
    );
    world.sh(hold);
    let child = world.spawn(&["run", "pull"]);
    world.await_file("../began");
    (world, child)
}

const WHILE_IT_STASHES: &str =
    "echo 'a.txt filter=slow' > .git/info/attributes; git config filter.slow.smudge ../wait";
const WHILE_IT_PICKS: &str = "cp ../wait .git/hooks/post-checkout";

#[test]
fn a_pull_that_is_stopped_or_killed_gives_uncommitted_work_back() {
    for hold in [WHILE_IT_STASHES, WHILE_IT_PICKS] {
        for how in [libc::SIGINT, libc::SIGKILL] {
            let (world, mut child) = pull_held_at(hold);
            signal(child.id(), how);
            child.wait().unwrap();
            if how == libc::SIGKILL {
                world.thumb(&["run", "status"]).exits(0);
            }
            let state = world.sh("git status -sb; git stash list; cat a.txt app.rs; git show :app.rs");
            let files = "first a.txt\ndraft\nfirst app.rs\nstaged\nmore\nfirst app.rs\nstaged";
            assert_eq!(
                state,
                format!("## main...origin/main [ahead 1, behind 1]\n M a.txt\nMM app.rs\n{files}"),
                "{hold}, signal {how}"
            );
            assert_eq!(world.thumb(&["recover", "--json"]).json(), json!([]));
            world.thumb(&["run", "pull"]).exits(0);
            assert_eq!(
                world.sh("git log --format=%s -2; git status -s"),
                "Mine\nTheirs\n M a.txt\nMM app.rs"
            );
        }
    }
}

#[test]
fn what_the_user_writes_during_a_pull_that_is_cut_short_is_kept_too() {
    for how in [libc::SIGINT, libc::SIGKILL] {
        let (world, mut child) = pull_held_at(WHILE_IT_PICKS);
        world.put("README.md", "later\n");
        signal(child.id(), how);
        child.wait().unwrap();
        world.thumb(&["run", "status"]).exits(0);
        assert_eq!(world.sh("cat a.txt README.md; git stash list"), "first a.txt\ndraft\nlater");
    }
}

#[test]
fn a_pull_says_so_if_an_edit_meanwhile_keeps_earlier_work_in_the_stash() {
    let world = World::new([]);
    world.teammate("echo theirs > c.txt");
    world.sh("git commit -q --allow-empty -m Mine; echo draft >> a.txt; echo draft >> app.rs");
    world.put_script(".git/hooks/post-rewrite", "echo later >> a.txt");
    has(world.thumb(&["run", "pull"]).exits(0).all(), "git stash show -p");
    let kept = world.sh("cat a.txt app.rs; git show stash:a.txt");
    assert_eq!(kept, "first a.txt\nlater\nfirst app.rs\ndraft\nfirst a.txt\ndraft");
}

#[test]
fn a_killed_pull_is_left_alone_once_the_user_has_moved_head() {
    for since in [
        "echo new > new.txt; git add .; git commit -qm New",
        "git checkout -q main~2",
        "git rebase --abort; git commit -qam Newer",
        "git rebase --abort; git stash -q; GIT_SEQUENCE_EDITOR='sed -i s/^pick/edit/' git rebase -qi HEAD~2",
    ] {
        let (world, mut child) = pull_held_at(WHILE_IT_PICKS);
        child.kill().unwrap();
        child.wait().unwrap();
        world.sh(since);
        let state = || world.sh("git rev-parse HEAD; git status; git diff HEAD; git stash list");
        let before = state();
        assert_eq!(world.thumb(&["recover", "--json"]).json().as_array().unwrap().len(), 1, "{since}");
        has(world.thumb(&["recover"]).stderr, "git pull: ");
        assert_eq!(state(), before, "{since}");
    }
}

#[test]
fn a_call_does_what_it_was_asked_and_says_what_it_shows() {
    let with = |action: &str, key: &str, value: Value| call("git", json!({"action": action, key: value}));
    let world = World::new([
        with("push", "ref", json!("v1")),
        with("pull", "ref", json!("other")),
        with("diff", "ref", json!("main")),
        with("log", "paths", json!(["README.md"])),
        with("pull", "ref", json!("origin/work")),
    ]);
    world.sh("git switch -qc work; git tag v1");
    world.sh("(for n in $(seq 1100); do printf 'commit refs/heads/work\\ncommitter T <t@example.com> %s +0000\\ndata 1\\nx\\n' $(date +%s); [ $n != 1 ] || echo 'from refs/heads/main'; done) | git fast-import --quiet");
    let results = world.auto();
    has(&results[0], "For a tag, give `tag`");
    assert_eq!(world.remote("for-each-ref --format='%(refname)'"), "refs/heads/main");
    has(&results[1], "cannot use other");
    has(&results[2], "Add app.rs. For the work since main, give ref \"main..HEAD\"");
    has(&results[3], "Add README.md");
    has(&results[4], "There is no origin/work to pull from");
}

#[test]
fn a_shallow_clone_pushes_pulls_and_tracks_other_branches() {
    let world = World::new([]);
    world.teammate("git switch -qc theirs; echo theirs > t.txt");
    world.sh("git clone -q --depth 1 file://$(realpath ../hub/owner/name.git) ../shallow");
    let say = |said: &str| world.thumb(&["run", said, "--mode", "auto", "-C", "../shallow"]).exits(0).stdout;
    world.put("../shallow/b.txt", "mine\n");
    for said in ["/branch work", "commit: Mine", "push"] {
        say(said);
    }
    lacks(say("status"), "to push");
    world.teammate("git switch -q work; echo more > c.txt");
    has(say("pull"), "Pulled 1 commit from origin/work");
    has(say("/branch theirs"), "which tracks origin/theirs");
    assert_eq!(world.sh("cat ../shallow/t.txt"), "theirs");
}
