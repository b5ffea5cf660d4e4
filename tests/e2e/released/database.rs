//! A version 4 database that the release wrote: it opens whole, and what was open in it can be finished.
//!
//! `record.rs` made it, by running the release against the scripted model under a set clock. It is
//! dumped to `version4.sql`, with placeholders for the scratch folder and for inodes. `listings.jsonl` and
//! `exports.jsonl` are what the release then printed. A session is found by its title, its first prompt.

use super::restore::{candidate_id, filled, restored};
use super::{assert_keeps, fixture, parse_lines};
use crate::support::*;

/// Each kind of event, and each variant and optional field inside one or in another row.
const STORED_FORMS: &str = r#"
    "type":"preamble" "type":"run_started" "type":"prompt" "type":"context" "type":"image" "type":"step"
    "type":"reply" "type":"partial" "type":"phrase" "type":"asked" "type":"decided" "type":"receipt"
    "type":"result" "type":"reconciled" "type":"snapshot" "type":"planning" "type":"compacted"
    "type":"thinking_dropped" "type":"memory_dropped" "type":"images_dropped" "type":"notice" "type":"run_ended"
    "mode":"strict" "mode":"review" "mode":"auto"
    "source":"instructions" "source":"memory" "source":"repo_state" "source":"attachment" "source":"note"
    {"text": {"call": {"kept": "cut_off":true "extra":{
    "kind":"approval" "kind":"override" "kind":{"question": "kind":"plan" "grant":" "push_grant":"
    "kind":"added" "kind":"deleted" "kind":"modified" "kind":{"renamed":
    "decision":"approve" "decision":"always" "decision":"briefly" "decision":{"deny": "decision":{"answer":
    "decision":"withdrawn"
    "allowed_by":"mode" "allowed_by":"user" "allowed_by":{"approval": "allowed_by":{"grant":
    "evidence":"none" "evidence":{"files": "evidence":{"command": "evidence":{"commit": "evidence":{"push":
    "evidence":{"branch":
    "outcome":"succeeded" "outcome":"failed" "outcome":"unknown"
    "seen":[ "committed":[ "is_undone":true "is_undone":false "is_revert":true "surprise":[ "is_moved_in":true
    "status":"done" "status":"failed" "status":"needs_approval" "status":"limit" "status":"unknown"
    "status":"cancelled" "is_paused":true
    {"decide": {"stop":
    "how":"accepted" "how":"accepted_by_commit" "how":"accepted_by_auto" "how":"promoted" "how":"rejected"
    "how":"dismissed"
"#;

/// Where the release stored only words, which later versions have to recognise.
const STORED_SENTENCES: [&str; 11] = [
    r#""summary":"denied""#,
    r#""summary":"not run""#,
    r#""text":"Not done: the user declined.""#,
    r#""status":"failed","text":"This run was cut off, by a kill or a full disk."#,
    r#""status":"unknown","text":"This run was cut off, by a kill or a full disk."#,
    "This has changed since you last saw it.",
    "The last card for this had expired.",
    "This is not the folder that it was asked in",
    "The waiting call was dropped for a new request.",
    "Paused. It goes on at the next tick.",
    "Stopped for good.",
];

/// The first request of a new session.
fn next_prompt(world: &World) -> String {
    world.thumb(&["run", "hello"]).exits(0);
    world.model.last()
}

#[track_caller]
fn memory_id(world: &World, listing: &str, words: &str) -> String {
    let entries = world.listing(listing);
    let entry = entries.iter().find(|entry| entry.to_string().contains(words)).expect(words);
    entry["id"].as_str().unwrap().to_owned()
}

#[test]
fn the_fixture_has_rows_in_every_table_and_every_kind_of_event() {
    let world = restored([]);
    assert_eq!(world.query("SELECT '' || user_version FROM pragma_user_version"), ["4"]);
    let tables =
        world.query("SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite_%'");
    assert_eq!(tables.len(), 21, "{tables:?}");
    for table in tables {
        assert!(!world.query(&format!("SELECT '' FROM {table}")).is_empty(), "{table} has no rows");
    }
    let dump = fixture("version4.sql");
    let forms = STORED_FORMS.split_whitespace().chain(STORED_SENTENCES);
    let missing: Vec<&str> = forms.filter(|form| !dump.contains(form)).collect();
    assert!(missing.is_empty(), "the fixture lacks {missing:#?}");
}

#[test]
fn every_listing_shows_the_rows_that_the_release_showed() {
    let world = restored([]);
    let lines = parse_lines(&filled("listings.jsonl", &world));
    for listing in lines.chunk_by(|_, next| next.is_object()) {
        let command = listing[0].as_str().unwrap();
        let mut pinned = listing[1..].to_vec();
        for row in &mut pinned {
            if row["id"] == "@CANDIDATE@" {
                let repo = world.root.join(command.rsplit(' ').next().unwrap());
                row["id"] = candidate_id(&repo, row).into();
            }
        }
        assert!(!pinned.is_empty(), "{command}");
        assert_keeps(&world.listing(command).into(), &pinned.into(), command);
    }
}

#[test]
fn every_session_exports_as_it_did_and_replays() {
    let world = restored([]);
    let lines = parse_lines(&filled("exports.jsonl", &world));
    let exports: Vec<&[Value]> = lines.chunk_by(|_, next| next["type"] != "session").collect();
    assert_eq!(exports.len(), world.query("SELECT id FROM sessions").len());
    for pinned in exports {
        let session = pinned[0]["id"].as_str().unwrap();
        let export = world.thumb(&["export", session]).exits(0).stdout;
        assert_keeps(&parse_lines(&export).into(), &pinned.into(), session);
        world.put("export.jsonl", export);
        world.thumb(&["replay", "export.jsonl"]).exits(0);
    }
}

/// An approval holds only if the call, prepared again, has the stored hash. The model also checks the
/// stored thinking signatures, so each history has to be sent exactly as the release sent it.
#[test]
fn every_waiting_card_can_be_approved_and_its_run_goes_on() {
    let mut world = restored([]);
    world.enter("cards");
    // In an order in which no effect changes a later card.
    for (title, check, expected) in [
        ("wait to push", "git -C ../hub/cards.git log -1 --format=%s", "Not yet pushed"),
        ("wait to delete", "git branch --list old", ""),
        ("wait to commit", "git show --format=%s --name-only", "Agent's commit\n\nc.txt"),
        ("wait to edit", "cat a.txt", "second a.txt\nmine"),
        ("wait to write", "cat d.txt", "written"),
        ("wait to run", "cat ran.txt", "ran"),
        ("wait to pull", "git reflog -1 --format=%s main", "Agent's commit"),
        ("wait to branch", "git branch --show-current", "fresh"),
    ] {
        let approved = world.thumb(&["approve", &world.card_of(title), "--json"]).exits(0);
        let lines = parse_lines(&approved.stdout);
        let result = lines.iter().find(|line| line["type"] == "tool_result").unwrap();
        assert_eq!(result["outcome"], "succeeded", "{title}: {result}");
        assert_eq!(approved.json()["text"], "Done.");
        has(world.model.last(), title);
        assert_eq!(world.sh(check), expected, "{title}");
        world.sh(&format!("$THUMB export {} | $THUMB replay -", world.session_titled(title)));
    }
    world.thumb(&["approve", &world.card_of("wait for an answer"), "--note", "Green"]).exits(0);
    has(&world.model.results()[0], "Green");
    assert!(world.listing("inbox -C .").is_empty());
}

#[test]
fn a_stored_button_and_a_stored_decision_still_act() {
    let mut world = restored([]);
    let button = "SELECT token FROM buttons JOIN sessions ON id = session \
                  WHERE title = 'wait to run' AND action LIKE '%\"approve\"%'";
    world.thumb(&["press", &world.query(button)[0]]).exits(0);
    assert_eq!(world.text("cards/ran.txt"), "ran\n");

    world.enter("plain").ui(&["./"]).see("Done.");
    assert!(world.exists("decided"));
}

#[test]
fn the_last_runs_can_be_undone_and_redone() {
    let mut world = restored([]);
    let files = "cat a.txt; git status -s";
    world.enter("undo").thumb(&["undo"]).exits(0);
    assert_eq!(world.sh(files), "second a.txt\n M a.txt");
    world.thumb(&["redo"]).exits(0);
    assert_eq!(world.sh(files), "third a.txt\n M a.txt\n D b.txt\n?? made.txt");
    for _ in 0..2 {
        world.thumb(&["run", "undo", "--mode", "auto"]).exits(0);
    }
    assert_eq!(world.sh(files), "first a.txt");
}

#[test]
fn an_interrupted_run_is_offered_and_goes_on() {
    let mut world = restored([say("Resumed.")]);
    let mut ui = world.enter("interrupted").ui(&[]);
    ui.see("tap Resume").say("resume").see("cut off").say("/retry").see("Resumed.");
    has(world.model.last(), "be interrupted");
    assert_eq!(world.model.results().len(), 1);
    assert_eq!(world.text("a.txt"), "second a.txt\n");

    world.thumb(&["run", "/retry", "--session", &world.session_titled("have no ending")]).exits(0);
    has(&world.model.results()[0], "first b.txt");
}

#[test]
fn a_finished_session_goes_on_with_the_history_that_it_had() {
    let mut world = restored([]);
    world.enter("history");
    for (title, remembered) in [
        ("ship it", "Shipped."),
        ("be refused", "not there"),
        ("meet faults", "So far a file was read."),
        ("be reconciled", "I looked"),
    ] {
        world.thumb(&["run", "and now?", "--session", &world.session_titled(title)]).exits(0);
        has(world.model.last(), remembered);
    }
    world.configure("provider = \"openai\"");
    world
        .thumb(&["run", "and now?", "--session", &world.session_titled("use the other wire format")])
        .exits(0);
    has(world.model.last(), "thought_signature");
}

#[test]
fn a_killed_command_is_settled_and_what_it_wrote_reaches_no_prompt() {
    let mut world = restored([]);
    let prompt = next_prompt(world.enter("killed"));
    has(&prompt, "- Use make.");
    lacks(&prompt, "Written by a killed command");
    for unknown in world.listing("recover") {
        let id = unknown["id"].as_str().unwrap();
        world.thumb(&["reconcile", id, "--outcome", "failed", "--note", "I looked"]).exits(0);
    }
    assert!(world.listing("recover").is_empty());
}

#[test]
fn paused_and_interrupted_scheduled_runs_go_on_at_the_next_tick() {
    for has_pause_flag in [true, false] {
        let world = restored([]);
        if !has_pause_flag {
            // The release also read endings from before that field.
            world.query("UPDATE events SET body = json_remove(body, '$.is_paused') RETURNING ''");
        }
        let ticked = world.listing("schedule tick");
        let expected = ["be paused", "be cut off"]
            .map(|title| json!({"id": world.session_titled(title), "status": "done"}));
        assert_keeps(&ticked.into(), &json!(expected), "tick");
        let results: Vec<usize> =
            world.model.requests().iter().map(|sent| Model::results_in(sent).len()).collect();
        assert_eq!(results, [2, 1]);
    }
}

#[test]
fn grants_request_ids_and_the_draft_still_hold() {
    let mut world = restored([bash("touch again")]);
    world.enter("history");
    let repeated = world.thumb(&["run", "ship it", "--request-id", "first", "--attach", "b.txt"]).exits(0);
    has(repeated.stdout, "Shipped.");
    world.thumb(&["run", "stay unknown", "--request-id", "unknown"]).exits(5);
    assert!(world.model.requests().is_empty());

    world.thumb(&["run", "go"]).exits(0);
    assert!(world.exists("again"));
    world.ui(&[]).see("› half a thought");
}

/// The release gave this mark to what the agent stashed, which the fixture does not have.
#[test]
fn a_line_that_was_marked_hidden_stays_a_candidate() {
    let mut world = restored([]);
    let hide = r#"UPDATE memory_marks SET mark = '"hidden"' WHERE mark = '"agent"'"#;
    assert!(rusqlite::Connection::open(world.database()).unwrap().execute(hide, []).unwrap() > 0);
    world.enter("memory").sh("git stash -q; $THUMB memory; git stash pop -q");
    lacks(next_prompt(&world), "Nobody has decided");
    assert_eq!(world.query("SELECT '' || user_version FROM pragma_user_version"), ["8"]);
}

#[test]
fn a_candidate_from_the_release_can_be_compared() {
    let mut world = restored([]);
    let cases = world.root.join("cases");
    world.put("../cases/one/prompt.md", "Go.");
    world.put("../cases/one/files/a.txt", "");
    world.enter("memory").put_script(cases.join("one/check").to_str().unwrap(), "true");
    let id = world.first_id("memory");
    world.thumb(&["eval", cases.to_str().unwrap(), "--candidate", &id]).exits(0);
    assert_eq!(world.listing("memory")[0]["comparison"]["solved_with"], 1);
}

#[test]
fn a_prompt_holds_the_memory_that_counted_and_no_other() {
    let mut world = restored([]);
    let prompt = next_prompt(world.enter("memory"));
    // The removal of the first is still a candidate.
    for counted in ["Use make", "with a commit", "took this line", "touch one", "in auto mode", "in French"] {
        has(&prompt, counted);
    }
    for held in ["Nobody has decided", "Its rejection", "Its acceptance", "refused this", "touch two"] {
        lacks(&prompt, held);
    }
    world.thumb(&["run", "/ship"]).exits(0);
    has(world.model.last(), "Tag the release.");

    let prompt = next_prompt(world.enter("branch"));
    has(&prompt, "Use make");
    lacks(&prompt, "Their line");
}

#[test]
fn stored_candidates_can_be_decided_and_stored_decisions_rolled_back() {
    let mut world = restored([]);
    world.enter("memory");
    for (listing, words, command) in [
        ("memory", "Nobody has decided", "accept"),
        ("memory", "Use make", "reject"),
        ("memory", "touch two", "promote"),
        ("memory log", "took this line", "rollback"),
        ("memory log", "refused this line", "rollback"),
    ] {
        world.thumb(&["memory", command, &memory_id(&world, listing, words)]).exits(0);
    }
    let notes = world.text("memory.md");
    has(&notes, "Use make");
    has(&notes, "refused this line");
    lacks(&notes, "took this line");
    let prompt = next_prompt(&world);
    has(&prompt, "Nobody has decided");
    has(&prompt, "touch two");
    lacks(&prompt, "took this line");
    lacks(&prompt, "refused this line");
}
