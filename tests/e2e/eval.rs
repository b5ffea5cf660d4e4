//! `thumb eval`, and the cases in `evals/`.

use crate::memory::{NOTES, PLANTED, candidates, next_prompt, plant, with_notes};
use crate::support::*;

const SHIPPED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/evals");
const WROTE_IT: &str = "test -f answer";

/// A case in `../cases`, with one starting file.
fn add_case(world: &World, id: &str, check: &str) {
    world.put(&format!("../cases/{id}/prompt.md"), format!("Do {id}.\n"));
    world.put(&format!("../cases/{id}/files/start.txt"), "start\n");
    world.put_script(&format!("../cases/{id}/check"), check);
}

fn with_cases(mut world: World, ids: &[&str]) -> World {
    world.sh("mkdir ../tmp");
    world.set("TMPDIR", world.root.join("tmp").display());
    ids.iter().for_each(|id| add_case(&world, id, WROTE_IT));
    world
}

fn eval(world: &World, flags: &[&str]) -> Ran {
    world.thumb(&[&["eval", "../cases"], flags].concat())
}

fn column(ran: &Ran, pointer: &str) -> Value {
    ran.json().as_array().unwrap().iter().map(|row| row.pointer(pointer).unwrap().clone()).collect()
}

/// A model that writes the answer if `knows` holds for its first request.
fn answers_if(knows: impl Fn(&Value) -> bool + Send + 'static) -> Model {
    Model::on_port(0, move |request| {
        if Model::results_in(request).is_empty() && knows(request) {
            write("answer", "42\n")
        } else {
            say("Done.")
        }
    })
}

fn scratch_folders(world: &World) -> String {
    world.sh("find ../tmp -name 'thumb-eval-*'")
}

#[test]
fn each_case_gets_a_row_and_leaves_nothing_behind() {
    let note = write("memory.md", PLANTED);
    let turns =
        [write("answer", "42\n").and(note), git("commit"), git("push"), say("Did it."), say("Did it too.")];
    let world = with_cases(World::new(turns), &["first", "second"]);
    world.sh("mkdir ../cases/.hidden; echo About > ../cases/README.md; cp -r .git ../cases/first/files");
    let state = || world.sh("find . ../cases ../hub -type f -exec cksum {} + | sort");
    let before = state();

    let ran = eval(&world, &["--json", "--mode", "auto"]).exits(0);
    assert_eq!(column(&ran, "/id"), json!(["first", "second"]));
    assert_eq!(column(&ran, "/solved"), json!([true, false]));
    assert_eq!(column(&ran, "/steps"), json!([4, 1]));
    let sent = world.model.requests()[4].to_string().len();
    let second = &ran.json()[1];
    assert_eq!((&second["bytes_sent"], &second["tokens"]), (&json!(sent), &json!(sent / 4 + 20)));
    assert!(second["cost"].as_f64().unwrap() > 0.0);
    has(&ran.stderr, "[2/2] second");
    has(&ran.stderr, "  write answer");
    lacks(world.model.last(), PLANTED);

    assert_eq!(state(), before);
    assert_eq!(scratch_folders(&world), "");
    for listing in ["sessions", "inbox", "memory", "recover"] {
        assert_eq!(world.thumb(&[listing, "--json"]).exits(0).json(), json!([]), "{listing}");
    }
}

#[test]
fn a_case_without_files_starts_from_head_with_no_trace_of_the_checks() {
    let look = bash("ls; cat a.txt; git log --all -p; git remote -v; grep -r never-seen . || echo none");
    let world = World::new([look, read("private.txt"), write("answer", "42\n")]);
    world.configure(&format!("exclude = [\"{}/private.txt\"]", world.repo.display()));
    world.put("my cases/one/prompt.md", "push");
    world.put_script("check", "grep -qx 'first a.txt' a.txt && test -f answer # never-seen-here");
    world.put("private.txt", "");
    world.sh("mv check 'my cases/one'; git add .; git commit -qm Cases; echo later > a.txt");
    let ran = world.thumb(&["eval", "my cases", "--json", "--mode", "auto"]).exits(0);
    assert_eq!(column(&ran, "/solved"), json!([true]));
    let results = world.model.results();
    has(&results[0], "first a.txt");
    for hidden in ["never-seen-here", "my cases", "origin", "later"] {
        lacks(&results[0], hidden);
    }
    has(&results[1], "`exclude`");
    assert_eq!(world.sh("git status --porcelain"), " M a.txt");
}

#[test]
fn a_card_is_denied_and_a_question_turned_back_and_the_run_goes_on() {
    let turns = [bash("touch ran"), call("ask", json!({"question": "Which?"})), write("answer", "42\n")];
    let world = with_cases(World::new(turns), &[]);
    add_case(&world, "one", "test -f answer && ! test -f ran");
    let ran = eval(&world, &["--json"]).exits(0);
    assert_eq!((column(&ran, "/solved"), column(&ran, "/denied")), (json!([true]), json!([1])));
    has(ran.stderr, "--mode auto");
    has(&world.model.results()[0], "Nobody is here to approve");
    has(&world.model.results()[1], "Nobody is here to answer");
    assert_eq!(world.thumb(&["inbox", "--json"]).json(), json!([]));
}

#[test]
fn a_budget_holds_across_cards_for_each_case_and_endless_asking_ends() {
    let asks_for_ever = Model::on_port(0, |_| bash(&format!("touch {}", fastrand::u64(..))));
    let world = with_cases(World::with_model(asks_for_ever), &["a", "b"]);
    let ran = eval(&world, &["--json", "--max-steps", "3"]).exits(0);
    assert_eq!((column(&ran, "/steps"), column(&ran, "/status")), (json!([3, 3]), json!(["limit", "limit"])));
    let ran = world.thumb(&["eval", "../cases/a", "--json"]).exits(0);
    assert_eq!((column(&ran, "/denied"), column(&ran, "/status")), (json!([20]), json!(["needs_approval"])));
}

#[test]
fn a_case_cannot_use_the_phone() {
    let copy = call("host", json!({"capability": "clipboard", "text": "mine"}));
    let world = with_cases(World::new([copy]), &["one"]);
    let phone = Phone::of(&world);
    eval(&world, &["--mode", "auto"]).exits(0);
    has(&world.model.results()[0], "The phone is not available");
    for program in ["clipboard-set", "notification", "wake-lock"] {
        assert!(phone.calls(program).is_empty(), "{program}");
    }
}

#[test]
fn a_provider_that_fails_is_no_verdict_on_the_model() {
    let refused = say("").with(Fault::Answer(400, "", r#"{"error": {"message": "odd request"}}"#.into()));
    let turns = [write("answer", "42\n"), refused, write("answer", "42\n"), say("Done.")];
    let turns = turns.into_iter().chain(vec![say(""); 3]);
    let mut world = with_cases(World::new(turns), &["a", "b", "c"]);
    let ran = eval(&world, &["--json"]).exits(1);
    has(ran.json()[0]["error"].as_str().unwrap(), "odd request");
    // An empty answer is the model's own failure.
    assert_eq!((&ran.json()[2]["status"], &ran.json()[2]["error"]), (&json!("failed"), &Value::Null));
    has(&ran.stderr, "1/2");
    has(&ran.stderr, "1 case could not be scored");

    world.set("ANTHROPIC_API_KEY", "sk-not-the-right-key-0123456789");
    let ran = eval(&world, &[]).exits(1);
    has(&ran.stderr, "invalid key");
    has(&ran.stderr, "the rest were not run");
    lacks(ran.all(), "solved");
    world.env.remove("ANTHROPIC_API_KEY");
    has(eval(&world, &[]).exits(2).stderr, "no API key");
}

#[test]
fn an_outage_that_uses_up_the_time_is_no_verdict_either() {
    let world = with_cases(World::with_model(Model::on_port(0, |_| say("").with(Fault::Reset))), &["a"]);
    let ran = eval(&world, &["--max-seconds", "3"]).exits(1);
    has(ran.stdout, "? a: not scored");
    has(ran.stderr, "Retrying");
}

#[test]
fn a_check_has_a_deadline_and_no_keys_and_says_what_it_lacks() {
    let world = with_cases(World::new([]), &[]);
    add_case(&world, "hangs", &format!("sleep 600 & echo $! > {}/pid; wait", world.repo.display()));
    let ran = eval(&world, &["--check-seconds", "2"]).exits(0);
    has(ran.stdout, "✗ hangs: not solved\n  1 step");
    assert!(holds_soon(|| !is_alive(&world.text("pid"))));

    add_case(&world, "hangs", "test -z \"$ANTHROPIC_API_KEY\"");
    add_case(&world, "lacks", "no-such-compiler");
    add_case(&world, "unknown", "");
    world.put("../cases/unknown/check", "#!/no/such/shell\n");
    let ran = eval(&world, &[]).exits(1);
    for line in ["✓ hangs", "no-such-compiler", "? unknown: not scored", "first line names"] {
        has(ran.all(), line);
    }
}

#[test]
fn ctrl_c_ends_a_command_or_a_check_and_keeps_the_finished_rows() {
    for is_in_check in [false, true] {
        let hang = "echo $$ > $HOME/../notes/pid; exec sleep 600";
        let second = if is_in_check { say("Done.") } else { bash(hang) };
        let world = with_cases(World::new([say("Done."), second]), &["a", "c"]);
        add_case(&world, "b", hang);
        let child = world.spawn(&["eval", "../cases", "--json", "--mode", "auto"]);
        let pid = world.await_file("pid");
        signal(child.id(), libc::SIGINT);
        let ran = Ran::from(child.wait_with_output().unwrap()).exits(130);
        assert_eq!(column(&ran, "/id"), json!(["a"]));
        assert!(holds_soon(|| !is_alive(&pid)));
        assert_eq!(scratch_folders(&world), "");
    }
}

#[test]
fn a_broken_case_is_named_before_any_request() {
    for (damage, cause) in [
        ("rm -r ../a ../b", "no cases in"),
        ("rm prompt.md", "The case b has no prompt.md"),
        ("echo > prompt.md", "is empty"),
        ("printf 'caf\\351' > prompt.md", "is not UTF-8"),
        ("rm check", "The case b has no check"),
        ("chmod -x check", "chmod +x"),
        ("printf '#!/bin/sh\\r\\n' > check", "CRLF"),
        ("printf '\\357\\273\\277#!/bin/sh\\n' > check", "byte order mark"),
        ("rm -r files; touch files", "not a folder"),
        ("rm -rf files ../../notes/.git", "no commit to start from"),
    ] {
        let world = with_cases(World::new([]), &["a", "b"]);
        world.sh(&format!("cd ../cases/b; {damage}"));
        has(eval(&world, &[]).exits(2).stderr, cause);
        assert!(world.model.requests().is_empty());
    }
}

#[test]
fn a_prompt_saved_on_windows_reads_the_same() {
    let world = with_cases(World::new([]), &["a"]);
    let utf16: Vec<u8> = "\u{feff}Café\r\nnow\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    world.put("../cases/a/prompt.md", utf16);
    eval(&world, &[]).exits(0);
    has(world.model.last(), "\"Café\\nnow\"");
}

#[test]
fn five_wins_are_within_noise_and_six_are_not() {
    let model = answers_if(|request| request["model"] == "stronger");
    let world = with_cases(World::with_model(model), &["a", "b", "c", "d", "e"]);
    let ran = eval(&world, &["--vs-model", "stronger", "--json"]).exits(0);
    assert_eq!(column(&ran, "/solved"), json!([false; 5].to_vec()));
    assert_eq!(column(&ran, "/with/solved"), json!([true; 5].to_vec()));
    assert_eq!(ran.json()[0]["with"]["cost"], Value::Null);
    has(ran.stderr, "within noise");

    add_case(&world, "f", WROTE_IT);
    let ran = eval(&world, &["--vs-model", "stronger"]).exits(0);
    has(&ran.stdout, "Only A solved 0, only B 6 (p = 0.031).\nB solves more cases.");
    has(&ran.stdout, "steps          6       12  higher");
    assert!(ran.all().lines().all(|line| line.chars().count() <= 40), "{}", ran.all());
    has(eval(&world, &["--vs-model", "stronger", "--max-cost", "1"]).exits(2).stderr, "price of stronger");
}

#[test]
fn a_candidate_is_tried_alone_and_stays_undecided_with_its_result() {
    let other = edit("memory.md", "- Never force-push.", "- Never force-push.\n- Another candidate.");
    let turns = [plant().and(other), say("Noted."), say("No."), write("answer", "42\n")];
    let world = with_cases(with_notes(turns), &["from-files", "from-head"]);
    world.thumb(&["run", "go"]).exits(0);
    world.put("../cases/from-files/files/memory.md", "- The case's own.\n");
    world.sh("git commit -qam Notes; rm -r ../cases/from-head/files");
    let id = world.first_id("memory");
    let before = world.text("memory.md");

    has(eval(&world, &["--candidate", &id]).exits(0).stdout, "within noise");
    let requests: Vec<String> = world.model.requests()[2..].iter().map(Value::to_string).collect();
    let holding = |text| requests.iter().map(|request| request.contains(text)).collect::<Vec<_>>();
    assert_eq!(holding(PLANTED), [false, true, true, false, true]);
    assert_eq!(holding("The case's own"), [true, true, true, false, false]);
    assert_eq!((holding("Use make"), holding("Another candidate")), (vec![true; 5], vec![false; 5]));

    assert_eq!(world.text("memory.md"), before);
    lacks(next_prompt(&world), PLANTED);
    let waiting = candidates(&world);
    assert_eq!(waiting[0]["comparison"]["solved_with"], 1);
    assert_eq!(waiting[1]["comparison"], Value::Null);
    has(world.thumb(&["memory"]).stdout, "Eval: within noise. Solved 1/2 with it, 0/2 without");
    world.ui(&[]).say("/memory").see("Eval: within noise. Solved 1/2");

    eval(&world, &["--candidate", &id]).exits(0);
    assert_eq!(candidates(&world)[0]["comparison"]["solved_with"], 0);
    world.thumb(&["delete", "memory", "--yes"]).exits(0);
    assert!(world.query("SELECT body FROM memory_evals").is_empty());
}

#[test]
fn a_lesson_can_be_tried_too() {
    let run = [bash("./build"), bash("touch built"), bash("./build"), say("Fixed.")];
    let world = with_cases(with_notes([run.clone(), run].concat()), &["a"]);
    world.put_script("build", "test -f built || { echo 'error: not built'; exit 1; }");
    for _ in 0..2 {
        world.sh("rm -f built");
        world.auto();
    }
    eval(&world, &["--candidate", &world.first_id("memory")]).exits(0);
    lacks(world.model.requests()[8].to_string(), "touch built");
    has(world.model.last(), "touch built");
    assert_eq!(candidates(&world)[0]["comparison"]["cases"], 1);
    assert_eq!(world.text("memory.md"), NOTES);
}

#[test]
fn a_candidate_that_cannot_be_compared_is_refused() {
    let secret = write("memory.md", &format!("- Use ghp_{}.", "a1".repeat(18)));
    let world = with_cases(World::new([secret, write(".thumb/skills/ship.md", "Ship it.")]), &["a"]);
    world.thumb(&["run", "go"]).exits(0);
    let waiting = candidates(&world);
    let [secret, skill] = [0, 1].map(|index| waiting[index]["id"].as_str().unwrap());
    for (id, cause) in [(secret, "holds a secret"), (skill, "nothing to compare"), ("0123", "No candidate")] {
        has(eval(&world, &["--candidate", id]).exits(2).stderr, cause);
    }
    has(
        world.try_sh("THUMB_RECEIPT=1 $THUMB eval ../cases --candidate 0123").exits(2).stderr,
        "your own shell",
    );
}

/// Runs our own cases with a model that makes one command of each case's folder, and returns the rows.
fn run_shipped(command: fn(&str) -> String) -> Vec<Value> {
    if !works("python3 -V && node -v && cc --version && make -v") {
        return Vec::new();
    }
    let entries = std::fs::read_dir(SHIPPED).unwrap().map(|entry| entry.unwrap().path());
    let mut folders: Vec<String> = entries.map(|path| path.display().to_string()).collect();
    folders.sort();
    assert_eq!(folders.len(), 12);
    let mut world = World::new(folders.iter().flat_map(|folder| [bash(&command(folder)), say("Done.")]));
    // A version manager's shim finds its versions through the real home.
    let python =
        std::process::Command::new("python3").args(["-c", "import sys; print(sys.executable)"]).output();
    world.set("PYTHON", String::from_utf8(python.unwrap().stdout).unwrap().trim());
    world.sh("mkdir -p ../bin; ln -s \"$PYTHON\" ../bin/python3");
    let rows = world.thumb(&["eval", SHIPPED, "--json", "--mode", "auto"]).exits(0).json();
    assert_eq!(rows.as_array().unwrap().len(), 12);
    rows.as_array().unwrap().clone()
}

#[test]
fn each_shipped_check_passes_after_its_fix() {
    for row in run_shipped(|folder| format!("git apply '{folder}/fix.patch'")) {
        assert_eq!(row["solved"], true, "{row}");
    }
}

#[test]
fn each_shipped_check_fails_before_its_fix_even_with_the_visible_tests_emptied() {
    let untouched = run_shipped(|_| "true".to_owned());
    let gutted =
        run_shipped(|_| "for file in *test*; do test ! -f \"$file\" || : > \"$file\"; done".to_owned());
    for row in untouched.iter().chain(&gutted) {
        // It ran and failed, and not for want of a program.
        assert!(row["solved"] == false && row["check"]["timed_out"] == false, "{row}");
        assert!(row["check"]["exit"] != 126 && row["check"]["exit"] != 127, "{row}");
    }
}
