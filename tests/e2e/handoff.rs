//! Handoffs between two homes, through one remote.

use crate::support::*;

const PASSPHRASE: &str = "correct horse battery staple";
/// From here on, a script runs on the other machine.
const PHONE: &str = "cd ../phone/notes; export HOME=$PWD/../home;";

/// The world's own repo is the desk. Only the phone has hooks, which must never run.
fn two_machines(turns: impl IntoIterator<Item = Turn>) -> World {
    let mut world = World::new(turns);
    world.set("THUMB_HANDOFF_KEY", PASSPHRASE);
    world.sh(r#"url=$(git remote get-url origin); mkdir ../phone; cp -r ../home ../phone/home; cd ../phone
        git clone -q ../hub/owner/name.git notes; cd notes; git remote set-url origin $url"#);
    world
}

impl World {
    fn phone(&self, script: &str) -> Ran {
        self.try_sh(&format!("{PHONE} {script}"))
    }

    fn parcels(&self) -> String {
        self.remote("for-each-ref '--format=%(refname)' refs/thumb")
    }
}

const STATE: &str =
    "git branch --show-current; git log --format=%H; git status --short -uall; git diff HEAD; cat new/*";

#[test]
fn a_lone_phrase_is_the_last_session_only_while_its_card_waits() {
    for flags in [&[][..], &["--worktree"]] {
        let world = two_machines([say("Began.")]);
        world.thumb(&[&["run", "the real task"], flags].concat()).exits(0);
        world.sh("git commit -q --allow-empty -m More");
        world.thumb(&["run", "push"]).exits(3);
        has(world.thumb(&["run", "--continue", "yes"]).exits(3).stderr, "Still waiting: Push");
        world.thumb(&["approve", &world.first_id("inbox")]).exits(0);
        assert_eq!(world.remote("log -1 --format=%s main"), "More");
        has(world.thumb(&["handoff", "send"]).exits(0).stdout, "Sent \"the real task\"");
    }
}

#[test]
fn a_handoff_goes_there_and_back() {
    let mut world = two_machines([
        edit("a.txt", "first", "desk-words").and(write("new/é n.txt", "untracked-words\n")),
        say("Began at the desk."),
        edit("a.txt", "desk-words", "phone-words"),
        say("Went on."),
        say("Back."),
    ]);
    world.sh("git switch -qc secret-branch; echo unpushed-words > b.txt; git add .; git commit -qm 'Private subject'");
    world
        .sh("rm app.rs; chmod +x README.md; mkdir new; ln -s ../a.txt new/link; printf '\\377\\0' > new/bin");
    world.thumb(&["run", "plan-words"]).exits(0);
    let first = world.first_id("sessions");
    let at_desk = world.sh(STATE);
    has(world.thumb(&["handoff", "send"]).exits(0).stdout, "1 unpushed commit and 6 changed files");
    assert_eq!(world.sh(STATE), at_desk);
    let public = world.remote("cat-file --batch-all-objects --batch") + &world.remote("for-each-ref");
    for private in ["-words", "secret-branch", "Private subject", &first] {
        lacks(&public, private);
    }
    lacks(world.thumb(&["brief"]).exits(0).stdout, "handoff");
    has(world.thumb(&["handoff", "receive"]).exits(1).stderr, "sent from here");

    let hooks = "post-checkout post-index-change reference-transaction pre-push";
    world.phone(&format!("for h in {hooks}; do printf '#!/bin/sh\\ntouch ../hooked' > .git/hooks/$h; chmod +x .git/hooks/$h; done")).exits(0);
    has(world.phone("$THUMB brief").exits(0).stdout, "a handoff from another machine is waiting");
    world.phone("$THUMB handoff receive").exits(0);
    assert!(!world.exists("../phone/hooked"));
    assert_eq!((world.phone(STATE).exits(0).stdout.trim_end(), &*world.parcels()), (&*at_desk, ""));
    lacks(world.phone("$THUMB brief").exits(0).stdout, "handoff");
    has(world.phone("$THUMB handoff receive").exits(1).stderr, "No handoff is waiting");
    world.phone("$THUMB run --continue 'on the train'").exits(0);
    has(world.model.last(), "Began at the desk.");

    // The desk still has what it sent, and has since begun something else.
    world.phone("git commit -qam 'On the phone'; echo more > new/later; $THUMB handoff send").exits(0);
    world.env.remove("THUMB_HANDOFF_KEY");
    world.sh(&format!("echo '{PASSPHRASE}' | $THUMB login handoff; echo mine > mine.txt"));
    world.thumb(&["handoff", "receive"]).exits(0);
    assert_eq!(world.sh(&format!("rm mine.txt; {STATE}")), world.phone(STATE).exits(0).stdout.trim_end());
    world.thumb(&["run", "--continue", "at the desk again"]).exits(0);
    for said in ["plan-words", "on the train"] {
        has(world.model.last(), said);
    }
    let sessions = world.rows(&["sessions"]);
    assert_eq!((sessions.len(), &sessions[0]["parent"], world.parcels()), (2, &json!(first), String::new()));
}

#[test]
fn excluded_files_keys_grants_and_approvals_stay_behind() {
    let world = two_machines([write("memory.md", "Planted note.\n"), bash("touch ran"), say("Fine.")]);
    let token = format!("ghp_{}", "a1".repeat(18));
    world.sh(&format!("echo A=1 > .env; echo {KEY} > key.txt; echo {token} >> a.txt; echo fine > fine.txt; git init -q inner; echo x > inner/x"));
    world.thumb(&["grant", "add", "--bash", "npm", "--uses", "5", "--for", "1h"]).exits(0);
    world.thumb(&["run", "--base-url", &format!("{}/", world.model.url), &format!("use {token}")]).exits(3);
    let sent = world.thumb(&["handoff", "send"]).exits(0).stdout;
    has(
        sent,
        "Left out: .env (excluded), a.txt (holds a key), inner/ (a repo of its own), key.txt (holds a key).",
    );
    has(world.phone("$THUMB handoff receive").exits(0).stdout, "1 candidate");
    let found = world.phone("git status --short; $THUMB inbox --json; $THUMB grant list --json").exits(0);
    assert_eq!(found.stdout, "?? fine.txt\n?? memory.md\n[]\n[]\n");
    world.phone("$THUMB run --continue --mode auto continue; test ! -e ran").exits(0);
    lacks(world.model.last(), &token);
    lacks(world.phone("cat $HOME/.local/share/thumb/thumb.db*").stdout, &world.model.url);
    assert_eq!(world.rows(&["inbox"]).len(), 1);

    world.sh("git add -f .env; git commit -qm Oops; git rm -q .env; git commit -qm Mend");
    has(world.thumb(&["handoff", "send"]).exits(1).stderr, "(Oops) has .env");
    assert_eq!(world.parcels(), "");
}

#[test]
fn receiving_overwrites_nothing() {
    let world = two_machines([say("Ok.")]);
    world.thumb(&["run", "task"]).exits(0);
    world.sh("echo desk > a.txt; mkdir new; echo desk > new/file; $THUMB handoff send");
    let obstacles = [
        "echo phone > a.txt",
        "mkdir new; echo phone > new/file",
        "mkdir new; echo phone > new/file; echo new > .git/info/exclude",
        "echo phone > new; echo new > .git/info/exclude",
        "echo staged > a.txt; git add a.txt; git show HEAD:a.txt > a.txt",
        "echo phone > other; git add .; git commit -qm Mine",
    ];
    let state =
        || world.phone("git log --oneline --all; git diff --cached; grep -r . a.txt new; true").stdout;
    for obstacle in obstacles {
        world
            .phone(&format!(
                "git reset -q --hard origin/main; git clean -qfdx; : > .git/info/exclude; {obstacle}"
            ))
            .exits(0);
        let before = state();
        has(world.phone("$THUMB handoff receive").exits(1).stderr, "nothing was received or overwritten");
        assert_eq!(state(), before, "{obstacle}");
    }
    world.phone("$THUMB handoff receive --worktree").exits(0);
    let folder = world.phone("$THUMB sessions --json").json()[0]["folder"].as_str().unwrap().to_owned();
    assert_eq!(
        world.phone(&format!("cat a.txt {folder}/a.txt {folder}/new/file")).stdout,
        "first a.txt\ndesk\ndesk\n"
    );
}

#[test]
fn a_bad_passphrase_or_parcel_is_named_and_changes_nothing() {
    let world = two_machines([say("Ok.")]);
    world.thumb(&["run", "task"]).exits(0);
    // The phone has yet to fetch this commit.
    world.sh("echo pushed > pushed.txt; git add .; git commit -qm Pushed; git push -q ../hub/owner/name.git main; git update-ref refs/remotes/origin/main main");
    for (script, code, cause) in [
        ("THUMB_HANDOFF_KEY=short $THUMB handoff send", 2, "at least 20"),
        ("echo short | $THUMB login handoff", 2, "at least 20"),
        ("THUMB_HANDOFF_KEY= $THUMB handoff send", 2, "thumb login handoff"),
        ("$THUMB handoff send nosuch", 2, "no session"),
    ] {
        has(world.try_sh(script).exits(code).stderr, cause);
    }
    world.sh("$THUMB handoff send; echo desk > a.txt; $THUMB handoff send");
    let parcel = world.parcels();
    let whole = world.remote(&format!("rev-parse {parcel}"));
    has(
        world.phone("THUMB_HANDOFF_KEY=another-passphrase-of-length $THUMB handoff receive").exits(1).stderr,
        "passphrase is wrong",
    );
    world.sh(&format!(
        r#"cd ../hub/owner/name.git; cut=$(git show {parcel}:parcel | head -c 300 | git hash-object -w --stdin)
        git update-ref {parcel} $(git commit-tree -m x $(printf "100644 blob $cut\tparcel\n" | git mktree))"#
    ));
    has(world.phone("$THUMB handoff receive").exits(1).stderr, "damaged");
    assert_eq!(world.phone("git status --short; $THUMB sessions --json").stdout, "[]\n");
    world.remote(&format!("update-ref {parcel} {whole}"));
    assert_eq!(
        world.phone("$THUMB handoff receive >&2; cat pushed.txt a.txt").exits(0).stdout,
        "pushed\ndesk\n"
    );
    world.sh("$THUMB handoff send; $THUMB handoff cancel");
    assert_eq!(world.parcels(), "");
}

#[test]
fn work_that_does_not_come_back_is_kept() {
    let world = two_machines([say("Ok.")]);
    world.thumb(&["run", "task"]).exits(0);
    world.sh("echo desk > a.txt; echo desk > f.txt; $THUMB handoff send");
    world.phone("$THUMB handoff receive; git stash -qu; $THUMB handoff send").exits(0);
    world.thumb(&["handoff", "receive"]).exits(0);
    assert_eq!(world.sh("cat a.txt f.txt"), "desk\ndesk");

    world.sh("git add .; git commit -qm Unpushed; $THUMB handoff send");
    world.phone("$THUMB handoff receive; git reset -q --hard HEAD~; $THUMB handoff send").exits(0);
    has(world.thumb(&["handoff", "receive"]).exits(1).stderr, "has commits here that the handoff lacks");
}

#[test]
fn a_file_that_the_repo_denies_does_not_travel_from_a_worktree() {
    let world = two_machines([say("Ok.")]);
    world.put(".claude/settings.local.json", r#"{"permissions": {"deny": ["Read(./private.txt)"]}}"#);
    world.thumb(&["run", "--worktree", "task"]).exits(0);
    let task = &world.rows(&["sessions"])[0];
    world.sh(&format!("echo mine > {}/private.txt", task["folder"]));
    let sent = world.thumb(&["handoff", "send", task["id"].as_str().unwrap()]).exits(0);
    has(sent.stdout, "Left out: private.txt (excluded)");
}

#[test]
fn the_last_task_leaves_from_its_worktree_and_comes_back_to_it() {
    let world = two_machines([say("Ok."), write("own.txt", "desk\n")]);
    world.thumb(&["run", "older"]).exits(0);
    world.thumb(&["run", "--worktree", "newer"]).exits(0);
    has(world.thumb(&["handoff", "send"]).exits(0).stdout, "newer");
    world.phone("$THUMB handoff receive; echo phone >> own.txt; $THUMB handoff send").exits(0);
    has(world.thumb(&["handoff", "receive"]).exits(0).stdout, "--session");
    let [task] = &world.rows(&["worktree", "list"])[..] else { panic!("not one worktree") };
    assert_eq!(world.sh(&format!("cat {}/own.txt", task["folder"])), "desk\nphone");
}
