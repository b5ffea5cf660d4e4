//! The database: damaged, newer, full, shared, exported and deleted.

use crate::support::*;

#[test]
fn a_damaged_database_is_kept_and_a_newer_one_is_refused_untouched() {
    let world = World::new([]);
    world.auto();
    let mut damaged = std::fs::read(world.database()).unwrap();
    damaged[..200].fill(b'x');
    std::fs::write(world.database(), &damaged).unwrap();
    let said = world.thumb(&["run", "go"]).exits(0).stderr;
    assert_eq!(
        std::fs::read(said.split("kept as ").nth(1).unwrap().split(',').next().unwrap()).unwrap(),
        damaged
    );

    rusqlite::Connection::open(world.database()).unwrap().pragma_update(None, "user_version", 99).unwrap();
    let newer = std::fs::read(world.database()).unwrap();
    has(world.thumb(&["run", "go"]).exits(2).stderr, "newer thumb");
    assert_eq!(std::fs::read(world.database()).unwrap(), newer);
    // No session of it can be replayed.
    std::fs::remove_file(world.database()).unwrap();
}

#[test]
fn a_version_1_database_opens_whole() {
    let world = World::new([]);
    world.put("a.txt", "second a.txt\n");
    std::fs::create_dir_all(world.database().parent().unwrap()).unwrap();
    let rows = include_str!("support/version1.sql").replace("@REPO@", &world.repo.to_string_lossy());
    let schema = include_str!("../../src/state/store/schema.sql");
    rusqlite::Connection::open(world.database())
        .unwrap()
        .execute_batch(&format!("{schema}{rows}PRAGMA user_version = 1"))
        .unwrap();

    let grant = &world.thumb(&["grant", "list", "--json"]).json()[0];
    assert_eq!(
        (&grant["id"], &grant["bash"], &grant["uses"]),
        (&json!("oldgrant"), &json!("cargo test"), &Value::Null)
    );
    world.thumb(&["approve", &world.first_id("inbox")]).exits(0);
    has(world.model.last(), "Edited.");
    assert!(world.exists("approved"));
    world.sh("$THUMB export $($THUMB sessions | head -c 8) | $THUMB replay -; $THUMB undo --json");
    assert!(!world.exists("approved"));
    world.thumb(&["run", "undo", "--mode", "auto"]).exits(0);
    assert_eq!(world.text("a.txt"), "first a.txt\n");
}

#[test]
fn a_full_or_read_only_disk_stops_effects_and_damages_nothing() {
    if !works("unshare -rm mount -t tmpfs none /mnt") {
        return;
    }
    let world = World::new([
        say("Earlier."),
        edit("a.txt", "first", &"big".repeat(9000)),
        say("Failed."),
        bash("head -c 9M /dev/zero > $XDG_DATA_HOME/fill; :"),
    ]);
    world.put_script(
        "../steps",
        "export XDG_DATA_HOME=$PWD/../data; mkdir ../small ../data; mount -t tmpfs -o size=16k none ../small; mount -t tmpfs -o size=4m none ../data
         cp a.txt ../small; $THUMB run earlier; $THUMB run edit -C ../small; cat ../small/a.txt; ls -A ../small
         $THUMB run fill --mode auto; echo exit $?; $THUMB run '!touch m'; rm ../data/fill
         mount -o remount,ro ../data; $THUMB run '!touch m'; mount -o remount,rw ../data; $THUMB sessions; $THUMB doctor",
    );
    let said = world.sh("unshare -rm ../steps 2>&1");
    for wanted in [
        "a.txt: the disk is full",
        "first a.txt\na.txt\n",
        "thumb.db: the disk is full",
        "exit 1",
        "read-only",
        "earlier\n",
        "✓ database",
    ] {
        has(&said, wanted);
    }
    assert!(!world.exists("m"));
}

#[test]
fn two_instances_share_one_database() {
    let world = World::new([]);
    let turns = "s=$($THUMB run 1 --json | tail -1 | sed 's/.*\"session\":\"//; s/\".*//'); for n in $(seq 2 20); do $THUMB run $n --session $s >/dev/null; done; $THUMB export $s";
    let exports =
        world.sh(&format!("({turns} > ../one) & a=$!; ({turns} > ../two); wait $a; cat ../one ../two"));
    assert_eq!(exports.matches(r#""type":"run_ended","status":"done""#).count(), 40);
}

#[test]
fn an_export_has_no_secret_and_replay_fails_on_any_broken_one() {
    let token = format!("ghp_{}", "a1".repeat(18));
    let world = World::new([bash(&format!("echo {token} > b.txt"))]);
    world.thumb(&["run", "go"]).exits(3);
    world.thumb(&["approve", &world.first_id("inbox")]).exits(0);
    let exported = world.thumb(&["export", &world.first_id("sessions")]).exits(0).stdout;
    [&token, "hidden reasoning"].into_iter().for_each(|unwanted| lacks(&exported, unwanted));
    let replay = |trace: String| {
        world.put("../trace", trace);
        world.thumb(&["replay", "../trace"])
    };
    has(replay(format!("\u{feff}{}", exported.replace('\n', "\r\n"))).exits(0).stdout, "2 runs, 1 effect");
    for kind in [
        "session",
        "run_started",
        "run_ended",
        "tool_call",
        "approval",
        "decision",
        "receipt",
        "tool_result",
        "end",
    ] {
        let mut lines: Vec<Value> =
            exported.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        lines.remove(lines.iter().position(|line| line["type"] == kind).unwrap());
        // Renumbered, so that the rule itself has to notice.
        lines.iter_mut().enumerate().for_each(|(seq, line)| line["seq"] = seq.into());
        has(replay(lines.iter().map(|line| format!("{line}\n")).collect()).exits(1).stderr, "Line ");
    }
    let unrecorded = world.sh("$THUMB run '!true; sleep 0' >&2; $THUMB export $($THUMB sessions | head -c 8) | grep -v '\"type\":\"receipt'");
    let renumbered = unrecorded.lines().enumerate().map(|(seq, line)| {
        let mut line: Value = serde_json::from_str(line).unwrap();
        (line["seq"], line["receipt"]) = (seq.into(), Value::Null);
        format!("{line}\n")
    });
    has(replay(renumbered.collect()).exits(1).stderr, "no receipt");
    replay(exported.replace("\"approved\"", "\"denied\"")).exits(1);
}

#[test]
fn delete_takes_one_domain_and_leaves_the_others() {
    let world = World::new([write("b.txt", "b")]);
    world.sh(&format!("echo {KEY} | $THUMB login groq; $THUMB run 'a private prompt'"));
    world.thumb(&["delete", "sessions"]).exits(2);
    world.first_id("sessions");
    world.sh("echo yes | $THUMB delete sessions; ! grep -qr 'a private prompt' ../home; $THUMB undo; $THUMB delete checkpoints --yes");
    has(world.thumb(&["redo"]).exits(1).stderr, "nothing to redo");
    has(world.sh("$THUMB delete grants --yes; $THUMB delete schedules --yes; $THUMB doctor"), "stored: groq");
    has(world.sh("$THUMB delete credentials --yes; $THUMB doctor"), "stored: none");
    world.first_id("sessions");
}

#[test]
fn output_that_cannot_be_written_is_a_failure_unless_its_reader_left() {
    let world = World::new([say("Hello.")]);
    world.auto();
    for command in [
        format!("export {}", world.first_id("sessions")),
        "sessions".into(),
        "man".into(),
        "completions bash".into(),
    ] {
        has(
            world.try_sh(&format!("$THUMB {command} > /dev/full")).exits(1).stderr,
            "The output is not whole",
        );
        assert_eq!(
            world.sh(&format!("{{ $THUMB {command} 2>&3; echo $? >&3; }} 3>../said | true; cat ../said")),
            "0"
        );
    }
}

#[test]
fn replay_goes_by_the_real_policy() {
    let world = World::new([write("b.txt", "b"), git("commit"), git("push"), say("Pushed.")]);
    world.thumb(&["grant", "add", "--push", "main", "--uses", "1", "--for", "1h"]).exits(0);
    world.thumb(&["run", "go"]).exits(3);
    world.thumb(&["approve", &world.first_id("inbox")]).exits(0);
    let exported = world.thumb(&["export", &world.first_id("sessions")]).exits(0).stdout;
    let replay = |trace: String| {
        world.put("../trace", trace);
        world.thumb(&["replay", "../trace"])
    };
    has(replay(exported.clone()).exits(0).stdout, "3 effects");
    for (truth, forgery) in [
        (r#""allowed_by":"grant""#, r#""allowed_by":"mode""#),
        (r#""allowed_by":"approval""#, r#""allowed_by":"grant""#),
        (r#""allowed_by":"grant","risk":"act""#, r#""allowed_by":"mode","risk":"look""#),
        (r#""action":"push""#, r#""action":"push","force":true"#),
        (r#""mode":"review""#, r#""mode":"strict""#),
    ] {
        has(&exported, truth);
        has(replay(exported.replace(truth, forgery)).exits(1).stderr, "no approval, grant or mode allows");
    }
}
