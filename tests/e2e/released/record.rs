//! Has a released binary fill a database, then saves the rows and what that binary prints of them.

use super::restore::{CARD_FOLDERS, RECORDING_END, candidate_id, restored, secret, world_before};
use super::{parse_lines, print_lines, save_fixture};
use crate::support::*;
use rusqlite::Connection;
use rusqlite::types::ValueRef;
use std::collections::{HashMap, VecDeque};
use std::process::Child;
use std::sync::{Arc, Mutex};

const HOUR: i64 = 3600;
/// Well inside "2d ago", so that a slow test still prints the same.
const RECORDING_START: i64 = RECORDING_END - 52 * HOUR;
/// In this order, since `recover` and `memory` settle what a kill left open.
const LISTINGS: [&str; 13] = [
    "sessions",
    "inbox",
    "grant list",
    "schedule list",
    "brief -C checks",
    "memory -C memory",
    "memory log -C memory",
    "skills -C memory",
    "memory -C branch",
    "memory log -C branch",
    "memory -C killed",
    "sessions -C cards",
    "recover",
];

struct Recorder {
    world: World,
    turns: Arc<Mutex<VecDeque<Turn>>>,
}

#[test]
#[ignore = "rewrites fixtures"]
fn record() {
    let turns = Arc::new(Mutex::new(VecDeque::new()));
    let queue = turns.clone();
    let model = Model::on_port(0, move |_| queue.lock().unwrap().pop_front().unwrap_or_else(|| say("Done.")));
    let mut recorder = Recorder { world: world_before(model), turns };
    recorder.world.set_clock(RECORDING_START);
    recorder.effects();
    recorder.refusals();
    recorder.model_faults();
    recorder.taps();
    recorder.unknown_outcomes();
    recorder.failed_check();
    recorder.memory();
    recorder.undoable_runs();
    let phone = Phone::of(&recorder.world);
    recorder.waiting_cards(&phone);
    recorder.schedules(&phone);
    recorder.kills();

    let mut world = recorder.world;
    world.enter("").set_clock(RECORDING_END);
    save_fixture("version4.sql", &with_placeholders(&dump(&world), &world));
    assert_eq!(repo_states(&restored([])), repo_states(&world), "after.sh is out of step");
    let sessions = world.query("SELECT id FROM sessions ORDER BY rowid");
    save_fixture("listings.jsonl", &with_placeholders(&listings(&world), &world));
    save_fixture("exports.jsonl", &with_placeholders(&exports(&world, &sessions), &world));
}

fn refusal(message: &str) -> Turn {
    say("").with(Fault::Answer(400, "", json!({"error": {"message": message}}).to_string()))
}

fn stall() -> Turn {
    say("I was about to say something").with(Fault::Stall)
}

fn kill(mut child: Child) {
    child.kill().unwrap();
    child.wait().unwrap();
}

impl Recorder {
    fn script(&self, turns: impl IntoIterator<Item = Turn>) {
        let mut queue = self.turns.lock().unwrap();
        assert!(queue.is_empty(), "the last script was not used up");
        queue.extend(turns);
    }

    #[track_caller]
    fn run(&self, prompt: &str, flags: &str, code: i32) {
        let mut args = vec!["run", prompt];
        args.extend(flags.split_whitespace());
        self.world.thumb(&args).exits(code);
    }

    /// Decides the card of the session that has this title.
    #[track_caller]
    fn decide(&self, title: &str, command: &[&str], code: i32) {
        self.world.thumb(&[command, &[&self.world.card_of(title)]].concat()).exits(code);
    }

    /// Starts thumb, and returns once the script's last turn has stalled.
    fn start_and_stall(&self, args: &[&str]) -> Child {
        let child = self.world.spawn(args);
        assert!(holds_soon(|| self.turns.lock().unwrap().is_empty()));
        std::thread::sleep(std::time::Duration::from_secs(1));
        child
    }

    /// Kills thumb inside a command that has run `script`.
    fn kill_in_command(&self, prompt: &str, flags: &[&str], script: &str) {
        self.script([bash(&format!("{script}; echo > ../began; sleep 300"))]);
        let mut child = self.world.spawn(&[&["run", prompt], flags].concat());
        if flags.is_empty() {
            child.wait().unwrap();
            child = self.world.spawn(&["approve", &self.world.card_of(prompt)]);
        }
        self.world.await_file("../began");
        kill(child);
        self.world.sh("rm ../began");
    }

    fn effects(&mut self) {
        let world = self.world.enter("history");
        world.put("AGENTS.md", "Be brief.\n");
        world.put("../old.txt", "old\n");
        world.put_script(".git/hooks/pre-commit", "echo hooked > hook.txt; git add hook.txt");
        self.script([
            read("a.txt").and(call("todo", json!({"items": ["[x] look", "change"]}))),
            edit("a.txt", "first", "second").and(write("new.txt", "new\n")),
            bash("exit 3"),
            git("commit").and(git("push")).and(git("pull")),
            call("git", json!({"action": "branch", "name": "side"})),
            say("Shipped."),
        ]);
        self.run("ship it", "--mode auto --request-id first --attach b.txt", 0);
        self.world.sh("rm .git/hooks/pre-commit");
        // A file counts as moved in by its time of birth, which is the real clock's.
        self.world.shift_clock(0);
        self.run("!mv ../old.txt .", "--continue", 0);
        self.world.set_clock(RECORDING_START + 60);
        for phrase in ["!echo typed > typed.txt", "undo", "redo"] {
            self.run(phrase, "--continue", 0);
        }

        self.world.sh(&format!("git mv numbers.txt moved.txt; rm b.txt; echo {} > token.txt", secret()));
        self.run("commit: Tidy", "--continue", 3);
        self.decide("ship it", &["approve", "--override"], 0);
        self.world.sh("git reset -q --hard origin/main");

        self.world.sh("$THUMB grant add --bash touch --uses 5 --for 30d");
        self.world.sh("$THUMB grant add --push side --uses 5 --for 30d; git commit -q --allow-empty -m More");
        self.script([bash("touch granted")]);
        self.run("use the command grant", "--continue", 0);
        self.script([git("push")]);
        self.run("use the push grant", "", 0);
    }

    fn refusals(&mut self) {
        let title = "be refused";
        let question = call("ask", json!({"question": "Which one?", "choices": ["This", "That"]}));
        self.script([bash("mkdir one").and(bash("mkdir two")), bash("mkdir three"), question]);
        self.run(title, "", 3);
        self.decide(title, &["deny", "--note", "not there"], 3);
        self.decide(title, &["deny"], 3);
        self.decide(title, &["approve", "--note", "That"], 0);

        self.run("commit: Declined", "--continue", 3);
        self.decide(title, &["deny"], 0);
        self.script([edit("a.txt", "absent", "x").and(git("commit")), bash("mkdir dropped")]);
        self.run("fail, then wait", "--continue", 3);
        self.script([bash("mkdir stopped")]);
        self.run("drop that card", "--continue", 3);
        self.world.thumb(&["run", "stop", "--continue"]);
        self.script([read("a.txt").and(read("b.txt"))]);
        self.run("reach a limit", "--continue --max-tool-calls 1", 4);
        self.script([say("First look, then change.")]);
        self.run("/plan the work", "--continue", 3);
        self.decide(title, &["approve"], 0);

        self.world.enter("plain");
        self.script([bash("mkdir moved")]);
        self.run("lose the folder", "", 3);
        self.world.sh("mv ../plain ../replaced; mkdir ../plain");
        self.decide("lose the folder", &["approve"], 3);
        self.decide("lose the folder", &["deny"], 0);
    }

    fn model_faults(&mut self) {
        self.world.enter("history");
        image::RgbImage::new(2, 2).save(self.world.root.join("dot.png")).unwrap();
        self.script([refusal("image input is not supported")]);
        self.run("meet faults", "--attach ../dot.png", 1);
        self.script([
            write("long.txt", "cut off").with(Fault::OutOfTokens),
            refusal("bound to a different conversation"),
            refusal("failed to parse tool call"),
            read("a.txt"),
            refusal("prompt is too long"),
            say("So far a file was read."),
        ]);
        self.run("go on", "--continue", 0);
        self.script([stall()]);
        let child = self.start_and_stall(&["run", "be stopped", "--continue"]);
        signal(child.id(), libc::SIGINT);
        Ran::from(child.wait_with_output().unwrap()).exits(130);

        self.script([read("a.txt")]);
        // `--provider` would drop the configured address, which is the stand-in's.
        self.world.configure("provider = \"openai\"");
        self.run("use the other wire format", "--model gemini-test", 0);
        self.world.configure("");
    }

    /// What only the full-screen UI writes.
    fn taps(&mut self) {
        self.world.sh("git add .; git commit -qm Clean");
        let lines =
            edit("numbers.txt", "\n2\n", "\ntwo\n").and(edit("numbers.txt", "\n18\n", "\neighteen\n"));
        self.script([bash("mkdir -p brief"), bash("cp a.txt ../copy.txt"), lines, say("Edited.")]);
        let mut ui = self.world.ui(&[]);
        ui.say("tap through").see_card("mkdir -p brief").tap("Always").tap("Allow 2h");
        ui.see_card("cp a.txt").tap("Always").tap("Allow 30d").see("Edited.").see("More");
        ui.say("diff").see("▶ 1/2").say("revert").see("▶ 1/1").say("keep");
        ui.say("comment").say("why?").see("» why?").say("quit").exit_code();
        let mut ui = self.world.ui(&[]);
        ui.keys("half a thought");
        assert!(holds_soon(|| self.world.query("SELECT text FROM drafts") == ["half a thought"]));
    }

    fn unknown_outcomes(&mut self) {
        self.kill_in_command("be reconciled", &["--mode", "auto"], "true");
        let receipt = self.world.first_id("recover");
        self.world.thumb(&["reconcile", &receipt, "--outcome", "succeeded", "--note", "I looked"]).exits(0);
        self.kill_in_command("stay unknown", &["--mode", "auto", "--request-id", "unknown"], "true");
        self.world.thumb(&["recover"]).exits(0);
    }

    fn failed_check(&mut self) {
        let world = self.world.enter("checks");
        let commit = format!("GET /repos/owner/name/commits/{}", world.sh("git rev-parse HEAD"));
        world.hub.route(&format!("{commit}/check-runs"), 200, json!({"check_runs": []}));
        let statuses = json!({"statuses": [{"context": "lint", "state": "failure"}]});
        world.hub.route(&format!("{commit}/status"), 200, statuses);
        self.run("/checks", "", 0);
    }

    /// Decides the entry of `listing` whose text holds `words`.
    #[track_caller]
    fn decide_memory(&self, listing: &str, words: &str, decision: &str) {
        let entries = self.world.listing(listing);
        let entry =
            entries.iter().find(|entry| entry["text"].as_str().unwrap().contains(words)).expect(words);
        self.world.thumb(&["memory", decision, entry["id"].as_str().unwrap()]).exits(0);
    }

    fn add_section(&self, heading: &str, line: &str, flags: &str) {
        let notes = self.world.text("memory.md");
        let last = notes.lines().last().unwrap();
        self.script([edit("memory.md", last, &format!("{last}\n\n## {heading}\n- {line}"))]);
        self.run("take notes", flags, 0);
    }

    fn memory(&mut self) {
        self.world.enter("memory");
        self.add_section("Committed", "Accepted with a commit.", "");
        self.script([git("commit")]);
        self.run("commit them", "--continue", 3);
        self.decide("take notes", &["approve"], 0);
        self.add_section("Accepted", "The user took this line.", "--continue");
        self.decide_memory("memory", "took this", "accept");
        self.add_section("Undone", "Its acceptance was taken back.", "--continue");
        self.decide_memory("memory", "Its acceptance", "accept");
        self.run("see it", "--continue", 0);
        self.decide_memory("memory log", "Its acceptance", "rollback");

        self.world.put("check", "test -e \"$1\" || { echo \"error: no $1\"; exit 1; }\n");
        for name in ["one", "one", "two", "two"] {
            let check = bash(&format!("sh check {name}"));
            self.script([check.clone().and(bash(&format!("touch {name}"))).and(check)]);
            self.run("learn", "--continue --mode auto", 0);
            self.world.sh(&format!("rm {name}"));
        }
        self.decide_memory("memory", "touch one", "promote");

        self.add_section("Auto", "Written in auto mode.", "--continue --mode auto");
        self.add_section("Rejected", "The user refused this line.", "--continue --mode review");
        self.decide_memory("memory", "refused this", "reject");
        self.add_section("Restored", "Its rejection was taken back.", "--continue --mode review");
        self.decide_memory("memory", "Its rejection", "reject");
        self.decide_memory("memory log", "Its rejection", "rollback");
        self.add_section("Pending", "Nobody has decided on this.", "--continue --mode review");
        self.world.put("AGENTS.md", "Answer in French.\n");
        let skill = write(".thumb/skills/ship.md", "Tag the release.\n");
        self.script([edit("memory.md", "- Use make.\n", "").and(skill)]);
        self.run("drop a line and draft a skill", "--continue --mode review", 0);
        self.decide_memory("memory", "Tag the release", "accept");

        self.world.enter("branch").sh("$THUMB memory; git switch -q theirs");
        self.decide_memory("memory", "was rejected", "reject");
    }

    fn undoable_runs(&mut self) {
        self.world.enter("undo");
        self.script([edit("a.txt", "first", "second")]);
        self.run("change a file", "", 0);
        self.script([edit("a.txt", "second", "third"), bash("echo made > made.txt; rm b.txt")]);
        self.run("change three", "--continue --mode auto", 0);
    }

    fn waiting_cards(&mut self, phone: &Phone) {
        self.world.enter("cards");
        self.script([bash("echo ran >> ran.txt")]);
        self.run("wait to run", "", 3);
        self.world.set_clock(RECORDING_END - 3 * HOUR);
        self.decide("wait to run", &["approve"], 3);

        self.script([edit("a.txt", "first", "second")]);
        self.run("wait to edit", "--mode strict", 3);
        self.world.sh("echo mine >> a.txt");
        self.decide("wait to edit", &["approve"], 3);

        self.script([write("c.txt", "to commit\n"), git("commit")]);
        self.run("wait to commit", "", 3);
        for (title, turn) in [
            ("wait to write", write("d.txt", "written\n")),
            ("wait to push", git("push")),
            ("wait to pull", git("pull")),
            ("wait to branch", call("git", json!({"action": "branch", "name": "fresh"}))),
            ("wait to delete", call("git", json!({"action": "branch", "name": "old", "delete": true}))),
            ("wait for an answer", call("ask", json!({"question": "Tea?", "choices": ["Yes", "No"]}))),
        ] {
            self.script([turn]);
            self.run(title, "--mode strict", 3);
        }

        // A button's process has no key, so it can only store the decision.
        self.world.enter("plain");
        self.script([bash("touch decided")]);
        self.run("be decided", "", 3);
        phone.notifications("needs you").pop().unwrap().press("Approve").exits(3);
    }

    fn schedules(&mut self, phone: &Phone) {
        self.world.enter("scheduled").configure("schedule.burst_steps = 1");
        let add = "$THUMB schedule add --zone UTC";
        self.world.sh(&format!("{add} --cron '0 7 * * *' 'be done'; {add} --cron '0 7 * * *' 'be ended'"));
        self.world.sh(&format!("{add} --cron '0 7 * * *' --job self-check"));
        self.world.set_clock(RECORDING_END - 2 * HOUR + 60);
        self.script([say("Nothing to do."), read("a.txt")]);
        self.world.sh("$THUMB schedule tick");
        phone.notifications("paused").pop().unwrap().press("Stop").exits(0);
        self.world.sh("$THUMB schedule tick");

        self.world
            .sh(&format!("{add} --cron '0 8 * * *' --window 2h --missed skip --max-steps 9 'be paused'"));
        self.world.sh(&format!("{add} --cron '0 8 * * *' --mode auto 'be cut off'"));
        self.world
            .sh(&format!("{add} --cron '0 0 1 1 *' --charging --min-battery 30 --network wifi 'be later'"));
        self.world.configure("schedule.burst_steps = 2");
        self.world.set_clock(RECORDING_END - HOUR + 60);
        self.script([read("a.txt"), read("b.txt"), read("a.txt"), stall()]);
        kill(self.start_and_stall(&["schedule", "tick"]));
        self.world.thumb(&["export", &self.world.session_titled("be cut off")]).exits(0);
        self.world.configure("");
    }

    fn kills(&mut self) {
        self.world.enter("interrupted");
        self.script([read("b.txt"), stall()]);
        kill(self.start_and_stall(&["run", "have no ending"]));
        self.script([edit("a.txt", "first", "second"), stall()]);
        kill(self.start_and_stall(&["run", "be interrupted"]));
        // An export gives a killed run its ending.
        self.world.thumb(&["export", &self.world.session_titled("be interrupted")]).exits(0);

        // Last, or a later run would end its watch on memory.
        self.world.enter("killed");
        self.kill_in_command("die in a command", &[], "echo '- Written by a killed command.' >> memory.md");
    }
}

fn with_placeholders(text: &str, world: &World) -> String {
    let mut text = text.replace(world.root.to_str().unwrap(), "@ROOT@").replace(&secret(), "@SECRET@");
    for folder in CARD_FOLDERS {
        let stored = format!("\"folder\":{},", world.inode(folder));
        text = text.replace(&stored, &format!("\"folder\":@INODE:{folder}@,"));
    }
    text
}

fn repo_states(world: &World) -> String {
    world.sh("for repo in cards undo memory branch checks scheduled interrupted killed; do (
                  cd $repo; git show-ref --head; git status -sb; git diff; git ls-files -o | xargs -r cat
              ); done")
}

fn dump(world: &World) -> String {
    let database = Connection::open(world.database()).unwrap();
    let version: u32 = database.pragma_query_value(None, "user_version", |row| row.get(0)).unwrap();
    let mut sql = format!(
        "-- thumb.db as release 0.1.0 wrote it. record.rs has the runs, and restore.rs the @PLACEHOLDERS@.\n\
         PRAGMA auto_vacuum = INCREMENTAL;\nPRAGMA journal_mode = WAL;\nPRAGMA user_version = {version};\nBEGIN;\n"
    );
    for schema in world.query("SELECT sql FROM sqlite_schema WHERE name NOT LIKE 'sqlite_%'") {
        sql += &format!("{schema};\n");
    }
    let mut preambles = HashMap::new();
    for table in
        world.query("SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite_%'")
    {
        let mut statement = database.prepare(&format!("SELECT * FROM {table}")).unwrap();
        let columns = statement.column_count();
        let mut rows = statement.query([]).unwrap();
        while let Some(row) = rows.next().unwrap() {
            let mut values: Vec<String> = (0..columns).map(|at| literal(row.get_ref_unwrap(at))).collect();
            // Most sessions start with the same five kilobytes.
            if table == "events" && values[3].starts_with(r#"'{"type":"preamble""#) {
                let first = preambles.entry(values[3].clone()).or_insert(values[0].clone());
                if *first != values[0] {
                    values[3] = format!("(SELECT body FROM events WHERE seq = {first})");
                }
            }
            sql += &format!("INSERT INTO {table} VALUES({});\n", values.join(","));
        }
    }
    sql + "COMMIT;\n"
}

fn literal(value: ValueRef<'_>) -> String {
    let quote = |bytes| format!("'{}'", std::str::from_utf8(bytes).unwrap().replace('\'', "''"));
    match value {
        ValueRef::Null => "NULL".to_owned(),
        ValueRef::Integer(number) => number.to_string(),
        ValueRef::Real(number) => format!("{number:?}"),
        ValueRef::Text(text) => quote(text),
        ValueRef::Blob(bytes) => format!("CAST({} AS BLOB)", quote(bytes)),
    }
}

/// Each command on a line, and then its rows.
fn listings(world: &World) -> String {
    let mut lines = Vec::new();
    for command in LISTINGS {
        lines.push(json!(command));
        for mut row in world.listing(command) {
            if row["kind"] == "agent" || row["kind"] == "branch" {
                let repo = world.root.join(command.rsplit(' ').next().unwrap());
                assert_eq!(row["id"], candidate_id(&repo, &row));
                row["id"] = "@CANDIDATE@".into();
            }
            if command.starts_with("brief") {
                // Its ids cover the repo's path too.
                row.as_object_mut().unwrap().shift_remove("id");
            }
            lines.push(row);
        }
    }
    print_lines(&lines)
}

fn exports(world: &World, sessions: &[String]) -> String {
    let mut lines = Vec::new();
    for session in sessions {
        for mut line in parse_lines(&world.thumb(&["export", session]).exits(0).stdout) {
            // A killed run gets its ending when it is first exported, so that time is not fixed.
            if (RECORDING_END - 1..RECORDING_END + HOUR).contains(&line["time"].as_i64().unwrap()) {
                line.as_object_mut().unwrap().shift_remove("time");
            }
            lines.push(line);
        }
    }
    print_lines(&lines)
}
