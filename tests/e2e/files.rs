//! The file tools, on odd files.

use crate::support::*;

#[test]
fn an_edit_changes_only_its_own_bytes() {
    let mut world = World::new([
        edit("crlf", "a\nb", "x\ny"),
        write("bom", "new\n"),
        edit("latin", "1", "2"),
        edit("latin", "2", "ü"),
        edit("Makefile", "    cc", "    gcc"),
        edit("go.sh", "old", "it’s\u{a0}“new”"),
        say("ñ界🙂").and(write("deep/wide", "ñ界🙂")).with(Fault::ByteByByte),
    ]);
    world.sh(r"printf 'a\r\nb\r\nc\r\n' > crlf; printf '\357\273\277old\n' > bom; printf '# \374\n1' > latin; printf 'all:\n\tcc\n' > Makefile
               echo old > real.sh; chmod 755 real.sh; ln -s real.sh go.sh");
    // As on Android's shared storage.
    world.set("LD_PRELOAD", shim());
    world.set("SHIM", "no-chmod");
    let results = world.auto();
    assert_eq!(
        ["crlf", "bom", "real.sh", "deep/wide"].map(|name| world.text(name)),
        ["x\r\ny\r\nc\r\n", "\u{feff}new\n", "it’s\u{a0}“new”\n", "ñ界🙂"]
    );
    assert_eq!(std::fs::read(world.repo.join("latin")).unwrap(), b"# \xfc\n2");
    has(&results[3], "not UTF-8");
    assert_eq!(world.text("Makefile"), "all:\n\tgcc\n");
    assert_eq!(world.sh("readlink go.sh; stat -c %a real.sh; find . -name '*.tmp'"), "real.sh\n755");
}

#[test]
fn a_file_that_changed_since_it_was_read_is_not_overwritten() {
    let world = World::new([
        bash("cat a.txt"),
        say("Read."),
        write("a.txt", "agent\n"),
        read("a.txt"),
        edit("a.txt", "first", "own"),
        write("a.txt", "agent\n"),
    ]);
    world.auto();
    world.sh("echo mine >> a.txt");
    world.thumb(&["run", "write", "--continue", "--mode", "auto"]).exits(0);
    let results = world.model.results();
    has(&results[1], "Read it again");
    has(&results[2], "2\tmine");
    assert_eq!(world.text("a.txt"), "agent\n");
}

#[test]
fn huge_binary_and_special_files_get_a_bounded_answer() {
    let search = |pattern: &str| call("search", json!({"pattern": pattern, "glob": "*.{js,txt}"}));
    let lines = call("read", json!({"path": "big.log", "offset": 3, "limit": 20}));
    let outline = call("read", json!({"path": "lib.py", "outline": true}));
    let world = World::new([
        lines,
        search("needle"),
        read("bundle.js"),
        read("data.txt"),
        read("pipe.txt"),
        search("."),
        outline,
        write("pipe.txt", "x"),
    ]);
    world.sh("seq 100000 > big.log; truncate -s 1G big.log; mkfifo pipe.txt; printf 'class A:\\n  def go(self): pass\\n' > lib.py");
    world.put("bundle.js", "x".repeat(3 << 20) + "needle;");
    world.put("data.txt", (0..=255).cycle().take(9000).collect::<Vec<u8>>());
    let results = world.auto();
    let wanted = [
        "22\t22\n[cut",
        "needle;… [line cut",
        "[line cut: 3145735 bytes",
        "binary",
        "FIFO",
        "a.txt:1",
        "2-2   fn go",
        "FIFO",
    ];
    results.iter().zip(wanted).for_each(|(result, wanted)| has(result, wanted));
    lacks(&results[5], "data.txt");
    assert!(results.len() == wanted.len() && results.iter().all(|result| result.len() < 3000));
}

#[test]
fn excluded_files_never_reach_the_provider() {
    let world = World::new([
        read(".env"),
        read("link"),
        read("private/plan.md"),
        call("search", json!({"pattern": "hush"})),
        git("diff"),
        edit(".env", "A", "B"),
        bash("grep -rn -C1 hush ."),
        bash("git log -p"),
    ]);
    world.configure("exclude = [\"private/\"]");
    world.sh("mkdir private; echo A=hush1 > .env; echo hush2 > private/plan.md; echo hush3 > id_rsa; ln -s .env link; git add -f .env; git commit -qm Oops; echo hush4 > ../outside; ln -s ../outside memory.md");
    let results = world.auto();
    (1..=4).for_each(|number| lacks(world.model.last(), &format!("hush{number}")));
    has(&results[0], "exclude");
    has(&results[4], "content excluded");
    results[6..].iter().for_each(|result| has(result, ".env: withheld"));
}

#[test]
fn undo_takes_back_commands_too_and_keeps_the_users_later_edits() {
    for prepare in ["echo staged > mine.txt; git add mine.txt", "rm -rf .git"] {
        let world = World::new([
            edit("long.txt", "\n2\n", "\ntwo\n"),
            bash("rm a.txt; mkdir d; echo x > d/new; chmod +x README.md"),
            write("app.rs", "agent\n"),
        ]);
        world.sh(&format!("{prepare}; seq 20 > long.txt"));
        let index = world.sh("git ls-files -s || true");
        world.auto();
        world.sh("echo 21 >> long.txt; echo user > app.rs; echo user > later.txt");
        let undone = world.thumb(&["undo"]).exits(1).all();
        has(&undone, "Left app.rs as it is");
        assert_eq!(world.text("long.txt"), world.sh("seq 21") + "\n");
        assert_eq!(
            ["a.txt", "app.rs", "later.txt"].map(|name| world.text(name)),
            ["first a.txt\n", "user\n", "user\n"]
        );
        assert_eq!(world.sh("test ! -e d -a ! -x README.md; git ls-files -s || true"), index);
        world.thumb(&["redo"]);
        assert_eq!(
            world.sh("test ! -e a.txt -a -x README.md; cat d/new; sed -n '2p;21p' long.txt"),
            "x\ntwo\n21"
        );
    }
}

#[test]
fn undo_and_redo_follow_a_folder_that_became_a_symlink_or_the_reverse() {
    let tree =
        "find . -name .git -prune -o -type l -printf '%p>%l\\n' -o -type f -exec grep -H . {} + | sort";
    for command in [
        "mv src real; ln -s real src",
        "mv notes src/notes; ln -s src/notes notes",
        "rm -r src; ln -s other src",
        "rm link; cp -r src link; echo new >> link/a",
    ] {
        let world = World::new([]);
        world.sh("mkdir src other notes; echo 1 > src/a; echo 2 > src/b; echo 3 > other/a; ln -s src link
            git add .; git commit -qm More; echo draft >> src/b; echo precious > notes/a.md");
        let before = world.sh(tree);
        world.thumb(&["run", &format!("!{command}")]).exits(0);
        let after = world.sh(tree);
        for (step, expected) in [("undo", before), ("redo", after)] {
            world.thumb(&[step]).exits(0);
            assert_eq!(world.sh(tree), expected, "{step} of {command}");
        }
    }
}

#[test]
fn undo_keeps_an_ignored_file_that_was_moved_in_and_then_rewritten() {
    let world = World::new([]);
    world.sh("echo '*.log' > .git/info/exclude; echo precious > old.log");
    world.thumb(&["run", "!mv old.log old.txt; sed -i s/p/P/ old.txt"]).exits(0);
    has(world.thumb(&["undo"]).exits(1).all(), "no other copy");
    assert_eq!(world.text("old.txt"), "Precious\n");
}

#[test]
fn undo_never_deletes_the_only_copy_of_a_file() {
    let world = World::new([bash(
        "mv big.bin big.moved; mv local/notes notes.md; : > .gitignore; touch data/.keep; mv a.txt b.txt",
    )]);
    world.sh("head -c 9M /dev/zero > big.bin; mkdir local data; echo n > local/notes; echo d > data/mine; printf 'local/\\ndata/\\n' > .gitignore; sleep 3");
    world.auto();
    has(world.thumb(&["undo"]).exits(1).all(), "no other copy");
    assert_eq!(
        ["big.moved", "notes.md", "data/mine", "a.txt", "b.txt"].map(|name| world.exists(name)),
        [true, true, true, true, false]
    );
}

#[test]
fn an_exclude_entry_works_however_its_path_is_written() {
    for entry in ["./private/", "Read(./private/**)", " private ", "~/notes/private/", "ROOT/notes/private/*"]
    {
        let mut world = World::new([read("private/plan.md"), read("a.txt")]);
        let root = world.root.display().to_string();
        world.configure(&format!("exclude = [\"{}\"]", entry.replace("ROOT", &root)));
        world.set("XDG_CONFIG_HOME", format!("{root}/home/.config"));
        world.set("XDG_DATA_HOME", format!("{root}/home/.local/share"));
        world.set("HOME", &root);
        world.put("private/plan.md", "hush");
        let results = world.auto();
        has(&results[0], "the `exclude` setting keeps private/plan.md");
        has(&results[1], "first a.txt");
    }
}

#[test]
fn a_deny_entry_works_in_another_agents_form_or_is_refused_by_its_line() {
    let world = World::new([bash("cd . && rm -rf a.txt")]);
    world.configure("deny = [\"Bash(rm -rf:*)\"]");
    has(&world.auto()[0], "forbids `Bash(rm -rf:*)`");
    assert!(world.exists("a.txt"));

    world.configure("deny = [\n\"rm\",\n\"curl | sh\",\n]");
    has(world.thumb(&["run", "status"]).exits(2).stderr, "line 4: this `deny` entry would never match");
    world.configure("");
}

#[test]
fn undo_restores_the_users_work_beside_more_dependencies_than_a_checkpoint_holds() {
    let world = World::new([bash("echo x | tee src/a.js src/new.js")]);
    world.sh("mkdir src node_modules; echo first > src/a.js; git add .; git commit -qm Src");
    world.sh("echo mine >> src/a.js; echo new > src/new.js; cd node_modules; seq 5200 | xargs touch");
    world.auto();
    world.thumb(&["undo"]).exits(0);
    assert_eq!(world.sh("cat src/a.js src/new.js"), "first\nmine\nnew");
}

#[test]
fn an_undo_that_was_killed_is_finished_by_the_next() {
    let world = World::new([
        write("older.txt", "kept"),
        say("One."),
        bash("for n in $(seq 30); do echo $n > f$n; done"),
    ]);
    world.auto();
    world.auto();
    // Held by another thumb, the lock of one file stops the undo half way.
    let name = format!("{}/f20", world.repo.display());
    let lock = hold_lock_of(&world, &name);
    let mut child = world.spawn(&["undo"]);
    assert!(holds_soon(|| !world.exists("f2")));
    child.kill().unwrap();
    child.wait().unwrap();
    drop(lock);
    assert!(world.exists("f20"));
    world.thumb(&["undo"]).exits(0);
    assert_eq!(world.sh("git status -s"), "?? older.txt");
    world.thumb(&["redo"]).exits(0);
    assert_eq!(world.sh("cat f1 f20 f30"), "1\n20\n30");
}

#[test]
fn an_edit_waits_for_another_thumb_and_then_does_not_overwrite_its_work() {
    let world = World::new([edit("a.txt", "first", "second")]);
    world.thumb(&["run", "!touch b.txt"]).exits(0);
    let lock = hold_lock_of(&world, &format!("{}/a.txt", world.repo.display()));
    let mut child = world.spawn(&["run", "go"]);
    assert!(holds_soon(|| !world.query("SELECT id FROM receipts").is_empty()));
    world.put("a.txt", "first a.txt\ntheirs\n");
    drop(lock);
    child.wait().unwrap();
    has(&world.model.results()[0], "has changed since it was read");
    assert_eq!(world.text("a.txt"), "first a.txt\ntheirs\n");
}

/// As another thumb does while it replaces that file.
fn hold_lock_of(world: &World, path: &str) -> std::fs::File {
    let file = std::fs::File::create(
        world.database().with_file_name("locks").join(format!("file-{}", digest(&[path]))),
    )
    .unwrap();
    file.lock().unwrap();
    file
}

#[test]
fn redo_asks_first_on_another_branch() {
    let world = World::new([write("b.txt", "new\n")]);
    world.auto();
    world.sh("$THUMB undo; git switch -qc other");
    has(world.thumb(&["run", "redo", "--mode", "auto"]).exits(3).stderr, "Redo it here?");
    assert!(!world.exists("b.txt"));
    world.thumb(&["approve", &world.first_id("inbox")]).exits(0);
    assert_eq!(world.text("b.txt"), "new\n");
}
