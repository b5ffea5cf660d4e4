//! Amends, tags and `show`; and switches, merges and clones that are cut short or raced.

use crate::git_races::once_before;
use crate::support::*;

fn git_with(arguments: Value) -> Turn {
    call("git", arguments)
}

fn approve(world: &World) -> Ran {
    world.thumb(&["approve", &world.first_id("inbox")])
}

#[test]
fn an_amends_card_shows_the_whole_commit_and_warns_if_it_is_pushed() {
    let world = World::new([
        write("b.txt", "b\n"),
        git_with(json!({"action": "commit", "amend": true})),
        git_with(json!({"action": "commit", "amend": true, "message": "Add two files"})),
        git_with(json!({"action": "commit", "amend": true})),
    ]);
    world.sh("echo staged > mine.txt; git add mine.txt");
    let card = world.thumb(&["run", "go"]).exits(3).stderr;
    ["Amend ", "This commit is pushed", "Add app.rs", "+first app.rs", "+b", "The amend changes b.txt"]
        .into_iter()
        .for_each(|wanted| has(&card, wanted));
    let card = approve(&world).exits(3).stderr;
    has(&card, "The amend changes only its message");
    lacks(&card, "is pushed");
    approve(&world).exits(0);
    has(&world.model.results()[3], "nothing to commit");
    assert_eq!(
        world.sh("git show --format=%s --name-only; git status -s"),
        "Add two files\n\napp.rs\nb.txt\nA  mine.txt"
    );
    assert_eq!(world.sh("git rev-list --count HEAD"), "3");
    has(world.thumb(&["run", "push"]).exits(1).all(), "A forced push replaces them");
}

#[test]
fn a_commit_that_the_user_makes_meanwhile_survives_an_amend_or_a_hook() {
    for (is_amend, hook) in
        [(true, "true"), (false, "[ -z \"$GIT_INDEX_FILE\" ] || { echo x >> b.txt; git add b.txt; }")]
    {
        let commit = git_with(json!({"action": "commit", "amend": is_amend, "message": "Ours"}));
        let world = World::new([write("b.txt", "b\n"), commit]);
        world.put_script(".git/hooks/pre-commit", hook);
        once_before(&world, "commit", "echo mine > mine.txt; git add mine.txt; git commit -qnm Mine");
        has(&world.auto()[1], "Another git moved HEAD");
        assert_eq!(world.sh("git log -1 --format=%s; git status -s"), "Mine\n?? b.txt");
    }
}

#[test]
fn a_tag_is_pushed_alone_and_searched_for_secrets() {
    let tag = |name: &str| git_with(json!({"action": "push", "tag": name}));
    let world = World::new([tag("v1"), tag("v9"), tag("taken"), tag("leaky")]);
    world.teammate("git tag taken; git push -q origin taken; git switch -qc side; echo x > x");
    world.sh(&format!(
        "git commit -q --allow-empty -m Release; git tag -am One v1; git tag taken
         echo ghp_{} > t; git add t; git commit -qm Leak; git tag leaky",
        "a1".repeat(18)
    ));
    has(world.thumb(&["run", "go", "--mode", "auto", "--max-failures", "9"]).exits(3).stderr, "Secret: t:1");
    let results = world.model.results();
    has(&results[0], "Pushed the tag v1 to origin");
    has(&results[1], "There is no tag v9");
    has(&results[2], "another tag of that name");
    assert_eq!(world.remote("rev-parse v1"), world.sh("git rev-parse v1"));
    assert_eq!(world.remote("tag; git -C ../hub/owner/name.git rev-list --count main"), "taken\nv1\n3");
}

#[test]
fn follow_tags_is_honoured_and_named_on_the_card() {
    let world = World::new([]);
    world.sh("git config push.followTags yes; git commit -q --allow-empty -m Release; git tag -am One v1; git tag light");
    has(world.thumb(&["run", "push"]).exits(3).stderr, "these tags go too: v1.");
    approve(&world).exits(0);
    assert_eq!(world.remote("tag"), "v1");
}

#[test]
fn show_gives_a_commit_or_an_old_file_and_unused_arguments_are_refused() {
    let show = |reference: &str| git_with(json!({"action": "show", "ref": reference}));
    let world = World::new([
        show("HEAD"),
        show("HEAD~1:a.txt"),
        show("HEAD:.env"),
        git_with(json!({"action": "status", "ref": "main"})),
        git_with(json!({"action": "pull", "force": true})),
        git_with(json!({"action": "log", "message": "", "paths": [], "force": false, "tag": null})),
        git("stash"),
    ]);
    world.sh("echo second > a.txt; echo PASSWORD=hunter2 > .env; git add .; git commit -qm Second -m 'For a reason.'");
    let results = world.auto();
    let wanted = [
        "For a reason.",
        "first a.txt",
        "`exclude`",
        "no argument `ref`",
        "no argument `force`",
        "Add README.md",
        "`git stash` with bash",
    ];
    results.iter().zip(wanted).for_each(|(result, wanted)| has(result, wanted));
    has(&results[0], "-first a.txt\n+second");
    lacks(results.concat(), "hunter2");
}

#[test]
fn a_commit_of_very_many_files_is_the_one_that_git_would_make() {
    for format in ["sha1", "sha256"] {
        let world = World::new([]);
        world.sh(&format!(
            r#"rm -r .git; git init -q --object-format={format}; mkdir old folder; echo '*.crlf text' > .gitattributes
            for n in $(seq 300); do echo "old $n" > old/$n; done; echo f > folder/f; git add .; git commit -qm Old
            mv old moved; echo changed >> moved/1; mkdir new; for n in $(seq 300); do echo $n > "new/é *$n"; done
            rm -r folder a.txt app.rs; echo file > folder; mkdir a.txt; echo in > a.txt/in; chmod +x README.md
            ln -s README.md link; printf 'a\r\n' > a.crlf; echo dash > ./-v"#
        ));
        let wanted = world.sh("export GIT_INDEX_FILE=$PWD/../index; git add -A; git write-tree");
        world.thumb(&["run", "commit: Many", "--mode", "auto"]).exits(0);
        assert_eq!(world.sh("git diff-files --name-only; git status -s; git log -1 --format=%T"), wanted);
    }
}

#[test]
fn a_commit_of_very_many_files_passes_over_none_and_keeps_their_marks() {
    let world = World::new([]);
    world.sh("mkdir new; for n in $(seq 510); do echo $n > new/$n; done; echo more >> a.txt; git add a.txt");
    let commit = || world.thumb(&["run", "commit: Many", "--mode", "auto"]);
    world.sh("git update-index --skip-worktree a.txt");
    has(commit().exits(1).all(), "a.txt");
    world.sh(
        "git update-index --no-skip-worktree a.txt; git update-index --assume-unchanged a.txt; touch git~1",
    );
    has(commit().exits(1).all(), "git does not take a file named git~1");
    world.sh("rm git~1");
    commit().exits(0);
    assert_eq!(world.sh("git ls-files -v a.txt; git status -s"), "h a.txt");
}

#[test]
fn files_that_only_commands_made_are_flagged_on_a_commits_card() {
    let world = World::new([
        write("b.txt", "b\n"),
        bash(
            "echo x > out.tmp; echo x >> b.txt; echo x >> a.txt; mkdir dist; head -c 5000000 /dev/zero > dist/big",
        ),
        git("commit"),
    ]);
    world.thumb(&["run", "go"]).exits(3);
    let card = approve(&world).exits(3).stderr;
    has(&card, "so maybe scratch: dist/big, out.tmp.");
    lacks(card, "your own edits");
}

/// The remote's main and `other` change three files, and git hangs while it writes the last.
fn checkout_held(said: &str, setup: &str) -> (World, std::process::Child) {
    let world = World::new([]);
    world.teammate(
        "echo theirs > a.txt; mkdir new; echo theirs > new/b.txt; echo theirs > z.slow; git rm -q README.md",
    );
    world.put_script("../wait", "mkdir ../once 2>/dev/null && { echo > ../began; sleep 300; }; cat");
    world.sh(&format!(
        "git fetch -q ../hub/owner/name.git main:other; {setup}; echo draft >> app.rs
         echo '*.slow filter=slow' > .git/info/attributes; git config filter.slow.smudge ../wait"
    ));
    let child = world.spawn(&["run", said]);
    world.await_file("../began");
    assert_eq!(world.text("a.txt"), "theirs\n");
    (world, child)
}

#[test]
fn a_checkout_that_is_stopped_or_killed_is_taken_back() {
    let diverge = "git commit -q --allow-empty -m Mine";
    let merge = format!("{diverge}; git config pull.rebase false");
    for (said, setup) in [("/branch other", "true"), ("pull", "true"), ("pull", &merge), ("pull", diverge)] {
        for how in [libc::SIGINT, libc::SIGKILL] {
            let (world, mut child) = checkout_held(said, setup);
            signal(child.id(), how);
            child.wait().unwrap();
            if how == libc::SIGKILL {
                world.thumb(&["run", "status"]).exits(0);
            }
            let state = world.sh("git branch --show-current; git status -s; ls");
            assert_eq!(state, "main\n M app.rs\nREADME.md\na.txt\napp.rs", "{said}, {setup}, signal {how}");
            assert_eq!(world.thumb(&["recover", "--json"]).json(), json!([]));
            world.thumb(&["run", said]).exits(0);
            assert_eq!(
                world.sh("git status -s; cat z.slow app.rs"),
                " M app.rs\ntheirs\nfirst app.rs\ndraft"
            );
        }
    }
}

#[test]
fn what_the_user_wrote_after_a_killed_checkout_stays() {
    let (world, mut child) = checkout_held("/branch other", "true");
    child.kill().unwrap();
    child.wait().unwrap();
    world.sh("echo later >> a.txt");
    world.thumb(&["run", "status"]).exits(0);
    assert_eq!(world.sh("git status -s; cat a.txt"), " M a.txt\n M app.rs\ntheirs\nlater");
}

#[test]
fn no_checkout_overwrites_an_ignored_file() {
    for mine in ["echo mine > local.cfg", "mkdir local.cfg; echo mine > local.cfg/x"] {
        let world = World::new([]);
        world.teammate("echo theirs > local.cfg");
        world.sh(&format!(
            "git fetch -q ../hub/owner/name.git main:other; echo local.cfg > .git/info/exclude; {mine}"
        ));
        for said in ["pull", "/branch other"] {
            has(world.thumb(&["run", said]).exits(1).all(), "of which it has no copy: local.cfg");
        }
        assert_eq!(world.sh("grep -rh . local.cfg"), "mine");
    }
}

#[test]
fn no_pull_removes_an_ignored_file_on_its_way() {
    let untrack = "git rm -q --cached a.txt; echo a.txt > .gitignore; git add .; git commit -qm Untrack; echo mine > a.txt";
    let fill = "git pull -q ../hub/owner/name.git main; echo '*.db' > .git/info/exclude; echo mine > d/my.db";
    for (mine, theirs, file) in
        [(untrack, "echo x > t.txt", "a.txt"), (fill, "rm -r d; ln -s app.rs d", "d/my.db")]
    {
        let world = World::new([]);
        world.teammate("mkdir d; echo x > d/x");
        world.sh(mine);
        world.teammate(theirs);
        has(world.thumb(&["run", "pull"]).exits(1).all(), &format!("of which it has no copy: {file}"));
        assert_eq!(world.text(file), "mine\n");
    }
}

#[test]
fn a_line_that_the_user_cut_off_after_a_kill_stays_cut() {
    let (world, mut child) = checkout_held("/branch other", "true");
    child.kill().unwrap();
    child.wait().unwrap();
    world.put("a.txt", "the");
    world.thumb(&["run", "status"]).exits(0);
    assert_eq!(world.text("a.txt"), "the");
}

#[test]
fn an_amend_that_would_cut_off_a_shallow_clones_history_is_refused() {
    let world = World::new([git_with(json!({"action": "commit", "amend": true, "message": "Other"}))]);
    world.sh("rm -rf .git *; git clone -q --depth 1 file://$(realpath ../hub/owner/name.git) .");
    has(&world.auto()[0], "git fetch --deepen=1");
}

#[test]
fn two_thumbs_that_clone_one_repo_both_open_it() {
    let world = World::new([]);
    let git = world.sh("command -v git");
    world.put_script("../bin/git", &format!(
        "{git} \"$@\" || exit; case \" $* \" in *' clone '*) mkdir $HOME/once 2>/dev/null && echo > $HOME/began &&
         until [ -e $HOME/go ]; do sleep 0.05; done;; esac; true"
    ));
    world.configure("clone_dir = \"~/clones\"");
    world.put("../home/clones/owner/.thumb-clone-killed/clone/junk", "");
    let mut first = Screen::spawn(&world, &["owner/name"], 45, 24);
    world.await_file("../home/began");
    world.ui(&["owner/name"]).see("main").say("quit").exit_code();
    world.put("../home/go", "");
    first.until("open", |ui| ui.takes_taps()).say("status").see("Clean").say("quit").exit_code();
    assert_eq!(world.sh("ls -A ../home/clones/owner"), "name");
}
