//! Long output, pipelines, scratch files and withheld variables.

use crate::support::*;

const LONG_TEST: &str = r#"for n in $(seq 6000); do
    case $n in 3??0) echo "not ok $n - sums"; echo "  got $n";; *) echo "ok $n - a case with a long enough name";; esac
    [ $n != 2000 ] || { grep -H hush .env; cat key; echo https://me:hunter2@example.test/; }
done; echo '# fail 100'; seq -f 'cleaning up %g' 2000; exit 1"#;

/// The absolute path that follows `lead` in `text`.
fn path_after(text: &str, lead: &str) -> String {
    text.split_once(lead).unwrap().1.split([' ', '\\']).next().unwrap().to_owned()
}

#[test]
fn a_long_output_is_sent_short_and_kept_whole_for_this_session_alone() {
    let world = World::with_model(Model::on_port(0, {
        let mut saved = String::new();
        move |request| match &Model::results_in(request)[..] {
            [] if saved.is_empty() => bash("sh long.sh"),
            [] => read(&saved),
            [first] => {
                saved = path_after(first, "is kept in ");
                let search = call("search", json!({"path": saved, "pattern": "not ok 3990", "context": 1}));
                search.and(call("read", json!({"path": saved, "offset": 1999, "limit": 6})))
            }
            _ => say("Done."),
        }
    }));
    world.put("long.sh", LONG_TEST);
    world.put(".env", "A=hush\n");
    world.put("key", format!("{KEY}\n"));
    world.thumb(&["run", "go"]).exits(3);
    world.thumb(&["approve", &world.first_id("inbox")]).exits(0);
    let results = world.model.results();
    assert!(results[0].len() < 8000 && results[0].ends_with("[exit code 1]"), "{}", results[0]);
    for wanted in ["not ok 3000 - sums\n  got 3000\n", "# fail 100", "ok 1 - a case", "cleaning up 2000"] {
        has(&results[0], wanted);
    }
    has(&results[1], "got 3990");
    has(&results[2], "ok 2001 - a case");
    let saved = path_after(&results[0], "is kept in ");
    assert_eq!(world.sh(&format!("grep -c 'ok ' {saved}; stat -c %a {saved}")), "6000\n600");
    for secret in ["hush", KEY, "hunter2"] {
        lacks(world.text(&saved), secret);
    }
    has(world.thumb(&["run", "another session"]).exits(3).stderr, "Read outside the repo");
    world.thumb(&["delete", "sessions", "--yes"]).exits(0);
    assert!(!world.exists(&saved));
}

#[test]
fn a_red_test_that_is_piped_is_not_pushed() {
    for command in ["sh test.sh 2>&1 | tail -5", "sh test.sh | head -5 && echo over"] {
        let world = World::new([edit("a.txt", "first", "new")
            .and(bash(command))
            .and(git("commit"))
            .and(git("push"))]);
        world.put("test.sh", "echo 1 failed; exit 4");
        let results = world.auto();
        has(&results[1], "1 failed");
        has(&results[1], "[exit code 4]");
        results[2..].iter().for_each(|result| has(result, "Not run"));
        assert_eq!(world.sh("git log -1 --format=%s"), "Add app.rs");
    }
    // The second ignores SIGPIPE, as Python and Node do.
    let world = World::new(["seq 999999 | head -1", "(trap '' PIPE; seq 999999) | head -1"].map(bash));
    let results = world.auto();
    assert_eq!(results[0], "1");
    lacks(&results[1], "xit code");
}

#[test]
fn scratch_files_need_no_card_and_stay_out_of_the_repo() {
    let world = World::with_model(Model::on_port(0, |request| {
        let folder = path_after(&request.to_string(), "Temporary files go in ");
        let file = format!("{folder}/try.txt");
        match Model::results_in(request).len() {
            0 => write(&file, "one\n").and(edit(&file, "one", "two")).and(read(&file)),
            3 => write(&format!("{folder}/../../made"), "x").and(bash(&format!("ln -s ~ {folder}/out"))),
            5 => write(&format!("{folder}/out/made"), "x").and(read(&format!("{folder}/out/.gitconfig"))),
            _ => say("Done."),
        }
    }));
    has(world.thumb(&["run", "go"]).exits(3).stderr, "ln -s");
    has(world.thumb(&["approve", &world.first_id("inbox")]).exits(3).stderr, "Read outside the repo");
    let results = world.model.results();
    assert_eq!(results[2], "1\ttwo\n");
    has(&results[3], "scratch files under");
    assert_eq!(world.sh("git status -s; find .. -name made"), "");
}

#[test]
fn a_variable_that_was_withheld_is_named_with_its_remedy() {
    let commands = ["sh needs.sh", "false", "sh test.sh", "sh test.sh"];
    let mut world = World::new(commands.map(bash));
    world.put("needs.sh", ": ${SHOP_TOKEN:?}");
    world.put("test.sh", "echo cannot connect; exit 1");
    world.set("DATABASE_URL", "postgres://me:hunter2@localhost/db");
    world.set("SHOP_TOKEN", "hunter3");
    let results = world.auto();
    has(&results[0], "thumb keeps SHOP_TOKEN from commands");
    has(&results[2], "thumb keeps DATABASE_URL, SHOP_TOKEN from commands");
    assert_eq!(
        results.iter().map(|result| result.contains("`pass_env`")).collect::<Vec<_>>(),
        [true, false, true, false]
    );
    lacks(world.model.last(), "hunter");
}
