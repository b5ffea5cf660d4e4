//! What checkpoints cost, what they leave out, and whose changes they hold.

use crate::support::*;
use std::process::Child;

fn number(world: &World, sql: &str) -> u64 {
    world.query(&format!("SELECT '' || ({sql})"))[0].parse().unwrap()
}

/// With its write-ahead log.
fn database_bytes(world: &World) -> u64 {
    let size = |extension| world.database().with_extension(extension).metadata().map_or(0, |meta| meta.len());
    size("db") + size("db-wal")
}

/// Makes all checkpoints a day old, then adds 210 MB of newer contents.
fn overfill(world: &World) {
    let sql = "UPDATE blobs SET time = time - 86400; UPDATE edits SET time = time - 86400;
        UPDATE snapshots SET time = time - 86400;
        WITH RECURSIVE n(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM n WHERE n < 30)
        INSERT INTO blobs SELECT 'filler' || n, unixepoch() - 1000, zeroblob(7 << 20) FROM n";
    let database = rusqlite::Connection::open(world.database()).unwrap();
    database.execute_batch(&format!("PRAGMA synchronous = OFF; {sql}")).unwrap();
}

/// A script that runs `first`, then waits for `finish`.
fn held(name: &str, first: &str) -> String {
    format!("{first}; echo > ../{name}.began; until [ -e ../{name}.end ]; do sleep 0.02; done")
}

fn start(world: &World, name: &str, prompt: &str) -> Child {
    let child = world.spawn(&["run", prompt, "--mode", "auto", "--max-seconds", "60"]);
    world.await_file(&format!("../{name}.began"));
    child
}

fn finish(world: &World, name: &str, child: Child) -> String {
    world.put(&format!("../{name}.end"), "");
    Ran::from(child.wait_with_output().unwrap()).exits(0).all()
}

#[test]
fn a_command_that_touches_one_of_many_files_stores_little() {
    let world = World::new([]);
    world.sh("mkdir node_modules; cd node_modules; seq 2000 | xargs touch; $THUMB run '!pwd'");
    let stored =
        "SELECT sum(length(body)) FROM (SELECT body FROM snapshots UNION ALL SELECT body FROM chunks)";
    let first = number(&world, stored);
    world.sh("for n in 1 2 3; do $THUMB run \"!echo $n > node_modules/${n}00\"; done");
    assert!(number(&world, stored) - first < first / 4, "{first}, then {}", number(&world, stored));
    world.thumb(&["undo"]).exits(0);
    assert_eq!(world.sh("cat node_modules/[123]00"), "1\n2");
}

#[test]
fn a_build_folder_gets_a_small_share_and_undo_names_what_it_lacks() {
    let world = World::new([]);
    world.sh("$THUMB run '!echo older > older.txt'; mkdir target");
    let build = |round| format!("!for n in 1 2 3 4; do yes {round}$n | head -c 3000000 > target/$n.o; done");
    for round in 1..=3 {
        world.thumb(&["run", &build(round)]).exits(0);
    }
    assert!(number(&world, "SELECT sum(length(bytes)) FROM blobs") < 3 * (4 << 20));
    has(
        world.thumb(&["undo"]).exits(1).all(),
        "Left target/2.o, target/3.o, target/4.o as they are: the content was not kept",
    );
    assert_eq!(world.sh("head -qn1 target/*"), "21\n32\n33\n34");
}

#[test]
fn files_that_were_not_kept_are_undone_through_their_stamps() {
    let big = |word, path| format!("yes {word} | head -c 4500000 > {path}");
    let world = World::new([
        bash(&format!("{}; {}", big("one", "node_modules/mine.js"), big("one", "node_modules/new.js"))),
        bash(&format!("echo small > node_modules/mine.js; {}", big("two", "node_modules/new.js"))),
        bash(&format!("{}; {}", big("three", "node_modules/edited.js"), big("four", "node_modules/last.js"))),
    ]);
    world.put("node_modules/mine.js", "mine\n");
    world.auto();
    world.sh("echo mine >> node_modules/edited.js");
    has(world.thumb(&["undo"]).exits(1).all(), "Left node_modules/edited.js as it is");
    assert_eq!(world.sh("cd node_modules; ls; cat mine.js"), "edited.js\nmine.js\nmine");
    world.thumb(&["redo"]);
    assert_eq!(world.sh("cd node_modules; head -qn1 mine.js new.js last.js"), "small\ntwo\nfour");
}

#[test]
fn the_budget_evicts_the_oldest_and_gives_the_space_back() {
    let world = World::new([]);
    world.sh("echo first > one.txt; echo second > two.txt; $THUMB run '!echo 1 > one.txt'; $THUMB run '!echo 2 > two.txt'");
    overfill(&world);
    world.thumb(&["run", "!pwd"]).exits(0);
    assert!(database_bytes(&world) < 152 << 20, "{}", database_bytes(&world));
    world.thumb(&["undo"]).exits(0);
    has(world.thumb(&["undo"]).exits(1).all(), "Left one.txt as it is: the content was not kept");
    assert_eq!(world.sh("cat one.txt two.txt"), "1\nsecond");
}

#[test]
fn a_run_whose_contents_are_gone_destroys_nothing_and_is_passed_over() {
    let world = World::new([]);
    world.sh("$THUMB run '!echo 0 > oldest.txt'; echo notes > old.txt; $THUMB run '!mv old.txt new.txt'");
    world.query("DELETE FROM blobs RETURNING id");
    // Ignored, so that the next checkpoint does not store it again.
    world.put(".git/info/exclude", "new.txt");
    let said = world.thumb(&["undo"]).exits(1).all();
    ["Left old.txt as it is", "Left new.txt as it is", "the run before"]
        .iter()
        .for_each(|words| has(&said, words));
    world.thumb(&["undo"]).exits(0);
    assert_eq!(world.sh("cat new.txt; test ! -e oldest.txt"), "notes");
}

#[test]
fn eviction_spares_what_a_running_command_needs() {
    let world = World::new([]);
    world.put("a.txt", "mine\n");
    let running = start(&world, "a", &format!("!{}", held("a", "echo lost > a.txt")));
    // The command's own snapshot is then no longer the newest.
    world.thumb(&["run", "!pwd"]).exits(0);
    overfill(&world);
    world.sh("mkdir ../other; $THUMB run '!touch x' -C ../other");
    assert!(number(&world, "SELECT bytes FROM blob_total") <= 150 << 20);
    finish(&world, "a", running);
    world.thumb(&["undo"]).exits(0);
    assert_eq!(world.text("a.txt"), "mine\n");
}

#[test]
fn an_excluded_file_is_never_stored_and_never_lost() {
    let world = World::new([bash("tr 1 2 < .env > ../new; cat ../new > .env; mv app.key moved.bin")]);
    world.sh("echo A=hush0 > .env; git add .; git commit -qm Env; echo A=hush1 > .env; head -c 9M /dev/zero > app.key");
    world.auto();
    let said = world.thumb(&["undo"]).exits(1).all();
    has(&said, "Left .env, app.key as they are: excluded files are not kept");
    has(&said, "Left moved.bin as it is");
    world.sh("rm moved.bin");
    has(world.thumb(&["run", "commit: Env"]).exits(3).stderr, "content excluded");
    let mut ui = world.ui(&[]);
    ui.say("diff").see("A=hush2").say("revert").see("is excluded").say("quit").exit_code();
    assert_eq!(world.text(".env"), "A=hush2\n");
    world.sh("for id in $($THUMB sessions | grep -oE '^[a-z0-9]{8}'); do $THUMB export $id; done > ../home/exports");
    assert_eq!(world.sh("grep -rla hush ../home || true"), "");
}

#[test]
fn a_commands_card_says_what_undo_will_not_cover() {
    let commands = ["make", "rm -r target", "make", "make"];
    let world = World::new(commands.into_iter().flat_map(|command| [bash(command), say("Denied.")]));
    let warnings = |prepare: &str| {
        world.sh(prepare);
        world.thumb(&["run", "go"]).exits(3);
        let id = world.first_id("inbox");
        let warnings = world.thumb(&["inbox", "--json"]).json()[0]["warnings"].clone();
        world.thumb(&["deny", &id]);
        warnings
    };
    assert_eq!(warnings("mkdir target; touch target/app; echo target > .gitignore"), json!([]));
    assert_eq!(warnings(":"), json!(["No undo for target/."]));
    assert_eq!(warnings("touch .env"), json!(["No undo for .env."]));
    let over_the_limits = "rm .env; mkdir dist; truncate -s 9M film.mp4 dist/a dist/b";
    assert_eq!(warnings(over_the_limits), json!(["No undo for film.mp4 and 1 more."]));
}

#[test]
fn a_warning_does_not_change_what_is_approved() {
    let world = World::new([bash("touch ran")]);
    world.put(".env", "");
    has(world.thumb(&["run", "go"]).exits(3).stderr, "! No undo for .env.");
    world.sh("rm .env");
    world.thumb(&["approve", &world.first_id("inbox")]).exits(0);
    assert!(world.exists("ran"));
}

#[test]
fn a_file_that_another_session_writes_during_a_command_is_not_the_commands() {
    let world = World::new([
        bash(&held("a", "echo a > mine.txt")),
        write("theirs.txt", "b\n"),
        say("Written."),
        git("commit"),
    ]);
    let running = start(&world, "a", "go");
    world.auto();
    finish(&world, "a", running);
    assert_eq!(world.sh("git show --format= --name-only"), "mine.txt");
    world.thumb(&["undo"]).exits(0);
    assert_eq!((world.exists("mine.txt"), world.exists("theirs.txt")), (false, true));
}

#[test]
fn of_two_commands_at_once_each_owns_only_what_changed_while_it_was_alone() {
    let world = World::new([bash("make")]);
    let first = start(&world, "a", &format!("!{}; echo > a-late", held("a", "echo > a-early")));
    has(world.thumb(&["run", "go"]).exits(3).stderr, "! Another command runs: undo is limited.");
    let second = start(&world, "b", &format!("!{}", held("b", "echo > either")));
    has(finish(&world, "b", second), "another session may have changed either meanwhile");
    has(finish(&world, "a", first), "another session may have changed either meanwhile");
    for _ in 0..2 {
        has(
            world.thumb(&["undo"]).exits(1).all(),
            "Left either as it is: the change may be another session's",
        );
        assert_eq!(world.sh("git status -s"), "?? either");
    }
    has(world.thumb(&["undo"]).exits(1).all(), "nothing to undo");
}

#[test]
fn the_ui_takes_its_own_run_before_a_later_one_of_another_session() {
    let world = World::new([write("mine.txt", "own line\n"), say("Written.")]);
    let mut ui = world.ui(&[]);
    ui.say("go").see("Written.").see("More");
    world.sh("$THUMB run '!echo b > theirs.txt'");
    ui.say("diff").see("Uncommitted").say("view").see("Outgoing").say("view").see("Branch").say("view");
    lacks(ui.see("This run").see("own line").text(), "theirs.txt");
    ui.tap("Back").say("undo").see("Took back");
    assert_eq!(world.sh("git status -s"), "?? theirs.txt");
    ui.see("More").say("redo").see("Put back");
    world.thumb(&["undo"]).exits(0);
    assert_eq!(world.sh("git status -s"), "?? mine.txt");
}

#[test]
fn work_that_a_command_overwrote_beside_another_comes_back_after_a_card() {
    let world = World::new([]);
    world.sh("echo draft >> a.txt");
    let other = start(&world, "other", &format!("!{}", held("other", "true")));
    world.thumb(&["run", "!echo gone > a.txt"]).exits(0);
    has(world.thumb(&["undo"]).exits(3).stderr, "may be another session's");
    world.thumb(&["approve", &world.first_id("inbox")]).exits(0);
    finish(&world, "other", other);
    assert_eq!(world.text("a.txt"), "first a.txt\ndraft\n");
}

#[test]
fn undo_never_overwrites_a_file_of_which_it_could_keep_no_copy() {
    let world = World::new([]);
    world.sh("echo '*.bin' > .git/info/exclude; head -c 9000000 /dev/zero > only.bin");
    world.thumb(&["run", "!mv only.bin a.txt"]).exits(0);
    has(world.thumb(&["undo"]).exits(1).all(), "no other copy");
    assert_eq!(world.sh("wc -c < a.txt"), "9000000");
}

#[test]
fn a_card_names_what_git_overlooks() {
    for (command, name) in
        [("echo x > a.txt", "a.txt"), ("echo x > app.rs", "app.rs"), ("rm -rf inner", "inner/")]
    {
        let world = World::new([bash(command)]);
        world.sh("git update-index --skip-worktree a.txt; git update-index --assume-unchanged app.rs");
        world.sh("git init -q inner; echo x > inner/x");
        has(world.thumb(&["run", "go"]).exits(3).stderr, &format!("No undo for {name}."));
    }
}

/// Enough tracked files for thumb to watch the worktree.
const BIG: &str = "mkdir -p big/a big/b; for n in $(seq 400); do echo $n > big/a/$n; echo $n > big/b/$n; done
    git add .; git commit -qm big";
const FINGERPRINT: &str =
    "find . -name .git -prune -o ! -type d -printf '%p %m %l\\n' -exec cksum {} + | sort";

#[test]
fn in_a_big_repo_undo_takes_back_all_that_the_commands_did() {
    let commands = [
        "echo first >> big/a/1",
        "mkdir -p new/deep; echo new > new/deep/file; chmod +x big/a/2; ln -s a/3 big/link",
        "mv new moved; echo more > moved/deep/other; rm big/a/4; echo through >> ../linked",
        "git add -A; echo after > big/a/5; rm big/b/1*",
    ];
    let world = World::new(commands.map(bash).into_iter().chain([say("Done.")]));
    world.sh(&format!("{BIG}; ln big/a/6 ../linked; echo mine >> big/a/1"));
    let before = world.sh(FINGERPRINT);
    world.auto();
    world.thumb(&["undo"]).exits(0);
    assert_eq!(world.sh(FINGERPRINT), before);
}

#[test]
fn in_a_big_repo_the_status_row_follows_work_done_elsewhere() {
    let world = World::new([]);
    world.sh(&format!("{BIG}; echo mine >> big/a/1"));
    let mut screen = world.ui(&[]);
    screen.see("Diff 1");
    world.sh("echo mine >> big/a/2; mkdir new; touch new/file");
    screen.say("!touch another").see("Diff 4");
    world.sh("echo new > .git/info/exclude");
    screen.say("!rm another").see("Diff 2");
}

#[test]
fn touched_files_are_hashed_once_and_not_for_every_run() {
    let world = World::new([]);
    world.sh("for n in 1 2 3; do yes $n | head -c 4000000 > $n.bin; done; git add .; git commit -qm large");
    world.put_script(".git/hooks/post-index-change", "touch ../hook-ran");
    world.sh("touch -d '1 minute ago' *.bin");
    let stale = "GIT_OPTIONAL_LOCKS=0 git diff-files --name-only";
    world.sh("GIT_OPTIONAL_LOCKS=0 $THUMB run '!pwd'");
    assert_eq!(world.sh(stale).lines().count(), 3);
    world.sh("$THUMB run '!pwd'");
    assert_eq!(world.sh(stale), "");
    assert!(!world.exists("../hook-ran"));
}
